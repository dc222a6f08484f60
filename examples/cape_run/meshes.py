"""The buffers of each kind of thing that is drawn."""

import numpy as np
import trimesh
from paints import PAINTS

import treadle
from treadle.cuda import GLBuffer


def floats(array):
    return np.ascontiguousarray(array, np.float32)


def surface(shape):
    if isinstance(shape, treadle.Sphere):
        return trimesh.creation.icosphere(2, shape.radius)
    if isinstance(shape, treadle.Capsule | treadle.Cylinder):
        ends = [(0, -shape.half_height, 0), (0, shape.half_height, 0)]
        return trimesh.creation.cylinder(shape.radius, segment=ends, sections=20 if shape.radius > 0.2 else 8)
    return trimesh.Trimesh(shape.vertices, shape.triangles, process=False)


def corners(shape, paints):
    """For each corner of each triangle: position, normal, place in its part, that part's size, and paint."""
    parts = shape.children if isinstance(shape, treadle.Compound) else [(shape, (0, 0, 0), (0, 0, 0, 1))]
    rows = []
    for (part, position, rotation), paint in zip(parts, np.broadcast_to(paints, len(parts)), strict=True):
        mesh, turn = surface(part), trimesh.transformations.quaternion_matrix(np.roll(rotation, 1))[:3, :3]
        points, normals = mesh.triangles.reshape(-1, 3), mesh.face_normals.repeat(3, axis=0)
        constants = np.tile([*mesh.extents / 2, *PAINTS[paint]], (len(points), 1))
        rows.append(np.c_[points @ turn.T + position, normals @ turn.T, points, constants])
    return np.concatenate(rows)


class Solids:
    """Shapes with their paints, in one draw. Each vertex looks its shape's pose up in a texture."""

    def __init__(self, gl, program, painted):
        rows = [np.insert(corners(*each), 0, number, axis=1) for number, each in enumerate(painted)]
        layout = "1f 3f 3f 3f 3f 4f", "owner", "position", "normal", "in_part", "half_size", "paint"
        self.program, self.poses = program, gl.texture((2, len(rows)), 4, dtype="f4")
        self.array = gl.vertex_array(program, [(gl.buffer(floats(np.concatenate(rows))), *layout)])

    def update(self, positions, rotations):
        self.poses.write(floats(np.c_[positions, np.ones(len(positions)), rotations]))

    def render(self):
        self.poses.use(0)
        self.array.render()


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
        count = self.cloth.fabric.triangles.size
        self.array.render(vertices=count, first=index * count)


class Capsules:
    def __init__(self, gl, program, paints):
        self.program, self.ends = program, gl.buffer(reserve=32 * len(paints))
        unit = trimesh.creation.capsule(height=2, radius=1, count=[10, 10])
        content = [
            (gl.buffer(floats(unit.vertices)), "3f", "position"),
            (self.ends, "4f 4f/i", "first", "second"),
            (gl.buffer(floats([PAINTS[paint] for paint in paints])), "4f/i", "paint"),
        ]
        self.array = gl.vertex_array(program, content, gl.buffer(unit.faces.astype(np.uint32)))
        self.array.instances = len(paints)

    def update(self, capsules):
        self.ends.write(floats(capsules))

    def render(self):
        self.array.render()
