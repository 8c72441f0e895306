"""The slow cell, set up as one that is to run once more, and the places in its source that a run has seen."""

from __future__ import annotations

import ast
import functools
import inspect
import types
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.repair.code import Code, head_of
from gpudoctor.repair.compose import draft
from gpudoctor.repair.recipe import Incident, Order, Recipe
from gpudoctor.repair.transaction import is_users_class
from gpudoctor.source.cell import Cell
from gpudoctor.source.changes import Change, Rerun, Skip
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import callee_of, root_of, usage_of
from gpudoctor.speed.meter.feeds import is_a_feed
from gpudoctor.speed.meter.sightings import Stack

_LONG = 30.0  # seconds; a cell that took a third as long as the longest is long too
_KERAS_WORK = frozenset({"fit", "evaluate", "predict", "train_on_batch", "predict_on_batch", "GradientTape"})
_PICKING = frozenset({"train_test_split", "split_dataset", "sample", "permutation", "choice"})
_LOOPS = (ast.For, ast.While, ast.comprehension)
_READ_LATER = ("DatasetV2", "Function", "IteratorBase", "NumpyIterator", "PyDataset", "Sequence", "Options")


def slow_cell(history: History, namespace: Mapping[str, object]) -> Cell | None:
    """The last one that ran a model or a pipeline, and was long or interrupted."""
    latest: dict[str, Cell] = {}
    for cell in filter(_has_run, history.cells):
        for version in cell.versions:  # a cell that a fix has made fast is no longer slow
            latest.pop(version.id or version.raw, None)
        latest[cell.id or cell.raw] = cell
    cells = [cell for cell in latest.values() if _works(cell, history, namespace)]
    long = min(_LONG, max((cell.seconds for cell in cells), default=0) / 3)
    return next((cell for cell in reversed(cells) if cell.interrupted or cell.seconds >= long), None)


def _has_run(cell: Cell) -> bool:
    return (cell.failed_line is None or cell.interrupted) and not cell.written_file


def _works(cell: Cell, history: History, namespace: Mapping[str, object]) -> bool:
    """Whether the cell runs a model or a pipeline."""
    if "(" not in cell.raw and "for " not in cell.raw:
        return False
    running = (
        statement for statement in history.statements(cell) if not (statement.is_definition or statement.is_import)
    )
    return any(_runs_a_model(statement, history, namespace) for statement in running)


def _runs_a_model(statement: Statement, history: History, namespace: Mapping[str, object]) -> bool:
    reach = history.reach(statement)
    values, callees = list(map(namespace.get, reach.names)), set(map(callee_of, reach.calls))
    if any(is_a(value, "Function") for value in values):
        return True
    if callees and statement.cell.seconds >= 1 and any(map(_may_hold_a_model, values)):
        return True
    if not any(is_a(value, "Model", "DatasetV2", "PyDataset") for value in values):
        return bool(callees & _KERAS_WORK) and not any(package_of(type(value)) == "sklearn" for value in values)
    nodes = (node for part in (statement, *reach.definitions) for node in ast.walk(part.node))
    return bool(callees & {*_KERAS_WORK, "apply"}) or any(isinstance(node, _LOOPS) for node in nodes)


def _may_hold_a_model(value: object) -> bool:
    return is_users_class(type(value)) and not is_a(value, "Layer")


