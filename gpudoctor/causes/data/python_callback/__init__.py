"""The user's generator or `py_function` raised, or gave the wrong structure."""

from __future__ import annotations

import ast
from dataclasses import replace
from types import GeneratorType
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import (
    HUNCH,
    LIKELY,
    POSSIBLE,
    PROOF,
    RULED_OUT,
    STRONG,
    Cause,
    Finding,
    Match,
    RuledOut,
    Sign,
)
from gpudoctor.causes.data.python_callback.bodies import find_fractional_length
from gpudoctor.causes.data.python_callback.by_hand import run_by_hand
from gpudoctor.causes.data.python_callback.declared import wrong_dtype, wrong_shape
from gpudoctor.causes.data.python_callback.odd_images import find_odd_image
from gpudoctor.causes.data.python_callback.raised import examine_raised, inner_error, raising_line
from gpudoctor.causes.data.python_callback.structures import lists_for_tuples, wrong_structure
from gpudoctor.core.wording import shorten
from gpudoctor.scene.callbacks import Callback, callbacks_of
from gpudoctor.scene.dtypes import dtype_name
from gpudoctor.scene.python_reads import EMPTY_IMAGE, opencv_files

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LISTS = "The generator returns a list where Keras 3 needs a tuple, as in `(a, b), y`"
_NO_TUPLE = "The generator does not return a tuple `(inputs, targets)`"
_SHAPES = "yielded an element of shape {given:shape} where an element of shape {declared:shape} was expected"
_RETURNED = "{at:int}-th value returned by {function} is {given}, but expects {declared}"
_CONVERTED = "Tensor conversion requested dtype {declared} for Tensor with dtype {given}"
_NO_WHOLE_NUMBER = "{float|numpy.float64} object cannot be interpreted as an integer"
_NESTING = (
    "found <class list>",
    "did not match the expected structure",
    "must return a tuple",
    "yielded an element of [",
)
_ABOUT_A_FILE = (
    "FileNotFoundError",
    "No such file or directory",
    "cannot identify image file",
    "image file is truncated",
)
_TUPLES = "Give tuples, not lists, nested like the model's data: `inputs, labels`, or `(a, b), labels`."
_DECLARE = "Make `output_signature` match the dtypes and shapes of `next(generator())`."
_TOUT = 'Make `Tout` list the dtypes that the function returns, or convert its results, as with `.astype("float32")`.'
_BY_HAND = (
    "Mend that error in your own function. Calling it outside TensorFlow, as in `next(generator())`, "
    "gives its traceback."
)


def _says_raised(match: Match) -> str:
    return (
        f"Your Python code raised `{inner_error(match.report)}` inside the pipeline, and TensorFlow only passes it on"
    )


def _is_raised_there(match: Match) -> bool:
    return not match.report.has(
        "{No registered|unsupported op|Detected unsupported operations|could not find callback}"
    )


def _is_the_result(match: Match) -> bool:
    return match.report.has("EagerPyFunc") and "self._convert(" in match.report.text


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    report, code = scene.report, scene.code
    if "unknown" in match and not code.calls("py_function", "numpy_function", "py_func", "from_generator"):
        return RULED_OUT
    if report.has("generator must be {a Python |}callable"):
        return _not_callable(scene)
    if report.has(_NO_WHOLE_NUMBER) and (length := find_fractional_length(scene)):
        return length
    callbacks = callbacks_of(scene)
    if not callbacks or report.has(*_ABOUT_A_FILE, EMPTY_IMAGE) or opencv_files(scene):
        return None
    if odd_image := find_odd_image(scene):
        return odd_image
    if raising := raising_line(scene, callbacks):
        return examine_raised(scene, *raising)
    return _examine_results(scene, callbacks)


def _examine_results(scene: Scene, callbacks: list[Callback]) -> Finding | None:
    """The callback ran to its end, and TensorFlow refused what it gave."""
    report = scene.report
    functions = [callback for callback in callbacks if not callback.is_generator]
    generators = [callback for callback in callbacks if callback.is_generator]
    finding = None
    if shapes := report.find(_SHAPES):
        finding = wrong_shape(scene, generators, shapes.shape("given"), shapes.shape("declared"))
    elif functions and (types := report.find(_RETURNED) or report.find(_CONVERTED)):
        position = types.number("at") if "at" in types else None
        finding = wrong_dtype(scene, functions, position, dtype_name(types["given"]), dtype_name(types["declared"]))
    elif report.has(*_NESTING) and (lists := lists_for_tuples(scene.code, generators)):
        return lists
    elif report.has("generator yielded", "but expects", "must return a tuple"):
        suspects = generators if report.has("generator", "__getitem__") else functions
        finding = wrong_structure(scene, suspects or callbacks)
    if finding is None:
        return None
    by_hand = run_by_hand(scene, generators[0] if generators else callbacks[0])
    return replace(finding, fixes=[*finding.fixes, by_hand])


def _not_callable(scene: Scene) -> Finding | None:
    call = scene.code.failing_call("from_generator")
    generator = call and call.argument("generator", 0)
    if generator is None:
        return None
    origin = scene.code.origin(generator)
    starts_it = isinstance(origin.node, ast.Call | ast.GeneratorExp) and origin.function == generator.function
    change = generator.replace(f"lambda: {origin.text if starts_it else generator.text}")
    title = "Pass a function and run again"
    if not starts_it and type(scene.code.value(generator)) is GeneratorType:
        once = f"gives data for one pass only, as `{generator.text}` does not start anew"
        fix = scene.code.fix(title, change, consequences=[once], grade="guess")
    else:
        fix = scene.code.fix(title, change, grade="exact")
    return Finding(
        f"`from_generator` is given `{shorten(generator.text, 60)}`, but it needs a function that starts the data anew",
        fixes=[fix],
        set_in=generator.location,
    )


