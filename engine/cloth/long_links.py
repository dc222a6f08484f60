"""Which cloths of a group have long links, and their part of the records."""

import numpy as np

from treadle.base.hints import Mask, Records
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.layout import NO_STRETCH_LIMIT, NODES_PER_PARTICLE
from treadle.cloth.settings import STIFFNESS_FREQUENCY, Values
from treadle.cloth.storage import record_part
from treadle.core.assets import Asset, Assets
from treadle.device.interface import Memory

ROWS_PER_NODE = 2  # its mean and its shift
DECIDING = frozenset({"long_link_threshold", "frequency", "iterations", "stretch_stiffness", "stretch_limit"})


def wants_long_links(values: Values, particles: int) -> Mask:
    """Strain follows the rows of particles for each pass, so twice the passes suit four times as many."""
    passes = np.maximum(1, values["frequency"] * values["iterations"] / STIFFNESS_FREQUENCY)
    is_limited = (values["stretch_stiffness"] == 1) | (values["stretch_limit"] < NO_STRETCH_LIMIT)
    return np.asarray(is_limited & (particles >= values["long_link_threshold"] * passes**2))


class LongLinks:
    """Holds what the records point at, from when a cloth first needs it."""

    def __init__(self, assets: Assets, cooked: Cooked) -> None:
        self._assets, self._cooked = assets, cooked
        self._rows: Memory | None = None
        self._asset: Asset | None = None

    def asset(self) -> Asset:
        self._asset = record_part(self._assets, "long_links", lambda: self._cooked.long_links, self._cooked)
        return self._asset

    def write(self, records: Records, values: Values) -> None:
        """Fills a LongLinksRecord for each cloth."""
        wanted = wants_long_links(values, len(self._cooked.points))
        if self._rows is not None:
            records["node_count"] = 0
        if not (wanted.any() and self._cooked.long_links):
            return
        records[wanted] = record = self.asset().record
        size = ROW_BYTES * int(
            ROWS_PER_NODE * record["node_count"] + NODES_PER_PARTICLE * record["patch_count"]
        )
        if self._rows is None:
            self._rows = self._assets.device.allocate(size * len(records))
        records["rows"] = self._rows.address + size * np.arange(len(records))

    def close(self) -> None:
        self._rows = self._asset = None
