"""Fires real signals at random moments of a random walk through a world, and checks the world after each.

    PYTHONPATH=tests python -m support.interrupts DEVICE COUNT [--seed N] [--only ACTION ...] [--verbose]

prints a line for each fault and then the totals. A crash or a hang ends the process with a stack dump.
"""

import argparse
import faulthandler
import hashlib
import pickle
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import treadle
from support.deformables import KINDS
from support.signals import Interrupter

DT = 1 / 60
INTERRUPTS_FOR_EACH_WORLD = 25


CLOTH_READINGS = "positions velocities normals friction frequency mass origin pinned spheres wind drag"
BODY_READINGS = "positions rotations velocities angular_velocities mass density friction kind"
DEFORMABLE_READINGS = "positions velocities friction pinned"
WORLD_READINGS = "gravity wind cloth_collision_distance rigid_frequency"


def contents(world):
    """A digest of what the world and each listed handle read, which must all be finite."""
    values = [getattr(world, name) for name in WORLD_READINGS.split()]
    for handles, names in (
        (world.cloths, CLOTH_READINGS),
        (world.bodies, BODY_READINGS),
        (deformables(world), DEFORMABLE_READINGS),
    ):
        values += [getattr(handle, name) for handle in handles for name in names.split()]
    for joint in world.joints:
        values += [joint.kind, joint.collide, *(body and body.position for body in joint.bodies)]
        if joint.kind == "hinge":
            values += [joint.limits, joint.motor_speed, joint.angle]
    digest = hashlib.sha1()
    for value in values:
        array = np.asarray(value)
        assert array.dtype.kind != "f" or np.isfinite(array).all(), "a value is not finite"
        digest.update(repr(value).encode() if array.dtype.kind == "O" else array.tobytes())
    return census(world), digest.hexdigest()


def deformables(world):
    return [item for bars in KINDS for item in bars.listed(world)]


def census(world):
    return len(world.cloths), len(world.bodies), len(world.joints), len(deformables(world))


def future(world):
    """The contents after two more steps, which show the changes that cannot be read."""
    world.step(DT)
    world.step(DT)
    return contents(world)


def do_nothing(frame):
    pass


