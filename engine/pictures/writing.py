"""Writes shots as the kind of file that a suffix names."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from treadle.base.limits import MAX_BAKED_FRAMES
from treadle.files.export import write_obj
from treadle.geometry.drawables import Role
from treadle.pictures.colours import palette
from treadle.pictures.exports import whole_mesh, write_animation, write_arrays
from treadle.pictures.figure import figure_of
from treadle.pictures.framing import Lens
from treadle.pictures.gif import write_gif
from treadle.pictures.shot import Shot, spaced
from treadle.pictures.studio import Studio

SUFFIXES = (".gif", ".png", ".obj", ".glb", ".gltf", ".npz", ".html")
GIF_PIXELS, PNG_PIXELS = 520 * 520, 1000 * 1000
MOST_GIF_PICTURES, GIF_SECONDS = 300, 1 / 30  # browsers slow down a GIF of 60 pictures a second

Progress = Callable[[range], Iterable[int]]


def write_shots(
    path: Path,
    shots: Sequence[Shot],
    size: tuple[int, int] | None = None,
    radius: float | None = None,
    progress: Progress = iter,
) -> None:
    lens = Lens(GIF_PIXELS if path.suffix == ".gif" else PNG_PIXELS, size, radius)
    match path.suffix:
        case ".gif":
            write_film(path, shots, lens, progress)
        case ".png":
            Studio(shots[-1:], lens).draw(0).save(path)
        case ".obj":
            write_obj(path, whole_mesh(shots[-1]))
        case ".npz":
            write_arrays(path, shots)
        case ".html":
            figure_of(shots, lens).write_html(
                path, config={"displaylogo": False, "showSendToCloud": False}, auto_play=False
            )
        case _:
            write_animation(path, spaced(shots, 0, MAX_BAKED_FRAMES))


def write_film(file: Path | BinaryIO, shots: Sequence[Shot], lens: Lens, progress: Progress = iter) -> None:
    shots = spaced(shots, GIF_SECONDS, MOST_GIF_PICTURES)
    studio, times = Studio(shots, lens), [shot.time for shot in shots]
    times.append(2 * times[-1] - times[-2] if len(times) > 1 else times[0] + GIF_SECONDS)
    is_colourful = any(
        each.instances
        or each.strands
        or any(mesh.role not in (Role.SHEET, Role.COLLIDER) for mesh in each.meshes)
        for each, *_ in shots
    )
    is_fitted = shots[0].debug is not None or studio.is_in_a_level  # the fixed palettes have few greys
    colours = None if is_fitted else palette(with_bodies=is_colourful)
    write_gif(file, map(studio.draw, progress(range(len(shots)))), times, colours)
