"""Cloths as other solvers' items meet them."""

from collections.abc import Mapping
from functools import partial

from treadle.base.hints import Array, Records
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group
from treadle.cloth.layout import FRAME_INPUT
from treadle.cloth.state import ClothIdentity
from treadle.core.assets import Asset, Assets
from treadle.core.pieces import Offer, PieceGroup, piece_faces, piece_mesh, riders_at
from treadle.device.interface import Device, Kernels
from treadle.geometry.meeting_layout import PieceKind


def cloth_offer(assets: Assets, kernels: Kernels, groups: Mapping[ClothIdentity, Group]) -> Offer:
    pieces = [
        PieceGroup(
            identity,
            assets.once(PieceKind.SHEET, partial(_sheet, group.fabric), group.fabric._cooked),
            group.demands["record"],
            partial(_riders_at, group.fabric),
            group.tables.pieces if group.tables else None,
        )
        for identity, group in groups.items()
    ]
    return Offer("cloths", kernels, FRAME_INPUT, pieces)


def _sheet(fabric: Fabric, device: Device) -> Asset:
    cooked = fabric._cooked
    span = cooked.links.span("stretch")
    sides, lengths = cooked.links.pairs[span], cooked.rest_lengths[span]
    return piece_mesh(
        device,
        PieceKind.SHEET,
        len(cooked.points),
        sides,
        lengths,
        piece_faces(cooked.points, cooked.triangles),
    )


def _riders_at(fabric: Fabric, vertices: Array) -> Records:
    return riders_at(fabric._cooked.particle_of_vertex[vertices])
