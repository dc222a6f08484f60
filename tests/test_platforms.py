"""What other platforms lack or do otherwise, as far as any machine can show."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.programs import output_of
from treadle.cuda import gl_context

ROOT = Path(__file__).parent.parent


def test_a_world_steps_without_fork():
    program = """
        import os
        import concurrent.futures.thread, logging, random, threading  # they look for it by `fork`
        for name in ("fork", "register_at_fork", "sched_getaffinity"):
            vars(os).pop(name, None)
        import treadle, treadle.cuda, treadle.parallel
        with treadle.World("cpu") as world:
            ball = world.add_body(treadle.Sphere(0.1), (0, 0, 0))
            world.step(0.1)
            print(ball.position[1] < 0)
    """
    assert output_of(program) == ["True"]


@pytest.mark.parametrize("code_page", ["cp1252", "cp932", "ascii"])
def test_the_command_line_prints_any_name_in_any_code_page(tmp_path, code_page):
    (tmp_path / "плащ✓.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nf 1 2 3\n")
    command = [
        sys.executable,
        "-m",
        "treadle",
        "run",
        "плащ✓.obj",
        "--frames=1",
        "--device=cpu",
        "--out=✓.obj",
    ]
    environment = os.environ | {"PYTHONIOENCODING": code_page}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert rb"wrote \u2713.obj" in result.stdout and (tmp_path / "✓.obj").exists()


@pytest.mark.parametrize("answer", [None, 1, 2**64 - 1])
def test_a_function_that_wgl_does_not_look_up_comes_from_its_library(answer):
    system = gl_context.WindowSystem.__new__(gl_context.WindowSystem)
    system._library, system._look_up = ctypes.pythonapi, lambda name: answer
    assert system.function("Py_IsInitialized", ctypes.c_int)() == 1


def test_the_scenes_that_platforms_compare_repeat_on_every_instruction_set():
    def hashes(**environment):
        command = [sys.executable, ROOT / "bench" / "hashes.py", "cpu"]
        return subprocess.check_output(command, env=os.environ | environment, text=True).splitlines()

    fastest = hashes()
    assert len({line.split()[1] for line in fastest}) == len(fastest) > 30
    assert hashes(TREADLE_CPU_KERNELS="simd128", OPENBLAS_CORETYPE="Nehalem") == fastest
