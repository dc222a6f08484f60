"""Checks what users give for a picture."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from treadle.base.checks import as_choice, as_count
from treadle.base.hints import Doubles
from treadle.base.limits import MAX_ORIGIN, MIN_BODY_SIZE
from treadle.device.inputs import as_float
from treadle.geometry.meshes import as_shaped
from treadle.geometry.sketch import DebugGeometry
from treadle.pictures.framing import Lens

PIXELS = 800 * 600
LEAST_SIDE, MOST_SIDE = 16, 4096


class View:
    def __init__(self, options: Mapping[str, Any], names: Sequence[str]) -> None:
        for name in options.keys() - names:
            raise TypeError(f"a picture has no option {name!r}; it has {', '.join(names)}")
        size, radius = options.get("size"), options.get("radius")
        self.lens = Lens(
            PIXELS,
            None if size is None else _checked_size(size),
            None if radius is None else as_float("radius", radius, MIN_BODY_SIZE, MAX_ORIGIN),
        )
        self.kinds = _checked_kinds(options.get("debug", ()))
        self._points = {name: options.get(name) for name in ("eye", "target")}
        for name, given in self._points.items():
            if given is not None and not callable(given):
                self._points[name] = _checked_point(name, given)
        if not any(map(callable, self._points.values())):
            self.eye_and_target()

    def eye_and_target(self) -> tuple[Doubles | None, Doubles | None]:
        eye, target = (
            _checked_point(name, each()) if callable(each) else each for name, each in self._points.items()
        )
        if eye is not None and target is not None and np.array_equal(eye, target):
            raise ValueError("eye and target must be different points")
        return eye, target


def _checked_point(name: str, point: Any) -> Doubles:
    return np.array(as_shaped(name, point, (3,), -MAX_ORIGIN, MAX_ORIGIN), np.float64)


def _checked_size(size: Any) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise TypeError(f"size must be a width and a height in pixels, not {size!r}")
    width, height = (as_count("size", each, LEAST_SIDE, MOST_SIDE) for each in size)
    return width, height


def _checked_kinds(debug: Any) -> tuple[str, ...]:
    if debug is None or isinstance(debug, bool):
        return DebugGeometry.KINDS if debug else ()
    kinds = debug if isinstance(debug, Iterable) and not isinstance(debug, str) else [debug]
    return tuple(as_choice("debug", kind, DebugGeometry.KINDS) for kind in kinds)
