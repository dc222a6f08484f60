"""Ragdolls as trees of arrays. Their bodies and joints are saved with all the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from treadle.base.checks import as_count, as_flag, read_only
from treadle.base.limits import MAX_BONES, MAX_LENGTH
from treadle.files.archive import Tree, saved_array
from treadle.rigid.ragdolls.rigging import Rigging
from treadle.rigid.state import BodyIdentity, JointIdentity, RagdollIdentity, RigidState

REMOVED = -1  # as the place of a joint


def ragdolls_tree(state: RigidState, places: Mapping[BodyIdentity, int]) -> Tree:
    riggings: dict[Rigging, int] = {}
    joints = {joint: place for place, joint in enumerate(state.joint_identities)}
    groups = [
        {
            "count": each.count,
            "is_batch": bool(each.shape),
            "rigging": riggings.setdefault(each.rigging, len(riggings)),
            "bodies": places[each.bodies],
            "joints": [joints.get(joint, REMOVED) for joint in each.joints],
        }
        for each in state.ragdolls
    ]
    return {"groups": groups, "riggings": [vars(rigging) for rigging in riggings]}


def read_ragdolls(
    tree: Tree, groups: Sequence[BodyIdentity], joints: Sequence[JointIdentity]
) -> list[RagdollIdentity]:
    riggings = [_read_rigging(each) for each in tree["riggings"]]
    ragdolls = [_read_identity(each, riggings, groups, joints) for each in tree["groups"]]
    if len({each.bodies for each in ragdolls}) < len(ragdolls):
        raise ValueError("two ragdolls share their bodies")
    return ragdolls


def _read_rigging(tree: Tree) -> Rigging:
    names = tuple(tree["names"])
    as_count("a ragdoll's bones", len(names), 1, MAX_BONES)
    if not all(isinstance(name, str) for name in names):
        raise ValueError("a bone's name is not a string")
    centres = saved_array(tree, "centres", np.float64, (None, 3), (-MAX_LENGTH, MAX_LENGTH))
    return Rigging(
        names=names,
        carriers=read_only(saved_array(tree, "carriers", np.int32, (len(names),), (0, len(centres) - 1))),
        owners=read_only(saved_array(tree, "owners", np.int32, (len(centres),), (0, len(names) - 1))),
        centres=read_only(centres),
        rotations=read_only(saved_array(tree, "rotations", np.float64, (len(centres), 4), (-2, 2))),
    )


def _read_identity(
    tree: Tree, riggings: Sequence[Rigging], groups: Sequence[BodyIdentity], joints: Sequence[JointIdentity]
) -> RagdollIdentity:
    rigging = riggings[as_count("rigging", tree["rigging"], 0, len(riggings) - 1)]
    bodies = groups[as_count("bodies", tree["bodies"], 0, len(groups) - 1)]
    is_batch = as_flag("is_batch", tree["is_batch"])
    count = as_count("count", tree["count"], 1, bodies.count if is_batch else 1)
    places = [as_count("a ragdoll's joint", place, REMOVED, len(joints) - 1) for place in tree["joints"]]
    if bodies.count != count * len(rigging.centres) or len(places) != bodies.count - count:
        raise ValueError("a ragdoll's bodies or joints do not match its bones")
    own = [JointIdentity((), 0) if place == REMOVED else joints[place] for place in places]
    return RagdollIdentity((count,) if is_batch else (), rigging, bodies, own)
