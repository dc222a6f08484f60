import pytest

from support.gl import HEADLESS, Player, require_gl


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
