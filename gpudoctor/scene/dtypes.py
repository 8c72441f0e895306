"""The dtype of an expression in the user's code, worked out from the live values of its variables."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.source.evaluate import Unknowable, evaluate
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

FRACTION = "a Python float"  # it takes the dtype of any floating tensor that it meets
TENSORS = ("Tensor", "_EagerTensorBase", "Variable", "KerasVariable", "KerasTensor", "RaggedTensor")
# Calls that need their leading arguments alike, and how many those are.
_JOINERS = {
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "truediv", "pow", "maximum", "minimum"), 2),
    **dict.fromkeys(("matmul", "dot", "tensordot", "squared_difference", "divide_no_nan", "conv2d", "bias_add"), 2),
    **dict.fromkeys(("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "matvec"), 2),
    "clip_by_value": 3,
}
_KEEP_THE_DTYPE = {
    *("reduce_mean", "reduce_sum", "reduce_max", "reduce_min", "mean", "sum", "square", "abs", "sqrt", "exp", "log"),
    *("reshape", "flatten", "squeeze", "expand_dims", "transpose", "gather", "round", "identity"),
    *("zeros_like", "ones_like"),
}
_RESULT_DTYPES = {
    **dict.fromkeys(("argmax", "argmin", "count_nonzero"), "int64"),
    **dict.fromkeys(("shape", "size", "rank"), "int32"),
    **dict.fromkeys(("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "logical_not"), "bool"),
    **dict.fromkeys(("logical_and", "logical_or", "sequence_mask"), "bool"),
    **dict.fromkeys(("one_hot", "resize", "normal", "uniform", "zeros", "ones", "eye"), "float32"),
    **dict.fromkeys(("decode_jpeg", "decode_png", "decode_image"), "uint8"),
}
_DTYPE_POSITIONS = {"cast": 1, "astype": 0, "constant": 1, "convert_to_tensor": 1, "convert_image_dtype": 1}
_NATIVE_NAMES = {"float": "float32", "double": "float64", "half": "float16"}


def dtype_name(written: str) -> str:
    """The plain name of a dtype: "float32" for "tf.float32", "float" and "float32_ref"."""
    name = written.strip("'\"").rpartition(".")[2].removesuffix("_ref")
    return _NATIVE_NAMES.get(name, name)


def dtype_of_value(value: Any) -> str | None:
    if type(value) is float:
        return FRACTION
    dtype = attribute(value, "dtype") if is_a(value, *TENSORS, "ndarray", "generic", "Series") else None
    return dtype if type(dtype) is str else getattr(dtype, "name", None)


class Dtypes:
    """Works out dtypes in one scene. `assumed` overrides the live variables, for statements that have not run yet."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.assumed: dict[str, str | None] = {}
        self.passed: dict[str, Any] = {}  # the parameters of a helper that has yet to run
        self.cast: dict[Site, str] = {}  # expressions that a fix is going to cast

    def of(self, site: Site) -> str | None:
        node = site.node
        if site in self.cast:
            return self.cast[site]
        if site.name and site.name in self.assumed:
            return self.assumed[site.name]
        if dtype := dtype_of_value(self.value(site)):
            return dtype
        if isinstance(node, ast.Compare):
            return "bool"
        if isinstance(node, ast.Call) and (stated := self._stated(site)):
            return stated
        dtype = _prevailing([dtype for dtype in map(self.of, self.carriers(site)) if dtype])
        is_a_division = isinstance(getattr(node, "op", None), ast.Div)
        return _of_quotient(dtype) if dtype and is_a_division else dtype

    def value(self, site: Site) -> Any:
        try:
            return evaluate(site.node, self._look_up)
        except Unknowable:
            return None

    def carriers(self, site: Site) -> list[Site]:
        """The parts whose dtype the expression takes on."""
        node = site.node
        if isinstance(node, ast.UnaryOp):
            return [site.at(node.operand)]
        if isinstance(node, ast.Subscript):
            return [site.holder]
        if isinstance(node, ast.Call) and site.callee in _KEEP_THE_DTYPE:
            receiver = site.receiver
            return [receiver] if receiver and dtype_of_value(self.value(receiver)) else site.positional[:1]
        return [] if isinstance(node, ast.Compare) or site.callee in _RESULT_DTYPES else operands_of(site)

    def _stated(self, call: Site) -> str | None:
        """The dtype that a call gives whatever its operands: by an argument, or by what it calls."""
        if stated := call.argument("dtype", _DTYPE_POSITIONS.get(call.callee)) or call.argument("output_type"):
            return self._named_by(stated)
        layer = self.value(call.func)
        if is_a(layer, "Layer", "Loss"):
            return "float32" if attribute(layer, "compute_dtype", "float32") == "float32" else None
        if call.callee in ("constant", "convert_to_tensor") and is_a(array := self._first_value(call), "ndarray"):
            return dtype_of_value(array)
        if call.callee == "range" and call.receiver and FRACTION not in map(self.of, call.positional):
            return "int32"
        return None if call.text.startswith(("np.", "numpy.")) else _RESULT_DTYPES.get(call.callee)

    def _named_by(self, argument: Site) -> str | None:
        if argument.attr == "dtype":
            return self.of(argument.holder)
        value = self.value(argument)
        return str(value.name) if is_a(value, "DType") else dtype_name(argument.text)

    def _first_value(self, call: Site) -> Any:
        return self.value(call.positional[0]) if call.positional else None

    def _look_up(self, name: ast.Name) -> Any:
        scene = self._scene
        if name.id in self.passed:
            return self.passed[name.id]
        # AutoGraph's copies of the user's functions share their globals, and the names of their locals.
        scopes = (frame.f_locals for frame in reversed(scene.frames) if frame.f_globals is scene.namespace)
        return next((scope for scope in scopes if name.id in scope), scene.namespace)[name.id]


def operands_of(site: Site) -> list[Site]:
    """The parts of an operation that must have one dtype."""
    node = site.node
    parts: list[ast.expr] = []
    if isinstance(node, ast.BinOp):
        parts = [node.left, node.right]
    elif isinstance(node, ast.AugAssign):
        parts = [node.target, node.value]
    elif isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
        parts = [node.left, *node.comparators]
    elif isinstance(node, ast.Call) and not site.text.startswith(("np.", "numpy.", "math.")):
        if site.callee in ("concat", "concatenate", "stack", "add_n") and node.args:
            parts = getattr(node.args[0], "elts", [])
        else:
            parts = node.args[1:3] if site.callee == "where" else node.args[: _JOINERS.get(site.callee, 0)]
    return [site.at(part) for part in parts]


def _prevailing(dtypes: list[str]) -> str | None:
    """The dtype of an operation on these: a tensor's before a Python float, and a floating one before the rest."""
    of_tensors = [dtype for dtype in dtypes if dtype != FRACTION]
    floating = [dtype for dtype in of_tensors if dtype.startswith("float")]
    return next(iter(floating or of_tensors or dtypes), None)


def _of_quotient(dtype: str) -> str:
    if "int" not in dtype:
        return dtype
    return "float32" if dtype.endswith(("int8", "int16")) else "float64"
