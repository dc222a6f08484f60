import gc
import weakref

import numpy as np
import pytest

from support.parallel import assert_same_bits, expected_scan, make_keys
from treadle import parallel
from treadle.cuda import DeviceArray, dlpack

KEYS = make_keys(20_000)


class InterfaceOnly:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **changes}


def test_a_capsule_describes_its_array_and_keeps_its_owner():
    owner = type("Owner", (), {})()
    alive = weakref.ref(owner)
    capsule = dlpack.export(
        owner, {"version": 3, "data": (4096, False), "shape": (5, 3), "typestr": "<f4"}, 1, None
    )
    del owner
    gc.collect()
    described = dlpack.describe(capsule)
    assert (described["data"][0], described["shape"], described["typestr"]) == (4096, (5, 3), "f4")
    assert described["strides"] in (None, (12, 4))
    assert alive()
    del capsule
    assert not alive()


@pytest.mark.gpu
@pytest.mark.parametrize("wrap", [lambda array: array, InterfaceOnly], ids=["dlpack", "array interface"])
def test_cupy_arrays_in_and_out(wrap):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        keys = cupy.asarray(KEYS)
        for offset in range(4):  # slices are not aligned for wide loads
            result = parallel.scan(wrap(keys[offset:]))
            for shared in (cupy.asarray(result), cupy.from_dlpack(result)):
                assert shared.data.ptr == result.buffer.address
                assert_same_bits(shared.get(), expected_scan(KEYS[offset:], True))
            assert int(parallel.sum(wrap(keys[offset:]))) == KEYS[offset:].sum(dtype=np.uint32)
        assert cupy.from_dlpack(parallel.sort(wrap(keys[:0]))).shape == (0,)
        with pytest.raises(ValueError, match="keys must be C-contiguous"):
            parallel.sort(wrap(keys[::2]))


@pytest.mark.gpu
def test_torch_tensors_are_waited_for_and_results_outlive_us(stream):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        keys, source = torch.zeros(20_000, device="cuda"), torch.rand(20_000, device="cuda")
        torch.cuda._sleep(50_000_000)
        keys.copy_(source)
        order = torch.from_dlpack(parallel.argsort(keys))
        gc.collect()
        parallel.sort(source)
        assert torch.equal(order.view(torch.int32).long(), torch.argsort(source, stable=True))
        halves = source.bfloat16()
        assert (
            parallel.reorder(halves, torch.arange(9, device="cuda")).numpy().tobytes()
            == halves[:9].view(torch.int16).cpu().numpy().tobytes()
        )

        plan = parallel.SortPlan(stream, len(keys), np.float32)
        plan.sort(keys)
        plan.wait()
        assert torch.equal(keys, source.sort().values)


@pytest.mark.gpu
def test_arrays_must_be_on_one_device_and_writable_for_a_plan(stream):
    keys = DeviceArray.from_numpy(stream, KEYS)
    with pytest.raises(TypeError, match="values must be an array on the GPU"):
        parallel.sort(keys, KEYS)
    with pytest.raises(ValueError, match="keys is read-only"):
        parallel.SortPlan(stream, len(KEYS)).sort(InterfaceOnly(keys, data=(keys.buffer.address, True)))
