"""How to turn every column of a table into numbers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.not_numeric.conversions import Conversion, is_past_training
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, names
from gpudoctor.probes.contents import NUMBER_DRESSING, Content, comma_in
from gpudoctor.probes.layers import input_shape
from gpudoctor.scene.passed_data import PassedData
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CATEGORIES = 50
_DONE_ALREADY = 'if (table.dtypes == "float32").all():  # this cell has run before\n        return data'


def for_table(
    scene: Scene, passed: PassedData, tables: list[dict[Any, Content]], labels: dict[Any, Any], may_widen: bool
) -> Conversion | None:
    """`labels` are the user's names for the columns. `may_widen` says that the model's width follows the data's."""
    pandas, columns = scene.code.spell("pandas"), tables[0]
    if (
        any(content.kind in ("rows", "ragged", "objects") for content in columns.values())
        or len(columns) < passed.value.shape[1]
    ):
        return None
    texts = {
        column: sorted({text for table in tables for text in table[column].texts})
        for column in columns
        if columns[column].kind == "text"
    }
    if passed.taker == "dict":  # each column becomes a tensor of its own, so text may stay
        blanks = {text: "" for text in texts if any(table[text].missing for table in tables)}
        said = [f"treats missing values in {names(blanks)} as empty text"]
        return Conversion("Fill the missing texts", "", f".fillna({blanks!r})", "", said) if blanks else None
    free = [text for text in texts if len(texts[text]) > min(_MOST_CATEGORIES, max(10, columns[text].total // 2))]
    width = (input_shape(scene.model) or (None,))[-1]
    dropped = list(texts) if width == len(columns) - len(texts) else free
    if len(dropped) == len(columns) or (dropped and not may_widen and width != len(columns) - len(dropped)):
        return None
    one_hot = [text for text in texts if may_widen and len(texts[text]) > 2 and text not in dropped]
    steps = (
        [(f"table = table.drop(columns={dropped!r})", f"leaves out {names(labels[key] for key in dropped)}")]
        if dropped
        else []
    )
    for key in (column for column in columns if column not in dropped):
        steps += _column_steps(
            pandas, key, labels[key], [table[key] for table in tables], texts.get(key), key in one_hot, passed
        )
    if not steps:
        return Conversion(
            f"Convert `{passed.name}` to float32", f"{scene.code.spell('numpy')}.asarray(", ', dtype="float32")'
        )
    name = scene.code.new_name("as_numbers")
    result = 'astype("float32")' if is_a(passed.value, "DataFrame") else 'to_numpy("float32")'
    body = [
        f"table = {pandas}.DataFrame(data).copy()",
        _DONE_ALREADY,
        *(line for line, _ in steps),
        f"return table.{result}",
    ]
    prelude = "\n    ".join([f"def {name}(data):", *body])
    said = [step for _, step in steps if step]
    numbers = (key for key in columns if key not in dropped and columns[key].kind == "numeric text")
    commas = {comma_in(text for table in tables for text in table[key].texts) for key in numbers}
    is_a_guess = "either" in commas and ("decimal" in commas or not _was_read_with_decimal_points(scene, passed))
    # A trained model has learnt some numbering of the categories, which a new one may not match.
    is_a_guess |= any(key not in dropped for key in texts) and is_past_training(scene)
    changes_width = bool(may_widen and (one_hot or dropped))
    return Conversion("Turn every column into numbers", f"{name}(", ")", prelude, said, changes_width, is_a_guess)


def _was_read_with_decimal_points(scene: Scene, passed: PassedData) -> bool:
    """Whether another column of the same CSV file was read as fractions, so that a comma is no decimal mark there."""
    reads = scene.code.upstream(passed.site, "read_csv") if passed.site else []
    return bool(reads) and all(_gave_fractions(scene, read) for read in reads)


def _gave_fractions(scene: Scene, read: Site) -> bool:
    is_plain = len(read.arguments) == 1 and read.target and len(scene.code.history.writers(read.target.text)) == 1
    table: Any = scene.code.value(read.target) if is_plain else None
    return is_a(table, "DataFrame") and bool((table.head(100).select_dtypes("float") % 1 > 0).any(axis=None))


def _column_steps(
    pandas: str,
    key: Any,
    label: Any,
    contents: list[Content],
    texts: list[str] | None,
    one_hot: bool,
    passed: PassedData,
) -> list[tuple[str, str]]:
    """Lines of code, each with what it does to the data."""
    column, kinds, missing = (
        f"table[{key!r}]",
        {content.kind for content in contents},
        sum(content.missing for content in contents),
    )
    if texts is not None:
        categories = f"{column} = {pandas}.Categorical({column}, categories={texts!r})"
        if one_hot:
            spread = f"table = {pandas}.get_dummies(table, columns=[{key!r}])"
            return [(categories, ""), (spread, f"spreads `{label}` over {len(texts)} one-hot columns")]
        ordered = ", which the model reads as an order" if len(texts) > 2 else ""
        return [(f"{categories}.codes", f"numbers the values of `{label}` alphabetically{ordered}")]
    steps = []
    if "dates" in kinds:
        first = passed.value[key].dropna().min() if is_a(passed.value, "DataFrame") else passed.value[0, key]
        start = str(first)[:10]
        since = f'{pandas}.to_datetime({column}, utc=True) - {pandas}.Timestamp({start!r}, tz="UTC")'
        years = f"({since}) / {pandas}.Timedelta(days=365)"
        steps.append((f"{column} = {years}", f"turns `{label}` into years since {start}"))
    elif "numeric text" in kinds:
        dressed = any(re.search(NUMBER_DRESSING, text.strip()) for content in contents for text in content.texts)
        bare = f'{column}.replace(r"{NUMBER_DRESSING}", "", regex=True)' if dressed else column
        comma = comma_in(text for content in contents for text in content.texts)
        if comma == "decimal":
            bare = f'{column}.replace(r"[\\s$€£%.]", "", regex=True).replace(",", ".", regex=True)'
        said = {"decimal": "a decimal comma", "none": ""}.get(comma, "a thousands separator")
        line = f'{column} = {pandas}.to_numeric({bare}, errors="coerce")'
        steps.append((line, said and f"reads the comma in `{label}` as {said}"))
    elif missing and "numbers" in kinds:
        steps.append((f'{column} = {pandas}.to_numeric({column}).astype("float32")', ""))
    if missing:
        filled = f"{column} = {column}.fillna({column}.median())"
        steps.append((filled, f"fills {count(missing, 'missing value')} in `{label}` with the median"))
    return steps
