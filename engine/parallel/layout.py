"""NumPy mirrors of the structs in kernels/cuda/parallel/. A test compares the two."""

import numpy as np

from treadle.base.structs import POINTER, struct

NO_FAULT, COUNT_TOO_LARGE, INDEX_OUT_OF_RANGE = range(3)

FAULT = struct(("kind", np.uint32), ("limit", np.uint32), ("value", np.int64))
COUNT = struct(("on_device", POINTER), ("fault", POINTER), ("limit", np.uint32))
CHAIN = struct(("tickets", POINTER), ("posts", POINTER))
SCAN_LAUNCH = struct(
    ("input", POINTER),
    ("output", POINTER),
    ("total", POINTER),
    ("count", COUNT),
    ("chain", CHAIN),
    ("exclusive", np.int32),
)
SORT_LAUNCH = struct(
    ("keys", POINTER),
    ("sorted_keys", POINTER),
    ("values", POINTER),
    ("sorted_values", POINTER),
    ("histograms", POINTER),
    ("count", COUNT),
    ("chain", CHAIN),
    ("bits", np.int32),
    ("pass", np.int32),
)
REORDER_LAUNCH = struct(
    ("rows", POINTER),
    ("gathered", POINTER),
    ("indices", POINTER),
    ("refused", POINTER),
    ("count", COUNT),
    ("row_count", np.int64),
    ("row_bytes", np.uint32),
    ("piece_bytes", np.int32),
    ("index_bytes", np.int32),
    ("index_is_signed", np.int32),
)
