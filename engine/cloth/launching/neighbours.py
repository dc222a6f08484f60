"""The memory of the search for neighbours."""

from typing import Any

import numpy as np

from treadle.cloth.layout import HASH_HEADER, HASH_PADDING, LEAST_BUCKETS, POINTS_PER_LISTED

HOST_COLUMNS = 5  # a slot for each point; a bucket and three coordinates for each slot


def table_bytes(points: Any, on_host: Any) -> Any:
    """Of a SpatialHash, and of what each device's Neighbours keeps after it."""
    _, bits = np.frexp(points + points // 2 - 1)
    buckets, slots = np.maximum(LEAST_BUCKETS, np.int64(1) << bits), points + HASH_PADDING
    after = np.where(on_host, HOST_COLUMNS * slots, points // POINTS_PER_LISTED)
    return 4 * (HASH_HEADER + buckets + slots + after)
