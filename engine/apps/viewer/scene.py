"""Hands each of a frame's drawables to what draws it, with its place and its colours."""

from collections.abc import Iterator
from itertools import cycle

import moderngl
import numpy as np

from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.meshes import Meshes
from treadle.apps.viewer.poses import Poses
from treadle.apps.viewer.programs import Table, set_uniforms
from treadle.apps.viewer.solids import Capsules, Models, Outline
from treadle.apps.viewer.strands import Ribbons
from treadle.base.hints import Floats
from treadle.geometry.drawables import IN_WORLD, Colliders, Drawables, Mesh, Role, Strands
from treadle.geometry.shapes import Plane, Shape
from treadle.pictures.colours import BODY_MATERIALS, CLOTH_SIDES, Material
from treadle.pictures.pieces import LEVEL, planes_of

_POSES_UNIT = 1  # of the textures
_PLAIN = {Role.COLLIDER: Material.COLLIDER, Role.STATIC: Material.STATIC, Role.TYRE: Material.STATIC}
_BRIGHT = np.array(BODY_MATERIALS)

Run = tuple[Shape | Outline, int, int]


class Scene:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self._table, self.poses = gl, Table(gl, 4), Poses()
        self.meshes, self.ribbons = Meshes(gl), Ribbons(gl)
        self._models, self._capsules = Models(gl), Capsules(gl)
        self._parts = self.meshes, self.ribbons, self._models, self._capsules
        self.first_id = 0  # colours count from it, so that they stay the same when a scene is built again

    def update(self, drawn: Drawables, layout: Layout) -> None:
        self.poses = Poses()
        self.meshes.update(list(self._meshes(drawn, layout)))
        self.ribbons.update(list(self._strands(drawn, layout)))
        runs, capsules = [*self._instances(drawn, layout), *self._walls(drawn, layout)], []
        for solids in drawn.colliders:
            poses = layout.placed(solids.poses, in_each_copy=True)
            first = self.poses.add(poses, Material.COLLIDER, Material.COLLIDER, None)
            capsules.append((solids.capsules, first, len(poses)))
            runs += _convexes(solids, layout, first, len(poses))
        self._models.update(runs)
        self._capsules.update([each for each in capsules if each[0].size])
        self._table.write(self.poses.rows())

    def draw(self, flags: int, wireframe: bool = False, **uniforms: object) -> None:
        self._table.texture.use(_POSES_UNIT)
        for part in self._parts:
            is_culled = part is self._models and flags & moderngl.DEPTH_TEST
            self._gl.enable_only(flags | (moderngl.CULL_FACE if is_culled else 0))
            set_uniforms(part.program, poses=_POSES_UNIT, **uniforms)
            part.draw(wireframe)
        self._gl.wireframe = False

    def _meshes(self, drawn: Drawables, layout: Layout) -> Iterator[tuple[Mesh, int, int]]:
        sheets, solids = cycle(CLOTH_SIDES), cycle(BODY_MATERIALS)
        for mesh in drawn.meshes:
            if mesh.role is Role.SHEET:
                front, back = next(sheets)
            else:
                front = back = _PLAIN[mesh.role] if mesh.role in _PLAIN else next(solids)
            poses = layout.placed(mesh.poses, in_each_copy=mesh.role is not Role.MOVING)
            copies = mesh.positions.shape[:-2]
            poses = np.broadcast_to(poses, (max(len(poses), *copies, 1), 7))
            yield mesh, self.poses.add(poses, front, back, mesh.key), len(poses)

    def _strands(self, drawn: Drawables, layout: Layout) -> Iterator[tuple[Strands, int]]:
        wholes = dict.fromkeys(strands.colour_key for strands in drawn.strands)
        colours = dict(zip(wholes, cycle(BODY_MATERIALS)))
        for strands in drawn.strands:
            material = colours[strands.colour_key]
            if strands.points.size:
                poses = np.broadcast_to(
                    layout.placed(strands.poses, in_each_copy=False), (len(strands.points), 7)
                )
                yield strands, self.poses.add(poses, material, material, strands.key)

    def _instances(self, drawn: Drawables, layout: Layout) -> Iterator[Run]:
        if groups := [each for each in drawn.instances if type(each.shape) is not Plane]:
            counts = [len(each.ids) for each in groups]
            plain = np.repeat([_PLAIN.get(each.role, -1) for each in groups], counts)
            bright = _BRIGHT[(np.concatenate([each.ids for each in groups]) - self.first_id) % len(_BRIGHT)]
            firsts = self.poses.add_instances(groups, layout.shifts[0], np.where(plain < 0, bright, plain))
            yield from zip((each.shape for each in groups), firsts, counts, strict=True)

    def _walls(self, drawn: Drawables, layout: Layout) -> Iterator[Run]:
        """The planes of bodies, but for horizontal ones, which only show shadows."""
        for _, planes in planes_of(Drawables(instances=drawn.instances)):
            for plane in planes[planes[:, 1] < LEVEL]:
                in_view = np.append(plane[:3], plane[3] + plane[:3] @ layout.origin)
                first = self.poses.add(IN_WORLD, Material.STATIC, Material.STATIC, None)
                yield Outline.of(in_view, layout.bounds, is_wall=True), first, 1


def _convexes(solids: Colliders, layout: Layout, first: int, count: int) -> Iterator[Run]:
    around: Floats = np.asarray(layout.first_box if solids.around is None else solids.around, np.float32)
    shared = len(solids.convexes) == 1
    for copy, convexes in enumerate(solids.convexes):
        for planes in convexes:
            yield Outline.of(planes, around), first + copy, count if shared else 1
