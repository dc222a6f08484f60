import pickle
from contextlib import nullcontext

import pytest

from support.cuda import run_python
from treadle.base.errors import DeviceError
from treadle.cuda import CompileError, Context, DriverError
from treadle.cuda.driver import call_relaxed, cu

EXPLAIN = """
from treadle.cuda import Context
from treadle.base.errors import DeviceError
try:
    Context()
except DeviceError as error:
    print(error)
"""


def test_import_loads_no_bindings():
    assert run_python("import sys, treadle.cuda; print('cuda.bindings' in sys.modules)") == "False\n"


def test_missing_bindings_are_explained():
    assert "cuda-bindings is not installed" in run_python("import sys; sys.modules['cuda'] = None" + EXPLAIN)


def test_without_a_visible_gpu_the_reason_is_one_line():
    (reason,) = run_python(EXPLAIN, CUDA_VISIBLE_DEVICES="").splitlines()
    assert "NVIDIA driver" in reason or "cuda-bindings" in reason


@pytest.mark.parametrize(
    ("version", "start", "ordinal", "capability", "reason"),
    [
        (12020, "CUDA_SUCCESS", 0, 9, "supports only CUDA 12.2; .* driver 550"),
        (13000, "CUDA_ERROR_NO_DEVICE", 0, 9, "finds no GPU"),
        (13000, "CUDA_ERROR_STUB_LIBRARY", 0, 9, "stub"),
        (13000, "CUDA_ERROR_UNKNOWN", 0, 9, "failed with CUDA_ERROR_UNKNOWN"),
        (13000, "CUDA_SUCCESS", 1, 9, "no CUDA device 1: the driver finds 1"),
        (13000, "CUDA_SUCCESS", 0, 6, "Card is sm_66; .* sm_75"),
    ],
)
def test_an_unusable_driver_or_gpu_is_explained(monkeypatch, version, start, ordinal, capability, reason):
    status = pytest.importorskip("cuda.bindings.driver").CUresult
    answers = {
        "cuDriverGetVersion": version,
        "cuDeviceGetCount": 1,
        "cuDeviceGet": 0,
        "cuDeviceGetName": b"Card\0",
        "cuDeviceGetAttribute": capability,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(cu, name, lambda *args, answer=answer: (status.CUDA_SUCCESS, answer))
    monkeypatch.setattr(cu, "cuInit", lambda flags: (getattr(status, start),))
    with pytest.raises(DeviceError, match=reason):
        Context(ordinal)


@pytest.mark.parametrize(("ordinal", "error"), [(-1, ValueError), ("0", TypeError), (0.0, TypeError)])
def test_a_bad_ordinal_is_named(ordinal, error):
    with pytest.raises(error, match="ordinal"):
        Context(ordinal)


def test_switches_come_from_the_environment():
    printed = run_python(
        "from treadle.cuda import debug as d; print(d.log_launches, d.synchronize_launches, d.single_stream)",
        TREADLE_LOG_LAUNCHES="1",
        TREADLE_SYNCHRONIZE_LAUNCHES="0",
        TREADLE_SINGLE_STREAM="yes",
    )
    assert printed == "True False True\n"


@pytest.mark.parametrize("error", [DriverError("cuInit", "CUDA_ERROR_UNKNOWN"), CompileError("a.cu", "bad")])
def test_errors_cross_process_boundaries(error):
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_only_sticky_errors_are_faults():
    status = pytest.importorskip("cuda.bindings.driver").CUresult
    faults = {int(code) for code in status if DriverError("a call", code.name)._is_fault}
    assert faults == {214, 226, 700, 702, 710, *range(714, 720), 721, 810, 911}


@pytest.mark.parametrize("outcome", ["CUDA_SUCCESS", "CUDA_ERROR_INVALID_VALUE"])
def test_a_call_runs_in_relaxed_mode_and_restores_the_threads_own(monkeypatch, outcome):
    driver = pytest.importorskip("cuda.bindings.driver")
    own = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
    modes, seen = [own], []

    def exchange(mode):
        modes.append(mode)
        return driver.CUresult.CUDA_SUCCESS, modes[-2]

    def wait():
        seen.append(modes[-1].name)
        return (getattr(driver.CUresult, outcome),)

    monkeypatch.setattr(cu, "cuThreadExchangeStreamCaptureMode", exchange)
    with nullcontext() if outcome == "CUDA_SUCCESS" else pytest.raises(DriverError, match=outcome):
        call_relaxed(wait)
    assert (seen, modes[-1]) == (["CU_STREAM_CAPTURE_MODE_RELAXED"], own)
