"""Trace a function once: give it tensors for numbers, free its shapes, or define it outside its loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.candidates.hoisting import hoisted_function, hoisted_model
from gpudoctor.speed.candidates.small_calls import on_batch
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import MANY_TRACES, RETRACING
from gpudoctor.speed.meter.sightings import Calls

_NUMBERS = ("float", "int", "list")


def propose(profile: Profile) -> Iterator[Candidate]:
    case = profile.case
    # A function that is traced once in each epoch shows that in two.
    retraced = [calls for calls in profile.reading.calls if calls.traces >= min(MANY_TRACES, max(2, calls.subjects))]
    retraced += [calls for calls in profile.reading.calls_of("traced") if calls.traces == 2 and calls not in retraced]
    functions = [calls for calls in retraced if calls.kind == "traced"]
    written: list[Candidate] = []
    for whole_numbers, frees_sizes in (("int32", False), ("float32", False), ("int32", True)):
        parts = [part for calls in functions for part in _once(case, calls, whole_numbers, frees_sizes)]
        for calls in (each for each in retraced if each.kind != "traced" and each.subjects > 1):
            parts += [hoisted, on_batch(case, calls)] if (hoisted := hoisted_model(case, calls)) else []
        for candidate in together(parts):
            if candidate not in written:
                written.append(candidate)
                yield candidate


def _once(case: Case, calls: Calls, whole_numbers: str, frees_sizes: bool) -> list[Candidate | None]:
    function, call = case.definition_of(calls.subject), _call_of(case, calls)
    if call is None:
        return []
    numbers = _numbers_as_tensors(case, calls, call, whole_numbers)
    if calls.subjects > 1:
        return [hoisted_function(case, call, function), numbers]
    return [numbers, _with_free_shapes(case, calls, call, function, frees_sizes)]


def _call_of(case: Case, calls: Calls) -> Site | None:
    code, effects, own = case.code_at(calls.stack), Effects(case), case.definition_of(calls.subject)
    there = [call for call in case.calls_at(calls.stack) if len(call.arguments) == len(calls.samples[0])]
    there = [call for call in there if not effects.path_of(call.func)]
    exact = [
        call for call in there if code.called(call) is calls.subject or (own and effects.definition(call.func) == own)
    ]
    made = [call for call in there if code.origin(call.func).callee == "function"]
    return next(iter(exact or made), None)


def _numbers_as_tensors(case: Case, calls: Calls, call: Site, whole_numbers: str) -> Candidate | None:
    spell, changes = case.code.spell, []
    for key, given in [*enumerate(call.positional), *call.keywords.items()]:
        sorts = calls.sorts_of(key) if key is not None else []
        if len(sorts) > 1 and all(sort.kind in _NUMBERS for sort in sorts):
            dtype = "float32" if any("float" in (sort.kind, sort.dtype) for sort in sorts) else whole_numbers
            changes += given.wrap(f"{spell('tensorflow.constant')}(", f", {spell(f'tensorflow.{dtype}')})")
    return Candidate(RETRACING, "Pass the changing numbers as tensors", changes) if changes else None


def _with_free_shapes(
    case: Case, calls: Calls, call: Site, function: Site | None, frees_sizes: bool
) -> Candidate | None:
    """Let one trace serve all shapes."""
    is_uneven = any(len({sort.shape for sort in calls.sorts_of(key)}) > 1 for key in calls.samples[0])
    marks = (function and function.tracing_decorators) or case.code_at(calls.stack).upstream(call.func, "function")
    if not is_uneven or not marks or marks[0].argument("input_signature"):
        return None
    mark = marks[0]
    changes: list[Change] = (
        [mark.set_argument("reduce_retracing", "True")] if mark.callee else mark.wrap("", "(reduce_retracing=True)")
    )
    if function:
        changes += _sizes_as_tensors(case, function, frees_sizes)
    name = function.title if function else call.func.text
    return Candidate(RETRACING, f"Trace `{name}` once for all shapes", changes)


def _sizes_as_tensors(case: Case, function: Site, always: bool) -> list[Change]:
    """`x.shape[0]`, which is None in a trace for all shapes, becomes `tf.shape(x)[0]`."""
    sizes = [part for part in function.walk(ast.Subscript) if part.holder.attr == "shape" and part.holder.holder.name]
    # Python would take the unknown size for a value like any other, and could choose the wrong branch.
    is_decisive = any(size in test.walk() for size in sizes for test in function.walk(ast.Compare))
    if not (always or is_decisive):
        return []
    spell = case.code.spell
    changes = [size.holder.replace(f"{spell('tensorflow.shape')}({size.holder.holder.text})") for size in sizes]
    lengths = [call for call in function.calls("len") if call.arguments[0].name in function.parameters]
    for size in filter(_meets_floats, [*sizes, *lengths]):  # a tensor of whole numbers is not promoted as a number is
        changes += size.wrap(f"{spell('tensorflow.cast')}(", f", {spell('tensorflow.float32')})")
    return changes


def _meets_floats(size: Site) -> bool:
    """Whether it is divided, divides, or is multiplied by a fraction, perhaps after other arithmetic."""
    for outer in size.ancestors():
        if not isinstance(outer.node, ast.BinOp):
            return False
        has_a_fraction = any(
            type(getattr(side, "value", None)) is float for side in (outer.node.left, outer.node.right)
        )
        if isinstance(outer.node.op, ast.Div) or has_a_fraction:
            return True
    return False
