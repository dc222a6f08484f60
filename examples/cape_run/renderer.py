"""Draws the game with moderngl."""

from pathlib import Path

import moderngl
import numpy as np
import pygame
import trimesh
from game import COURSE, POLES, direction

from treadle.cuda import GLBuffer

SKY, GRASS, SHADOW = (0.72, 0.84, 0.95), (0.45, 0.64, 0.33), (0.27, 0.43, 0.24)
RED, GOLD, VIOLET = (0.85, 0.13, 0.15), (1.0, 0.76, 0.16), (0.42, 0.28, 0.75)
WHITE, BLUE, SUIT, WOOD = (0.95, 0.95, 0.92), (0.2, 0.42, 0.85), (0.3, 0.38, 0.5), (0.45, 0.32, 0.22)
ONTO_GROUND = np.array([[1, -0.5, 0, 0], [0, 0, 0, 0], [0, 0.4, 1, 0], [0, 0, 0, 1]])  # along the sunlight
CAMERA_DISTANCE, CAMERA_HEIGHT, FOCAL_LENGTH, NEAR = 3.6, 2.6, 2.1, 0.1


def load_program(gl, vertex, fragment):
    folder = Path(__file__).parent / "shaders"
    return gl.program((folder / f"{vertex}.vert").read_text(), (folder / f"{fragment}.frag").read_text())


def floats(array):
    return np.ascontiguousarray(array, np.float32)


class ClothMesh:
    """A cloth or a batch. On a GPU its vertices go straight to OpenGL, and otherwise they are uploaded."""

    def __init__(self, gl, program, cloth):
        self.cloth, self.program = cloth, program
        size = len(cloth.fabric.vertices)
        firsts = np.arange(0, cloth.positions.size // 3, size)[:, None, None]
        indices = gl.buffer((cloth.fabric.triangles + firsts).astype(np.uint32))
        positions, normals = (gl.buffer(reserve=cloth.positions.nbytes) for _ in range(2))
        self.array = gl.vertex_array(
            program, [(positions, "3f", "position"), (normals, "3f", "normal")], indices
        )
        self.positions, self.normals = GLBuffer(positions), GLBuffer(normals)

    def update(self):
        self.positions.write(self.cloth.device_array("positions"))
        self.normals.write(self.cloth.device_array("normals"))

    def render(self, index=0):
        corners = self.cloth.fabric.triangles.size
        self.array.render(vertices=corners, first=index * corners)


class Capsules:
    def __init__(self, gl, program, capsules):
        self.program, self.ends = program, gl.buffer(floats(capsules))
        unit = trimesh.creation.capsule(height=2, radius=1, count=[12, 12])
        self.array = gl.vertex_array(
            program,
            [(gl.buffer(floats(unit.vertices)), "3f", "position"), (self.ends, "4f 4f/i", "first", "second")],
            gl.buffer(unit.faces.astype(np.uint32)),
        )
        self.array.instances = len(capsules)

    def render(self):
        self.array.render()


class Renderer:
    def __init__(self, gl, game):
        self.gl, self.game = gl, game
        meshes, capsules = load_program(gl, "mesh", "lit"), load_program(gl, "capsule", "lit")
        self.cape, self.skirt, self.flags = (
            ClothMesh(gl, meshes, cloth) for cloth in (game.cape, game.skirt, game.flags)
        )
        self.body = Capsules(gl, capsules, game.cape.skin.posed_capsules(game.cape.bones))
        self.poles = Capsules(gl, capsules, POLES)
        self.ground = gl.vertex_array(load_program(gl, "ground", "ground"), [])
        self.text = gl.vertex_array(load_program(gl, "text", "text"), [])
        self.font = pygame.font.Font(None, 24)
        self.take_frame()

    def take_frame(self):
        """Keeps the frame that has just finished, so that it can be drawn while the next one runs."""
        game = self.game
        for mesh in (self.cape, self.skirt, self.flags):
            mesh.update()
        self.body.ends.write(floats(game.cape.skin.posed_capsules(game.cape.bones)))
        self.runner = trimesh.transformations.rotation_matrix(game.heading, (0, 1, 0))
        self.runner[:3, 3] = game.position
        self.eye = game.position - CAMERA_DISTANCE * direction(game.camera_heading) + (0, CAMERA_HEIGHT, 0)

    def draw(self, text):
        gl, size = self.gl, pygame.display.get_window_size()
        to_clip = self._camera(size[0] / size[1])
        gl.viewport = (0, 0, *size)
        gl.clear(*SKY)
        gl.enable_only(moderngl.NOTHING)  # the ground and its shadows are behind everything
        self._set(self.ground.program, to_clip=to_clip, centre=tuple(self.eye[::2]), grass=GRASS, sky=SKY)
        self.ground.render(moderngl.TRIANGLE_STRIP, vertices=4)
        self._draw_things(to_clip @ ONTO_GROUND, shadow=(*SHADOW, 1))
        gl.enable_only(moderngl.DEPTH_TEST)
        self._draw_things(to_clip, shadow=(*SHADOW, 0))
        gl.enable_only(moderngl.BLEND)
        self._draw_text(text, size)

    def _draw_things(self, to_clip, shadow):
        def draw(thing, model, front, back, *index):
            self._set(
                thing.program, to_clip=to_clip, model=model, front=front, back=back, shadow=shadow, sky=SKY
            )
            thing.render(*index)

        draw(self.body, self.runner, SUIT, SUIT)
        draw(self.cape, self.runner, RED, GOLD)
        draw(self.skirt, self.runner, VIOLET, WHITE)
        draw(self.poles, np.eye(4), WOOD, WOOD)
        for index, place in enumerate(COURSE):
            colour = BLUE if index < self.game.taken else GOLD if index == self.game.taken else WHITE
            draw(self.flags, trimesh.transformations.translation_matrix(place), colour, colour, index)

    def _draw_text(self, text, size):
        letters = self.font.render(text, True, (20, 28, 48))
        texture = self.gl.texture(letters.get_size(), 4, pygame.image.tobytes(letters, "RGBA"))
        texture.use()
        self._set(self.text.program, window=size)
        self.text.render(moderngl.TRIANGLE_STRIP, vertices=4)
        texture.release()

    def _camera(self, aspect):
        back = trimesh.unitize(self.eye - self.runner[:3, 3] - (0, 1.35, 0))
        right = trimesh.unitize(np.cross((0, 1, 0), back))
        axes = np.array([right, np.cross(back, right), back])
        view = np.vstack([np.c_[axes, -axes @ self.eye], (0, 0, 0, 1)])
        projection = np.diag([FOCAL_LENGTH / aspect, FOCAL_LENGTH, -1, 0])
        projection[2, 3], projection[3, 2] = -2 * NEAR, -1
        return projection @ view

    @staticmethod
    def _set(program, **uniforms):
        for name, value in uniforms.items():
            program[name].value = tuple(value.T.flat) if isinstance(value, np.ndarray) else value
