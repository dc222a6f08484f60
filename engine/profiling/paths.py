"""Checks the `path` that a graph or a profile is saved to."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

from treadle.files.outputs import check_output

GRAPH_SUFFIXES = (".svg", ".png", ".dot")
PROFILE_SUFFIXES = (".html", ".json", ".profile")


def output_path(path: str | PathLike[str], suffixes: Collection[str]) -> Path:
    if not isinstance(path, str | PathLike):
        raise TypeError(f"path must be a string or a Path, not {type(path).__name__}")
    check_output("path", Path(path), suffixes)
    return Path(path)
