"""Fixes that give the elements of a batch one shape."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.padding import as_padded_batch, padding_would_change_results, pads_at_the_start
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import is_a
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.element_shapes import Batching
from gpudoctor.probes.layers import all_layers, input_shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def size_wanted(scene: Scene, batching: Batching) -> Shape | None:
    """The height and width that the model, or a later step, asks for."""
    resizing = next((layer for layer in all_layers(*scene.models) if is_a(layer, "Resizing")), None)
    later = [shape_of(leaf) for leaf in pipeline.leaves(batching.dataset.element_spec)][batching.leaf :]
    declared = (input_shape(scene.model), (later[0] or ())[1:] if later else None)
    known = [shape[:2] for shape in declared if shape and len(shape) == 3 and all(shape[:2])]
    return known[0] if known else (resizing.height, resizing.width) if resizing else None


def resize(scene: Scene, batching: Batching, sites: list[Site], size: Shape, channels: int | None) -> list[Change]:
    tf = scene.code.spell("tensorflow")

    def resized(index: int, name: str, spec: Any) -> str:
        shape = shape_of(spec)
        if index != batching.leaf and (shape is None or len(shape) != 3 or all(shape[:2])):
            return name
        image = name if shape else f"{tf}.ensure_shape({name}, (None, None, {channels}))"
        if index != batching.leaf:
            return f'{tf}.image.resize({image}, {size}, method="nearest")'  # a mask keeps its classes
        image = f"{tf}.image.resize({image}, {size})"
        return image if spec.dtype.is_floating else f"{tf}.cast({tf}.round({image}), {tf}.{spec.dtype.name})"

    return _map_before(batching, sites, resized)


def pad(scene: Scene, batching: Batching, sites: list[Site], longest: int, rank: int) -> Fix | None:
    code = scene.code
    length = (input_shape(scene.model) or (None,))[0] if batching.leaf == 0 else None
    if not length and padding_would_change_results(scene):
        return _one_at_a_time(scene, sites)
    changes: list[Change | None] = [change for site in sites for change in as_padded_batch(site)]
    consequences = ["pads shorter sequences with zeros at the end"]
    shapes = _padded_shapes(batching, length, rank)
    if length or shape_of(batching.specs[batching.leaf]) is None:
        changes += _set_padded_shapes(batching, sites, shapes) or [None]
    if length and longest > length:
        changes += _cut(batching, sites, shapes, length) or [None]
        consequences.append(f"cuts sequences of up to {longest} steps to the {length} that the model takes")
    grade: Grade = "likely"
    if pads_at_the_start(code):
        consequences.append("pads on the other side than `pad_sequences` does in this notebook")
        grade = "guess"
    return code.fix("Pad each batch and run again", changes, consequences=consequences, grade=grade)


def _one_at_a_time(scene: Scene, sites: list[Site]) -> Fix | None:
    sizes = (site.argument("batch_size", 0) for site in sites)
    changes = [size.replace("1") if size else None for size in sizes]
    return scene.code.fix("Pass one sequence at a time, and run again", changes, consequences=["runs more slowly"])


def _padded_shapes(batching: Batching, length: int | None, rank: int) -> list[Shape | None]:
    """The shape of each component, with `length` for the uneven one and for each other whose length is open."""
    declared = [shape_of(spec) for spec in batching.specs]
    shapes = [(length, *shape[1:]) if shape and shape[0] is None else shape for shape in declared]
    uneven = declared[batching.leaf] or (None,) * rank
    shapes[batching.leaf] = (length, *uneven[1:])
    return shapes


def _set_padded_shapes(batching: Batching, sites: list[Site], shapes: list[Shape | None]) -> list[Change]:
    if None in shapes or any(site.argument("", 1) for site in sites):
        return []
    written = _nested(batching.source.element_spec, [str(list(shape or ())) for shape in shapes])
    return [site.set_argument("padded_shapes", written) for site in sites]


def _cut(batching: Batching, sites: list[Site], shapes: list[Shape | None], length: int) -> list[Change]:
    def shortened(index: int, name: str, spec: Any) -> str:
        return f"{name}[:{length}]" if (shapes[index] or ())[:1] == (length,) else name

    return _map_before(batching, sites, shortened)


def _map_before(batching: Batching, sites: list[Site], changed: Callable[[int, str, Any], str]) -> list[Change]:
    """Put a `map` before each batch call. `changed(index, name, spec)` gives the expression for one component."""
    structure, specs = batching.source.element_spec, batching.specs
    parts = structure if type(structure) is tuple else (structure,)
    parameters = ["x", "y", "weight"][: len(parts)] if len(parts) <= 3 else [f"x{index}" for index in range(len(parts))]
    paths = [
        path for name, part in zip(parameters, parts, strict=True) for path, _ in pipeline.leaves_with_code(part, name)
    ]
    body = _nested(structure, [changed(index, *pair) for index, pair in enumerate(zip(paths, specs, strict=True))])
    step = f".map(lambda {', '.join(parameters)}: {body})"
    return wrap_each((site.receiver for site in sites), "", step)


def _nested(structure: Any, texts: list[str]) -> str:
    """Code for the structure, with the texts, which this uses up, as its leaves."""
    if isinstance(structure, dict):
        return "{" + ", ".join(f"{key!r}: {_nested(structure[key], texts)}" for key in sorted(structure)) + "}"
    if isinstance(structure, tuple):
        return "(" + ", ".join(_nested(part, texts) for part in structure) + ("," if len(structure) == 1 else "") + ")"
    return texts.pop(0)
