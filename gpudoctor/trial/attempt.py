"""One run of a plan with its training cut, after which everything is put back."""

from __future__ import annotations

import ast
import linecache
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Diagnosis, Fix, Location
from gpudoctor.parse.exception import chain_of
from gpudoctor.repair.actions import Run
from gpudoctor.repair.guard import Stopped
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.run import Runner
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History, location_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import root_of
from gpudoctor.trial.clock import Clock
from gpudoctor.trial.cut_keras import KerasCuts
from gpudoctor.trial.cut_loops import LoopCuts
from gpudoctor.trial.data_checks import DataChecks, scene_of
from gpudoctor.trial.fence import Fence
from gpudoctor.trial.forecast import Forecast, backup_fix, outlasts_the_session, peak_memory, reset_peak_memory
from gpudoctor.trial.kernel_state import interrupts_held, put_back_afterwards
from gpudoctor.trial.loop_source import cut_loops_in, with_cut_loops
from gpudoctor.trial.overlay import Overlay
from gpudoctor.trial.redirects import Redirects
from gpudoctor.trial.snapshot import Snapshot

_FRAMEWORKS = frozenset({"tensorflow", "keras", "tf_keras", "torch", "jax"})
_HARMLESS_MAGICS = ("%matplotlib", "%tensorboard", "%load_ext", "%config", "%pip", "%conda", "%ls", "%pwd", "%who")


@dataclass(frozen=True)
class Bench:
    """What a trial needs from the shell."""

    namespace: dict[str, Any]
    hidden: Mapping[str, Any]  # the shell's own variables
    examine: Callable[[Exception, History], Diagnosis]
    say: Callable[[str], None]  # what is running now
    rescued: Sequence[Mapping[str, Any]] = ()  # the locals of each level of a statement that had failed


@dataclass
class Outcome:
    """How one run ended. It has a forecast only if it reached the end."""

    fault: Diagnosis | None = None
    can_go_on: bool = True  # the fault is in the cell, and not in what a fix runs before that
    stopped: str = ""  # why, if the run could not be finished
    stopped_at: Location | None = None
    skipped: list[str] = field(default_factory=list)  # commands and magics
    has_cut: bool = False
    checks: list[str] = field(default_factory=list)  # how far the data was checked
    forecast: Forecast | None = None
    backup: Fix | None = None  # a draft
    seconds: float = 0.0  # without the time to compile


class _Spotted(BaseException):
    """A fault that has raised nothing."""

    def __init__(self, fault: Diagnosis) -> None:
        self.fault = fault


def attempt(plan: Plan, bench: Bench, seconds: float) -> Outcome:
    with sandbox(bench) as (snapshot, redirects):
        return CutRunner(plan, bench, snapshot, redirects, seconds).outcome()


