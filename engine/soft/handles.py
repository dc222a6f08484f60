"""What users hold of a soft body, or of a batch of them."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, read_only
from treadle.base.limits import MAX_LENGTH, MAX_WORLD_DEFORMABLES, MAX_WORLD_PARTICLES
from treadle.core.attribute import unit_quaternions
from treadle.core.runtime import DeviceSolver
from treadle.deformable.handles import DeformableBatch, DeformableHandle
from treadle.device.inputs import as_floats
from treadle.geometry.drawables import IN_WORLD
from treadle.geometry.meshes import Indices, checked_vertices, triangulate
from treadle.soft.attributes import ATTRIBUTES
from treadle.soft.cage import cook_cage
from treadle.soft.grid import MAX_RESOLUTION
from treadle.soft.model import SoftBodyModel
from treadle.soft.pacing import coarsened, default_frequency
from treadle.soft.typed import SoftBodyAttributes, SoftBodyBatchAttributes

Added = TypeVar("Added", bound="SoftHandle")


class SoftHandle(DeformableHandle):
    __slots__ = ()
    _exported = ("positions", "velocities", "normals")

    @property
    def triangles(self) -> Indices:
        """The given faces, as (m, 3) indices of `positions`."""
        return read_only(self._identity.model.triangles.view())

    @property
    def cell_count(self) -> int:
        """How many cells each body has. Its cost goes by this."""
        return len(self._identity.model.cage.corners)


class SoftBody(SoftHandle, SoftBodyAttributes):
    """An elastic solid, from `World.add_soft_body`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<SoftBody of {self.cell_count:,} cells>"


class SoftBodyBatch(SoftHandle, DeformableBatch[SoftBody], SoftBodyBatchAttributes):
    """Copies of one soft body, from `World.add_soft_bodies`. Its arrays have a leading axis."""

    __slots__ = ()
    _member = SoftBody

    def __repr__(self) -> str:
        return f"<SoftBodyBatch of {len(self):,} bodies of {self.cell_count:,} cells>"


def add_soft_bodies(
    kind: type[Added],
    solver: DeviceSolver[Any],
    mesh: tuple[ArrayLike, object],
    resolution: int | None,
    poses: Any,
    settings: Mapping[str, object],
) -> Added:
    """`poses` is None for one body."""
    ATTRIBUTES.check_keywords(settings)
    if resolution is not None:
        resolution = as_count("resolution", resolution, 1, MAX_RESOLUTION)
    vertices = checked_vertices(mesh[0])
    triangles = triangulate(mesh[1], vertices)[0].copy()
    shape = () if poses is None else (len(poses),)
    cage = cook_cage(vertices, triangles, resolution)
    if "max_frequency" not in settings:
        values = ATTRIBUTES.defaults(shape)
        values |= {name: ATTRIBUTES.checked(name, settings[name], shape) for name in values.keys() & settings}
        if resolution is None:
            cage = coarsened(cage, vertices, triangles, values.__getitem__)
        settings = {"max_frequency": default_frequency(cage, values.__getitem__), **settings}
    if shape and (points := shape[0] * (len(cage.points) + 8 * len(cage.nodes))) > MAX_WORLD_PARTICLES:
        raise ValueError(
            f"{shape[0]:,} soft bodies are too many: at most {shape[0] * MAX_WORLD_PARTICLES // points:,}"
        )
    return kind._add(
        solver, SoftBodyModel(vertices, triangles, cage, poses if shape else IN_WORLD), shape, settings
    )


def checked_poses(offsets: ArrayLike, rotations: ArrayLike | None) -> Any:
    places = as_floats("offsets", offsets, -MAX_LENGTH, MAX_LENGTH)
    if places.shape[1:] != (3,):
        raise ValueError(f"offsets must have shape (count, 3), not {places.shape}")
    as_count("the number of offsets", len(places), 1, MAX_WORLD_DEFORMABLES)
    turns = (
        IN_WORLD[0, 3:] if rotations is None else as_floats("rotations", rotations, -MAX_LENGTH, MAX_LENGTH)
    )
    if turns.shape not in ((4,), (len(places), 4)):
        raise ValueError(f"rotations must have shape (4,) or {(len(places), 4)}, not {turns.shape}")
    return np.column_stack(
        [places, np.broadcast_to(unit_quaternions("rotations", turns), (len(places), 4))]
    ).astype(float)
