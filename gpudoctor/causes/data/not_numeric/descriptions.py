"""Say what the data holds in place of numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, names, shorten

if TYPE_CHECKING:
    from gpudoctor.causes.data.not_numeric.examine import Fault
    from gpudoctor.probes.contents import Content


def describe(fault: Fault) -> list[str]:
    """Sentences without a full stop, of which the first can be a headline."""
    return [_describe_a_series(fault)] if fault.columns is None else _describe_a_table(fault, fault.columns)


def _describe_a_series(fault: Fault) -> str:
    name, value, content = fault.passed.name, fault.passed.value, fault.content
    if type(value) in (list, tuple) and content.kind in ("numbers", "rows") and not content.missing:
        return f"`{name}` is a Python list, and Keras needs an array"
    column = attribute(value, "name") if is_a(value, "Series") else None
    source = f", the column `{column}`," if type(column) is str and column not in name else ""
    return f"`{name}`{source} {_holds(content)}"


def _describe_a_table(fault: Fault, columns: dict[Any, Content]) -> list[str]:
    name = fault.passed.name
    harmless = ("numbers", "text") if fault.passed.taker == "dict" else ("numbers",)
    odd = {
        fault.labels[key]: content
        for key, content in columns.items()
        if content.kind != "fine" and (content.kind not in harmless or content.missing)
    }
    each = [f"Column `{label}` of `{name}` {_holds(content)}" for label, content in odd.items()]
    if len(columns) < fault.passed.value.shape[1]:
        each.append(f"Time ran out after {len(columns)} columns of `{name}`")
    if not odd:
        return [f"`{name}` holds only numbers and booleans, but their types differ, so its dtype is `object`", *each]
    return each if len(odd) == 1 else [f"The columns {names(odd, 10)} of `{name}` are not numeric", *each]


def _holds(content: Content) -> str:
    missing = f", and {count(content.missing, 'missing value')} (NaN)" if content.missing else ""
    examples = names((shorten(text, 40) for text in content.texts if text.strip()), 4)
    match content.kind:
        case "text":
            return f"holds text ({examples}){missing}"
        case "numeric text":
            return f"holds numbers as text{f' ({examples})' if examples else ''}{missing}"
        case "ragged" if len(content.shapes[-1]) == 1:
            return f"has rows of {content.shapes[0][0]} to {content.shapes[-1][0]} values"
        case "ragged":
            return f"has rows of different shapes, from {content.shapes[0]} to {content.shapes[-1]}"
        case "rows":
            return f"holds {content.total} separate rows of shape {content.shapes[0]}, not one array"
        case "numbers":
            return f"holds numbers as Python objects{missing}"
    return f"holds {content.held or content.kind}{missing}"
