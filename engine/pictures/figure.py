"""Shots as a Plotly figure, which a notebook or a browser can turn and play."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from treadle.base.errors import TreadleError
from treadle.base.hints import Array, Doubles
from treadle.geometry.drawables import Drawables, Role
from treadle.geometry.sketch import DebugGeometry
from treadle.pictures.colours import Material, paint
from treadle.pictures.framing import Lens
from treadle.pictures.pieces import Modeller, Piece
from treadle.pictures.shot import Shot, spaced
from treadle.pictures.studio import Studio

MOST_FRAMES, FRAME_SECONDS = 60, 1 / 20
MOST_VERTICES, MOST_VERTICES_A_FRAME = 600_000, 100_000  # a notebook keeps them all in its file
_MOST_UNTHINNED = 2_000_000  # of the vertices that thinning leaves, in all frames
_THINNEST = 0.002  # a strand's radius, in those of the subject
_ORDER = [2, 0, 1]  # Plotly turns around its z
_MARGIN = 0.15  # in radii of the subject
_FAR = 1000  # in radii: beyond it, float32 needs a nearer origin
_LIGHT = {
    "ambient": 0.68,
    "diffuse": 0.7,
    "specular": 0.1,
    "facenormalsepsilon": 0,
    "vertexnormalsepsilon": 0,
}

Traces = dict[tuple[str, str], dict[str, Array]]  # by their style and colour


def check_plotly() -> None:
    if not find_spec("plotly"):
        raise TreadleError("a figure needs Plotly: pip install plotly")


def figure_of(shots: Sequence[Shot], lens: Lens) -> Any:
    check_plotly()
    from plotly.graph_objects import Figure

    shots = spaced(shots, FRAME_SECONDS, MOST_FRAMES)
    least = max(_moving_vertices(shot.drawables) for shot in (shots[0], shots[-1]))
    shots = spaced(shots, 0, max(2, _MOST_UNTHINNED // max(least, 1)))
    most = min(MOST_VERTICES // len(shots), MOST_VERTICES_A_FRAME)
    framing = Studio(shots, lens).framing
    origins, radius = framing.origins, framing.radius
    is_shifted = np.ptp(origins, axis=0).any() or np.abs(origins).max() > _FAR * radius
    shifts = origins if is_shifted else np.zeros_like(origins)
    box = framing.box + np.array([[-_MARGIN], [_MARGIN]]) * radius
    if (floor := framing.floor(len(shots) - 1)) > -4:
        box[0, 1] = min(framing.box[0, 1], floor * radius) - radius / 100
    box += origins[0] - shifts[0]
    modeller = Modeller(most, framing.near())
    frames = [
        _surfaces(modeller.pieces(_with_fewer_strands(shot.drawables, most, radius)), shift, box)
        | _marks(shot.debug, shift)
        for shot, shift in zip(shots, shifts, strict=True)
    ]
    names = list(dict.fromkeys(name for frame in frames for name in frame))
    filled = [[frame.get(name) or _nothing(name[0]) for name in names] for frame in frames]
    changing = [
        [
            key
            for key, array in first.items()
            if not all(np.array_equal(array, each[place][key], equal_nan=True) for each in filled)
        ]
        for place, first in enumerate(filled[0])
    ]
    moving = [place for place, keys in enumerate(changing) if keys]
    steps = [
        {
            "name": str(number),
            "traces": moving,
            "data": [
                {"type": _style(*names[i])["type"], **{key: each[i][key] for key in changing[i]}}
                for i in moving
            ],
        }
        for number, each in enumerate(filled)
    ]
    layout = _layout(box, framing.camera(0).axes[2], lens) | (_controls(shots) if len(shots) > 1 else {})
    data = [_style(*name) | arrays for name, arrays in zip(names, filled[0], strict=True)]
    return Figure(
        data or [_style("lines", "grey") | _nothing("lines")], layout, steps if len(shots) > 1 else None
    )


def _moving_vertices(drawables: Drawables) -> int:
    """After all the thinning that is possible."""
    pieces = Modeller(1).pieces(drawables._replace(strands=()))
    return sum(len(each.poses) * each.vertices.shape[1] for each in pieces if each.role is not Role.STATIC)


def _with_fewer_strands(drawables: Drawables, most: int, radius: float) -> Drawables:
    """Some of many stand for the rest, and are thick enough to show."""
    stride = max(1, sum(each.points.size for each in drawables.strands) // most)
    strands = [
        each._replace(
            points=each.points[::stride],
            radius=max(each.radius, _THINNEST * radius),
            poses=each.poses[::stride],
        )
        for each in drawables.strands
    ]
    return drawables._replace(strands=strands)


def _surfaces(pieces: Sequence[Piece], shift: Doubles, box: Doubles) -> Traces:
    """A mesh for each colour, without the parts of the scenery that are outside the box."""
    parts: dict[tuple[str, str], list[tuple[Array, Array]]] = {}
    for piece in pieces:
        everywhere = piece.placed(shift)
        for material in np.unique(piece.sides[:, 0]):
            points = everywhere[piece.sides[:, 0] == material]
            triangles = (piece.triangles + points.shape[1] * np.arange(len(points))[:, None, None]).reshape(
                -1, 3
            )
            points = points.reshape(-1, 3)
            if piece.role.is_scenery and not piece.is_worn:
                is_outside = np.hstack([points < box[0], points > box[1]])[triangles].all(axis=1).any(axis=1)
                used, triangles = np.unique(triangles[~is_outside], return_inverse=True)
                points, triangles = points[used], triangles.reshape(-1, 3)
            colour = _css(paint(Material(material), np.array([0.58], np.float32))[0])
            style = "flat" if piece.is_flat and piece.normals is None else "smooth"
            parts.setdefault((style, colour), []).append((points, triangles))
    return {name: _mesh(own) for name, own in parts.items()}


def _mesh(parts: Sequence[tuple[Array, Array]]) -> dict[str, Array]:
    firsts = np.cumsum([0, *(len(points) for points, _ in parts)])
    triangles = np.vstack([own + first for (_, own), first in zip(parts, firsts, strict=False)])
    corners = triangles.astype(np.uint16 if firsts[-1] < 2**16 else np.uint32).T
    return _coordinates(np.vstack([points for points, _ in parts])) | dict(zip("ijk", corners, strict=True))


def _marks(debug: DebugGeometry | None, shift: Doubles) -> Traces:
    """Colours are rounded, since each takes a trace and strain has hundreds."""
    traces: Traces = {}
    if debug is not None:
        for style, items, colours in (
            ("lines", debug.lines, debug.line_colours),
            ("flat", debug.triangles, debug.triangle_colours),
        ):
            rounded, places = np.unique(colours | 0x0F, axis=0, return_inverse=True)
            for place, colour in enumerate(rounded):
                own = items[places.reshape(-1) == place] - shift
                if style == "lines":
                    traces[style, _css(colour)] = _coordinates(
                        np.hstack([own, own[:, :1] * np.nan]).reshape(-1, 3)
                    )
                else:
                    traces[style, _css(colour)] = _mesh(
                        [(own.reshape(-1, 3), np.arange(3 * len(own)).reshape(-1, 3))]
                    )
    return traces


def _coordinates(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", points.astype(np.float32).T[_ORDER], strict=True))


def _nothing(style: str) -> dict[str, Array]:
    """Plotly would keep the last frame's arrays in place of empty ones."""
    points = np.zeros((3, 3))
    return _coordinates(points * np.nan) if style == "lines" else _mesh([(points, np.arange(3)[None])])