class Walk:
    """One world. Each `choose_` method returns an action that can be repeated after a restore, or None."""

    def __init__(self, device, rng, fabrics):
        self.rng, self.fabrics = rng, fabrics
        self.world = treadle.World(device, workers=rng.choice([0, 1]), checkpoint_interval=2 * DT)
        self.tasks, self.task_count = {}, 0
        self.earlier = self.world.snapshot()

    def point(self):
        return self.rng.uniform(-0.6, 0.6), self.rng.uniform(0.2, 1.0), self.rng.uniform(-0.6, 0.6)

    def shape(self):
        return self.rng.choice(
            [treadle.Sphere(0.15), treadle.Box((0.1, 0.15, 0.2)), treadle.Capsule(0.1, 0.1)]
        )

    def any(self, handles, kind=object):
        handles = [handle for handle in handles if isinstance(handle, kind)]
        return self.rng.choice(handles) if handles else None

    def setting(self, handle, **values):
        return None if handle is None else partial(setattr, handle, *self.rng.choice(list(values.items())))

    def removal(self, handles, least):
        return partial(self.world.remove, self.any(handles)) if len(handles) >= least else None

    def choose_add_cloth(self):
        if len(self.world.cloths) < 3:
            settings = {"origin": self.point(), "pushes_bodies": self.rng.random() < 0.5}
            return partial(self.world.add_cloth, self.any(self.fabrics), **settings)
        return None

    def choose_add_cloths(self):
        if len(self.world.cloths) < 3:
            origins = [self.point() for _ in range(self.rng.randint(2, 5))]
            return partial(self.world.add_cloths, self.any(self.fabrics), len(origins), origin=origins)
        return None

    def choose_add_body(self):
        if len(self.world.bodies) < 5:
            return partial(self.world.add_body, self.shape(), self.point(), friction=self.rng.random())
        return None

    def choose_add_bodies(self):
        if len(self.world.bodies) < 5:
            positions = [self.point() for _ in range(self.rng.randint(2, 9))]
            return partial(self.world.add_bodies, self.shape(), positions)
        return None

    def choose_add_joint(self):
        a, b = (self.any(self.world.bodies, treadle.Body) for _ in range(2))
        if a is None or len(self.world.joints) >= 4:
            return None
        kind = self.rng.choice(["ball", "hinge", "hinge", "fixed", "distance"])
        settings = {"hinge": {"axis": (0, 0, 1)}, "distance": {"other_anchor": self.point()}}.get(kind, {})
        return partial(self.world.add_joint, kind, a, None if a == b else b, anchor=self.point(), **settings)

    def choose_add_deformable(self):
        if len(deformables(self.world)) < 2:
            return partial(self.any(KINDS).add, self.world, self.point(), pinned=[0], velocities=self.point())
        return None

    def choose_remove_deformable(self):
        return self.removal(deformables(self.world), 2)

    def choose_set_deformable(self):
        item, share = self.any(deformables(self.world)), self.rng.uniform(0.1, 1)
        if item and share < 0.4:
            body = self.any(self.world.bodies, treadle.Body)
            return partial(item.attach, body, [1]) if body and share < 0.3 else item.reset
        pinned = [self.rng.randrange(8)]
        return item and self.setting(
            item, friction=share, pinned=pinned, positions=item.positions + 0.01 * share
        )

    def choose_remove_cloth(self):
        return self.removal(self.world.cloths, 2)

    def choose_remove_body(self):
        return self.removal(self.world.bodies, 3)

    def choose_remove_joint(self):
        return self.removal(self.world.joints, 2)

    def choose_set_cloth(self):
        cloth, share = self.any(self.world.cloths), self.rng.uniform(0.1, 1)
        return cloth and self.setting(
            cloth,
            friction=share,
            frequency=self.rng.choice([60, 120, 240]),
            mass=share,
            origin=self.point(),
            wind=self.point(),
            drag=share,
            spheres=[(*self.point(), 0.1) for _ in range(self.rng.randint(1, 3))],
            pinned=np.arange(len(cloth.fabric.vertices)) < self.rng.randint(1, 4),
            positions=cloth.positions + 0.01 * share,
        )

    def choose_set_body(self):
        body, share = self.any(self.world.bodies), self.rng.uniform(0.1, 1)
        return body and self.setting(
            body,
            friction=share,
            mass=10 * share,
            kind=self.rng.choice(["dynamic", "dynamic", "kinematic", "static"]),
            positions=body.positions + 0.01 * share,
            velocities=self.point(),
        )

    def choose_set_joint(self):
        hinge = self.any(joint for joint in self.world.joints if joint.kind == "hinge")
        share = self.rng.uniform(0.1, 1)
        return self.setting(hinge, limits=(-share, share), motor_speed=share, collide=share < 0.5)

    def choose_set_world(self):
        return self.setting(
            self.world,
            gravity=(0, -self.rng.uniform(1, 10), 0),
            wind=self.point(),
            cloth_collision_distance=self.rng.choice([0, 0.02]),
            rigid_frequency=self.rng.choice([120, 240]),
        )

    def choose_pin_to(self):
        cloth = self.any(self.world.cloths, treadle.Cloth)
        return cloth and partial(cloth.pin_to, self.any(self.world.bodies, treadle.Body))

    def choose_impulse(self):
        body = self.any(self.world.bodies)
        return body and partial(body.apply_impulse, self.point(), self.rng.choice([None, self.point()]))

    def choose_add_task(self):
        if len(self.tasks) >= 3:
            return None
        self.task_count += 1
        name = f"task {self.task_count}"
        return lambda: self.tasks.update({name: self.world.add_task(name, do_nothing, "cloth.end_frame")})

    def choose_remove_task(self):
        return self.removal(list(self.tasks.values()), 1)

    def choose_step(self):
        return partial(self.world.step, DT)

    def choose_snapshot(self):
        return self.world.snapshot

    def choose_restore(self):
        return partial(self.world.restore, self.earlier)

    def task_names(self, world):
        world.step(DT)
        return {name for name in world.frame_graph() if name.startswith("task ")}

    def forget_removed_tasks(self, action):
        if action == "remove_task":
            self.tasks = {
                name: self.tasks[name] for name in sorted(self.tasks.keys() & self.task_names(self.world))
            }

    def check_tasks(self):
        """The world runs, pickles and can remove the same tasks."""
        running = self.task_names(self.world)
        with pickle.loads(pickle.dumps(self.world)) as twin:
            assert self.task_names(twin) == running, "a pickle has other tasks than the world"
        for name in self.tasks.keys() - running:
            with suppress(ValueError):
                self.world.remove(self.tasks.pop(name))
                raise AssertionError("a task that does not run could be removed")

    def check(self, name, action, before, in_flight, path):
        world = self.world
        seen = contents(world) if not in_flight else census(world), future(world)
        after = world.snapshot()
        expected = future(world)
        world.restore(after)
        assert future(world) == expected, "a snapshot does not replay"
        world.save(path)
        with treadle.World.load(path, "cpu", workers=0) as loaded:
            loaded.step(DT)
            assert contents(loaded)[0] == census(world), "a saved world has other contents"
        if name.endswith("task"):
            self.check_tasks()
        elif name == "step" or (name == "snapshot" and in_flight):
            # One solver may finish an interrupted frame while another skips it.
            world.restore(before)
            assert census(world) == expected[0], "a step changed what the world holds"
        else:
            assert seen in self.outcomes(action, before, in_flight), "the edit landed in part"
        world.restore(after)

    def outcomes(self, action, before, in_flight):
        """What the world shows after the whole action, and without it."""
        for lands in (False, True):
            self.world.restore(before)
            if in_flight:
                self.world.simulate(DT)
            if lands:
                action()
            yield contents(self.world) if not in_flight else census(self.world), future(self.world)


