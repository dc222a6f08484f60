"""The objects through which users read and change cloths."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice, as_flag, read_only
from treadle.base.rotations import inverse, rotate
from treadle.cloth.cooking.pins import Pins
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import Command
from treadle.cloth.settings import checked_setting
from treadle.cloth.skin import Skin
from treadle.core.coupling import Carrier
from treadle.geometry.fields import DistanceField

if TYPE_CHECKING:
    from treadle.cloth.attributes import Attributes
    from treadle.cloth.simulation import ClothSimulation
    from treadle.cloth.solver import ClothSolver
    from treadle.cloth.state import Identity
    from treadle.world import World

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Mask = NDArray[np.bool_]
One = TypeVar("One")

LENT = ("positions", "velocities", "normals", "world_positions")


class Attribute(Generic[One]):
    """A setting or a list of colliders: `One` on a cloth, and with a leading axis on a batch."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, handle: None, owner: type) -> Self: ...
    @overload
    def __get__(self, handle: Cloth, owner: type) -> One: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> Any: ...
    def __get__(self, handle: Handle | None, owner: type) -> Any:
        if handle is None:
            return self
        values = self._fetch(handle)
        if isinstance(values, list):
            return values if handle._shape else values[0]
        values = values if handle._shape else values[0, ...]
        return values if values.ndim else values.item()

    def __set__(self, handle: Handle, value: object) -> None:
        handle._solver.use(
            lambda simulation: simulation.set(
                handle._identity, self._name, value, handle._cloths, handle._shape
            )
        )

    def _fetch(self, handle: Handle) -> Any:
        values = handle._solver.use(
            lambda simulation: simulation.group(handle._identity).attributes.get(self._name, handle._cloths)
        )
        return values if isinstance(values, list) else read_only(values)


class State(Attribute[One]):
    """Part of the last finished frame, which can be replaced."""

    def _fetch(self, handle: Handle) -> Any:
        return handle._solver.use(
            lambda simulation: simulation.read(handle._identity, self._name, handle._cloths)
        )


class Result(State[One]):
    """Part of the last finished frame."""

    def __set__(self, handle: Handle, value: object) -> NoReturn:
        raise AttributeError(f"a cloth's {self._name} cannot be set")


