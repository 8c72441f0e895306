"""Make the parse spec match the records, while the rest of the code gets what it expects."""

from __future__ import annotations

import ast
import difflib
import math
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared.label_keys import LABEL_KEY
from gpudoctor.causes.data.shared.leave_out import skip_failing_elements
from gpudoctor.causes.data.shared.padding import as_padded_batch
from gpudoctor.causes.data.shared.spec_faults import Entry, Fault, entries_of
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count
from gpudoctor.edits.images import resize_before_reshapes
from gpudoctor.edits.literals import literal
from gpudoctor.probes.examples import Contents, Stored, image_size, tensor_in
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix, Grade
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene

# For each dtype that is asked for, the stored one by the bytes that each value takes.
_RAW_TYPES: dict[str, dict[float, str]] = {
    "float32": {4: "float32", 8: "float64"},
    "int64": {1: "uint8", 4: "int32", 8: "int64"},
}
_EMPTY = {"string": '""', "int64": "0", "float32": "0.0"}


class _NoRepair(Exception):
    """What the user meant cannot be known."""


def spec_fix(scene: Scene, faults: list[Fault], contents: Contents) -> Fix | None:
    changes = _SpecChanges(scene, contents)
    try:
        for entry in dict.fromkeys(fault.entry for fault in faults):
            changes.repair(entry, {fault.kind for fault in faults if fault.entry == entry})
    except _NoRepair:
        return None
    changes.resize_images()
    return scene.code.fix(
        "Parse the records as they are stored, and run again",
        changes.changes,
        consequences=changes.consequences,
        grade=changes.grade,
    )


