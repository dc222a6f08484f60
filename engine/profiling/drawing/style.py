"""The labels, sizes and colours of a frame graph, shared by all output formats."""

import re
from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import networkx

Graph: TypeAlias = "networkx.DiGraph[str]"
Node = Mapping[str, Any]


class Colours(NamedTuple):
    fill: str
    outline: str


class Lane(NamedTuple):
    title: str
    background: str
    colours: Colours


FONT = "DejaVu Sans"  # Matplotlib includes it, and other sans-serif fonts are narrower.
TITLE_SIZE, NOTE_SIZE, PADDING, ARROW_LENGTH, BADGE_RADIUS = 11, 9, 10, 7, 7  # in points
INK, NOTE_INK, PAPER = "#1e293b", "#556277", "#ffffff"
EDGE, CRITICAL = "#94a3b8", "#ea580c"
GATE = Colours("#334155", "#334155")
FAILED = Colours("#fecaca", "#dc2626")
TASK_LANE = Lane("tasks", "#f6f8fa", Colours("#e8edf3", "#64748b"))
SOLVER_PALETTE = (
    ("#f3f8ff", Colours("#dbeafe", "#3b82f6")),
    ("#f1fcf6", Colours("#d1fae5", "#059669")),
    ("#f8f6ff", Colours("#e6e0fe", "#8b5cf6")),
    ("#fefcec", Colours("#fef3c7", "#ca8a04")),
    ("#f0fcfe", Colours("#cffafe", "#0891b2")),
)
# Controls, line breaks, what would reverse the text around a name, and what XML or UTF-8 cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def is_gate(node: Node) -> bool:
    return node.get("kind") == "gate"


def lanes(graph: Graph) -> dict[str | None, Lane]:
    """Returns the lanes from top to bottom: one for each solver, then one keyed None for the other tasks."""
    owners = {node.get("solver") for node in graph.nodes.values() if not is_gate(node)}
    found: dict[str | None, Lane] = {
        solver: Lane(printable(solver), *palette)
        for solver, palette in zip(sorted(filter(None, owners)), cycle(SOLVER_PALETTE))
    }
    if None in owners or not found:
        found[None] = TASK_LANE
    return found


def colours(node: Node, lanes: Mapping[str | None, Lane]) -> Colours:
    if is_gate(node):
        return GATE
    return FAILED if node.get("failed") else lanes[node.get("solver")].colours


def critical_steps(graph: Graph) -> dict[str, int]:
    """Numbers the critical path's tasks from 1, skipping gates.

    Edges alone would not show a wait for a thread.
    """
    path = graph.graph.get("critical_path", ())
    tasks = (name for name in path if name in graph and not is_gate(graph.nodes[name]))
    return {name: step for step, name in enumerate(tasks, 1)}


def printable(name: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], name)


def note(node: Node) -> str:
    """Returns the text under a task's name. A gate runs no code, so it shows no duration."""
    if is_gate(node):
        return ""
    parts = [format_duration(node["duration"])] if "duration" in node else []
    if node.get("device_time") is not None:
        parts.append(f"device {format_duration(node['device_time'])}")
    return ", ".join(parts + ["failed"] * bool(node.get("failed")))


def format_duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.{1 if seconds < 99.95 * size else 0}f} {unit}"
    return f"{seconds:.2f} s"
