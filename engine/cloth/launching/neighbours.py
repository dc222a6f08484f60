"""The memory of the search for neighbours."""

from typing import Any

import numpy as np

from treadle.cloth.layout import HASH_HEADER, HASH_PADDING, LEAST_BUCKETS

# Numbers for each slot. Both have its point. The CPU has its bucket, its coordinates and the way back.
HOST_COLUMNS, GPU_COLUMNS = 6, 2


def table_bytes(points: Any, on_host: Any) -> Any:
    """Of a SpatialHash, and of what each device's Neighbours keeps after it."""
    _, bits = np.frexp(points + points // 2 * on_host - 1)
    buckets = np.maximum(LEAST_BUCKETS, np.int64(1) << bits)
    return 4 * (
        HASH_HEADER + buckets + np.where(on_host, HOST_COLUMNS, GPU_COLUMNS) * (points + HASH_PADDING)
    )
