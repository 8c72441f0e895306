"""Whether two ports are sure to disagree: data and a model's inputs, or labels and its outputs, loss and metrics."""

from __future__ import annotations

import re
from typing import Any

from gpudoctor.causes.data.not_numeric.conversions import takes_text
from gpudoctor.core.objects import LIBRARIES, attribute, is_a, members_of, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.contents import Content, content_of, is_table, table_contents
from gpudoctor.probes.layers import all_layers, children, input_shapes, overrides
from gpudoctor.probes.library import runs_keras3
from gpudoctor.probes.shapes import accepts, fits
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import Head, compile_call, compiled_functions, heads_of
from gpudoctor.scene.keras_call import KERAS_METHODS
from gpudoctor.scene.methods import own_method
from gpudoctor.scene.passed_data import PassedData
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.splits import Split, splits_of

_OWN_STEPS = ("train_step", "test_step", "predict_step", "compute_loss")
_ADAPT_TO_NUMBERS = ("Normalization", "Discretization")
_ARRAYS = ("ndarray", "DataFrame", "Series", "ExtensionArray")
_PER_CLASS_METRICS = ("Precision", "Recall", "AUC", "F1Score", "FBetaScore")


def is_built_in(model: Any) -> bool:
    """Whether all that it does is Keras' own, and none of it deals with missing values."""
    parts = [model, *all_layers(model)]
    if any(package_of(type(part)) not in LIBRARIES or is_a(part, "Lambda", "Masking") for part in parts):
        return False
    operations = attribute(model, "operations") or ()  # an op between the layers may be `nan_to_num`
    return not any(package_of(type(op)) in LIBRARIES and not is_a(op, "Layer") for op in operations)


def runs_the_users_code(scene: Scene) -> bool:
    """Whether the call has a layer, loss, metric, callback or source of batches that the contract cannot speak for."""
    call = scene.call
    assert call is not None
    callbacks = call.site_of("callbacks")
    has_own_callbacks = callbacks and any(map(scene.code.definition, scene.code.upstream(callbacks)))
    parts = [call.model, *all_layers(call.model)]
    has_own_layers = any(
        package_of(type(part)) not in (*LIBRARIES, "gpudoctor") or is_a(part, "Lambda") for part in parts
    )
    is_unread = any(not split.inputs for split in splits_of(scene))
    return bool(has_own_callbacks or has_own_layers or is_unread or compiled_functions(scene.code, call.model))


def has_keras_own_steps(model: Any) -> bool:
    return not overrides(model, *_OWN_STEPS)


def scored_heads(scene: Scene) -> list[Head]:
    """The output of a model that has one, where it is Keras that scores it."""
    call = scene.call
    is_scored = call and call.method != "predict" and attribute(call.model, "loss") and has_keras_own_steps(call.model)
    return [head for head in heads_of(scene) if head.alone] if is_scored else []


def ends_in_its_last_layer(code: Code, head: Head) -> bool:
    """Whether the `call` of a subclassed model returns what the head's layer gives."""
    method = own_method(code, head.model, "call") if head.layer is not None else None
    results = [code.origin(result) for result in method.results] if method else []
    members = members_of(head.model)
    return bool(results) and all(
        result.func.holder.name == "self" and members.get(result.callee) is head.layer for result in results
    )


def is_no_tensor(scene: Scene, passed: PassedData) -> bool:
    """Whether Keras is sure to refuse an array or table for what it holds. Of all objects, it takes only texts."""
    value = passed.value
    needs_numbers = passed.taker == "adapt" and _adapts_to_numbers(scene.code)
    if not (needs_numbers or passed.taker in KERAS_METHODS) or not is_a(value, *_ARRAYS):
        return False
    contents = table_contents(value, scene.budget).values() if is_table(value) else [content_of(value)]
    if texts := [content for content in contents if content.texts]:
        return needs_numbers or _refuses_text(scene.model, passed, texts)
    holds_objects = is_a(value, "ndarray") and value.dtype.hasobject and value.size > 0
    return holds_objects and has_keras_own_steps(scene.model)


