"""Joints hold at long arms and under heavy loads."""

import numpy as np
import pytest

from support.cloth import distances, run, turned
from support.rigs import G, Rig, chain, link_shape, net, ragdoll
from treadle import Box, Sphere, World

KINDS = ("ball", "hinge", "rod", "rope", "fixed")


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def any_rotation(rng):
    rotation = rng.normal(size=4)
    return rotation / np.linalg.norm(rotation)


@pytest.mark.parametrize(("blocks", "load", "sag"), [(5, 100, 1e-4), (5, 1000, 1e-4), (50, 1000, 5e-3)])
def test_a_welded_arm_does_not_sag(world, blocks, load, sag):
    arm = chain(world, ["fixed"] * blocks, Box((0.25, 0.1, 0.1)), [1] * (blocks - 1) + [load], 0.5)
    run(world, 60)
    assert distances(arm.bodies.positions[-1], (0.5 * blocks, 0, 0)) < sag


@pytest.mark.parametrize("place", [(30, 2, 10), (1000, 2, -700)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_prop_stays_fixed_far_from_its_anchor(world, place, order):
    ground, prop = world.add_plane(), world.add_body(Box(0.1), place, rotation=turned(30), sleep_speed=0)
    world.add_joint("fixed", *[ground, prop][::order])
    prop.apply_impulse((50, 0, 0), point=np.add(place, 0.1))
    run(world, 60)
    assert distances(prop.position, place) < 5e-4
    assert prop.rotation == pytest.approx(turned(30), abs=1e-4)


def test_a_chain_of_small_bobs_keeps_its_length(world):
    bobs = Rig(world, Sphere(0.02), [(bob + 1, 0, 0.1 * bob) for bob in range(5)])
    for bob in range(5):
        bobs.join("hinge", bob, bob - 1 if bob else None, ((bob + 0.5) * (bob > 0), 0, 0), axis=(0, 0, 1))
    gap, energies = bobs.watch(5)
    assert gap < 0.01
    assert energies.max() < 0.005 * G * 5


@pytest.mark.parametrize("links", [2, 10, 200])
def test_a_chain_swings_a_tonne(world, links):
    rig = chain(world, ["ball"] * links, Sphere(0.8 / links), [1] * (links - 1) + [1000], 2 / links)
    assert rig.watch(2)[0] < 1e-3
    assert distances(rig.bodies.positions[-1], (0, 0, 0)) < 2.002


@pytest.mark.parametrize("seed", range(40))
def test_any_chain_holds_and_gains_no_energy(device, seed):
    rng = np.random.default_rng(seed)
    links, unit = rng.choice([2, 3, 5, 10, 30]), rng.choice([1, 1, 0.01, 100])
    pitch, angle = unit * rng.choice([0.05, 0.2, 1]), rng.uniform(-1.3, 1.3)
    kinds = rng.choice(KINDS, links) if seed % 3 == 0 else [KINDS[seed % 4]] * links
    masses = 10 ** rng.uniform(0, 3, links) if rng.integers(2) else np.ones(links)
    masses[rng.choice([-1, -1, rng.integers(links)])] = 1000
    direction, origin = (
        (np.cos(angle), np.sin(angle), rng.uniform(0, 0.3)),
        (unit * rng.choice([0, 1000]), 0, 0),
    )
    with World(device, gravity=(0, -G * unit, 0)) as world:
        shape, flips = link_shape(rng, pitch), rng.integers(2, size=links)
        gap, energies = chain(world, kinds, shape, masses, pitch, direction, origin, flips).watch(
            3, rng.choice([30, 60, 144])
        )
    assert gap < (0.2 if "rope" in kinds else 0.05) * pitch  # slack ropes snap taut at random
    assert energies.max() < 0.01 * G * unit * pitch * links


@pytest.mark.parametrize("seed", range(10))
def test_any_tree_holds_and_gains_no_energy(world, seed):
    rng = np.random.default_rng(seed)
    parents = [rng.integers(body) if seed % 3 else body // 20 for body in range(1, 30)]  # or two hubs
    centres = [np.array([0.3, 0, 0])]
    for parent in parents:
        centres.append(centres[parent] + rng.normal(size=3) * 0.3)
    shapes, rotations = [link_shape(rng, 0.5) for _ in centres], rng.normal(size=(30, 4))
    tree = Rig(
        world, shapes, centres, rotations=rotations, mass=10 ** rng.uniform(0, 3, 30), collision_mask=0
    )
    tree.join("ball", 0, None, (0, 0, 0))
    for body, parent in enumerate(parents, 1):
        kind, (a, b) = rng.choice(KINDS), rng.permutation([body, parent])
        if kind in ("rod", "rope"):
            tree.join(kind, a, b, centres[a], centres[b])
        else:
            options = {"axis": rng.normal(size=3), "limits": (-0.5, 1)} if kind == "hinge" else {}
            tree.join(kind, a, b, (centres[a] + centres[b]) / 2, **options)
    gap, energies = tree.watch(2)
    assert gap < 0.01
    assert energies.max() < 0.01 * G


@pytest.mark.parametrize("kind", ["ball", "hinge", "rod", "rope"])
@pytest.mark.parametrize(("links", "radius", "load", "loss"), [(1, 0.002, 1, 0.005), (10, 0.08, 1000, 0.04)])
def test_a_pendulum_keeps_its_swing(world, kind, links, radius, load, loss):
    """From 60 degrees, which lifts it a metre."""
    masses = [1] * (links - 1) + [load]
    _, energies = chain(world, [kind] * links, Sphere(radius), masses, 2 / links, (0.866, -0.5, 0)).watch(10)
    assert -loss < energies.min() / G < energies.max() / G < 0.005


def crane(world, **settings):
    """Two light links reach a metre out to a tonne. Returns the rig and its two hinges."""
    rig = Rig(world, Box((0.2, 0.03, 0.03)), [(0.2, 0, 0), (0.6, 0, 0), (1, 0, 0)], mass=[1, 1, 1000])
    hinges = [
        rig.join("hinge", a, b, (0.4 * a, 0, 0), axis=(0, 0, 1), **settings) for a, b in [(0, None), (1, 0)]
    ]
    rig.join("fixed", 2, 1, (0.8, 0, 0))
    return rig, hinges


def test_limits_stop_a_falling_tonne(world):
    _, hinges = crane(world, limits=(-0.4, 0.4))
    assert min(world.step(1 / 60) and min(hinge.angle for hinge in hinges) for _ in range(90)) > -0.402
    assert [hinge.angle for hinge in hinges] == pytest.approx([-0.4, -0.4], abs=1e-4)


@pytest.mark.parametrize("torque", [1.1e4, 1e15])
def test_motors_lift_a_tonne_up_to_their_limits(world, torque):
    _, hinges = crane(world, limits=(-1, 0.5), motor_speed=0.3, max_motor_torque=torque)
    run(world, 150)
    assert [hinge.angle for hinge in hinges] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_a_motor_that_is_too_weak_gives_way_at_its_torque(world):
    rig, (shoulder, elbow) = crane(world, max_motor_torque=9000)
    elbow.limits = (0, 0)
    run(world, 6)
    inertia = rig.bodies.mass @ (rig.bodies.shapes[0].inertia[2, 2] + np.array([0.2, 0.6, 1]) ** 2)
    assert rig.bodies.angular_velocities[:, 2] == pytest.approx((9000 - 1000.8 * G) / inertia * 0.1, rel=0.01)
    assert (shoulder.angle < 0, elbow.angle) == (True, pytest.approx(0, abs=1e-5))


@pytest.mark.parametrize("seed", range(4))
def test_a_ragdoll_falls_in_one_piece_and_sleeps(world, seed):
    world.add_plane()
    doll = ragdoll(world, (0, 2 + seed, 0), any_rotation(np.random.default_rng(seed)), sleep_speed=0.02)
    assert doll.watch(8)[0] < 3e-3
    for hinge in (joint for joint in world.joints if joint.kind == "hinge"):
        assert hinge.limits[0] - 2e-3 < hinge.angle < hinge.limits[1] + 2e-3
    assert doll.bodies.asleep.all()
    assert doll.bodies.positions[:, 1].min() > 0.03


def test_light_wheels_drive_a_heavy_chassis(world):
    world.add_plane()
    places = [(0, 0.5, 0)] + [(x, 0.3, z) for x in (-1, 1) for z in (-0.9, 0.9)]
    car = Rig(world, [Box((1.2, 0.1, 0.6))] + [Sphere(0.3)] * 4, places, mass=[2000] + [2] * 4, friction=1)
    for wheel in range(1, 5):
        car.join("hinge", wheel, 0, places[wheel], axis=(0, 0, -1), motor_speed=10, max_motor_torque=400)
    assert car.watch(3)[0] < 1e-4
    assert car.bodies.velocities[0] == pytest.approx((3, 0, 0), abs=0.1)
    assert car.bodies.positions[0, 1] > 0.48


@pytest.mark.parametrize("sag", [0, 0.5])
def test_a_bridge_bears_a_heavy_crate(world, sag):
    x = np.linspace(-5, 5, 21)
    pins = np.c_[x, sag * ((x / 5) ** 2 - 1), 0 * x]
    slopes = [turned(np.degrees(np.arctan2(y, x)), 2) for x, y, _ in np.diff(pins, axis=0)]
    bridge = Rig(world, Box((0.24, 0.04, 0.8)), (pins[1:] + pins[:-1]) / 2, rotations=slopes, mass=5)
    for pin in range(21):
        bridge.join("hinge", min(pin, 19), pin - 1 if 0 < pin < 20 else None, pins[pin], axis=(0, 0, 1))
    crate = world.add_body(Box(0.5), (0.1, 0.6 - sag, 0), mass=5000)
    assert bridge.watch(3)[0] < 1e-3
    assert crate.position[1] > 0.35 - sag


@pytest.mark.parametrize("far", [0, 1000])
def test_a_door_swings_freely_on_two_hinges(world, far):
    world.gravity, axis, origin = (0, 0, 0), np.array([0.36, 0.8, 0.48]), np.array([far, 0, far])
    speeds = {"angular_velocities": 2 * axis, "velocities": np.cross(2 * axis, (0.5, 0, 0))}
    door = Rig(world, Box((0.5, 1, 0.03)), [np.add(origin, (0.5, 0, 0))], mass=20, **speeds)
    for height in (-0.8, 0.8):
        door.join("hinge", 0, None, origin + height * axis, axis=axis)
    assert door.watch(5)[0] < 2e-4
    assert door.bodies.angular_velocities[0] == pytest.approx(2 * axis, abs=0.02)


@pytest.mark.parametrize("load", [1, 1000])
def test_a_loop_of_hinges_swings_freely(world, load):
    pins = np.array([(0, 0, 0), (0.6, -0.8, 0), (1.6, -0.8, 0), (1, 0, 0)])
    linkage = Rig(world, Box(0.1), (pins[1:] + pins[:-1]) / 2, mass=[1, load, 1])
    for pin, (a, b) in zip(pins, [(0, None), (0, 1), (1, 2), (2, None)], strict=True):
        linkage.join("hinge", a, b, pin, axis=(0, 0, 1))
    gap, energies = linkage.watch(5)
    assert gap < 1e-4
    assert np.abs(energies).max() < 0.01 * G * 0.2


@pytest.mark.parametrize("kind", ["ball", "distance"])
def test_a_tonne_follows_a_hook_that_is_shaken(world, kind):
    hook = world.add_body(Box(0.05), kind="kinematic", collision_mask=0)
    places = [(0, -0.2 * (link + 1), 0) for link in range(10)]
    links = world.add_bodies(Sphere(0.05), places, mass=[1] * 9 + [1000], collision_mask=0)
    for link in range(10):
        options = {"anchor": (0, -0.2 * link - 0.1, 0)} if kind == "ball" else {"limits": (0, 0.2)}
        world.add_joint(kind, links[link], links[link - 1] if link else hook, **options)
    for frame in range(180):
        hook.move_to((np.sin(frame / 12), 0.3 * np.sin(frame / 5), 0))
        world.step(1 / 60)
        assert distances(links.positions[-1], hook.position) < (2.01 if kind == "ball" else 2.04)


@pytest.mark.parametrize(("side", "load", "widest"), [(8, 1000, 2e-3), (16, 1, 0.02), (16, 1000, 0.1)])
def test_a_net_holds_and_gains_no_energy(world, side, load, widest):
    """The larger has too many loops to be solved directly."""
    gap, energies = net(world, side, mass=[1] * (side**2 - 1) + [load]).watch(2)
    assert gap < widest
    assert energies.max() < 0.01 * G


@pytest.mark.parametrize("wheel_mass", [2, 20])
@pytest.mark.parametrize("drop", [0, 0.05, 0.5])
def test_a_heavy_car_on_light_wheels_keeps_its_grip(device, wheel_mass, drop):
    with World(device) as world:
        world.add_plane(friction=1)
        chassis = world.add_body(Box((2, 0.2, 0.7)), (0, 0.6 + drop, 0), mass=1000)
        for place in [(x, 0.35 + drop, z) for x in (-1.3, 1.3) for z in (-1.1, 1.1)]:
            wheel = world.add_body(Sphere(0.35), place, mass=wheel_mass, friction=1)
            axle = world.add_joint("hinge", wheel, chassis, anchor=place, axis=(0, 0, 1))
            axle.motor_speed, axle.max_motor_torque = -100, 260
        for _ in range(40):
            world.step(1 / 60)
        speed, bobbing = chassis.velocity[0], [world.step(1 / 60) and chassis.velocity[1] for _ in range(120)]
        gain = 2 * 4 * 260 / 0.35 / (1000 + 4 * 1.4 * wheel_mass)
        assert chassis.velocity[0] - speed == pytest.approx(gain, rel=0.05)
        assert np.abs(bobbing).max() < 0.05
