"""The points and normals that the solver used in the last step."""

import numpy as np

from treadle.geometry.sketch import Colour, Sketch
from treadle.rigid.contacts import in_world, remains
from treadle.rigid.frames import RigidFrames
from treadle.rigid.layout import MANIFOLD_POINTS
from treadle.rigid.sketching.posed import PosedBodies

TOUCHING_GAP = 0.01  # of the body's size: a point that is further off and bears nothing is only foreseen


def sketch_contacts(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies) -> None:
    pairs = rigid.results.manifolds(rigid.frames)
    is_kept = (pairs["touching"] != 0) & (pairs["count"] > 0)
    is_kept &= remains(rigid, pairs["a"], pairs["a_id"]) & remains(rigid, pairs["b"], pairs["b_id"])
    a, b = pairs["a"][is_kept], pairs["b"][is_kept]
    is_wanted = (bodies.is_chosen[a] | bodies.is_chosen[b]) & bodies.is_in_region[a]  # the points are on a
    is_kept[is_kept] = is_wanted & bodies.is_active[a] & bodies.is_active[b]
    if not is_kept.any():
        return
    pairs = pairs[is_kept]
    touches = (pairs["points"][..., 3] > 0) | (pairs["gaps"] <= TOUCHING_GAP * bodies.sizes[pairs["a"], None])
    rows, places = np.nonzero(touches & (np.arange(MANIFOLD_POINTS) < pairs["count"][:, None]))
    own = np.zeros((len(pairs), MANIFOLD_POINTS, 3))  # unused places may hold anything
    own[rows, places] = pairs["points"][rows, places, :3]
    colours = np.where(rigid.all_flags("asleep")[pairs["a"]], Colour.RESTING_CONTACT, Colour.CONTACT)[rows]
    points = in_world(rigid, pairs["a"], own)[rows, places]
    sketch.normals(points, pairs["normal"][rows], colours)
    sketch.crosses(points, colours)
