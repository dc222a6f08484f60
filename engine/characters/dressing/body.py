"""Which of a rig's meshes are its body, and what shape that has around each bone."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from treadle.base.exact import determinants_of, dots_of, inverse_of, lengths_of, product, transformed
from treadle.base.hints import Array, Doubles, Mask
from treadle.characters.dressing.capsules import axes_of, offsets_from, without_strays, wrap
from treadle.characters.dressing.sampling import areas_of, scatter
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh

SAMPLES, SAMPLES_OF_A_MESH = 6000, 500
POSES = 10
# Shares of the body's size.
TINY_EXTENT = 0.085  # a finger or a toe
TOLERANCE = 0.006
# Shares of its area.
LEAST_FLESH, LEAST_LIMB = 0.003, 0.025
MOST_IN_TRUNK, MOST_IN_LIMB = 6, 2  # capsules on a bone
SLENDER = 0.25  # the width of a staff or a shield, as a share of its length, at the most
COLLAR_LENGTH = 0.75  # of the next bone's


class Body:
    """Some of a rig's meshes as one. It holds nothing of the rig but arrays.

    Where a rig has only garments, they give the size, and it is not `solid`.
    """

    def __init__(self, rig: Rig, meshes: Sequence[RigMesh], solid: bool = True) -> None:
        if not meshes:
            raise ValueError("the rig has no mesh to be its body")
        self.solid = solid
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
        self.vertices = np.concatenate([mesh.vertices for mesh in meshes]).astype(float)
        self.triangles = np.concatenate([mesh.triangles + starts[i] for i, mesh in enumerate(meshes)])
        self.bone_indices = np.concatenate([mesh.bone_indices for mesh in meshes])
        self.weights = np.concatenate([mesh.weights for mesh in meshes])
        if not areas_of(self.vertices, self.triangles).any():
            raise ValueError("the body's meshes have no area")
        self.parents, self.pivots = rig.parents.tolist(), rig.points.astype(float)
        places = scatter(self.vertices, self.triangles, SAMPLES)
        self.samples = places.of(self.vertices)
        self.sample_weights = places.weights_of(self.bone_indices, self.weights, len(self.parents))
        self.size = float(np.ptp(self.samples, axis=0).max())
        # Whether each row's bone is the column's, or descends from it.
        self.descends = np.eye(len(self.parents), dtype=bool)
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                self.descends[bone] |= self.descends[parent]
        self.sample_bones = self._merged(self.sample_weights.argmax(axis=1))
        self.fleshed: list[int] = np.unique(self.sample_bones).tolist()
        self.owners = np.arange(len(self.parents))  # the fleshed bone that stands for each, if there is one
        for bone in self.fleshed:
            self.owners[self.descends[:, bone]] = bone
        self._flexed = self._in_poses(rig)

    def _in_poses(self, rig: Rig) -> Doubles:
        """Where each sample is in some clip, as seen from its bone. Capsules then cover a fist as well."""
        flexed, clips = self.samples.copy(), list(rig.clips.items())
        poses = clips[:: 1 + len(clips) // POSES]
        for first, (clip, seconds) in enumerate(poses):
            rows, bones = slice(first, None, len(poses) + 2), rig.pose(clip, seconds / 3).astype(float)
            points, weights = self.samples[rows], self.sample_weights[rows]
            posed = np.zeros_like(points)
            for bone in np.flatnonzero(weights.any(axis=0)).tolist():
                posed += weights[:, bone, None] * transformed(bones[bone], points)
            for bone in self.fleshed:
                own, turn = self.sample_bones[rows] == bone, bones[bone, :3, :3]
                if determinants_of(turn) > 0.1:  # a clip may hide a part by shrinking it
                    flexed[rows][own] = product(posed[own] - bones[bone, :3, 3], inverse_of(turn).T)
        return flexed

    def _merged(self, bones: Array) -> Array:
        """Gives the samples of tiny bones to their nearest ancestors that have some."""
        for bone in np.unique(bones)[::-1].tolist():
            above = [each for each in np.unique(bones).tolist() if each != bone and self.descends[bone, each]]
            extent = lengths_of(np.ptp(self.samples[self.descends[bones, bone]], axis=0))
            if above and (extent < TINY_EXTENT * self.size or np.mean(bones == bone) < LEAST_FLESH):
                bones = np.where(bones == bone, above[-1], bones)
        return bones

    def moves_with(self, mesh: RigMesh) -> bool:
        """False for a mesh that the file leaves loose in the scene, or on a root above all the flesh."""
        return bool(self.descends[np.unique(mesh.bone_indices[:, 0])][:, self.fleshed].any())

    def flesh(self, bone: int) -> Doubles:
        return np.asarray(self.samples[self.sample_bones == bone])

    @cached_property
    def limbs(self) -> Array:
        """For each bone, the first bone of its limb, or -1 in the trunk, from which the limbs branch."""
        shares = self.descends[self.sample_bones].mean(axis=0)
        branches: list[list[int]] = [[] for _ in range(len(shares) + 1)]  # the last has the roots
        for bone in np.flatnonzero(shares >= LEAST_LIMB).tolist():
            branches[self.parents[bone]].append(bone)
        forks = [bone for bone, each in enumerate(branches[:-1]) if len(each) > 1]
        is_trunk = np.asarray(self.descends[forks or self.fleshed[:1]].any(axis=0))
        limbs = np.full(len(shares), -1)
        for bone, parent in enumerate(self.parents):
            if parent >= 0 and limbs[parent] >= 0:
                limbs[bone] = limbs[parent]
            elif not is_trunk[bone] and not (parent in forks and self._is_collar(bone, branches)):
                limbs[bone] = bone
        return limbs

    def _is_collar(self, bone: int, branches: list[list[int]]) -> bool:
        """A short bone that begins a limb is more a part of the trunk."""
        chain = [bone]
        while len(chain) < 3 and branches[chain[-1]]:
            chain.append(branches[chain[-1]][0])
        lengths = lengths_of(np.diff(self.pivots[chain], axis=0))
        return len(chain) == 3 and bool(lengths[0] < COLLAR_LENGTH * lengths[1])

    def fitted(self, in_trunk: int, in_limb: int) -> tuple[Doubles, Array]:
        """Capsules, at most so many on a bone, and the bone of each."""
        parts = [self._wrapped(bone, in_trunk if self.limbs[bone] < 0 else in_limb) for bone in self.fleshed]
        capsules, bones = np.concatenate(parts), np.repeat(self.fleshed, [len(part) for part in parts])
        capsules[..., 3] = np.maximum(capsules[..., 3], TOLERANCE * self.size)
        return capsules, bones

    def _wrapped(self, bone: int, most: int) -> Doubles:
        """Its capsules may reach a little into the rest of its limb, so that no notch is left at a joint."""
        own = without_strays(self._flexed[self.sample_bones == bone])
        axes, middle = axes_of(own), own.mean(axis=0)
        is_kin = (self.descends[bone] | self.descends[:, bone]) & (self.limbs == self.limbs[bone])
        others = self.samples[is_kin[self.sample_bones] & (self.sample_bones != bone)]
        extents = np.abs(product(own - middle, axes.T)).max(axis=0)
        is_near = (np.abs(product(others - middle, axes.T)) < extents + extents[1] / 2).all(axis=1)
        return wrap(own, others[is_near], TOLERANCE * self.size, most)

    @cached_property
    def capsules(self) -> tuple[Doubles, Array]:
        return self.fitted(MOST_IN_TRUNK, MOST_IN_LIMB)

    def can_reach(self, capsules: Array, bones: Array, points: Array, reaches: Array) -> Mask:
        """Which capsules can come within `reaches` of the points, as the limbs turn about their roots."""
        lengths = np.zeros(len(self.parents))
        for bone, parent in enumerate(self.parents):
            if self.limbs[bone] not in (-1, bone):
                lengths[bone] = lengths[parent] + lengths_of(self.pivots[bone] - self.pivots[parent])
        swept = capsules.copy()
        for capsule, bone in zip(swept, bones.tolist(), strict=True):
            if self.limbs[bone] < 0:
                continue
            root = self.pivots[self.limbs[bone]]
            away = capsule[:, :3] - root
            if away[:, 1].sum() > 0.8 * lengths_of(away).sum():  # a head only nods
                capsule[:, 3] += lengths_of(away)
            else:
                farthest = (lengths_of(capsule[:, :3] - self.pivots[bone]) + capsule[:, 3]).max()
                capsule[:] = (*root, lengths[bone] + farthest)
        slack = 0.05 * self.size  # the trunk bends
        return np.array([(offsets_from(each, points).gaps - reaches).min() < slack for each in swept], bool)


def body_meshes(rig: Rig, garments: Collection[RigMesh]) -> list[RigMesh]:
    """All but the garments, what is held or stuck on, and what hangs loose."""
    clouds = [
        _Cloud(mesh, len(rig.parents))
        for mesh in rig.meshes.values()
        if not any(mesh is each for each in garments) and areas_of(mesh.vertices, mesh.triangles).any()
    ]
    bending = [cloud for cloud in clouds if len(cloud.areas_by_bone) > 1]
    kept = [cloud for cloud in bending if not cloud.stands_off(bending)]
    for cloud in clouds:
        if cloud not in bending and _is_body_part(cloud, clouds, kept, rig):
            kept.append(cloud)
    return [cloud.mesh for cloud in clouds if cloud in kept or not kept]


class _Cloud:
    """Samples of a mesh."""

    def __init__(self, mesh: RigMesh, bone_count: int) -> None:
        places = scatter(mesh.vertices, mesh.triangles, SAMPLES_OF_A_MESH)
        self.mesh, self.points = mesh, places.of(mesh.vertices)
        self.bones = places.weights_of(mesh.bone_indices, mesh.weights, bone_count).argmax(axis=1)
        area = areas_of(mesh.vertices, mesh.triangles).sum() / SAMPLES_OF_A_MESH
        self.areas_by_bone = {
            bone: area * np.sum(self.bones == bone) for bone in np.unique(self.bones).tolist()
        }

    def stands_off(self, clouds: Sequence["_Cloud"]) -> bool:
        """Whether most of it is well outside other meshes on the same bones, as a cape or long hair is."""
        outside = 0
        for bone, area in self.areas_by_bone.items():
            own = self.points[self.bones == bone]
            for other in clouds:
                if other is not self and other.areas_by_bone.get(bone, 0) > 0.1 * area:
                    under = other.points[other.bones == bone]
                    middle = under.mean(axis=0)
                    radius = np.median(lengths_of(under - middle))
                    if (far := np.sum(lengths_of(own - middle) > 1.5 * radius)) > len(own) / 2:
                        outside += int(far)
                        break
        return outside > len(self.points) / 2


def _is_body_part(cloud: _Cloud, clouds: Sequence[_Cloud], kept: Sequence[_Cloud], rig: Rig) -> bool:
    """Of a mesh that one bone carries: whether it is such as a head or a robot's shin, and not a prop."""
    ((bone, area),) = cloud.areas_by_bone.items()
    if any(len(each.areas_by_bone) > 1 and each.areas_by_bone.get(bone, 0) > 0.2 * area for each in kept):
        return False
    if cloud.stands_off(clouds):
        return False
    if any(each.areas_by_bone.keys() & set(np.flatnonzero(rig.parents == bone).tolist()) for each in clouds):
        return True
    extents = np.ptp(dots_of(cloud.points[:, None], axes_of(cloud.points)), axis=0)
    if extents.min() < SLENDER * extents.max():
        return False
    # Only a head, which is straight above the rest, is much larger than what carries it.
    carrier = sum(each.areas_by_bone.get(int(rig.parents[bone]), 0) for each in clouds)
    x, y, z = cloud.points.mean(axis=0) - np.median([each.points.mean(axis=0) for each in clouds], axis=0)
    return bool(area < 2 * carrier or y > 2 * max(abs(x), abs(z)))
