"""The examples and the manual's Python run as written."""

import ast
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path
from unicodedata import normalize

import pytest

from support.gl import HEADLESS, require_gl
from support.programs import output_of
from support.rigged import write_rigged
from treadle import Fabric, Sphere, World
from treadle.apps.cli import main
from treadle.cloth.attributes import CLOTH
from treadle.rigid.attributes import BODY

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a file from their user, or a process, and have tests of their own.
TESTED_ELSEWHERE = ("mage_cape", "dask_sweep")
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


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def programs():
    for page in PAGES:
        if page.name == "tutorial.md":  # it waits for keys, which tests/hosts/test_tutorial.py presses
            continue
        if program := "\n".join(blocks(page, "python")):
            on_gpu = "treadle.cuda" in program and "moderngl" not in program
            yield pytest.param(program, marks=[pytest.mark.gpu] * on_gpu, id=page.name)


@pytest.mark.parametrize("program", list(programs()))
def test_a_pages_code_runs(program, tmp_path):
    if "moderngl" in program:
        require_gl()
    write_rigged(tmp_path / "hero.glb", cape="hung", skirt="skinned")
    assert output_of(f"{program}\nprint('ran')", cwd=tmp_path)[-1] == "ran"


def commands(program):
    lines = (line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines())
    return sorted(
        {tuple(shlex.split(line, comments=True)) for line in lines if line.startswith(f"{program} ")}
    )


@pytest.mark.parametrize("command", commands("treadle"), ids=" ".join)
def test_a_command_of_the_manual_runs(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("skirt.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    shutil.copy(ROOT / "tests/world/saved/version_6.treadle", "level.treadle")
    if "hero.glb" in command:
        write_rigged(Path("hero.glb"), cape="hung", skirt="skinned")
    if command[1] == "view":
        require_gl()
        program = "import pygame, sys, treadle.apps.cli\n"
        program += "pygame.event.get = lambda: [pygame.event.Event(pygame.QUIT)]\n"
        program += "print(treadle.apps.cli.main(sys.argv[1:]))"
        assert output_of(program, *command[1:], env=os.environ | HEADLESS)[-1] == "0"
    elif command[1] == "compile":  # tests/cuda/test_compiling_ahead.py runs it
        monkeypatch.setattr("treadle.device.gpu.sources.compile_kernels", lambda *names, ship: ["sm_86"])
        assert main(command[1:]) == 0
    else:
        assert main([*command[1:], *["--frames", "2"] * (command[1] != "info")]) == 0


@pytest.mark.parametrize("command", commands("python") + commands("make"), ids=" ".join)
def test_the_other_commands_name_what_exists(command):
    """Each example has a test that runs it, and the installs have test_packaging.py."""
    if command[0] == "python":
        assert (ROOT / command[1]).exists()
    else:
        assert f"\n{command[1]}:" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_name_headings_that_exist(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


@pytest.mark.gpu
def test_the_sparks_fly_between_the_cloths_gates(capsys):
    runpy.run_path(ROOT / "examples" / "sparks.py")
    height, launched = capsys.readouterr().out.splitlines()
    assert float(height.split()[-3]) == pytest.approx(4 * 0.4 - 9.81 * 0.4**2 / 2, abs=0.05)
    assert launched.endswith("cloth.kernel sparks.kernel")


def test_the_tables_of_settings_are_whole_and_true():
    page, _ = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8").split("## Joints")
    with World("cpu") as world:
        items = world.add_cloth(Fabric.grid(2, 2)), world.add_body(Sphere(1))
        for item, text, declared in zip(items, page.split("## Bodies"), (CLOTH, BODY), strict=True):
            defaults = dict(re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|", text, re.MULTILINE))
            assert set(defaults) == set(declared)
            for name in declared.settings.keys() & declared.keys():
                literal = re.sub("10([⁰¹²³⁴-⁹]+)", r"1e\1", defaults[name].strip(" `"))
                assert getattr(item, name) == pytest.approx(ast.literal_eval(normalize("NFKC", literal))), (
                    name
                )
