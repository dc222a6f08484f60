"""From the values that users give for bodies to the fields of their records."""

from collections.abc import Callable, Mapping
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from treadle.base.checks import as_choice
from treadle.base.hints import Array, Records
from treadle.base.structs import packer
from treadle.core.attribute import Setting
from treadle.core.attribute import Shape as Leading
from treadle.core.table import NEVER
from treadle.rigid.attributes import BODY, MASS, ONE_BODY, PLACED, PLURALS
from treadle.rigid.host_layout import BODY_FIELD
from treadle.rigid.layout import BODY_RECORD, BodyKind

KIND_NAMES = [kind.name.lower() for kind in BodyKind]
SETTINGS = BODY.settings | ONE_BODY.settings | {"mass": MASS}
FLAG_NAMES = {name for name, setting in SETTINGS.items() if setting.is_flag}
KEYWORDS = (*BODY.keywords, *ONE_BODY.keywords)
WEIGHTINGS = ("centre_of_mass", "inertia")  # they are kept with its shape
OUTSIDE_RECORDS = (*WEIGHTINGS, "user_data")
STAMPS = tuple(name for name in BODY_RECORD.names or () if name.endswith("_at"))
NEEDING_VOLUME = {"density", "kind", "static_events"}
NO_SHAPES = np.zeros(0, object)
pack_vector = Struct("3d").pack


class Field(NamedTuple):
    """Of a record."""

    name: str
    type: np.dtype[Any]  # of its numbers
    result: str  # the array of the results that it overrides, if any
    packed: bytes  # as a BodyField
    pack: Callable[..., bytes]  # takes its numbers


def _field_of(keyword: str) -> Field:
    name = "mass" if keyword == "density" else PLACED.get(keyword, keyword)
    fields: Any = BODY_RECORD.fields
    (kind, offset), stamp = fields[name], fields[f"{name}_at"][1] if name in PLURALS else 0
    packed = packer(BODY_FIELD).pack(offset, kind.itemsize, stamp)
    numbers = Struct(kind.base.char * (kind.itemsize // kind.base.itemsize))
    return Field(name, kind.base, PLURALS.get(name, ""), packed, numbers.pack)


FIELDS = {keyword: _field_of(keyword) for keyword in KEYWORDS if keyword not in OUTSIDE_RECORDS}


def _default_record() -> Records:
    record = np.zeros(1, BODY_RECORD)
    for name, setting in BODY.settings.items():
        record[FIELDS[name].name] = setting.default
    for stamp in STAMPS:
        record[stamp] = NEVER
    return record


DEFAULT_RECORD = _default_record()


def volumes_of(shapes: Array) -> Array:
    volumes = {shape: shape.volume for shape in set(shapes)}
    if len(volumes) == 1:
        return np.full(len(shapes), *volumes.values())
    return np.array([volumes[shape] for shape in shapes])


def checked_field(name: str, value: object, leading: Leading, shapes: Array = NO_SHAPES) -> bytes:
    """One value or one for each body, as the records have them. Those in NEEDING_VOLUME need the `shapes`."""
    if name not in NEEDING_VOLUME and (plain := SETTINGS[name].plain(value)) is not None:
        return FIELDS[name].pack(*plain) if type(plain) is tuple else FIELDS[name].pack(plain)
    array = _checked(name, value, leading)
    if name == "density":
        array = masses_of(array, volumes_of(shapes))
    elif name in NEEDING_VOLUME:
        check_volumes({name: array}, volumes_of(shapes))
    elif name.startswith("lock_") and not array.ndim:
        array = array.repeat(3)
    return array.astype(FIELDS[name].type).tobytes()


def checked_vectors(like: Setting, name: str, value: object, leading: Leading) -> bytes:
    """One for all or one for each, as doubles."""
    plain = like.plain(value)
    return like.checked(value, leading, "bodies", name).tobytes() if plain is None else pack_vector(*plain)


def new_records(shapes: Array, leading: Leading, given: Mapping[str, object], frame: int) -> Records:
    """All but their shapes and ids."""
    BODY.check_keywords(given, KEYWORDS)
    given = {name: value for name, value in given.items() if name not in OUTSIDE_RECORDS}
    if "mass" in given and "density" in given:
        raise TypeError("give mass or density, not both")
    values, volumes = (
        {name: _checked(name, value, leading) for name, value in given.items()},
        volumes_of(shapes),
    )
    check_volumes(values, volumes)
    if "mass" not in values:
        values["mass"] = masses_of(values.pop("density", SETTINGS["density"].default), volumes)
    record = DEFAULT_RECORD.repeat(1)
    record["kind"] = BodyKind.DYNAMIC if volumes.all() else BodyKind.STATIC
    for name in (*PLURALS, "disturbed"):
        record[f"{name}_at"] = frame
    records = record.repeat(len(shapes))
    for name, array in values.items():
        records[FIELDS[name].name] = array
    return records


def _checked(name: str, value: Any, leading: Leading) -> Array:
    if name == "kind":
        names = value if leading and np.ndim(value) else [value]
        if names is value and len(names) != leading[0]:
            raise ValueError(
                f"kind must be one name or that for each of {leading[0]:,} bodies, not {len(names):,}"
            )
        return np.array([KIND_NAMES.index(as_choice(name, each, KIND_NAMES)) for each in names])
    return SETTINGS[name].checked(value, leading, "bodies")


def masses_of(densities: Array, volumes: Array) -> Array:
    masses = densities * volumes
    solid = masses[volumes > 0]
    MASS.checked(solid, solid.shape)
    return np.asarray(masses)


def check_volumes(values: Mapping[str, Array], volumes: Array) -> None:
    if volumes.all():
        return
    if "kind" in values and ((values["kind"] == BodyKind.DYNAMIC) & (volumes == 0)).any():
        raise ValueError(
            "a plane, a mesh or a height field has no volume, so it cannot be dynamic: "
            "use a ConvexHull or a Compound"
        )
    if "static_events" in values and ((values["static_events"] != 0) & (volumes == 0)).any():
        raise ValueError("a shape with no volume cannot have static_events: set it on the other body")
