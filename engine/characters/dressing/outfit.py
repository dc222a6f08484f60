"""Makes a fabric, a skin and settings for each of a character's garments."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.base.limits import MAX_LENGTH
from treadle.characters.dressing import tuning
from treadle.characters.dressing.body import Body, body_meshes
from treadle.characters.dressing.capsules import cleared
from treadle.characters.dressing.garments import Garment, checked_garments, named_mesh
from treadle.characters.dressing.pins import distances_from, paint_of, pins_by_shape
from treadle.characters.dressing.sheet import Sheet, nearest_places
from treadle.characters.dressing.weights import strongest, transferred
from treadle.characters.rig import Rig, RigMesh
from treadle.cloth.cooking.pins import particle_mask
from treadle.cloth.fabric import Fabric
from treadle.cloth.skin import Skin
from treadle.device.inputs import as_float, as_floats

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
    outfit = [_remembered(rig, (worn, each.key()), _fitted, each, worn) for each in wanted]
    layered = {
        index
        for (first, inner), (second, outer) in combinations(enumerate(outfit), 2)
        if _remembered(rig, (inner.skin, outer.skin), _can_meet, inner, outer)
        for index in (first, second)
    }
    dressed = []
    for layer, ((fabric, skin, settings), garment) in enumerate(zip(outfit, wanted, strict=True)):
        chosen = settings | {"layer": layer} | ({"contact": "surface"} if layer in layered else {})
        chosen = tuning.overridden(chosen, garment.settings)
        dressed.append(Dressed(fabric, chosen.pop("skin", skin), chosen))
    return dressed


def _remembered(rig: Rig, key: Hashable, make: Callable[..., T], *arguments: object) -> T:
    results = _RESULTS.setdefault(rig, {})
    results[key] = result = results.pop(key) if key in results else make(*arguments)
    for oldest in list(results)[:-REMEMBERED]:
        results.pop(oldest, None)
    return cast(T, result)


def _body_of(rig: Rig, names: object, garments: tuple[RigMesh, ...]) -> Body:
    if names is None:
        meshes = _remembered(rig, ("meshes", garments), body_meshes, rig, garments)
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


def _fitted(garment: Garment, body: Body) -> Dressed:
    choices = garment.choices
    sheet = Sheet(garment.source, choices.get("spacing"), body)
    paint = paint_of(sheet, choices.get("painted"))
    pins = _given_pins(sheet, choices.get("pinned"))
    if pins is None:
        pins = pins_by_shape(sheet) if paint is None else paint[0]
    distances, weights = distances_from(pins, sheet), _weights(sheet, choices, pins)
    travel = tuning.TRAVEL * (distances if paint is None else paint[1] * distances.max())
    travel = _given_lengths(sheet, choices, "travel", 0, travel)
    radius = as_float("backstop_radius", choices.get("backstop_radius", body.size), 0, MAX_LENGTH)
    backstop = _given_lengths(
        sheet, choices, "backstop", -MAX_LENGTH, tuning.backstop_of(sheet, weights, radius)
    )
    thickness = garment.settings.get("thickness", tuning.thickness_of(sheet))
    thickness = float(as_floats("thickness", thickness, 0, MAX_LENGTH).max())

    colliders = {name: choices[name] for name in ("capsules", "capsule_bones") if name in choices}
    if choices.get("collider") == "body":
        colliders["body"] = body
    elif not colliders:
        colliders["capsules"], colliders["capsule_bones"] = _capsules(sheet, weights, travel, thickness)
    skin = Skin(
        *map(sheet.by_vertex, strongest(weights)),
        travel=sheet.by_vertex(travel),
        backstop=sheet.by_vertex(backstop),
        backstop_radius=radius,
        **colliders,
    )
    _check_bones("capsule_bones", skin.capsule_bones, body)
    return Dressed(sheet.pinned_at(pins), skin, tuning.settings_of(sheet, distances, weights, thickness))


def _given_pins(sheet: Sheet, pinned: object) -> Mask | None:
    source, count = sheet.source, len(sheet.source.vertices)
    if isinstance(pinned, str):
        return sheet.cooked.pins(pinned)
    if pinned is not None:
        return sheet.marked(particle_mask("pinned", pinned, np.arange(count, dtype=np.int32), count))
    return sheet.marked(source.pinned) if isinstance(source, Fabric) and source.pinned.any() else None


def _given_lengths(
    sheet: Sheet, choices: dict[str, Any], name: str, low: float, otherwise: Doubles
) -> Doubles:
    if name not in choices:
        return otherwise
    values, count = as_floats(name, choices[name], low, MAX_LENGTH), len(sheet.source.vertices)
    if values.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one value or one for each of {count:,} vertices, not of shape {values.shape}"
        )
    return sheet.on_source.of(values) if values.ndim else np.full(len(otherwise), values)


def _weights(sheet: Sheet, choices: dict[str, Any], pins: Mask) -> Doubles:
    own: RigMesh | Skin
    if "weights" in choices:
        own, count = Skin(choices["bone_indices"], choices["weights"]), len(sheet.source.vertices)
        if len(own.weights) != count:
            raise ValueError(
                f"weights must have a row for each of {count:,} vertices, not {len(own.weights):,}"
            )
        _check_bones("bone_indices", own.bone_indices, sheet.body)
    elif isinstance(sheet.source, RigMesh):
        own = sheet.source
    else:
        return transferred(sheet, pins)
    return sheet.on_source.weights_of(own.bone_indices, own.weights, len(sheet.body.parents))


def _check_bones(name: str, indices: Array, body: Body) -> None:
    if indices.max(initial=0) >= len(body.parents):
        raise ValueError(f"{name} has bone {indices.max()}, but the rig has only {len(body.parents)} bones")


def _capsules(sheet: Sheet, weights: Array, travel: Doubles, thickness: float) -> tuple[Doubles, Array]:
    """Those that the garment can touch, each clear of its rest shape."""
    body, (capsules, bones) = sheet.body, sheet.body.capsules
    reaches = travel + thickness
    for bone in np.flatnonzero(weights.any(axis=0) & (body.limbs >= 0)):
        reaches += 2 * weights[:, bone] * lengths_of(sheet.points - body.pivots[body.limbs[bone]])
    near = body.can_reach(capsules, bones, sheet.points, reaches)
    points = np.concatenate([sheet.points, sheet.samples.of(sheet.points)])
    clear = np.array([cleared(each, points, thickness) for each in capsules[near]]).reshape(-1, 2, 4)
    is_left = (clear[..., 3] > 0).all(axis=1)
    return clear[is_left], bones[near][is_left]


def _can_meet(first: Dressed, second: Dressed) -> bool:
    """Garments on different limbs may also be brought together, but they do not lie on each other."""
    assert first.skin.travel is not None and second.skin.travel is not None
    points, other = first.fabric.vertices, second.fabric
    places = nearest_places(points, other.vertices, other.triangles)
    gaps = lengths_of(points - places.of(other.vertices))
    slack = first.settings["thickness"] + second.settings["thickness"]
    return bool((gaps < first.skin.travel + places.of(second.skin.travel) + slack).any())
