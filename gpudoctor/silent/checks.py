"""What can be wrong with a call that returned. Each check gives a cause and its finding, on evidence only."""

from __future__ import annotations

import inspect
import re
from dataclasses import replace
from types import GeneratorType
from typing import Any

from gpudoctor.causes.api import keras3
from gpudoctor.causes.api.shared.modernise import with_keras_ops
from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.data import exhausted
from gpudoctor.causes.model import index_out_of_range, label_out_of_range, loss_mismatch, nan, no_gradients
from gpudoctor.contract.one_unit import fault_of_one_unit
from gpudoctor.contract.ports import scored_heads
from gpudoctor.contract.violations import labels_past_the_units, unlearnt_labels
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, names
from gpudoctor.probes import backends
from gpudoctor.probes.layers import all_layers, has_own_step, trainable_weights_of
from gpudoctor.probes.non_finite import non_finite_in
from gpudoctor.scene.embeddings import Table, are_ids_seen, embedding_table
from gpudoctor.scene.heads import heads_of
from gpudoctor.scene.passed_data import passed_to
from gpudoctor.silent.run import Run
from gpudoctor.silent.scene import RunScene

Verdict = tuple[Cause, Finding] | None
_TOTALS = ("loss", "val_loss")
_ENDLESS = -1  # a pipeline's cardinality


def may_be_at_fault(run: Run) -> bool:
    """A quick no, for `predict` in a loop."""
    if run.call.method == "predict":
        return run.predicts_nan or _has_unchecked_tables(run.call.model)
    return bool(run.epochs) or not run.call.trains


def fault_of(scene: RunScene) -> Verdict:
    """The first fault. NaN comes last, as the others may be its cause."""
    checks = (
        _too_little_data,
        _ids_past_the_table,
        _labels_past_the_units,
        _nothing_to_learn,
        _no_gradient,
        _foreign_ops,
        _nan,
    )
    return next(filter(None, (check(scene) for check in checks)), None)


def is_divergence(scene: RunScene) -> bool:
    """Whether a `fit` went from sound weights and clean data to NaN."""
    run = scene.run
    if not run.start or run.start.is_broken or not run.lost_loss or _labels_past_the_units(scene):
        return False
    data = [*(passed.value for passed in passed_to(scene.call, scene.code)), *scene.datasets]
    return not any(non_finite_in(value, "", scene.budget) for value in data)


def _too_little_data(scene: RunScene) -> Verdict:
    run = scene.run
    planned = (run.steps_per_epoch or 0) * (run.epochs - run.was_stopped)
    taken = run.steps_taken if trainable_weights_of(run.call.model) else None
    may_be_short = not run.was_stopped if taken is None else taken < planned
    is_short = taken == 0 or ("steps_per_epoch" in run.call.arguments and may_be_short)
    if (is_short or _has_read_nothing(run)) and _reads_a_pipeline(run) and (finding := exhausted.CAUSE.ask(scene)):
        return exhausted.CAUSE, finding
    if is_short and taken is not None and taken >= 0 and _can_run_out(run.call.x):
        return exhausted.CAUSE, _ran_out(scene, planned, taken)
    return None


def _has_read_nothing(run: Run) -> bool:
    """Keras logs a loss of 0 for an epoch without a batch."""
    return any(values and not any(values) for name, values in run.losses.items() if name in _TOTALS)


def _reads_a_pipeline(run: Run) -> bool:
    return any(is_a(run.call.arguments.get(name), "DatasetV2") for name in ("x", "validation_data"))


def _ran_out(scene: RunScene, planned: int, taken: int) -> Finding:
    if not taken and (finding := exhausted.CAUSE.ask(scene)):
        return finding
    headline = f"`{scene.call.text_of('x')}` ran out before the {count(planned or 1, 'step')} that `fit` asked for"
    return Finding(headline, [f"It took {count(taken, 'step')}."], remedies=[exhausted.FEWER_STEPS], probed=True)


def _can_run_out(data: Any) -> bool:
    """A callback may set the optimizer's count back, so that count alone proves nothing."""
    if type(data) is GeneratorType:
        return inspect.getgeneratorstate(data) == inspect.GEN_CLOSED
    return not is_a(data, "DatasetV2") or int(data.cardinality()) != _ENDLESS


def _has_unchecked_tables(model: Any) -> bool:
    return bool(backends.active().unchecked_ids(model)) and any(is_a(layer, "Embedding") for layer in all_layers(model))


def _ids_past_the_table(scene: RunScene) -> Verdict:
    call = scene.run.call
    outcome = "were not learnt" if call.trains else "got vectors that are not their own"
    remark = f"{backends.active().unchecked_ids(call.model)}, so those words or items {outcome}."
    finding = index_out_of_range.ids_past_a_table(scene, remark) if _has_unchecked_tables(call.model) else None
    return (index_out_of_range.CAUSE, finding) if finding else None


