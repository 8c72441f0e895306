"""The scene of a statement that raised nothing, set up as if it had failed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gpudoctor.causes.cause import Cause, Finding, Match
from gpudoctor.core.budget import Budget
from gpudoctor.parse import parse
from gpudoctor.probes.non_finite import broken_layers
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.scene import Scene
from gpudoctor.silent.run import Run
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

Variables = Mapping[str, Mapping[str, Any]]  # by the name of the function


class QuietScene(Scene):
    """`lines` are those that were running, innermost first. A fix needs the outermost to be in the last cell."""

    def __init__(
        self,
        history: History,
        namespace: Mapping[str, Any],
        lines: Sequence[tuple[Cell, int]],
        budget: Budget,
        variables: Variables | None = None,
    ) -> None:
        self._as_it_ran, self._variables, last = history, variables, history.cells[-1]
        is_in_the_last_cell = bool(lines) and lines[-1][0] is last
        stopped = replace(last, failed_line=lines[-1][1] if is_in_the_last_cell else None, interrupted=False)
        self._lines = [(stopped if cell is last else cell, line) for cell, line in lines]
        super().__init__(parse(""), History([*history.cells[:-1], stopped]), namespace, budget)

    @cached_property
    def code(self) -> Code:
        return Code(self._history, self.namespace, self._lines, self._variables, as_it_ran=self._as_it_ran)

    def ask(self, cause: Cause, **fields: object) -> Finding | None:
        """What the cause finds when it is told what the error, had there been one, would have said."""
        match = Match(0, "", {name: str(value) for name, value in fields.items()}, self.report)
        finding = cause.examine(self, match) if cause.examine else None
        return finding if isinstance(finding, Finding) else None


class RunScene(QuietScene):
    def __init__(
        self,
        run: Run,
        history: History,
        namespace: Mapping[str, Any],
        lines: Sequence[tuple[Cell, int]],
        budget: Budget,
        variables: Variables | None = None,
    ) -> None:
        super().__init__(history, namespace, lines, budget, variables)
        self.run = run

    @cached_property
    def call(self) -> KerasCall:
        call = self.run.call
        epochs = {"epochs": self.run.epochs} if call.trains else {}
        return replace(call, arguments={**call.arguments, **epochs}, site=self.code.failing_call(call.method))

    @cached_property
    def broken_layers(self) -> list[str]:
        return broken_layers(self.run.call.model, self.budget)
