"""What holds a cloth's particles: pins, limits on their travel, and backstops."""

import numpy as np

from treadle.base.exact import lengths_of, units_of
from treadle.base.hints import Array
from treadle.cloth.sketching.posed import PosedCloths
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import CROSS, scaled_at

MOST_SPHERES = 4  # for each cloth: one around every particle would hide them all
AT_LIMIT = 0.01  # of the radius


def sketch_pins(sketch: Sketch, cloths: PosedCloths) -> None:
    pinnings = cloths.group.edits.pinnings[cloths.rows]
    size = min(sketch.size, 1.5 * cloths.cooked.spacing) / 4  # so that neighbours stay apart
    for pinning in dict.fromkeys(pinnings):
        alike = cloths.where(pinnings == pinning)
        pins = np.flatnonzero(pinning.pinned[cloths.cooked.particle_of_vertex[cloths.sources]])
        positions = alike.read(alike.group, "positions")
        points = alike.in_world(positions[alike.rows[:, None], alike.cooked.vertex_of_particle[pins]])
        slots = np.zeros(points.shape[:2], np.intp)
        if alike.group.edits.tracks["attachments"].capacity:
            rows, is_used = alike.track("attachments")
            slots[:] = rows[:, pins, 3] * is_used[:, pins]
        colours = np.where(slots > 0, Colour.ANCHORED_PIN, Colour.PIN).ravel()
        sketch.lines(scaled_at(CROSS, points.reshape(-1, 3), size), colours)
        if slots.any() and sketch.scenery is not None:
            sketch.between(points[slots > 0], sketch.scenery.positions(slots[slots > 0]), Colour.ANCHORED_PIN)


def sketch_travel(sketch: Sketch, cloths: PosedCloths) -> None:
    cooked = cloths.cooked
    firsts = cloths.sources
    for skin, wearers in cloths.by_skin():
        if skin.travel is None and skin.backstop is None:
            continue
        influences = skin.bone_indices[firsts], skin.weights[firsts]
        homes = wearers.skinned(cooked.points, *influences)
        if skin.travel is not None:
            _sketch_leashes(sketch, wearers, homes, skin.travel[firsts])
        if skin.backstop is not None:
            normals = units_of(wearers.skinned(cooked.normals(), *influences, are_points=False))
            stops, depths = homes - skin.backstop[firsts, None] * normals, skin.backstop[firsts]
            links = cooked.links.pairs[cooked.links.span("stretch")]
            is_in_reach = depths <= _size_of(cloths)
            sketch.lines(stops.take(links[is_in_reach[links].all(axis=1)], axis=1), Colour.BACKSTOP)
    if len((held := cloths.having("motion_constraints")).rows):
        spheres, _ = held.track("motion_constraints")
        _sketch_leashes(sketch, held, held.in_world(spheres[..., :3]), spheres[..., 3])
    if len((held := cloths.having("separation_constraints")).rows):
        spheres, _ = held.track("separation_constraints")
        centres, radii = held.in_world(spheres[..., :3]), spheres[..., 3]
        _sketch_some_spheres(sketch, centres, radii, radii > 0, Colour.BACKSTOP)
        presses = (lengths_of(held.points - centres) <= (1 + AT_LIMIT) * radii) & (radii > 0)
        sketch.normals(held.points[presses], units_of((held.points - centres)[presses]), Colour.AT_LIMIT)


def _size_of(cloths: PosedCloths) -> float:
    """A limit that is further off than this stands for none."""
    return 2 * float(lengths_of(np.ptp(cloths.cooked.points, axis=0)))


def _sketch_leashes(sketch: Sketch, cloths: PosedCloths, homes: Array, given: Array) -> None:
    """A line from the centre of each particle's sphere to the particle."""
    scale, bias = (
        cloths.setting(name).astype(np.float32)[:, None] for name in ("motion_scale", "motion_bias")
    )
    radii, distances = np.maximum(given * scale + bias, 0), lengths_of(cloths.points - homes)
    is_at_limit = distances >= (1 - AT_LIMIT) * radii
    colours = np.where(is_at_limit, np.uint32(Colour.AT_LIMIT), np.uint32(Colour.LIMIT))
    is_limited = is_at_limit | (radii <= _size_of(cloths))
    if is_limited.all():
        sketch.between(homes, cloths.points, colours)
    else:
        sketch.between(homes[is_limited], cloths.points[is_limited], colours[is_limited])
    _sketch_some_spheres(sketch, homes, radii, is_limited & (radii > 0), Colour.LIMIT)


def _sketch_some_spheres(sketch: Sketch, centres: Array, radii: Array, shown: Array, colour: Colour) -> None:
    particles = np.flatnonzero(shown.any(axis=0))
    some = particles[np.linspace(0, len(particles) - 1, min(len(particles), MOST_SPHERES)).astype(np.intp)]
    sketch.spheres(centres[:, some][shown[:, some]], radii[:, some][shown[:, some]], colour)
