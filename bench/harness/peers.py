"""The standard scenes in other engines, each with its own model, on one thread."""

from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from treadle.apps import scenes
from treadle.apps.scenes.measuring import strain_summary

SIDE = 32
SPACING = 1 / (SIDE - 1)
PINS = range(0, SIDE**2, SIDE)  # both engines number a grid by columns
((*CENTRE, RADIUS),) = scenes.CAPE["spheres"]
GRAVITY = (0, -9.81, 0)
RAPIER_SOFTNESS = (300, 1)  # Hz and damping ratio: the default stretches by 8%, and is no faster
MUJOCO_CAPE_STEPS = 5  # as many as ours: in one step it stretches by 18%


class Rival(NamedTuple):
    step: Callable[[], object]
    quality: Callable[[], dict]


def grid_strain(positions):
    grid = np.reshape(positions, (SIDE, SIDE, 3))
    lengths = [np.linalg.norm(np.diff(grid, axis=axis), axis=-1).ravel() for axis in (0, 1)]
    return strain_summary(np.concatenate(lengths) / SPACING - 1)


def rapier_world(gravity=GRAVITY):
    import rapier3d

    world = rapier3d.PhysicsWorld(gravity=gravity)
    world.set_num_threads(1)
    return world


def rapier_cape():
    from rapier3d import Collider, SoftBody

    world = rapier_world()
    world.add_collider(Collider.ball(RADIUS).translation(tuple(CENTRE)).friction(0))
    grid = SoftBody.cloth((-0.5, 0, -0.5), (SPACING, 0, 0), (0, 0, SPACING), SIDE, SIDE)
    cape = world.add_soft_body(grid.pinned_particles(list(PINS)).softness(RAPIER_SOFTNESS).can_sleep(False))
    return Rival(world.step, lambda: grid_strain(world.soft_bodies[cape].particle_positions))


def rapier_pile(positions):
    from rapier3d import Collider, RigidBody

    world = rapier_world()
    world.add_collider(Collider.halfspace((0, 1, 0)).friction(0.5))
    boxes = [
        world.add_body(
            RigidBody.dynamic().translation(position).can_sleep(False),
            [Collider.cuboid(0.5, 0.5, 0.5).density(1000).friction(0.5)],
        )
        for position in map(tuple, positions.tolist())
    ]
    return Rival(world.step, lambda: {"top": max(world.rigid_bodies[box].translation.y for box in boxes)})


def words(numbers):
    return " ".join(map(str, numbers))


def mujoco_rival(bodies, steps, quality):
    """Its world has z up. CG is its solver for large scenes."""
    import mujoco

    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <size memory="500M"/>
          <option timestep="{scenes.FRAME_DT / steps}" solver="CG" tolerance="1e-6"/>
          <default><geom friction="0.5"/></default>
          <worldbody>{bodies}</worldbody>
        </mujoco>""")
    data = mujoco.MjData(model)
    return Rival(lambda: mujoco.mj_step(model, data, steps), lambda: quality(data))


def mujoco_cape():
    x, y, z = CENTRE
    bodies = f"""
        <geom type="sphere" size="{RADIUS}" pos="{x} {z} {y}" condim="1"/>
        <flexcomp name="cape" type="grid" dim="2" count="{SIDE} {SIDE} 1" spacing="{words([SPACING] * 3)}"
                  radius="0.001" mass="1">
          <edge equality="true"/>
          <contact selfcollide="none" condim="1"/>
          <pin id="{words(PINS)}"/>
        </flexcomp>"""
    return mujoco_rival(bodies, MUJOCO_CAPE_STEPS, lambda data: grid_strain(data.flexvert_xpos))


def mujoco_pile(positions):
    boxes = "".join(
        f'<body pos="{x} {z} {y}"><freejoint/><geom type="box" size="0.5 0.5 0.5"/></body>'
        for x, y, z in positions.tolist()
    )
    ground = '<geom type="plane" size="0 0 1"/>'
    return mujoco_rival(ground + boxes, 1, lambda data: {"top": float(data.xpos[:, 2].max())})


def capes():
    return installed({"rapier3d": rapier_cape, "mujoco": mujoco_cape})


def piles(positions):
    return installed({"rapier3d": rapier_pile, "mujoco": mujoco_pile}, positions)


def installed(builders, *arguments):
    return {package: build(*arguments) for package, build in builders.items() if find_spec(package)}


def versions():
    return {package: version(package) for package in ("rapier3d", "mujoco", "robox3d") if find_spec(package)}
