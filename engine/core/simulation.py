"""One solver on one device. A subclass has its items and kernels; this has the course of a frame."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from treadle.base.errors import ClosedError
from treadle.core.assets import Assets
from treadle.core.attribute import Attributes, Shape
from treadle.core.checkpoints import Checkpoints, Region, Schedule
from treadle.core.coupling import Coupling
from treadle.core.environment import Environment
from treadle.core.exports import Exports
from treadle.core.outputs import OutputLayout, Outputs
from treadle.core.read_ahead import ReadAhead
from treadle.core.timing import StageTable
from treadle.device.interface import Device
from treadle.files.archive import Tree
from treadle.geometry.drawables import Drawables
from treadle.geometry.sketch import Scenery, Sketch
from treadle.profiling.breakdown import Breakdown
from treadle.tasks import Fence

MOST_FAILURES_NAMED = 8

State = TypeVar("State")
Held = TypeVar("Held")


class Site(NamedTuple):
    """What the simulations on one device share."""

    device: Device
    assets: Assets
    coupling: Coupling
    schedule: Schedule
    environment: Environment
    max_dt: float


@dataclass(frozen=True, eq=False)
class Identity:
    """Items that were added together. It outlasts a move to another device, and a removal that is undone."""

    shape: Shape

    @property
    def count(self) -> int:
        return self.shape[0] if self.shape else 1

    @property
    def vertex_count(self) -> int:
        """Of each, to which other items can be tied."""
        return 0

    @property
    def bone_names(self) -> tuple[str, ...]:
        """Of each, to which other items can be attached."""
        return ()


class Simulation(ABC, Generic[State, Held]):
    """A `State` is immutable, on the host, and suits every device. `Held` is what it keeps for an identity.

    Every edit lands whole: it checks and allocates first, and then changes things inside `run_whole`.
    """

    name: ClassVar[str]
    item: ClassVar[str]
    listed_as: ClassVar[str]  # the World's list of its handles
    world_attributes: ClassVar[Attributes]
    stage_table: ClassVar[StageTable] = StageTable({})

    def __init__(self, site: Site) -> None:
        self._site, self._device, self._coupling = site, site.device, site.coupling
        self._queue = site.device.create_queue(self.name)
        self._checkpoints = Checkpoints(site.device, self._queue, site.schedule)
        self._ahead, self._exports = ReadAhead(self._queue), Exports(self._queue)
        self.groups: dict[Any, Held] = {}
        self.frames = 0  # that have finished
        self.running = False  # a frame has begun and not ended
        self._removed: list[Held] = []  # a frame in flight may still be using their memory
        self._end_time = 0.0
        self.is_timed = False  # by stage

    def group(self, identity: Identity) -> Held:
        if identity not in self.groups:
            raise ClosedError(f"this {self.item} was removed, or its world was closed")
        return self.groups[identity]

    @abstractmethod
    def get(self, identity: Any, name: str, rows: slice) -> Any:
        """A read-only array with a leading axis, or a list where the items' values are not arrays."""

    @abstractmethod
    def set(self, identity: Any, name: str, value: object, rows: slice, shape: Shape) -> None: ...

    @abstractmethod
    def export(self, identity: Any, name: str, rows: slice, shape: Shape) -> Any:
        """What `get` gives, on the device."""

    @abstractmethod
    def remove(self, identity: Any) -> None: ...

    @abstractmethod
    def get_shared(self, name: str) -> Any:
        """One of `world_attributes`."""

    @abstractmethod
    def set_shared(self, name: str, value: object) -> None: ...

    def note_environment(self) -> None:
        """Gravity or the wind has changed."""

    def sketch(self, sketch: Sketch) -> None:
        """Adds its debug geometry, of the kinds and items that `sketch` wants. It changes no result."""

    def scenery(self) -> Scenery | None:
        """For the sketches of other solvers, if this one publishes colliders."""
        return None

    def drawables(self, *, live: bool = False) -> Drawables:
        """What the last finished frame looks like, with the changes since. It must change no result.

        With `live` it is drawn at once, so a mesh may have exports for its `positions` and `normals`, or
        for `positions` alone if each row has its normal next.
        """
        return Drawables()

    def has_work(self) -> bool:
        return bool(self.groups)

    @abstractmethod
    def _begin(self, dt: float) -> bool:
        """Stages what has changed, and records programs if it must. False if there is nothing to run."""

    @abstractmethod
    def _replay(self) -> None:
        """Enqueues the frame's programs."""

    @abstractmethod
    def _end(self) -> None:
        """Publishes the frame, by way of `_count_frame`."""

    @abstractmethod
    def _recover(self) -> None:
        """After a frame that failed at any point: makes the next one stage whatever may not have been."""

    @abstractmethod
    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]: ...

    @abstractmethod
    def capture(self) -> State:
        """As of the last finished frame, with the changes since. A frame in flight is dropped."""

    @abstractmethod
    def salvage(self) -> tuple[State, int]:
        """The same from the last checkpoint, without touching the device, and how many frames old it is."""

    def check_state(self, state: State) -> None:
        """Raises if this world cannot take it. No solver is restored until all have been asked."""

    @abstractmethod
    def restore(self, state: State | None) -> None:
        """None stands for the state of a new simulation."""

    @classmethod
    @abstractmethod
    def write_section(cls, state: Any) -> Tree:
        """Its part of a saved file."""

    @classmethod
    @abstractmethod
    def read_section(cls, tree: Tree) -> Any: ...

    @staticmethod
    def identities_in(state: Any) -> list[Identity]:
        """By its place in this list, one section of a file names what is in another."""
        return list(state.groups)

    @staticmethod
    def holders_in(state: Any) -> list[Identity]:
        """What its items are attached to, in any solver."""
        return []

    @staticmethod
    def with_holders(state: Any, holders: Sequence[Identity]) -> Any:
        """Completes what `read_section` gave."""
        return state

    def counts(self) -> dict[str, int]:
        """What the host knows of the size of the frame that has just ended. Kernels count the rest."""
        return {}

    def breakdown(self) -> Breakdown:
        """Of a timed frame that has just ended."""
        return self.stage_table.breakdown(self._queue.ledger(), self.counts())

    def begin(self, dt: float, is_timed: bool = False) -> None:
        if self.running:
            self._abandon_frame()
        if is_timed or self.is_timed:
            self.is_timed = True  # until the queue is known not to be
            self._queue.time_stages(is_timed)
            self.is_timed = is_timed
        self.running, self._end_time = True, self._site.environment.time + dt
        self.running = self._begin(dt)

    def launch(self) -> Fence:
        self._replay()
        if self._ahead.is_active:
            self._ahead.start(1 - self.frames % 2)
        return self._queue.fence()

    def end(self, dt: float) -> None:
        if self._exports.arrays:
            self._exports.settle()
        self._end()
        if self._checkpoints.is_due(dt):
            self._checkpoints.take(self.frames, self._checkpoint_regions)

    def _count_frame(self) -> None:
        self.running, self.frames, self._site.environment.time = False, self.frames + 1, self._end_time
        if self._removed:
            self._free_removed()

    def _abandon_frame(self) -> None:
        """The last finished frame is intact, but staged changes still have to land. It shows a fault."""
        self._queue.finish()
        if self.running:
            self._recover()
            self._ahead.forget()
        self.running = False
        self._free_removed()

    def _free_removed(self) -> None:
        self._removed.clear()

    def _create_outputs(self, layout: OutputLayout) -> Outputs:
        return Outputs(self._device, layout, self._ahead, self._exports)

    def _warn_of_failures(self, expressions: Sequence[str]) -> None:
        """Each of `expressions` gives a user an item that has failed."""
        if expressions:
            named = ", ".join(expressions[:MOST_FAILURES_NAMED])
            message = (
                f"{len(expressions)} {self.item}(s) turned non-finite and are stopped until reset(): {named}"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def clear(self) -> None:
        for identity in list(self.groups):
            self.remove(identity)

    def close(self) -> None:
        self._checkpoints.close()
        self._exports.close()
        self._queue.close()
        self.running = False
