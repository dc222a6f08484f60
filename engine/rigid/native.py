"""The host's compiled code for bodies. It serves a world on either device."""

from ctypes import addressof, c_char, c_char_p, c_int, c_longlong, c_void_p
from typing import Any

from treadle.device.cpu.library import function

# Each function's result and parameters. Structs and lists that it only reads are passed as bytes.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "body_field_differs": (c_int, c_char_p, c_char_p, c_char_p),
    "set_body_field": (None, c_char_p, c_char_p, c_char_p),
    "add_impulses": (None, c_char_p, c_char_p, c_char_p),
    "add_forces": (None, c_char_p, c_char_p, c_char_p),
    "moments_of_loads": (None, c_char_p, c_char_p, c_char_p, c_void_p, c_char_p, c_char_p, c_void_p),
    "steer_bodies": (c_int, c_char_p, c_char_p, c_char_p, c_int, c_int),
    "sort_events": (c_longlong, c_void_p, c_int, c_void_p),
    "ray_rows": (c_int, c_char_p, c_char_p, c_char_p, c_void_p),
    "pose_rows": (c_int, c_char_p, c_char_p, c_char_p, c_void_p),
    "update_query_tree": (None, c_char_p, c_char_p),
    "cast_rays": (None, c_void_p, c_char_p, c_void_p),
    "cast_shapes": (None, c_void_p, c_char_p, c_void_p),
    "pierce_bodies": (c_longlong, c_void_p, c_char_p, c_void_p),
    "overlap_shapes": (c_longlong, c_void_p, c_char_p, c_void_p),
}


class Functions(dict[str, Any]):
    """Each is looked up on first use, so that the package can be imported before it is built."""

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, function(name, *SIGNATURES[name]))


NATIVE = Functions()


def address_of(memory: bytearray) -> int:
    """Several times quicker than an array's `ctypes.data`. It must not be empty."""
    return addressof(c_char.from_buffer(memory))
