"""The debug geometry of cloths, and of their colliders."""

from collections.abc import Mapping
from functools import cache

from treadle.cloth.crossings import Read
from treadle.cloth.group import Group
from treadle.cloth.shared import Shared
from treadle.cloth.sketching.colliders import own_colliders, shared_colliders, sketch_colliders
from treadle.cloth.sketching.contacts import sketch_contacts, sketch_touching_cloths
from treadle.cloth.sketching.guides import sketch_pins, sketch_travel
from treadle.cloth.sketching.neighbours import Neighbours
from treadle.cloth.sketching.posed import PosedCloths
from treadle.cloth.sketching.sheets import sketch_crossings, sketch_sleep, sketch_strain
from treadle.cloth.state import ClothIdentity
from treadle.geometry.sketch import Sketch

BY_KIND = {"pins": sketch_pins, "travel": sketch_travel, "strain": sketch_strain, "sleep": sketch_sleep}


def sketch_cloths(sketch: Sketch, groups: Mapping[ClothIdentity, Group], shared: Shared, read: Read) -> None:
    if not sketch.wants("shapes", "colliders", "contacts", "crossings", *BY_KIND):  # planes need their extent
        return
    read = cache(read)
    neighbours = Neighbours(list(groups.values()), read, shared.get("cloth_collision_distance"))
    world = shared_colliders(shared.colliders) if sketch.wants("colliders", "contacts") else None
    drawn: set[object] = set()
    for identity, group in groups.items():
        chosen = sketch.rows_of(identity, group.count)
        if not chosen.any():
            continue
        cloths = PosedCloths.of(group, chosen, read)
        sketch.note_extent(*cloths.bounds)
        if sketch.wants("colliders") and len(cloths.rows):  # they may be in the region though it is not
            for colliders in own_colliders(cloths):
                sketch_colliders(sketch, colliders, drawn)
        for alike in cloths.where(sketch.sees(*cloths.bounds)).by_mesh():
            for kind, draw in BY_KIND.items():
                if sketch.wants(kind):
                    draw(sketch, alike)
            if world is not None and sketch.wants("contacts"):
                sketch_contacts(sketch, alike, world)
                sketch_touching_cloths(sketch, alike, neighbours)
            if sketch.wants("crossings"):
                sketch_crossings(sketch, alike, neighbours)
    if world is not None and sketch.wants("colliders") and sketch.only is None:
        world.subject = sketch.subject()
        sketch_colliders(sketch, world, drawn)
