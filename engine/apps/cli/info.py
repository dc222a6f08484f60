"""Show the devices, and why the GPU is not used if it is not."""

from argparse import ArgumentParser, Namespace
from importlib.metadata import version

from treadle.base.errors import DeviceError
from treadle.device.opening import describe_cpu, describe_gpu
from treadle.world import World


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=show)


def show(options: Namespace) -> None:
    print(f"treadle {version('treadle')}")
    print(f"cpu:  {describe_cpu()}")
    try:
        with World("cuda") as world:
            gpu, chosen = describe_gpu(), world.device
    except DeviceError as error:
        reason = error.__cause__ if isinstance(error.__cause__, DeviceError) else error
        gpu, chosen = f"not usable: {reason}", "cpu"
    print(f"gpu:  {gpu}")
    print(f"auto: {chosen}")
