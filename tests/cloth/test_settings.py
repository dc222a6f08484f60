import numpy as np
import pytest

from support.cloth import distances, run
from treadle import Fabric, World
from treadle.apps import scenes

FABRIC = Fabric.grid(12, 12, pinned=[0, 11])
BASE = {"spheres": [(0, -0.3, 0, 0.25)], "stretch_stiffness": 0.2}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("frequency", 60),
        ("stretch_stiffness", 0.01),
        ("shear_stiffness", 0.0),
        ("bend_stiffness", 1.0),
        ("damping", 5.0),
        ("friction", 0.0),
        ("thickness", 0.03),
        ("tethers", False),
        ("enabled", False),
    ],
)
def test_a_setting_acts_alike_as_a_keyword_and_as_an_attribute(device, name, value):
    with World(device) as world:
        plain = world.add_cloth(FABRIC, **BASE)
        by_keyword = world.add_cloth(FABRIC, **{**BASE, name: value})
        by_attribute, later = world.add_cloth(FABRIC, **BASE), world.add_cloth(FABRIC, **BASE)
        setattr(by_attribute, name, value)
        run(world, 2)
        setattr(later, name, value)
        run(world, 60)
        assert getattr(by_keyword, name) == getattr(later, name) == value
        assert np.array_equal(by_keyword.positions, by_attribute.positions)
        assert distances(by_keyword.positions, plain.positions).max() > 1e-3
        assert distances(later.positions, plain.positions).max() > 1e-3


def test_mass_and_density_are_two_views_of_one_setting():
    with World("cpu") as world:
        cloth = world.add_cloth(Fabric.grid(3, 3, size=2), mass=2)
        assert cloth.areal_density == pytest.approx(0.5)
        cloth.areal_density = 0.1
        assert cloth.mass == pytest.approx(0.4)


def test_damping_is_an_exponential_decay(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), damping=3, drag=0)
        run(world, 10)
        before = cloth.velocities
        world.gravity = (0, 0, 0)
        run(world, 30)
        np.testing.assert_allclose(cloth.velocities, before * np.exp(-1.5), rtol=1e-4, atol=1e-5)


def test_tethers_hold_a_cloth_with_no_stiffness(device):
    with World(device) as world:
        loose = {f"{kind}_stiffness": 0 for kind in ("stretch", "shear", "bend")}
        cloth = world.add_cloth(Fabric.grid(8, 8, pinned=[0]), **loose)
        run(world, 60)
        rest = cloth.fabric.vertices
        np.testing.assert_allclose(distances(cloth.positions, rest[0]), distances(rest, rest[0]), atol=1e-5)


def test_a_disabled_cloth_resumes_where_it_stopped(device):
    with World(device) as world:
        early, late = scenes.cape(world), scenes.cape(world)
        run(world, 10)
        late.enabled = False
        run(world, 7)
        early.enabled, late.enabled = False, True
        run(world, 7)
        assert np.array_equal(early.positions, late.positions)
        assert np.array_equal(early.velocities, late.velocities)


@pytest.mark.parametrize("side", [2, 33, 130])
@pytest.mark.parametrize("frames", [0, 1, 8])
def test_bounds_enclose_the_positions_exactly(device, side, frames):
    with World(device, gravity=(3, -9, 40), workers=3) as world:
        cloth = world.add_cloth(Fabric.grid(side, side, size=0.2, pinned=[0] * (side == 33)))
        run(world, frames)
        assert np.array_equal(cloth.bounds, [cloth.positions.min(axis=0), cloth.positions.max(axis=0)])


def test_strain_is_relative_stretch(device):
    with World(device) as world:
        cloth = world.add_cloth(
            Fabric.grid(2, 2, pinned="top", plane="xy"), stretch_stiffness=0.01, tethers=False
        )
        assert not cloth.strain().any()
        run(world, 5)
        assert cloth.strain().max() == pytest.approx(distances(*cloth.positions[[0, 2]]) - 1, abs=1e-6)
        assert cloth.strain().max() > 1e-5


@pytest.mark.parametrize("count", [1, 40], ids=["small", "large"])
def test_arrays_that_were_handed_out_never_change(device, count):
    with World(device) as world:
        capes = scenes.crowd(world, count)
        held = []
        for _ in range(12):
            run(world, 1)
            view = capes.positions[0, 100:]
            held.append((view, view.copy()))
        for array in (
            capes.positions,
            capes.velocities,
            capes.bounds,
            capes.spheres,
            capes.damping,
            world.gravity,
        ):
            with pytest.raises(ValueError, match="read-only"):
                array[...] = 0
    assert not np.array_equal(held[0][1], held[1][1])
    assert all(np.array_equal(view, copy) for view, copy in held)


def test_an_array_that_was_handed_in_is_copied():
    spheres = np.ones((1, 4), np.float32)
    with World("cpu") as world:
        cloth = world.add_cloth(FABRIC, spheres=spheres)
        spheres[:] = np.nan
        assert (cloth.spheres == 1).all()
