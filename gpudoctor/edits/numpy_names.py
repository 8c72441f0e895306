"""NumPy's functions that TensorFlow has with the same leading arguments and defaults."""

from __future__ import annotations

from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only
from gpudoctor.source.site import Site

_SAME = "abs square sqrt exp maximum minimum sign round tanh sin cos where stack squeeze expand_dims reshape"
IN_TENSORFLOW = {
    **{name: name for name in _SAME.split()},
    **{name: f"reduce_{name}" for name in ("mean", "sum", "max", "min", "prod")},
    **{name: f"math.{name}" for name in ("log", "log1p", "expm1")},
    "std": "math.reduce_std",
    "var": "math.reduce_variance",
    "clip": "clip_by_value",
    "power": "pow",
    "absolute": "abs",
    "array": "convert_to_tensor",
    "asarray": "convert_to_tensor",
}


def as_reduction(code: Code, call: Site) -> list[Change]:
    """`tf.reduce_mean(x, axis=1)` for `x.mean(axis=1)`. Empty for any other method."""
    function = IN_TENSORFLOW.get(call.callee, "")
    if "reduce_" not in function or not call.receiver:
        return []
    options = [
        *(argument.text for argument in call.positional),
        *(f"{key}={site.text}" for key, site in call.keywords.items()),
    ]
    opening, closing = f"{spell_op(code, function)}(", "".join(f", {option}" for option in options) + ")"
    return [*call.receiver.wrap(opening, closing), *keep_only(call, call.receiver)]
