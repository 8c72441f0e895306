"""How to turn every column of a table into numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from gpudoctor.causes.data.not_numeric.conversions import Conversion, is_past_training
from gpudoctor.causes.data.not_numeric.learnt_ids import learnt_ids
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, names
from gpudoctor.probes.contents import IN_BRACKETS, NUMBER_DRESSING, Content, comma_in
from gpudoctor.probes.layers import input_shape
from gpudoctor.scene.passed_data import PassedData
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CATEGORIES = 50
_DONE_ALREADY = 'if (table.dtypes == "float32").all():  # this cell has run before\n        return data'


@dataclass(frozen=True, eq=False)
class _Column:
    key: Any
    label: Any  # the user's name for it
    contents: list[Content]  # in the table that failed, and then in its other splits

    @property
    def kind(self) -> str:
        return self.contents[0].kind

    @cached_property
    def texts(self) -> list[str]:
        return sorted({text for content in self.contents for text in content.texts})

    @property
    def missing(self) -> int:
        return sum(content.missing for content in self.contents)

    @property
    def is_free_text(self) -> bool:
        """Whether it has too many different values for categories, as names and ids do."""
        return len(self.texts) > min(_MOST_CATEGORIES, max(10, self.contents[0].total // 2))

    @property
    def code(self) -> str:
        return f"table[{self.key!r}]"


class _Step(NamedTuple):
    line: str  # of the function that the fix adds
    consequence: str = ""


def for_table(
    scene: Scene, passed: PassedData, tables: list[dict[Any, Content]], labels: dict[Any, Any], may_widen: bool
) -> Conversion | None:
    """`labels` are the user's names for the columns. `may_widen` says that the model's width follows the data's."""
    columns = [_Column(key, labels[key], [table[key] for table in tables]) for key in tables[0]]
    are_all_read = len(columns) >= passed.value.shape[1]
    if not are_all_read or any(column.kind in ("rows", "ragged", "objects") for column in columns):
        return None
    if passed.taker == "dict":  # each column becomes a tensor of its own, so text may stay
        return _fill_missing_texts(columns)
    dropped = _columns_to_drop(scene, columns, may_widen)
    if dropped is None:
        return None
    kept = [column for column in columns if column not in dropped]
    one_hot = [column for column in kept if may_widen and column.kind == "text" and len(column.texts) > 2]
    learnt = _learnt(scene, passed, kept)
    steps = _steps(scene, passed, dropped, kept, one_hot, learnt)
    if not steps:
        as_array = f"{scene.code.spell('numpy')}.asarray("
        return Conversion(f"Convert `{passed.name}` to float32", as_array, ', dtype="float32")')
    name = scene.code.new_name("as_numbers")
    return Conversion(
        "Turn every column into numbers",
        f"{name}(",
        prelude=_function(scene, passed, name, steps),
        consequences=[step.consequence for step in steps if step.consequence],
        changes_width=may_widen and bool(one_hot or dropped),
        is_a_guess=_is_a_guess(scene, passed, [column for column in kept if column.label not in learnt]),
    )


def _fill_missing_texts(columns: list[_Column]) -> Conversion | None:
    blanks = {column.key: "" for column in columns if column.kind == "text" and column.missing}
    if not blanks:
        return None
    consequence = f"treats missing values in {names(blanks)} as empty text"
    return Conversion("Fill the missing texts", "", f".fillna({blanks!r})", consequences=[consequence])


def _columns_to_drop(scene: Scene, columns: list[_Column], may_widen: bool) -> list[_Column] | None:
    """Free text, or all text if the model has no room for any. None if what is left would not fit the model."""
    width = (input_shape(scene.model) or (None,))[-1]
    dropped = [column for column in columns if column.kind == "text"]
    if width != len(columns) - len(dropped):
        dropped = [column for column in dropped if column.is_free_text]
    left = len(columns) - len(dropped)
    fits_the_model = not dropped or may_widen or width == left
    return dropped if left and fits_the_model else None


def _learnt(scene: Scene, passed: PassedData, kept: list[_Column]) -> dict[Any, str]:
    """For a trained model, code for the numbers that it knows for each text column."""
    texts = {column.label: column.texts for column in kept if column.kind == "text"}
    has_gaps = any(column.missing for column in kept)
    if not (texts and passed.site and is_past_training(scene)) or has_gaps:
        return {}
    return learnt_ids(scene, texts, passed.site)


def _steps(
    scene: Scene,
    passed: PassedData,
    dropped: list[_Column],
    kept: list[_Column],
    one_hot: list[_Column],
    learnt: dict[Any, str],
) -> list[_Step]:
    pandas, steps = scene.code.spell("pandas"), []
    if dropped:
        keys, labels = [column.key for column in dropped], [column.label for column in dropped]
        steps.append(_Step(f"table = table.drop(columns={keys!r})", f"leaves out {names(labels)}"))
    for column in kept:
        if column.label in learnt:
            line = f"{column.code} = {column.code}.map({learnt[column.label]})"
            steps.append(_Step(line, f"numbers the values of `{column.label}` as in the training data"))
        elif column.kind == "text":
            steps += _encode(pandas, column, is_one_hot=column in one_hot)
        else:
            steps += _to_numbers(pandas, column, passed.value)
    return steps


