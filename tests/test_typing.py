"""A type checker finds the installed package, accepts a right program and refuses each mistake."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_mypy_refuses_exactly_the_marked_lines():
    """--strict reports a `type: ignore` comment on a line that has no error."""
    command = [sys.executable, "-m", "mypy", "--strict", "--pretty", "tests/contract/typed_program.py"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
