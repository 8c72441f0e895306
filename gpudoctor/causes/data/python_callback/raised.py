"""A generator or `py_function` raised an error, which TensorFlow only passes on."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.python_callback.bodies import plain_arguments, stop_at_the_end
from gpudoctor.causes.data.python_callback.by_hand import run_by_hand
from gpudoctor.causes.data.python_callback.row_lookups import find_row_lookup
from gpudoctor.core.wording import names, shorten

if TYPE_CHECKING:
    from gpudoctor.parse import Report
    from gpudoctor.scene.callbacks import Callback
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_NOT_PLAIN_PYTHON = ("EagerTensor", "Tensor is unhashable", "bytes", "KeyError: {np.bytes_(|}b", "{tf.|}Tensor")
_INNER_ERROR = re.compile(
    r"\b(?:[A-Z]\w{0,40}Error|error|Exception): (?!Graph execution|\w{0,40}Error|\{\{)[^\n]{1,300}"
)


def inner_error(report: Report) -> str:
    """The Python error, without the status that TensorFlow wraps it in."""
    statuses = ("Unknown", "InvalidArgument")
    errors = [error for error in _INNER_ERROR.findall(report.text) if not error.startswith(statuses)]
    return shorten(errors[-1].partition(" [[")[0].replace("`", ""), 160) if errors else "an error"


def raising_line(scene: Scene, callbacks: list[Callback]) -> tuple[Callback, Site] | None:
    """The callback that was running, and the line that failed: from the stack, or else as the error quotes it."""
    stack = scene.code.stack
    if running := next((callback for line in stack for callback in callbacks if callback.holds(line)), None):
        return running, stack[0]
    quoted = ((callback, line) for callback in callbacks for line in callback.failed_lines(scene))
    return next(((callback, line) for callback, line in quoted if callback.holds(line)), None)


def examine_raised(scene: Scene, callback: Callback, line: Site) -> Finding | None:
    headline = f"`{callback.name}` raised `{inner_error(scene.report)}`"
    evidence = [f"It failed at `{shorten(line.location.source, 120)}`; TensorFlow only passes the error on."]
    if lookup := find_row_lookup(scene, callback):
        return replace(lookup, headline=headline, fixes=[*lookup.fixes, run_by_hand(scene, callback)])
    if not scene.report.from_tensorflow:  # the user has called it, and has its own traceback
        return None
    fix = None
    if scene.report.has(*_NOT_PLAIN_PYTHON) and (changes := plain_arguments(scene, callback)):
        is_eager = callback.wrapper and callback.wrapper.callee == "py_function"
        evidence.append(f"TensorFlow passes it {'tensors' if is_eager else 'bytes'}, not `str` and numbers.")
        fix = scene.code.fix("Turn the arguments into Python values and run again", changes)
    elif scene.report.has("IndexError") and callback.name.endswith("__getitem__"):
        fix = stop_at_the_end(scene.code, callback)
    elif scene.report.has("KeyError"):
        evidence.append(_keys_of_the_dict(scene, line))
    return Finding(headline, evidence, [fix, run_by_hand(scene, callback)], line.location)


def _keys_of_the_dict(scene: Scene, line: Site) -> str:
    for part in line.walk():
        if type(table := scene.code.value(part)) is dict:
            return f"`{part.text}` has the keys {names(key for key in table if type(key) in (str, int))}."
    return ""
