"""Propose changes to the way an optimizer is made and driven."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.logs import RATE_SETTERS
from gpudoctor.causes.api.shared.uses import FITS, OPTIMIZERS, Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import runs_keras3
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only
from gpudoctor.source.site import Site, site_of

_SETS_THE_RATE = r"\.(?:lr|learning_rate)(?: *[-+*/]?=(?!=)|\.assign\()|set_value\("
_RATE = r"\.(?:lr|learning_rate)$"


def propose_for_decay(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 ignores `decay=`. The schedule gives the same rates, but nothing else may then set them."""
    if not (runs_keras3() or uses.error_says("decay is deprecated")):
        return
    for call in uses.each(ast.Call):
        decay, rate = call.argument("decay"), call.argument("learning_rate", 0) or call.argument("lr")
        if not decay or not uses.is_of(call, *OPTIMIZERS):
            continue
        without = call.remove_arguments("decay")
        if uses.value(decay) == 0:
            yield Proposal(call, "decay=", "", without, is_precaution=runs_keras3())
        elif rate is None or sets_the_rate_by_hand(uses) or uses.calls_so_far(*RATE_SETTERS):
            lost = "the rate no longer decays at each step, as Keras has no `decay=` for a rate that is set by hand"
            yield Proposal(call, "decay=", "", without, lost, is_precaution=runs_keras3())
        else:
            schedule = uses.code.spell("keras.optimizers.schedules.InverseTimeDecay")
            changes = [*rate.wrap(f"{schedule}(", f", 1, {decay.text})"), *without]
            limit = "" if uses.calls(*FITS) else "the rate is a schedule, so no callback can set it"
            yield Proposal(call, "decay=", "InverseTimeDecay", changes, limit)


def sets_the_rate_by_hand(uses: Uses) -> bool:
    statements = [
        *uses.code.history.leading_to(uses.code.unfinished),
        *(site.statement for site in uses.each(ast.stmt)),
    ]
    return any(re.search(_SETS_THE_RATE, statement.text) for statement in set(statements))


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
        if uses.is_of(call.func.holder, *OPTIMIZERS) and (changes := _applied(uses, call)):
            yield Proposal(call, "minimize", "apply", changes)


def _applied(uses: Uses, minimize: Site) -> list[Change]:
    """`apply` for `minimize`, which took either a loss with its tape, or a function that computes the loss."""
    loss, variables, tape = minimize.argument("loss", 0), minimize.argument("var_list", 1), minimize.argument("tape")
    if not loss or not variables or not (tape or minimize.is_a_statement):
        return []
    recorder = tape.text if tape else uses.code.new_name("loss_tape")
    value = loss.text if tape else uses.code.new_name("loss_now")
    listed = f"[{variables.text}]" if is_a(uses.value(variables), "Variable") else variables.text
    step = f"{minimize.func.holder.text}.apply({recorder}.gradient({value}, {listed}), {listed})"
    recording = f"with {uses.code.spell('tensorflow.GradientTape')}() as {recorder}:\n    {value} = {loss.operand}()"
    return [minimize.replace(step), *([] if tape else [minimize.precede(recording)])]


def _propose_for_unscaling(uses: Uses, call: Site, gradients: Site) -> Proposal | None:
    """Keras 3's optimizer unscales as it applies. Code in between, such as clipping, must see the true sizes."""
    scope = call.function or call.at(call.statement.node)
    if _is_only_applied(call, scope):
        return Proposal(call, "get_unscaled_gradients", "", keep_only(call, gradients))
    optimizer = call.func.holder.text
    appliers = [step for step in scope.calls("apply_gradients") if step.func.holder.text == optimizer]
    pairs = appliers[0].argument("grads_and_vars", 0) if len(appliers) == 1 else None
    if pairs is None:
        return None
    unscaled = call.replace_around(gradients, f"[grad / {optimizer}.scale_loss(1.0) for grad in ", "]")
    scaled = pairs.wrap(f"[({optimizer}.scale_loss(grad), variable) for grad, variable in ", "]")
    return Proposal(call, "get_unscaled_gradients", "grad / scale_loss(1.0)", [*unscaled, *scaled])


def _is_only_applied(gradients: Site, scope: Site) -> bool:
    """Whether this value goes straight to an optimizer, with at most a `zip` on the way."""
    name = gradients.target.name if gradients.target else None
    later = [use for use in scope.walk(ast.Name) if use.name == name and use.node.lineno > gradients.node.lineno]
    for use in later or [gradients]:
        taker = next((around for around in use.ancestors() if around.callee not in ("", "zip")), use)
        if taker.callee not in ("apply_gradients", "apply"):
            return False
    return True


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
            consequence = "" if value in ("dynamic", True) else "the loss scale is no longer fixed"
            yield Proposal(call, "loss_scale=, dynamic=", "", changes, consequence)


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


def propose_for_watched_variables(uses: Uses) -> Iterator[Proposal]:
    """A Keras 3 variable holds the one that TensorFlow's tape knows."""
    for call in uses.calls("watch") if runs_keras3() else ():
        watched = call.argument("tensor", 0)
        origin = uses.code.origin(watched) if watched else None
        is_a_list = origin and re.fullmatch(r"(?:trainable_)?(?:variables|weights)", origin.attr)
        if watched and origin and is_a_list and uses.is_of(origin.holder, "Layer"):
            yield Proposal(call, watched.text, "variable.value", watched.wrap("[variable.value for variable in ", "]"))
