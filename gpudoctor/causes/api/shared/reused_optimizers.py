"""Propose changes to an optimizer that serves several models. It takes only the variables that it first met."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpudoctor.causes.api.shared.logs import RATE_SETTERS
from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.optimizers import OPTIMIZERS, sets_the_rate_by_hand
from gpudoctor.causes.api.shared.uses import Proposal, Uses, as_passed
from gpudoctor.core.objects import attribute
from gpudoctor.probes.layers import steps_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Rerun
from gpudoctor.source.site import Site

BUILT_FOR_OTHERS = ("originally built", "cannot recognize variable", "Unknown variable")
_TRAINERS = ("fit", "fit_generator", "train_on_batch")
_LOOPS = ast.For | ast.While | ast.ListComp
_RESTARTS = "the optimizer's momentum starts anew"


def propose_for_compiled_optimizers(uses: Uses) -> Iterator[Proposal]:
    """Each `compile` gets its own copy."""
    is_named = uses.error_says(*BUILT_FOR_OTHERS)
    trainer = uses.code.failing_call(*_TRAINERS) if is_named else None
    failed = Network(uses, trainer.func.holder).compile if trainer else None
    sharing: dict[Site, list[Site]] = defaultdict(list)
    for call in uses.calls_so_far("compile") if runs_keras3() or is_named else ():
        given = call.argument("optimizer", 0)
        if given and not given.callee and uses.is_of(given, *OPTIMIZERS):
            sharing[uses.code.origin(given)].append(given)
    for origin, takers in sharing.items():
        owners = {given.parent.func.holder.text for given in takers if given.parent}
        has_failed = any(given.parent == failed for given in takers)
        for given in takers:
            is_a_later_model = len(owners) > 1 and given != takers[0] and _is_trained(uses, takers[0])
            is_to_come = given.parent in uses.calls("compile")
            is_needed = is_to_come and (has_failed or _is_repeated(uses, given, origin))
            if is_needed or is_a_later_model or given.parent == failed:
                new = _fresh(uses, given)
                yield Proposal(given, given.text, new, [given.replace(new)], _RESTARTS, has_failed)
    if trainer and not any(given.parent == failed for takers in sharing.values() for given in takers):
        yield replace(with_own_copy(trainer.func.holder, trainer.precede), ran_earlier=True)


def with_own_copy(model: Site, insert: Callable[[str], Change]) -> Proposal:
    """For an optimizer that came from a file, or whose model has unfrozen layers since `compile`."""
    own = f"{model.text}.optimizer"
    return Proposal(model, own, copy_of(own), [insert(f"{own} = {copy_of(own)}")], _RESTARTS)


def _is_trained(uses: Uses, optimizer: Site) -> bool:
    """Whether the model that is compiled with it has trained or will."""
    trainers = uses.calls(*_TRAINERS)
    will_train = any(Network(uses, call.func.holder).compile == optimizer.parent for call in trainers)
    return will_train or steps_of(uses.value(optimizer)) > 0 or len(trainers) > 1


def _is_repeated(uses: Uses, given: Site, origin: Site) -> bool:
    """Whether the model is made and compiled several times, and the optimizer once."""
    model = uses.code.origin(given.parent.func.holder) if given.parent else given
    if given.function is None or model.function != given.function:
        return any(loop not in _loops_around(origin) for loop in _loops_around(model))
    if origin.function == given.function and not _is_a_default(origin):
        return False
    callers = [site.caller for site in uses.in_each_call(given) if site.caller]
    loops = [loop for caller in callers for loop in _loops_around(caller) if loop not in _loops_around(origin)]
    return bool(loops) or (len(callers) > 1 and not _loops_around(origin))


def _loops_around(site: Site) -> list[Site]:
    return [around for around in site.ancestors() if isinstance(around.node, _LOOPS)]


def _is_a_default(origin: Site) -> bool:
    return isinstance(origin.statement.parents.get(origin.node), ast.arguments)


def _fresh(uses: Uses, optimizer: Site) -> str:
    """Code for an unused optimizer with the same settings. A copy would keep a rate that a callback has lowered."""
    origin = uses.code.origin(optimizer)
    owner = next((around for around in origin.ancestors() if isinstance(around.node, ast.ClassDef)), None)
    own_names = {part.name for part in owner.walk(ast.Name) if part.is_stored} if owner else set()
    reads_only_globals = not any(part.name in own_names for part in origin.walk(ast.Name))
    can_be_repeated = origin.callee and reads_only_globals and (origin.function is None or _is_a_default(origin))
    is_lowered = any(uses.code.calls_anywhere(name) for name in RATE_SETTERS) and not sets_the_rate_by_hand(uses)
    return origin.text if can_be_repeated and is_lowered else copy_of(optimizer.operand)


def copy_of(optimizer: str) -> str:
    return f"type({optimizer}).from_config({optimizer}.get_config())"


def traced_anew(code: Code, function: str) -> str:
    wrap = code.spell("tensorflow.function")
    return f"{function} = {wrap}({function}.python_function)  # a new trace for new variables"


def propose_for_applied_optimizers(uses: Uses) -> Iterator[Proposal]:
    """In a training loop, a second model gets a second optimizer, and a model that is made again a new one."""
    code = uses.code
    failed = code.failing_call("apply_gradients", "apply") if uses.error_says(*BUILT_FOR_OTHERS) else None
    maker = code.origin(failed.func.holder) if failed else None
    if not (failed and maker and maker.callee and maker.target and maker.target.name and maker.function is None):
        return
    steps = [site for call in uses.calls(failed.callee) for site in uses.in_each_call(call)]
    by_model: dict[Site, list[Site]] = defaultdict(list)
    for step in steps:
        if code.origin(step.func.holder) == maker and (model := _model_of(uses, step)):
            by_model[model].append(step)
    traced = [site.function for site in code.stack if site.function and site.function.tracing_decorators]
    if len(by_model) > 1:
        changes = _one_for_each(uses, maker, by_model)
    else:
        changes = [change for model in by_model for change in _made_again(uses, maker.target.name, model, traced)]
    if changes:
        changes += [Rerun(function.statement) for function in traced]  # the failed trace cannot make variables again
        yield Proposal(failed, maker.target.name, "one for each model", changes, _RESTARTS, ran_earlier=True)


def _model_of(uses: Uses, step: Site) -> Site | None:
    """Where the model was made whose variables a step updates."""
    parts = (part for given in reversed(step.arguments) for part in uses.code.upstream(given))
    variables = next((part for part in parts if part.attr in ("trainable_variables", "trainable_weights")), None)
    return uses.code.origin(variables.holder) if variables else None


def _one_for_each(uses: Uses, maker: Site, by_model: dict[Site, list[Site]]) -> list[Change]:
    assert maker.target is not None
    # A trace that failed has left the first model's slots without values.
    changes = uses.code.rebuild(maker.target.name) if not steps_of(uses.value(maker.target)) else []
    for model, steps in list(by_model.items())[1:]:
        named = [as_passed(step.func.holder) for step in steps]
        if not (model.target and model.target.name) or any(site.name != maker.target.name for site in named):
            return []
        own = uses.code.new_name(f"{model.target.name}_{maker.target.name}")
        changes += [maker.follow(f"{own} = {maker.text}"), *(site.replace(own) for site in named)]
    return changes


def _made_again(uses: Uses, name: str, model: Site, traced: list[Site]) -> list[Change]:
    line = f"{name} = {copy_of(name)}"
    if model.function and name not in model.function.parameters:
        line = f"globals()[{name!r}] = {copy_of(name)}"
    is_repeated = bool(_loops_around(model) or model.function)
    lines = [line, *(traced_anew(uses.code, function.defines) for function in traced if is_repeated)]
    if model.function and traced:
        return []
    if model.name and (loops := _loops_around(model)):  # it is the loop's item
        bodies = [loop.at(loop.node.body[0]) for loop in loops if isinstance(loop.node, ast.For)]
        return [first.precede("\n".join(lines)) for first in bodies[-1:]]
    if is_repeated or not _has_trained(uses, name, model):
        return [model.follow(line) for line in lines] if model.target else []
    return [uses.code.stack[-1].precede(line)]  # layers were unfrozen


def _has_trained(uses: Uses, optimizer: str, model: Site) -> bool:
    known = attribute(uses.scene.namespace.get(optimizer), "_trainable_variables") or ()
    weights = attribute(uses.value(model.target), "weights") or ()
    return not {id(variable) for variable in known}.isdisjoint(map(id, weights))
