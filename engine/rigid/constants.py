"""Lists of names that follow from the rigid kernels' structs."""

from treadle.rigid.attributes import MOTION
from treadle.rigid.layout import BODY_RECORD

# Each array of the results, and the field of a body's record that overrides it.
PLACED = {setting.name: setting.field for setting in MOTION}
# The fields that hold the frame in which a one-off value applies.
STAMPS = tuple(name for name in BODY_RECORD.names or () if name.endswith("_at"))
