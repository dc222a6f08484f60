"""A frame's failures as text, which keeps none of the user's objects alive."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from traceback import TracebackException
from typing import NamedTuple

from treadle.tasks import Frame, TaskError, TreadleError

SCHEDULER = f"{Frame.__module__.rpartition('.')[0]}."


class Failure(NamedTuple):
    task: str  # empty if the frame as a whole failed
    message: str
    place: str = ""  # the file, line and function that raised
    traceback: str = ""


def failures_of(frame: Frame) -> Iterator[Failure]:
    names = {task.name for task in frame._armed}
    for name in frame._recovered:
        yield Failure(name, f"task '{name}' failed, and the world recovered")
    for error in frame._errors:
        task = error.task if isinstance(error, TaskError) else ""
        yield Failure(task, _message(error, {task, *names}), *_origin(error.__cause__))


def _message(error: TreadleError, names: Collection[str]) -> str:
    """Errors quote a name with `repr`, which escapes characters that some languages need."""
    message = str(error)
    for name in names:
        if not name.isprintable():
            message = message.replace(repr(name), f"'{name}'")
    return message


def _origin(cause: BaseException | None) -> tuple[str, str]:
    if cause is None:
        return "", ""
    calls = cause.__traceback__
    while calls and calls.tb_next and calls.tb_frame.f_globals.get("__name__", "").startswith(SCHEDULER):
        calls = calls.tb_next
    report = TracebackException(type(cause), cause, calls)
    place = "".join(f"{call.filename}, line {call.lineno}, in {call.name}" for call in report.stack[-1:])
    text = "".join(report.format())
    with suppress(OSError):  # the working folder may have been deleted
        folder = f"{Path.cwd()}{os.sep}"
        place, text = place.removeprefix(folder), text.replace(f'File "{folder}', 'File "')
    return place, text
