"""Turn predicted class numbers back into the user's labels, where those do not count from 0."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.source.site import site_of

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_KEEP_THE_VALUES = ("astype", "flatten", "numpy", "ravel", "tolist")


def decode_predictions(code: Code, classes: str) -> list[Change]:
    """Look up bare numbers that go into a table. Code that adds to them or looks them up decodes them itself."""
    values = [value for statement in code.unfinished for value in _table_values(site_of(statement))]
    numbers = [value for value in values if _is_a_predicted_number(code, value)]
    return [change for value in numbers for change in value.wrap(f"{code.spell('numpy.take')}({classes}, ", ")")]


def _table_values(statement: Site) -> list[Site]:
    assigned = [part for part in statement.walk() if part.target and _is_a_column(part.target)]
    tables = [data for call in statement.calls("DataFrame") if (data := call.argument("data", 0))]
    return [*assigned, *(column for table in tables for column in table.entries.values())]


def _is_a_column(target: Site) -> bool:
    key = target.node.slice if isinstance(target.node, ast.Subscript) else None
    return bool(target.attr) or (isinstance(key, ast.Constant) and isinstance(key.value, str))


def _is_a_predicted_number(code: Code, value: Site) -> bool:
    value = code.origin(value)
    while value.callee in _KEEP_THE_VALUES and value.receiver:
        value = code.origin(value.receiver)
    return value.callee == "argmax" and bool(code.upstream(value, "predict"))
