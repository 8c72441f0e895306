"""Give the interpreter, or the calibration, the dtype and shape that the model declares."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.export.tflite.converter import settings
from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.source.changes import Change, Rerun

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


def examine_feeding(scene: Scene) -> Finding | None:
    if scene.report.ran_through("_feed_tensors"):
        return _calibration(scene)
    call = scene.code.failing_call("set_tensor")
    return _interpreter_input(scene, call) if call else None


def _calibration(scene: Scene) -> Finding | None:
    code = scene.code
    assigned = settings(code, "representative_dataset")
    functions = [code.definition(function) for function in assigned]
    yielded = [result for function in functions if function and function.walk(ast.Yield) for result in function.results]
    sample = next(scene.locals_named("sample"), None)
    is_listed = type(sample) is list and len(sample) == 1
    batch = sample[0] if sample and is_listed else sample if shape_of(sample) else None
    models = [code.value(call.argument("model", 0)) for call in code.calls("from_keras_model")]
    given, wanted = shape_of(batch), input_shape(models[-1] if models else None)
    if not yielded or given is None or batch is None or (is_listed and not all(result.items for result in yielded)):
        return None
    is_float = "float" in batch.dtype.name
    if not is_float and not scene.report.has("expected type FLOAT32"):
        return None
    before, after = f"{code.spell('numpy.asarray')}(", ', "float32")'
    after += "[None]" if wanted and fits(given, wanted) else ""
    if is_listed:
        changes = [change for result in yielded for change in result.items[0].wrap(before, after)]
    else:
        changes = [change for result in yielded for change in result.wrap(f"[{before}", f"{after}]")]
    reruns = [Rerun(function.statement) for function in assigned if function.statement.status == "done"]
    return Finding(
        f"`representative_dataset` yields {batch.dtype.name} of shape {given}, and not a list of float32 batches",
        fixes=[code.fix("Yield a list with a float32 batch", changes, reruns)],
        set_in=yielded[0].location,
        probed=True,
    )


def _interpreter_input(scene: Scene, call: Site) -> Finding | None:
    code, site, index = scene.code, call.argument("value", 1), call.argument("tensor_index", 0)
    interpreter = code.value(call.receiver)
    value, number = next(scene.locals_named("value"), None), next(scene.locals_named("tensor_index"), None)
    given = shape_of(value)
    if not (site and index and call.receiver and given and value is not None and is_a(interpreter, "Interpreter")):
        return None
    details = next((entry for entry in interpreter.get_input_details() if entry["index"] == number), None)
    if details is None:
        return None
    wanted, dtype = tuple(details["shape"].tolist()), details["dtype"].__name__
    headline = f"The interpreter takes {dtype} of shape {wanted}, and is given {value.dtype.name} of shape {given}"
    preparation, changes = [], _cast(scene, site, value, details, "[None]" if (1, *given) == wanted else "")
    if given[1:] == wanted[1:] and given[0] != wanted[0] and details["shape_signature"][0] == -1:
        preparation.append(f"{call.receiver.text}.resize_tensor_input({index.text}, {site.operand}.shape)")
    elif wanted not in (given, (1, *given)):
        changes = None
    is_allocated = any(code.value(each.receiver) is interpreter for each in code.calls_anywhere("allocate_tensors"))
    if preparation or scene.report.has("Tensor is unallocated") or not is_allocated:
        preparation.append(f"{call.receiver.text}.allocate_tensors()")
    if changes is not None and preparation:
        changes.insert(0, call.precede("\n".join(preparation)))
    return Finding(
        "" if scene.report.has("Tensor is unallocated") else headline,
        fixes=[code.fix("Give the interpreter what it declares", changes)],
        set_in=site.location,
        probed=True,
    )


def _cast(scene: Scene, site: Site, value: Any, details: dict[str, Any], new_axis: str) -> list[Change] | None:
    """None for a quantized input: its outputs would have to be scaled back too, and only the user knows where."""
    dtype = details["dtype"].__name__
    if value.dtype.name == dtype and not new_axis:
        return []
    loses_values = "float" in value.dtype.name and "float" not in dtype
    if value.dtype.name != dtype and (details["quantization"][0] or loses_values):
        return None
    return site.wrap(f"{scene.code.spell('numpy.asarray')}(", f', "{dtype}"){new_axis}')
