"""The objects in tests/world/saved/version_3.pickles.xz. What this builds must not change.

Run as a script with a path, it pickles them with the installed release.
"""

import lzma
import pickle
import sys
from pathlib import Path

import numpy as np

import treadle
from treadle import Box, Capsule, ConvexHull, Fabric, FixedStep, Plane, Sphere, TriangleMesh, World

DT = 1 / 60
ERRORS = ("ClosedError", "DeviceError", "FormatError", "MeshError", "TreadleError")


def assets():
    box = Box((0.1, 0.2, 0.3))
    capsules = {"capsules": [[(0, -1, 0, 0.05), (0, -1, 0.1, 0.05)]], "capsule_bones": [0]}
    return {
        "fabric": Fabric.grid(4, 4, 0.5, pinned="back"),
        "skin": treadle.Skin(np.zeros((16, 1), int), np.ones((16, 1)), travel=0.02, **capsules),
        "distance_field": treadle.DistanceField.from_mesh(box.vertices, box.triangles, resolution=16),
        "wind_field": treadle.WindField(np.linspace(0, 2, 24).reshape(2, 2, 2, 3), (-1, -1, -1), (5, 3, 1)),
        "box": box,
        "sphere": Sphere(0.15),
        "capsule": Capsule(0.1, 0.2),
        "hull": ConvexHull([(0, 0, 0), (0.4, 0, 0), (0, 0.3, 0), (0, 0, 0.3)]),
        "mesh": TriangleMesh([(-1, 0.1, -1), (-1, 0.1, 1), (1, 0.2, 1), (1, 0.2, -1)], [(0, 1, 2, 3)]),
        "plane": Plane((0, 1, 0), 0.05),
    }


def scene(assets):
    """A world that uses each asset, with a handle of each kind."""
    world = World("cpu", workers=0, gravity=(0, -8, 0), max_dt=0.05)
    world.wind, world.wind_field, world.rigid_frequency = (1, 0, 0), assets["wind_field"], 300
    world.colliders.fields = [assets["distance_field"]]
    world.colliders.field_poses = [(0, 0.68, 0, 0, 0, 0, 1)]
    world.add_task("count", id, after="cloth.end_frame")
    world.add_body(assets["plane"])
    world.add_body(assets["mesh"])
    fabric, shapes = assets["fabric"], [assets[name] for name in ("sphere", "capsule", "hull")]
    cloths = world.add_cloths(fabric, 2, origin=[(0, 1, 0), (1, 1, 0)], frequency=[240, 360])
    cloth = world.add_cloth(fabric, skin=assets["skin"], bones=[np.eye(4)], origin=(2, 1, 0), damping=0.7)
    bodies = world.add_bodies(shapes, [(3, 0.1, 0), (0, 0.46, 0.7), (5, 0.5, 0)], friction=[0.1, 0.2, 0.3])
    body = world.add_body(assets["box"], (4, 2, 0), mass=3)
    world.add_joint("distance", bodies[2], body)
    joint = world.add_joint("hinge", body, anchor=(4.3, 2, 0), axis=(0, 0, 1), limits=(-1, 0.5))
    handles = {"cloth": cloth, "cloths": cloths, "body": body, "bodies": bodies, "joint": joint}
    return {"world": world, **handles, "cloth_member": cloths[1], "body_member": bodies[1]}


def motion(world):
    return np.concatenate([np.ravel(item.positions) for item in world.cloths + world.bodies])


def errors():
    found = {name: getattr(treadle, name)("why") for name in (*ERRORS, "DeviceWarning")}
    found["DeviceWarning"].frames_lost = 3
    found["GraphError"] = treadle.tasks.GraphError("why")
    found["DriverError"] = treadle.cuda.DriverError("a launch", "CUDA_ERROR_ASSERT")
    found["CompileError"] = treadle.cuda.CompileError("a.cu", "line 1")
    with World("cpu", workers=0) as world:
        world.add_task("bad", len)
        try:
            world.step(DT)
        except treadle.tasks.TaskError as error:
            found["TaskError"] = error
    return found


def pickles():
    """Each is pickled alone, so that one which fails to open hides no other."""
    made = assets()
    handles = scene(made)
    world = handles["world"]
    stepper = FixedStep(world, DT)
    stepper.advance(DT)
    stepper.wait()
    objects = {"contact_events": world.contact_events, "frame_graph": world.frame_graph()}
    objects |= {"report": made["fabric"].report, "handles": handles, "snapshot": world.snapshot()}
    objects |= {
        "stepper": (FixedStep(world, DT, 2), world),
        "errors": errors(),
        "motion": motion(world).tolist(),
    }
    objects["stepper"][0].advance(DT / 2)
    objects["stepper"][0].interpolate(handles["cloth"])
    result = {name: pickle.dumps(value) for name, value in (made | objects).items()}
    for _ in range(3):
        world.step(DT)
    return result | {"later_motion": pickle.dumps(motion(world).tolist())}


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(lzma.compress(pickle.dumps(pickles())))
