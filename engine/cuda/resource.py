"""The life of everything that belongs to a context."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from treadle.base.errors import ClosedError

if TYPE_CHECKING:
    from treadle.cuda.context import Context


class Resource:
    """Released by `close()`, by closing its context, or by the collector, whichever comes first."""

    def __init__(self, context: Context, *releases: Callable[[], object]) -> None:
        self.context = context
        self.closed = False
        # Holding the context until the releases have run keeps the collector from taking it first.
        self._release = context._primary.finalizer(self, *releases, lambda: context)
        context._resources.add(self)

    def close(self) -> None:
        self.closed = True
        self._release()

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self.closed:
            raise ClosedError(f"the {self._noun} is closed")

    def _check_usable_in(self, context: Context) -> None:
        self._check_open()
        if self.context is not context:
            raise ValueError(f"the {self._noun} belongs to another Context")

    @property
    def _noun(self) -> str:
        return type(self).__name__.lower()
