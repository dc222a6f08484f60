"""Shows the first copies of a scene side by side, each in its own frame, wherever they are in the world."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treadle.base.hints import Doubles
from treadle.base.rotations import compose, inverse, rotate
from treadle.geometry.drawables import Drawables, Role
from treadle.pictures.framing import Framing, Lens
from treadle.pictures.shot import Shot

_PITCH = 0.85  # of a copy's width


def copies_of(drawables: Drawables, most: int) -> list[Drawables]:
    """Member i of each batch belongs to copy i, and its frame is the first sheet's."""
    sheets = [mesh for mesh in drawables.meshes if mesh.role is Role.SHEET]
    if not sheets:
        return [drawables]
    count = min(most, *(len(mesh.poses) for mesh in sheets))
    return [_copy(drawables, row, sheets[0].poses[row]) for row in range(count)]


def in_a_row(frames: Sequence[Sequence[Drawables]]) -> list[Drawables]:
    """Each frame's copies, across the view that suits the first."""
    if len(frames[0]) == 1:
        return [copies[0] for copies in frames]
    framing = Framing([Shot(copies[0]) for copies in frames], Lens(1000))
    right = framing.axes[0]
    step = np.append(_PITCH * np.abs(right) @ np.ptp(framing.box, axis=0) * right, np.zeros(4))
    return [
        Drawables.joined(_moved(each, (row * step).__add__) for row, each in enumerate(copies))
        for copies in frames
    ]


def _copy(drawables: Drawables, row: int, frame: Doubles) -> Drawables:
    def member(item: Any, *names: str) -> Any:
        held = {name: values for name in ("poses", *names) if (values := getattr(item, name)) is not None}
        return item._replace(
            **{name: each[row : row + 1].copy() for name, each in held.items() if len(each) > 1}
        )

    back = inverse(frame[3:])
    own = drawables._replace(
        meshes=[member(each, "positions", "normals") for each in drawables.meshes],
        colliders=[member(each, "capsules", "planes", "convexes") for each in drawables.colliders],
    )
    return _moved(
        own, lambda poses: np.hstack([rotate(back, poses[:, :3] - frame[:3]), compose(back, poses[:, 3:])])
    )


def _moved(drawables: Drawables, move: Callable[[Doubles], Doubles]) -> Drawables:
    kinds: Any = drawables
    return Drawables(*([each._replace(poses=move(each.poses)) for each in kind] for kind in kinds))
