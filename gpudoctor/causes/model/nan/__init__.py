"""NaN or infinity."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.model.nan.data import bad_data
from gpudoctor.causes.model.nan.ops import calm_the_optimizer, find_first_bad_op, guard, risky_ops
from gpudoctor.core.wording import names, shorten
from gpudoctor.probes.non_finite import broken_layers, is_broken, non_finite_in
from gpudoctor.scene.passed_data import PassedData, passed_to, sliced_into
from gpudoctor.source.site import site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

Weights = Literal["trained", "broken before", "sound"]  # "trained": the call at fault may be what broke them

_LABEL_NAMES = ("y", "label", "target")
_GUARD_OPS = "Keep `log`, `sqrt` and division away from zero and from negative numbers."
_LOSS = "The loss became NaN"
_PREDICTS = "The model predicts NaN, which a metric's range check happens to notice"


def _examine(scene: Scene, match: Match) -> Finding | None:
    return explain_nan(scene, passed_to(scene.call, scene.code) if scene.call else _data_in_a_loop(scene))


def explain_nan(scene: Scene, data: list[PassedData], weights: Weights = "trained") -> Finding:
    """Why this data gave NaN: the data, an op in the user's code, or divergence. It needs no error."""
    code = scene.code
    broken = {
        name: layers
        for model in scene.models
        if (name := code.name_of(model)) and (layers := broken_layers(model, scene.budget))
    }
    variables = [
        name
        for name, variable in scene.involved("Variable")
        if scene.namespace.get(name) is variable and is_broken(variable)
    ]
    restart = [change for name in [*broken, *variables] for change in code.rebuild(name)]
    spread = [
        f"It has reached the weights of {names(layer_names)}, so `{name}` must be built again."
        for name, layer_names in broken.items()
    ]
    search = find_first_bad_op(scene, restart)
    if finding := bad_data(scene, data, restart):
        return replace(finding, evidence=[*finding.evidence, *spread], fixes=[*finding.fixes, search])
    piped = [
        bad for ds in scene.datasets for bad in non_finite_in(ds, code.name_of(ds) or "the pipeline", scene.budget)
    ]
    if piped:
        return Finding(f"After its `map` steps, {piped[0]}", spread, [search], probed=True)
    clean = (
        [f"{names(dict.fromkeys(passed.name for passed in data))}: no NaN or infinity."]
        if data and not scene.budget.spent
        else []
    )
    if weights == "broken before":
        name = code.name_of(scene.model)
        headline = f"The weights of {f'`{name}`' if name else 'the model'} were NaN before this call began"
        anew = code.fix("Build the model again and train it", restart) if scene.is_training else None
        return Finding(
            headline,
            [*clean, "Weights that are NaN stay NaN, whatever data they get."],
            [anew],
            remedies=["Build the model again, or load weights that were saved before the NaN."],
            probed=True,
        )
    if risks := risky_ops(code):
        evidence = [f"`{shorten(op.text, 80)}` has no guard against {risk}." for op, _, risk in risks[:3]]
        function = risks[0][0].function_name
        headline = f"NaN probably starts in `{shorten(risks[0][0].text, 60)}`" + (
            f", in `{function}`" if function else ""
        )
        return Finding(
            headline,
            [*clean, *evidence, *spread],
            [guard(scene, risks, restart), search],
            risks[0][0].location,
            remedies=[_GUARD_OPS],
            settles=False,
        )
    if weights == "sound":
        return Finding("", [*clean, "The weights are sound."], [search], remedies=[_GUARD_OPS])
    diverged = (change for model in scene.models for change in code.rebuild(code.name_of(model)))
    remark, fix = calm_the_optimizer(scene, [*restart, *diverged])
    return Finding(
        "",
        [*clean, remark, *spread],
        [fix, search] if clean else [search],
        remedies=CAUSE.remedies[2:] if clean else (),
        settles=bool(broken or variables),
        probed=True,
    )


def _data_in_a_loop(scene: Scene) -> list[PassedData]:
    code = scene.code
    sliced = [passed for statement in code.unfinished[:1] for passed in sliced_into(code, site_of(statement))]
    written = {part.name: part for statement in code.unfinished[:1] for part in site_of(statement).walk(ast.Name)}
    own = code.unfinished[0].usage.binds if code.unfinished else set()
    arrays = [
        (name, value)
        for name, value in scene.involved("ndarray", "DataFrame", "Series")
        if name in written and name not in own
    ]
    return sliced or [
        PassedData(name, value, written[name], "labels" if name.lower().startswith(_LABEL_NAMES) else "inputs")
        for name, value in dict(arrays).items()
    ]


CAUSE = Cause(
    id="model.nan",
    summary="A tensor holds NaN or infinity",
    explanation="One NaN in the data or in an op spreads to the loss and the weights, so it shows far from its start.",
    check="Test the inputs and labels with `np.isfinite`. If they are clean, find the first op that gives NaN.",
    remedies=[
        "Fill or remove missing and infinite values in the inputs and the labels.",
        _GUARD_OPS,
        "Scale the inputs, lower the learning rate, or set `clipnorm=1.0` on the optimizer.",
        "Find the first bad op with `tf.debugging.enable_check_numerics()`.",
        "Build the model again afterwards: weights that are NaN stay NaN.",
    ],
    is_narrow=True,
    signs=[
        Sign("Tensor had {kind=NaN|Inf|-Inf|+Inf} values", STRONG, "A checked tensor holds {kind}"),
        Sign("Tensor had {-Inf|+Inf|Inf}{,| and}", STRONG),
        Sign(
            "Detected Infinity or NaN in output {at:int} of {graph|eagerly-executing} op {op}",
            PROOF,
            "`{op}` is the first op to give NaN or infinity",
        ),
        Sign("Detected Infinity or NaN", STRONG),
        Sign("abnormal_detected_host", STRONG),
        Sign(
            "{kind=Nan|Infinity} in summary histogram for", STRONG, "A weight or gradient that is logged holds {kind}"
        ),
        Sign("NaN loss during training", STRONG, _LOSS),
        Sign("NanLossDuringTrainingError", STRONG, _LOSS),
        Sign("Model diverged with loss = NaN", STRONG, _LOSS),
        Sign("Invalid loss, terminating training", LIKELY, _LOSS),
        Sign("NaN or Inf loss encountered", STRONG, _LOSS),
        Sign("Loss is {inf or nan|nan}", LIKELY, _LOSS, generic=True),
        Sign("Found Inf or NaN global norm", STRONG, "The gradients hold NaN or infinity"),
        Sign("predictions must be {>= 0|<= 1|in [0, 1]}…[{[|[[|}{-|}nan", PROOF, _PREDICTS),
        Sign("Condition x {>=|<=|>|<} y did not hold…[{[|[[|}{-|}nan", PROOF, _PREDICTS),
        Sign("Input {matrix |}{contains|has} {NaN|non-finite}", POSSIBLE, generic=True),
        Sign("cannot convert float NaN to integer", POSSIBLE, generic=True),
        Sign("{s/step|s/sample|s} -… loss: {nan|inf}", POSSIBLE, _LOSS, at_startup=True),
        Sign("Boxes contains at least one element that is not finite", STRONG, "A box holds NaN or infinity"),
        Sign("LossTensor is inf or nan", LIKELY, _LOSS),
    ],
    examine=_examine,
)
