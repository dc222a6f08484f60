"""A cloth's settings: their defaults and ranges, and what the kernels make of them."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.limits import MAX_LENGTH, MAX_ORIGIN, MAX_SPEED, MAX_SUBSTEPS
from treadle.cloth.cooking.links import KINDS
from treadle.cloth.layout import CLOTH_SETTINGS, NO_STRETCH_LIMIT
from treadle.core.attribute import ALL_BITS, Setting, checked_value
from treadle.device.inputs import as_floats

# A stiffness is the share of a constraint's error that one substep removes at this frequency.
STIFFNESS_FREQUENCY = 300.0

Values = Mapping[str, NDArray[Any]]


def _full(default: Any, low: float = 0.0, high: float = 1.0) -> Setting:
    return Setting(default, low, high, plain=default)


ONES, ZEROS = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)
SETTINGS = {
    "frequency": Setting(300.0, 1.0, 1e6),
    "iterations": _full(1, 1, 100),
    "areal_density": Setting(0.2, 1e-9, 1e9),
    "gravity_scale": _full(1.0, -1e3, 1e3),
    "damping": Setting(1.0, 0.0, 1e6),
    "damping_axes": Setting(ONES, 0.0, 1e3),
    "enabled": Setting(True),
    "stretch_stiffness": Setting(1.0),
    "shear_stiffness": Setting(0.5),
    "bend_stiffness": Setting(0.1),
    "angle_stiffness": _full(0.0),
    "stretch_limit": _full(NO_STRETCH_LIMIT, 1.0, NO_STRETCH_LIMIT),
    "compression_limit": _full(0.0),
    "rest_scale": _full(1.0, 0.1, 10.0),
    "tethers": Setting(True),
    "tether_scale": Setting(1.0, 0.1, 10.0),
    "tether_stiffness": Setting(1.0),
    "origin": Setting(ZEROS, -MAX_ORIGIN, MAX_ORIGIN, plain=ZEROS, takes_scalar=False),
    "rotation": Setting((*ZEROS, 1.0), -1e6, 1e6, plain=(*ZEROS, 1.0), takes_scalar=False, is_rotation=True),
    "linear_inertia": Setting(ONES),
    "angular_inertia": Setting(ONES),
    "centrifugal_inertia": Setting(ONES),
    "linear_drag": Setting(ZEROS, 0.0, 1e3),
    "angular_drag": Setting(ZEROS, 0.0, 1e3),
    "motion_scale": Setting(1.0, 0.0, 1e3),
    "motion_bias": Setting(0.0, -MAX_LENGTH, MAX_LENGTH),
    "motion_stiffness": Setting(1.0),
    "friction": Setting(0.5, 0.0, 1e3),
    "thickness": Setting(0.005, 0.0, MAX_LENGTH),
    "swept": Setting(True),
    "pushes_bodies": Setting(False),
    "contact_mass_scale": _full(1.0, 1.0, 1e3),
    "wind": Setting(ZEROS, -MAX_SPEED, MAX_SPEED, takes_scalar=False),
    "gusts": Setting(0.0, 0.0, 2.0),
    "gust_period": Setting(2.0, 1e-3, 1e6),
    "drag": Setting(1.0, 0.0, 100.0, plain=0.0),
    "lift": _full(0.0, 0.0, 100.0),
    "air_density": Setting(1.2, 0.0, 1e5),
    "self_collision_distance": _full(0.0, 0.0, MAX_LENGTH),
    "self_collision_stiffness": Setting(1.0),
    "collision_group": Setting(1, 0, ALL_BITS),
    "collision_mask": Setting(ALL_BITS, 0, ALL_BITS),
    "sleep_speed": Setting(0.0, 0.0, MAX_SPEED),
    "sleep_interval": Setting(0.1, 0.0, 1e6),
    "sleep_count": Setting(5, 1, 10**6),
}
_POSE = ("origin", "rotation")
_COPIED = frozenset(SETTINGS).intersection(CLOTH_SETTINGS.names or ())


def checked_setting(
    name: str, value: object, shape: tuple[int, ...], setting: Setting | None = None
) -> NDArray[Any]:
    return checked_value(name, value, shape, setting or SETTINGS[name], "cloths")


def check_substeps(frequency: object, iterations: object, max_dt: float) -> None:
    passes = 1.0
    for name, value in {"frequency": frequency, "iterations": iterations}.items():
        passes *= as_floats(name, value, SETTINGS[name].low, SETTINGS[name].high).max(initial=0)
    if passes * max_dt > MAX_SUBSTEPS:
        raise ValueError(
            f"frequency times iterations is {passes:g}, past {MAX_SUBSTEPS / max_dt:g}: "
            f"a frame of max_dt={max_dt:g} s may have at most {MAX_SUBSTEPS:,} substeps"
        )


def needs_full_path(values: Values) -> NDArray[np.bool_]:
    needs = np.zeros(len(values["frequency"]), bool)
    for name, setting in SETTINGS.items():
        if setting.plain is not None:
            needs |= (values[name] != setting.plain).reshape(len(needs), -1).any(axis=1)
    return needs


def write_settings(records: NDArray[np.void], values: Values, changed: Set[str]) -> None:
    for name in changed & _COPIED:
        records[name] = values[name]
    for name in changed & {*_POSE}:
        records["pose"][name] = values[name]
    if changed & {"frequency", "damping", "damping_axes"}:
        records["velocity_kept"] = np.exp(
            -(values["damping"] / values["frequency"])[:, None] * values["damping_axes"]
        )
    if changed & {"frequency", "iterations"} or any(name.endswith("stiffness") for name in changed):
        _write_shares(records, values)


def _write_shares(records: NDArray[np.void], values: Values) -> None:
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
