"""The arithmetic of a measurement, and the names that go into and out of moved statements."""

import random
from types import SimpleNamespace

import pytest

from gpudoctor.source.cell import Cell
from gpudoctor.source.site import site_of
from gpudoctor.source.statement import statements_of
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.causes import judged
from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING, Cost, cost_of_a_pass
from gpudoctor.speed.meter.run import Reading
from gpudoctor.speed.meter.sightings import Calls


@pytest.mark.parametrize("seed", range(20))
def test_a_burst_of_other_work_and_early_traces_are_not_projected(seed):
    chance = random.Random(seed)
    passes = chance.randrange(9, 60)
    burst, total, marks = chance.randrange(passes), Cost(), []
    for done in range(passes):
        total += Cost.of(PYTHON, 0.01 + 5 * (done == burst)) + Cost.of(TRACING, done < 3 and burst < 3)
        marks.append((done + 1, total))
    assert cost_of_a_pass(marks, 1).seconds(1) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("shares", "calls", "cause"),
    [
        ((0.1, 0.0, 0.1, 0.8), {"kind": "predict", "count": 4, "step_seconds": 0.2}, "speed.compute"),
        ((0.0, 0.6, 0.1, 0.3), {"kind": "fit", "traces": 1, "step_seconds": 0.2}, "speed.compute"),
        ((0.0, 0.6, 0.1, 0.3), {"kind": "traced", "traces": 9}, "speed.retracing"),
        ((0.7, 0.0, 0.1, 0.2), {"kind": "fit"}, "speed.input-pipeline"),
        ((0.0, 0.0, 0.7, 0.3), {"kind": "gradient"}, "speed.eager"),
        ((0.0, 0.0, 0.9, 0.1), {"kind": "predict", "count": 9}, "speed.one-at-a-time"),
        ((0.1, 0.0, 0.4, 0.5), {"kind": "fit", "step_seconds": 0.001}, "speed.step-overhead"),
    ],
)
def test_the_cause_where_no_edit_gains(shares, calls, cause):
    reading = Reading(calls=[Calls(stack=(), subject=None, seconds=1, **calls)], booked=1)
    by_part = dict(zip((DATA, TRACING, PYTHON, ARITHMETIC), shares, strict=True))
    assert judged(SimpleNamespace(reading=reading, shares=by_part)).id == cause


@pytest.mark.parametrize("seed", range(100))
def test_statements_do_the_same_in_a_function_of_the_names_that_they_need(seed):
    chance = random.Random(seed)
    forms = [
        "{} = {} + {}",
        "{} += {} * {}",
        "{}, {} = 1, {}",
        "if {} % 2:\n    {} = {}",
        "for {} in [{}]:\n    {} += 1",
    ]
    text = "\n".join(chance.choice(forms).format(*chance.choices("abcde", k=3)) for _ in range(chance.randrange(1, 6)))
    sites = list(map(site_of, statements_of(Cell(1, text), 0)))
    inputs, outputs = ", ".join(blocks.handed_in(sites)), ", ".join(blocks.stored(sites))
    function = blocks.function_text("moved", blocks.handed_in(sites), blocks.text_of(sites), f"return {outputs}")
    plain, moved = ({name: value for value, name in enumerate("abcde", 2)} for _ in range(2))
    exec(text, {}, plain)
    scope = {}
    exec(function, scope)
    exec(f"{outputs} = moved({inputs})", scope, moved)
    assert moved == plain
