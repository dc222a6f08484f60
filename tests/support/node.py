"""Runs the tools of tests/node/, which `make test` installs."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parents[1] / "node"


def run_node(script, *arguments, text=None):
    """`script` is relative to tests/node/. Returns what it prints."""
    if not (node := shutil.which("node")) or not (FOLDER / "node_modules").is_dir():
        pytest.skip("needs Node.js, and `npm install --prefix tests/node`")
    done = subprocess.run(
        [node, FOLDER / script, *arguments], input=text, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def posed_by_three_js(jobs):
    """For each (GLB's path, poses) and each pose, the vertices by node. A pose is a list of layers."""
    text = json.dumps([{"path": str(path), "poses": poses} for path, poses in jobs])
    return [
        [{int(node): np.array(vertices) for node, vertices in pose.items()} for pose in poses]
        for poses in json.loads(run_node("pose.js", text=text))
    ]


def packed_by_gltfpack(source, target, *flags):
    run_node("node_modules/gltfpack/cli.js", "-i", source, "-o", target, *flags)
    return target
