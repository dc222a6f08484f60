"""The least time in which an H100 could do the recorded work. The page explains each term."""

import math

MULTIPROCESSORS, CLOCKS_A_MS = 132, 1.755e6
SHARED_BYTES_A_MS = 128 * MULTIPROCESSORS * CLOCKS_A_MS
DEVICE_BYTES_A_MS = 3.0e9
READ_BACK_BYTES_A_MS = 52e6
LAUNCH_AND_WAIT_MS = 0.011
BARRIER_MS = 100 / CLOCKS_A_MS  # an estimate: load, solve, store and meet, with nothing to hide behind
SHARED_CAPACITY = MULTIPROCESSORS * 227 * 1024
CACHE_CAPACITY = 50 * 2**20

POSITION, CONSTRAINT = 16, 8  # bytes
STATE = 2 * POSITION  # with the velocity


def through_shared_memory(work):
    """A constraint reads and writes two positions, and a particle its own."""
    positions = 4 * work["constraints"] + 2 * work["particles"]
    return work["substeps"] * positions * POSITION / SHARED_BYTES_A_MS


def through_device_memory(work):
    """The state goes in and out once a frame, or once a substep if one cloth's cannot stay on the chip."""
    stays = STATE * work["particles"] / work["cloths"] <= SHARED_CAPACITY
    one_trip = 2 * STATE * work["particles"] + CONSTRAINT * work["constraints"] / work["cloths"]
    return (1 if stays else work["substeps"]) * one_trip / DEVICE_BYTES_A_MS


def chain_of_barriers(work):
    return work["substeps"] * (work["colours"] + 1) * BARRIER_MS


LIMITS = {
    "shared memory": through_shared_memory,
    "device memory": through_device_memory,
    "barriers": chain_of_barriers,
}


def as_cloth(work):
    """A box in a column rests on four points, and a column needs two colours."""
    bodies = work["bodies"]
    return {**work, "cloths": 1, "particles": bodies, "constraints": 4 * bodies, "colours": 2}


def of_frame(work):
    """In ms, with the name of its largest term."""
    work = as_cloth(work) if "bodies" in work else work
    limit = max(LIMITS, key=lambda name: LIMITS[name](work))
    terms = {
        limit: LIMITS[limit](work),
        "launch": LAUNCH_AND_WAIT_MS,
        "read-back": work.get("read_bytes", 0) / READ_BACK_BYTES_A_MS,
    }
    return sum(terms.values()), max(terms, key=terms.get)


def of_scan_or_sort(work):
    """In ms, or None for arrays that fit the cache. A sort reads its keys, then moves pairs once a byte."""
    if 4 * work["elements"] <= CACHE_CAPACITY:
        return None
    bytes_each = 4 + 16 * math.ceil(work["bits"] / 8) if "bits" in work else 8
    return bytes_each * work["elements"] / DEVICE_BYTES_A_MS
