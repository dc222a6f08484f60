"""Sweeps the wind over copies of one world on a Dask cluster. Needs `pip install 'dask[distributed]'`.

Give it a scheduler's address to use your own cluster. With none, it starts two workers on this machine.
"""

import sys

from distributed import Client, LocalCluster

import treadle

WIND_SPEEDS = (0, 2, 4, 8, 16)


def lift_of_the_hem(world: treadle.World, speed: float) -> float:
    """Runs on a worker, which has unpickled a copy of the world for it."""
    with world:
        (banner,) = world.cloths
        hanging = banner.bounds[0, 1]
        world.wind = (0, 0, speed)
        for _ in range(180):
            world.step(1 / 60)
        return float(banner.bounds[0, 1] - hanging)


def sweep(client: Client) -> None:
    # "auto" is settled on each worker, so those that have a GPU use it.
    with treadle.World("auto", workers=1) as world:
        world.add_cloth(treadle.Fabric.grid(16, 16, pinned="top", plane="xy"))
        world.step(0.1)
        futures = [client.submit(lift_of_the_hem, world, speed, pure=False) for speed in WIND_SPEEDS]
        for speed, lift in zip(WIND_SPEEDS, client.gather(futures), strict=True):
            print(f"wind of {speed} m/s lifts the hem by {lift:.3f} m")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        with Client(sys.argv[1]) as client:
            sweep(client)
    else:
        options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(**options) as cluster, Client(cluster) as client:
            sweep(client)
