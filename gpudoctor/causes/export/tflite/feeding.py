"""Give the interpreter, or the calibration, the dtype and shape that the model declares."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.export.tflite.converter import settings
from gpudoctor.core.objects import is_a
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.source.changes import Change, Rerun

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_UNALLOCATED = "Tensor is unallocated"


def examine_feeding(scene: Scene) -> Finding | None:
    if scene.report.ran_through("_feed_tensors"):
        return _calibration(scene)
    call = scene.code.failing_call("set_tensor")
    return _interpreter_input(scene, call) if call else None


def _calibration(scene: Scene) -> Finding | None:
    """`representative_dataset` must yield a list that holds a float32 batch."""
    code = scene.code
    assigned = settings(code, "representative_dataset")
    yielded = _yielded_by(code, assigned)
    sample: Any = next(scene.locals_named("sample"), None)
    is_listed = type(sample) is list and len(sample) == 1
    batch = sample[0] if is_listed else sample
    shape = shape_of(batch)
    if not yielded or shape is None or not (is_listed or shape):
        return None
    if is_listed and not all(result.items for result in yielded):
        return None
    if "float" not in batch.dtype.name and not scene.report.has("expected type FLOAT32"):
        return None
    changes = _as_batches(code, yielded, shape, is_listed)
    reruns = [Rerun(function.statement) for function in assigned if function.statement.status == "done"]
    return Finding(
        f"`representative_dataset` yields {batch.dtype.name} of shape {shape}, and not a list of float32 batches",
        fixes=[code.fix("Yield a list with a float32 batch", changes, reruns)],
        set_in=yielded[0].location,
        probed=True,
    )


def _yielded_by(code: Code, functions: list[Site]) -> list[Site]:
    definitions = filter(None, map(code.definition, functions))
    return [result for definition in definitions if definition.walk(ast.Yield) for result in definition.results]


def _as_batches(code: Code, yielded: list[Site], shape: Shape, is_listed: bool) -> list[Change]:
    """Make each value float32, and give it the batch axis and the list that it lacks."""
    models = [code.value(call.argument("model", 0)) for call in code.calls("from_keras_model")]
    sample_shape = input_shape(models[-1] if models else None)
    before, after = f"{code.spell('numpy.asarray')}(", ', "float32")'
    if sample_shape and fits(shape, sample_shape):
        after += "[None]"
    if is_listed:
        return [change for result in yielded for change in result.items[0].wrap(before, after)]
    return [change for result in yielded for change in result.wrap(f"[{before}", f"{after}]")]


def _interpreter_input(scene: Scene, call: Site) -> Finding | None:
    code, site = scene.code, call.argument("value", 1)
    interpreter = code.value(call.receiver)
    value: Any = next(scene.locals_named("value"), None)
    shape = shape_of(value)
    if not (site and shape and call.argument("tensor_index", 0) and is_a(interpreter, "Interpreter")):
        return None
    index = next(scene.locals_named("tensor_index"), None)
    details = next((entry for entry in interpreter.get_input_details() if entry["index"] == index), None)
    if details is None:
        return None
    wanted, dtype = tuple(details["shape"].tolist()), details["dtype"].__name__
    headline = f"The interpreter takes {dtype} of shape {wanted}, and is given {value.dtype.name} of shape {shape}"
    changes = _cast(scene, site, value, details, "[None]" if (1, *shape) == wanted else "")
    must_resize = shape[1:] == wanted[1:] and shape[0] != wanted[0] and details["shape_signature"][0] == -1
    if changes is not None and (must_resize or wanted in (shape, (1, *shape))):
        changes = [*_prepared(scene, call, site, must_resize), *changes]
    else:
        changes = None
    return Finding(
        "" if scene.report.has(_UNALLOCATED) else headline,
        fixes=[code.fix("Give the interpreter what it declares", changes)],
        set_in=site.location,
        probed=True,
    )


def _prepared(scene: Scene, call: Site, value: Site, must_resize: bool) -> list[Change]:
    """Resize the interpreter's input and allocate its tensors before a `set_tensor`, as far as it needs that."""
    code, receiver, index = scene.code, call.func.holder, call.argument("tensor_index", 0)
    allocation = f"{receiver.text}.allocate_tensors()"
    if must_resize and index:
        return [call.precede(f"{receiver.text}.resize_tensor_input({index.text}, {value.operand}.shape)\n{allocation}")]
    interpreter = code.value(receiver)
    is_allocated = any(code.value(other.receiver) is interpreter for other in code.calls_anywhere("allocate_tensors"))
    return [] if is_allocated and not scene.report.has(_UNALLOCATED) else [call.precede(allocation)]


def _cast(scene: Scene, site: Site, value: Any, details: dict[str, Any], new_axis: str) -> list[Change] | None:
    """Give a value the input's dtype and a batch axis. None where the cast would change what it means.

    A quantized model's outputs would have to be scaled back too, and only the user knows where.
    """
    dtype = details["dtype"].__name__
    if value.dtype.name == dtype and not new_axis:
        return []
    loses_values = "float" in value.dtype.name and "float" not in dtype
    if value.dtype.name != dtype and (details["quantization"][0] or loses_values):
        return None
    return site.wrap(f"{scene.code.spell('numpy.asarray')}(", f', "{dtype}"){new_axis}')
