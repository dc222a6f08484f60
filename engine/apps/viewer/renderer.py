"""Draws a scene in the studio's colours: the floor, the shadows on it, and the shapes."""

from itertools import cycle

import moderngl
import numpy as np

from treadle.apps.viewer.bodies import BodyShapes
from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.orbit import Orbit
from treadle.apps.viewer.programs import load_program, set_uniforms
from treadle.apps.viewer.shapes import Capsules, ClothShape, Shape, Solids
from treadle.pictures.colours import CLOTH_SIDES, Material, paint
from treadle.pictures.staging import Scenery, turned
from treadle.world import World

_RAMP_LEVELS = 256
_BACKDROP, _SHADOW, _GRID = (
    tuple(colour / 255) for colour in paint(Material.BACKDROP, np.array([0.9, 0.68, 0.35], np.float32))
)
_SHADOW_SLANT = (0.1, -0.15)  # along x and z, for each unit of height
_TILES_PER_SCENE = 5


class Renderer:
    def __init__(self, gl: moderngl.Context, world: World, scenery: Scenery, layout: Layout) -> None:
        self._gl, self._layout = gl, layout
        self._cloths = [
            ClothShape(gl, added, layout, sides) for added, sides in zip(world.cloths, cycle(CLOTH_SIDES))
        ]
        self._bodies = [BodyShapes(gl, world.bodies, scenery.props.groups)] if world.bodies else []
        self._streamed: list[ClothShape | BodyShapes] = [*self._bodies, *self._cloths]
        self._capsules, self._solids = Capsules(gl, layout), Solids(gl, layout)
        self._colliders: list[Shape] = [self._capsules, self._solids]

        levels = np.linspace(0, 1, _RAMP_LEVELS, dtype=np.float32)
        ramps = np.stack([paint(material, levels) for material in Material])
        self._ramps = gl.texture((_RAMP_LEVELS, len(Material)), 4, ramps)
        self._ramps.repeat_x = False
        self._floor = gl.vertex_array(load_program(gl, "floor", "floor"), [])
        self._tile = layout.size / _TILES_PER_SCENE
        self._flatten = np.eye(4, dtype=np.float32)
        slant = np.array([_SHADOW_SLANT[0], -1, _SHADOW_SLANT[1]])
        self._flatten[:3, 1] += slant
        self._flatten[:3, 3] -= layout.floor * slant

    @property
    def direct(self) -> bool:
        """Whether the cloth and the bodies went from CUDA to OpenGL with no copy to the host."""
        return all(shape.direct for shape in self._streamed)

    def update(self, world: World, scenery: Scenery) -> None:
        """Uploads the last finished frame."""
        for shape, added in zip(self._cloths, world.cloths, strict=True):
            shape.update(added)
        self._capsules.update(scenery.capsules())
        self._solids.update(scenery.solids())
        # The view is in the cloth's local frame, so the floor moves instead of the cloth.
        origins, rotations = scenery.frames()
        axes = turned(np.eye(3), rotations[:1])[0].T
        for bodies in self._bodies:
            bodies.update(world.bodies, origins[0], axes)
        travel = origins[0, ::2] / self._tile % 1
        set_uniforms(self._floor.program, to_tiles=axes[::2, ::2] / self._tile, travel=travel)

    def draw(self, orbit: Orbit, size: tuple[int, int], wireframe: bool) -> None:
        gl, matrix = self._gl, orbit.matrix(size[0] / size[1])
        gl.viewport = (0, 0, *size)
        gl.clear(*_BACKDROP)
        self._ramps.use()
        shapes: list[Shape] = [*self._colliders, *self._streamed]

        # The floor writes no depth, which prevents z-fighting with what lies on it.
        gl.enable_only(moderngl.BLEND)
        for shape in shapes:
            set_uniforms(shape.program, to_clip=matrix @ self._flatten, tint=_SHADOW)
            shape.draw()
        centre = (orbit.target[0], self._layout.floor, orbit.target[2])
        set_uniforms(self._floor.program, to_clip=matrix, centre=centre, reach=orbit.distance, ink=_GRID[:3])
        self._floor.render(moderngl.TRIANGLE_STRIP, vertices=4)

        for shape in shapes:
            gl.enable_only(moderngl.DEPTH_TEST | (moderngl.CULL_FACE if shape in self._bodies else 0))
            gl.wireframe = wireframe and shape in self._streamed
            set_uniforms(shape.program, to_clip=matrix, tint=(0, 0, 0, 0), to_camera=orbit.axes())
            shape.draw()
        gl.wireframe = False

    def close(self) -> None:
        for shape in self._streamed:
            shape.close()
