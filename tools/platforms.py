"""Tests the Windows wheel under Wine and the Arm wheel under QEMU, and compares their states with Linux's.

It runs on x86-64 Linux, with the wheels in dist/. It needs micromamba, for the Pythons, and Debian's wine,
wine64, qemu-user and libc6-arm64-cross. What it downloads stays in build/platforms/.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent
HOME = ROOT / "build" / "platforms"
PYTHON = "3.12"
ARM_LIBRARIES = "/usr/aarch64-linux-gnu"
TEST_PACKAGES = ["nvtx", "psutil", "pytest", "pytest-timeout", "pytest-xdist"]
PYTEST = ["-m", "pytest", "-q", "-rfE", "-m", "not gpu", "-p", "no:cacheprovider", "--numprocesses=2"]

# QEMU is slow, so these are the tests of what differs on Arm.
UNDER_QEMU = """
    tests/core tests/test_exact.py tests/world/test_pool.py tests/world/test_saving.py
    tests/cloth/test_lanes.py tests/cloth/test_geodesics.py tests/cloth/test_references.py
    tests/cloth/test_neighbours.py tests/rigid/test_shapes.py tests/rigid/test_closed_forms.py
    tests/rigid/test_queries.py
"""
# All but those of the build and the tools, and the minutes of compiling every kernel three times.
UNDER_WINE = """
    tests --ignore=tests/test_packaging.py --ignore=tests/test_generated.py --ignore=tests/test_typing.py
    --deselect=tests/cloth/test_kernels.py::test_every_kernel_compiles
"""


@dataclass
class Platform:
    name: str
    wheel_tag: str
    uv_name: str
    tests: str
    python: list[str] = field(default_factory=lambda: [sys.executable])
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def site(self) -> Path:
        return HOME / self.name / "site"

    def install(self, python_version: str) -> None:
        (wheel,) = ROOT.glob(f"dist/treadle-*-{self.wheel_tag}.whl")
        target = [
            f"--python-version={python_version}",
            f"--python-platform={self.uv_name}",
            f"--target={self.site}",
        ]
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--only-binary=:all:", *target]
        subprocess.run([*install, "--reinstall-package", "treadle", wheel, *TEST_PACKAGES], check=True)

    def run(self, *arguments: str, echo: bool = False) -> str:
        """Through pipes, since Wine takes no other streams for a console's."""
        environment = {**os.environ, "PYTHONPATH": str(self.site), **self.environment}
        command = [*self.python, *arguments]
        result = subprocess.run(
            command, cwd=ROOT, env=environment, input="", capture_output=True, errors="replace"
        )
        if echo or result.returncode:
            print(result.stdout + result.stderr, flush=True)
        if result.returncode:
            sys.exit(f"{self.name}: {shlex.join(arguments)} failed")
        return result.stdout


def conda_python(folder: Path, platform: str, *packages: str) -> None:
    if not folder.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(folder), "--platform", platform]
        system = {"CONDA_OVERRIDE_WIN": "10", "CONDA_OVERRIDE_GLIBC": "2.36"}
        wanted = ["--channel", "conda-forge", f"python={PYTHON}", *packages]
        subprocess.run([*create, *wanted], env=os.environ | system, check=True)


def linux() -> Platform:
    platform = Platform("linux", "manylinux_2_17_x86_64", "x86_64-manylinux_2_28", "")
    platform.install(f"{sys.version_info.major}.{sys.version_info.minor}")
    return platform


def windows() -> Platform:
    folder = HOME / "windows" / "python"
    conda_python(folder, "win-64")
    (folder / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # it crashes Wine 8
    platform = Platform("windows", "win_amd64", "x86_64-pc-windows-msvc", UNDER_WINE)
    platform.python = ["wine", str(folder / "python.exe")]
    platform.environment = {
        "PYTHONPATH": f"Z:{platform.site}",
        "WINEPREFIX": str(HOME / "windows" / "wine"),
        "LC_ALL": "C.UTF-8",  # for files whose names are not ASCII
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b",  # NumPy needs Microsoft's runtime
    }
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | platform.environment, check=True)
    platform.install(PYTHON)
    return platform


def arm() -> Platform:
    folder = HOME / "arm" / "python"
    conda_python(folder, "linux-aarch64", "libstdcxx")
    # Python takes this script for itself, so the processes that tests start are emulated too.
    script = folder / "bin" / "emulated-python"
    qemu = [
        "qemu-aarch64",
        "-cpu",
        "cortex-a72",
        "-L",
        ARM_LIBRARIES,
        "-0",
        script,
        folder / f"bin/python{PYTHON}",
    ]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, qemu))} "$@"\n', encoding="utf-8")
    script.chmod(0o755)
    platform = Platform("arm", "manylinux_2_17_aarch64", "aarch64-manylinux_2_28", UNDER_QEMU, [str(script)])
    platform.install(PYTHON)
    return platform


def main() -> None:
    platforms = {"windows": windows, "arm": arm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=platforms)
    parser.add_argument("--hashes-only", action="store_true")
    options = parser.parse_args()
    if missing := [
        name
        for name in ("micromamba", "wine", "qemu-aarch64", ARM_LIBRARIES)
        if not (shutil.which(name) or Path(name).is_dir())
    ]:
        sys.exit(f"{', '.join(missing)} not found. {__doc__}")

    hashes = ["bench/hashes.py", "cpu"]
    expected = subprocess.check_output([sys.executable, *hashes], cwd=ROOT, text=True).splitlines()
    for prepare in [linux, *([platforms[options.only]] if options.only else platforms.values())]:
        platform = prepare()
        platform.run("-m", "treadle", "info", echo=True)
        found = platform.run(*hashes).splitlines()
        if differing := sorted({line.split()[0] for line in {*expected} ^ {*found}}):
            sys.exit(f"{platform.name}: these scenes differ from the local build's: {', '.join(differing)}")
        print(f"{platform.name}: all {len(found)} scenes have the local build's bits", flush=True)
        if platform.tests and not options.hashes_only:
            platform.run(*PYTEST, *platform.tests.split(), echo=True)


if __name__ == "__main__":
    main()
