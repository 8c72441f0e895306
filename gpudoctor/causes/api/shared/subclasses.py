"""Propose changes to the user's own layers, models and schedules, which Keras 3 calls in other ways."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.causes.api.shared.definitions import in_init
from gpudoctor.causes.api.shared.uses import Proposal, Uses, by_keyword, loop_source
from gpudoctor.core.objects import attribute
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.probes.library import is_subclass, parameters, runs_keras3
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site

_FILLED_IN = ("training", "mask")  # Keras 2 always passed these to `call`


def propose_for_call_defaults(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 passes `training` and `mask` only where it has a value for them."""
    is_named = uses.error_says("missing a required argument", "missing 1 required positional argument")
    for definition in uses.subclasses("Layer") if runs_keras3() else ():
        method = definition.method("call")
        if method is None or not isinstance(method.node, ast.FunctionDef):
            continue
        arguments = method.node.args
        required = arguments.args[2 : len(arguments.args) - len(arguments.defaults)]
        callers = [call for call in uses.each(ast.Call) if _call_method(uses, call) == method]
        for index, parameter in enumerate(required):
            is_always_given = callers and all(call.argument(parameter.arg, index + 1) for call in callers)
            if parameter.arg in _FILLED_IN and not is_always_given:
                ends = [method.statement.cell.span(later)[1] for later in required[index:]]  # type: ignore[arg-type]
                changes = [Replace(method.statement, end, end, "=None", method.location) for end in ends]
                old = f"{definition.defines}.call(…, {parameter.arg})"
                yield Proposal(method, old, f"{parameter.arg}=None", changes, ran_earlier=is_named)
                break


def propose_for_positional_flags(uses: Uses) -> Iterator[Proposal]:
    """Only tensors may be passed to a layer by position."""
    for call in uses.each(ast.Call) if runs_keras3() else ():
        arguments = call.positional
        first = next((index for index, argument in enumerate(arguments) if index and _is_a_flag(argument)), None)
        names = _call_parameters(uses, call) if first else []
        if first and len(names) >= len(arguments) and not any(isinstance(part.node, ast.Starred) for part in arguments):
            changes = by_keyword(names[first:], arguments[first:])
            yield Proposal(call, f"(…, {arguments[first].text})", f"{names[first]}={arguments[first].text}", changes)


def _is_a_flag(argument: Site) -> bool:
    is_a_number = isinstance(argument.node, ast.Constant) and type(argument.node.value) in (bool, int, float)
    return is_a_number or (argument.name or argument.attr) in ("training", "is_training")


def _call_parameters(uses: Uses, call: Site) -> list[str]:
    if method := _call_method(uses, call):
        return method.parameters
    kind = uses.class_named(maker.func) if (maker := _maker_of(uses, call.func)) else None
    return parameters(attribute(kind, "call"))[0] if is_subclass(kind, "Layer") else []


def _call_method(uses: Uses, call: Site) -> Site | None:
    """The `call` of the user's layer that a call runs."""
    maker = _maker_of(uses, call.func)
    definition = uses.code.definition(maker.func) if maker else None
    is_a_layer = definition and is_subclass(uses.base_of(definition), "Layer")
    return definition.method("call") if definition and is_a_layer else None


def _maker_of(uses: Uses, layer: Site) -> Site | None:
    """The call that made a layer, also one of a list such as `self.blocks[i]`."""
    origin = uses.code.origin(layer)
    listed = origin.holder if isinstance(origin.node, ast.Subscript) else loop_source(origin)
    if listed:
        listed = uses.code.origin(listed)
        origin = listed.at(listed.node.elt) if isinstance(listed.node, ast.ListComp) else (listed.items or [listed])[0]
        origin = next(iter(_appended(listed)), origin)
    return origin if isinstance(origin.node, ast.Call) else None


def _appended(listed: Site) -> list[Site]:
    """What the function that makes an empty list goes on to put in it."""
    if listed.function is None or listed.target is None:
        return []
    calls = [call for call in listed.function.calls("append") if call.func.holder.text == listed.target.text]
    return [item for call in calls for item in call.positional]


def propose_for_layer_metrics(uses: Uses) -> Iterator[Proposal]:
    """`self.add_metric` is gone, and a layer holds a `Mean` for each value that it logs."""
    for definition in uses.subclasses("Layer") if runs_keras3() else ():
        calls = [call for call in definition.calls("add_metric") if call.func.holder.name == "self"]
        changes: list[Change] = []
        lines: dict[str, None] = {}
        for call in calls:
            value, name = call.argument("value", 0), uses.value(call.argument("name"))
            if value and type(name) is str and name.isidentifier():
                lines[f"self.{name}_mean = {uses.code.spell('keras.metrics.Mean')}(name={name!r})"] = None
                changes += call.replace_around(value, f"self.{name}_mean.update_state(", ")")
        if changes:
            yield Proposal(calls[0], "add_metric", "metrics.Mean", [*in_init(definition, "\n".join(lines)), *changes])


def propose_for_own_steps(uses: Uses) -> Iterator[Proposal]:
    """Keras 3's stand-in for `compiled_metrics` logs the mean prediction as the loss."""
    for update in uses.calls("update_state") if runs_keras3() else ():
        step, truth = update.function, update.argument("y_true", 0)
        if update.func.holder.text != "self.compiled_metrics" or not (step and truth and update.positional):
            continue
        changes = [update.func.replace("self.compute_metrics"), *truth.wrap("None, ", "")]
        if losses := step.calls("compiled_loss"):
            changes += _tracking_the_loss(losses[0], update)
        yield Proposal(update, "compiled_metrics.update_state", "compute_metrics", changes)


def _tracking_the_loss(loss: Site, update: Site) -> list[Change]:
    """Give the loss a name, and its value to the model's tracker before the metrics are updated."""
    if not (loss.target or loss.is_a_statement):
        return []
    changes = loss.wrap("loss = ", "") if loss.is_a_statement else []
    if loss.node.lineno < update.node.lineno:
        name = loss.target.text if loss.target else "loss"
        tracking = f"for metric in self.metrics:\n    if metric.name == 'loss':\n        metric.update_state({name})"
        changes.append(update.precede(tracking))
    return changes


def propose_for_schedules(uses: Uses) -> Iterator[Proposal]:
    """A schedule is given its step as an integer since Keras 2.11."""
    for definition in uses.subclasses("LearningRateSchedule"):
        method = definition.method("__call__")
        if method is None or not method.parameters or method.calls("cast"):
            continue
        step = method.parameters[0]
        rooted = (part for call in method.calls("rsqrt", "sqrt") for part in call.walk(ast.Name))
        if any(part.name == step for part in rooted):
            new = f"{spell_op(uses.code, 'cast')}({step}, 'float32')"
            yield Proposal(method, step, new, [method.first_statement.precede(f"{step} = {new}")])


def propose_for_weight_names(uses: Uses) -> Iterator[Proposal]:
    """Keras 3's `add_weight` takes the shape first."""
    for call in uses.calls("add_weight") if runs_keras3() else ():
        first = call.argument("", 0)
        if first and (type(uses.value(first)) is str or call.argument("shape")):
            changes = by_keyword(("name", "shape", "dtype", "initializer"), call.positional)
            yield Proposal(call, "add_weight(name, …)", "add_weight(name=name, …)", changes)
