"""Which cloths of a group have a material, and their part of the records."""

import numpy as np

from treadle.base.hints import Records
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import FORCES_PER_ELEMENT
from treadle.cloth.pacing import elements_of
from treadle.cloth.settings import Values
from treadle.cloth.storage import record_part
from treadle.core.assets import Asset, Assets
from treadle.device.interface import Memory


class GroupElements:
    """Holds what the records point at, from when a cloth first needs it."""

    def __init__(self, assets: Assets, fabric: Fabric, spare: int) -> None:
        self._assets, self._fabric, self._spare = assets, fabric, spare
        self._rows: Memory | None = None
        self._asset: Asset | None = None

    def asset(self) -> Asset:
        if self._asset is None:
            elements = elements_of(self._fabric)
            self._asset = record_part(self._assets, "elements", elements.parts, elements)
        return self._asset

    def write(self, records: Records, values: Values) -> None:
        """Fills an ElementsRecord for each cloth."""
        wanted, fabric = values["warp_modulus"] > 0, self._fabric
        records["count"] = 0
        if not wanted.any():
            return
        records[wanted] = self.asset().record
        size = ROW_BYTES * (
            FORCES_PER_ELEMENT * fabric.report.triangles + fabric.report.particles + self._spare
        )
        if self._rows is None:
            self._rows = self._assets.device.allocate(size * len(records))
        records["rows"] = self._rows.address + size * np.arange(len(records))

    def close(self) -> None:
        self._rows = self._asset = None
