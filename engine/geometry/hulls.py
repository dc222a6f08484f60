"""From points to a convex polytope with its faces, edges and mass.

Qhull's planes differ in their last bits between processors, so they only pick corners and faces. Those are
then put in an order of their own.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import determinants_of, dots_of, lengths_of, product
from treadle.base.hints import Array
from treadle.geometry.layout import MOST_CORNERS, ShapeKind
from treadle.geometry.records import Geometry, as_rows

FLATTEST = 1e-4  # a hull's thickness, as a share of its size
# Likewise, how far rounding may have moved a face's corners. Noise of about that much can merge triangles
# into faces that are not flat, and then the next is tried. The last merges only what is exactly flat.
COPLANAR = (1e-6, 1e-5, 0.0)
MOST_SAG = 5e-5  # likewise, of a face's corner under its plane
TIED = 1e-12  # likewise, between two heights that only rounding tells apart


def convex_faces(points: Array, most_vertices: int) -> tuple[Array, list[Array]]:
    """The hull's vertices, and each face's in anticlockwise order."""
    from scipy.spatial import ConvexHull, QhullError

    middle, size = points.mean(axis=0), np.ptp(points, axis=0).max()
    axes = np.linalg.eigh(np.cov(points.T))[1] if len(points) > 3 else None
    if axes is None or not min(np.ptp((points - middle) @ axes, axis=0)) > FLATTEST * size:
        raise MeshError("a hull must not be flat: its points lie in one plane, or nearly")
    scaled = (points - middle) / size
    try:
        kept = ConvexHull(scaled).vertices
        if len(kept) > most_vertices:
            kept = _most_telling(scaled, kept, most_vertices)
        for coplanar in COPLANAR:
            corners, faces = _merged_faces(scaled[kept], coplanar)
            if _are_sound(scaled[kept][corners], faces):
                break
    except QhullError as error:
        raise MeshError(f"a hull cannot be made of these points: {str(error).splitlines()[0]}") from None
    return points[kept][corners], faces


def _merged_faces(points: Array, coplanar: float) -> tuple[Array, list[Array]]:
    """Which points are corners, and the faces by their places among those."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(points, qhull_options=f"Qt Q12 C-{coplanar}")
    # The triangles of one face have the very same equation.
    planes, face_of = np.unique(hull.equations, axis=0, return_inverse=True)
    faces = [
        _in_order(points, np.unique(hull.simplices[face_of.ravel() == face]), plane[:3])
        for face, plane in enumerate(planes)
    ]
    faces.sort(key=np.ndarray.tolist)
    return hull.vertices, [np.searchsorted(hull.vertices, face) for face in faces]


def _are_sound(vertices: Array, faces: Sequence[Array]) -> bool:
    """Whether they close up, each flat and with no vertex over it."""
    starts, ends, owners = _sides(faces).T
    planes = _planes(vertices, faces)[owners]
    sag = -(dots_of(vertices[starts], planes[:, :3]) + planes[:, 3]).min()
    sides, reversed_sides = starts * len(vertices) + ends, ends * len(vertices) + starts
    return bool(sag < MOST_SAG) and np.array_equal(np.unique(sides), np.sort(reversed_sides))


def _sides(faces: Sequence[Array]) -> Array:
    """(n, 3): the start, the end and the face of each side of each face."""
    ends = [corner for face in faces for corner in (*face[1:], face[0])]
    owners = np.repeat(np.arange(len(faces)), [len(face) for face in faces])
    return np.column_stack([np.concatenate(faces), ends, owners])


def _planes(vertices: Array, faces: Sequence[Array]) -> Array:
    starts, ends, owners = _sides(faces).T
    arms, normals = vertices - vertices.mean(axis=0), np.zeros((len(faces), 3))
    np.add.at(normals, owners, np.cross(arms[starts], arms[ends]))
    normals /= lengths_of(normals)[..., None]
    return np.column_stack([normals, -product(vertices, normals.T).max(axis=0)])


def _most_telling(points: Array, candidates: Array, count: int) -> Array:
    """Grows a hull from a tetrahedron, by whichever point lies farthest outside it."""
    from scipy.spatial import ConvexHull

    points, chosen = points[candidates], [int(lengths_of(points[candidates]).argmax())]
    left = points - points[chosen[0]]
    for _ in range(3):
        chosen.append(int(lengths_of(left).argmax()))
        axis = left[chosen[-1]] / lengths_of(left[chosen[-1]])
        left = left - np.outer(dots_of(left, axis), axis)
    rows = np.column_stack([points, np.ones(len(points))])
    while len(chosen) < count:
        heights = (ConvexHull(points[chosen]).equations @ rows.T).max(axis=0)
        chosen.append(int((heights >= heights.max() - TIED).argmax()))
    return np.unique(candidates[chosen])


def _in_order(points: Array, face: Array, normal: Array) -> Array:
    arms = points[face] - points[face].mean(axis=0)
    ordered = face[np.argsort(np.arctan2(arms @ np.cross(normal, arms[0]), arms @ arms[0]))]
    return np.roll(ordered, -ordered.argmin())


def fans(faces: Sequence[Array]) -> Array:
    return np.array([(face[0], *side) for face in faces for side in pairwise(face[1:])], np.int32)


def polytope(kind: ShapeKind, vertices: Array, faces: Sequence[Array]) -> Geometry:
    volume, centre, inertia = _mass_of(vertices[fans(faces)])
    planes = _planes(vertices, faces)
    # Clipping has room for only so many corners.
    picks = [np.linspace(0, len(face), min(len(face), MOST_CORNERS), endpoint=False) for face in faces]
    corners = [face[pick.astype(int)] for face, pick in zip(faces, picks, strict=True)]
    return Geometry(
        kind,
        bounds=np.array([vertices.min(axis=0), vertices.max(axis=0)]),
        inner=float(-(dots_of(planes[:, :3], centre) + planes[:, 3]).max()),
        outer=float(lengths_of(vertices - centre).max()),
        volume=volume,
        centre=centre,
        inertia=inertia,
        vertices=as_rows(vertices),
        planes=planes,
        edges=_edges(vertices, faces, planes[:, :3]),
        face_starts=np.cumsum([0, *map(len, corners)]),
        face_vertices=np.concatenate(corners),
    )


def _edges(vertices: Array, faces: Sequence[Array], normals: Array) -> Array:
    sides = {(start, end): face for start, end, face in _sides(faces).tolist()}
    edges = [(*side, face, sides.get(side[::-1], face)) for side, face in sides.items() if side[0] < side[1]]
    start, end, left, right = np.array(edges).T
    spans = vertices[end] - vertices[start]
    along = spans / lengths_of(spans)[..., None]
    into_faces = np.cross(normals[left], along), np.cross(along, normals[right])
    return as_rows(np.stack([vertices[start], spans, *into_faces], axis=1))


def _mass_of(triangles: Array) -> tuple[float, Array, Array]:
    """The volume, the centre and the inertia for a mass of 1, by tetrahedra to a point inside."""
    apex = triangles.mean(axis=(0, 1))
    corners = triangles - apex
    volumes, sums = determinants_of(corners) / 6, corners.sum(axis=1)
    centre = (volumes[:, None] * sums).sum(axis=0) / (4 * volumes.sum())
    arms = np.concatenate([corners, sums[:, None]], axis=1)
    moments = (volumes[:, None, None, None] * (arms[..., None] * arms[..., None, :])).sum(axis=(0, 1))
    spread = moments / (20 * volumes.sum()) - np.outer(centre, centre)
    return float(volumes.sum()), apex + centre, np.trace(spread) * np.eye(3) - spread
