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
    others = (
        other_split for other_split in splits_of(scene) + later_splits(scene) if other_split.x_site != split.x_site
    )
    changes += [change for split in others for change in _changes(split, wanted, heads)[0]]
    spare = (
        len(list(pipeline.leaves(split.x.element_spec))) - len(wanted) - len(heads) if split.kind == "pipeline" else 0
    )
    said = [f"leaves out {count(spare, 'other part')} of each element"] if spare else []
    return Finding(
        f"`{split.name}` is not arranged as (inputs, labels): the shapes suit the model as `{arrangement}`",
        [f"The model takes {', '.join(map(str, wanted))} and gives {', '.join(str(head.shape) for head in heads)}."],
        [scene.code.fix("Arrange the data as (inputs, labels)", changes, consequences=said)],
        set_in=scene.code.origin(split.x_site).location,
        probed=True,
    )


def _changes(split: Split, wanted: list[Shape], heads: list[Head]) -> tuple[list[Change], str]:
    if split.kind == "pipeline":
        spec = split.x.element_spec
        items = list(spec) if type(spec) is tuple else [spec]
        names = [f"part{index}" for index in range(len(items))] if len(items) > 1 else ["item"]
        parts = [part for item, name in zip(items, names, strict=True) for part in _parts(item, name)]
        found = _arranged(parts, wanted, heads)
        is_as_now = (
            found
            and len(items) == 2
            and found == (_group(_texts(items[0], names[0])), _group(_texts(items[1], names[1])))
        )
        text = f"({', '.join(found)})" if found and not is_as_now else ""
        return then(split.x_site, f".map(lambda {', '.join(names)}: {text})") if text else [], text
    x, y = split.x_site, split.y_site
    if x and not split.labels and type(split.x) in (tuple, list) and len(split.x) == len(split.inputs) == 2:
        return _unpacked(split, x, wanted, heads)
    if split.kind != "arrays" or not (x and y and len(split.inputs) == len(split.labels) == 1):
        return [], ""
    if _arranged([("x", split.inputs[0].shape), ("y", split.labels[0].shape)], wanted, heads) != ("y", "x"):
        return [], ""
    return [x.replace(y.text), y.replace(x.text)], f"({split.labels[0].name}, {split.name})"


def _unpacked(split: Split, pair: Site, wanted: list[Shape], heads: list[Head]) -> tuple[list[Change], str]:
    """`fit((X, y))` for `fit(X, y)`."""
    call, texts = pair.parent, [item.text for item in pair.items] or [f"{pair.operand}[{index}]" for index in (0, 1)]
    found = _arranged([(text, column.shape) for text, column in zip(texts, split.inputs, strict=False)], wanted, heads)
    if not (found and call and call.callee in ("fit", "evaluate")) or split.held_out:
        return [], ""
    return [pair.replace(found[0]), call.set_argument("y", found[1], 1)], ", ".join(found)


def _parts(spec: Any, text: str) -> list[tuple[str, Shape | None]]:
    return [(code, shape_of(leaf)) for code, leaf in pipeline.leaves_with_code(spec, text)]


def _texts(spec: Any, text: str) -> list[str]:
    return [code for code, _ in _parts(spec, text)]


def _arranged(parts: list[tuple[str, Shape | None]], wanted: list[Shape], heads: list[Head]) -> tuple[str, str] | None:
    """The inputs and the labels, if only one choice of parts suits the model."""
    if not heads or not len(wanted) + len(heads) <= len(parts) <= _MOST_PARTS or not all(head.shape for head in heads):
        return None
    needed = wanted + [(head.shape or ())[: -1 if head.loss == "sparse" else None] for head in heads]
    choices = [
        [text for text, _ in choice]
        for choice in itertools.permutations(parts, len(needed))
        if all(shape and accepts(other_shape, shape) for other_shape, (_, shape) in zip(needed, choice, strict=True))
    ]
    if (in_order := [text for text, _ in parts]) in choices:  # as with the two images of a pair
        choices = [in_order]
    return (_group(choices[0][: len(wanted)]), _group(choices[0][len(wanted) :])) if len(choices) == 1 else None


def _group(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
