"""A curtain in a game loop: a ball rolls through it while the game's own code runs beside the physics."""

import math

import treadle

DT = 1 / 60


def ball_at(seconds: float) -> tuple[float, float, float, float]:
    return 0.0, -0.6, -math.cos(seconds), 0.3


with treadle.World() as world:
    fabric = treadle.Fabric.grid(40, 40, size=2.0, pinned="top", plane="xy")
    curtain = world.add_cloth(fabric, spheres=[ball_at(0)], friction=0.2)

    for tick in range(1, 181):
        frame = world.simulate(DT)
        curtain.spheres = [ball_at(tick * DT)]  # applies to the next frame, so it need not wait
        frame.wait()
        if tick % 30 == 0:
            # A renderer would upload curtain.positions here, and draw fabric.triangles.
            print(f"{tick * DT:.1f} s on {world.device}: pushed {curtain.bounds[1, 2]:.2f} m forwards")
