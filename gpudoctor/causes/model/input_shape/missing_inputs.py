"""Find the user's arrays for the inputs that a call leaves out."""

from __future__ import annotations

import re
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
    """`inputs` are the model's, by name. There is a fix only if one variable plainly suits each missing input."""
    given = [part for part in parts_of(scene.code, split.x_site) or [split.x_site] if part]
    if split.kind != "arrays" or type(split.x) is dict or not split.x_site or len(given) != len(split.inputs):
        return None
    if fix := _in_one_list(scene, split.x_site, inputs):
        return fix
    shapes, known_as = [column.shape or (0,) for column in split.inputs], _words_for_inputs(scene, inputs)
    chosen: dict[int, str] = {}
    for site, shape in zip(given, shapes, strict=True):
        free = (index for index, tensor in enumerate(inputs) if index not in chosen and accepts(tensor[1], shape))
        if (index := _best({name: len(known_as[name] & _words(site.text)) for name in free})) is None:
            return None
        chosen[index] = site.text
    added = []
    for index in (index for index in range(len(inputs)) if index not in chosen):
        arrays = _arrays(scene, split, (shapes[0][0], *inputs[index][1][1:]), given[0])
        scores = {array: len(_words(array) & (known_as[index] | _words(given[0].text))) for array in arrays}
        name = _best({name: score for name, score in scores.items() if score and name not in chosen.values()})
        if name is None:
            return None
        chosen[index] = name
        added.append(name)
    listed = f"[{', '.join(text for _, text in sorted(chosen.items()))}]"
    return scene.code.fix(f"Pass {names(added)} as well", split.x_site.replace(listed))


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
    own_split = _split(beside.text)
    return [
        name
        for name, value in scene.namespace.items()
        if is_a(value, "ndarray", "DataFrame", "Series")
        or (
            backends.is_tensor(value)
            and accepts(shape, shape_of(value) or ())
            and not (name.startswith("_") or _words(name) & _NOT_INPUTS or (split.y_site and split.y_site.name == name))
            and (not own_split or _split(name) == own_split)
        )
    ]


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
    return {found.lower() for found in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", text)}


def _split(text: str) -> set[str]:
    return {SPLIT_WORDS[word] for word in _words(text) if word in SPLIT_WORDS}


def _best(scores: dict[_Key, int]) -> _Key | None:
    leaders = [key for key, score in scores.items() if score == max(scores.values())]
    return leaders[0] if len(leaders) == 1 else None
