"""Bodies' `user_data` in a file. It is JSON text of its own, so that no key of a user's can name an array."""

import json
from collections.abc import Mapping

import numpy as np

from treadle.base.checks import as_count
from treadle.base.hints import Array, Mask

PLAIN = (type(None), bool, int, float, str)


def user_data_text(user_data: Mapping[int, object], ids: Array) -> str:
    """Both are by slot."""
    pairs = []
    for slot, value in sorted(user_data.items()):
        try:
            pairs.append((slot, _as_json(value)))
        except (TypeError, RecursionError) as error:
            problem = error if isinstance(error, TypeError) else "itself, or is nested too deeply"
            raise TypeError(
                f"the user_data of body {ids[slot]} holds {problem}. A file only takes None, booleans, "
                "numbers, strings, lists, and dicts with string keys: use those, or pickle the world"
            ) from None
    return json.dumps(pairs)


def _as_json(value: object) -> object:
    """Refuses what would come back as something else, such as a tuple."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if type(value) in PLAIN:
        return value
    if type(value) is list:
        return [_as_json(each) for each in value]
    if type(value) is not dict:
        raise TypeError(f"a value of type {type(value).__name__}")
    for key in value:
        if type(key) not in (str, np.str_):
            raise TypeError(f"a dict with the key {key!r}")
    return {key: _as_json(each) for key, each in value.items()}


def read_user_data(text: str, taken: Mask) -> dict[int, object]:
    last = len(taken) - 1
    user_data = {as_count("a slot with user_data", slot, 0, last): value for slot, value in json.loads(text)}
    if not taken[list(user_data)].all():
        raise ValueError("user_data belongs to no body")
    return user_data
