import numpy as np
import pytest

from support.cloth import distances, run, spoil_velocities
from support.meshes import real_mesh
from treadle import Fabric, Skin, WindField, World
from treadle.apps import scenes

BANNER = Fabric.grid(6, 6, plane="xy", pinned="top")
DROWSY = {"sleep_speed": 0.01, "damping": 10, "spheres": [(5, 5, 5, 1)]}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mh_long_skirt.obj", {}),
        ("mh_blouse_skirt.obj", {}),
        ("dedo_apron.obj", {}),
        ("bullet_cloth_z_up.obj", {"up": "z"}),
        ("kaykit_banner_triple.obj", {}),
        ("bedroom_curtain.ply", {}),
        ("kenney_flag.stl", {"up": "z"}),
        ("kaykit_mage_cape.glb", {"mesh": "Mage_Cape"}),
    ],
)
def test_a_dropped_cloth_comes_to_rest(device, name, options):
    size = np.ptp(Fabric.load(real_mesh(name), **options).vertices, axis=0).max()
    fabric = Fabric.load(real_mesh(name), scale=1 / size, **options)
    with World(device) as world:
        cloth = world.add_cloth(
            fabric, damping=2, friction=0.5, planes=[(0, 1, 0, 1 - fabric.vertices[:, 1].min())]
        )
        run(world, 600)
        assert distances(cloth.velocities, 0).max() < 1e-3


def test_a_drape_on_a_sphere_is_still(device):
    with World(device) as world:
        settings = {**scenes.STRIPPED, "damping": 4, "friction": 0.5}
        cloth = world.add_cloth(Fabric.grid(64, 64), spheres=[(0, -0.3, 0, 0.3)], frequency=600, **settings)
        run(world, 600)
        before = cloth.positions
        run(world, 1)
        assert distances(cloth.positions, before).max() < 0.05e-3
        assert cloth.bounds[1, 1] > -0.01


CHANGES = {
    "pin": lambda batch: setattr(batch[1], "pin_targets", BANNER.vertices + (0, 0, 0.1)),
    "setting": lambda batch: setattr(batch, "friction", [0.5, 0.6, 0.5]),
    "collider": lambda batch: setattr(batch, "spheres", batch.spheres + np.eye(3)[1, :, None, None]),
    "velocities": lambda batch: setattr(batch[1], "velocities", (0, 0, 1)),
    "origin": lambda batch: setattr(batch[1], "origin", (0, 0, 1)),
    "mass": lambda batch: setattr(batch, "mass", batch.mass * (1, 2, 1)),
    "skin": lambda batch: setattr(
        batch[1], "skin", Skin(np.zeros((len(BANNER.vertices), 1), int), np.ones((len(BANNER.vertices), 1)))
    ),
    "wake": lambda batch: batch[1].wake(),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("drag", [0, 1], ids=["plain", "full"])
def test_a_change_wakes_exactly_that_cloth_in_that_frame(device, change, drag):
    with World(device) as world:
        batch = world.add_cloths(BANNER, 3, drag=drag, **DROWSY)
        run(world, 60)
        resting = batch.positions
        for _ in range(3):
            batch.spheres, batch.damping, world.wind = DROWSY["spheres"], 10, (0, 0, 0)  # as they were
            batch.mass, batch.skin = batch.mass, None
            run(world, 1)
            assert batch.asleep.all()
            assert np.array_equal(batch.positions, resting)
            assert not batch.velocities.any()
        CHANGES[change](batch)
        run(world, 1)
        assert batch.asleep.tolist() == [True, False, True]
        assert np.array_equal(batch.positions[::2], resting[::2])


@pytest.mark.parametrize(
    "change",
    [
        lambda world: setattr(world, "gravity", (0, -9, 1)),
        lambda world: setattr(world, "wind", (0, 0, 1)),
        lambda world: setattr(world, "wind_field", WindField(np.ones((2, 2, 2, 3)), (0, 0, 0), (1, 1, 1))),
        lambda world: setattr(world.colliders, "planes", [(0, 1, 0, 0)]),
    ],
)
def test_a_change_to_the_world_wakes_its_cloth(device, change):
    with World(device) as world:
        cloth = world.add_cloth(BANNER, **DROWSY)
        run(world, 60)
        assert cloth.asleep
        change(world)
        run(world, 1)
        assert not cloth.asleep


def test_sleep_takes_its_count_of_intervals_below_its_speed(device):
    with World(device, gravity=(0, 0, 0)) as world:
        settings = {
            "sleep_speed": [0, 0.1, 0.3, 0.3, 0.3],
            "sleep_count": [1, 1, 2, 4, 2],
            "sleep_interval": [0, 0, 0.09, 0.09, 0.29],
        }
        batch = world.add_cloths(Fabric.grid(2, 2), 5, velocities=(0.2, 0, 0), damping=0, **settings)
        awake = sum(~(world.step(1 / 60) and batch.asleep) for _ in range(50))
        assert awake.tolist() == [50, 50, 12, 24, 36]


def test_cloth_can_be_put_to_sleep_by_hand(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2))
        run(world, 5)
        cloth.sleep()
        before = cloth.positions
        run(world, 5)
        assert cloth.asleep
        assert np.array_equal(cloth.positions, before)


@pytest.mark.parametrize("side", [8, 130], ids=["small", "large"])
@pytest.mark.parametrize("drag", [0, 1], ids=["plain", "full"])
def test_a_cloth_that_turns_non_finite_is_stopped_and_harms_no_other(device, side, drag):
    fabric = scenes.cape_fabric(side)
    with World(device, workers=4) as world, World(device) as healthy:
        batch, twin = world.add_cloths(fabric, 2, drag=drag), healthy.add_cloth(fabric, drag=drag)
        run(world, 2)
        before = batch[1].positions
        spoil_velocities(world, batch[1])
        with pytest.warns(RuntimeWarning, match=r"non-finite.*world.cloths\[0\]\[1\]"):
            run(world, 1)
        run(world, 2)
        run(healthy, 5)
        assert batch.failed.tolist() == [False, True]
        assert np.array_equal(batch[1].positions, before)
        assert np.array_equal(batch[0].positions, twin.positions)
        batch[1].reset()
        run(world, 5)
        assert not batch.failed.any()
        assert np.array_equal(batch[1].positions, twin.positions)
