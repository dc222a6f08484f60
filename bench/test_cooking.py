"""Cooking a million particles, given as the bare triangles that a file would hold."""

import numpy as np
import pytest

from treadle import Fabric


@pytest.mark.benchmark(group="cooking")
@pytest.mark.parametrize("order", ["regular", "shuffled"])
def test_a_million_particles(benchmark, order):
    grid = Fabric.grid(1024, 1024, plane="xy")
    vertices, triangles = grid.vertices, grid.triangles
    if order == "shuffled":
        random = np.random.default_rng(0)
        places = random.permutation(len(vertices))
        vertices = vertices[np.argsort(places)] + random.uniform(-2e-4, 2e-4, vertices.shape)
        triangles = random.permutation(places[triangles])
    fabric = benchmark.pedantic(lambda: Fabric.from_mesh(vertices, triangles, pinned="top"), rounds=1)
    assert fabric.report.particles == 2**20
    assert benchmark.stats["median"] < 20
