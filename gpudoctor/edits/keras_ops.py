"""TensorFlow's functions as `keras.ops` writes them, with TensorFlow's defaults spelt out where Keras has others."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpudoctor.probes import backends
from gpudoctor.repair.code import Code

# Those that `keras.ops` has with the same leading arguments, by TensorFlow's name.
_SAME = (
    "reshape expand_dims squeeze stack tile cast matmul add subtract multiply divide maximum minimum abs square sqrt "
    "exp log sin cos tanh sigmoid relu softmax equal not_equal greater less greater_equal less_equal logical_and "
    "logical_or logical_not zeros_like ones_like stop_gradient one_hot transpose"
)
SAME_IN_KERAS = {
    **{name: name for name in _SAME.split()},
    **{f"reduce_{name}": name for name in ("mean", "sum", "max", "min", "prod", "std", "any", "all")},
    "pow": "power",
    "concat": "concatenate",
    "clip_by_value": "clip",
}
_FURTHER_NAMES = {
    "acos": "arccos",
    "asin": "arcsin",
    "atan": "arctan",
    "atan2": "arctan2",
    "constant": "convert_to_tensor",
    "fill": "full",
    "floordiv": "floor_divide",
    "floormod": "mod",
    "identity": "copy",
    "is_finite": "isfinite",
    "is_inf": "isinf",
    "is_nan": "isnan",
    "range": "arange",
    "reduce_logsumexp": "logsumexp",
    "reduce_variance": "var",
    "reverse": "flip",
    "swish": "silu",
    "truediv": "divide",
}
# TensorFlow's parameters, and the functions that take them. `?` marks one that may be left out, `=` one whose default
# is TensorFlow's own, and `:` one that Keras takes by keyword, which follows if it is another.
_SIGNATURES = {
    "x": "abs square sqrt rsqrt exp expm1 log log1p sin cos tan sinh cosh tanh acos asin atan erf sigmoid log_sigmoid "
    "sign round floor ceil negative reciprocal is_nan is_inf is_finite logical_not",
    "features": "relu relu6 elu selu softplus softsign silu swish",
    "input": "stop_gradient identity shape size",
    "x y": "add subtract multiply divide truediv floordiv floormod pow maximum minimum divide_no_nan equal not_equal "
    "greater less greater_equal less_equal logical_and logical_or logical_xor",
    "y x": "atan2",
    "input_tensor axis:? keepdims:?": "reduce_mean reduce_sum reduce_max reduce_min reduce_prod reduce_std reduce_any "
    "reduce_all reduce_variance reduce_logsumexp",
    "logits axis:?": "softmax log_softmax",
    "input axis:=0": "argmax argmin",
    "x axis:=0": "cumsum cumprod",
    "tensor shape": "reshape",
    "input shape": "broadcast_to",
    "input axis:": "expand_dims",
    "input axis:?": "squeeze",
    "tensor axis:": "reverse",
    "values axis:": "concat",
    "values axis:?": "stack sort",
    "value num:? axis:?": "unstack",
    "input multiples": "tile",
    "input repeats axis:?": "repeat",
    "tensor paddings": "pad",
    "a perm?": "transpose",
    "a b": "matmul",
    "a b axes:": "tensordot",
    "x dtype": "cast",
    "value dtype:?": "constant convert_to_tensor",
    "input dtype:?": "zeros_like ones_like",
    "shape dtype:?": "zeros ones",
    "dims value": "fill",
    "num_rows": "eye",
    "start stop num": "linspace",
    "indices depth": "one_hot",
    "condition x y": "where",
    "t clip_value_min clip_value_max": "clip_by_value",
    "features alpha:negative_slope=0.2": "leaky_relu",
    "features approximate:=False": "gelu",
}
# The same for Keras 2's `backend`, whose functions are TensorFlow's inside.
_OLD_SIGNATURES = {
    "x": "abs square exp log sin cos tanh sigmoid softplus relu round sign shape ndim",
    "x y": "maximum minimum equal not_equal greater less greater_equal less_equal",
    "x a": "pow",
    "x axis:? keepdims:?": "sum mean max min prod std var any all",
    "x axis:=-1": "argmax argmin expand_dims softmax",
    "x axis:": "squeeze",
    "x axis:?": "stack",
    "tensors axis:=-1": "concatenate",
    "x shape": "reshape",
    "x dtype": "cast",
    "x dtype:?": "zeros_like ones_like",
    "x min_value max_value": "clip",
    "indices num_classes": "one_hot",
    "variables": "stop_gradient",
    "target output from_logits:?": "binary_crossentropy categorical_crossentropy",
}
# Those that need other words: TensorFlow's parameters, and the code.
_REWRITTEN = {
    "squared_difference": ("x y", "ops.square(ops.subtract({x}, {y}))"),
    "matrix_transpose": ("a", "ops.swapaxes({a}, -1, -2)"),
    "gather": ("params indices validate_indices? axis=0", "ops.take({params}, {indices}, axis={axis})"),
    "l2_normalize": ("x axis", "ops.normalize({x}, axis={axis}, epsilon=1e-6)"),
    "norm": ("tensor ord? axis keepdims?", "ops.norm({tensor}, axis={axis}, keepdims={keepdims})"),
    "range": ("start limit? delta? dtype?", "ops.arange({start}, {limit}, step={delta}, dtype={dtype})"),
    "split": ("value num_or_size_splits axis=0", "ops.split({value}, {num_or_size_splits}, axis={axis})"),
    "einsum": ("equation a b? c?", "ops.einsum({equation}, {a}, {b}, {c})"),
    "image.resize": ("images size", "ops.image.resize({images}, {size})"),
    "sigmoid_cross_entropy_with_logits": ("labels logits", "ops.binary_crossentropy({labels}, {logits}, True)"),
    "softmax_cross_entropy_with_logits": ("labels logits", "ops.categorical_crossentropy({labels}, {logits}, True)"),
    "sparse_softmax_cross_entropy_with_logits": (
        "labels logits",
        "ops.sparse_categorical_crossentropy({labels}, {logits}, True)",
    ),
    "random.normal": (
        "shape mean? stddev? dtype?",
        "random.normal({shape}, mean={mean}, stddev={stddev}, dtype={dtype}, seed=SEED)",
    ),
    "random.uniform": ("shape minval? maxval?", "random.uniform({shape}, minval={minval}, maxval={maxval}, seed=SEED)"),
    "backend.random_normal": ("shape mean? stddev?", "random.normal({shape}, mean={mean}, stddev={stddev}, seed=SEED)"),
    "backend.sqrt": ("x", "ops.sqrt(ops.maximum({x}, 0.0))"),
    "backend.flatten": ("x", "ops.ravel({x})"),
    "backend.permute_dimensions": ("x pattern", "ops.transpose({x}, {pattern})"),
}
_PARAMETER = re.compile(r"(?P<name>\w+)(?::(?P<keyword>\w*))?(?P<may_be_absent>\?)?(?:=(?P<default>\S+))?")
_HOMES = re.compile(r"^(?:math|nn|linalg|dtypes)\.")


@dataclass(frozen=True)
class Op:
    parameters: tuple[re.Match[str], ...]
    template: str

    @property
    def draws(self) -> bool:
        return "SEED" in self.template

    def bound(self, positional: Sequence[str], keywords: Mapping[str, str]) -> dict[str, str] | None:
        """The code of each argument. None if one is missing, or is given although Keras has no place for it."""
        names = (parameter["name"] for parameter in self.parameters)
        passed = dict(zip(names, positional, strict=False)) | dict(keywords)
        if len(passed) < len(positional) + len(keywords) or any(f"{{{name}}}" not in self.template for name in passed):
            return None
        defaults = {parameter["name"]: parameter["default"] for parameter in self.parameters if parameter["default"]}
        required = {parameter["name"] for parameter in self.parameters if not parameter["may_be_absent"]}
        arguments = defaults | passed
        return arguments if required <= arguments.keys() else None

    def written(self, code: Code, arguments: Mapping[str, str], seed: str = "None") -> str:
        template = re.sub(r", (?:\w+=)?\{(\w+)\}", lambda part: part[0] if part[1] in arguments else "", self.template)
        template = re.sub(r"\b(?:ops|random)\.[\w.]+", lambda name: code.spell(f"keras.{name[0]}"), template)
        return template.replace("SEED", seed).format_map(arguments)


def op_for(name: str) -> Op | None:
    """For a name after `tf.`, such as "math.log", or one of Keras 2's such as "backend.sum"."""
    return OPS.get(_HOMES.sub("", name))


