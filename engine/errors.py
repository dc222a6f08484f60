"""Errors of the engine."""

from treadle.tasks.errors import TreadleError as TreadleError


class DeviceError(TreadleError):
    """A device is missing, or it refused or failed some work."""


class MeshError(TreadleError, ValueError):
    """A mesh or a mesh file cannot be used."""


class ClosedError(TreadleError):
    """Something was used after it was closed or removed."""
