"""Find the two arrays that differ in length, and the step at which they parted."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.data.length_mismatch.partners import partner_of
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.edits.data import change_variable, then
from gpudoctor.edits.show import shapes_upstream
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.data import Column, columns
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import rows_of, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.repair.flow.live import path_of
from gpudoctor.scene.split_names import SPLIT_WORDS
from gpudoctor.scene.splits import parts_of, splits_of
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

Clue = tuple[str, Site, Fix | None]  # what happened, where, and its repair
_REORDERS = re.compile(r"shuffle|permutation|choice|flipud|\[ ?::-1|axis ?= ?0|flip\([^,]*\)")
_SPLITS = {spelt: split for word, split in SPLIT_WORDS.items() for spelt in (word, word.capitalize())}
# For each use of data, the splits from the most fitting to the least.
_FITTING = {
    "training": ("training", "validation", "test"),
    "validation": ("validation", "test", "training"),
    "test": ("test", "validation", "training"),
}
_DROP_ROWS = ("dropna", "drop_duplicates", "query", "sample")


@dataclass(frozen=True)
class _Array:
    site: Site
    shape: Shape

    @property
    def name(self) -> str:
        return name_at(self.site, "the array")

    @property
    def rows(self) -> int:
        return self.shape[0] or 0


def examine_lengths(scene: Scene, match: Match) -> Finding | None:
    if finding := _list_of_samples(scene):
        return finding
    pair = next((pair for pair in _pairs(scene) if pair[0].rows != pair[1].rows), None)
    if pair is None:
        return None
    x, y = pair
    finders = (
        _unpacked_wrongly,
        _left_behind,
        _rows_dropped,
        _copies_added,
        _reshaped,
        _windows,
        _other_split,
        _transposed,
    )
    clues = (find(scene, x, y) for find in finders)
    note, site, fix = next(
        filter(None, clues), ("", scene.code.origin(min(pair, key=lambda array: array.rows).site), None)
    )
    return Finding(
        f"`{x.name}` has {x.rows} samples, but `{y.name}` has {y.rows}",
        [f"Their shapes are {x.shape} and {y.shape}.", note],
        [fix or shapes_upstream(scene.code, "Show the arrays that they come from", x.site, y.site)],
        set_in=site.location,
        probed=True,
    )


def _pairs(scene: Scene) -> list[tuple[_Array, _Array]]:
    code = scene.code
    if call := code.failing_call("from_tensor_slices"):
        sites = parts_of(code, call.argument("tensors", 0))
    else:
        call = code.failing_call("flow", "TimeseriesGenerator")
        sites = [call.argument("x", 0), call.argument("y", 1)] if call else []
    groups = [[(site, columns(code.value(site), "")) for site in sites]]
    groups += [
        [*_each_array(code, split.x_site, split.inputs), *_each_array(code, split.y_site, split.labels)]
        for split in splits_of(scene)
        if split.kind == "arrays"
    ]
    if scene.call and (weights := scene.call.site_of("sample_weight")) and len(groups) > 1:
        groups[1].append((weights, columns(code.value(weights), "")))
    arrays = [
        [_Array(site, found[0].shape) for site, found in group if site and found and found[0].shape] for group in groups
    ]
    return [(group[0], other) for group in arrays for other in group[1:]]


def _each_array(code: Code, site: Site | None, held: list[Column]) -> list[tuple[Site | None, list[Column]]]:
    """A model's several inputs or labels, each with its own place in the source."""
    written = code.origin(site) if site and len(held) > 1 else None
    if written is None:
        return [(site, held)]
    parts = written.items or [written.entries[key] for key in sorted(written.entries, key=str)]
    if len(parts) != len(held):
        return [(site, held)]
    return [(part, [column]) for part, column in zip(parts, held, strict=True)]


def _list_of_samples(scene: Scene) -> Finding | None:
    """Keras takes a list of arrays for several inputs."""
    call = scene.call
    site = call and call.site_of("x")
    if not call or not site or type(call.x) is not list or rows_of(call.y) != len(call.x):
        return None
    shapes = {shape_of(sample) for sample in call.x}
    if len(shapes) != 1 or None in shapes:
        return None
    splits = (split for split in splits_of(scene) if type(split.x) is list and split.x_site)
    changes = [split.x_site.wrap(f"{scene.code.spell('numpy.stack')}(", ")") for split in splits if split.x_site]
    return Finding(
        f"`{call.text_of('x')}` is a list of {len(call.x)} arrays of {shapes.pop()}, read as that many inputs",
        fixes=[scene.code.fix("Stack the samples into one array", *changes, grade="exact")],
        set_in=scene.code.origin(site).location,
        probed=True,
    )


