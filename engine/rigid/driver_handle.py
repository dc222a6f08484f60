"""What the handles of controllers and vehicles have in common."""

from collections.abc import Callable
from typing import Any, ClassVar

from treadle.base.checks import read_only
from treadle.base.hints import Array
from treadle.core.handle import Handle, handle_in
from treadle.rigid.drivers import DriverTable
from treadle.rigid.handles import Body, body_handle
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import DriverIdentity


class DriverHandle(Handle[RigidSimulation, DriverIdentity]):
    __slots__ = ()
    _table_name: ClassVar[str]  # also that of the world's list of them

    def _table(self, rigid: RigidSimulation) -> DriverTable:
        table: DriverTable = getattr(rigid, self._table_name)
        return table

    def _slots(self, rigid: RigidSimulation) -> slice:
        return self._table(rigid).slots_of(self._identity, self._rows)

    @property
    def _body_rows(self) -> slice:
        return slice(self._identity.first_row + self._rows.start, self._identity.first_row + self._rows.stop)

    def _of_bodies(self, rigid: RigidSimulation, name: str) -> Any:
        return rigid.get(self._identity.bodies, name, self._body_rows)

    def _bodies(self) -> Any:
        bodies = self._identity.bodies
        if self._shape or not bodies.shape:
            return body_handle(self._solver, bodies)
        return Body(self._solver, bodies, self._body_rows.start)

    def _result(self, rigid: RigidSimulation, name: str, slots: slice) -> Array:
        raise NotImplementedError

    def _fetch(self, name: str) -> Any:
        def fetch(rigid: RigidSimulation) -> Array:
            table, slots = self._table(rigid), self._slots(rigid)
            return (
                table.get(name, slots)
                if name in table.columns
                else read_only(self._result(rigid, name, slots))
            )

        return self._solver.use(fetch)

    def _set(self, name: str, value: object) -> None:
        self._solver.use(
            lambda rigid: self._table(rigid).set(name, value, self._slots(rigid), self._shape, rigid.upcoming)
        )

    def _check_whole(self, rigid: RigidSimulation) -> None:
        self._slots(rigid)
        if self._shape != self._identity.shape:
            raise ValueError(
                f"a {self._table(rigid).name} cannot leave its batch: remove the batch, or add them singly"
            )

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """It is pickled together with its world."""

        def place(rigid: RigidSimulation) -> int:
            self._slots(rigid)
            return list(self._table(rigid).identities).index(self._identity)

        member = None if self._shape == self._identity.shape else self._rows.start
        return handle_in, (self._solver.runtime.world, self._table_name, self._solver.use(place), member)
