"""How to turn a series of rows, texts or labels into what the model takes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.padding import padding_would_change_results, pads_at_the_start
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, names
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.contents import NUMBER_DRESSING, Content, content_of
from gpudoctor.probes.layers import all_layers, input_shape, output_shape, width_of
from gpudoctor.scene.class_names import own_numberings
from gpudoctor.scene.heads import compile_call, heads_of
from gpudoctor.scene.passed_data import PassedData, passed_data
from gpudoctor.scene.positive_class import positive_classes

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
    layers = all_layers(model) if model is not None else []
    dtypes = (str(attribute(tensor, "dtype")) for tensor in attribute(model, "inputs") or [])
    has_a_text_layer = any(is_a(layer, "TextVectorization", "StringLookup", "Hashing") for layer in layers)
    return has_a_text_layer or any("string" in dtype for dtype in dtypes)


def for_series(scene: Scene, passed: PassedData, contents: list[Content]) -> Conversion | None:
    """`contents` are those of this data, first, and of the other splits of it."""
    numpy, content = scene.code.spell("numpy"), contents[0]
    kinds, missing = {content.kind for content in contents}, sum(content.missing for content in contents)
    dtype = _dtype_argument(contents)
    if "ragged" in kinds or len({content.shapes for content in contents}) > 1:
        return _to_one_shape(scene, passed, contents)
    if content.kind == "rows":
        return Conversion(f"Stack the rows of `{passed.name}` into one array", f"{numpy}.array(list(", f"){dtype})")
    if content.kind == "text":
        return _labels(scene, contents) if passed.role == "labels" else _texts(scene, passed, missing)
    is_plain = not any(re.search(f"{NUMBER_DRESSING}|[,(]", text) for content in contents for text in content.texts)
    if content.kind in ("numbers", "numeric text") and is_plain and not missing:
        whole = ', dtype="int64"'
        return Conversion(f"Convert `{passed.name}` to an array of numbers", f"{numpy}.asarray(", f"{dtype or whole})")
    return None


def _dtype_argument(contents: list[Content]) -> str:
    return "" if all(content.whole for content in contents) else ', dtype="float32"'


def _to_one_shape(scene: Scene, passed: PassedData, contents: list[Content]) -> Conversion | None:
    """Resize images, and pad rows that differ only in length."""
    shapes = sorted({shape for content in contents for shape in content.shapes})
    wanted = (input_shape(scene.model) if passed.role == "inputs" else None) or (None,)
    are_images = all(len(shape) == 3 for shape in shapes) and len({shape[2] for shape in shapes}) == 1
    if are_images and len(wanted) == 3 and all(wanted):
        return _resized(scene, wanted[:2])
    if len({shape[1:] for shape in shapes if shape != (0,)}) > 1:
        return None
    return _padded(scene, passed, contents, shapes[-1][0] or 0, wanted[0])


def _resized(scene: Scene, size: Shape) -> Conversion:
    spell = scene.code.spell
    before = f"{spell('numpy')}.stack([{spell('tensorflow.image.resize')}(image, {size}) for image in "
    return Conversion(f"Resize the images to the model's {size}", before, "])", consequences=["resizes the images"])


def _padded(scene: Scene, passed: PassedData, contents: list[Content], longest: int, wanted: int | None) -> Conversion:
    length = wanted or longest
    side, end = ("pre", "start") if pads_at_the_start(scene.code) else ("post", "end")
    options = f', maxlen={length}, padding="{side}"{_dtype_argument(contents)}'
    consequences = [f"pads shorter rows with zeros at the {end}, to {length} values"]
    if length < longest:
        options += f', truncating="{side}"'
        consequences.append(f"cuts rows of up to {longest} values to the {length} that the model takes")
    return Conversion(
        f"Pad the rows of `{passed.name}` to one length",
        f"{scene.code.spell('keras.utils.pad_sequences')}(",
        f"{options})",
        consequences=consequences,
        is_a_guess=not wanted and padding_would_change_results(scene),
    )


def _labels(scene: Scene, contents: list[Content]) -> Conversion | None:
    classes = sorted({text for content in contents for text in content.texts})
    units = _units(scene)
    most_classes = max(units, 2) if units else _MOST_CLASSES
    if any(content.missing for content in contents) or len(classes) > most_classes:
        return None
    numberings = [(code, ids) for code, ids in own_numberings(scene, set(classes)) if max(ids.values()) < most_classes]
    if numberings:
        (numbering, ids), how = numberings[0], "as the notebook does"
        is_a_guess = len({tuple(other[label] for label in classes) for _, other in numberings}) > 1
    else:
        positive = positive_classes(scene, classes) if len(classes) == 2 and units in (1, None) else []
        ordered = sorted(classes, key=lambda label: label in positive[:1])
        numbering, ids, how = "", {label: number for number, label in enumerate(ordered)}, "from 0"
        is_a_guess = _are_numbered_already(scene) or len(positive) > 1
    name = scene.code.new_name("class_ids")
    before, after = _looked_up(scene, name, units or _one_hot_width(scene, ids))
    return Conversion(
        "Turn the labels into class ids",
        before,
        after,
        prelude=f"{name} = {numbering or ids}",
        consequences=[f"numbers the classes {how}, in this order: {names(sorted(ids, key=ids.__getitem__))}"],
        is_a_guess=is_a_guess,
    )


def _one_hot_width(scene: Scene, ids: dict[str, int]) -> int | None:
    """For a model that has yet to be made, only its `compile` shows that it takes one-hot labels."""
    compiled = compile_call(scene.code, None) if scene.call and scene.model is None else None
    loss = compiled and compiled.argument("loss", 1)
    text = scene.code.origin(loss).text.lower() if loss else ""
    return max(ids.values()) + 1 if "categorical" in text and "sparse" not in text else None


def _looked_up(scene: Scene, table: str, units: int | None) -> tuple[str, str]:
    """The code before and after the labels that gives their ids, one-hot if the loss takes them so."""
    numpy = scene.code.spell("numpy")
    # A label that is a number already stays, so that running the cell again changes nothing.
    before, after = f"{numpy}.array([{table}.get(label, label) for label in {numpy}.ravel(", ")])"
    loss = attribute(scene.model, "loss")
    loss_name = loss if type(loss) is str else str(attribute(loss, "__name__", type(loss).__name__))
    if (units or 0) > 1 and "sparse" not in loss_name.lower():
        return f"{scene.code.spell('keras.utils.to_categorical')}({before}", f"{after}, {units})"
    return before, after


def _units(scene: Scene) -> int | None:
    """The width of the model's output. One that waits for its first batch has only its last layer to show that."""
    if scene.model is None:
        return None
    if shape := output_shape(scene.model):
        return shape[-1]
    heads = heads_of(scene) if is_a(scene.model, "Sequential") else []
    last = heads[0].layer if heads else None
    return last and width_of(last)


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
    layers = all_layers(scene.model) if scene.model is not None else []
    if not layers or takes_text(scene.model):
        return _as_strings(scene, passed, missing)
    is_fitting = scene.call is not None and scene.call.method == "fit"
    is_global = passed.site is not None and passed.site.function is None and passed.site.text == passed.name
    if is_a(layers[0], "Embedding") and not missing and is_fitting and is_global:
        return _as_token_ids(scene, passed, layers[0].input_dim)
    return None


