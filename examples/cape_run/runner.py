"""The player, who is on foot as a controller, fallen as a ragdoll, or driving."""

import numpy as np
import trimesh
from car import DECK, SEAT
from layers import PROPS, RUNNER, SCENERY
from outfit import Outfit

import treadle
from treadle.apps.scenes import figure

RADIUS, HEIGHT, HIPS = 0.3, 1.8, np.array([0, 0.95, 0])
TURN_RATE = 2.6  # rad/s
PICK_UP = 6.0  # 1/s: how quickly the speed and the turn follow the keys
JUMP_SPEED, FALL_SPEED = 4.2, 5.5  # m/s: a jump on the level lands too slowly to be a fall
TUMBLE = 2.0  # rad/s, head first
DOWN_SECONDS = 3.0
REACH = 3.0  # m from the car, within which it can be entered


def direction(heading):
    return np.array([np.sin(heading), 0, np.cos(heading)])


def matrix(position, rotation):
    pose = trimesh.transformations.quaternion_matrix(np.roll(rotation, 1))
    pose[:3, 3] = position
    return pose


def seated_bones():
    bones = figure.bones(0, effort=0)
    for limb, angle in ((("thigh", "shin", "foot"), -1.5), (("arm", "forearm"), -0.8)):
        for side in ("left", "right"):
            raised = trimesh.transformations.rotation_matrix(
                angle, (1, 0, 0), figure.JOINTS[f"{side} {limb[0]}"][1]
            )
            bones[[figure.BONE[f"{side} {part}"] for part in limb]] = raised
    return bones


def skeleton():
    return treadle.Skeleton(
        figure.PARENTS,
        figure.POINTS,
        capsules=figure.CAPSULES,
        capsule_bones=figure.CAPSULE_BONES,
        names=list(figure.JOINTS),
    )


class Runner:
    def __init__(self, world, chassis, car):
        self.world, self.chassis, self.car = world, chassis, car
        self.controller = world.add_controller(RADIUS, HEIGHT, push_force=300, collision_group=RUNNER)
        self.ragdoll = world.add_ragdoll(skeleton(), mass=70, collision_group=RUNNER, enabled=False)
        self.outfit = Outfit(world)
        self.restart()

    def restart(self):
        self.heading = self.stride_seconds = self.down_seconds = 0.0
        self._stand((0, 0, 0))
        self._dress()

    def control(self, dt, ahead, left, jump, use):
        """`ahead` and `left` are -1, 0 or 1."""
        self.turning += (1 - np.exp(-2 * PICK_UP * dt)) * (left - self.turning)
        if self.state == "on foot":
            self._walk(dt, ahead, jump, use)
        elif self.state == "driving":
            self._drive(ahead, jump, use)
        else:
            self._lie(dt)
        self._dress()

    def frame(self):
        """The origin and the rotation of the figure, in which its bones and its clothes are given."""
        if self.state == "driving":
            rotation = self.chassis.rotation
            return (matrix(self.chassis.position, rotation) @ (*SEAT, 1))[:3], rotation
        origin = self.controller.position if self.state == "on foot" else self.ragdoll.position - HIPS
        return origin, (0, np.sin(self.heading / 2), 0, np.cos(self.heading / 2))

    def near_car(self):
        return np.linalg.norm(self.controller.position - self.chassis.position) < REACH

    def _walk(self, dt, ahead, jump, use):
        controller = self.controller
        self.effort += (1 - np.exp(-PICK_UP * dt)) * (
            max(ahead, -0.5) - self.effort
        )  # cloth shows every jerk
        self.heading += TURN_RATE * self.turning * dt + controller.turned
        self.stride_seconds += dt * np.sign(self.effort) * (1 if controller.grounded else 0.3)
        self.bones = figure.bones(self.stride_seconds, abs(self.effort))
        if use and self.near_car():
            self._sit()
        elif not controller.grounded and controller.velocity[1] < -FALL_SPEED:
            self._fall()
        else:
            controller.move(figure.SPEED * self.effort * direction(self.heading))
            if jump:
                controller.jump(JUMP_SPEED)

    def _sit(self):
        self.state, self.bones, self.cut = "driving", seated_bones(), True
        self.controller.body.enabled = False
        self.outfit.rest_on(DECK - SEAT[1])

    def _fall(self):
        self.ragdoll.enabled = True
        self.ragdoll.place(self.bones, *self.frame(), velocity=self.controller.velocity)
        spin, hips = TUMBLE * direction(self.heading + np.pi / 2), self.ragdoll.position
        for body in self.ragdoll.bodies:
            body.velocity, body.angular_velocity = body.velocity + np.cross(spin, body.position - hips), spin
        self.controller.body.enabled = False
        self.state, self.down_seconds = "fallen", 0.0

    def _lie(self, dt):
        self.bones = self.ragdoll.bones_in(*self.frame())
        self.down_seconds += dt
        if self.down_seconds > DOWN_SECONDS:
            self._stand(self._floor_at(self.ragdoll.position))

    def _drive(self, ahead, handbrake, use):
        car, pose = self.car, matrix(self.chassis.position, self.chassis.rotation)
        self.heading += np.sin(np.arctan2(pose[0, 2], pose[2, 2]) - self.heading)
        braking = ahead * car.speed < -0.5
        car.throttle, car.brake = (0, 1) if braking else (ahead, 0)
        car.steering, car.handbrake = self.turning / (1 + abs(car.speed) / 10), float(handbrake)
        if use and abs(car.speed) < 2:
            self._get_out()

    def _get_out(self):
        """On the left, or else on the right, if there is room."""
        room = treadle.Capsule(RADIUS - 0.05, HEIGHT / 2 - RADIUS)
        for side in (1.5, -1.5):
            feet = self._floor_at(self.chassis.position + side * direction(self.heading + np.pi / 2))
            if not len(self.world.overlaps(room, feet + (0, HEIGHT / 2, 0))):
                self.car.throttle, self.car.handbrake = 0, 1
                self._stand(feet)
                break

    def _floor_at(self, point):
        """Where a ball as wide as the runner comes to rest, if dropped from just above that point."""
        start, ball = point + (0, 1.2, 0), treadle.Sphere(RADIUS)
        drop = self.world.cast_shapes(ball, start, (0, -1, 0), mask=SCENERY | PROPS)["distance"].item()
        return start - (0, min(drop, 3) + RADIUS, 0)

    def _stand(self, position):
        self.state, self.bones, self.cut = "on foot", figure.bones(0, effort=0), True
        self.effort = self.turning = 0.0
        self.ragdoll.enabled, self.controller.body.enabled = False, True
        self.controller.position = position
        self.outfit.rest_on(None)

    def _dress(self):
        self.outfit.pose(self.bones, *self.frame(), self.cut)
        self.cut = False
