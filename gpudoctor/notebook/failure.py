"""One failure of a cell, from the first reading of its text to the probed diagnosis."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from gpudoctor.causes.cause import HUNCH
from gpudoctor.causes.red_herrings import red_herrings
from gpudoctor.causes.weigh import rank
from gpudoctor.complete import completed
from gpudoctor.core.budget import Budget
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.core.machine import Framework
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import shorten
from gpudoctor.diagnose import from_scene, from_text
from gpudoctor.edits.outdated import with_outdated
from gpudoctor.notebook.native_log import decisive_lines, without_python_errors
from gpudoctor.notebook.short_traceback import short_traceback
from gpudoctor.parse import Report, parse
from gpudoctor.parse.clean import strip_colour
from gpudoctor.parse.exception import exception_text
from gpudoctor.parse.frameworks import framework_named
from gpudoctor.probes import backends
from gpudoctor.scene.details import details_of
from gpudoctor.scene.scene import Scene
from gpudoctor.source.history import History

LONGEST_SAVED_ERROR = 60_000


class Failure:
    """`read_log` gives the native log of this cell and of earlier ones."""

    def __init__(
        self,
        error: BaseException,
        history: History,
        namespace: Mapping[str, Any],
        read_log: Callable[[], tuple[str, str]] = lambda: ("", ""),
    ) -> None:
        self.error, self.history = error, history
        self._namespace, self._native_log = namespace, ""
        self._text = exception_text(error)
        self._report = parse(self._text, _keras_back_end())
        self._suspects = rank(self._report) if self._may_be_ours() else []
        if self._report.is_ours or any(suspect.score > HUNCH for suspect in self._suspects):
            self._add_log(*read_log())  # a log never makes someone else's error ours
        self._from_text = from_text(self._report, self._suspects)

    @property
    def is_ours(self) -> bool:
        return self._from_text is not None

    @property
    def first_cause(self) -> str | None:
        """The one that the text alone points to."""
        return self._from_text.cause if self._from_text else None

    @property
    def is_worth_examining(self) -> bool:
        return self.is_ours or bool(self._suspects)

    def shortened(self, coloured: bool) -> tuple[list[str], str] | None:
        """The lines of the traceback to show, and its message."""
        try:
            str(self.error)
        except Exception:  # unless IPython meets this fault itself, ipykernel does, and never replies
            return None
        if self._from_text is None:
            return None
        lines, message = short_traceback(self.error, self._from_text.root_message, self.history)
        return lines if coloured else [strip_colour(line) for line in lines], message

    def at_first_sight(self) -> Diagnosis | None:
        return self._from_text and self._in_this_kernel(self._from_text, self._scene(0))

    def examined(self, seconds: float) -> Diagnosis | None:
        scene = self._scene(seconds)
        diagnosis = from_scene(scene, self._suspects)
        is_done = scene.budget.spent or self._report.is_plain  # the further checks know only Keras
        if diagnosis and diagnosis.cause.startswith(("model.", "data.", "api.")) and not is_done:
            with contained():
                diagnosis = with_outdated(diagnosis, scene)
        if diagnosis is None:
            return None
        diagnosis = diagnosis if self._report.is_plain else completed(diagnosis, scene)
        diagnosis = replace(self._in_this_kernel(diagnosis, scene), machine=scene.machine)
        return diagnosis if diagnosis.has_a_cure else replace(diagnosis, details=details_of(diagnosis, scene))

    def in_a_trial(self, seconds: float) -> Diagnosis:
        """Any error gets a card, as there is no traceback to read."""
        found = self.examined(seconds) if self.is_worth_examining else None
        if found is None or (found.cause == "unknown" and not found.fixes):
            message = found.root_message if found else str(self.error)
            said = f"`{type(self.error).__name__}`: {shorten(' '.join(message.split()), 200)}"
            unknown = Diagnosis("unknown", said, "unknown", error_type=type(self.error).__name__)
            return replace(found, headline=said) if found else self._in_this_kernel(unknown, self._scene(0))
        if any(fix.kind == "repair" and fix.code for fix in found.fixes):
            return found
        # A fix that the trial's own training and writes stand in the way of may be sound once they are taken back.
        scene = self._scene(seconds)
        scene.code.planning = "drafts"
        drafted = from_scene(scene, self._suspects)
        return replace(found, fixes=drafted.fixes, details="") if drafted and drafted.has_a_cure else found

    def _add_log(self, this_cell: str, earlier_cells: str) -> None:
        earlier = decisive_lines(earlier_cells, self._suspects)
        self._native_log = "\n".join([*earlier, this_cell]).strip()
        if self._native_log:
            with_log = "\n".join([*earlier, without_python_errors(this_cell), self._text])
            report = parse(with_log, self._report.keras_back_end)
            if self._report.is_plain or not report.is_plain:  # what another framework logs leaves the error ours
                self._report, self._suspects = report, rank(report)

    def _scene(self, seconds: float) -> Scene:
        return Scene(self._report, self.history, self._namespace, Budget(seconds), self.error)

    def _in_this_kernel(self, diagnosis: Diagnosis, scene: Scene) -> Diagnosis:
        return replace(
            diagnosis,
            trigger="error",
            ignore=red_herrings(self._report, diagnosis, in_full_text=False),
            failed_at=scene.code.failed_at or diagnosis.failed_at,
            native_log=self._native_log,
            full_error=shorten(self._text, LONGEST_SAVED_ERROR),
        )

    def _may_be_ours(self) -> bool:
        """Without a framework in the kernel or in the error, a CUDA or import error is someone else's."""
        if self._report.is_plain:
            return True  # only the GPU's causes are weighed for it
        missing = attribute(self.error, "name") if is_a(self.error, "ImportError") else None
        if self._report.from_tensorflow or (type(missing) is str and missing.startswith(("tensorflow", "keras"))):
            return True
        return not ran_in_another_framework(self._report) and ("tensorflow" in sys.modules or "keras" in sys.modules)


def _keras_back_end() -> Framework | None:
    return framework_named(backends.active().name) if "keras" in sys.modules else None


def ran_in_another_framework(report: Report) -> bool:
    return not report.from_tensorflow and report.ran_through("/cupy/")
