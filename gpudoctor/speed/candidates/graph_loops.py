"""Move a loop of small traced steps into the graph, so that Python starts it once and not each step."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterator
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of
from gpudoctor.speed.candidates import blocks, settings
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.candidates.traceable import is_traceable
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import STEP_OVERHEAD

_FEWEST_STEPS = 4


def propose(profile: Profile) -> Iterator[Candidate]:
    case, reading = profile.case, profile.reading
    steps = [calls for calls in reading.calls_of("traced") if calls.count >= _FEWEST_STEPS and not calls.is_eager]
    for calls in steps[:1]:
        statement = case.statement_at(calls.stack)
        loop = statement and statement.parent
        feeds = (feed for feed in reading.feeds if is_dataset(feed.data) and not feed.method)
        is_over_a_pipeline = any(case.statement_at(feed.stack) == loop for feed in feeds)
        is_short = calls.step_seconds < settings.SHORT_STEP
        if loop and is_over_a_pipeline and is_short and calls.traces <= 2 and (candidate := _moved(case, loop)):
            yield candidate


def _moved(case: Case, loop: Site) -> Candidate | None:
    """Each variable that outlives the loop must be one number, as a loss or a sum of losses is."""
    if not isinstance(loop.node, ast.For) or loop.function or loop.node.orelse or not blocks.can_be_moved([loop]):
        return None
    body, data, target = blocks.body_of(loop), loop.at(loop.node.iter), loop.at(loop.node.target)
    if data.callee in ("enumerate", "tqdm", "zip", "as_numpy_iterator") or not is_traceable(case, body):
        return None
    own = [*blocks.stored(body), *(name.text for name in target.walk(ast.Name))]
    if Effects(case).reads_what_changes(body, but=own):
        return None
    sums = [name for name in blocks.needed(body) if name in blocks.stored(body) and name not in blocks.stored([target])]
    results = _outliving(case, loop, own, sums)
    if not all(_is_one_number(case, name) for name in results):
        return None
    changes = _as_a_function(case, loop, data, target, sums, results)
    said = ("an epoch can no longer be interrupted",)
    return Candidate(STEP_OVERHEAD, "Run the loop over the batches in the graph", changes, said)


def _outliving(case: Case, loop: Site, own: list[str], sums: list[str]) -> list[str]:
    """The loop's variables that the cell reads elsewhere, and the numbers that a later cell may read."""
    inside, in_the_body = loop.walk(ast.Name), blocks.stored(blocks.body_of(loop))
    names = (name for statement in case.statements for name in site_of(statement).walk(ast.Name))
    read = {name.name for name in names if name.is_loaded and name not in inside}
    numbers = {name for name in in_the_body if name in sums or _is_one_number(case, name)}
    return [name for name in own if name in read or name in numbers]


def _as_a_function(
    case: Case, loop: Site, data: Site, target: Site, sums: list[str], results: list[str]
) -> list[Change]:
    name, spell = case.code.new_name("run_steps"), case.code.spell
    passes = f"for {target.text} in batches:\n{textwrap.indent(blocks.text_of(blocks.body_of(loop)), '    ')}"
    lines = [*(f"{result} = 0.0" for result in results if result not in sums), passes]
    lines += [f"return {', '.join(results)}"] if results else []
    definition = blocks.function_text(name, ["batches", *sums], *lines, decorator=spell("tensorflow.function"))
    starts = (f"{spell('tensorflow.cast')}({total}, {spell('tensorflow.float32')})" for total in sums)
    call = f"{name}({', '.join([data.text, *starts])})"
    line = f"{', '.join(results)} = {call}" if results else call
    outermost = [loop, *blocks.loops_around(loop)][-1]
    return [outermost.precede(definition), blocks.replaced([loop], line)]


def _is_one_number(case: Case, name: str) -> bool:
    value: Any = case.namespace.get(name)
    return is_a(value, "_EagerTensorBase") and value.shape == () and value.dtype == "float32"
