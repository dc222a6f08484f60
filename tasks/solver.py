"""The base class of the engine's solvers and of user solvers."""

from treadle.tasks.dispatcher import Dispatcher
from treadle.tasks.errors import GraphError
from treadle.tasks.task import Fence, Task, check_name


class Solver:
    """Runs three steps a frame around a dispatcher's gates. Subclasses override the steps that they need.

    When a step or the fence raises, the solver's later steps are skipped for that frame.
    """

    _any_thread = False  # Whether the waiter may run the steps although the solver is not pooled.
    _has_work_is_pure = False  # Whether an override of `has_work` never raises, and may be asked twice.
    _is_sealed = False  # Whether its steps never touch a task, so that they can be replayed without any.

    def __init__(self, name: str) -> None:
        check_name(name)
        self.name = name
        self.dispatcher: Dispatcher | None = None
        self._dt_of_frame = 0.0
        self._frame_tasks = (
            Task(f"{name}.begin_frame", self.__begin, pooled=False),
            Task(f"{name}.kernel", self.__launch, pooled=False),
            Task(f"{name}.end_frame", self.__end, pooled=False),
        )
        for task in self._frame_tasks:
            task._solver = name

    def has_work(self) -> bool:
        """Asked once a frame. If false, none of the three steps run."""
        return True

    def begin_frame(self, dt: float) -> None:
        """Prepares the launch."""

    def launch(self, dt: float) -> Fence | None:
        """Enqueues the work. The fence that it returns holds `post_launch` until the device has finished."""
        return None

    def end_frame(self, dt: float) -> None:
        """Publishes the results."""

    def simulate(self, dt: float, continuation: Task) -> Task:
        """Wires one frame ahead of `continuation`. The caller starts it by releasing the returned task."""
        dispatcher = self.dispatcher
        if dispatcher is None:
            raise GraphError(f"solver {self.name!r} has no dispatcher: add it to a pipeline, or set one")
        if not self.has_work():
            continuation.add_reference()
            return continuation
        begin, kernel, end = self._frame_tasks
        begin.set_continuation(dispatcher.pre_launch)
        kernel.set_continuation(dispatcher.post_launch)
        end.set_continuation(continuation)
        dispatcher.pre_launch._take_over_hold(kernel)
        dispatcher.post_launch._take_over_hold(end)
        self._dt_of_frame = dt
        return begin

    def _choose_threads(self, pooled: bool) -> None:
        for task in self._frame_tasks:
            task._pooled = pooled
            task._host_only = not (pooled or self._any_thread)

    def _skip_later_steps(self) -> None:
        """Skips its remaining steps in the frame in flight, if there is one."""
        self._frame_tasks[0]._failed = True

    def __begin(self) -> None:
        self.begin_frame(self._dt_of_frame)

    def __launch(self) -> None:
        begin, kernel, _ = self._frame_tasks
        if not begin._failed:
            fence = self.launch(self._dt_of_frame)
            if fence is not None:
                kernel.add_fence(fence)

    def __end(self) -> None:
        begin, kernel, _ = self._frame_tasks
        if not (begin._failed or kernel._failed):
            self.end_frame(self._dt_of_frame)
