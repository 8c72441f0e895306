"""The scene of a statement that has raised nothing, or has yet to run, set up as if it had failed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.parse import parse
from gpudoctor.parse.exception import exception_text
from gpudoctor.repair.code import TOP_LEVEL, Code
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.scene import Scene
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

Variables = Mapping[str, Mapping[str, Any]]  # by the name of the function


class StagedScene(Scene):
    """`lines` are those that were running, innermost first. A fix needs the outermost to be in the last cell."""

    def __init__(
        self,
        history: History,
        namespace: Mapping[str, Any],
        lines: Sequence[tuple[Cell, int]],
        budget: Budget,
        variables: Variables | None = None,
        *,
        call: KerasCall | None = None,
        error: Exception | None = None,
    ) -> None:
        self._as_it_ran, self._variables, self._call, last = history, variables or {}, call, history.cells[-1]
        is_in_the_last_cell = bool(lines) and lines[-1][0] is last
        stopped = replace(last, failed_line=lines[-1][1] if is_in_the_last_cell else None, interrupted=False)
        self._lines = [(stopped if cell is last else cell, line) for cell, line in lines]
        report = parse(exception_text(error) if error else "")
        super().__init__(report, History([*history.cells[:-1], stopped]), namespace, budget, error)

    @cached_property
    def code(self) -> Code:
        return Code(self._history, self.namespace, self._lines, self._variables, as_it_ran=self._as_it_ran)

    @cached_property
    def call(self) -> KerasCall | None:
        return self._call and replace(self._call, site=self.code.failing_call(self._call.method))

    def variables(self) -> list[tuple[str, Any]]:
        own = (held for function, held in self._variables.items() if function != TOP_LEVEL)
        return [*(item for held in own for item in held.items()), *super().variables()]