class _SpecChanges:
    def __init__(self, scene: Scene, contents: Contents) -> None:
        self._scene, self._code, self._contents = scene, scene.code, contents
        self._tf, self._method = scene.code.spell("tensorflow"), scene.call.method if scene.call else ""
        self.changes: list[Change] = []
        self.consequences: list[str] = []
        self.grade: Grade = "likely"

    def repair(self, entry: Entry, kinds: set[str]) -> None:
        """Add the changes for one entry, which has faults of these kinds."""
        if "absent" not in kinds:
            self._match(entry, self._contents.features[entry.key])
        elif LABEL_KEY.search(entry.key) and self._method == "predict" and not self._stand_ins(entry):
            self._fill_in_a_label(entry)
        else:
            self._match(entry, self._contents.features[self._rename(entry)])

    def resize_images(self) -> None:
        """Once the records parse, a reshape to another size than their images have would fail."""
        sizes = {image_size(stored.sample) for stored in self._contents.features.values()}
        known = [size for size in sizes if size]
        for changes, cost in resize_before_reshapes(self._code, known[0]) if len(known) == 1 else ():
            self.changes += changes
            self.consequences.append(f"{cost}: the records hold {known[0][0]} by {known[0][1]}")

    def _match(self, entry: Entry, stored: Stored) -> None:
        """Give the entry the stored type and length."""
        if len(stored.dtypes) > 1:
            raise _NoRepair
        if stored.dtype == "string" and entry.dtype != "string":
            self._decode(entry, stored)
            return
        if stored.dtype != entry.dtype:
            self._retype(entry, stored)
        if entry.shape is None:  # any length will do, and so will none
            return
        is_resized = set(stored.lengths) != {math.prod(entry.shape)}
        if is_resized and len(stored.lengths) > 1:
            self._any_length(entry, stored)
        elif stored.records < self._contents.records and not entry.has_default:
            self._allow_absence(entry, stored)
        elif is_resized:
            self._resize(entry, stored)

    def _fill_in_a_label(self, entry: Entry) -> None:
        self._with_default(entry, entry.dtype)
        self.consequences.append(f"fills in a placeholder for `{entry.key}`, which `predict` ignores")
        if self._is_read_again():
            self.grade = "guess"

    def _is_read_again(self) -> bool:
        """Whether the rest of the cell reads the same pipeline, and so would get the placeholder."""
        data = self._scene.call and self._scene.call.site_of("x")
        variables = data.walk(ast.Name) if data else []
        pipelines = {variable.name for variable in variables if is_a(self._code.value(variable), "DatasetV2")}
        later = (part for statement in self._code.unfinished[1:] for part in site_of(statement).walk(ast.Name))
        return any(site.name in pipelines and not (site.parent and site.parent.callee == "predict") for site in later)

    def _stand_ins(self, entry: Entry) -> list[str]:
        """The stored keys that the user may have meant."""
        asked = {other.key for other in entries_of(self._code) if other.parser == entry.parser}
        unused = [key for key in self._contents.features if key not in asked]
        fitting = [key for key in unused if _fits(entry, self._contents.features[key])]
        alike = [key for key in unused if _are_alike(entry.key, key)]
        return [key for key in alike if key in fitting] or alike or [key for key in fitting if not _is_id(key)]

    def _rename(self, entry: Entry) -> str:
        """Change the key to the stored one that was meant, and give that."""
        stand_ins = self._stand_ins(entry)
        if len(stand_ins) != 1 or entry.key_site is None:
            raise _NoRepair
        (key,) = stand_ins
        for site in (entry.key_site, *self._lookups(entry)):
            origin = self._code.origin(site)
            text = origin.text.replace(entry.key, key) if key.isidentifier() else literal(key)
            self.changes.append(origin.replace(text))
        if not _are_alike(entry.key, key):  # its type fits, but it may mean something else
            self.grade = "guess"
        self.consequences.append(f"takes the stored `{key}` for `{entry.key}`")
        return key

    def _lookups(self, entry: Entry) -> list[Site]:
        """The key, wherever the code takes it out of a parsed record: in the parser's own function, if it does so."""
        code, function = self._code, entry.parser.function
        lookups = [(key, holder) for key, holder in _keyed_reads(code) if code.value(key) == entry.key]
        in_the_parser = [key for key, _ in lookups if function and key.function == function]
        return in_the_parser or [key for key, holder in lookups if _may_be_a_record(code, holder)]

    def _retype(self, entry: Entry, stored: Stored) -> None:
        if entry.dtype == "string":
            raise _NoRepair  # the code goes on to decode bytes that are not there
        self._set(entry, stored.dtype)
        if entry.dtype == "float32" or stored.all_whole:  # a cast that loses nothing
            self._after_parsing(entry, f"{self._tf}.cast({{}}, {self._tf}.{entry.dtype})", required=False)

    def _decode(self, entry: Entry, stored: Stored) -> None:
        """An array or number that was stored as bytes."""
        tf, size = self._tf, math.prod(entry.shape or ())
        tensor = tensor_in(stored.sample)
        if tensor and math.prod(tensor[1]) == size:
            dtype, read = tensor[0], f"{tf}.io.parse_tensor({{}}, {tf}.{tensor[0]})"
        elif re.fullmatch(rb"-?\d+(\.\d+)?", stored.sample):
            dtype, read = entry.dtype, f"{tf}.strings.to_number({{}}, {tf}.{entry.dtype})"
        elif size > 1 and (dtype := _RAW_TYPES.get(entry.dtype, {}).get(len(stored.sample) / size, "")):
            read = f"{tf}.io.decode_raw({{}}, {tf}.{dtype})"
            self.consequences.append(f"takes the bytes of `{entry.key}` for {dtype}, by their number")
        elif size == 1 and _is_id(entry.key):  # such as b"ISIC_0042"
            self._set(entry, "string")
            self.consequences.append(f"gives `{entry.key}` as bytes")
            return
        else:
            raise _NoRepair
        if entry.parser.callee != "parse_single_example":
            raise _NoRepair
        read = read if dtype == entry.dtype else f"{tf}.cast({read}, {tf}.{entry.dtype})"
        self._replace(entry, f"FixedLenFeature([], {tf}.string)")
        self._after_parsing(entry, f"{tf}.reshape({read}, {list(entry.shape or ())})", required=True)

    def _resize(self, entry: Entry, stored: Stored) -> None:
        (length,) = stored.lengths
        shape = entry.site.argument("shape", 0)
        if shape is None:
            self._replace(entry, f"FixedLenFeature([{length}], {self._tf}.{stored.dtype})")
        elif len(entry.shape or ()) > 1:
            self.changes += self._resized_axes(shape, entry.shape or (), length)
        else:  # a constant that gives the length may size the model too
            origin = self._code.origin(shape)
            sizes = origin.items
            size = self._code.origin(sizes[0]) if len(sizes) == 1 else None
            self.changes.append(size.replace(str(length)) if size else shape.replace(f"[{length}]"))

    def _resized_axes(self, shape: Site, asked: tuple[int, ...], length: int) -> list[Change]:
        """Only for a square image with other sides, or other channels."""
        origin = self._code.origin(shape)
        sizes = [self._code.origin(item) for item in origin.items]
        side, channels = math.isqrt(length // math.prod(asked[2:])), length // (asked[0] * asked[1])
        if len(sizes) == len(asked) and asked[0] == asked[1] and side * side * math.prod(asked[2:]) == length:
            return [size.replace(str(side)) for size in sizes[:2]]
        if len(sizes) == len(asked) == 3 and channels * asked[0] * asked[1] == length:
            return [sizes[2].replace(str(channels))]
        raise _NoRepair

    def _any_length(self, entry: Entry, stored: Stored) -> None:
        self._replace(entry, f"FixedLenSequenceFeature([], {self._tf}.{stored.dtype}, allow_missing=True)")
        if entry.parser.callee == "parse_single_example":
            self.changes += [change for batch in self._code.calls("batch") for change in as_padded_batch(batch)]
        self.consequences.append(f"pads `{entry.key}` with {_EMPTY[stored.dtype]} to the longest in each batch")

    def _allow_absence(self, entry: Entry, stored: Stored) -> None:
        at_least = "" if self._contents.complete else "at least "
        lacking = at_least + count(self._contents.records - stored.records, "record")
        if any(_are_alike(entry.key, key) for key in self._stand_ins(entry)):
            raise _NoRepair  # the other records have it under another name
        if self._is_a_label(entry):  # a made-up label would be trained on
            skips = skip_failing_elements(self._scene) if entry.parser.callee == "parse_single_example" else []
            if not skips or 2 * stored.records < self._contents.records or self._method != "fit":
                raise _NoRepair
            self.changes += skips
            self.consequences.append(f"drops {lacking} without `{entry.key}`")
            return
        self._with_default(entry, stored.dtype)
        self.consequences.append(f"fills in {_EMPTY[stored.dtype]} for `{entry.key}` in {lacking}")

    def _is_a_label(self, entry: Entry) -> bool:
        """By its name, or as it goes into the second part of what the parser returns."""
        function, code = entry.parser.function, self._code
        seconds = [part for result in (function.results if function else ()) for part in result.items[1:2]]
        keys = (site for second in seconds for site in code.upstream(second) if isinstance(site.node, ast.Constant))
        is_looked_up = any(code.value(key) == entry.key and key in self._lookups(entry) for key in keys)
        return is_looked_up or bool(LABEL_KEY.search(entry.key))

    def _with_default(self, entry: Entry, dtype: str) -> None:
        default = f"[{_EMPTY[dtype]}] * {math.prod(entry.shape)}" if entry.shape else _EMPTY[dtype]
        self._replace(entry, f"FixedLenFeature({list(entry.shape or ())}, {self._tf}.{dtype}, default_value={default})")

    def _set(self, entry: Entry, dtype: str) -> None:
        if entry.key_site is None:
            self._replace(entry, f"FixedLenFeature({list(entry.shape or ())}, {self._tf}.{dtype})")
            return
        position = 0 if entry.site.callee == "VarLenFeature" else 1
        self.changes.append(entry.site.set_argument("dtype", f"{self._tf}.{dtype}", position))
        if default := entry.site.argument("default_value", 2):
            self.changes += default.wrap(f"{self._tf}.cast(", f", {self._tf}.{dtype})")

    def _replace(self, entry: Entry, feature: str) -> None:
        text = f"{self._tf}.io.{feature}"
        if entry.key_site:
            self.changes.append(entry.site.replace(text))
            return
        origin = self._code.origin(entry.site)
        if not entry.site.name or origin.function:
            raise _NoRepair
        line = f"{entry.site.name}[{literal(entry.key)}] = {text}"
        self.changes.append(Insert(line, after=origin.statement, location=origin.location))

    def _after_parsing(self, entry: Entry, template: str, required: bool) -> None:
        """Convert the value where it is taken out of the parsed record."""
        lookups = [key.parent for key in self._lookups(entry) if key.function == entry.parser.function]
        before, _, after = template.partition("{}")
        is_cast = all(lookup and lookup.parent and lookup.parent.callee == "cast" for lookup in lookups)
        if required and not lookups:
            raise _NoRepair
        if required or not is_cast:
            self.changes += wrap_each(lookups, before, after)


def _keyed_reads(code: Code) -> list[tuple[Site, Site]]:
    """The key and the holder of each `holder[key]`, `holder.get(key)` and `holder.pop(key)` up to the failure."""
    reads = []
    for statement in code.history.leading_to(code.unfinished):
        for part in site_of(statement).walk(ast.Subscript):
            if isinstance(part.node, ast.Subscript) and part.is_loaded:
                reads.append((part.at(part.node.slice), part.holder))
    for call in code.calls("pop", "get"):
        if call.receiver and (key := call.argument("key", 0)):
            reads.append((key, call.receiver))
    return reads


def _may_be_a_record(code: Code, holder: Site) -> bool:
    """A table with a column of the same name is none."""
    return bool(holder.callee or (holder.name and type(code.value(holder)) in (dict, type(None))))


def _fits(entry: Entry, stored: Stored) -> bool:
    return stored.dtype == entry.dtype and set(stored.lengths) == {math.prod(entry.shape or ())}


def _are_alike(asked: str, stored: str) -> bool:
    asked, stored = asked.lower(), stored.lower()
    are_labels = LABEL_KEY.search(asked) and LABEL_KEY.search(stored)
    contained = min(len(asked), len(stored)) > 2 and (asked in stored or stored in asked)
    return bool(are_labels or contained or difflib.SequenceMatcher(None, asked, stored).ratio() >= 0.7)


def _is_id(key: str) -> bool:
    return bool(re.search(r"(?:^|[_/])(?:id|idx|index|name|filename|height|width|depth)$", key, re.IGNORECASE))
