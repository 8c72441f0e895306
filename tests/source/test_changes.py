"""Seeded property tests: whatever the layout of a call, an edit changes that and nothing else."""

import random

import pytest
from scripted import Script

VALUES = ["1", "'é,)#'", "(2)", "[3, (4)]", "((5) + 6)", "'大小'", "{'k': 7}", "(8,)", "abs(-9)"]
GAPS = [", ", ",", " , ", ",\n    ", ",  # a, (comment)\n    "]


def random_call(rng):
    positional = rng.choices(VALUES, k=rng.randrange(3))
    keywords = {name: rng.choice(VALUES) for name in rng.sample("abcd", rng.randrange(5))}
    parts = [*positional, *(f"{name}{rng.choice(['=', ' = '])}{value}" for name, value in keywords.items())]
    inside = "".join(part + rng.choice(GAPS) for part in parts[:-1]) + "".join(parts[-1:])
    ending = rng.choice(["", ",", ",\n", "  # end\n"]) if parts else ""
    before = rng.choice(["", "ü = 'ü'; ", "# lead\n"])
    script = Script(
        "def f(*args, **kwargs):\n    assert ready\n    return args, kwargs", f"{before}out = f({inside}{ending})"
    )
    script.namespace["ready"] = True
    return script, tuple(map(eval, positional)), {name: eval(value) for name, value in keywords.items()}


def outcome(script, change):
    code = script.code
    fix = code.fix("title", change(code.failing_call("f")))
    script.apply(fix)
    return script.namespace["out"]


@pytest.mark.parametrize("seed", range(4))
def test_setting_and_removing_arguments(seed):
    rng = random.Random(seed)
    for _ in range(100):
        script, positional, keywords = random_call(rng)
        name, doomed = rng.choice("abe"), rng.sample("cd", rng.randrange(3))
        got = outcome(script, lambda call: [call.set_argument(name, "0"), *call.remove_arguments(*doomed)])  # noqa: B023
        assert got == (positional, {key: value for key, value in keywords.items() if key not in doomed} | {name: 0})


@pytest.mark.parametrize("seed", range(2))
def test_wrapping_and_preceding(seed):
    rng = random.Random(seed)
    for _ in range(50):
        script, positional, keywords = random_call(rng)
        got = outcome(script, lambda call: [*call.wrap("[", ", extra]"), call.precede("extra = 1\nextra += 1")])
        assert got == [(positional, keywords), 2]


def test_preceding_a_statement_inside_a_function_keeps_its_indent():
    script = Script("def f(x):\n\tif x:\n\t\treturn g(x)", "out = f(1)")
    code = script.code
    fix = code.fix("title", code.failing_call("g").precede("def g(v):\n\treturn v + 1"))
    script.apply(fix)
    assert script.namespace["out"] == 2


@pytest.mark.parametrize("header", ["def f(x): ", "def f(x):\n  "])
def test_preceding_a_statement_that_shares_its_line(header):
    script = Script(f"{header}y = x + 1; return g(y)", "out = f(1)")
    code = script.code
    fix = code.fix("title", code.failing_call("g").precede("def g(v):\n    return v * y"))
    script.apply(fix)
    assert script.namespace["out"] == 4
