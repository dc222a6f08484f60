"""What pyproject.toml cannot say: three folders form one package, and one of them holds C++."""

from pathlib import Path

from setuptools import Extension, find_packages, setup

FOLDERS = {"treadle": "engine", "treadle.tasks": "tasks", "treadle.kernels": "kernels"}

host_kernels = Extension(
    "treadle.kernels._host",
    sources=sorted(map(str, Path("kernels/host").glob("*.cpp"))),
    depends=sorted(map(str, Path("kernels").rglob("*.h"))),
    include_dirs=["kernels"],
    # Without contraction, every instruction set gives the same bits.
    extra_compile_args=["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-pthread"],
    extra_link_args=["-pthread"],
    language="c++",
)

setup(
    package_dir=FOLDERS,
    packages=[*FOLDERS, *(f"treadle.{name}" for name in find_packages("engine"))],
    package_data={"treadle": ["py.typed"], "treadle.kernels": ["physics/*", "cuda/*"]},
    include_package_data=False,
    ext_modules=[host_kernels],
)
