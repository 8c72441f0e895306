"""Propose changes to callbacks that watch or set what the model does not have."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gpudoctor.causes.api.shared.history import NO_DIRECTION, is_in_an_f_string, keep_name, propose_for_key
from gpudoctor.causes.api.shared.logs import RATE_SETTERS, Logged, key_meant, logs_of
from gpudoctor.causes.api.shared.networks import Network, callback_code, fits
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.library import is_subclass, runs_keras3
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only, without_call, without_item
from gpudoctor.source.site import Site

_MONITOR_AND_MODE = {"EarlyStopping": (0, 4), "ModelCheckpoint": (1, 5), "ReduceLROnPlateau": (0, 4)}  # positions
# The first that fits counts, as in `dice_loss`.
_BEST = {
    "min": r"loss|error|mae|mse|mape|msle|entropy|dist|perplexity|rmspe|(?:^|_)(?:err|[cw]er|nll)(?:_|$)",
    "max": r"acc|auc|f_?[12]|f_?(?:beta|score|measure)|dice|io_?u|jaccard|precision|recall|r_?2|r_squared|kappa|qwk"
    r"|psnr|ssim|corr|pearson|spearman|mcc|matthews|sensitivity|specificity|gini|tversky|determination"
    r"|(?:^|_)(?:map|roc)(?:_|$)",
}


def propose_for_monitors(uses: Uses) -> Iterator[Proposal]:
    for fit, network in fits(uses):
        watchers = [part for part in callback_code(uses, fit) if part.callee in _MONITOR_AND_MODE]
        logs = logs_of(uses, fit, network) if watchers else {}
        for callback in watchers:
            yield from _propose_for_monitor(uses, callback, logs)
            if callback.callee == "ModelCheckpoint":
                yield from _propose_for_template(uses, callback, logs)


def _propose_for_monitor(uses: Uses, callback: Site, logs: Mapping[str, Logged]) -> Iterator[Proposal]:
    """A `monitor` that is not logged, or of which Keras 3 cannot tell whether more is better."""
    monitor = uses.argument(callback, "monitor", _MONITOR_AND_MODE[callback.callee][0])
    key = uses.value(monitor)
    if monitor is None or type(key) is not str:
        return
    is_named = uses.error_says(NO_DIRECTION) and f"monitor={key}," in uses.scene.report.messages
    written = uses.code.origin(monitor)
    can_be_changed = isinstance(written.node, ast.Constant)
    if logs and can_be_changed:
        for proposal in propose_for_key(uses, monitor, written, logs):
            yield replace(proposal, ran_earlier=is_named)
    meant = key_meant(key, logs)
    if meant and (meant == key or can_be_changed):
        lacks_direction = not logs[meant].has_direction
    else:
        lacks_direction = is_named and not logs
    if runs_keras3() and lacks_direction:
        yield from _propose_for_mode(uses, callback, key, _best_end(meant or key), is_named)


def _best_end(key: str) -> str | None:
    """Whether a score is best at its "min" or its "max", if its name tells."""
    return next((end for end, words in _BEST.items() if re.search(words, key.lower())), None)


def _propose_for_mode(uses: Uses, callback: Site, key: str, best: str | None, is_named: bool) -> Iterator[Proposal]:
    mode = uses.argument(callback, "mode", _MONITOR_AND_MODE[callback.callee][1])
    if mode and uses.value(mode) != "auto":
        return
    if best or is_named or callback.callee == "EarlyStopping":
        new = repr(best or "max")
        doubt = "" if best else f"takes a higher `{key}` to be better; if a lower one is, write `mode='min'`"
        change = mode.replace(new) if mode else callback.set_argument("mode", new)
        yield Proposal(callback, "mode='auto'", f"mode={new}", [change], doubt, is_named, is_guess=not best)


def _propose_for_template(uses: Uses, checkpoint: Site, logs: Mapping[str, Logged]) -> Iterator[Proposal]:
    """The `{val_acc:.2f}` in a checkpoint's name."""
    path = checkpoint.argument("filepath", 0)
    is_named = uses.error_says("Failed to format this callback filepath")
    for part in uses.code.upstream(path) if path and logs else ():
        if not isinstance(part.node, ast.Constant | ast.JoinedStr) or is_in_an_f_string(part):
            continue
        opening = r"\{\{" if isinstance(part.node, ast.JoinedStr) else r"\{"
        for field in re.finditer(rf"{opening}(?!epoch\b|batch\b)([a-z]\w*)", part.text):
            meant = key_meant(field[1], logs)
            if meant and meant != field[1]:
                change = part.replace_within(*field.span(1), meant)
                yield Proposal(checkpoint, f"{{{field[1]}}}", f"{{{meant}}}", [change], ran_earlier=is_named)
            if meant:
                yield from keep_name(uses, meant, logs)


