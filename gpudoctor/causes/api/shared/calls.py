"""Propose changes to calls that are put together wrongly, or in a way that only an older version took."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.layer_calls import MERGES
from gpudoctor.causes.api.shared.uses import FITS, Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import is_subclass, runs_keras3
from gpudoctor.source.site import Site

_NO_DICT = (
    "class_weight must be a dict",
    "{numpy.ndarray|list} object has no attribute {get|keys|items}",
    "The truth value of an array",
)
_NEED_NO_ARGUMENTS = r"Flatten|BatchNormalization|LayerNormalization|Global\w+|(?:Leaky|P)?ReLU|Softmax|MaxPool\w+"


def propose_for_values(uses: Uses) -> Iterator[Proposal]:
    """Values that Keras 2 took in a looser form, and class weights that are not a dict."""
    for call in uses.calls(*FITS):
        weights = call.argument("class_weight")
        is_computed = weights and uses.code.origin(weights).callee == "compute_class_weight"
        is_refused = uses.is_failing(call) and uses.error_says(*_NO_DICT)
        if weights and (is_computed or is_refused or is_a(uses.value(weights), "ndarray", "list")):
            yield _propose_for_class_weights(uses, call, weights)
    if runs_keras3():
        yield from _propose_for_settings(uses)


def _propose_for_class_weights(uses: Uses, fit: Site, weights: Site) -> Proposal:
    """scikit-learn gives a weight for each class that occurs, so a class without samples shifts those after it."""
    source = uses.code.origin(weights)
    counted, labels = source.argument("y", 2), fit.argument("y", 1)
    values = uses.value(labels if counted and labels and counted.text == labels.text else None)
    is_numbered = is_a(values, "ndarray", "Series") and values.dtype.kind in "iu" and values.ndim == 1
    if labels and is_numbered and len(set(values.tolist())) <= values.max():
        new = f"dict(zip({uses.code.spell('numpy.unique')}({labels.text}).tolist(), {weights.text}))"
        return Proposal(fit, weights.text, new, [weights.replace(new)])
    new = f"dict(enumerate({weights.text}))"
    steps = {part.callee for part in uses.code.upstream(weights)}
    is_by_frequency = bool(steps & {"value_counts", "Counter"}) and not steps & {"sort_index", "sorted", "range"}
    consequence = "takes the weights as those of classes 0, 1, …"
    return Proposal(
        fit, weights.text, new, [weights.replace(new)], consequence, is_guess=is_by_frequency and not counted
    )


def propose_for_batch_lists(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 takes a batch's several inputs or targets as a tuple, and not as a list."""
    batches = [result for function in _batch_makers(uses) for result in function.results]
    for batch in batches:
        for part in batch.items if isinstance(batch.node, ast.Tuple) else ():
            written = uses.code.origin(part)
            if isinstance(written.node, ast.List) and len(written.items) > 1:
                yield Proposal(part, part.text, f"tuple({part.text})", part.wrap("tuple(", ")"))


def _batch_makers(uses: Uses) -> Iterator[Site]:
    """The `__getitem__` of each of the user's `PyDataset`s, and the generator functions behind a `fit`."""
    yield from filter(None, (definition.method("__getitem__") for definition in uses.subclasses("PyDataset")))
    for call in uses.calls(*FITS) if runs_keras3() else ():
        data = call.argument("x", 0) or call.argument("generator")
        function = uses.code.definition(uses.code.origin(data).func) if data else None
        if function and function.defines and function.walk(ast.Yield):
            yield function


def _propose_for_settings(uses: Uses) -> Iterator[Proposal]:
    for call in uses.calls("Input", "InputLayer"):
        shape = call.argument("shape", 0) or call.argument("input_shape")
        if shape and _is_one_size(uses, shape):
            is_bracketed = bool(re.search(rf"[=(]\({re.escape(shape.text)}\)", call.text))
            changes = shape.wrap("", ",") if is_bracketed else shape.wrap("(", ",)")
            yield Proposal(call, shape.text, f"({shape.text},)", changes)
    for site in uses.each(ast.Attribute, ast.Call):
        reduction = site.argument("reduction") or site
        if re.fullmatch(r"['\"]auto['\"]|[\w.]*Reduction(?:V2)?\.AUTO", reduction.text):
            yield Proposal(site, reduction.text, "'sum_over_batch_size'", [reduction.replace("'sum_over_batch_size'")])
        rate = site.argument("learning_rate") or site.argument("lr")
        if rate and is_a(uses.value(rate), "int", "integer", "float32") and uses.is_of(site, "BaseOptimizer"):
            yield Proposal(site, rate.text, f"float({rate.text})", rate.wrap("float(", ")"))


