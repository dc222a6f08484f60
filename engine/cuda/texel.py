"""The formats that an element of an array or a texture can have."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from treadle.cuda.checks import whole_number
from treadle.cuda.driver import cu

_FORMAT_NAMES: dict[np.dtype[Any], str] = {
    np.dtype("int8"): "CU_AD_FORMAT_SIGNED_INT8",
    np.dtype("int16"): "CU_AD_FORMAT_SIGNED_INT16",
    np.dtype("int32"): "CU_AD_FORMAT_SIGNED_INT32",
    np.dtype("uint8"): "CU_AD_FORMAT_UNSIGNED_INT8",
    np.dtype("uint16"): "CU_AD_FORMAT_UNSIGNED_INT16",
    np.dtype("uint32"): "CU_AD_FORMAT_UNSIGNED_INT32",
    np.dtype("float16"): "CU_AD_FORMAT_HALF",
    np.dtype("float32"): "CU_AD_FORMAT_FLOAT",
}


class Texel(NamedTuple):
    dtype: np.dtype[Any]
    channels: int

    @classmethod
    def checked(cls, dtype: DTypeLike, channels: int) -> Self:
        texel = cls(np.dtype(dtype), whole_number("channels", channels))
        if texel.dtype not in _FORMAT_NAMES:
            raise TypeError(f"dtype must be one of {', '.join(map(str, _FORMAT_NAMES))}, not {texel.dtype}")
        if texel.channels not in (1, 2, 4):
            raise ValueError(f"channels must be 1, 2 or 4, not {texel.channels}")
        return texel

    @classmethod
    def from_driver(cls, driver_format: Any, channels: int) -> Self:
        for dtype, name in _FORMAT_NAMES.items():
            if name == driver_format.name:
                return cls.checked(dtype, channels)
        raise TypeError(f"{driver_format.name} is not a plain integer or float format")

    @property
    def driver_format(self) -> Any:
        return getattr(cu.CUarray_format, _FORMAT_NAMES[self.dtype])

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * self.channels

    def __str__(self) -> str:
        return f"{self.dtype} x {self.channels}"
