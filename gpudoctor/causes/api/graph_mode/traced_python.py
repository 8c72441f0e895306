"""Find the user's function that needed a value or a size while it was traced, and offer the ways around that."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.graph_mode.eager import mapping_eagerly, run_eagerly, running_decorators
from gpudoctor.causes.api.graph_mode.tensor_ops import (
    choosing_elementwise,
    leaves_tensorflow,
    run_time_sizes,
    translated,
)
from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import shorten
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.parse.exception import message_of
from gpudoctor.probes import backends
from gpudoctor.repair.code import Code
from gpudoctor.scene.callbacks import callbacks_of
from gpudoctor.scene.heads import compiled_functions
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

NO_SCALAR = "condition of {if statement|while loop} expected to be tf.bool scalar"
BATCH_CONDITIONS = (
    "Boolean value of Tensor with more than one value is ambiguous",
    "Error when computing loss…The truth value of an array with more than one element is ambiguous",
)


def traced_python(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    if not code.stack or "Keras" in match.text:
        return None
    line = code.stack[0]
    if any(not callback.is_generator and callback.holds(line) for callback in callbacks_of(scene)):
        return None  # a `py_function` is given real values
    mapped = code.failing_call("map") if scene.report.ran_through("dataset_ops") else None
    function = line.function
    if function is None and mapped:
        function = code.definition(mapped.argument("map_func", 0) or mapped)
    tracer = _tracer(scene, mapped)
    if function is None or tracer is None:
        return None
    if re.search("None|len is not|partially known|unknown Dimension", match.text):
        return _needs_a_size(code, function, tracer)
    return _needs_a_value(scene, match, function, mapped, tracer)


def _tracer(scene: Scene, mapped: Site | None) -> str | None:
    """What was tracing the failed line, as the card calls it."""
    if mapped:
        return "`Dataset.map`"
    if scene.call:
        return f"`{scene.call.method}`"
    if running_decorators(scene.code):
        return "TensorFlow"
    return backends.active().title if scene.report.layer else None


def _subject(function: Site) -> str:
    return f"`{function.defines}`" if function.defines else "A lambda"


def _needs_a_size(code: Code, function: Site, tracer: str) -> Finding | None:
    changes = run_time_sizes(code, function)
    if not changes:
        return None
    headline = f"{_subject(function)} needs a size that is unknown while {tracer} traces it"
    fix = code.fix("Read the size at run time, with `tf.shape`", changes, grade="exact")
    return Finding(headline, fixes=[fix], set_in=code.stack[0].location)


def _needs_a_value(scene: Scene, match: Match, function: Site, mapped: Site | None, tracer: str) -> Finding:
    line = scene.code.stack[0]
    messages = " ".join([match.text, *map(message_of, scene.hidden_errors)])
    is_numpy = bool(re.search("numpy|convert a symbolic|axis", messages))
    if scene.report.has(*BATCH_CONDITIONS):
        problem = "has an `if` on a whole batch of values"
    elif is_numpy and re.search("requires grad|axis", match.text):
        problem = "gives a tensor to NumPy, which cannot keep its gradient"
    else:
        problem = f"needs a tensor's value, but {tracer} calls it with symbolic tensors, which have none"
    return Finding(
        f"{_subject(function)} {problem}",
        [f"It fails at `{shorten(line.text.splitlines()[0], 100)}`."],
        _fixes(scene, function, mapped, is_numpy),
        set_in=line.location,
    )


def _fixes(scene: Scene, function: Site, mapped: Site | None, is_numpy: bool) -> list[Fix | None]:
    code = scene.code
    is_a_batch = scene.report.has(NO_SCALAR + ", got …dtype=bool", *BATCH_CONDITIONS)
    if changes := choosing_elementwise(code, code.stack[0], is_a_batch):
        return [code.fix(f"Choose for each value, with `{spell_op(code, 'where')}`", changes, grade="exact")]
    if mapped:
        return [mapping_eagerly(code, mapped)]
    if not is_numpy:
        return [run_eagerly(scene)]
    if _needs_gradients(code, function):  # NumPy would cut them, also on real values
        return [_without_numpy(scene, function)]
    return [_without_numpy(scene, function), run_eagerly(scene)]


def _without_numpy(scene: Scene, function: Site) -> Fix | None:
    """Translate the function, and the model's other losses and metrics that would fail next."""
    code = scene.code
    compiled = compiled_functions(code, scene.model) if scene.call else []
    others = [other for other in compiled if other != function and leaves_tensorflow(code, other)]
    translations = [translated(code, definition) for definition in (function, *others)]
    ops = "TensorFlow's ops" if backends.active().runs_tensorflow_ops else "Keras' ops"
    return code.fix(f"Use {ops} in place of NumPy's", *translations) if all(translations) else None


def _needs_gradients(code: Code, function: Site) -> bool:
    """Whether it is a layer's `call`, or part of a loss."""
    if function.defines in ("call", "__call__") or "loss" in function.defines:
        return True
    losses = filter(None, (call.argument("loss", 1) for call in code.calls("compile")))
    return any(part.statement is function.statement for loss in losses for part in code.upstream(loss))
