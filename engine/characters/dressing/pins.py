"""Where a garment is fastened: as it is painted, or else as its shape suggests."""

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.characters.dressing.sheet import Sheet
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import find_pieces, nearest_pins

BLACK, BRIGHT = 0.01, 0.25  # of the red channel
LEAST_CORRELATION = 0.6  # between paint and the distance from its pins
# Shares of the body's size.
TOUCHING, SHOULDER_DEPTH, WITHIN_REACH = 0.025, 0.07, 0.08


def distances_from(pins: Mask, sheet: Sheet) -> Doubles:
    """Along the cloth. A piece with no pin is measured from where it would be fastened."""
    is_loose = ~np.isin(sheet.pieces, sheet.pieces[pins])
    if is_loose.any():
        pins = pins | (is_loose & pins_by_shape(sheet))
    return np.nan_to_num(nearest_pins(sheet.points, sheet.triangles, pins)[1], posinf=0.0)


def paint_of(sheet: Sheet, painted: bool | None) -> tuple[Mask, Doubles] | None:
    """The pins, and each particle's share of the most travel. With `painted` None, it judges the colours."""
    colours = sheet.source.colours if isinstance(sheet.source, RigMesh) else None
    if colours is None or painted is False:
        if painted:
            raise ValueError("painted is True, but the garment has no vertex colours")
        return None
    pins, reds = sheet.marked(colours[:, 0] <= BLACK), sheet.on_source.of(colours[:, 0]).clip(0, 1)
    return (pins, reds) if painted or _is_paint(colours, pins, reds, sheet) else None


def _is_paint(colours: Array, pins: Mask, reds: Doubles, sheet: Sheet) -> bool:
    """Tints change hue or are never black. Baked shading is darkest in folds, or low down."""
    is_plain = all(
        min(np.ptp(each), np.abs(each - colours[:, 0]).max()) <= 2 * BLACK for each in colours.T[1:3]
    )
    if not is_plain or not pins.any() or pins.all() or reds.max() < BRIGHT:
        return False
    fastened, distances = pins_by_shape(sheet), distances_from(pins, sheet)
    depths = distances_from(fastened, sheet)
    if (
        np.mean(distances[fastened] < 2 * sheet.cooked.spacing) < 0.25
        or depths[pins].max() > 0.85 * depths.max()
    ):
        return False
    # Paint may reach white at any distance, so each of several is tried.
    ramps = (np.minimum(distances, share * distances.max()) for share in (0.01, 0.1, 0.3, 1))
    return max(_correlation(ramp, reds) for ramp in ramps) > LEAST_CORRELATION


def _correlation(a: Array, b: Array) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float((a * b).sum() / max(np.sqrt((a * a).sum() * (b * b).sum()), np.finfo(float).tiny))


def pins_by_shape(sheet: Sheet) -> Mask:
    mesh, count = HalfEdges(sheet.triangles), len(sheet.points)
    edges = np.column_stack([mesh.tail, mesh.head])[mesh.hinge_counts == 0]
    labels, on_edge = find_pieces(edges, count), np.unique(edges)
    openings = [on_edge[labels[on_edge] == label] for label in np.unique(labels[on_edge])]
    pins, top = np.zeros(count, bool), sheet.cooked.pins("top")
    for piece in np.unique(sheet.pieces[sheet.triangles]):
        own = [each for each in openings if sheet.pieces[each[0]] == piece]
        pins[_pins_of_piece(sheet, sheet.pieces == piece, own, top)] = True
    return pins


def _pins_of_piece(sheet: Sheet, piece: Mask, openings: list[Array], top: Mask) -> Array:
    body, heights = sheet.body, sheet.points[:, 1]
    limbs = body.limbs[sheet.bones_under]
    limb = int(np.bincount(limbs[piece] + 1).argmax()) - 1
    is_on_one_limb = np.mean(limbs[piece] == limb) > 0.7 and np.mean(np.isin(limbs[piece], (-1, limb))) > 0.95
    if limb >= 0 and is_on_one_limb and len(openings) > 1:  # a sleeve hangs from its end nearer the trunk
        return min(openings, key=lambda each: lengths_of(sheet.points[each] - body.pivots[limb]).mean())
    highest, lowest = heights[piece].max(), heights[piece].min()
    pins = top & piece
    pins &= sheet.gaps <= sheet.gaps[pins].min() + WITHIN_REACH * body.size
    if len(openings) > 1:  # a waist or a neckline is fastened all round
        upper = max(openings, key=lambda each: heights[each].max())
        if heights[upper].min() > highest - (highest - lowest) / 3 and pins[upper].any():
            pins[upper] = True
    rests = (sheet.gaps < TOUCHING * body.size) & (sheet.is_inside | (sheet.offsets[:, 1] > 0.6 * sheet.gaps))
    return np.flatnonzero(
        pins | (piece & rests & (limbs < 0) & (heights > highest - SHOULDER_DEPTH * body.size))
    )
