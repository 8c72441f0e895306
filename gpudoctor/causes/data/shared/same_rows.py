"""The variables that have a row for each file, such as labels and ids, and the code that filters one."""

from __future__ import annotations

import ast
import os
import re
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a, package_of
from gpudoctor.scene.data_files import TABLES, string_columns

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.statement import Statement

_NOT_ROWS = re.compile(r"class(?:es|_?names?|_?weights?)|categories|columns|vocab", re.I)
_ROWS = re.compile(r"label|target|(?:^|_)(?:ids?|y)(?:$|_)", re.I)
_TOO_MANY_FOR_CHANCE = 30


def variables_with_the_rows_of(scene: Scene, holder: str, used: list[str], statement: Statement) -> list[str]:
    """`holder` lists the files, and comes first. `used` are the variables that are read together with it."""
    history = scene.code.history
    as_long = _finished_variables(scene, row_count(scene.namespace[holder]), statement)
    as_long_ancestors = _ancestors(scene, holder, statement) & set(as_long)
    providers = set(history.providers(holder, statement))

    def is_related(name: str) -> bool:
        shares_an_ancestor = bool(_ancestors(scene, name, statement) & as_long_ancestors)
        return shares_an_ancestor or bool(providers.intersection(history.providers(name, statement)))

    # Length alone does not show what belongs together: a list of classes, or another set of files, may be as long.
    has_rivals = len({_first_file(scene.namespace[name]) for name in as_long} - {""}) > 1
    by_length = [] if has_rivals else [name for name in as_long if _may_hold_rows(scene, name, holder)]
    partners = [name for name in as_long if name in used or name in by_length or is_related(name)]
    return list(dict.fromkeys([holder, *partners]))


def _finished_variables(scene: Scene, rows: int, before: Statement) -> list[str]:
    """Those with so many rows that the notebook has written for the last time before that statement."""
    as_long = [name for name, value in scene.namespace.items() if name[0] != "_" and row_count(value) == rows]
    writers = {name: scene.code.history.writers(name) for name in as_long}
    return [name for name in as_long if writers[name] and all(writer < before for writer in writers[name])]


def _may_hold_rows(scene: Scene, name: str, holder: str) -> bool:
    """A short constant is a table of its own. Texts that all differ are a vocabulary, unless they are in paths."""
    if _NOT_ROWS.search(name):
        return False
    if row_count(scene.namespace[name]) < _TOO_MANY_FOR_CHANCE and name.isupper() and not _ROWS.search(name):
        return False
    texts = string_columns(scene.namespace[name]).get(None, [])
    paths = "\n".join(path for column in string_columns(scene.namespace[holder]).values() for path in column)
    return not texts or len(set(texts)) < len(texts) or all(len(text) > 1 and text in paths for text in texts[:20])


def _first_file(value: Any) -> str:
    return next((column[0] for column in string_columns(value).values() if os.path.isfile(column[0])), "")


def _ancestors(scene: Scene, name: str, before: Statement) -> set[str]:
    """The variable, and those that it was made from."""
    history = scene.code.history
    statements = history.leading_to(history.providers(name, before))
    return {name, *(other for statement in statements for other in history.reach(statement).names)}


def row_count(value: Any) -> int:
    """That of a list, array or table. It is 0 for anything that `filtered` cannot handle."""
    is_table = package_of(type(value)) in ("numpy", "pandas") and is_a(value, *TABLES)
    return len(value) if type(value) is list or (is_table and value.ndim) else 0


def filtered(scene: Scene, name: str, keep: str) -> str:
    """The statement that leaves a variable with the rows for which the list `keep` is true."""
    value = scene.namespace[name]
    if type(value) is list:
        return f"{name} = [row for row, kept in zip({name}, {keep}) if kept]"
    if is_a(value, "DataFrame", "Series") and _is_numbered_anew(scene, name):
        return f"{name} = {name}[{keep}].reset_index(drop=True)"  # code may look its rows up by counting
    return f"{name} = {name}[{keep}]" + (".copy()" if is_a(value, "DataFrame") else "")


def _is_numbered_anew(scene: Scene, name: str) -> bool:
    """Whether a table's index counts from 0, and not merely because it holds the first rows of a larger table."""
    table: Any = scene.namespace[name]
    binding = scene.code.binding(name)
    if binding is None or table.index.tolist() != list(range(len(table))):
        return False
    sources = (scene.code.value(part) for part in binding.walk(ast.Name) if part.is_loaded)
    is_a_part = any(is_a(source, "DataFrame", "Series") and len(source) > len(table) for source in sources)
    return not is_a_part or bool(binding.calls("reset_index"))
