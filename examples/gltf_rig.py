"""Plays a GLB file's animation clips, as a game's animation system would. It knows nothing of cloth."""

import json
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

FLOAT = 5126
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
UNMOVED = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


class Rig:
    """A file's nodes, moved by one clip with linear keys, which loops."""

    def __init__(self, path: Path, clip: str) -> None:
        content = path.read_bytes()
        if content[:4] != b"glTF":
            raise ValueError(f"{path} is not a GLB file")
        json_end = 20 + struct.unpack_from("<I", content, 12)[0]
        self._document, self._binary = json.loads(content[20:json_end]), content[json_end + 8 :]
        self._nodes = self._document["nodes"]
        self._index = {node.get("name"): index for index, node in enumerate(self._nodes)}
        self._parent = {child: i for i, node in enumerate(self._nodes) for child in node.get("children", [])}

        clips = {each.get("name", ""): each for each in self._document.get("animations", [])}
        if clip not in clips:
            raise ValueError(f"{path} has no clip named {clip!r}; it has {', '.join(clips) or 'none'}")
        self._tracks = {}
        for channel in clips[clip]["channels"]:
            sampler, target = clips[clip]["samplers"][channel["sampler"]], channel["target"]
            if sampler.get("interpolation", "LINEAR") != "LINEAR":
                raise ValueError(f"the clip {clip!r} has keys that are not linear")
            keys = self._floats(sampler["input"])[:, 0], self._floats(sampler["output"])
            self._tracks[target["node"], target["path"]] = keys
        self.duration = max(float(times[-1]) for times, _ in self._tracks.values())
        self._rest: dict[int, Doubles] = {}

    def rest_position(self, joint: str) -> Doubles:
        return self._transform(self._index[joint], None, self._rest)[:3, 3]

    def bones(self, joints: list[str], seconds: float) -> Doubles:
        """(len(joints), 4, 4): the matrices that take points from the rest pose to the clip's."""
        nodes = [self._index[joint] for joint in joints]
        seconds = seconds % self.duration if self.duration else 0.0
        known: dict[int, Doubles] = {}
        posed = [self._transform(node, seconds, known) for node in nodes]
        rest = [self._transform(node, None, self._rest) for node in nodes]
        return np.array(posed) @ np.linalg.inv(rest)

    def _floats(self, index: int) -> Doubles:
        accessor = self._document["accessors"][index]
        if accessor["componentType"] != FLOAT:
            raise ValueError("the clip has keys that are not floats")
        view, width = self._document["bufferViews"][accessor["bufferView"]], WIDTHS[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        values = np.frombuffer(self._binary, "<f4", accessor["count"] * width, offset)
        return values.reshape(-1, width).astype(float)

    def _transform(self, node: int, seconds: float | None, known: dict[int, Doubles]) -> Doubles:
        """From the node's space to the file's, at rest if `seconds` is None. Adds it to `known`."""
        if node in known:
            return known[node]
        if "matrix" in self._nodes[node]:
            local = np.reshape(self._nodes[node]["matrix"], (4, 4)).T
        else:
            translation, rotation, scale = (self._value(node, path, seconds) for path in UNMOVED)
            local = np.eye(4)
            local[:3, :3], local[:3, 3] = _rotation_matrix(rotation) * scale, translation
        above = self._transform(self._parent[node], seconds, known) if node in self._parent else np.eye(4)
        known[node] = above @ local
        return known[node]

    def _value(self, node: int, path: str, seconds: float | None) -> Doubles:
        if seconds is None or (node, path) not in self._tracks:
            return np.array(self._nodes[node].get(path, UNMOVED[path]), float)
        times, values = self._tracks[node, path]
        key, share = divmod(float(np.interp(seconds, times, np.arange(len(times)))), 1)
        before, after = values[int(key)], values[min(int(key) + 1, len(times) - 1)]
        if path == "rotation" and before @ after < 0:
            after = -after  # the same rotation, by the short way round
        return np.array(before + share * (after - before))


def _rotation_matrix(quaternion: Doubles) -> Doubles:
    x, y, z, w = quaternion / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.array(np.eye(3) + 2 * w * cross + 2 * cross @ cross)
