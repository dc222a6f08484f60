"""Joins a page's markup, style, scripts and data into one file that loads nothing else."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from treadle.profiling.drawing import style

COLOURS = {
    "ink": style.INK,
    "note-ink": style.NOTE_INK,
    "paper": style.PAPER,
    "edge": style.EDGE,
    "critical": style.CRITICAL,
    "failed": style.FAILED.outline,
}


def write_page(name: str, scripts: Sequence[str], data: dict[str, Any], path: Path) -> None:
    """The scripts are joined into one module, since a page opened from a file cannot import."""
    colours = "".join(f"--{key}: {colour}; " for key, colour in COLOURS.items())
    page = Template(_asset("page.html")).substitute(
        style="\n".join((f":root {{ {colours}}}", _asset("page.css"), _asset(f"{name}.css"))),
        body=_asset(f"{name}.html"),
        script="\n".join(_asset(f"{script}.js") for script in ("elements", "numbers", *scripts, name)),
        # Without "<", no name can end the <script> element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    path.write_text(page, encoding="utf-8")


def _asset(name: str) -> str:
    return files("treadle.profiling").joinpath("assets").joinpath(name).read_text(encoding="utf-8")
