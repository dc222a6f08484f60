"""How one garment is tied to one body."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.base.limits import MAX_LENGTH
from treadle.characters.dressing import tuning
from treadle.characters.dressing.body import Body
from treadle.characters.dressing.capsules import cleared
from treadle.characters.dressing.garments import Garment
from treadle.characters.dressing.pins import distances_from, paint_of, pins_by_shape
from treadle.characters.dressing.sheet import Sheet, nearest_places
from treadle.characters.dressing.weights import strongest, transferred
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.cooking.pins import particle_mask
from treadle.cloth.fabric import Fabric
from treadle.cloth.skin import Skin
from treadle.device.inputs import as_float, as_floats

# Shares of the body's size.
TOUCHING = 0.02  # between garments
HANGING = 0.08  # from a garment's pins


class Fit:
    """What the user has chosen, and a choice for all the rest. Its arrays are by particle."""

    def __init__(self, garment: Garment, body: Body) -> None:
        choices = garment.choices
        self.sheet = sheet = Sheet(garment.source, choices.get("spacing"), body)
        paint, pins = paint_of(sheet, choices.get("painted")), _given_pins(sheet, choices.get("pinned"))
        if pins is None:
            pins = pins_by_shape(sheet) if paint is None else paint[0]
        self.fabric, self.distances = sheet.pinned_at(pins), distances_from(pins, sheet)
        self.weights = _weights(sheet, choices, pins)

        travel = _given_lengths(sheet, choices, "travel", 0)
        chosen = tuning.travel_of(sheet, pins, self.distances)
        chosen = chosen if paint is None else paint[1] * chosen.max()
        self.travel = chosen if travel is None else travel
        self.radius = as_float("backstop_radius", choices.get("backstop_radius", body.size), 0, MAX_LENGTH)
        backstop = _given_lengths(sheet, choices, "backstop", -MAX_LENGTH)
        if backstop is None:
            backstop = tuning.backstop_of(sheet, self.weights)
        # Where the faces are wound inwards, this puts the sphere in front of them.
        self.backstop = np.where(sheet.faces_outwards, backstop, -backstop - 2 * self.radius)

        self._colliders: dict[str, Any] = (
            {"body": body} if body.solid and choices.get("collider") == "body" else {}
        )
        if "capsules" in choices:
            given = Skin([[0]], [[1]], capsules=choices["capsules"], capsule_bones=choices["capsule_bones"])
            _check_bones("capsule_bones", given.capsule_bones, body)
            self._colliders |= {"capsules": given.capsules, "capsule_bones": given.capsule_bones}

    def skin(self, thickness: float, layers: tuple["Fit", ...]) -> Skin:
        """`layers` are all the garments that may touch it, with itself, or none."""
        by_vertex = self.sheet.by_vertex
        bones, weights = map(by_vertex, strongest(self.weights))
        return Skin(
            bones,
            weights,
            travel=by_vertex(self.travel),
            backstop=by_vertex(self.backstop),
            backstop_radius=self.radius,
            **(self._colliders or self._capsules(thickness)),
            **(_shared_probes(layers) if layers else {}),
        )

    def _capsules(self, thickness: float) -> dict[str, Any]:
        """Those that the garment can touch, each clear of its rest shape."""
        sheet, body, reaches = self.sheet, self.sheet.body, self.travel + thickness
        if not body.solid:
            return {}
        for bone in np.flatnonzero(self.weights.any(axis=0) & (body.limbs >= 0)):
            reaches += 2 * self.weights[:, bone] * lengths_of(sheet.points - body.pivots[body.limbs[bone]])
        capsules, bones = body.capsules
        near = body.can_reach(capsules, bones, sheet.points, reaches)
        points = np.concatenate([sheet.points, sheet.samples])
        clear = np.array([cleared(each, points, thickness) for each in capsules[near]]).reshape(-1, 2, 4)
        is_left = (clear[..., 3] > 0).all(axis=1)
        return {"capsules": clear[is_left], "capsule_bones": bones[near][is_left]}

    def can_meet(self, other: "Fit") -> bool:
        """By their travel. Limbs can bring others together too, but those do not lie on each other."""
        places = nearest_places(self.sheet.points, other.sheet.points, other.sheet.triangles)
        gaps = lengths_of(self.sheet.points - places.of(other.sheet.points))
        return bool((gaps < self.travel + places.of(other.travel) + TOUCHING * self.sheet.body.size).any())

    def is_fastened_under(self, other: "Fit") -> bool:
        """Whether the other hangs over its pins, as a cape does over a skirt's waist."""
        pins = self.fabric._cooked.pinning.pinned
        if not pins.any():
            return False
        places = nearest_places(self.sheet.points[pins], other.sheet.points, other.sheet.triangles)
        to_other = units_of(places.of(other.sheet.points) - self.sheet.points[pins])
        is_over = dots_of(to_other, units_of(places.of(other.sheet.offsets))) > 0.8
        return bool(np.mean(is_over & (places.of(other.distances) > HANGING * self.sheet.body.size)) > 0.1)


def _shared_probes(layers: tuple[Fit, ...]) -> dict[str, Any]:
    """From the garments that hang nearest to the skeleton's root, and furthest from it."""
    probes = [
        Skin(*map(fit.sheet.by_vertex, strongest(fit.weights)))._own_probes(fit.fabric._cooked)
        for fit in layers
    ]
    probes.sort(key=lambda probe: int(probe[1][0]))  # parents come first
    (points, bones), (far_points, far_bones) = probes[0], probes[-1]
    return {"probes": [points[0], far_points[1]], "probe_bones": [bones[0], far_bones[1]]}


def _given_pins(sheet: Sheet, pinned: object) -> Mask | None:
    source, count = sheet.source, len(sheet.source.vertices)
    if isinstance(pinned, str):
        return sheet.cooked.pins(pinned)
    if pinned is not None:
        return sheet.marked(particle_mask("pinned", pinned, np.arange(count, dtype=np.int32), count))
    return sheet.marked(source.pinned) if isinstance(source, Fabric) and source.pinned.any() else None


def _given_lengths(sheet: Sheet, choices: dict[str, Any], name: str, low: float) -> Doubles | None:
    if name not in choices:
        return None
    values, count = as_floats(name, choices[name], low, MAX_LENGTH), len(sheet.source.vertices)
    if values.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one value or one for each of {count:,} vertices, not of shape {values.shape}"
        )
    return sheet.on_source.of(values) if values.ndim else np.full(len(sheet.points), values)


def _weights(sheet: Sheet, choices: dict[str, Any], pins: Mask) -> Doubles:
    own: RigMesh | Skin
    if "weights" in choices:
        own, count = Skin(choices["bone_indices"], choices["weights"]), len(sheet.source.vertices)
        if len(own.weights) != count:
            raise ValueError(
                f"weights must have a row for each of {count:,} vertices, not {len(own.weights):,}"
            )
        _check_bones("bone_indices", own.bone_indices, sheet.body)
    elif isinstance(sheet.source, RigMesh) and sheet.body.moves_with(sheet.source):
        own = sheet.source
    else:
        return transferred(sheet, pins if pins.any() else pins_by_shape(sheet))
    return sheet.on_source.weights_of(own.bone_indices, own.weights, len(sheet.body.parents))


def _check_bones(name: str, indices: Array, body: Body) -> None:
    if indices.max(initial=0) >= len(body.parents):
        raise ValueError(f"{name} has bone {indices.max()}, but the rig has only {len(body.parents)} bones")
