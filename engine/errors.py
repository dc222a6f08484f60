"""Where released pickles look for these."""

from treadle.base.errors import ClosedError, DeviceError, DeviceWarning, FormatError, MeshError, TreadleError

__all__ = ["ClosedError", "DeviceError", "DeviceWarning", "FormatError", "MeshError", "TreadleError"]
