"""A dressed character that plays a clip as it goes round a circle. One pose moves its body and its cloth."""

import math

from geoms import add_mesh, plain, read_looks, write_vertices
from panda3d import core

import treadle

RADIUS = 1.5


class Walker:
    def __init__(self, world, parent, path, garments, clip, speed):
        self.rig, self.clip, self.speed = treadle.Rig.load(path), clip, speed
        bones, origin, rotation = self.at(0)
        self.hero = world.add_character(self.rig, garments, bones=bones, origin=origin, rotation=rotation)

        self.root = parent.attach_new_node("walker")
        self.root.node().set_bounds(core.OmniBoundingVolume())  # bones take meshes out of their own bounds
        self.root.node().set_final(True)
        self.bones = [core.UserVertexTransform(name) for name in self.rig.names]
        worn = dict(zip((self.rig.meshes[name] for name in garments), self.hero.garments, strict=True))
        looks, self.drawn_garments = read_looks(path), []
        for name, mesh in self.rig.meshes.items():
            look = looks.get(name) or plain((0.7, 0.7, 0.7))
            if mesh in worn:
                drawn = add_mesh(self.root, worn[mesh].fabric.render_mesh, look)
                drawn.set_two_sided(True, 1)  # 1 prevails over the file's material
                self.drawn_garments.append((drawn, worn[mesh]))
            else:
                add_mesh(self.root, mesh, look, self.bones)

    def at(self, seconds):
        """Its bones, origin and rotation."""
        angle = self.speed * seconds / RADIUS
        heading = angle + math.pi / 2  # a glTF character faces z
        origin = RADIUS * math.sin(angle), 0, RADIUS * math.cos(angle)
        return self.rig.pose(self.clip, seconds), origin, (0, math.sin(heading / 2), 0, math.cos(heading / 2))

    def before_step(self, seconds):
        self.hero.bones, self.hero.origin, self.hero.rotation = self.at(seconds)

    def show(self, stepper):
        """The garments are drawn between two steps, so the body is posed for that same moment."""
        bones, origin, (x, y, z, w) = self.at(stepper.render_time)
        self.root.set_pos_quat(origin, core.Quat(w, x, y, z))
        for bone, matrix in zip(self.bones, bones, strict=True):
            bone.set_matrix(core.Mat4(*matrix.T.flat))  # Panda3D's vectors are rows
        for drawn, cloth in self.drawn_garments:
            write_vertices(drawn, stepper.interpolate(cloth, "render_vertices"))
