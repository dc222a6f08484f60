"""Watch a built-in scene, a saved world, a mesh file or a rigged character in an interactive window."""

import os
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from treadle.apps.cli.saved import world_for
from treadle.apps.cli.sources import add_source_arguments, builder
from treadle.base.errors import TreadleError


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=view)
    add_source_arguments(parser)


def view(options: Namespace) -> None:
    build = builder(options)
    if not (find_spec("pygame") and find_spec("moderngl")):
        raise TreadleError("the viewer needs pygame-ce and moderngl: pip install pygame-ce moderngl")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from treadle.apps.viewer.loop import Viewer
    from treadle.apps.viewer.window import open_window

    with open_window(f"Treadle: {options.source}") as gl, world_for(build, options.device) as world:
        Viewer(gl, world, build).run()
