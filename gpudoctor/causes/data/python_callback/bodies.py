"""Changes to the body of a generator or `py_function`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.diagnosis import Fix
from gpudoctor.repair.code import Code
from gpudoctor.scene.batch_sources import batch_sources
from gpudoctor.scene.callbacks import Callback, argument_specs
from gpudoctor.scene.methods import method_of
from gpudoctor.source.changes import Change

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def plain_arguments(scene: Scene, callback: Callback) -> list[Change]:
    """Turn the tensors and bytes that TensorFlow passes into the values that the function expects."""
    definition = callback.definition
    if not definition.defines or callback.wrapper is None:
        return []
    changes: list[Change] = []
    lines = []
    for name, (dtype, rank) in zip(definition.parameters, argument_specs(scene, callback), strict=False):
        if dtype == "string" and any(name in call.text for call in definition.calls("decode", "as_str")):
            continue
        unwrapped = [call for call in definition.calls("numpy") if call.receiver and call.receiver.name == name]
        if not unwrapped:
            lines.append(_unwrapping(scene, callback.wrapper.callee, name, dtype, rank))
        elif dtype == "string" and not rank:
            changes += wrap_each(unwrapped, "", ".decode()")
    if any(lines):
        changes.append(definition.first_statement.precede("\n".join(filter(None, lines))))
    return changes


def _unwrapping(scene: Scene, wrapper: str, name: str, dtype: str, rank: int | None) -> str:
    """The statement that gives a parameter its plain value, if it needs one."""
    is_a_tensor = wrapper == "py_function"
    value = f"{name}.numpy()" if is_a_tensor else name
    if dtype == "string":
        return f"{name} = [text.decode() for text in {value}]" if rank else f"{name} = {value}.decode()"
    return f"{name} = {value}" if is_a_tensor and scene.report.has("EagerTensor", "Tensor is unhashable") else ""


def stop_at_the_end(code: Code, callback: Callback) -> Fix | None:
    """`__len__` rounds up, but `__getitem__` always reads a whole batch."""
    definition = callback.definition
    method = definition.parent and definition.parent.method("__len__")
    lengths = method.calls("len") if method else []
    stops = [stop for call in definition.calls("range", "arange") if (stop := call.argument("", 1))]
    if len(stops) != 1 or len(lengths) != 1 or definition.calls("empty", "zeros"):  # those would keep unfilled rows
        return None
    return code.fix("End the last batch with the data", stops[0].wrap("min(", f", {lengths[0].text})"))


def find_fractional_length(scene: Scene) -> Finding | None:
    """`np.ceil` and `/` give a float, which `len` refuses."""
    code = scene.code
    for source in batch_sources(scene):
        method = method_of(code, source, "__len__")
        result = code.origin(method.results[0]) if method and len(method.results) == 1 else None
        if result is None or method is None or method.parent is None:
            continue
        is_rounded = result.callee in ("ceil", "floor") and not result.text.startswith("math.")
        if not is_rounded and not isinstance(getattr(result.node, "op", None), ast.Div):
            continue
        needs_whole_batches = bool(method.parent.calls("empty", "zeros", "range"))
        rounding = "int" if is_rounded or needs_whole_batches else code.spell("math.ceil")
        dropped = ["leaves out a last batch that is not full"] if needs_whole_batches and not is_rounded else []
        fix = code.fix("Return a whole number", result.wrap(f"{rounding}(", ")"), consequences=dropped)
        return Finding(f"`{method.title}` returns a float, not a whole number", fixes=[fix], set_in=result.location)
    return None