def _css(colour: Array) -> str:
    return "rgba({}, {}, {}, {:.2f})".format(*colour[:3], colour[3] / 255)


def _style(style: str, colour: str) -> dict[str, Any]:
    if style == "lines":
        return {
            "type": "scatter3d",
            "mode": "lines",
            "line": {"color": colour, "width": 3},
            "hoverinfo": "skip",
        }
    return {
        "type": "mesh3d",
        "color": colour,
        "flatshading": style == "flat",
        "lighting": _LIGHT,
        "hoverinfo": "skip",
    }


def _layout(box: Doubles, back: Array, lens: Lens) -> dict[str, Any]:
    sizes = np.ptp(box, axis=0)
    scene: dict[str, Any] = {
        f"{theirs}axis": {
            "range": box[:, ours].tolist(),
            "title": "xyz"[ours],
            "showspikes": False,
            "showbackground": ours == 1,
        }
        for theirs, ours in zip("xyz", _ORDER, strict=True)
    }
    ratio, eye = (
        dict(zip("xyz", each[_ORDER].tolist(), strict=True))
        for each in (1.6 * sizes / np.linalg.norm(sizes), 1.95 * back)
    )
    scene |= {"aspectmode": "manual", "aspectratio": ratio, "camera": {"eye": eye}, "dragmode": "turntable"}
    width, height = lens.size or (None, 560)
    margin = dict.fromkeys("lrtb", 0)
    return {
        "scene": scene,
        "width": width,
        "height": height,
        "margin": margin,
        "showlegend": False,
        "uirevision": 1,
    }


def _controls(shots: Sequence[Shot]) -> dict[str, Any]:
    def timing(milliseconds: float) -> dict[str, Any]:
        frame = {"duration": milliseconds, "redraw": True}
        return {"frame": frame, "transition": {"duration": 0}, "mode": "immediate", "fromcurrent": True}

    interval = 1000 * (shots[-1].time - shots[0].time) / (len(shots) - 1)
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, timing(interval)]},
        {"label": "Pause", "method": "animate", "args": [[None], timing(0)]},
    ]
    steps = [
        {"label": f"{shot.time:.2f} s", "method": "animate", "args": [[str(number)], timing(0)]}
        for number, shot in enumerate(shots)
    ]
    corner = {"x": 0, "y": 0, "xanchor": "left", "yanchor": "top"}
    return {
        "updatemenus": [
            {"type": "buttons", "direction": "left", "buttons": buttons, "pad": {"t": 12}, **corner}
        ],
        "sliders": [
            {
                "steps": steps,
                "pad": {"l": 150, "r": 20, "b": 10},
                "currentvalue": {"visible": False},
                **corner,
            }
        ],
    }
