"""The debug geometry of soft bodies."""

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array
from treadle.deformable.group import Group
from treadle.geometry.sketch import Colour, Sketch
from treadle.soft.measures import Read, embedded, nodes_of

EDGES = np.array([(corner, corner | bit) for bit in (1, 2, 4) for corner in range(8) if not corner & bit])
STRAINED = 0.05


def sketch_group(sketch: Sketch, group: Group, read: Read) -> None:
    """`shapes` is the hide, and `strain` the cage."""
    if not sketch.wants("shapes", "sleep", "strain", "pins"):
        return
    low, high = read("bounds").transpose(1, 0, 2)
    shown, model = sketch.rows_of(group.identity, group.count) & sketch.sees(low, high), group.model
    if not shown.any():
        return
    sketch.note_extent(low[shown], high[shown])
    nodes = np.nan_to_num(nodes_of(model, lambda name: read(name)[shown])[0])
    asleep = read("asleep")[shown] & sketch.wants("sleep")
    outlined = asleep | sketch.wants("shapes")
    edges = _each_once(model.cage.hide_faces[:, [(0, 1), (1, 2), (2, 0)]])
    hide = embedded(model, nodes[outlined], slice(model.point_count, None))
    sketch.lines(hide[:, edges], np.where(asleep[outlined], Colour.ASLEEP, Colour.DYNAMIC))
    if sketch.wants("strain"):
        edges, rest = _each_once(model.cage.corners[:, EDGES]), model.parts()["nodes"][:, :3]
        strains = _lengths(nodes[:, edges]) / _lengths(rest[edges]) - 1
        colours = np.where(strains < -STRAINED, Colour.COMPRESSED, Colour.UNSTRAINED)
        sketch.lines(nodes[:, edges], np.where(strains > STRAINED, Colour.STRETCHED, colours))
    if sketch.wants("pins"):
        sketch.crosses(read("positions")[read("pinned") & shown[:, None]], Colour.PIN)


def _each_once(edges: Array) -> Array:
    return np.unique(np.sort(edges.reshape(-1, 2), axis=1), axis=0)


def _lengths(ends: Array) -> Array:
    return np.asarray(lengths_of(ends[..., 1, :] - ends[..., 0, :]))
