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


def failing_operation(
    code: Code, a: Shape | None, b: Shape | None, kinds: tuple[Kind, ...], sizes: tuple[int, int] | None = None
) -> Operation | None:
    """The running operation of these kinds whose operands have, or can have, the shapes in the message.

    PyTorch's messages have only the two `sizes` that differ.
    """
    for statement in code.stack:
        candidates = []
        for site in head_of(statement):
            kind, sites = _parts(code, site)
            said = _around_sizes(code, sites, sizes) if sizes and len(sites) == 2 else (a, b)
            if kind in kinds and len(sites) > 1 and (found := _with_shapes(code, kind, site, sites, *said)):
                candidates.append(found)
        best = [operation for known, operation in candidates if known == max(candidate[0] for candidate in candidates)]
        if best:
            return best[0] if len(best) == 1 or candidates[0][0] == 2 else None
    return None


def _around_sizes(code: Code, sites: list[Site], sizes: tuple[int, int]) -> tuple[Shape | None, Shape | None]:
    """An operand that cannot be seen is taken to be like the other, but for the size that differs."""
    seen = [shape_of(code.value(site)) for site in sites]
    for known, other in ((0, 1), (1, 0)):
        shape = seen[known]
        if shape and seen[other] is None and sizes[known] in shape:
            axis = len(shape) - 1 - shape[::-1].index(sizes[known])
            seen[other] = (*shape[:axis], sizes[other], *shape[axis + 1 :])
    return seen[0], seen[1]


def _parts(code: Code, site: Site) -> tuple[Kind | None, list[Site]]:
    node = site.node
    if isinstance(node, ast.BinOp):
        return "matmul" if isinstance(node.op, ast.MatMult) else "elementwise", [
            site.at(node.left),
            site.at(node.right),
        ]
    if not isinstance(node, ast.Call) or not node.args:
        return None, []
    layer = code.called(site)
    name = type(layer).__name__ if is_a(layer, "Layer") else site.at(node.func).callee or site.callee
    first = code.origin(site.positional[0])
    if isinstance(first.node, ast.List | ast.Tuple):
        kind = _CALLS.get(name)
        return "merge" if kind == "elementwise" else kind, first.items
    return _CALLS.get(name), site.positional[:2]


def _with_shapes(
    code: Code, kind: Kind, site: Site, sites: list[Site], a: Shape | None, b: Shape | None
) -> tuple[int, Operation] | None:
    values = [code.value(site) for site in sites]
    if any(type(value) in (int, float) for value in values):
        return None
    seen = [shape_of(value) for value in values]
    symbolic = kind == "merge" or any(is_a(value, "KerasTensor") for value in values)
    for index in range(1, len(sites)):
        for said in ((a, b), (b, a)):
            pair = (seen[0], seen[index])
            if not all(
                own is None or shape is None or fits(own, shape) or fits(own[1:], shape)
                for own, shape in zip(pair, said, strict=True)
            ):
                continue
            batch = (None,) if kind == "merge" else ()  # a merge layer's message leaves it out
            left, right = (own or (shape and (*batch, *shape)) for own, shape in zip(pair, said, strict=True))
            if left and right and (left != right or kind == "matmul"):
                operation = Operation(
                    kind, site, Operand(sites[0], left, symbolic), Operand(sites[index], right, symbolic)
                )
                return sum(shape is not None for shape in pair), operation
    return None
