"""Judge each of a cell's `fit`, `evaluate` and `predict` calls as it ends, and keep the first that is at fault."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import FrameType
from typing import Any

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import is_a, is_top_level
from gpudoctor.edits.models import rebuild_model
from gpudoctor.parse.frames import Frame
from gpudoctor.repair.code import TOP_LEVEL
from gpudoctor.scene.staged import Variables
from gpudoctor.silent.checks import fault_of, is_divergence, may_be_at_fault
from gpudoctor.silent.hook import BEGIN
from gpudoctor.silent.run import (
    Run,
    Start,
    finished_evaluation,
    finished_fit,
    finished_prediction,
    outermost_call,
    start_of,
)
from gpudoctor.silent.scene import RunScene
from gpudoctor.source.history import History

_GLANCE_SECONDS = 0.2  # all that a cell's healthy runs may cost
_SHARE_OF_THE_CELL = 0.005  # and this much of its time, so that the later folds of a long cell are read too
_RANGE_TEST_RATE = 0.5


@dataclass(frozen=True)
class _Fault:
    run: Run
    frames: list[Frame]
    variables: Variables
    cause: Cause
    finding: Finding  # as the call left things, and without fixes
    is_divergence: bool


class CellRuns:
    def __init__(self, read_history: Callable[[], History], namespace: Mapping[str, Any], seconds: float) -> None:
        self._read_history, self._namespace, self._seconds = read_history, namespace, seconds
        self._began, self._time_taken = time.monotonic(), 0.0
        self._starts: dict[int, Start] = {}  # by the id of the list of callbacks
        self._sound_fits: set[tuple[object, tuple[object, ...]]] = set()  # where each was called, and its setting
        self._fault: _Fault | None = None
        self.has_trained = False

    def hear(self, event: str, callbacks: Any, frame: FrameType) -> None:
        call = outermost_call(frame)
        if call is None:
            return
        if event == BEGIN:
            self._starts[id(callbacks)] = start_of(call)
        elif call.method == "fit" and (start := self._starts.pop(id(callbacks), None)):
            self.has_trained = True
            self._judge(finished_fit(call, callbacks, start), frame)
        elif call.method != "fit" and not self._fault:
            read_run = finished_evaluation if call.method == "evaluate" else finished_prediction
            self._judge(read_run(call, frame), frame)

    def verdict(self, history: History) -> tuple[RunScene, Cause, Finding] | None:
        """The cell's fault, once it has ended. There is a fix only if that still looks as it did after its call."""
        fault = self._fault
        if fault is None or self._was_part_of_a_search(fault):
            return None
        lines = history.places_of(fault.frames)
        scene = RunScene(fault.run, history, self._namespace, lines, Budget(self._seconds), fault.variables)
        if fault.run.call.trains and scene.broken_layers:
            scene.code.in_every_fix = rebuild_model(scene.code, fault.run.call.model)
        cause, finding = fault_of(scene) or (None, None)
        if cause is fault.cause and finding and finding.headline == fault.finding.headline:
            return scene, fault.cause, finding
        return scene, fault.cause, fault.finding

    def _judge(self, run: Run, frame: FrameType) -> None:
        stack = list(traceback.walk_stack(frame))[::-1]
        frames = [Frame(caller.f_code.co_filename, line, caller.f_code.co_name) for caller, line in stack]
        if run.start and not run.lost_loss:
            self._sound_fits.add((_caller(frames), run.start.setting))
        if self._fault or not may_be_at_fault(run):
            return
        began = time.monotonic()
        allowed = _GLANCE_SECONDS + _SHARE_OF_THE_CELL * (began - self._began) - self._time_taken
        is_nan = run.lost_loss or run.predicts_nan
        if is_nan or (allowed > 0 and fault_of(self._scene(run, frames, min(allowed, self._seconds)))):
            self._fault = self._examined(run, frames, [caller for caller, _ in stack])
        self._time_taken += time.monotonic() - began

    def _examined(self, run: Run, frames: list[Frame], callers: list[FrameType]) -> _Fault | None:
        variables = self._variables_of(run, callers)
        scene = self._scene(run, frames, self._seconds, variables)
        verdict = fault_of(scene)
        if verdict is None:
            return None
        cause, finding = verdict
        has_diverged = is_divergence(scene)
        if has_diverged and _is_a_range_test(run):
            return None
        return _Fault(run, frames, variables, cause, replace(finding, fixes=()), has_diverged)

    def _scene(self, run: Run, frames: list[Frame], seconds: float, variables: Variables | None = None) -> RunScene:
        lines = self._history.places_of(frames)
        scene = RunScene(run, self._history, self._namespace, lines, Budget(seconds), variables)
        scene.code.planning = "off"
        return scene

    @cached_property
    def _history(self) -> History:
        return self._read_history()

    def _variables_of(self, run: Run, callers: list[FrameType]) -> Variables:
        """The helpers' variables, and the globals that are the call's own arguments, which a loop will bind anew."""
        helpers = [frame for frame in callers if frame.f_globals is self._namespace and not is_top_level(frame)]
        passed = [run.call.model, *run.call.arguments.values()]
        passed += [part for value in passed if type(value) in (tuple, list) for part in value[:8]]
        ids = {id(value) for value in passed if type(value) not in (int, float, bool, str, type(None))}
        own = {name: value for name, value in self._namespace.items() if id(value) in ids}
        return {TOP_LEVEL: own, **{frame.f_code.co_name: dict(frame.f_locals) for frame in helpers}}

    def _was_part_of_a_search(self, fault: _Fault) -> bool:
        """A search expects some of its settings to diverge."""
        others = {setting for caller, setting in self._sound_fits if caller == _caller(fault.frames)}
        return bool(fault.is_divergence and fault.run.start and others and fault.run.start.setting not in others)


def _caller(frames: list[Frame]) -> Frame | None:
    return next((frame for frame in reversed(frames) if not frame.in_tensorflow), None)


def _is_a_range_test(run: Run) -> bool:
    """A range test raises the learning rate on purpose until the loss is lost, and so keeps no checkpoint."""
    callbacks = run.call.arguments.get("callbacks")
    if type(callbacks) in (list, tuple) and any(is_a(callback, "ModelCheckpoint") for callback in callbacks or ()):
        return False
    first, last = run.start.rate if run.start else None, run.rate
    return first is not None and last is not None and last >= max(_RANGE_TEST_RATE, 10 * first)
