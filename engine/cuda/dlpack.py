"""DLPack capsules, read and written through ctypes."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Version = tuple[int, int]
VERSION = (1, 0)
CPU_DEVICE = 1
CUDA_DEVICE = 2
CUDA_MANAGED_DEVICE = 13
NO_STREAM = -1

_READ_ONLY, _IS_COPIED = 1, 2
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("type_code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def _unpack(capsule: object) -> tuple[Tensor, int]:
    """A capsule's tensor and flags. One from before DLPack 1.0 has no flags."""
    name = _capsule_name(capsule)
    if name != b"dltensor_versioned":
        return Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), 0
    managed = VersionedTensor.from_address(_capsule_pointer(capsule, name))
    if managed.major != VERSION[0]:
        raise BufferError(f"the array came as DLPack {managed.major}.{managed.minor}, but only 1.x is known")
    return managed.tensor, managed.flags


def request_capsule(array: Any, stream: int) -> object:
    """Asks for DLPack 1.0, which has a read-only flag. The protocol prescribes the retry."""
    try:
        return array.__dlpack__(stream=stream, max_version=VERSION)
    except TypeError:
        return array.__dlpack__(stream=stream)


def describe(capsule: object) -> dict[str, Any]:
    """The capsule's array, in the terms of the CUDA Array Interface. It is valid while the capsule lives.

    A copy counts as read-only, because a write to it would not reach the producer's array.
    """
    tensor, flags = _unpack(capsule)
    width = tensor.bits * tensor.lanes // 8
    kind = _KINDS.get(tensor.type_code, "V") if tensor.lanes == 1 else "V"
    return {
        "data": (tensor.data + tensor.byte_offset, bool(flags & (_READ_ONLY | _IS_COPIED))),
        "shape": tuple(tensor.shape[: tensor.ndim]),
        "strides": tuple(step * width for step in tensor.strides[: tensor.ndim]) if tensor.strides else None,
        "typestr": f"{kind}{width}",
    }


def export(owner: object, interface: dict[str, Any], ordinal: int, max_version: Version | None) -> object:
    """A capsule that keeps `owner` alive. NumPy makes it, since its deleter has to be native code."""
    address, read_only = interface["data"]
    # NumPy is told that this is host memory, and never reads it. It refuses a null address.
    on_host = SimpleNamespace(owner=owner, __array_interface__=interface | {"data": (address or 256, False)})
    capsule = _capsule_of(np.asarray(on_host), max_version, _READ_ONLY if read_only else 0)
    tensor, _ = _unpack(capsule)
    tensor.data, tensor.device_type, tensor.device_id = address, CUDA_DEVICE, ordinal
    return capsule


def export_copy(host: NDArray[Any], max_version: Version | None) -> object:
    """A capsule of a host copy that was made for the consumer."""
    return _capsule_of(host, max_version, _IS_COPIED)


def _capsule_of(array: NDArray[Any], max_version: Version | None, flags: int) -> object:
    # A consumer from before DLPack 1.0 cannot be given flags. It gets the array without them.
    if max_version is None or max_version[0] < VERSION[0]:
        return array.__dlpack__()
    capsule = array.__dlpack__(max_version=VERSION)
    VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned")).flags = flags
    return capsule
