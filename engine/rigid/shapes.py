"""Where released pickles look for these."""

from treadle.geometry.shapes import Box, Capsule, ConvexHull, Plane, Shape, Sphere, TriangleMesh

__all__ = ["Box", "Capsule", "ConvexHull", "Plane", "Shape", "Sphere", "TriangleMesh"]
