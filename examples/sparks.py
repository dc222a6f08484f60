"""Your own solver, with its own CUDA kernel, between the same gates as the cloth. Needs a GPU."""

from pathlib import Path

import numpy as np

import treadle
from treadle.cuda import Context, DeviceArray, Module, Stopwatch
from treadle.tasks import Fence, Solver


class Sparks(Solver):
    def __init__(self, context: Context, count: int) -> None:
        super().__init__("sparks")
        self.stream = context.solver_stream()  # its own, so that it overlaps the cloth
        self.stopwatch = Stopwatch(self.stream, "sparks")
        velocities = np.random.default_rng(0).normal((0, 4, 0), 1, (count, 3)).astype(np.float32)
        self.positions = DeviceArray.from_numpy(self.stream, np.zeros_like(velocities))
        self.velocities = DeviceArray.from_numpy(self.stream, velocities)
        kernel = Module.compile(context, Path(__file__).with_name("sparks.cu")).kernel("move_sparks")
        arguments = self.positions.buffer, self.velocities.buffer, count, 0.0
        self.move = kernel.prepare(self.stream, *arguments, threads=count)
        self.seconds = 0.0

    def begin_frame(self, dt: float) -> None:
        self.move.argument(3)[...] = dt

    def launch(self, dt: float) -> Fence:
        self.stopwatch.start()
        self.move()
        return self.stopwatch.stop()  # holds dispatcher.post_launch until the GPU gets there

    def end_frame(self, dt: float) -> None:
        self.seconds += dt

    def migrate(self, world: treadle.World) -> None:
        world.remove(self)  # if the GPU fails, the game goes on without sparks


with treadle.World("cuda") as world:
    world.add_cloth(treadle.Fabric.grid(32, 32, pinned="back"))
    sparks = Sparks(world.cuda_context, 100_000)
    world.add_solver(sparks)
    for _ in range(24):
        world.step(1 / 60)

    print(f"after {sparks.seconds:.1f} s the sparks are {sparks.positions.numpy()[:, 1].mean():.2f} m up")
    print("launched together:", *sorted(world.frame_graph().successors("dispatcher.pre_launch")))
