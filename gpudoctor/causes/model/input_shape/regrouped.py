"""Data that holds all that a model needs, but in other places than (inputs, labels)."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.core.wording import count
from gpudoctor.edits.data import then
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.shapes import accepts, shape_of
from gpudoctor.scene.heads import Head, heads_of
from gpudoctor.scene.splits import Split, later_splits, splits_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_PARTS = 6


def regrouped(scene: Scene, split: Split, wanted: list[Shape]) -> Finding | None:
    if scene.call is None or scene.call.method not in ("fit", "evaluate") or not split.x_site:
        return None
    heads = heads_of(scene)
    changes, arrangement = _changes(split, wanted, heads)
    if not changes:
        return None
    for other in splits_of(scene) + later_splits(scene):
        if other.x_site != split.x_site:
            changes += _changes(other, wanted, heads)[0]
    consequences = []
    if split.kind == "pipeline":
        spare = len(list(pipeline.leaves(split.x.element_spec))) - len(wanted) - len(heads)
        consequences = [f"leaves out {count(spare, 'other part')} of each element"] if spare else []
    return Finding(
        f"`{split.name}` is not arranged as (inputs, labels): the shapes suit the model as `{arrangement}`",
        [f"The model takes {', '.join(map(str, wanted))} and gives {', '.join(str(head.shape) for head in heads)}."],
        [scene.code.fix("Arrange the data as (inputs, labels)", changes, consequences=consequences)],
        set_in=scene.code.origin(split.x_site).location,
        probed=True,
    )


def _changes(split: Split, wanted: list[Shape], heads: list[Head]) -> tuple[list[Change], str]:
    """Those that rearrange a split, and the new arrangement as code."""
    if split.kind == "pipeline":
        return _mapped(split, wanted, heads)
    x, y = split.x_site, split.y_site
    if x and not split.labels and type(split.x) in (tuple, list) and len(split.x) == len(split.inputs) == 2:
        return _unpacked(split, x, wanted, heads)
    if split.kind != "arrays" or not (x and y and len(split.inputs) == len(split.labels) == 1):
        return [], ""
    if _arranged([("x", split.inputs[0].shape), ("y", split.labels[0].shape)], wanted, heads) != ("y", "x"):
        return [], ""
    return [x.replace(y.text), y.replace(x.text)], f"({split.labels[0].name}, {split.name})"


def _mapped(split: Split, wanted: list[Shape], heads: list[Head]) -> tuple[list[Change], str]:
    """Rearrange each element of a pipeline."""
    spec = split.x.element_spec
    items = list(spec) if type(spec) is tuple else [spec]
    names = [f"part{index}" for index in range(len(items))] if len(items) > 1 else ["item"]
    parts_by_item = [_parts(item, name) for item, name in zip(items, names, strict=True)]
    arrangement = _arranged(list(itertools.chain(*parts_by_item)), wanted, heads)
    as_it_is = tuple(_group([text for text, _ in parts]) for parts in parts_by_item)
    if not arrangement or arrangement == as_it_is:
        return [], ""
    element = f"({', '.join(arrangement)})"
    return then(split.x_site, f".map(lambda {', '.join(names)}: {element})"), element


def _unpacked(split: Split, pair: Site, wanted: list[Shape], heads: list[Head]) -> tuple[list[Change], str]:
    """`fit((X, y))` for `fit(X, y)`."""
    call, texts = pair.parent, [item.text for item in pair.items] or [f"{pair.operand}[{index}]" for index in (0, 1)]
    arrangement = _arranged(
        [(text, column.shape) for text, column in zip(texts, split.inputs, strict=False)], wanted, heads
    )
    if not (arrangement and call and call.callee in ("fit", "evaluate")) or split.held_out:
        return [], ""
    return [pair.replace(arrangement[0]), call.set_argument("y", arrangement[1], 1)], ", ".join(arrangement)


def _parts(spec: Any, text: str) -> list[tuple[str, Shape | None]]:
    return [(code, shape_of(leaf)) for code, leaf in pipeline.leaves_with_code(spec, text)]


def _arranged(parts: list[tuple[str, Shape | None]], wanted: list[Shape], heads: list[Head]) -> tuple[str, str] | None:
    """The inputs and the labels, if only one choice of parts suits the model."""
    if not heads or not len(wanted) + len(heads) <= len(parts) <= _MOST_PARTS or not all(head.shape for head in heads):
        return None
    needed = [*wanted, *map(_label_shape, heads)]
    choices = [choice for choice in itertools.permutations(parts, len(needed)) if _suit(choice, needed)]
    if tuple(parts) in choices:  # the order as it is wins, as with the two images of a pair
        choices = [tuple(parts)]
    if len(choices) != 1:
        return None
    texts = [text for text, _ in choices[0]]
    return _group(texts[: len(wanted)]), _group(texts[len(wanted) :])


def _label_shape(head: Head) -> Shape:
    output = head.shape or ()
    return output[:-1] if head.loss == "sparse" else output


def _suit(parts: tuple[tuple[str, Shape | None], ...], needed: list[Shape]) -> bool:
    return all(shape and accepts(wanted, shape) for wanted, (_, shape) in zip(needed, parts, strict=True))


def _group(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
