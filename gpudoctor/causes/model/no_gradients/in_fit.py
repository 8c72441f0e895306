"""Why Keras' own training step has no gradient: no labels, no loss, or a break in the user's code."""

from __future__ import annotations

import ast
import math
import re
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.no_gradients.gradient_breaks import Break, breaks_in, finding_for_breaks
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import LIBRARIES, attribute, is_a, package_of
from gpudoctor.core.wording import shorten
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.data import Column, inputs_and_labels
from gpudoctor.probes.forward_pass import forward_pass
from gpudoctor.probes.layers import activation_of, all_layers, children, input_shapes, output_shape, path_to_output
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.probes.shapes import accepts, fits, rows_of, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import compile_call
from gpudoctor.scene.keras_call import KerasCall, calls_to_make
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
    code, shape, output = scene.code, inputs[0].shape, _output_for(call.model, inputs[0].shape)
    if not call.site or not shape:
        return []
    may_reconstruct = len(inputs) == 1 and bool(output) and fits(shape[1:], output[1:])
    if inputs[0].leaf is not None:  # a pipeline
        return [_pair_with_itself(code, call, x_site)] if may_reconstruct else []
    targets = _possible_targets(scene, x_site, shape[0], output, may_reconstruct)
    is_unsure = len(targets) > 1 or (may_reconstruct and _may_not_reconstruct(code, call))
    grade: Grade = "guess" if is_unsure else "likely"
    return [code.fix(title, call.site.set_argument("y", text, 1), grade=grade) for title, text in targets.items()]


def _possible_targets(
    scene: Scene, x_site: Site, rows: int | None, output: Shape, may_reconstruct: bool
) -> dict[str, str]:
    """The code of each, by the title of its fix."""
    targets, labels = {}, _labels_beside(scene, x_site, rows)
    if labels and (not may_reconstruct or accepts(output, shape_of(scene.namespace[labels]) or ())):
        targets[f"Pass `{labels}` as the labels"] = labels
    if may_reconstruct:
        targets[_AS_AN_AUTOENCODER] = x_site.text
    return targets


def _output_for(model: Any, batch: Shape | None) -> Shape:
    """A subclassed or unbuilt model records no output, so its layers are followed."""
    if recorded := output_shape(model):
        return recorded
    outputs = forward_pass(model, [batch]).outputs if batch and children(model) else []
    return (None, *outputs[0].shape) if len(outputs) == 1 else ()


def _may_not_reconstruct(code: Code, call: KerasCall) -> bool:
    """A classifier may have as many classes as inputs, and the user's own code may change the shape unseen."""
    model, loss = call.model, attribute(call.model, "loss")
    if "categorical" in (loss if type(loss) is str else type(loss).__name__).lower():
        return True
    if output_shape(model):
        return False
    if any(package_of(type(layer)) not in LIBRARIES or is_a(layer, "Lambda") for layer in _leaves_of(model)):
        return True
    if is_a(model, "Sequential"):
        return False
    methods = [method for method in _forward_code(code) if method.title == f"{type(model).__name__}.call"]
    results = [code.origin(result) for method in methods for result in method.results]
    return not results or any(attribute(model, result.callee) is not children(model)[-1] for result in results)


def _leaves_of(model: Any) -> list[Any]:
    return [layer for layer in all_layers(model) if not children(layer)]


def _pair_with_itself(code: Code, call: KerasCall, x_site: Site) -> Fix | None:
    """Each pipeline without labels that the rest of the cell trains, validates or evaluates this model on."""
    if isinstance(call.x.element_spec, dict):
        return None
    ahead = [other for other in calls_to_make(code) if other.model is call.model and other.method != "predict"]
    passed = {
        site: other.arguments.get(name)
        for other in [*ahead, call]
        for name in ("x", "validation_data")
        if (site := other.site_of(name))
    }
    bare = [site for site, data in passed.items() if is_dataset(data) and not inputs_and_labels(data, None)[1]]
    changes = [site.replace(f"{site.operand}.map(lambda x: (x, x))") for site in dict.fromkeys([x_site, *bare])]
    return code.fix(_AS_AN_AUTOENCODER, changes, grade="guess" if _may_not_reconstruct(code, call) else "likely")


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
