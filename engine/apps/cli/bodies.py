"""Reads all of a world's bodies at once."""

from collections.abc import Sequence

import numpy as np

from treadle.base.hints import Array
from treadle.rigid.handles import Body, BodyBatch


def gathered(bodies: Sequence[Body | BodyBatch], name: str) -> Array:
    """Returns the attribute `name` of every body, with one row for each."""
    return np.concatenate(
        [getattr(each, name) if isinstance(each, BodyBatch) else [getattr(each, name)] for each in bodies]
    )
