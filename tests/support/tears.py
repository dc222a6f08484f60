"""Cloths that tear and burst, and checks of a torn mesh that share no code with the engine."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from support.cloth import grid_quads, run
from treadle import Box, Fabric, Sphere
from treadle.apps.scenes.tearing import ball_mesh

BALL = Fabric.from_mesh(*ball_mesh(0.15, 2))
CURTAIN = Fabric.grid(12, 12, plane="xy", pinned="top")


def across(height, left=-2.0, right=2.0):
    """A blade along z, before and after it has passed at that height."""
    return [(left, height, -2), (left, height, 2)], [(right, height, -2), (right, height, 2)]


def notched_strip(notch=8, columns=25, rows=9, seed=None):
    """Held at both ends, with two quads gone from its edge at column `notch`. A `seed` jitters it."""
    vertices, faces = Fabric.grid(columns, rows, (1.2, 0.4)).vertices.copy(), grid_quads(columns, rows)
    faces, ends = np.delete(faces, [notch, notch + columns - 1], axis=0), np.abs(vertices[:, 0]) > 0.599
    if seed is not None:
        random = np.random.default_rng(seed)
        inner = ~ends & (np.abs(vertices[:, 2]) < 0.199)
        vertices[inner] += random.uniform(-0.3, 0.3, (inner.sum(), 3)) * (1.2 / columns, 0, 0.4 / rows)
        faces = np.where(random.random((len(faces), 1)) < 0.5, faces, np.roll(faces, 1, axis=1))
        faces = random.permutation(faces[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))
    return Fabric.from_mesh(vertices, faces, pinned=ends)


def pull(world, strip, first, end, speed=0.4):
    """Draws its ends apart through those frames."""
    pins = strip.fabric.vertices[strip.fabric.pinned]
    for frame in range(first, end):
        strip.pin_targets = pins + np.sign(pins[:, :1]) * (speed * (frame + 1) / 120, 0, 0)
        run(world, 1)


def framed_sheet(world, side=20, **settings):
    rim = np.abs(Fabric.grid(side, side).vertices).max(axis=1) > 0.499
    return world.add_cloth(Fabric.grid(side, side, pinned=rim), pushes_bodies=True, **settings)


def count_pieces(triangles):
    """Of a mesh without seams."""
    _, corners = np.unique(triangles, return_inverse=True)
    a, b = corners.reshape(-1, 3)[:, [0, 1, 1, 2]].reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(a)), (a, b)), (corners.max() + 1,) * 2))[0]


def most_stretch(cloth):
    """Of any triangle's side, over its length at rest."""
    now, rest = cloth.positions[cloth.triangles_now], cloth.fabric.vertices[cloth.fabric.triangles]
    lengths = [np.linalg.norm(each - np.roll(each, 1, axis=1), axis=2) for each in (now, rest)]
    return (lengths[0] / lengths[1]).max()


def add_raft(world, **settings):
    """A light board and a heavy crate, on four balloons that are pinned by their bottoms."""
    moored = Fabric.from_mesh(BALL.vertices, BALL.triangles, pinned=BALL.vertices[:, 1] < -0.135)
    places = [(x, 0.15, z) for x in (-0.3, 0.3) for z in (-0.3, 0.3)]
    world.add_cloths(moored, 4, origin=places, pushes_bodies=True, **settings)
    board = world.add_body(Box((0.5, 0.03, 0.5)), (0, 0.336, 0), mass=1)
    return board, world.add_body(Box(0.1), (0.15, 0.467, 0.075), mass=10)


def rafted(world):
    """One end of the raft is propped, and a ball lands on it."""
    add_raft(world, pressure=2000)
    world.add_body(Box(0.05), (0.48, 0.256, 0), kind="static")
    world.add_body(Sphere(0.05), (-0.2, 0.47, 0), velocity=(0, -2, 0), mass=2)


def torn(world):
    """A sheet that a ball tears, cut cloths with each kind of constraint, and a balloon that bursts."""
    world.add_plane(offset=1)
    sheet = framed_sheet(world, 12, tear_strain=0.2)
    world.add_body(Sphere(0.12), (0.03, 0.15, 0), velocity=(0, -9, 0), mass=8)
    origins = [(2, 0, 0), (2, 0, 0.3), (2, 0, 0.6)]
    curtains = world.add_cloths(CURTAIN, 3, origin=origins, tearable=True, self_collision_distance=0.05)
    curtains[1].angle_stiffness, curtains[2].material = 0.3, "silk"
    curtains[2].contact = "surface"
    balloons = world.add_cloths(BALL, 2, origin=[(-2, 0, 0), (-2, -0.84, 0)], pressure=300, tearable=True)
    run(world, 1)
    curtains.cut(*across(0.05, 0, 4))
    balloons[0].cut(*across(0, -2.2, -2.12))
    run(world, 1)
    assert np.isfinite(sheet.normals).all() and np.isfinite(curtains.render_vertices).all()