class Handle:
    """What a cloth and a batch have in common. A change applies from the next frame."""

    __slots__ = ("__weakref__", "_cloths", "_identity", "_shape", "_solver")

    frequency = Attribute[float]("Substeps a second.")
    iterations = Attribute[int]("Passes over the constraints in each substep.")
    enabled = Attribute[bool]("If false, the cloth stands still and keeps its velocities.")
    areal_density = Attribute[float]("Mass for each m² of the fabric, in kg.")
    mass = Attribute[float]("Total mass in kg: another way to set `areal_density`.")
    masses = Attribute[Doubles]("(n,): each particle's mass in kg.")
    gravity_scale = Attribute[float]("The share of the world's gravity that it feels.")
    accelerations = Attribute[Floats]("(n, 3): added to gravity, in m/s² along the frame's axes.")
    damping = Attribute[float]("Velocity decays as exp(-damping * t). In 1/s.")
    damping_axes = Attribute[Doubles]("(3,): multiplies `damping` along each of the frame's axes.")

    stretch_stiffness = Attribute[float]("Resistance to stretching, from 0 (none) to 1 (rigid).")
    shear_stiffness = Attribute[float]("Resistance to shearing, from 0 (none) to 1 (rigid).")
    bend_stiffness = Attribute[float]("Resistance to folding, from 0 (none) to 1 (the most).")
    angle_stiffness = Attribute[float]("Pull towards the fabric's own angles between triangles, from 0 to 1.")
    stretch_limit = Attribute[float]("The ratio of length to rest length past which an edge is rigid.")
    compression_limit = Attribute[float]("The ratio below which it is rigid.")
    rest_scale = Attribute[float]("Multiplies all rest lengths.")
    tethers = Attribute[bool]("Whether each particle stays within its rest distance of its nearest pin.")
    tether_scale = Attribute[float]("Multiplies those distances.")
    tether_stiffness = Attribute[float]("From 0 to 1.")

    origin = Attribute[Doubles]("(3,): where the cloth's frame is in the world after the next step.")
    rotation = Attribute[Doubles]("(4,): its rotation, as a quaternion x, y, z, w.")
    linear_inertia = Attribute[Doubles]("(3,): the share of the frame's acceleration that is felt.")
    angular_inertia = Attribute[Doubles]("(3,): the share of its angular acceleration.")
    centrifugal_inertia = Attribute[Doubles]("(3,): the share of the centrifugal and Coriolis forces.")
    linear_drag = Attribute[Doubles]("(3,): acceleration against the frame's velocity, in 1/s.")
    angular_drag = Attribute[Doubles]("(3,): the same against its turning.")

    pinned = Attribute[Mask]("(n,): which vertices are pinned. It takes what `Fabric` takes.")
    pin_targets = Attribute[Floats]("(p, 3): where the pinned vertices go, in their order.")
    skin = Attribute[Skin | None]("What binds the cloth to `bones`.")
    bones = Attribute[Floats]("(b, 4, 4): matrices from the rest pose to the posed one.")
    motion_constraints = Attribute[Floats]("(n, 4): a sphere for each particle to stay in.")
    separation_constraints = Attribute[Floats]("(n, 4): a sphere for each particle to stay out of.")
    motion_scale = Attribute[float]("Multiplies the radii of motion constraints and the skin's travel.")
    motion_bias = Attribute[float]("Is then added to them, in m.")
    motion_stiffness = Attribute[float]("From 0 to 1.")

    spheres = Attribute[Floats]("(k, 4): centre and radius.")
    capsules = Attribute[Floats]("(k, 2, 4): the spheres at the two ends.")
    planes = Attribute[Floats]("(k, 4): normal n and offset d, solid where n·x + d < 0.")
    convexes = Attribute[tuple[Floats, ...]]("Lists of planes, each solid where all its planes are.")
    triangles = Attribute[Floats]("(k, 3, 3): solid behind, where their corners run clockwise.")
    fields = Attribute[tuple[DistanceField, ...]]("Solid meshes.")
    field_poses = Attribute[Floats]("(k, 7): each field's translation and rotation.")
    friction = Attribute[float]("The Coulomb coefficient against colliders.")
    thickness = Attribute[float]("The gap that particles keep from colliders, in m.")
    swept = Attribute[bool]("Whether fast particles and colliders are tested along their paths.")
    pushes_bodies = Attribute[bool]("Whether dynamic bodies feel the cloth, as well as it them.")
    virtual_particles = Attribute[Floats]("(k, 3): weights of further points of contact on every triangle.")
    contact_mass_scale = Attribute[float]("How many times heavier a particle is while it touches a collider.")

    wind = Attribute[Doubles]("(3,): in world space, in m/s, added to the world's.")
    gusts = Attribute[float]("How much the wind varies, as a share of its speed.")
    gust_period = Attribute[float]("The time between the main gusts, in s.")
    drag = Attribute[float]("The drag coefficient.")
    lift = Attribute[float]("The lift coefficient.")
    air_density = Attribute[float]("In kg/m³.")

    self_collision_distance = Attribute[float]("The gap between the cloth's own particles, in m. 0 is off.")
    self_collision_stiffness = Attribute[float]("From 0 to 1.")
    self_collision_subset = Attribute[Mask]("(n,): the vertices that collide with cloth. None is all.")
    collision_group = Attribute[int]("Bits. Two cloths collide if each one's group meets the other's mask.")
    collision_mask = Attribute[int]("Bits.")

    sleep_speed = Attribute[float]("It sleeps once all of it is slower than this, in m/s. 0 is never.")
    sleep_interval = Attribute[float]("The time between tests, in s.")
    sleep_count = Attribute[int]("How many tests in a row it must pass.")

    positions = State[Floats]("(n, 3): a row for each of the fabric's vertices, in the cloth's frame.")
    velocities = State[Floats]("(n, 3): relative to the cloth's frame, in m/s.")
    normals = Result[Floats]("(n, 3): of unit length, in the cloth's frame.")
    bounds = Result[Floats]("(2, 3): the least and the greatest coordinates among `positions`.")
    world_positions = Result[Floats]("(n, 3): `positions` in the world.")
    world_bounds = Result[Floats]("(2, 3): a box in the world around `bounds`.")
    asleep = Result[bool]("Whether it slept through the last frame.")
    failed = Result[bool]("Whether it turned non-finite and was stopped. `reset` revives it.")

    def __init__(
        self, solver: ClothSolver, identity: Identity, cloths: slice, shape: tuple[int, ...]
    ) -> None:
        self._solver = solver
        self._identity = identity
        self._cloths = cloths
        self._shape = shape

    @property
    def fabric(self) -> Fabric:
        return self._identity.fabric

    def device_array(self, name: str = "positions") -> Any:
        """`positions`, `velocities`, `normals` or `world_positions` where the world keeps them, with no copy.

        On a GPU it is a `treadle.cuda.DeviceArray`, and on the CPU a NumPy array. It must not be written to,
        and holds its values until the next frame finishes.
        """
        name = as_choice("name", name, LENT)
        return self._solver.use(
            lambda simulation: simulation.lend(self._identity, name, self._cloths, self._shape)
        )

    def strain(self) -> Floats:
        """Length / rest length - 1 for each stretch constraint, but for those between the fabric's pins."""
        cooked, positions = self.fabric._cooked, self.positions
        span = cooked.links.span("stretch")
        pairs = cooked.links.pairs[span]
        free = ~cooked.pinning.pinned[pairs].all(axis=1)
        a, b = (positions.take(ends, axis=-2) for ends in cooked.vertex_of_particle[pairs[free]].T)
        lengths: Floats = np.linalg.norm(b - a, axis=-1)
        return lengths / cooked.rest_lengths[span][free] - np.float32(1)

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
        given = {"origin": origin, "rotation": rotation}
        pose = {
            name: checked_setting(name, value, self._shape)
            for name, value in given.items()
            if value is not None
        }
        halt = 0 if as_flag("keep_velocity", keep_velocity) else Command.HALT

        def jump(attributes: Attributes) -> None:
            for name, value in pose.items():
                attributes.set(name, value, self._cloths, self._shape)
            attributes.command(Command.TELEPORT | halt, self._cloths)

        self._edit(jump)

    def reset(self) -> None:
        """Puts the cloth in its rest pose, skinned if it has a skin, and still."""
        self._edit(lambda attributes: attributes.reset(self._cloths))

    def sleep(self) -> None:
        """Stops the cloth from the next frame, until something changes."""
        self._edit(lambda attributes: attributes.command(Command.SLEEP, self._cloths))

    def wake(self) -> None:
        self._edit(lambda attributes: attributes.command(Command.WAKE, self._cloths))

    def _edit(self, change: Callable[[Attributes], object]) -> None:
        self._solver.use(lambda simulation: simulation.edit(self._identity, change))

    def __copy__(self) -> NoReturn:
        raise TypeError("a cloth cannot be copied: add another, or copy its world")

    def __reduce__(self) -> tuple[Callable[..., Handle], tuple[object, ...]]:
        """A cloth is pickled together with its world."""

        def place(simulation: ClothSimulation) -> int:
            simulation.group(self._identity)
            return list(simulation.groups).index(self._identity)

        member = None if self._shape == self._identity.shape else self._cloths.start
        return _handle_in, (self._solver.keeper.world, self._solver.use(place), member)

    def _key(self) -> tuple[object, ...]:
        return self._solver, self._identity, self._cloths.start, self._shape

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def _handle_in(world: World, place: int, member: int | None) -> Handle:
    added = world.cloths[place]
    return added[member] if isinstance(added, ClothBatch) and member is not None else added


