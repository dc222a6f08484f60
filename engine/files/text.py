"""What the text formats share: their encoding, and numbers with decimal points or commas."""

import codecs
import re
from collections.abc import Iterable

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles

# A comma that cannot be one between thousands.
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:0?,\d|\d{4,}+,\d|\d++,(?:\d{1,2}+(?!\d)|\d{4}))")


def check_not_utf16(content: bytes) -> None:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise MeshError("it is UTF-16 text; save it as UTF-8")


def with_decimal_points(numbers: str) -> str:
    """Turns decimal commas into points. Commas that could mean something else stay, and fail to parse."""
    if "," in numbers and "." not in numbers and _DECIMAL_COMMA.search(numbers):
        return re.sub(r"(?<![^\s+-])(\d*+),(?=\d++(?!,))", r"\1.", numbers)
    return numbers


def parse_numbers(words: Iterable[str]) -> Doubles:
    return np.fromiter(map(_number, words), np.float64)


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        if "," in word:
            raise MeshError(
                f"the comma in {word[:40]!r} may be a decimal comma or a separator; "
                "write decimal points, with only spaces between numbers"
            ) from None
        raise MeshError(f"{word[:40]!r} is not a number") from None
