"""Propose changes to `K.function`, with which Keras 2 gave a layer's activations, or kept dropout on."""

from __future__ import annotations

from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import weights_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

_PHASES = ("learning_phase", "symbolic_learning_phase")
_HEADLINE = "Keras 3 has no backend `function` or `learning_phase`: a model is called with `training=` instead"
_PHASE = '"training"'
_FUNCTION_BETWEEN = '''\
def function_between(inputs, outputs):
    """As `K.function`. The value that is passed in the place of "training" switches dropout on or off."""
    inputs = {keras}.tree.flatten(inputs)
    tensors = [entry for entry in inputs if not isinstance(entry, str)]
    part = {keras}.Model(tensors if len(tensors) > 1 else tensors[0], {keras}.tree.flatten(outputs))

    def run(values):
        pairs = list(zip(inputs, {keras}.tree.flatten(values)))
        arrays = [value for entry, value in pairs if not isinstance(entry, str)]
        training = any(value for entry, value in pairs if isinstance(entry, str))
{run}
        results = [{keras}.ops.convert_to_numpy(result) for result in {keras}.tree.flatten(results)]
        return {keras}.tree.pack_sequence_as(outputs, results)

    return run'''
_RUN = "        results = part(arrays if len(arrays) > 1 else arrays[0], training=training)"
_RUN_KEEPING_AVERAGES = f"""\
        averages = [(weight, weight.numpy()) for weight in part.weights if weight.name.startswith("moving_")]
{_RUN}
        for weight, before in averages:  # batch normalisation must not learn from this
            weight.assign(before)"""


def propose_for_backend_functions(uses: Uses) -> Iterator[Proposal]:
    """A model between the same tensors gives the same arrays, unless they depend on a gradient or a global phase."""
    if not runs_keras3() or uses.calls("gradients", "set_learning_phase", "learning_phase_scope"):
        return
    calls = [call for call in uses.calls("function") if _is_plain(uses, call)]
    run = _RUN_KEEPING_AVERAGES if any(_may_move_averages(uses, call) for call in calls) else _RUN
    for call in calls:
        helper = Insert(_FUNCTION_BETWEEN.format(keras=uses.code.spell("keras"), run=run), first=True)
        changes = [helper, call.func.replace("function_between")]
        yield Proposal(call, call.func.text, "function_between", changes, headline=_HEADLINE)
        for phase in uses.code.upstream(call, *_PHASES):
            yield Proposal(phase, phase.text, _PHASE, [phase.replace(_PHASE)], headline=_HEADLINE)


def _is_plain(uses: Uses, call: Site) -> bool:
    """Whether it is `K.function` with inputs and outputs, and no `updates`."""
    has_both = call.argument("inputs", 0) and call.argument("outputs", 1) and len(call.arguments) == 2
    return bool(has_both) and uses.dotted(call.func) == "keras.backend.function"


def _may_move_averages(uses: Uses, call: Site) -> bool:
    """Whether it has a phase, and its models are not seen to be free of batch normalisation."""
    parts = uses.code.upstream(call)
    if not any(part.callee in _PHASES for part in parts):
        return False
    models = [value for part in parts if part.name and is_a(value := uses.value(part), "Model")]
    has_averages = any(weight.name.startswith("moving_") for model in models for weight in weights_of(model))
    return not models or has_averages or any(part.callee == "BatchNormalization" for part in parts)
