"""Drags a body by a spring to the world, which is solved with its contacts and its other joints."""

import math
from typing import Any

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles
from treadle.rigid.layout import WORLD_SLOT, BodyKind
from treadle.rigid.simulation import RigidSimulation

_FREQUENCY, _HIGHEST_FREQUENCY = 6.0, 20.0  # Hz
_MOST_ACCELERATION = 100.0  # m/s², along each axis
_MOST_DAMPING = 100.0
_TOP_SPEED = 20.0  # m/s: the spring is stretched no farther than its damping balances at this speed
_ANGULAR_DAMPING = 4.0  # 1/s, or a body that is held by a corner would swing for ever
_SLIDES, _TURNS = ("x", "y", "z"), ("swing_x", "swing_y", "twist")


class BodyGrip:
    """The spring is scaled to all that is joined to the body, so a ragdoll can be lifted by a hand."""

    def __init__(self, body: Any, point: Doubles) -> None:
        self._body, self._start, self._own_damping = body, point, body.angular_damping
        self._world = body._solver.runtime.world
        slot = body._identity.first + body._rows.start
        load = body._solver.use(lambda rigid: _joined_mass(rigid, slot))
        ratio = math.sqrt(load / body.mass)  # a joint's spring knows only its own body's mass
        frequency = min(_FREQUENCY * ratio, _HIGHEST_FREQUENCY)
        self._longest = _TOP_SPEED * ratio / (math.pi * frequency)
        self._joint = self._world.add_joint(
            "six_axis",
            body,
            anchor=point,
            limits=dict.fromkeys(_SLIDES + _TURNS),
            spring_frequency=dict.fromkeys(_SLIDES, frequency),
            spring_damping=dict.fromkeys(_SLIDES, min(ratio, _MOST_DAMPING)),
            max_motor_force=dict.fromkeys(_SLIDES, _MOST_ACCELERATION * load),
        )
        body.angular_damping = max(self._own_damping, _ANGULAR_DAMPING)

    def pull(self, target: Doubles, dt: float) -> Doubles:
        travel = self._joint.coordinates[:3]
        way = target - self._start - travel
        way *= self._longest / max(float(lengths_of(way)), self._longest)
        self._joint.target = dict(zip(_SLIDES, (travel + way).tolist(), strict=True))
        return np.asarray(self._start + travel)

    def release(self) -> None:
        self._world.remove(self._joint)
        self._body.angular_damping = self._own_damping


def _joined_mass(rigid: RigidSimulation, slot: int) -> float:
    """Of the dynamic bodies that joints tie to the one in `slot`, with its own."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    bodies = rigid.bodies.columns
    masses = np.where(bodies["kind"] == BodyKind.DYNAMIC, bodies["mass"], 0)
    a, b = (rigid.joints.columns[end][rigid.joints.holding()] for end in "ab")
    ties = (b != WORLD_SLOT) & (masses[a] > 0) & (masses[b] > 0)
    graph = coo_array((np.ones(ties.sum()), (a[ties], b[ties])), (len(masses), len(masses)))
    islands = connected_components(graph, directed=False)[1]
    return float(masses[islands == islands[slot]].sum())
