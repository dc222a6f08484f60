"""Steps of one length under a game loop of any rate."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_count, read_only
from treadle.base.errors import ClosedError, TreadleError
from treadle.base.exact import dots_of, lengths_of
from treadle.base.limits import MAX_SUBSTEPS
from treadle.core.handle import Handle
from treadle.device.inputs import as_float
from treadle.tasks import Frame
from treadle.world import World

MAX_ELAPSED = 1e9
ROUNDING = 1e-6  # of a step: one that is this nearly due is taken, and the difference is owed
ADVANCES_TO_FORGET = 4  # those that stepped; a game may update several times for each picture


@dataclass(slots=True)
class _Track:
    """An array that the game interpolates."""

    item: object
    name: str
    earlier: NDArray[Any] | None = None
    snap_step: int = -1
    unused_advances: int = 0
    reached: NDArray[Any] | None = None  # only for a target, which reads as what the next step is to reach

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in {"reached": None, **state[1]}.items():  # older pickles lack it
            setattr(self, name, value)


class FixedStep:
    """Runs `world` in steps of `dt` seconds, and blends the last two for drawing.

    One call of `advance` takes at most `max_steps` steps, so that a slow frame cannot cause a slower one.
    """

    __slots__ = ("_dropped_steps", "_dt", "_due", "_frame", "_max_steps", "_steps", "_tracks", "_world")

    def __init__(self, world: World, dt: float = 1 / 60, max_steps: int = 4) -> None:
        if not isinstance(world, World):
            raise TypeError(f"world must be a World, not {type(world).__name__}")
        self._world = world
        self._dt = as_float("dt", dt, 1e-6, world.max_dt)
        self._max_steps = as_count("max_steps", max_steps, 1, MAX_SUBSTEPS)
        self._due = 0.0  # in steps
        self._steps = self._dropped_steps = 0
        self._frame: Frame | None = None
        self._tracks: dict[tuple[Hashable, str], _Track] = {}

    @property
    def dt(self) -> float:
        """The length of a step, in seconds."""
        return self._dt

    @property
    def alpha(self) -> float:
        """How far `interpolate` goes from the last step but one to the last, from 0 to 1."""
        return min(max(self._due, 0.0), 1.0)

    @property
    def time(self) -> float:
        """The simulated seconds at the end of the last step."""
        return self._steps * self._dt

    @property
    def render_time(self) -> float:
        """The moment that `interpolate` shows. Draw what carries a cloth as it was then."""
        return max(self._steps - 1 + self.alpha, 0.0) * self._dt

    @property
    def dropped(self) -> float:
        """The seconds so far that were past `max_steps`, and so were never simulated."""
        return self._dropped_steps * self._dt

    def advance(self, elapsed: float, before_step: Callable[[float], object] | None = None) -> int:
        """Takes the steps that are due after `elapsed` more seconds, and returns how many there were.

        `before_step(time)` sets the targets for the step that ends at `time`. The last step stays in flight.
        """
        elapsed = as_float("elapsed", elapsed, 0, MAX_ELAPSED)
        if before_step is not None and not callable(before_step):
            raise TypeError(f"before_step must be callable, not {type(before_step).__name__}")
        self._due += elapsed / self._dt
        whole = math.floor(self._due + ROUNDING)
        steps = min(whole, self._max_steps)
        self._due -= whole - steps
        self._dropped_steps += whole - steps
        for step in range(1, steps + 1):
            self.wait()
            if before_step is not None:
                before_step((self._steps + 1) * self._dt)
            self._read_tracks(is_last=step == steps)
            self._frame = self._world.simulate(self._dt)
            self._steps += 1
            self._due -= 1
        return steps

    def wait(self) -> None:
        """Finishes the step that `advance` left in flight. Raises its failure, once."""
        if self._frame is not None:
            try:
                self._frame.wait()
            except TreadleError:
                self._frame = None
                raise
            self._frame = None

    def interpolate(self, item: object, name: str = "world_positions") -> NDArray[Any]:
        """The array `name` of a cloth, a batch or the like, as it was at `render_time`.

        Only arrays that are asked for are kept, so the first call gives the last step as it is.
        """
        if not isinstance(name, str):
            raise TypeError(f"name must be a string, not {type(name).__name__}")
        self.wait()
        key = _identity(item), name
        try:
            later = _read(item, name)
        except ClosedError:
            self._tracks.pop(key, None)
            raise
        track = self._tracks.setdefault(key, _Track(item, name))
        track.unused_advances = 0
        if isinstance(item, Handle) and name in item._targets:
            later = track.reached = later if track.reached is None else track.reached
        if track.earlier is None or track.earlier.shape != later.shape:
            return later
        return read_only(_blend(name, track.earlier, later, self.alpha))

    def snap(self, item: object = None) -> None:
        """Blends nothing until after the next step, for `item` or for everything. Call it with a teleport."""
        for (identity, _), track in self._tracks.items():
            if item is None or identity == _identity(item):
                track.earlier, track.reached, track.snap_step = None, None, self._steps

    def _read_tracks(self, is_last: bool) -> None:
        """Before a step. Only the last is blended, but a target must be followed through them all."""
        for key, track in list(self._tracks.items()):
            track.unused_advances += is_last
            blends = track.snap_step != self._steps
            try:
                if track.unused_advances > ADVANCES_TO_FORGET:
                    del self._tracks[key]
                elif track.reached is not None:
                    track.earlier = track.reached if blends else None
                    track.reached = _read(track.item, track.name)
                elif is_last:
                    track.earlier = _read(track.item, track.name) if blends else None
            except ClosedError:
                del self._tracks[key]


def _identity(item: object) -> Hashable:
    """By equality where there is one, because `batch[i]` is a new handle each time."""
    return item if isinstance(item, Hashable) else id(item)


def _read(item: object, name: str) -> NDArray[Any]:
    try:
        array = getattr(item, name)
    except AttributeError:
        raise ValueError(f"name must be an attribute of {item!r}, not {name!r}") from None
    if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
        raise TypeError(f"name must be that of an array of floats, and {name!r} is not")
    # The engine's arrays are read-only and never change. Another object's may be rewritten in place.
    return read_only(array.copy()) if array.flags.writeable else array


def _blend(name: str, earlier: NDArray[Any], later: NDArray[Any], alpha: float) -> NDArray[Any]:
    is_rotation = name in ("rotation", "rotations")
    if is_rotation:  # q and -q are one rotation, so go the short way
        earlier = np.where(dots_of(earlier, later)[..., None] < 0, -earlier, earlier)
    blended: NDArray[Any] = later - earlier
    blended *= alpha
    blended += earlier
    if name.endswith("normals") or is_rotation:
        lengths = lengths_of(blended)[..., None]
        blended = np.divide(blended, lengths, out=later.copy(), where=lengths > 0)
    return blended
