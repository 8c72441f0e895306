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
    order: tuple[int, int]  # the position of its cell in the history, and its own in the cell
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

    @property
    def is_compound(self) -> bool:
        """Whether it has a body, as a loop has, so that a part of it may have run before it failed."""
        return hasattr(self.node, "body")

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

    @cached_property
    def code(self) -> str:
        """Its text without the comments around it."""
        start = self.cell.span(self.node)[0] if self.first_line == self.node.lineno else self.span[0]
        return self.cell.source[start : self.span[1] if self.runs_magic else self.cell.span(self.node)[1]]

    @cached_property
    def gist(self) -> str:
        """The same for two statements that differ only in layout and comments."""
        return self.text if self.runs_magic else ast.dump(self.node)


def statements_of(cell: Cell, position: int) -> list[Statement]:
    """`position` is that of the cell in the history."""
    statements = []
    status: Literal["done", "failed", "pending"] = "pending" if cell.failed_line == 0 else "done"
    for index, node in enumerate(cell.body):
        if isinstance(node, ast.Pass) or node.lineno < cell.resumed_at:  # `%time` leaves a `pass`
            continue
        if status == "failed":
            status = "pending"
        elif status == "done" and cell.failed_line and (node.end_lineno or 0) >= cell.failed_line:
            status = "failed"
        stopped_by_hand = status == "failed" and cell.interrupted
        statements.append(Statement(cell, node, (position, index), "done" if stopped_by_hand else status))
    return statements
