"""A running figure in a cape and a skirt, for the command line, the tests and the benchmarks.

It is 1.8 m tall, stands on y = 0 and faces +z.
"""

from treadle.apps.scenes.figure.clothes import cape, skirt
from treadle.apps.scenes.figure.running import CYCLE_SECONDS, SPEED, bones
from treadle.apps.scenes.figure.skeleton import BONE, CAPSULE_BONES, CAPSULES, JOINTS, PARENTS, POINTS

__all__ = [
    "BONE",
    "CAPSULES",
    "CAPSULE_BONES",
    "CYCLE_SECONDS",
    "JOINTS",
    "PARENTS",
    "POINTS",
    "SPEED",
    "bones",
    "cape",
    "skirt",
]
