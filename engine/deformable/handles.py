"""What users hold of a deformable item, or of a batch of them."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar, Self, TypeVar

from numpy.typing import ArrayLike

from treadle.base.checks import as_choice, as_flag
from treadle.base.hints import Doubles, Floats
from treadle.core.attribute import Shape
from treadle.core.grip import Grip
from treadle.core.handle import Batch, Handle, handle_in
from treadle.core.runtime import DeviceSolver, Runtime
from treadle.deformable.attachments import as_points, grasp
from treadle.deformable.grip import grip_item
from treadle.deformable.model import DeformableIdentity, Model
from treadle.deformable.simulation import DeformableSimulation
from treadle.deformable.tying import attach_to_item, share_bodies

Member = TypeVar("Member", bound="DeformableHandle")


class DeformableHandle(Handle[Any, DeformableIdentity]):
    """What one item and a batch have in common."""

    __slots__ = ()
    _exported: ClassVar[tuple[str, ...]] = ("positions", "velocities")

    @classmethod
    def _add(
        cls, solver: DeviceSolver[Any], model: Model, shape: Shape, values: Mapping[str, object]
    ) -> Self:
        """`shape` is () for one item, and (count,) for a batch."""
        identity = DeformableIdentity(shape, model)
        solver.runtime.check_open()
        solver.use(lambda simulation: simulation.add(identity, values))
        return cls._of(solver, identity)

    @property
    def world_positions(self) -> Floats:
        """The same as `positions`, for code that also takes cloth."""
        positions: Floats = self._get("positions")
        return positions

    def device_array(self, name: str = "positions") -> Any:
        """`positions`, `velocities`, or the vertices or strands that it is drawn with, with no copy.

        On a GPU it is a `treadle.cuda.DeviceArray`, and on the CPU a NumPy array. It must not be written to,
        and holds its values until the next frame finishes.
        """
        return self._export(as_choice("name", name, self._exported))

    def attach(
        self,
        holder: Any,
        points: ArrayLike | None = None,
        *,
        collide: bool = True,
        vertices: ArrayLike | None = None,
        bone: str | int | None = None,
    ) -> None:
        """Makes `points`, by default the pinned ones, follow a `Body` from where they are.

        They are indices, which may count from the end, or a mask. It passes through that body if it is
        tied deep inside it, or with `collide=False`. They are let go if the holder is removed.

        A `Character` holds them by a `bone`. A cloth, a rope or a soft body is tied to them by `vertices`:
        one for all, one for each in their order, or by default the nearest.
        """
        collides, runtime = as_flag("collide", collide), self._solver.runtime
        chosen = self._fetch("pinned") if points is None else self._points(points)
        if not chosen.any():
            raise ValueError("there are no points to attach: name some, or pin them first")
        if isinstance(holder, Handle) and (holder._identity.vertex_count or holder._identity.bone_names):
            attach_to_item(self, holder, chosen, vertices, bone)
        elif vertices is not None or bone is not None:
            raise TypeError(f"{holder!r} has no vertices or bones to hold by")
        else:
            self._edit(
                "attach", chosen, lambda places: grasp(holder, runtime, places) | {"collides": collides}
            )
        self._solver.use(lambda _: share_bodies(runtime, self._identity))

    def detach(self, points: ArrayLike | None = None) -> None:
        """Frees `points`, whether they are attached or pinned. By default, all that are attached."""
        self._edit("detach", None if points is None else self._points(points))

    def reset(self) -> None:
        """Puts it back as it was added, and still. It keeps its settings, pins and attachments."""
        self._edit("reset")

    def wake(self) -> None:
        """Starts it again from the next frame, if it sleeps."""
        self._edit("wake")

    def _points(self, points: object) -> Any:
        return as_points("points", points, self._shape, self._identity.model.point_count)

    def _edit(self, method: str, *arguments: object) -> None:
        """Calls a method of the simulation with its identity and rows, and then `arguments`."""
        self._solver.use(
            lambda simulation: getattr(simulation, method)(self._identity, self._rows, *arguments)
        )

    @classmethod
    def _drawn_as(cls, runtime: Runtime, key: Hashable, number: int) -> "DeformableHandle | None":
        """A drawable's key is its identity, or a tuple that starts with that."""
        identity = key[0] if isinstance(key, tuple) and key else key
        for solver in runtime.solvers.values():
            simulation = solver.simulation
            if isinstance(simulation, DeformableSimulation) and identity in simulation.groups:
                added = getattr(runtime.world, simulation.listed_as)[list(simulation.groups).index(identity)]
                found: DeformableHandle = (
                    added[simulation.member_drawn(key, number)] if added._shape else added
                )
                return found
        return None

    def _grip(self, point: Doubles) -> Grip | None:
        return grip_item(self, point)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """It is pickled together with its world."""

        def place(simulation: DeformableSimulation) -> tuple[str, int]:
            simulation.group(self._identity)
            return simulation.listed_as, list(simulation.groups).index(self._identity)

        member = None if self._shape == self._identity.shape else self._rows.start
        return handle_in, (self._solver.runtime.world, *self._solver.use(place), member)


class DeformableBatch(DeformableHandle, Batch[Any, DeformableIdentity, Member]):
    """A subclass sets `_member`."""

    __slots__ = ()


def list_items(
    solver: DeviceSolver[Any], one: type[DeformableHandle], batch: type[DeformableHandle]
) -> list[Any]:
    """In the order in which they were added."""
    solver.runtime.check_open()
    identities: list[DeformableIdentity] = solver.peek(lambda simulation: list(simulation.groups), [])
    return [(batch if identity.shape else one)._of(solver, identity) for identity in identities]
