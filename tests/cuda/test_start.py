import pickle

import pytest

from support.cuda import run_python
from treadle.base.errors import DeviceError
from treadle.cuda import CompileError, Context, DriverError
from treadle.cuda.driver import cu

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
        (12040, "CUDA_SUCCESS", 0, 9, "supports only CUDA 12.4; .* driver 580"),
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
