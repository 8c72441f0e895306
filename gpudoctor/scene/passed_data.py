"""Each array, table or list as the user hands it to Keras or `tf.data`. `splits` has what reaches the model."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gpudoctor.core.objects import is_a
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KerasCall, calls_to_make
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

Role = Literal["inputs", "labels"]

# Calls that turn data into tensors, and the parameter that takes it.
_CONVERTERS = {
    "from_tensor_slices": "tensors",
    "from_tensors": "tensors",
    "convert_to_tensor": "value",
    "constant": "value",
    "adapt": "data",
}
_KERAS_KEYWORDS = {"epochs", "batch_size", "validation_data", "validation_split"}
_MOST_LISTED = 1_000_000
_KEEP_THE_VALUES = ("to_numpy", "tolist", "to_list", "copy")


@dataclass(frozen=True, eq=False)
class PassedData:
    name: str
    value: Any
    site: Site | None
    role: Role = "inputs"
    taker: str = "fit"  # the call that it is passed to


def passed_data(scene: Scene) -> list[PassedData]:
    """The data of the failed call. A pipeline stands for the arrays that it was made from."""
    code = scene.code
    if scene.call:
        return passed_to(scene.call, code)
    if call := code.failing_call(*_CONVERTERS):
        return _converted(code, call, next(scene.locals_named(_CONVERTERS[call.callee]), None))
    calls = [call for site in code.stack[:1] for call in site.calls() if is_a(code.called(call), "Layer")]
    return [part for call in calls for part in _parts(code, call.argument("inputs", 0), None, "inputs", "call")]


def passed_to(call: KerasCall, code: Code) -> list[PassedData]:
    held_out = "validation_data"
    return [
        *_parts(code, call.site_of("x"), call.x, "inputs", call.method, "x"),
        *_parts(code, call.site_of("y"), call.y, "labels", call.method, "y"),
        *_pair(code, call.site_of(held_out), call.arguments.get(held_out), call.method, held_out),
    ]


def passed_later(code: Code) -> list[PassedData]:
    """The data of the Keras calls that the failed cell has yet to make."""
    later = [call for call in calls_to_make(code) if call.site and call.site.statement is not code.unfinished[0]]
    models = {call.receiver_text for call in later if _is_for_keras(call)}
    return [passed for call in later if call.receiver_text in models for passed in passed_to(call, code)]


def _is_for_keras(call: KerasCall) -> bool:
    """A model that the cell has yet to make is told from scikit-learn's by the call."""
    if call.model is not None or call.site is None:
        return is_a(call.model, "Model")
    return call.method == "evaluate" or not _KERAS_KEYWORDS.isdisjoint(call.site.keywords)


def sliced_into(code: Code, site: Site) -> list[PassedData]:
    """The arrays of the pipelines that go into a site."""
    return [passed for call in code.upstream(site, "from_tensor_slices") for passed in _converted(code, call, None)]


def _converted(code: Code, call: Site, value: Any) -> list[PassedData]:
    return list(_pair(code, call.argument(_CONVERTERS[call.callee], 0), value, call.callee, "the data"))


def _pair(code: Code, site: Site | None, value: Any, taker: str, name: str) -> Iterator[PassedData]:
    """The data in `(inputs, labels)`, or in the inputs alone."""
    origin = site and code.origin(site)
    if origin and isinstance(origin.node, ast.Tuple):
        members = _with_values(origin.items, value)
    elif type(value) is tuple:
        members = [(None, item) for item in value]
    else:
        yield from _parts(code, site, value, "inputs", taker, name)
        return
    for index, (member, member_value) in enumerate(members[:2]):
        yield from _parts(code, member, member_value, "labels" if index else "inputs", taker, f"{name}[{index}]")


def _parts(code: Code, site: Site | None, value: Any, role: Role, taker: str, name: str = "x") -> Iterator[PassedData]:
    """The data in one argument. A `value` of None is read from the site."""
    if site and (members := _written_members(site)):
        for member, member_value in _with_values(members, list(value.values()) if type(value) is dict else value):
            yield from _parts(code, member, member_value, role, taker, name)
    elif site and site.callee == "dict" and (table := site.argument("", 0)):
        yield from _parts(code, table, None, role, "dict", name)
    elif site and (table := _table_in(code, site)):
        yield from _parts(code, table, None, role, taker, name)
    else:
        value = _value_of(code, site) if value is None else value
        if is_a(value, "DatasetV2"):
            yield from sliced_into(code, site) if site else ()
        elif value is not None:
            yield PassedData(name_at(site, name), value, site, role, taker)


def _table_in(code: Code, site: Site) -> Site | None:
    """`table` in `np.array(table)` or `table.to_numpy()`, which knows the names of its columns."""
    if site.callee == "to_numpy" and not site.arguments and site.receiver:
        table = code.value(site.receiver)
        has_text = is_a(table, "DataFrame") and any(dtype.kind == "O" for dtype in table.dtypes)
        return site.receiver if has_text else None
    inner = site.argument("", 0) if site.callee in ("array", "asarray") and len(site.arguments) == 1 else None
    return inner if inner and inner.name and is_a(code.value(inner), "DataFrame") else None


def _written_members(site: Site) -> list[Site]:
    """The members of `[a, b]`, `(a, b)` or `{"a": a}`, but not those of data that is written out."""
    if isinstance(site.node, ast.Dict):
        return [site.at(value) for value in site.node.values]
    if not isinstance(site.node, ast.Tuple | ast.List):
        return []
    is_data = all(isinstance(item.node, ast.Constant | ast.List) for item in site.items)
    return [] if is_data else site.items


def _with_values(members: list[Site], whole: Any) -> list[tuple[Site | None, Any]]:
    """Each member with its part of the whole value, or with None if the two do not match."""
    values = whole if type(whole) in (tuple, list) and len(whole) == len(members) else [None] * len(members)
    return list(zip(members, values, strict=True))


def _value_of(code: Code, site: Site | None) -> Any:
    if site and site.callee in _KEEP_THE_VALUES:
        value = _value_of(code, site.receiver)
        is_small = is_a(value, "ndarray", "Series") and value.size <= _MOST_LISTED
        return value.tolist() if is_small and site.callee.endswith("list") else value
    return code.value(site)
