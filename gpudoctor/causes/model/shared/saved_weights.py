"""Compare the saved weights with the live model."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.shared.saved_input import saved_side
from gpudoctor.causes.model.shared.saved_sizes import (
    Setting,
    repeat_as_saved,
    resize,
    settings_of,
    unseen_settings,
    without_new_layers,
)
from gpudoctor.causes.model.shared.saving_call import Rebuilt, rebuilt_otherwise
from gpudoctor.causes.model.shared.weights_alone import only_weights
from gpudoctor.causes.model.shared.weights_files import damaged, list_weights, load_whole, other_files, unbuilt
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
    filepath = code.value(call.argument("filepath", 0)) or next(scene.locals_named("filepath"), None)
    path = path_in(filepath) or ""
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
    return _compare(
        scene, call, model, pairs, f"`{os.path.basename(path)}`", others, rebuilt_otherwise(code, call, path)
    )


def _without_a_file(scene: Scene, match: Match) -> Finding | None:
    """`set_weights`, an Embedding's `weights`, or a TensorFlow checkpoint, of which the message gives one shape."""
    code = scene.code
    call = code.failing_call("set_weights")
    weights, model = (call.argument("weights", 0), code.value(call.receiver)) if call else (None, None)
    if call and weights and is_a(model, "Layer"):
        shapes = _shapes_in(code, weights)
        if len(shapes) == len(shapes_of(model)):
            return _compare(scene, call, model, _dealt_out(model, shapes), f"`{weights.text}`", [])
    if "own" not in match or not match["own"].startswith("("):
        return None
    own, saved = match.shape("own"), match.shape("saved")
    return other_matrix(code, own, saved) or _in_a_checkpoint(scene, own, saved)


def _dealt_out(model: Any, shapes: list[Shape]) -> list[Pair]:
    """Each layer with the shapes that `set_weights` would give it."""
    layers = [layer for layer in children(model) or [model] if shapes_of(layer)]
    remaining = iter(shapes)
    return [Pair("", layer, shapes_of(layer), [next(remaining) for _ in shapes_of(layer)]) for layer in layers]


def _in_a_checkpoint(scene: Scene, own: Shape, saved: Shape) -> Finding | None:
    """One weight was saved with another width, and so were its layer's others of that width."""
    layers = [layer for layer in all_layers(*scene.models) if own in shapes_of(layer) and not children(layer)]
    call = scene.code.failing_call("restore", "read", "load_weights")
    if call is None or not layers or len(own) != len(saved) or own[-1] == saved[-1]:
        return None
    width, own_shapes = {own[-1]: saved[-1]}, shapes_of(layers[0])
    shapes = [saved if shape == own else (*shape[:-1], width.get(shape[-1], shape[-1])) for shape in own_shapes]
    return _compare(scene, call, scene.model, [Pair("", layers[0], own_shapes, shapes)], "the checkpoint", [])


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
    scene: Scene,
    call: Site,
    model: Any,
    pairs: list[Pair],
    source: str,
    others: list[Fix | None],
    rebuilt: Rebuilt | None = None,
) -> Finding | None:
    """Say how the weights in `source` differ from the model's. `others` are the fixes that leave the model as it is."""
    odd = [pair for pair in pairs if pair.differs]
    if not odd:
        return None
    if any(not pair.own or not pair.saved for pair in odd):
        finding = _other_layers(scene, model, pairs, source)
    else:
        settings = settings_of(scene.code, model, pairs)
        if settings and settings[0].layer is odd[0].layer:
            finding = _other_sizes(scene, model, pairs, settings, source)
        else:
            finding = _other_input(scene, model, odd[0], source)
        finding = replace(finding, evidence=[*map(_both_shapes, odd[:4]), *finding.evidence])
    if rebuilt:
        finding = _built_as_saved(scene, finding, rebuilt)
    finding = _with_a_new_head(scene, call, model, pairs, finding)
    layers = strip(model, odd[0].layer, lambda layer: str(next(iter(shapes_of(layer)), type(layer).__name__)))
    return replace(finding, fixes=[*finding.fixes, *others], layers=layers, probed=True)


