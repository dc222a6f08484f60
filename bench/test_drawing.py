"""Getting a frame's positions into an OpenGL buffer."""

import pytest

from support.gl import require_gl
from treadle import World
from treadle.apps import scenes
from treadle.cuda import GLBuffer


@pytest.mark.gpu
@pytest.mark.benchmark(group="opengl")
@pytest.mark.parametrize("capes", [1, 64, 1024])
@pytest.mark.parametrize("path", ["direct", "host"])
def test_positions_into_opengl(benchmark, path, capes):
    require_gl()
    gl = pytest.importorskip("moderngl").create_context(standalone=True, backend="egl")
    with World("cuda") as world:
        crowd = scenes.crowd(world, capes)
        with GLBuffer(gl.buffer(reserve=crowd.positions.nbytes, dynamic=True)) as writer:

            def step():
                world.step(scenes.FRAME_DT)

            def write():
                writer.write(crowd.device_array() if path == "direct" else crowd.positions)
                gl.finish()

            benchmark.pedantic(write, setup=step, warmup_rounds=10, rounds=60)
            assert writer.direct == (path == "direct")
    gl.release()
