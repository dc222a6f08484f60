"""The keys of a file's animations."""

from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles
from treadle.files.gltf.accessors import check_finite, read_numbers
from treadle.files.gltf.document import Document, Json, extension
from treadle.files.gltf.nodes import PATHS, distinct

ROWS_PER_KEY = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}  # the tangent in, the value and the tangent out


@dataclass(frozen=True, eq=False)
class Channel:
    times: Doubles  # (k,)
    values: Doubles  # (k or 3k, 3 or 4)
    interpolation: str


@dataclass(frozen=True, eq=False)
class Animation:
    seconds: float
    channels: dict[tuple[int, str], Channel]  # by node and path


def read_animations(document: Document) -> dict[str, Animation]:
    """Channels of anything but nodes' transforms only count for an animation's length."""
    items = document.all("animations")
    names = distinct((item.get("name") or "clip", number) for number, item in enumerate(items))
    return {name: _animation(document, item, name) for name, item in zip(names, items, strict=True)}


def _animation(document: Document, item: Json, name: str) -> Animation:
    times: dict[int, Doubles] = {}
    channels = {}
    for channel in item.get("channels", []):
        sampler = item["samplers"][channel["sampler"]]
        if (source := sampler["input"]) not in times:
            times[source] = read_numbers(document, source, f"clip {name}'s time", 1)[:, 0]
            check_finite(times[source], f"clip {name}'s time")
            if not len(times[source]) or (np.diff(times[source]) < 0).any():
                raise MeshError(f"its clip {name} has no times, or times that run backwards")
        node, path = _target(channel["target"])
        if node is None or path not in PATHS:
            continue
        document.item("nodes", node)
        if (interpolation := sampler.get("interpolation", "LINEAR")) not in ROWS_PER_KEY:
            raise MeshError(f"its clip {name} has the unknown interpolation {interpolation}")
        values = read_numbers(document, sampler["output"], f"clip {name}'s {path}", len(PATHS[path]))
        check_finite(values, f"clip {name}'s {path}")
        if len(values) != ROWS_PER_KEY[interpolation] * len(times[source]):
            raise MeshError(f"its clip {name} has {len(values)} values for {len(times[source])} times")
        channels[node, path] = Channel(times[source], values, interpolation)
    return Animation(max([0.0, *(float(each[-1]) for each in times.values())]), channels)


def _target(target: Json) -> tuple[int | None, str]:
    match (extension(target, "KHR_animation_pointer") or {}).get("pointer", "").split("/"):
        case ["", "nodes", node, path]:
            return int(node), path
    return target.get("node"), target["path"]
