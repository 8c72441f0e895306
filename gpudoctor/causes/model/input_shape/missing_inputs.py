"""Find the user's arrays for the inputs that a call leaves out."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, TypeVar

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import backends
from gpudoctor.probes.shapes import accepts, shape_of
from gpudoctor.scene.split_names import SPLIT_WORDS
from gpudoctor.scene.splits import Split, parts_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_Key = TypeVar("_Key")
_NOT_INPUTS = {"y", "label", "labels", "target", "targets", "pred", "preds", "predictions"}


def complete_inputs(scene: Scene, split: Split, inputs: list[tuple[str, Shape]]) -> Fix | None:
    """Pass all of `inputs`, which are the model's, if one variable plainly suits each that is missing."""
    passed = [part for part in parts_of(scene.code, split.x_site) or [split.x_site] if part]
    if split.kind != "arrays" or type(split.x) is dict or not split.x_site or len(passed) != len(split.inputs):
        return None
    if fix := _in_one_list(scene, split.x_site, inputs):
        return fix
    known_as = _words_for_inputs(scene, inputs)
    chosen = _positions_of(passed, split, inputs, known_as)
    if chosen is None:
        return None
    rows, added = (split.inputs[0].shape or (0,))[0], []
    for index, (_, shape) in enumerate(inputs):
        if index in chosen:
            continue
        arrays = _arrays(scene, split, (rows, *shape[1:]), passed[0])
        name = _named_like(arrays, known_as[index] | _words(passed[0].text), chosen.values())
        if name is None:
            return None
        chosen[index] = name
        added.append(name)
    listed = ", ".join(chosen[index] for index in sorted(chosen))
    return scene.code.fix(f"Pass {names(added)} as well", split.x_site.replace(f"[{listed}]"))


def _positions_of(
    passed: list[Site], split: Split, inputs: list[tuple[str, Shape]], known_as: list[set[str]]
) -> dict[int, str] | None:
    """The code of each array that is passed, by the input that it is meant for. None if that is not plain."""
    chosen: dict[int, str] = {}
    for site, column in zip(passed, split.inputs, strict=True):
        fitting = (index for index, (_, wanted) in enumerate(inputs) if accepts(wanted, column.shape or (0,)))
        meant = _best({index: len(known_as[index] & _words(site.text)) for index in fitting if index not in chosen})
        if meant is None:
            return None
        chosen[meant] = site.text
    return chosen


def _named_like(variables: list[str], words: set[str], taken: Collection[str]) -> str | None:
    """The one variable whose name has the most of these words."""
    scores = {name: len(_words(name) & words) for name in variables if name not in taken}
    return _best({name: score for name, score in scores.items() if score})


def _in_one_list(scene: Scene, first: Site, inputs: list[tuple[str, Shape]]) -> Fix | None:
    """`model(a, b)` for `model([a, b])`."""
    call = first.parent
    sites = call.positional[: len(inputs)] if call else []
    shapes = [shape_of(scene.code.value(site)) or () for site in sites]
    if not call or call.callee in ("fit", "evaluate") or len(sites) != len(inputs):
        return None
    if not all(accepts(wanted, shape) for (_, wanted), shape in zip(inputs, shapes, strict=True)):
        return None
    return scene.code.fix("Pass the inputs as one list", sites[0].wrap("[", ""), sites[-1].wrap("", "]"), grade="exact")


def _arrays(scene: Scene, split: Split, shape: Shape, beside: Site) -> list[str]:
    """The variables of this shape that are neither labels nor from another split."""
    own_split, labels = _split(beside.text), split.y_site and split.y_site.name
    arrays = []
    for name, value in scene.namespace.items():
        is_an_array = is_a(value, "ndarray", "DataFrame", "Series") or backends.is_tensor(value)
        if not is_an_array or name.startswith("_") or not accepts(shape, shape_of(value) or ()):
            continue
        holds_labels = name == labels or _words(name) & _NOT_INPUTS
        if not holds_labels and (not own_split or _split(name) == own_split):
            arrays.append(name)
    return arrays


def _words_for_inputs(scene: Scene, inputs: list[tuple[str, Shape]]) -> list[set[str]]:
    """What the user calls each input: in the model, and in the calls that pass them all."""
    code, words = scene.code, [_words(name) for name, _ in inputs]
    calls = code.calls_for_cell("fit", "predict", "Model")
    for call in calls:
        parts = parts_of(code, call.argument("x", 0) or call.argument("inputs"))
        for known, part in zip(words, parts if len(parts) == len(words) else (), strict=False):
            known |= _words(part.text) - set(SPLIT_WORDS) if part else set()
    return words


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)}


def _split(text: str) -> set[str]:
    return {SPLIT_WORDS[word] for word in _words(text) if word in SPLIT_WORDS}


def _best(scores: dict[_Key, int]) -> _Key | None:
    leaders = [key for key, score in scores.items() if score == max(scores.values())]
    return leaders[0] if len(leaders) == 1 else None
