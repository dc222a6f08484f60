"""Checks what a user asks a character to wear."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from treadle.base.checks import as_choice, as_flag
from treadle.base.limits import MAX_LENGTH, MIN_MESH_SIZE
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.attributes import CLOTH
from treadle.cloth.fabric import Fabric
from treadle.device.inputs import as_array, as_float

# All other names are a cloth's settings.
CHOICES = frozenset(
    {"spacing", "pinned", "painted", "travel", "backstop", "backstop_radius", "bone_indices", "weights"}
    | {"collider", "capsules", "capsule_bones"}
)
OF_THE_CHARACTER = frozenset({"body", "bones", "origin", "rotation"})
TOGETHER = (("bone_indices", "weights"), ("capsules", "capsule_bones"))


class Garment(NamedTuple):
    source: RigMesh | Fabric
    choices: dict[str, Any]
    settings: dict[str, Any]

    def key(self) -> Hashable:
        """The same for garments that get the same `Fit`."""
        arrays = {
            name: as_array(name, value, "biufU", "numbers") for name, value in sorted(self.choices.items())
        }
        return self.source, *((name, a.dtype.str, a.shape, a.tobytes()) for name, a in arrays.items())


def checked_garments(rig: Rig, garments: object, for_all: Mapping[str, Any]) -> list[Garment]:
    if isinstance(garments, str | Fabric):
        garments = [garments]
    if not isinstance(garments, Sequence):
        raise TypeError(f"garments must be a list of names of meshes, or of fabrics, not {garments!r}")
    return [_checked(rig, f"garments[{index}]", each, for_all) for index, each in enumerate(garments)]


def _checked(rig: Rig, label: str, garment: object, for_all: Mapping[str, Any]) -> Garment:
    source, own = garment if isinstance(garment, tuple | list) and len(garment) == 2 else (garment, {})
    if not isinstance(source, str | Fabric) or not isinstance(own, Mapping):
        raise TypeError(
            f"{label} must be a mesh's name or a Fabric, or a pair of that and a dict, not {garment!r}"
        )
    if whole := OF_THE_CHARACTER & own.keys():
        raise TypeError(f"{min(whole)} is the character's, and cannot be given for one garment")
    given = {**for_all, **own}
    CLOTH.check_keywords(map(str, given), (*sorted(CHOICES | {"body"}), *CLOTH.keywords), "a garment")
    choices = {name: value for name, value in given.items() if name in CHOICES and value is not None}
    for first, second in TOGETHER:
        if (first in choices) != (second in choices):
            raise ValueError(f"{label} needs both {first} and {second}, or neither")
    as_choice("collider", choices.get("collider", "capsules"), ("capsules", "body"))
    as_flag("painted", choices.get("painted", False))
    if "spacing" in choices:
        choices["spacing"] = as_float("spacing", choices["spacing"], MIN_MESH_SIZE, MAX_LENGTH)
    if isinstance(choices.get("pinned"), Iterator | set | frozenset):
        choices["pinned"] = list(choices["pinned"])
    settings = {name: value for name, value in given.items() if name not in CHOICES}
    return Garment(named_mesh(rig, source) if isinstance(source, str) else source, choices, settings)


def named_mesh(rig: Rig, name: str) -> RigMesh:
    if name not in rig.meshes:
        raise ValueError(f"the rig has no mesh named {name!r}; it has {', '.join(rig.meshes) or 'none'}")
    return rig.meshes[name]
