"""Picks debug geometry apart by its colours."""

import numpy as np


def lines_of(geometry, colour):
    return geometry.lines[geometry.line_colours.view(">u4")[:, 0] == colour].astype(float)


def ends_of(geometry, colour):
    return lines_of(geometry, colour).reshape(-1, 3)


def normals_of(geometry, colour, size=0.1):
    """The starts and directions of the lines that are as long as a normal."""
    lines = lines_of(geometry, colour)
    spans = (lines[:, 1] - lines[:, 0]) / size
    is_normal = np.isclose(np.linalg.norm(spans, axis=1), 1, atol=1e-3)
    return lines[is_normal, 0], spans[is_normal]


def has_points(points, wanted, within=1e-4):
    apart = np.linalg.norm(np.reshape(points, (-1, 1, 3)) - np.reshape(wanted, (-1, 3)), axis=-1)
    return bool((apart.min(axis=0) < within).all())
