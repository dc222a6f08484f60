"""The bind pose, placed in the file's world.

A skinned vertex is drawn at the weighted sum of joint @ inverse bind matrix @ vertex, whatever its own
node's transform. That leaves vertices in any space: in centimetres, z up, or quantised. A skin's placement
takes them to the world. Any placement gives the same poses, so it only decides where the rest pose stands.
"""

from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import lengths_of, product, transformed
from treadle.base.hints import Doubles
from treadle.files.gltf.accessors import check_finite, read_numbers
from treadle.files.gltf.nodes import Nodes
from treadle.files.gltf.transforms import inverted, is_flat

SAME = 1e-4  # of a skeleton's size: what float32 and exporters' rounding leave between equal matrices
ON_ITS_SIDE = 0.3  # the cosine of a lean from upright


@dataclass(frozen=True, eq=False)
class Binding:
    """One skin."""

    joints: list[int]  # nodes
    placement: Doubles
    rests: Doubles  # (j, 4, 4): each joint in the world, as this skin has it bound
    size: float  # of the skeleton in the world


class BindPose:
    """The largest skin is placed first. Others are fitted to it by the joints that they share or hang on.

    `at_rest` has the nodes' transforms in their parents, if those are not their defaults.
    """

    def __init__(self, nodes: Nodes, at_rest: Doubles | None = None) -> None:
        self.nodes, self._locals = nodes, nodes.locals if at_rest is None else at_rest
        self.bindings: dict[int, Binding] = {}
        self.joints: dict[int, Doubles] = {}  # at rest, by node
        skins = nodes.document.all("skins")
        for index in sorted(range(len(skins)), key=lambda index: -len(skins[index]["joints"])):
            binding = self.bindings[index] = self._bound(index)
            for joint, rest in zip(binding.joints, binding.rests, strict=True):
                self.joints.setdefault(joint, rest)

    def binding(self, skin: int) -> Binding:
        self.nodes.document.item("skins", skin)
        return self.bindings[skin]

    def rest_of(self, node: int) -> Doubles:
        """A node that is no joint keeps its default place on the nearest joint above it."""
        below = np.eye(4)
        for each in (node, *self.nodes.ancestors(node)):
            if each in self.joints:
                return np.asarray(product(self.joints[each], below))
            below = product(self._locals[each], below)
        return below

    def placements_of(self, node: int) -> list[Doubles]:
        """Of each copy of a node's mesh."""
        if (skin := self.nodes.skin_of(node)) is not None:
            return [self.binding(skin).placement]
        rest = self.rest_of(node)
        return [product(rest, instance) for instance in self.nodes.instances(node)]

    def _bound(self, index: int) -> Binding:
        nodes, skin = self.nodes, self.nodes.document.item("skins", index)
        joints = skin["joints"]
        if not [nodes.document.item("nodes", joint) for joint in joints]:
            raise MeshError(f"its skin {index} has no joints")
        inverses = self._inverse_binds(index, len(joints))
        binds = np.array([inverted(inverse) for inverse in inverses])
        probes = _probes(binds[:, :3, 3])
        depths = [(joint not in self.joints, len(list(nodes.ancestors(joint)))) for joint in joints]
        root = depths.index(min(depths))
        placement = product(self.rest_of(joints[root]), inverses[root])
        if not self.joints.keys() & {joints[root], *nodes.ancestors(joints[root])}:
            defaults = [
                product(nodes.worlds[joint], each) for joint, each in zip(joints, inverses, strict=True)
            ]
            if is_flat(placement) or max(gap(each, placement, probes) for each in defaults) > SAME:
                placement = self._unposed(index, joints[root], placement, binds[root, :3, 3], probes)
        rests = np.array([product(placement, bind) for bind in binds])
        return Binding(joints, placement, rests, _size(transformed(placement, probes)))

    def _unposed(self, skin: int, root: int, posed: Doubles, pivot: Doubles, probes: Doubles) -> Doubles:
        """The default pose is not the bind pose, so `posed`, which follows the root, may lean.

        Exporters bind in the world's space, the mesh's or the armature's, so the nearest of those is taken.
        """
        if is_flat(posed):
            return np.eye(4)
        nodes = self.nodes
        holders = [index for index, node in enumerate(nodes.items) if node.get("skin") == skin]
        spaces = [np.eye(4), *nodes.worlds[[*holders, *nodes.ancestors(root)]]]
        fits = [(space, _fitted(space, posed, pivot)) for space in spaces if not is_flat(space)]
        # A quantised file's space has a scale and an offset that no node has.
        space, fit = min(fits, key=lambda pair: (not _is_as_large(*pair), gap(pair[1], posed, probes)))
        if abs(product(posed, inverted(fit))[1, 1]) < ON_ITS_SIDE:
            return posed  # the root itself changes the up axis
        return space if _is_as_large(space, fit) else fit

    def _inverse_binds(self, index: int, count: int) -> Doubles:
        document, matrices = self.nodes.document, np.tile(np.eye(4), (count, 1, 1))
        if (accessor := document.item("skins", index).get("inverseBindMatrices")) is not None:
            stored = read_numbers(document, accessor, "inverse bind matrix", 16)
            if len(stored) < count:
                raise MeshError(
                    f"its skin {index} has {len(stored)} inverse bind matrices for {count} joints"
                )
            check_finite(stored, "inverse bind matrix")
            matrices[:, :3] = stored[:count].reshape(-1, 4, 4).swapaxes(1, 2)[:, :3]
        if any(map(is_flat, matrices)):
            raise MeshError(f"its skin {index} has an inverse bind matrix with a scale of zero")
        return matrices


def gap(matrix: Doubles, other: Doubles, probes: Doubles) -> float:
    """How far apart they put any of the probes, as a share of the probes' size."""
    there = transformed(other, probes)
    return float(lengths_of(transformed(matrix, probes) - there).max()) / _size(there)


def _scale_of(matrix: Doubles) -> float:
    return float(lengths_of(matrix[:3, :3].ravel()))


def _is_as_large(matrix: Doubles, other: Doubles) -> bool:
    return abs(_scale_of(matrix) / _scale_of(other) - 1) < 10 * SAME


def _fitted(space: Doubles, posed: Doubles, pivot: Doubles) -> Doubles:
    """Turned as `space`, but with the scale of `posed`, and with `pivot` where that puts it."""
    fit = space.copy()
    fit[:3, :3] *= _scale_of(posed) / _scale_of(space)
    fit[:3, 3] += transformed(posed, pivot) - transformed(fit, pivot)
    return fit


def probes_around(centre: Doubles, size: float) -> Doubles:
    return np.asarray(centre + size / 2 * np.concatenate([np.eye(3), -np.eye(3)]))


def _probes(pivots: Doubles) -> Doubles:
    return probes_around((pivots.min(axis=0) + pivots.max(axis=0)) / 2, _size(pivots))


def _size(points: Doubles) -> float:
    """A lone joint has none, and counts as one unit."""
    return float(np.ptp(points, axis=0).max()) or 1.0
