"""Splits each frame's time between the engine and the game, and finds the spikes in both."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from treadle.base.hints import Array, Doubles, Mask
from treadle.profiling.record import FrameRecord, Interval
from treadle.tasks.critical_path import LONGEST_HANDOVER

PARTS = ("engine", "game")
TIMES = np.dtype(
    [
        ("index", np.int64),
        *((name, np.float64) for name in ("start", "total", *PARTS)),
        *((f"{part}_spike", np.bool_) for part in PARTS),
    ]
)
SPIKE_NEIGHBOURS, SPIKE_FACTOR, LEAST_SPIKE = 30, 2, 0.5e-3


def frame_times(records: Sequence[FrameRecord]) -> Array:
    times = np.zeros(len(records), TIMES)
    if records:
        times["index"] = [record.index for record in records]
        times["start"] = [record.start - records[0].start for record in records]
        times["total"] = [record.end - record.start for record in records]
        times["game"] = [sum(end - start for start, end in pauses(record)) for record in records]
        times["engine"] = times["total"] - times["game"]
        for part in PARTS:
            times[f"{part}_spike"] = spikes(times[part])
    return times


def pauses(record: FrameRecord) -> list[Interval]:
    """Finds when the frame was running but none of its work was under way, in seconds from its start.

    The engine's time is the rest. The host's blocked time is no measure of it: that grows as the game gets
    faster.
    """
    found, reached, last = [], record.start, record.end
    for start, end in sorted(record.busy_intervals()):
        if reached + LONGEST_HANDOVER < start <= last:
            found.append((reached - record.start, start - record.start))
        reached = max(reached, end)
    return found


def spikes(seconds: Doubles) -> Mask:
    """Flags the frames that are much slower than their neighbours, or than both before and after a stretch.

    A scene that grows, or that stays slow for most of the recording, has none.
    """
    windows = sliding_window_view(np.pad(seconds, SPIKE_NEIGHBOURS, "symmetric"), 2 * SPIKE_NEIGHBOURS + 1)
    nearby = np.median(windows, axis=1)
    before, after = np.minimum.accumulate(nearby), np.minimum.accumulate(nearby[::-1])[::-1]
    usual = np.minimum(nearby, np.maximum(np.maximum(before, after), np.median(seconds)))
    marked: Mask = seconds > np.maximum(SPIKE_FACTOR * usual, usual + LEAST_SPIKE)
    return marked


def typical_position(times: Array) -> int:
    """Returns the row with the median engine time in the later half, when caches are warm."""
    first = len(times) // 2
    order = np.argsort(times["engine"][first:], kind="stable")
    return first + int(order[(len(order) - 1) // 2])
