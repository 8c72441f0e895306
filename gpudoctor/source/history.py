"""The cells in the order in which they ran, and which statements gave each name its value."""

from __future__ import annotations

import ast
import linecache
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gpudoctor.core.diagnosis import Location
from gpudoctor.parse.frames import Frame
from gpudoctor.source.cell import Cell
from gpudoctor.source.statement import Statement, statements_of
from gpudoctor.source.usage import callee_of, root_of


@dataclass
class Reach:
    """What a statement does, together with the user's functions and classes that it uses."""

    reads: set[str] = field(default_factory=set)
    calls: list[ast.Call] = field(default_factory=list)
    definitions: list[Statement] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {root_of(key) for key in self.reads}


class History:
    """Only the cells that mention a name are parsed, so a long history costs little."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self._positions = {cell: position for position, cell in enumerate(cells)}
        self._statements: dict[Cell, list[Statement]] = {}
        self._writers: dict[str, list[Statement]] = {}
        self._binders: dict[str, list[Statement]] = {}
        self._reach: dict[Statement, Reach] = {}

    def position_of(self, cell: Cell) -> int:
        return self._positions[cell]

    def latest_run(self, cell: Cell) -> Cell:
        return next(other for other in reversed(self.cells) if other.is_same_cell(cell))

    def statements(self, cell: Cell) -> list[Statement]:
        if cell not in self._statements:
            self._statements[cell] = statements_of(cell, self._positions[cell])
        return self._statements[cell]

    @property
    def unfinished(self) -> list[Statement]:
        """The statement that failed in the last cell, and those after it."""
        if not self.cells:
            return []
        return [statement for statement in self.statements(self.cells[-1]) if statement.status != "done"]

    def mentioning(self, word: str) -> Iterator[Statement]:
        """The statements that ran, or have yet to in the last cell, and whose cell holds this word."""
        for cell in self.cells:
            if word in cell.raw and not cell.written_file:
                yield from (
                    statement
                    for statement in self.statements(cell)
                    if statement.status == "done" or cell is self.cells[-1]
                )

    def writers(self, name: str) -> list[Statement]:
        """The statements that bind the name or change its value, in order."""
        if name not in self._writers:
            self._writers[name] = []  # a function may be passed to itself
            self._writers[name] = sorted(
                statement for statement in self.mentioning(name) if self._writes(statement, name)
            )
        return self._writers[name]

    def binding(self, name: str, before: Statement) -> Statement | None:
        """The statement that last bound the name. An import from a `%%writefile` cell is followed into that."""
        if before.cell.written_file:
            return self._in_module(before.cell, name)
        binders = self._binders_of(name)
        earlier = bisect_left(binders, before)
        if not earlier:
            return None
        binder = binders[earlier - 1]
        if isinstance(binder.node, ast.ImportFrom) and (cell := self._module_cell(binder.node.module, binder)):
            own_name = next(alias.name for alias in binder.node.names if (alias.asname or alias.name) == name)
            return self._in_module(cell, own_name) or binder
        return binder

    def _binders_of(self, name: str) -> list[Statement]:
        if name not in self._binders:
            self._binders[name] = [statement for statement in self.mentioning(name) if name in statement.usage.binds]
        return self._binders[name]

    def member_binding(self, key: str, before: Statement) -> Statement | None:
        """For "nets.build", the statement in the `%%writefile` cell that was imported as `nets`."""
        name, _, member = key.partition(".")
        binder = self.binding(name, before) if member and self._modules else None
        if binder is None or not isinstance(binder.node, ast.Import):
            return None
        module = next((alias.name for alias in binder.node.names if (alias.asname or alias.name) == name), None)
        cell = self._module_cell(module, binder)
        return self._in_module(cell, member) if cell else None

    @cached_property
    def _modules(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.written_file]

    def _module_cell(self, module: str | None, imported_by: Statement) -> Cell | None:
        written = (cell for cell in reversed(self._modules) if self._positions[cell] < imported_by.order[0])
        return next((cell for cell in written if cell.module == module), None)

    def _in_module(self, cell: Cell, name: str) -> Statement | None:
        return next((statement for statement in reversed(self.statements(cell)) if name in statement.usage.binds), None)

    def providers(self, name: str, before: Statement) -> list[Statement]:
        """The statement that bound the name, and those that changed its value since. Imports need no replay."""
        binding = self.binding(name, before)
        if binding and binding.is_import:
            return []
        if before.cell.written_file or (binding and binding.cell.written_file):
            return [binding] if binding else []
        writers = self.writers(name)
        return writers[bisect_left(writers, binding) if binding else 0 : bisect_left(writers, before)]

    def reach(self, statement: Statement) -> Reach:
        if statement not in self._reach:
            reach = Reach(set(statement.usage.reads), list(statement.usage.calls))
            if not statement.is_definition:
                reach.reads |= statement.usage.deferred_reads
                reach.calls += statement.usage.deferred_calls
                self._follow_definitions(reach, statement)
            self._reach[statement] = reach
        return self._reach[statement]

    def leading_to(self, statements: Iterable[Statement]) -> list[Statement]:
        """These statements and all that they depend on, in order."""
        found = set(statements)
        waiting = list(found)
        while waiting:
            statement = waiting.pop()
            reach = self.reach(statement)
            new = {definition for definition in reach.definitions if definition.cell.written_file}
            new = new.union(*(self.providers(name, statement) for name in reach.names)) - found
            found |= new
            waiting += new
        return sorted(found)

    def locate(self, file: str, line: int, function: str = "<module>") -> tuple[Cell, int] | None:
        """The cell, and the line in it, of a stack frame."""
        if file.startswith("<timed "):  # `%%time` hides which cell it compiled
            timed = (cell for cell in reversed(self.cells) if cell.magic_header_lines)
            cell = next((cell for cell in timed if f"def {function}(" in cell.raw), None) or self.cells[-1]
            return (cell, line + cell.magic_header_lines) if cell.magic_header_lines else None
        compiled = "".join(linecache.getlines(file)).strip()
        if not compiled or compiled.startswith("get_ipython().run_cell_magic("):
            return None
        for cell in reversed(self.cells):
            for version in cell.versions if cell.previous else [cell]:
                if (offset := _offset_in(version, file, compiled)) is not None:
                    return cell, line + offset if version is cell else cell.line_now(version, line + offset)
        return None

    def places_of(self, frames: Sequence[Frame]) -> list[tuple[Cell, int]]:
        """The lines of cells in a stack, innermost first."""
        own = dict.fromkeys((frame.file, frame.line, frame.function) for frame in reversed(frames) if frame.is_users)
        return list(filter(None, (self.locate(*frame) for frame in own)))

    def _follow_definitions(self, reach: Reach, statement: Statement) -> None:
        waiting = [(key, statement) for key in sorted(reach.reads, reverse=True)]
        while waiting:
            key, reader = waiting.pop()
            binding = self.member_binding(key, reader) or self.binding(root_of(key), reader)
            if binding and binding.is_definition and binding not in reach.definitions:
                reach.definitions.append(binding)
                reach.calls += binding.usage.deferred_calls
                if binding.cell.written_file:  # its names are those of its module
                    reader = binding
                else:
                    reader = statement
                    reach.reads |= binding.usage.deferred_reads
                waiting += [(read, reader) for read in sorted(binding.usage.deferred_reads)]

    def _writes(self, statement: Statement, name: str) -> bool:
        usage = statement.usage
        if name in usage.binds or any(root_of(key) == name for key in usage.updates):
            return True
        passed_to = (
            self.binding(callee_of(call), statement)
            for call in usage.calls
            if isinstance(call.func, ast.Name) and any(getattr(node, "id", None) == name for node in call.args[:1])
        )
        return any(function and function.usage.changes_arguments for function in passed_to)


def _offset_in(cell: Cell, file: str, compiled: str) -> int | None:
    """How many of the cell's lines stand above the code that was compiled, if it came from this cell."""
    if "-fix" in file:
        return 0 if file.endswith(f"-fix{cell.digest}>") else None
    if cell.written_file:
        is_its_file = os.path.basename(file) == os.path.basename(cell.written_file)
        return 1 if is_its_file and cell.file_text.strip() == compiled else None
    if cell.transformed.strip() == compiled:
        return 0
    is_its_body = cell.raw.startswith("%%") and cell.raw.rstrip().endswith(compiled[-200:])
    return cell.magic_header_lines if is_its_body else None


def location_of(cell: Cell, line: int) -> Location:
    source = cell.lines[line - 1].strip() if 0 < line <= len(cell.lines) else ""
    return Location(line, cell.number, source=source[:300])
