"""Errors of the engine."""

from treadle.tasks.errors import TreadleError as TreadleError

NEEDS_NEW_PROCESS = "after a fault, CUDA only works again in a new process"


class DeviceError(TreadleError):
    """A device is missing, or it refused or failed some work."""

    _moves_the_world = True  # false where the fault is the program's, and the CPU would be no help
    _is_fault = False  # whether the device is lost to this process
    _can_be_mended = False  # whether another driver or package may make the GPU usable


class DeviceWarning(RuntimeWarning):
    """A world has moved to the CPU because of `__cause__`. `frames_lost` frames of motion are missing."""

    frames_lost = 0


class FormatError(TreadleError, ValueError):
    """A saved world or fabric is damaged, from a newer release, or not one at all."""


class MeshError(TreadleError, ValueError):
    """A mesh or a mesh file cannot be used."""


class ClosedError(TreadleError):
    """Something was used after it was closed or removed."""
