"""Scenes that reach every solver kernel and launch shape within a few frames."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from support import levels, limbs, rigs, wardrobe, yard
from support.bins import pour
from support.cloth import irregular, shuffled
from support.rigged import write_rigged
from support.tears import rafted, torn
from treadle import Box, Compound, Cylinder, Fabric, HeightField, Rig, Sphere, Wheel
from treadle.apps import scenes

SMALL, LARGE = Fabric.grid(9, 9, pinned="back"), Fabric.grid(121, 121, pinned="back")


def dressed(world, frames=6):
    wardrobe.dress(world)
    wardrobe.play(world, 0, frames)


def furnished(world, frames=8):
    yard.furnish(world)
    yard.work(world, 0, frames)


def poured(world):
    bodies, _ = pour(world, 400)
    bodies.positions = 0.6 * bodies.positions
    world.step(1 / 60)
    assert (world.cast_rays(bodies.positions + (0, 9, 0), (0, -1, 0))["body"] >= 0).all()
    assert len(world.overlaps(Sphere(0.5), bodies.positions[:9])) > 9


def thrown(world):
    levels.build_room(world, "tiled")
    levels.throw(world, 300, 0)
    world.add_bodies(Box(0.2), [(0, 0.2, 0), (0, 0.6, 0), (5.8, 0.2, 0)], mass=[1, 100, 1])
    world.add_body(Box(0.2), (5.4, 0.3, 0), kind="kinematic", velocity=(1, 0, 0), static_events=True)
    rigs.ragdoll(world, np.array([3, 0.5, 3]))


def peopled(world):
    rng = np.random.default_rng(0)
    world.add_body(HeightField(0.05 * rng.random((24, 24)), 1.0), kind="static")
    table = Compound([(Box((0.5, 0.05, 0.5)), (0, 0.6, 0)), (Cylinder(0.2, 0.3), (0, 0.3, 0))])
    world.add_bodies(table, [(x, 0.06, 2) for x in (-2, 0, 2)], rolling_resistance=0.1)
    world.add_cloth(SMALL, origin=(0, 0.8, 2), frequency=60)
    world.add_body(Box(2.0), (0, 1, 0), kind="static", sensor=True)
    world.add_body(Sphere(0.2), (0, 6, 0), velocity=(0, -100, 0), lock_rotation=True)
    door = world.add_body(Box((0.5, 1, 0.05)), (6, 1.2, 0))
    world.add_joint("slider", door, axis=(1, 0, 0), limits=(0, 1), target=1.0, max_motor_force=500)
    world.add_joint(
        "cone", world.add_body(Box(0.2), (6, 3, 3)), anchor=(6, 4, 3), axis=(0, 1, 0), break_force=10
    )
    wheels = [Wheel((x, -0.4, z), 0.35, steers=z > 0) for x in (-0.8, 0.8) for z in (-1.3, 1.3)]
    world.add_vehicle(world.add_body(Box((0.9, 0.25, 2)), (-7, 0.7, 0)), wheels, throttle=1)
    crowd = world.add_controllers(
        0.3, 1.8, [(0.65 * x, 0.06, 1.1 - 0.65 * z) for x in range(-3, 4) for z in range(5)]
    )
    for _ in range(4):
        crowd.move((0, 0, 3))
        world.step(1 / 60)
    origins = rng.uniform((-9, 8, -9), (9, 9, 9), (5000, 3))
    assert (world.cast_shapes(Cylinder(0.2, 0.2), origins, (0, -1, 0))["body"] >= 0).all()
    assert len(world.cast_rays_through(origins, (0, -1, 0))) > len(origins)


def plain(world):
    scenes.crowd(world, 2)
    world.add_cloth(Fabric.grid(80, 80), frequency=60, drag=0)


def crumpled(world):
    fabric = shuffled(Fabric.grid(30, 30))
    world.cloth_collision_distance = 0.02
    world.add_cloths(fabric, 2, positions=0.6 * fabric.vertices, self_collision_distance=0.025, frequency=60)


def woken(world):
    world.cloth_collision_distance = 0.005
    sleeper, _ = world.add_cloths(LARGE, 2, origin=[(0, 0.005, 0), (0, 0, 0)], sleep_speed=0.01, frequency=60)
    world.step(1 / 60)
    sleeper.sleep()
    world.step(1 / 60)
    assert not sleeper.asleep


def kept_up(world):
    flags = [world.add_cloth(SMALL, frequency=60) for _ in range(4)]
    for count in (2, 0, 3, 1):
        world.colliders.spheres = [(0, -0.3, 0, 0.2)] * count
        assert np.isfinite(flags[0].normals).all()
        world.step(1 / 60)
    world.restore(world.snapshot())


def seated(world):
    world.add_cloths(SMALL, 2500, frequency=60)


def tiled(world):
    world.add_cloth(LARGE, frequency=120, **scenes.CAPE)
    world.add_cloth(LARGE, frequency=60, stretch_limit=1.1)
    world.add_cloth(LARGE, frequency=60, long_link_threshold=0)


def embodied(world):
    """Garments on a body, each of which is near, fading or faded."""
    body = limbs.joined(limbs.limb(0.1, at=(0, -0.1, 0)), limbs.limb(at=(0, 9, 0), sides=24, rings=12))
    world.viewpoint, cloths = (0, 0, 0), []
    for fabric, contact in ((SMALL, "particles"), (SMALL, "surface"), (LARGE, "particles")):
        settings = {"skin": limbs.skin_of(fabric, body=body), "contact": contact, "frequency": 120}
        origins = [(0, 0, 0), (2, 0, 0), (30, 0, 0)]
        cloths.append(world.add_cloths(fabric, 3, origin=origins, detail_distance=10, **settings))
    for frame in range(2):
        for batch in cloths:
            batch.bones = limbs.shifted((0, 0, 0), (0, 0.02 * frame, 0))
            batch[1].detail_distance = 10 - 9 * frame
        world.step(1 / 60)


def clothed(world):
    """Layered characters that are posed, cut and drawn, and a cloth of many tiles that is cut."""
    with TemporaryDirectory() as folder:
        rig = Rig.load(write_rigged(Path(folder, "hero.glb"), cape="hung", skirt="skinned"))
    outfits = [("Skirt", {"spacing": 0.15}), ("Cape", {"spacing": 0.15})], ["Cape"]
    crowds = [
        world.add_characters(rig, each, 2, origin=[(0, 0, 0), (5, 0, 0)], frequency=120) for each in outfits
    ]
    sheet = world.add_cloth(LARGE, skin=limbs.skin_of(LARGE), bones=limbs.shifted((0, 0, 0)), cut_speed=5)
    for seconds in (0, 0.02, 0.75):
        sheet.bones = limbs.shifted((4 * seconds, 0, 0))
        for crowd in crowds:
            crowd.pose("Spin", [seconds, 0])
        world.step(1 / 600)
    assert all(np.isfinite(cloth.render_vertices).all() for cloth in world.cloths)


def in_turns(world):
    fabric = shuffled(irregular(121))
    world.cloth_collision_distance = 0.005
    for settings in ({"drag": 0}, {"self_collision_distance": 0.005}):
        for _ in range(3):
            world.add_cloth(fabric, frequency=60, **settings)


SHORT_SCENES = [dressed, furnished, poured, thrown, peopled, plain, crumpled, woken, kept_up, seated, tiled]
SHORT_SCENES += [embodied, clothed, in_turns, torn, rafted]
