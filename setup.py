"""What pyproject.toml cannot say: three folders form one package, and one of them holds C++."""

import os
import platform
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {"treadle": "engine", "treadle.tasks": "tasks", "treadle.kernels": "kernels"}
# Without contraction, every instruction set gives the same bits.
FLAGS = ["-std=c++17", "-g0", "-ffp-contract=off", "-fno-math-errno", "-pthread"]
FLAGS += [] if "-O" in os.environ.get("CXXFLAGS", "") else ["-O3"]
# By the end of a file's name. Its code is only called where the processor has them.
# The macro picks the width, which -march=native must not change: Python reserves memory by it.
# GCC 12 gives thousands of false warnings in its own AVX-512 header.
EXTENSIONS = {
    "avx2": ["-DTREADLE_AVX2", "-mavx2"],
    "avx512": ["-DTREADLE_AVX512", "-mavx512f", "-mavx512dq", "-mavx512vl", "-Wno-uninitialized"],
}
POOL = "kernels/core/cpu/pool.cpp"
KERNELS = sorted(set(map(str, Path("kernels").rglob("*.cpp"))) - {POOL})


class BuildKernels(build_ext):
    """Compiles side by side, each file for its instruction set."""

    def build_extension(self, extension: Extension) -> None:
        def compile_one(source: str) -> str:
            ending = Path(source).stem.rpartition("_")[-1]
            flags = FLAGS + (EXTENSIONS.get(ending, []) if platform.machine() == "x86_64" else [])
            return self.compiler.compile([source], self.build_temp, None, ["kernels"], extra_postargs=flags)[
                0
            ]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            extension.extra_objects = list(pool.map(compile_one, KERNELS))
        super().build_extension(extension)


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


host_kernels = Extension(
    "treadle.kernels._host",
    sources=[POOL],
    depends=KERNELS + sorted(map(str, Path("kernels").rglob("*.h"))),
    include_dirs=["kernels"],
    extra_compile_args=FLAGS,
    extra_link_args=["-pthread"],
    language="c++",
)

setup(
    package_dir={"": linked_package()} if "editable_wheel" in sys.argv else FOLDERS,
    packages=[*FOLDERS, *(f"treadle.{name}" for name in find_packages("engine"))],
    package_data={
        "treadle": ["py.typed", "**/assets/*"],
        "treadle.kernels": ["**/*.h", "**/*.cuh", "**/*.cu"],
    },
    include_package_data=False,
    ext_modules=[host_kernels],
    cmdclass={"build_ext": BuildKernels},
)
