"""Propose changes to an optimizer that serves several models. It takes only the variables that it first met."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpudoctor.causes.api.shared.logs import RATE_SETTERS
from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.optimizers import sets_the_rate_by_hand
from gpudoctor.causes.api.shared.uses import FITS, OPTIMIZERS, Proposal, Uses, as_passed
from gpudoctor.core.objects import attribute
from gpudoctor.probes.layers import steps_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Rerun
from gpudoctor.source.site import Site

BUILT_FOR_OTHERS = ("originally built", "cannot recognize variable", "Unknown variable")
_TRAINERS = (*FITS, "train_on_batch")
_LOOPS = ast.For | ast.While | ast.ListComp
_RESTARTS = "the optimizer's momentum starts anew"


def propose_for_compiled_optimizers(uses: Uses) -> Iterator[Proposal]:
    """Each `compile` gets its own copy."""
    is_named = uses.error_says(*BUILT_FOR_OTHERS)
    if not (runs_keras3() or is_named):
        return
    trainer = uses.code.failing_call(*_TRAINERS) if is_named else None
    failed_compile = Network(uses, trainer.func.holder).compile if trainer else None
    is_explained = False
    for origin, arguments in _arguments_by_optimizer(uses).items():
        has_failed = any(argument.parent == failed_compile for argument in arguments)
        is_explained |= has_failed
        for argument in arguments:
            is_to_come = argument.parent in uses.calls("compile")
            will_fail = is_to_come and (has_failed or _is_repeated(uses, argument, origin))
            if will_fail or _is_for_a_later_model(uses, argument, arguments) or argument.parent == failed_compile:
                new = _fresh(uses, argument)
                yield Proposal(argument, argument.text, new, [argument.replace(new)], _RESTARTS, has_failed)
    if trainer and not is_explained:
        yield replace(with_own_copy(trainer.func.holder, trainer.precede), ran_earlier=True)


def _arguments_by_optimizer(uses: Uses) -> dict[Site, list[Site]]:
    """For the origin of each optimizer that is made before its `compile`, the arguments that pass it to one."""
    arguments: dict[Site, list[Site]] = defaultdict(list)
    for call in uses.calls_so_far("compile"):
        optimizer = call.argument("optimizer", 0)
        if optimizer and not optimizer.callee and uses.is_of(optimizer, *OPTIMIZERS):
            arguments[uses.code.origin(optimizer)].append(optimizer)
    return arguments


def _is_for_a_later_model(uses: Uses, argument: Site, arguments: list[Site]) -> bool:
    """Whether several models share the optimizer, and the first of them trains with it."""
    models = {other.parent.func.holder.text for other in arguments if other.parent}
    return len(models) > 1 and argument != arguments[0] and _is_trained(uses, arguments[0])


def with_own_copy(model: Site, insert: Callable[[str], Change]) -> Proposal:
    """For an optimizer that came from a file, or whose model has unfrozen layers since `compile`."""
    own = f"{model.text}.optimizer"
    return Proposal(model, own, copy_of(own), [insert(f"{own} = {copy_of(own)}")], _RESTARTS)


def _is_trained(uses: Uses, optimizer: Site) -> bool:
    """Whether the model that is compiled with it has trained or will."""
    trainers = uses.calls(*_TRAINERS)
    will_train = any(Network(uses, call.func.holder).compile == optimizer.parent for call in trainers)
    return will_train or steps_of(uses.value(optimizer)) > 0 or len(trainers) > 1


def _is_repeated(uses: Uses, optimizer: Site, origin: Site) -> bool:
    """Whether the model is made and compiled several times, and the optimizer once."""
    model = uses.code.origin(optimizer.parent.func.holder) if optimizer.parent else optimizer
    if optimizer.function is None or model.function != optimizer.function:
        return any(loop not in _loops_around(origin) for loop in _loops_around(model))
    if origin.function == optimizer.function and not _is_a_default(origin):
        return False
    callers = [site.caller for site in uses.in_each_call(optimizer) if site.caller]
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
    if failed is None:
        return
    maker = code.origin(failed.func.holder)
    name = maker.target.name if maker.target else None
    if not (name and maker.callee) or maker.function:
        return
    by_model = _steps_by_model(uses, maker, failed.callee)
    traced = [site.function for site in code.stack if site.function and site.function.tracing_decorators]
    if len(by_model) > 1:
        changes = _one_for_each(uses, name, maker, by_model)
    else:
        changes = _made_again(uses, name, next(iter(by_model)), traced) if by_model else []
    if changes:
        changes += [Rerun(function.statement) for function in traced]  # the failed trace cannot make variables again
        yield Proposal(failed, name, "one for each model", changes, _RESTARTS, ran_earlier=True)


def _steps_by_model(uses: Uses, maker: Site, method: str) -> dict[Site, list[Site]]:
    """The calls to this method of the optimizer that `maker` made, by the model that they update."""
    by_model: dict[Site, list[Site]] = defaultdict(list)
    for call in uses.calls(method):
        for step in uses.in_each_call(call):
            if uses.code.origin(step.func.holder) == maker and (model := _model_of(uses, step)):
                by_model[model].append(step)
    return by_model


def _model_of(uses: Uses, step: Site) -> Site | None:
    """Where the model was made whose variables a step updates."""
    parts = (part for argument in reversed(step.arguments) for part in uses.code.upstream(argument))
    variables = next((part for part in parts if part.attr in ("trainable_variables", "trainable_weights")), None)
    return uses.code.origin(variables.holder) if variables else None


def _one_for_each(uses: Uses, name: str, maker: Site, by_model: dict[Site, list[Site]]) -> list[Change]:
    """Keep the optimizer of this name for the first model, and make one like it for each of the others."""
    # A trace that failed has left the first model's slots without values.
    changes = uses.code.rebuild(name) if not steps_of(uses.value(maker.target)) else []
    for model, steps in list(by_model.items())[1:]:
        mentions = [as_passed(step.func.holder) for step in steps]
        if not (model.target and model.target.name) or any(site.name != name for site in mentions):
            return []
        own = uses.code.new_name(f"{model.target.name}_{name}")
        changes += [maker.follow(f"{own} = {maker.text}"), *(site.replace(own) for site in mentions)]
    return changes


def _made_again(uses: Uses, name: str, model: Site, traced: list[Site]) -> list[Change]:
    """Renew the optimizer of this name, and the traces that use it, wherever its one model is made."""
    if model.function and traced:
        return []
    is_global = model.function and name not in model.function.parameters
    renewal = f"globals()[{name!r}] = {copy_of(name)}" if is_global else f"{name} = {copy_of(name)}"
    loops = _loops_around(model)
    if loops or model.function:
        lines = [renewal, *(traced_anew(uses.code, function.defines) for function in traced)]
    elif _has_trained(uses, name, model):  # layers were unfrozen
        return [uses.code.stack[-1].precede(renewal)]
    else:
        lines = [renewal]
    if model.name and loops:  # it is the loop's item
        firsts = [loop.at(loop.node.body[0]) for loop in loops if isinstance(loop.node, ast.For)]
        return [firsts[-1].precede("\n".join(lines))] if firsts else []
    return [model.follow(line) for line in lines] if model.target else []


def _has_trained(uses: Uses, optimizer: str, model: Site) -> bool:
    known = attribute(uses.scene.namespace.get(optimizer), "_trainable_variables") or ()
    weights = attribute(uses.value(model.target), "weights") or ()
    return not {id(variable) for variable in known}.isdisjoint(map(id, weights))
