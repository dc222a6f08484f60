"""The two gates that all solvers share."""

from treadle.tasks.task import FanOut, Task


class Gate(FanOut):
    """A task with no body, which runs on a host thread or the waiter."""

    __slots__ = ()
    _kind = "gate"

    def __init__(self, name: str) -> None:
        super().__init__(name, pooled=False)
        self._host_only = False


class Dispatcher:
    """Orders solvers, so that their kernels are issued together and all finish before any publishes.

    `pre_launch` fires when every begin task has run; `post_launch` when every kernel task has run and
    its fence has passed.
    """

    def __init__(self) -> None:
        self.pre_launch: FanOut = Gate("dispatcher.pre_launch")
        self.post_launch: FanOut = Gate("dispatcher.post_launch")

    def hold(self, continuation: Task) -> None:
        """Arms both gates ahead of `continuation`, and keeps them shut while solvers are wired."""
        self.post_launch.set_continuation(continuation)
        self.pre_launch.set_continuation(self.post_launch)

    def release(self) -> None:
        """Ends the hold, once every solver is wired."""
        self.post_launch.remove_reference()
        self.pre_launch.remove_reference()

    def add_pre_launch_dependent(self, task: Task) -> None:
        """Makes the armed `task` wait for `pre_launch`."""
        self.pre_launch.add_dependent(task)

    def add_post_launch_dependent(self, task: Task) -> None:
        """Makes the armed `task` wait for `post_launch`."""
        self.post_launch.add_dependent(task)
