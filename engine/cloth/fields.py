"""Where released pickles look for these."""

from treadle.geometry.fields import DistanceField, WindField

__all__ = ["DistanceField", "WindField"]
