"""Compare the parse spec in the user's source with what the records hold."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count
from gpudoctor.probes.pipeline import stages
from gpudoctor.scene.dtypes import dtype_name

if TYPE_CHECKING:
    from gpudoctor.probes.examples import Contents
    from gpudoctor.repair.code import Code
    from gpudoctor.source.site import Site

PARSERS = ("parse_single_example", "parse_example")
_FEATURES = ("FixedLenFeature", "FixedLenSequenceFeature", "VarLenFeature")


@dataclass(frozen=True)
class Entry:
    """One key of a spec."""

    key: str
    dtype: str
    shape: tuple[int, ...] | None  # None if any length will do
    has_default: bool
    site: Site  # its call to FixedLenFeature, or else the expression that gives the whole spec
    key_site: Site | None
    parser: Site


@dataclass(frozen=True)
class Fault:
    entry: Entry
    kind: Literal["absent", "sometimes absent", "type", "length"]
    sentence: str


def entries_of(code: Code) -> list[Entry]:
    return [entry for parser in code.calls(*PARSERS) for entry in entries_in(code, parser)]


def entries_in(code: Code, parser: Site) -> list[Entry]:
    spec = parser.argument("features", 1)
    if spec is None:
        return []
    written = _written_entries(code, spec, parser)
    keys = {entry.key for entry in written}
    return written + [entry for entry in _live_entries(code, spec, parser) if entry.key not in keys]


def entries_in_use(code: Code, datasets: list[Any]) -> list[Entry]:
    """A notebook may have a spec for each split, and the pipeline shows which of them it has traced."""
    entries = entries_of(code)
    nodes = (node for dataset in datasets for stage in stages(dataset) for node in stage.nodes)
    keys = {text for node in nodes if node.op == "Const" for text in node.attr["value"].tensor.string_val}
    unused = {entry.site.parent for entry in entries if entry.key.encode() not in keys}
    whole = [entry for entry in entries if entry.site.parent not in unused]
    return whole or [entry for entry in entries if entry.key.encode() in keys] or entries


def faults_of(entries: list[Entry], contents: Contents) -> list[Fault]:
    return [fault for entry in entries for fault in _faults(entry, contents)]


def _faults(entry: Entry, contents: Contents) -> list[Fault]:
    key, stored = entry.key, contents.features.get(entry.key)
    is_required = entry.shape is not None and not entry.has_default
    if stored is None:
        keys = ", ".join(f"`{name}`" for name in sorted(contents.features)[:8])
        sentence = f"The spec asks for `{key}`, but the records hold {keys}"
        return [Fault(entry, "absent", sentence)] if is_required else []
    faults = []
    if set(stored.dtypes) != {entry.dtype}:
        types = " or ".join(stored.dtypes)
        faults.append(Fault(entry, "type", f"`{key}` is stored as {types}, but the spec asks for {entry.dtype}"))
    is_packed = stored.dtype == "string" and entry.dtype != "string"
    if entry.shape is not None and not is_packed and set(stored.lengths) != {math.prod(entry.shape)}:
        fewest, most = min(stored.lengths), max(stored.lengths)
        held = count(most, "value") if fewest == most else f"{fewest} to {most} values"
        faults.append(Fault(entry, "length", f"`{key}` holds {held}, but the spec asks for {list(entry.shape)}"))
    if is_required and stored.records < contents.records:
        lacking = f"{contents.records - stored.records} of {count(contents.records, 'record')}"
        faults.append(Fault(entry, "sometimes absent", f"`{key}` is missing from {lacking}, but the spec requires it"))
    return faults


def _written_entries(code: Code, spec: Site, parser: Site) -> list[Entry]:
    entries = []
    in_each_branch = spec.function.walk() if spec.function and spec.name else []
    values = [spec, *(part for part in in_each_branch if part.target and part.target.name == spec.name)]
    for call in dict.fromkeys(call for value in values for call in code.upstream(value, *_FEATURES)):
        key_site, is_fixed = _key_of(call), call.callee == "FixedLenFeature"
        key = code.value(key_site)
        dtype = dtype_at(code, call.argument("dtype", 0 if call.callee == "VarLenFeature" else 1))
        shape = _shape(code.value(call.argument("shape", 0))) if is_fixed else None
        if type(key) is str and dtype and (shape is not None or not is_fixed):
            entries.append(Entry(key, dtype, shape, bool(call.argument("default_value", 2)), call, key_site, parser))
    return entries


def _live_entries(code: Code, spec: Site, parser: Site) -> list[Entry]:
    """The entries of a spec that a loop or comprehension made."""
    value = code.value(spec)
    features = value.items() if type(value) is dict else ()
    fixed = [
        (key, feature) for key, feature in features if is_a(feature, "FixedLenFeature") and is_a(feature.dtype, "DType")
    ]
    return [
        Entry(key, feature.dtype.name, _shape(feature.shape), feature.default_value is not None, spec, None, parser)
        for key, feature in fixed
    ]


def _key_of(call: Site) -> Site | None:
    holder = getattr(call.parent, "node", None)
    if isinstance(holder, ast.Dict):
        key = next(key for key, value in zip(holder.keys, holder.values, strict=True) if value is call.node)
        return call.at(key) if key else None
    if isinstance(holder, ast.Assign) and isinstance(target := holder.targets[0], ast.Subscript):
        return call.at(target.slice) if isinstance(target.slice, ast.Constant) else None
    return None


def dtype_at(code: Code, site: Site | None) -> str:
    value = code.value(site)
    if is_a(value, "DType"):
        return str(attribute(value, "name"))
    name = dtype_name(site.text) if site else ""
    return name if re.fullmatch(r"string|u?int\d+|float\d+", name) else ""


def _shape(value: Any) -> tuple[int, ...] | None:
    sizes = [value] if type(value) is int else value
    return tuple(sizes) if type(sizes) in (list, tuple) and all(type(size) is int for size in sizes) else None