def propose_for_slashes(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 took a `/` in a layer's name."""
    for call in uses.each(ast.Call) if runs_keras3() else ():
        name = call.argument("name", 0 if call.callee == "get_layer" else None)
        if name and _has_a_slash(uses, name) and (call.callee == "get_layer" or uses.is_of(call, "Layer")):
            is_literal = isinstance(name.node, ast.Constant)
            new = name.text.replace("/", "_") if is_literal else f"{name.operand}.replace('/', '_')"
            yield Proposal(call, name.text, new, [name.replace(new)])


def _has_a_slash(uses: Uses, name: Site) -> bool:
    constants = [part.node.value for part in uses.code.origin(name).walk() if isinstance(part.node, ast.Constant)]
    return name.callee != "replace" and any("/" in str(constant) for constant in constants)


def _is_one_size(uses: Uses, shape: Site) -> bool:
    origin = uses.code.origin(shape)
    is_an_axis = bool(re.search(r"\.shape\[-?\d\]$", origin.text)) and isinstance(origin.node, ast.Subscript)
    return is_a(uses.value(shape), "int", "integer") or is_an_axis or origin.callee == "len"


def propose_for_brackets(uses: Uses) -> Iterator[Proposal]:
    """Several layers or tensors where one list is wanted, and a layer's class where its instance is."""
    for call in uses.each(ast.Call):
        arguments = call.positional
        if not arguments:
            continue
        if _wants_one_list(uses, call):
            changes = [*arguments[0].wrap("[", ""), *arguments[-1].wrap("", "]")]
            yield Proposal(call, f"{call.func.text}(a, b)", f"{call.func.text}([a, b])", changes)
        if call.callee in ("Sequential", "add"):
            for item in arguments[0].items or [arguments[0]]:
                kind = uses.resolve(item)
                if is_subclass(kind, "Layer") and re.fullmatch(_NEED_NO_ARGUMENTS, kind.__name__):
                    yield Proposal(item, item.text, f"{item.text}()", item.wrap("", "()"))


def _wants_one_list(uses: Uses, call: Site) -> bool:
    if call.callee == "Sequential":
        return all(uses.is_of(argument, "Layer") for argument in call.positional)
    is_a_merge = call.func.callee in MERGES and is_subclass(uses.target(call.func), "Layer")
    return is_a_merge and len(call.positional) > 1


def propose_for_item_assignment(uses: Uses) -> Iterator[Proposal]:
    for site in uses.each(ast.Assign):
        assert isinstance(site.node, ast.Assign)
        target = site.node.targets[0]
        holder = site.at(target.value) if isinstance(target, ast.Subscript) else None
        value = uses.code.value(holder)
        if holder and holder.name and is_a(value, "_EagerTensorBase", "ResourceVariable") and not uses.is_taped(site):
            changes = [site.replace(f"{site.at(target).text}.assign({site.at(site.node.value).text})")]
            if not is_a(value, "ResourceVariable"):
                variable = f"{holder.name} = {uses.code.spell('tensorflow.Variable')}({holder.name})"
                changes.insert(0, site.precede(variable))
            yield Proposal(site, f"{holder.name}[…] = …", f"{holder.name}[…].assign(…)", changes)


def propose_for_shapes(uses: Uses) -> Iterator[Proposal]:
    """A shape holds plain numbers since TensorFlow 2, and is a tuple since Keras 3."""
    for site in uses.each(ast.Attribute):
        holder = site.holder
        if site.attr == "value" and re.search(r"shape(?:\(\))?\[-?\w+\]$", holder.text):
            yield Proposal(site, ".value", "", [site.replace(holder.text)])
        elif site.attr == "as_list" and site.parent and _is_a_tuple(uses, holder):
            yield Proposal(site, ".as_list()", "list(…)", [site.parent.replace(f"list({holder.text})")])


def _is_a_tuple(uses: Uses, shape: Site) -> bool:
    """Whether a shape is a tuple, or may be: `list(…)` suits a TensorShape too."""
    return shape.callee != "get_shape" and (uses.error_says("no attribute as_list") or type(uses.value(shape)) is tuple)
