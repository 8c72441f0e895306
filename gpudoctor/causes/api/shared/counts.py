"""Propose changes to floats that stand where steps, samples or units are counted."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import runs_keras3
from gpudoctor.scene.keras_call import STEP_COUNTS
from gpudoctor.source.site import Site

NOT_AN_INTEGER = "{float|numpy.float64|numpy.float32} object cannot be interpreted as an integer"
REFUSED_FLOATS = (
    NOT_AN_INTEGER,
    "to EagerTensor of dtype int64",
    "Expected {int32|int64}…of type float",
    "to be an integer. Received",
    "Dimension value must be integer or None",
    "to a shape. Found invalid",
)
_RUNS = tuple(method + old for method in ("fit", "evaluate", "predict") for old in ("", "_generator"))
_DATASET_COUNTS = {"take": "count", "skip": "count", "repeat": "count", "batch": "batch_size", "shuffle": "buffer_size"}
_ROUNDINGS = ("ceil", "floor", "round", "around", "rint", "trunc")
_DEEPEST_SUM = 4


def propose_for_counts(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 rounded steps up, and a layer's width down."""
    for steps in _step_counts(uses):
        if _is_a_float(uses, steps):
            yield _made_whole(uses, steps, "int" if _is_rounded(uses, steps) else uses.code.spell("math.ceil"))
    for count in filter(None, _other_counts(uses)):
        value = uses.value(count)
        is_a_share = is_a(value, "float", "floating") and 0 < value < 1
        if _is_a_float(uses, count) and not is_a_share:
            has_a_rest = is_a(value, "float", "floating") and not value.is_integer()
            yield _made_whole(uses, count, "int", f"rounds {value:g} down" if has_a_rest else "")


def _made_whole(uses: Uses, count: Site, function: str, consequence: str = "") -> Proposal:
    is_blamed = uses.error_says(*REFUSED_FLOATS)
    keywords = count.parent.keywords if count.parent else {}
    role = next((f"`{keyword}`" for keyword, value in keywords.items() if value == count), "a count")
    return Proposal(
        count,
        count.text,
        f"{function}({count.text})",
        count.wrap(f"{function}(", ")"),
        consequence,
        headline=f"`{count.text}` is a float, but {role} must be an `int`" if is_blamed else "",
    )


def _step_counts(uses: Uses) -> Iterator[Site]:
    for call in uses.calls(*_RUNS) if runs_keras3() else ():
        by_position = call.argument("", 1) if call.callee.endswith("_generator") else None
        yield from filter(None, [by_position, *map(call.argument, STEP_COUNTS)])


def _other_counts(uses: Uses) -> Iterator[Site | None]:
    for call in uses.each(ast.Call):
        if call.callee in _RUNS and uses.is_of(call.func.holder, "Model"):
            yield from map(call.argument, ("epochs", "initial_epoch", "batch_size", "validation_batch_size"))
        elif call.callee in _DATASET_COUNTS and uses.is_of(call.func.holder, "DatasetV2"):
            yield call.argument(_DATASET_COUNTS[call.callee], 0)
        elif (sizes := _sizes_of(call.callee)) and uses.is_of(call, "Layer"):
            yield from (call.argument(keyword, position) for position, keyword in enumerate(sizes))


def _sizes_of(layer: str) -> tuple[str, ...]:
    """The first parameters of a layer, as far as this Keras refuses a float for them."""
    if layer == "Embedding":
        return "input_dim", "output_dim"
    if layer in ("LSTM", "GRU", "SimpleRNN") or (layer == "Dense" and runs_keras3()):
        return ("units",)
    return ("filters",) if re.fullmatch(r"(?:Separable)?Conv\dD(?:Transpose)?", layer) and runs_keras3() else ()


def _is_rounded(uses: Uses, number: Site) -> bool:
    """NumPy rounds to a float."""
    origin = uses.maker(number)
    return origin.callee in _ROUNDINGS and origin.func.holder.name in ("np", "numpy")


def _is_a_float(uses: Uses, number: Site, depth: int = 0) -> bool:
    value, origin = uses.value(number), uses.maker(number)
    if is_a(value, "float", "floating") or _is_rounded(uses, number):
        return True
    if not isinstance(origin.node, ast.BinOp) or depth > _DEEPEST_SUM:
        return False
    operands = map(origin.at, (origin.node.left, origin.node.right))
    return isinstance(origin.node.op, ast.Div) or any(_is_a_float(uses, operand, depth + 1) for operand in operands)
