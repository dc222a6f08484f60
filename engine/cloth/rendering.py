"""Drives a group's render mesh from a finished frame, when it is asked for."""

from collections.abc import Callable
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.hints import Records
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group
from treadle.cloth.render_layout import (
    PARTICLE_POSE,
    RENDER_BLOCK,
    RENDER_RECORD,
    RENDER_REQUEST,
    RENDER_VERTEX,
)
from treadle.core.assets import Asset, Assets
from treadle.device.interface import Kernels, Memory, Program, Team

WIDTH = RENDER_VERTEX.itemsize // 4
PARTS = {"render_positions": slice(0, 3), "render_normals": slice(3, 6), "render_tangents": slice(6, 10)}
PROGRAMS_RECORDED = 16


def render_asset(assets: Assets, fabric: Fabric) -> Asset:
    binding, cooked = fabric._render_binding(), fabric._cooked
    return assets.once(
        "render", lambda device: Asset(device, RENDER_RECORD, binding.parts(cooked)), binding, cooked
    )


class Rendering:
    def __init__(self, assets: Assets, kernels: Kernels) -> None:
        self._assets, self._is_on_gpu = assets, kernels.backend == "gpu"
        self._program = lru_cache(PROGRAMS_RECORDED)(partial(_record, kernels))
        self._held: WeakKeyDictionary[Group, tuple[Asset, Memory, Records]] = WeakKeyDictionary()

    def prepare(self, group: Group) -> Records:
        """Returns the group's request."""
        if group not in self._held:
            asset, request = render_asset(self._assets, group.fabric), np.zeros((), RENDER_REQUEST)
            at_once = group.count if self._is_on_gpu else 1
            poses = self._assets.device.allocate(
                PARTICLE_POSE.itemsize * group.fabric.report.particles * at_once
            )
            request["mesh"], request["poses"] = asset.record, poses.address
            request["positions_per_cloth"] = len(group.fabric.vertices)
            self._held[group] = asset, poses, request
        return self._held[group][2]

    def remove(self, group: Group) -> None:
        self._held.pop(group, None)

    def writer(self, group: Group, positions: int, count: int) -> Callable[[int], None]:
        """A call that has kernels write `count` cloths' vertices at an address. `positions` is one too."""
        request, fabric = self.prepare(group), group.fabric
        program = self._program(count, fabric.report.particles, len(fabric.render_mesh.vertices))

        def write(address: int) -> None:
            request["positions"], request["result"], request["cloths"] = positions, address, count
            program.replay(request.tobytes())

        return write


def _record(kernels: Kernels, cloths: int, particles: int, vertices: int) -> Program:
    def team(items: int) -> Team:
        return Team(cloths * -(-items // RENDER_BLOCK), RENDER_BLOCK)

    with kernels.record() as program:
        if kernels.backend == "gpu":
            program.launch("pose_particles", team(particles), RENDER_REQUEST)
        program.launch("drive_render_meshes", team(vertices), RENDER_REQUEST)
    return program
