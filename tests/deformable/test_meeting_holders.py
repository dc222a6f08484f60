import numpy as np
import pytest

from support.soft import run as measured
from support.touching import (
    add_dome,
    add_haired,
    add_hammock,
    add_loose_rope,
    add_net,
    add_parachute,
    ball,
    cube,
    rig_in,
    run,
)
from treadle import Box, Fabric, Sphere, World


@pytest.fixture
def world(device):
    with World(device=device) as made:
        yield made


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return rig_in(tmp_path_factory.mktemp("rig"))


def length_of(rope):
    return np.linalg.norm(np.diff(rope.positions, axis=-2), axis=-1).sum(axis=-1)


def on_bone(hero, name, points):
    """Where points of the rest pose are."""
    bone = hero.bones[hero.rig.names.index(name)]
    return hero.origin + points @ bone[:3, :3].T + bone[:3, 3]


def test_a_parachute_slows_its_crate_until_it_is_cut_loose(world):
    canopy, lines, crate = add_parachute(world)
    lengths = length_of(lines)
    run(world, 3)
    assert -9 < crate.velocity[1] < -3
    assert lines.positions[:, 0] == pytest.approx(canopy.positions[[0, 9, 90, 99]], abs=0.003)
    assert length_of(lines) == pytest.approx(lengths, rel=0.01)
    world.remove(canopy)
    run(world, 1)
    assert crate.velocity[1] < -11


def test_a_canopy_stays_open_under_a_heavy_load(world):
    canopy, crate = add_dome(world, 80)
    run(world, 2.5)
    width = np.ptp(canopy.positions[:, 0])
    assert width > 5.2
    drag = 0.5 * canopy.air_density * np.pi * width**2 / 4 * crate.velocity[1] ** 2
    assert drag == pytest.approx((80 + canopy.mass) * 9.81, rel=0.15)


@pytest.mark.parametrize(("strength", "breaks"), [(0, False), (90, True)])
def test_a_load_through_a_tie_is_in_the_tensions(world, strength, breaks):
    points = np.linspace((-1, 0, 0), (1, 0, 0), 17)
    points[:, 1] = (np.abs(points[:, 0]) - 1) / 2
    span = world.add_rope(points, 0.004, pinned=[0, -1], shape_memory=0, breaking_tension=strength)
    drop = world.add_rope(np.linspace((0, -0.5, 0), (0, -1.5, 0), 9), 0.004)
    drop.attach(world.add_body(Sphere(0.1), (0, -1.6, 0), mass=10), [-1])
    drop.attach(span, [0])
    run(world, 1)
    readings = []
    for _ in range(30):
        world.step(1 / 60)
        readings.append(span.tensions)
    assert (len(span.pieces) > 1) == breaks
    if not breaks:
        assert np.mean(readings, axis=0) == pytest.approx(10.1 * 9.81 * np.sqrt(5) / 2, rel=0.1)


@pytest.mark.parametrize(("strength", "holds"), [(0, True), (100, False)])
def test_a_net_catches_a_ball_unless_it_breaks(world, strength, holds):
    warp, _ = add_net(world, breaking_tension=strength)
    soft = world.add_soft_body(*ball(0.2, (0.02, 1, 0.01)), resolution=3, density=150)
    run(world, 1.2)
    assert (soft.centre_of_mass[1] > 0.1) == holds
    assert not holds or length_of(warp).max() < 1.01 * 1.4


def test_sheets_hold_a_sail_against_the_wind(world):
    world.wind = 0, 0, 12
    fabric = Fabric.grid(10, 10, 3, plane="xy", pinned="top")
    clews = fabric.vertices[(fabric.vertices[:, 1] < -1.49) & (np.abs(fabric.vertices[:, 0]) > 1.49)]
    sheets = world.add_ropes(np.linspace(clews, clews * (1.1, 1.4, 1), 8, axis=1), 0.005, pinned=[-1])
    sheets.attach(world.add_cloth(fabric), [0])
    run(world, 1)
    assert length_of(sheets) == pytest.approx(sheets.length, rel=0.015)
    assert sheets.tensions.min() > 300


def test_a_weight_hangs_from_a_rope_that_is_tied_to_another(world):
    span = world.add_rope(np.linspace((-1, 0, 0), (1, 0, 0), 17), pinned=[0, -1])
    drop = world.add_rope(np.linspace((0, 0, 0), (0, -1, 0), 9))
    weight = world.add_body(Sphere(0.1), position=(0, -1.1, 0), mass=10)
    drop.attach(weight, [-1])
    drop.attach(span, [0])
    run(world, 2)
    assert drop.positions[0] == pytest.approx(span.positions[8], abs=0.003)
    assert length_of(span) < 2.02
    assert -1.25 < weight.position[1] < -1.11
    drop.detach([0])
    run(world, 0.5)
    assert weight.position[1] < -2


def test_a_rope_is_tied_to_a_scrap_of_torn_cloth(world):
    banner = world.add_cloth(Fabric.grid(8, 8, plane="xy", pinned="top"), tearable=True)
    banner.cut([(-1, 0, -1), (-1, 0, 1)], [(1, 0, -1), (1, 0, 1)])
    run(world, 0.3)
    copy = 64 + banner.positions[64:, 1].argmin()
    start = banner.positions[copy]
    rope = world.add_rope(np.linspace(start, start + (0, 0, 0.3), 5), 0.002, pinned=[-1])
    with pytest.raises(ValueError, match="added with 64"):
        rope.attach(banner, [0], vertices=copy)
    rope.attach(banner, [0])
    run(world, 1)
    assert banner.pieces == 2 and banner.positions[:, 1].min() > start[1] - 2


