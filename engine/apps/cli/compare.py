"""Compare two saved profiles by task, stage and count."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from treadle.files.outputs import check_output
from treadle.profiling.profile import Profile


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=compare)
    add = parser.add_argument
    add("before", type=Path, metavar="BEFORE", help="a .profile file, from Profile.save or treadle graph")
    add("after", type=Path, metavar="AFTER", help="another")
    add("--out", type=Path, metavar="FILE", help="a page (.html) that draws the distributions")


def compare(options: Namespace) -> None:
    if options.out is not None:
        check_output("--out", options.out, (".html",))
    comparison = Profile.load(options.before).compare(Profile.load(options.after))
    print(comparison)
    if options.out is not None:
        comparison.save(options.out)
        print(f"\nwrote {options.out}")
