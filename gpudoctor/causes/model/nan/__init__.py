"""NaN or infinity."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.model.nan.data import bad_data, bad_training_data, retraining
from gpudoctor.causes.model.nan.ops import Risk, calm_the_optimizer, find_first_bad_op, guard, risky_ops
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import names, shorten
from gpudoctor.edits.models import rebuild_model
from gpudoctor.probes.non_finite import broken_layers, is_broken, non_finite_in
from gpudoctor.scene.passed_data import PassedData, passed_to, sliced_into
from gpudoctor.source.changes import Change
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
    code, broken_models, broken_variables = scene.code, _broken_models(scene), _broken_variables(scene)
    restart = [change for name in [*broken_models, *broken_variables] for change in code.rebuild(name)]
    spread = [
        f"It has reached the weights of {names(layers)}, so `{name}` must be built again."
        for name, layers in broken_models.items()
    ]
    search = find_first_bad_op(scene, restart)
    again = retraining(scene) if restart else []
    if (
        finding := bad_data(scene, data, [*restart, *again])
        or _bad_pipeline(scene)
        or bad_training_data(scene, restart)
    ):
        return replace(finding, evidence=[*finding.evidence, *spread], fixes=[*finding.fixes, search])
    clean = _says_clean(scene, data)
    if weights == "broken before":
        return _broken_before(scene, clean, restart)
    if risks := risky_ops(code):
        return _unguarded(risks, clean, spread, [guard(scene, risks, restart), search])
    if weights == "sound":
        return Finding("", [*clean, "The weights are sound."], [search], remedies=[_GUARD_OPS])
    diverged = (change for model in scene.models for change in rebuild_model(code, model))
    remark, fix = calm_the_optimizer(scene, [*restart, *diverged])
    return Finding(
        "",
        [*clean, remark, *spread],
        [fix, search] if clean else [search],
        remedies=CAUSE.remedies[2:] if clean else (),
        settles=bool(broken_models or broken_variables),
        probed=True,
    )


def _broken_models(scene: Scene) -> dict[str, list[str]]:
    """The layers whose weights hold NaN, by their model's variable."""
    return {
        name: layers
        for model in scene.models
        if (name := scene.code.name_of(model)) and (layers := broken_layers(model, scene.budget))
    }


def _broken_variables(scene: Scene) -> list[str]:
    variables = scene.involved("Variable")
    return [name for name, variable in variables if scene.namespace.get(name) is variable and is_broken(variable)]


def _bad_pipeline(scene: Scene) -> Finding | None:
    for dataset in scene.datasets:
        if bad := non_finite_in(dataset, scene.code.name_of(dataset) or "the pipeline", scene.budget):
            return Finding(f"After its `map` steps, {bad[0]}", probed=True)
    return None


def _says_clean(scene: Scene, data: list[PassedData]) -> list[str]:
    """The evidence that the data is sound, if there was time to read it."""
    if not data or scene.budget.spent:
        return []
    return [f"{names(dict.fromkeys(passed.name for passed in data))}: no NaN or infinity."]


def _broken_before(scene: Scene, clean: list[str], restart: list[Change]) -> Finding:
    name = scene.code.name_of(scene.model)
    model = f"`{name}`" if name else "the model"
    return Finding(
        f"The weights of {model} were NaN before this call began",
        [*clean, "Weights that are NaN stay NaN, whatever data they get."],
        [scene.code.fix("Build the model again and train it", restart) if scene.is_training else None],
        remedies=["Build the model again, or load weights that were saved before the NaN."],
        probed=True,
    )


def _unguarded(risks: list[Risk], clean: list[str], spread: list[str], fixes: list[Fix | None]) -> Finding:
    first = risks[0].op
    where = f", in `{first.function_name}`" if first.function_name else ""
    evidence = [f"`{shorten(risk.op.text, 80)}` has no guard against {risk.danger}." for risk in risks[:3]]
    return Finding(
        f"NaN probably starts in `{shorten(first.text, 60)}`{where}",
        [*clean, *evidence, *spread],
        fixes,
        first.location,
        remedies=[_GUARD_OPS],
        settles=False,
    )


def _data_in_a_loop(scene: Scene) -> list[PassedData]:
    """The arrays that a hand-written loop reads, through a pipeline or by name."""
    code = scene.code
    if not code.unfinished:
        return []
    loop = site_of(code.unfinished[0])
    if sliced := list(sliced_into(code, loop)):
        return sliced
    read = {part.name: part for part in loop.walk(ast.Name) if part.name not in loop.statement.usage.binds}
    arrays = dict(scene.involved("ndarray", "DataFrame", "Series"))
    return [
        PassedData(name, value, read[name], "labels" if name.lower().startswith(_LABEL_NAMES) else "inputs")
        for name, value in arrays.items()
        if name in read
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
