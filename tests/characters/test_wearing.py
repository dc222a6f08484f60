"""Untuned garments through their clips, and ragdolls from rigs. bench/dressing_sweep.py has many more."""

import numpy as np
import pytest

from support.meshes import real_mesh
from support.rigged import NAMES, cape_mesh, humanoid, skirt_mesh
from support.tailoring import play, tube, wear_of
from treadle import Fabric, Rig, World
from treadle.characters.dressing import dress, skeleton_of


def scaled_rig(folder, scale):
    file = humanoid()
    file.json["nodes"][0]["scale"] = [scale] * 3
    return Rig.load(file.write(folder / "hero.glb"))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return scaled_rig(tmp_path_factory.mktemp("rig"), 1)


def cape(scale=1, inwards=False):
    points, triangles, _ = cape_mesh(11, 17)
    return Fabric.from_mesh(scale * points, triangles[:, :: -1 if inwards else 1])


def skirt(scale=1, columns=29, rows=11):
    points, triangles, _ = skirt_mesh(columns, rows)
    return Fabric.from_mesh(scale * points, triangles)


def check(rig, garments, clip, rate, device, scale=1):
    outfit = dress(rig, garments)
    wears = wear_of(outfit, [rig.meshes["Body"]], play(rig, outfit, clip, rate, 1.5, device), rate)
    for wear in wears:
        assert wear.strain < 0.02
        assert wear.lasting == 0
        assert wear.tremble < 0.003 * scale
        assert wear.swing > 0.05 * scale
    return wears


@pytest.mark.parametrize(("clip", "rate"), [("Run", 30), ("Spin", 60), ("Jump", 144)])
@pytest.mark.parametrize("garment", [cape(), cape(inwards=True), skirt(), skirt(columns=13, rows=6)])
def test_a_garment_swings_clear_of_the_body(rig, garment, clip, rate, device):
    check(rig, [garment], clip, rate, device)


@pytest.mark.parametrize("scale", [0.25, 4])
def test_a_gnome_and_a_giant_are_dressed_alike(tmp_path, scale, device):
    rig = scaled_rig(tmp_path, scale)
    assert np.ptp(rig.meshes["Body"].vertices[:, 1]) == pytest.approx(1.8 * scale, rel=0.02)
    for garment in cape, skirt:
        check(rig, [garment(scale)], "Run", 60, device, scale)


def test_a_cape_stays_outside_a_skirt(rig, device):
    wears = check(rig, [skirt(columns=21, rows=8), cape()], "Run", 60, device)
    assert max(wear.crossings for wear in wears) < 0.5


def test_the_mage_wears_its_cape_through_every_clip(device):
    rig = Rig.load(real_mesh("kaykit_mage_cape.glb"))
    outfit, body = dress(rig, ["Mage_Cape"]), [rig.meshes[f"Mage_Leg{side}"] for side in ("Left", "Right")]
    for clip in rig.clips:
        (wear,) = wear_of(outfit, body, play(rig, outfit, clip, device=device), 60)
        assert wear.strain < 0.02
        assert wear.lasting == 0
        assert wear.tremble < 0.003


def test_a_thigh_does_not_slip_between_the_particles_of_a_skirt(device):
    rig, down = Rig.load(real_mesh("mannequin.glb")), np.linspace(0, 1, 8)
    flare = 0.5 * (down + np.sqrt(down))
    rings = 1.05 - 0.5 * down, 0.145 + 0.175 * flare, 0.125 + 0.18 * flare, 0.02 - 0.02 * down
    outfit = dress(rig, [tube(np.transpose(rings), 20)])
    body = [mesh for name, mesh in rig.meshes.items() if name.startswith("body")]
    for clip in "run", "dash":
        (wear,) = wear_of(outfit, body, play(rig, outfit, clip, device=device), 60)
        assert wear.lasting == 0


def test_a_skirt_does_not_stay_hooked_on_a_fist_after_a_run(device):
    rig, down = Rig.load(real_mesh("mannequin.glb")), np.linspace(0, 1, 11)
    radii = 0.15 + 0.18 * down
    flared = tube(np.transpose([1.05 - 0.5 * down, radii, radii, 0.01 + 0 * down]), 28)
    for cut in (45, 57, 70):
        with World(device) as world:
            hero = world.add_character(rig, [flared], contact="surface")
            for tick in range(cut + 45):
                hero.pose(*(("run", tick / 60) if tick < cut else ("idle", (tick - cut) / 60)))
                hero.origin = (0, 0, min(tick, cut) / 20)
                world.step(1 / 60)
            assert np.abs(hero.garments[0].strain()).mean() < 0.01


@pytest.mark.parametrize("settings", [{"contact": "surface"}, {"material": "silk"}])
@pytest.mark.parametrize("jump", [(-0.25, -0.3, 0), (-0.4, -0.1, 0.2)])
def test_a_hand_that_jumps_into_a_skirt_and_out_again_lets_it_go(rig, settings, jump, device):
    rest, inside = rig.pose("Idle", 0), rig.pose("Idle", 0).copy()
    inside[[NAMES.index("forearm.L"), NAMES.index("hand.L")], :3, 3] += jump
    with World(device) as world:
        hero = world.add_character(rig, [skirt(columns=21, rows=8)], bones=rest, **settings)
        most = []
        for bones in [rest] * 3 + [inside] * 10 + [rest] * 25:
            hero.bones = bones
            world.step(1 / 60)
            most.append(hero.garments[0].strain().max())
    assert max(most) > 0.5  # it was caught
    assert most[-1] < 0.1


def test_a_rigs_ragdoll_falls_and_rests_and_wears_a_cape(rig, device):
    assert skeleton_of(rig) is skeleton_of(rig)
    assert skeleton_of(rig).names == rig.names
    pose, body = rig.pose("Run", 0.2), rig.meshes["Body"]
    with World(device) as world:
        world.add_plane()
        ragdoll = world.add_ragdoll(rig, bones=pose, velocity=(0, 0, 2), collision_group=2)
        hero = world.add_character(rig, [cape()], bones=pose, collision_mask=1)
        assert np.abs(body.posed(ragdoll.bones) - body.posed(pose)).max() < 0.001
        for _ in range(300):
            hero.bones = ragdoll.bones_in(hero.origin, hero.rotation)
            world.step(1 / 60)
        heights = body.posed(hero.bones)[:, 1]
        assert -0.03 < heights.min() < 0.01
        assert heights.max() < 0.6
        assert np.abs([each.velocity for each in ragdoll.bodies]).max() < 0.05
        assert np.abs(hero.garments[0].strain()).mean() < 0.02
