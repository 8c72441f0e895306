"""No gradient reaches the variables."""

from __future__ import annotations

import ast
import math
import re
from itertools import takewhile
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.model.no_gradients.gradient_breaks import Break, breaks_in
from gpudoctor.causes.model.no_gradients.tapes import Tape, failing_tape, outside_the_tape, wrong_sources
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import shorten
from gpudoctor.probes.data import Column, inputs_and_labels
from gpudoctor.probes.layers import (
    activation_of,
    has_own_step,
    input_shapes,
    output_shape,
    path_to_output,
    trainable_weights_of,
    weights_of,
)
from gpudoctor.probes.shapes import fits, rows_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import compile_call
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.source.changes import Insert, Rerun
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NO_GRAPH = "of tensors does not require grad and does not have a grad_fn"
# Errors that state the cause. The other signs are Python's own complaints about a None.
_STATED = (
    "No gradient",
    "None for gradient",
    "gradient registry",
    "No loss",
    "no attribute {_id|is_floating}",
    _NO_GRAPH,
)
_NO_LABELS = "`fit` was given no labels, so there is no loss to learn from"
_NO_LOSS = "The model was compiled without a loss"
_NUMPY = "The loss is a NumPy value, so the tape cannot follow it back to the variables"
_PASS_LABELS = "Give `fit` the labels: `fit(x, y)`, or data that yields `(x, y)` tuples."
_SMOOTH = (
    "Keep `argmax`, `round`, comparisons and casts to integers out of the model and the loss. They belong in metrics."
)
_NO_NUMPY = "Compute the loss with TensorFlow's ops, from `model(x)` and not `model.predict(x)`."
_SET_A_LOSS = "Pass `loss=` to `compile`."


def _examine(scene: Scene, match: Match) -> Finding | None:
    code, call = scene.code, scene.call
    is_stated = scene.report.has(*_STATED)
    if call and call.trains and not has_own_step(call.model):
        return _no_labels(scene, call) or (_in_fit(scene, call) if is_stated else None)
    tape = failing_tape(code)
    if tape is None or not (is_stated or _gave_none(scene, tape)):
        return None
    breaks = breaks_in(code, [tape.target], lambda site: tape.is_source(code, site))
    return (
        _frozen(scene, tape)
        or outside_the_tape(code, tape)
        or wrong_sources(code, tape)
        or _broken(code, breaks, "The loss")
    )


def _gave_none(scene: Scene, tape: Tape) -> bool:
    """Whether the failed line uses a gradient that is None, or an empty list of them."""
    code = scene.code
    target = tape.gradient.target
    if tape.gradient not in code.upstream(code.stack[0]):
        return False
    if target is None:
        return scene.report.has("not enough values to unpack")
    values = [code.value(part, ...) for part in target.walk(ast.Name)]
    return any(value is None or (type(value) is list and all(part is None for part in value)) for value in values)


def _no_labels(scene: Scene, call: KerasCall) -> Finding | None:
    x_site = call.site_of("x")
    inputs, labels = inputs_and_labels(call.x, call.y)
    if call.y is not None or labels or not inputs or not attribute(call.model, "loss") or not x_site:
        return None
    if len(inputs) > len(input_shapes(call.model) or inputs):
        return None  # the labels are among the inputs
    headline = f"`{call.method}` is given `{call.text_of('x')}` but no labels, so there is no loss to learn from"
    return Finding(headline, fixes=[_pass_labels(scene, call, x_site, inputs)], set_in=x_site.location, probed=True)


def _pass_labels(scene: Scene, call: KerasCall, x_site: Site, inputs: list[Column]) -> Fix | None:
    code, shape, output = scene.code, inputs[0].shape, output_shape(call.model)
    is_a_pipeline = inputs[0].leaf is not None
    if not call.site or not shape:
        return None
    if len(inputs) == 1 and output and fits(shape[1:], output[1:]):
        title = "Use the inputs as the targets, as an autoencoder does"
        if not is_a_pipeline:
            return code.fix(title, call.site.set_argument("y", x_site.text, 1))
        pipelines = filter(None, (x_site, call.site_of("validation_data")))
        return code.fix(title, [site.replace(f"{site.operand}.map(lambda x: (x, x))") for site in pipelines])
    labels = None if is_a_pipeline else _labels_beside(scene, x_site, shape[0])
    return code.fix(f"Pass `{labels}` as the labels", call.site.set_argument("y", labels, 1)) if labels else None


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


def _in_fit(scene: Scene, call: KerasCall) -> Finding | None:
    code, compiled = scene.code, compile_call(scene.code, call.model)
    if compiled and not attribute(call.model, "loss") and not scene.report.has("No gradients"):
        return _no_loss(code, call, compiled)
    for function in _own_losses(code, call):
        breaks = _breaks_from(code, function, function.parameters[1])
        if finding := _broken(code, breaks, f"`{function.title}`"):
            return finding
    for function in _forward_code(code):
        if finding := _broken(code, _breaks_from(code, function, None), "The model"):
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
    return _broken(code, breaks, f"`{function.title}`") if uses and cut_off.issuperset(uses) else None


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


