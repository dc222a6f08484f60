"""Reads the studio's pictures."""

import numpy as np


def colour_shares(picture):
    """How much shows a cloth's front (red) and back (gold), a second cloth (violet) and colliders (blue)."""
    red, green, blue = np.asarray(picture.convert("RGB"), float).transpose(2, 0, 1)
    warm = red > 1.5 * blue
    masks = {
        "red": warm & (red > 1.6 * green) & (green < 1.3 * blue + 20),
        "gold": warm & (green > 2 * blue),
        "violet": (blue > 1.5 * red) & (red > 1.2 * green),
        "blue": (blue > 2 * red) & (green > red),
    }
    return {name: mask.mean() for name, mask in masks.items()}