class Case:
    """Its history ends with a copy of the slow cell, of which nothing has run."""

    def __init__(self, history: History, slow: Cell, namespace: dict[str, Any]) -> None:
        self.slow, self.namespace = slow, namespace
        self.cell = replace(slow, failed_line=0, interrupted=False, began=0.0, seconds=0.0, resumed_at=0)
        self.history = History([*history.cells, self.cell])
        self.statements = self.history.statements(self.cell)
        self.code = Code(self.history, namespace)
        self._codes: dict[Stack, Code] = {}

    # Places

    def code_at(self, stack: Stack) -> Code:
        """The source as the line on top of the stack sees it."""
        if stack not in self._codes:
            places = list(filter(None, (self.history.locate(*line) for line in stack)))
            code = self._codes[stack] = Code(self.history, self.namespace, places)
            outermost = next((line for cell, line in reversed(places) if cell is self.cell), 0)
            code.unfinished = [each for each in self.statements if each.last_line >= outermost]
        return self._codes[stack]

    def statement_at(self, stack: Stack) -> Site | None:
        """None if the line is in no cell."""
        is_in_a_cell = stack and self.history.locate(*stack[0])
        return self.code_at(stack).stack[0] if is_in_a_cell else None

    def calls_at(self, stack: Stack, *callees: str) -> list[Site]:
        statement = self.statement_at(stack)
        calls = head_of(statement, ast.Call) if statement else []
        return [call for call in calls if not callees or call.callee in callees]

    def definition_of(self, function: Any) -> Site | None:
        """The `def` or lambda in a cell that made a function, also a traced, bound or partial one."""
        code = code_of(function)
        place = code and self.history.locate(code.co_filename, code.co_firstlineno, code.co_name)
        if not code or not place:
            return None
        cell, line = place
        for statement in self.history.statements(cell):
            for site in site_of(statement).walk((ast.FunctionDef, ast.Lambda)) if statement.last_line >= line else ():
                first = min(node.lineno for node in [site.node, *getattr(site.node, "decorator_list", ())])
                if first == line and (site.defines or "<lambda>") == code.co_name and _has_parameters(site, code):
                    return site
        return None

    def name_of(self, value: object) -> str | None:
        names = [name for name, each in self.namespace.items() if each is value and not name.startswith("_")]
        return min(names, key=lambda name: name not in self.names, default=None)

    @functools.cached_property
    def names(self) -> list[str]:
        """The variables that the cell reads or sets, also through its helpers."""
        reached = (self.history.reach(statement).names | statement.usage.binds for statement in self.statements)
        return sorted(set().union(*reached))

    @functools.cached_property
    def bound(self) -> set[str]:
        return {name for statement in self.statements for name in statement.usage.binds}

    @property
    def later_statements(self) -> list[Statement]:
        """Those of the cells that have run since the slow one."""
        cells = self.history.cells[self.history.position_of(self.slow) + 1 : -1]
        return [statement for cell in cells for statement in self.history.statements(cell)]

    @property
    def last_done(self) -> Statement:
        """The last statement that has run."""
        done = (each for cell in reversed(self.history.cells) for each in reversed(self.history.statements(cell)))
        return next(each for each in done if each.status == "done" and not each.cell.interrupted)

    # Recipes

    def recipe(self, changes: Sequence[Change] = (), keeps_numbers: bool = True) -> Recipe | None:
        """None if the changes cannot all be written."""
        incident = Incident(self.statements[0].order, changes_results=False, repeats=True)
        fix = draft(Fix("", ""), [*changes, *self._used_up()], self.history, self.namespace, incident)
        if fix is None:
            return None
        # The run that was slow stays as it ran.
        cells = self.history.cells
        revisions = {
            position: revision
            for position, revision in fix.recipe.revisions.items()
            if cells[position] is self.cell or not cells[position].is_same_cell(self.cell)
        }
        drafted: Recipe = fix.recipe
        return replace(
            drafted,
            revisions=revisions,
            digests=tuple(cells[position].digest for position in sorted({*revisions, incident.at[0]})),
            settled=frozenset(self._settled(keeps_numbers)),
            loaders=self._loaders,
        )

    @functools.cached_property
    def _loaders(self) -> frozenset[Order]:
        """The statements that make one generator, `PyDataset` or pipeline, and do not pick its rows at random."""
        found = set()
        for statement in self.history.leading_to(self.statements):
            values = [self.namespace.get(name) for name in statement.usage.binds]
            if len(values) != 1 or not isinstance(statement.node, ast.Assign):
                continue
            calls = self.history.reach(statement).calls if is_dataset(values[0]) else statement.usage.calls
            picks = any(callee_of(call) in _PICKING or "random.shuffle" in ast.unparse(call.func) for call in calls)
            if is_a_feed(values[0]) and not picks:
                found.add(statement.order)
        return frozenset(found)

    def _used_up(self) -> Iterator[Rerun]:
        """A generator that the slow run has read from is made again."""
        for name in set(self.names) - self.bound:
            value = self.namespace.get(name)
            has_begun = type(value) is types.GeneratorType and inspect.getgeneratorstate(value) != inspect.GEN_CREATED
            binding = self.history.binding(name, self.statements[0])
            if binding and (has_begun or is_a(value, "IteratorBase", "NumpyIterator")):
                yield Rerun(binding)

    def taken_back(self) -> list[Skip]:
        """The statements of the slow run that build on their own result, as `rows.append(…)` or `x = x / 255` do.

        A log that grows with the training goes on with it.
        """
        skips, bound = [], set[str]()
        for statement in self.history.statements(self.slow):
            reach = self.history.reach(statement)
            grown = statement.usage.accumulates | (set(map(root_of, statement.usage.reads)) & statement.usage.binds)
            for definition in reach.definitions:
                grown |= _grown_by(definition)
            grown = {name for name in grown - bound if self._is_data(name, statement)}
            trains = {"fit", "apply_gradients", "train_on_batch", "GradientTape"} & set(map(callee_of, reach.calls))
            if grown and not trains and statement.status == "done":
                skips.append(Skip(statement))
            bound |= statement.usage.binds
        return skips

    def _is_data(self, name: str, reader: Statement) -> bool:
        binding = self.history.binding(name, reader)
        return binding is not None and not binding.is_import

    def _settled(self, keeps_numbers: bool) -> Iterator[Order]:
        """All that has run, but for what makes something that does its work later, such as a pipeline."""
        for cell in self.history.cells[:-1]:
            is_the_slow_one = cell.is_same_cell(self.cell)
            for statement in self.history.statements(cell) if keeps_numbers or is_the_slow_one else ():
                names = statement.usage.binds | set(map(root_of, statement.usage.updates))
                is_a_loop = isinstance(statement.node, ast.For) and not statement.usage.updates
                if is_the_slow_one or is_a_loop or not any(_works_later(self.namespace.get(name)) for name in names):
                    yield statement.order


