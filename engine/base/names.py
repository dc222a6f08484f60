"""Errors for mistyped names, with the nearest right one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message, or nothing if no name is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), known, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class SuggestsNames:
    """Type checkers must not see these methods, or they would accept any name."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name.startswith("_") or hasattr(type(self), name):
                return object.__getattribute__(self, name)  # raises its own error again
            raise _no_such_attribute(self, name)

        def __setattr__(self, name, value):
            try:
                object.__setattr__(self, name, value)
            except AttributeError:
                if hasattr(type(self), name):
                    raise
                raise _no_such_attribute(self, name) from None


def _no_such_attribute(holder: object, name: str) -> AttributeError:
    known = [each for each in dir(type(holder)) if not each.startswith("_")]
    message = f"{type(holder).__name__} has no attribute {name!r}{did_you_mean(name, known)}"
    return AttributeError(message, name=None, obj=holder)  # with a name, Python would suggest one again
