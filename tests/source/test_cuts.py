"""Seeded property tests: a cut takes out that part alone, whatever the layout."""

import random

import pytest
from scripted import Script

from gpudoctor.source.cuts import without_call, without_item, without_step


def cut(script, changes):
    code = script.code
    fix = code.fix("title", *changes(code))
    script.namespace["ready"] = True
    script.apply(fix)
    return "\n".join(edit.new for edit in fix.edits) + "\n"


@pytest.mark.parametrize("seed", range(2))
def test_any_items_of_a_list(seed):
    rng = random.Random(seed)
    for _ in range(100):
        numbers = range(rng.randrange(1, 6))
        doomed = rng.sample(numbers, rng.randrange(1, len(numbers) + 1))
        gaps = [*rng.choices([", ", ",", ",\n    ", ",  # a, [b]\n    "], k=len(numbers) - 1), rng.choice(["", ",\n"])]
        script = Script(f"out = [{''.join(f'abs({it}){gaps[it]}' for it in numbers)}]", "ready, out")
        cut(script, lambda code: [without_item(code.calls("abs")[it]) for it in doomed])  # noqa: B023
        assert script.namespace["out"] == [it for it in numbers if it not in doomed]


@pytest.mark.parametrize(
    ("cell", "left"),
    [
        ("text = text.upper()", "Ab"),
        ("text = text.upper().strip('A')", "b"),
        ("text = (text + 'c').upper()", "Abc"),
        ("text = (text\n    .strip('A')).upper()", "b"),
        ("text = (text\n    .upper()\n    .strip('A'))", "b"),
        ("if text:\n    text = text.upper()", "Ab"),
        ("if text:\n    text = text.upper()\n    text += 'c'", "Abc"),
        ("if text: text = text.upper(); text += 'c'", "Abc"),
    ],
)
def test_a_step_of_a_chain(cell, left):
    script = Script("text = 'Ab'", cell, "ready, text")
    code = cut(script, lambda code: without_step(code.calls("upper")[0]))
    assert script.namespace["text"] == left and "text = text\n" not in code


def test_a_call_leaves_no_pass_behind():
    script = Script(
        "def make():\n    made = []\n    made.append(1)\n    made.append(2)\n    return made",
        "out = make()\nout.append(1)",
        "ready, out",
    )
    code = cut(script, lambda code: [without_call(it) for it in code.calls("append") if it.text.endswith("(1)")])
    assert script.namespace["out"] == [2] and "pass" not in code
