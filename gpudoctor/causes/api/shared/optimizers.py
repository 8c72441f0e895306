"""Propose changes to the way an optimizer is made, shared and driven."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from gpudoctor.causes.api.shared.logs import RATE_SETTERS
from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.layers import steps_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.source.cuts import keep_only
from gpudoctor.source.site import Site, site_of

OPTIMIZERS = ("Optimizer", "BaseOptimizer")
BUILT_FOR_OTHERS = ("originally built", "cannot recognize variable", "Unknown variable")
_RATE = r"\.(?:lr|learning_rate)$"
_LOOPS = ast.For | ast.While | ast.ListComp


def propose_for_decay(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 ignores `decay=`. The schedule gives the same rates, but nothing else may then set them."""
    for call in uses.each(ast.Call):
        decay, rate = call.argument("decay"), call.argument("learning_rate", 0) or call.argument("lr")
        if (
            not decay
            or not uses.is_of(call, *OPTIMIZERS)
            or not (runs_keras3() or uses.error_says("decay is deprecated"))
        ):
            continue
        without = call.remove_arguments("decay")
        if uses.value(decay) == 0:
            yield Proposal(call, "decay=", "", without, is_precaution=runs_keras3())
        elif rate is None or _sets_the_rate(uses):
            lost = "the rate no longer decays at each step, as Keras has no `decay=` for a rate that is set by hand"
            yield Proposal(call, "decay=", "", without, lost, is_precaution=runs_keras3())
        else:
            schedule = uses.code.spell("keras.optimizers.schedules.InverseTimeDecay")
            changes = [*rate.wrap(f"{schedule}(", f", 1, {decay.text})"), *without]
            yield Proposal(call, "decay=", "InverseTimeDecay", changes)


def _sets_the_rate(uses: Uses) -> bool:
    is_assigned = any(site.is_stored and re.search(_RATE, site.text) for site in uses.each(ast.Attribute))
    setters = any(re.search(_RATE, call.func.holder.text) for call in uses.calls("assign")) or uses.calls("set_value")
    return bool(is_assigned or setters or uses.calls_so_far(*RATE_SETTERS))


def propose_for_optimizer_methods(uses: Uses) -> Iterator[Proposal]:
    if not runs_keras3():
        return
    for call in uses.calls("set_value"):
        if len(call.positional) == 2 and re.search(_RATE, call.positional[0].text):
            variable, value = call.positional
            new = f"{variable.holder.text}.learning_rate.assign("
            yield Proposal(call, f"set_value({variable.text}, …)", f"{new}…)", call.replace_around(value, new, ")"))
    for call in uses.calls("get_scaled_loss"):
        yield Proposal(call, "get_scaled_loss", "scale_loss", [call.rename_callee("scale_loss")])
    for call in uses.calls("get_unscaled_gradients"):
        if (gradients := call.argument("grads", 0)) and (proposal := _propose_for_unscaling(uses, call, gradients)):
            yield proposal
    for call in uses.calls("_decayed_lr"):
        yield Proposal(
            call, "_decayed_lr", "learning_rate", call.replace_around(call.func.holder, "", ".learning_rate")
        )
    for call in uses.calls("minimize"):
        loss, variables, tape = call.argument("loss", 0), call.argument("var_list", 1), call.argument("tape")
        if loss and variables and tape and uses.is_of(call.func.holder, *OPTIMIZERS):
            new = (
                f"{call.func.holder.text}.apply({tape.text}.gradient({loss.text}, {variables.text}), {variables.text})"
            )
            yield Proposal(call, "minimize", "apply", [call.replace(new)])


def _propose_for_unscaling(uses: Uses, call: Site, gradients: Site) -> Proposal | None:
    """Keras 3's optimizer unscales as it applies. Code in between, such as clipping, must see the true sizes."""
    name, scope = call.target.name if call.target else None, call.function or call.at(call.statement.node)
    later = [use for use in scope.walk(ast.Name) if use.name == name and use.node.lineno > call.node.lineno]
    applying = [
        next((up for up in use.ancestors() if up.callee and up.callee != "zip"), use) for use in later or [call]
    ]
    if all(around.callee in ("apply_gradients", "apply") for around in applying):
        return Proposal(call, "get_unscaled_gradients", "", keep_only(call, gradients))
    optimizer = call.func.holder.text
    appliers = [each for each in scope.calls("apply_gradients") if each.func.holder.text == optimizer]
    pairs = appliers[0].argument("grads_and_vars", 0) if len(appliers) == 1 else None
    if pairs is None:
        return None
    unscaled = call.replace_around(gradients, f"[grad / {optimizer}.scale_loss(1.0) for grad in ", "]")
    scaled = pairs.wrap(f"[({optimizer}.scale_loss(grad), variable) for grad, variable in ", "]")
    return Proposal(call, "get_unscaled_gradients", "grad / scale_loss(1.0)", [*unscaled, *scaled])


