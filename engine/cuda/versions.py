"""Which driver, bindings and NVRTC work together, and what to install when they do not.

The bindings and NVRTC of CUDA 12 run on any driver from 550. Those of CUDA 13 need driver 580.
"""

import ctypes
import functools
import sys
from pathlib import Path

from treadle.base.errors import DeviceError

OLDEST_DRIVER, OLDEST_NVRTC = (12, 4), (12, 4)
NEEDED_DRIVER = "Treadle needs NVIDIA driver 550 (CUDA 12.4) or newer"
# By major version: NVRTC's wheel, and the folder of its libraries.
NVRTC_WHEELS = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}
NVRTC_FOLDERS = {12: "nvidia/cuda_nvrtc", 13: "nvidia/cu13"}
NVRTC_FILES = ("lib/libnvrtc-builtins.so.*", "lib/libnvrtc.so.*", "bin/**/nvrtc*[0-9].dll")

Version = tuple[int, int]


class SetupError(DeviceError):
    """There is an NVIDIA driver, and installing something would make its GPU usable."""

    _can_be_mended = True


def as_version(number: int) -> Version:
    """From CUDA's form, such as 12040."""
    return number // 1000, number % 1000 // 10


def check_driver(driver: Version, bindings: Version) -> None:
    supported = f"the driver supports only CUDA {driver[0]}.{driver[1]}"
    if driver < OLDEST_DRIVER:
        raise SetupError(f"{supported}; {NEEDED_DRIVER}")
    if driver[0] < bindings[0]:
        raise SetupError(
            f"{supported}; cuda-bindings {bindings[0]} needs driver 580 or newer. Update the driver, or run: "
            f'pip install "cuda-bindings==12.9.*" {NVRTC_WHEELS[12]}'
        )


def check_nvrtc(nvrtc: Version, driver: Version, bindings: Version) -> None:
    if nvrtc < OLDEST_NVRTC or nvrtc[0] > driver[0]:
        raise SetupError(
            f"NVRTC {nvrtc[0]}.{nvrtc[1]} cannot compile for this driver, which supports CUDA "
            f"{driver[0]}.{driver[1]}; {nvrtc_advice(bindings)}"
        )


def nvrtc_advice(bindings: Version) -> str:
    return f"run: pip install --upgrade {NVRTC_WHEELS[bindings[0]]}"


def nvrtc_libraries(major: int) -> list[Path]:
    """Those of the first such wheel on the import path, if there is one."""
    for folder in sys.path:
        wheel = Path(folder, NVRTC_FOLDERS[major])
        if found := [path.absolute() for pattern in NVRTC_FILES for path in sorted(wheel.glob(pattern))]:
            return found
    return []


@functools.cache
def load_nvrtc(major: int) -> None:
    """The bindings use an NVRTC that is already loaded.

    Otherwise they take the newest, which may not suit the driver, and find none in a frozen program.
    """
    for path in nvrtc_libraries(major):
        ctypes.CDLL(str(path))
