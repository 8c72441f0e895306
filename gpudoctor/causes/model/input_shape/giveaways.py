"""Columns that a model must not be widened to take: the answer itself, and the rows' ids."""

from __future__ import annotations

import re
import sys
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.input_shape.columns import table_behind
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.data import Transform
from gpudoctor.probes.data import as_array

_ROWS_READ = 2000
_FEWEST_ROWS = 20  # fewer may agree by chance
_ID_NAME = re.compile(r"(?i:(.*[_ ])?id|index|unnamed: 0)|.*[a-z]I[dD]")


def giveaways(misfit: Misfit) -> Finding | None:
    """Find such columns. The fix leaves them out, if that gives the model the width that it was made for."""
    code, table, split = misfit.scene.code, misfit.column.value, misfit.split
    excess = _excess_columns(misfit)
    if excess <= 0 or not is_a(table, "DataFrame", "ndarray"):
        return None
    answers = _copies_of(as_array(split.labels[0].value), table) if len(split.labels) == 1 else []
    frame = code.value(table_behind(code, split.x_site), table)
    is_named = is_a(frame, "DataFrame") and frame.shape == table.shape
    positions = sorted({*answers, *(_ids_in(frame) if is_named else [])})
    if not answers and len(positions) != excess:
        return None  # ids beside other new columns may be meant
    columns = frame.columns[positions].tolist() if is_named else positions
    held = "the labels themselves" if answers else "the rows' ids"
    headline = f"`{misfit.column.name}` still holds {held}, in column {names(columns)}"
    fix = _leave_out(misfit, positions, columns) if len(positions) == excess else None
    return misfit.finding(fix, headline=headline)


def _excess_columns(misfit: Misfit) -> int:
    if misfit.split.kind != "arrays" or len(misfit.given) != 2 or len(misfit.wanted) != 2:
        return 0
    return (misfit.given[1] or 0) - (misfit.wanted[1] or 0)


def _leave_out(misfit: Misfit, positions: list[int], columns: list[Any]) -> Fix | None:
    if is_a(misfit.column.value, "DataFrame"):
        text = f"{{}}.drop(columns={columns!r})"
    else:
        text = f"{misfit.scene.code.spell('numpy.delete')}({{}}, {positions}, axis=1)"
    return misfit.transformed(f"Leave out column {names(columns)}", Transform(text, text))


def _copies_of(labels: Any, table: Any) -> list[int]:
    """The columns that are the labels, perhaps scaled."""
    numpy = sys.modules["numpy"]
    if labels is None or labels.dtype.kind not in "biuf" or len(labels) != len(table) or len(table) < _FEWEST_ROWS:
        return []
    step = -(-len(table) // _ROWS_READ)
    labels = labels[::step].reshape(len(labels[::step]), -1)
    target = labels[:, 0] if labels.shape[1] == 1 else labels.argmax(1)
    rows = table.iloc[::step].to_numpy() if is_a(table, "DataFrame") else table[::step]
    try:
        values = numpy.column_stack([rows, target]).astype(float)
    except (TypeError, ValueError):  # text among them
        return []
    with numpy.errstate(all="ignore"):
        scores = (values - values.mean(0)) / values.std(0)
        agreement = abs(scores[:, :-1].T @ scores[:, -1]) / len(values)
    return [int(position) for position in numpy.flatnonzero(agreement > 1 - 1e-6)]


def _ids_in(table: Any) -> list[int]:
    named = (position for position, column in enumerate(table.columns) if _ID_NAME.fullmatch(str(column)))
    return [position for position in named if table.iloc[:, position].is_unique]
