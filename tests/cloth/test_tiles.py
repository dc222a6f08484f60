from functools import partial

import numpy as np
import pytest

from support.cloth import irregular, run, shuffled
from support.features import SETUPS
from treadle import Fabric, World
from treadle.apps import scenes
from treadle.cloth.cooking import tiles as cutting
from treadle.cloth.cooking.tiles import cut_tiles

GRID = Fabric.grid(125, 125, pinned="back")


def stir(values, pairs, links, colour_starts):
    """Stands for a solver: a link leaves a mark of itself and of both its ends on each."""
    for colour in map(slice, colour_starts[:-1], colour_starts[1:]):
        a, b = pairs[colour].T
        mixed = (values[a] * values[b] + links[colour]) % 1_000_003
        values[a], values[b] = values[a] + mixed, values[b] + mixed
    return values


@pytest.mark.parametrize("make", [lambda: Fabric.grid(70, 40), lambda: shuffled(irregular(50))])
@pytest.mark.parametrize(("blocks", "most_rows"), [(1, 5000), (7, 5000), (2, 1200)])
def test_each_tile_alone_gets_what_the_whole_fabric_would(make, blocks, most_rows):
    cooked = make()._cooked
    links, colours = cooked.links, cooked.report.colours
    start = np.random.default_rng(0).integers(1, 10**6, len(cooked.points))
    tiles, found = cut_tiles(cooked, blocks, most_rows), np.zeros_like(start)
    assert (len(tiles.own_starts) - 1) % blocks == 0
    for tile, own in enumerate(np.diff(tiles.own_starts)):
        particles = tiles.particles[slice(*tiles.particle_starts[tile : tile + 2])]
        starts = tiles.colour_starts[tile * colours :][: colours + 1]
        assert len(particles) <= most_rows
        found[particles[:own]] += stir(start[particles], tiles.links[:, :2], tiles.links[:, 2], starts)[:own]
    assert np.array_equal(found, stir(start, links.pairs, np.arange(len(links.pairs)), links.colour_starts))


def wheel(spokes):
    angles = np.linspace(0, 2 * np.pi, spokes, endpoint=False)
    rim, each = np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)]), np.arange(spokes)
    return Fabric.from_mesh([*rim, (0, 0, 0)], np.column_stack([each, np.roll(each, 1), 0 * each + spokes]))


def test_a_hub_that_reaches_everything_gets_no_tiles():
    assert cut_tiles(wheel(600)._cooked, 2, 400) is None


def patchy(fabric):
    return Fabric.grid(125, 125, pinned="back", stiffness=np.abs(np.sin(9 * fabric.vertices[:, 0])))


def air_set_later(world):
    cloth = world.add_cloth(GRID, drag=0)
    cloth.drag = 2
    return cloth


CASES = {
    "plain": lambda world: world.add_cloth(GRID, **scenes.CAPE),
    "even substeps": lambda world: world.add_cloth(GRID, frequency=240, **scenes.CAPE),
    "uneven substeps": lambda world: world.add_cloth(GRID, frequency=50, **scenes.CAPE),
    "capsule": lambda world: world.add_cloth(
        GRID, drag=0, shear_stiffness=0, tethers=False, capsules=[[(-1, -0.1, 0, 0.1), (1, -0.1, 0, 0.05)]]
    ),
    "full": lambda world: world.add_cloth(GRID, wind=(3, 0, 1), iterations=2, angle_stiffness=0.1),
    "material": lambda world: world.add_cloth(patchy(GRID), stretch_limit=1.05),
    "irregular": lambda world: world.add_cloth(shuffled(irregular(125, pinned="back")), drag=0),
    "air": lambda world: world.add_cloth(
        GRID, wind=(3, 0, 1), gusts=0.5, lift=0.3, spheres=scenes.CAPE["spheres"]
    ),
    "air on an irregular mesh": lambda world: world.add_cloth(shuffled(irregular(125, pinned="back"))),
    "air set later": air_set_later,
    "self-collision": lambda world: world.add_cloth(GRID, self_collision_distance=0.007, frequency=180),
    "long links": lambda world: world.add_cloth(GRID, long_link_threshold=0, tethers=False, **scenes.CAPE),
    "long links in air": lambda world: world.add_cloth(
        shuffled(irregular(125)), pinned="back", long_link_threshold=0, wind=(3, 0, 9), tethers=False
    ),
    "long links in one block": lambda world: world.add_cloth(
        Fabric.grid(60, 60, pinned="back"), long_link_threshold=0, wind=(0, 0, 9), contact_mass_scale=2
    ),
    "middling": lambda world: world.add_cloth(Fabric.grid(90, 90, pinned="back"), wind=(1, 2, 0)),
    **{name: partial(add, fabric=GRID) for name, add in SETUPS.items()},
    "batch": lambda world: world.add_cloths(GRID, 3, drag=[0, 0, 1], frequency=[300, 120, 180]),
}


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES)
def test_tiles_change_no_bit(case, monkeypatch):
    from treadle.cloth.launching import gpu

    def results():
        with World("cuda", on_device_error="raise") as world:
            cloth = CASES[case](world)
            run(world, 6)
            tiles = world._cloth.simulation.group(cloth._identity).demands["tiles"][0]
            return tiles, cloth.positions.tobytes(), cloth.velocities.tobytes(), cloth.bounds.tobytes()

    tiles, *tiled = results()
    monkeypatch.setattr(gpu, "tile_room", lambda *_: (300, 2500))
    monkeypatch.setattr(cutting, "LEAST_OWN_PARTICLES", 1)  # more tiles than blocks
    more_tiles, *in_small_tiles = results()
    monkeypatch.setattr(gpu, "tile_room", lambda *_: None)
    none, *whole = results()
    assert none == 0 < tiles < more_tiles
    assert tiled == in_small_tiles == whole


@pytest.mark.parametrize("make", [lambda: Fabric.grid(70, 40), lambda: shuffled(irregular(50))])
@pytest.mark.parametrize(("blocks", "most_rows"), [(1, 20_000), (7, 5000), (2, 2000)])
def test_a_tile_in_air_has_the_triangles_around_its_particles_in_order(make, blocks, most_rows):
    cooked = make()._cooked
    tiles = cut_tiles(cooked, blocks, most_rows, in_air=True)
    parts, seen = tiles.rings.parts(), []
    assert tiles.rows() <= most_rows
    by_tile = np.split(tiles.particles, tiles.particle_starts[1:-1])
    own = np.concatenate(
        [rows[:count] for rows, count in zip(by_tile, np.diff(tiles.own_starts), strict=True)]
    )
    for tile, rows in enumerate(by_tile):
        slots = range(*tiles.own_starts[tile : tile + 2])
        ring = own[parts["ring_slots"][slice(*parts["ring_starts"][tile : tile + 2])]]
        assert np.array_equal(rows[len(slots) :][: len(ring)], ring)
        triangles = parts["triangles"][slice(*parts["triangle_starts"][tile : tile + 2]), :3]
        assert triangles.max() < len(slots) + len(ring)
        for slot in slots[::7]:
            fan = parts["short_fans"][slot]
            expected = cooked.triangles[(cooked.triangles == own[slot]).any(axis=1)]
            assert np.array_equal(rows[triangles[fan[fan != len(triangles)]]], expected)
        seen += [*rows[: len(slots)]]
    assert sorted(seen) == list(range(len(cooked.points)))
