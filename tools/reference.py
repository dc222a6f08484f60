"""Generates docs/reference.md from the public modules."""

import ast
import inspect
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

import treadle

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
MODULES = ("treadle", "treadle.tasks", "treadle.cuda", "treadle.parallel")
# Users get these from another call, so their constructors are not public.
RETURNED = "Body BodyBatch Cloth ClothBatch DistanceField Fabric Frame Graph Joint Kernel PreparedLaunch"
RETURNED += " Profile Run Snapshot colliders debug"
PROTOCOLS = (
    "__array__",
    "__await__",
    "__call__",
    "__cuda_array_interface__",
    "__cuda_stream__",
    "__dlpack__",
    "__dlpack_device__",
    "__enter__",
    "__getitem__",
    "__iter__",
    "__len__",
)


def public_objects() -> dict[str, Any]:
    """By full name. An object that is not a class or a function is represented by its class."""
    objects = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            objects[f"{module.__name__}.{name}"] = value if callable(value) else type(value)
            if value is treadle.World:
                objects["treadle.World.colliders"] = get_type_hints(value.colliders.fget)["return"]
    return objects


def own_classes(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("treadle")]


def has_constructor(title: str, cls: type) -> bool:
    if title.rpartition(".")[-1] in RETURNED.split() or vars(cls).get("_is_protocol"):
        return False
    return any(vars(base).keys() & {"__init__", "__new__"} for base in own_classes(cls))


def members(cls: type) -> dict[str, Any]:
    """The public members that Treadle defines. Attributes that exist only on instances map to None."""
    found: dict[str, Any] = {}
    for base in reversed(own_classes(cls)):
        for node in ast.walk(ast.parse(inspect.getsource(base))):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    found.setdefault(name, None)
        found |= dict.fromkeys(inspect.get_annotations(base).keys() - found.keys())
        found |= vars(base)
    return {name: found[name] for name in sorted(found) if name[0] != "_" or name in PROTOCOLS}
