"""What all the solvers of a world share."""

from dataclasses import dataclass

from treadle.base.limits import MAX_ACCELERATION, MAX_SPEED
from treadle.core.attribute import Attributes, Setting

Vector = tuple[float, ...]

ENVIRONMENT = Attributes(
    "a world",
    "worlds",
    {
        "The world": [
            Setting(
                "gravity",
                (0.0, -9.81, 0.0),
                "The acceleration of free fall.",
                unit="m/s²",
                low=-MAX_ACCELERATION,
                high=MAX_ACCELERATION,
                takes_scalar=False,
            ),
            Setting(
                "wind",
                (0.0, 0.0, 0.0),
                "The air's velocity everywhere.",
                unit="m/s",
                low=-MAX_SPEED,
                high=MAX_SPEED,
                takes_scalar=False,
            ),
        ]
    },
)


@dataclass(slots=True)
class Environment:
    gravity: Vector = ENVIRONMENT["gravity"].default
    wind: Vector = ENVIRONMENT["wind"].default
    time: float = 0.0  # the seconds that have been simulated

    def copy_from(self, other: "Environment") -> None:
        self.gravity, self.wind, self.time = other.gravity, other.wind, other.time
