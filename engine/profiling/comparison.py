"""Sets two recordings side by side, by task, stage and count."""

from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Doubles
from treadle.files.outputs import replacing
from treadle.profiling.drawing.style import format_duration, printable
from treadle.profiling.page import write_page
from treadle.profiling.paths import output_path
from treadle.profiling.recording import Recording
from treadle.profiling.times import PARTS, frame_times

Kind = Literal["frame", "task", "stage", "count"]
Key = tuple[Kind, str, str]

KINDS = ("frame", "task", "stage", "count")
BINS = 40
LEAST_CHANGE = 0.03  # of the median: runs of one program differ by about this much


class Row(NamedTuple):
    """One thing's values in each frame that had it. They are seconds, but for a count."""

    kind: Kind
    task: str
    name: str
    before: Doubles
    after: Doubles

    @property
    def change(self) -> float:
        """Of the median. What a recording lacks counts as 0."""
        return _percentile(self.after, 50) - _percentile(self.before, 50)

    @property
    def is_clear(self) -> bool:
        """Whether the middle halves of the two distributions lie apart, and the medians by over 3%."""
        low, high = (self.before, self.after) if self.change > 0 else (self.after, self.before)
        is_large = abs(self.change) > LEAST_CHANGE * _percentile(self.before, 50)
        return is_large and _percentile(low, 75) < _percentile(high, 25)


class Comparison:
    """How one profile differs from another. `Profile.compare()` returns one, and `print` shows its table."""

    __slots__ = ("_headings", "_rows")

    def __init__(self, before: Recording, after: Recording) -> None:
        old, new = _series(before), _series(after)
        rows = [
            Row(*key, *(read_only(np.array(series.get(key, ()), float)) for series in (old, new)))
            for key in {**old, **new}
        ]
        self._rows = tuple(sorted((row for row in rows if _is_worth_listing(row)), key=_rank))
        self._headings = [{**each.heading(), "frames": f"{len(each.records):,}"} for each in (before, after)]

    @property
    def rows(self) -> tuple[Row, ...]:
        """The frame's parts, then tasks, stages and counts, each with the largest change first.

        A row has `kind` ("frame", "task", "stage" or "count"), `task` and `name`; the arrays `before` and
        `after`, with a value for each frame that had one; the median's `change`; and `is_clear`, which says
        whether that change stands out from the spread. Times are in seconds.
        """
        return self._rows

    @property
    def summary(self) -> str:
        """How the engine's time changed, and the task, stage and count that changed most with it."""
        engine = next(row for row in self._rows if (row.kind, row.name) == ("frame", "engine"))
        verdict = (
            "is no clear change" if not engine.is_clear else "is slower" if engine.change > 0 else "is faster"
        )
        sentences = [f"The engine's median went {_course(engine)}, which {verdict}."]
        low, high = (format_duration(_percentile(times, 99)) for times in (engine.before, engine.after))
        sentences.append(f"Its 99th percentile went from {low} to {high}.")
        clear = [row for row in self._rows if row.is_clear]
        if engine.is_clear:
            clear = [row for row in clear if row.kind == "count" or row.change * engine.change > 0]
        if task := next((row for row in clear if row.kind == "task"), None):
            sentences.append(f"The task that changed most is {printable(task.name)}, {_course(task)}.")
            within = [row for row in clear if row.task == task.task and len(row.before) and len(row.after)]
            for kind in ("stage", "count"):
                if row := next((row for row in within if row.kind == kind), None):
                    sentences.append(f"Its {kind} “{printable(row.name)}” went {_course(row)}.")
        return " ".join(sentences)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a page (.html) that draws each row's two distributions."""
        headings = [{key: printable(text) for key, text in each.items()} for each in self._headings]
        data = {"headings": headings, "summary": self.summary, "rows": list(map(_row_data, self._rows))}
        with replacing(output_path(path, (".html",))) as draft:
            write_page("comparison", ("distribution",), data, draft)

    def __str__(self) -> str:
        return "\n".join((self.summary, *self._table()))

    def __repr__(self) -> str:
        return f"<Comparison of {self._headings[0]['frames']} frames with {self._headings[1]['frames']}>"

    def _table(self) -> Iterator[str]:
        layout = "{:>10} {:>10} {:>9} {:>11} {:>10}  {}"
        for kind in dict.fromkeys(row.kind for row in self._rows):
            yield "\n" + layout.format("before", "after", "change", "99% before", "99% after", kind)
            for row in (row for row in self._rows if row.kind == kind):
                medians, highs = (_figures(row, share) for share in (50, 99))
                yield layout.format(*medians, _verdict(row), *highs, _title(row))


def _series(recording: Recording) -> dict[Key, Any]:
    if not recording.records:
        raise ValueError(f"the profile of {recording.origin.scene!r} has no frames to compare")
    found: defaultdict[Key, list[float]] = defaultdict(list)
    for record in recording.records:
        for task, seconds in record.task_times().items():
            found["task", task, task].append(seconds)
        for task, known in record.breakdowns.items():
            for stage, seconds in zip(known.stages, known.seconds, strict=True):
                found["stage", task, stage.name].append(seconds)
            for name, count in known.counts.items():
                found["count", task, name].append(count)
    times = frame_times(recording.records)
    parts: dict[Key, Any] = {("frame", "", part): times[part] for part in (*PARTS, "total")}
    return parts | found


def _is_worth_listing(row: Row) -> bool:
    return row.kind in ("frame", "task") or bool(row.before.any() or row.after.any())


def _rank(row: Row) -> tuple[int, float]:
    """Counts have no common unit, so they go by how many times larger or smaller they became."""
    size = max(_percentile(row.before, 50), _percentile(row.after, 50), 1) if row.kind == "count" else 1
    return KINDS.index(row.kind), 0 if row.kind == "frame" else -abs(row.change) / size


def _percentile(values: Doubles, share: float) -> float:
    return float(np.percentile(values, share, method="nearest")) if len(values) else 0.0


def _format(row: Row, value: float) -> str:
    return f"{value:,.0f}" if row.kind == "count" or not value else format_duration(value)


def _figures(row: Row, share: float) -> list[str]:
    return [
        _format(row, _percentile(each, share)) if len(each) else "none" for each in (row.before, row.after)
    ]


def _course(row: Row) -> str:
    return "from {} to {}".format(*_figures(row, 50))


def _verdict(row: Row) -> str:
    if not len(row.before) or not len(row.after):
        return "added" if len(row.after) else "gone"
    base = _percentile(row.before, 50)
    if not row.is_clear:
        return "unclear" if abs(row.change) > LEAST_CHANGE * base else "same"
    return f"{row.change / base:+,.0%}" if base else "from 0"


def _title(row: Row) -> str:
    return printable(f"{row.task}: {row.name}" if row.kind in ("stage", "count") else row.name)


def _row_data(row: Row) -> dict[str, Any]:
    """The last bin takes all that is beyond it, so that one hitch does not squeeze the rest."""
    sides = row.before, row.after
    tops = (min(1.1 * _percentile(each, 99), 3 * _percentile(each, 75)) for each in sides)
    top = max(tops) or max(each.max(initial=0) for each in sides)
    return {
        "kind": row.kind,
        "title": _title(row),
        "verdict": _verdict(row),
        "sign": int(np.sign(row.change)) * (row.is_clear and bool(len(row.before) and len(row.after))),
        "figures": [_figures(row, share) for share in (50, 99, 100)],
        "top": _format(row, top),
        "bins": [np.histogram(each.clip(0, top), BINS, (0, top or 1))[0].tolist() for each in sides],
    }
