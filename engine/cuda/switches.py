"""The debug switches, read from the environment at import."""

import os
from dataclasses import dataclass


@dataclass(slots=True)
class Switches:
    """Debug switches. Each starts from its environment variable, and can be set at any time."""

    log_launches: bool
    synchronize_launches: bool
    single_stream: bool


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")


debug = Switches(
    log_launches=_is_set("TREADLE_LOG_LAUNCHES"),
    synchronize_launches=_is_set("TREADLE_SYNCHRONIZE_LAUNCHES"),
    single_stream=_is_set("TREADLE_SINGLE_STREAM"),
)
