"""A square tensor that pairs each row with every other, where each was meant to meet its counterpart."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared import fixes
from gpudoctor.causes.memory.shared.oversized.tensor import describe, is_square
from gpudoctor.core.objects import is_a
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import head_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def examine_broadcast(scene: Scene, allocation: Allocation) -> Finding | None:
    """The finding, if an operand of shape (n,) has met one of (n, 1)."""
    if not is_square(allocation):
        return None
    code, rows = scene.code, allocation.rows
    flats, columns = _variables_of_shape(scene, (rows,)), _variables_of_shape(scene, (rows, 1))
    if not (flats and columns):
        return None
    flat, column = flats[0], columns[0]
    if is_a(code.value(column), "ndarray"):
        flattened = f"{column.text}.ravel()"
    else:
        flattened = f"{code.spell('tensorflow.reshape')}({column.text}, [-1])"
    uses = [site for site in columns if site.text == column.text and site.function == column.function]
    changes = [use.replace(flattened) for use in uses]
    return Finding(
        f"`{flat.text}` is ({rows},) and `{column.text}` is ({rows}, 1), so together they broadcast to "
        f"{describe(allocation)}",
        ["Each value is paired with every other, not with its own counterpart. More memory would give a wrong result."],
        [fixes.memory_fix(scene, f"Flatten `{column.text}`, so that the values pair up", changes)],
        remedies=["Give both operands the same shape."],
        probed=True,
    )


def _variables_of_shape(scene: Scene, shape: tuple[int | None, ...]) -> list[Site]:
    """Those that the running statements read, outermost first."""
    code = scene.code
    variables = (site for statement in reversed(code.stack) for site in head_of(statement, ast.Name))
    return [site for site in variables if site.is_loaded and shape_of(code.value(site)) == shape]


def examine_diagonal(scene: Scene, allocation: Allocation) -> Finding | None:
    """The finding for `diag_part(a @ transpose(b))`, which keeps only each row's product with its counterpart."""
    code = scene.code
    for call in code.running_calls if is_square(allocation) else ():
        product = call.argument("input", 0) if call.callee.endswith("diag_part") else None
        if product and (factors := _row_by_row_factors(scene, product)):
            left, right = factors
            paired = f"{code.spell('tensorflow.reduce_sum')}({left.operand} * {right.operand}, axis=-1)"
            return Finding(
                f"`matmul` makes {describe(allocation)}, of which `{call.callee}` keeps only the diagonal",
                fixes=[fixes.memory_fix(scene, "Multiply each row with its counterpart only", [call.replace(paired)])],
                set_in=product.location,
            )
    return None


def _row_by_row_factors(scene: Scene, product: Site) -> tuple[Site, Site] | None:
    """`a` and `b` in `matmul(a, transpose(b))` or `matmul(a, b, transpose_b=True)`."""
    if product.callee != "matmul" or len(product.positional) != 2:
        return None
    left, right = product.positional
    if right.callee == "transpose" and len(right.arguments) == 1 and not product.keywords:
        return left, right.arguments[0]
    if list(product.keywords) == ["transpose_b"] and scene.code.value(product.keywords["transpose_b"]) is True:
        return left, right
    return None
