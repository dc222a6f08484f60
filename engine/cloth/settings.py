"""A cloth's settings: their defaults and ranges, and what the kernels make of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.checks import as_array, as_floats
from treadle.cloth.cooking.links import KINDS
from treadle.limits import MAX_LENGTH, MAX_SUBSTEPS

# A stiffness is the share of a constraint's error that one substep removes at this frequency.
STIFFNESS_FREQUENCY = 300.0


@dataclass(frozen=True)
class Setting:
    default: float | bool
    low: float = 0.0
    high: float = 1.0


SETTINGS = {
    "frequency": Setting(300.0, 1.0, 1e6),
    "areal_density": Setting(0.2, 1e-9, 1e9),
    "stretch_stiffness": Setting(1.0),
    "shear_stiffness": Setting(0.5),
    "bend_stiffness": Setting(0.1),
    "damping": Setting(1.0, 0.0, 1e6),
    "friction": Setting(0.5, 0.0, 1e3),
    "thickness": Setting(0.005, 0.0, MAX_LENGTH),
    "tethers": Setting(True),
    "enabled": Setting(True),
}


def checked_setting(name: str, value: object, shape: tuple[int, ...], max_dt: float) -> NDArray[Any]:
    """`shape` is () for a cloth and (count,) for a batch, which also takes one value for all."""
    setting = SETTINGS[name]
    if isinstance(setting.default, bool):
        array = as_array(name, value, "b", "True or False")
    else:
        array = as_floats(name, value, setting.low, setting.high)
    check_shape(name, array, shape)
    if name == "frequency" and array.max() * max_dt > MAX_SUBSTEPS:
        raise ValueError(
            f"frequency must be at most {MAX_SUBSTEPS / max_dt:g} Hz, not {array.max():g}: "
            f"a frame of max_dt={max_dt:g} s may have at most {MAX_SUBSTEPS:,} substeps"
        )
    return array


def check_shape(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if array.shape not in ((), shape):
        per_cloth = f" or one for each of {shape[0]:,} cloths" if shape else ""
        raise ValueError(f"{name} must be one value{per_cloth}, not an array of shape {array.shape}")


def write_settings(records: NDArray[np.void], settings: dict[str, NDArray[Any]]) -> None:
    frequency = settings["frequency"]
    for column, kind in enumerate(KINDS):
        records["shares"][:, column] = _share(settings[f"{kind}_stiffness"], frequency)
    records["velocity_kept"] = np.exp(-settings["damping"] / frequency)
    for name in ("frequency", "friction", "thickness", "tethers", "enabled"):
        records[name] = settings[name]


def _share(stiffness: NDArray[Any], frequency: NDArray[Any]) -> Any:
    """One implicit step of a spring whose strength is the same at every frequency."""
    strength = stiffness * (STIFFNESS_FREQUENCY / frequency) ** 2
    return strength / (strength + (1 - stiffness))
