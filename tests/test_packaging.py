"""Each way of installing gives a package that works away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILT = ("*.so", "*.dll", "compiled", "node_modules")
PROGRAM = """
import importlib.util, sys
import treadle.kernels, treadle.tasks
from treadle.apps.cli import main
assert all(module.__file__.startswith(sys.argv[1]) for module in (treadle, treadle.kernels, treadle.tasks))
if importlib.util.find_spec("cuda"):
    from treadle.device.gpu.sources import OPTIONS
    assert treadle.cuda.compile_cubin(treadle.kernels.SOURCE_ROOT / "cloth/cuda/basic.cu", "sm_90", OPTIONS)
    assert (treadle.kernels.SOURCE_ROOT / "rigid" / "solve.h").exists()
assert main(["graph", "crates", "--frames", "2", "--out", "report.html"]) == 0
sys.exit(main(["run", "cape", "--frames", "2", "--out", "cape.npz"]))
"""


def call(*command, **options):
    options.setdefault("env", {**os.environ, "CXXFLAGS": "-O0"})  # three builds would take minutes otherwise
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("packaging") / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", *BUILT))
    call(sys.executable, "-m", "build", "--no-isolation", cwd=copy)
    return copy


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    call("git", "init", cwd=source)
    call("git", "add", "--", ".", ":!dist", ":!*.egg-info", cwd=source)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    call("git", *identity, "commit", "--no-verify", "-m", "Test", cwd=source)
    return f"git+{source.as_uri()}"


def files(folder):
    paths = (
        path
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in (".pyc", ".so", ".dll", ".bin")
    )
    return {path.relative_to(folder).as_posix() for path in paths}


def test_the_wheel_holds_every_file_that_is_read_at_run_time(source):
    needed = files(source / "engine")
    needed |= {f"{folder}/{name}" for folder in ("tasks", "kernels") for name in files(source / folder)}
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        held = {name.removeprefix("treadle/") for name in wheel.namelist()}
    assert "py.typed" in needed
    assert {name for name in needed - held if not name.endswith(".cpp")} == set()


def test_the_wheel_is_for_any_python(source):
    (wheel,) = source.glob("dist/*.whl")
    assert "-py3-none-" in wheel.name and not wheel.name.endswith("-any.whl")


def test_the_sdist_holds_the_tools_and_the_tests(source):
    needed = {f"{folder}/{name}" for folder in ("tools", "tests") for name in files(source / folder)}
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as sdist:
        assert needed - {name.partition("/")[2] for name in sdist.getnames()} == set()


def install(requirement, site):
    """Returns the environment in which it is found."""
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    call(sys.executable, "-m", "pip", "install", *offline, "--target", site, requirement)
    path = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])
    return {**os.environ, "PYTHONPATH": path}


@pytest.mark.parametrize("form", ["*.whl", "*.tar.gz", "git"])
def test_installs_and_runs(source, form, tmp_path):
    site = tmp_path / "site"
    environment = install(git_url(source) if form == "git" else next((source / "dist").glob(form)), site)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"treadle", "bin"}
    call(sys.executable, "-c", PROGRAM, site, cwd=tmp_path, env=environment)
    assert (tmp_path / "cape.npz").stat().st_size > 0


@pytest.mark.timeout(900)
def test_a_game_that_pyinstaller_has_frozen_runs(source, tmp_path):
    pytest.importorskip("PyInstaller")
    environment = install(next(source.glob("dist/*.whl")), tmp_path / "site")
    environment["TREADLE_CACHE_DIR"] = str(tmp_path / "cache")
    game = Path(shutil.copy(ROOT / "tests" / "support" / "frozen_game.py", tmp_path))
    call(sys.executable, game, "ship", cwd=tmp_path, env=environment)
    call(sys.executable, "-m", "PyInstaller", game, cwd=tmp_path, env=environment)
    for folder in ("site", "cache"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    del environment["PYTHONPATH"]
    call(tmp_path / "dist" / game.stem / game.stem, cwd=tmp_path, env=environment)
    assert (tmp_path / "report.html").stat().st_size > 0
