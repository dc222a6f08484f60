"""Which cloths of a group hold a gas, and their part of the records."""

import numpy as np

from treadle.base.hints import Array, Doubles, Records
from treadle.base.structs import lay_out
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.envelope import envelope_of, find_envelope
from treadle.cloth.layout import BEARINGS, GAS_ROWS_FOR_SUMS, GAS_ROWS_PER_PARTICLE, GAS_ROWS_PER_TRIANGLE
from treadle.cloth.settings import Values
from treadle.cloth.storage import record_part
from treadle.core.assets import Asset, Assets
from treadle.device.interface import Memory


class GroupGas:
    """Holds what the records point at, from when a cloth first needs it."""

    def __init__(self, assets: Assets, cooked: Cooked, spare: int) -> None:
        self._assets, self._cooked, self._spare = assets, cooked, spare
        self._rows: Memory | None = None
        self._asset: Asset | None = None

    def write(self, records: Records, values: Values) -> None:
        """Fills a GasRecord for each cloth."""
        wanted, cooked = values["pressure"] > 0, self._cooked
        records["rows"] = 0
        if not wanted.any():
            return
        envelope = envelope_of(cooked)
        parts = {
            "senses": envelope.senses,
            "rest_volume": envelope.volume / cooked.area / np.sqrt(cooked.area),
        }
        self._asset = record_part(self._assets, "gas", lambda: parts, envelope)
        by_particle = GAS_ROWS_PER_PARTICLE * (len(cooked.points) + self._spare)
        rows = GAS_ROWS_FOR_SUMS + GAS_ROWS_PER_TRIANGLE * len(cooked.triangles) + by_particle
        offsets, size = lay_out({"rows": ROW_BYTES * rows, "bearings": BEARINGS.itemsize})
        if self._rows is None:
            self._rows = self._assets.device.allocate(size * len(records))
        records[...] = self._asset.record
        for name, offset in offsets.items():
            records[name] = (self._rows.address + offset + size * np.arange(len(records))) * wanted

    def close(self) -> None:
        self._rows = self._asset = None


def volumes_of(cooked: Cooked, positions: Array) -> Doubles:
    """`positions` have a row for each cloth."""
    if isinstance(envelope := find_envelope(cooked), str):
        return np.zeros(len(positions))
    return envelope.volumes(positions[:, cooked.vertex_of_particle[cooked.triangles]])
