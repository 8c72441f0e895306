"""Find the row of the user's table that names a file."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a
from gpudoctor.scene.data_files import string_columns
from gpudoctor.scene.row_texts import numbers_in

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SAMPLED = 20


def spellings(path: str) -> set[str]:
    """The ways in which a table may give a path: without some of its folders, or without its extension."""
    parts = path.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return {*tails, *(os.path.splitext(tail)[0] for tail in tails), *("/" + tail for tail in tails)}


def naming_columns(value: Any, files: list[str]) -> dict[Any, list[str]]:
    """As `string_columns`, with any column of distinct numbers that are the names of these files."""
    held = dict(value.items()) if is_a(value, "DataFrame") else {None: value}
    numbered = {label: numbers for label, column in held.items() if (numbers := numbers_in(column))}
    stems = {os.path.splitext(os.path.basename(file))[0] for file in files} if numbered else set()
    naming = {
        label: numbers
        for label, numbers in numbered.items()
        if len(set(numbers)) == len(numbers) and stems.issuperset(numbers[:_SAMPLED])
    }
    return string_columns(value) | (naming if len(naming) == 1 else {})


def row_of(scene: Scene, path: str, files: list[str]) -> str:
    """A sentence that says where a table names this one of the files. Empty if none does."""
    code, wanted = scene.code, spellings(path)
    for statement in reversed(code.history.leading_to(code.unfinished[:1])):
        for name in sorted(statement.usage.binds):
            table: Any = scene.namespace.get(name)
            for column in naming_columns(table, files).values() if is_a(table, "DataFrame") else ():
                rows = [row for row, text in enumerate(column) if text in wanted]
                if len(rows) == 1:
                    return f"`{column[rows[0]]}` stands in the row of `{name}` with the index {table.index[rows[0]]}."
    return ""
