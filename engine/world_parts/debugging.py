"""Debug geometry from every solver."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from treadle.base.checks import as_choice
from treadle.base.limits import MAX_BODY_SIZE, MAX_ORIGIN, MIN_BODY_SIZE
from treadle.core.handle import Handle
from treadle.core.runtime import Runtime
from treadle.device.inputs import as_float
from treadle.geometry.meshes import as_shaped
from treadle.geometry.sketch import DebugGeometry, Sketch


class WorldDebugging:
    __slots__ = ()

    _runtime: Runtime

    def debug_geometry(
        self,
        *kinds: str,
        only: Handle[Any, Any] | Iterable[Handle[Any, Any]] | None = None,
        region: ArrayLike | None = None,
        size: float = 0.1,
    ) -> DebugGeometry:
        """Lines and triangles that show the last finished frame. With no `kinds`, it has them all.

        `only` limits it to some of what was added, and `region` to a box, given as its least and greatest
        corners. `size` is that of marks such as normals, in metres.
        """
        runtime = self._runtime
        box = None if region is None else as_shaped("region", region, (2, 3), -MAX_ORIGIN, MAX_ORIGIN)
        if box is not None and (box[0] > box[1]).any():
            raise ValueError(f"region must be its least corner and then its greatest, not {box.tolist()}")
        sketch = Sketch(
            [as_choice("kind", kind, DebugGeometry.KINDS) for kind in kinds] or DebugGeometry.KINDS,
            None if only is None else _rows_by_identity(only, runtime),
            box,
            as_float("size", size, MIN_BODY_SIZE, MAX_BODY_SIZE),
        )
        with runtime.lock:
            runtime.check_open()
            for solver in runtime.solvers.values():
                sketch.scenery = solver.peek(lambda simulation: simulation.scenery(), None) or sketch.scenery
            for solver in runtime.solvers.values():
                solver.peek(lambda simulation: simulation.sketch(sketch), None)
        return sketch.finish()


def _rows_by_identity(only: object, runtime: Runtime) -> dict[object, list[slice]]:
    rows: dict[object, list[slice]] = {}
    for item in only if isinstance(only, Iterable) and not isinstance(only, Handle | str) else [only]:
        if not isinstance(item, Handle):
            raise TypeError(f"only must be things that were added to the world, not {type(item).__name__}")
        item._check_in(runtime)
        rows.setdefault(item._identity, []).append(item._rows)
    return rows