def _grown_by(definition: Statement) -> set[str]:
    """The outer containers that a function adds to."""
    if not isinstance(definition.node, ast.FunctionDef):
        return set()
    usages = list(map(usage_of, definition.node.body))
    return {name for usage in usages for name in usage.accumulates} & set(map(root_of, definition.usage.deferred_reads))


def _works_later(value: Any, depth: int = 2) -> bool:
    if type(value) in (list, tuple, dict):
        parts = list(value.values() if type(value) is dict else value[:10])[:10]
        return bool(depth) and any(_works_later(part, depth - 1) for part in parts)
    is_the_users = is_users_class(type(value)) and not is_a(value, "Layer", "Callback")
    is_code = type(value) in (types.FunctionType, types.GeneratorType, types.MethodType, functools.partial)
    return is_code or is_the_users or is_a(value, *_READ_LATER)


def code_of(function: Any) -> types.CodeType | None:
    if type(function) is types.CodeType:
        return function
    for _ in range(8):
        if is_a(function, "Function"):
            function = attribute(function, "__wrapped__") or function.python_function
        elif type(function) is functools.partial:
            function = function.func
        elif type(function) is types.MethodType:
            function = function.__func__
        elif type(function) is types.FunctionType and "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
    return function.__code__ if type(function) is types.FunctionType else None


def _has_parameters(function: Site, code: types.CodeType) -> bool:
    """Two lambdas may share a line."""
    names = [name for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]
    used = {site.name or site.attr for site in function.walk()}
    is_alike = bool(function.defines) or all(name in used or name.startswith("__") for name in code.co_names)
    return function.parameters[: len(names)] == names and is_alike
