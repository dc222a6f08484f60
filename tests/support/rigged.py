"""A rigged and animated humanoid, 1.8 m tall, with y up, facing z, and its feet on the ground."""

import numpy as np
from scipy.spatial.transform import Rotation

from support.gltf import Gltf

# Each bone's parent and pivot, where its flesh ends, and the radius at each end.
BONES = {
    "hips": (None, (0, 0.95, 0), (0, 1.08, 0), (0.15, 0.135)),
    "spine": ("hips", (0, 1.08, 0), (0, 1.25, 0), (0.135, 0.14)),
    "chest": ("spine", (0, 1.25, 0), (0, 1.36, 0), (0.14, 0.14)),
    "neck": ("chest", (0, 1.48, 0), (0, 1.58, 0), (0.05, 0.05)),
    "head": ("neck", (0, 1.58, 0), (0, 1.7, 0), (0.07, 0.1)),
}
for _side, _x in (("L", 1), ("R", -1)):
    _shoulder, _elbow, _wrist = (0.19 * _x, 1.42, 0), (0.3 * _x, 1.15, 0), (0.38 * _x, 0.91, 0)
    _hip, _knee, _ankle = (0.09 * _x, 0.9, 0), (0.1 * _x, 0.5, 0), (0.1 * _x, 0.09, 0)
    BONES |= {
        f"upper_arm.{_side}": ("chest", _shoulder, _elbow, (0.05, 0.042)),
        f"forearm.{_side}": (f"upper_arm.{_side}", _elbow, _wrist, (0.042, 0.032)),
        f"hand.{_side}": (f"forearm.{_side}", _wrist, (0.4 * _x, 0.83, 0), (0.032, 0.035)),
        f"thigh.{_side}": ("hips", _hip, _knee, (0.08, 0.058)),
        f"shin.{_side}": (f"thigh.{_side}", _knee, _ankle, (0.058, 0.042)),
        f"foot.{_side}": (f"shin.{_side}", _ankle, (0.1 * _x, 0.04, 0.15), (0.042, 0.04)),
    }
NAMES = list(BONES)
PIVOTS = np.array([pivot for _, pivot, _, _ in BONES.values()], float)
CLIPS = {"Idle": 2.0, "Walk": 1.0, "Run": 0.7, "Spin": 1.5, "Jump": 1.0}  # seconds; each ends as it starts
KEYS = 17


def write_rigged(path, *, cape=None, colours=False, skirt=None, cape_shape=(7, 9), interpolation="LINEAR"):
    """Writes a .glb or .gltf with the mesh "Body" and `CLIPS`, and returns its path.

    A "Cape" or a "Skirt" is "skinned", "hung" on one joint with no weights, or "loose" in the scene.
    `colours` paints them: red, green and blue rise from 0 at the top to 1 at the hem.
    """
    return humanoid(cape, colours, skirt, cape_shape, interpolation).write(path)


def humanoid(cape=None, colours=False, skirt=None, cape_shape=(7, 9), interpolation="LINEAR"):
    file, nodes = Gltf(), {}
    armature = file.node("Armature")
    for name, (parent, pivot, _, _) in BONES.items():
        offset = np.subtract(pivot, BONES[parent][1] if parent else 0.0)
        nodes[name] = file.node(name, nodes.get(parent, armature), translation=offset)
    inverse_binds = np.tile(np.eye(4), (len(NAMES), 1, 1))
    inverse_binds[:, :3, 3] = -PIVOTS
    skin = file.skin(nodes.values(), inverse_binds)

    def add(name, colour, points, triangles, holder, **attributes):
        material = file.add(
            "materials", name=name, pbrMetallicRoughness={"baseColorFactor": colour}, doubleSided=True
        )
        normals = vertex_normals(points, triangles)
        primitive = file.primitive(
            triangles, POSITION=points, NORMAL=normals, material=material, **attributes
        )
        file.node(name, mesh=file.mesh(primitive, name=f"{name}Mesh"), **holder)

    points, triangles, joints, weights = body_mesh()
    add("Body", [0.8, 0.7, 0.6, 1], points, triangles, {"skin": skin}, JOINTS_0=joints, WEIGHTS_0=weights)
    garments = (
        ("Cape", cape, cape_mesh(*cape_shape), "chest", "spine"),
        ("Skirt", skirt, skirt_mesh(), "spine", "hips"),
    )
    for name, kind, (points, triangles, uvs), top, hem in garments:
        if kind is None:
            continue
        down = uvs[:, 1:]
        attributes = {"TEXCOORD_0": uvs, "COLOR_0": np.repeat(down, 3, axis=1) if colours else None}
        holder = {"skinned": {"skin": skin}, "hung": {"parent": nodes[top]}, "loose": {}}[kind]
        if kind == "skinned":
            weights = np.hstack([1 - down / 2, down / 2, 0 * down, 0 * down])
            joints = np.array([NAMES.index(top), NAMES.index(hem), 0, 0]) * (weights > 0)
            attributes |= {"JOINTS_0": joints.astype(np.uint8), "WEIGHTS_0": weights}
        add(
            name,
            [0.7, 0.1, 0.1, 1],
            points - (kind == "hung") * np.array(BONES[top][1]),
            triangles,
            holder,
            **attributes,
        )

    for clip, seconds in CLIPS.items():
        times = np.linspace(0, seconds, KEYS)
        lift, turns = motion(clip, 2 * np.pi * times / seconds)
        tracks = [("hips", "translation", PIVOTS[0] + np.outer(lift, (0, 1, 0)))]
        tracks += [(name, "rotation", Rotation.from_rotvec(turn).as_quat()) for name, turn in turns.items()]
        channels = [
            (nodes[name], path, times, keyed(times, values, interpolation), interpolation)
            for name, path, values in tracks
        ]
        file.animation(clip, channels)
    return file


