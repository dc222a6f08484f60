"""The maths that stands in for NumPy's, where that differs between processors."""

import numpy as np
import pytest

from treadle.base import exact

RANDOM = np.random.default_rng(0)


def test_exponentials_are_good_to_double_precision():
    values = np.concatenate([-np.geomspace(1e-12, 700, 500), [0.0, 3.0]])
    assert np.allclose(exact.exponentials_of(values), np.exp(values), rtol=1e-13, atol=0)
    assert exact.exponentials_of(np.array([0, -1e300, -np.inf])).tolist() == [1, 0, 0]


@pytest.mark.parametrize("degree", [1, 2, 3, 64])
def test_roots_keep_their_distance_from_one(degree):
    values = np.concatenate([np.geomspace(1e-30, 1, 300), 1 - np.geomspace(1e-8, 0.1, 300), [0.0]])
    roots = exact.roots_of(values, np.full(len(values), degree))
    assert np.allclose(1 - roots, 1 - values ** (1 / degree), rtol=2e-6, atol=0)
    assert np.allclose(roots, values ** (1 / degree), rtol=1e-13, atol=0)


def test_a_first_root_is_exact_beside_others():
    assert exact.roots_of(np.array([0.3, 0.25]), np.array([1, 2]))[0] == 0.3


def test_products_determinants_and_inverses():
    a, b = RANDOM.normal(size=(2, 4, 4))
    points = RANDOM.normal(size=(5, 3))
    assert np.allclose(exact.product(a[:2], b), a[:2] @ b)
    assert np.allclose(exact.transformed(a, points), points @ a[:3, :3].T + a[:3, 3])
    assert np.isclose(exact.determinants_of(a[:3, :3]), np.linalg.det(a[:3, :3]))
    assert np.allclose(exact.inverse_of(a[:3, :3]), np.linalg.inv(a[:3, :3]))


@pytest.mark.parametrize(
    "moments", [(1, 2, 3), (1, 1, 2), (1, 1, 1), (1e-8, 1, 1), (1e-9, 2e-9, 2.000001e-9)]
)
def test_principal_axes(moments):
    for _ in range(20):
        turn = np.linalg.qr(RANDOM.normal(size=(3, 3)))[0]
        matrix = turn @ np.diag(moments) @ turn.T
        values, axes = exact.principal_axes((matrix + matrix.T) / 2)
        assert np.allclose(values, moments, rtol=1e-6, atol=0)
        assert np.allclose(axes.T @ np.diag(values) @ axes, matrix, rtol=0, atol=1e-14 * max(moments))
        assert np.allclose(axes @ axes.T, np.eye(3))
