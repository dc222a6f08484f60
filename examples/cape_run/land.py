"""A valley with a river, a road and trees. A body's `user_data` names its paint, or those of its parts."""

import numpy as np

import treadle

MIDDLE, SPACING = 40, 2  # m: where the terrain is centred along z, and the size of its cells
RIVER = 27  # its z


def height(x, z):
    """Level along the course, with hills all round."""
    outside = np.hypot(np.maximum(abs(x) - 10, 0), np.maximum(abs(z - MIDDLE) - 50, 0))
    hills = 16 * (1 - np.exp(-((outside / 30) ** 2)))
    hills *= 1 + 0.3 * np.sin(0.13 * z + 0.1 * x) + 0.2 * np.sin(0.21 * x - 0.07 * z)
    banks = np.clip(abs(z - RIVER - 3 * np.sin(x / 9)) / (5 + outside / 3), 0, 1)
    return -0.8 + (hills + 0.8) * banks**2 * (3 - 2 * banks)


def cone(radius, tall):
    angles = np.linspace(0, 2 * np.pi, 7, endpoint=False)
    return treadle.ConvexHull([(0, tall, 0), *((radius * np.cos(a), 0, radius * np.sin(a)) for a in angles)])


def add_land(world):
    z, x = SPACING * np.mgrid[-45:46, -32:33]
    terrain = treadle.HeightField(height(x, z + MIDDLE), SPACING)
    world.add_body(terrain, (0, 0, MIDDLE), kind="static", friction=0.8, user_data="grass")
    water = treadle.Box((64, 0.3, 14))
    world.add_body(water, (0, -0.6, RIVER), kind="static", sensor=True, user_data="water")

    random = np.random.default_rng(1)
    x, z = random.uniform(7, 42, 150) * random.choice((-1, 1), 150), random.uniform(-20, 110, 150)
    places = np.c_[x, height(x, z) - 0.1, z]
    places = places[places[:, 1] > -0.15]
    boughs = [(cone(1.6 - 0.4 * tier, 2.2 - 0.2 * tier), (0, 1.1 + 1.1 * tier, 0)) for tier in range(3)]
    tree = treadle.Compound([(treadle.Cylinder(0.2, 0.7), (0, 0.6, 0)), *boughs])
    for number, place in enumerate(places):
        if number % 4:
            shape, paint = tree.scaled(random.uniform(0.8, 1.5)), ["timber", "pine", "pine", "leaf"]
        else:
            shape, paint = treadle.ConvexHull(random.uniform(-1, 1, (24, 3)) * (1, 0.7, 1)), "rock"
        world.add_body(shape, place, kind="static", user_data=paint)