def _labels_past_the_units(scene: RunScene) -> Verdict:
    backend = backends.active()
    if backend.checks_labels:
        finding = labels_past_the_units(scene, heads_of(scene)) if scene.run.lost_loss else None
    else:
        finding = unlearnt_labels(scene)
    if finding is None:
        return None
    for_the_loss = loss_mismatch.CAUSE.ask(scene)  # as with one unit for 0/1 labels
    cause, finding = (loss_mismatch.CAUSE, for_the_loss) if for_the_loss else (label_out_of_range.CAUSE, finding)
    if backend.checks_labels:
        return cause, _with_symptom(scene, finding)
    silence = f"`{scene.call.method}` raised nothing, as {backend.title} does not check labels."
    return cause, _led_by(f"{silence} Those samples added no loss.", finding)


def _no_gradient(scene: RunScene) -> Verdict:
    backend = backends.active()
    is_unchecked = not backend.checks_gradients and scored_heads(scene)
    finding = no_gradients.loss_without_gradient(scene) if is_unchecked else None
    if finding is None:
        return None
    silence = f"`fit` raised nothing, as {backend.title} takes such a gradient for 0."
    return no_gradients.CAUSE, _led_by(f"{silence} The loss has taught the model nothing.", finding)


def _foreign_ops(scene: RunScene) -> Verdict:
    """On PyTorch, TensorFlow's ops run on a copy of any tensor that they can read, which has no gradient."""
    call, backend = scene.run.call, backends.active()
    weights = trainable_weights_of(call.model) if call.trains and not attribute(call.model, "jit_compile") else []
    untaught = [str(attribute(weight, "path")) for weight in weights if backend.got_no_gradient(weight)]
    finding = with_keras_ops(scene, lost_a_gradient=True) if untaught and not has_own_step(call.model) else None
    if finding is None:
        return None
    return keras3.CAUSE, _led_by(f"`fit` raised nothing, but no gradient reached {names(untaught)}.", finding)


def _nothing_to_learn(scene: RunScene) -> Verdict:
    heads = heads_of(scene) if scene.run.call.method != "predict" else []
    finding = next(filter(None, (fault_of_one_unit(scene, head) for head in heads)), None)
    if finding is None:
        return None
    losses = scene.run.losses.get("loss", [])
    went = [f"The loss went from {losses[0]:.4g} to {losses[-1]:.4g}."] if len(losses) > 1 else []
    return loss_mismatch.CAUSE, replace(finding, evidence=went)


def _nan(scene: RunScene) -> Verdict:
    symptom = _nan_headline(scene)
    if not symptom or (scene.run.predicts_nan and _writes_nan_itself(scene)):
        return None
    weights = _state_of_the_weights(scene)
    finding = nan.explain_nan(scene, passed_to(scene.call, scene.code), weights)
    if not finding.probed and (table := _unread_table(scene)):
        finding = _in_doubt(finding, table)
    return nan.CAUSE, _with_symptom(scene, replace(finding, headline=finding.headline or symptom))


def _nan_headline(scene: RunScene) -> str:
    """Where the call has left NaN. Empty if nowhere."""
    run = scene.run
    if run.predicts_nan:
        return "The predictions hold NaN"
    if run.lost_loss:
        return "The loss became NaN or infinite"
    return "The weights became NaN" if run.call.trains and scene.broken_layers else ""


def _state_of_the_weights(scene: RunScene) -> nan.Weights:
    run = scene.run
    was_broken = run.start.is_broken if run.start else bool(scene.broken_layers)
    if was_broken:
        return "broken before"
    is_only_in_held_out_data = not run.call.trains or (run.lost_loss or "").startswith("val_")
    return "sound" if not scene.broken_layers and is_only_in_held_out_data else "trained"


def _in_doubt(finding: Finding, table: Table) -> Finding:
    doubt = f"An id past the end of {table.title} would give NaN too, and its ids could not be read."
    guesses = [replace(fix, grade="guess") if fix and fix.kind == "repair" else fix for fix in finding.fixes]
    return _led_by(doubt, replace(finding, fixes=guesses))


def _unread_table(scene: RunScene) -> Table | None:
    layers = all_layers(scene.call.model) if backends.active().fills_bad_ids_with_nan else []
    tables = (embedding_table(scene, layer) for layer in layers if is_a(layer, "Embedding"))
    return next((table for table in tables if not are_ids_seen(scene, table)), None)


def _writes_nan_itself(scene: RunScene) -> bool:
    """A layer of the user's may mark a result as missing."""
    kinds = {type(layer).__name__ for layer in [scene.call.model, *all_layers(scene.call.model)]}
    own = [*filter(None, map(scene.code.binding, kinds)), *scene.code.calls("Lambda")]
    return any(re.search(r"""[.'"]nan\b(?!\()""", site.text, re.IGNORECASE) for site in own)


def _with_symptom(scene: RunScene, finding: Finding) -> Finding:
    run = scene.run
    if run.lost_loss:
        name = "loss" if run.lost_loss == "loss" else f"`{run.lost_loss}`"
        symptom = f"its {name} ended at {run.losses[run.lost_loss][-1]}"
    elif run.predicts_nan:
        symptom = "its result holds NaN"
    else:
        symptom = f"it left NaN in the weights of {names(scene.broken_layers)}, although the loss looks sound"
    return _led_by(f"`{run.call.method}` raised nothing, but {symptom}.", finding)


def _led_by(evidence: str, finding: Finding) -> Finding:
    return replace(finding, evidence=[evidence, *finding.evidence])
