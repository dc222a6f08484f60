"""Carries the body's weights over to a garment that has none."""

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.base.rotations import cross
from treadle.characters.dressing.sampling import units_of
from treadle.characters.dressing.sheet import Sheet
from treadle.cloth.layout import INFLUENCES

STRIDE = 3  # through the body's samples
LEAST_BLUR = 0.012  # of the body's size: about the distance between those samples
BLUR = 1.0
LEAST_WEIGHT = 0.02
ROWS_AT_ONCE = 256
LIMB_SHARE = 1.0


def transferred(sheet: Sheet, pins: Mask) -> Doubles:
    """With a column for every bone. Each particle takes a mean over the body, which favours the nearest parts.

    The looser the cloth, the wider that mean, so a skirt changes gradually from one leg to the other.
    """
    body, followed = sheet.body, followed_bones(sheet, pins)
    chosen = np.flatnonzero(followed[body.sample_bones])[::STRIDE]
    samples, weights = body.samples[chosen], np.zeros((len(chosen), len(followed)))
    heirs = np.arange(len(followed))
    for bone, parent in enumerate(body.parents):
        if parent >= 0 and not (followed[bone] and bone in body.fleshed):
            heirs[bone] = (
                heirs[parent] if body.descends[bone, body.fleshed].any() and not followed[bone] else bone
            )
        weights[:, heirs[bone]] += body.sample_weights[chosen, bone]
    carriers = {bone: np.flatnonzero(weights[:, bone]) for bone in np.flatnonzero(weights.any(axis=0))}
    blurs = np.square(LEAST_BLUR * body.size + BLUR * sheet.gaps)
    sums = np.zeros((len(sheet.points), len(followed)))
    for start in range(0, len(sums), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        away = sheet.points[rows, None] - samples
        nearness = blurs[rows, None] / (dots_of(away, away) + blurs[rows, None])
        nearness *= nearness * nearness
        for bone, columns in carriers.items():
            sums[rows, bone] = (nearness[:, columns] * weights[columns, bone]).sum(axis=1)
    return sums / sums.sum(axis=1, keepdims=True)


def followed_bones(sheet: Sheet, pins: Mask) -> Mask:
    """The trunk, and the limbs that the garment goes round or is fastened to."""
    body, points = sheet.body, sheet.samples.of(sheet.points)
    limbs_under = body.limbs[sheet.bones_under]
    worn = [bone for bone in body.fleshed if body.limbs[bone] < 0 or _goes_round(points, sheet, bone)]
    for bone in np.unique(sheet.bones_under[pins]).tolist():
        is_on_limb = limbs_under == body.limbs[bone]
        # A collar can be nearest to a large head, but nothing hangs from what is all above it.
        hangs = bone in body.fleshed and body.flesh(bone)[:, 1].mean() < sheet.points[pins, 1].max()
        if is_on_limb[pins].mean() > 0.75 and (hangs or is_on_limb.mean() > 0.5):
            worn.append(bone)
    return np.asarray(body.descends[worn or body.fleshed].any(axis=0))


def _goes_round(points: Array, sheet: Sheet, bone: int) -> bool:
    flesh, pivot = sheet.body.flesh(bone), sheet.body.pivots[bone]
    middle = flesh.mean(axis=0)
    axis = units_of(middle - pivot)
    across = units_of(cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    along, x, y = (dots_of(points - middle, each) for each in (axis, across, cross(axis, across)))
    is_level = np.abs(along) < lengths_of(middle - pivot)
    octants = 4 * (x > 0) + 2 * (y > 0) + (np.abs(x) > np.abs(y))
    return len(np.unique(octants[is_level])) >= 7


def strongest(weights: Array) -> tuple[Array, Doubles]:
    """As many as a skin takes. All lose as much as the next strongest, so that none ends abruptly."""
    weights = np.pad(weights, [(0, 0), (0, INFLUENCES)])
    order = np.argsort(-weights, axis=1, kind="stable")[:, : INFLUENCES + 1]
    kept = np.take_along_axis(weights, order, axis=1)
    kept = np.maximum(kept[:, :-1] - np.minimum(kept[:, -1:], kept[:, :1] / 2), 0)
    return order[:, :-1] * (kept > 0), kept / kept.sum(axis=1, keepdims=True)
