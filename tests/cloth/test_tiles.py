import numpy as np
import pytest

from support.cloth import irregular, run, shuffled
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
    monkeypatch.setattr(gpu, "tile_room", lambda *_: (300, 1500))
    monkeypatch.setattr(cutting, "LEAST_OWN_PARTICLES", 1)  # more tiles than blocks
    more_tiles, *in_small_tiles = results()
    monkeypatch.setattr(gpu, "tile_room", lambda *_: None)
    none, *whole = results()
    assert none == 0 < tiles < more_tiles
    assert tiled == in_small_tiles == whole
