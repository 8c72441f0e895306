"""No gradient reaches the variables."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.model.no_gradients.gradient_breaks import SMOOTH as _SMOOTH
from gpudoctor.causes.model.no_gradients.gradient_breaks import breaks_in, finding_for_breaks
from gpudoctor.causes.model.no_gradients.in_fit import examine_fit, loss_without_gradient, no_labels
from gpudoctor.causes.model.no_gradients.input_gradients import unwatched_inputs
from gpudoctor.causes.model.no_gradients.tapes import (
    failing_tape,
    frozen_model,
    gave_none,
    outside_the_tape,
    replaced_variables,
    tapes_behind_the_failure,
    wrong_sources,
)
from gpudoctor.probes.layers import has_own_step

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

__all__ = ["CAUSE", "loss_without_gradient"]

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
_NO_NUMPY = "Compute the loss with TensorFlow's ops, from `model(x)` and not `model.predict(x)`."
_EITHER_NUMPY = "The loss, or what its gradient is taken for, is a NumPy value, which a tape cannot follow"
_TO_TENSOR = "For an input's gradient, make it a tensor of floats before the tape, and call `tape.watch` on that."
_SET_A_LOSS = "Pass `loss=` to `compile`."


def _examine(scene: Scene, match: Match) -> Finding | None:
    code, call = scene.code, scene.call
    is_stated = scene.report.has(*_STATED)
    if call and call.trains and not has_own_step(call.model):
        return no_labels(scene, call) or (examine_fit(scene, call) if is_stated else None)
    tape = failing_tape(code)
    if finding := (tape and replaced_variables(code, tape)) or unwatched_inputs(code, tapes_behind_the_failure(code)):
        return finding
    if tape is None or not (is_stated or gave_none(scene, tape)):
        return None
    breaks = breaks_in(code, [tape.target], lambda site: tape.is_source(code, site))
    return (
        frozen_model(scene, tape)
        or outside_the_tape(code, tape)
        or wrong_sources(code, tape)
        or finding_for_breaks(code, breaks, "The loss")
    )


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
        Sign("numpy.dtype… object has no attribute is_floating", LIKELY, _EITHER_NUMPY, advice=(_TO_TENSOR, _NO_NUMPY)),
        Sign(
            "of type ndarray, not tf.Tensor or tf.Variable",
            STRONG,
            "A tape cannot watch a NumPy array",
            advice=_TO_TENSOR,
        ),
        Sign("Argument target should be a list or nested structure of Tensors", LIKELY, "The loss is `None`"),
        Sign("tape is required when a Tensor loss is passed", LIKELY, "`minimize` has no tape to take gradients from"),
        Sign("None values not supported", LIKELY, when=lambda found: found.report.ran_through("optimizer", "clip_ops")),
        Sign("None values not supported", HUNCH),
        Sign("NoneType object has no attribute {shape|dtype}", HUNCH, generic=True),
        Sign("NoneType object {has no attribute numpy|is not subscriptable}", HUNCH),
        Sign("bad operand type for …NoneType", HUNCH),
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
