"""The types that the public API's annotations use."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray


class HostArray(Protocol):
    def __array__(self) -> Any: ...


class ForeignArray(Protocol):
    def __dlpack_device__(self) -> Any: ...


# Unlike NumPy's ArrayLike, it takes no strings. A recursive alias would: a string is a sequence of them.
Leaf: TypeAlias = float | HostArray | ForeignArray
Rows: TypeAlias = Leaf | Sequence[Leaf | Sequence[Leaf]]
Numbers: TypeAlias = Leaf | Sequence[Leaf | Sequence[Rows]]
Flag: TypeAlias = bool | np.bool_

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Records: TypeAlias = NDArray[np.void]
