"""Shared by the tests of the driver layer."""

import contextlib
import gc
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from treadle.cuda import Buffer, Module
from treadle.cuda.limits import read_limits

KERNELS = Path(__file__).parents[1] / "cuda" / "kernels"
SAMPLES = KERNELS / "samples.cu"


def to_device(array, stream, kind="device"):
    buffer = Buffer(stream.context, array.nbytes, kind)
    buffer.upload(array, stream)
    return buffer


def to_host(buffer, dtype, stream):
    out = np.full(buffer.nbytes, 0xAB, np.uint8).view(dtype)
    buffer.download(out, stream)
    return out


@contextlib.contextmanager
def stalled(stream):
    """Hold back the stream's work for the length of the block. Load kernels first: loading may wait.

    Yields a function that tells whether the latch has given up.
    """
    gc.collect()  # freeing earlier tests' pinned memory and modules would wait for the whole device
    latch = Module.compile(stream.context, SAMPLES).kernel("latch")
    with Buffer(stream.context, 8, "mapped") as buffer:
        flags = buffer.view(np.int32)
        flags[:] = 0
        latch.launch(stream, buffer, threads=1, block=1)
        try:
            yield lambda: bool(flags[1])
        finally:
            flags[0] = 1
    assert not flags[1], "something waited for the stalled stream"


def fake_a_small_card(monkeypatch):
    """Contexts made from now on report the multiprocessors and the shared memory of a laptop's card."""
    small = {
        "multiprocessors": 20,
        "shared_bytes_per_block": 99 << 10,
        "shared_bytes_per_multiprocessor": 100 << 10,
    }

    def at_most_small(device):
        limits = read_limits(device)
        return replace(limits, **{name: min(most, getattr(limits, name)) for name, most in small.items()})

    monkeypatch.setattr("treadle.cuda.context.read_limits", at_most_small)


def run_python(code, **environment):
    """Run code in a new process, and return what it printed."""
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
