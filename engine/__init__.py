"""A task-graph physics engine for Python game loops."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treadle.cloth.cooking.cook import CookReport
    from treadle.cloth.fabric import Fabric
    from treadle.cloth.fields import DistanceField, WindField
    from treadle.cloth.handles import Cloth, ClothBatch
    from treadle.cloth.skin import Skin
    from treadle.errors import ClosedError, DeviceError, DeviceWarning, FormatError, MeshError
    from treadle.profiling.frame_graph import FrameGraph
    from treadle.profiling.profile import Profile
    from treadle.rigid.facade import ContactEvents
    from treadle.rigid.handles import Body, BodyBatch
    from treadle.rigid.joint_handle import Joint
    from treadle.rigid.shapes import Box, Capsule, ConvexHull, Plane, Shape, Sphere, TriangleMesh
    from treadle.snapshots import Snapshot
    from treadle.stepping import FixedStep
    from treadle.tasks import Frame, TreadleError
    from treadle.world import World

__all__ = [
    "Body",
    "BodyBatch",
    "Box",
    "Capsule",
    "ClosedError",
    "Cloth",
    "ClothBatch",
    "ContactEvents",
    "ConvexHull",
    "CookReport",
    "DeviceError",
    "DeviceWarning",
    "DistanceField",
    "Fabric",
    "FixedStep",
    "FormatError",
    "Frame",
    "FrameGraph",
    "Joint",
    "MeshError",
    "Plane",
    "Profile",
    "Shape",
    "Skin",
    "Snapshot",
    "Sphere",
    "TreadleError",
    "TriangleMesh",
    "WindField",
    "World",
]

# Imported on first use, so that `treadle.tasks` stands alone, with no NumPy or physics behind it.
_HOMES = {
    "Body": "rigid.handles",
    "BodyBatch": "rigid.handles",
    "Box": "rigid.shapes",
    "Capsule": "rigid.shapes",
    "ClosedError": "errors",
    "Cloth": "cloth.handles",
    "ClothBatch": "cloth.handles",
    "ContactEvents": "rigid.facade",
    "ConvexHull": "rigid.shapes",
    "CookReport": "cloth.cooking.cook",
    "DeviceError": "errors",
    "DeviceWarning": "errors",
    "DistanceField": "cloth.fields",
    "Fabric": "cloth.fabric",
    "FixedStep": "stepping",
    "FormatError": "errors",
    "Frame": "tasks",
    "FrameGraph": "profiling.frame_graph",
    "Joint": "rigid.joint_handle",
    "MeshError": "errors",
    "Plane": "rigid.shapes",
    "Profile": "profiling.profile",
    "Shape": "rigid.shapes",
    "Skin": "cloth.skin",
    "Snapshot": "snapshots",
    "Sphere": "rigid.shapes",
    "TreadleError": "tasks",
    "TriangleMesh": "rigid.shapes",
    "WindField": "cloth.fields",
    "World": "world",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("cuda", "parallel", "tasks"):
            return import_module(f"treadle.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'treadle' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"treadle.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "cuda", "parallel", "tasks"]
