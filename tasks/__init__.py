"""Reference-counted tasks, and the dispatcher that runs solvers through them one frame at a time."""

from treadle.tasks.dispatcher import Dispatcher
from treadle.tasks.errors import GraphError, TaskError, TreadleError
from treadle.tasks.frame import Frame
from treadle.tasks.pipeline import Pipeline
from treadle.tasks.run import Run
from treadle.tasks.scheduler import Scheduler
from treadle.tasks.solver import Solver
from treadle.tasks.task import FanOut, Fence, Task

__all__ = [
    "Dispatcher",
    "FanOut",
    "Fence",
    "Frame",
    "GraphError",
    "Pipeline",
    "Run",
    "Scheduler",
    "Solver",
    "Task",
    "TaskError",
    "TreadleError",
]