def keyed(times, values, interpolation):
    if interpolation != "CUBICSPLINE":
        return values
    slopes = np.gradient(values, times, axis=0)
    return np.stack([slopes, values, slopes], axis=1).reshape(-1, values.shape[1])


def motion(clip, phase):
    """How far the hips rise, and bones' rotation vectors."""
    x, y, rise = np.array([1.0, 0, 0]), np.array([0, 1.0, 0]), (1 - np.cos(phase)) / 2
    if clip == "Idle":
        return -0.01 * rise, {"chest": np.outer(0.04 * np.sin(phase), x)}
    if clip == "Spin":
        return 0 * rise, {"hips": np.outer(phase - np.sin(phase), y)}
    stride, turns = {"Walk": 0.4, "Run": 0.75, "Jump": 0}[clip], {}
    for side, sign in (("L", 1), ("R", -1)):
        swing, tuck = sign * stride * np.sin(phase), 0.7 * rise * (clip == "Jump")
        turns[f"thigh.{side}"] = np.outer(swing - tuck, x)
        turns[f"shin.{side}"] = np.outer(0.7 * stride * (1 - sign * np.cos(phase)) + 1.5 * tuck, x)
        turns[f"upper_arm.{side}"] = np.outer(-0.6 * swing, x)
        turns[f"forearm.{side}"] = np.outer(-stride - tuck, x) + 0 * turns[f"thigh.{side}"]
    turns["spine"] = np.outer(0.2 * stride * np.sin(phase), y) + 0.2 * stride * x
    return 0.4 * rise if clip == "Jump" else -0.05 * stride * np.sin(phase) ** 2, turns


def grid_triangles(columns, rows):
    corners = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corners + [0, columns, 1, 1, columns, columns + 1]).reshape(-1, 3)


def body_mesh(around=10):
    """A closed, tapered capsule on each bone, whose upper end also follows the parent."""
    points, triangles, joints, weights = [], [], [], []
    angles = np.linspace(0, 2 * np.pi, around, endpoint=False)
    rings = [
        (0, -1.0),
        (0, -0.5),
        (0, 0),
        (1 / 3, 0),
        (2 / 3, 0),
        (1, 0),
        (1, 0.5),
        (1, 1.0),
    ]  # along, latitude
    for bone, (parent, start, end, radii) in enumerate(BONES.values()):
        span = np.subtract(end, start)
        axis = span / np.linalg.norm(span)
        across = np.cross(axis, (0, 0, 1))
        across /= np.linalg.norm(across)
        circle = np.outer(np.cos(angles), across) + np.outer(np.sin(angles), np.cross(axis, across))
        own, shares = [start - radii[0] * axis], [0.0]
        for along, latitude in rings:
            outwards = np.cos(latitude) * circle + np.sin(latitude) * axis
            own += [*(start + along * span + np.interp(along, (0, 1), radii) * outwards)]
            shares += [along] * around
        own, shares = [*own, end + radii[1] * axis], np.array([*shares, 1.0])
        table = 1 + np.arange(len(rings))[:, None] * around + np.arange(around + 1) % around
        table = np.vstack([np.zeros(around + 1, int), table, np.full(around + 1, len(own) - 1)])
        faces = table.ravel()[grid_triangles(around + 1, len(table))][:, ::-1]
        triangles.append(faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)] + len(points))
        points += own
        above = 0.3 * (shares == 0) * (parent is not None)
        weights.append(np.column_stack([1 - above, above, 0 * above, 0 * above]))
        joints.append(np.array([bone, NAMES.index(parent or "hips"), 0, 0]) * (weights[-1] > 0))
    return np.array(points), np.vstack(triangles), np.vstack(joints).astype(np.uint8), np.vstack(weights)


def sheet_uvs(columns, rows):
    """With v down, as in the file."""
    return np.stack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)), axis=-1).reshape(-1, 2)


def cape_mesh(columns=7, rows=9):
    """Points, triangles and UVs. It hangs from behind the shoulders to the knees, and faces backwards."""
    uvs = sheet_uvs(columns, rows)
    across, down = 1 - 2 * uvs[:, 0], uvs[:, 1]
    depth = -0.15 - 0.12 * np.sqrt(down) + 0.05 * across**2
    points = np.column_stack([across * (0.17 + 0.13 * down), 1.45 - 0.85 * down, depth])
    return points, grid_triangles(columns, rows), uvs


def skirt_mesh(columns=25, rows=9):
    """Points, triangles and UVs. It flares from the waist to the knees, with a seam at the back."""
    uvs = sheet_uvs(columns, rows)
    angles, radii = 2 * np.pi * (uvs[:, 0] % 1 - 0.5), 0.155 + 0.19 * uvs[:, 1]
    points = np.column_stack([radii * np.sin(angles), 1.08 - 0.55 * uvs[:, 1], radii * np.cos(angles)])
    return points, grid_triangles(columns, rows), uvs


def vertex_normals(points, triangles):
    a, b, c = points[triangles.T]
    sums = np.zeros_like(points)
    np.add.at(sums, triangles, np.cross(b - a, c - a)[:, None])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)
