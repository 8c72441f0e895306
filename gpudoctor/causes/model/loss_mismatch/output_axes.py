"""Repair a model whose output has other axes than its labels."""

from __future__ import annotations

import ast
import math
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.model.shared.shape_fixes import pad_windows
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.edits.heads import layer_site, set_head
from gpudoctor.edits.layers import put_after, put_before
from gpudoctor.edits.models import rebuild_if_made_earlier
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import name_of, output_shape, unwrapped
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.scene.heads import Head
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

Outcome = tuple[str, Site | None, Fix | None]  # a headline, where the fault was set, and its fix
_NONE: Outcome = ("", None, None)
_KEEP_AXES = (
    "Dense",
    "Dropout",
    "Activation",
    "BatchNormalization",
    "LayerNormalization",
    "Softmax",
    "LeakyReLU",
    "ReLU",
)


def axes_fix(scene: Scene, head: Head, labels: Shape) -> Outcome:
    """Give the output the axes of `labels`, which is the shape of one sample's label."""
    output = (head.shape or ())[1:]
    if len(output) > 1 and len(labels) <= 1:
        return _one_result(scene, head, labels)
    if len(output) == len(labels) == 2 and output[0] and labels[0] and output[0] != labels[0]:
        return _other_steps(scene, head, output[0], labels[0])
    if len(output) == 1 and len(labels) > 1:
        is_a_row_for_each_step = len(labels) == 2 and labels[-1] in (1, output[0])
        if is_a_row_for_each_step and _recurs_over(head, labels[0]):
            return _set_sequences(scene, head, _body(head), True)
        return _unflatten(scene, head, labels)
    if len(output) == 3 and len(labels) >= 2 and None not in (*output, *labels):
        return _resize(scene, head, labels[:2])
    return _NONE


def has_a_label_for_each_step(head: Head, labels: Shape) -> bool:
    """Whether one class id or 0/1 stands for each step of a sequence of which the model keeps only the last."""
    flat = len(labels) == len(head.shape or ()) - 1 == 1
    return flat and _recurs_over(head, labels[0])


def _body(head: Head) -> Any:
    """The last layer that sets the output's axes."""
    return next((layer for layer in reversed(head.path) if not is_a(layer, *_KEEP_AXES)), None)


def _is_recurrent(layer: Any) -> bool:
    return layer is not None and is_a(unwrapped(layer), "RNN")


def _recurs_over(head: Head, steps: int | None) -> bool:
    """Whether the model's body is a recurrent layer that reads this many steps."""
    body = _body(head)
    if not _is_recurrent(body):
        return False
    sequences = shape_of(attribute(body, "input")) or (None, None)
    return fits(sequences[1:2], (steps,))


def _one_result(scene: Scene, head: Head, labels: Shape) -> Outcome:
    """A result for each step or pixel, and one label for each sample."""
    width = labels[0] if labels and head.loss != "sparse" else None
    units: list[Change] = []
    if width and width > 1 and (head.shape or ())[-1:] == (1,):  # one unit would broadcast without an error
        units = set_head(scene.code, head, width, head.loss) or []
    body = _body(head)
    if _is_recurrent(body):
        return _set_sequences(scene, head, body, False, *units)
    return _collapse(scene, head, body, *units)


def _set_sequences(scene: Scene, head: Head, layer: Any, wanted: bool, *units: Change) -> Outcome:
    call = layer_site(scene.code, head, layer)
    if attribute(unwrapped(layer), "return_sequences") == wanted:
        return _NONE
    state = "off, but there is a label for each step" if wanted else "on, but there is one label for each sequence"
    headline = f'"{name_of(layer)}" has `return_sequences` {state}'
    if call is None or _is_in_a_loop(call):
        return headline, call, None
    change = call.set_argument("return_sequences", "True") if wanted else call.remove_arguments("return_sequences")
    return headline, call, scene.code.fix(f"Return {'every' if wanted else 'only the last'} step", change, units)


