"""Cloth's colliders of every kind, in world space."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array, Floats
from treadle.cloth.colliders import Colliders
from treadle.cloth.layout import ROWS_PER_FIELD
from treadle.cloth.rows import convexes_of
from treadle.cloth.sketching.posed import PosedCloths
from treadle.cloth.skinned_body import SkinnedBody
from treadle.geometry.fields import DistanceField
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import capsule_wires, convex_wire, edges_of, placed, placings, sides_of

UNMOVED = np.eye(4, 3, dtype=np.float32)[None]

_EDGES: WeakKeyDictionary[DistanceField | SkinnedBody, Array] = WeakKeyDictionary()


class Owned(NamedTuple):
    """Colliders of one kind, each with its cloth's place in the group."""

    owners: Array
    items: Array


NONE = Owned(np.zeros(0, np.intp), np.zeros(0))


@dataclass
class PosedColliders:
    colour: Colour
    spheres: Owned = NONE  # (k, 4)
    capsules: Owned = NONE  # (k, 2, 4)
    planes: Owned = NONE  # (k, 4)
    triangles: Owned = NONE  # (k, 3, 3)
    convexes: list[tuple[Floats, Owned]] = field(default_factory=list)  # planes, and the poses of copies
    fields: list[tuple[DistanceField, Owned]] = field(default_factory=list)  # likewise
    bodies: list[tuple[SkinnedBody, Owned]] = field(default_factory=list)  # with (k, n, 3) vertices
    subject: Floats = field(default_factory=lambda: np.array([[-1] * 3, [1] * 3], np.float32))  # of convexes


def shared_colliders(colliders: Colliders) -> PosedColliders:
    return _posed(colliders, np.zeros(1, np.intp), UNMOVED, Colour.SHARED_COLLIDER)


def own_colliders(cloths: PosedCloths) -> Iterator[PosedColliders]:
    """Their lists, and then what each skin has."""
    own = _posed(cloths.group.edits.colliders, cloths.rows, cloths.poses, Colour.COLLIDER)
    own.subject = np.array([cloths.status["low"].min(axis=0), cloths.status["high"].max(axis=0)])
    yield own
    for skin, wearers in cloths.by_skin():
        posed = PosedColliders(Colour.SKIN_COLLIDER)
        if len(skin.capsules):
            balls, bones = skin.capsules.reshape(-1, 4), skin.capsule_bones.reshape(-1, 1)
            capsules = np.tile(balls, (len(wearers.rows), 1, 1))
            capsules[..., :3] = wearers.skinned(balls[:, :3], bones, np.ones(bones.shape))
            posed.capsules = Owned(wearers.rows.repeat(len(skin.capsules)), capsules.reshape(-1, 2, 4))
        if (body := skin.body) is not None:
            vertices = wearers.skinned(body.vertices, body.bone_indices, body.weights)
            posed.bodies.append((body, Owned(wearers.rows, vertices)))
        yield posed


def _posed(colliders: Colliders, cloths: Array, poses: Floats, colour: Colour) -> PosedColliders:
    posed = PosedColliders(colour)
    for kind, each in (("spheres", 1), ("capsules", 2), ("planes", 1), ("triangles", 3)):
        if colliders.tracks[kind].capacity:
            rows, is_used = colliders.tracks[kind].padded(cloths)
            if kind == "planes":
                rows[..., :3] = rows[..., :3] @ poses[:, :3]
                rows[..., 3] -= dots_of(rows[..., :3], poses[:, None, 3])
            else:
                rows[..., :3] = placed(rows[..., :3], poses, each=True)
            items = rows[is_used] if each == 1 else rows[is_used].reshape(-1, each, 4)
            owners = cloths[np.nonzero(is_used[:, ::each])[0]]
            setattr(posed, kind, Owned(owners, items[..., :3] if kind == "triangles" else items))
    if colliders.tracks["convexes"].capacity:
        rows, is_used = colliders.tracks["convexes"].padded(cloths)
        rows[~is_used] = 0
        lists, which = np.unique(rows, axis=0, return_inverse=True)
        for number, planes in enumerate(lists):
            copies = Owned(cloths[which == number], poses[which == number])
            posed.convexes += [(convex, copies) for convex in convexes_of(planes) if len(convex)]
    if colliders.tracks["fields"].capacity:
        rows, _ = colliders.tracks["fields"].padded(cloths)
        held = colliders.volumes[cloths].tolist()
        for volumes in dict.fromkeys(held):
            alike = np.array([each == volumes for each in held])
            for volume, first in zip(volumes, range(0, rows.shape[1], ROWS_PER_FIELD), strict=False):
                copies_at = placings(rows[alike, first, :3], rows[alike, first + 1]) @ poses[alike, :3]
                copies_at[:, 3] += poses[alike, 3]
                posed.fields.append((volume.field, Owned(cloths[alike], copies_at)))
    return posed


def sketch_colliders(sketch: Sketch, posed: PosedColliders, drawn: set[object]) -> None:
    """The garments of a character have the same colliders, so those that are in `drawn` are left out."""

    def are_new(items: Array) -> bool:
        is_new = bool(len(items)) and (key := (items.shape, items.tobytes())) not in drawn
        if is_new:
            drawn.add(key)
        return is_new

    def seen(balls: Array) -> Array:
        centres, radii = balls[..., :3], balls[..., 3:]
        low, high = (centres - radii).min(axis=1), (centres + radii).max(axis=1)
        sketch.note_extent(low, high)
        return np.asarray(balls[sketch.sees(low, high)])

    if are_new(posed.spheres.items):
        spheres = seen(posed.spheres.items[:, None])[:, 0]
        sketch.spheres(spheres[:, :3], spheres[:, 3], posed.colour)
    if are_new(posed.capsules.items) and len(capsules := seen(posed.capsules.items)):
        sketch.lines(capsule_wires(capsules), posed.colour)
    if are_new(posed.planes.items):
        sketch.planes(posed.planes.items, posed.colour)
    if are_new(posed.triangles.items):
        sketch.lines(sides_of(posed.triangles.items), posed.colour)
    for planes, (_, poses) in posed.convexes:
        sketch.lines(placed(convex_wire(planes, posed.subject), poses), posed.colour)
    for solid, (_, poses) in posed.fields:
        sketch.lines(placed(solid.vertices, poses).take(_edges(solid), axis=1), posed.colour)
    for body, (_, vertices) in posed.bodies:
        if are_new(vertices):
            near = vertices[sketch.sees(vertices.min(axis=1), vertices.max(axis=1))]
            sketch.lines(near.take(_edges(body), axis=1), posed.colour)


def _edges(mesh: DistanceField | SkinnedBody) -> Array:
    if mesh not in _EDGES:
        _EDGES[mesh] = edges_of(mesh.triangles)
    return _EDGES[mesh]
