"""The memory of the search for neighbours."""

from typing import Any


def table_bytes(points: Any) -> Any:
    """Of a NeighbourTable."""
    return 4 * (2 * points + 16)
