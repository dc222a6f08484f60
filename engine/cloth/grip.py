"""Drags a cloth by one particle, with motion constraints, which leave its pins and their targets alone."""

import math
from typing import Any

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import inverse, rotate
from treadle.cloth.cooking.native import nearest_pins

# Motion constraints come after the colliders. Soft ones, held close to the cloth, cannot pull it through.
_STIFFNESS = 0.1
_LEAD = 0.04  # how far the hand may be ahead of the particle, as a share of the cloth's size
_TANGLING_LEAD = 0.02  # with self-collision, which would lock a fold that was pulled through another
_TOP_SPEED = 6.0  # in sizes a second
_MOST_STRAIN = 0.5  # more than at first; the pull fades from half of this. A fine mesh is allowed more.
_LEAST_SIZE = 1.0  # m; with a shorter lead, gravity would outpull the hand
_LEAST_RADIUS = 0.01  # in mean edges; at 0 the particle would be a pin, which no collider stops
_REACH_PASSES = 8


class ClothGrip:
    """Each particle stays within its rest distance of the hand, so the cloth does not stretch."""

    def __init__(self, cloth: Any, vertex: int, point: Doubles) -> None:
        self._cloth, self._vertex, self._source = cloth, vertex, vertex
        fabric, positions = cloth.fabric, cloth.positions
        self._own_spheres = cloth.motion_constraints[: len(fabric.vertices)]
        self._own_stiffness, self._offset = cloth.motion_stiffness, point - self._to_world(positions[vertex])
        self._measure()
        self._size, self._first_strain = max(math.sqrt(fabric.area), _LEAST_SIZE), self._strain()
        self._lead = self._size * (_TANGLING_LEAD if cloth.self_collision_distance else _LEAD)
        self._most_strain = max(_MOST_STRAIN, self._lead / fabric._cooked.spacing / 2)
        self._last, self._last_dt = positions[vertex], math.inf
        cloth.motion_stiffness = _STIFFNESS

    def _measure(self) -> None:
        """The distances from the hand, along the cloth as it is torn now."""
        cloth = self._cloth
        (self._fabric,), positions = cloth._fabrics_now(), cloth.positions
        if self._vertex >= len(positions):  # it has been mended
            self._vertex = self._source
        cooked, vertex = self._fabric._cooked, self._vertex
        self._source = int(cloth.vertex_sources[vertex])
        is_held = np.arange(len(cooked.points)) == cooked.particle_of_vertex[vertex]
        anchors, lengths = nearest_pins(cooked.points, cooked.triangles, is_held)
        lengths = np.where(anchors >= 0, lengths * cloth.rest_scale, MAX_LENGTH)
        lengths[is_held] = _LEAST_RADIUS * cooked.spacing
        self._lengths = np.maximum(
            lengths[cooked.particle_of_vertex], lengths_of(positions - positions[vertex])
        )
        self._pins = np.flatnonzero(cloth.pinned)

    def pull(self, target: Doubles, dt: float) -> Doubles:
        cloth, positions = self._cloth, self._cloth.positions
        if cloth._fabrics_now()[0] is not self._fabric:
            self._measure()
        hand = rotate(inverse(cloth.rotation), target - self._offset - cloth.origin)
        hand = _within(hand, positions[self._pins], self._lengths[self._pins])
        hand = self._led(hand, positions[self._vertex], dt)
        radii = ((self._lengths - cloth.motion_bias) / cloth.motion_scale).clip(0, MAX_LENGTH)
        spheres = np.column_stack([np.broadcast_to(hand, positions.shape), radii])
        if len(self._own_spheres):
            own = self._own_spheres[cloth.vertex_sources]
            spheres = np.where(own[:, 3:] < radii[:, None], own, spheres)
        cloth.motion_constraints = spheres
        return self._to_world(positions[self._vertex]) + self._offset

    def release(self) -> None:
        self._cloth.motion_constraints = self._own_spheres
        self._cloth.motion_stiffness = self._own_stiffness

    def _led(self, hand: Doubles, held: Array, dt: float) -> Doubles:
        """No farther from the particle than it would coast, and the lead. Snagged cloth is pulled less."""
        way = hand - held
        distance, velocity = float(lengths_of(way)), (held - self._last) / self._last_dt
        self._last, self._last_dt = held, dt
        if not distance:
            return hand
        speed = np.clip((velocity * way).sum() / distance, 0, _TOP_SPEED * self._size)
        ease = np.clip(2 - 2 * (self._strain() - self._first_strain) / self._most_strain, 0, 1)
        return np.asarray(held + way * min(ease * (self._lead + speed * dt) / distance, 1.0))

    def _strain(self) -> float:
        return float(self._cloth.strain().max(initial=0))

    def _to_world(self, point: Array) -> Doubles:
        return np.asarray(rotate(self._cloth.rotation, point.astype(float)) + self._cloth.origin)


def grip_cloth(cloth: Any, point: Doubles) -> ClothGrip | None:
    """By the free vertex that is nearest to `point`."""
    cooked = cloth._fabrics_now()[0]._cooked
    is_free = ~cloth.pinned & (cooked.pinning.masses > 0)[cooked.particle_of_vertex]
    if not (cloth.enabled and cloth.motion_scale and is_free.any()) or cloth.failed:
        return None
    distances = lengths_of(cloth.positions - rotate(inverse(cloth.rotation), point - cloth.origin))
    return ClothGrip(cloth, int(np.where(is_free, distances, np.inf).argmin()), point)


def _within(point: Doubles, centres: Array, radii: Array) -> Doubles:
    """Moves `point` into all the spheres, the farthest first."""
    for _ in range(min(len(centres) ** 2, _REACH_PASSES)):
        distances = lengths_of(point - centres)
        worst = (distances - radii).argmax()
        if distances[worst] <= radii[worst]:
            break
        point = centres[worst] + (point - centres[worst]) * (radii[worst] / distances[worst])
    return point