def spell_op(code: Code, name: str) -> str:
    """TensorFlow's function where Keras runs on that, and else the one of `keras.ops` with its leading arguments."""
    if backends.active().runs_tensorflow_ops:
        return code.spell(f"tensorflow.{name}")
    return code.spell(f"keras.ops.{_name_in_keras(_HOMES.sub('', name))}")


def around_op(code: Code, name: str) -> tuple[str, str]:
    """What stands before and after the only operand of one of TensorFlow's functions, on Keras' back end."""
    op = op_for(name)
    if op is None or backends.active().runs_tensorflow_ops:
        return f"{code.spell(f'tensorflow.{name}')}(", ")"
    before, _, after = op.written(code, {op.parameters[0]["name"]: "\0"}).partition("\0")
    return before, after


def _name_in_keras(name: str) -> str:
    return SAME_IN_KERAS.get(name) or _FURTHER_NAMES.get(name, name)


def _op(signature: str, function: str = "", template: str = "") -> Op:
    parameters = tuple(filter(None, map(_PARAMETER.fullmatch, signature.split())))
    return Op(parameters, template or f"ops.{function}({', '.join(map(_argument, parameters))})")


def _argument(parameter: re.Match[str]) -> str:
    """Its place in a template: by position, or under Keras' keyword."""
    name, keyword = parameter["name"], parameter["keyword"]
    return f"{{{name}}}" if keyword is None else f"{keyword or name}={{{name}}}"


OPS = {
    **{
        prefix + name: _op(signature, _name_in_keras(name))
        for prefix, signatures in {"": _SIGNATURES, "backend.": _OLD_SIGNATURES}.items()
        for signature, functions in signatures.items()
        for name in functions.split()
    },
    **{name: _op(signature, template=template) for name, (signature, template) in _REWRITTEN.items()},
}
