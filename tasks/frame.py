"""One frame of a pipeline."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from treadle.tasks.run import Run
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task

if TYPE_CHECKING:
    import networkx

Recovery = Callable[[Solver, Exception], bool]


class Frame(Run):
    """One frame of a pipeline. It simulates `dt` seconds of the `requested_dt`; `index` counts from 0."""

    __slots__ = ("_recover", "_solvers", "dt", "index", "requested_dt")
    dt: float
    requested_dt: float
    index: int
    _solvers: tuple[Solver, ...]
    _recover: Recovery | None

    @property
    def clamped(self) -> bool:
        """Whether less time was simulated than was asked for."""
        return self.dt < self.requested_dt

    def graph(self) -> networkx.DiGraph[str]:
        """The tasks that have run so far, keyed by name."""
        graph = super().graph()
        graph.graph.update(index=self.index, dt=self.dt)
        return graph

    def _task_raised(self, task: Task, error: Exception) -> None:
        solver = next((solver for solver in self._solvers if task in solver._frame_tasks), None)
        try:
            if solver is not None and self._recover is not None and self._recover(solver, error):
                with self._lock:
                    self._recovered += (task.name,)
                return
        except Exception as failure:
            error = failure
        self._fail(task.name, error)

    def __repr__(self) -> str:
        return f"<Frame {self.index}, dt={self.dt:g}, {'finished' if self._finished else 'in flight'}>"
