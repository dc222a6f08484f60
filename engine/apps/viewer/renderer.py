"""Draws a scene in the studio's colours, with its floor and shadows, and finds what is at a pixel."""

from collections.abc import Hashable, Iterator

import moderngl
import numpy as np

from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.marks import Marks
from treadle.apps.viewer.orbit import Orbit, Pixels
from treadle.apps.viewer.programs import load_program, set_uniforms
from treadle.apps.viewer.scene import Scene
from treadle.base.hints import Doubles, Floats
from treadle.pictures.colours import Material, paint

_RAMP_LEVELS = 256
_BACKDROP, _SHADOW, _GRID = (
    tuple(colour / 255) for colour in paint(Material.BACKDROP, np.array([0.9, 0.68, 0.35], np.float32))
)
_SHADOW_SLANT = np.array([0.1, -1, -0.15])  # for each unit of height
_TILES_PER_SCENE = 5
_CUT, _GROUND_GAP = 0.15, 0.02  # in distances of the eye from its target, and in sizes of the scene
_PICKED_WIDTH = 7  # in pixels, so that a hair can be caught


class Renderer:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self.scene, self.marks = gl, Scene(gl), Marks(gl)
        levels = np.linspace(0, 1, _RAMP_LEVELS, dtype=np.float32)
        ramps = np.stack([paint(material, levels) for material in Material])
        self._ramps = gl.texture((_RAMP_LEVELS, len(Material)), 4, ramps)
        self._ramps.repeat_x = False
        self._floor = gl.vertex_array(load_program(gl, "floor", "floor"), [])
        self.cuts_away = False
        patch = _PICKED_WIDTH, _PICKED_WIDTH
        self._picked = gl.framebuffer(gl.texture(patch, 4, dtype="f4"), gl.depth_renderbuffer(patch))

    def draw(self, layout: Layout, orbit: Orbit, size: Pixels, wireframe: bool) -> None:
        gl, matrix = self._gl, self._aim(orbit, size)
        gl.viewport = (0, 0, *size)
        gl.clear(*_BACKDROP)
        self._ramps.use()

        # The floor writes no depth, which prevents z-fighting with what lies on it.
        flatten = np.eye(4, dtype=np.float32)
        flatten[:3, 1] += _SHADOW_SLANT
        flatten[:3, 3] -= layout.floor * _SHADOW_SLANT
        lighting = {"tint": _SHADOW, "to_camera": orbit.axes(), "is_picking": False}
        self.scene.draw(0, False, to_clip=matrix @ flatten, **lighting, **self._cut(layout, orbit))
        gl.enable_only(moderngl.BLEND)
        centre, tile = (orbit.target[0], layout.floor, orbit.target[2]), layout.size / _TILES_PER_SCENE
        set_uniforms(self._floor.program, to_clip=matrix, centre=centre, reach=orbit.distance, ink=_GRID[:3])
        set_uniforms(self._floor.program, tile=tile, travel=layout.origin[::2] / tile % 1)
        self._floor.render(moderngl.TRIANGLE_STRIP, vertices=4)

        gl.polygon_offset = 1, 2  # so that marks on a surface show
        self.scene.draw(moderngl.DEPTH_TEST, wireframe, to_clip=matrix, tint=(0, 0, 0, 0))
        gl.polygon_offset = 0, 0
        self.marks.draw(matrix)

    def pick(self, orbit: Orbit, size: Pixels, pointer: Pixels) -> Iterator[tuple[Hashable, int, Doubles]]:
        """Each pixel near the pointer, the nearest first: its `Poses.owner`, and its point in the view."""
        narrow = np.eye(4, dtype=np.float32)
        narrow[[0, 1], [0, 1]] = np.divide(size, _PICKED_WIDTH)
        narrow[:2, 3] = (size - 2 * np.add(pointer, 0.5)) * (1, -1) / _PICKED_WIDTH
        window = self._gl.fbo
        self._picked.use()
        self._picked.clear()
        self.scene.draw(moderngl.DEPTH_TEST, to_clip=narrow @ self._aim(orbit, size), is_picking=True)
        pixels = np.frombuffer(self._picked.read(components=4, dtype="f4"), np.float32).reshape(-1, 4)
        window.use()
        offsets = np.indices((_PICKED_WIDTH, _PICKED_WIDTH)).reshape(2, -1) - _PICKED_WIDTH // 2
        for pixel in pixels[np.square(offsets).sum(axis=0).argsort(kind="stable")]:
            if pixel[3]:
                yield *self.scene.poses.owner(int(pixel[3]) - 1), pixel[:3].astype(float)

    def close(self) -> None:
        self.scene.meshes.close()

    def _cut(self, layout: Layout, orbit: Orbit) -> dict[str, object]:
        """The uniforms that hide the scenery above the subject, and between it and the eye."""
        back, (foot, top) = orbit.axes()[2], layout.heights
        return {
            "cut_material": int(Material.STATIC) if self.cuts_away else -1,
            "cut_plane": np.append(back, -back @ orbit.target - _CUT * orbit.distance),
            "cut_heights": (foot + _GROUND_GAP * layout.size, top),
        }

    def _aim(self, orbit: Orbit, size: Pixels) -> Floats:
        set_uniforms(self.scene.ribbons.program, eye=orbit.eye(), pixel=orbit.pixel(size))
        return orbit.matrix(size[0] / size[1])
