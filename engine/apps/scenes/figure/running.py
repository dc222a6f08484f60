"""The figure's run cycle, on the spot."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.apps.scenes.figure.skeleton import SIDES, posed, turn
from treadle.base.hints import Doubles

CYCLE_SECONDS = 0.72  # two steps
SPEED = 3.4  # m/s, at which a planted foot stays about where it is

# Joint angles in degrees at each eighth of a cycle, from when that side's foot lands. It lifts at the fourth.
_HIP_FORWARDS = (28, 18, -6, -24, -18, 6, 34, 41)
_KNEE_BEND = (18, 40, 30, 20, 60, 96, 84, 40)
_TOES_DOWN = (6, -20, -16, 22, 24, 12, 2, 0)
_ARM_FORWARDS = (-38, -26, -4, 16, 24, 14, -10, -32)
_ELBOW_BEND = (42, 44, 52, 64, 72, 62, 50, 44)

# The same for the trunk, from the left foot's landing.
_LEAN = 9.0
_HIPS_TWIST = (-6, -3, 3, 7, 6, 3, -3, -7)
_CHEST_TWIST = (15, 10, 0, -11, -15, -10, 0, 11)
_RISE = (-0.022, -0.056, -0.03, 0.018) * 2  # in metres
_SWAY = (0.004, 0.012, 0.012, 0.004, -0.004, -0.012, -0.012, -0.004)


def bones(seconds: ArrayLike, effort: float = 1.0) -> NDArray[np.float32]:
    """Returns (..., bones, 4, 4) matrices for times of any shape. `effort` is 0 to stand and 1 to run."""
    cycles = np.asarray(seconds, float) / CYCLE_SECONDS

    def curve(keys: Sequence[float], delay: float = 0.0) -> Doubles:
        return effort * _periodic(keys, cycles - delay)

    lean, hips, chest = np.full(cycles.shape, effort * _LEAN), curve(_HIPS_TWIST), curve(_CHEST_TWIST)
    turns = {
        "pelvis": turn("y", hips),
        "chest": turn("x", lean) @ turn("y", chest),
        "head": turn("y", -hips - chest) @ turn("x", -lean / 2),
    }
    for side, delay in zip(SIDES, (0.0, 0.5), strict=True):
        turns |= {
            f"{side} arm": turn("x", -curve(_ARM_FORWARDS, delay)),
            f"{side} forearm": turn("x", -curve(_ELBOW_BEND, delay)),
            f"{side} thigh": turn("y", -hips) @ turn("x", -curve(_HIP_FORWARDS, delay)),
            f"{side} shin": turn("x", curve(_KNEE_BEND, delay)),
            f"{side} foot": turn("x", curve(_TOES_DOWN, delay)),
        }
    return posed(turns, np.stack([curve(_SWAY), curve(_RISE), np.zeros_like(cycles)], axis=-1))


def _periodic(keys: Sequence[float], cycles: Doubles) -> Doubles:
    """Fourier interpolation of evenly spaced keys. A less smooth curve would jerk the cloth."""
    spectrum = np.fft.fft(keys) / len(keys)
    harmonics = np.fft.fftfreq(len(keys), 1 / len(keys))
    values: Doubles = (np.exp(2j * np.pi * cycles[..., None] * harmonics) @ spectrum).real
    return values
