"""Builds wheels into dist/: for the targets that are named, or for all in setup.py. It needs no compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGETS = ["x86_64-windows-gnu", "aarch64-macos.11.0", "x86_64-linux-gnu.2.17", "aarch64-linux-gnu.2.17"]


def build_wheel(target: str) -> None:
    # An earlier build may hold files that have since been removed.
    shutil.rmtree(ROOT / "build" / target, ignore_errors=True)
    # A wheel is for every processor of its platform, whatever flags this machine's own builds get.
    environment = {**os.environ, "TREADLE_TARGET": target, "CXXFLAGS": "", "LDFLAGS": ""}
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", "."]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)
    print(f"built the wheel for {target}", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or TARGETS:
        build_wheel(each)