CAUSE = Cause(
    id="data.python-callback",
    summary="A generator or `py_function` raised an error, or gave something other than it declares",
    explanation="TensorFlow calls this Python code from inside the graph, and wraps whatever goes wrong in it.",
    check="Call the generator or function by hand, as in `next(gen())`, and compare its result with what is declared.",
    remedies=[
        "Run the generator or function outside TensorFlow to get its own traceback.",
        "Make `output_signature` or `Tout` match what it gives. Use `None` for a dimension that varies.",
        "Return tuples, not lists: `(a, b), y`.",
    ],
    signs=[
        Sign(
            _SHAPES,
            PROOF,
            "The generator yields shape {given}, but {declared} is declared",
            advice=(
                "Yield elements of shape {declared}, or declare {given} in `output_signature`, with `None` for a size "
                "that varies."
            ),
        ),
        Sign(
            "generator yielded an element that did not match the expected structure",
            PROOF,
            "What the generator yields is not nested like its `output_signature`",
            advice=_TUPLES,
        ),
        Sign(
            "could not be converted to the expected type. The expected type was {declared}, but",
            PROOF,
            "The generator yields something that cannot become `{declared}`",
            advice=_DECLARE,
        ),
        Sign(
            "generator yielded an element", STRONG, "What the generator yields is not what is declared", advice=_DECLARE
        ),
        Sign(
            "output_signature must contain objects that are subclass of tf.TypeSpec but found <class list>",
            STRONG,
            _LISTS,
            advice=_TUPLES,
        ),
        Sign("output_signature must contain objects that are subclass of", STRONG),
        Sign(
            "generator must be {a Python |}callable",
            STRONG,
            "`from_generator` needs the function, not its result",
            advice="Pass the function itself, or `lambda: generator(arguments)`.",
        ),
        Sign("__getitem__() must return a tuple", STRONG, _NO_TUPLE, advice=_TUPLES),
        Sign("the generator must return a tuple", STRONG, _NO_TUPLE, advice=_TUPLES),
        Sign("Output of generator should be a tuple", STRONG, _NO_TUPLE, advice=_TUPLES),
        Sign("Data is expected to be in format x, (x,), (x, y)", POSSIBLE, _NO_TUPLE, advice=_TUPLES),
        Sign(
            _RETURNED,
            PROOF,
            "The Python function returns `{given}`, but `Tout` declares `{declared}`",
            advice=_TOUT,
        ),
        Sign(
            "returns {given:int} values, but expects to see {declared:int} values",
            PROOF,
            "The Python function returns {given} values, but `Tout` declares {declared}",
            advice=_TOUT,
        ),
        Sign("{node |Node: |node=|[[}{Eager|}PyFunc", LIKELY, _says_raised, when=_is_raised_there, advice=_BY_HAND),
        Sign("[Op:{Eager|}PyFunc", LIKELY, _says_raised, when=_is_raised_there, advice=_BY_HAND),
        Sign(
            "{|}Error:",
            LIKELY,
            _says_raised,
            when=lambda found: "generator_py_func" in found.report.text or found.report.ran_through("ops/script_ops"),
            advice=_BY_HAND,
        ),
        Sign(
            "{|}Error:",
            HUNCH,
            when=lambda found: found.report.ran_through(
                "py_dataset_adapter", "generator_data_adapter", "data_adapter", "__getitem__"
            ),
        ),
        Sign(
            _CONVERTED,
            PROOF,
            "The Python function returns `{given}`, but `Tout` declares `{declared}`",
            when=_is_the_result,
            advice=_TOUT,
        ),
        Sign("callback pyfunc_{number:int} is not found", LIKELY, "The Python function behind a `py_function` is gone"),
        Sign(
            "{The yielded element was|where an element of shape}",
            LIKELY,
            "What the generator yields is not what is declared",
            advice=_DECLARE,
        ),
        Sign(
            "-th value returned by pyfunc",
            STRONG,
            "The Python function does not return what `Tout` declares",
            advice=_TOUT,
            gives_way=True,
        ),
        Sign(
            "the corresponding arrays in each batch must have the same rank",
            STRONG,
            "The generator's batches differ in their number of axes",
        ),
        Sign(
            "{Unknown|Invalid argument|INVALID_ARGUMENT|UnknownError|InvalidArgumentError}: "
            "{exceptions.|}{Key|Index|Value|Type|Attribute|Assertion|Name}Error:",
            LIKELY,
            _says_raised,
            when=_is_raised_there,
            advice=_BY_HAND,
            gives_way=True,
        ),
        Sign(
            "{unknown=as_list() is not defined on an unknown TensorShape|length of shape with unknown rank}",
            STRONG,
            "A tensor has no known shape, which is what `py_function` and `numpy_function` return",
            when=lambda match: "decode_image" not in match.report.text,
            advice="Set each result's shape with `tf.ensure_shape`. Give `from_generator` an `output_signature`.",
            gives_way=True,
        ),
        Sign(_NO_WHOLE_NUMBER, HUNCH),
        Sign("Failed to run py callback pyfunc", LIKELY),
    ],
    examine=_examine,
)
