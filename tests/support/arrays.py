"""Shared by the tests of CUDA arrays."""

import numpy as np

from support.cuda import KERNELS
from treadle.cuda import Array, Module

DTYPES = ["int8", "int16", "int32", "uint8", "uint16", "uint32", "float16", "float32"]


def poisoned(shape, dtype):
    out = np.empty(shape, dtype)
    out.view(np.uint8)[...] = 0xAB
    return out


def to_array(values, stream, surface=False):
    """The last axis of `values` is the channels."""
    array = Array(stream.context, values.shape[:-1], values.dtype, values.shape[-1], surface=surface)
    array.upload(values, stream)
    return array


def contents(array, stream):
    out = poisoned((*array.shape, array.channels), array.dtype)
    array.download(out, stream)
    return out


def texture_kernel(context, name):
    return Module.compile(context, KERNELS / "textures.cu").kernel(name)
