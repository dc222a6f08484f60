"""The examples and the manual's Python run as written."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from treadle.cloth.attributes import ATTRIBUTES
from treadle.cloth.environment import WORLD_SETTINGS
from treadle.cloth.settings import SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a file from their user, or a process, and have tests of their own.
TESTED_ELSEWHERE = ("mage_cape", "gltf_rig", "dask_sweep", "panda3d_flags")
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*.py")) if path.stem not in TESTED_ELSEWHERE]


def needs(path):
    return [pytest.mark.gpu] if "treadle.cuda" in path.read_text(encoding="utf-8") else []


@pytest.mark.parametrize(
    "path",
    [pytest.param(path, marks=needs(path), id=path.name) for path in EXAMPLES],
)
def test_an_example_runs(path, capsys):
    runpy.run_path(path, run_name="__main__")
    assert capsys.readouterr().out


def programs():
    for page in PAGES:
        blocks = re.findall(
            r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
        )
        if blocks:
            program = "\n".join(blocks)
            yield pytest.param(program, marks=[pytest.mark.gpu] * ("treadle.cuda" in program), id=page.name)


@pytest.mark.parametrize("program", list(programs()))
def test_a_pages_code_runs(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(program, names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.gpu
def test_the_sparks_fly_between_the_cloths_gates(capsys):
    runpy.run_path(ROOT / "examples" / "sparks.py")
    height, launched = capsys.readouterr().out.splitlines()
    assert float(height.split()[-3]) == pytest.approx(4 * 0.4 - 9.81 * 0.4**2 / 2, abs=0.05)
    assert launched.endswith("cloth.kernel sparks.kernel")


def test_the_table_of_settings_is_whole_and_true():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    defaults = dict(re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|", page, re.MULTILINE))
    assert {*ATTRIBUTES, *WORLD_SETTINGS} <= set(defaults)
    for name, setting in {**SETTINGS, **WORLD_SETTINGS}.items():
        assert np.array_equal(ast.literal_eval(defaults[name].strip(" `")), setting.default), name
