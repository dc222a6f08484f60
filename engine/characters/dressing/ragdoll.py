"""A ragdoll's skeleton, from a rig."""

from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import lengths_of, units_of
from treadle.base.hints import Doubles
from treadle.characters.dressing.body import Body, body_meshes
from treadle.characters.rig import Rig
from treadle.rigid.ragdolls.skeleton import Skeleton

_SKELETONS: WeakKeyDictionary[Rig, Skeleton] = WeakKeyDictionary()


def skeleton_of(rig: Rig) -> Skeleton:
    """It has all the rig's bones, in order, and a capsule on each that carries enough of the body."""
    if rig not in _SKELETONS:
        capsules, bones = Body(rig, body_meshes(rig, ())).fitted(1, 1)
        parents = np.maximum(rig.parents, 0)  # a skeleton has one root
        parents[0] = -1
        _SKELETONS[rig] = Skeleton(
            parents, rig.points, capsules=_untapered(capsules), capsule_bones=bones, names=rig.names
        )
    return _SKELETONS[rig]


def _untapered(capsules: Doubles) -> Doubles:
    """The thin end grows, and draws back as much. At the mean radius, a head would sink in the floor."""
    radii, to_other = capsules[..., 3], capsules[:, ::-1, :3] - capsules[..., :3]
    growths = radii.max(axis=1, keepdims=True) - radii
    moves = units_of(to_other) * np.minimum(growths, lengths_of(to_other))[..., None]
    return np.asarray(capsules + np.concatenate([moves, growths[..., None]], axis=-1))