def _built_as_saved(scene: Scene, finding: Finding, rebuilt: Rebuilt) -> Finding:
    """The saving call also shows what leaves no mark on the weights. A lone wrong size is best set at its origin."""
    from_the_file = next(filter(None, finding.fixes), None)
    is_one_size = len(rebuilt.wanted) == len(rebuilt.given) == 1 and from_the_file and from_the_file.can_run
    fix = None if is_one_size else rebuilt.fix(scene.code, _trains_next(scene))
    finding = replace(finding, evidence=[*finding.evidence, rebuilt.evidence])
    return replace(finding, fixes=[fix], set_in=rebuilt.call.location) if fix else finding


def _with_a_new_head(scene: Scene, call: Site, model: Any, pairs: list[Pair], finding: Finding) -> Finding:
    *body, head = pairs
    only_the_head_differs = body and not any(pair.differs for pair in body)
    if call.callee != "load_weights" or not only_the_head_differs or not settings_of(scene.code, model, [head]):
        return finding
    skip = _skip_the_head(scene, call, head)
    return replace(finding, fixes=[skip, *finding.fixes] if _trains_next(scene) else [*finding.fixes, skip])


def _both_shapes(pair: Pair) -> str:
    return f'"{name_of(pair.layer)}": saved {listing(pair.saved, 3)}; in the model {listing(pair.own, 3)}.'


def _other_layers(scene: Scene, model: Any, pairs: list[Pair], source: str) -> Finding:
    saved = [f"`{pair.name}` {pair.saved[0]}" for pair in pairs if pair.saved]
    own = [f"`{name_of(pair.layer)}` {pair.own[0]}" for pair in pairs if pair.own]
    if len(saved) == len(own):
        headline = f"{source} holds other layers than the model"
    else:
        headline = f"{source} holds {count(len(saved), 'layer')} with weights, but the model has {len(own)}"
    evidence = [f"Saved: {listing(saved, 10)}.", f"In the model: {listing(own, 10)}."]
    return Finding(headline, evidence, [_with_the_saved_layers(scene, model, pairs)])


def _other_input(scene: Scene, model: Any, pair: Pair, source: str) -> Finding:
    headline = f'In {source}, layer "{name_of(pair.layer)}" has weights of {pair.saved[0]}, not {pair.own[0]}'
    note = "Its own sizes agree, so the model was saved for another input shape or with other pooling."
    sides, fix = saved_side(scene, model, pair)
    return Finding(headline, [note, sides], [fix])


def _other_sizes(scene: Scene, model: Any, pairs: list[Pair], settings: list[Setting], source: str) -> Finding:
    code, unseen = scene.code, unseen_settings(scene.code, settings)
    resized = code.fix(
        "Build the model with the saved sizes and load again",
        resize(code, settings),
        consequences=[f"the file does not show {names(unseen)}, which another call sets"] if unseen else [],
        grade="guess" if unseen else "likely",
    )
    fixes = [resized or _with_the_saved_layers(scene, model, pairs)]
    site = settings[0].site
    return Finding(f"In {source}, {settings[0]}", fixes=fixes, set_in=code.origin(site).location if site else None)


def _with_the_saved_layers(scene: Scene, model: Any, pairs: list[Pair]) -> Fix | None:
    code, title = scene.code, "Build the model with the saved layers and load again"
    if changes := repeat_as_saved(code, pairs):
        return code.fix(title, changes)
    consequences = ["takes out the layers that the file holds no weights for"]
    return (
        None
        if _trains_next(scene)
        else code.fix(title, without_new_layers(code, model, pairs), consequences=consequences)
    )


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
    consequences = [f"leaves {names([name_of(head.layer)])} untrained"]
    return scene.code.fix("Load every layer but the new head", changes, consequences=consequences)
