"""Propose layers for the losses and metrics that a model computes from its own inner tensors, as a VAE does."""

from __future__ import annotations

from collections.abc import Iterator

from gpudoctor.causes.api.shared.networks import Network, fits
from gpudoctor.causes.api.shared.symbolic import Graph, scores_of
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.library import runs_keras3
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.cuts import without_item
from gpudoctor.source.site import Site

_ADD_LOSS = """\
@{keras}.utils.register_keras_serializable()
class AddLoss({keras}.layers.Layer):
    def call(self, outputs, loss):
        self.add_loss({keras}.ops.mean(loss))
        return outputs

    def compute_output_shape(self, outputs_shape):
        return outputs_shape"""
_ADD_METRIC = """\
@{keras}.utils.register_keras_serializable()
class AddMetric({keras}.layers.Layer):
    def __init__(self, metric_name, **kwargs):
        super().__init__(**kwargs)
        self.mean = {keras}.metrics.Mean(name=metric_name)

    def call(self, outputs, value):
        self.mean.update_state(value)
        return outputs

    def compute_output_shape(self, outputs_shape):
        return outputs_shape"""
_ONE_MORE_LAYER = "`{model}` gets a last layer that passes its output through"


def propose_for_added_losses(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 adds a loss or a metric only in a layer's `call`, so the model gets one more layer, which does that."""
    for call in uses.calls("add_loss", "add_metric") if runs_keras3() else ():
        model, value = call.func.holder, call.argument("", 0)
        if value is None or model.name == "self" or not call.is_a_statement or not Graph(uses).is_symbolic(value):
            continue
        network, name = Network(uses, model), call.argument("name", 1)
        if (call.callee == "add_metric" and not name) or not _can_be_extended(uses, network):
            continue
        layer = f"AddMetric({name.text})" if name else "AddLoss()"
        changes = [_helper(uses, layer, call), *call.replace_around(value, *_extended(uses, model, layer))]
        if network.compile:
            changes.append(call.follow(network.compile.text))
        yield Proposal(call, call.callee, layer, changes, _ONE_MORE_LAYER.format(model=model.text))


def _can_be_extended(uses: Uses, network: Network) -> bool:
    """Whether it can get a new last layer at this place, and be compiled again there as it was."""
    model, compiled = network.site, network.compile
    if compiled and (compiled.func.holder.text != model.text or compiled.function != model.function):
        return False
    return not network.is_sequential and not _is_read_by_name(uses, model)


def propose_for_closing_losses(uses: Uses) -> Iterator[Proposal]:
    """A loss cannot read inner tensors. Where the targets are the inputs, the model can compute it all itself."""
    is_named = uses.error_says("A KerasTensor cannot be used", "Tried to convert … KerasTensor")
    for fit, network in fits(uses) if runs_keras3() else ():
        inputs, targets, call = fit.argument("x", 0), fit.argument("y", 1), network.compile
        if not (call and inputs and targets and inputs.text == targets.text and len(network.output_names) == 1):
            continue
        graph, model, scores = Graph(uses), call.func.holder, scores_of(uses, call)
        changes: list[Change] = []
        lines = []
        for score in scores:
            if function := graph.closing_function(score):
                is_the_loss = score == scores[0]
                layer = "AddLoss()" if is_the_loss else f"AddMetric({function.defines!r})"
                before, after = _extended(uses, model, layer)
                lines.append(f"{before}{score.operand}({model.text}.input, {model.text}.output){after}")
                changes.append(_helper(uses, layer, call))
                changes += [score.replace("None")] if is_the_loss else without_item(score)
        if lines:
            changes.append(call.precede("\n".join(lines)))
            yield Proposal(
                call, scores[0].text, "AddLoss()", changes, _ONE_MORE_LAYER.format(model=model.text), is_named
            )


def _helper(uses: Uses, layer: str, needed_at: Site) -> Change:
    source = _ADD_LOSS if layer.startswith("AddLoss") else _ADD_METRIC
    return Insert(source.format(keras=uses.code.spell("keras")), before=needed_at.statement)


def _extended(uses: Uses, model: Site, layer: str) -> tuple[str, str]:
    """The code before and after a value, which puts the layer that takes it on the model."""
    name = model.text
    return f"{name} = {uses.code.spell('keras.Model')}({name}.input, {layer}({name}.output, ", f"), name={name}.name)"


def _is_read_by_name(uses: Uses, model: Site) -> bool:
    """Whether losses or labels are keyed by the names of the outputs, which a new last layer would change."""
    calls = [call for call in uses.calls("compile", "fit") if call.func.holder.text == model.text]
    arguments = [call.argument("loss" if call.callee == "compile" else "y", 1) for call in calls]
    return any(uses.code.origin(site).entries for site in arguments if site)
