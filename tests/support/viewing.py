"""Small scenes for the viewer, and what its window shows."""

import numpy as np

from support.pictures import colour_shares
from treadle import Fabric

SIZE = (480, 400)
STATUS, SCENE, HELP = (0, 0, 480, 60), (0, 60, 480, 325), (0, 325, 480, 400)


def banner(world):
    return world.add_cloth(Fabric.grid(8, 8, plane="xy", pinned="top"), drag=0)


def cape(world):
    return world.add_cloth(Fabric.grid(8, 8, pinned="back"), spheres=[(0, -0.55, 0.3, 0.2)])


def scene(player):
    return np.asarray(player.screenshot().crop(SCENE), int)


def shares(player):
    return colour_shares(player.screenshot().crop(SCENE))


def ink(player, box):
    return (np.asarray(player.screenshot().crop(box)).max(axis=2) < 90).sum()


def red_columns(player):
    red, green, _ = scene(player).transpose(2, 0, 1)
    return (red > 2 * green).any(axis=0)


def red(player):
    """The window's pixels, as (n, 2) x and y, that show the front of the first cloth."""
    reds, greens, _ = scene(player).transpose(2, 0, 1)
    return np.argwhere(reds > 2 * greens)[:, ::-1] + SCENE[:2]


def coloured(player):
    """Likewise, for all that is not grey."""
    return np.argwhere(np.ptp(scene(player), axis=2) > 45)[:, ::-1] + SCENE[:2]
