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
    ) -> None:
        self._device, self._create_outputs, self._regular = device, create_outputs, regular
        self._rendering = rendering
        self._view_program = lru_cache(VIEWS_RECORDED)(partial(_record_view, kernels))

    def read(self, group: Group, name: str, frames: int, cloths: slice) -> Array:
        return group.outputs.read(name, frames, cloths, group.count, partial(self._fetch, group))

    def export(self, group: Group, name: str, frames: int, cloths: slice, shape: Shape) -> Any:
        if name == "render_vertices":
            shape += len(group.fabric.render_mesh.vertices), WIDTH
            return group.outputs.export(
                name,
                frames,
                cloths,
                shape,
                lambda memory: self._renderer(group, frames, cloths)(memory.address),
            )
        shape += group.fabric.vertices.shape
        if (view := VIEWS.get(name)) is not None and group.started:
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

        return group.outputs.export(name, frames, cloths, shape, None if group.shows_all(frames) else fill)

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
            if made := self._regular.take(group, view, frames, cloths):
                return made.fetch(VIEW, frames, slice(0, cloths.stop - cloths.start))
            rows = view_rows(group, view, cloths)
            data = self._device.produce(rows * VEC3_BYTES, self._viewer(group, view, frames, cloths))
            return data.view(np.float32).reshape(cloths.stop - cloths.start, -1, 3)
        if name in PARTS:
            return self.read(group, "render_vertices", frames, cloths)[..., PARTS[name]]
        if name == "render_vertices":
            shape = cloths.stop - cloths.start, len(group.fabric.render_mesh.vertices), WIDTH
            data = self._device.produce(4 * math.prod(shape), self._renderer(group, frames, cloths))
            return data.view(np.float32).reshape(shape)
        status = self.read(group, "status", frames, cloths)
        if name == "detail":
            return np.asarray(1 - status["fade"])
        return np.stack([status["low"], status["high"]], axis=1) if name == "bounds" else status[name] != 0

    def _viewer(self, group: Group, view: View, frames: int, cloths: slice) -> _Writer:
        outputs, key = group.outputs, (view, cloths.start, cloths.stop, frames % 2)
        if not group.started:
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
        outputs, side, first = group.outputs, frames, cloths.start
        if not group.shows_all(frames):
            outputs, side, first = self._made_up(group, frames, cloths), 0, 0
        drive = self._rendering.writer(group, outputs.addresses(side, first)[0], cloths.stop - cloths.start)

        return _Writer(drive, outputs)

    def _made_up(self, group: Group, frames: int, cloths: slice) -> Outputs:
        """The frame as it reads, where the device has no such one."""
        outputs = self._create_outputs(output_layout(cloths.stop - cloths.start, len(group.fabric.vertices)))
        for name in ("positions", "status"):
            outputs.write(name, 0, self.read(group, name, frames, cloths))
        return outputs


def _record_view(kernels: Kernels, rows: int) -> Program:
    with kernels.record() as program:
        program.launch("view_cloths", Team.covering(rows, VIEW_BLOCK), VIEW_REQUEST)
    return program


def _with_placements(group: Group, name: str, frames: int, cloths: slice) -> Array:
    edits = group.edits
    if group.started:
        array = group.outputs.download(name, frames, cloths)
    else:
        array = edits.rest_poses(cloths) * np.float32(name == "positions")
    for placed, where, values in edits.placements.since(frames * group.started):
        both = slice(max(where.start, cloths.start), min(where.stop, cloths.stop))
        if placed == name and both.start < both.stop:
            if values is None:
                values = edits.rest_poses(both)
            elif values.ndim == 3:
                values = values[both.start - where.start : both.stop - where.start]
            array[both.start - cloths.start : both.stop - cloths.start] = values
    return array


def _first_status(group: Group, positions: Array, cloths: slice) -> Records:
    status = np.zeros(len(positions), CLOTH_STATUS)
    status["low"], status["high"] = positions.min(axis=1), positions.max(axis=1)
    for name in ("origin", "rotation"):
        status["to"]["pose"][name] = group.edits.values[name][cloths]
    return status
