"""How to turn a series of rows, texts or labels into what the model takes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.padding import padding_would_change_results, pads_at_the_start
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, names
from gpudoctor.probes.contents import NUMBER_DRESSING, Content, content_of
from gpudoctor.probes.layers import all_layers, input_shape, output_shape, width_of
from gpudoctor.scene.class_names import own_numberings
from gpudoctor.scene.heads import heads_of
from gpudoctor.scene.passed_data import PassedData, passed_data

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Conversion:
    """`before`, the data and `after` make an expression, which may use what `prelude` defines."""

    title: str
    before: str
    after: str = ")"
    prelude: str = ""
    consequences: Sequence[str] = ()
    changes_width: bool = False
    is_a_guess: bool = False


def takes_text(model: Any) -> bool:
    declared = (str(attribute(tensor, "dtype")) for tensor in attribute(model, "inputs") or [])
    reads = (
        any(is_a(layer, "TextVectorization", "StringLookup", "Hashing") for layer in all_layers(model))
        if model is not None
        else False
    )
    return reads or any("string" in dtype for dtype in declared)


def for_series(scene: Scene, passed: PassedData, contents: list[Content]) -> Conversion | None:
    """`contents` are those of this data, first, and of the other splits of it."""
    numpy, content = scene.code.spell("numpy"), contents[0]
    kinds, missing = {content.kind for content in contents}, sum(content.missing for content in contents)
    dtype = "" if all(content.whole for content in contents) else ', dtype="float32"'
    if "ragged" in kinds or len({content.shapes for content in contents}) > 1:
        return _padded(scene, passed, contents)
    if content.kind == "rows":
        return Conversion(f"Stack the rows of `{passed.name}` into one array", f"{numpy}.array(list(", f"){dtype})")
    if content.kind == "text":
        return _labels(scene, contents) if passed.role == "labels" else _texts(scene, passed, missing)
    is_plain = not any(re.search(f"{NUMBER_DRESSING}|,", text) for content in contents for text in content.texts)
    if content.kind in ("numbers", "numeric text") and is_plain and not missing:
        whole = ', dtype="int64"'
        return Conversion(f"Convert `{passed.name}` to an array of numbers", f"{numpy}.asarray(", f"{dtype or whole})")
    return None


def _padded(scene: Scene, passed: PassedData, contents: list[Content]) -> Conversion | None:
    code, shapes = scene.code, sorted({shape for content in contents for shape in content.shapes})
    wanted = (input_shape(scene.model) if passed.role == "inputs" else None) or (None,)
    if (
        all(len(shape) == 3 for shape in shapes)
        and len(wanted) == 3
        and all(wanted)
        and len({shape[2] for shape in shapes}) == 1
    ):
        before = (
            f"{code.spell('numpy')}.stack([{code.spell('tensorflow.image.resize')}(image, {wanted[:2]}) for image in "
        )
        return Conversion(f"Resize the images to the model's {wanted[:2]}", before, "])", "", ["resizes the images"])
    if len({shape[1:] for shape in shapes if shape != (0,)}) > 1:
        return None
    longest = shapes[-1][0] or 0
    length = wanted[0] or longest
    side, end = ("pre", "start") if pads_at_the_start(code) else ("post", "end")
    said = [f"pads shorter rows with zeros at the {end}, to {length} values"]
    options = f', maxlen={length}, padding="{side}"' + (
        "" if all(content.whole for content in contents) else ', dtype="float32"'
    )
    if length < longest:
        options += f', truncating="{side}"'
        said.append(f"cuts rows of up to {longest} values to the {length} that the model takes")
    pad = code.spell("keras.utils.pad_sequences")
    title = f"Pad the rows of `{passed.name}` to one length"
    is_a_guess = not wanted[0] and padding_would_change_results(scene)
    return Conversion(title, f"{pad}(", f"{options})", "", said, is_a_guess=is_a_guess)


def _labels(scene: Scene, contents: list[Content]) -> Conversion | None:
    classes = sorted({text for content in contents for text in content.texts})
    units = _units(scene)
    if any(content.missing for content in contents) or len(classes) > (max(units, 2) if units else _MOST_CLASSES):
        return None
    own = [
        (code, ids)
        for code, ids in own_numberings(scene, set(classes))
        if max(ids.values()) < max(units or _MOST_CLASSES, 2)
    ]
    is_agreed = len({tuple(ids[label] for label in classes) for _, ids in own}) == 1
    numbering, ids = own[0] if own else ("", {label: number for number, label in enumerate(classes)})
    numpy, name = scene.code.spell("numpy"), scene.code.new_name("class_ids")
    # A label that is a number already stays, so that running the cell again changes nothing.
    before, after = f"{numpy}.array([{name}.get(label, label) for label in {numpy}.ravel(", ")])"
    loss = attribute(scene.model, "loss")
    loss_name = (loss if type(loss) is str else str(attribute(loss, "__name__", type(loss).__name__))).lower()
    if (units or 0) > 1 and "sparse" not in loss_name:
        before, after = f"{scene.code.spell('keras.utils.to_categorical')}({before}", f"{after}, {units})"
    order = names(sorted(ids, key=ids.__getitem__))
    said = [f"numbers the classes {'as the notebook does' if own else 'from 0'}, in this order: {order}"]
    is_a_guess = not is_agreed if own else _are_numbered_already(scene)
    return Conversion(
        "Turn the labels into class ids", before, after, f"{name} = {numbering or ids}", said, False, is_a_guess
    )


def _units(scene: Scene) -> int | None:
    """A model that waits for its first batch has no output shape yet."""
    if scene.model is None:
        return None
    shape = output_shape(scene.model)
    last = heads_of(scene)[0].layer if not shape and is_a(scene.model, "Sequential") and heads_of(scene) else None
    return shape[-1] if shape else last and width_of(last)


def _are_numbered_already(scene: Scene) -> bool:
    """Then the model's units have a meaning, which a new numbering may not share."""
    others = [
        passed
        for passed in passed_data(scene)
        if passed.role == "labels" and content_of(passed.value).kind in ("fine", "numbers")
    ]
    return bool(others) or is_past_training(scene)


