"""Cloth that is torn by strain, or cut by a blade."""

from itertools import pairwise

import numpy as np
import pytest

from support.cloth import distances, irregular, run
from support.looks import crossings
from support.tears import CURTAIN, across, count_pieces, framed_sheet, most_stretch, notched_strip, pull
from treadle import Box, Fabric, Skin, Sphere, World


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


@pytest.mark.parametrize(
    ("notch", "seed", "settings"),
    [
        (6, None, {}),
        (17, None, {}),
        (8, 0, {}),
        (15, 1, {}),
        (8, None, {"material": "cotton", "tear_strain": 0.1}),
    ],
)
def test_a_notched_strip_tears_from_its_notch_into_two_pieces_of_the_same_mass(world, notch, seed, settings):
    strip = world.add_cloth(notched_strip(notch, seed=seed), **{"tear_strain": 0.2, **settings})
    mass, sites = strip.masses.sum(), []
    for frame in range(70):
        pull(world, strip, frame, frame + 1)
        sites += [strip.fabric.vertices[strip.vertex_sources[strip.tears["vertex"]]]] * bool(len(strip.tears))
    tip = np.array([-0.6 + 0.05 * (notch + 0.5), 0, -0.1])
    assert distances(sites[0], tip).min() < 0.06
    assert np.abs(np.concatenate(sites)[:, 0] - tip[0]).max() < 0.2
    assert strip.pieces == count_pieces(strip.triangles_now) == 2
    assert strip.masses.sum() == pytest.approx(mass, rel=1e-9) == strip.mass
    assert most_stretch(strip) < 1.2


@pytest.mark.parametrize("columns", [25, 49])
def test_a_strip_that_is_strained_evenly_parts_in_one_place(world, columns):
    fabric = Fabric.grid(columns, 9, (1.2, 0.2))
    fabric = Fabric.grid(columns, 9, (1.2, 0.2), pinned=np.abs(fabric.vertices[:, 0]) > 0.599)
    strip = world.add_cloth(fabric, tear_strain=0.2)
    pull(world, strip, 0, 50)
    assert strip.pieces == 2


@pytest.mark.parametrize(("mass", "speed", "tears"), [(0.3, 3, False), (5, 8, True), (30, 20, True)])
def test_a_ball_tears_a_sheet_only_if_it_is_thrown_hard(world, mass, speed, tears):
    sheet = framed_sheet(world, tear_strain=0.25)
    ball = world.add_body(Sphere(0.12), (0.04, 0.3, 0.02), velocity=(0, -speed, 0), mass=mass)
    run(world, 30)
    assert (sheet.topology_version > 0, ball.position[1] < -1) == (tears, tears)
    assert sheet.pieces < 8 and not sheet.failed


@pytest.mark.parametrize("side", [16, 64])
def test_cloth_does_not_tear_by_its_own_weight_or_in_a_breeze(world, side):
    fabric = Fabric.grid(side, side, pinned="back")
    cloth = world.add_cloth(fabric, tear_strain=0.25, wind=(3, 0, 4), gusts=0.4)
    run(world, 45)
    assert cloth.topology_version == 0 and cloth.positions.shape == fabric.vertices.shape


@pytest.mark.parametrize(
    ("side", "settings", "strength"),
    [(10, {}, 500), (24, {}, 500), (12, {"material": "cotton", "tear_strain": 0.1}, 100)],
)
def test_its_strength_in_newtons_a_metre_is_the_same_for_any_mesh(world, side, settings, strength):
    fabric = Fabric.grid(side, side, plane="xy", pinned="top")
    cloth = world.add_cloth(fabric, **{"tear_strain": 0.25, **settings}, tethers=False, damping=10, drag=0)
    for load in strength * 1.05 ** np.arange(-70, 12):
        cloth.gravity_scale = load / (9.81 * cloth.mass)
        run(world, 1)
        if cloth.topology_version:
            break
    assert load * (1 - 1.5 / side) == pytest.approx(strength, rel=0.3)  # at the first free row


def test_a_gale_tears_a_sail_that_a_strong_wind_does_not(world):
    sails = [framed_sheet(world, 12, tear_strain=0.25, wind=(0, speed, 0)) for speed in (20, 90)]
    run(world, 20)
    assert [sail.topology_version > 0 for sail in sails] == [False, True]


