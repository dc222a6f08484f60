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
    from treadle.snapshots import Snapshot
    from treadle.stepping import FixedStep
    from treadle.tasks import Frame, TreadleError
    from treadle.world import World

__all__ = [
    "ClosedError",
    "Cloth",
    "ClothBatch",
    "CookReport",
    "DeviceError",
    "DeviceWarning",
    "DistanceField",
    "Fabric",
    "FixedStep",
    "FormatError",
    "Frame",
    "FrameGraph",
    "MeshError",
    "Profile",
    "Skin",
    "Snapshot",
    "TreadleError",
    "WindField",
    "World",
]

# Imported on first use, so that `treadle.tasks` stands alone, with no NumPy or physics behind it.
_HOMES = {
    "ClosedError": "errors",
    "Cloth": "cloth.handles",
    "ClothBatch": "cloth.handles",
    "CookReport": "cloth.cooking.cook",
    "DeviceError": "errors",
    "DeviceWarning": "errors",
    "DistanceField": "cloth.fields",
    "Fabric": "cloth.fabric",
    "FixedStep": "stepping",
    "FormatError": "errors",
    "Frame": "tasks",
    "FrameGraph": "profiling.frame_graph",
    "MeshError": "errors",
    "Profile": "profiling.profile",
    "Skin": "cloth.skin",
    "Snapshot": "snapshots",
    "TreadleError": "tasks",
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
