"""These provoke driver errors and faults on purpose, so a sanitizer run leaves them out."""

import numpy as np
import pytest

from support.cuda import SAMPLES, run_python, to_device, to_host
from treadle.cuda import Buffer, DriverError, Module

pytestmark = pytest.mark.gpu


def test_running_out_of_memory_leaves_everything_intact(context, stream):
    buffer = to_device(np.arange(4), stream)
    for nbytes in (context.limits.total_bytes, 1 << 70):
        with pytest.raises(DriverError, match=r"allocating .* bytes of device memory") as caught:
            buffer.reserve(nbytes, stream)
        assert caught.value.code == "CUDA_ERROR_OUT_OF_MEMORY"
    assert to_host(buffer, int, stream).tolist() == [0, 1, 2, 3]
    assert context.free_bytes() > 1 << 27
    assert Buffer(context, 1 << 27).address


def test_a_file_that_is_no_module_is_named(context, tmp_path):
    (tmp_path / "notes.ptx").write_text("not device code")
    with pytest.raises(DriverError, match=r"loading .*notes\.ptx"):
        Module.load(context, tmp_path / "notes.ptx")


def test_an_unknown_variable_is_named(samples):
    with pytest.raises(ValueError, match="no variable 'loss'"):
        samples.variable("loss")


def test_a_fault_names_its_launch_and_everything_still_closes():
    code = f"""
from treadle.cuda import *
context = Context()
stream, buffer, view = Stream(context), Buffer(context, 64), Buffer(context, 8, "pinned").view("i4")
view[:] = 4
try:
    Module.compile(context, {str(SAMPLES)!r}).kernel("fault").launch(stream, blocks=1, block=1)
except DriverError as error:
    print(error)
buffer.close()
context.close()
print(view.sum())
del view
"""
    error, total = run_python(code, TREADLE_SYNCHRONIZE_LAUNCHES="1").splitlines()
    assert error.startswith("kernel fault at <string>:7 failed with CUDA_ERROR_")
    assert total == "8"


def test_a_forked_child_is_told_to_spawn():
    code = """
import os, warnings
from treadle.cuda import *
from treadle.base.errors import DeviceError
warnings.simplefilter("ignore", DeprecationWarning)
buffer = Buffer(Context(), 64)
if os.fork():
    os.wait()
else:
    del buffer
    try:
        Context()
    except DeviceError as error:
        print(error, flush=True)
    os._exit(0)
"""
    assert "spawn" in run_python(code)


def test_a_spin_wait_that_is_never_answered_faults_before_a_watchdog_would():
    """The kernel counts its own time, so that other processes' turns on the card do not."""
    source = """
        #include "core/cuda/spin_limit.cuh"
        extern "C" __global__ void spin(volatile int* flag, volatile unsigned* microseconds) {
            treadle::SpinLimit limit;
            unsigned long long last = 0, now, waited = 0;
            for (int polls = 0; !*flag && polls < 1 << 24; ++polls, limit.count_poll()) {
                asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
                waited += now - last < 1000000 ? now - last : 0, last = now;
                if (polls % 1024 == 0) *microseconds = waited / 1000;
            }
        }
    """
    code = f"""
from treadle.cuda import *
context = Context()
stream, flag, clock = Stream(context), Buffer(context, 4), Buffer(context, 4, "mapped")
flag.fill(0, stream)
microseconds = clock.view("u4")
Module.from_source(context, {source!r}).kernel("spin").launch(stream, flag, clock, blocks=1, block=1)
try:
    stream.synchronize()
except DriverError as error:
    print(error._is_fault, microseconds[0])
"""
    is_fault, microseconds = run_python(code).split()
    assert is_fault == "True" and 0 < int(microseconds) < 1_600_000
