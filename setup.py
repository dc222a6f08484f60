"""The build, for every platform: three folders form one package, and one of them holds a C++ library.

TREADLE_TARGET, one of the keys of PLATFORM_TAGS, makes a wheel for that platform on any machine.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

FOLDERS = {"treadle": "engine", "treadle.tasks": "tasks", "treadle.kernels": "kernels"}
SOURCES = sorted(path.as_posix() for path in Path("kernels").rglob("*.cpp"))
HEADERS = sorted(path.as_posix() for path in Path("kernels").rglob("*.h"))

ZIG = "ziglang==0.17.1"
# By Zig's name for each target, which ends in the oldest system that it runs on.
PLATFORM_TAGS = {
    "x86_64-windows-gnu": "win_amd64",
    "aarch64-macos.11.0": "macosx_11_0_arm64",
    "x86_64-linux-gnu.2.17": "manylinux_2_17_x86_64",
    "aarch64-linux-gnu.2.17": "manylinux_2_17_aarch64",
}
OWN_TARGET = "x86_64-windows-gnu" if sysconfig.get_platform() == "win-amd64" else ""
TARGET = os.environ.get("TREADLE_TARGET") or OWN_TARGET
if TARGET and TARGET not in PLATFORM_TAGS:
    sys.exit(f"TREADLE_TARGET must be one of {', '.join(PLATFORM_TAGS)}, not {TARGET!r}")
IS_WINDOWS = "windows" in TARGET if TARGET else sys.platform == "win32"
IS_X86 = TARGET.startswith("x86_64") if TARGET else platform.machine().lower() in ("x86_64", "amd64")


def has_compiler(name: str) -> bool:
    """A Mac without Xcode's tools has a `c++` that only offers to install them."""
    if sys.platform == "darwin" and name == "c++":
        return subprocess.run(["/usr/bin/xcode-select", "--print-path"], capture_output=True).returncode == 0
    return bool(shutil.which(name))


# The kernels use GCC's vector extensions, which MSVC lacks. Zig is Clang in a wheel, so pip can fetch it.
OWN_COMPILER = shlex.split(os.environ.get("CXX") or "c++")
USES_ZIG = bool(TARGET) or IS_WINDOWS or not has_compiler(OWN_COMPILER[0])
# Zig would otherwise use all that this processor has, and a game built here might run nowhere else.
ZIG_TARGET = ["-target", TARGET] if TARGET else ["-mcpu=baseline"]
COMPILER = [sys.executable, "-m", "ziglang", "c++", *ZIG_TARGET] if USES_ZIG else OWN_COMPILER

FLAGS = ["-O3", "-g0", "-fPIC", "-pthread", *shlex.split(os.environ.get("CXXFLAGS", ""))]
LINK_FLAGS = [*FLAGS, "-shared", *["-s"] * USES_ZIG, *shlex.split(os.environ.get("LDFLAGS", ""))]
# Without contraction, every processor gives the same bits.
FLAGS += ["-std=c++17", "-DNDEBUG", "-ffp-contract=off", "-fno-math-errno", "-Ikernels"]
FLAGS += ["-fno-sanitize=undefined", "-fomit-frame-pointer"] * USES_ZIG  # as other compilers have them
# By the end of a file's name. Its code is only called where the processor has them.
# The macro picks the width, which -march=native must not change: Python reserves memory by it.
# GCC 12 gives thousands of false warnings in its own AVX-512 header.
EXTENSIONS = {
    "avx2": ["-DTREADLE_AVX2", "-mavx2"],
    "avx512": ["-DTREADLE_AVX512", "-mavx512f", "-mavx512dq", "-mavx512vl", "-Wno-uninitialized"],
}
EXTENSIONS["avx512"] += ["-fno-slp-vectorize"] * USES_ZIG  # or self-collision is 6% slower


def extension_flags(source: str) -> list[str]:
    return EXTENSIONS.get(Path(source).stem.rpartition("_")[-1], [])


class BuildKernels(build_ext):
    """Compiles side by side, each file for its instruction set."""

    def get_ext_filename(self, name: str) -> str:
        """The library uses nothing of Python's, so its name has no version."""
        return str(Path(*name.split(".")).with_suffix(".dll" if IS_WINDOWS else ".so"))

    def build_extension(self, extension: Extension) -> None:
        library = Path(self.get_ext_fullpath(extension.name))
        for folder in (Path(self.build_temp), library.parent):
            folder.mkdir(parents=True, exist_ok=True)
        sources = [source for source in SOURCES if IS_X86 or not extension_flags(source)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self.compile, sources))
        linked = Path(self.build_temp, library.name)  # apart from the package: a DLL comes with other files
        subprocess.run([*COMPILER, *LINK_FLAGS, *objects, "-o", linked], check=True)
        shutil.move(linked, library)

    def compile(self, source: str) -> Path:
        compiled = Path(self.build_temp, source.replace("/", "_") + ".o")
        subprocess.run(
            [*COMPILER, *FLAGS, *extension_flags(source), "-c", source, "-o", compiled], check=True
        )
        return compiled


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", PLATFORM_TAGS[TARGET] if TARGET else super().get_tag()[2]


def linked_package() -> str:
    """A folder that holds the package as the wheel does, made of links into the checkout.

    Given three folders, an editable install uses an import hook, which type checkers cannot follow.
    """
    package = Path(".editable", "treadle")
    shutil.rmtree(package, ignore_errors=True)
    package.mkdir(parents=True)
    for target in [*Path("engine").iterdir(), Path("tasks"), Path("kernels")]:
        (package / target.name).symlink_to("../.." / target)
    return str(package.parent)


# On Windows only an administrator may make links.
is_linked = "editable_wheel" in sys.argv and not IS_WINDOWS

setup(
    package_dir={"": linked_package()} if is_linked else FOLDERS,
    packages=[*FOLDERS, *(f"treadle.{name}" for name in find_packages("engine"))],
    package_data={
        "treadle": ["py.typed", "**/assets/*"],
        "treadle.kernels": ["**/*.h", "**/*.cuh", "**/*.cu"],
    },
    include_package_data=False,
    ext_modules=[Extension("treadle.kernels._host", SOURCES, depends=HEADERS, language="c++")],
    cmdclass={"build_ext": BuildKernels, "bdist_wheel": WheelForAnyPython},
    setup_requires=[ZIG] * USES_ZIG,
    options={"build": {"build_base": f"build/{TARGET}"}} if TARGET else {},
)