def _as_strings(scene: Scene, passed: PassedData, missing: int) -> Conversion:
    constant = scene.code.spell("tensorflow.constant")
    if not missing:
        return Conversion(f"Pass `{passed.name}` as a tensor of strings", f"{constant}(list(", "))")
    before, after = f"{scene.code.spell('pandas')}.Series(", ').fillna("")'
    if is_a(passed.value, "ndarray"):
        after += ".to_numpy(object)"
    elif not is_a(passed.value, "Series"):
        before, after = f"{constant}({before}", f"{after}.astype(str).tolist())"
    consequence = f"treats {count(missing, 'missing text')} as empty"
    return Conversion("Fill the missing texts", before, after, consequences=[consequence])


def _as_token_ids(scene: Scene, passed: PassedData, vocabulary_size: int) -> Conversion:
    name, length = scene.code.new_name("vectorizer"), (input_shape(scene.model) or (None,))[0]
    layer = scene.code.spell("keras.layers.TextVectorization")
    prelude = (
        f"{name} = {layer}(max_tokens={vocabulary_size}, output_sequence_length={length})\n"
        f"{name}.adapt(list({passed.name}))"
    )
    consequences = [f"keeps the {vocabulary_size - 2} commonest words"]
    if length:
        consequences.append(f"cuts texts to {length} words")
    return Conversion("Turn the texts into token ids", f"{name}(list(", ")).numpy()", prelude, consequences)
