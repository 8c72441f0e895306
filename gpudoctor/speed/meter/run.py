"""One measured run of a plan, after which everything is put back."""

from __future__ import annotations

import ast
import types
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.repair.guard import Stopped
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.run import Runner
from gpudoctor.source.cell import Cell
from gpudoctor.source.statement import Statement
from gpudoctor.speed.meter.feeds import Feed, Feeds
from gpudoctor.speed.meter.hooks import Hooks
from gpudoctor.speed.meter.keras_calls import STEP_FUNCTIONS, KerasMeter, Outputs
from gpudoctor.speed.meter.ledger import DATA, MEMORY, PYTHON, TRACING, Cost, Ledger
from gpudoctor.speed.meter.loops import Counts, LoopMeter, with_timed_loops
from gpudoctor.speed.meter.memos import Memos
from gpudoctor.speed.meter.sampler import sampled
from gpudoctor.speed.meter.sightings import Calls, Sightings, Stack
from gpudoctor.speed.meter.variables import Leaves, leaves_of
from gpudoctor.trial.attempt import Bench, CutRunner, sandbox
from gpudoctor.trial.loop_source import cut_loops_in
from gpudoctor.trial.redirects import Redirects
from gpudoctor.trial.snapshot import Snapshot

_WORTH_A_LOOK = 0.15  # the share of the time spent waiting for data from which its stages are timed


@dataclass
class Reading:
    cost: Cost = field(default_factory=Cost)  # of the whole run
    longest_unknown: int = 1
    compiling: float = 0.0  # the seconds that this run really spent on it
    booked: float = 0.0  # and on all that it timed
    stopped: str = ""  # why, if it did not get to the end
    errors: list[str] = field(default_factory=list)  # of statements that missed what a cut had left out
    calls: list[Calls] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    own_lines: Counter[Stack] = field(default_factory=Counter)
    loader_lines: Counter[Stack] = field(default_factory=Counter)
    counts: Counts = field(default_factory=dict)
    outputs: Outputs = field(default_factory=Outputs)
    variables: Leaves | None = None  # None if they depend on the step at which Keras was cut
    files: list[str] = field(default_factory=list)  # those that it wrote
    skipped: list[str] = field(default_factory=list)  # commands and magics
    has_pretended: bool = False  # a cache has given other elements than the real one would

    def calls_of(self, *kinds: str) -> list[Calls]:
        """The slowest first."""
        return sorted((calls for calls in self.calls if calls.kind in kinds), key=lambda calls: -calls.seconds)


@dataclass(frozen=True)
class Wishes:
    names: Collection[str]  # the variables to note at the end
    bound: Collection[str]  # those that the cell sets, unless an edit has moved them into a function
    counts: Counts | None = None  # None for the first run, which also finds the slow lines and stages
    looks: bool = True  # at the first batch of each feed


def measured_run(plan: Plan, bench: Bench, wishes: Wishes) -> Reading:
    models = [value for value in bench.namespace.values() if is_a(value, "Model")]
    compiled = {
        (id(model), method) for model in models for method, name in STEP_FUNCTIONS.items() if attribute(model, name)
    }
    with sandbox(bench) as (snapshot, redirects):
        return _MeteredRunner(plan, bench, snapshot, redirects).reading(wishes, compiled)


class _MeteredRunner(CutRunner):
    def __init__(self, plan: Plan, bench: Bench, snapshot: Snapshot, redirects: Redirects) -> None:
        super().__init__(plan, bench, snapshot, redirects, float("inf"))
        self._ledger, self._reading = Ledger(), Reading()

    def reading(self, wishes: Wishes, compiled: set[Any]) -> Reading:
        ledger, reading, sightings = self._ledger, self._reading, Sightings()
        feeds, memos = Feeds(ledger, wishes.looks), Memos(ledger)
        hooks = Hooks(ledger, sightings, feeds)
        keras = KerasMeter(ledger, sightings, hooks, feeds, memos, compiled)
        loops = LoopMeter(ledger, sightings, feeds, memos, wishes.counts or {})
        ledger.switch(None)
        cut_loops_in(self._snapshot.of_type(types.FunctionType), with_timed_loops)
        with ExitStack() as stack:
            for meter in (hooks, memos, keras, loops):
                stack.enter_context(meter.in_place())
            if wishes.counts is None:
                stack.enter_context(sampled(reading.own_lines, reading.loader_lines))
            try:
                self.run()
            except Stopped as reason:
                reading.stopped = str(reason)
            except (Exception, SystemExit) as error:
                reading.stopped = f"it raised {_in_words(error)}"
        reading.cost, reading.longest_unknown = ledger.so_far(), ledger.longest_unknown
        reading.compiling, reading.booked = ledger.booked[TRACING], sum(ledger.booked[:MEMORY])
        accounts = reading.cost.accounts(ledger.longest_unknown)
        if wishes.counts is None and accounts[DATA] > _WORTH_A_LOOK * reading.cost.seconds(ledger.longest_unknown):
            with suppress(Stopped), self._guard.watching("free"):
                feeds.time_stages()
        reading.calls, reading.feeds = list(sightings.calls.values()), list(feeds.seen.values())
        reading.counts, reading.outputs, reading.skipped = loops.counts, keras.outputs, self._outcome.skipped
        reading.has_pretended = memos.has_pretended or feeds.has_pretended
        if not (keras.has_cut or hooks.has_cut or reading.has_pretended):
            before = self._snapshot.before
            moved = [name for name in wishes.bound if self._namespace.get(name) is before.get(name)]
            reading.variables = leaves_of(self._namespace, sorted(set(wishes.names) - set(moved)))
        with self._overlay.bare():
            reading.files = list(self._overlay.files())
        return reading

    def _execute(self, statement: Statement) -> Any:
        __tracebackhide__ = True
        self._ledger.check()
        try:
            return super()._execute(statement)
        except Exception as error:
            if not self._ledger.cuts:
                raise
            self._reading.errors.append(type(error).__name__)
            return None

    def _run_nodes(self, nodes: list[ast.stmt], cell: Cell) -> None:
        __tracebackhide__ = True
        self._redirects.catch_up()
        nodes = with_timed_loops(nodes)
        self._ledger.switch(PYTHON)
        try:
            Runner._run_nodes(self, nodes, cell)
        finally:
            self._ledger.switch(None)


def _in_words(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    message = lines[-1] if lines[0] == "in user code:" else lines[0]  # AutoGraph puts its frames first
    return f"`{type(error).__name__}`" + f" ({message[:120]})" * bool(message)
