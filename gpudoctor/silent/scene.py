"""The scene of a cell that succeeded, set up as if the statement at fault had failed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from gpudoctor.causes.cause import Cause, Finding, Match
from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.parse import parse
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KerasCall, call_at
from gpudoctor.scene.scene import Scene
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement


class QuietScene(Scene):
    """`place` is a statement of the last cell, and the call at fault in it or in a function that it uses."""

    def __init__(self, history: History, namespace: Mapping[str, Any], place: tuple[Statement, Site] | None) -> None:
        self._lines, self._finished = [], history
        if place:
            statement, site = place
            cell = replace(statement.cell, failed_line=statement.first_line)
            history = History([*history.cells[:-1], cell])
            inner = cell if site.statement.cell is statement.cell else site.statement.cell
            self._lines = [(inner, site.node.lineno), (cell, statement.first_line)]
        super().__init__(parse(""), history, namespace, Budget(0))

    @cached_property
    def code(self) -> Code:
        return Code(self._history, self.namespace, places=self._lines, finished=self._finished)

    def ask(self, cause: Cause, **fields: object) -> Finding | None:
        """What the cause finds when it is told what the error, had there been one, would have said."""
        match = Match(0, "", {name: str(value) for name, value in fields.items()}, self.report)
        finding = cause.examine(self, match) if cause.examine else None
        return finding if isinstance(finding, Finding) else None


class Training(QuietScene):
    """A `fit` that returned. `record` is its History."""

    def __init__(self, history: History, namespace: Mapping[str, Any], record: Any) -> None:
        self._trained = attribute(record, "model")
        self.losses = [float(it) for it in vars(record)["history"].get("loss", []) if is_a(it, "float", "generic")]
        self.epochs_run = len(vars(record).get("epoch", ()))
        self.steps: int | None = (vars(record).get("params") or {}).get("steps")
        super().__init__(history, namespace, _place_of_fit(Code(history, namespace), self._trained))
        if self.lost_its_loss and (name := self.code.name_of(self._trained)):
            self.code.in_every_fix = self.code.rebuild(name)  # weights that are NaN stay NaN

    @property
    def lost_its_loss(self) -> bool:
        return bool(self.losses) and not math.isfinite(self.losses[-1])

    @cached_property
    def call(self) -> KerasCall:
        site = self.code.failing_call("fit")
        call = call_at(self.code, site, self._trained) if site else KerasCall("fit", self._trained, {}, None)
        return replace(call, arguments={**call.arguments, "epochs": self.epochs_run})


def _place_of_fit(code: Code, model: Any) -> tuple[Statement, Site] | None:
    for in_helpers in (False, True):  # finding the helpers means reading the whole history
        receivers = [(code.value(it[1].receiver), it) for it in calls_in_last_cell(code.history, "fit", in_helpers)]
        if own := [place for value, place in receivers if value is model]:
            return own[-1]
    return next((place for value, place in reversed(receivers) if value is None or is_a(value, "Model")), None)


def calls_in_last_cell(history: History, callee: str, in_helpers: bool = True) -> list[tuple[Statement, Site]]:
    statements = (it for it in history.statements(history.cells[-1]) if not it.is_definition)
    return [
        (statement, call)
        for statement in statements
        for holder in [*(history.reach(statement).definitions if in_helpers else ()), statement]
        if callee in holder.text
        for call in site_of(holder).calls(callee)
    ]
