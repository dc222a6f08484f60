"""Writes pictures as a GIF with one palette."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageChops

# Ordered dithering hides the palette's steps. Error diffusion would flicker between frames.
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
_DITHER = (_BAYER // 4).astype(np.uint8)
_LEAST_DELAY = 2  # browsers take a shorter one for 10


def write_gif(
    file: Path | BinaryIO, pictures: Iterable[Image.Image], times: Sequence[float], palette: bytes | None
) -> None:
    """A loop that plays in real time. `times` ends with the loop's end. With no `palette`, one is fitted."""
    # A GIF counts in hundredths of a second. Rounding the times, not the delays, keeps it from drifting.
    delays = 10 * np.diff(np.rint(100 * np.subtract(times, times[0])).astype(int)).clip(_LEAST_DELAY)
    if palette is None:
        pictures = list(pictures)
        samples = Image.fromarray(
            np.vstack([np.asarray(each) for each in pictures[:: -(len(pictures) // 8 + 1)]])
        )
        palette = bytes(samples.quantize(method=Image.Quantize.FASTOCTREE).getpalette() or ())
    colours = Image.new("P", (1, 1))
    colours.putpalette(palette)
    first, *rest = (_dithered(each).quantize(palette=colours, dither=Image.Dither.NONE) for each in pictures)
    duration = delays.tolist() if rest else int(delays[0])
    first.save(
        file,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=duration,
        loop=0,
        optimize=False,
        palette=palette,
    )


def _dithered(picture: Image.Image) -> Image.Image:
    pattern = np.tile(_DITHER, (picture.height // 4 + 1, picture.width // 4 + 1))
    noise = Image.fromarray(pattern[: picture.height, : picture.width]).convert("RGB")
    return ImageChops.add(picture, noise)
