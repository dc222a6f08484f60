"""Writes pictures as a GIF with one palette."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

# Ordered dithering hides the palette's steps. Error diffusion would flicker between frames.
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
_DITHER = (_BAYER // 4).astype(np.uint8)


def write_gif(
    path: Path, pictures: Iterable[Image.Image], count: int, interval: float, palette: bytes
) -> None:
    """Write `count` pictures that are `interval` seconds apart, as a loop that plays in real time."""
    # A GIF counts in hundredths of a second. Rounding the times, not the delays, keeps it from drifting.
    delays = 10 * np.diff(np.rint(100 * interval * np.arange(count + 1)).astype(int))
    colours = Image.new("P", (1, 1))
    colours.putpalette(palette)
    first, *rest = (_dithered(each).quantize(palette=colours, dither=Image.Dither.NONE) for each in pictures)
    duration = delays.tolist() if rest else int(delays[0])
    first.save(
        path, save_all=True, append_images=rest, duration=duration, loop=0, optimize=False, palette=palette
    )


def _dithered(picture: Image.Image) -> Image.Image:
    pattern = np.tile(_DITHER, (picture.height // 4 + 1, picture.width // 4 + 1))
    noise = Image.fromarray(pattern[: picture.height, : picture.width]).convert("RGB")
    return ImageChops.add(picture, noise)
