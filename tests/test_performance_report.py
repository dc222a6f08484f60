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
    lines = text.replace("\N{MULTIPLICATION SIGN}", "x").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")]


def cells_of(text, name, label):
    return next(cells[1:] for cells in rows_of(table(text, name)) if cells[0] == label)


def test_runs_merge_into_tables_and_a_plot(report, saved, page):
    rapier = {"median_ms": 4.0, "mean_strain": 0.01, "speed_up": 50, "target": 40}
    cape = CROWD | {"uses_gpu": False, "cloths": 1, "target_ms": None, "rivals": {"rapier3d": rapier}}
    older = saved(
        "older.json", {"test_step[cuda-crowd]": (9, CROWD), "test_cape_on_one_thread": (0.08, cape)}
    )
    newer = saved("newer.json", {"test_step[cuda-crowd]": (0.25, CROWD)})
    before = page.read_text(encoding="utf-8")
    text = report(older, newer)
    assert prose(text) == prose(before)
    # The floor is 5 substeps of 64 bytes a constraint and 32 a particle, at 29.65 TB/s, and a launch.
    assert cells_of(text, "cloth", "`crowd`")[1:3] == ["0.250 (≤ 0.22, **missed**), 0.5%", "0.081"]
    assert cells_of(text, "cpu peers", "`cape`, stripped")[:2] == ["0.080, 0.5%", "4.00, 1%: 50.0x (≥ 40)"]
    assert "GPU: NVIDIA H100, driver 580; its host: Abacus" in table(text, "machines")
    assert "`batch`" not in table(text, "cloth")
    assert table(text, "cliffs") == "Not in the saved runs."
    plot = (page.parent / "images" / "performance.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in plot for label in ("cape, stripped", "0.080", "rapier3d"))


def test_another_gpu_is_not_set_against_an_h100s_peers_and_floors(report, saved):
    benchmarks = dict.fromkeys(["test_step[cuda-crowd]", "test_step_and_read_positions[crowd]"], (2, CROWD))
    text = report(saved("laptop.json", benchmarks, gpu="GeForce RTX 4060"))
    _, ours, floor, *_ = cells_of(text, "cloth", "`crowd`")
    assert ours.startswith("2.00") and not floor
    assert cells_of(text, "gpu peers", "`crowd`, stripped, positions read")[1:] == ["", ""]


def test_our_time_is_set_against_the_fastest_peer(report, saved, page):
    text = report(saved("faster.json", {"test_towers": (0.436, {"uses_gpu": True, "top": 9.497})}))
    ours, peers, lead = cells_of(text, "gpu peers", "`towers`")
    assert (ours, lead) == ("0.436, top at 9.497 m", "2.00x")
    assert peers == "Newton 0.872, 9.466 m<br>PhysX 2.18, 9.499 m"
    plot = (page.parent / "images" / "performance.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in plot for label in ("PhysX", "0.436", "0.872", "towers"))


def test_the_page_has_the_saved_figures(report, page):
    before = page.read_text(encoding="utf-8")
    names = ("h100", "cpu", "cpu_surfaces")
    assert report(*(ROOT / "bench" / "results" / f"{name}.json" for name in names)) == before


def test_the_readme_repeats_only_times_of_the_page(page):
    speed = (ROOT / "README.md").read_text(encoding="utf-8").split("## Speed")[1].split("\n## ")[0]
    decimals = re.compile(r"\d+\.\d+")
    repeated = {figure for cells in rows_of(speed) for figure in decimals.findall(" ".join(cells))}
    text = page.read_text(encoding="utf-8")
    sources = " ".join(table(text, name) for name in ("game", "cloth", "gpu peers"))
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
    [("<!-- table: tea -->\n", "'tea'"), ("<!-- table: game -->\nProse.\n<!-- table: cloth -->\n", "has no")],
)
def test_a_wrong_marker_is_refused(report, saved, page, markers, reason, capsys):
    page.write_text(markers + "<!-- end -->\n")
    with pytest.raises(SystemExit):
        report(saved("empty.json", {}))
    assert reason in capsys.readouterr().err
