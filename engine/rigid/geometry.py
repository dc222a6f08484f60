"""Where released pickles look for these."""

from treadle.geometry.records import Geometry

__all__ = ["Geometry"]
