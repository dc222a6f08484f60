"""What the standard scenes must reach. A time counts only at its quality."""

MOST_MEAN_STRAIN = {
    "cape": 0.010,
    "batch": 0.010,
    "crowd": 0.010,
    "sheet": 0.013,
    "sail": 0.02,
    "fold": 0.015,
}
H100_MS = {"crowd": 0.22, "sheet": 0.45, "sail": 4.0, "fold": 0.75, "pile": 0.80}
H100_MS_WITH_POSITIONS = {"cape": 0.085, "crowd": 0.50}
H100_CHARACTERS_MS = 1.5


def on_h100(world, milliseconds):
    """The target for this world's device: other devices have none."""
    context = world.cuda_context
    return milliseconds if context and "H100" in context.name else None


def check_time(figures):
    if figures["target_ms"] is not None:
        assert figures["median_ms"] <= figures["target_ms"]


def check_strain(figures):
    if figures["target_strain"] is not None:
        assert figures["mean_strain"] <= figures["target_strain"]


def check_top(figures, layers):
    """The columns of unit boxes still stand, and have hardly sunk into each other."""
    assert -0.05 <= figures["top"] - (layers - 0.5) <= 0.01