def _adapts_to_numbers(code: Code) -> bool:
    adapt = code.failing_call("adapt")
    return adapt is not None and is_a(code.value(adapt.receiver), *_ADAPT_TO_NUMBERS)


def _refuses_text(model: Any, passed: PassedData, texts: list[Content]) -> bool:
    """Keras takes texts only as an input, with none missing, and Keras 3 not in NumPy's own string dtypes."""
    if not has_keras_own_steps(model):
        return False
    has_refused_dtype = is_a(passed.value, "ndarray") and passed.value.dtype.kind in "SU" and runs_keras3()
    if passed.role == "labels" or has_refused_dtype or any(content.missing for content in texts):
        return True
    return _takes_only_numbers(model)


def _takes_only_numbers(model: Any) -> bool:
    return model is not None and is_built_in(model) and not takes_text(model)


def piped_text(scene: Scene) -> str:
    """In words, how a pipeline gives text to a built-in loss, or to a model that takes only numbers."""
    has_built_in_loss = any(head.loss != "other" for head in scored_heads(scene))
    takes_numbers = _takes_only_numbers(scene.model)
    for split in (split for split in splits_of(scene) if split.kind == "pipeline"):
        if has_built_in_loss and any(column.dtype == "string" for column in split.labels):
            return "" if compiled_functions(scene.code, scene.model) else f"The labels in `{split.name}` are text"
        if takes_numbers and [column.dtype for column in split.inputs] == ["string"]:
            return f"The inputs in `{split.name}` are text"
    return ""


def misses_its_inputs(model: Any, split: Split) -> bool:
    wanted = input_shapes(model) if attribute(model, "inputs") and has_keras_own_steps(model) else []
    if not wanted or not split.inputs or type(split.x) is dict:
        return False
    if len(wanted) > 1 or len(split.inputs) > 1:
        return split.kind == "arrays" and len(wanted) != len(split.inputs)
    shape = split.inputs[0].shape
    if shape is None or accepts(wanted[0], shape):
        return False
    return not is_a(model, "Sequential") or _layers_refuse(model, wanted[0], shape)


def _layers_refuse(stack: Any, wanted: Shape, shape: Shape) -> bool:
    """A `Sequential` checks only the rank itself, and its layers may take another length, height or width."""
    layers = children(stack)
    if len(shape) != len(wanted):
        return True
    if any(is_a(layer, "Resizing", "CenterCrop", "RandomCrop", "Lambda") for layer in all_layers(stack)):
        return False
    has_other_features = not fits(shape[-1:], wanted[-1:]) and not any(is_a(layer, "Embedding") for layer in layers)
    return has_other_features or any(is_a(layer, "Flatten") for layer in layers)


def misses_its_loss(head: Head) -> bool:
    if not head.shape or len(head.shape) < 2 or head.loss == "other":
        return False
    output = head.shape[1:]
    return any(not _can_score(head, output, column.shape[1:]) for _, column in head.labels if column.shape)


def _can_score(head: Head, output: Shape, labels: Shape) -> bool:
    are_ids = fits(labels, output[:-1]) or fits(labels, (*output[:-1], 1))
    if head.loss == "sparse":
        return are_ids
    if fits(labels, output) or fits(labels, (*output, 1)) or (are_ids and output[-1] == 1):
        return True
    pairs = zip(reversed(labels), reversed(output), strict=False)
    broadcasts = all(label == size or {label, size} & {1, None} for label, size in pairs)
    return head.loss == "regression" and broadcasts and (bool(labels) or len(output) > 1)


def misses_its_metrics(scene: Scene, head: Head) -> bool:
    """Whether one of Keras' metrics wants a label for each class and gets class ids, or the other way round."""
    if head.loss not in ("sparse", "categorical") or not head.shape or head.shape[-1] in (1, None):
        return False
    compiled = compile_call(scene.code, head.model)
    metrics = compiled and compiled.argument("metrics")
    if head.loss == "categorical":
        return bool(metrics and re.search("sparse_?(top_?k_?)?categorical", scene.code.origin(metrics).text, re.I))
    calls = scene.code.upstream(metrics, *_PER_CLASS_METRICS) if metrics else []
    return any(not scene.code.definition(call.func) for call in calls)
