"""The largest requests that the engine takes. Each is far above real use, and is checked before any work."""

MAX_FABRIC_VERTICES = 2**25
MAX_FABRIC_FACES = 2**26
MAX_WORLD_PARTICLES = 2**28
MAX_WORLD_CLOTHS = 2**20
MAX_WORLD_DEFORMABLES = 2**20  # of each kind
MAX_COLLIDERS_PER_CLOTH = 2**16  # of each kind
MAX_ROWS_PER_BATCH = 2**25  # of 16 bytes, in any one list
MAX_VIRTUAL_PARTICLES = 16  # on each triangle
MAX_SELF_COLLISION_EDGES = 4  # the cost grows with the square of the distance
MAX_SUBSTEPS = 10_000  # in one frame
MIN_FRAME_SECONDS = 1e-6
MAX_FRAME_SECONDS = 10.0
MAX_WORKERS = 1024
MAX_BAKED_FRAMES = 900  # three.js takes a uniform for each morph target, and many GPUs have 1,024
MAX_BAKED_BYTES = 2**30

LARGEST = (2 - 2.0**-23) * 2.0**127  # of the finite float32s

# Lengths are squared in float32, which must neither overflow nor vanish.
MAX_LENGTH = 1e9
MIN_MESH_SIZE = 1e-9
MAX_ACCELERATION = 1e6
MAX_SPEED = 1e6
MAX_ORIGIN = 1e12
MAX_FIELD_SAMPLES = 512  # on each axis

MAX_BODIES = 2**22
MAX_HULL_VERTICES = 256
MAX_CHILDREN = 2**16  # of a compound, with those of the compounds in it
MAX_NESTING = 64  # of compounds in compounds, which are saved, pickled and scaled by recursion
MAX_HEIGHT_SAMPLES = 2**25
MAX_IGNORED_PAIRS = 2**22
MAX_BONES = 1024  # of a skeleton
MAX_RIGID_FREQUENCY = 1e5
MIN_BODY_SIZE, MAX_BODY_SIZE = 1e-6, 1e6
