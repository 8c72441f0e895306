"""The expression of the user's in which shapes disagree, and its operands."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Literal

from gpudoctor.core.objects import is_a
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code, head_of
from gpudoctor.source.site import Site, name_at

Kind = Literal["concat", "matmul", "merge", "elementwise"]
_CALLS: dict[str, Kind] = {
    **dict.fromkeys(("concat", "concatenate", "Concatenate"), "concat"),
    **dict.fromkeys(("matmul", "dot"), "matmul"),
    **dict.fromkeys(("Add", "Multiply", "Subtract", "Average", "Maximum"), "merge"),
    **dict.fromkeys(("add", "multiply", "subtract", "divide", "equal", "maximum", "squared_difference"), "elementwise"),
}


@dataclass(frozen=True)
class Operand:
    site: Site
    shape: Shape
    is_symbolic: bool  # a Keras tensor of a model that is being defined

    def __str__(self) -> str:
        return f"`{name_at(self.site, 'an operand')}` {self.shape}"


@dataclass(frozen=True)
class Operation:
    kind: Kind
    site: Site
    left: Operand
    right: Operand


_Shapes = tuple[Shape | None, Shape | None]


@dataclass(frozen=True)
class _Candidate:
    operation: Operation
    seen: int  # how many of its two shapes were read from live values, and not from the message


def failing_operation(
    code: Code, a: Shape | None, b: Shape | None, kinds: tuple[Kind, ...], sizes: tuple[int, int] | None = None
) -> Operation | None:
    """The running operation of these kinds whose operands have, or can have, the shapes in the message.

    PyTorch's messages have only the two `sizes` that differ.
    """
    for statement in code.stack:
        candidates = []
        for site in head_of(statement):
            kind, operands = _parts(code, site)
            if kind not in kinds or len(operands) < 2:
                continue
            reported = _around_sizes(code, operands, sizes) if sizes and len(operands) == 2 else (a, b)
            if candidate := _with_shapes(code, kind, site, operands, reported):
                candidates.append(candidate)
        if candidates:
            return _surest(candidates)
    return None


def _surest(candidates: list[_Candidate]) -> Operation | None:
    """The first to run if both its shapes were seen, or else the one of which more was seen than of any other."""
    if candidates[0].seen == 2:
        return candidates[0].operation
    most = max(candidate.seen for candidate in candidates)
    best = [candidate.operation for candidate in candidates if candidate.seen == most]
    return best[0] if len(best) == 1 else None


def _around_sizes(code: Code, sites: list[Site], sizes: tuple[int, int]) -> _Shapes:
    """An operand that cannot be seen is taken to be like the other, but for the size that differs."""
    seen = [shape_of(code.value(site)) for site in sites]
    for known, other in ((0, 1), (1, 0)):
        shape = seen[known]
        if shape and seen[other] is None and sizes[known] in shape:
            axis = len(shape) - 1 - shape[::-1].index(sizes[known])
            seen[other] = (*shape[:axis], sizes[other], *shape[axis + 1 :])
    return seen[0], seen[1]


def _parts(code: Code, site: Site) -> tuple[Kind | None, list[Site]]:
    """The kind of operation that an expression is, if any, and its operands."""
    node = site.node
    if isinstance(node, ast.BinOp):
        operands = [site.at(node.left), site.at(node.right)]
        return ("matmul" if isinstance(node.op, ast.MatMult) else "elementwise"), operands
    if not isinstance(node, ast.Call) or not node.args:
        return None, []
    layer = code.called(site)
    name = type(layer).__name__ if is_a(layer, "Layer") else site.at(node.func).callee or site.callee
    first = code.origin(site.positional[0])
    if isinstance(first.node, ast.List | ast.Tuple):
        kind = _CALLS.get(name)
        return "merge" if kind == "elementwise" else kind, first.items
    return _CALLS.get(name), site.positional[:2]


def _with_shapes(code: Code, kind: Kind, site: Site, operands: list[Site], reported: _Shapes) -> _Candidate | None:
    """The operation on its first operand and the first other one with which it can have the reported shapes."""
    values = [code.value(operand) for operand in operands]
    if any(type(value) in (int, float) for value in values):
        return None
    shapes = [shape_of(value) for value in values]
    is_symbolic = kind == "merge" or any(is_a(value, "KerasTensor") for value in values)
    for other, other_shape in zip(operands[1:], shapes[1:], strict=True):
        seen = (shapes[0], other_shape)
        if clash := _clash(kind, seen, reported) or _clash(kind, seen, (reported[1], reported[0])):
            left, right = Operand(operands[0], clash[0], is_symbolic), Operand(other, clash[1], is_symbolic)
            return _Candidate(Operation(kind, site, left, right), seen=2 - seen.count(None))
    return None


def _clash(kind: Kind, seen: _Shapes, reported: _Shapes) -> tuple[Shape, Shape] | None:
    """Two operands' shapes, if they agree with the message and not with each other. The message fills in the unseen."""
    if not all(map(_may_be_reported_as, seen, reported)):
        return None
    if kind == "merge":  # a merge layer's message leaves the batch out
        reported = (_with_batch(reported[0]), _with_batch(reported[1]))
    left, right = seen[0] or reported[0], seen[1] or reported[1]
    return (left, right) if left and right and (left != right or kind == "matmul") else None


def _may_be_reported_as(seen: Shape | None, reported: Shape | None) -> bool:
    return seen is None or reported is None or fits(seen, reported) or fits(seen[1:], reported)


def _with_batch(shape: Shape | None) -> Shape | None:
    return shape and (None, *shape)
