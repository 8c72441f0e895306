"""The extension: its settings, and what it does around each cell."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from subprocess import CalledProcessError
from typing import TYPE_CHECKING, Any, ClassVar

from IPython.core.displaypub import CapturingDisplayPublisher
from IPython.core.error import UsageError
from traitlets import Bool, Float
from traitlets.config import Configurable

from gpudoctor.core.containment import contained, describe_fault
from gpudoctor.notebook.commands import Commands
from gpudoctor.notebook.handler import Handler, Short
from gpudoctor.notebook.lookout import Lookout
from gpudoctor.notebook.magics import Magics
from gpudoctor.notebook.outputs import leave_foothold
from gpudoctor.notebook.recorder.recorder import Recorder
from gpudoctor.notebook.warm_up import WarmUp

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from gpudoctor.core.diagnosis import Diagnosis
    from gpudoctor.core.machine import Framework
    from gpudoctor.notebook.cells import CellLog
    from gpudoctor.notebook.command_output import FailedCommand
    from gpudoctor.notebook.display import Display
    from gpudoctor.notebook.failure import Failure
    from gpudoctor.notebook.fixes import Fixes
    from gpudoctor.source.cell import Cell
    from gpudoctor.source.history import History

_RECORDING = ["native_log", "crash_record"]
_LONG_CELL = 5.0  # seconds; a shorter one has too few samples of the GPU


class GPUDoctor(Configurable):
    """Set these with `%config GPUDoctor.name = value`."""

    probe_seconds = Float(2.0, min=0, help="The time that the probes of one failure share.").tag(config=True)
    short_traceback = Bool(True, help="Cut the traceback above a card down to your own frames.").tag(config=True)
    live_panel = Bool(True, help="Show live GPU and RAM readings under a card.").tag(config=True)
    silent_faults = Bool(True, help="Look for faults that raise nothing, such as a NaN loss.").tag(config=True)
    native_log = Bool(True, help="Keep a tail of what native code logs, in memory.").tag(config=True)
    crash_record = Bool(True, help="Save a record if the kernel dies, for the next one to explain.").tag(config=True)
    shell_commands = Bool(True, help="Explain a failing `!command` or `%%bash` from its output.").tag(config=True)

    active: ClassVar[GPUDoctor | None] = None

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(parent=shell)
        self.shell = shell
        self._configurables: list[Any] = shell.configurables  # where `%config` looks
        self.last: Diagnosis | None = None
        stored = shell.history_manager.input_hist_raw if shell.history_manager else [""]
        self._running: str | None = stored[-1]  # the cell's text; None between cells and in silent requests
        self.number = max(1, len(stored) - 1)  # the running cell's
        self._open_cells: list[str] = []  # `%%capture` and `%run` run cells inside a cell
        self._runs: dict[int, tuple[str | None, float, float]] = {}  # each cell's id, start and seconds
        self._began = time.time()
        self.gpu_busy: dict[int, float] = {}  # the mean utilisation in each long cell
        self._has_pointed = False  # to `%gpudoctor speed`
        self._raised = False  # `%%time` on IPython 7 reports success after an error
        self._failure: Failure | None = None
        self._unshown_crash: Diagnosis | None = None
        self._warm_up = WarmUp()

    def install(self) -> None:
        self._handler = Handler(self.shell, self._shorten)
        self._commands = Commands(self.shell)
        self._magics = Magics(self)
        self._recorder = Recorder(self.shell)
        self._foothold = leave_foothold(self.shell) if self._running and not self._is_captured else None
        self._lookout = Lookout(self.shell.user_ns, lambda: self.history, lambda: self.probe_seconds)
        self._lookout.switch(self.silent_faults)
        self.shell.events.register("pre_run_cell", self._before_cell)
        self.shell.events.register("post_run_cell", self._after_cell)
        self._configurables.append(self)
        GPUDoctor.active = self
        with self._own_faults_reported():
            self._restart_recorder()
            self._explain_crash()
        self.observe(self._restart_recorder, _RECORDING)
        self.observe(self._switch_lookout, "silent_faults")

    def uninstall(self) -> None:
        GPUDoctor.active = None
        self.unobserve(self._restart_recorder, _RECORDING)
        self.unobserve(self._switch_lookout, "silent_faults")
        self._lookout.switch(on=False)
        self._configurables.remove(self)
        self.shell.events.unregister("pre_run_cell", self._before_cell)
        self.shell.events.unregister("post_run_cell", self._after_cell)
        self._warm_up.pause()
        self._recorder.stop()
        self._magics.remove()
        self._commands.remove()
        self._handler.remove()
        self._settle()

    @cached_property
    def display(self) -> Display:
        from gpudoctor.notebook.display import Display

        return Display(self.shell, self._foothold)

    @cached_property
    def cells(self) -> CellLog:
        from gpudoctor.notebook.cells import CellLog

        return CellLog(self.shell, self._runs)

    @cached_property
    def fixes(self) -> Fixes:
        from gpudoctor.notebook.fixes import Fixes

        return Fixes(self)

    def rewrite_history(self, cells: Sequence[Cell], code: str = "") -> None:
        """These cells stand for all that have run. `code` is what a fix is about to run."""
        self.cells.rewrite(cells, self.number, self._running or "")
        self._lookout.start_over(code)
        if code:
            self._recorder.cell_started(self.number, code.partition("\n")[2])

    @property
    def history(self) -> History:
        return self.cells.history(self.number, self._running or "")

    def read_log(self) -> tuple[str, str]:
        """What native code has logged in this cell, and in earlier ones."""
        return self._recorder.read_log()

    @contextmanager
    def lookout_off(self) -> Iterator[None]:
        """Training that is cut short would look like a silent fault."""
        self._lookout.switch(on=False)
        try:
            yield
        finally:
            self._lookout.switch(self.silent_faults)

    def present(self, diagnosis: Diagnosis, error: BaseException | None = None) -> None:
        """Show a finished diagnosis, and make it the last one."""
        self._remember(diagnosis, error)
        self.display.show(diagnosis)

    def _remember(self, diagnosis: Diagnosis, error: BaseException | None = None) -> None:
        self.last = diagnosis
        if any(fix.recipe for fix in diagnosis.fixes):
            self.fixes.offer(diagnosis, error)

    def show_panel(self, offer_free: bool = True, framework: Framework | None = None) -> None:
        from gpudoctor.system.machine import read_machine
        from gpudoctor.system.other_frameworks import as_seen_by

        if self.live_panel:
            on_free = self._magics.free if offer_free else None
            self.display.show_panel(lambda: as_seen_by(framework, read_machine()), on_free)

    def _switch_lookout(self, change: object) -> None:
        self._lookout.switch(self.silent_faults)

    def _restart_recorder(self, change: object = None) -> None:
        self._recorder.stop()
        self._recorder.start(native_log=self.native_log, crash_record=self.crash_record)
        if self._running:
            self._recorder.cell_started(self.number, self._running)

    def _explain_crash(self) -> None:
        for record in self._recorder.take_crashes()[: self.crash_record]:
            from gpudoctor.notebook.crash import diagnose_crash

            self.last = self._unshown_crash = diagnose_crash(record, self.probe_seconds)
        # When a start-up file or `%%capture` loads us, nobody would see the card yet.
        if self._running and not self._is_captured:
            self._show_crash()

    def _show_crash(self) -> None:
        crash, self._unshown_crash = self._unshown_crash, None
        if crash:
            self.present(crash)

    def _before_cell(self, info: ExecutionInfo) -> None:
        source = info.raw_cell or ""
        self._open_cells = [source] if info.store_history else [*self._open_cells, source]
        if len(self._open_cells) == 1 and not self._is_captured:
            self._running, self._raised, self._began = source, False, time.time()
            self._warm_up.pause()
            self._settle()
            self._recorder.cell_started(self.number, source)
            self._commands.cell_started(source)
            self._lookout.cell_started(source)

    def _after_cell(self, result: ExecutionResult | None) -> None:
        source = result.info.raw_cell if result and result.info else None
        # IPython ends an empty cell without starting it, and loses the result of one that it fails to report.
        if source is None or source in self._open_cells:
            del self._open_cells[0 if source is None else self._open_cells.index(source) :]
        if self._open_cells or self._is_captured:
            return
        self._running = source or self._running
        self.number = (result and result.execution_count) or self.number
        self._note_run()
        if result and result.error_in_exec is not None:  # another handler may have printed it without us
            self._handler.see(result.error_in_exec)
        self._handler.forget()
        self._conclude(succeeded=bool(result and result.success) and not self._raised)
        if self._runs[self.number][2] >= _LONG_CELL:
            self._after_a_long_cell(result.error_in_exec if result else None)
        self._running = None
        self.number += bool(result and result.execution_count)
        self._recorder.cell_ended()
        self._warm_up.resume()

    def _after_a_long_cell(self, error: BaseException | None) -> None:
        with contained():
            busy = self._recorder.gpu_utilisation()
            if busy is None:
                return
            self.gpu_busy[self.number] = busy
            from gpudoctor.notebook.idle_gpu import pointer

            is_a_failure = error is not None and not isinstance(error, KeyboardInterrupt)
            if not (self._has_pointed or is_a_failure) and (line := pointer(self.history, busy, error is not None)):
                self._has_pointed = True
                print(line)

    def _note_run(self) -> None:
        self._runs[self.number] = self.cell_id, self._began, time.time() - self._began

    @property
    def cell_id(self) -> str | None:
        metadata = (getattr(self.shell, "parent_header", None) or {}).get("metadata") or {}
        return metadata.get("cellId") or (metadata.get("colab") or {}).get("cell_id")

    def _conclude(self, succeeded: bool) -> None:
        failure, self._failure = self._failure, None
        commands = self._commands.cell_ended()
        # A later error with a cause of its own matters most. Any other may well follow from the silent fault.
        has_own_cause = failure and failure.first_cause not in (None, "unknown", "model.nan")
        if has_own_cause:
            self._show_silent_faults(succeeded)
        if failure or commands or self._unshown_crash:
            shortened = failure.error if failure and failure.is_ours and self.short_traceback else None
            with self._own_faults_reported(shortened):
                self._show_crash()
                if not (failure and self._diagnose(failure)) and self.shell_commands:
                    self._diagnose_commands(commands)
        if not succeeded and "fixes" in vars(self):
            with self._own_faults_reported():
                if card := self.fixes.after_failure(None):  # a fix has ended in an error that is not ours
                    self.present(card)
        if not has_own_cause:
            self._show_silent_faults(succeeded)

    def _show_silent_faults(self, succeeded: bool) -> None:
        # As far as the user knows the cell is fine, so a fault of ours here is not their concern.
        with contained(), suppress(KeyboardInterrupt):
            for diagnosis in self._lookout.cell_ended(succeeded):
                self.present(diagnosis)

    def _shorten(self, error: BaseException) -> Short | None:
        self._raised = True
        if self._running is not None:
            with self._own_faults_reported():
                failure = self._examine(error)
                coloured = self.shell.colors.lower() != "nocolor"
                short = failure.shortened(coloured) if failure and self.short_traceback else None
                if failure and (failure.is_ours or not self._failure):  # a mere hunch displaces nothing
                    self._failure = failure
                return short
        return None

    def _examine(self, error: BaseException) -> Failure | None:
        self._note_run()
        history = self.cells.record_failure(self.history, error)
        kind = type(error)
        if issubclass(kind, CalledProcessError):
            self._commands.note_raised(error, self._recorder.read_log()[0])  # type: ignore[arg-type]
        if not issubclass(kind, Exception) or issubclass(kind, SyntaxError | UsageError | CalledProcessError):
            return None
        from gpudoctor.notebook.failure import Failure

        failure = Failure(error, history, self.shell.user_ns, self._recorder.read_log)
        return failure if failure.is_worth_examining else None

    def _diagnose(self, failure: Failure) -> Diagnosis | None:
        """Show what the text says at once, and what the probes find when they finish."""
        from gpudoctor.notebook.retries import after_plain_fix

        diagnosis = failure.at_first_sight()
        card = diagnosis and self.display.show(diagnosis, looking=True)
        try:
            diagnosis = failure.examined(self.probe_seconds)
            diagnosis = diagnosis and after_plain_fix(diagnosis, self.last, self._running or "")
            diagnosis = self.fixes.after_failure(diagnosis) if "fixes" in vars(self) else diagnosis
        finally:  # also after an interrupt
            if diagnosis:
                self._remember(diagnosis, failure.error)
            if diagnosis and card:
                card.update(diagnosis)
        if diagnosis:
            if not card:
                self.display.show(diagnosis)
            self.show_panel(offer_free=diagnosis.cause.startswith("memory."), framework=diagnosis.framework)
        return diagnosis

    def _diagnose_commands(self, commands: list[FailedCommand]) -> None:
        for command in commands:
            from gpudoctor.notebook.elsewhere import diagnose_command
            from gpudoctor.notebook.retries import after_plain_fix

            if diagnosis := diagnose_command(command, self.history, self.probe_seconds):
                self.present(after_plain_fix(diagnosis, self.last, self._running or ""))
                return

    @contextmanager
    def _own_faults_reported(self, shortened: BaseException | None = None) -> Iterator[None]:
        """A fault of ours costs the user one line, and never their traceback."""
        try:
            yield
        except KeyboardInterrupt:
            print("gpudoctor: interrupted before it finished looking.", file=sys.stderr)
        except Exception as fault:
            if shortened is not None:
                self.shell.showtraceback((type(shortened), shortened, shortened.__traceback__))
            print(describe_fault(fault), file=sys.stderr)

    def _settle(self) -> None:
        if "display" in vars(self):
            with self._own_faults_reported():
                self.display.settle()

    @property
    def _is_captured(self) -> bool:
        return isinstance(self.shell.display_pub, CapturingDisplayPublisher)
