"""Draco and meshopt, which their own libraries decode."""

from typing import Any

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Array
from treadle.files.gltf.document import Json

MOST_INFLATION = 4096  # the format's own limit is lower


def meshopt_decoded(content: memoryview, packing: Json) -> memoryview:
    """A buffer view's bytes."""
    import meshopt

    layout = packing["count"], packing["byteStride"], packing["mode"], packing.get("filter", "NONE")
    if not 0 < layout[0] * layout[1] <= MOST_INFLATION * len(content):
        raise MeshError(f"its meshopt data of {len(content):,} bytes claims {layout[0]:,} elements")
    try:
        return memoryview(np.asarray(meshopt.decode_gltf_buffer(bytes(content), *layout)).tobytes())
    except (ValueError, RuntimeError) as error:
        raise MeshError(f"its meshopt data is damaged ({error})") from None


def draco_decoded(content: memoryview, ids: dict[str, int]) -> tuple[dict[str, Array], Array]:
    """A primitive's attributes by name, and its triangles."""
    import DracoPy

    try:
        mesh: Any = DracoPy.decode(bytes(content))
    except (DracoPy.FileTypeException, ValueError, TypeError) as error:
        raise MeshError(f"its Draco data is damaged ({error})") from None
    found = {name: mesh.get_attribute_by_unique_id(number) for name, number in ids.items()}
    if missing := [name for name, attribute in found.items() if attribute is None]:
        raise MeshError(f"its Draco data lacks {missing[0]}")
    return {name: np.asarray(attribute["data"]) for name, attribute in found.items()}, np.asarray(mesh.faces)