@contextmanager
def sandbox(bench: Bench) -> Iterator[tuple[Snapshot, Redirects]]:
    """Run code so that the variables and files are afterwards as they were."""
    visible = [value for name, value in bench.namespace.items() if not _is_the_shells(name, value, bench)]
    stack = ExitStack()
    try:
        overlay = Overlay(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpudoctor-trial-")))
        stack.callback(linecache.checkcache)  # a fix may have edited a module's file
        redirects = Redirects(overlay)
        stack.enter_context(redirects.in_place())
        snapshot = stack.enter_context(put_back_afterwards(bench.namespace, [*visible, *bench.rescued]))
        yield snapshot, redirects
    finally:
        with interrupts_held():
            stack.close()


def _is_the_shells(name: str, value: Any, bench: Bench) -> bool:
    return name.startswith("__") or (name in bench.hidden and bench.hidden[name] is value)


class CutRunner(Runner):
    """Runs a plan inside a sandbox, with its training cut."""

    def __init__(self, plan: Plan, bench: Bench, snapshot: Snapshot, redirects: Redirects, seconds: float) -> None:
        super().__init__(plan, bench.namespace, str, bench.rescued)
        self._bench, self._snapshot, self._overlay = bench, snapshot, redirects.overlay
        self._guard, self._redirects = Fence(snapshot, self._overlay), redirects
        self._history = History(plan.cells[: plan.recipe.incident.at[0] + 1])
        self._checks = DataChecks(self._history, bench.namespace)
        self._clock = Clock(seconds, self._bytes_written)
        self._outcome = Outcome()
        self._peak = 0

    def outcome(self) -> Outcome:
        optimizers = self._snapshot.instances("BaseOptimizer", "_BaseOptimizer", "OptimizerV2")
        keras_cuts = KerasCuts(self._clock, self._after_call, self._bench.say)
        loop_cuts = LoopCuts(self._clock, optimizers, self._bench.say)
        cut_loops_in(self._snapshot.of_type(types.FunctionType))
        reset_peak_memory()
        outcome, error = self._outcome, None
        try:
            with keras_cuts.in_place(), loop_cuts.in_place():
                self.run()
            outcome.forecast = Forecast(self._clock.real_run(), self._clock.is_lower_bound, self._peak_so_far())
        except Stopped as reason:
            outcome.stopped, outcome.stopped_at = str(reason), self._place_of(reason)
        except SystemExit as reason:
            outcome.stopped, outcome.stopped_at = "the code asks to exit", self._place_of(reason)
        except _Spotted as spotted:
            outcome.fault = spotted.fault
        except Exception as raised:
            error = raised
        outcome.seconds = self._clock.spent
        outcome.has_cut = keras_cuts.has_cut or loop_cuts.has_cut
        outcome.checks = self._checks.how_far()
        if error is not None:
            self._examine(error)
        return outcome

    def _examine(self, error: Exception) -> None:
        """Diagnose the error, while the variables and files are still those that it met."""
        self._bench.say("looking at the error")
        *earlier, cell = self._history.cells
        statement = self.action.statement if isinstance(self.action, Run) else None
        self._outcome.can_go_on = statement is not None and statement.order[0] == len(earlier)
        line = 0
        if statement and self._outcome.can_go_on:
            line = cell.line_now(statement.cell, statement.first_line)
        if isinstance(error, OSError) and type(error.filename) is str:
            error.filename = self._overlay.as_seen(error.filename)
        self._outcome.fault = self._bench.examine(error, History([*earlier, replace(cell, failed_line=line)]))
        for link in chain_of(error):
            traceback.clear_frames(link.__traceback__)

    def _after_call(self, call: KerasCall) -> None:
        with self._clock.own_work():
            self._peak = self._peak_so_far()
            self._bench.say("checking the data")
            if fault := self._checks.fault_in(call):
                raise _Spotted(fault)
            if call.trains and not self._outcome.backup and outlasts_the_session(self._clock.real_run()):
                with contained():
                    scene = scene_of(call, self._history, self._namespace, Budget(0))
                    self._outcome.backup = backup_fix(scene) if scene else None
            reset_peak_memory()  # the real run does not check its data

    def _peak_so_far(self) -> int:
        return max(self._peak, peak_memory())

    def _execute(self, statement: Statement) -> Any:
        __tracebackhide__ = True
        self._bench.say(f"`{statement.code.splitlines()[0]}`")
        self._clock.check()
        if statement.runs_magic:
            return self._skip(statement)
        self._refuse_what_would_last(statement)
        return self._run_nodes([statement.node], statement.cell)

    def _resume(self, statement: Statement) -> None:
        __tracebackhide__ = True
        assert self.plan.rest is not None
        self._refuse_what_would_last(statement)
        for variables in self._bench.rescued:
            self._refuse_fragile(variables)
        for rest in self.plan.rest.rests[1:]:
            rest[:] = with_cut_loops(rest)
        super()._resume(statement)

    def _run_nodes(self, nodes: list[ast.stmt], cell: Cell) -> None:
        __tracebackhide__ = True
        self._redirects.catch_up()
        super()._run_nodes(with_cut_loops(nodes), cell)

    def _skip(self, statement: Statement) -> None:
        """A command that stands alone is left out. Anything else may decide what the later lines do."""
        code = statement.code.strip()
        if code.startswith("%gpudoctor free"):  # a fix for memory begins with it, and it could not be taken back
            return
        if not isinstance(statement.node, ast.Expr) or not code.startswith(("!", *_HARMLESS_MAGICS)):
            raise Stopped("it would run a command or a magic that later lines may depend on")
        self._outcome.skipped.append(code.splitlines()[0])

    def _refuse_what_would_last(self, statement: Statement) -> None:
        for package in _imported_packages(statement.node):
            if package in _FRAMEWORKS and package not in sys.modules:
                raise Stopped(f"importing `{package}` cannot be taken back. Import it in an earlier cell")
        used = map(root_of, statement.usage.reads | statement.usage.deferred_reads)
        self._refuse_fragile({name: self._namespace.get(name) for name in sorted(used)})

    def _refuse_fragile(self, variables: Mapping[str, Any]) -> None:
        for name, value in variables.items():
            if what := self._snapshot.fragile_part(value):
                raise Stopped(
                    f"`{name}` is or uses {what}, which could not be put back. Make it in the cell that you try"
                )

    def _place_of(self, reason: BaseException) -> Location | None:
        """The innermost line of the user's cells that was running."""
        frames = reversed(list(traceback.walk_tb(reason.__traceback__)))
        places = (
            self._history.locate(frame.f_code.co_filename, line)
            for frame, line in frames
            if frame.f_globals is self._namespace
        )
        place = next(filter(None, places), None)
        if place is None and isinstance(self.action, Run):
            place = self.action.statement.cell, self.action.statement.first_line
        return place and location_of(*place)

    def _bytes_written(self) -> int:
        with self._overlay.bare():
            return sum(self._overlay.files().values())


def _imported_packages(statement: ast.AST) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]
