"""A top-level statement of a cell: the unit that a fix replays."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from gpudoctor.source.cell import MAGIC, Cell
from gpudoctor.source.usage import Usage, usage_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True, eq=False)
class Statement:
    cell: Cell
    node: ast.stmt
    order: tuple[int, ...]  # when it ran
    status: Literal["done", "failed", "pending"]

    def __lt__(self, other: Statement) -> bool:
        return self.order < other.order

    @cached_property
    def usage(self) -> Usage:
        return usage_of(self.node)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: parent for parent in ast.walk(self.node) for child in ast.iter_child_nodes(parent)}

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Definition)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def runs_magic(self) -> bool:
        """Whether it is, or holds, a `!` or `%` line."""
        values = (node.value for node in ast.walk(self.node) if isinstance(node, ast.Expr | ast.Assign))
        return any(isinstance(value, ast.Name) and value.id == MAGIC for value in values)

    @property
    def first_line(self) -> int:
        return min(node.lineno for node in [self.node, *getattr(self.node, "decorator_list", [])])

    @property
    def last_line(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @cached_property
    def span(self) -> tuple[int, int]:
        """Its text in the cell, with the comments above it and beside it unless it shares a line."""
        cell = self.cell
        start, end = cell.span(self.node)
        first = self.first_line
        line_start, line_end = cell.line_span(first, self.last_line)
        if first < self.node.lineno or start == line_start:
            above = max((node.end_lineno or 0 for node in cell.body if (node.end_lineno or 0) < first), default=0)
            while first - 1 > above and cell.lines[first - 2].startswith("#"):
                first -= 1
            start = cell.line_span(first, first)[0]
        if self.runs_magic or cell.source[end:line_end].lstrip(" \t;")[:1] in ("", "#"):
            end = line_end
        return start, end

    @property
    def text(self) -> str:
        return self.cell.source[slice(*self.span)]


def statements_of(cell: Cell) -> list[Statement]:
    statements = []
    status: Literal["done", "failed", "pending"] = "pending" if cell.failed_line == 0 else "done"
    for index, node in enumerate(cell.body):
        if isinstance(node, ast.Pass):  # also what is left of `%time`
            continue
        if status == "failed":
            status = "pending"
        elif status == "done" and cell.failed_line and (node.end_lineno or 0) >= cell.failed_line:
            status = "failed"
        stopped_by_hand = status == "failed" and cell.interrupted
        statements.append(Statement(cell, node, (cell.number, index, 0), "done" if stopped_by_hand else status))
    return statements
