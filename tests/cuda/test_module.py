import numpy as np
import pytest

from support.cuda import KERNELS, SAMPLES, to_host
from treadle.base.errors import ClosedError
from treadle.cuda import Buffer, Module, compile_cubin

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("form", ["text", "ptx", "cubin"])
def test_every_form_loads_and_runs(context, stream, tmp_path, form):
    text, options = 'extern "C" __global__ void answer(int* out) { *out = ANSWER; }', ["-DANSWER=42"]
    if form == "text":
        module = Module.from_source(context, text, options)
    elif form == "ptx":
        module = Module.load(context, KERNELS / "answer.ptx")
    else:
        (tmp_path / "a.cu").write_text(text)
        (tmp_path / "a.cubin").write_bytes(compile_cubin(tmp_path / "a.cu", context.architecture, options))
        module = Module.load(context, tmp_path / "a.cubin")
    out = Buffer(context, 4)
    module.kernel("answer").launch(stream, out, blocks=1, block=1)
    assert to_host(out, np.int32, stream) == 42


@pytest.mark.parametrize("length", [10, 1000, -1])
def test_a_truncated_cubin_never_reaches_the_driver(context, length):
    with pytest.raises(ValueError, match="truncated"):
        Module(context, compile_cubin(SAMPLES, context.architecture)[:length])


def test_an_unknown_kernel_lists_the_known(context, samples):
    with pytest.raises(ValueError, match=r"no kernel 'scael'.*reverse, scale"):
        samples.kernel("scael")
    assert Module.from_source(context, "__device__ int lonely;").kernel_names == []


def test_variables_are_buffers(context, stream, samples):
    out = Buffer(context, 4)
    assert to_host(samples.variable("gain"), np.float32, stream) == 2
    samples.variable("gain").upload(np.float32([5]), stream)
    samples.kernel("read_gain").launch(stream, out, blocks=1, block=1)
    assert to_host(out, np.float32, stream) == 5
    assert to_host(samples.variable("launches"), np.int32, stream) == 1
    with pytest.raises(ValueError, match="cannot grow"):
        samples.variable("gain").reserve(8, stream)


def test_equal_sources_load_once_and_close_apart(context, stream, samples):
    with Module.compile(context, SAMPLES) as twin:
        kernel, gain = twin.kernel("nothing"), twin.variable("gain")
        assert gain.address == samples.variable("gain").address
    assert gain.closed
    with pytest.raises(ClosedError, match="module"):
        kernel.launch(stream, blocks=1)
    assert to_host(samples.variable("gain"), np.float32, stream) == 2


def test_attributes_and_occupancy(context, samples):
    kernel, limits = samples.kernel("reverse"), context.limits
    assert kernel.attributes.registers > 0
    assert (kernel.attributes.max_threads_per_block, kernel.attributes.static_shared_bytes) == (128, 0)
    assert kernel.blocks_per_multiprocessor(128) > 1
    assert kernel.blocks_per_multiprocessor(128, limits.shared_bytes_per_block) == 1
    assert kernel.blocks_per_multiprocessor(128, limits.shared_bytes_per_block + 1) == 0
    assert kernel.blocks_per_multiprocessor(256) == 0
