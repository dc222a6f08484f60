"""The objects through which users read and change cloths."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_choice, as_flag, read_only
from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles, Floats, Records
from treadle.base.limits import MAX_LENGTH, MAX_ORIGIN
from treadle.base.names import SuggestsNames
from treadle.base.rotations import inverse, rotate
from treadle.cloth.attributes import CLOTH, WORLD_COLLIDERS
from treadle.cloth.cooking.pins import Pins
from treadle.cloth.edits import Edits
from treadle.cloth.fabric import Fabric
from treadle.cloth.grip import grip_cloth
from treadle.cloth.layout import Command
from treadle.cloth.rays import cast_rays, nearest_hits
from treadle.cloth.simulation import ClothSimulation
from treadle.cloth.state import ClothIdentity
from treadle.cloth.tearing.room import identity_for
from treadle.cloth.tearing.torn import TornMesh
from treadle.cloth.typed import ClothAttributes, ClothBatchAttributes, WorldColliderAttributes
from treadle.core.attribute import Shape
from treadle.core.coupling import Anchor
from treadle.core.grip import Grip
from treadle.core.handle import Batch, Handle
from treadle.core.runtime import DeviceSolver, Runtime
from treadle.geometry.meshes import as_shaped

ClothSolver = DeviceSolver[ClothSimulation]
Added = TypeVar("Added", bound="ClothHandle")

EXPORTED = ("positions", "velocities", "normals", "world_positions", "render_vertices")


class ClothHandle(Handle[ClothSimulation, ClothIdentity]):
    """What a cloth and a batch have in common."""

    __slots__ = ()
    _targets = ("bones", "origin", "rotation")

    @property
    def fabric(self) -> Fabric:
        """What it was made from."""
        return self._identity.fabric

    def device_array(self, name: str = "positions") -> Any:
        """`positions`, `velocities`, `normals`, `world_positions` or `render_vertices`, with no copy.

        On a GPU it is a `treadle.cuda.DeviceArray`, and on the CPU a NumPy array. It must not be written to,
        and holds its values until the next frame finishes.
        """
        return self._export(as_choice("name", name, EXPORTED))

    def strain(self) -> Floats:
        """Length / rest length - 1 for each stretch constraint, but for those between the fabric's pins."""
        fabrics, positions = self._fabrics_now(), self._get("positions")
        if len(fabrics) > 1:
            raise ValueError("the batch's cloths are torn differently: call batch[i].strain()")
        cooked = fabrics[0]._cooked
        span = cooked.links.span("stretch")
        pairs = cooked.links.pairs[span]
        free = ~cooked.pinning.pinned[pairs].all(axis=1)
        a, b = (positions.take(ends, axis=-2) for ends in cooked.vertex_of_particle[pairs[free]].T)
        lengths: Floats = lengths_of(b - a)
        return lengths / cooked.rest_lengths[span][free] - np.float32(1)

    def cast_rays(
        self, origins: ArrayLike, directions: ArrayLike, max_distance: float = MAX_LENGTH
    ) -> Records:
        """Each ray's first `triangle`, `distance`, `point` and `normal`, in world space.

        A miss has -1 and infinity. Both sides are hit, and the normal faces the ray. A batch also names the
        `cloth`.
        """
        positions, status = self._solver.use(
            lambda simulation: [
                simulation.get(self._identity, name, self._rows) for name in ("positions", "status")
            ]
        )
        poses, fabrics, rays = status["to"]["pose"], self._fabrics_now(), (origins, directions, max_distance)
        if len(fabrics) == 1:
            return cast_rays(fabrics[0], positions, poses, *rays, bool(self._shape))
        each = zip(fabrics, positions[:, None], poses[:, None], strict=True)
        return nearest_hits([cast_rays(*cloth, *rays, True) for cloth in each])

    def cut(self, before: ArrayLike, after: ArrayLike) -> None:
        """Cuts where a blade has passed, as the next frame starts. It needs a cloth that is `tearable`.

        `before` and `after` are each the blade's two ends, in world space.
        """
        ends = [
            as_shaped(name, value, (2, 3), -MAX_ORIGIN, MAX_ORIGIN)
            for name, value in (("before", before), ("after", after))
        ]
        self._edit(
            lambda edits: edits.cut(self._rows, np.concatenate([ends[0], ends[1][::-1]], dtype=np.float64))
        )

    @property
    def tears(self) -> Records:
        """Each `vertex` that the last frame added, the `parent` that it split from, and its world `point`.

        A batch also names the `cloth`.
        """
        return self._solver.use(
            lambda simulation: simulation.tears(self._identity, self._rows, bool(self._shape))
        )

    @property
    def uvs_now(self) -> Floats | None:
        """The fabric's `uvs` for each of `positions`. Its `corner_uvs` stay as they are."""
        return None if self.fabric.uvs is None else read_only(self.fabric.uvs[self._get("vertex_sources")])

    def _torn_meshes(self) -> list[TornMesh]:
        return self._solver.use(lambda simulation: simulation.torn_meshes(self._identity, self._rows))

    def _fabrics_now(self) -> list[Fabric]:
        """Each cloth's as it is torn, or one for all."""
        fabrics = [mesh.fabric for mesh in self._torn_meshes()] if self._identity.spare else [self.fabric]
        return fabrics if len(set(fabrics)) > 1 else fabrics[:1]

    def teleport(
        self,
        origin: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        *,
        keep_velocity: bool = True,
    ) -> None:
        """Moves the frame with no jolt, and makes colliders, pins and bones jump to their targets.

        The frame keeps its velocity along its own axes, or with `keep_velocity=False` starts from rest.
        """
        pose = CLOTH.checked_unless_none(self._shape, origin=origin, rotation=rotation)
        halt = 0 if as_flag("keep_velocity", keep_velocity) else Command.HALT

        def jump(edits: Edits) -> None:
            for name, value in pose.items():
                edits.set(name, value, self._rows, self._shape)
            edits.command(Command.TELEPORT | halt, self._rows)

        self._edit(jump)

    def reset(self) -> None:
        """Puts the cloth in its rest pose, skinned if it has a skin, still and whole."""
        self._edit(lambda edits: edits.reset(self._rows))

    def sleep(self) -> None:
        """Stops the cloth from the next frame, until something changes."""
        self._edit(lambda edits: edits.command(Command.SLEEP, self._rows))

    def wake(self) -> None:
        """Starts a sleeping cloth again from the next frame."""
        self._edit(lambda edits: edits.command(Command.WAKE, self._rows))

    def _edit(self, change: Callable[[Edits], object]) -> None:
        self._solver.use(lambda simulation: simulation.edit(self._identity, change))

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """A cloth is pickled together with its world."""

        def place(simulation: ClothSimulation) -> int:
            simulation.group(self._identity)
            return list(simulation.groups).index(self._identity)

        member = None if self._shape == self._identity.shape else self._rows.start
        return _handle_in, (self._solver.runtime.world, self._solver.use(place), member)


