"""Reads a group's last finished frame, with any positions and velocities that were set since."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from treadle.base.hints import Array, Records
from treadle.cloth.constants import VEC3_BYTES
from treadle.cloth.group import Group
from treadle.cloth.layout import CLOTH_STATUS, VIEW_REQUEST, View
from treadle.cloth.rendering import PARTS, WIDTH, Rendering
from treadle.cloth.storage import output_layout
from treadle.cloth.tearing.views import TornViews
from treadle.cloth.upkeep import VIEW, RegularViews, view_request, view_rows
from treadle.core.attribute import Shape
from treadle.core.outputs import OutputLayout, Outputs
from treadle.device.interface import Device, Kernels, Memory, Program, Team

MOTION = ("positions", "velocities")
VIEWS = {view.name.lower(): view for view in View}
VIEWS_RECORDED = 16
VIEW_BLOCK = 256  # kViewBlock


@dataclass(slots=True)
class _Writer:
    """A call that has a kernel write at an address. It holds what the kernel reads, which must outlast it."""

    launch: Callable[[int], object]
    source: Outputs

    def __call__(self, address: int) -> None:
        self.launch(address)


class Results:
    def __init__(
        self,
        device: Device,
        kernels: Kernels,
        create_outputs: Callable[[OutputLayout], Outputs],
        regular: RegularViews,
        rendering: Rendering,
        torn_views: TornViews,
    ) -> None:
        self._device, self._create_outputs, self._regular = device, create_outputs, regular
        self._rendering, self._torn_views = rendering, torn_views
        self._view_program = lru_cache(VIEWS_RECORDED)(partial(_record_view, kernels))

    def read(self, group: Group, name: str, frames: int, cloths: slice) -> Array:
        return group.outputs.read(name, frames, cloths, group.count, partial(self._fetch, group))

    def export(self, group: Group, name: str, frames: int, cloths: slice, shape: Shape) -> Any:
        if name == "render_vertices":
            shape += _drawn_rows(group), WIDTH
            return group.outputs.export(
                name,
                frames,
                cloths,
                shape,
                lambda memory: self._renderer(group, frames, cloths)(memory.address),
            )
        shape += group.capacity, 3
        if (view := VIEWS.get(name)) is not None and group.started and _can_be_regular(group, view):
            made = self._regular.take(group, view, frames, cloths)
            made = made or self._regular.write(
                group, view, frames, cloths, self._viewer(group, view, frames, cloths)
            )
            return made.export(VIEW, frames, slice(0, cloths.stop - cloths.start), shape, None)

        def fill(memory: Memory) -> None:
            if view is None:
                self._device.write(memory, np.ascontiguousarray(self.read(group, name, frames, cloths)))
            else:
                self._viewer(group, view, frames, cloths)(memory.address)

        is_stored = view is None and group.shows_all(frames)
        return group.outputs.export(name, frames, cloths, shape, None if is_stored else fill)

    def _fetch(self, group: Group, name: str, frames: int, cloths: slice) -> Array:
        if name in MOTION:
            if group.shows_all(frames):
                return group.outputs.fetch(name, frames, cloths)
            return _with_placements(group, name, frames, cloths)
        if name == "status":
            if group.started:
                return group.outputs.download(name, frames, cloths)
            return _first_status(group, self.read(group, "positions", frames, cloths), cloths)
        if (view := VIEWS.get(name)) is not None:
            if _can_be_regular(group, view) and (made := self._regular.take(group, view, frames, cloths)):
                return made.fetch(VIEW, frames, slice(0, cloths.stop - cloths.start))
            rows = view_rows(group, view, cloths)
            data = self._device.produce(rows * VEC3_BYTES, self._viewer(group, view, frames, cloths))
            return data.view(np.float32).reshape(cloths.stop - cloths.start, -1, 3)
        if name in PARTS:
            return self.read(group, "render_vertices", frames, cloths)[..., PARTS[name]]
        if name == "render_vertices":
            shape = cloths.stop - cloths.start, _drawn_rows(group), WIDTH
            data = self._device.produce(4 * math.prod(shape), self._renderer(group, frames, cloths))
            return data.view(np.float32).reshape(shape)
        status = self.read(group, "status", frames, cloths)
        if name == "detail":
            return np.asarray(1 - status["fade"])
        return np.stack([status["low"], status["high"]], axis=1) if name == "bounds" else status[name] != 0

    def _viewer(self, group: Group, view: View, frames: int, cloths: slice) -> _Writer:
        if group.tables and view is View.NORMALS:
            return self._torn_writer(group, frames, cloths, draws=False)
        outputs, key = group.outputs, (view, cloths.start, cloths.stop, frames % 2)
        if not group.started or (group.tables and not group.shows_all(frames)):
            outputs = self._made_up(group, frames, cloths)
            request = view_request(group, view, cloths, outputs.addresses(0))
        elif key in group.view_requests:
            request = group.view_requests[key]
        else:
            first = outputs.addresses(frames, cloths.start)
            request = group.view_requests[key] = view_request(group, view, cloths, first)

        def launch(address: int) -> None:
            request["result"] = address
            self._view_program(view_rows(group, view, cloths)).replay(request.tobytes())

        return _Writer(launch, outputs)

    def _renderer(self, group: Group, frames: int, cloths: slice) -> _Writer:
        if group.tables:
            return self._torn_writer(group, frames, cloths, draws=True)
        outputs, side, first = group.outputs, frames, cloths.start
        if not group.shows_all(frames):
            outputs, side, first = self._made_up(group, frames, cloths), 0, 0
        drive = self._rendering.writer(group, outputs.addresses(side, first)[0], cloths.stop - cloths.start)

        return _Writer(drive, outputs)

    def _torn_writer(self, group: Group, frames: int, cloths: slice, draws: bool) -> _Writer:
        outputs = group.outputs
        if not group.shows_all(frames):
            outputs, frames, cloths = (
                self._made_up(group, frames, cloths),
                0,
                slice(0, cloths.stop - cloths.start),
            )
        return _Writer(self._torn_views.writer(group, outputs, frames, cloths, draws), outputs)

    def _made_up(self, group: Group, frames: int, cloths: slice) -> Outputs:
        """The frame as it reads, where the device has no such one."""
        fabric, count, spare = group.fabric, cloths.stop - cloths.start, group.edits.spare
        outputs = self._create_outputs(
            output_layout(count, len(fabric.vertices), spare, len(fabric.triangles))
        )
        if spare:
            meshes, added = group.torn_meshes(frames, cloths), np.zeros(count, outputs.layout.types["added"])
            for row, mesh in zip(added, meshes, strict=True):
                row[: len(mesh.added)] = mesh.added
            outputs.write("tear_status", 0, np.ascontiguousarray(group.tear_status(frames, cloths)))
            outputs.write("triangles", 0, np.stack([mesh.triangles for mesh in meshes]).astype(np.int32))
            outputs.write("added", 0, added)
        for name in ("positions", "status"):
            outputs.write(name, 0, self.read(group, name, frames, cloths))
        return outputs


def _drawn_rows(group: Group) -> int:
    """A cloth that can tear has one for each corner, so that no tear changes them."""
    mesh = group.fabric.render_mesh
    return mesh.triangles.size if group.tables else len(mesh.vertices)


def _can_be_regular(group: Group, view: View) -> bool:
    return not group.tables or (view is not View.NORMALS and not group.edits.has_new_placements)


def _record_view(kernels: Kernels, rows: int) -> Program:
    with kernels.record() as program:
        program.launch("view_cloths", Team.covering(rows, VIEW_BLOCK), VIEW_REQUEST)
    return program


def _with_placements(group: Group, name: str, frames: int, cloths: slice) -> Array:
    edits = group.edits
    if group.started:
        array = group.outputs.download(name, frames, cloths)
    else:
        array = group.placed_rows(cloths, None) * np.float32(name == "positions")
    for placed, where, values in edits.placements.since(frames * group.started):
        both = slice(max(where.start, cloths.start), min(where.stop, cloths.stop))
        if placed == name and both.start < both.stop:
            if values is not None and values.ndim == 3:
                values = values[both.start - where.start : both.stop - where.start]
            array[both.start - cloths.start : both.stop - cloths.start] = group.placed_rows(both, values)
    for rows, mesh in zip(array, group.torn_meshes(frames, cloths) if group.tables else (), strict=False):
        whole = len(group.fabric.vertices)
        given = whole + int(np.count_nonzero(~np.isnan(rows[whole:, 0])))
        rows[: mesh.vertex_count], rows[mesh.vertex_count :] = rows[mesh.ancestors_below(given)], 0
    return array


def _first_status(group: Group, positions: Array, cloths: slice) -> Records:
    status, positions = np.zeros(len(positions), CLOTH_STATUS), positions[:, : len(group.fabric.vertices)]
    status["low"], status["high"] = positions.min(axis=1), positions.max(axis=1)
    for name in ("origin", "rotation"):
        status["to"]["pose"][name] = group.edits.values[name][cloths]
    return status
