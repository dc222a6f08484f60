"""A user's program for mypy and pyright. Each line that is marked to be ignored must be an error."""

# pyright: reportUnnecessaryTypeIgnoreComment=true

from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import treadle
from treadle import Body, BodyBatch, Box, Cloth, ClothBatch, Fabric, Joint, Sphere, World
from treadle.cuda import Context
from treadle.tasks import Frame


def adding(world: World, fabric: Fabric) -> None:
    assert_type(world.add_cloth(fabric, frequency=300, friction=0.5, tethers=False), Cloth)
    world.add_cloth(fabric, origin=(0, 1, 0), wind=[1.5, 0, 0], rotation=np.array([0.0, 0, 0, 1]))
    world.add_cloth(fabric, pinned="top", skin=None, spheres=[(0, 0, 0, 0.1)], linear_inertia=0.5)
    assert_type(world.add_cloths(fabric, 2, frequency=300, origin=(0, 1, 0)), ClothBatch)
    world.add_cloths(fabric, 2, frequency=[240, 300], origin=[(0, 1, 0), (1, 1, 0)], friction=np.ones(2))

    body = world.add_body(Box(0.5), (0, 1, 0), kind="kinematic", mass=2, velocity=[1, 0, 0])
    assert_type(body, Body)
    assert_type(world.add_bodies(Sphere(0.1), np.zeros((2, 3)), friction=0.5), BodyBatch)
    world.add_bodies(
        [Sphere(0.1), Box(0.1)], [(0, 1, 0), (0, 2, 0)], friction=[0.1, 0.2], velocities=(0, 1, 0)
    )
    assert_type(world.add_plane(friction=0.7), Body)

    assert_type(world.add_joint("hinge", body, anchor=(0, 1, 0), axis=[0, 0, 1], limits=(-1, 1)), Joint)
    world.add_joint("distance", body, None, anchor=np.zeros(3), other_anchor=(0, 2, 0), collide=True)


def setting(
    world: World, cloth: Cloth, cloths: ClothBatch, body: Body, bodies: BodyBatch, joint: Joint
) -> None:
    world.gravity = (0, -9.81, 0)
    world.wind = np.zeros(3)
    world.wind_field = None
    world.rigid_frequency = 300
    world.colliders.spheres = [(0, 0, 0, 0.1)]
    cloth.frequency = 300
    cloth.origin = (0, 1, 0)
    cloth.origin = [0.0, 1.0, 0.0]
    cloth.positions = cloth.positions + np.float32(1)
    cloths.frequency = 300
    cloths.frequency = [240, 300]
    cloths.frequency = cloths.frequency * 2
    cloths[0].friction = 0.5
    body.position = (0, 1, 0)
    body.velocity = body.velocity * 2
    body.kind = "static"
    bodies.friction = 0.5
    bodies.friction = np.ones(2)
    bodies.positions = [(0, 1, 0), (0, 2, 0)]
    joint.limits = (-1, 1)
    joint.limits = None
    joint.motor_speed = 2


def reading(
    world: World, cloth: Cloth, cloths: ClothBatch, body: Body, bodies: BodyBatch, joint: Joint
) -> None:
    assert_type(world.step(1 / 60), Frame)
    assert_type(world.cuda_context, Context | None)
    assert_type(world.gravity, NDArray[np.float64])
    assert_type(world.rigid_frequency, float)
    assert_type(cloth.frequency, float)
    assert_type(cloth.iterations, int)
    assert_type(cloth.asleep, bool)
    assert_type(cloth.positions, NDArray[np.float32])
    assert_type(cloths.frequency, NDArray[np.float64])
    assert_type(cloths.positions, NDArray[np.float32])
    assert_type(cloths[0].frequency, float)
    assert_type(body.friction, float)
    assert_type(body.position, NDArray[np.float32])
    assert_type(bodies.positions, NDArray[np.float32])
    assert_type(bodies.asleep, NDArray[np.bool_])
    assert_type(joint.motor_speed, float)
    assert_type(joint.angle, float)


def wrong_keywords(world: World, fabric: Fabric, body: Body) -> None:
    treadle.Wrold()  # type: ignore
    world.add_cloth(fabric, frequncy=300)  # type: ignore
    world.add_cloth(fabric, friction="lots")  # type: ignore
    world.add_cloth(fabric, frequency=[240, 300])  # type: ignore
    world.add_cloth(fabric, normals=np.zeros((4, 3)))  # type: ignore
    world.add_cloths(fabric, 2, frequncy=300)  # type: ignore
    world.add_cloths(fabric, 2, friction="lots")  # type: ignore
    world.add_body(Box(0.5), fricton=0.5)  # type: ignore
    world.add_body(Box(0.5), friction="lots")  # type: ignore
    world.add_body(Box(0.5), kind="kinetic")  # type: ignore
    world.add_bodies(Box(0.5), [(0, 1, 0)], fricton=0.5)  # type: ignore
    world.add_bodies(Box(0.5), [(0, 1, 0)], friction="lots")  # type: ignore
    world.add_plane(fricton=0.5)  # type: ignore
    world.add_joint("hnge", body)  # type: ignore
    world.add_joint("hinge", body, anchor=(0, 1, 0), axis=(0, 0, 1), limts=(-1, 1))  # type: ignore
    world.add_joint("hinge", body, anchor=(0, 1, 0), axis=(0, 0, 1), motor_speed="fast")  # type: ignore


def wrong_attributes(
    world: World, cloth: Cloth, cloths: ClothBatch, body: Body, bodies: BodyBatch, joint: Joint
) -> None:
    world.gravty = (0, -9.81, 0)  # type: ignore
    world.colliders.sphers = []  # type: ignore
    cloth.frequncy = 300  # type: ignore
    cloths.frequncy = 300  # type: ignore
    body.fricton = 0.5  # type: ignore
    bodies.fricton = 0.5  # type: ignore
    joint.motor_sped = 2  # type: ignore
    print(cloth.positons)  # type: ignore
    print(body.positon)  # type: ignore

    world.gravity = "down"  # type: ignore
    world.rigid_frequency = "fast"  # type: ignore
    cloth.friction = "lots"  # type: ignore
    cloth.iterations = 1.5  # type: ignore
    cloths.friction = "lots"  # type: ignore
    body.friction = "lots"  # type: ignore
    body.kind = "kinetic"  # type: ignore
    bodies.friction = "lots"  # type: ignore
    joint.motor_speed = "fast"  # type: ignore

    World(on_device_error="rase")  # type: ignore
    World.load("saved.treadle", gravty=(0, 0, 0))  # type: ignore

    world.device = "cpu"  # type: ignore
    cloth.normals = cloth.normals  # type: ignore
    cloths.world_positions = cloths.world_positions  # type: ignore
    body.asleep = True  # type: ignore
    body.id = 1  # type: ignore
    joint.angle = 0.0  # type: ignore
