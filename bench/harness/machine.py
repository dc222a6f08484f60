"""What a saved run says of its machine: the hardware, and nothing that names the host."""

import shutil
import subprocess
from contextlib import closing

from harness import peers
from treadle import DeviceError
from treadle.cuda import Context
from treadle.device.cpu.device import available_threads
from treadle.device.cpu.library import instruction_set


def describe(generated):
    """`generated` is pytest-benchmark's own description."""
    return {
        "cpu": generated["cpu"].get("brand_raw") or generated["machine"],
        "threads": available_threads(),
        "kernels": instruction_set(),
        "system": generated["system"],
        "python_version": generated["python_version"],
        "gpu": gpu_name(),
        "driver": driver_version(),
        "peers": peers.versions(),
    }


def gpu_name():
    try:
        with closing(Context()) as context:
            return context.name
    except DeviceError:
        return None


def driver_version():
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    return answer.stdout.partition("\n")[0] if answer.returncode == 0 else None
