"""Drivers, bindings and compilers of either line of CUDA, and GPUs that are newer than the compiler."""

import logging

import numpy as np
import pytest

from support.cuda import SAMPLES, to_device, to_host
from treadle import World
from treadle.apps.cli import main
from treadle.cuda import Module, compiler, versions
from treadle.cuda.driver import cu, nvrtc
from treadle.cuda.versions import SetupError, check_driver, check_nvrtc

driver = pytest.importorskip("cuda.bindings.driver")


@pytest.mark.parametrize(
    ("supported", "bindings", "compiled_by"),
    [
        ((12, 4), (12, 9), (12, 9)),
        ((12, 4), (12, 9), (12, 4)),
        ((13, 0), (12, 9), (12, 8)),
        ((13, 0), (12, 9), (13, 5)),
        ((13, 0), (13, 3), (13, 5)),
        ((14, 0), (13, 0), (13, 0)),
    ],
)
def test_what_fits_is_accepted(supported, bindings, compiled_by):
    assert check_driver(supported, bindings) is check_nvrtc(compiled_by, supported, bindings) is None


@pytest.mark.parametrize(
    ("supported", "bindings", "compiled_by", "advice"),
    [
        ((12, 2), (12, 9), (12, 9), "driver 550"),
        (
            (12, 8),
            (13, 0),
            (13, 0),
            r'driver 580.*pip install "cuda-bindings==12.9.\*" nvidia-cuda-nvrtc-cu12',
        ),
        ((12, 4), (12, 9), (13, 0), "NVRTC 13.0 .* pip install --upgrade nvidia-cuda-nvrtc-cu12"),
        ((13, 0), (12, 9), (12, 1), "NVRTC 12.1 .* pip install --upgrade nvidia-cuda-nvrtc-cu12"),
    ],
)
def test_what_does_not_fit_says_what_to_install(supported, bindings, compiled_by, advice):
    with pytest.raises(SetupError, match=advice):
        check_driver(supported, bindings)
        check_nvrtc(compiled_by, supported, bindings)


def test_info_and_the_log_say_it_too(monkeypatch, capsys, caplog):
    monkeypatch.setattr(cu, "cuDriverGetVersion", lambda: (driver.CUresult.CUDA_SUCCESS, 12060))
    monkeypatch.setattr(cu, "CUDA_VERSION", 13000)
    assert main(["info"]) == 0
    assert "nvidia-cuda-nvrtc-cu12\nauto: cpu" in capsys.readouterr().out
    with World() as world:
        assert world.device == "cpu"
    (record,) = caplog.records
    assert record.levelno == logging.WARNING and "pip install" in record.getMessage()


def test_info_says_how_to_get_a_missing_nvrtc(monkeypatch, capsys):
    def missing(major):
        raise OSError("no such library")

    monkeypatch.setattr(compiler, "load_nvrtc", missing)
    monkeypatch.setattr("treadle.apps.cli.info.World", lambda device: compiler.compiler_version())
    assert main(["info"]) == 0
    assert "not usable: NVRTC could not be loaded; run: pip install" in capsys.readouterr().out


def test_a_machine_with_no_driver_logs_nothing(monkeypatch, caplog):
    def missing():
        raise RuntimeError("no libcuda")

    monkeypatch.setattr(cu, "cuDriverGetVersion", missing)
    with World() as world:
        assert (world.device, caplog.records) == ("cpu", [])


@pytest.mark.parametrize(
    ("major", "wanted"),
    [
        (12, ["cuda_nvrtc/lib/libnvrtc-builtins.so.12.9", "cuda_nvrtc/lib/libnvrtc.so.12"]),
        (12, ["cuda_nvrtc/bin/nvrtc-builtins64_129.dll", "cuda_nvrtc/bin/nvrtc64_120_0.dll"]),
        (13, ["cu13/lib/libnvrtc-builtins.so.13.0", "cu13/lib/libnvrtc.so.13"]),
        (13, ["cu13/bin/x86_64/nvrtc-builtins64_130.dll", "cu13/bin/x86_64/nvrtc64_130_0.dll"]),
    ],
)
def test_nvrtc_is_that_of_the_bindings_line(tmp_path, monkeypatch, major, wanted):
    others = [
        "cuda_nvrtc/lib/libnvrtc.alt.so.12",
        "cuda_nvrtc/bin/nvrtc64_120_0.alt.dll",
        "cu13/lib/libcublas.so.13",
    ]
    others += ["cu13/lib/libnvrtc.so.13"] if major == 12 else ["cuda_nvrtc/lib/libnvrtc.so.12"]
    for path in (tmp_path / "nvidia" / name for name in wanted + others):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert versions.nvrtc_libraries(major) == [tmp_path / "nvidia" / name for name in wanted]


def know_only(monkeypatch, architectures):
    compiler.compiler_version()
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", lambda: (0, architectures))


def test_a_gpu_that_nvrtc_does_not_know_gets_the_nearest_older_ptx(monkeypatch):
    know_only(monkeypatch, [75, 80, 90])
    targets = [compiler.target_for(name) for name in ("sm_80", "sm_86", "sm_130")]
    assert targets == ["sm_80", "compute_80", "compute_90"]
    image = compiler.compile_image(compiler.Source(SAMPLES), "sm_130")
    assert b".target sm_90" in image and image.endswith(b"\0")


@pytest.mark.gpu
def test_a_gpu_newer_than_nvrtc_runs_from_ptx(monkeypatch, context, stream):
    if context.architecture == "sm_75":
        pytest.skip("no architecture is older")
    know_only(monkeypatch, [75])
    module = Module.from_source(
        context, 'extern "C" __global__ void arch(int* out) { *out = __CUDA_ARCH__; }'
    )
    buffer = to_device(np.zeros(1, np.int32), stream)
    module.kernel("arch").launch(stream, buffer, blocks=1, block=1)
    assert to_host(buffer, np.int32, stream).tolist() == [750]
    assert compiler.describe_compiler(context.architecture).endswith("through PTX")
