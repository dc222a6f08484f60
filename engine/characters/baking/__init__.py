"""Records a run, and writes it as an animated glTF file."""

from treadle.characters.baking.bake import Bake

__all__ = ["Bake"]
