"""The example that drives a game character's cape from its animation."""

import runpy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances
from support.looks import jitter
from support.meshes import real_mesh
from support.rigged import humanoid
from treadle import World

EXAMPLE = Path(__file__).parent.parent / "examples" / "mage_cape.py"


@pytest.fixture
def mage():
    return real_mesh("kaykit_mage_cape.glb")


@pytest.fixture
def stand_in(tmp_path):
    file = humanoid(cape="hung")
    file.json["nodes"][-1]["name"] = "Mage_Cape"
    return file.write(tmp_path / "stand_in.glb")


def play(path, clip, device):
    """The fabric and the skin. Then for each frame: the positions, where the chest alone would put them,
    those of the file's own vertices, and the strain."""
    frames = []
    with World(device) as world:
        for cape in islice(runpy.run_path(EXAMPLE)["play"](world, path, clip), 149):
            chest = cape.bones[world.characters[0].rig.names.index("chest")]
            skinned = cape.fabric.vertices @ chest[:3, :3].T + chest[:3, 3]
            frames.append((cape.positions, skinned, cape.render_positions, cape.strain()))
        return cape.fabric, cape.skin, *map(np.array, zip(*frames, strict=True))


def run(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", ["mage_cape.py", *map(str, arguments)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")


@pytest.mark.parametrize("clip", ["Running_A", "2H_Melee_Attack_Spin"])
def test_the_cape_uses_its_travel_and_never_exceeds_it(mage, clip, device):
    fabric, skin, positions, skinned, *_ = play(mage, clip, device)
    travelled = distances(positions, skinned)
    assert (travelled - skin.travel).max() <= 0.001
    assert travelled.max() > 0.29
    assert distances(skinned, skinned[0])[:, fabric.pinned].max() > 0.05


def test_the_running_cape_neither_stretches_nor_shakes(mage, device):
    *_, drawn, strain = play(mage, "Running_A", device)
    assert np.abs(strain).mean() < 0.01
    assert jitter(drawn).mean() < 0.001


def test_it_runs_from_the_command_line(mage, monkeypatch, capsys):
    run(monkeypatch, mage)
    assert capsys.readouterr().out.splitlines()[-1].startswith("4.0 s")


def test_it_plays_the_clip_that_it_is_given(stand_in, monkeypatch, capsys):
    run(monkeypatch, stand_in, "Run")
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("4.0 s")
    assert 0.2 < float(last.split()[-2]) < 1


def test_an_unknown_clip_is_refused_with_the_known_ones(stand_in, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run(monkeypatch, stand_in, "Flying")
    assert "no clip 'Flying'; it has Idle, Walk" in capsys.readouterr().err
