"""Carries the body's weights over to a garment that has none."""

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.characters.dressing.sheet import Sheet
from treadle.cloth.layout import INFLUENCES

STRIDE = 3  # through the body's samples
LEAST_BLUR = 0.012  # of the body's size: about the distance between those samples
LOOSE = 0.25  # likewise: cloth that is so far off follows its pins as much as the flesh
BLUR = 1.6  # in gaps from the body
ROWS_AT_ONCE = 256


def transferred(sheet: Sheet, pins: Mask) -> Doubles:
    """With a column for every bone. Each particle takes a mean over the flesh, which favours the nearest.

    The looser the cloth, the wider that mean, so a skirt changes gradually from one leg to the other.
    """
    body, sums = sheet.body, np.zeros((len(sheet.points), len(sheet.body.parents)))
    blurs = np.square(LEAST_BLUR * body.size + BLUR * sheet.gaps)
    for bone in _followed_bones(sheet, pins):
        weights = body.sample_weights[:, body.owners == bone].sum(axis=1)
        chosen = np.flatnonzero(weights)[::STRIDE]
        for start in range(0, len(sums), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            away = sheet.points[rows, None] - body.samples[chosen]
            nearness = blurs[rows, None] / (dots_of(away, away) + blurs[rows, None])
            sums[rows, bone] = (nearness * nearness * nearness * weights[chosen]).sum(axis=1)
    weights = sums / sums.sum(axis=1, keepdims=True)
    # A thigh that twists would fold a wide skirt over itself.
    looseness = np.square(sheet.gaps) / (np.square(sheet.gaps) + np.square(LOOSE * body.size))
    for piece in np.unique(sheet.pieces[pins]):
        held, free = (sheet.pieces == piece) & pins, (sheet.pieces == piece) & ~pins
        weights[free] += looseness[free, None] * (weights[held].mean(axis=0) - weights[free])
    return np.asarray(weights)


def _followed_bones(sheet: Sheet, pins: Mask) -> list[int]:
    """Those that the garment goes round or is fastened to. A cape lies on an arm, but does not follow it."""
    body, followed = sheet.body, set(sheet.enclosed)
    for piece in np.unique(sheet.pieces[pins]):
        own = sheet.pieces == piece
        limbs, top = body.limbs[sheet.bones_under[own]], sheet.points[own, 1].max()
        for bone in set(sheet.bones_under[own & pins].tolist()) & set(body.fleshed):
            limb = body.limbs[bone]
            # A collar can be nearest to a large head, but nothing hangs from what is mostly above it.
            hangs = body.flesh(bone)[:, 1].mean() < top or np.mean(limbs == limb) > 0.5
            is_fastened = limb < 0 or (hangs and np.mean(limbs[pins[own]] == limb) > 0.75)
            followed.add(
                bone if is_fastened or body.parents[limb] < 0 else int(body.owners[body.parents[limb]])
            )
    return sorted(followed & set(body.fleshed)) or body.fleshed


def strongest(weights: Array) -> tuple[Array, Doubles]:
    """As many as a skin takes. All lose as much as the next strongest, so that none ends abruptly."""
    weights = np.pad(weights, [(0, 0), (0, INFLUENCES)])
    order = np.argsort(-weights, axis=1, kind="stable")[:, : INFLUENCES + 1]
    kept = np.take_along_axis(weights, order, axis=1)
    kept = np.maximum(kept[:, :-1] - np.minimum(kept[:, -1:], kept[:, :1] / 2), 0)
    return order[:, :-1] * (kept > 0), kept / kept.sum(axis=1, keepdims=True)
