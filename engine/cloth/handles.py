"""The objects through which users read and change cloths."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.checks import read_only
from treadle.cloth.fabric import Fabric

if TYPE_CHECKING:
    from treadle.cloth.group import Group
    from treadle.cloth.solver import ClothSolver

Floats = NDArray[np.float32]
One = TypeVar("One")


class Attribute(Generic[One]):
    """A setting or a list of colliders: `One` on a cloth, and with a leading axis on a batch."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, handle: None, owner: type) -> Self: ...
    @overload
    def __get__(self, handle: Cloth, owner: type) -> One: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> NDArray[Any]: ...
    def __get__(self, handle: Handle | None, owner: type) -> Any:
        if handle is None:
            return self
        values = handle._shaped(read_only(handle._solver.get(handle._group, self._name, handle._cloths)))
        return values if values.ndim else values.item()

    def __set__(self, handle: Handle, value: ArrayLike | None) -> None:
        handle._solver.set(handle._group, self._name, value, handle._cloths, handle._shape)


class Handle:
    """What a cloth and a batch have in common. A change applies from the next frame."""

    __slots__ = ("__weakref__", "_cloths", "_group", "_shape", "_solver")

    frequency = Attribute[float]("Substeps a second.")
    areal_density = Attribute[float]("Mass for each m² of the fabric, in kg.")
    mass = Attribute[float]("Total mass in kg: another way to set `areal_density`.")
    stretch_stiffness = Attribute[float]("Resistance to stretching, from 0 (none) to 1 (rigid).")
    shear_stiffness = Attribute[float]("Resistance to shearing, from 0 (none) to 1 (rigid).")
    bend_stiffness = Attribute[float]("Resistance to bending, from 0 (none) to 1 (the most).")
    damping = Attribute[float]("Velocity decays as exp(-damping * t). In 1/s.")
    friction = Attribute[float]("The Coulomb coefficient against colliders.")
    thickness = Attribute[float]("The gap that particles keep from colliders, in m.")
    tethers = Attribute[bool]("Whether each particle stays within its rest distance of its nearest pin.")
    enabled = Attribute[bool]("If false, the cloth stands still and keeps its velocities.")
    spheres = Attribute[Floats]("(k, 4): centre and radius.")
    capsules = Attribute[Floats]("(k, 2, 4): the spheres at the two ends.")
    planes = Attribute[Floats]("(k, 4): normal n and offset d, solid where n·x + d < 0.")

    def __init__(self, solver: ClothSolver, group: Group, cloths: slice, shape: tuple[int, ...]) -> None:
        self._solver = solver
        self._group = group
        self._cloths = cloths
        self._shape = shape

    def _shaped(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if self._shape else array[0, ...]

    def _read(self, name: str) -> Floats:
        return self._shaped(self._solver.read(self._group, name, self._cloths))

    @property
    def fabric(self) -> Fabric:
        return self._group.fabric

    @property
    def positions(self) -> Floats:
        """(n, 3): a row for each of the fabric's vertices, as of the last finished frame."""
        return self._read("positions")

    @property
    def velocities(self) -> Floats:
        """(n, 3), in m/s."""
        return self._read("velocities")

    @property
    def bounds(self) -> Floats:
        """(2, 3): the least and the greatest coordinates among `positions`."""
        return self._read("bounds")

    def strain(self) -> Floats:
        """Length / rest length - 1 for each stretch constraint, computed on the host."""
        cooked, positions = self.fabric._cooked, self.positions
        span = cooked.links.span("stretch")
        a, b = (
            positions.take(ends, axis=-2) for ends in cooked.vertex_of_particle[cooked.links.pairs[span]].T
        )
        lengths: Floats = np.linalg.norm(b - a, axis=-1)
        return lengths / cooked.rest_lengths[span] - np.float32(1)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a cloth cannot be copied or pickled; its fabric and its arrays can")

    def _identity(self) -> tuple[object, ...]:
        return self._group, self._cloths.start, self._shape

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class Cloth(Handle):
    """One cloth in a world, from `World.add_cloth` or out of a batch."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Cloth of {self.fabric.report.particles:,} particles>"


class ClothBatch(Handle):
    """Cloths of one fabric, from `World.add_cloths`.

    It has a cloth's attributes with a leading axis. A value without that axis is given to every cloth.
    """

    __slots__ = ()

    def __len__(self) -> int:
        return self._group.count

    def __getitem__(self, index: SupportsIndex) -> Cloth:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of range for a batch of {len(self):,} cloths")
        position %= len(self)
        return Cloth(self._solver, self._group, slice(position, position + 1), ())

    def __iter__(self) -> Iterator[Cloth]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<ClothBatch of {len(self):,} cloths of {self.fabric.report.particles:,} particles>"
