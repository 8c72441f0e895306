"""A metric asserts predictions in [0, 1] and gets logits or class ids."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, STRONG, Cause, Finding, Match, Sign
from gpudoctor.scene.heads import compile_call, heads_of
from gpudoctor.source.site import name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_PRINTED = re.compile(r"\) = \] ?\[+([^a-z]*(?:(?:e[+-]|nan|inf)[^a-z]*)*)")
_NUMBER = re.compile(r"-?\d+\.?\d*(?:e[+-]\d+)?")
_CLASS_IDS = (
    "Give the metric class ids below its `num_classes`: pass `sparse_y_pred=False` to `MeanIoU`, or take "
    "`argmax` first."
)


def _printed(match: Match) -> str:
    values = _PRINTED.search(match.report.lowered, match.start, match.start + 1000)
    return values[1] if values else ""


def _are_numbers(match: Match) -> bool:
    return "nan" not in _printed(match)


def _says(match: Match) -> str:
    outside = [number for number in _NUMBER.findall(_printed(match)) if not 0 <= float(number) <= 1]
    example = f", such as {float(outside[0]):g}" if outside else ""
    return f"A metric needs probabilities from 0 to 1, but gets logits or class ids{example}"


def _examine(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    if "predictions must" in match.text:
        return _in_custom_loop(scene) or _in_own_metric(scene)
    if scene.call is None:
        return None
    compiled, heads = compile_call(code, scene.model), heads_of(scene)
    metrics = compiled and compiled.argument("metrics")
    if not metrics or len(heads) != 1:
        return None
    sites, head = code.upstream(metrics), heads[0]
    overlaps = [site for site in sites if site.callee in ("MeanIoU", "IoU") and not site.argument("sparse_y_pred")]
    if (
        not overlaps
        or head.loss != "sparse"
        or not scene.report.ran_through("iou", "confusion", "logicaland", "scatter")
    ):
        return None
    changes = [overlap.set_argument("sparse_y_pred", "False") for overlap in overlaps]
    return Finding(
        f"`{overlaps[0].callee}` wants class ids, but {head.title} gives a score for each class",
        fixes=[code.fix("Let the metric pick the best class", changes)],
        set_in=overlaps[0].location,
    )


def _in_custom_loop(scene: Scene) -> Finding | None:
    code = scene.code
    built = (call for call in code.calls() if call.receiver and call.receiver.text.endswith("v1.metrics"))
    call = code.failing_call("update_state") or next(built, None)
    scores = call and (call.argument("y_pred", 1) or call.argument("predictions"))
    if not scores or code.upstream(scores, "argmax", "sigmoid", "softmax"):
        return None
    squash = _squash(scene)
    return Finding(
        f"The metric needs probabilities, but `{name_at(scores, 'y_pred')}` holds logits, outside 0 to 1",
        fixes=[code.fix("Give the metric probabilities", scores.wrap(f"{squash}(", ")"))],
        set_in=scores.location,
    )


def _in_own_metric(scene: Scene) -> Finding | None:
    """A metric function with its own range check, on a model whose loss takes logits."""
    code, heads = scene.code, heads_of(scene)
    function = next((site.function for site in code.stack if site.function), None)
    if function is None or not function.defines or len(function.parameters) != 2:
        return None
    if len(heads) != 1 or heads[0].layer is None or heads[0].activation[1] != "linear" or heads[0].loss == "regression":
        return None
    scores, first = function.parameters[1], function.first_statement
    return Finding(
        f"`{function.defines}` needs probabilities, but {heads[0].title} gives logits",
        fixes=[code.fix("Give the metric probabilities", first.precede(f"{scores} = {_squash(scene)}({scores})"))],
        set_in=function.location,
    )


def _squash(scene: Scene) -> str:
    code = scene.code
    multiclass = any("categorical" in call.text.lower() for call in code.calls())
    return code.spell("tensorflow.nn.softmax" if multiclass else "tensorflow.sigmoid")


CAUSE = Cause(
    id="model.metric-range",
    summary="A metric needs predictions from 0 to 1, but gets logits or class ids",
    explanation="`AUC`, `Precision`, `Recall` and their kin compare predictions with thresholds between 0 and 1.",
    check="Look at the last layer's activation, and at the values that the error prints.",
    remedies=[
        "End the model with a sigmoid or softmax, and drop `from_logits=True` from the loss.",
        "To keep the logits, use `AUC(from_logits=True)`, or apply `tf.sigmoid` before `update_state`.",
        "These metrics are for yes/no decisions: give them one-hot labels and probabilities, not class ids.",
    ],
    signs=[
        Sign(
            "predictions must be {>= 0|<= 1|in [0, 1]}",
            STRONG,
            _says,
            _are_numbers,
            advice=(
                "End the model with a sigmoid or softmax, and drop `from_logits=True` from the loss.",
                "To keep the logits, use `AUC(from_logits=True)`, or apply `tf.sigmoid` before `update_state`.",
            ),
        ),
        Sign(
            "assertion failed: [predictions out of bound",
            STRONG,
            "A predicted class is not below the metric's `num_classes`",
            advice=_CLASS_IDS,
        ),
        Sign(
            "predictions contains negative values",
            STRONG,
            "A metric needs class ids, but gets negative values such as logits",
            advice=_CLASS_IDS,
        ),
        *(Sign(template, HUNCH) for template in ("Dimensions must be equal", "Incompatible shapes")),
        Sign("Shapes of all inputs must match", HUNCH),
    ],
    examine=_examine,
)
