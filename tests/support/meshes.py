"""Real meshes, which are too large or too variously licensed to live in the repository."""

import os
from pathlib import Path

import pytest

DEFAULT_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "meshes"


def real_mesh(name):
    path = Path(os.environ.get("TREADLE_TEST_MESHES", DEFAULT_FOLDER)) / name
    if not path.is_file():
        pytest.skip(f"needs {name}: set TREADLE_TEST_MESHES to the folder that holds it")
    return path
