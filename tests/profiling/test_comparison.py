"""Saved profiles, and what comparing two of them finds."""

import json
import zipfile

import networkx
import numpy as np
import pytest

from support.profiles import AWKWARD_NAMES, add_game, step
from support.recordings import record_game
from treadle import Fabric, FormatError, Profile
from treadle.apps.cli import main
from treadle.tasks import Pipeline, Scheduler, TaskError


def pooled_game():
    with Pipeline(Scheduler(2)) as pipeline, Profile(pipeline) as profile:
        add_game(pipeline, failing_frames=[2])
        for name in [*AWKWARD_NAMES, "\0\udc80"]:
            pipeline.add_task(name, id)
        with pytest.raises(TaskError):
            step(pipeline, 3)
    return profile


@pytest.mark.parametrize("record", [pooled_game, lambda: record_game(5, held_up=1), lambda: record_game(0)])
def test_a_loaded_profile_is_the_one_that_was_saved(record, tmp_path):
    saved = record()
    saved.save(tmp_path / "a.profile")
    loaded = Profile.load(tmp_path / "a.profile")
    assert np.array_equal(loaded.times, saved.times) and repr(loaded) == repr(saved)
    for index in saved.times["index"]:
        assert networkx.utils.graphs_equal(loaded.graph(index), saved.graph(index))
    for suffix in (".html", ".json"):
        paths = [tmp_path / f"{name}{suffix}" for name in "ab"]
        saved.save(paths[0])
        loaded.save(paths[1])
        assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_large_change_between_overlapping_distributions_is_not_called_the_same():
    before, after = record_game(20, crowded=range(8)), record_game(20, crowded=range(12))
    verdicts = {line.split("  ")[-1]: line for line in str(before.compare(after)).splitlines()}
    assert " unclear " in verdicts["cloth.kernel"]
    assert " same " in verdicts["input.update"]


def test_what_is_not_a_whole_profile_is_refused(tmp_path):
    path = tmp_path / "a.profile"
    record_game(2).save(path)
    with zipfile.ZipFile(path) as archive:
        manifest, times = json.loads(archive.read("treadle.json")), archive.read("0.npy")
    manifest["content"]["frames"] *= 2
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("treadle.json", json.dumps(manifest))
        archive.writestr("0.npy", times)
    with pytest.raises(FormatError, match="too few times"):
        Profile.load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(FormatError, match="truncated"):
        Profile.load(path)
    Fabric.grid(2, 2).save(tmp_path / "a.fabric")
    with pytest.raises(FormatError, match="not a profile"):
        Profile.load(tmp_path / "a.fabric")
    with pytest.raises(ValueError, match=r"as a \.profile file"):
        Profile.load(tmp_path / "report.html")


def test_a_change_is_traced_to_its_task_stage_and_count():
    thin, thick = record_game(30), record_game(20, pairs=9000)
    comparison = thin.compare(thick)
    changed = {(row.kind, row.name): row for row in comparison.rows if row.is_clear}
    parts = [("frame", "engine"), ("frame", "total")]
    assert list(changed) == [*parts, ("task", "cloth.kernel"), ("stage", "contact"), ("count", "pairs")]
    stage = changed["stage", "contact"]
    assert (stage.task, stage.change) == ("cloth.kernel", pytest.approx(5e-3))
    assert (stage.before.tolist(), stage.after.tolist()) == ([4e-3] * 30, [pytest.approx(9e-3)] * 20)
    assert (
        "which is slower" in comparison.summary and "“pairs” went from 4,000 to 9,000" in comparison.summary
    )
    assert "which is faster" in thick.compare(thin).summary


def test_noise_and_one_hitch_are_no_change_but_the_hitch_shows():
    comparison = record_game(30).compare(record_game(40, hitch=3))
    assert not any(row.is_clear for row in comparison.rows)
    assert "no clear change" in comparison.summary and comparison.summary.endswith("to 102 ms.")


def test_a_task_that_only_one_has_is_added_or_gone(tmp_path):
    comparison = record_game(3).compare(pooled_game())
    lines = {line.split()[-1]: line for line in str(comparison).splitlines() if line}
    assert " gone " in lines["weather"] and " added " in lines["upload"]
    comparison.save(tmp_path / "a.html")
    assert "<img" not in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_command_compares_two_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.profile", "b.profile"):
        assert main(["graph", "cape", "--device", "cpu", "--frames", "5", "--stages", "--out", name]) == 0
    capsys.readouterr()
    assert main(["compare", "a.profile", "b.profile", "--out", "c.html"]) == 0
    assert "cloth.kernel" in capsys.readouterr().out
    assert '"scene":"cape"' in (tmp_path / "c.html").read_text(encoding="utf-8")
    for arguments, complaint in [
        (["missing.profile"], "missing.profile"),
        (["b.profile", "--out", "c.png"], "--out"),
    ]:
        assert main(["compare", "a.profile", *arguments]) == 2
        assert complaint in capsys.readouterr().err
