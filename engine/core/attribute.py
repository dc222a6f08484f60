"""The one declaration of each thing that users can read or set.

Checks, staging and saving follow from it here. `make generate` derives the typed API, the kernels' fields and
the manual's tables.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from math import sqrt
from typing import Any, Generic, Protocol, Self, TypeVar, overload

import numpy as np

from treadle.base.checks import plain_vector, read_only
from treadle.base.hints import Array, Doubles
from treadle.base.names import did_you_mean
from treadle.base.rotations import SHORTEST_QUATERNION
from treadle.device.inputs import as_array, as_floats

ALL_BITS = 2**32 - 1

Shape = tuple[int, ...]  # the leading axis: () for one item, (count,) for a batch
Value = TypeVar("Value")
Given = TypeVar("Given")


@dataclass(frozen=True)
class Attribute:
    """One that its solver reads and sets with code of its own, such as a list or a result."""

    name: str
    default: Any
    doc: str
    _: KW_ONLY
    unit: str = ""
    extent: str = ""  # its shape or range, in words
    gives: str = "Floats"  # an annotation
    takes: str = "Numbers"  # likewise; empty if it cannot be set
    effects: tuple[Enum, ...] = ()  # what a change does, in its solver's terms


@dataclass(frozen=True)
class Setting(Attribute):
    """A flag, a whole number, a float or a vector, as its default is."""

    _: KW_ONLY
    low: float = 0.0
    high: float = 1.0
    field: str = ""  # of the kernels' record, which its solver's own code fills; by default it has its own
    takes_scalar: bool = True  # for a vector: whether one number stands for all three axes
    is_rotation: bool = False

    @property
    def is_flag(self) -> bool:
        """Or a vector of them."""
        return type(self.default[0] if type(self.default) is tuple else self.default) is bool

    def plain(self, value: Any) -> Any:
        """One valid value as a Python number or a sequence of them, at a tenth of NumPy's cost.

        None for all else, which `checked` then takes or refuses.
        """
        default = self.default
        if type(default) is not tuple:
            kind = type(value)
            fits = kind is type(default) or (type(default) is float and kind in (int, np.float64))
            return value if fits and self.low <= value <= self.high else None
        if self.is_flag:
            return None
        vector = plain_vector(value, len(default), self.low, self.high)
        if vector is None or not self.is_rotation:
            return vector
        x, y, z, w = map(float, vector)
        length = sqrt(x * x + y * y + z * z + w * w)
        return None if length < SHORTEST_QUATERNION else (x / length, y / length, z / length, w / length)

    def checked(self, value: object, shape: Shape = (), items: str = "", name: str = "") -> Array:
        """A batch of `items` also takes one value for all. Errors use `name`, if it is given."""
        if (plain := self.plain(value)) is not None:
            return np.array(plain, bool if type(plain) is bool else np.float64)
        name = name or self.name
        if self.is_flag:
            array = as_array(name, value, "b", "True or False")
        else:
            if isinstance(self.default, int):
                as_array(name, value, "iu", "a whole number")
            array = as_floats(name, value, self.low, self.high)
        item = (len(self.default),) if isinstance(self.default, tuple) else ()
        if array.shape not in (item, shape + item) and (array.ndim or not self.takes_scalar):
            one = f"{item[0]} {'flags' if self.is_flag else 'numbers'}" if item else "one value"
            each = f" or that for each of {shape[0]:,} {items}" if shape else ""
            raise ValueError(f"{name} must be {one}{each}, not an array of shape {array.shape}")
        return unit_quaternions(name, array) if self.is_rotation else array

    def filled(self, shape: Shape = ()) -> Array:
        """With its default."""
        return np.full((*shape, *np.shape(self.default)), self.default)


class Attributes(dict[str, Attribute]):
    """Those of one kind of item, by name. `sections` are the manual's.

    `hidden` settings are staged and saved like the others, but users reach them through another attribute.
    """

    def __init__(
        self,
        item: str,
        items: str,
        sections: Mapping[str, Sequence[Attribute]],
        hidden: Sequence[Setting] = (),
    ) -> None:
        super().__init__((each.name, each) for section in sections.values() for each in section)
        self.item, self.items_name, self.sections = item, items, sections
        self.settings = {name: each for name, each in self.items() if isinstance(each, Setting)}
        self.settings |= {each.name: each for each in hidden}
        self.keywords = tuple(name for name, each in self.items() if each.takes)
        for setting in self.settings.values():
            setting.checked(setting.default)  # or a world would save, and then not load

    def having(self, effect: Enum) -> frozenset[str]:
        return frozenset(name for name, each in self.items() if effect in each.effects)

    def checked(self, name: str, value: object, shape: Shape = ()) -> Array:
        return self.settings[name].checked(value, shape, self.items_name)

    def checked_unless_none(self, shape: Shape, **values: object) -> dict[str, Array]:
        return {name: self.checked(name, value, shape) for name, value in values.items() if value is not None}

    def check_keywords(self, names: Iterable[str], known: Sequence[str] = (), item: str = "") -> None:
        known = known or self.keywords
        for name in names:
            if name not in known:
                advice = did_you_mean(name, known) or f"; it has {', '.join(known)}"
                raise TypeError(f"{item or self.item} has no setting {name!r}{advice}")

    def defaults(self, shape: Shape = ()) -> dict[str, Array]:
        return {name: setting.filled(shape) for name, setting in self.settings.items()}

    def read_saved(self, saved: Mapping[str, Any], shape: Shape = ()) -> dict[str, Array]:
        """A setting that is newer than the file has its default."""
        values = self.defaults(shape)
        for name, value in saved.items():
            if name not in values:
                raise ValueError(f"{self.item} has no setting {name!r} in this version of Treadle")
            self.checked(name, value, shape)  # its result may differ in the last bits
            values[name][...] = value
        return values


class Holder(Protocol):
    def _get(self, name: str) -> Any: ...

    def _set(self, name: str, value: object) -> None: ...


class Accessor(Generic[Value, Given]):
    """An attribute on a class. Reading it gives a `Value`, and setting it takes a `Given`."""

    def __init__(self, attributes: Attributes) -> None:
        self._attributes = attributes

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self.__doc__ = name, self._attributes[name].doc
        self.can_be_set = bool(self._attributes[name].takes)

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: Holder, owner: type) -> Value: ...
    def __get__(self, holder: Holder | None, owner: type) -> Any:
        return self if holder is None else holder._get(self._name)

    def __set__(self, holder: Holder, value: Given) -> None:
        if not self.can_be_set:
            raise AttributeError(f"{self._attributes.item}'s {self._name} cannot be set")
        holder._set(self._name, value)


def as_value(array: Array) -> Any:
    """As users read it: a Python number, or an array that cannot be written to."""
    return read_only(array) if array.ndim else array.item()


def unit_quaternions(name: str, array: Doubles) -> Doubles:
    squares = array * array
    # In the order of `Setting.plain`, so that both give the same bits.
    lengths: Doubles = np.sqrt(squares[..., 0:1] + squares[..., 1:2] + squares[..., 2:3] + squares[..., 3:4])
    if (lengths < SHORTEST_QUATERNION).any():
        raise ValueError(f"{name} has a quaternion of zero length")
    return array / lengths
