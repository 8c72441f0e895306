"""Dtypes disagree inside an op."""

from __future__ import annotations

import re

from gpudoctor.causes.cause import LIKELY, POSSIBLE, STRONG, Cause, Match, Sign
from gpudoctor.causes.model.dtype.examine import examine_dtypes
from gpudoctor.scene.dtypes import dtype_name

_DTYPE_NAME = re.compile(r"\b(?:b?float\d*|half|double|u?int\d+|complex\d+)\b")
_AS_FLOATS = 'Cast the input with `tf.cast(x, "float32")`, or `x.astype("float32")` for an array.'
_MIXED_CONSTANT = (
    'Give the Python value the tensor\'s dtype. If it is a fraction, cast the tensor with `tf.cast(x, "float32")`.'
)
_ALIKE = "Cast the operands to one dtype with `tf.cast`: integers to floats, and `float64` to `float32`."


def _dtype(match: Match, field: str) -> str:
    return dtype_name(match[field])


def _op(match: Match) -> str:
    return f"`{match.report.op}`" if match.report.op else "An op"


def _says_mixed(match: Match) -> str:
    return f"{_op(match)} is given `{_dtype(match, 'one')}` and `{_dtype(match, 'other')}`, and needs them alike"


def _says_wanted(match: Match) -> str:
    return f"{_op(match)} is given `{_dtype(match, 'other')}` where it needs `{_dtype(match, 'one')}`"


def _says_refused(match: Match) -> str:
    return f"{_op(match)} does not take `{_dtype(match, 'refused')}`"


def _says_constant(match: Match) -> str:
    return f"A Python value of another type meets a tensor of `{_dtype(match, 'one')}`"


def _cast_to_the_wanted(match: Match) -> str:
    wanted, given = _dtype(match, "one"), _dtype(match, "other")
    if "string" in (wanted, given):
        return ""
    if "float" in given and "float" not in wanted:  # casting that way would cut off the fractions
        return _cast_to_match(match)
    return f'Cast the `{given}` value with `tf.cast(x, "{wanted}")`, or `x.astype("{wanted}")` for an array.'


def _cast_to_match(match: Match) -> str:
    both = [_dtype(match, "one"), _dtype(match, "other")]
    if "string" in both:
        return ""
    if "float32" in both and {"float16", "bfloat16"} & set(both):
        return "Under mixed precision, cast the other operand to the layer's dtype: `tf.cast(value, x.dtype)`."
    odd, target = sorted(both, key=lambda dtype: ("float" in dtype, dtype == "float32", dtype == "int64"))
    return f'Cast the `{odd}` operand with `tf.cast(x, "{target}")`. In a loss, use `tf.cast(y_true, y_pred.dtype)`.'


def _cast_the_refused(match: Match) -> str:
    allowed = match.report.find("allowed values: {first}")
    if allowed and allowed["first"].startswith("int") and "float" in _dtype(match, "refused"):
        return 'Make it an integer: divide with `//`, or use `tf.cast(x, "int32")`.'
    return "" if _dtype(match, "refused") == "string" else _AS_FLOATS


def _differ(match: Match) -> bool:
    return match["one"] != match["other"]


_NAMES = "bool|string|uint8|int8|int16|int32|int64|float16|bfloat16|float32|float64"
_ONE, _OTHER = f"{{one={_NAMES}}}", f"{{other={_NAMES}}}"
_FLOATS_ONLY = "A layer or an op that works on floats is given another dtype"


def _contrasts_two_dtypes(match: Match) -> bool:
    """Kernels word this in many ways, but nearly all name both dtypes and set one against the other."""
    message = match.passage.message[:400]
    if "Tensor(" in message or "<tf." in message or not re.search(r"\b(?:but|expected|got|mismatch)\b", message, re.I):
        return False
    return len(set(_DTYPE_NAME.findall(message))) == 2


