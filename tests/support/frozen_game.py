"""A game for PyInstaller to freeze. With `ship`, it only ships one kernel, which is quick."""

import os
import sys
from pathlib import Path

import treadle
from treadle.cuda.compiler import Source, compile_image
from treadle.kernels import SOURCE_ROOT

SHIPPED, UNSHIPPED = (Source(SOURCE_ROOT / "core/cuda/copy.cu", [f"-DTURN={turn}"]) for turn in range(2))
HAS_NVRTC = sys.platform != "darwin"


def play():
    Path("flag.obj").write_text("v 0 2 0\nv 1 2 0\nv 1 2 1\nv 0 2 1\nf 1 2 3 4\n")
    with treadle.World("cpu") as world:
        world.add_plane()
        rock = world.add_body(treadle.ConvexHull([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]), (3, 1, 0))
        flag = world.add_cloth(treadle.Fabric.load("flag.obj", pinned="back"))
        with world.profile() as profile:
            for _ in range(20):
                world.step(1 / 60)
        profile.save("report.html")
        world.save("game.treadle")
        assert rock.position[1] < 0.9 and flag.positions[:, 1].min() < 1.8
    treadle.World.load("game.treadle", "cpu").close()


def compile_for_a_gpu():
    from treadle.cuda.driver import cu
    from treadle.device.gpu.device import CudaDevice  # noqa: F401

    cache = Path(os.environ["TREADLE_CACHE_DIR"])
    assert cu.CUresult.CUDA_SUCCESS == 0
    assert compile_image(SHIPPED, "sm_86") and not cache.exists()
    assert compile_image(UNSHIPPED, "sm_86") and cache.exists()


if sys.argv[1:] == ["ship"]:
    assert not HAS_NVRTC or compile_image(SHIPPED, "sm_86", ship=True)
else:
    play()
    if HAS_NVRTC:
        compile_for_a_gpu()