ACTIONS = [name.removeprefix("choose_") for name in vars(Walk) if name.startswith("choose_")]


def interrupt_worlds(device, count, seed=0, targets=ACTIONS, verbose=False):
    """Yields None for each interrupt that did no harm, and a description of each that did."""
    with treadle.World(device) as world:  # A first compilation takes long enough to pass for a hang.
        world.add_cloth(treadle.Fabric.grid(2, 2))
        world.add_plane()
    rng = random.Random(seed)
    interrupter = Interrupter(rng)
    fabrics = [treadle.Fabric.grid(side, side, 0.4, pinned="left") for side in (4, 5)]
    # Another thread makes the checks, since a reentrant lock that was left held would let this one in.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as checker:
        walk, left = None, 0
        while count:
            if not left:
                walk, left = Walk(device, rng, fabrics), INTERRUPTS_FOR_EACH_WORLD
            name = rng.choice([*ACTIONS, "step", "step", "step"])
            if (action := getattr(walk, f"choose_{name}")()) is None:
                continue
            if name not in targets:
                action()
                walk.forget_removed_tasks(name)
                continue
            before = walk.world.snapshot()
            if in_flight := name != "restore" and rng.random() < 0.25:
                walk.world.simulate(DT)
            hit, error = interrupter.fire_during(name, action)
            if not hit:
                walk.forget_removed_tasks(name)
                continue
            if verbose:
                print(f"checking {name} at {interrupter.place()}", flush=True)
            fault, broken = interrupter.fault(error), False
            try:
                arguments = name, action, before, in_flight, Path(folder, "world.treadle")
                checker.submit(walk.check, *arguments).result()
            except Exception as failure:
                fault, broken = f"{fault + ', and ' if fault else ''}{failure!r}", True
            yield fault and f"{name}: {fault} at {interrupter.place()}"
            count, left = count - 1, 0 if broken else left - 1
            walk.earlier = before if rng.random() < 0.3 else walk.earlier
            if not (broken or (left and count)):
                walk.world.close()
    faulthandler.cancel_dump_traceback_later()


def main(arguments=None):
    parser = argparse.ArgumentParser()
    parser.add_argument("device")
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", dest="targets", nargs="+", choices=ACTIONS, default=ACTIONS)
    parser.add_argument("--verbose", action="store_true", help="print each interrupt, to place a crash")
    options = parser.parse_args(arguments)
    faulthandler.enable()
    faults = 0
    for fault in filter(None, interrupt_worlds(**vars(options))):
        faults += 1
        print(fault, flush=True)
    print(f"{options.count} interrupts, {faults} faults")


if __name__ == "__main__":
    main()
