"""What a cloth is made of, in physical units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from treadle.base.checks import as_choice
from treadle.device.inputs import as_float, as_floats

MODULI = ("warp_modulus", "weft_modulus", "shear_modulus", "bending_rigidity")  # as a cloth keeps them
LEAST_STRETCH, MOST_MODULUS = 1e-9, 1e12

# docs/materials.md gives their sources.
NAMED: dict[str, tuple[float, tuple[float, float], float, float]] = {
    "silk": (0.06, (600, 600), 3, 3e-7),
    "cotton": (0.14, (1000, 1000), 25, 1.2e-5),
    "wool": (0.25, (500, 500), 25, 1.2e-5),
    "denim": (0.4, (1500, 1500), 100, 7e-5),
    "stretch_denim": (0.324, (205, 1014), 27, 2e-5),
    "jersey": (0.187, (17, 34), 18, 5e-6),
    "rib_knit": (0.276, (43, 65), 42, 1e-5),
    "swimsuit": (0.204, (48, 105), 30, 1.4e-5),
    "polyester": (0.128, (2002, 2027), 9.6, 1e-5),
}


@dataclass(frozen=True, init=False)
class Material:
    """A fabric's weight and stiffness, which a cloth then has on any mesh."""

    areal_density: float
    """In kg/m²."""
    stretch: tuple[float, float]
    """Tension for a unit of strain, in N/m: along the warp, which is the UVs' u, and along the weft."""
    shear: float
    """In N/m."""
    bending: float
    """Moment for a unit of width and of curvature, in N·m."""

    def __init__(
        self, areal_density: float, stretch: float | tuple[float, float], shear: float, bending: float
    ) -> None:
        """One value of `stretch` serves for both threads."""
        moduli = as_floats("stretch", stretch, LEAST_STRETCH, MOST_MODULUS)
        if moduli.shape not in ((), (2,)):
            raise ValueError(f"stretch must be one number or (warp, weft), not of shape {moduli.shape}")
        vars(self).update(
            areal_density=as_float("areal_density", areal_density, 1e-9, 1e9),
            stretch=tuple(np.broadcast_to(moduli, 2).tolist()),
            shear=as_float("shear", shear, 0, MOST_MODULUS),
            bending=as_float("bending", bending, 0, MOST_MODULUS),
        )

    @classmethod
    def named(cls, name: str) -> Self:
        """One of `names()`."""
        return cls(*NAMED[as_choice("material", name, NAMED)])

    @staticmethod
    def names() -> tuple[str, ...]:
        """Those that a cloth's `material` takes."""
        return tuple(NAMED)


def settings_of(material: object) -> dict[str, float]:
    """What a cloth keeps of the value of its `material`."""
    if material is None:
        return dict.fromkeys(MODULI, 0.0)
    if isinstance(material, str):
        material = Material.named(material)
    if not isinstance(material, Material):
        raise TypeError(f"material must be a Material, its name or None, not {type(material).__name__}")
    moduli = *material.stretch, material.shear, material.bending
    return {"areal_density": material.areal_density, **dict(zip(MODULI, moduli, strict=True))}


def material_of(
    areal_density: float, warp: float, weft: float, shear: float, bending: float
) -> Material | None:
    return Material(areal_density, (warp, weft), shear, bending) if warp else None
