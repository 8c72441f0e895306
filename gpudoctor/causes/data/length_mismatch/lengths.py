"""Find the two arrays that differ in length, and the step at which they parted."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.data.length_mismatch.lineage import drops_by_label, is_as_it_was, same_rows
from gpudoctor.causes.data.length_mismatch.partners import partner_of
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.edits.data import change_variable, stack_samples, then, transform_at, transposition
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

_SAME_ROWS = "Select the same rows in both"
_REORDERS = re.compile(r"shuffle|permutation|choice|flipud|\[ ?::-1|axis ?= ?0|flip\([^,]*\)")
_SPLITS = {spelt: split for word, split in SPLIT_WORDS.items() for spelt in (word, word.capitalize())}
# For each use of data, the splits from the most fitting to the least.
_FITTING = {
    "training": ("training", "validation", "test"),
    "validation": ("validation", "test", "training"),
    "test": ("test", "validation", "training"),
}
_FILTERS = ("dropna", "drop_duplicates", "query")
_CONDITIONS = ("between", "isin", "isna", "isnull", "notna", "notnull", "duplicated", "lt", "le", "gt", "ge", "ne")
_WINDOW = re.compile(r"(\w+) ?: ?\(?\1 ?\+ ?[\w.]+\)?|(\w+) ?- ?[\w.]+ ?: ?\2")  # `i : i + n` or `i - n : i`

Clue = tuple[str, Site, Fix | None]  # what happened, where, and its repair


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
    clue = next(filter(None, (find(scene, x, y) for find in finders)), None)
    shorter = x if x.rows < y.rows else y
    note, site, fix = clue or ("", scene.code.origin(shorter.site), None)
    return Finding(
        f"`{x.name}` has {x.rows} samples, but `{y.name}` has {y.rows}",
        [f"Their shapes are {x.shape} and {y.shape}.", note],
        [fix or shapes_upstream(scene.code, "Show the arrays that they come from", x.site, y.site)],
        set_in=site.location,
        probed=True,
    )


def _pairs(scene: Scene) -> list[tuple[_Array, _Array]]:
    """The arrays that must be equally long: the first of each group, with each of the others."""
    code = scene.code
    splits = [
        [*_each_array(code, split.x_site, split.inputs), *_each_array(code, split.y_site, split.labels)]
        for split in splits_of(scene)
        if split.kind == "arrays"
    ]
    if splits and scene.call:
        splits[0] += _arrays_at(code, [scene.call.site_of("sample_weight")])
    groups = [_arrays_at(code, _paired_outside_keras(code)), *splits]
    return [(group[0], other) for group in groups for other in group[1:]]


def _paired_outside_keras(code: Code) -> Sequence[Site | None]:
    if call := code.failing_call("from_tensor_slices"):
        return parts_of(code, call.argument("tensors", 0))
    call = code.failing_call("flow", "TimeseriesGenerator")
    return [call.argument("x", 0), call.argument("y", 1)] if call else []


def _arrays_at(code: Code, sites: Sequence[Site | None]) -> list[_Array]:
    return [array for site in sites for array in _first_array(site, columns(_held_at(code, site), ""))]


def _held_at(code: Code, site: Site | None) -> Any:
    """A table stands for its `to_numpy()`, which is not run."""
    return code.value(site.receiver if site and site.callee == "to_numpy" else site)


def _first_array(site: Site | None, held: list[Column]) -> list[_Array]:
    """Empty if its place or its shape is not known."""
    return [_Array(site, held[0].shape)] if site and held and held[0].shape else []


def _each_array(code: Code, site: Site | None, held: list[Column]) -> list[_Array]:
    """A model's several inputs or labels, each with its own place in the source."""
    if site is None or len(held) < 2:
        return _first_array(site, held)
    written = code.origin(site)
    parts = written.items or [written.entries[key] for key in sorted(written.entries, key=str)]
    if len(parts) != len(held):
        return _first_array(site, held)
    return [array for part, column in zip(parts, held, strict=True) for array in _first_array(part, [column])]


def _list_of_samples(scene: Scene) -> Finding | None:
    """Keras takes a list of arrays for several inputs."""
    call = scene.call
    site = call and call.site_of("x")
    if not call or not site or type(call.x) is not list or rows_of(call.y) != len(call.x):
        return None
    shapes = {shape_of(sample) for sample in call.x}
    if len(shapes) != 1 or None in shapes:
        return None
    lists = [split.x_site for split in splits_of(scene) if type(split.x) is list and split.x_site]
    return Finding(
        f"`{call.text_of('x')}` is a list of {len(call.x)} arrays of {shapes.pop()}, read as that many inputs",
        fixes=[stack_samples(scene.code, lists)],
        set_in=scene.code.origin(site).location,
        probed=True,
    )


