"""Makes a fabric, a skin and settings for each of a character's garments."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from treadle.base.limits import MAX_LENGTH
from treadle.characters.dressing import tuning
from treadle.characters.dressing.body import Body, body_meshes
from treadle.characters.dressing.fit import Fit
from treadle.characters.dressing.garments import Garment, checked_garments, named_mesh
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.fabric import Fabric
from treadle.cloth.skin import Skin
from treadle.device.inputs import as_floats

REMEMBERED = 64  # results for each rig

T = TypeVar("T")
_RESULTS: WeakKeyDictionary[Rig, dict[Hashable, object]] = WeakKeyDictionary()


class Dressed(NamedTuple):
    fabric: Fabric
    skin: Skin
    settings: dict[str, Any]


def dress(
    rig: Rig, garments: Sequence[Any], *, body: str | Sequence[str] | None = None, **for_all: Any
) -> list[Dressed]:
    """`garments` go from the inside out. A garment's own choices and settings prevail over `for_all`."""
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a Rig, not {rig!r}")
    wanted = checked_garments(rig, garments, for_all)
    if not wanted:
        return []
    worn = _body_of(rig, body, tuple(each.source for each in wanted if isinstance(each.source, RigMesh)))
    fits = [_remembered(rig, (worn, each.key()), Fit, each, worn) for each in wanted]
    layered = {
        fit for pair in combinations(fits, 2) if _remembered(rig, pair, Fit.can_meet, *pair) for fit in pair
    }
    dressed = []
    for layer, fit, garment in zip(_layers(rig, fits, wanted), fits, wanted, strict=True):
        given = {"layer": layer, "contact": "surface" if fit in layered else "particles"} | garment.settings
        settings = tuning.settings_of(
            fit.sheet, fit.distances, fit.weights, "travel" in garment.choices, given
        )
        thickness = float(as_floats("thickness", settings["thickness"], 0, MAX_LENGTH).max())
        touching = tuple(filter(layered.__contains__, fits)) if fit in layered else ()
        skin = settings.pop("skin", None) or _remembered(
            rig, (fit, thickness, touching), fit.skin, thickness, touching
        )
        dressed.append(Dressed(fit.fabric, skin, settings))
    return dressed


def _layers(rig: Rig, fits: list[Fit], garments: list[Garment]) -> list[int]:
    """In the order given, unless that would drag one garment through another's pins for ever."""
    order: list[int] = []
    for index, fit in enumerate(fits):
        over = [
            other
            for other in order
            if not any("layer" in garments[each].settings for each in (index, other))
            and _remembered(rig, ("under", fit, fits[other]), fit.is_fastened_under, fits[other])
        ]
        if over:
            warnings.warn(
                f"garments[{index}] is fastened under garments[{over[0]}], so it stays inside that: "
                "list garments from the inside out",
                stacklevel=5,  # the caller of World.add_character
            )
        order.insert(order.index(over[0]) if over else len(order), index)
    return [order.index(index) for index in range(len(fits))]


def _remembered(rig: Rig, key: Hashable, make: Callable[..., T], *arguments: object) -> T:
    results = _RESULTS.setdefault(rig, {})
    results[key] = result = results.pop(key) if key in results else make(*arguments)
    for oldest in list(results)[:-REMEMBERED]:
        results.pop(oldest, None)
    return cast(T, result)


def _body_of(rig: Rig, names: object, garments: tuple[RigMesh, ...]) -> Body:
    if names is None:
        meshes = _remembered(rig, ("meshes", garments), body_meshes, rig, garments)
        if not meshes:
            return _remembered(rig, ("no body", garments), Body, rig, garments, False)
    else:
        listed = [names] if isinstance(names, str) else names
        if (
            not isinstance(listed, Sequence)
            or not listed
            or not all(isinstance(each, str) for each in listed)
        ):
            raise TypeError(f"body must be the names of one or more of the rig's meshes, not {names!r}")
        meshes = [named_mesh(rig, name) for name in listed]
        if any(mesh is garment for mesh in meshes for garment in garments):
            raise ValueError("a mesh cannot be both a garment and a part of the body")
    return _remembered(rig, ("body", *meshes), Body, rig, meshes)
