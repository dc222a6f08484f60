"""What a solver needs from a device."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from numpy.typing import NDArray

from treadle.tasks import Fence

Key = TypeVar("Key")
Span = tuple[int, tuple[int, ...]]  # a float32 array on the device: its address and shape
EarlyRead = Callable[[], NDArray[Any]]


class Memory(Protocol):
    @property
    def address(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def close(self) -> None: ...


class Volume(Protocol):
    @property
    def handle(self) -> int: ...


class Queue(Protocol):
    """One solver's work, run in order. Nothing is staged while that solver has work in flight."""

    reads_ahead: bool  # whether that ever pays

    def time_stages(self, is_on: bool) -> None:
        """Whether to keep a ledger of each frame from the next `start` on."""

    def ledger(self) -> NDArray[Any]:
        """The Ledger of a timed frame whose fence has passed, until the next starts."""

    def close_ledger(self) -> None:
        """Ends the timing, as a fence does. It can be read once a queue that waits for this one has ended."""

    def start_again(self) -> None:
        """The frame is run once more, after its fence. Its times go on, and its counts start anew."""

    def stage(self, memory: Any, array: NDArray[Any], offset: int = 0) -> None:
        """Takes a copy of `array` for the next frame."""

    def start(self) -> None:
        """Starts a frame's work, with the staged uploads."""

    def fence(self) -> Fence:
        """Marks the end of the frame's work. It has a `span()`."""

    def read_ahead(self, side: int, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        """Sends `parts` to the host after the work so far, as far as that pays. A fence must come next.

        Once that has passed, each call gives one array, until this `side` comes again. `parts` never changes.
        """

    def mark(self) -> Any:
        """A point for another queue to wait for."""

    def wait(self, mark: Any) -> None: ...

    def finish(self) -> None:
        """Waits for all that was staged or enqueued."""

    def copy(self, pieces: int, count: int) -> Fence:
        """Enqueues the table of CopyPiece at that address."""

    def wait_for_consumers(self) -> None:
        """Holds later work behind what other libraries have enqueued on exported arrays."""

    def borrow(self, name: str, array: object) -> Any:
        """Another library's array with its address, ready for this queue. None if kernels cannot reach it."""

    def hold_back_default_stream(self) -> None:
        """Holds the later work of such a library behind this queue's."""

    def close(self) -> None: ...


class Team(NamedTuple):
    """Who runs a launch: blocks of threads on the GPU, or jobs of one thread each on the CPU."""

    members: int = 1
    threads: int = 1  # of each block
    shared_bytes: int = 0
    is_cooperative: bool = False  # whether the members wait for each other

    @classmethod
    def covering(cls, threads: int, block: int) -> "Team":
        return cls(-(-threads // block), block)


class Program(Protocol):
    """Launches that are recorded once for each plan, and replayed with a new input block each time."""

    stage: int  # whose time the launches recorded from now on are, but for their laps. At first, transfers

    def launch(self, kernel: str, team: Team, *arguments: Any) -> None:
        """Records one. A dtype among its `arguments` stands for the input, which is last on the CPU."""

    def replay(self, block: bytes) -> None: ...


class Kernels(Protocol):
    """One solver's, loaded."""

    backend: str  # "cpu" or "gpu": which of the solver's recorders knows their names and teams
    processors: int  # threads or multiprocessors

    def record(self, queue: Any = None) -> AbstractContextManager[Program]:
        """Gives a `Program` to fill. With no `queue` it waits for no frame, and ends before a read."""


@dataclass(slots=True)
class Caller:
    """The thread that enqueues."""

    will_wait: bool = False  # as soon as it has enqueued, so that it can share the work


class Device(Protocol):
    name: str
    caller: Caller
    can_be_lost: bool

    def prepare_kernels(self) -> None:
        """Loads all that solvers may launch, sort or scan, so that nothing is loaded in a running game."""

    def prepare_timing(self) -> None:
        """Loads what timing by stage needs, so that no frame waits for that."""

    def load_kernels(self, solver: str, **unused: object) -> Kernels:
        """Those of a solver that was prepared."""

    def allocate(self, nbytes: int) -> Memory:
        """Dropping it frees it, after the work in flight."""

    def write(self, memory: Any, array: NDArray[Any], offset: int = 0) -> None:
        """Copies at once, into memory that no work in flight uses."""

    def read(self, memory: Any, nbytes: int, offset: int = 0, lasting: bool = False) -> NDArray[Any]:
        """The bytes of a finished result, without waiting for any queue. They never change afterwards.

        If `lasting`, they are in ordinary memory, which owes nothing to the device.
        """

    def copy(self, memory: Any, source: Any, nbytes: int, offset: int, source_offset: int) -> None:
        """As `write`, from a finished result on the device."""

    def fetch(self, memory: Any, after: Any) -> NDArray[Any]:
        """Likewise all of `memory` once a fence has passed, on another thread and holding up no read."""

    def prepare_fetch(self, nbytes: int) -> None:
        """Does now what would hold up a frame when so many bytes are first fetched."""

    def export(self, memory: Any, offset: int, shape: tuple[int, ...]) -> Any:
        """A float32 array over `memory` for other libraries, which keeps it alive."""

    def produce(self, nbytes: int, fill: Callable[[int], object]) -> NDArray[Any]:
        """The bytes that `fill(address)` has a program with no queue write."""

    def create_volume(self, samples: NDArray[Any]) -> Volume:
        """A 3-D grid of one or four floats, for kernels/geometry/grid.h. Dropping it frees it."""

    def create_signal(self, count: int = 1) -> tuple[int, NDArray[Any]]:
        """Integers that kernels write at that address, and that the host can look at for free."""

    def create_queue(self, name: str) -> Queue: ...

    def close(self) -> None: ...
