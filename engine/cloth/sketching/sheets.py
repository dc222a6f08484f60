"""The state of the cloth itself: its strain, its crossings and its sleep."""

import numpy as np

from treadle.base.exact import lengths_of
from treadle.cloth.crossings import crossed_edges
from treadle.cloth.sketching.neighbours import Neighbours
from treadle.cloth.sketching.posed import PosedCloths
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import placed

FULL_STRAIN = 0.1  # at which a link has the colour of either end of the ramp
SHADES = 32  # on each side of none
_STOPS = (
    np.array([Colour.COMPRESSED, Colour.UNSTRAINED, Colour.STRETCHED], ">u4").view(np.uint8).reshape(3, 4)
)
_CHANNELS = [np.interp(np.arange(2 * SHADES + 1), (0, SHADES, 2 * SHADES), channel) for channel in _STOPS.T]
RAMP = np.column_stack(_CHANNELS).round().astype(np.uint8).view(">u4")[:, 0]


def sketch_strain(sketch: Sketch, cloths: PosedCloths) -> None:
    span = cloths.cooked.links.span("stretch")
    links, scales = cloths.cooked.links.pairs[span], cloths.setting("rest_scale").astype(np.float32)
    # From the local positions, which lose no digits far from the origin.
    lengths = lengths_of(cloths.local.take(links[:, 0], axis=1) - cloths.local.take(links[:, 1], axis=1))
    strains = lengths / (cloths.cooked.rest_lengths[span] * scales[:, None]) - 1
    shades = (strains * (SHADES / FULL_STRAIN) + (SHADES + 0.5)).clip(0, 2 * SHADES).astype(np.uint8)
    sketch.lines(cloths.points.take(links, axis=1), RAMP.take(shades))


def sketch_sleep(sketch: Sketch, cloths: PosedCloths) -> None:
    if len((sleepers := cloths.where(cloths.status["asleep"] != 0)).rows):
        links = cloths.cooked.links.pairs[cloths.cooked.links.span("stretch")]
        sketch.lines(sleepers.points.take(links, axis=1), Colour.ASLEEP)


def sketch_crossings(sketch: Sketch, cloths: PosedCloths, neighbours: Neighbours) -> None:
    groups, with_theirs = neighbours.of(cloths), sketch.only is not None  # or else each draws its own
    for row, pose in zip(cloths.rows.tolist(), cloths.poses, strict=True):
        for points, edges, counts in crossed_edges(cloths.group, row, groups, cloths.read, with_theirs):
            if counts.any():
                sketch.lines(placed(points[edges[counts > 0]], pose[None]), Colour.CROSSING)
