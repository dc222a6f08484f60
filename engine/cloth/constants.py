"""Sizes and lists of names that follow from the cloth kernels' structs."""

from treadle.base.structs import VEC3, VEC4, packer
from treadle.cloth.layout import CLOTH_RECORD, COLLIDERS, FRAME_INPUT, TRACK

VEC3_BYTES = VEC3.itemsize
ROW_BYTES = VEC4.itemsize
MOTION_BYTES = 2 * VEC3_BYTES  # a particle's velocity and predicted position
FRAME_NUMBERS = 2**31  # a frame's number wraps here, to fit an int

COLLIDER_KINDS = COLLIDERS.names or ()
GUIDE_TRACKS = tuple(name for name in CLOTH_RECORD.names or () if CLOTH_RECORD[name] == TRACK)
PACKED_FRAME_INPUT = packer(FRAME_INPUT)

FINE_PARTICLES = 20_000  # from which a cloth gets long links, by default