def propose_for_loss_scales(uses: Uses) -> Iterator[Proposal]:
    """Keras 3's loss scale is always dynamic."""
    for call in uses.calls("LossScaleOptimizer") if runs_keras3() else ():
        inner, scale = call.argument("inner_optimizer", 0), call.argument("loss_scale", 1) or call.argument("dynamic")
        value = uses.value(scale)
        is_new_form = scale in call.positional and type(value) in (int, float)
        if inner and scale and value is not None and not is_new_form:
            start = scale if type(value) in (int, float) else call.argument("initial_scale")
            after = f", initial_scale={start.text})" if start else ")"
            changes = call.replace_around(inner, "", after)[1:]
            said = "" if value in ("dynamic", True) else "the loss scale is no longer fixed"
            yield Proposal(call, "loss_scale=, dynamic=", "", changes, said)


def propose_for_shared_optimizers(uses: Uses) -> Iterator[Proposal]:
    """An optimizer serves only the variables that it first met, so each `compile` gets its own copy."""
    is_named = uses.error_says(*BUILT_FOR_OTHERS)
    sharing: dict[Site, list[Site]] = defaultdict(list)
    for call in uses.calls_so_far("compile") if runs_keras3() or is_named else ():
        given = call.argument("optimizer", 0)
        if given and not given.callee and uses.is_of(given, *OPTIMIZERS):
            sharing[uses.code.origin(given)].append(given)
    for origin, takers in sharing.items():
        owners = {given.parent.func.holder.text for given in takers if given.parent}
        for given in takers:
            is_to_come = given.parent in uses.calls("compile")
            is_a_later_model = len(owners) > 1 and given != takers[0] and _is_trained(uses, takers[0])
            is_needed = is_a_later_model or (is_to_come and _is_repeated(uses, given, origin))
            if is_needed or (is_named and given == takers[-1]):
                new = fresh_optimizer(uses, given)
                said = f"each model trains with its own `{given.text}`, whose momentum starts anew"
                yield Proposal(given, given.text, new, [given.replace(new)], said, is_named)


def _is_trained(uses: Uses, optimizer: Site) -> bool:
    """Whether the model that is compiled with it has trained or will."""
    trainers = uses.calls("fit", "fit_generator", "train_on_batch")
    will_train = any(Network(uses, call.func.holder).compile == optimizer.parent for call in trainers)
    return will_train or steps_of(uses.value(optimizer)) > 0 or len(trainers) > 1


def _is_repeated(uses: Uses, given: Site, origin: Site) -> bool:
    """Whether a loop that does not make the optimizer makes and compiles a model on each pass."""
    model = uses.code.origin(given.parent.func.holder) if given.parent else given
    for site in uses.in_each_call(given):
        around = [*site.ancestors(), *(site.caller.ancestors() if site.caller else ())]
        inside = [*origin.ancestors(), *around * (origin.function is not None and origin.function == given.function)]
        makes_a_model = [
            *model.ancestors(),
            *around * (model.function is not None and model.function == given.function),
        ]
        if any(isinstance(up.node, _LOOPS) and up not in inside and up in makes_a_model for up in around):
            return True
    return False


def fresh_optimizer(uses: Uses, optimizer: Site) -> str:
    """Code for an unused optimizer with the same settings. A copy would keep a rate that a callback has lowered."""
    origin = uses.code.origin(optimizer)
    if steps_of(uses.value(optimizer)) and _sets_the_rate(uses) and origin.callee and not origin.function:
        return origin.text
    return copy_of(optimizer.operand)


def copy_of(optimizer: str) -> str:
    return f"type({optimizer}).from_config({optimizer}.get_config())"


def propose_for_frozen_discriminators(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 noted `trainable` at `compile`. In Keras 3, freezing a model for a GAN also stops its own training."""
    steps = uses.calls("train_on_batch") if runs_keras3() else []
    leading = uses.code.history.leading_to(uses.code.unfinished) if steps else []
    switches = [
        site
        for statement in leading
        if ".trainable" in statement.text
        for site in site_of(statement).walk(ast.Constant)
        if site.target and site.target.attr == "trainable"
    ]
    for step in steps:
        model = step.func.holder
        origin = uses.code.origin(model)
        own = [site for site in switches if site.target and uses.code.origin(site.target.holder) == origin]
        if len(own) == 1 and own[0].text == "False" and step.function_name != "train_step":
            changes = [step.precede(f"{model.text}.trainable = True"), step.follow(f"{model.text}.trainable = False")]
            yield Proposal(step, f"frozen {model.text}", "trainable for its own step", changes)
