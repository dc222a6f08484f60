"""The figure's cape and skirt: each a fabric, and the skin that ties it to the skeleton."""

import numpy as np

from treadle.apps.scenes.figure.lofting import evenly_spaced, loft
from treadle.apps.scenes.figure.skeleton import BONE, CAPSULE_BONES, CAPSULES
from treadle.cloth.fabric import Fabric
from treadle.cloth.skin import Skin

_CAPE_SIDE = 32
_CAPE_SECTIONS = (
    (1.5, 0.17, 0.075, 72),
    (1.47, 0.22, 0.125, 60),
    (1.35, 0.28, 0.175, 56),
    (1.0, 0.39, 0.27, 60),
    (0.55, 0.55, 0.42, 60),
)
_SKIRT_COLUMNS, _SKIRT_ROWS = 56, 18
_SKIRT_SECTIONS = (
    (1.08, 0.146, 0.116, 180),
    (1.0, 0.186, 0.138, 180),
    (0.9, 0.218, 0.175, 180),
    (0.6, 0.31, 0.29, 180),
)


def cape() -> tuple[Fabric, Skin]:
    """32 x 32 particles, pinned across the shoulders."""
    vertices, quads = loft(evenly_spaced(_CAPE_SECTIONS, _CAPE_SIDE), _CAPE_SIDE)
    down = np.linspace(0, 1, _CAPE_SIDE).repeat(_CAPE_SIDE)
    skin = Skin(
        np.tile([BONE["chest"], BONE["pelvis"]], (len(vertices), 1)),
        np.stack([1 - down, down], axis=1),
        travel=1.2 * down,
        backstop=0.01 + 0.05 * down,
        backstop_radius=1.0,
        capsules=CAPSULES,
        capsule_bones=CAPSULE_BONES,
    )
    return Fabric.from_mesh(vertices, quads, pinned=down == 0), skin


def skirt() -> tuple[Fabric, Skin]:
    """A flared skirt, pinned round the waist. Its lower part is partly skinned to the nearer thigh."""
    vertices, quads = loft(evenly_spaced(_SKIRT_SECTIONS, _SKIRT_ROWS), _SKIRT_COLUMNS)
    down = np.linspace(0, 1, _SKIRT_ROWS).repeat(_SKIRT_COLUMNS)
    thighs, left = 0.6 * down, np.clip(0.5 + vertices[:, 0] / 0.4, 0, 1)
    skin = Skin(
        np.tile([BONE["pelvis"], BONE["left thigh"], BONE["right thigh"]], (len(vertices), 1)),
        np.stack([1 - thighs, thighs * left, thighs * (1 - left)], axis=1),
        travel=0.25 * down,
        capsules=CAPSULES,
        capsule_bones=CAPSULE_BONES,
    )
    return Fabric.from_mesh(vertices, quads, pinned=down == 0), skin
