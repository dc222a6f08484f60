"""Fits garments and a ragdoll to a rig, with no tuning."""

from treadle.characters.dressing.outfit import Dressed, dress
from treadle.characters.dressing.ragdoll import skeleton_of

__all__ = ["Dressed", "dress", "skeleton_of"]
