"""Compare the saved weights with the live model."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.shared.saved_input import saved_side
from gpudoctor.causes.model.shared.saved_sizes import (
    repeat_as_saved,
    resize,
    settings_of,
    unseen_settings,
    without_new_layers,
)
from gpudoctor.causes.model.shared.weights_files import (
    damaged,
    list_weights,
    load_whole,
    only_weights,
    other_files,
    unbuilt,
)
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, listing, names
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import all_layers, children, name_of, strip
from gpudoctor.probes.saved_weights import Pair, pair_up, read_weights, shapes_of
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def examine_weights(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    call = code.failing_call("load_weights", "load_model")
    if call is None:
        return _without_a_file(scene, match)
    given = code.value(call.argument("filepath", 0)) or next(scene.locals_named("filepath"), None)
    path = path_in(given) or ""
    if not os.path.isfile(path):
        return _without_a_file(scene, match)
    saved = read_weights(path)
    if saved is None:
        return damaged(scene, call, path)
    if call.callee == "load_model":
        return None if saved.has_model else only_weights(scene, call, path, saved)
    model = code.value(call.receiver)
    if not is_a(model, "Layer"):
        return None
    if not shapes_of(model):
        return unbuilt(scene, call, path, saved)
    pairs = pair_up(model, saved)
    others = [
        load_whole(code, call) if saved.has_model else None,
        other_files(scene, call, path, model),
        None if path.endswith(".keras") else list_weights(code, path),
    ]
    return _compare(scene, call, model, pairs, f"`{os.path.basename(path)}`", others)


def _without_a_file(scene: Scene, match: Match) -> Finding | None:
    """`set_weights`, an Embedding's `weights`, or a TensorFlow checkpoint, of which the message gives one shape."""
    code = scene.code
    call = code.failing_call("set_weights")
    given, model = (call.argument("weights", 0), code.value(call.receiver)) if call else (None, None)
    if call and given and is_a(model, "Layer"):
        shapes = _shapes_in(code, given)
        layers = [layer for layer in children(model) or [model] if shapes_of(layer)]
        if len(shapes) == len(shapes_of(model)):
            pairs = [Pair("", layer, shapes_of(layer), [shapes.pop(0) for _ in shapes_of(layer)]) for layer in layers]
            return _compare(scene, call, model, pairs, f"`{given.text}`", [])
    if "own" not in match or not match["own"].startswith("("):
        return None
    own, saved = match.shape("own"), match.shape("saved")
    if finding := other_matrix(code, own, saved):
        return finding
    layers = [layer for layer in all_layers(*scene.models) if own in shapes_of(layer) and not children(layer)]
    call = code.failing_call("restore", "read", "load_weights")
    if call is None or not layers or len(own) != len(saved) or own[-1] == saved[-1]:
        return None
    width = {own[-1]: saved[-1]}
    shapes = [
        saved if shape == own else (*shape[:-1], width.get(shape[-1], shape[-1])) for shape in shapes_of(layers[0])
    ]
    return _compare(scene, call, scene.model, [Pair("", layers[0], shapes_of(layers[0]), shapes)], "the checkpoint", [])


def _shapes_in(code: Code, weights: Site) -> list[Shape]:
    """Those of a list of arrays, or of the layer whose `get_weights()` gives it."""
    arrays = code.value(weights)
    if type(arrays) is list:
        return [shape_of(array) or () for array in arrays]
    source = code.value(weights.receiver) if weights.callee == "get_weights" else None
    return shapes_of(source) if is_a(source, "Layer") else []


def other_matrix(code: Code, own: Shape, saved: Shape) -> Finding | None:
    """An `Embedding` whose sizes are not those of the matrix that it starts from."""
    for table in code.calls("Embedding"):
        sizes = [table.argument("input_dim", 0), table.argument("output_dim", 1)]
        start = table.argument("weights") or table.argument("embeddings_initializer")
        if start and tuple(map(code.value, sizes)) == own and len(saved) == 2:
            changes = [
                site.replace(str(new)) for site, old, new in zip(sizes, own, saved, strict=True) if site and old != new
            ]
            headline = f"The pretrained matrix has shape {saved}, but its `Embedding` is made for {own}"
            return Finding(
                headline, fixes=[code.fix("Size the Embedding as its matrix", changes)], set_in=table.location
            )
    return None


