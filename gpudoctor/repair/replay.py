"""Choose the statements to run again, so that the kernel ends up as if the change had been there all along."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from functools import cache

from gpudoctor.core.objects import is_a
from gpudoctor.repair.effects import effect_of, is_random
from gpudoctor.source.history import History
from gpudoctor.source.site import site_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import callee_of, root_of

_DATA = ("ndarray", "DataFrame", "Series", "generic", "int", "float", "str", "list", "tuple", "dict", "set")
_ARITHMETIC = frozenset({"len", "int", "float", "round", "ceil", "floor", "min", "max"})


class Replay:
    """A statement is stale when a change reaches it. It is restored when a replayed one needs its value back."""

    def __init__(
        self,
        history: History,
        namespace: Mapping[str, object],
        unfinished: list[Statement],
        changed: Iterable[Statement],
        retrace: bool,
    ) -> None:
        self._history, self._namespace, self._unfinished = history, namespace, unfinished
        self._changed = set(changed)
        self._retrace = retrace
        self._restored: set[Statement] = set()
        self._wanted = {*unfinished, *self._changed}
        self.effect = cache(lambda statement: effect_of(statement, history, namespace))
        self.statements: list[Statement] = []
        self.skipped: list[Statement] = []  # stale, but they train, write or download
        self.reaches_failure = False
        self._stale_keys: set[str] = set()
        progress = None
        while progress != (progress := (len(self._changed), len(self._restored), len(self._wanted))):
            self._sweep()
            self._restore_inputs()
            self._renew_training_state()
            self._build_new_models()
            self._add_dependents()

    @property
    def is_possible(self) -> bool:
        blocked = any(it in self._changed or it in self._restored for it in self.skipped)
        return not blocked and (self.reaches_failure or not self.skipped)

    def rebuilt(self, *classes: str) -> list[str]:
        """The variables of these classes that get a new value."""
        names = dict.fromkeys(name for it in self.statements for name in sorted(it.usage.binds))
        return [name for name in names if is_a(self._namespace.get(name), *classes)]

    def _sweep(self) -> None:
        stale: set[str] = set()
        rebound: set[str] = set()
        self.statements, self.skipped = [], []
        for statement in self._history.leading_to(self._wanted | self._restored):
            usage = statement.usage
            written = {*usage.binds, *map(root_of, usage.updates)} | self._passed_and_changed(statement, rebound)
            is_stale = statement in self._changed or self._reads_any(statement, stale)
            is_unfinished = statement in self._unfinished
            stale -= {key for key in stale if root_of(key) in usage.binds}
            if not (is_stale or is_unfinished or statement in self._restored or written & rebound):
                continue
            if not is_unfinished and statement.status == "done" and self.effect(statement):
                self.skipped.append(statement)
                continue
            self.statements.append(statement)
            self.reaches_failure |= is_unfinished and is_stale
            rebound |= usage.binds
            if is_stale or not self._gives_the_same_data(statement):
                stale |= usage.binds | (usage.updates or written)
                self._stale_keys |= stale

    def _passed_and_changed(self, statement: Statement, names: set[str]) -> set[str]:
        return {name for name in names & statement.usage.reads if statement in self._history.writers(name)}

    def _reads_any(self, statement: Statement, stale: set[str]) -> bool:
        reach = self._history.reach(statement)
        reads = reach.reads | (statement.usage.deferred_reads if holds_a_trace(statement) else set())
        if reads & stale or any(root_of(key) in stale for key in reads):
            return True
        # A whole object, of which one setting is stale: the user's own functions show whether they use it.
        members = [key.partition(".")[2] for key in stale if "." in key and root_of(key) in reads]
        functions = "\n".join(it.text for it in reach.definitions if "def " in it.text)
        return any(not functions or re.search(rf"\b{re.escape(member)}\b|\*\*", functions) for member in members)

    def _gives_the_same_data(self, statement: Statement) -> bool:
        values = [
            self._namespace.get(name) for name in statement.usage.binds | set(map(root_of, statement.usage.updates))
        ]
        return all(is_a(value, *_DATA) for value in values) and not is_random(statement, self._history)

    def _restore_inputs(self) -> None:
        """`ds = ds.batch(n)` needs the `ds` of its time, and a loop that failed needs its counters reset."""
        for statement in self.statements:
            for name in self._history.reach(statement).names:
                if self._has_moved_on(name, statement):
                    providers = self._history.providers(name, statement)
                    self._restored.update(it for it in providers if name in it.usage.binds or not self.effect(it))

    def _has_moved_on(self, name: str, statement: Statement) -> bool:
        usage = statement.usage
        if statement.status == "failed":
            partly_ran = hasattr(statement.node, "body") and name in usage.accumulates | usage.binds
            resettable = not any(map(self.effect, self._history.providers(name, statement)))
            return partly_ran and resettable and is_a(self._namespace.get(name), *_DATA)
        later = (it for it in self._history.writers(name) if it.status == "done" and not it < statement)
        ran_on_it = statement.status == "done" and name in usage.accumulates
        binding = self._history.binding(name, statement)
        # A cell that was only run again has not moved the name on.
        repeat = binding.text if binding and name not in map(root_of, binding.usage.reads) else None
        return ran_on_it or any(name in it.usage.binds and (it.text != repeat or it is statement) for it in later)

    def _renew_training_state(self) -> None:
        """An optimizer and a traced function stay tied to the variables that they first saw."""
        before_failure = {name for it in self.statements if it not in self._unfinished for name in it.usage.binds}
        new_model = before_failure.intersection(self.rebuilt("Model"))
        for statement in self.statements:
            reach = self._history.reach(statement)
            if new_model or (self._retrace and statement in self._unfinished):
                self._changed.update(filter(holds_a_trace, reach.definitions))
            for name in reach.names if new_model or self.rebuilt("Model") else ():
                if is_a(self._namespace.get(name), "Optimizer", "OptimizerV2"):
                    self._changed.update(self._history.providers(name, statement)[:1])

    def _build_new_models(self) -> None:
        """A subclassed model has no weights until it is called, so its first call is part of making it."""
        for name in self.rebuilt("Model"):
            made = self._history.binding(name, self._unfinished[0])
            if made and made in self.statements and not is_a(self._namespace[name], "Functional"):
                since = (it for it in self._history.mentioning(name) if it.status == "done" and made < it)
                calls = (it for it in since if any(getattr(call.func, "id", None) == name for call in it.usage.calls))
                self._restored.update([it for it in calls if not self.effect(it) and not hasattr(it.node, "body")][:1])

    def _add_dependents(self) -> None:
        """Also refresh pipelines and derived numbers that the failed cell does not use, since they cost nothing."""
        for name in {root_of(key) for key in self._stale_keys}:
            for statement in self._history.mentioning(name):
                if (
                    statement not in self._wanted
                    and name in map(root_of, statement.usage.reads)
                    and self._is_free(statement)
                ):
                    self._wanted.add(statement)

    def _is_free(self, statement: Statement) -> bool:
        names = statement.usage.binds
        if not isinstance(statement.node, ast.Assign) or not names or self.effect(statement):
            return False
        current = self._history.leading_to(self._history.writers(name)[-1] for name in names)
        values = [self._namespace.get(name) for name in names]
        is_arithmetic = all(callee_of(call) in _ARITHMETIC for call in statement.usage.calls)
        cheap = all(is_a(it, "DatasetV2") or (is_arithmetic and is_a(it, "int", "float")) for it in values)
        return cheap and statement in current


def holds_a_trace(statement: Statement) -> bool:
    """Whether it defines a `tf.function`, also as a method."""
    return statement.is_definition and any(it.tracing_decorators for it in site_of(statement).walk(ast.FunctionDef))
