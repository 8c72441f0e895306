"""Check the data that a few steps do not reach: labels, ids, missing values and files."""

from __future__ import annotations

import os
import sys
import time
import traceback
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.data import bad_image, tfrecord_corrupt
from gpudoctor.causes.model import nan
from gpudoctor.contract.violations import violations
from gpudoctor.core.budget import Budget
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.core.objects import is_top_level
from gpudoctor.core.wording import count, names
from gpudoctor.diagnose import of_cause, with_finding
from gpudoctor.parse.frames import Frame
from gpudoctor.probes.non_finite import broken_layers
from gpudoctor.probes.pipeline import stages
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scan.images import PILLOW, Decoder
from gpudoctor.scan.report import Kind
from gpudoctor.scan.run import scan_files
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.media_files import decoder_of, files_read
from gpudoctor.scene.record_files import record_files
from gpudoctor.scene.splits import splits_of
from gpudoctor.scene.staged import StagedScene
from gpudoctor.source.history import History

_SECONDS = 9.0  # for all the checks of one run
_MOST_VISITS = 10


def scene_of(call: KerasCall, history: History, namespace: Mapping[str, Any], budget: Budget) -> StagedScene | None:
    """The staged scene of a call that has just returned. None unless the last cell has made it."""
    stack = list(traceback.walk_stack(sys._getframe()))[::-1]
    own = [(frame, line) for frame, line in stack if frame.f_globals is namespace]
    lines = history.places_of([Frame(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in own])
    if not lines or lines[-1][0] is not history.cells[-1]:
        return None
    variables = {frame.f_code.co_name: dict(frame.f_locals) for frame, _ in own if not is_top_level(frame)}
    scene = StagedScene(history, namespace, lines, budget, variables, call=call)
    scene.code.planning = "drafts"
    return scene


class DataChecks:
    """Checks the data of each Keras call in one run, and keeps count of how far it got."""

    def __init__(self, history: History, namespace: Mapping[str, Any]) -> None:
        self._history, self._namespace = history, namespace
        self._seconds = _SECONDS
        self._arrays: dict[str, None] = {}  # the names of the data that was read in full
        self._streams: dict[str, None] = {}  # of that which comes batch by batch
        self._unread: dict[str, None] = {}  # and of that for which there was no time
        self._visits: Counter[object] = Counter()  # by the line
        self._files: set[str] = set()
        self._sound_files: set[str] = set()

    def fault_in(self, call: KerasCall) -> Diagnosis | None:
        began = time.monotonic()
        with contained():
            scene = scene_of(call, self._history, self._namespace, Budget(self._seconds / 3))
            verdict = self._verdict(scene) if scene and self._is_due(scene) else None
            self._seconds -= time.monotonic() - began
            if scene and verdict:
                cause, finding = verdict
                fault = with_finding(of_cause(cause, finding.confidence), finding)
                return replace(fault, failed_at=scene.code.failed_at)
        return None

    def how_far(self) -> list[str]:
        sentences = []
        if self._arrays:
            sentences.append(f"Checked the labels, ids and missing values of {names(self._arrays)}.")
        if self._streams:
            sentences.append(
                f"Of {names(self._streams)}, only the first batches and the arrays behind them were checked."
            )
        if self._files:
            sentences.append(f"{len(self._sound_files)} of {count(len(self._files), 'file')} were read, and are sound.")
        if self._unread:
            sentences.append(f"Time ran out before {names(self._unread)} had been checked.")
        return sentences

    def _is_due(self, scene: StagedScene) -> bool:
        """Whether this line is still to be checked. A `predict` in a long loop must leave time for later calls."""
        self._visits[scene.code.failed_at] += 1
        return self._visits[scene.code.failed_at] <= _MOST_VISITS

    def _verdict(self, scene: StagedScene) -> tuple[Cause, Finding] | None:
        for violation in violations(scene):
            if violation.cause is not nan.CAUSE or not _may_be_cleaned(scene):
                return violation.cause, violation.finding
        for split in splits_of(scene):
            if scene.budget.spent:
                self._unread[split.name] = None
            elif split.kind == "arrays":
                self._arrays[split.name] = None
            else:
                self._streams[split.name] = None
        scene.budget = Budget(self._seconds / 2)  # a slow pipeline must not take the time of the files
        return self._damaged_files(scene)

    def _damaged_files(self, scene: StagedScene) -> tuple[Cause, Finding] | None:
        if scene.code.calls("ignore_errors"):
            return None
        images = [path for path in self._unscanned(files_read(scene)) if kind_by_name(path) == "image"]
        decoder = decoder_of(scene) if scene.datasets else PILLOW
        if damage := self._first_damage(images, "image", scene.budget, decoder):
            return _explained(bad_image.CAUSE, scene, damage)
        records = self._unscanned(list(record_files(scene)))
        if damage := self._first_damage(records, "tfrecord", scene.budget):
            return _explained(tfrecord_corrupt.CAUSE, scene, damage)
        return None

    def _unscanned(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path not in self._files and os.path.isfile(path)]

    def _first_damage(self, paths: list[str], kind: Kind, budget: Budget, decoder: Decoder | None = None) -> str:
        """Scan the files, and say what is wrong with the first damaged one."""
        if not paths:
            return ""
        report = scan_files(paths, kind, decoder=decoder, budget=budget)
        self._files.update(paths)
        self._sound_files.update(file.path for file in report.files if file.ok)
        return next((f"`{file.path}` {file.damage[0].problem}" for file in report.bad), "")


def _may_be_cleaned(scene: StagedScene) -> bool:
    """A pipeline may drop or fill the missing values of its arrays. Spoilt weights show that it has not."""
    has_a_function = any(stage.function for dataset in scene.datasets for stage in stages(dataset))
    return has_a_function and not broken_layers(scene.model, Budget())


def _explained(cause: Cause, scene: StagedScene, damage: str) -> tuple[Cause, Finding]:
    scene.budget = Budget(_SECONDS)  # the cause reads the files again, for its fix
    finding = cause.ask(scene)
    return cause, finding if finding and finding.settles else Finding(damage, probed=True)
