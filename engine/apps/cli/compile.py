"""Compile the GPU's kernels now, for this machine or to ship with a game."""

from argparse import ArgumentParser, Namespace

from treadle.cuda.cache import SHIPPED, cache_folder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "architectures",
        nargs="*",
        metavar="ARCHITECTURE",
        help="such as sm_86 (default: this GPU's, or with --ship every GeForce's)",
    )
    parser.add_argument(
        "--ship", action="store_true", help="put them in the package, where PyInstaller finds them"
    )
    parser.set_defaults(command=compile_now)


def compile_now(options: Namespace) -> None:
    from treadle.device.gpu.sources import compile_kernels

    names = compile_kernels([name.lower() for name in options.architectures] or None, ship=options.ship)
    print(f"the kernels for {', '.join(names)} are in {SHIPPED if options.ship else cache_folder()}")