def _handle_in(world: Any, place: int, member: int | None) -> object:
    added = world.cloths[place]
    return added[member] if isinstance(added, ClothBatch) and member is not None else added


class Cloth(ClothHandle, ClothAttributes):
    """One cloth in a world, from `World.add_cloth` or out of a batch."""

    __slots__ = ()

    def pin_to(self, body: Anchor | None, vertices: Pins = None) -> None:
        """Makes `vertices`, by default its pins, follow a `Body` from where they are. None lets go."""
        slot, points = 0, self.positions
        if body is not None:
            if not isinstance(body, Anchor):
                raise TypeError(f"body must be one Body or None, not {type(body).__name__}")
            if self._identity.spare and self._torn_meshes()[0].has_split(
                self.pinned[: len(self.fabric.vertices)] if vertices is None else vertices
            ):
                raise ValueError("a vertex that a tear has split cannot be pinned to a body: choose others")
            slot, position, rotation = body._anchorage(self._solver.runtime)
            points = rotate(inverse(rotation), rotate(self.rotation, points) + self.origin - position)
        self._edit(lambda edits: edits.attach(self._rows, vertices, slot, points))

    @classmethod
    def _drawn_as(cls, runtime: Runtime, key: Hashable, number: int) -> "Cloth | None":
        if isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], int):  # a torn one of a batch
            key, number = key
        return cls(runtime.solvers["cloth"], key, number) if isinstance(key, ClothIdentity) else None

    def _grip(self, point: Doubles) -> Grip | None:
        return grip_cloth(self, point)

    def __repr__(self) -> str:
        return f"<Cloth of {self.fabric.report.particles:,} particles>"


class ClothBatch(ClothHandle, ClothBatchAttributes, Batch[ClothSimulation, ClothIdentity, Cloth]):
    """Cloths of one fabric, from `World.add_cloths`.

    It has a cloth's attributes with a leading axis. A value without that axis is given to every cloth.
    """

    __slots__ = ()
    _member = Cloth

    def __repr__(self) -> str:
        return f"<ClothBatch of {len(self):,} cloths of {self.fabric.report.particles:,} particles>"


def add_cloths(
    kind: type[Added], solver: ClothSolver, fabric: Fabric, shape: Shape, settings: Mapping[str, object]
) -> Added:
    _check_fabric(solver, fabric)
    identity = identity_for(shape, fabric, settings)
    solver.use(lambda simulation: simulation.add(identity, settings))
    return kind._of(solver, identity)


def prepare_cloths(solver: ClothSolver, fabric: Fabric, count: int, pinned: Pins, tearable: bool) -> None:
    _check_fabric(solver, fabric)
    if pinned is not None:
        fabric._cooked.prepare_pins(pinned)  # outside the lock, so that frames go on meanwhile
    identity = identity_for((count,), fabric, {"tearable": tearable})
    solver.use(lambda simulation: simulation.prepare(identity))


def _check_fabric(solver: ClothSolver, fabric: object) -> None:
    solver.runtime.check_open()
    if not isinstance(fabric, Fabric):
        raise TypeError(f"fabric must be a Fabric, not {type(fabric).__name__}")


def list_cloths(solver: ClothSolver) -> list[Cloth | ClothBatch]:
    identities: list[ClothIdentity] = solver.peek(lambda simulation: list(simulation.groups), [])
    return [(ClothBatch if each.shape else Cloth)._of(solver, each) for each in identities]


class WorldColliders(WorldColliderAttributes, SuggestsNames):
    """Colliders in world space, which stop every cloth. They take what a cloth's own take."""

    __slots__ = ("_solver",)

    def __init__(self, solver: ClothSolver) -> None:
        self._solver = solver

    def _get(self, name: str) -> Any:
        return self._solver.get_shared(WORLD_COLLIDERS[name])

    def _set(self, name: str, value: object) -> None:
        self._solver.set_shared(name, value)
