"""Attaching points to a bone, or tying them to the vertices of another item."""

from typing import Any

import numpy as np

from treadle.base.checks import as_choice, as_count
from treadle.base.hints import Array, Mask
from treadle.core.runtime import Runtime
from treadle.deformable.simulation import DeformableSimulation
from treadle.device.inputs import as_array
from treadle.geometry.nearest import nearest_on_mesh


def attach_to_item(item: Any, holder: Any, points: Mask, vertices: object, bone: object) -> None:
    """`holder` is a character, or has vertices."""
    holder._check_in(item._solver.runtime)
    if holder._shape:
        raise TypeError(f"holder must be one item, such as a batch's [0], not {holder!r}")
    identity, member = holder._identity, holder._rows.start
    if names := identity.bone_names:
        if vertices is not None or bone is None:
            raise TypeError("a character holds by a bone, and a garment of its by vertices")
        number = names.index(as_choice("bone", bone, names)) if isinstance(bone, str) else bone
        item._edit("attach_to_bone", points, (identity, member, as_count("bone", number, 0, len(names) - 1)))
        return
    if bone is not None:
        raise TypeError(f"only a Character has a bone, and holder is {holder!r}")

    def tie(simulation: Any) -> None:
        places = holder.world_positions[: identity.vertex_count]  # not those from tears, which a reset mends
        own = item._fetch("positions")[points]
        chosen = _nearest(own, places) if vertices is None else _checked(vertices, len(own), len(places))
        members, indices = np.nonzero(points)
        if (
            identity is item._identity
            and ((members + item._rows.start == member) & (indices == chosen)).any()
        ):
            raise ValueError("a point cannot be tied to itself: name other vertices")
        simulation.tie(item._identity, item._rows, points, (identity, member, chosen))

    item._solver.use(tie)


def share_bodies(runtime: Runtime, identity: object) -> None:
    """After that item was attached. A point that is tied to one that a body holds joins it on that body.

    The tie would pull the body late, and against the other's tether.
    """
    simulations = [each.simulation for each in runtime.solvers.values()]
    owners = [each for each in simulations if isinstance(each, DeformableSimulation)]
    changed = [identity]
    for each in changed:
        for owner in owners:
            for tied, holder in owner.ties_with(each):
                groups = [other.groups[holder] for other in owners if holder in other.groups]
                if groups and owner.join_on_bodies(tied, groups[0]):
                    changed.append(tied.identity)


def _nearest(points: Array, places: Array) -> Array:
    alone = np.repeat(np.arange(len(places), dtype=np.int32), 3).reshape(-1, 3)
    return nearest_on_mesh(points.astype(float), places.astype(float), alone)[0]


def _checked(vertices: object, points: int, count: int) -> Array:
    array = as_array("vertices", vertices, "iu", "indices of the holder's vertices").ravel()
    if len(array) not in (1, points):
        raise ValueError(
            f"vertices must have one index, or one for each of the {points:,} points, not {len(array):,}"
        )
    if not -count <= array.min() <= array.max() < count:
        worst = array.max() if array.max() >= count else array.min()
        raise ValueError(f"vertices has the index {worst}, but the holder was added with {count:,}")
    return np.broadcast_to(array.astype(np.int64) % count, points)
