"""The script that turns saved benchmarks into the performance page."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPT = ROOT / "bench" / "report"
MACHINE = {"cpu": "Abacus", "threads": 2, "kernels": "avx2", "python_version": "3.12", "driver": "580"}
CROWD = {
    "uses_gpu": True,
    "p99_ms": 0.4,
    "mean_strain": 0.005,
    "p99_strain": 0.04,
    "bytes": 64 * 2**20,
    "cloths": 1024,
    "particles": 2**20,
    "constraints": 6_000_000,
    "colours": 12,
    "substeps": 5,
    "target_ms": 0.22,
    "target_strain": 0.01,
}


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "performance.md"
    path.write_bytes((ROOT / "docs" / "performance.md").read_bytes())
    return path


@pytest.fixture
def report(page, monkeypatch):
    def run(*paths):
        monkeypatch.setattr(sys, "argv", ["report", *map(str, paths), "--page", str(page)])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return page.read_text(encoding="utf-8")

    return run


@pytest.fixture
def saved(tmp_path):
    def save(name, benchmarks, gpu="NVIDIA H100"):
        rows = [
            {"name": benchmark, "stats": {"median": ms / 1e3}, "extra_info": figures}
            for benchmark, (ms, figures) in benchmarks.items()
        ]
        run = {"machine_info": {**MACHINE, "gpu": gpu, "peers": {"rapier3d": "0.36"}}, "benchmarks": rows}
        (tmp_path / name).write_text(json.dumps(run))
        return tmp_path / name

    return save


def prose(text):
    return re.sub(r"<!-- table:.*?<!-- end -->", "", text, flags=re.DOTALL)


def table(text, name):
    return re.search(rf"<!-- table: {name} -->(.*?)<!-- end -->", text, re.DOTALL)[1].strip()


def rows_of(text):
    return [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")]


def test_runs_merge_into_tables_and_a_plot(report, saved, page):
    rapier = {"median_ms": 4.0, "mean_strain": 0.01, "p99_strain": 0.05, "speed_up": 50, "target": 40}
    cape = CROWD | {"uses_gpu": False, "cloths": 1, "rivals": {"rapier3d": rapier}}
    older = saved(
        "older.json", {"test_step[cuda-crowd]": (9, CROWD), "test_cape_on_one_thread": (0.08, cape)}
    )
    newer = saved("newer.json", {"test_step[cuda-crowd]": (0.25, CROWD)})
    before = page.read_text(encoding="utf-8")
    text = report(older, newer)
    assert prose(text) == prose(before)
    lines = text.replace("\N{MULTIPLICATION SIGN}", "x").splitlines()
    assert "| `crowd` | 0.250 | 0.400 | 0.5%, 4% | 64.0 MiB | ≤ 0.22 ms **missed**, ≤ 1% |" in lines
    # 5 substeps of 64 bytes a constraint and 32 a particle, at 29.65 TB/s, and a launch.
    assert "| `crowd` | 0.250 | 0.081 (shared memory) | 3.07x |" in lines
    assert "| `crowd` | 0.250 (0.5%) | NvCloth 0.730 |" in lines
    assert "| `cape` | rapier3d 0.36 | 4.00 | 1%, 5% | 50.0x | ≥ 40 |" in lines
    assert "GPU: NVIDIA H100, driver 580; its host: Abacus" in text
    assert not re.search(r"^\| `sheet` \| \d", text, re.MULTILINE)
    plot = (page.parent / "images" / "performance.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in plot for label in ("crowd", "0.250", "rapier3d", "calculated floor"))


def test_another_gpu_is_not_set_against_an_h100s_peers_and_floors(report, saved):
    text = report(saved("laptop.json", {"test_step[cuda-crowd]": (2, CROWD)}, gpu="GeForce RTX 4060"))
    assert "| `crowd` | 2.00 |" in text
    assert table(text, "earlier peers") == table(text, "floors") == "Not in the saved runs."


def test_peers_are_set_against_our_time_in_their_own_run(report, saved, page):
    crowd = {"test_step_and_read_positions[crowd]": (0.001, CROWD)}
    text = report(saved("faster.json", crowd)).replace("\N{MULTIPLICATION SIGN}", "x")
    rows = {cells[0]: cells[1:] for cells in rows_of(table(text, "gpu peers"))}
    ours, peers, lead = rows["`crowd`, positions read"]
    assert (ours, lead) == ("0.454 (0.576%)", "3.11x")
    assert peers.startswith("NvCloth 1.41 (0.576%")
    assert rows["`pour`"][-1] == "a tie"
    assert "| `sail`, GPU | 3.53 | 14.3 | 4.1x | 26.7 |" in table(text, "settings")
    plot = (page.parent / "images" / "performance.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in plot for label in ("PhysX", "0.768", "pour, a tie"))


def test_the_page_has_the_saved_figures(report, page):
    before = page.read_text(encoding="utf-8")
    names = ("h100", "h100-throws", "cpu", "cpu-bodies", "cpu-throws")
    assert report(*(ROOT / "bench" / "results" / f"{name}.json" for name in names)) == before


def test_the_readme_repeats_only_times_of_the_page(page):
    speed = (ROOT / "README.md").read_text(encoding="utf-8").split("## Speed")[1].split("\n## ")[0]
    decimals = re.compile(r"\d+\.\d+")
    repeated = {figure for cells in rows_of(speed) for figure in decimals.findall(" ".join(cells))}
    text = page.read_text(encoding="utf-8")
    sources = " ".join(table(text, name) for name in ("gpu peers", "settings", "characters"))
    assert repeated and repeated <= set(decimals.findall(sources))


@pytest.mark.parametrize("content", ["", "{}", "[1]"])
def test_a_file_that_is_no_run_leaves_the_page_alone(report, page, content, capsys):
    before, broken = page.read_bytes(), page.with_name("broken.json")
    broken.write_text(content)
    with pytest.raises(SystemExit):
        report(broken)
    assert "broken.json is not a saved run" in capsys.readouterr().err
    assert page.read_bytes() == before


@pytest.mark.parametrize(
    ("markers", "reason"),
    [("<!-- table: tea -->\n", "'tea'"), ("<!-- table: gpu -->\nProse.\n<!-- table: cpu -->\n", "has no")],
)
def test_a_wrong_marker_is_refused(report, saved, page, markers, reason, capsys):
    page.write_text(markers + "<!-- end -->\n")
    with pytest.raises(SystemExit):
        report(saved("empty.json", {}))
    assert reason in capsys.readouterr().err