FEATURES = [
    {},
    {"angle_stiffness": 0.5},
    {"material": "denim"},
    {"long_link_threshold": 0},
    {"contact": "surface", "thickness": 0.002},
    {"bend_stiffness": 1, "shear_stiffness": 1, "iterations": 2},
    {"self_collision_distance": 0.06, "virtual_particles": [(1 / 3,) * 3], "stretch_limit": 1.05},
]


@pytest.mark.parametrize("settings", FEATURES)
def test_nothing_holds_a_piece_that_is_cut_off(world, settings):
    curtain = world.add_cloth(CURTAIN, tearable=True, drag=0, damping=0, **settings)
    run(world, 2)
    curtain.cut(*across(0.05))
    run(world, 1)
    lower, masses = curtain.vertex_pieces == 1, curtain.masses
    before = np.average(curtain.velocities[lower, 1], weights=masses[lower])
    run(world, 20)
    after = np.average(curtain.velocities[lower, 1], weights=masses[lower])
    assert (curtain.pieces, curtain.vertex_count) == (2, 144 + 12)
    assert before - after == pytest.approx(9.81 * 20 / 60, rel=0.005)
    assert most_stretch(curtain) < 1.03 and np.abs(curtain.strain()).max() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_the_devices_masses_are_those_that_are_read_and_cuts_keep_momentum(device, seed):
    random = np.random.default_rng(seed)
    fabric = irregular(10, seed, stiffness=random.uniform(0.5, 1, 100) if seed else None)
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(
            fabric, tearable=True, drag=0, damping=0, velocities=random.normal(0, 0.3, (100, 3))
        )
        momentum = cloth.masses @ cloth.velocities
        for _ in range(6):
            a, b = random.uniform(-0.6, 0.6, (2, 3)) * (1, 0, 1)
            cloth.cut([a + (0, -1, 0), a + (0, 1, 0)], [b + (0, -1, 0), b + (0, 1, 0)])
            run(world, 3)
        assert cloth.vertex_count > 110 and cloth.pieces == count_pieces(cloth.triangles_now)
        assert np.abs(cloth.masses @ cloth.velocities - momentum).max() < 2e-5
        assert np.array_equal(cloth.vertex_sources[cloth.triangles_now], fabric.triangles)
        assert most_stretch(cloth) < 1.05


def test_tethers_go_round_a_tear_and_still_hold(world):
    curtain = world.add_cloth(Fabric.grid(24, 24, plane="xy", pinned="top"), tearable=True, damping=4)
    curtain.gravity_scale = 3
    curtain.cut(*across(0.3, right=0.33))
    run(world, 90)
    assert curtain.pieces == 1
    assert -0.8 > curtain.positions[:, 1].min() > -0.95  # the far corner hangs from the tip of the cut
    assert np.median(np.abs(curtain.strain())) < 0.02


def test_a_blade_that_moves_frame_by_frame_parts_a_flapping_cloth(world):
    flag = world.add_cloth(
        Fabric.grid(24, 16, (1.2, 0.8), plane="xy", pinned="left"), tearable=True, wind=(7, 0, 1)
    )
    run(world, 20)
    blades = [[(-0.1, y, -2), (-0.1, y, 2)] for y in np.linspace(0.8, -1.0, 16)]
    for before, after in pairwise(blades):
        flag.cut(before, after)
        run(world, 1)
    run(world, 30)
    sizes = np.bincount(flag.vertex_pieces)
    assert np.sort(sizes)[-2] > 140 and flag.positions[:, 0].max() > 2