def _broken(code: Code, breaks: list[Break], where: str) -> Finding | None:
    if not breaks:
        return None
    first, *others = breaks
    fix = None
    if all(stop.changes for stop in breaks):
        consequences = list(dict.fromkeys(stop.consequence for stop in breaks if stop.consequence))
        fix = code.fix("Keep the gradient and run again", *(stop.changes for stop in breaks), consequences=consequences)
    headline = f"{where} passes on no gradient: `{shorten(first.site.text, 70)}` {first.reason}"
    evidence = [f"`{shorten(other.site.text, 70)}` {other.reason}." for other in others[:3]]
    return Finding(headline, evidence, [fix], first.site.location, remedies=[] if fix else [_SMOOTH])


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


def _frozen(scene: Scene, tape: Tape) -> Finding | None:
    name = scene.code.name_of(scene.model) if len(scene.models) == 1 else None
    if name is None or not weights_of(scene.model) or trainable_weights_of(scene.model):
        return None
    fix = scene.code.fix(
        "Unfreeze the model and run again",
        Insert(f"{name}.trainable = True", before=tape.block.statement),
        Rerun(tape.block.statement),
        consequences=[f"trains every layer of `{name}`"],
    )
    return Finding(f"`{name}` is frozen: none of its weights is trainable", fixes=[fix], probed=True)


def _in_keras_loss(match: Match) -> bool:
    """Not deeper, in a loss of the user's own."""
    inner = takewhile(lambda frame: not frame.is_users, reversed(match.report.frames))
    return any(frame.file.replace("\\", "/").endswith("losses/loss.py") for frame in inner)


def _for_no_gradients(match: Match) -> list[str]:
    in_the_tape = "Compute the loss inside the `GradientTape` block, from the model whose variables are trained."
    is_in_fit = match.report.ran_through("keras/engine/training", "trainer.py") or "train_function" in match.report.text
    return [_PASS_LABELS, _SMOOTH] if is_in_fit else [in_the_tape, _SMOOTH, _NO_NUMPY]


def _is_all_we_know(match: Match) -> bool:
    return not match.report.frames and not match.report.has("Tried to convert {shape|dims|size|multiples}")


CAUSE = Cause(
    id="model.no-gradients",
    summary="No gradient reaches the variables",
    explanation="The loss must follow from the variables through differentiable TensorFlow ops alone, on the tape.",
    check="Between the model's output and the loss, look for `argmax`, `round`, a comparison, an int cast or NumPy.",
    remedies=[
        "Give `fit` the labels: `fit(x, y)`, or a data set of `(x, y)` pairs.",
        "Keep `argmax`, `round`, thresholds and `.numpy()` out of the loss. They belong in metrics.",
        "Call `model(x)`, not `model.predict(x)`, and compute the loss inside `with tf.GradientTape()`.",
        "Take the gradient for the variables of the model that made the loss.",
    ],
    signs=[
        Sign("No gradients provided for any variable", STRONG, advice=_for_no_gradients),
        Sign(
            "has None for gradient", STRONG, "An op between the variables and the loss has no gradient", advice=_SMOOTH
        ),
        Sign("No gradient defined for operation … (op type: {op})", STRONG, "`{op}` has no gradient", advice=_SMOOTH),
        Sign("No gradient defined for operation", STRONG),
        Sign(_NO_GRAPH, STRONG, generic=True, advice=_SMOOTH),
        Sign("gradient registry has no entry for: {op}", STRONG, "`{op}` has no gradient", advice=_SMOOTH),
        Sign("Gradients do not exist for variables", POSSIBLE, "Some variables get no gradient", at_startup=True),
        Sign("Target data is missing", STRONG, _NO_LABELS, advice=_PASS_LABELS),
        Sign("No loss {found. You may|to compute. Provide}", STRONG, _NO_LOSS, advice=_SET_A_LOSS),
        Sign("because it has no loss to optimize", STRONG, _NO_LOSS, advice=_SET_A_LOSS),
        Sign(
            "No variables to optimize",
            STRONG,
            "No variable is trainable",
            advice="Set `trainable = True` on the layers to train, and compile again.",
        ),
        Sign(
            "{numpy.float32|numpy.float64|numpy.ndarray|float} object has no attribute _id",
            STRONG,
            _NUMPY,
            advice=_NO_NUMPY,
        ),
        Sign("numpy.dtype… object has no attribute is_floating", LIKELY, _NUMPY, advice=_NO_NUMPY),
        Sign("Argument target should be a list or nested structure of Tensors", LIKELY, "The loss is `None`"),
        Sign("tape is required when a Tensor loss is passed", LIKELY, "`minimize` has no tape to take gradients from"),
        Sign("None values not supported", LIKELY, when=lambda found: found.report.ran_through("optimizer", "clip_ops")),
        Sign("None values not supported", HUNCH),
        Sign("NoneType object has no attribute {shape|dtype}", HUNCH, generic=True),
        Sign("Attempt to convert a value (None)", HUNCH),
        Sign("unsupported operand type(s) for …NoneType", HUNCH),
        Sign("not enough values to unpack (expected 2, got 0)", HUNCH, generic=True),
        Sign(
            "None values not supported",
            LIKELY,
            "The loss gets no labels, or returns `None`",
            _in_keras_loss,
            advice=_PASS_LABELS,
        ),
        Sign(
            "None values not supported", POSSIBLE, "A tensor is `None`, most often a missing gradient", _is_all_we_know
        ),
        Sign(
            "{No gradients provided for|check your graph for ops that do not support gradients}",
            LIKELY,
            advice=_for_no_gradients,
        ),
    ],
    examine=_examine,
)
