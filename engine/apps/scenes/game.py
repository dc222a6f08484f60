"""A small game: a runner in a cape and a skirt, props on a terrain, and what Python does in each frame."""

from typing import Any

import numpy as np

from treadle.apps.scenes import FRAME_DT
from treadle.base.hints import Array, Doubles
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth
from treadle.cloth.skin import Skin
from treadle.geometry.shapes import Box, Capsule, ConvexHull, Sphere, TriangleMesh
from treadle.rigid.handles import BodyBatch
from treadle.world import World

HIPS, CHEST, LEFT_LEG, RIGHT_LEG = range(4)
HIP = np.array([0, 0.92, 0])  # all the bones turn about it
STRIDE_FRAMES = 48
TRACK_RADIUS, TURN_RATE = 6, 0.6  # m, rad/s
PROPS, RAYS, OVERLAPS = 200, 4, 3

CAPSULES = [
    [(0, 0.98, 0, 0.13), (0, 1.38, 0, 0.14)],
    [(-0.17, 1.42, 0, 0.05), (0.17, 1.42, 0, 0.05)],
    [(0, 1.55, 0, 0.06), (0, 1.68, 0, 0.1)],
    *(
        [(x, top, 0, radius), (x, top - 0.42, 0, radius - 0.015)]
        for x in (0.085, -0.085)
        for top, radius in ((0.9, 0.07), (0.48, 0.055))
    ),
]
CAPSULE_BONES = [(HIPS, CHEST), *[(CHEST, CHEST)] * 2, *[(LEFT_LEG,) * 2] * 2, *[(RIGHT_LEG,) * 2] * 2]
GARMENT: dict[str, Any] = {
    "frequency": 600,
    "thickness": 0.01,
    "friction": 0.1,
    "wind": (2, 0, -2),
    "gusts": 0.5,
    "self_collision_distance": 0.02,
    "collision_mask": 3,  # not the player's own capsule
}


class Game:
    """Fills `world`. A frame is `move`, `query`, `step` and `read`."""

    def __init__(self, world: World, **garment_settings: Any) -> None:
        self._world, self._frames = world, 0
        self._poses = [_pose(frame) for frame in range(STRIDE_FRAMES)]
        self._place = np.zeros(3)
        self.garments = [
            _wear(world, *each, garment_settings) for each in ((_cape(), CHEST), (_skirt(), HIPS))
        ]
        world.cloth_collision_distance = 0.025
        world.add_body(_terrain())
        self._shape = Capsule(0.3, 0.55)
        self._player = world.add_body(
            self._shape, (0, 0.9, TRACK_RADIUS), kind="kinematic", collision_group=4
        )
        self.props = _scatter_props(world)

    def frame(self) -> None:
        self.move()
        self.query()
        self.step()
        self.read()

    def move(self) -> None:
        """Poses the runner further round the track, and kicks one prop."""
        lap = TURN_RATE * self._frames * FRAME_DT
        self._place = place = np.array([TRACK_RADIUS * np.sin(lap), 0, TRACK_RADIUS * np.cos(lap)])
        half_turn = lap / 2 + np.pi / 4
        rotation, bones = (
            (0, np.sin(half_turn), 0, np.cos(half_turn)),
            self._poses[self._frames % STRIDE_FRAMES],
        )
        for garment in self.garments:
            if self._frames == 0:
                garment.teleport(place, rotation)
            garment.bones, garment.origin, garment.rotation = bones, place, rotation
        self._player.move_to(place + (0, 0.9, 0))
        self.props[self._frames % PROPS].apply_impulse((0, 20, 0))

    def query(self) -> None:
        """One at a time, as a game's scripts ask them."""
        for ray in range(RAYS):
            self._world.cast_rays(self._place + (0.1 * ray, 3, 1), (0, -1, 0), max_distance=10)
        for test in range(OVERLAPS):
            self._world.overlaps(self._shape, self._place + (0, 0.6 + 0.1 * test, 0), mask=1)

    def step(self) -> None:
        self._world.step(FRAME_DT)
        self._frames += 1

    def read(self) -> list[Array]:
        """What is drawn, and then the contacts that began."""
        worn = [array for garment in self.garments for array in (garment.positions, garment.normals)]
        return [self.props.positions, self.props.rotations, *worn, self._world.contact_events.began]


def _pose(frame: int) -> Doubles:
    from scipy.spatial.transform import Rotation

    swing, bones = np.sin(2 * np.pi * frame / STRIDE_FRAMES), np.tile(np.eye(4), (4, 1, 1))
    turns = Rotation.from_rotvec(
        [(0, 0, 0), (0.1, 0.2 * swing, 0), (0.5 * swing, 0, 0), (-0.5 * swing, 0, 0)]
    )
    bones[:, :3, :3] = turns.as_matrix()
    bones[:, :3, 3] = HIP - turns.apply(HIP) + (0, 0.03 * abs(swing), 0)
    return bones


def _cape() -> Fabric:
    sheet = Fabric.grid(24, 32, size=(0.55, 0.9), plane="xy")
    points = sheet.vertices + np.array([0, 1.0, -0.17])
    points[:, 2] -= 0.2 * (1.45 - points[:, 1])
    return Fabric.from_mesh(points, sheet.triangles[:, ::-1], pinned="top")


def _skirt(around: int = 40, rings: int = 16) -> Fabric:
    column, down = (each.ravel() for each in np.meshgrid(np.arange(around), np.linspace(0, 1, rings)))
    angle, radius = column * np.pi / (around / 2), 0.18 + 0.1 * down
    points = np.column_stack([radius * np.cos(angle), 1.0 - 0.45 * down, radius * np.sin(angle)])
    corner = np.arange(around * (rings - 1))
    beside = corner - corner % around + (corner + 1) % around
    quads = np.column_stack([corner, beside, beside + around, corner + around])
    return Fabric.from_mesh(points, quads, pinned=down == 0)


def _wear(world: World, fabric: Fabric, bone: int, settings: dict[str, Any]) -> Cloth:
    height = fabric.vertices[:, 1]
    skin = Skin(
        np.full((len(height), 1), bone),
        np.ones((len(height), 1)),
        travel=0.9 * (height.max() - height),
        capsules=np.array(CAPSULES),
        capsule_bones=CAPSULE_BONES,
    )
    return world.add_cloth(fabric, skin=skin, bones=_pose(0), **(GARMENT | settings))


def _terrain() -> TriangleMesh:
    grid = Fabric.grid(129, 129, 128)
    points = grid.vertices.copy()
    points[:, 1] = 0.3 * np.sin(0.3 * points[:, 0]) * np.sin(0.25 * points[:, 2]) - 0.3
    return TriangleMesh(points, grid.triangles)


def _scatter_props(world: World) -> BodyBatch:
    random = np.random.default_rng(0)
    shapes = [Box(0.25), Sphere(0.2), Capsule(0.15, 0.2), ConvexHull(0.15 * random.normal(size=(20, 3)))]
    places = random.uniform((-12, 0.5, -12), (12, 1.5, 12), (PROPS, 3))
    return world.add_bodies(shapes * (PROPS // len(shapes)), places, density=200, angular_damping=1)
