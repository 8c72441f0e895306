"""A `%%writefile` cell that a fix edits: its file is written again, and its module brought up to date."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Callable
from pathlib import Path

from gpudoctor.repair.guard import Stopped
from gpudoctor.source.cell import Cell
from gpudoctor.source.statement import Statement


def module_name(module: str) -> str:
    """The global name under which the analysis keeps a module's text. No variable can have it."""
    return f"<module {module}>"


def as_statement(cell: Cell, position: int) -> Statement:
    """The whole cell, as an assignment to that name."""
    node = ast.Assign([ast.Name(module_name(cell.module), ast.Store())], ast.Constant(cell.file_text))
    node.lineno, node.col_offset = 1, 0
    node.end_lineno, node.end_col_offset = len(cell.lines), len(cell.lines[-1].encode())
    return Statement(cell, ast.fix_missing_locations(node), (position, 0), "done")


def write_again(cell: Cell) -> Callable[[], None]:
    """The result puts the file back. It is replaced only while it still is what the cell wrote."""
    module = sys.modules.get(cell.module)
    path = Path(vars(module).get("__file__") or cell.written_file) if module else Path(cell.written_file)
    before = path.read_bytes() if path.is_file() else b""
    if not any(before.decode(errors="replace").split() == version.file_text.split() for version in cell.versions):
        raise Stopped(f"`{path.name}` has been changed since its cell wrote it")
    members = dict(vars(module)) if module else {}

    def put_back() -> None:
        path.write_bytes(before)
        linecache.checkcache(str(path))
        if module:
            vars(module).clear()
            vars(module).update(members)

    path.write_text(cell.file_text, encoding="utf-8")
    linecache.cache.pop(str(path), None)
    return put_back


def load_again(cell: Cell) -> None:
    """Not by `importlib.reload`, which may take bytecode from the same second for current."""
    if module := sys.modules.get(cell.module):
        exec(
            compile(cell.file_text, vars(module).get("__file__") or cell.written_file, "exec", dont_inherit=True),
            vars(module),
        )
