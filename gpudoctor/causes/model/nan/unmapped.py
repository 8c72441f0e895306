"""NaN that `Series.map` has made of the values that its dict lacks."""

from __future__ import annotations

import ast
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import listing, names
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import every_call, invocations
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.source.usage import member_of

_MOST_ROWS = 200_000
_MOST_VALUES = 20
_LARGEST_FILE = 50 << 20
_PLAIN = (str, int, float, bool)


@dataclass(frozen=True, eq=False)
class Unmapped:
    call: Site
    column: str
    mapping: dict[Any, Any]
    values: list[Any]  # those that the dict lacks

    @property
    def headline(self) -> str:
        return f"`map` turns {names(map(repr, self.values))} in `{self.column}` into NaN, as its dict has no such key"

    @property
    def respelt(self) -> dict[Any, Any]:
        """The number for each value that is a key but for its case, spaces or a full stop."""
        meant = {
            value: {number for key, number in self.mapping.items() if _bare(key) == _bare(value)}
            for value in self.values
        }
        return {value: numbers.pop() for value, numbers in meant.items() if len(numbers) == 1}


def unmapped_at(code: Code, call: Site) -> Unmapped | None:
    mapping, series = code.value(call.argument("arg", 0)), call.receiver
    is_filled = call.parent is not None and call.parent.attr == "fillna"
    if type(mapping) is not dict or series is None or is_filled:
        return None
    if not all(type(part) in _PLAIN for entry in mapping.items() for part in entry):
        return None
    held = _values_before(code, series, call)
    values = [value for value in held if value not in mapping]
    if not 0 < len(values) <= _MOST_VALUES or not all(type(value) in _PLAIN for value in values):
        return None
    return Unmapped(call, member_of(series.node) or series.text, mapping, sorted(values, key=str))


def map_the_rest(code: Code, first: Unmapped, restart: list[Change]) -> Fix | None:
    """In every split that is mapped alike. A value that is no other spelling of a key gets a new number, as a guess."""
    alike = _mapped_alike(code, first)
    respelt = {value: number for unmapped in alike for value, number in unmapped.respelt.items()}
    new = sorted(set().union(*(unmapped.values for unmapped in alike)) - respelt.keys(), key=str)
    if new and not all(type(number) is int for number in first.mapping.values()):
        return None
    added = respelt | {value: max(first.mapping.values()) + offset for offset, value in enumerate(new, 1)}
    entries = ", ".join(f"{value!r}: {number!r}" for value, number in added.items())
    changes = [_extended(call.arguments[0], entries) for call in dict.fromkeys(unmapped.call for unmapped in alike)]
    mapped = listing(f"`{value!r}` to {number!r}" for value, number in added.items())
    return code.fix(
        "Map those values too and run again",
        *changes,
        restart,
        consequences=[f"maps {mapped}"],
        grade="guess" if new else "likely",
    )


def _mapped_alike(code: Code, first: Unmapped) -> list[Unmapped]:
    calls = (call for written in every_call(code, "map") for call in invocations(code, written))
    others = (unmapped_at(code, call) for call in calls)
    return [first, *(other for other in others if other and other.mapping == first.mapping)]


def _extended(mapping: Site, entries: str) -> list[Change]:
    """A dict that has a name stays as it is, since its length or its inverse may be in use."""
    if isinstance(mapping.node, ast.Dict) and mapping.node.values:
        return mapping.at(mapping.node.values[-1]).wrap("", f", {entries}")
    return mapping.wrap("{**", f", {entries}}}")


def _bare(value: object) -> str:
    return str(value).strip().removesuffix(".").casefold()


def _values_before(code: Code, series: Site, call: Site) -> list[Any]:
    """The distinct values that went into the call. If its result took their place, they are read at their source."""
    column, target = member_of(series.node), call.target
    is_overwritten = target and (target.text == series.text or (column and member_of(target.node) == column))
    if not is_overwritten:
        value = code.value(series)
    elif column and not _was_changed_before(code, series, column):
        value = _original(code, series, column)
    else:
        return []
    return list(value.head(_MOST_ROWS).dropna().unique().tolist()) if is_a(value, "Series") else []


def _was_changed_before(code: Code, series: Site, column: str) -> bool:
    """Whether the column was written, or rows may have been picked by it, since the table was made."""
    return any(
        part.callee == "replace" or (member_of(part.node) == column and part != series)
        for part in code.upstream(series)
    )


def _original(code: Code, series: Site, column: str) -> Any:
    """The column in a table that this one was copied from, or else in the file that it was read from."""
    table = code.value(series.holder)
    for source in (code.value(part) for part in code.upstream(series.holder) if part.name):
        if is_a(source, "DataFrame") and source is not table and column in source and source[column].dtype.kind == "O":
            return source[column]
    reads = code.upstream(series.holder, "read_csv")
    return _read_column(code, reads[0], column) if len(reads) == 1 else None


def _read_column(code: Code, read: Site, column: str) -> Any:
    path = code.value(read.argument("", 0))
    options = {keyword or "**": code.value(site, ...) for keyword, site in read.keywords.items()}
    parts = [part for option in options.values() for part in (option if type(option) is list else [option])]
    if not is_a(path, "str", "PurePath") or not all(part is None or type(part) in _PLAIN for part in parts):
        return None
    with suppress(OSError, ValueError, TypeError, KeyError):
        if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE:
            limits = {"usecols": [column], "index_col": None, "nrows": options.get("nrows") or _MOST_ROWS}
            return sys.modules["pandas"].read_csv(path, **{**options, **limits})[column]
    return None
