"""The outlines of all of a world's bodies, arranged so that many are placed at once."""

from typing import Self

import numpy as np

from treadle.base.hints import Array, Floats
from treadle.geometry.height_fields import HeightField
from treadle.geometry.shapes import Plane, Shape, TriangleMesh
from treadle.geometry.sketch import Sketch
from treadle.geometry.weighting import unweighted
from treadle.geometry.wires import placed, terrain_wire, wire_of
from treadle.rigid.frames import RigidFrames

LARGE = 1024  # triangles: such scenery is kept in world space for as long as it stays put
LINES_PER_BOX = 128


class Level:
    """The lines of one large mesh at one pose, with a box around each run of them."""

    def __init__(self, shape: Shape, pose: Floats) -> None:
        self.pose = pose
        self.lines: Floats = placed(wire_of(shape), pose[None])[0]
        ends, starts = self.lines.reshape(-1, 3), np.arange(0, 2 * len(self.lines), 2 * LINES_PER_BOX)
        self._low, self._high = np.minimum.reduceat(ends, starts), np.maximum.reduceat(ends, starts)

    def seen_in(self, sketch: Sketch) -> Floats:
        if sketch.region is None:
            return self.lines
        return self.lines[sketch.sees(self._low, self._high).repeat(LINES_PER_BOX)[: len(self.lines)]]


class Outlines:
    """They hold until a body is added, removed or given another shape."""

    def __init__(self, rigid: RigidFrames, last: Self | None) -> None:
        self._made_from, taken = _sources(rigid), np.flatnonzero(rigid.bodies.taken)
        _, firsts, numbers = np.unique(rigid.bodies.columns["shape"][taken], True, True)
        shapes = [rigid.shape_in(slot) for slot in taken[firsts].tolist()]
        self.shapes = [unweighted(shape)[0] for shape in shapes]
        self.numbers = np.zeros(len(rigid.bodies.records), np.intp)  # by slot: the place in `shapes`
        self.numbers[taken] = numbers
        self.centres = np.array([shape._geometry.centre for shape in shapes], np.float32)[self.numbers]
        self.bounds = np.array([shape._geometry.bounds for shape in shapes], np.float32)[self.numbers]
        self.is_plane = np.array([isinstance(shape, Plane) for shape in self.shapes])[self.numbers]
        self._stack_wires()
        kept = set(self.shapes)
        self._levels: dict[tuple[Shape, int], Level] = (
            {key: level for key, level in last._levels.items() if key[0] in kept} if last else {}
        )

    def suit(self, rigid: RigidFrames) -> bool:
        return self._made_from == _sources(rigid)

    def _stack_wires(self) -> None:
        """Shapes with as many lines share an array, so that unlike boxes cost no more than like ones."""
        stacks: dict[int, list[Floats]] = {}
        self._lengths, self._rows = np.zeros((2, len(self.shapes)), np.intp)
        for number, shape in enumerate(self.shapes):
            if not isinstance(shape, Plane) and not _is_large(shape):
                stack = stacks.setdefault(len(wire := wire_of(shape)), [])
                self._lengths[number], self._rows[number] = len(wire), len(stack)
                stack.append(wire)
        self._stacks = {length: np.array(stack) for length, stack in stacks.items()}

    def draw(self, sketch: Sketch, slots: Array, poses: Floats, colours: Array) -> None:
        """`poses` and `colours` have a row for each of `slots`."""
        numbers = self.numbers[slots]
        lengths = self._lengths[numbers]
        for length in np.unique(lengths[lengths > 0]).tolist():
            stack, alike = self._stacks[length], lengths == length
            wires = stack[0] if len(stack) == 1 else stack[self._rows[numbers[alike]]]
            sketch.lines(placed(wires, poses[alike], each=len(stack) > 1), colours[alike])
        for row in np.flatnonzero(lengths == 0).tolist():
            self._draw_scenery(sketch, int(slots[row]), poses[row], int(colours[row]))

    def _draw_scenery(self, sketch: Sketch, slot: int, pose: Floats, colour: int) -> None:
        shape = self.shapes[self.numbers[slot]]
        if isinstance(shape, Plane):
            normal = shape.normal @ pose[:3]
            sketch.planes(np.append(normal, shape.offset - normal @ pose[3])[None], colour)
        elif isinstance(shape, HeightField) and sketch.region is not None:
            middle = pose[:3] @ (sketch.region.mean(axis=0) - pose[3])
            half = np.abs(pose[:3]) @ np.ptp(sketch.region, axis=0) / 2
            sketch.lines(
                placed(terrain_wire(shape, np.array([middle - half, middle + half])), pose[None]), colour
            )
        else:
            level = self._levels.get((shape, slot))
            if level is None or (level.pose != pose).any():
                level = self._levels[shape, slot] = Level(shape, pose.copy())
            sketch.lines(level.seen_in(sketch), colour)


def _sources(rigid: RigidFrames) -> object:
    return list(rigid.groups), dict(rigid.bodies.reshaped), len(rigid.bodies.records)


def _is_large(shape: Shape) -> bool:
    if isinstance(shape, HeightField):
        return 2 * shape.heights.size > LARGE
    return isinstance(shape, TriangleMesh) and len(shape.triangles) > LARGE
