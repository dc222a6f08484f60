"""The least time in which an H100 could do the recorded work: a launch and a wait, and the largest limit.

Floors leave out arithmetic, tethers and the search for contacts.
"""

MULTIPROCESSORS, CLOCKS_A_MS = 132, 1.755e6
SHARED_BYTES_A_MS = 128 * MULTIPROCESSORS * CLOCKS_A_MS
DEVICE_BYTES_A_MS = 3.0e9
LAUNCH_AND_WAIT_MS = 0.011
BARRIER_MS = 100 / CLOCKS_A_MS  # an estimate: load, solve, store and meet, with nothing to hide behind
SHARED_CAPACITY = MULTIPROCESSORS * 227 * 1024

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


LIMITS = through_shared_memory, through_device_memory, chain_of_barriers


def of_frame(work):
    """In ms."""
    return LAUNCH_AND_WAIT_MS + max(limit(work) for limit in LIMITS)
