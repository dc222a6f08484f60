"""The tree of nodes: where each is by default, and what it is called."""

from collections.abc import Iterable, Iterator

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import product
from treadle.base.hints import Doubles
from treadle.base.rotations import IDENTITY
from treadle.files.gltf.accessors import check_finite, read_numbers
from treadle.files.gltf.document import Document, Json, extension
from treadle.files.gltf.transforms import composed

PATHS = {"translation": (0.0, 0.0, 0.0), "rotation": IDENTITY, "scale": (1.0, 1.0, 1.0)}  # with defaults


class Nodes:
    """A mesh that no node holds is given one, after the file's own."""

    def __init__(self, document: Document) -> None:
        self.document = document
        own = document.all("nodes")
        held = {node.get("mesh") for node in own}
        self.items = own + [{"mesh": mesh} for mesh in range(len(document.all("meshes"))) if mesh not in held]
        self.parents = [-1] * len(self.items)
        for index, node in enumerate(own):
            for child in node.get("children", []):
                document.item("nodes", child)
                if self.parents[child] not in (-1, index):
                    raise MeshError(f"its node {child} has two parents")
                self.parents[child] = index
        self.order = self._below([index for index, parent in enumerate(self.parents) if parent < 0])
        if len(self.order) < len(self.items):
            raise MeshError("its nodes form a cycle")
        self.locals = self._local_matrices()
        self.worlds = self.locals.copy()
        for index in self.order:
            if (parent := self.parents[index]) >= 0:
                self.worlds[index] = product(self.worlds[parent], self.locals[index])

    def ancestors(self, index: int) -> Iterator[int]:
        """The nearest first."""
        while (index := self.parents[index]) >= 0:
            yield index

    def skin_of(self, index: int) -> int | None:
        """A mesh with no joints only follows its node, as viewers have it."""
        node = self.items[index]
        primitives = self.document.item("meshes", node["mesh"])["primitives"] if "mesh" in node else []
        return node.get("skin") if any("JOINTS_0" in each["attributes"] for each in primitives) else None

    def meshes_shown(self) -> list[int]:
        """The nodes with a mesh in the default scene. If that has none, all that have one."""
        roots = []
        if self.document.all("scenes"):
            roots = self.document.item("scenes", self.document.json.get("scene", 0)).get("nodes", [])
        for root in roots:
            self.document.item("nodes", root)
        holders = [index for index, node in enumerate(self.items) if "mesh" in node]
        return sorted(set(holders).intersection(self._below(roots))) or holders

    def mesh_names(self) -> tuple[dict[str, int], dict[str, int]]:
        """Nodes by their labels, and by their meshes' names where only one has that.

        Editors show a node's name, and viewers its mesh's.
        """
        holders = {
            index: self.document.item("meshes", node["mesh"]).get("name")
            for index, node in enumerate(self.items)
            if "mesh" in node
        }
        labels = distinct(
            (self.items[index].get("name") or name or self._wrapper_name(index), index)
            for index, name in holders.items()
        )
        users: dict[str, list[int]] = {}
        for index, name in holders.items():
            users.setdefault(name or "", []).append(index)
        aliases = {
            name: each[0] for name, each in users.items() if name and len(each) == 1 and name not in labels
        }
        return dict(zip(labels, holders, strict=True)), aliases

    def instances(self, index: int) -> Doubles:
        """(k, 4, 4): where the copies of a node's mesh are within it."""
        found = extension(self.items[index], "EXT_mesh_gpu_instancing") or {}
        given = {
            path: read_numbers(self.document, accessor, f"instances' {path}", len(default))
            for path, default in PATHS.items()
            if (accessor := found.get("attributes", {}).get(path.upper())) is not None
        }
        if not given:
            return np.eye(4)[None]
        count = max(map(len, given.values()))
        return composed(*(given.get(path, np.tile(default, (count, 1))) for path, default in PATHS.items()))

    def _wrapper_name(self, index: int) -> str:
        """A quantiser moves a mesh to a new node of no name, under the one that held it."""
        parent = self.items[self.parents[index]] if self.parents[index] >= 0 else {}
        return (parent.get("children") == [index] and "mesh" not in parent and parent.get("name")) or "mesh"

    def _below(self, roots: list[int]) -> list[int]:
        """With the roots themselves, and parents first."""
        found, waiting = dict[int, None](), roots[::-1]
        while waiting:
            if (index := waiting.pop()) not in found:
                found[index] = None
                waiting += self.items[index].get("children", [])[::-1]
        return list(found)

    def _local_matrices(self) -> Doubles:
        def column(path: str) -> Doubles:
            values = np.array([default_of(node, path) for node in self.items], np.float64)
            check_finite(values, f"nodes' {path}")
            return values.reshape(len(self.items), len(PATHS[path]))

        matrices = composed(*map(column, PATHS))
        for index, node in enumerate(self.items):
            if "matrix" in node:
                matrices[index, :3] = np.reshape(node["matrix"], (4, 4)).T[:3]
        check_finite(matrices, "nodes' matrix")
        return matrices


def default_of(node: Json, path: str) -> Doubles:
    return np.array(node.get(path, PATHS[path]), np.float64)


def distinct(numbered: Iterable[tuple[object, int]]) -> list[str]:
    """A name that is taken gets its number in the file after it, as `name#3`."""
    labels: dict[str, None] = {}
    for name, number in numbered:
        label = str(name)
        while label in labels:
            label = f"{label}#{number}"
        labels[label] = None
    return list(labels)
