"""Fires real signals at random moments of a random walk through a world, and checks the world after each.

    PYTHONPATH=tests python -m support.interrupts DEVICE COUNT [SEED] [ACTION ...]

prints a line for each fault and then the totals. A crash or a hang ends the process with a stack dump.
"""

import ast
import dis
import faulthandler
import hashlib
import pickle
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from types import CodeType

import numpy as np

import treadle

DT = 1 / 60
SECONDS_BEFORE_A_HANG = 60
INTERRUPTS_FOR_EACH_WORLD = 25
SHARE_OF_SIGINTS = 0.1


class Interrupter:
    """Raises `KeyboardInterrupt` on the main thread, from a timer's SIGALRM or from another thread's SIGINT."""

    def __init__(self, rng):
        self.rng, self.durations = rng, defaultdict(lambda: deque([2e-4], 8))
        self.stack = None  # Where the last signal landed, as (file, line, function), innermost first.
        self.in_finalizer = False
        self._delays, self._rearm_at = SimpleQueue(), 0
        threading.Thread(target=self._press_ctrl_c, daemon=True).start()
        sys.setswitchinterval(1e-4)  # So that the thread need not wait for a call that blocks.
        sys.unraisablehook = self._note_unraisable
        for number in (signal.SIGALRM, signal.SIGINT):
            signal.signal(number, self._interrupt)

    def time(self, name, action):
        start = time.perf_counter()
        action()
        self.durations[name].append(time.perf_counter() - start)

    def fire_during(self, name, action):
        """Returns whether the signal came before `action` ended, and what `action` raised, if anything."""
        if time.monotonic() > self._rearm_at:  # Seldom, because it starts a thread.
            faulthandler.dump_traceback_later(SECONDS_BEFORE_A_HANG, exit=True)
            self._rearm_at = time.monotonic() + 1
        delay = 1e-6 + self.rng.random() * self.rng.choice(self.durations[name])
        self.stack, self.in_finalizer, missed = None, False, False
        try:
            if self.rng.random() < SHARE_OF_SIGINTS:
                self._delays.put(delay)
            else:
                signal.setitimer(signal.ITIMER_REAL, delay)
            self.time(name, action)
            missed = self.stack is None
            self._await_signal()
        except BaseException as error:
            if self.stack is None:
                raise
            return not missed and any("treadle" in module for module, *_ in self.stack), error
        return not missed, None

    def fault(self, error):
        """What is wrong with the way that the interrupt surfaced. Python prints one that lands in a finalizer."""
        if error is None:
            return None if self.in_finalizer else "the interrupt was swallowed"
        return None if type(error) is KeyboardInterrupt else f"the interrupt surfaced as {error!r}"

    def place(self):
        return " < ".join(f"{module}:{line} {function}" for module, line, function in self.stack[:-3])

    def _await_signal(self):
        while self.stack is None:
            time.sleep(2e-5)

    def _interrupt(self, number, frame):
        self.stack = []
        for caller, line in traceback.walk_stack(frame):
            self.stack.append((caller.f_globals.get("__name__", ""), line, caller.f_code.co_name))
        raise KeyboardInterrupt

    def _press_ctrl_c(self):
        while True:
            time.sleep(self._delays.get())
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def _note_unraisable(self, unraisable):
        if unraisable.exc_type is KeyboardInterrupt:
            self.in_finalizer = True
        else:
            sys.__unraisablehook__(unraisable)


def unprotected_jumps(code):
    handlers = dis.Bytecode(code).exception_entries
    for step in dis.get_instructions(code):
        covered = any(handler.start <= step.offset < handler.end for handler in handlers)
        if step.opname == "JUMP_BACKWARD" and not covered:
            yield code, step.positions.lineno or 0
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from unprotected_jumps(constant)


def loops_that_escape(path):
    """The lines at which an interrupt would skip an enclosing `with` or `try`, on this version of Python."""
    tree = ast.parse(path.read_text())
    loops = [
        (block, node)
        for block in ast.walk(tree)
        if isinstance(block, ast.With | ast.Try)
        for statement in block.body
        for node in ast.walk(statement)
        if isinstance(node, ast.For | ast.While) or hasattr(node, "generators")
    ]
    return [
        f"{path}:{line}"
        for code, line in unprotected_jumps(compile(tree, path, "exec"))
        if any(
            code.co_firstlineno < block.lineno and loop.lineno <= line <= loop.end_lineno
            for block, loop in loops
        )
    ]


CLOTH_READINGS = "positions velocities normals friction frequency mass origin pinned spheres wind drag"
BODY_READINGS = "positions rotations velocities angular_velocities mass density friction kind"
WORLD_READINGS = "gravity wind cloth_collision_distance rigid_frequency"


def contents(world):
    """A digest of what the world and each listed handle read, which must all be finite."""
    values = [getattr(world, name) for name in WORLD_READINGS.split()]
    for handles, names in ((world.cloths, CLOTH_READINGS), (world.bodies, BODY_READINGS)):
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


def census(world):
    return len(world.cloths), len(world.bodies), len(world.joints)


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

    def check_tasks(self):
        """The world runs, pickles and can remove the same tasks."""
        running = self.task_names(self.world)
        with pickle.loads(pickle.dumps(self.world)) as twin:
            assert self.task_names(twin) == running, "a pickle has other tasks than the world"
        for name in self.tasks.keys() - running:
            with suppress(ValueError):
                self.world.remove(self.tasks.pop(name))
                raise AssertionError("a task that does not run could be removed")

    def check(self, name, action, before, in_flight, timed, path):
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
        elif name == "step":  # One solver may finish an interrupted frame while another skips it.
            world.restore(before)
            assert census(world) == expected[0], "a step changed what the world holds"
        else:
            assert seen in self.outcomes(action, before, in_flight, timed), "the edit landed in part"
        world.restore(after)

    def outcomes(self, action, before, in_flight, timed):
        """What the world shows after the whole action, and without it."""
        for lands in (False, True):
            self.world.restore(before)
            if in_flight:
                self.world.simulate(DT)
            if lands:
                timed(action)
            yield contents(self.world) if not in_flight else census(self.world), future(self.world)


ACTIONS = [name.removeprefix("choose_") for name in vars(Walk) if name.startswith("choose_")]


def interrupt_worlds(device, count, seed=0, targets=ACTIONS):
    """Yields None for each interrupt that did no harm, and a description of each that did."""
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
                continue
            before = walk.world.snapshot()
            if in_flight := rng.random() < 0.25:
                walk.world.simulate(DT)
            hit, error = interrupter.fire_during(name, action)
            if not hit:
                if name == "remove_task":
                    walk.check_tasks()
                continue
            fault, timed = interrupter.fault(error), partial(interrupter.time, name)
            try:
                arguments = name, action, before, in_flight, timed, Path(folder, "world.treadle")
                checker.submit(walk.check, *arguments).result()
            except Exception as failure:
                fault, left = f"{fault + ', and ' if fault else ''}{failure!r}", 1
            yield fault and f"{name}: {fault} at {interrupter.place()}"
            count, left = count - 1, left - 1
            walk.earlier = before if rng.random() < 0.3 else walk.earlier
            if not (left and count):
                walk.world.close()
    faulthandler.cancel_dump_traceback_later()


def main(device, count, seed=0, *targets):
    faulthandler.enable()
    faults = 0
    for fault in interrupt_worlds(device, int(count), int(seed), targets or ACTIONS):
        if fault:
            faults += 1
            print(fault, flush=True)
    print(f"{count} interrupts, {faults} faults")


if __name__ == "__main__":
    main(*sys.argv[1:])
