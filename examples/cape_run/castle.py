"""The masonry, and the cloth that hangs from it. The course runs along z."""

import numpy as np

import treadle

TOP = 3.6  # m, the height of the terrace and the tower
STEPS, TREAD = 18, 0.32
STAIRS, DOOR, CURTAINS, BRIDGE, TOWER, FINISH = 7.0, 17.0, 21.0, 23.0, 31.0, 72.0  # where each starts
WIND = np.array([-4.5, 0, -1])  # m/s at the flags; it is gentler lower down


def block(world, xs, ys, zs, paint="stone"):
    """A static box between two values on each axis."""
    ends = np.array([xs, ys, zs], float)
    half = np.ptp(ends, axis=1) / 2
    return world.add_body(treadle.Box(half), ends.mean(axis=1), kind="static", user_data=paint)


def add_gateway(world, z, floor, opening, width, tall):
    """A wall with battlements. `opening` and `width` are measured from its middle."""
    zs, top = (z, z + 0.5), floor + tall + 0.7
    for side in (-1, 1):
        block(world, (side * opening, side * width), (floor, floor + tall), zs)
    block(world, (-width, width), (floor + tall, top), zs)
    block(world, (-width - 0.1, width + 0.1), (top, top + 0.15), (z - 0.1, z + 0.6), "coping")
    for x in np.linspace(0.3 - width, width - 0.3, round(2 * width)):
        block(world, (x - 0.3, x + 0.3), (top + 0.15, top + 0.6), zs)


def add_castle(world):
    terrace = STAIRS + STEPS * TREAD
    for step in range(STEPS):
        zs, top = STAIRS + TREAD * np.array([step, step + 1]), TOP * (step + 1) / STEPS
        block(world, (-1.5, 1.5), (-1, top), zs, "coping")
        if step % 3 == 0:
            for side in (-1, 1):
                block(world, (1.5 * side, 1.9 * side), (-1, top + 0.8), (zs[0], zs[0] + 3 * TREAD))
    for half, zs in ((3.5, (terrace, BRIDGE)), (2.2, (TOWER, TOWER + 4))):
        block(world, (-half, half), (-1.5, TOP), zs)
        for side in (-1, 1):
            xs = side * (half - 0.35), side * (half + 0.1)
            block(world, xs, (TOP - 0.2, TOP + 0.5), zs, "coping")
    block(world, (-0.45, 0.45), (TOP - 0.08, TOP + 0.04), (TOWER + 3, TOWER + 5.5), "plank")
    add_gateway(world, DOOR, TOP, 1.1, 3.5, 2.9)
    add_gateway(world, CURTAINS, TOP, 1.3, 2.0, 2.9)
    add_gateway(world, FINISH, 0, 3.6, 4.8, 4.0)


def add_curtains(world):
    """Each is gathered into pleats, which give it the slack to part."""
    sheet = treadle.Fabric.grid(19, 22, size=(1.22, 2.7), plane="xy")
    pleated = sheet.vertices + 0.05 * np.sin(23 * sheet.vertices[:, :1]) * (0, 0, 1)
    fabric = treadle.Fabric.from_mesh(pleated, sheet.triangles, pinned="top")
    origins = [(x, TOP + 1.52, CURTAINS + 0.25) for x in (-0.63, 0.63)]
    return world.add_cloths(
        fabric,
        2,
        origin=origins,
        areal_density=0.5,
        friction=0.05,
        thickness=0.03,
        wind=0.15 * WIND,
        gusts=0.8,
    )


def add_flags(world):
    feet = [(2.6, 0, STAIRS), (3.2, TOP + 3.7, DOOR + 0.25), (2, TOP, TOWER + 3.7), (4.5, 4.8, FINISH + 0.25)]
    feet = np.array([(side * x, y, z) for x, y, z in feet for side in (-1, 1)])
    for foot in feet:
        world.add_body(treadle.Cylinder(0.035, 1.5), foot + (0, 1.5, 0), kind="static", user_data="timber")
    sheet = treadle.Fabric.grid(13, 9, size=(1.1, 0.7), plane="xy")
    flag = treadle.Fabric.from_mesh(sheet.vertices + (-0.59, 2.6, 0), sheet.triangles, pinned="right")
    return world.add_cloths(flag, len(feet), origin=feet, wind=WIND, gusts=0.6, lift=0.5, collision_mask=0)
