"""Propose changes to models that are cut from another one, as for Grad-CAM or to extract features."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.parse import Report
from gpudoctor.probes.layers import all_layers, children, name_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.repair.code import head_of
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

_OUTPUTS_OF = '''\
def outputs_of(model, wanted):
    """A model that shares the weights of `model`, and gives the outputs of these layers from one pass."""
    output_by_id = {{}}

    def holds(outer, layer):
        return any(inner is layer or holds(inner, layer) for inner in getattr(outer, "layers", []))

    def run(layer, *args, **kwargs):
        inside = [inner for inner in wanted if holds(layer, inner)]
        if inside:
            results = outputs_of(layer, [*inside, layer])(*args, **kwargs)
            output_by_id.update(zip(map(id, [*inside, layer]), results))
        else:
            output_by_id[id(layer)] = layer(*args, **kwargs)
        return output_by_id[id(layer)]

    if isinstance(model, {keras}.Sequential):
        inputs = outputs = {keras}.Input(model.inputs[0].shape[1:], dtype=model.inputs[0].dtype)
        for layer in model.layers:
            outputs = run(layer, outputs)
    else:
        copy = {keras}.models.clone_model(model, clone_function=lambda layer: layer, call_function=run)
        inputs, outputs = copy.input, copy.output
    output_by_id[id(model)] = outputs
    results = [output_by_id[id(layer)] for layer in wanted]
    return {keras}.Model(inputs, results if len(results) > 1 else results[0])'''
_DISCONNECTED = ("not connected to", "Graph disconnected", "is not connected", "Output with path")
NONE_GIVEN = "{Attempt to convert a value (None)|NoneType object}"


def propose_for_inner_outputs(uses: Uses) -> Iterator[Proposal]:
    """`layer.output` is from the layer's first call: one of a Sequential's earlier builds, or its base's own graph."""
    for call in uses.calls_so_far("Model") if runs_keras3() else ():
        inputs, outputs = call.argument("inputs", 0), call.argument("outputs", 1)
        if inputs is None or outputs is None:
            continue
        models = _holders(uses, inputs, ("input", "inputs"))
        wanted = _holders(uses, outputs, ("output", "outputs"))
        if len(models) != 1 or not wanted or not all(holder.function == call.function for holder in (*models, *wanted)):
            continue
        model = Network(uses, models[0])
        if _needs_one_pass(uses, model, wanted) or any(_is_nested(uses, layer, model) for layer in wanted):
            helper = Insert(_OUTPUTS_OF.format(keras=uses.code.spell("keras")), before=call.statement)
            new = f"outputs_of({models[0].text}, [{', '.join(layer.text for layer in wanted)}])"
            old = f"Model({inputs.text}, {outputs.text})"
            yield Proposal(call, old, new, [helper, call.replace(new)], ran_earlier=_has_failed_between_graphs(uses))


def _needs_one_pass(uses: Uses, model: Network, wanted: list[Site]) -> bool:
    """Whether a Sequential's outputs are for a gradient, which needs them in one graph. Its tape may come later."""
    ends_with_the_result = wanted[-1].text in (model.site.text, f"{model.site.text}.layers[-1]")
    return model.is_sequential and len(wanted) > 1 and (ends_with_the_result or bool(uses.calls("GradientTape")))


def _has_failed_between_graphs(uses: Uses) -> bool:
    return uses.error_says(*_DISCONNECTED) or lacks_a_gradient(uses) or lacks_a_tensor(uses.scene.report)


def lacks_a_gradient(uses: Uses) -> bool:
    """Whether the line that failed on a None works on a gradient."""
    parts = head_of(uses.code.stack[0]) if uses.code.stack and uses.error_says(NONE_GIVEN) else []
    operands = [part for part in parts if part.is_loaded or part.callee]
    return any(uses.code.origin(part.holder).callee == "gradient" for part in operands)


def lacks_a_tensor(report: Report) -> bool:
    """Some releases make such a model, and when it is called look in vain for a tensor's id."""
    return report.error_type == "KeyError" and report.from_tensorflow and bool(re.search(r"\d{10,}", report.messages))


def _holders(uses: Uses, tensors: Site, ends: tuple[str, ...]) -> list[Site]:
    """`a` and `b` for `[a.output, b.outputs[0]]`. Empty unless all have that form."""
    origin = uses.code.origin(tensors)
    items = [uses.code.origin(item) for item in origin.items or [origin]]
    items = [item.holder if isinstance(item.node, ast.Subscript) else item for item in items]
    return [item.holder for item in items] if all(item.attr in ends for item in items) else []


def _is_nested(uses: Uses, layer: Site, model: Network) -> bool:
    """Whether it is a base of the model, or a layer of one."""
    live_layer, whole = _layer_at(uses, layer), model.live
    if live_layer is None or whole is None or live_layer is whole:
        return False
    bases = [child for child in children(whole) if is_a(child, "Model")]
    return any(live_layer is inner for inner in [*bases, *all_layers(*bases)])


def _layer_at(uses: Uses, site: Site) -> object:
    origin = uses.code.origin(site)
    if (value := uses.value(site)) is not None:
        return value
    is_listed = isinstance(origin.node, ast.Subscript) and origin.holder.attr == "layers"
    if origin.callee != "get_layer" and not is_listed:
        return None
    owner = _layer_at(uses, origin.holder.holder if is_listed else origin.func.holder)
    if not is_a(owner, "Model"):
        return None
    if isinstance(origin.node, ast.Subscript):
        layers, index = attribute(owner, "layers"), uses.value(origin.at(origin.node.slice))
        return layers[index] if type(index) is int and -len(layers) <= index < len(layers) else None
    name = uses.value(origin.argument("name", 0))
    return next((child for child in children(owner) if name_of(child) == name), None)


def propose_for_model_ends(uses: Uses) -> Iterator[Proposal]:
    """Keras 3's `Sequential` has `inputs` and `outputs` once it is built, but `input` and `output` only if nested."""
    for site in uses.each(ast.Attribute) if runs_keras3() else ():
        if site.attr in ("input", "output") and uses.is_of(site.holder, "Model"):
            model = Network(uses, site.holder)
            has_it = model.live is not None and attribute(model.live, site.attr) is not None
            is_unbuilt = model.live is not None and not attribute(model.live, "inputs")
            if model.is_sequential and not has_it and not is_unbuilt:
                yield Proposal(site, site.text, f"{site.text}s[0]", site.wrap("", "s[0]"))
