"""Where cloth touches things. The solver keeps no list of that, so it is found from the finished frame."""

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array
from treadle.cloth.crossings import edges_and_triangles, partners_of
from treadle.cloth.sketching.colliders import Owned, PosedColliders, own_colliders
from treadle.cloth.sketching.gaps import capsule_gaps, convex_gaps, field_gaps, mesh_gaps
from treadle.cloth.sketching.neighbours import Neighbours
from treadle.cloth.sketching.posed import PosedCloths
from treadle.geometry.fields import DistanceField
from treadle.geometry.sketch import Colour, Scenery, Sketch

SLACK = 0.02  # of the fabric's spacing: a particle that is no further than this beyond its thickness touches
PAIRS_AT_ONCE = 1 << 18  # of a particle and a collider


def sketch_contacts(sketch: Sketch, cloths: PosedCloths, world: PosedColliders) -> None:
    touches = Touches(sketch, cloths)
    for colliders in own_colliders(cloths):
        touches.meet(colliders, is_shared=False)
    touches.meet(world, is_shared=True)
    if sketch.scenery is not None:
        touches.meet_bodies(sketch.scenery)


def sketch_touching_cloths(sketch: Sketch, cloths: PosedCloths, neighbours: Neighbours) -> None:
    if not neighbours.may_collide(cloths.group):
        return
    gaps = np.maximum(
        neighbours.distance, cloths.setting("thickness") * cloths.setting("has_surface_contact")
    )
    reaches = gaps + SLACK * cloths.cooked.spacing
    groups = [*filter(neighbours.may_collide, neighbours.of(cloths, reaches.max()))]
    for place in np.flatnonzero(gaps).tolist():
        for other, seen in partners_of(cloths.group, cloths.rows[place], groups, cloths.read, reaches[place]):
            if np.isfinite(seen).all():
                found, normals = mesh_gaps(cloths.local[place], seen, edges_and_triangles(other)[1])
                touch, axes = found <= reaches[place], cloths.poses[place, :3]
                sketch.normals(cloths.points[place, touch], normals[touch] @ axes, Colour.CONTACT)


