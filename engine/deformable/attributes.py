"""What users can read and set of every deformable item. Run `make generate` after a change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from treadle.core.attribute import ALL_BITS, Attribute, Attributes, Setting


def result(name: str, doc: str, **options: Any) -> Attribute:
    return Attribute(name, None, doc, takes="", **options)


# fmt: off
COMMON = Attributes("an item", "items", {"Every item": [
    Setting("frequency", 600.0, "Substeps a second, at the least.", unit="Hz", low=1, high=1e6,
            extent="1 to 10,000 / `max_dt`"),
    Setting("enabled", True, "While it is disabled, it stands still and keeps its velocities."),
    Setting("gravity_scale", 1.0, "The share of the world's gravity that it feels.", low=-1e3, high=1e3),
    Setting("damping", 0.1, "Velocity decays as exp(-damping · t).", unit="1/s", high=1e6),
    Setting("friction", 0.5, "Coulomb's coefficient against what it touches.", high=1e3),
    Setting("pushes_bodies", True, "Whether dynamic bodies feel it."),
    Setting("collision_group", 1, "Two things collide if each one's group has a bit of the other's mask.",
            unit="32 bits", high=ALL_BITS),
    Setting("collision_mask", ALL_BITS, "The groups that it collides with.", unit="32 bits", high=ALL_BITS),
    Setting("sleep_speed", 0.01, "It sleeps once all of it has been slower for `sleep_time`. 0 is never.",
            unit="m/s", high=1e6),
    Setting("sleep_time", 0.5, "How long it must be slow to sleep.", unit="s", high=1e6),
    Attribute("positions", "at rest", "Where each point is in the world. Pins stay where they are put.",
              unit="m", extent="`(n, 3)`"),
    Attribute("velocities", "0", "Each point's velocity.", unit="m/s", extent="`(n, 3)` or `(3,)`"),
    Attribute("pinned", "none", "Which points are held, by pins or attachments. New pins stay put.",
              extent="indices or a mask", gives="Mask", takes="Numbers | None"),
    Attribute("pin_targets", "where they are", "Where the pinned points are after the next step, in their "
              "order. An attached point ignores its row.", unit="m", extent="`(pins, 3)`",
              takes="Numbers | None"),
    result("bounds", "The least and the greatest coordinates of `positions`.", unit="m", extent="`(2, 3)`"),
    result("asleep", "Whether it slept through the last frame.", gives="bool"),
    result("failed", "Whether it turned non-finite and was stopped. `reset` revives it.", gives="bool"),
]})
# fmt: on
NO_WORLD_ATTRIBUTES = Attributes("a world", "worlds", {})


class DeformableAttributes(Attributes):
    """A solver's `own`, and then the common ones. It is the `ATTRIBUTES` of `engine/NAME/attributes.py`.

    From that come `kernels/NAME/setting_fields.h`, the manual's table `items`, and `engine/NAME/typed.py`,
    whose classes start with `prefix`. One of its own that has a common name takes that one's place.
    `defaults` change those of common settings. The `add_` methods name the `argument` themselves.
    """

    def __init__(
        self,
        prefix: str,
        item: str,
        items: str,
        own: Sequence[Attribute],
        defaults: Mapping[str, Any] | None = None,
        hidden: Sequence[Setting] = (),
        argument: str = "",
    ) -> None:
        changed = {name: replace(COMMON[name], default=value) for name, value in (defaults or {}).items()}
        mine = {each.name: each for each in own}
        super().__init__(item, items, {items: [*{**mine, **COMMON, **changed, **mine}.values()]}, hidden)
        self.prefix, self.argument = prefix, argument