def is_past_training(scene: Scene) -> bool:
    return scene.call is not None and (scene.has_trained or not scene.call.trains)


def _texts(scene: Scene, passed: PassedData, missing: int) -> Conversion | None:
    code, layers = scene.code, all_layers(scene.model) if scene.model is not None else []
    if not layers or takes_text(scene.model):
        constant = code.spell("tensorflow.constant")
        if not missing:
            return Conversion(f"Pass `{passed.name}` as a tensor of strings", f"{constant}(list(", "))")
        before = f"{code.spell('pandas')}.Series("
        said = [f"treats {count(missing, 'missing text')} as empty"]
        if is_a(passed.value, "Series"):
            return Conversion("Fill the missing texts", before, ').fillna("")', "", said)
        if is_a(passed.value, "ndarray"):
            return Conversion("Fill the missing texts", before, ').fillna("").to_numpy(object)', "", said)
        after = ').fillna("").astype(str).tolist()'
        return Conversion("Fill the missing texts", f"{constant}({before}", f"{after})", "", said)
    if not is_a(layers[0], "Embedding") or missing or not (scene.call and scene.call.method == "fit"):
        return None
    name, length = scene.code.new_name("vectorizer"), (input_shape(scene.model) or (None,))[0]
    layer = code.spell("keras.layers.TextVectorization")
    prelude = (
        f"{name} = {layer}(max_tokens={layers[0].input_dim}, output_sequence_length={length})\n"
        f"{name}.adapt(list({passed.name}))"
    )
    said = [
        f"keeps the {layers[0].input_dim - 2} commonest words",
        *([f"cuts texts to {length} words"] if length else []),
    ]
    is_reachable = passed.site is not None and passed.site.function is None and passed.site.text == passed.name
    return (
        Conversion("Turn the texts into token ids", f"{name}(list(", ")).numpy()", prelude, said)
        if is_reachable
        else None
    )