def test_a_cut_is_where_the_blade_is_in_the_world(world):
    far = np.array([3e5, 10, 0])
    curtain = world.add_cloth(CURTAIN, tearable=True, origin=far, rotation=(0, 1, 0, 0))
    before, after = across(0, right=0)
    for ends in [
        (before, after),
        (before + far, before + far),
        (before + far + (0, 0, 5), after + far + (0, 0, 5)),
    ]:
        curtain.cut(*ends)
    run(world, 1)
    assert curtain.topology_version == 0
    curtain.cut(before + far, after + far)
    run(world, 1)
    assert 5 <= len(curtain.tears) <= 7 and (curtain.positions[144:, 0] > -0.05).all()
    assert distances(curtain.tears["point"], curtain.world_positions[144:]).max() == 0
    assert np.array_equal(curtain.tears["parent"], curtain.vertex_sources[144:])
    run(world, 1)
    assert (len(curtain.tears), curtain.topology_version) == (0, 1)


def test_cloths_that_share_a_fabric_tear_apart_from_each_other(world):
    batch = world.add_cloths(CURTAIN, 9, tearable=True)
    alone, whole = (world.add_cloth(CURTAIN, tearable=True) for _ in range(2))
    for cloth, height in [(batch[2], 0.05), (alone, 0.05), (batch[7], 0.2), (batch[7], -0.2)]:
        cloth.cut(*across(height))
    run(world, 1)
    assert np.bincount(batch.tears["cloth"]).tolist() == [0, 0, 12, 0, 0, 0, 0, 24]
    run(world, 10)
    assert batch.pieces.tolist() == [1, 1, 2, 1, 1, 1, 1, 3, 1] and batch.positions.shape == (9, 168, 3)
    assert np.array_equal(batch[2].positions, alone.positions) and np.array_equal(
        batch[3].positions, whole.positions
    )
    assert not batch.positions[3, 144:].any() and (batch.vertex_sources[3, 144:] == -1).all()
    assert batch.masses.sum(axis=1) == pytest.approx(batch.mass)


def test_pieces_land_on_bodies_the_floor_and_other_cloth(world):
    world.add_plane(offset=1)
    world.add_body(Box((0.4, 0.1, 1)), (-0.45, -0.6, 0), kind="static")
    world.cloth_collision_distance = 0.08
    sheet = world.add_cloth(Fabric.grid(16, 16), tearable=True)
    world.add_cloth(Fabric.grid(16, 16, (0.4, 0.6), pinned=range(256)), origin=(0.3, -0.1, -0.2))
    sheet.cut([(0, -1, -1), (0, 1, -1)], [(0, -1, 1), (0, 1, 1)])
    sheet.cut([(0.05, -1, 0.15), (0.05, 1, 0.15)], [(1, -1, 0.15), (1, 1, 0.15)])
    run(world, 25)
    assert np.median(sheet.positions[sheet.vertex_pieces == 1, 1]) == pytest.approx(-0.02, abs=0.01)
    run(world, 50)
    heights = [np.median(sheet.positions[sheet.vertex_pieces == piece, 1]) for piece in range(sheet.pieces)]
    assert heights[::2] == pytest.approx([-0.495, -0.995], abs=0.002)


@pytest.mark.parametrize("seed", [None, 0])
def test_pieces_of_a_surface_land_on_each_other_and_do_not_cross(world, seed):
    fabric = Fabric.grid(14, 14) if seed is None else irregular(14, seed)
    sheet = world.add_cloth(fabric, tearable=True, contact="surface", planes=[(0, 1, 0, 0.1)], friction=1)
    for place in (-0.2, 0.15):
        sheet.cut([(place, -1, -1), (place, 1, -1)], [(place, -1, 1), (place, 1, 1)])
    run(world, 10)
    assert sheet.pieces == 3 and np.abs(sheet.velocities[:, [0, 2]]).max() < 0.5
    levels = np.argsort(
        np.argsort([sheet.positions[sheet.vertex_pieces == each, 0].mean() for each in range(3)])
    )
    levels = levels[sheet.vertex_pieces]
    sheet.positions = sheet.positions + np.outer(levels, (-0.33, 0.12, 0.01))
    run(world, 50)
    heights = [np.median(sheet.positions[levels == level, 1]) for level in range(3)]
    assert heights[0] + 0.003 < heights[1] < heights[2] - 0.003 and heights[2] < -0.03
    assert sheet.crossings == 0 == crossings(sheet.positions, sheet.triangles_now)


