"""Today's API offers all that released.txt lists. A release adds to that file, and removes nothing."""

import ast
from pathlib import Path

import pytest

from contract.surface import describe

RELEASED = Path(__file__).with_name("released.txt").read_text(encoding="utf-8").splitlines()


def parse(line):
    """A subject, and either a set of words or the arguments of a signature."""
    subject, bracket, parameters = line.partition("(")
    if bracket and ": " not in subject:
        return subject, ast.parse(f"def f({parameters}: ...").body[0].args
    subject, _, words = line.partition(": ")
    return subject, set(words.split())


def defaults(arguments):
    """By name; None where the argument is required."""
    positional = arguments.posonlyargs + arguments.args
    values = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    pairs = zip(positional + arguments.kwonlyargs, values, strict=True)
    return {parameter.arg: value and ast.unparse(value) for parameter, value in pairs}


def accepts_the_same_calls(old, new):
    def names(*lists):
        return [parameter.arg for parameters in lists for parameter in parameters]

    before, after = defaults(old), defaults(new)
    positional = names(old.posonlyargs, old.args)
    return (
        names(new.posonlyargs, new.args)[: len(positional)] == positional
        and set(names(old.args, old.kwonlyargs)) <= set(names(new.args, new.kwonlyargs))
        and all(after[name] == default for name, default in before.items() if default)
        and all(default for name, default in after.items() if name not in before)
        and bool(new.vararg or not old.vararg)
        and bool(new.kwarg or not old.kwarg)
    )


def broken(released, current):
    today = dict(map(parse, current))
    for line in released:
        subject, old = parse(line)
        if isinstance(old, set):
            if missing := old - today.get(subject, set()):
                yield f"{subject}: lost {' '.join(sorted(missing))}"
        elif subject not in today:
            yield f"{line} is gone"
        elif not accepts_the_same_calls(old, today[subject]):
            yield f"{line} became ({ast.unparse(today[subject])})"


def test_all_that_was_released_is_still_offered():
    assert len(RELEASED) > 300
    problems = list(broken(RELEASED, describe()))
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize(
    ("now", "compatible"),
    [
        ("f(a, b=1, *, c=2, **rest)", True),
        ("f(a=0, b=1, c=2, d=3, **others)", True),
        ("g(a, b=1, *, c=2, **rest)", False),
        ("f(x, b=1, *, c=2, **rest)", False),
        ("f(a, /, b=1, *, c=2, **rest)", False),
        ("f(a, d=0, b=1, *, c=2, **rest)", False),
        ("f(a, *, b=1, c=2, **rest)", False),
        ("f(a, b=5, *, c=2, **rest)", False),
        ("f(a, b=1, *, c, **rest)", False),
        ("f(a, b=1, *, c=2, d, **rest)", False),
        ("f(a, b=1, *, c=2)", False),
    ],
)
def test_only_compatible_changes_of_a_signature_pass(now, compatible):
    assert any(broken(["f(a, b=1, *, c=2, **rest)"], [now])) != compatible


def test_a_lost_word_is_named():
    assert list(broken(["A sets: x y"], ["A sets: y z"])) == ["A sets: lost x"]
