"""The user's generator or `py_function` raised, or gave the wrong structure."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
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
from gpudoctor.causes.data.python_callback.bodies import (
    as_declared_tuple,
    declare_fewer,
    declare_the_weight,
    find_fractional_length,
    labels_as_ids,
    plain_arguments,
    stop_at_the_end,
)
from gpudoctor.causes.data.python_callback.declared import as_tuples, wrong_dtype, wrong_shape
from gpudoctor.causes.data.python_callback.odd_images import find_odd_image
from gpudoctor.causes.data.python_callback.row_lookups import find_row_lookup
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import names, shorten
from gpudoctor.parse import Report
from gpudoctor.scene.callbacks import Callback, callbacks_of
from gpudoctor.scene.dtypes import dtype_name
from gpudoctor.scene.python_reads import EMPTY_IMAGE, opencv_files
from gpudoctor.source.site import Site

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
_NOT_PLAIN_PYTHON = ("EagerTensor", "Tensor is unhashable", "bytes", "KeyError: {np.bytes_(|}b", "{tf.|}Tensor")
_ABOUT_A_FILE = (
    "FileNotFoundError",
    "No such file or directory",
    "cannot identify image file",
    "image file is truncated",
)
_INNER_ERROR = re.compile(
    r"\b(?:[A-Z]\w{0,40}Error|error|Exception): (?!Graph execution|\w{0,40}Error|\{\{)[^\n]{1,300}"
)
_TUPLES = "Give tuples, not lists, nested like the model's data: `inputs, labels`, or `(a, b), labels`."
_DECLARE = "Make `output_signature` match the dtypes and shapes of `next(generator())`."
_TOUT = 'Make `Tout` list the dtypes that the function returns, or convert its results, as with `.astype("float32")`.'
_BY_HAND = (
    "Mend that error in your own function. Calling it outside TensorFlow, as in `next(generator())`, "
    "gives its traceback."
)


def _inner_error(report: Report) -> str:
    """The Python error, without the status that TensorFlow wraps it in."""
    errors = [
        found for found in _INNER_ERROR.findall(report.text) if not found.startswith(("Unknown", "InvalidArgument"))
    ]
    return shorten(errors[-1].partition(" [[")[0].replace("`", ""), 160) if errors else "an error"


def _says_raised(match: Match) -> str:
    return (
        f"Your Python code raised `{_inner_error(match.report)}` inside the pipeline, and TensorFlow only passes it on"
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
    raising = [(callback, site) for site in code.stack for callback in callbacks if callback.holds(site)]
    if raising:
        return _raised(scene, raising[0][0], code.stack[0])
    for callback in callbacks:
        if lines := [line for line in callback.failed_lines(scene) if callback.holds(line)]:
            return _raised(scene, callback, lines[0])
    functions = [callback for callback in callbacks if not callback.is_generator]
    generators = [callback for callback in callbacks if callback.is_generator]
    finding = None
    if shapes := report.find(_SHAPES):
        finding = wrong_shape(scene, generators, shapes.shape("given"), shapes.shape("declared"))
    elif functions and (types := report.find(_RETURNED) or report.find(_CONVERTED)):
        position = types.number("at") if "at" in types else None
        finding = wrong_dtype(scene, functions, position, dtype_name(types["given"]), dtype_name(types["declared"]))
    elif report.has(*_NESTING) and (
        changes := [change for callback in generators for change in as_tuples(code, callback)]
    ):
        first = next(callback for callback in generators if as_tuples(code, callback))
        headline = f"`{first.name}` gives a list where TensorFlow needs a tuple, as in `(a, b), y`"
        return Finding(
            headline,
            fixes=[code.fix("Give tuples and run again", changes, grade="exact")],
            set_in=first.results(code)[0].location,
        )
    elif report.has("generator yielded", "but expects", "must return a tuple"):
        suspect = (generators if report.has("generator", "__getitem__") else functions) or callbacks
        results = [
            f"`{callback.name}` gives `{shorten(result.text, 80)}`."
            for callback in suspect
            for result in callback.results(code)
        ]
        fix = as_declared_tuple(code, suspect[0]) or declare_the_weight(code, suspect[0])
        fix = fix or declare_fewer(code, suspect[0]) or labels_as_ids(scene, suspect[0])
        finding = Finding(evidence=results[:3], fixes=[fix], set_in=suspect[0].definition.location)
    return finding and replace(finding, fixes=[*finding.fixes, _by_hand(scene, (generators or callbacks)[0])])


def _not_callable(scene: Scene) -> Finding | None:
    call = scene.code.failing_call("from_generator")
    given = call and call.argument("generator", 0)
    made = given and scene.code.origin(given)
    if given is None or made is None:
        return None
    anew = made if isinstance(made.node, ast.Call | ast.GeneratorExp) and made.function == given.function else given
    return Finding(
        f"`from_generator` is given `{shorten(given.text, 60)}`, but it needs a function that starts the data anew",
        fixes=[scene.code.fix("Pass a function and run again", given.replace(f"lambda: {anew.text}"), grade="exact")],
        set_in=given.location,
    )


def _raised(scene: Scene, callback: Callback, line: Site) -> Finding | None:
    headline = f"`{callback.name}` raised `{_inner_error(scene.report)}`"
    evidence = [f"It failed at `{shorten(line.location.source, 120)}`; TensorFlow only passes the error on."]
    if lookup := find_row_lookup(scene, callback):
        return replace(lookup, headline=headline, fixes=[*lookup.fixes, _by_hand(scene, callback)])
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
        tables = [(part.text, table) for part in line.walk() if type(table := scene.code.value(part)) is dict]
        evidence += [
            f"`{name}` has the keys {names(key for key in table if type(key) in (str, int))}."
            for name, table in tables[:1]
        ]
    return Finding(headline, evidence, [fix, _by_hand(scene, callback)], line.location)


def _by_hand(scene: Scene, callback: Callback) -> Fix | None:
    code, wrapper, passed = scene.code, callback.wrapper, callback.passed
    if wrapper and callback.is_generator and not wrapper.function and not wrapper.argument("args", 3):
        given = wrapper.argument("generator", 0)
        elements = f"{given.operand}()" if given else None
    elif passed and not passed.function and callback.name.endswith("__getitem__"):
        elements = f"({passed.operand}[index] for index in range(len({passed.text})))"
    else:
        elements = code.origin(passed).text if passed and not passed.function else None
    if not elements:
        return None
    summary = f"(type(part).__name__, {code.spell('numpy.shape')}(part))"
    describe = f"{code.spell('tensorflow.nest.map_structure')}(lambda part: {summary}, element)"
    cell = (
        f"for number, element in zip(range(10_000), {elements}):\n    if number < 3:\n        print(number, {describe})"
    )
    return code.investigate(f"Run `{callback.name}` outside TensorFlow", cell, ["reads up to 10000 elements"])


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
