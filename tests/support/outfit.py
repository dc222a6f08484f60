"""A real skirt under a real blouse, which cross at first, on a body's moving triangles."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from support.looks import crossings, crossings_among
from support.meshes import real_mesh
from treadle import Fabric
from treadle.apps.scenes import FRAME_DT

HIP = np.array([0, 0.03, 0.01])
STANDING_SECONDS, SWING = 1.0, 0.45  # the swing is each leg's, in radians


def load(name):
    return Fabric.load(real_mesh(name), scale=0.1)


def highest_piece(fabric):
    particles = fabric._cooked.particle_of_vertex
    corners = particles[fabric.triangles]
    sides = corners[:, :2].ravel(), corners[:, 1:].ravel()
    _, pieces = connected_components(coo_matrix((np.ones(len(sides[0])), sides), (particles.max() + 1,) * 2))
    kept = pieces[corners[:, 0]] == pieces[particles[fabric.vertices[:, 1].argmax()]]
    vertices, triangles = np.unique(fabric.triangles[kept], return_inverse=True)
    return fabric.vertices[vertices], triangles.reshape(-1, 3)


def walking(points, seconds, swing):
    effort = min(seconds, 1)
    x, y, _ = points.T
    leg = np.clip((HIP[1] + 0.04 - y) / 0.14, 0, 1) * np.clip(x / 0.03, -1, 1) * (np.abs(x) < 0.3)
    turns = Rotation.from_rotvec(np.outer(leg * effort * swing * np.sin(2 * np.pi * seconds), (1, 0, 0)))
    return turns.apply(points - HIP) + HIP + (0, 0.015 * effort * np.sin(4 * np.pi * seconds), 0)


class Outfit:
    def __init__(self, world):
        self.world, self.frames, self.body = world, 0, load("mh_body.obj")
        skirt = load("mh_long_skirt.obj")
        meshes = (skirt.vertices, skirt.triangles), highest_piece(load("mh_blouse_skirt.obj"))
        self.garments = [
            world.add_cloth(Fabric.from_mesh(*mesh, pinned="top"), contact="surface", layer=layer)
            for layer, mesh in enumerate(meshes)
        ]

    def pose(self):
        """For the next frame."""
        self.frames += 1
        seconds = max(self.frames * FRAME_DT - STANDING_SECONDS, 0)
        self.skin = walking(self.body.vertices, seconds, SWING)
        self.world.colliders.triangles = self.skin[self.body.triangles]
        for garment in self.garments:
            garment.pin_targets = walking(garment.fabric.vertices, seconds, 0)

    def crossings(self):
        return crossings_among(self.garments)

    def leg_crossings(self):
        skirt = self.garments[0]
        own, legs = skirt.fabric.triangles, self.body.triangles
        legs = legs[(self.body.vertices[legs, 1] < HIP[1]).all(axis=1)]
        both = crossings(np.vstack([self.skin, skirt.positions]), np.vstack([legs, own + len(self.skin)]))
        return both - crossings(self.skin, legs) - crossings(skirt.positions, own)


def longest_run(counts):
    """Of consecutive frames with any."""
    return int(np.diff(np.flatnonzero(np.r_[0, counts, 0] == 0)).max() - 1)
