"""Why Keras' own training step has no gradient: no labels, no loss, or a break in the user's code."""

from __future__ import annotations

import ast
import math
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.no_gradients.gradient_breaks import Break, breaks_in, finding_for_breaks
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import shorten
from gpudoctor.probes.data import Column, inputs_and_labels
from gpudoctor.probes.layers import activation_of, input_shapes, output_shape, path_to_output
from gpudoctor.probes.shapes import accepts, fits, rows_of, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import compile_call
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_AS_AN_AUTOENCODER = "Use the inputs as the targets, as an autoencoder does"


def no_labels(scene: Scene, call: KerasCall) -> Finding | None:
    x_site = call.site_of("x")
    inputs, labels = inputs_and_labels(call.x, call.y)
    if call.y is not None or labels or not inputs or not attribute(call.model, "loss") or not x_site:
        return None
    if len(inputs) > len(input_shapes(call.model) or inputs):
        return None  # the labels are among the inputs
    headline = f"`{call.method}` is given `{call.text_of('x')}` but no labels, so there is no loss to learn from"
    return Finding(headline, fixes=_pass_labels(scene, call, x_site, inputs), set_in=x_site.location, probed=True)


def _pass_labels(scene: Scene, call: KerasCall, x_site: Site, inputs: list[Column]) -> list[Fix | None]:
    """Pass the labels beside the inputs, or the inputs themselves. Each is a guess if both suit the output."""
    code, shape, output = scene.code, inputs[0].shape, output_shape(call.model) or ()
    if not call.site or not shape:
        return []
    may_reconstruct = len(inputs) == 1 and bool(output) and fits(shape[1:], output[1:])
    if inputs[0].leaf is not None:  # a pipeline
        pipelines = filter(None, (x_site, call.site_of("validation_data")))
        changes = [site.replace(f"{site.operand}.map(lambda x: (x, x))") for site in pipelines]
        return [code.fix(_AS_AN_AUTOENCODER, changes)] if may_reconstruct else []
    targets, labels = {}, _labels_beside(scene, x_site, shape[0])
    if labels and (not may_reconstruct or accepts(output, shape_of(scene.namespace[labels]) or ())):
        targets[f"Pass `{labels}` as the labels"] = labels
    if may_reconstruct:
        targets[_AS_AN_AUTOENCODER] = x_site.text
    grade: Grade = "guess" if len(targets) > 1 else "likely"
    return [code.fix(title, call.site.set_argument("y", text, 1), grade=grade) for title, text in targets.items()]


def _labels_beside(scene: Scene, x_site: Site, rows: int | None) -> str | None:
    """`y_train` for `X_train`, or `train_labels` for `train_images`."""
    name = x_site.name or ""
    guesses = [
        re.sub(r"(?<![a-z])(?:[Xx]|images|features|inputs|data)(?![a-z])", word, name)
        for word in ("y", "Y", "labels", "targets")
    ]
    return next(
        (guess for guess in guesses if guess != name and rows and rows_of(scene.namespace.get(guess)) == rows), None
    )


def examine_fit(scene: Scene, call: KerasCall) -> Finding | None:
    code, compiled = scene.code, compile_call(scene.code, call.model)
    if compiled and not attribute(call.model, "loss") and not scene.report.has("No gradients"):
        return _no_loss(code, call, compiled)
    for function in _own_losses(code, call):
        breaks = _breaks_from(code, function, function.parameters[1])
        if finding := finding_for_breaks(code, breaks, f"`{function.title}`"):
            return finding
    for function in _forward_code(code):
        if finding := finding_for_breaks(code, _breaks_from(code, function, None), "The model"):
            return finding
    return None


def loss_without_gradient(scene: Scene) -> Finding | None:
    """Find, with no error to go by, that the one loss of a `fit` passes no gradient to the predictions."""
    code, call = scene.code, scene.call
    if call is None or not call.trains or type(attribute(call.model, "loss")) is str:
        return None
    functions = _own_losses(code, call)
    if len(functions) != 1 or len(functions[0].results) != 1:
        return None
    function, predictions = functions[0], functions[0].parameters[1]
    breaks = [stop for stop in _breaks_from(code, function, predictions) if stop.is_sure]
    cut_off = {part for stop in breaks for part in stop.site.walk()}
    uses = _uses_before_rebinding(function, predictions)
    return finding_for_breaks(code, breaks, f"`{function.title}`") if uses and cut_off.issuperset(uses) else None


def _uses_before_rebinding(function: Site, parameter: str) -> list[Site]:
    """Where a function reads the value that it was passed. Empty if it rebinds the parameter on some paths only."""
    mentions = [site for site in function.walk(ast.Name) if site.name == parameter]
    last_line = math.inf
    for store in (site for site in mentions if site.is_stored):
        if store.parent is None or store.parent.parent != function:
            return []
        last_line = min(last_line, store.parent.node.end_lineno or 0)
    return [site for site in mentions if site.is_loaded and site.node.lineno <= last_line]


def _own_losses(code: Code, call: KerasCall) -> list[Site]:
    """The user's functions of labels and predictions that go into the model's loss."""
    compiled = compile_call(code, call.model)
    loss = compiled and compiled.argument("loss", 1)
    if loss is None:
        return []
    functions = []
    for site in code.upstream(loss):
        definition = code.definition(site) if site.name else None
        if isinstance(site.node, ast.Lambda):
            definition = site
        if definition:
            functions += definition.walk((ast.FunctionDef, ast.Lambda))[::-1]
    return [
        function
        for function in dict.fromkeys(functions)
        if len(function.parameters) >= 2 and function.defines != "__init__"
    ]


def _breaks_from(code: Code, function: Site, parameter: str | None) -> list[Break]:
    return breaks_in(code, function.results, lambda site: site.name is not None and parameter in (site.name, None))


def _forward_code(code: Code) -> list[Site]:
    """The user's `Lambda` functions and `call` methods."""
    lambdas = [
        definition
        for call in code.calls("Lambda")
        if (function := call.argument("function", 0)) and (definition := code.definition(function))
    ]
    methods = [call.function for call in code.calls() if call.function and call.function_name == "call"]
    return list(dict.fromkeys([*lambdas, *methods]))


def _no_loss(code: Code, call: KerasCall, compiled: Site) -> Finding:
    path, labels = path_to_output(call.model), inputs_and_labels(call.x, call.y)[1]
    activation, output = activation_of(path[-1]) if path else "", output_shape(call.model) or ()
    loss = {"sigmoid": "binary_crossentropy", "linear": "mse" if output[-1:] == (1,) else ""}.get(activation)
    if activation == "softmax" and labels:
        is_one_hot = (labels[0].shape or ())[1:] == output[1:]
        loss = "categorical_crossentropy" if is_one_hot else "sparse_categorical_crossentropy"
    change = compiled.set_argument("loss", repr(loss), 1) if loss and len(labels) == 1 else None
    fix = code.fix(f"Use `{loss}`, which suits a {activation} output", change)
    return Finding(f"`{shorten(compiled.text, 70)}` sets no loss", fixes=[fix], set_in=compiled.location, probed=True)
