"""The shape of a cloth: cooked once, then shared."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice, as_count, as_flag, read_only
from treadle.base.exact import product
from treadle.base.hints import Array, Doubles, Floats, Mask
from treadle.base.limits import MAX_FABRIC_VERTICES, MAX_LENGTH, MIN_MESH_SIZE
from treadle.cloth.constants import FINE_PARTICLES
from treadle.cloth.cooking.binding import Binding
from treadle.cloth.cooking.cook import Cooked, CookReport, cook
from treadle.cloth.cooking.pins import Pins
from treadle.cloth.cooking.respacing import respace
from treadle.cloth.cooking.surface import clean
from treadle.cloth.render_mesh import RenderMesh
from treadle.cloth.saving.fabrics import fabric_tree, read_fabric_parts
from treadle.device.inputs import as_float, as_floats
from treadle.files.archive import read_archive, write_archive
from treadle.files.export import split_at_seams
from treadle.files.mesh_data import MeshData
from treadle.files.outputs import check_output
from treadle.geometry.meshes import as_shaped, check_size, checked_vertices, cook_file, triangulate

# The directions of a grid's columns and rows. Row 0 of an upright grid is its top.
GRID_PLANES = {"xz": ((1, 0, 0), (0, 0, 1)), "xy": ((1, 0, 0), (0, -1, 0)), "yz": ((0, 0, 1), (0, -1, 0))}
COOKED_SUFFIX = ".fabric"


def is_cooked_file(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() == COOKED_SUFFIX


class Fabric:
    """An immutable rest shape with its pins and constraints. Any number of cloths and worlds can share one.

    Make one with `grid`, `from_mesh` or `load`. In each, `pinned` takes vertex indices, a mask over the
    vertices, or a side: "top", "bottom", "left", "right", "front" or "back". `stiffness` has a value
    from 0 to 1 for each vertex, which softens the constraints there.

    With a `spacing` in metres, the mesh that is given becomes the `render_mesh`, and is refined or simplified
    into a sheet with edges of about that length.
    """

    __slots__ = (
        "__weakref__",
        "_binding",
        "_cooked",
        "_corner_uvs",
        "_own_binding",
        "_pinned",
        "_triangles",
        "_uvs",
        "_vertices",
    )
    _binding: Binding | None  # to a render mesh that it was given
    _own_binding: Binding | None  # or else to its own mesh, once that is drawn
    _cooked: Cooked
    _corner_uvs: Floats | None
    _pinned: Mask
    _triangles: NDArray[np.int32]
    _uvs: Floats | None
    _vertices: Floats

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a Fabric with Fabric.grid, Fabric.from_mesh or Fabric.load")

    @classmethod
    def grid(
        cls,
        columns: int,
        rows: int,
        size: float | tuple[float, float] = 1.0,
        *,
        pinned: Pins = None,
        stiffness: ArrayLike | None = None,
        plane: str = "xz",
    ) -> Self:
        """A centred rectangle of equal masses. Vertex `row * columns + column` starts at the back left."""
        columns = as_count("columns", columns, 2, MAX_FABRIC_VERTICES)
        rows = as_count("rows", rows, 2, MAX_FABRIC_VERTICES)
        check_size("vertices", columns * rows, MAX_FABRIC_VERTICES)
        extent = as_floats("size", size, MIN_MESH_SIZE, MAX_LENGTH)
        if extent.shape not in ((), (2,)):
            raise ValueError(f"size must be one number or (width, height), not of shape {extent.shape}")
        axes = GRID_PLANES[as_choice("plane", plane, GRID_PLANES)]

        places = np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), -1).reshape(-1, 2)
        corners = np.arange(columns * rows).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
        quads = corners + np.array([0, columns, columns + 1, 1])
        uvs = places * (1, -1) + (0, 1)
        vertices = product((places - 0.5) * extent, np.array(axes)) + 0.0  # no negative zeros
        return cls._cook(vertices, quads, pinned, stiffness, uvs, weld=False, equal_masses=True)

    @classmethod
    def from_mesh(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]],
        *,
        pinned: Pins = None,
        stiffness: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        weld: bool = True,
        spacing: float | None = None,
    ) -> Self:
        """Cooks polygons of any size. `weld` joins vertices that coincide."""
        if spacing is not None:
            return cls._respaced(RenderMesh(vertices, faces, uvs=uvs), spacing, pinned, stiffness, weld)
        return cls._cook(vertices, faces, pinned, stiffness, uvs, weld=weld)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        pinned: Pins = None,
        stiffness: ArrayLike | None = None,
        scale: float = 1.0,
        up: str = "y",
        mesh: str | None = None,
        weld: bool = True,
        spacing: float | None = None,
    ) -> Self:
        """Cooks an OBJ, PLY, STL or glTF file, or the one named `mesh` in it.

        `scale` is metres per unit of the file, and `up` its upward axis, "y" or "z".
        A .fabric file from `save` is cooked already, and takes none of the options.
        """
        if is_cooked_file(path):
            has_options = (scale, up, mesh, weld, spacing) != (1.0, "y", None, True, None)
            if pinned is not None or stiffness is not None or has_options:
                raise ValueError(
                    f"{os.fspath(path)} is cooked already: it has its own pins, and takes no options"
                )
            return cls._of(*read_archive(path, "fabric", read_fabric_parts))

        def cook_data(vertices: Doubles, data: MeshData) -> "Fabric":
            if spacing is not None:
                split = split_at_seams(replace(data, vertices=vertices))
                drawn = RenderMesh(split.vertices, split.faces, uvs=split.uvs)
                return cls._respaced(drawn, spacing, pinned, stiffness, weld, (vertices, data.faces))
            return cls._cook(vertices, data.faces, pinned, stiffness, data.uvs, data.corner_uvs, weld=weld)

        return cast(Self, cook_file(path, scale, up, mesh, cook_data))

    @classmethod
    def _cook(
        cls,
        vertices: object,
        faces: object,
        pinned: Pins,
        stiffness: object,
        uvs: object,
        corner_uvs: Floats | None = None,
        *,
        weld: bool,
        equal_masses: bool = False,
    ) -> Self:
        points = checked_vertices(vertices)
        triangles, face_of_triangle = triangulate(faces, points)
        vertex_uvs = None
        if uvs is not None:
            vertex_uvs = as_shaped("uvs", uvs, (len(points), 2), -MAX_LENGTH, MAX_LENGTH).astype(np.float32)
        by_vertex = None if stiffness is None else as_shaped("stiffness", stiffness, (len(points),), 0, 1)
        surface = clean(points, triangles, face_of_triangle, as_flag("weld", weld))

        cooked = cook(surface, face_of_triangle[surface.kept], pinned, by_vertex, equal_masses)
        kept_uvs = None if corner_uvs is None else corner_uvs[surface.kept]
        return cls._of(cooked, triangles[surface.kept], vertex_uvs, kept_uvs)

    @classmethod
    def _respaced(
        cls,
        drawn: RenderMesh,
        spacing: float,
        pinned: Pins,
        stiffness: object,
        weld: bool,
        given: tuple[Array, Array] | None = None,
    ) -> Self:
        """`given` is the mesh that `pinned` and `stiffness` are for, if `drawn` has more vertices."""
        spacing = as_float("spacing", spacing, MIN_MESH_SIZE, MAX_LENGTH)
        if not as_flag("weld", weld):
            raise ValueError("a fabric with a spacing is always welded")
        vertices, faces = given or (drawn.vertices, drawn.triangles)
        sheet = respace(vertices, faces, spacing, pinned, stiffness)
        return cls._cook(*sheet, None, weld=False).driving(drawn)

    @classmethod
    def _of(
        cls,
        cooked: Cooked,
        triangles: Array,
        uvs: Floats | None,
        corner_uvs: Floats | None,
        binding: Binding | None = None,
    ) -> Self:
        fabric = cls.__new__(cls)
        fabric._binding, fabric._own_binding = binding, None
        fabric._cooked, fabric._triangles = cooked, triangles
        fabric._uvs, fabric._corner_uvs = uvs, corner_uvs
        fabric._vertices = cooked.pinning.rest[cooked.particle_of_vertex, :3]
        fabric._pinned = cooked.pinning.pinned[cooked.particle_of_vertex]
        if len(cooked.points) >= FINE_PARTICLES:
            _ = cooked.long_links  # now, so that adding a cloth is quick
        return fabric

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in {
            "_binding": None,
            "_own_binding": None,
            **state[1],
        }.items():  # older pickles lack them
            setattr(self, name, value)

    def driving(self, render_mesh: RenderMesh) -> Self:
        """The same fabric with another `render_mesh`, each of whose vertices follows its nearest point."""
        if not isinstance(render_mesh, RenderMesh):
            raise TypeError(f"render_mesh must be a RenderMesh, not {type(render_mesh).__name__}")
        binding = Binding.nearest(render_mesh, self._cooked)
        return self._of(self._cooked, self._triangles, self._uvs, self._corner_uvs, binding)

    def _render_binding(self) -> Binding:
        if (binding := self._binding or self._own_binding) is None:
            own = MeshData(
                self._vertices.astype(float), self._triangles.astype(np.int64), self._uvs, self._corner_uvs
            )
            split = split_at_seams(own)
            particles = np.resize(self._cooked.particle_of_vertex, len(split.vertices))
            particles[split.faces] = self._cooked.particle_of_vertex[own.faces]
            mesh = RenderMesh(split.vertices, split.faces, uvs=split.uvs)
            binding = self._own_binding = Binding.to_particles(mesh, particles)
        return binding

    @property
    def render_mesh(self) -> RenderMesh:
        """What a cloth's `render_vertices` are of: by default its own mesh, split at UV seams."""
        return self._render_binding().mesh

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as it is cooked, to a file that ends in .fabric. `load` then has nothing to cook."""
        check_output("path", Path(path), [COOKED_SUFFIX])
        write_archive(path, "fabric", fabric_tree(self))

    @property
    def vertices(self) -> Floats:
        """(n, 3): the rest position of each input vertex, in input order."""
        return read_only(self._vertices)

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3): the faces that cooking kept. They index `vertices` and a cloth's `positions`."""
        return read_only(self._triangles)

    @property
    def pinned(self) -> Mask:
        """(n,): which vertices are pinned."""
        return read_only(self._pinned)

    @property
    def uvs(self) -> Floats | None:
        """(n, 2): texture coordinates, if the mesh has them."""
        return None if self._uvs is None else read_only(self._uvs)

    @property
    def corner_uvs(self) -> Floats | None:
        """(m, 3, 2): the same for each corner of `triangles`, if the file gives some vertex several."""
        return None if self._corner_uvs is None else read_only(self._corner_uvs)

    @property
    def area(self) -> float:
        """At rest, in m²."""
        return self._cooked.area

    @property
    def report(self) -> CookReport:
        """What cooking welded, dropped and built."""
        return self._cooked.report

    def __repr__(self) -> str:
        return f"<Fabric of {self.report}>"