def test_a_ball_tears_a_surface(world):
    sheet = framed_sheet(world, 14, tear_strain=0.25, contact="surface")
    ball = world.add_body(Sphere(0.05), (0.04, 0.2, 0.02), velocity=(0, -10, 0), mass=5)
    run(world, 25)
    assert sheet.topology_version and ball.position[1] < -1 and sheet.pieces < 6 and not sheet.failed


def test_a_rope_lies_on_one_piece_and_falls_with_the_other(world):
    sheet = world.add_cloth(
        Fabric.grid(12, 12, pinned=np.abs(Fabric.grid(12, 12).vertices[:, 0] + 0.3) < 0.23), tearable=True
    )
    sheet.cut([(-0.03, -1, -1), (-0.03, 1, -1)], [(-0.03, -1, 1), (-0.03, 1, 1)])
    sheet.cut([(-0.14, -1, -1), (-0.14, 1, -1)], [(-0.14, -1, 1), (-0.14, 1, 1)])
    ropes = [world.add_rope(np.linspace((x, 0.05, -0.3), (x, 0.05, 0.3), 8)) for x in (-0.3, 0.25)]
    run(world, 40)
    assert ropes[0].positions[:, 1].min() > 0 and ropes[1].positions[:, 1].max() < -0.5
    assert sheet.pieces == 3 and sheet.positions[sheet.vertex_pieces == 2, 1].max() < -0.5


def test_copies_keep_their_pins_skin_and_lists(world):
    pole = world.add_body(Box(0.01), (0, 2, 0), kind="kinematic", velocity=(0, 0, 1))
    carried, pushed = (world.add_cloth(CURTAIN, tearable=True) for _ in range(2))
    worn = world.add_cloth(
        CURTAIN, tearable=True, skin=Skin(np.zeros((144, 1), int), np.ones((144, 1)), travel=0.05)
    )
    carried.pin_to(pole)
    pushed.accelerations = np.tile((0, 9.81, 0), (144, 1))
    for cloth in (carried, worn):
        cloth.cut([(0, -1, -1), (0, -1, 1)], [(0, 1, -1), (0, 1, 1)])
    for cloth in (pushed, worn):
        cloth.cut(*across(0.05))
    for frame in range(20):
        worn.bones = [np.eye(4) + np.outer((frame / 50, 0, 0, 0), (0, 0, 0, 1))]
        run(world, 1)
    assert carried.pinned.sum() == 13 and carried.positions[carried.pinned, 2] == pytest.approx(
        1 / 3, abs=1e-4
    )
    assert pushed.accelerations.shape == (156, 3) and np.abs(pushed.velocities).max() < 1e-3
    assert worn.pieces == 4
    strayed = distances(worn.positions, CURTAIN.vertices[worn.vertex_sources] + (0.38, 0, 0))
    is_worn = np.isin(worn.vertex_pieces, worn.vertex_pieces[worn.pinned])
    assert strayed[is_worn].max() < 0.0501 and strayed[~is_worn].min() > 0.3  # the scraps fall


@pytest.mark.parametrize(
    ("radius", "mass", "speed", "aside", "tears"),
    [
        (0.07, 10, 150, 0, True),
        (0.15, 10, 25, 0, True),
        (0.005, 0.01, 300, 0, True),
        (0.033, 0.057, 30, 0, False),
        (0.15, 10, 60, 2.2, False),
    ],
)
def test_a_shot_leaves_a_hole_where_it_hits(world, radius, mass, speed, aside, tears):
    spars = np.abs(Fabric.grid(24, 24, 4, plane="xy").vertices[:, 1]) > 1.99
    fabric = Fabric.grid(24, 24, 4, plane="xy", pinned=spars)
    sail = world.add_cloth(fabric, tear_strain=0.25, pushes_bodies=True)
    run(world, 1)
    world.add_body(
        Sphere(radius), (0.33 + aside, 0.21, 3), velocity=(0, 0, -speed), mass=mass, gravity_scale=0
    )
    run(world, 20)
    sites = fabric.vertices[sail.vertex_sources[len(fabric.vertices) :]]
    assert (len(sites) > 0) == tears and sail.pieces == 1
    assert (distances(sites, (0.33, 0.21, 0)) < 0.4).all()


