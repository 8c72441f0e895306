"""Each set of data that the failed code gave a model, with the places where the user wrote it."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes import pipeline
from gpudoctor.probes.data import Column, columns, inputs_and_labels
from gpudoctor.probes.loaders import is_loader, samples_of
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KerasCall, calls_to_make
from gpudoctor.scene.methods import own_method
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_CONVERTERS = ("array", "asarray", "tensor", "as_tensor", "from_numpy", "Tensor", "FloatTensor", "LongTensor")
_CASTS = ("astype", "float", "long")


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    kind: Literal["arrays", "pipeline", "batches"]  # batches: a PyDataset, DataLoader, image iterator or generator
    x: Any
    inputs: list[Column]
    labels: list[Column]
    x_site: Site | None  # for a PyDataset or DataLoader, these two are the arrays that it was made from
    y_site: Site | None = None
    held_out: bool = False


def splits_of(scene: Scene) -> list[Split]:
    """The data of the failed `fit`, `evaluate` or `predict`, then its validation data; or that of `model(x)`."""
    code, call = scene.code, scene.call
    if call is None:
        sites = (call.argument("inputs", 0) for call in _model_calls(scene))
        passed = [_split_of(code, code.value(site), None, site, None) for site in sites]
        return [split for split in passed if split.inputs][:1]
    splits = [_main_split(code, call)]
    held_out, site = call.arguments.get("validation_data"), call.site_of("validation_data")
    if held_out is not None and type(held_out) in (tuple, list) and len(held_out) > 1:
        x_site, y_site = parts_of(code, site, 2)[:2]
        splits.append(_split_of(code, held_out[0], held_out[1], x_site, y_site, held_out=True))
    elif held_out is not None:
        splits.append(_split_of(code, held_out, None, site, None, held_out=True))
    return splits


def later_splits(scene: Scene) -> list[Split]:
    """The data that the rest of the failed cell gives to the same model."""
    failed = scene.call and scene.call.site
    model = failed and failed.receiver
    if not model:
        return []
    later = (call for call in calls_to_make(scene.code) if call.site != failed and call.receiver_text == model.text)
    return [_main_split(scene.code, call) for call in later]


def _main_split(code: Code, call: KerasCall) -> Split:
    return _split_of(code, call.x, call.y, call.site_of("x"), call.site_of("y"))


def _split_of(code: Code, x: Any, y: Any, x_site: Site | None, y_site: Site | None, held_out: bool = False) -> Split:
    prefix = "validation " if held_out else ""
    name = name_at(x_site, f"{prefix}x")
    if is_a(x, "Iterator") and attribute(x, "image_data_generator"):
        return Split(name, "batches", x, *_image_iterator(x, name), x_site, None, held_out)
    if is_a(x, "PyDataset", "Sequence", "generator") or is_loader(x):
        read = _loaded if is_loader(x) else _sliced
        inputs, inputs_site = read(code, x, x_site, name, part=0)
        labels, labels_site = read(code, x, x_site, name, part=1)
        return Split(name, "batches", x, inputs, labels, inputs_site, labels_site, held_out)
    inputs, labels = inputs_and_labels(x, y, name, name_at(y_site, f"{prefix}y"))
    if not inputs and shape_of(x) is not None:  # a symbolic tensor
        inputs = [Column(name, shape_of(x), "", None)]
    return Split(name, "pipeline" if pipeline.is_dataset(x) else "arrays", x, inputs, labels, x_site, y_site, held_out)


def _model_calls(scene: Scene) -> list[Site]:
    """The running calls of the form `model(x)`."""
    calls = scene.code.running_calls
    return [call for call in calls if scene.model is not None and scene.code.called(call) is scene.model]


def parts_of(code: Code, site: Site | None, least: int = 0) -> list[Site | None]:
    """The items of a tuple or list in the source, filled up with None."""
    origin = site and code.origin(site)
    parts: list[Site | None] = [*origin.items] if origin else []
    return parts + [None] * (least - len(parts))


def _image_iterator(batches: Any, name: str) -> tuple[list[Column], list[Column]]:
    own = vars(batches)
    if "x" in own:
        return columns(own["x"], name), columns(own.get("y"), name)
    inputs = [Column(name, (None, *own["image_shape"]), "float32", None)]
    if own.get("class_mode") == "categorical":
        return inputs, [Column(name, (None, len(own["class_indices"])), "float32", None)]
    return inputs, columns(own.get("classes") if own.get("class_mode") in ("binary", "sparse") else None, name)


def _loaded(code: Code, loader: Any, site: Site | None, name: str, part: int) -> tuple[list[Column], Site | None]:
    """The array that gives a `DataLoader` its inputs (part 0) or labels, and where it was passed."""
    samples = samples_of(loader)
    if samples is None:
        return [], None
    if not samples.tensors:
        whole, passed = _sliced(code, samples.dataset, site, f"{name}.dataset", part)
        return samples.taken_from(whole), passed
    if len(samples.tensors) <= part:
        return [], None
    makers = code.upstream(site, "TensorDataset") if site else []
    passed = makers[0].argument("", part) if len(makers) == 1 else None
    whole = columns(samples.tensors[part], name_at(passed and _before_conversion(passed), name))
    return samples.taken_from(whole), passed


def _before_conversion(site: Site) -> Site:
    """`y` in `torch.tensor(y).long()`."""
    inner = site.receiver if site.callee in _CASTS else site.argument("", 0) if site.callee in _CONVERTERS else None
    return _before_conversion(inner) if inner else site


def _sliced(code: Code, batches: Any, site: Site | None, name: str, part: int) -> tuple[list[Column], Site | None]:
    """The array of which `__getitem__` returns slices as its inputs (part 0) or labels, and where it was passed."""
    method = own_method(code, batches, "__getitem__")
    returned = parts_of(code, method.results[-1], 2)[part] if method and method.results else None
    while returned and (inner := _before_conversion(code.origin(returned))) != returned:
        returned = inner
    if returned is None or not isinstance(returned.node, ast.Subscript):
        return [], None
    member = returned.holder.attr
    array = vars(batches).get(member)
    if array is None:
        return [], None
    sources = code.upstream(site) if site else []
    passed = next((source for source in sources if code.value(source) is array), None)
    return columns(array, name_at(passed, f"{name}.{member}")), passed
