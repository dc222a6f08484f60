"""DLPack capsules, read and written through ctypes."""

import ctypes
from typing import Any

import numpy as np

CUDA_DEVICE = 2
CUDA_MANAGED_DEVICE = 13
NO_STREAM = -1

_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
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


def describe(capsule: object) -> dict[str, Any]:
    """The capsule's array, in the terms of the CUDA Array Interface. It is valid while the capsule lives."""
    tensor = Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    width = tensor.bits * tensor.lanes // 8
    kind = _KINDS.get(tensor.type_code, "V") if tensor.lanes == 1 else "V"
    return {
        "data": (tensor.data + tensor.byte_offset, False),
        "shape": tuple(tensor.shape[: tensor.ndim]),
        "strides": tuple(step * width for step in tensor.strides[: tensor.ndim]) if tensor.strides else None,
        "typestr": f"{kind}{width}",
    }


class _Disguise:
    """Device memory posing as host memory, which NumPy describes but never reads."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def export(owner: object, interface: dict[str, Any], ordinal: int) -> object:
    """A capsule that keeps `owner` alive. NumPy makes it, since its deleter has to be native code."""
    address, _ = interface["data"]
    disguise = _Disguise(owner, {**interface, "data": (address or 256, False)})  # NumPy refuses a null
    capsule = np.asarray(disguise).__dlpack__()
    tensor = Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    tensor.data, tensor.device_type, tensor.device_id = address, CUDA_DEVICE, ordinal
    return capsule
