"""What the kernels make of a cloth's settings."""

from collections.abc import Mapping, Set

import numpy as np

from treadle.base.exact import exponentials_of, roots_of
from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import MAX_SUBSTEPS
from treadle.cloth.attributes import CLOTH, Effect
from treadle.cloth.cooking.links import KINDS
from treadle.device.inputs import as_floats

# A stiffness is the share of a constraint's error that one substep removes at this frequency.
STIFFNESS_FREQUENCY = 300.0

Values = Mapping[str, Array]

ITERATED, SOLVED_ONCE = (*KINDS, "angle"), ("tether", "motion", "self_collision")
SETTINGS = CLOTH.settings
BASIC_VALUES = {name: SETTINGS[name].default for name in CLOTH.having(Effect.NEEDS_FULL_PATH)}
BASIC_VALUES |= dict.fromkeys(CLOTH.having(Effect.NEEDS_FULL_PATH_UNLESS_ZERO), 0)
BASIC_OF_ONE = {name: np.array([basic]).tolist() for name, basic in BASIC_VALUES.items()}
COPIED = frozenset(name for name, setting in SETTINGS.items() if setting.field in ("", name, "pose"))
DECAYING = frozenset({"frequency", "damping", "damping_axes"})
SHARING = frozenset({"frequency", "iterations", *(name for name in SETTINGS if name.endswith("stiffness"))})


def check_substeps(frequency: object, iterations: object, max_dt: float) -> None:
    passes = _greatest("frequency", frequency) * _greatest("iterations", iterations)
    if passes * max_dt > MAX_SUBSTEPS:
        raise ValueError(
            f"frequency times iterations is {passes:g}, past {MAX_SUBSTEPS / max_dt:g}: "
            f"a frame of max_dt={max_dt:g} s may have at most {MAX_SUBSTEPS:,} substeps"
        )


def _greatest(name: str, value: object) -> float:
    numbers = as_floats(name, value, SETTINGS[name].low, SETTINGS[name].high)
    return float(numbers.item() if numbers.size == 1 else numbers.max(initial=0))


def in_air(values: Values) -> Mask:
    return np.asarray(values["drag"] + values["lift"] > 0)


def needs_full_path(values: Values) -> Mask | bool:
    count = len(values["frequency"])
    if count == 1:
        return any(values[name].tolist() != basic for name, basic in BASIC_OF_ONE.items())
    needs = np.zeros(count, bool)
    for name, basic in BASIC_VALUES.items():
        needs |= (values[name] != basic).reshape(count, -1).any(axis=1)
    return needs


def copied_field(records: Records, name: str) -> Array:
    """Where one of `COPIED` goes in the kernels' settings."""
    return records["pose"][name] if SETTINGS[name].field == "pose" else records[name]


def write_derived(records: Records, values: Values, changed: Set[str]) -> None:
    if not changed.isdisjoint(DECAYING):
        decay = (values["damping"] / values["frequency"])[:, None] * values["damping_axes"]
        records["velocity_kept"] = exponentials_of(-decay)
    if not changed.isdisjoint(SHARING):
        _write_shares(records, values)


def _write_shares(records: Records, values: Values) -> None:
    """Each is one implicit step of a spring that is as strong at every frequency."""
    strength = (STIFFNESS_FREQUENCY / values["frequency"]) ** 2
    stiffness = np.array([values[f"{kind}_stiffness"] for kind in (*ITERATED, *SOLVED_ONCE)])
    left = (1 - stiffness) / (stiffness * strength + (1 - stiffness))
    shares = 1 - roots_of(left[: len(ITERATED)], values["iterations"])  # split over the passes
    records["shares"][:, : len(KINDS)], records["angle_share"] = shares[:-1].T, shares[-1]
    for kind, share in zip(SOLVED_ONCE, 1 - left[len(ITERATED) :], strict=True):
        records[f"{kind}_share"] = share
    records["link_strength"] = strength / values["iterations"]
