"""The scene of a `fit`, `evaluate` or `predict` that returned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.probes.non_finite import broken_layers
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.staged import StagedScene, Variables
from gpudoctor.silent.run import Run
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History


class RunScene(StagedScene):
    call: KerasCall

    def __init__(
        self,
        run: Run,
        history: History,
        namespace: Mapping[str, Any],
        lines: Sequence[tuple[Cell, int]],
        budget: Budget,
        variables: Variables | None = None,
    ) -> None:
        epochs = {"epochs": run.epochs} if run.call.trains else {}
        call = replace(run.call, arguments={**run.call.arguments, **epochs})
        super().__init__(history, namespace, lines, budget, variables, call=call)
        self.run = run

    @cached_property
    def broken_layers(self) -> list[str]:
        return broken_layers(self.run.call.model, self.budget)
