import re
from functools import partial

import numpy as np
import pytest

from treadle import World
from treadle.apps import scenes
from treadle.apps.cli import main
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import Frames, game_quality, quality, summary, time_game, time_in_turns
from treadle.apps.scenes.scattering import scattered_square


def table(output):
    heading, *rows = output.partition("\n\n")[2].splitlines()
    assert heading.split()[:2] == ["scene", "device"]
    return [row.split(maxsplit=4) for row in rows]


def test_it_prints_the_hardware_and_the_strain_of_the_timed_frames(device, capsys):
    assert main(["bench", "Cape", "--device", device, "--frames", "20"]) == 0
    output = capsys.readouterr().out
    assert re.search(rf"^{device}\S*: .*(threads|multiprocessors)", output, re.MULTILINE)
    ((scene, shown_device, median, p99, verdict),) = table(output)
    with World(device) as world:
        cape = scenes.cape(world)
        strains = [np.abs(world.step(scenes.FRAME_DT) and cape.strain()).mean() for _ in range(25)]
        assert (scene, shown_device) == ("cape", world.device)
    assert 0 < float(median) <= float(p99)
    assert verdict.startswith(f"{np.mean(strains[5:]):.2%} mean strain")


def test_by_default_it_takes_each_device_that_works(monkeypatch, capsys):
    for name in scenes.STANDARD:
        monkeypatch.setitem(scenes.STANDARD, name, partial(scenes.pile, side=2))
    assert main(["bench", "--frames", "40"]) == 0
    rows = table(capsys.readouterr().out)
    with World() as world:
        assert {row[1] for row in rows} == {"cpu", world.device}
    assert [row[0] for row in rows if row[1] == "cpu"] == ["game", "cape", "batch", "pile"]
    assert {row[4] for row in rows if row[0] != "game"} == {"top at 1.50 m"}


def test_defaults_replace_the_standard_settings(capsys):
    assert main(["bench", "cape", "--defaults", "--device", "cpu", "--frames", "20"]) == 0
    output = capsys.readouterr().out
    with World("cpu") as world:
        cape = world.add_cloth(scenes.cape_fabric(), spheres=[(0, -0.55, -0.35, 0.2)])
        strains = [np.abs(world.step(scenes.FRAME_DT) and cape.strain()).mean() for _ in range(25)]
    assert "cloth: default settings" in output
    assert table(output)[0][4].startswith(f"{np.mean(strains[5:]):.2%} mean strain")


def test_the_games_runner_goes_round_in_its_garments(device):
    with World(device) as world:
        game = Game(world)
        parts = time_game(game, Frames(2, 8))
        assert {name: len(each) for name, each in parts.items()} == dict.fromkeys(
            ("set", "queries", "step", "read"), 8
        )
        assert [len(array) for array in game.read()[:-1]] == [200, 200, 768, 768, 640, 640]
        for garment in game.garments:
            assert garment.origin == pytest.approx([6 * np.sin(0.09), 0, 6 * np.cos(0.09)])
        assert 0 < game_quality(game)["mean_strain"] < 0.02


def test_towers_are_ten_boxes_high():
    with World("cpu") as world:
        places = scenes.towers(world, side=2).positions
    assert len(places) == 40
    assert places.max(axis=0) == pytest.approx([1.5, 10.5, 1.5])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("cloak", "cloak"),
        ("--frames 0", "--frames"),
        ("--device tpu", "tpu"),
        ("--device cuda:99", "cuda:99"),
    ],
)
def test_bad_input_gets_one_line_and_no_table(arguments, reason, capsys):
    assert main(["bench", *arguments.split()]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert re.fullmatch(rf"treadle: .*{reason}.*\n", output.err)


def test_rivals_take_turns_and_only_their_timed_frames_count():
    calls = []
    rivals = {name: partial(calls.append, name) for name in "ab"}
    seconds = time_in_turns(rivals, Frames(2, 13), between=partial(calls.append, "|"))
    assert "".join(calls) == "aabb" + 10 * "a" + 10 * "b" + "|aaabbb|"
    assert [len(each) for each in seconds.values()] == [13, 13]


def test_times_are_summed_up_in_milliseconds():
    assert summary(np.arange(101) / 1e3) == pytest.approx({"median_ms": 50, "p99_ms": 99, "worst_ms": 100})


def test_a_longer_pile_keeps_its_height():
    with World("cpu") as world:
        boxes = scenes.pile(world, side=2, cubes=3)
        assert len(np.unique(boxes.positions, axis=0)) == 24
        assert quality(boxes, "cpu", scenes.pile) == pytest.approx({"top": 1.7})


def test_the_irregular_mesh_fills_the_square_with_no_rows_and_no_slivers():
    points, triangles = scattered_square(2500)
    assert np.array_equal(points, scattered_square(2500)[0])
    sides = np.roll(points[triangles], -1, axis=1) - points[triangles]
    directions = sides / np.linalg.norm(sides, axis=2, keepdims=True)
    cosines = -(directions * np.roll(directions, 1, axis=1)).sum(axis=2)
    assert np.degrees(np.arccos(cosines.max())) > 15
    assert np.mean(np.bincount(triangles.ravel()) == 6) < 0.6
    assert np.linalg.norm(np.diff(points, axis=0), axis=1).mean() > 0.4

    fabric = scenes.irregular_fabric(2500)
    assert (fabric.report.particles, fabric.area) == (2500, pytest.approx(1))
    assert fabric.vertices[fabric.pinned, 2].tolist() == [-0.5] * 50
