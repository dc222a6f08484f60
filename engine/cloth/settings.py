"""What the kernels make of a cloth's settings."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import MAX_SUBSTEPS
from treadle.cloth.attributes import CLOTH, Effect
from treadle.cloth.cooking.links import KINDS
from treadle.device.inputs import as_floats

# A stiffness is the share of a constraint's error that one substep removes at this frequency.
STIFFNESS_FREQUENCY = 300.0

Values = Mapping[str, Array]

SETTINGS = CLOTH.settings
BASIC_VALUES = {name: SETTINGS[name].default for name in CLOTH.having(Effect.NEEDS_FULL_PATH)}
BASIC_VALUES |= dict.fromkeys(CLOTH.having(Effect.NEEDS_FULL_PATH_UNLESS_ZERO), 0)
COPIED = frozenset(name for name, setting in SETTINGS.items() if setting.field in ("", name))


def check_substeps(frequency: object, iterations: object, max_dt: float) -> None:
    passes = 1.0
    for name, value in {"frequency": frequency, "iterations": iterations}.items():
        passes *= as_floats(name, value, SETTINGS[name].low, SETTINGS[name].high).max(initial=0)
    if passes * max_dt > MAX_SUBSTEPS:
        raise ValueError(
            f"frequency times iterations is {passes:g}, past {MAX_SUBSTEPS / max_dt:g}: "
            f"a frame of max_dt={max_dt:g} s may have at most {MAX_SUBSTEPS:,} substeps"
        )


def needs_full_path(values: Values) -> Mask:
    needs = np.zeros(len(values["frequency"]), bool)
    for name, basic in BASIC_VALUES.items():
        needs |= (values[name] != basic).reshape(len(needs), -1).any(axis=1)
    return needs


def write_settings(records: Records, values: Values, changed: Set[str]) -> None:
    for name in changed & COPIED:
        records[name] = values[name]
    for name in changed & {"origin", "rotation"}:
        records["pose"][name] = values[name]
    if changed & {"frequency", "damping", "damping_axes"}:
        decay = (values["damping"] / values["frequency"])[:, None] * values["damping_axes"]
        records["velocity_kept"] = np.exp(-decay)
    if changed & {"frequency", "iterations"} or any(name.endswith("stiffness") for name in changed):
        _write_shares(records, values)


def _write_shares(records: Records, values: Values) -> None:
    strength = (STIFFNESS_FREQUENCY / values["frequency"]) ** 2

    def share(kind: str, passes: Any = 1) -> Any:
        """One implicit step of a spring that is as strong at every frequency, split over the passes."""
        stiffness = values[f"{kind}_stiffness"]
        left = (1 - stiffness) / (stiffness * strength + (1 - stiffness))
        return 1 - left ** (1 / passes)

    for column, kind in enumerate(KINDS):
        records["shares"][:, column] = share(kind, values["iterations"])
    records["angle_share"] = share("angle", values["iterations"])
    for kind in ("tether", "motion", "self_collision"):
        records[f"{kind}_share"] = share(kind)
    records["link_strength"] = strength / values["iterations"]
