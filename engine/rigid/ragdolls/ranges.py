"""How far each bone of a skeleton may turn, where its user has not said: judged by its name."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Range(NamedTuple):
    """In radians."""

    forward: float
    back: float
    sideways: float
    twist: float

    @property
    def is_hinge(self) -> bool:
        return not self.sideways and not self.twist


# The first that has a part of the name is taken, so "forearm" comes before "arm".
WORDS = {
    "elbow": "elbow forearm lowerarm",
    "knee": "knee shin calf lowerleg",
    "wrist": "wrist hand",
    "ankle": "ankle foot",
    "collar": "collar clavicle",
    "neck": "neck head",
    "spine": "spine chest torso waist abdomen",
    "hip": "hip thigh leg",
    "shoulder": "shoulder arm",
}
RANGES = {
    "elbow": Range(2.5, 0, 0, 0),
    "knee": Range(0, 2.4, 0, 0),
    "wrist": Range(0.7, 0.7, 0.7, 0.7),
    "ankle": Range(0.45, 0.7, 0.3, 0.25),
    "collar": Range(0.2, 0.2, 0.2, 0.1),
    "neck": Range(0.7, 0.6, 0.5, 1.0),
    "spine": Range(0.8, 0.35, 0.4, 0.5),
    "hip": Range(1.7, 0.5, 0.6, 0.5),
    "shoulder": Range(1.8, 0.9, 1.3, 0.8),
    "": Range(0.5, 0.5, 0.5, 0.3),
}
SHARED_ALONG_CHAINS = ("neck", "spine")  # or a neck of three bones could turn right round


def default_ranges(names: Sequence[str], parents: Sequence[int], bends: Sequence[float]) -> list[Range]:
    """For each body. `bends` are how far forward each is at rest, from in line with its parent."""
    roles = ["", *map(_role_of, names[1:])]  # the root has no joint
    for body, parent in enumerate(parents[1:], 1):
        if roles[body] == roles[parent] == "hip":  # "UpLeg" and then "Leg"
            roles[body] = "knee"
        elif roles[body] == roles[parent] == "shoulder":  # "Shoulder" and then "Arm"
            roles[parent] = "collar"
    ranges = []
    for role, bend in zip(roles, bends, strict=True):
        shares = roles.count(role) if role in SHARED_ALONG_CHAINS else 1
        own = Range(*(angle / shares for angle in RANGES[role]))
        if own.is_hinge:
            own = Range(max(own.forward - bend, 0), max(own.back + bend, 0), 0, 0)
        ranges.append(own)
    return ranges


def _role_of(name: str) -> str:
    letters = re.sub("[^a-z]", "", name.lower()).replace("armature", "")
    return next((role for role, words in WORDS.items() if any(word in letters for word in words.split())), "")
