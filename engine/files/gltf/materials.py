"""Copies materials, with their textures and images, from a file that was read to one that is written."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from treadle.base.errors import MeshError
from treadle.files.gltf.accessors import view_bytes
from treadle.files.gltf.document import Document, Json
from treadle.files.gltf.writing import Writer

_MIME_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8": "image/jpeg",
    b"RIFF": "image/webp",
    b"\xabKTX": "image/ktx2",
}
_TRANSFORM = "KHR_texture_transform"
# Others may hold indices of things that are not copied.
_KEPT_EXTENSIONS = ("KHR_materials_", "KHR_texture_", "EXT_materials_", "EXT_texture_")


class MaterialCopier:
    """Each thing is copied once. An image that cannot be read is left out, with a warning."""

    def __init__(self, document: Document, writer: Writer) -> None:
        self._document, self._writer = document, writer
        self._material: Callable[[int, bool, frozenset[str]], int] = cache(self._copy_material)
        self._texture: Callable[[int], int | None] = cache(self._copy_texture)
        self._image: Callable[[int], int] = cache(self._copy_image)

    def material_of(self, primitive: Json) -> int | None:
        if "material" not in primitive:
            return None
        attributes = primitive["attributes"]
        # The reader has then applied the textures' offset and scale to the UVs.
        is_quantised = (
            "KHR_mesh_quantization" in self._document.json.get("extensionsUsed", [])
            and "TEXCOORD_0" in attributes
            and self._document.item("accessors", attributes["TEXCOORD_0"])["componentType"] != 5126
        )
        return self._material(primitive["material"], is_quantised, frozenset(attributes))

    def _copy_material(self, index: int, is_quantised: bool, attributes: frozenset[str]) -> int:
        def copied(item: Json) -> Json:
            copy = {}
            for name, value in self._kept(item).items():
                if isinstance(value, dict) and name != "extras":
                    value = reference(value) if name.endswith("Texture") else copied(value)
                if value is not None:
                    copy[name] = value
            return copy

        def reference(given: Json) -> Json | None:
            uvs = given.get("texCoord", 0)
            if f"TEXCOORD_{uvs}" not in attributes or (texture := self._texture(given["index"])) is None:
                return None
            copy: Json = copied(given) | {"index": texture}
            if is_quantised and uvs == 0:
                for name in ("offset", "scale"):
                    copy.get("extensions", {}).get(_TRANSFORM, {}).pop(name, None)
            return copy

        return self._writer.add("materials", copied(self._document.item("materials", index)))

    def _copy_texture(self, index: int) -> int | None:
        def with_image(item: Json) -> Json:
            return item | ({"source": self._image(item["source"])} if "source" in item else {})

        try:
            texture = with_image(self._kept(self._document.item("textures", index)))
            if "extensions" in texture:
                texture["extensions"] = {
                    name: with_image(each) for name, each in texture["extensions"].items()
                }
        except (MeshError, OSError) as error:
            warnings.warn(f"a texture of the rig's file is left out: {error}", stacklevel=1)
            return None
        if "sampler" in texture:
            texture["sampler"] = self._writer.add(
                "samplers", self._document.item("samplers", texture["sampler"])
            )
        if "source" not in texture:
            self._declare("extensionsRequired", texture.get("extensions", {}))
        return self._writer.add("textures", texture)

    def _copy_image(self, index: int) -> int:
        image = self._document.item("images", index)
        if "uri" in image:
            content = self._document.content_at(image["uri"], "image")
        else:
            content = bytes(view_bytes(self._document, image.get("bufferView", -1)))
        found = (kind for start, kind in _MIME_TYPES.items() if content.startswith(start))
        if not content or not (mime_type := next(found, image.get("mimeType"))):
            raise MeshError(f"its image {index} is not PNG, JPEG, WebP or KTX")
        name = image.get("name", f"image {index}")
        return self._writer.add(
            "images", {"name": name, "mimeType": mime_type, "bufferView": self._writer.view(content)}
        )

    def _kept(self, item: Json) -> Json:
        extensions = {
            name: each
            for name, each in item.get("extensions", {}).items()
            if name.startswith(_KEPT_EXTENSIONS)
        }
        self._declare("extensionsUsed", extensions)
        rest = {name: value for name, value in item.items() if name != "extensions"}
        return rest | ({"extensions": extensions} if extensions else {})

    def _declare(self, kind: str, extensions: dict[str, Any]) -> None:
        if extensions:
            self._writer.json[kind] = sorted({*self._writer.json.get(kind, []), *extensions})
