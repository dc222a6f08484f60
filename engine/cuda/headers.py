"""The files that a source includes."""

# ruff: noqa: PTH113, PTH118, PTH120 (every world's start reads all our headers, and Path is slow)

import os
import re
from collections.abc import Sequence
from pathlib import Path

_INCLUDE = re.compile(rb'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+)[">])?')
_FOLDER_OPTION = re.compile(r"(?:-I|--include-path)[= ]*(.+)")
_HEADER_OPTION = re.compile(r"(?:-include|--pre-include)[= ]*(.+)")


def read_headers(source: bytes, path: Path, options: Sequence[str], root: Path) -> dict[str, bytes] | None:
    """Every file that an `#include` could mean, whatever `#if` decides. None if a macro names one.

    Those under `root` have their names from there, which stay the same wherever the package is installed.
    """
    folders = [str(root), *(match[1] for option in options if (match := _FOLDER_OPTION.fullmatch(option)))]
    forced = [match[1] for option in options if (match := _HEADER_OPTION.fullmatch(option))]
    source += "".join(f'\n#include "{name}"' for name in forced).encode()
    folders += [str(path.parent)] + [os.curdir] * bool(forced)

    headers: dict[str, bytes] = {}
    tried: set[str] = set()
    unread = [(str(path.parent), source)]
    while unread:
        beside, text = unread.pop()
        for name in _INCLUDE.findall(text):
            if not name:
                return None
            for header in (os.path.join(folder, os.fsdecode(name)) for folder in (beside, *folders)):
                if header not in tried and os.path.isfile(header):
                    # A header that includes its includer through ".." would otherwise get ever longer names.
                    real = os.path.realpath(header) if b".." in name else os.path.normpath(header)
                    if real not in headers:
                        headers[real] = Path(real).read_bytes()
                        unread.append((os.path.dirname(header), headers[real]))
                tried.add(header)
    return {name_from(root, name): text for name, text in headers.items()}


def name_from(root: Path, path: str) -> str:
    """As it is, if it lies elsewhere."""
    return path.removeprefix(os.path.join(root, "")).replace(os.sep, "/")
