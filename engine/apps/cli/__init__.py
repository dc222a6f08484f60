"""The `treadle` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from treadle.apps.cli import bench, compare, compile, graph, info, run, view
from treadle.base.errors import TreadleError

__all__: list[str] = []

DESCRIPTION = "A task-graph physics engine for game loops."
BAD_INPUT, INTERRUPTED = 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"treadle: {message} (see '{self.prog} --help')\n")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has a code page, not UTF-8
    parser = _Parser(prog="treadle", description=DESCRIPTION, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"treadle {version('treadle')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in (run, graph, compare, view, bench, info, compile):
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        module.configure(commands.add_parser(name, help=about, description=about, allow_abbrev=False))
    options = parser.parse_args(arguments)
    try:
        options.command(options)
    except (TreadleError, ValueError, OSError, MemoryError) as error:
        print(f"treadle: {str(error) or type(error).__name__}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("treadle: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0
