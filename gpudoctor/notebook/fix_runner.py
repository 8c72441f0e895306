"""Buttons that run a fix in the kernel, for hosts where nothing can insert a cell."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from gpudoctor.core.card_rows import fix_label
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import shorten
from gpudoctor.notebook.buttons import WidgetButtons
from gpudoctor.view.card import transcript_html

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_LONGEST_TRANSCRIPT = 20_000


class FixRunner:
    def __init__(self, shell: InteractiveShell, fixes: Sequence[Fix]) -> None:
        self._shell = shell
        self._outcome = ""
        self.is_busy = False
        labelled = {fix_label(number, fix): fix for number, fix in enumerate(fixes, 1) if fix.can_run}
        buttons = {f"Run {label.lower()}": partial(self._run, label, fix) for label, fix in labelled.items()}
        self._buttons = WidgetButtons(shell, buttons, with_output=True)
        self._controls = self._buttons.controls

    def settle(self) -> None:
        printed = "".join(map(_text_of, self._controls.output.outputs))
        printed = shorten(printed, _LONGEST_TRANSCRIPT)
        html = transcript_html(self._outcome, printed) if self._outcome else ""
        self._buttons.remove(f"{self._outcome}\n{printed}".strip(), html)

    def _run(self, label: str, fix: Fix) -> None:
        if self._outcome:  # a second click, sent before the buttons were disabled
            return
        self._outcome = f"{label} did not finish."
        self._controls.enable(False)
        self.is_busy = True  # the fix runs as a cell, and a new cell would settle this output
        try:
            with self._controls.output:
                succeeded = self._shell.run_cell(fix.code, store_history=True).success
                self._outcome = f"{label} {'ran' if succeeded else 'failed'}."
        finally:
            self.is_busy = False
        self._controls.show(transcript_html(self._outcome, ""))


def _text_of(output: dict[str, Any]) -> str:
    """An output in the notebook format: a stream, an error, or displayed data."""
    text = output.get("text") or "\n".join(output.get("traceback", ())) or output.get("data", {}).get("text/plain", "")
    return text if text.endswith("\n") else f"{text}\n"
