"""Draws the game with moderngl: the sun's shadow map, then the sky, the level and the text."""

from pathlib import Path

import moderngl
import numpy as np
import pygame
import trimesh
from camera import view_matrix
from car import WHEEL_RADIUS
from meshes import Capsules, ClothMesh, Solids
from paints import FIGURE, HAIR, PAINTS
from runner import matrix

import treadle
from treadle.apps.scenes import figure

SUN = trimesh.unitize([0.62, 0.66, -0.42])
SHADOW_REACH, SHADOW_TEXELS = 22, 2048  # m to each side of the middle of the shadow map, and its size
ON_AXLE = (0, 0, 0.5**0.5, 0.5**0.5)
WHEEL = treadle.Compound(
    [
        (treadle.Cylinder(WHEEL_RADIUS, 0.14), (0, 0, 0), ON_AXLE),
        (treadle.Cylinder(0.22, 0.15), (0, 0, 0), ON_AXLE),
        (treadle.Box((0.16, 0.2, 0.04)), (0, 0, 0)),
    ]
)


def load_program(gl, vertex, fragment):
    folder = Path(__file__).parent / "shaders"
    return gl.program((folder / f"{vertex}.vert").read_text(), (folder / f"{fragment}.frag").read_text())


def set_uniforms(program, **uniforms):
    for name, value in uniforms.items():
        program[name].value = tuple(value.T.flat) if isinstance(value, np.ndarray) else value


def painted_bodies(world):
    bodies = [body for each in world.bodies for body in ([each] if isinstance(each, treadle.Body) else each)]
    return [body for body in bodies if body.user_data]


class Renderer:
    def __init__(self, gl, game, camera):
        self.gl, self.game, self.camera = gl, game, camera
        self.programs = [load_program(gl, name, "lit") for name in ("solid", "mesh", "capsule")]
        solids, meshes, capsules = self.programs

        bodies = painted_bodies(game.world)
        fixed = [body for body in bodies if body.kind == "static"]
        self.scenery = Solids(gl, solids, [(body.shape, body.user_data) for body in fixed])
        self.scenery.update([body.position for body in fixed], [body.rotation for body in fixed])
        self.moving = [body for body in bodies if body.kind != "static"]
        self.props = Solids(gl, solids, [(body.shape, body.user_data) for body in self.moving])
        self.wheels = Solids(gl, solids, [(WHEEL, ["tyre", "cream", "iron"])] * 4)
        self.figure = Capsules(gl, capsules, FIGURE)
        self.hair = Capsules(gl, capsules, ["door"])
        self.hair.update(HAIR)
        self.ropes = Capsules(gl, capsules, ["rope"] * len(game.bridge.ropes()))
        cloths = game.runner.outfit.cape, game.runner.outfit.skirt, game.curtains, game.flags
        self.cloths = [ClothMesh(gl, meshes, cloth) for cloth in cloths]

        self.shadows = gl.depth_texture((SHADOW_TEXELS, SHADOW_TEXELS))
        self.from_sun = gl.framebuffer(depth_attachment=self.shadows)
        self.sky = gl.vertex_array(load_program(gl, "sky", "sky"), [])
        self.text = gl.vertex_array(load_program(gl, "text", "text"), [])
        self.font = pygame.font.Font(None, 24)
        self.take_frame()

    def take_frame(self):
        """Keeps the frame that has just finished, so that it can be drawn while the next one runs."""
        game, cape = self.game, self.game.runner.outfit.cape
        for mesh in self.cloths:
            mesh.update()
        self.props.update([body.position for body in self.moving], [body.rotation for body in self.moving])
        self.wheels.update(game.car.wheel_positions, game.car.wheel_rotations)
        self.figure.update(cape.skin.posed_capsules(cape.bones))
        self.ropes.update(game.bridge.ropes())
        self.runner = matrix(*game.runner.frame())
        self.head = self.runner @ cape.bones[figure.BONE["head"]]
        self.hung = [[matrix(at, (0, 0, 0, 1)) for at in each.origin] for each in (game.curtains, game.flags)]

    def draw(self, text):
        gl, size, to_sun = self.gl, pygame.display.get_window_size(), self._to_sun()
        self.from_sun.use()
        self.from_sun.clear()
        gl.enable_only(moderngl.DEPTH_TEST)
        self._draw_things(to_clip=to_sun)

        to_clip = self.camera.to_clip(size[0] / size[1])
        gl.screen.use()
        gl.viewport = (0, 0, *size)
        gl.clear()
        self.shadows.use(1)
        self._draw_things(to_clip=to_clip, to_sun=to_sun, eye=self.camera.eye, sun=SUN, shadows=1)
        set_uniforms(self.sky.program, from_clip=np.linalg.inv(to_clip), eye=self.camera.eye)
        self.sky.render(moderngl.TRIANGLE_STRIP, vertices=4)
        gl.enable_only(moderngl.BLEND)
        self._draw_text(text, size)

    def _to_sun(self):
        """It moves by whole texels, so that the edges of shadows do not crawl."""
        view, texel = (
            view_matrix(self.camera.target - 12 * self.camera.back, SUN),
            2 * SHADOW_REACH / SHADOW_TEXELS,
        )
        view[:2, 3] = texel * np.round(view[:2, 3] / texel)
        return np.diag([1 / SHADOW_REACH, 1 / SHADOW_REACH, -1 / 60, 1]) @ view

    def _draw_things(self, **uniforms):
        def draw_cloth(mesh, model, front, back, index=0):
            set_uniforms(mesh.program, model=model, front=PAINTS[front], back=PAINTS[back])
            mesh.render(index)

        for program in self.programs:
            set_uniforms(program, **uniforms)
        for capsules, model in ((self.figure, self.runner), (self.hair, self.head), (self.ropes, np.eye(4))):
            set_uniforms(capsules.program, model=model)
            capsules.render()
        cape, skirt, curtains, flags = self.cloths
        draw_cloth(cape, self.runner, "red", "wine")
        draw_cloth(skirt, self.runner, "violet", "cream")
        for mesh, models, paint in zip((curtains, flags), self.hung, ("gold", "blue"), strict=True):
            for index, model in enumerate(models):
                draw_cloth(mesh, model, paint, paint, index)
        for solids in (self.props, self.wheels, self.scenery):
            solids.render()

    def _draw_text(self, text, size):
        letters = self.font.render(text, True, (255, 255, 255))
        texture = self.gl.texture(letters.get_size(), 4, pygame.image.tobytes(letters, "RGBA"))
        texture.use()
        set_uniforms(self.text.program, window=size)
        self.text.render(moderngl.TRIANGLE_STRIP, vertices=4)
        texture.release()
