"""What pyproject.toml cannot say: three folders form one package, and one of them holds C++."""

import platform
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {"treadle": "engine", "treadle.tasks": "tasks", "treadle.kernels": "kernels"}
# Without contraction, every instruction set gives the same bits.
FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-pthread"]
AVX2_SOURCES = sorted(map(str, Path("kernels/host").glob("*_avx2.cpp")))
SOURCES = sorted(set(map(str, Path("kernels/host").glob("*.cpp"))) - set(AVX2_SOURCES))


class BuildKernels(build_ext):
    """Enables AVX2 for the files that are only called where the processor has it."""

    def build_extension(self, extension: Extension) -> None:
        extension.extra_objects = self.compiler.compile(
            AVX2_SOURCES,
            output_dir=self.build_temp,
            include_dirs=extension.include_dirs,
            extra_postargs=[*FLAGS, "-mavx2"] if platform.machine() == "x86_64" else FLAGS,
        )
        super().build_extension(extension)


host_kernels = Extension(
    "treadle.kernels._host",
    sources=SOURCES,
    depends=AVX2_SOURCES + sorted(map(str, Path("kernels").rglob("*.h"))),
    include_dirs=["kernels"],
    extra_compile_args=FLAGS,
    extra_link_args=["-pthread"],
    language="c++",
)

setup(
    package_dir=FOLDERS,
    packages=[*FOLDERS, *(f"treadle.{name}" for name in find_packages("engine"))],
    package_data={
        "treadle": ["py.typed", "*/assets/*"],
        "treadle.kernels": ["physics/*", "cuda/*", "cuda/*/*"],
    },
    include_package_data=False,
    ext_modules=[host_kernels],
    cmdclass={"build_ext": BuildKernels},
)
