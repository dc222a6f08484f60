"""The attributes through which users set what all of a world's cloths share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

from treadle.base.errors import ClosedError
from treadle.cloth.handles import Floats
from treadle.geometry.fields import DistanceField

if TYPE_CHECKING:
    from treadle.cloth.solver import ClothSolver

Value = TypeVar("Value")


class Shared(Generic[Value]):
    """An attribute of an object whose `_cloth` is the solver. A change applies from the next frame."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: object, owner: type) -> Value: ...
    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None:
            return self
        return holder._cloth.use(lambda simulation: simulation.environment.get(self._name))

    def __set__(self, holder: Any, value: object) -> None:
        if holder._cloth.dispatcher is None:
            raise ClosedError("the world is closed")
        holder._cloth.use(lambda simulation: simulation.environment.set(self._name, value))


class WorldColliders:
    """Colliders in world space, which stop every cloth. They take what a cloth's own take."""

    __slots__ = ("_cloth",)

    spheres = Shared[Floats]("(k, 4)")
    capsules = Shared[Floats]("(k, 2, 4)")
    planes = Shared[Floats]("(k, 4)")
    convexes = Shared[tuple[Floats, ...]]("Lists of planes.")
    triangles = Shared[Floats]("(k, 3, 3)")
    fields = Shared[tuple[DistanceField, ...]]("Solid meshes.")
    field_poses = Shared[Floats]("(k, 7)")

    def __init__(self, solver: ClothSolver) -> None:
        self._cloth = solver