def _unpacked_wrongly(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    for call in scene.code.calls():
        if "train_test_split" not in (call.callee, path_of(scene.code.called(call)).rpartition(".")[2]):
            continue
        names = call.target.items if call.target else []
        used = [{site.name for site in scene.code.upstream(array.site) if site.is_loaded} for array in (x, y)]
        parts = [shape_of(scene.code.value(site)) for site in (*call.positional[:1], *names[1:2])]
        is_input_part = len(parts) < 2 or not all(parts) or len(parts[0] or ()) == 1 or len(parts[1] or ()) > 1
        is_paired = len(names) == 4 and any(
            names[at].name in used[0] and names[at + 1].name in used[1] - used[0] for at in (0, 2)
        )
        if is_paired and is_input_part:
            swap = [names[1].replace(names[2].text), names[2].replace(names[1].text)]
            note = "`train_test_split` returns both parts of the inputs first, but they are unpacked in another order."
            return note, call, scene.code.fix("Unpack the split in its own order", swap, grade="exact")
    return None


def _left_behind(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    for new, old in ((x, y), (y, x)):
        if partner := partner_of(scene, new.site, old.site, new.rows):
            place = partner.chooser.location
            note = (
                f"`{new.name}` got its rows in cell [{place.cell}], line {place.line}, and `{old.name}` is from before "
                f"that. `{partner.code}` has the same rows."
            )
            return note, old.site, scene.code.fix(f"Use `{partner.code}`", partner.changes)
    return None


def _rows_dropped(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    code, (short, long) = scene.code, sorted((x, y), key=lambda array: array.rows)
    shared, whole = code.upstream(long.site), code.value(long.site)
    for site in (site for site in code.upstream(short.site) if site not in shared):
        mask = site.at(site.node.slice) if isinstance(site.node, ast.Subscript) and not site.function else None
        keep = code.value(mask)
        if mask and shape_of(keep) == (long.rows,) and keep.dtype.kind == "b" and int(keep.sum()) == short.rows:
            fix = code.fix(
                "Select the same rows in both", _select(code, long, f"[{mask.text}]"), consequences=_drops(short, long)
            )
            return f"`{mask.text}` selects rows only in `{short.name}`.", site, fix
        if mask and shape_of(keep) == (short.rows,) and keep.dtype.kind in "iu" and site == short.site:
            by_position = ".iloc" if is_a(whole, "DataFrame", "Series") else ""
            fix = code.fix("Select the same rows in both", then(long.site, f"{by_position}[{mask.text}]"))
            return f"`{mask.text}` selects rows only in `{short.name}`.", site, None if ".loc[" in site.text else fix
        table = site if is_a(code.value(site), "DataFrame", "Series") and len(code.value(site)) == short.rows else None
        dropped = site.callee in _DROP_ROWS and site.callee != "sample" and not site.function
        if (table or dropped) and is_a(whole, "DataFrame", "Series") and whole.index.is_unique:
            steps = [step for step in code.upstream(site) if step not in shared and _drops_rows(step)]
            if not steps or (table and not _keeps_its_index(code.value(table), whole)):
                continue
            renumbered = code.upstream(short.site, "reset_index", "merge") or any(
                "ignore_index" in step.text for step in steps
            )
            change = None if renumbered else _select(code, long, f".loc[{site.operand}.index]")
            fix = code.fix("Select the same rows in both", change, consequences=_drops(short, long))
            step = steps[0].callee or name_at(steps[0], "a condition")
            return f"`{step}` removed rows only from `{short.name}`.", steps[0], fix
    return None


def _keeps_its_index(part: Any, whole: Any) -> bool:
    """A table that was made anew from an array counts its rows from 0 again."""
    counts_its_rows = is_a(part.index, "RangeIndex") and part.index[:1].tolist() == [0] and part.index.step == 1
    return not counts_its_rows and bool(part.index.isin(whole.index).all())


def _drops_rows(step: Site) -> bool:
    is_filtered = isinstance(step.node, ast.Subscript) and step.at(step.node.slice).walk(ast.Compare)
    return bool(is_filtered) or step.callee in _DROP_ROWS


def _select(code: Code, array: _Array, rows: str) -> list[Change]:
    return change_variable(code, array.site, "", rows) or then(array.site, rows)


def _drops(short: _Array, long: _Array) -> list[str]:
    return [f"leaves out the {long.rows - short.rows} rows of `{long.name}` that `{short.name}` no longer has"]


def _copies_added(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    """Flipped or noisy copies of all the inputs, joined to them in the same order."""
    code = scene.code
    for call in code.upstream(x.site, "concatenate", "concat", "vstack")[:1]:
        parts = [part for part in parts_of(code, call.argument("", 0)) if part]
        steps = [code.upstream(part) for part in parts[1:]]
        are_copies = all(any(step.text == parts[0].text for step in own) for own in steps)
        is_reordered = any(
            _REORDERS.search(step.text) for own in steps for step in own if step not in code.upstream(parts[0])
        )
        if steps and len(parts) * y.rows == x.rows and are_copies and not is_reordered:
            before, after = f"{code.spell('numpy.concatenate')}([", f"] * {len(parts)})"
            change = change_variable(code, y.site, before, after) or y.site.wrap(before, after)
            fix = code.fix("Repeat the labels too", change, consequences=["gives each copy its original's label"])
            note = f"`{call.callee}` adds copies of the inputs, but not of the labels."
            return note, call, fix if len(y.shape) < 3 else None  # a mask would have to be flipped too
    return None


def _reshaped(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    code = scene.code
    for changed, other in ((x, y), (y, x)):
        for call in code.upstream(changed.site, "reshape", "ravel", "flatten")[:1]:
            source = call.receiver if shape_of(code.value(call.receiver)) else call.argument("a", 0)
            before = shape_of(code.value(source))
            if source and before and before[0] == other.rows:
                note = (
                    f"`{call.callee}` turned the {before[0]} samples of `{source.text}`, {before}, into {changed.rows}."
                )
                if changed is x and changed.rows % y.rows == 0 and input_shape(scene.model) == x.shape[1:]:
                    return note, call, _repeat_labels(code, y, x.rows // y.rows)
                return note, call, code.fix("Keep the samples as they are", keep_only(call, source))
            if call.callee == "reshape" and changed.rows % other.rows == 0:
                return f"`reshape` made {changed.rows // other.rows} rows of each sample.", call, None
    return None


def _repeat_labels(code: Code, y: _Array, times: int) -> Fix | None:
    """The model is made for the pieces, and those of one sample follow each other."""
    change = y.site.wrap(f"{code.spell('numpy.repeat')}(", f", {times}, axis=0)")
    return code.fix("Give each piece its sample's label", change) if len(y.shape) == 1 else None


def _windows(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    """Each window is paired with the step after it."""
    code, lost = scene.code, y.rows - x.rows
    slices = (site for site in code.upstream(x.site) if isinstance(site.node, ast.Slice))
    window = next(
        (site for site in slices if re.fullmatch(r"(\w+) ?: ?\(?\1 ?\+ ?[\w.]+\)?|(\w+) ?- ?[\w.]+ ?: ?\2", site.text)),
        None,
    )
    if window is None or x.shape[1:2] != (lost,):
        return None
    fix = code.fix(
        "Pair each window with the step after it",
        then(y.site, f"[{lost}:]"),
        consequences=[f"the first {lost} steps are only inputs"],
    )
    return f"The windows are {lost} long, so the first {lost} labels have no window before them.", window, fix


def _other_split(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    """Inputs and labels from two splits. What the data is used for shows which of them is the slip."""
    splits = [set(re.split(r"_|(?<=[a-z])(?=[A-Z])|(?<=^[xXyY])", array.name)) & _SPLITS.keys() for array in (x, y)]
    call = scene.call
    is_validation = call is not None and x.site != call.site_of("x")
    purpose = "validation" if is_validation else "test" if call and not call.trains else "training" if call else ""
    order = _FITTING.get(purpose, ())
    ranks = [order.index(_SPLITS[min(own)]) if len(own) == 1 and order else len(order) for own in splits]
    (right, wrong), (kept, slipped) = ((y, x), splits[::-1]) if ranks[1] < ranks[0] else ((x, y), splits)
    if not wrong.site.name or len(kept) != 1:
        return None
    (split,) = kept
    names = [wrong.name.replace(word, split) for word in slipped] or [f"{wrong.name}_{split}", f"{split}_{wrong.name}"]
    meant = next((name for name in names if rows_of(scene.namespace.get(name)) == right.rows), None)
    if meant is None:
        return None
    is_in_place = not order or _SPLITS[split] != order[-1]
    fix = scene.code.fix(f"Use `{meant}`", wrong.site.replace(meant), grade="likely" if is_in_place else "guess")
    return f"`{meant}` has {right.rows}.", wrong.site, fix


def _transposed(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    for turned, other in ((x, y), (y, x)):
        if (
            len(turned.shape) == 2
            and turned.shape[1] == other.rows
            and is_a(scene.code.value(turned.site), "ndarray", "DataFrame")
        ):
            fix = scene.code.fix(f"Transpose `{turned.name}`", then(turned.site, ".T"))
            return f"`{turned.name}` has its samples along the second axis.", scene.code.origin(turned.site), fix
    return None
