"""Small things that the cloth tests share."""

import numpy as np
import trimesh

from treadle import Fabric
from treadle.apps.scenes import FRAME_DT

CALM = {"damping": 0, "drag": 0}
LIMP = {f"{kind}_stiffness": 0 for kind in ("stretch", "shear", "bend")}


def run(world, frames, dt=FRAME_DT):
    for _ in range(frames):
        world.step(dt)


def distances(a, b):
    return np.linalg.norm(np.asarray(a, float) - b, axis=-1)


def grid_quads(columns, rows):
    corners = np.arange(columns * rows).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return corners + np.array([0, columns, columns + 1, 1])


def placed(fabric, offset=(0, 0, 0), rotation=None, **options):
    """The same mesh somewhere else."""
    vertices = fabric.vertices if rotation is None else fabric.vertices @ np.transpose(rotation)
    return Fabric.from_mesh(vertices + offset, fabric.triangles, **options)


def sheet_by_its_corners(world, side, **settings):
    corners = [0, side - 1, side * (side - 1), side * side - 1]
    return world.add_cloth(Fabric.grid(side, side, pinned=corners), pushes_bodies=True, **settings)


def irregular(side, seed=0, **options):
    """A bumpy square metre with uneven triangles, in shuffled order."""
    random = np.random.default_rng(seed)
    vertices = Fabric.grid(side, side).vertices + random.uniform(-0.3, 0.3, (side * side, 3)) / side
    quads = grid_quads(side, side)
    quads = np.where(random.random((len(quads), 1)) < 0.5, quads, np.roll(quads, 1, axis=1))
    triangles = random.permutation(quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))
    return Fabric.from_mesh(vertices, triangles, **options)


def shuffled(fabric):
    """The same mesh, with its vertices in no order."""
    order = np.random.default_rng(0).permutation(len(fabric.vertices))
    return Fabric.from_mesh(fabric.vertices[order], np.argsort(order)[fabric.triangles])


def turned(degrees, axis=1):
    quaternion = np.array([0, 0, 0, np.cos(np.radians(degrees) / 2)])
    quaternion[axis] = np.sin(np.radians(degrees) / 2)
    return quaternion


def box_planes(low, high):
    return np.vstack([np.column_stack([-np.eye(3), low]), np.column_stack([np.eye(3), np.negative(high)])])


def box_mesh(low, high):
    mesh = trimesh.creation.box(bounds=[low, high])
    return np.array(mesh.vertices), np.array(mesh.faces)


def spoil_velocities(world, cloth):
    """No input makes them non-finite, so it is done behind the engine's back."""
    simulation = world._cloth.simulation
    outputs = simulation.group(cloth._identity).outputs
    offset = outputs.offset("velocities", simulation.frames, cloth._rows.start)
    world._runtime.device.write(
        outputs.memory, np.full(cloth.fabric.vertices.shape, np.nan, np.float32), offset
    )
