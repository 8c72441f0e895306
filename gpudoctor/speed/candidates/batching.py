"""Split a loop around its call of the model: collect the inputs, predict them together, then use the results."""

from __future__ import annotations

import ast
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from gpudoctor.core.objects import is_a
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.source.usage import base_name
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import ONE_AT_A_TIME
from gpudoctor.speed.meter.sightings import Calls

_BATCH = 128
_MOST_BYTES = 2**16  # of one input, as all of them are held at once
_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp, ast.Lambda, ast.IfExp, ast.BoolOp)


@dataclass(frozen=True)
class _Halves:
    """A `for` loop, cut before the statement that calls the model."""

    loop: Site
    target: Site
    items: Site
    head: list[Site]
    tail: list[Site]
    call: Site

    @property
    def targets(self) -> list[str]:
        return [name.text for name in self.target.walk(ast.Name)]

    @property
    def own(self) -> list[str]:
        """The names that a pass has bound when it gets to the call."""
        return [*self.targets, *blocks.stored(self.head)]


def propose(profile: Profile) -> Iterator[Candidate]:
    """Where the call is already a cheap one, only fewer calls gain."""
    for calls in profile.reading.calls_of("predict_on_batch", "layer", "predict")[:1]:
        sorts = [*calls.sorts_of("x"), *calls.sorts_of(0)]
        is_even = len(sorts) == 1 and sorts[0].kind in ("array", "tensor") and calls.has_single_rows
        if calls.count < 2 or not is_even or calls.subjects > 1 or not is_a(calls.subject, "Model"):
            continue
        size = 8 * math.prod(length or 1 for length in sorts[0].shape)
        call = _call_of(profile.case, calls)
        if call and size <= _MOST_BYTES and (changes := _split(profile.case, call) or _in_a_list(profile.case, call)):
            said = ("holds the inputs of all the passes at once",)
            yield Candidate(ONE_AT_A_TIME, "Predict all the rows in one call", changes, said)


def _call_of(case: Case, calls: Calls) -> Site | None:
    code = case.code_at(calls.stack)
    if calls.kind == "layer":
        sites = [call for call in case.calls_at(calls.stack) if code.called(call) is calls.subject]
    else:
        sites = case.calls_at(calls.stack, calls.kind)
    if len(sites) != 1 or len(sites[0].positional) != 1:
        return None
    others = {name: value.text for name, value in sites[0].keywords.items() if name not in ("verbose", "batch_size")}
    return sites[0] if others in ({}, {"training": "False"}) else None


def _model_of(call: Site) -> Site:
    return call.func.holder if call.callee in ("predict", "predict_on_batch") else call.func


def _predicted(case: Case, call: Site, inputs: str) -> str:
    """An array with the result of one call in each row."""
    joined = f"{case.code.spell('numpy.concatenate')}({inputs})"
    return f"{_model_of(call).text}.predict({joined}, batch_size={_BATCH}, verbose=0)[:, None]"


def _result(case: Case, call: Site, name: str) -> tuple[Site, str]:
    """What stands for the call. That of the model itself gave a tensor."""
    if _model_of(call) != call.func:
        return call, name
    to_numpy = blocks.numpy_call_on(call)
    return (to_numpy, name) if to_numpy else (call, f"{case.code.spell('tensorflow.constant')}({name})")


def _split(case: Case, call: Site) -> list[Change]:
    statement = blocks.statement_of(call)
    loop = statement.parent
    if loop is None or not isinstance(loop.node, ast.For) or loop.node.orelse or hasattr(statement.node, "body"):
        return []
    if any(isinstance(outer.node, _COMPREHENSIONS) for outer in call.ancestors()) or not blocks.can_be_moved([loop]):
        return []
    body = blocks.body_of(loop)
    position = body.index(statement)
    halves = _Halves(loop, loop.at(loop.node.target), loop.at(loop.node.iter), body[:position], body[position:], call)
    return [blocks.replaced([loop], _as_two_loops(case, halves))] if _are_independent(case, halves) else []


def _are_independent(case: Case, halves: _Halves) -> bool:
    """No pass may use what an earlier one has predicted, and what comes before the call may change nothing."""
    loop, effects = halves.loop, Effects(case)
    preparing = [*halves.head, halves.call.positional[0]]
    if loop.walk((ast.Break, ast.Return, ast.Yield)) or loop.calls("fit", "train_on_batch"):
        return False
    if _changes_in(effects, preparing) or any(statement.calls("print") for statement in halves.head):
        return False
    changed = {*blocks.stored(halves.tail), *(base_name(part.node) for part in _changes_in(effects, halves.tail))}
    read = {name for site in effects.reached([halves.items, *preparing]) for name in blocks.needed([site])}
    from_outside = (read | {_model_of(halves.call).text}) - set(halves.own)
    from_the_last_pass = set(blocks.needed(preparing)) - set(halves.targets)
    return not changed & (from_outside | from_the_last_pass)


def _as_two_loops(case: Case, halves: _Halves) -> str:
    call = halves.call
    inputs, passes, output = map(case.code.new_name, ("model_inputs", "passes", "model_output"))
    in_the_call = call.walk(ast.Name)
    later = {name.name for statement in halves.tail for name in statement.walk(ast.Name) if name not in in_the_call}
    kept = [name for name in dict.fromkeys(halves.own) if name in later]
    carried = f"({', '.join(kept)}{',' * (len(kept) == 1)})"
    collecting = [blocks.text_of(halves.head)] if halves.head else []
    collecting += [f"{inputs}.append({call.positional[0].text})", f"{passes}.append({carried})"]
    lines = [
        f"{inputs}, {passes} = [], []",
        f"for {halves.target.text} in {halves.items.text}:",
        textwrap.indent("\n".join(collecting), "    "),
        f"{output}s = {_predicted(case, call, inputs)} if {inputs} else []",
        f"for {carried}, {output} in zip({passes}, {output}s):",
        textwrap.indent(blocks.text_of(halves.tail, [_result(case, call, output)]), "    "),
    ]
    return "\n".join(lines)


def _changes_in(effects: Effects, sites: list[Site]) -> list[Site]:
    """Also those of a local, which may be a buffer that each pass fills anew."""
    parts = (part for site in sites for part in site.walk((ast.Attribute, ast.Subscript)))
    local = [part for part in parts if not part.is_loaded or part.attr in ("append", "extend", "pop", "insert")]
    augmented = [
        each.at(each.node.target)
        for site in sites
        for each in site.walk(ast.AugAssign)
        if isinstance(each.node, ast.AugAssign)
    ]
    return [*effects.outer_changes(effects.reached(sites)), *local, *augmented]


def _in_a_list(case: Case, call: Site) -> list[Change]:
    """`[f(model.predict(g(x))) for x in xs]`, where `f` does not use `x`."""
    around = next((each for each in call.ancestors() if isinstance(each.node, _COMPREHENSIONS)), None)
    if around is None or not isinstance(around.node, ast.ListComp):
        return []
    item, hidden = around.at(around.node.elt), call.walk(ast.Name)
    own = blocks.locals_of(around) - blocks.locals_of(around.parent or around)
    if call not in item.walk() or any(name.name in own and name not in hidden for name in item.walk(ast.Name)):
        return []
    output = case.code.new_name("model_output")
    inputs = blocks.text_of([around], [(item, call.positional[0].text)])
    result = blocks.text_of([item], [_result(case, call, output)])
    return [around.replace(f"[{result} for {output} in {_predicted(case, call, inputs)}]")]
