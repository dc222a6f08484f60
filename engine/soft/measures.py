"""What is worked out on the host when it is read."""

from collections.abc import Callable

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.soft.model import SoftBodyModel
from treadle.soft.pacing import needed_frequency

Read = Callable[[str], Array]  # an array of some bodies, by its name


def nodes_of(model: SoftBodyModel, read: Read) -> tuple[Doubles, Doubles]:
    """Positions and velocities. They take the affine part of an edit that no frame has applied yet."""
    parts, count = model.parts(), model.point_count
    nodes = model.nodes_in(read("node_motion"))
    for values, name, flag in zip(nodes, ("positions", "velocities"), ("is_moved", "is_pushed"), strict=True):
        if (edited := read(flag)[:, 0] != 0).any():
            changes = read(name)[edited] - embedded(model, values[edited], slice(0, count))
            arms = parts["nodes"][:, :3] - parts["rest_vertices"].mean(axis=0, dtype=float)
            mean = changes.mean(axis=1, keepdims=True)
            values[edited] += mean + arms @ (parts["fits"][:, :3].T @ (changes - mean))
    return nodes


def embedded(model: SoftBodyModel, values: Doubles, points: slice) -> Doubles:
    """The nodes' `values` at some of the vertices and the hide's points."""
    own = model.parts()["embeddings"][points]
    corners = values[:, model.cage.corners[own["cell"]]]
    for axis in range(3):
        low, high = corners[:, :, ::2], corners[:, :, 1::2]
        corners = low + (high - low) * own["at"][:, axis, None, None]
    return corners[:, :, 0]


def _mean(model: SoftBodyModel, values: Doubles) -> Doubles:
    return np.asarray((values * model.shares[:, None]).sum(axis=1) / model.shares.sum())


def _effective_modulus(model: SoftBodyModel, read: Read) -> Doubles:
    frequency = np.maximum(read("max_frequency"), read("frequency")).astype(float)
    share = np.square(frequency / needed_frequency(model.cage, read))
    return np.asarray(read("youngs_modulus") * np.minimum(share, 1))


MEASURES: dict[str, Callable[[SoftBodyModel, Read], Doubles]] = {
    "mass": lambda model, read: read("density").astype(float) * model.volume,
    "centre_of_mass": lambda model, read: _mean(model, nodes_of(model, read)[0]),
    "velocity": lambda model, read: _mean(model, nodes_of(model, read)[1]),
    "effective_modulus": _effective_modulus,
}