class Cloth(Handle):
    """One cloth in a world, from `World.add_cloth` or out of a batch."""

    __slots__ = ()

    def pin_to(self, body: Carrier | None, vertices: Pins = None) -> None:
        """Makes `vertices`, by default its pins, follow a body from where they are. None lets go."""
        slot, points = 0, self.positions
        if body is not None:
            if not isinstance(body, Carrier):
                raise TypeError(f"body must be one Body or None, not {type(body).__name__}")
            slot, position, rotation = body._anchorage(self._solver.keeper)
            points = rotate(inverse(rotation), rotate(self.rotation, points) + self.origin - position)
        self._edit(lambda attributes: attributes.attach(self._cloths, vertices, slot, points))

    def __repr__(self) -> str:
        return f"<Cloth of {self.fabric.report.particles:,} particles>"


class ClothBatch(Handle):
    """Cloths of one fabric, from `World.add_cloths`.

    It has a cloth's attributes with a leading axis. A value without that axis is given to every cloth.
    """

    __slots__ = ()

    def __len__(self) -> int:
        return self._identity.count

    def __getitem__(self, index: SupportsIndex) -> Cloth:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of range for a batch of {len(self):,} cloths")
        position %= len(self)
        return Cloth(self._solver, self._identity, slice(position, position + 1), ())

    def __iter__(self) -> Iterator[Cloth]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<ClothBatch of {len(self):,} cloths of {self.fabric.report.particles:,} particles>"
