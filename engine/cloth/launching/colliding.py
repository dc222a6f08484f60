"""The launch that separates cloths from each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import BARRIER_BYTES, Counts
from treadle.cloth.launching.neighbours import table_bytes
from treadle.cloth.layout import INTER_COLLISION
from treadle.core.arena import Arena


@dataclass(frozen=True)
class Colliding:
    """The cloths that collide with each other, and how."""

    demands: NDArray[np.void]
    distance: float
    stiffness: float
    iterations: int

    @property
    def vertices(self) -> int:
        return int(self.demands["vertices"].sum())


def entry_arrays(records: Counts, counts: Counts) -> dict[str, NDArray[Any]]:
    """What the Entries of cloths with `counts` points each point at."""
    return {
        "cloths": np.ascontiguousarray(records),
        "firsts": (np.cumsum(counts) - counts).astype(np.int32),
        "owners": np.repeat(np.arange(len(counts), dtype=np.int32), counts),
    }


def stage_colliding(arena: Arena, colliding: Colliding, members: int, order: int = 0) -> NDArray[np.void]:
    """Returns their InterCollision."""
    count, record = colliding.vertices, np.zeros((), INTER_COLLISION)
    entries = entry_arrays(colliding.demands["record"], colliding.demands["vertices"])
    arrays = {**entries, "arrivals": np.zeros(BARRIER_BYTES, np.uint8)}
    for name, address in arena.place(arrays, rows=3 * ROW_BYTES * count, table=table_bytes(count)).items():
        (record["entries"] if name in entries else record)[name] = address
    record["entries"]["count"], record["members"], record["order"] = count, members, order
    for name in ("distance", "stiffness", "iterations"):
        record[name] = getattr(colliding, name)
    return record
