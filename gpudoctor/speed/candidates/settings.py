"""Settings of Keras and TensorFlow that change how steps are run, and not what they compute."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.site import Site, site_of
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.traceable import is_traceable, own_code_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import EAGER, STEP_OVERHEAD
from gpudoctor.speed.meter.sightings import Calls

_MOST_STEPS, _FEWEST_STEPS = 64, 4  # in one execution; `predict` unrolls that many copies of the model
SHORT_STEP = 0.015  # seconds; starting one takes a few thousandths on a busy machine
_HEARS_OF_STEPS = ("on_batch_begin", "on_batch_end", "on_train_batch_begin", "on_train_batch_end", "on_test_batch_end")
_SWITCHES = ("run_functions_eagerly", "experimental_run_functions_eagerly")
_ONLY_TRACED = "Python inside the model, its loss and its metrics, such as a `print`, then runs only while it is traced"


def without_eager_mode(profile: Profile) -> Iterator[Candidate]:
    case = profile.case
    eager = [calls for calls in profile.reading.calls if calls.is_eager and vars(calls.subject).get("_run_eagerly")]
    changes = [change for calls in eager for change in _set(case, calls, "run_eagerly", "False")]
    switches = [call for name in _SWITCHES for call in case.code.calls_anywhere(name) if call.arguments]
    if any(calls.is_eager for calls in profile.reading.calls):
        changes += [call.arguments[0].replace("False") for call in switches if call.arguments[0].text != "False"]
    # A layer, loss or step that appends to a list or draws with NumPy would do so only once.
    subjects = [calls.subject for calls in profile.reading.calls if calls.is_eager]
    if changes and is_traceable(case, own_code_of(case, subjects), is_meant_to=True):
        yield Candidate(EAGER, "Run the steps as graphs", changes, (_ONLY_TRACED,))


def with_longer_executions(profile: Profile) -> Iterator[Candidate]:
    fits = [calls for calls in profile.reading.calls_of("fit", "evaluate") if calls.step_seconds < SHORT_STEP]
    fits = [calls for calls in fits if not calls.is_eager]
    found = []
    for calls in fits[:1]:
        own = [each for each in profile.reading.calls_of("fit", "evaluate") if each.subject is calls.subject]
        steps = _steps_at_once(own)
        changes = _set(profile.case, calls, "steps_per_execution", str(steps)) if steps else []
        said = f"callbacks hear of every {steps}th step only, and a `steps_per_epoch` must be a multiple of {steps}"
        found.append(Candidate(STEP_OVERHEAD, f"Run {steps} steps at a time", changes, (said,)))
    yield from together(found)


def _steps_at_once(calls: list[Calls]) -> int | None:
    """Keras overshoots on repeated data unless the number divides each count of steps that the user gives."""
    callbacks = [each for one in calls for each in _listed(one.arguments.get("callbacks"))]
    if any(map(_needs_each_step, callbacks)) or int(calls[0].subject.steps_per_execution or 1) > 1:
        return None
    if (calls[0].steps or _MOST_STEPS) < 4 * _FEWEST_STEPS:
        return None
    names = ("steps_per_epoch", "validation_steps", "steps")
    given = math.gcd(*(int(one.arguments[name]) for one in calls for name in names if name in one.arguments))
    most = min(_MOST_STEPS, calls[0].steps or _MOST_STEPS)
    fitting = [steps for steps in range(most, _FEWEST_STEPS - 1, -1) if given % steps == 0]
    even = [steps for steps in fitting if (calls[0].steps or steps) % steps == 0 and steps >= most / 2]
    return next(iter(even or fitting), None)


def _listed(callbacks: Any) -> list[Any]:
    return list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks] * (callbacks is not None)


def _needs_each_step(callback: Any) -> bool:
    if is_a(callback, "ModelCheckpoint", "TensorBoard", "BackupAndRestore"):
        return any(type(vars(callback).get(name)) is int for name in ("save_freq", "update_freq"))
    if is_a(callback, "TerminateOnNaN", "ProgbarLogger"):
        return False
    owners = [callback, *(base for base in type(callback).__mro__ if base.__name__ != "Callback")]
    return any(name in vars(owner) for owner in owners for name in _HEARS_OF_STEPS)


def _set(case: Case, calls: Calls, setting: str, value: str) -> list[Change]:
    """Edit the `compile`. A model that stays gets the setting directly, and so keeps its optimizer's state."""
    call = next(iter(case.calls_at(calls.stack, calls.kind)), None)
    if call is None or call.receiver is None:
        return []
    compiled = _compile_of(case, calls, call.receiver)
    if compiled is None or None in compiled.keywords:
        return _set_before(call, setting, value)
    if setting == "run_eagerly" and compiled.argument(setting) is None:
        return _assignments(case, setting, value)
    change, name = compiled.set_argument(setting, value), case.name_of(calls.subject)
    assert isinstance(change, Replace)
    if name and compiled.statement.status == "done" and name not in case.bound:
        return [replace(change, shortcut=Insert(_lines(name, setting, value), after=case.last_done))]
    return [change]


def _compile_of(case: Case, calls: Calls, model: Site) -> Site | None:
    code = case.code_at(calls.stack)
    found = code.upstream(model, "compile")
    own = [call for call in found if call.receiver and call.receiver.text == model.text]
    return max(own or found, key=lambda call: (call.statement.order, call.node.lineno), default=None)


def _assignments(case: Case, setting: str, value: str) -> list[Change]:
    """For `model.run_eagerly = True`."""
    parts = (part for each in case.history.mentioning(setting) for part in site_of(each).walk())
    holders = [part.parent for part in parts if part.attr == setting and part.is_stored and part.parent]
    return [holder.replace(_lines(holder.walk()[0].text, setting, value)) for holder in holders]


def _set_before(call: Site, setting: str, value: str) -> list[Change]:
    """For a model that was loaded, or compiled with `**options`."""
    is_a_name = call.receiver and not call.receiver.calls()
    return [call.precede(_lines(call.func.holder.text, setting, value))] if is_a_name else []


def _lines(model: str, setting: str, value: str) -> str:
    remade = (f"{model}.make_{kind}_function(force=True)" for kind in ("train", "test", "predict"))
    return "\n".join([f"{model}.{setting} = {value}", *remade])