def _collapse(scene: Scene, head: Head, body: Any, *units: Change) -> Outcome:
    """Flatten or pool before the first dense layer after the body."""
    code, kind = scene.code, _collapsing_layer(head, body)
    start = next((index + 1 for index, layer in enumerate(head.path) if layer is body), 0)
    sites = (layer_site(code, head, layer) for layer in head.path[start:] if is_a(layer, "Dense"))
    site = next((site for site in sites if site and not _is_in_a_loop(site)), None)
    headline = f"Nothing flattens or pools before {head.title}, so the model gives {head.shape} for one label a sample"
    changes = put_before(code, site, f"{code.spell(f'keras.layers.{kind}')}()") if site else []
    fix = (
        code.fix(f"Add `{kind}` before the dense layers", changes, units, rebuild_if_made_earlier(scene))
        if changes
        else None
    )
    return headline, site, fix


def _collapsing_layer(head: Head, body: Any) -> str:
    axes = (head.shape or ())[1:-1]
    features = (output_shape(body) or ())[1:] if body is not None else ()
    size_varies = None in (*axes, *features)
    return f"GlobalAveragePooling{len(axes)}D" if size_varies or is_a(body, "Embedding", "Model") else "Flatten"


def _resize(scene: Scene, head: Head, size: Shape) -> Outcome:
    """A decoder must end at the labels' height and width."""
    code = scene.code
    headline = f"The model gives images of {head.shape}, but its labels are {size[0]} by {size[1]}"
    if not any(
        is_a(layer, "MaxPooling2D", "UpSampling2D") or attribute(layer, "strides", (1, 1)) != (1, 1)
        for layer in head.path
    ):
        return headline, None, code.fix("Pad the convolutions to keep the size", pad_windows(code))
    site = layer_site(code, head, head.layer)
    resizing = f"{code.spell('keras.layers.Resizing')}({size[0]}, {size[1]})"
    if site is None or attribute(head.layer, "strides") != (1, 1):
        return headline, site, _append(scene, head, "Resize the output", resizing)
    changes = put_before(code, site, resizing)
    if not changes:
        return headline, site, None
    changes += [site.set_argument("padding", '"same"', 3)] if attribute(head.layer, "padding") == "valid" else []
    return (
        headline,
        site,
        code.fix("Resize the features before the last layer", changes, rebuild_if_made_earlier(scene)),
    )


def _other_steps(scene: Scene, head: Head, steps: int, wanted: int) -> Outcome:
    code, headline = scene.code, f"The model gives {steps} steps, but each label has {wanted}"
    repeats = [layer_site(code, head, layer) for layer in head.path if is_a(layer, "RepeatVector")]
    if repeats and repeats[-1] and (times := repeats[-1].argument("n", 0)):
        fix = code.fix(f"Repeat the vector {wanted} times", times.replace(str(wanted)), rebuild_if_made_earlier(scene))
        return headline, times, fix
    upsamples = any(is_a(layer, "UpSampling1D", "Conv1DTranspose") for layer in head.path)
    if not (upsamples and wanted <= steps < 2 * wanted):
        return headline, None, None
    crop = f"{code.spell('keras.layers.Cropping1D')}((0, {steps - wanted}))"
    return headline, None, _append(scene, head, "Crop the steps that padding added", crop)


def _unflatten(scene: Scene, head: Head, labels: Shape) -> Outcome:
    """A flat output for labels that are images, or several steps of several series."""
    code, size = scene.code, math.prod(label or 0 for label in labels)
    units = set_head(code, head, size, head.loss) if size and head.activation[1] != "softmax" else None
    if units is None or head.loss not in ("regression", "binary"):
        return _NONE
    headline = f"The model gives the flat {head.shape}, but each label is {labels}, which is {size} values"
    reshape = f"{code.spell('keras.layers.Reshape')}({labels})"
    fix = _append(scene, head, f"Give the output the shape {labels}", reshape, *units)
    return headline, layer_site(code, head, head.layer), fix


def _append(scene: Scene, head: Head, title: str, layer_code: str, *others: Change) -> Fix | None:
    site = layer_site(scene.code, head, head.path[-1]) if head.path and head.alone else None
    changes = put_after(site, layer_code) if site and not _is_in_a_loop(site) else []
    return scene.code.fix(title, others, changes, rebuild_if_made_earlier(scene)) if changes else None


def _is_in_a_loop(site: Site) -> bool:
    """Such a call makes several layers, unless the loop makes the whole model."""
    loop = next(
        (around for around in site.ancestors() if isinstance(around.node, ast.For | ast.While | ast.ListComp)), None
    )
    return loop is not None and not loop.calls("Sequential", "Model")
