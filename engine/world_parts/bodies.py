"""Adds and lists rigid bodies and joints, and reads their events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from treadle.core.runtime import DeviceSolver, Runtime
from treadle.geometry.shapes import Plane, Shape
from treadle.rigid import calls
from treadle.rigid.events import ContactEvents, SensorEvents
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.typed import BodyBatchSettings, BodySettings, JointSettings, PlaneSettings


class WorldBodies:
    __slots__ = ()

    _runtime: Runtime
    _rigid: DeviceSolver[RigidSimulation]

    @property
    def bodies(self) -> list[Body | BodyBatch]:
        """The bodies, planes and batches, in the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.groups, Body, BodyBatch)

    @property
    def joints(self) -> list[Joint]:
        """In the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.joints.identities, Joint, None)

    @property
    def broken_joints(self) -> list[Joint]:
        """Those that broke in the last finished frame."""
        self._runtime.check_open()
        return calls.list_added(self._rigid, RigidSimulation.broken_joints, Joint, None)

    @property
    def sensor_events(self) -> SensorEvents:
        """The bodies that entered and that left each sensor in the last finished frame."""
        return calls.sensor_events(self._rigid)

    @property
    def contact_events(self) -> ContactEvents:
        """The pairs of bodies that began and that ceased to touch in the last finished frame."""
        return calls.contact_events(self._rigid)

    def add_body(
        self, shape: Shape, position: ArrayLike = (0.0, 0.0, 0.0), **settings: Unpack[BodySettings]
    ) -> Body:
        """Adds a rigid body. Any attribute that can be set is a keyword here."""
        return calls.add_body(self._rigid, shape, {"position": position, **settings})

    def add_bodies(
        self, shape: Shape | Sequence[Shape], positions: ArrayLike, **settings: Unpack[BodyBatchSettings]
    ) -> BodyBatch:
        """Adds a body at each of `positions`. The shape and each setting is one for all, or one for each."""
        return calls.add_bodies(self._rigid, shape, positions, settings)

    def add_plane(
        self, normal: ArrayLike = (0.0, 1.0, 0.0), offset: float = 0.0, **settings: Unpack[PlaneSettings]
    ) -> Body:
        """Adds a static body that is solid where `normal` · x + `offset` < 0."""
        return calls.add_body(self._rigid, Plane(normal, offset), settings)

    def add_joint(
        self,
        kind: Literal["ball", "hinge", "fixed", "distance", "slider", "cone", "six_axis"],
        a: Body,
        b: Body | None = None,
        **settings: Unpack[JointSettings],
    ) -> Joint:
        """Joins `a` to `b`, or to the world, as they are now."""
        return calls.add_joint(self._rigid, kind, a, b, settings)

    def ignore(self, a: Body | BodyBatch, b: Body | BodyBatch, ignored: bool = True) -> None:
        """Lets each of `a` pass through each of `b`, or with False makes them collide again."""
        calls.ignore(self._rigid, a, b, ignored)

    def body(self, id: int) -> Body:
        """The body that an event or a query names."""
        return calls.find_body(self._rigid, id)
