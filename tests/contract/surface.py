"""Describes the public API as lines of text. Run as a script, it prints those of the installed release.

A line is a signature, or `subject verb: word word ...`.
"""

import argparse
import inspect
import runpy
from contextlib import suppress
from functools import partial
from unittest import mock

import treadle
from reference import has_constructor, members, public_objects
from treadle import Box, Fabric, World

JOINT_OPTIONS = {"anchor": (0, 1, 0), "other_anchor": (0, 2, 0), "axis": (0, 0, 1), "limits": (0.5, 1)}
NEEDED = {
    "ball": {"anchor": (0, 1, 0)},
    "hinge": {"anchor": (0, 1, 0), "axis": (0, 0, 1)},
    "fixed": {},
    "distance": {"other_anchor": (0, 2, 0)},
}


class Text(str):
    __repr__ = str.__str__


def signature(function, skip_self=False):
    def bare(parameter):
        default = parameter.default
        if default is not parameter.empty and repr(default).startswith("<"):
            default = Text(getattr(default, "__name__", "..."))
        return parameter.replace(annotation=parameter.empty, default=default)

    return inspect.Signature(map(bare, list(inspect.signature(function).parameters.values())[skip_self:]))


def accepts(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def value_of(sample, name):
    """Some settings of a batch take only one value for all."""
    return getattr(sample[0] if hasattr(sample, "__len__") and hasattr(sample[0], name) else sample, name)


def set_again(sample, name):
    """A joint has only the settings of its kind."""
    setattr(sample, name, value_of(sample, name))


def samples(world):
    """Only an instance shows whether a descriptor accepts a value."""
    fabric = Fabric.grid(3, 3, pinned="back")
    return [
        world,
        world.colliders,
        world.add_cloth(fabric),
        world.add_cloths(fabric, 2),
        world.add_body(Box(0.1)),
        world.add_bodies(Box(0.1), [(1, 0, 0), (2, 0, 0)]),
        world.add_joint("hinge", world.bodies[0], **NEEDED["hinge"]),
        treadle.cuda.debug,
    ]


def class_lines(title, cls, sample):
    public = set(public_objects().values())
    bases = [base for base in cls.__mro__[1:-1] if base in public or "treadle" not in base.__module__]
    yield f"{title} is: {' '.join(['class', *(base.__name__ for base in bases)])}"
    if has_constructor(title, cls):
        yield f"{title}{signature(cls)}"
    readable, settable = [], []
    for name, member in members(cls).items():
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield f"{title}.{name}{signature(getattr(cls, name), inspect.isfunction(member))}"
            continue
        readable.append(name)
        if getattr(member, "fset", None) if sample is None else accepts(set_again, sample, name):
            settable.append(name)
    yield f"{title} gets: {' '.join(readable)}"
    yield f"{title} sets: {' '.join(settable)}"


def keyword_lines(world, cloth, cloths, body, bodies, joint):
    def line(title, call, values):
        return f"treadle.World.{title} takes: " + " ".join(
            name for name, value in values.items() if accepts(call, **{name: value})
        )

    def values(sample):
        return {
            name: value_of(sample, name) for name in members(type(sample)) if accepts(value_of, sample, name)
        }

    yield line("add_cloth", partial(world.add_cloth, cloth.fabric), values(cloth))
    yield line("add_cloths", partial(world.add_cloths, cloth.fabric, 2), values(cloths))
    yield line("add_body", partial(world.add_body, body.shape), values(body))
    yield line("add_bodies", partial(world.add_bodies, body.shape, bodies.positions), values(body))
    yield line("add_plane", world.add_plane, {**values(body), "kind": "static"})
    for kind, needed in NEEDED.items():
        yield line(
            f"add_joint[{kind}]",
            partial(world.add_joint, kind, body, **needed),
            values(joint) | JOINT_OPTIONS,
        )


def command_lines(parser):
    for action in parser._actions:
        if action.nargs == argparse.PARSER:
            for command in action.choices.values():
                yield from command_lines(command)
        elif action.dest != "help":
            words = [f"nargs={action.nargs}", f"default={action.default}", *(action.choices or ())]
            for flag in action.option_strings or [action.dest]:
                yield f"{parser.prog} {flag} has: {' '.join(words)}"


def top_parser():
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse_args,
        suppress(SystemExit),
    ):
        runpy.run_module("treadle", run_name="__main__")
    return parse_args.call_args.args[0]


def describe():
    lines = []
    with World("cpu", workers=0) as world:
        instances = samples(world)
        by_class = {type(instance): instance for instance in instances}
        for title, value in public_objects().items():
            if inspect.isclass(value):
                lines += class_lines(title, value, by_class.get(value))
            else:
                lines.append(f"{title}{signature(value)}")
        lines += keyword_lines(world, *instances[2:-1])
    return [line for line in [*lines, *command_lines(top_parser())] if not line.endswith(": ")]


if __name__ == "__main__":
    print(*describe(), sep="\n")
