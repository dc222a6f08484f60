"""The example that drives a game character's cape from its animation."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances
from support.looks import jitter
from support.meshes import real_mesh
from treadle import World


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples")
    return importlib.import_module("mage_cape")


@pytest.fixture
def mage():
    return real_mesh("kaykit_mage_cape.glb")


def play(example, path, clip, device):
    """For each frame: the cape's positions, where the chest alone would put them, and its strain."""
    rig, frames = example.Rig(path, clip), []
    with World(device) as world:
        cape = example.add_cape(world, path, rig)
        for tick in range(1, 150):
            cape.bones = rig.bones(example.JOINTS, tick * example.DT)
            world.step(example.DT)
            chest = cape.bones[example.JOINTS.index("chest")]
            frames.append(
                (cape.positions, cape.fabric.vertices @ chest[:3, :3].T + chest[:3, 3], cape.strain())
            )
        return cape.fabric, *map(np.array, zip(*frames, strict=True))


@pytest.mark.parametrize("clip", ["Running_A", "2H_Melee_Attack_Spin"])
def test_the_cape_uses_its_travel_and_never_exceeds_it(example, mage, clip, device):
    fabric, positions, skinned, _ = play(example, mage, clip, device)
    heights = fabric.vertices[:, 1]
    limits = np.interp(heights, [heights.min(), heights.max() - example.COLLAR_DEPTH], [0.3, 0])
    travelled = distances(positions, skinned)
    assert (travelled - limits).max() <= 0.001
    assert travelled.max() > 0.29
    assert distances(skinned, skinned[0])[:, fabric.pinned].max() > 0.05


def test_the_running_cape_neither_stretches_nor_shakes(example, mage, device):
    _, positions, _, strain = play(example, mage, "Running_A", device)
    assert np.abs(strain).mean() < 0.01
    assert jitter(positions).mean() < 0.001


def test_it_runs_from_the_command_line(example, mage, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["mage_cape.py", str(mage)])
    example.main()
    assert capsys.readouterr().out.splitlines()[-1].startswith("4.0 s")


def test_an_unknown_clip_is_refused_with_the_known_ones(example, mage, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["mage_cape.py", str(mage), "Flying"])
    with pytest.raises(SystemExit):
        example.main()
    assert "no clip named 'Flying'; it has 2H_Melee_Attack_Spin" in capsys.readouterr().err
