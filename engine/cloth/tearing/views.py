"""Has kernels work out the normals and the render vertices of cloths that can tear."""

from collections.abc import Callable
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from treadle.cloth.constants import VEC3_BYTES
from treadle.cloth.cooking.drawn_corners import drawn_corner_parts
from treadle.cloth.group import Group
from treadle.cloth.render_layout import RENDER_BLOCK
from treadle.cloth.rendering import PROGRAMS_RECORDED
from treadle.cloth.storage import TOPOLOGY_ARRAYS
from treadle.cloth.tearing.layout import DRAWN_CORNERS, TORN_VIEW_REQUEST
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import Outputs
from treadle.device.interface import Kernels, Memory, Program, Team


class TornViews:
    def __init__(self, assets: Assets, kernels: Kernels) -> None:
        self._assets = assets
        self._program = lru_cache(PROGRAMS_RECORDED)(partial(_record, kernels))
        self._held: WeakKeyDictionary[Group, tuple[Asset, Memory]] = WeakKeyDictionary()

    def prepare(self, group: Group) -> tuple[Asset, Memory]:
        """Its drawn corners, and room for the normals that they need."""
        if group not in self._held:
            cooked, binding = group.fabric._cooked, group.fabric._render_binding()
            parts = partial(drawn_corner_parts, cooked, binding, group.fabric._binding is None)
            drawn = self._assets.once(
                "drawn", lambda device: Asset(device, DRAWN_CORNERS, parts()), binding, cooked
            )
            self._held[group] = drawn, self._assets.device.allocate(VEC3_BYTES * group.capacity * group.count)
        return self._held[group]

    def remove(self, group: Group) -> None:
        self._held.pop(group, None)

    def writer(
        self, group: Group, outputs: Outputs, side: int, cloths: slice, draws: bool
    ) -> Callable[[int], None]:
        """A call that has kernels write at an address: the render vertices if it `draws`, or the normals."""
        assert group.tables is not None
        request, count = np.zeros((), TORN_VIEW_REQUEST), cloths.stop - cloths.start
        for field, name in TOPOLOGY_ARRAYS.items():
            request["first"][field] = outputs.memory.address + outputs.offset(name, side, cloths.start)
        request["whole"], request["positions"] = (
            group.tables.whole.record,
            outputs.addresses(side, cloths.start)[0],
        )
        for name in ("particle_of_vertex", "vertex_count", "spacing"):
            request[name] = group.records["fabric"][name][0]
        request["cloths"], request["capacity"] = count, group.capacity
        if draws:
            drawn, normals = self.prepare(group)
            request["drawn"], request["normals"] = drawn.record, normals.address
        program = self._program(count * group.capacity, count * int(request["drawn"]["count"]))

        def write(address: int) -> None:
            request["result" if draws else "normals"] = address
            program.replay(request.tobytes())

        return write


def _record(kernels: Kernels, vertices: int, corners: int) -> Program:
    with kernels.record() as program:
        program.launch("torn_normals", Team.covering(vertices, RENDER_BLOCK), TORN_VIEW_REQUEST)
        if corners:
            program.launch("drive_torn_meshes", Team.covering(corners, RENDER_BLOCK), TORN_VIEW_REQUEST)
    return program
