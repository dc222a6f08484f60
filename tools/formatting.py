"""Formats generated Python as `make format` would."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def formatted(path: Path, text: str) -> str:
    """Also sorts the imports and removes those that are unused. `path` is where the text will go."""
    for arguments in (["check", "--select=F401,I", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *arguments, "--quiet", f"--stdin-filename={path}"]
        text = subprocess.check_output(command, input=text, encoding="utf-8", cwd=ROOT)
    return text
