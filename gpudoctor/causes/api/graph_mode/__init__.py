"""Python or NumPy on symbolic tensors, or variables made inside `tf.function`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.graph_mode import advice
from gpudoctor.causes.api.graph_mode.traced_python import BATCH_CONDITIONS, NO_SCALAR, traced_python
from gpudoctor.causes.api.graph_mode.variables import late_variables
from gpudoctor.causes.api.shared.modernise import with_keras_ops
from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.parse.phrase import phrase

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NO_VALUE = "inside `tf.function`, `Dataset.map` or `fit`, where a tensor has no value yet"
_VARIABLES = "A `tf.function` makes variables after its first call: a new layer, `tf.Variable` or optimizer"
_PYTHON = f"Plain Python is given a tensor {_NO_VALUE}"
_BRANCHES = "A traced `if` or loop must give each name the same structure and shape on every path"
# What tracing forbids, whatever the tensors' values.
_RULES = {
    "Detected a call to Model.{method} inside a tf.function": "`{method}` cannot run in a `tf.function`",
    "cannot be accessed {here:|from here,} {it is|because it was} defined in": "A traced tensor is used elsewhere",
    "must have the same nested structure in the main and else": _BRANCHES,
    "{A value must also be returned from|branch must also have a return statement}": _BRANCHES,
    "is None at the end of the {iteration|main branch|else branch}": _BRANCHES,
    "{before the loop, but shape|enters the loop with shape|structure after one iteration}": _BRANCHES,
    "{within a|inside this} TensorFlow loop": "A traced loop cannot `return`",
    "Python functions must return zero or more": "A `tf.function` can return only tensors",
    "should not modify its Python input arguments": "A `tf.function` changes a list or dict that it is given",
    "referencing variables which have been deleted": "A `tf.function` has outlived its variables",
    "is from inside a control-flow construct": "A variable is made inside a traced `if` or loop",
}
_TRACED_BY_JAX = "NumPy or plain Python is given a tensor that JAX is only tracing, and that has no value yet"
_TO_NUMPY = "NumPy is given a PyTorch tensor, whose gradient it cannot keep"
_ON_A_BATCH = "An `if` is given a whole batch of values"
_KERAS_OPS = "In a layer, loss or metric, use `keras.ops` in place of NumPy, `.numpy()`, `float` and `if`."
_TENSOR = "{Tensor|SymbolicTensor}"


def _is_tensorflows(match: Match) -> bool:
    return not match.report.ran_through("/torch/")


def _is_traced(match: Match) -> bool:
    return match.report.has("in user code") or match.report.ran_through("autograph", "polymorphic_function")


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    if with_keras_ops(scene):
        return RULED_OUT
    if re.search("singleton|non-first|lifted", match.text):
        return late_variables(scene)
    breaks_a_rule = any(next(phrase(rule).find_in(match.text, match.text.lower()), None) for rule in _RULES)
    return None if breaks_a_rule else traced_python(scene, match)


CAUSE = Cause(
    id="api.graph-mode",
    summary="Python code needs a tensor's value while TensorFlow is only tracing it",
    explanation=(
        "`tf.function`, `Dataset.map` and `fit` run Python once, on symbolic tensors, to record a graph. "
        "NumPy, `if` and file functions cannot read those, and variables may be made only on the first call."
    ),
    check="Run once with `run_eagerly=True` or `tf.config.run_functions_eagerly(True)`.",
    remedies=[
        "Use TensorFlow's ops, not NumPy's or Python's: `tf.reduce_mean`, `tf.where`, `tf.shape`, `tf.strings`.",
        "In `Dataset.map`, wrap the Python in `tf.py_function`. For a metric, compile with `run_eagerly=True`.",
        "Make layers and variables outside the function, and a new `tf.function` for each new model or optimizer.",
    ],
    signs=[
        *(
            Sign(wording, PROOF, _TRACED_BY_JAX, generic=True, advice=_KERAS_OPS, gives_way=True)
            for wording in (
                "The numpy.ndarray conversion method __array__() was called on traced array",
                "{Attempted boolean conversion of traced array|Abstract tracer value encountered where concrete}",
                "{DynamicJaxprTracer|JVPTracer|LinearizeTracer} {object |}has no attribute numpy",
                "str object has no attribute _error_repr",  # Keras fails to reword one of those
            )
        ),
        Sign(
            "Cant call numpy() on Tensor that requires grad",
            PROOF,
            _TO_NUMPY,
            generic=True,
            advice=_KERAS_OPS,
            gives_way=True,
        ),
        Sign(
            "{got an unexpected keyword argument axis|invalid combination of arguments - got (axis=NoneType}",
            PROOF,
            _TO_NUMPY,
            lambda match: match.report.ran_through("core/fromnumeric"),
            generic=True,
            advice=_KERAS_OPS,
        ),
        *(
            Sign(wording, PROOF, _ON_A_BATCH, generic=True, advice="Choose for each value, with `keras.ops.where`.")
            for wording in BATCH_CONDITIONS
        ),
        Sign(
            f"{_TENSOR} object has no attribute numpy",
            STRONG,
            f"`.numpy()` is called {_NO_VALUE}",
            _is_tensorflows,
            advice=advice.NO_NUMPY,
        ),
        Sign(
            "KerasTensor object has no attribute numpy",
            STRONG,
            "A Keras input has no value to take `.numpy()` of",
            advice=advice.KERAS_OPS,
        ),
        Sign(
            "numpy() is only available when eager execution is enabled",
            STRONG,
            f"`.numpy()` is called {_NO_VALUE}",
            advice=advice.NO_NUMPY,
        ),
        Sign(
            "Cannot convert a symbolic {Tensor|tf.Tensor|Keras input}",
            STRONG,
            f"NumPy is given a tensor {_NO_VALUE}",
            advice=advice.NO_NUMPY,
        ),
        Sign(
            "tf.Tensor as a Python bool",
            STRONG,
            f"A Python condition tests a tensor {_NO_VALUE}",
            advice=advice.CONDITION,
        ),
        Sign(
            "iterating over {a symbolic |}tf.Tensor",
            STRONG,
            f"Python loops over a tensor {_NO_VALUE}",
            advice=advice.LOOP,
        ),
        Sign("Tensor objects are {only|not} iterable when eager", STRONG, _PYTHON, advice=advice.LOOP),
        Sign(
            NO_SCALAR,
            STRONG,
            "A Python condition tests a whole tensor, and needs one `True` or `False`",
            advice=advice.CONDITION,
        ),
        Sign("OperatorNotAllowedInGraphError", STRONG, _PYTHON, advice=advice.PY_FUNCTION),
        Sign(
            "len is not well defined for {a |}symbolic",
            STRONG,
            f"`len` is given a tensor {_NO_VALUE}",
            advice=advice.RUN_TIME_SIZE,
        ),
        Sign(
            "SymbolicTensor object has no attribute {attribute}",
            LIKELY,
            f"`.{{attribute}}` is used on a tensor {_NO_VALUE}",
        ),
        Sign(
            "SymbolicTensor object {cannot be interpreted|does not support item}",
            STRONG,
            _PYTHON,
            advice=advice.PY_FUNCTION,
        ),
        Sign("{not|found|got} SymbolicTensor", STRONG, _PYTHON, advice=advice.PY_FUNCTION),
        Sign("TypeError: …{not|found|got} Tensor", STRONG, _PYTHON, _is_traced, advice=advice.PY_FUNCTION),
        Sign(
            "Tensor object cannot be interpreted as an integer",
            STRONG,
            _PYTHON,
            generic=True,
            advice=advice.PY_FUNCTION,
        ),
        Sign("passed to SymbolicTensor.__format__", STRONG, _PYTHON, advice=advice.PY_FUNCTION),
        Sign("Tensor is unhashable", LIKELY, "A tensor is used as the key of a dict or set", advice=advice.HASH),
        Sign(
            "A KerasTensor is symbolic",
            STRONG,
            "NumPy or Python is given a Keras input, which has no value",
            advice=advice.KERAS_OPS,
        ),
        Sign("symbolic KerasTensor {cannot be used as a boolean|is not supported}", STRONG, advice=advice.KERAS_OPS),
        Sign(
            "an intermediate Keras symbolic input/output",
            STRONG,
            "A Keras input is used outside the model's layers",
            advice=advice.KERAS_OPS,
        ),
        Sign("Keras symbolic inputs/outputs do not implement", STRONG, advice=advice.KERAS_OPS),
        Sign(
            "cannot be Keras symbolic tensors",
            STRONG,
            "A loss or layer holds a Keras input from outside the call",
            advice=advice.KERAS_OPS,
        ),
        Sign("only supports singleton", PROOF, _VARIABLES, advice=advice.MAKE_ONCE),
        Sign("variables on {a |}non-first call", PROOF, _VARIABLES, advice=advice.MAKE_ONCE),
        Sign(
            "Variable initializer … could not be lifted out of a tf.function",
            STRONG,
            _VARIABLES,
            advice=advice.MAKE_ONCE,
        ),
        Sign(
            "is out of scope and cannot be used here",
            STRONG,
            "A tensor from inside a `tf.function` is used outside it",
            advice=advice.RETURN_IT,
        ),
        Sign(
            "InaccessibleTensorError",
            STRONG,
            "A tensor from inside a `tf.function` is used outside it",
            advice=advice.RETURN_IT,
        ),
        Sign("An op outside of the function building code is being passed", STRONG),
        Sign(
            "must also be initialized in the {else|main} branch",
            STRONG,
            "A traced `if` sets a name in one branch only",
            advice=advice.SET_FIRST,
        ),
        Sign(
            "must be defined before the loop",
            STRONG,
            "A traced loop sets a name that has no value before it",
            generic=True,
            advice=advice.SET_FIRST,
        ),
        Sign(
            "Failed to convert {elements of|object of type} …{(|[}None,",
            STRONG,
            "A size is None while TensorFlow traces: `tf.shape(x)` has it, and `x.shape` does not",
            advice=advice.RUN_TIME_SIZE,
        ),
        Sign("unsupported operand type(s) for …NoneType", HUNCH),
        Sign("NoneType object cannot be interpreted as an integer", HUNCH),
        Sign("None values not supported", HUNCH),
        Sign("Cannot get {value|session} inside Tensorflow graph function", STRONG, _PYTHON, advice=advice.PY_FUNCTION),
        Sign(
            "__iter__() is only supported inside of tf.function",
            STRONG,
            "A dataset is iterated with eager execution off",
        ),
        Sign(
            "only supports Python-style iteration in eager",
            STRONG,
        ),
        Sign("attempting to use Python control flow in a layer", STRONG, _PYTHON, advice=advice.PY_FUNCTION),
        Sign(
            "Cannot iterate over a {Keras|}Tensor with unknown",
            LIKELY,
            f"Python loops over a tensor {_NO_VALUE}",
            advice=advice.LOOP,
        ),
        Sign(
            "{Tensors are unhashable|Variable is unhashable}",
            LIKELY,
            "A tensor is used as the key of a dict or set",
            advice=advice.HASH,
        ),
        *(Sign(wording, STRONG, says, gives_way=True) for wording, says in _RULES.items()),
        Sign(
            "Tensor object is not iterable",
            LIKELY,
            f"Python loops over a tensor {_NO_VALUE}",
            generic=True,
            advice=advice.LOOP,
        ),
        Sign(
            "captured an external symbolic tensor",
            STRONG,
            "A tensor from inside a `tf.function` is used outside it",
            advice=advice.RETURN_IT,
        ),
        Sign(
            "Tensor object has no attribute {split|decode|replace|strip|lower|endswith}",
            STRONG,
            _PYTHON,
            _is_traced,
            advice=advice.PY_FUNCTION,
            gives_way=True,
        ),
        Sign(
            "path should be path-like or io.BytesIO, not <class tensorflow.python.framework.ops.{Symbolic|}Tensor>",
            STRONG,
            _PYTHON,
            advice=advice.PY_FUNCTION,
        ),
        Sign(
            "{Tensor-typed variable initializers must either be wrapped|could not be lifted out of a tf.function}",
            STRONG,
            _VARIABLES,
            advice=advice.MAKE_ONCE,
        ),
        Sign(
            "Cannot convert {a partially known TensorShape|an unknown Dimension}",
            LIKELY,
            "`x.shape` holds `None` while a function is traced, where `tf.shape(x)` has the size",
            advice=advice.RUN_TIME_SIZE,
        ),
        Sign(
            "Could not build a TypeSpec for {<|}KerasTensor",
            STRONG,
            "A TensorFlow function is given a Keras input, which has no value",
            advice=advice.KERAS_OPS,
        ),
    ],
    examine=_examine,
)
