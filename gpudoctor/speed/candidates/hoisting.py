"""Make a traced function or a model once, ahead of the loop or helper that now makes it each time."""

from __future__ import annotations

import ast
from dataclasses import replace

from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.candidate import Candidate
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import RETRACING
from gpudoctor.speed.meter.sightings import Calls

_MAKE_THE_SAME_MODEL = ("load_model", "Model")


def hoisted_function(case: Case, call: Site, function: Site | None) -> Candidate | None:
    """What the function took from the loop or the helper around it becomes its parameters."""
    if function and function.tracing_decorators and function.parent:
        changes = _hoisted_definition(case, function)
    else:
        made = case.code.origin(call.func)
        changes = _hoisted_value(case, made, "traced") if made.callee == "function" else []
    return Candidate(RETRACING, "Define the traced function once", changes) if changes else None


def hoisted_model(case: Case, calls: Calls) -> Candidate | None:
    """Only a model that is loaded or cut out of another is the same each time, and only if it is not trained."""
    call = next(iter(case.calls_at(calls.stack, calls.kind)), None)
    made = case.code_at(calls.stack).origin(call.receiver) if call and call.receiver else None
    if made is None or made.callee not in _MAKE_THE_SAME_MODEL or not calls.kind.startswith("predict"):
        return None
    writes = any(each.calls("fit", "save", "train_on_batch") for each in made.ancestors())
    changes = [] if writes else _hoisted_value(case, made, "loaded_model")
    return Candidate(RETRACING, "Make the model once", changes) if changes else None


def _outermost(site: Site) -> Site | None:
    """The loop, comprehension or function out of which it is to move."""
    around = [each for each in site.ancestors() if isinstance(each.node, ast.stmt)]
    if not around or any(isinstance(each.node, ast.ClassDef) for each in around):
        return None
    return around[-1]


def _varying(site: Site, outermost: Site) -> set[str]:
    return blocks.locals_of(site.parent or site) | set(blocks.stored([outermost]) if not outermost.defines else ())


def _hoisted_value(case: Case, made: Site, wanted: str) -> list[Change]:
    outermost = _outermost(made)
    if outermost is None or set(blocks.needed([made])) & _varying(made, outermost):
        return []
    if not _is_known_before(case, made, outermost) or Effects(case).reads_what_changes([made]):
        return []
    name = case.code.new_name(wanted)
    return [outermost.precede(f"{name} = {blocks.text_of([made])}"), made.replace(name)]


def _is_known_before(case: Case, made: Site, outermost: Site) -> bool:
    """A helper may be defined above what it uses, and those names may be set again below it."""
    history, place = case.history, outermost.statement
    for name in blocks.needed([made]):
        if history.binding(name, place) is not history.binding(name, case.statements[-1]):
            return False
    return True


def _hoisted_definition(case: Case, function: Site) -> list[Change]:
    outermost = _outermost(function)
    if outermost is None or function.walk((ast.Nonlocal, ast.Global)) or not blocks.can_be_moved([function]):
        return []
    taken = [name for name in blocks.needed([function]) if name in _varying(function, outermost) - {function.defines}]
    uses = [name for name in outermost.walk(ast.Name) if name.name == function.defines]
    calls = [name.called_in for name in uses if name.called_in]
    is_free = function.function is None or function.defines not in case.namespace
    if len(calls) != len(uses) or not is_free or Effects(case).reads_what_changes([function], but=taken):
        return []
    definition = _with_parameters(function, taken)
    if definition is None:
        return []
    return [outermost.precede(definition), _without(function), *_passing(case, calls, taken)]


def _with_parameters(function: Site, added: list[str]) -> str | None:
    """Its text at the left margin. None if its signature cannot grow."""
    assert isinstance(function.node, ast.FunctionDef)
    arguments, decorator = function.node.args, function.tracing_decorators[0]
    if added and (arguments.defaults or arguments.kwarg or decorator.keywords):
        return None
    body = blocks.text_of([function.at(node) for node in function.node.body])
    parameters = filter(None, [ast.unparse(arguments), *added])
    return blocks.function_text(function.defines, parameters, body, decorator=decorator.text)


def _passing(case: Case, calls: list[Site], names: list[str]) -> list[Change]:
    keywords = ", ".join(f"{name}={_as_argument(case, name)}" for name in names)
    ends = ((call, len(call.text) - 1) for call in calls if names)
    return [call.replace_within(end, end, ", " * bool(call.arguments) + keywords) for call, end in ends]


def _as_argument(case: Case, name: str) -> str:
    if not isinstance(case.namespace.get(name), float):
        return name
    return f"{case.code.spell('tensorflow.constant')}({name}, {case.code.spell('tensorflow.float32')})"


def _without(function: Site) -> Change:
    """Its decorator goes with it."""
    change = removed(function)
    assert isinstance(change, Replace)
    first = function.tracing_decorators[0].node.lineno
    return replace(change, start=function.statement.cell.line_span(first, first)[0] - 1)
