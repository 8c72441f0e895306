"""What a person or an assistant would need to know, for a failure that has no fix. It holds the user's code."""

from __future__ import annotations

import platform
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import shorten
from gpudoctor.probes import backends, pipeline
from gpudoctor.probes.data import Column, columns, values_of
from gpudoctor.probes.layers import children, input_shapes, kind_of, name_of, output_shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.scene.heads import heads_of
from gpudoctor.scene.scene import Scene

_DATA = ("ndarray", "DataFrame", "Series", "KerasTensor", "DatasetV2")
_LIBRARIES = ("tensorflow", "keras", "torch", "jax", "numpy", "pandas")
_MOST_VARIABLES = 20
_MOST_LAYERS = 30
_LONGEST_CODE = 4000


def details_of(diagnosis: Diagnosis, scene: Scene) -> str:
    sections = {
        "Error": _error(diagnosis),
        "Failing code": _code(scene),
        "Data": _data(scene),
        "Model": _model(scene),
        "Versions": _versions(),
    }
    written = []
    for title, lines in sections.items():
        with contained():
            body = "\n".join(lines)
            written += [f"{title}:\n{body}"] if body else []
    return "\n\n".join(written)


def _error(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.root_message:
        yield ": ".join(filter(None, [diagnosis.error_type, diagnosis.root_message]))
    if diagnosis.cause != "unknown":
        yield f"gpudoctor ({diagnosis.confidence}): {diagnosis.headline}"
    if diagnosis.failed_at:
        yield f"At {diagnosis.failed_at}: {diagnosis.failed_at.source.strip()}"


def _code(scene: Scene) -> Iterator[str]:
    """The statement that failed, after the functions and classes that were running."""
    for statement in sorted({site.statement for site in scene.code.stack}):
        yield shorten(statement.text, _LONGEST_CODE)


def _data(scene: Scene) -> Iterator[str]:
    variables = dict(reversed(scene.involved_data(*_DATA)))  # of two with one name, the innermost
    for name, value in islice(reversed(variables.items()), _MOST_VARIABLES):
        if pipeline.is_dataset(value):
            parts = (_typed_shape(leaf) for leaf in pipeline.leaves(value.element_spec))
            yield f"{name}: a pipeline of {', '.join(parts)}"
        else:
            held = [_holds(column, scene) for column in columns(value, name)] or [_typed_shape(value)]
            yield f"{name}: {type(value).__name__} {held[0]}"


def _typed_shape(value: Any) -> str:
    dtype = attribute(value, "dtype")
    return f"{shape_of(value)} {attribute(dtype, 'name', dtype)}"


def _holds(column: Column, scene: Scene) -> str:
    said = f"{column.shape} {column.dtype}"
    values = values_of(column, scene.budget) if column.dtype.startswith(("int", "uint", "float", "bool")) else None
    if values is None:
        return said
    said += f", from {values.lowest:.6g} to {values.highest:.6g}" if values.not_finite < values.total else ""
    said += f", {values.not_finite} NaN or infinite" if values.not_finite else ""
    return said if values.complete else f"{said} (in its first {values.total} values)"


def _model(scene: Scene) -> Iterator[str]:
    model = scene.model
    if model is None:
        return
    inputs = ", ".join(map(str, input_shapes(model))) or "not built"
    yield f"{kind_of(model)}, inputs: {inputs}"
    layers = children(model)
    for layer in layers[-_MOST_LAYERS:]:
        yield f"  {name_of(layer)} ({kind_of(layer)}) {output_shape(layer) or ''}".rstrip()
    if len(layers) > _MOST_LAYERS:
        yield f"  (the last {_MOST_LAYERS} of {len(layers)} layers)"
    yield from (f"loss: {head.loss_name}" for head in heads_of(scene) if head.loss_name)


def _versions() -> Iterator[str]:
    loaded = ((name, vars(sys.modules[name]).get("__version__")) for name in _LIBRARIES if name in sys.modules)
    backend = backends.active()
    yield from [] if backend.runs_tensorflow_ops else [f"Keras runs on {backend.title}."]
    yield ", ".join([f"Python {platform.python_version()}", *(f"{name} {found}" for name, found in loaded if found)])
