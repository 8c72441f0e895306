"""What the cells of a list, an object array or a table's column hold, when they are not plain numbers."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import is_a
from gpudoctor.probes import backends
from gpudoctor.probes.shapes import shape_of

Kind = Literal["fine", "numbers", "numeric text", "text", "dates", "rows", "ragged", "objects"]

NUMBER_DRESSING = r"[\s$€£%]|,(?=\d{3}\b)"  # currency signs and thousands separators
IN_BRACKETS = r"^\((\d.*)\)$"  # as accounts write a negative number
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
_MOST_CELLS = 1_000_000
_BLANKS = frozenset({"", "?", "-", "na", "n/a", "nan", "null", "none"})
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?")


@dataclass(frozen=True)
class Content:
    kind: Kind
    total: int = 0
    missing: int = 0
    texts: tuple[str, ...] = ()  # the distinct strings, sorted
    shapes: tuple[tuple[int | None, ...], ...] = ()  # the distinct shapes of rows, sorted
    whole: bool = False  # the numbers are integers
    held: str = ""  # the types, for "objects"


def is_table(value: Any) -> bool:
    """A DataFrame, or a two-dimensional array that is not numeric."""
    return is_a(value, "DataFrame") or (is_a(value, "ndarray") and value.ndim == 2 and value.dtype.kind in "OUS")


def table_contents(table: Any, budget: Budget) -> dict[Any, Content]:
    """By the column's label, or its position in an array. Columns are left out once the time is spent."""
    is_frame = is_a(table, "DataFrame")
    contents: dict[Any, Content] = {}
    for position, label in enumerate(table.columns.tolist() if is_frame else range(table.shape[1])):
        if contents and budget.spent:
            break
        contents[label] = content_of(table.iloc[:, position] if is_frame else table[:, position])
    return contents


def content_of(value: Any) -> Content:
    if type(value) in (list, tuple):
        return _of_cells(value)
    if not is_a(value, "ndarray", "Series", "Index", "ExtensionArray") or not value.ndim:
        return Content("fine")
    if is_a(value.dtype, "dtype") and value.dtype.kind in "biufc":
        missing = int(sys.modules["numpy"].isnan(value).sum()) if value.dtype.kind == "f" and value.ndim == 1 else 0
        return Content("fine", len(value), missing, whole=value.dtype.kind in "iu")
    if value.dtype.kind == "M":
        return Content("dates", len(value))
    if value.ndim == 1:
        return _of_cells(value.tolist())
    return _of_cells(value.flat[: max(_MOST_CELLS, len(value))].tolist())


def _of_cells(cells: Any) -> Content:
    present = [cell for cell in cells if not _is_missing(cell)]
    total, missing = len(cells), len(cells) - len(present)
    samples = _one_of_each_type(present)
    if all(map(_is_number, samples)):
        return Content("numbers", total, missing, whole=not missing and all(map(_is_whole, samples)))
    if all(_is_number(sample) or _is_text(sample) for sample in samples):
        return _of_texts([str(cell) for cell in present if _is_text(cell)], total, missing)
    if all(map(_is_date, samples)):
        return Content("dates", total, missing)
    if not missing and all(map(_is_row, samples)):
        return _of_rows(present)
    return Content("objects", total, missing, held=", ".join(sorted(type(sample).__name__ for sample in samples)))


def _one_of_each_type(cells: Iterable[Any]) -> list[Any]:
    return list({type(cell): cell for cell in cells}.values())


def _of_texts(cells: list[str], total: int, missing: int) -> Content:
    texts = tuple(sorted(set(cells)))
    blanks = {text for text in texts if _is_blank(text)}
    filled = [text for text in texts if text not in blanks]
    if filled and all(_DATE.fullmatch(text) for text in filled):
        return Content("dates", total, missing, texts)
    is_numeric = all(map(_spells_a_number, filled)) or comma_in(filled) == "decimal"
    has_real_numbers = len(cells) + missing < total
    if is_numeric and (filled or has_real_numbers):
        return Content("numeric text", total, missing + sum(cell in blanks for cell in cells), texts)
    return Content("text", total, missing, texts)


def comma_in(texts: Iterable[str]) -> Literal["none", "thousands", "decimal", "either"]:
    """What a comma stands for in these numbers. `1,250` alone does not show that."""
    dressed = [text for text in texts if not _is_blank(text)]
    bare = [re.sub(r"[\s$€£%()]", "", text) for text in dressed]
    if not any("," in text for text in bare):
        return "none"
    may_group, may_be_decimal = (all(map(form.fullmatch, bare)) for form in (_GROUPED, _DECIMAL_COMMA))
    if not (may_group and may_be_decimal):
        return "decimal" if may_be_decimal else "thousands"
    is_in_dollars_or_pounds = any("$" in text or "£" in text for text in dressed)
    # Among decimals with three places, a whole number of three digits would be far larger than the rest.
    has_hundreds = any(re.fullmatch(r"[-+]?\d{3}", text) for text in bare)
    return "thousands" if is_in_dollars_or_pounds or has_hundreds else "either"


def _of_rows(rows: list[Any]) -> Content:
    shapes = tuple(sorted({_row_shape(row) for row in rows}))
    firsts = _one_of_each_type(value for value in map(_first_value, rows) if value is not None)
    cells = (cell for row in rows if type(row) in (list, tuple) for cell in row)
    for sample in [*firsts, *_one_of_each_type(islice(cells, _MOST_CELLS))]:
        if not (_is_number(sample) or type(sample) in (list, tuple) or shape_of(sample)):
            return Content("objects", len(rows), held=f"lists with `{type(sample).__name__}` in them")
    kind: Kind = "rows" if len(shapes) == 1 else "ragged"
    return Content(kind, len(rows), shapes=shapes, whole=all(map(_is_whole, firsts)))


def _row_shape(row: Any) -> tuple[int | None, ...]:
    if type(row) in (list, tuple):
        return (len(row), *(_row_shape(row[0]) if row else ()))
    return shape_of(row) or ()


def _first_value(row: Any) -> Any:
    """A value whose type stands for those of the row: its first float if it has one, or else its first."""
    if type(row) in (list, tuple):
        return next((value for value in row if type(value) is float), _first_value(row[0])) if row else None
    if owner := backends.owner_of(row):
        dtype = owner.dtype_of(row)
        return 0.0 if "float" in dtype else 0 if "int" in dtype else ""
    return next(iter(row.flat), None) if is_a(row, "ndarray") else row


def _is_missing(cell: Any) -> bool:
    kind = type(cell)
    return math.isnan(cell) if kind is float else cell is None or kind.__name__ in ("NAType", "NaTType")


def _is_blank(text: str) -> bool:
    return text.strip().lower() in _BLANKS


def _spells_a_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(re.sub(IN_BRACKETS, r"\1", re.sub(NUMBER_DRESSING, "", text))))


def _is_date(cell: Any) -> bool:
    return type(cell).__name__ in ("Timestamp", "datetime", "date")


def _is_row(cell: Any) -> bool:
    return type(cell) in (list, tuple) or is_a(cell, "ndarray") or backends.is_tensor(cell)


def _is_text(cell: Any) -> bool:
    return type(cell) is str or type(cell).__name__ == "str_"


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float, bool) or is_a(cell, "number", "bool", "bool_") or type(cell).__name__ == "Decimal"


def _is_whole(cell: Any) -> bool:
    return type(cell) is int or is_a(cell, "integer")
