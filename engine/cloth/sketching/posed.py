"""Some of a group's cloths, as the last frame left them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from treadle.base.hints import Array, Floats, Mask
from treadle.cloth.crossings import Read
from treadle.cloth.group import Group
from treadle.cloth.rows import BY_PARTICLE
from treadle.cloth.skin import Skin
from treadle.cloth.tearing.torn import TornMesh
from treadle.geometry.wires import placed, placings

VERTICES_AT_ONCE = 4096  # so that the matrix of their weights stays small


class PosedCloths:
    """Each array has a row for each of `rows`, which are their places in the group."""

    def __init__(self, group: Group, rows: Array, read: Read, torn: TornMesh | None = None) -> None:
        self.group, self.rows, self.read, self._torn = group, rows, read, torn
        self.cooked = (torn.fabric if torn else group.fabric)._cooked

    @classmethod
    def of(cls, group: Group, chosen: Mask, read: Read) -> Self:
        """But for those that have failed."""
        return cls(group, np.flatnonzero(chosen & (read(group, "status")["failed"] == 0)), read)

    def where(self, kept: Mask) -> Self:
        return self if kept.all() else type(self)(self.group, self.rows[kept], self.read, self._torn)

    def by_mesh(self) -> Iterator[Self]:
        """Those that are whole together, and each torn one alone."""
        meshes = self.read(self.group, "torn_meshes") if self.group.tables else []
        torn = [row for row, mesh in enumerate(meshes) if len(mesh.added) and row in self.rows]
        if len(torn) < len(self.rows):
            yield self.where(~np.isin(self.rows, torn))
        for row in torn:
            yield type(self)(self.group, np.array([row]), self.read, meshes[row])

    @property
    def sources(self) -> Array:
        """Each particle's vertex in the fabric."""
        firsts = self.cooked.vertex_of_particle
        return firsts if self._torn is None else self._torn.sources[firsts]

    def setting(self, name: str) -> Array:
        return np.asarray(self.group.edits.values[name][self.rows])

    def track(self, name: str) -> tuple[Floats, Mask]:
        rows, is_used = self.group.edits.tracks[name].padded(self.rows)
        if self.group.tables and name in BY_PARTICLE and is_used.size:
            own = self._torn.rows_in(int(is_used.sum())) if self._torn else slice(len(self.cooked.points))
            return rows[:, own], is_used[:, own]
        return rows, is_used

    def having(self, track: str) -> Self:
        return self.where(self.group.edits.tracks[track].counts[self.rows] > 0)

    @cached_property
    def status(self) -> Array:
        return np.asarray(self.read(self.group, "status")[self.rows])

    @cached_property
    def poses(self) -> Floats:
        """Of their frames."""
        pose = self.status["to"]["pose"]
        return placings(pose["origin"], pose["rotation"])

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The least and the greatest corners, in the world."""
        low, high = self.status["low"], self.status["high"]
        middles = self.in_world((low + high) / 2)
        halves = ((high - low)[:, None] / 2 @ np.abs(self.poses[:, :3]))[:, 0]
        return middles - halves, middles + halves

    @cached_property
    def local(self) -> Floats:
        """(k, particles, 3), in their own frames."""
        positions: Floats = self.read(self.group, "positions")
        positions = positions if len(self.rows) == len(positions) else positions[self.rows]
        return positions.take(self.cooked.vertex_of_particle, axis=1)

    @cached_property
    def points(self) -> Floats:
        """The same in the world."""
        return self.in_world(self.local)

    def in_world(self, points: Array) -> Floats:
        return placed(points, self.poses, each=True)

    def by_skin(self) -> Iterator[tuple[Skin, Self]]:
        skins = self.group.edits.skins[self.rows]
        for skin in dict.fromkeys(skins):
            if skin is not None:
                yield skin, self.where(skins == skin)

    @cached_property
    def bones(self) -> Floats:
        """(k, b, 4, 3), as poses in the world. A cloth that has none is at rest."""
        rows, is_used = self.track("bones")
        matrices = rows.reshape(len(rows), -1, 4, 4)
        matrices[~is_used[:, ::4]] = np.eye(4)
        bones = matrices[:, :, :3].swapaxes(2, 3) @ self.poses[:, None, :3]
        bones[:, :, 3] += self.poses[:, None, 3]
        return np.asarray(bones)

    def skinned(self, vectors: Array, bones: Array, weights: Array, *, are_points: bool = True) -> Floats:
        """(k, n, 3) in the world, of n vectors in the rest pose."""
        rows = np.column_stack([vectors, np.full(len(vectors), are_points)]).astype(np.float32)
        if self.bones.shape[1] <= bones.max():
            return np.asarray(rows @ self.poses)
        posed = np.empty((len(self.rows), len(rows), 3), np.float32)
        for first in range(0, len(rows), VERTICES_AT_ONCE):
            run = slice(first, first + VERTICES_AT_ONCE)
            used, places = np.unique(bones[run], return_inverse=True)
            shares = np.zeros((len(rows[run]), len(used)), np.float32)
            np.add.at(
                shares, (np.arange(len(shares))[:, None], places.reshape(len(shares), -1)), weights[run]
            )
            blend = (shares[..., None] * rows[run, None]).reshape(len(shares), -1)
            posed[:, run] = blend @ self.bones[:, used].reshape(len(posed), -1, 3)
        return posed