def _function(scene: Scene, passed: PassedData, name: str, steps: list[_Step]) -> str:
    result = 'astype("float32")' if is_a(passed.value, "DataFrame") else 'to_numpy("float32")'
    body = [
        f"table = {scene.code.spell('pandas')}.DataFrame(data).copy()",
        _DONE_ALREADY,
        *(step.line for step in steps),
        f"return table.{result}",
    ]
    return "\n    ".join([f"def {name}(data):", *body])


def _is_a_guess(scene: Scene, passed: PassedData, kept: list[_Column]) -> bool:
    commas = {comma_in(column.texts) for column in kept if column.kind == "numeric text"}
    if "either" in commas and ("decimal" in commas or not _was_read_with_decimal_points(scene, passed)):
        return True
    # A trained model has learnt some numbering of the categories, which a new one may not match.
    return any(column.kind == "text" for column in kept) and is_past_training(scene)


def _was_read_with_decimal_points(scene: Scene, passed: PassedData) -> bool:
    """Whether another column of the same CSV file was read as fractions, so that a comma is no decimal mark there."""
    reads = scene.code.upstream(passed.site, "read_csv") if passed.site else []
    return bool(reads) and all(_gave_fractions(scene, read) for read in reads)


def _gave_fractions(scene: Scene, read: Site) -> bool:
    is_plain = len(read.arguments) == 1 and read.target and len(scene.code.history.writers(read.target.text)) == 1
    table: Any = scene.code.value(read.target) if is_plain else None
    return is_a(table, "DataFrame") and bool((table.head(100).select_dtypes("float") % 1 > 0).any(axis=None))


def _encode(pandas: str, column: _Column, is_one_hot: bool) -> list[_Step]:
    texts = column.texts
    categories = f"{column.code} = {pandas}.Categorical({column.code}, categories={texts!r})"
    blank = "all zeros" if is_one_hot else "-1"
    missing = f", and turns its {count(column.missing, 'missing value')} into {blank}" if column.missing else ""
    if is_one_hot:
        spread = f"table = {pandas}.get_dummies(table, columns=[{column.key!r}])"
        return [
            _Step(categories),
            _Step(spread, f"spreads `{column.label}` over {len(texts)} one-hot columns{missing}"),
        ]
    ordered = ", which the model reads as an order" if len(texts) > 2 else ""
    return [_Step(f"{categories}.codes", f"numbers the values of `{column.label}` alphabetically{ordered}{missing}")]


def _to_numbers(pandas: str, column: _Column, table: Any) -> list[_Step]:
    kinds, steps = {content.kind for content in column.contents}, []
    if "dates" in kinds:
        steps.append(_dates_to_years(pandas, column, table))
    elif "numeric text" in kinds:
        steps.append(_parse_numbers(pandas, column))
    elif column.missing and "numbers" in kinds:
        steps.append(_Step(f'{column.code} = {pandas}.to_numeric({column.code}).astype("float32")'))
    if column.missing:
        fill = f"{column.code} = {column.code}.fillna({column.code}.median())"
        gaps = count(column.missing, "missing value")
        steps.append(_Step(fill, f"fills {gaps} in `{column.label}` with the median"))
    return steps


def _dates_to_years(pandas: str, column: _Column, table: Any) -> _Step:
    first = table[column.key].dropna().min() if is_a(table, "DataFrame") else table[0, column.key]
    start = str(first)[:10]
    since = f'{pandas}.to_datetime({column.code}, utc=True) - {pandas}.Timestamp({start!r}, tz="UTC")'
    years = f"({since}) / {pandas}.Timedelta(days=365)"
    return _Step(f"{column.code} = {years}", f"turns `{column.label}` into years since {start}")


def _parse_numbers(pandas: str, column: _Column) -> _Step:
    comma = comma_in(column.texts)
    if comma == "decimal":
        bare = f'{column.code}.replace(r"[\\s$€£%.]", "", regex=True).replace(",", ".", regex=True)'
    elif any(re.search(NUMBER_DRESSING, text.strip()) for text in column.texts):
        bare = f'{column.code}.replace(r"{NUMBER_DRESSING}", "", regex=True)'
    else:
        bare = column.code
    readings = []
    if comma != "none":
        meaning = "a decimal comma" if comma == "decimal" else "a thousands separator"
        readings.append(f"reads the comma in `{column.label}` as {meaning}")
    if any("(" in text for text in column.texts):
        bare += f'.replace(r"{IN_BRACKETS}", r"-\\1", regex=True)'
        readings.append(f"reads the numbers in brackets in `{column.label}` as negative")
    return _Step(f'{column.code} = {pandas}.to_numeric({bare}, errors="coerce")', ", and ".join(readings))