def add_hook(world, mass):
    hook = world.add_body(Box(0.15), (0, 1, 0), mass=mass, velocity=(-2, 0, 0.5))
    return hook, world.add_rope(np.linspace((0, 2.5, 0), (0, 1.15, 0), 12), pinned=[0])


def top_speed_of(body, world, seconds, fps=60):
    return measured(world, seconds, lambda: np.linalg.norm(body.velocity), 1 / fps).max()


@pytest.mark.parametrize(("mass", "fps", "ties_first"), [(1, 144, False), (30, 30, True)])
@pytest.mark.parametrize("pinned", [[], [-1]])
def test_a_tie_to_a_knot_on_a_body_adds_no_energy(world, mass, fps, ties_first, pinned):
    crate, sling = add_hook(world, mass)
    guy = world.add_rope(np.linspace((0, 1.15, 0), (1, 1.4, 0), 8), 0.005, pinned=pinned)
    edits = [lambda: sling.attach(crate, [-1]), lambda: guy.attach(sling, [0])]
    for edit in edits[:: -1 if ties_first else 1]:
        edit()
    assert top_speed_of(crate, world, 1, fps) < 2.2
    assert guy.pinned[0]
    assert np.linalg.norm(guy.positions[0] - sling.positions[-1]) < 2.2 / fps  # a loose rope may lag a frame


def test_a_light_hook_carries_a_soft_body_without_rocking(world):
    hook, sling = add_hook(world, 1)
    sling.attach(hook, [-1])
    strap = world.add_rope(np.linspace((0, 0.85, 0), (0, 0.45, 0), 7))
    strap.attach(hook, [0])
    strap.attach(world.add_soft_body(*cube(0.1, (0.1, 0.35, 0.1)), resolution=3), [-1])
    assert top_speed_of(hook, world, 3) < 2.5


def test_a_soft_body_hangs_by_a_vertex(world):
    block = world.add_soft_body(*cube(0.1, (0.1, -0.1, 0.1)), resolution=2, density=300)
    rope = world.add_rope(np.linspace((0, 0.4, 0), (0, 0, 0), 9), pinned=[0])
    rope.attach(block, [-1], vertices=2)
    run(world, 1.5)
    assert rope.positions[-1] == pytest.approx(block.positions[2], abs=0.003)
    assert length_of(rope) == pytest.approx(0.4, rel=0.01)


def test_hair_follows_a_running_head_and_stays_out_of_it(world, rig):
    hero, hair = add_haired(world, rig)
    roots = hair.positions[:, 0]
    for frame in range(1, 61):
        hero.pose("Run", frame / 60)
        hero.origin = 0, 0, 3 * (frame / 60) ** 2
        world.step(1 / 60)
        assert hair.positions[:, 0] == pytest.approx(on_bone(hero, "head", roots), abs=0.002)
        skull = on_bone(hero, "head", np.array([0, 1.7, 0]))
        assert np.linalg.norm(hair.positions - skull, axis=-1).min() > 0.085
    assert length_of(hair) == pytest.approx(0.55, rel=0.02)


def test_hair_lies_on_a_cape(world, rig):
    hero, hair = add_haired(world, rig)
    hair.bend_modulus = 1e3
    run(world, 2)
    tips = hair.positions[1:-1, -1]
    hits = hero.garments[0].cast_rays(tips, np.broadcast_to((0, 0, 1), tips.shape))
    assert (hits["distance"] < 0.05).all()


def test_hair_goes_along_with_a_teleport_and_a_reset(world, rig):
    hero, hair = add_haired(world, rig)
    rest = hair.positions
    run(world, 1)
    snapshot = world.snapshot()
    world.step(1 / 60)
    unmoved = hair.positions
    world.restore(snapshot)
    hero.teleport((100, 0, 0), (0, 1, 0, 0))
    world.step(1 / 60)
    assert hair.positions == pytest.approx(unmoved * (-1, 1, -1) + (100, 0, 0), abs=0.01)
    hair.reset()
    assert hair.positions == pytest.approx(rest * (-1, 1, -1) + (100, 0, 0), abs=0.001)
    world.remove(hero)
    assert not hair.pinned.any()
    run(world, 0.5)
    assert hair.positions[..., 1].max() < 1.5


def test_bad_holders_are_refused_and_change_nothing(rig):
    with World(device="cpu") as world, World(device="cpu") as other:
        rope, sheet = add_loose_rope(world, pinned=[0]), add_hammock(world)
        hero, batch = world.add_character(rig, ["Cape"]), world.add_cloths(sheet.fabric, 2)
        for holder, options, error, message in (
            (sheet, {"vertices": 196}, ValueError, "the holder was added with 196"),
            (sheet, {"vertices": [1, 2]}, ValueError, "one for each"),
            (sheet, {"bone": "head"}, TypeError, "only a Character"),
            (hero, {}, TypeError, "by a bone"),
            (hero, {"bone": "tail"}, ValueError, "bone"),
            (batch, {}, TypeError, "one item"),
            (rope, {}, ValueError, "to itself"),
            (add_hammock(other), {}, ValueError, "another world"),
        ):
            with pytest.raises(error, match=message):
                rope.attach(holder, **options)
        assert np.flatnonzero(rope.pinned).tolist() == [0]