def test_what_is_read_by_vertex_can_be_set_again(world):
    curtain = world.add_cloth(CURTAIN, tearable=True, gravity_scale=0)
    curtain.cut(*across(0.05))
    run(world, 1)
    moved = curtain.positions + np.outer(curtain.vertex_pieces, (1, 0, 0))
    curtain.pinned, curtain.masses, curtain.positions = curtain.pinned, curtain.masses, moved
    curtain.pin_targets = curtain.positions
    run(world, 2)
    assert distances(curtain.positions, moved).max() < 1e-4 and curtain.mass == pytest.approx(0.2)
    curtain.positions = CURTAIN.vertices
    assert np.array_equal(curtain.positions, CURTAIN.vertices[curtain.vertex_sources])
    run(world, 2)
    assert distances(curtain.positions, CURTAIN.vertices[curtain.vertex_sources]).max() < 1e-4


def test_a_cut_wakes_a_cloth_and_its_pieces_sleep(world):
    curtain = world.add_cloth(
        CURTAIN, tearable=True, sleep_speed=0.02, sleep_count=2, planes=[(0, 1, 0, 0.6)], damping=6
    )
    run(world, 25)
    curtain.cut(*across(3))
    run(world, 1)
    assert curtain.asleep
    curtain.cut(*across(-0.3))
    run(world, 1)
    assert not curtain.asleep and len(curtain.tears) == 12
    run(world, 200)
    assert curtain.asleep and curtain.pieces == 2 and not len(curtain.tears)
    assert curtain.positions[:, 1].min() == pytest.approx(-0.595, abs=1e-3)


def test_when_the_spare_vertices_run_out_the_rest_stays_whole(world):
    curtain = world.add_cloth(CURTAIN, spare_vertices=5)
    curtain.cut(*across(0.05))
    run(world, 20)
    assert (curtain.vertex_count, curtain.pieces, curtain.failed) == (149, 1, False)


def test_every_triangle_can_come_loose(world):
    fabric = Fabric.from_mesh(*(lambda mesh: (mesh.vertices, mesh.triangles))(irregular(5)))
    cloth = world.add_cloth(fabric, tearable=True, gravity_scale=0)
    for place in np.linspace(-0.5, 0.5, 40):
        cloth.cut([(place, -1, -1), (place, 1, -1)], [(place, -1, 1), (place, 1, 1)])
        cloth.cut([(-1, -1, place), (-1, 1, place)], [(1, -1, place), (1, 1, place)])
    run(world, 5)
    assert cloth.pieces == count_pieces(cloth.triangles_now) >= 16 and most_stretch(cloth) < 1.001


def test_bad_input_is_refused_and_changes_nothing(world):
    plain, curtain = world.add_cloth(CURTAIN), world.add_cloth(CURTAIN, tearable=True)
    curtain.cut(*across(0.05))
    run(world, 1)
    pole, split = world.add_body(Box(0.01), (0, 2, 0)), curtain.vertex_sources[-1]
    refused = [
        ("tearable=True", lambda: plain.cut(*across(0))),
        ("tearable=True", lambda: setattr(plain, "tear_strain", 0.2)),
        ("tearable=True", lambda: world.add_cloth(CURTAIN, tear_strain=0.2, tearable=False)),
        ("when a cloth is added", lambda: setattr(plain, "tearable", True)),
        ("spare_vertices", lambda: world.add_cloth(CURTAIN, spare_vertices=-1)),
        ("tear_strain", lambda: world.add_cloth(CURTAIN, tear_strain=-1)),
        ("before must", lambda: curtain.cut((0, 0, 0), (1, 0, 0))),
        ("after", lambda: curtain.cut(np.zeros((2, 3)), np.full((2, 3), np.nan))),
        ("has split", lambda: curtain.pin_to(pole, [split])),
        ("has split", lambda: setattr(curtain, "pinned", np.arange(156) == 155)),
        ("shape", lambda: setattr(curtain, "positions", np.zeros((100, 3)))),
    ]
    for message, call in refused:
        with pytest.raises(ValueError, match=message):
            call()
    run(world, 1)
    assert (len(world.cloths), plain.tear_strain, plain.pieces, curtain.pieces) == (2, 0, 1, 2)