class Touches:
    """Draws a normal from the collider's surface, under each particle that touches it."""

    def __init__(self, sketch: Sketch, cloths: PosedCloths) -> None:
        self._sketch, self._cloths = sketch, cloths
        self._reach = cloths.setting("thickness") + SLACK * cloths.cooked.spacing
        low, high = cloths.bounds
        self._low, self._high = low - self._reach[:, None], high + self._reach[:, None]

    def _mark(self, places: Array, points: Array, gaps: Array, normals: Array) -> None:
        """`places` are those of the points' cloths, and broadcast against `gaps`."""
        places = np.broadcast_to(places, gaps.shape)
        touch = gaps <= self._reach[places]
        normals = np.broadcast_to(normals, points.shape)[touch]
        is_asleep = self._cloths.status["asleep"][places[touch]] != 0
        colours = np.where(is_asleep, Colour.RESTING_CONTACT, Colour.CONTACT)
        self._sketch.normals(points[touch] - gaps[touch, None] * normals, normals, colours)

    def _pairs(self, owned: Owned, is_shared: bool, low: Array, high: Array) -> tuple[Array, Array]:
        """The places of cloths and of their colliders, where a cloth reaches the box of one."""
        if is_shared:
            step, found = max(1, PAIRS_AT_ONCE // len(low)), []
            for first in range(0, len(self._low), step):
                near = self._low[first : first + step, None], self._high[first : first + step, None]
                found.append(
                    np.argwhere(((near[0] <= high) & (near[1] >= low)).all(axis=2)) + np.array([first, 0])
                )
            places, items = np.concatenate(found).T
            return places, items
        places = np.searchsorted(self._cloths.rows, owned.owners)
        items = np.flatnonzero(((self._low[places] <= high) & (self._high[places] >= low)).all(axis=1))
        return places[items], items

    def _all_pairs(self, owned: Owned, is_shared: bool) -> tuple[Array, Array]:
        everywhere = np.full((len(owned.items), 3), np.inf)
        return self._pairs(owned, is_shared, -everywhere, everywhere)

    def meet(self, posed: PosedColliders, is_shared: bool) -> None:
        if len(posed.spheres.items):
            self._meet_capsules(
                Owned(posed.spheres.owners, posed.spheres.items[:, None].repeat(2, 1)), is_shared
            )
        if len(posed.capsules.items):
            self._meet_capsules(posed.capsules, is_shared)
        if len(posed.planes.items):
            self._meet_planes(posed.planes, is_shared)
        solids: list[tuple[Array | DistanceField, Owned]] = [*posed.convexes, *posed.fields]
        for solid, copies in solids:
            places, items = self._all_pairs(copies, is_shared)
            points, axes, origins = (
                self._cloths.points[places],
                copies.items[items, :3],
                copies.items[items, 3:],
            )
            local = (points - origins) @ axes.swapaxes(1, 2)
            gaps, normals = (
                convex_gaps(local, solid) if isinstance(solid, np.ndarray) else field_gaps(local, solid)
            )
            self._mark(places[:, None], points, gaps, normals @ axes)
        owners, firsts = np.unique(posed.triangles.owners, return_index=True)
        for owner, corners in zip(owners, np.split(posed.triangles.items, firsts[1:]), strict=False):
            self._meet_mesh(
                owner, is_shared, corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)
            )
        for body, copies in posed.bodies:
            for owner, vertices in zip(*copies, strict=True):
                self._meet_mesh(owner, is_shared, vertices, body.triangles)

    def _meet_capsules(self, capsules: Owned, is_shared: bool) -> None:
        centres, radii = capsules.items[..., :3], capsules.items[..., 3:]
        low, high = (centres - radii).min(axis=1), (centres + radii).max(axis=1)
        all_places, all_items = self._pairs(capsules, is_shared, low, high)
        if not len(all_places):
            return
        columns = np.ascontiguousarray(self._cloths.points.transpose(2, 0, 1))
        step = max(1, PAIRS_AT_ONCE // columns.shape[2])
        for first in range(0, len(all_places), step):
            places, items = all_places[first : first + step], all_items[first : first + step]
            reach = self._reach[places, None]
            least, most = (low[items] - reach).astype(np.float32), (high[items] + reach).astype(np.float32)
            is_near = np.ones((len(places), columns.shape[2]), bool)
            for axis, column in enumerate(columns):
                is_near &= ((along := column[places]) >= least[:, axis, None]) & (
                    along <= most[:, axis, None]
                )
            pairs, particles = np.divmod(np.flatnonzero(is_near), is_near.shape[1])
            points = self._cloths.points[places[pairs], particles]
            self._mark(places[pairs], points, *capsule_gaps(points, capsules.items[items[pairs]]))

    def _meet_planes(self, owned: Owned, is_shared: bool) -> None:
        places, items = self._all_pairs(owned, is_shared)
        planes = owned.items[items]
        deepest = np.where(planes[:, :3] > 0, self._low[places], self._high[places])
        is_near = dots_of(deepest, planes[:, :3]) + planes[:, 3] <= 0
        if is_near.any():
            points, planes = self._cloths.points[places[is_near]], planes[is_near, None]
            self._mark(
                places[is_near, None],
                points,
                dots_of(points, planes[..., :3]) + planes[..., 3],
                planes[..., :3],
            )

    def _meet_mesh(self, owner: int, is_shared: bool, vertices: Array, triangles: Array) -> None:
        box = vertices.min(axis=0)[None], vertices.max(axis=0)[None]
        places, _ = self._pairs(Owned(np.array([owner]), vertices[None]), is_shared, *box)
        if not len(places):
            return
        low, high = self._low[places].min(axis=0), self._high[places].max(axis=0)
        beyond = np.packbits(np.hstack([vertices < low, vertices > high]), axis=1)[:, 0]
        near = triangles[np.bitwise_and.reduce(beyond[triangles.T]) == 0]
        if len(near):
            points = self._cloths.points[places].reshape(-1, 3)
            self._mark(places.repeat(len(points) // len(places)), points, *mesh_gaps(points, vertices, near))

    def meet_bodies(self, scenery: Scenery) -> None:
        layers = np.column_stack([self._cloths.setting(f"collision_{name}") for name in ("group", "mask")])
        for group, mask in np.unique(layers, axis=0).astype(np.int64).tolist():
            places = np.flatnonzero((layers == (group, mask)).all(axis=1))
            low, high = self._low[places], self._high[places]
            near = scenery.near((low + high) / 2, float(lengths_of(high - low).max()) / 2, group, mask)
            places = places[np.unique(near["query"])]
            if len(places):
                points = self._cloths.points[places].reshape(-1, 3)
                hits = scenery.near(points, float(self._reach[places].max()), group, mask)
                owners = places[hits["query"] // (len(points) // len(places))]
                self._mark(owners, points[hits["query"]], hits["distance"], hits["normal"])