def propose_for_callback_classes(uses: Uses) -> Iterator[Proposal]:
    """A class of the user's where its instance is wanted."""
    is_named = uses.error_says("set_model() missing 1 required")
    for fit, _ in fits(uses):
        callbacks = fit.argument("callbacks")
        for item in uses.maker(callbacks).items if callbacks else ():
            definition = uses.code.definition(item) if item.name else None
            is_a_class = definition and is_subclass(uses.base_of(definition), "Callback")
            constructor = definition and definition.method("__init__")
            if is_a_class and not (constructor and constructor.parameters):
                yield Proposal(item, item.text, f"{item.text}()", item.wrap("", "()"), ran_earlier=is_named)


def propose_for_rate_setters(uses: Uses) -> Iterator[Proposal]:
    """A callback cannot set a learning rate that is a schedule."""
    is_named = uses.error_says("optimizer was created with a LearningRateSchedule")
    for fit, network in fits(uses):
        parts = callback_code(uses, fit)
        setters = [part for part in parts if part.callee in RATE_SETTERS]
        schedule = _schedule_of(uses, network) if setters else None
        if schedule is None:
            continue
        rate = schedule.argument("initial_learning_rate", 0)
        if rate and schedule.callee == "InverseTimeDecay" and uses.value(schedule.argument("decay_steps", 1)) == 1:
            lost = "the rate no longer decays at each step, so that the callback can set it"  # it was `decay=` once
            yield Proposal(schedule, schedule.callee, "", keep_only(schedule, rate), lost, is_named)
            continue
        for setter in setters:
            is_guess = setter.callee == "LearningRateScheduler"  # either of the two schedules may be the wanted one
            if (is_named or not is_guess) and (changes := _unlisted(uses, setter, parts)):
                lost = f"trains without `{setter.callee}`: `{schedule.callee}` alone sets the rate"
                yield Proposal(setter, setter.callee, "", changes, lost, is_named, is_guess=is_guess)


def _unlisted(uses: Uses, callback: Site, parts: list[Site]) -> list[Change]:
    """Take a callback out of the list that it is written in or appended to."""
    for part in parts:
        holder = part.parent
        if holder and (isinstance(holder.node, ast.List) or holder.callee == "append") and uses.maker(part) == callback:
            return [without_call(holder)] if holder.callee else without_item(part)
    return []


def _schedule_of(uses: Uses, network: Network) -> Site | None:
    argument = network.compile and network.compile.argument("optimizer", 0)
    optimizer = uses.maker(argument) if argument else None
    rate = optimizer and (uses.argument(optimizer, "learning_rate", 0) or optimizer.argument("lr"))
    return uses.maker(rate) if rate and uses.is_of(rate, "LearningRateSchedule") else None


def propose_for_scheduled_rates(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 takes only a float from the function of a `LearningRateScheduler`, and Keras 2 took a tensor too."""
    is_named = uses.error_says("output of the schedule function should be")
    for call in uses.calls_so_far("LearningRateScheduler") if runs_keras3() else ():
        schedule = call.argument("schedule", 0)
        function = uses.code.definition(uses.maker(schedule)) if schedule else None
        for result in function.results if function else ():
            is_a_tensor = any(uses.dotted(part).startswith("tensorflow.") for part in uses.code.upstream(result))
            if result.callee != "float" and (is_a_tensor or is_named):
                yield Proposal(result, result.text, "float(…)", result.wrap("float(", ")"), ran_earlier=is_named)


def propose_for_own_models(uses: Uses) -> Iterator[Proposal]:
    """In Keras 3, a callback's `model` is a property."""
    for definition in uses.subclasses("Callback") if runs_keras3() else ():
        for site in definition.walk():
            if site.parent and site.target and site.target.text == "self.model":
                changes = site.parent.replace_around(site, "self.set_model(", ")")
                yield Proposal(site, "self.model = …", "self.set_model(…)", changes)
