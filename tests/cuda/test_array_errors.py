"""These provoke driver errors on purpose, so a sanitizer run leaves them out."""

import numpy as np
import pytest

from support.arrays import contents, to_array
from treadle.cuda import Array, DriverError

pytestmark = pytest.mark.gpu


def test_a_failed_allocation_keeps_the_array_that_it_would_replace(context, stream):
    values = np.float32([[1], [2]])
    array = to_array(values, stream)
    # The first is refused by its size alone; the second is left to the driver.
    for depth in (1 << 70, context.limits.total_bytes // (2048 * 2048 * 16)):
        with pytest.raises(DriverError, match=r"allocating an array of shape .* float32 x 4") as caught:
            Array.create(context, (depth, 2048, 2048), np.float32, 4, reuse=array)
        assert caught.value.code == "CUDA_ERROR_OUT_OF_MEMORY"
    with pytest.raises(ValueError, match="past the device's limit for a texture"):
        Array.create(context, (1, 1, 1 << 24), np.uint8, reuse=array)
    np.testing.assert_array_equal(contents(array, stream), values)
