"""Hands times and figures to pytest-benchmark. Record first and assert last, so that a miss still reports."""

import numpy as np

from treadle import BodyBatch, ClothBatch, World
from treadle.apps import scenes
from treadle.apps.scenes.measuring import STANDARD_FRAMES, summary, time_frames


def open_world(device, **options):
    """A world that moved to the CPU would be timed under the wrong name."""
    return World(device, on_device_error="raise", **options)


def record_times(benchmark, seconds):
    """Makes them the benchmark's rounds, so that its table and `--benchmark-compare` show this figure.

    The fixture has no public way to take times that were measured elsewhere. Returns the median in ms.
    """
    benchmark._mode = "record_times"
    rounds = benchmark._make_stats(1)
    for each in seconds:
        rounds.update(float(each))
    benchmark.extra_info.update(summary(seconds))
    return benchmark.extra_info["median_ms"]


def record_frames(benchmark, frame, frames=STANDARD_FRAMES):
    return record_times(benchmark, time_frames(frame, frames))


def record_ratio(benchmark, seconds, plain_seconds, target):
    """Records `seconds`, and returns their median over that of a plainer twin."""
    record_times(benchmark, seconds)
    ratio = float(np.median(seconds) / np.median(plain_seconds))
    benchmark.extra_info.update(ratio=ratio, target=target)
    return ratio


def counts(world, added):
    """The work in a frame, from which the report calculates floors."""
    if isinstance(added, BodyBatch):
        return {"bodies": len(added), "substeps": round(world.rigid_frequency * scenes.FRAME_DT)}
    cloths, first = (len(added), added[0]) if isinstance(added, ClothBatch) else (1, added)
    report = added.fabric.report
    return {
        "cloths": cloths,
        "particles": cloths * report.particles,
        "constraints": cloths * (report.stretch + report.shear + report.bend),
        "colours": report.colours,
        "substeps": round(float(first.frequency) * scenes.FRAME_DT),
    }