def _unpacked_wrongly(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    """`X_train, y_train, X_test, y_test = train_test_split(X, y)`."""
    code = scene.code
    for call in code.calls():
        if "train_test_split" not in (call.callee, path_of(code.called(call)).rpartition(".")[2]):
            continue
        names = call.target.items if call.target else []
        if len(names) == 4 and _are_neighbours(code, names, x, y) and _may_be_a_part_of(code, names[1], call):
            swap = [names[1].replace(names[2].text), names[2].replace(names[1].text)]
            note = "`train_test_split` returns both parts of the inputs first, but they are unpacked in another order."
            return note, call, code.fix("Unpack the split in its own order", swap, grade="exact")
    return None


def _are_neighbours(code: Code, names: list[Site], x: _Array, y: _Array) -> bool:
    """Whether the two arrays come from the first two of these names, or from the last two."""
    for_x, for_y = ({site.name for site in code.upstream(array.site) if site.is_loaded} for array in (x, y))
    return any(first.name in for_x and second.name in for_y - for_x for first, second in (names[:2], names[2:]))


def _may_be_a_part_of(code: Code, result: Site, split: Site) -> bool:
    """Whether the result may be a part of the first array that is split. One with a single axis is none of a table."""
    whole = shape_of(code.value(split.positional[0])) if split.positional else None
    part = shape_of(code.value(result))
    return not whole or not part or len(whole) == 1 or len(part) > 1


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
    shared = set(code.upstream(long.site))
    for site in code.upstream(short.site):
        if site in shared:
            continue
        if clue := _selected_by_key(code, site, short, long) or _filtered_table(code, site, short, long, shared):
            return clue
    return None


def _selected_by_key(code: Code, site: Site, short: _Array, long: _Array) -> Clue | None:
    """`X[mask]` or `X[positions]`."""
    if not isinstance(site.node, ast.Subscript) or site.function:
        return None
    key = site.at(site.node.slice)
    keep, note = code.value(key), f"`{key.text}` selects rows only in `{short.name}`."
    if shape_of(keep) == (long.rows,) and keep.dtype.kind == "b" and int(keep.sum()) == short.rows:
        return note, site, code.fix(_SAME_ROWS, _select(code, long, f"[{key.text}]"), consequences=_drops(short, long))
    if shape_of(keep) == (short.rows,) and keep.dtype.kind in "iu" and site == short.site:
        if ".loc[" in site.text:  # these are labels, which the other array may not share
            return note, site, None
        by_position = ".iloc" if is_a(code.value(long.site), "DataFrame", "Series") else ""
        return note, site, code.fix(_SAME_ROWS, then(long.site, f"{by_position}[{key.text}]"))
    return None


def _filtered_table(code: Code, site: Site, short: _Array, long: _Array, shared: set[Site]) -> Clue | None:
    """A table lost rows, and its index still says which are left."""
    indexed = _table_behind(code, long)
    table, whole = code.value(site), code.value(indexed)
    is_the_short_table = is_a(table, "DataFrame", "Series") and len(table) == short.rows
    is_a_filter = site.callee in _FILTERS and not site.function
    if not (is_the_short_table or is_a_filter) or indexed is None or not whole.index.is_unique:
        return None
    steps = [step for step in code.upstream(site) if step not in shared and _drops_rows(step)]
    if not steps or (is_the_short_table and not _keeps_its_index(table, whole)):
        return None
    note = f"`{steps[0].callee or name_at(steps[0], 'a condition')}` removed rows only from `{short.name}`."
    if _is_renumbered(code, short, steps):
        return note, steps[0], None
    changes = _select_by_index(code, long, indexed, site, short)
    return note, steps[0], code.fix(_SAME_ROWS, changes, consequences=_drops(short, long))


def _table_behind(code: Code, array: _Array) -> Site | None:
    """`labels` for `labels.values`, or for an array that was made of it, while it still has the array's rows."""
    tables = (site for site in same_rows(code, array.site) if is_a(code.value(site), "DataFrame", "Series"))
    table = next(tables, None)
    return table if table and len(code.value(table)) == array.rows and is_as_it_was(code, table, array.site) else None


def _share_an_index(code: Code, part: Site, short: _Array, whole: Site) -> bool:
    """Whether the short array has the rows of `part`, and both tables were taken from one, with its index."""
    behind_part, behind_whole = set(code.upstream(part)), set(code.upstream(whole))
    own_steps = behind_whole - behind_part
    is_renumbered = any(step.callee in ("reset_index", "merge") or step.argument("ignore_index") for step in own_steps)
    is_made_anew = any(step.callee in ("DataFrame", "Series", "set_index") for step in behind_whole ^ behind_part)
    has_its_rows = part in same_rows(code, short.site) and is_as_it_was(code, part, short.site)
    is_of_one_table = any(step.callee for step in behind_part & behind_whole)
    return has_its_rows and is_of_one_table and not is_renumbered and not is_made_anew


def _select_by_index(code: Code, array: _Array, table: Site, part: Site, short: _Array) -> list[Change]:
    """Keep the rows of the array, which has those of `table`, that `part` still has. Empty if that is not sure."""
    if table != array.site and not _share_an_index(code, part, short, table):
        return []
    index = f"{part.operand}.index"
    if table == array.site or (table in array.site.walk() and is_a(code.value(table), "Series")):
        return _select(code, _Array(table, array.shape), f".loc[{index}]")
    positions = f"[{table.operand}.index.get_indexer({index})]"
    return [] if is_a(code.value(array.site), "list", "Tensor") else _select(code, array, positions)


def _is_renumbered(code: Code, array: _Array, steps: list[Site]) -> bool:
    return bool(code.upstream(array.site, "reset_index", "merge")) or any("ignore_index" in step.text for step in steps)


def _keeps_its_index(part: Any, whole: Any) -> bool:
    """A table that was made anew from an array counts its rows from 0 again."""
    counts_its_rows = is_a(part.index, "RangeIndex") and part.index[:1].tolist() == [0] and part.index.step == 1
    return not counts_its_rows and bool(part.index.isin(whole.index).all())


def _drops_rows(step: Site) -> bool:
    key = step.at(step.node.slice) if isinstance(step.node, ast.Subscript) else None
    is_filtered = key is not None and bool(key.walk(ast.Compare) or key.calls(*_CONDITIONS))
    return is_filtered or drops_by_label(step) or step.callee in (*_FILTERS, "sample")


def _select(code: Code, array: _Array, rows: str) -> list[Change]:
    return change_variable(code, array.site, "", rows) or then(array.site, rows)


def _drops(short: _Array, long: _Array) -> list[str]:
    return [f"leaves out the {long.rows - short.rows} rows of `{long.name}` that `{short.name}` no longer has"]


def _copies_added(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    """Flipped or noisy copies of all the inputs, joined to them in the same order."""
    code = scene.code
    for call in code.upstream(x.site, "concatenate", "concat", "vstack")[:1]:
        parts = [part for part in parts_of(code, call.argument("", 0)) if part]
        if len(parts) * y.rows != x.rows or len(parts) < 2:
            continue
        if all(_is_a_copy_in_order(code, part, parts[0]) for part in parts[1:]):
            before, after = f"{code.spell('numpy.concatenate')}([", f"] * {len(parts)})"
            change = change_variable(code, y.site, before, after) or y.site.wrap(before, after)
            fix = code.fix("Repeat the labels too", change, consequences=["gives each copy its original's label"])
            note = f"`{call.callee}` adds copies of the inputs, but not of the labels."
            return note, call, fix if len(y.shape) < 3 else None  # a mask would have to be flipped too
    return None


def _is_a_copy_in_order(code: Code, copy: Site, original: Site) -> bool:
    steps, shared = code.upstream(copy), code.upstream(original)
    is_reordered = any(_REORDERS.search(step.text) for step in steps if step not in shared)
    return any(step.text == original.text for step in steps) and not is_reordered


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
    window = next((site for site in slices if _WINDOW.fullmatch(site.text)), None)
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
    order = _FITTING.get(_purpose_of(scene, x), ())
    right, wrong = (y, x) if _rank(y, order) < _rank(x, order) else (x, y)
    if not wrong.site.name or len(_split_words(right)) != 1:
        return None
    (word,) = _split_words(right)
    renamed = [wrong.name.replace(slip, word) for slip in _split_words(wrong)]
    names = renamed or [f"{wrong.name}_{word}", f"{word}_{wrong.name}"]
    meant = next((name for name in names if rows_of(scene.namespace.get(name)) == right.rows), None)
    if meant is None:
        return None
    is_least_fitting = order[-1:] == (_SPLITS[word],)
    fix = scene.code.fix(f"Use `{meant}`", wrong.site.replace(meant), grade="guess" if is_least_fitting else "likely")
    return f"`{meant}` has {right.rows}.", wrong.site, fix


def _purpose_of(scene: Scene, inputs: _Array) -> str:
    if scene.call is None:
        return ""
    if inputs.site != scene.call.site_of("x"):
        return "validation"
    return "training" if scene.call.trains else "test"


def _split_words(array: _Array) -> set[str]:
    """The words in its name that name a split, as `train` does in `X_train`, `Xtrain` and `trainImages`."""
    return set(re.split(r"_|(?<=[a-z])(?=[A-Z])|(?<=^[xXyY])", array.name)) & _SPLITS.keys()


def _rank(array: _Array, order: tuple[str, ...]) -> int:
    """Where the split that it is named after stands in the order. It is last if its name does not show one."""
    words = _split_words(array)
    return order.index(_SPLITS[words.pop()]) if len(words) == 1 and order else len(order)


def _transposed(scene: Scene, x: _Array, y: _Array) -> Clue | None:
    for turned, other in ((x, y), (y, x)):
        if (
            len(turned.shape) == 2
            and turned.shape[1] == other.rows
            and is_a(scene.code.value(turned.site), "ndarray", "DataFrame")
        ):
            changes = transform_at(scene.code, turned.site, transposition(scene.code))
            fix = scene.code.fix(f"Transpose `{turned.name}`", changes)
            return f"`{turned.name}` has its samples along the second axis.", scene.code.origin(turned.site), fix
    return None