def _compare(
    scene: Scene, call: Site, model: Any, pairs: list[Pair], source: str, others: list[Fix | None]
) -> Finding | None:
    code, odd = scene.code, [pair for pair in pairs if pair.differs]
    if not odd:
        return None
    layers = strip(model, odd[0].layer, lambda layer: str(next(iter(shapes_of(layer)), type(layer).__name__)))
    looped = _with_the_saved_layers(scene, model, pairs)
    if any(not pair.own or not pair.saved for pair in odd):
        saved = [f"`{pair.name}` {pair.saved[0]}" for pair in pairs if pair.saved]
        own = [f"`{name_of(pair.layer)}` {pair.own[0]}" for pair in pairs if pair.own]
        headline = f"{source} holds {count(len(saved), 'layer')} with weights, but the model has {len(own)}"
        headline = headline if len(saved) != len(own) else f"{source} holds other layers than the model"
        return Finding(
            headline,
            [f"Saved: {listing(saved, 10)}.", f"In the model: {listing(own, 10)}."],
            [looped, *others],
            layers=layers,
            probed=True,
        )
    settings = settings_of(code, model, pairs)
    evidence = [
        f'"{name_of(pair.layer)}": saved {listing(pair.saved, 3)}; in the model {listing(pair.own, 3)}.'
        for pair in odd[:4]
    ]
    if not settings or settings[0].layer is not odd[0].layer:
        headline = f'In {source}, layer "{name_of(odd[0].layer)}" has weights of {odd[0].saved[0]}, not {odd[0].own[0]}'
        evidence.append("Its own sizes agree, so the model was saved for another input shape or with other pooling.")
        side, fix = saved_side(scene, model, odd[0])
        return Finding(headline, [*evidence, side], [fix, *others], layers=layers, probed=True)
    unseen = unseen_settings(code, settings)
    resized = code.fix(
        "Build the model with the saved sizes and load again",
        resize(code, settings),
        consequences=[f"the file does not show {names(unseen)}, which another call sets"] if unseen else [],
        grade="guess" if unseen else "likely",
    )
    fixes = [resized or looped]
    if call.callee == "load_weights" and odd == pairs[-1:] and len(pairs) > 1:
        fixes.insert(0 if _trains_next(scene) else 1, _skip_the_head(scene, call, odd[0]))
    site = settings[0].site
    headline = f"In {source}, {settings[0]}"
    return Finding(
        headline, evidence, [*fixes, *others], code.origin(site).location if site else None, layers, probed=True
    )


def _with_the_saved_layers(scene: Scene, model: Any, pairs: list[Pair]) -> Fix | None:
    code, title = scene.code, "Build the model with the saved layers and load again"
    if changes := repeat_as_saved(code, pairs):
        return code.fix(title, changes)
    said = ["takes out the layers that the file holds no weights for"]
    return None if _trains_next(scene) else code.fix(title, without_new_layers(code, model, pairs), consequences=said)


def _trains_next(scene: Scene) -> bool:
    """A new head on old weights is transfer learning, so its size is meant."""
    unfinished = scene.code.unfinished
    uses = re.findall(r"\.(fit|predict|evaluate)\(", "".join(statement.text for statement in unfinished))
    return uses[0] == "fit" if uses else bool(re.search("pre_?train|transfer|fine.?tun", unfinished[0].cell.raw, re.I))


def _skip_the_head(scene: Scene, call: Site, head: Pair) -> Fix | None:
    changes = [call.set_argument("skip_mismatch", "True")]
    path = str(scene.code.value(call.argument("filepath", 0)))
    if path.endswith((".h5", ".hdf5")) and not path.endswith(".weights.h5"):
        return None  # the legacy format skips only by name, which would silently load nothing if the names differ
    said = [f"leaves {names([name_of(head.layer)])} untrained"]
    return scene.code.fix("Load every layer but the new head", changes, consequences=said)
