"""What the standard scenes must reach. A time counts only at its quality."""

MOST_MEAN_STRAIN = {
    "cape": 0.010,
    "batch": 0.010,
    "crowd": 0.010,
    "sheet": 0.013,
    "sail": 0.02,
    "fold": 0.015,
    "drop": 0.008,
    "twist": 0.08,
}
MOST_MEAN_STRAIN_AT_DEFAULTS = {"sail": 0.02}
LEAST_TOP = {"pile": 15.48, "towers": 9.49}
H100_MS = {
    "game": 0.8,
    "cape": 0.045,
    "crowd": 0.16,
    "garment": 0.13,
    "sheet": 0.17,
    "sail": 2.0,
    "fold": 0.75,
    "drop": 3.4,
    "twist": 2.5,
    "outfit": 3.0,
    "pile": 0.33,
    "towers": 0.55,
    "pour": 4.5,
}
H100_MS_AT_DEFAULTS = {"cape": 0.06, "crowd": 0.24, "garment": 0.20, "sheet": 0.26, "sail": 3.0}
H100_MS_WITH_POSITIONS = {"cape": 0.06, "crowd": 0.40}
H100_CHARACTERS_MS = 0.7
H100_DRESSED_MS = 1.5
H100_CHANGE_MS = 8  # for any call or frame, once a level is loaded
GAME_GAIN_FROM_A_SECOND_THREAD = 1.6
MOST_COST_OF_DEFAULTS, MOST_COST_OF_SELF_COLLISION = 1.5, 5  # in times that of the standard settings


def on_h100(world, milliseconds):
    """The target for this world's device. An H200 is the same chip with faster memory. Others have none."""
    context = world.cuda_context
    return milliseconds if context and ("H100" in context.name or "H200" in context.name) else None


def check_time(figures):
    if figures["target_ms"] is not None:
        assert figures["median_ms"] <= figures["target_ms"]


def check_strain(figures):
    if figures["target_strain"] is not None:
        assert figures["mean_strain"] <= figures["target_strain"]


def check_top(figures, layers):
    """The columns of unit boxes still stand, and have hardly sunk into each other."""
    assert -0.05 <= figures["top"] - (layers - 0.5) <= 0.01
