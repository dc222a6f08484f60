"""The objects through which users read and change a solver's items."""

import operator
from collections.abc import Hashable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, SupportsIndex, TypeVar

from treadle.base.hints import Doubles
from treadle.base.names import SuggestsNames
from treadle.core.attribute import Accessor, Shape
from treadle.core.grip import Grip
from treadle.core.runtime import Current, DeviceSolver, Runtime
from treadle.core.simulation import Identity

Known = TypeVar("Known", bound=Identity)
Member = TypeVar("Member", bound="Handle[Any, Any]")

_DRAWN: list[type["Handle[Any, Any]"]] = []


class Handle(SuggestsNames, Generic[Current, Known]):
    """One item, or a batch of them. A change applies from the next frame."""

    __slots__ = ("__weakref__", "_identity", "_rows", "_shape", "_solver")
    _solver: DeviceSolver[Current]
    _identity: Known
    _rows: slice  # of the items that were added together
    _shape: Shape
    _settable: ClassVar[frozenset[str]]
    _targets: ClassVar[tuple[str, ...]] = ()  # attributes that read as what the next frame is to reach

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_drawn_as" in vars(cls):
            _DRAWN.append(cls)
        members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
        cls._settable = frozenset(
            name for name, each in members.items() if isinstance(each, Accessor) and each.can_be_set
        )

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            """Spares an attribute the two calls by which it would reach `_set`."""
            if name in self._settable:
                self._set(name, value)
            else:
                super().__setattr__(name, value)

    def __init__(self, solver: DeviceSolver[Current], identity: Known, member: int | None = None) -> None:
        _set_solver(self, solver)
        _set_identity(self, identity)
        _set_rows(self, slice(0, identity.count) if member is None else slice(member, member + 1))
        _set_shape(self, identity.shape if member is None else ())

    @classmethod
    def _of(cls, solver: DeviceSolver[Current], identity: Known) -> Self:
        """The same object for as long as the user holds it."""
        handle: Self | None = solver.handles.get(identity)
        return solver.handles.setdefault(identity, cls(solver, identity)) if handle is None else handle

    def _fetch(self, name: str) -> Any:
        """With a leading axis, even for one item."""
        return self._solver.use(lambda simulation: simulation.get(self._identity, name, self._rows))

    def _get(self, name: str) -> Any:
        values = self._fetch(name)
        if self._shape:
            return values
        return values.item() if getattr(values, "ndim", 0) == 1 else values[0]

    def _set(self, name: str, value: object) -> None:
        self._solver.use(
            lambda simulation: simulation.set(self._identity, name, value, self._rows, self._shape)
        )

    def _export(self, name: str) -> Any:
        return self._solver.use(
            lambda simulation: simulation.export(self._identity, name, self._rows, self._shape)
        )

    @classmethod
    def _drawn_as(cls, runtime: Runtime, key: Hashable, number: int) -> "Handle[Any, Any] | None":
        """The item behind a drawable's key, if it is of this class. `number` is a copy, an id or a strand."""
        return None

    def _grip(self, point: Doubles) -> Grip | None:
        """Takes hold of one item at a `point` on it, in world space. None if it cannot be dragged."""
        return None

    def _check_in(self, runtime: object) -> None:
        if self._solver.runtime is not runtime:
            raise ValueError(f"{self!r} belongs to another world")

    def _remove(self) -> None:
        def remove(simulation: Current) -> None:
            if self._shape != self._identity.shape:
                simulation.group(self._identity)
                raise ValueError(
                    f"a {simulation.item} cannot leave its batch: remove the batch, or add them one by one"
                )
            simulation.remove(self._identity)

        self._solver.use(remove)

    def __copy__(self) -> NoReturn:
        item = type(self).__name__.lower().removesuffix("batch")
        raise TypeError(f"a {item} cannot be copied: add another, or copy its world")

    def _key(self) -> tuple[object, ...]:
        return self._solver, self._identity, self._rows.start, self._shape

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


# A game may make thousands of handles in a frame, so their slots are filled without `__setattr__`.
_set_solver, _set_identity, _set_rows, _set_shape = (
    vars(Handle)[name].__set__ for name in ("_solver", "_identity", "_rows", "_shape")
)


class Batch(Handle[Current, Known], Generic[Current, Known, Member]):
    """Items that were added together. Its attributes have a leading axis; a value with none is for all."""

    __slots__ = ()
    _member: type[Member]

    def __len__(self) -> int:
        return self._identity.count

    def __getitem__(self, index: SupportsIndex) -> Member:
        position, count = operator.index(index), self._rows.stop
        if not -count <= position < count:
            raise IndexError(f"index {position} is out of range for a batch of {count:,}")
        return self._member(self._solver, self._identity, position % count)

    def __iter__(self) -> Iterator[Member]:
        return map(partial(self._member, self._solver, self._identity), range(len(self)))


def handle_drawn_as(runtime: Runtime, key: Hashable, number: int) -> Handle[Any, Any] | None:
    found = (kind._drawn_as(runtime, key, number) for kind in _DRAWN)
    return next((handle for handle in found if handle is not None), None)


def handle_in(world: Any, list_name: str, place: int, member: int | None) -> object:
    """Finds a handle again after its world was pickled."""
    added = getattr(world, list_name)[place]
    return added if member is None else added[member]