CAUSE = Cause(
    id="model.dtype",
    summary="The dtypes of an op's inputs disagree",
    explanation="TensorFlow never converts a tensor's dtype by itself. NumPy makes float64 and int64; Keras, float32.",
    check="Print the `dtype` of each operand on the failing line.",
    remedies=[
        "Cast the odd operand with `tf.cast(x, tf.float32)`. Cast integers to floats, and never floats to integers.",
        'Convert the data once, at its source: `X.astype("float32")`.',
        "In a custom loss, start with `y_true = tf.cast(y_true, y_pred.dtype)`.",
        "Under mixed precision, cast constants to the dtype of the layer's input.",
    ],
    signs=[
        Sign(
            "Op has type {other} that does not match type {one} of argument", STRONG, _says_mixed, advice=_cast_to_match
        ),
        Sign(
            "Op has type {other} that does not match expected type of {one}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign("was expected to be a {one} tensor but is a {other} tensor", STRONG, _says_mixed, advice=_cast_to_match),
        Sign("x and y must have the same dtype, got {one} != {other}", STRONG, _says_mixed, advice=_cast_to_match),
        Sign(
            "Tensor conversion requested dtype {one} for Tensor with dtype {other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Incompatible type conversion requested to type {one} for {variable|tf.Variable|tensor} of type {other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Op have types [{types:text}] that {dont all|do not} match",
            STRONG,
            "Tensors of {types} are joined, and must be alike",
            advice=_ALIKE,
        ),
        Sign("has DataType {refused} not in list of allowed values", STRONG, _says_refused, advice=_cast_the_refused),
        Sign(
            "Value for attr {attribute} of {refused} is not in the list of allowed values",
            STRONG,
            _says_refused,
            advice=_cast_the_refused,
        ),
        Sign(
            "DataType {refused} for attr {attribute} not in list of allowed values",
            STRONG,
            _says_refused,
            advice=_cast_the_refused,
        ),
        Sign("to EagerTensor of dtype {one}", STRONG, _says_constant, advice=_MIXED_CONSTANT),
        Sign(
            "Cannot convert provided value to EagerTensor. Provided value: … Requested dtype: {one}",
            STRONG,
            _says_constant,
            advice=_MIXED_CONSTANT,
        ),
        Sign(f"Expected {_ONE} passed to parameter", LIKELY, _says_constant, advice=_MIXED_CONSTANT),
        Sign(
            f"TypeError: Expected {_ONE}, {{but |}}got … of type {{float|int|bool}}",
            LIKELY,
            _says_constant,
            advice=_MIXED_CONSTANT,
        ),
        Sign(
            "was passed {other} from {node} incompatible with expected {one}",
            LIKELY,
            _says_wanted,
            when=lambda found: not found["one"].endswith(("_ref", "resource")),
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Cast {one=float|double|int32|int64} to string is not supported",
            STRONG,
            "The model expects text, and is given numbers",
            advice="Pass the raw strings: this model turns text into numbers by itself.",
        ),
        Sign("dtype={other}) have different types", LIKELY, "The branches of a condition give different dtypes"),
        Sign(
            "has dtype {one} in the {main|TRUE} branch, but dtype {other} in the",
            STRONG,
            "The branches of an `if` give `{one}` and `{other}`",
            advice=_cast_to_match,
        ),
        Sign(
            "has dtype {one} before the loop, but dtype {other} after one iteration",
            STRONG,
            "A loop turns a variable from `{one}` into `{other}`",
            advice=_cast_to_match,
        ),
        Sign(
            "Can not cast TensorSpec(…dtype=tf.{other},…) to TensorSpec(…dtype=tf.{one},",
            STRONG,
            _says_wanted,
            when=_differ,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Trying to {read|assign} variable with wrong dtype. Expected {one} got {other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Data type mismatch at component {at:int}: expected {one} but got {other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign("Type mismatch: actual {other} vs. expect {one}", STRONG, _says_wanted, advice=_cast_to_the_wanted),
        Sign("Expected tensor with type {one} not {other}", STRONG, _says_wanted, advice=_cast_to_the_wanted),
        Sign(
            "is incompatible with the layer: expected dtype={one}, found dtype={other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "Cannot set tensor: Got {value|tensor} of type {other} but expected type {one} for",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign("{dtype|DataType|data type}", POSSIBLE, when=_contrasts_two_dtypes, generic=True, gives_way=True),
        Sign("Incompatible dataset elements", POSSIBLE),
        Sign("datasets to concatenate have different types", LIKELY),
        Sign("Incompatible types: <dtype: {one}> vs. {other}", STRONG, _says_mixed, advice=_cast_to_match),
        Sign(
            "Invalid type {refused} for {tensor:text}, expected: [tf.float",
            LIKELY,
            _says_refused,
            advice=_cast_the_refused,
        ),
        Sign("Could not find {valid |}device for node", POSSIBLE, "No kernel of this op takes these dtypes"),
        Sign(
            "{incompatible with input_signature|function to call loaded from the SavedModel}"
            f"…dtype={_OTHER}…TensorSpec(…dtype=tf.{_ONE}",
            STRONG,
            _says_wanted,
            _differ,
            advice=_cast_to_the_wanted,
        ),
        Sign(
            "{Tensor conversion requested dtype|Tensor conversion dtype mismatch|Incompatible type conversion}",
            STRONG,
            gives_way=True,
        ),
        Sign("cannot compute … as input #…was expected to be", STRONG, advice=_ALIKE, gives_way=True),
        Sign("Input … Op has type … that does not match", STRONG, advice=_ALIKE, gives_way=True),
        Sign(
            "{x and y must have the same dtype|Tensors in list passed to|Op must have the same type}",
            LIKELY,
            advice=_ALIKE,
        ),
        Sign("Value passed to parameter … has DataType", LIKELY),
        Sign(
            "Cannot convert a list containing a tensor of dtype <dtype: {other}> to <dtype: {one}>",
            STRONG,
            _says_mixed,
            advice=_cast_to_match,
        ),
        Sign(
            "Expected tensor … with dtype {one}, but got dtype {other}",
            STRONG,
            _says_wanted,
            advice=_cast_to_the_wanted,
        ),
        Sign("op … with different element types", STRONG, advice=_ALIKE),
        Sign("{of on_value|of off_value} does not match dtype", STRONG),
        Sign("Mismatched type between padding value", STRONG, "The padding value has another dtype than the data"),
        Sign(
            "layer {with non-floating point dtype|can only be built with a floating-point dtype}",
            STRONG,
            _FLOATS_ONLY,
            advice=_AS_FLOATS,
        ),
        Sign(
            "{RNN cell only supports floating point inputs|Invalid images dtype: expected float}",
            STRONG,
            _FLOATS_ONLY,
            advice=_AS_FLOATS,
        ),
        Sign("{.dtype must|x has to} be a floating point tensor", STRONG, _FLOATS_ONLY, advice=_AS_FLOATS),
        Sign(
            "Only integers, slices (:), ellipsis (...), tf.newaxis…got <tf.Tensor…dtype=float",
            LIKELY,
            "A tensor of floats is used as an index",
            advice='Cast the index with `tf.cast(i, "int32")`, or divide with `//`.',
        ),
        Sign("Expects arg[…] to be {one} but {other} is provided", STRONG, _says_wanted, advice=_cast_to_the_wanted),
    ],
    examine=examine_dtypes,
)
