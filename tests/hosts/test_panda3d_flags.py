"""Panda3D keeps global state, so the example runs in a process of its own."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLE = Path(__file__).parents[2] / "examples" / "panda3d_flags.py"
THEN_BECALMED = f"""
import runpy
import numpy as np
import treadle

with treadle.World("cpu") as world:
    app = runpy.run_path({str(EXAMPLE)!r})["start_headless"](world)
    for frames, name in ((40, "windy"), (60, "calm")):
        for _ in range(frames):
            app.task_mgr.step()
        app.win.save_screenshot(name + ".png")
        app.messenger.send("space")
    vertices = app.meshes[2].node.get_geom(0).get_vertex_data().get_array(0)
    np.savez(
        "last.npz",
        drawn=np.frombuffer(vertices.get_handle().get_data(), np.float32).reshape(2, -1, 3)[0],
        blended=app.stepper.interpolate(app.flags)[2],
        seconds=app.stepper.time,
        renderer=app.pipe.get_interface_name(),
    )
"""

pytestmark = pytest.mark.skipif(not find_spec("panda3d"), reason="needs Panda3D")


def run(folder, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def flags(path):
    red, green, blue = np.asarray(Image.open(path).convert("RGB"), int).transpose(2, 0, 1)
    return {"red": red > 3 * green, "gold": (red > green) & (green > 3 * blue), "blue": blue > 3 * red}


def test_it_draws_three_flags_with_no_display(tmp_path):
    assert run(tmp_path, EXAMPLE, "flags.png").endswith("wrote flags.png\n")
    assert min(mask.sum() for mask in flags(tmp_path / "flags.png").values()) > 3000


def test_the_geom_follows_the_cloth_and_a_key_stops_the_wind(tmp_path):
    run(tmp_path, "-c", THEN_BECALMED)
    windy, calm = (np.nonzero(flags(tmp_path / f"{name}.png")["blue"]) for name in ("windy", "calm"))
    assert calm[0].mean() > windy[0].mean() + 10
    assert calm[1].mean() < windy[1].mean() - 10
    last = np.load(tmp_path / "last.npz")
    np.testing.assert_array_equal(last["drawn"], last["blended"])
    assert last["seconds"] == pytest.approx(2, abs=0.05)
    assert last["renderer"] == "TinyPanda"
