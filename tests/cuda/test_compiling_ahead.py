"""Warming the kernel cache, and shipping it."""

import shutil

import pytest

from support.cuda import run_python
from treadle import World, compile_kernels
from treadle.apps.cli import main
from treadle.cuda import cache, compiler
from treadle.cuda.compiler import Source, compile_image
from treadle.cuda.limits import SHARED_MEMORY, SharedMemory
from treadle.device.gpu import sources
from treadle.kernels import SOURCE_ROOT

pytest.importorskip("cuda.bindings.nvrtc")


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """The files and targets that reach NVRTC, which is left out."""
    calls = []

    def run_nvrtc(text, path, headers, options, target):
        calls.append((path.name, target))
        return repr(options).encode()

    monkeypatch.setattr(compiler, "_run_nvrtc", run_nvrtc)
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path / "cache"))
    for module in (cache, compiler, sources):
        monkeypatch.setattr(module, "SHIPPED", tmp_path / "shipped")
    return calls


def load(architecture):
    return [compile_image(each, architecture) for each in sources.world_sources(SHARED_MEMORY[architecture])]


def test_a_warmed_cache_leaves_nothing_to_compile(compiled, tmp_path):
    assert compile_kernels(["sm_86"]) == ["sm_86"]
    assert {"solve.cu", "basic.cu", "copy.cu", "sort.cu", "scan.cu"} <= {name for name, _ in compiled}
    compiled.clear()
    load("sm_86")
    assert compiled == [] and not (tmp_path / "shipped").exists()


def test_shipped_kernels_serve_a_player_with_no_cache(compiled, tmp_path):
    compile_kernels(["sm_80"], ship=True)
    assert main(["compile", "--ship"]) == 0
    shutil.rmtree(tmp_path / "cache")
    compiled.clear()
    for architecture in ("sm_75", "sm_86", "sm_89", "sm_120"):
        load(architecture)
    assert compiled == []
    load("sm_80")
    assert compiled, "what was shipped before is replaced"


def install_at(root, monkeypatch):
    shutil.copytree(SOURCE_ROOT, root, ignore=shutil.ignore_patterns("_*"), copy_function=shutil.copyfile)
    monkeypatch.setattr(compiler, "SOURCE_ROOT", root)


@pytest.mark.parametrize("folder", ["my game", "játékos", "玩家"])
def test_kernels_compile_under_any_players_name(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path / folder / "cache"))
    install_at(root := tmp_path / folder / "kernels", monkeypatch)
    assert b"copy_pieces" in compile_image(Source(root / "core" / "cuda" / "copy.cu"), "sm_86")


def test_an_entry_serves_wherever_the_package_is_installed(compiled, tmp_path, monkeypatch):
    for root in (tmp_path / "studio", tmp_path / "játékos"):
        install_at(root, monkeypatch)
        compile_image(Source(root / "rigid" / "cuda" / "solve.cu"), "sm_86")
    assert compiled == [("solve.cu", "sm_86")]


@pytest.mark.parametrize(("architectures", "error"), [("sm_86", TypeError), (["sm_86", "sm_61"], ValueError)])
def test_a_bad_architecture_leaves_what_was_shipped(compiled, tmp_path, architectures, error):
    compile_kernels(["sm_75"], ship=True)
    before = sorted((tmp_path / "shipped").iterdir())
    with pytest.raises(error, match="architecture"):
        compile_kernels(architectures, ship=True)
    assert sorted((tmp_path / "shipped").iterdir()) == before


@pytest.mark.gpu
def test_a_world_compiles_nothing_that_was_compiled_for_its_architecture():
    with World("cuda") as world:
        architecture, limits = world.cuda_context.architecture, world.cuda_context.limits
    assert compile_kernels() == [architecture]
    assert SHARED_MEMORY[architecture] == tuple(getattr(limits, name) for name in SharedMemory._fields)
    program = f"""
import treadle, treadle.cuda.compiler
from treadle.apps.scenes.game import Game
treadle.compile_kernels([{architecture!r}])
del treadle.cuda.compiler._run_nvrtc
with treadle.World("cuda") as world:
    Game(world).frame()
    print(world.device)
"""
    assert run_python(program) == "cuda:0\n"
