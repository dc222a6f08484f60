"""A frame whose graph is known to be a straight line, run without arming or counting anything."""

from _thread import RLock
from threading import get_ident
from time import perf_counter

from treadle.tasks import process
from treadle.tasks.frame import Frame
from treadle.tasks.plan import Script
from treadle.tasks.run import NOTHING, Workers
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task


class Replay(Frame):
    """It leaves the same records as the frame that its script was taken from, and fails in the same ways.

    Each task starts when the last has ended, which halves the looks at the clock.
    """

    __slots__ = ("_launched", "_script", "_skipped")

    def __init__(self, scheduler: Workers, script: Script) -> None:
        self._script = script
        self._launched: list[Solver] | None = []  # None once their end steps have begun.
        self._skipped: tuple[Solver, ...] = ()
        self._lock = scheduler._lock
        self._running = scheduler._running
        self._driver = RLock()
        self._forks = process.forks
        self._armed = [script.last[0]]
        self._fences = []
        self._records = []
        self._spawns = []
        self._passages = []
        self._errors = []
        self._spans = self._thread_names = NOTHING
        self._workers = self._recovered = ()
        self._finished = False
        self._start = perf_counter()

    def _launch(self) -> None:
        """The caller holds `_driver`, and calls `_abandon` if this is interrupted."""
        begins, (gate, gate_successors), kernels, (post_launch, _), _, _ = self._script
        thread, running, records = get_ident(), self._running, self._records
        dt, start, launched = self.dt, self._start, self._launched
        assert launched is not None
        for solver, task, successors in begins:
            running[thread] = task
            try:
                solver.begin_frame(dt)
            except BaseException as error:
                self._step_raised(task, error)
            records.append((task, successors, thread, start, start := perf_counter()))
        records.append((gate, gate_successors, thread, start, start))
        for solver, task, successors in kernels:
            running[thread] = task
            try:
                if solver not in self._skipped:
                    if (fence := solver.launch(dt)) is not None:
                        self._fences.append((fence, task, post_launch, len(records)))
                    launched.append(solver)
            except BaseException as error:
                self._step_raised(task, error)
            records.append((task, successors, thread, start, start := perf_counter()))
        running.pop(thread, None)

    def _drive(self, block: bool, until: list[Task] | None = None, only_host_tasks: bool = False) -> None:
        if only_host_tasks:
            return
        thread, running, records, start = get_ident(), self._running, self._records, perf_counter()
        while self._fences:
            if not self._pass_fence(thread, block):
                return
            start = self._passages[-1][-1]
        launched, self._launched = self._launched, None
        if launched is not None:
            _, _, _, (gate, gate_successors), ends, (last, last_successors) = self._script
            records.append((gate, gate_successors, thread, start, start))
            for solver, task, successors in ends:
                running[thread] = task
                try:
                    if solver in launched and solver not in self._skipped:
                        solver.end_frame(self.dt)
                except BaseException as error:
                    self._step_raised(task, error)
                records.append((task, successors, thread, start, start := perf_counter()))
            records.append((last, last_successors, thread, start, start))
        self._finished = True
        if self._watchers:
            self._tell_of_the_end()
        running.pop(thread, None)

    def _release(self, tasks: list[Task], holder: Task) -> None:
        """Nothing is counted."""

    def _step_raised(self, task: Task, error: BaseException) -> None:
        if process.interrupts_the_host(error):
            raise error
        self._task_raised(task, error)

    def _task_raised(self, task: Task, error: BaseException) -> None:
        self._skipped += tuple(solver for solver in self._solvers if task in solver._frame_tasks)
        super()._task_raised(task, error)
