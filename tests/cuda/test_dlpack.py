"""Capsules are only descriptions, so most of this needs no GPU."""

from types import SimpleNamespace

import numpy as np
import pytest

from treadle.cuda import DeviceArray, dlpack
from treadle.cuda.foreign import borrow

# All that `borrow` needs of a stream, for arrays that name no stream of their own.
STREAM = SimpleNamespace(context=SimpleNamespace(ordinal=0), handle=7, _captured=None)


def interface(read_only):
    return {"version": 3, "data": (4096, read_only), "shape": (5, 3), "typestr": "<f4"}


class Producer:
    def __init__(self, read_only=False, array_interface=None):
        self.read_only = read_only
        if array_interface is not None:
            self.__cuda_array_interface__ = array_interface

    def __dlpack_device__(self):
        return dlpack.CUDA_DEVICE, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        return dlpack.export(self, interface(self.read_only), 0, max_version)


class OldProducer(Producer):
    def __dlpack__(self, *, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("max_version", "versioned"), [(None, False), ((0, 8), False), ((1, 0), True), ((2, 3), True)]
)
def test_a_capsule_is_as_new_as_its_consumer_allows(max_version, versioned, read_only):
    capsule = dlpack.export(None, interface(read_only), 0, max_version)
    assert ("dltensor_versioned" in repr(capsule)) == versioned
    described = dlpack.describe(capsule)
    assert (described["data"], described["shape"]) == ((4096, read_only and versioned), (5, 3))


@pytest.mark.parametrize(("writeable", "copy"), [(True, False), (False, False), (True, True)])
def test_numpys_own_flags_are_understood(writeable, copy):
    array = np.arange(4)
    array.flags.writeable = writeable
    capsule = array.__dlpack__(max_version=(1, 0), copy=copy)
    assert dlpack.describe(capsule)["data"][1] == (copy or not writeable)


def test_an_unknown_major_version_is_refused():
    capsule = np.arange(4).__dlpack__(max_version=(1, 0))
    dlpack.VersionedTensor.from_address(dlpack._capsule_pointer(capsule, b"dltensor_versioned")).major = 2
    with pytest.raises(BufferError, match="DLPack 2"):
        dlpack.describe(capsule)


@pytest.mark.parametrize("array", [Producer(), OldProducer(), Producer(False, interface(False))])
def test_a_writable_array_is_taken_from_any_producer(array):
    assert borrow("keys", array, STREAM, writable=True).address == 4096


@pytest.mark.parametrize(
    "array",
    [
        Producer(True),
        Producer(True, interface(False)),
        Producer(False, interface(True)),
        OldProducer(False, interface(True)),
    ],
)
def test_an_array_is_read_only_if_either_protocol_says_so(array):
    assert borrow("keys", array, STREAM).address == 4096
    with pytest.raises(ValueError, match="keys is read-only"):
        borrow("keys", array, STREAM, writable=True)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(), (0, 3), (4, 3)])
def test_numpy_gets_a_copy_on_the_cpu(stream, shape):
    values = np.random.default_rng(0).random(shape)
    array = DeviceArray.from_numpy(stream, values)
    for copy in (None, True):
        assert np.array_equal(np.from_dlpack(array, device="cpu", copy=copy), values)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(array, device="cpu", copy=False)
    assert not dlpack.describe(array.__dlpack__(max_version=(1, 0)))["data"][1]
