"""Keras' hidden state around a replay: what must be reset, and which weights can be kept."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.non_finite import broken_layers
from gpudoctor.repair.imports import unused_name
from gpudoctor.repair.replay import Replay
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement

_KEEP_WEIGHTS = """\
def keep_learnt_weights(old_model, new_model):
    for old, new in zip(old_model.weights, new_model.weights):
        if len(new.shape) == len(old.shape) > 0:
            shared = tuple(slice(min(sizes)) for sizes in zip(new.shape, old.shape))
            merged = new.numpy()
            merged[shared] = old.numpy()[shared]
            new.assign(merged)"""


class KerasState:
    def __init__(
        self, replay: Replay, history: History, namespace: Mapping[str, object], failed: Statement, in_tracing: bool
    ) -> None:
        self._replay, self._history, self._namespace = replay, history, namespace
        self._failed, self._in_tracing = failed, in_tracing
        self._earlier = [it for it in replay.statements if it < failed]
        self._rebuilt = [
            name for name in replay.rebuilt("Model") if any(name in it.usage.binds for it in self._earlier)
        ]

    def without_superseded(self, statements: list[Statement]) -> list[Statement]:
        """Drop a `compile` that the next statement, also a `compile` of that model, undoes."""
        following = [*statements[1:], None]
        return [
            it for it, then in zip(statements, following, strict=True) if not (then and _compiled(it) & _compiled(then))
        ]

    def code_before(self, statement: Statement) -> list[str]:
        old = {name: unused_name(f"previous_{name}", self._namespace) for name in self._trained}
        code = [f"{old[name]} = {name}" for name in old if statement is self._earlier[0]]
        if statement is self._failed:
            code += [_KEEP_WEIGHTS] if old else []
            for name in old:
                if not any(re.search(r"Input|input_shape|input_dim", text) for text in self._built_by):
                    code.append(f"{name}.build({old[name]}.inputs[0].shape)")
                code.append(f"keep_learnt_weights({old[name]}, {name})")
            code += [
                f"{name}.make_train_function(force=True)  # the failed trace is unusable" for name in self._half_traced
            ]
            code += [
                f"{name}._eval_data_handler = None  # Keras 2 would reuse the failed run's validation data"
                for name in sorted(self._failed.usage.receivers("fit") - set(self._rebuilt))
                if attribute(self._namespace.get(name), "_eval_data_handler") is not None
            ]
        return code

    @property
    def would_run_untrained(self) -> bool:
        """Whether the failed cell would get its results from a model that has lost its training."""
        lost = set(self._were_trained) - set(self._trained) - self._reloaded
        return bool(lost) and not any(self._replay.effect(it) == "trains" for it in self._replay.statements)

    def consequences(self) -> list[str]:
        return [
            f"rebuilds `{name}`: trained weights are kept where they fit, and the optimizer restarts"
            if name in self._trained
            else f"rebuilds `{name}`: its weights restart"
            for name in self._rebuilt
            if name not in self._reloaded
        ]

    @property
    def _reloaded(self) -> set[str]:
        return {name for it in self._replay.statements for name in it.usage.receivers("load_weights")}

    @cached_property
    def _were_trained(self) -> list[str]:
        effects = ((name, map(self._replay.effect, self._users_since_binding(name))) for name in self._rebuilt)
        return [name for name, earlier in effects if "trains" in earlier]

    @cached_property
    def _trained(self) -> list[str]:
        """Those whose weights can be kept. Only a graph of layers has weights before a call."""
        return [
            name
            for name in self._were_trained
            if is_a(self._namespace[name], "Functional", "Sequential")
            and attribute(self._namespace[name], "inputs")
            and not broken_layers(self._namespace[name], Budget())
        ]

    def _users_since_binding(self, name: str) -> list[Statement]:
        binding = self._history.binding(name, self._failed)
        users = (it for it in self._history.mentioning(name) if it.status == "done" and binding and binding < it)
        return [it for it in users if name in self._history.reach(it).names]

    @property
    def _built_by(self) -> list[str]:
        leading_up = self._history.leading_to(self._earlier)
        return [it.text for it in leading_up if not it.is_import]

    @property
    def _half_traced(self) -> list[str]:
        fitted = self._failed.usage.receivers("fit") - self._failed.usage.binds if self._in_tracing else set()
        renewed = {
            name for it in self._replay.statements if not self._failed < it for name in it.usage.receivers("compile")
        }
        models = (name for name in fitted - renewed - set(self._rebuilt) if is_a(self._namespace.get(name), "Model"))
        return sorted(name for name in models if attribute(self._namespace[name], "train_function") is not None)


def _compiled(statement: Statement) -> set[str]:
    """The model that a bare `model.compile(…)` compiles."""
    return set() if statement.usage.binds or hasattr(statement.node, "body") else statement.usage.receivers("compile")
