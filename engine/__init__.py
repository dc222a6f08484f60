"""A task-graph physics engine for Python game loops."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treadle.base.errors import ClosedError, DeviceError, DeviceWarning, FormatError, MeshError
    from treadle.characters.baking import Bake
    from treadle.characters.handles import Character, CharacterBatch
    from treadle.characters.rig import Rig
    from treadle.characters.rig_mesh import RigMesh
    from treadle.cloth.cooking.cook import CookReport
    from treadle.cloth.fabric import Fabric
    from treadle.cloth.handles import Cloth, ClothBatch
    from treadle.cloth.material import Material
    from treadle.cloth.render_mesh import RenderMesh
    from treadle.cloth.skin import Skin
    from treadle.device.gpu.sources import compile_kernels
    from treadle.geometry.compounds import Compound
    from treadle.geometry.fields import DistanceField, WindField
    from treadle.geometry.height_fields import HeightField
    from treadle.geometry.shapes import Box, Capsule, ConvexHull, Cylinder, Plane, Shape, Sphere, TriangleMesh
    from treadle.geometry.sketch import DebugGeometry
    from treadle.pictures.recording import Recording
    from treadle.profiling.comparison import Comparison
    from treadle.profiling.frame_graph import FrameGraph
    from treadle.profiling.profile import Profile
    from treadle.rigid.controllers import Controller, ControllerBatch
    from treadle.rigid.events import ContactEvents, SensorEvents
    from treadle.rigid.handles import Body, BodyBatch
    from treadle.rigid.joint_handle import Joint
    from treadle.rigid.ragdolls.handles import Ragdoll, RagdollBatch
    from treadle.rigid.ragdolls.skeleton import Skeleton
    from treadle.rigid.vehicles import Vehicle, VehicleBatch, Wheel
    from treadle.ropes.handles import Rope, RopeBatch
    from treadle.snapshots import Snapshot
    from treadle.soft.handles import SoftBody, SoftBodyBatch
    from treadle.stepping import FixedStep
    from treadle.tasks import Frame, TreadleError
    from treadle.world import World

__all__ = [
    "Bake",
    "Body",
    "BodyBatch",
    "Box",
    "Capsule",
    "Character",
    "CharacterBatch",
    "ClosedError",
    "Cloth",
    "ClothBatch",
    "Comparison",
    "Compound",
    "ContactEvents",
    "Controller",
    "ControllerBatch",
    "ConvexHull",
    "CookReport",
    "Cylinder",
    "DebugGeometry",
    "DeviceError",
    "DeviceWarning",
    "DistanceField",
    "Fabric",
    "FixedStep",
    "FormatError",
    "Frame",
    "FrameGraph",
    "HeightField",
    "Joint",
    "Material",
    "MeshError",
    "Plane",
    "Profile",
    "Ragdoll",
    "RagdollBatch",
    "Recording",
    "RenderMesh",
    "Rig",
    "RigMesh",
    "Rope",
    "RopeBatch",
    "SensorEvents",
    "Shape",
    "Skeleton",
    "Skin",
    "Snapshot",
    "SoftBody",
    "SoftBodyBatch",
    "Sphere",
    "TreadleError",
    "TriangleMesh",
    "Vehicle",
    "VehicleBatch",
    "Wheel",
    "WindField",
    "World",
    "compile_kernels",
]

# Imported on first use, so that `treadle.tasks` stands alone, with no NumPy or physics behind it.
_MODULES = {
    "base.errors": "ClosedError DeviceError DeviceWarning FormatError MeshError",
    "characters.baking": "Bake",
    "characters.rig": "Rig",
    "characters.rig_mesh": "RigMesh",
    "characters.handles": "Character CharacterBatch",
    "cloth.cooking.cook": "CookReport",
    "cloth.fabric": "Fabric",
    "cloth.handles": "Cloth ClothBatch",
    "cloth.material": "Material",
    "cloth.render_mesh": "RenderMesh",
    "cloth.skin": "Skin",
    "device.gpu.sources": "compile_kernels",
    "geometry.compounds": "Compound",
    "geometry.fields": "DistanceField WindField",
    "geometry.height_fields": "HeightField",
    "geometry.shapes": "Box Capsule ConvexHull Cylinder Plane Shape Sphere TriangleMesh",
    "geometry.sketch": "DebugGeometry",
    "profiling.comparison": "Comparison",
    "pictures.recording": "Recording",
    "profiling.frame_graph": "FrameGraph",
    "profiling.profile": "Profile",
    "rigid.controllers": "Controller ControllerBatch",
    "rigid.events": "ContactEvents SensorEvents",
    "rigid.handles": "Body BodyBatch",
    "rigid.joint_handle": "Joint",
    "rigid.ragdolls.handles": "Ragdoll RagdollBatch",
    "rigid.ragdolls.skeleton": "Skeleton",
    "rigid.vehicles": "Vehicle VehicleBatch Wheel",
    "ropes.handles": "Rope RopeBatch",
    "snapshots": "Snapshot",
    "soft.handles": "SoftBody SoftBodyBatch",
    "stepping": "FixedStep",
    "tasks": "Frame TreadleError",
    "world": "World",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("cuda", "parallel", "tasks"):
            return import_module(f"treadle.{name}")
        if name == "figure":  # a released example imports it from here
            return import_module("treadle.apps.scenes.figure")
        if name not in _HOMES:
            raise AttributeError(f"module 'treadle' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"treadle.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "cuda", "parallel", "tasks"]
