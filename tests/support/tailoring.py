"""Garments that are cut to a rig's measure, and measures of how they wear through a clip."""

from typing import NamedTuple

import numpy as np

from support.looks import jitter
from treadle import Fabric, World
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import count_crossings

LASTING, STILL = 0.4, 1.2  # s
CHECKS_A_SECOND = 15


def tube(rings, columns, arc=360, pinned=False, inwards=False):
    """`rings` are each a height, a half width, a half depth and the z of its middle. An arc is behind."""
    angles = np.radians(np.linspace(-arc / 2, arc / 2, columns, endpoint=arc < 360))
    y, width, depth, z = np.transpose(rings)[..., None]
    vertices = np.stack([width * np.sin(angles), y + 0 * angles, z - depth * np.cos(angles)], axis=-1)
    numbers = np.arange(vertices.size // 3).reshape(-1, columns)
    numbers = np.column_stack([numbers, numbers[:, 0]]) if arc == 360 else numbers
    quads = np.stack([numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]], axis=-1)
    quads = quads.reshape(-1, 4)[:, :: -1 if inwards else 1]
    return Fabric.from_mesh(vertices.reshape(-1, 3), quads, pinned=range(columns) if pinned else None)


def joined(meshes):
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts[:-1], strict=True)])


class Wear(NamedTuple):
    strain: float  # the mean magnitude
    poke: float  # the mean share of the cloth's free edges that pass through the body
    lasting: float  # the greatest share that does so throughout LASTING seconds
    jitter: float  # m: the mean over the particles, beyond what the clip's own jumps give plain skinning
    tremble: float  # m: the same for the worst particle, once the clip has stopped
    swing: float  # m: how far the freest tenth is from its skinned place
    crossings: float  # the mean number of edges through other garments


def skinned(dressed, bones):
    matrices = np.einsum("nk,nkij->nij", dressed.skin.weights, bones[dressed.skin.bone_indices])
    return np.einsum("nij,nj->ni", matrices[:, :3, :3], dressed.fabric.vertices) + matrices[:, :3, 3]


def play(rig, outfit, clip, rate=60, seconds=2.2, device="cpu"):
    """Each frame's bones, and each garment's positions and mean strain. The clip loops, and then stops."""
    poses = rig.pose(clip, np.minimum(np.arange(round((seconds + STILL) * rate) + 1) / rate, seconds))
    with World(device) as world:
        cloths = [world.add_cloth(f, skin=skin, bones=poses[0], **settings) for f, skin, settings in outfit]
        positions, strains = [[] for _ in cloths], [[] for _ in cloths]
        for bones in poses[1:]:
            for cloth in cloths:
                cloth.bones = bones
            world.step(1 / rate)
            for cloth, own_positions, own_strains in zip(cloths, positions, strains, strict=True):
                own_positions.append(np.array(cloth.positions))
                own_strains.append(np.abs(cloth.strain()).mean())
    return poses[1:], [np.array(each) for each in positions], np.array(strains)


def _through(points, edges, other_points, triangles):
    return count_crossings(np.vstack([points, other_points]), edges, triangles + len(points)).sum()


def wear_of(outfit, body, played, rate):
    """For each garment. `body` is a list of the rig's meshes: no capsule has any part in this."""
    poses, positions, strains = played
    checked = range(0, len(poses), round(rate / CHECKS_A_SECOND))
    triangles, bodies = joined(body), [np.vstack([mesh.posed(poses[i]) for mesh in body]) for i in checked]
    wears, moving, settled = [], slice(-round(STILL * rate)), slice(-round(STILL * rate / 3), None)
    for dressed, frames, strain in zip(outfit, positions, strains, strict=True):
        edges = HalfEdges(dressed.fabric.triangles).edges()
        edges = edges[~dressed.fabric.pinned[edges].any(axis=1)]
        pokes = [_through(frames[i], edges, each, triangles) for i, each in zip(checked, bodies, strict=True)]
        runs = np.lib.stride_tricks.sliding_window_view(pokes, 1 + round(LASTING * CHECKS_A_SECOND))
        homes = np.array([skinned(dressed, bones) for bones in poses])
        crossings = sum(
            _through(frames[i], edges, other_frames[i], other.fabric.triangles)
            for other, other_frames in zip(outfit, positions, strict=True)
            for i in checked
            if other is not dressed
        )
        wears.append(
            Wear(
                strain[moving].mean(),
                np.mean(pokes) / len(edges),
                runs.min(axis=1).max() / len(edges),
                max(jitter(frames[moving]).mean() - jitter(homes[moving]).mean(), 0),
                jitter(frames[settled]).max(),
                np.quantile(np.linalg.norm(frames - homes, axis=-1), 0.9),
                crossings / len(checked),
            )
        )
    return wears
