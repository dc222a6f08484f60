"""For what only a process of its own can show."""

import subprocess
import sys
import textwrap
from pathlib import Path


def output_of(program, *arguments, **options):
    """The lines that `program` prints. It must end well, and with no complaint."""
    command = [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200, **options)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout.splitlines()


def words_for_a_missing_file():
    """The operating system's."""
    try:
        Path("absent").stat()
    except OSError as error:
        return error.strerror
