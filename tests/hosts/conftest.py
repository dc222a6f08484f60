import pytest

from support.gl import HEADLESS, Player, require_gl
from support.viewing import SIZE
from treadle import World


@pytest.fixture
def gl():
    """A context with no window."""
    require_gl()
    import moderngl

    context = moderngl.create_context(standalone=True, backend="egl")
    yield context
    context.release()


@pytest.fixture
def player(monkeypatch):
    require_gl()
    for name, value in HEADLESS.items():
        monkeypatch.setenv(name, value)
    return Player(monkeypatch)


@pytest.fixture
def watch(player, monkeypatch):
    """Runs `script(world)` against a viewer of what `build` adds."""
    from treadle.apps.viewer import window
    from treadle.apps.viewer.loop import Viewer

    monkeypatch.setattr(window, "SIZE", SIZE)

    def run(build, script, device="cpu"):
        with window.open_window("") as gl, World(device) as world:
            assert player.play(Viewer(gl, world, build).run, script(world))
            assert gl.error == "GL_NO_ERROR"

    return run
