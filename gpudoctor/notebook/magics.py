"""`%gpudoctor` and `%%gpudoctor`."""

from __future__ import annotations

import inspect
import io
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

if TYPE_CHECKING:
    from gpudoctor.core.checkup import Checkup
    from gpudoctor.core.diagnosis import Diagnosis
    from gpudoctor.notebook.doctor import GPUDoctor
    from gpudoctor.notebook.watch import Watch

_CHECKUP_SECONDS = 20
NOT_THIS_KERNEL = (
    "This fix was made for another kernel, so nothing was done. Run the cells above, and then the one that failed. "
    "If it still fails, it gets a new card."
)


class Magics:
    def __init__(self, doctor: GPUDoctor) -> None:
        self._doctor = doctor
        self._shell = doctor.shell
        self._commands: dict[str, Callable[[], None]] = {
            "": self._check_up,
            "last": self._last,
            "undo": lambda: self._doctor.fixes.undo(),
            "trial": self._trial,
            "report": self._report,
            "free": lambda: print(self.free()),
            "watch": lambda: self._watch.start(),
        }
        self._checkup: tuple[Checkup, Diagnosis | None] | None = None  # and the diagnosis that came before it
        self._shell.register_magic_function(self.gpudoctor, "line_cell", "gpudoctor")

    def remove(self) -> None:
        for table in self._shell.magics_manager.magics.values():
            table.pop("gpudoctor", None)
        if "_watch" in vars(self):
            self._watch.stop()

    def gpudoctor(self, line: str, cell: str | None = None) -> object:
        """Diagnose TensorFlow failures.

        %gpudoctor              check the GPUs, memory, driver, CUDA, cuDNN and the framework in use
        %gpudoctor last         show the last card again
        %gpudoctor fix [N]      put fix N of the last card or check-up in a new cell
        %gpudoctor undo         take the last fix back
        %gpudoctor trial        try the cell that has failed, with its fixes, and change nothing
        %gpudoctor speed [N]    say why the last long cell, or cell N, was slow, and how to make it fast
        %gpudoctor report       give Markdown for a bug report
        %gpudoctor scan PATH…   check TFRecord, image and WAV files; --json prints JSON
        %gpudoctor watch        plot memory use, live
        %gpudoctor free         release the memory that failed cells still hold
        %gpudoctor help         show this list
        %%gpudoctor             explain the error text pasted below this line
        %%gpudoctor trial       try the code below this line in seconds, and change nothing
        """
        __tracebackhide__ = True
        if cell is not None and (fix := re.fullmatch(r"apply (\w{8})", line.strip())):
            return self._doctor.fixes.apply(fix[1], cell)
        if cell is not None and line.split()[:1] == ["trial"]:
            if _words(line) != ["trial"]:
                raise UsageError("%%gpudoctor trial takes nothing more on its line. Put the code below it.")
            self._trial(cell)
            return None
        if cell is not None:
            self._explain(f"{line}\n{cell}")
            return None
        command, *arguments = _words(line) or [""]
        if command == "help" or {"-h", "--help"} & {command, *arguments}:
            print(inspect.getdoc(self.gpudoctor))
            return None
        if command == "fix":
            self._fix(*arguments)
            return None
        if command == "speed":
            self._speed(arguments)
            return None
        if command == "scan":
            self._scan(arguments)
            return None
        if command not in self._commands or arguments:
            raise UsageError(f"%gpudoctor does not understand {line.strip()!r}. `%gpudoctor help` lists what it does.")
        self._commands[command]()
        return None

    def _trial(self, body: str | None = None) -> None:
        from gpudoctor.notebook.trials import try_cell, try_failed_cell

        if body is None:
            try_failed_cell(self._doctor)
        else:
            try_cell(self._doctor, body)

    def _speed(self, arguments: list[str]) -> None:
        from gpudoctor.notebook.speed import explain_speed

        explain_speed(self._doctor, arguments)

    def free(self) -> str:
        from gpudoctor.notebook.release import release

        return release(self._shell, self._doctor.fixes.let_go if "fixes" in vars(self._doctor) else None)

    def _explain(self, text: str) -> None:
        from gpudoctor.saved.job import explain_log
        from gpudoctor.saved.log import Log

        if diagnosis := explain_log(Log.of_text(text)):
            self._doctor.present(diagnosis)
        else:
            print("gpudoctor sees no TensorFlow or Keras failure in this text, and no GPU failure of PyTorch or JAX.")

    def _check_up(self) -> None:
        from gpudoctor.core.budget import Budget
        from gpudoctor.probes.holders import largest_holders
        from gpudoctor.system.frameworks import framework_in_use
        from gpudoctor.system.machine import read_machine
        from gpudoctor.system.stack import check_up

        checkup = check_up(read_machine(), Budget(_CHECKUP_SECONDS), framework_in_use(self._shell.user_ns))
        self._checkup = checkup, self._doctor.last
        self._doctor.display.show_checkup(replace(checkup, holders=largest_holders(self._shell.user_ns)))
        self._doctor.show_panel()

    def _last(self) -> None:
        self._doctor.display.show(self._diagnosis)
        self._checkup = None

    def _fix(self, number: str = "1", *extra: str) -> None:
        from gpudoctor.core.card_rows import checkup_fixes

        checkup, before = self._checkup or (None, None)
        fixes = checkup_fixes(checkup) if checkup and before is self._doctor.last else self._diagnosis.fixes
        if not fixes:
            raise UsageError("The last card has no fix.")
        if extra or number not in [str(index) for index in range(1, len(fixes) + 1)]:
            raise UsageError(f"Give the number of a fix, from 1 to {len(fixes)}.")
        fix = fixes[int(number) - 1]
        print(f"{fix.title}: {'; '.join(fix.consequences) or 'safe'}.")
        if fix.code:
            self._shell.set_next_input(fix.code)
            return
        for edit in fix.edits:
            print(f"\nReplace cell [{edit.cell}] with:\n\n{edit.new}")
        print(f"\n{fix.runs}")

    def _report(self) -> None:
        from gpudoctor.system.machine import read_machine
        from gpudoctor.system.stack import installed_versions
        from gpudoctor.view.markdown import report_markdown

        last = self._doctor.last
        machine = (last and last.machine) or read_machine()
        self._doctor.display.show_report(report_markdown(last, machine, installed_versions()))

    def _scan(self, arguments: list[str]) -> None:
        from gpudoctor.scan_command import run_scan

        paths = [word for word in arguments if word != "--json"]
        if options := [word for word in paths if word.startswith("--") and not os.path.lexists(word)]:
            raise UsageError(f"%gpudoctor scan has no option {options[0]}. Its only option is --json.")
        if not paths:
            raise UsageError("Name the files, folders or patterns to check: %gpudoctor scan PATH…")
        run_scan(paths, as_json="--json" in arguments, in_notebook=True)

    @cached_property
    def _watch(self) -> Watch:
        from gpudoctor.notebook.watch import Watch
        from gpudoctor.system.machine import read_machine

        return Watch(self._shell, read_machine)

    @property
    def _diagnosis(self) -> Diagnosis:
        if self._doctor.last is None:
            raise UsageError(
                "There is no card yet: no cell has had a Keras, TensorFlow or GPU failure since gpudoctor was loaded."
            )
        return self._doctor.last


def _words(line: str) -> list[str]:
    """As in a shell, `#` starts a comment only at the start of a word."""
    escaped = line.replace("\\", "\\\\") if os.name == "nt" else line
    unread = io.StringIO(escaped)
    lexer = shlex.shlex(unread, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    try:
        while not escaped[unread.tell() :].lstrip().startswith("#") and (word := lexer.get_token()) is not None:
            words.append(word)
    except ValueError as error:
        raise UsageError(f"%gpudoctor cannot read {line.strip()!r}: {error}") from None
    return words
