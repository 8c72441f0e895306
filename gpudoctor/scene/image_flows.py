"""Each generator that the notebook makes with `flow_from_dataframe` or `flow_from_directory`."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a
from gpudoctor.scene.data_files import path_in
from gpudoctor.scene.invocations import argument_of, every_call, invocations, outermost, passed_for, value_for_caller
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene

UNKNOWN = object()
_POSITIONAL = {
    "flow_from_dataframe": ("dataframe", "directory", "x_col", "y_col", "weight_col", "target_size"),
    "flow_from_directory": ("directory", "target_size", "color_mode", "classes", "class_mode"),
}
_CHANGE_COLUMNS = ("apply", "assign", "astype", "concat", "DataFrame", "join", "map", "merge", "read_csv", "rename")
DEFAULTS = {"x_col": "filename", "y_col": "class", "class_mode": "categorical", "shuffle": True}


@dataclass(frozen=True, eq=False)
class Flow:
    """One generator. A call in a helper makes one for each of its callers."""

    code: Code
    call: Site

    def site_of(self, keyword: str) -> Site | None:
        return argument_of(self.code, self.call, keyword, self.position(keyword))

    def __getitem__(self, keyword: str) -> Any:
        """An argument's value, or UNKNOWN."""
        site = self.site_of(keyword)
        return value_for_caller(self.code, site, UNKNOWN) if site else DEFAULTS.get(keyword)

    @property
    def folder(self) -> str | None:
        """Empty if the table holds whole paths, and None if it cannot be known."""
        return "" if self["directory"] is None else path_in(self["directory"])

    @cached_property
    def table(self) -> Any:
        """The DataFrame. For one that is made on the spot, as in `df.iloc[rows]`, the nearest that it comes from."""
        site = self.site_of("dataframe")
        if site is None:
            return None
        sources = [part for part in self.code.upstream(passed_for(self.code, site)) if part.name and part.is_loaded]
        values = (value_for_caller(self.code, source) for source in [site, *sources] if self._is_current(source))
        return next((value for value in values if is_a(value, "DataFrame")), None)

    @property
    def has_own_table(self) -> bool:
        site = self.site_of("dataframe")
        return site is not None and self._is_current(site) and is_a(self["dataframe"], "DataFrame")

    @property
    def whole_table(self) -> Any:
        """In a loop, the table from which each pass takes its rows. Otherwise the same as `table`."""
        site, made = self.site_of("dataframe"), outermost(self.call)
        chain = [self.call, *([self.call.caller] if self.call.caller else []), made]
        if site is None or not any(isinstance(around.node, ast.For) for call in chain for around in call.ancestors()):
            return self.table
        names = (part for part in self.code.upstream(site) if part.name and part.is_loaded)
        outside = (name for name in names if _is_made_before(self.code, name, made))
        return next((table for name in outside if is_a(table := self.code.value(name), "DataFrame")), self.table)

    @cached_property
    def may_change_its_table(self) -> bool:
        """Whether a step between `table` and the call may convert or add a column."""
        site = self.site_of("dataframe")
        if site is None or self.has_own_table:
            return False
        parts = self.code.upstream(passed_for(self.code, site))
        known = next((part for part in parts if part.name and self._holds_the_table(part)), None)
        earlier = set(self.code.upstream(known)) if known else set()
        steps = (part for part in parts if part not in earlier)
        return any(step.callee in _CHANGE_COLUMNS or (step.is_stored and step.holder != step) for step in steps)

    def _holds_the_table(self, site: Site) -> bool:
        return self._is_current(site) and value_for_caller(self.code, site) is self.table

    def _is_current(self, site: Site) -> bool:
        """A variable that the rest of the cell has yet to bind does not hold what this call will get."""
        passed = passed_for(self.code, site)
        sources = self.code.sources(passed, passed.name) if passed.name else []
        return not any(source.statement.status == "pending" and not source.function for source in sources)

    @property
    def table_name(self) -> str:
        site = self.site_of("dataframe")
        return name_at(site and passed_for(self.code, site), "the table")

    def column(self, keyword: str) -> Any:
        """The Series that `x_col` or `y_col` names, if there is one."""
        label = self[keyword]
        is_there = self.table is not None and type(label) in (str, int) and label in self.table.columns
        return self.table[label] if is_there and self.table.columns.is_unique else None

    def position(self, keyword: str) -> int | None:
        order = _POSITIONAL[self.call.callee]
        return order.index(keyword) if keyword in order else None


def _is_made_before(code: Code, variable: Site, call: Site) -> bool:
    sources = code.sources(variable, variable.text)
    return bool(sources) and sources[0].statement is not call.statement and not sources[0].function


def flows_of(scene: Scene) -> list[Flow]:
    code = scene.code
    calls = [call for callee in _POSITIONAL for call in every_call(code, callee)]
    return [Flow(code, invocation) for call in calls for invocation in invocations(code, call)]
