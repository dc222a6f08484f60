"""Which of a file's nodes become bones."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import product
from treadle.base.hints import Doubles
from treadle.base.limits import MAX_COLLIDERS_PER_CLOTH
from treadle.base.rotations import IDENTITY
from treadle.files.gltf.nodes import PATHS, default_of, distinct
from treadle.files.gltf.skins import SAME, BindPose, gap, probes_around
from treadle.files.gltf.transforms import decomposed, inverted, is_flat, unit_rotations

Transform = tuple[Doubles, ...]  # translation, rotation and scale
STILL = np.zeros(3), np.array(IDENTITY), np.ones(3)


@dataclass(frozen=True, eq=False)
class Bone:
    node: int  # or -1 for the scene
    parent: int
    rest: Doubles  # in the world
    offset: Doubles  # the still nodes between it and its parent
    default: Transform = STILL
    is_node: bool = False  # or else it only follows that node, and has no tracks


class Bones:
    """The skins' joints, and animated nodes above a joint or a mesh: in the skins' order, but parents first.

    Two kinds follow those: a second bone for a joint that another skin binds in another pose, and one that
    never moves, for meshes that hang on nothing.
    """

    def __init__(self, pose: BindPose, animated: Collection[int], holders: Collection[int]) -> None:
        self.pose, self.nodes = pose, pose.nodes
        self.items: list[Bone] = []
        self.of_node: dict[int, int] = {}
        hung = [node for node in holders if self.nodes.skin_of(node) is None]
        used = dict.fromkeys(
            each for node in (*pose.joints, *hung) for each in (node, *self.nodes.ancestors(node))
        )
        chosen = {node for node in used or animated if node in pose.joints or node in animated}
        if not chosen:
            raise MeshError("it has no skin, and no mesh that a clip moves")
        for node in (*pose.joints, *sorted(chosen)):
            for each in [*self.nodes.ancestors(node)][::-1] + [node]:
                if each in chosen and each not in self.of_node:
                    self.of_node[each] = self._add(self._bone_of(each, each in animated))
        self.of_skin = {skin: self._bones_of_skin(skin) for skin in pose.bindings}
        self.carriers = {node: self._carrier(node) for node in hung}

    def names(self) -> list[str]:
        def name(node: int) -> object:
            return "scene" if node < 0 else self.nodes.items[node].get("name") or f"node#{node}"

        return distinct((name(bone.node), max(bone.node, 0)) for bone in self.items)

    def inverse_binds(self) -> Doubles:
        return np.array([inverted(bone.rest) for bone in self.items])

    def _add(self, bone: Bone) -> int:
        if len(self.items) == MAX_COLLIDERS_PER_CLOTH:
            raise MeshError(f"it has over {MAX_COLLIDERS_PER_CLOTH:,} bones")
        self.items.append(bone)
        return len(self.items) - 1

    def _bone_of(self, node: int, is_animated: bool) -> Bone:
        nodes, item, parent, offset = self.nodes, self.nodes.items[node], -1, np.eye(4)
        for above in nodes.ancestors(node):
            if above in self.of_node:
                parent = self.of_node[above]
                break
            offset = product(nodes.locals[above], offset)
        default: Transform = STILL
        if "matrix" not in item:
            translation, rotation, scale = (default_of(item, path) for path in PATHS)
            default = translation, unit_rotations(rotation), scale
        elif is_animated:
            default = decomposed(nodes.locals[node])
        else:
            offset = product(offset, nodes.locals[node])
        rest = self.pose.rest_of(node)
        # Under a node whose scale is always zero, any rest pose gives the same.
        return Bone(node, parent, np.eye(4) if is_flat(rest) else rest, offset, default, is_node=True)

    def _bones_of_skin(self, skin: int) -> list[int]:
        binding, bones = self.pose.bindings[skin], []
        for joint, rest in zip(binding.joints, binding.rests, strict=True):
            own, probes = self.of_node[joint], probes_around(rest[:3, 3], binding.size)
            twins = [
                own,
                *(n for n in range(len(self.of_node), len(self.items)) if self.items[n].node == joint),
            ]
            alike = (
                n for n in twins if gap(product(self.items[n].rest, inverted(rest)), np.eye(4), probes) < SAME
            )
            found = next(alike, None)
            bones.append(self._add(Bone(joint, own, rest, np.eye(4))) if found is None else found)
        return bones

    def _carrier(self, node: int) -> int:
        for each in (node, *self.nodes.ancestors(node), -1):
            if each in self.of_node:
                return self.of_node[each]
        self.of_node[-1] = self._add(Bone(-1, -1, np.eye(4), np.eye(4)))
        return self.of_node[-1]
