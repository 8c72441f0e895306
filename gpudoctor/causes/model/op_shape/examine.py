"""Name the operands of an op whose shapes disagree, and repair the ways in which that usually comes about."""

from __future__ import annotations

import ast
import math
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.op_shape.fixed_batch import fixed_batch_size
from gpudoctor.causes.model.op_shape.reshapes import wrong_reshape
from gpudoctor.causes.model.op_shape.stacks import uneven_stack
from gpudoctor.causes.model.shared.block_sizes import other_state, shared_size
from gpudoctor.causes.model.shared.saved_weights import other_matrix
from gpudoctor.causes.model.shared.shape_fixes import pad_windows
from gpudoctor.core.diagnosis import Fix, LayerStep
from gpudoctor.edits.data import then
from gpudoctor.edits.keras_ops import around_op, spell_op
from gpudoctor.edits.show import shapes_upstream
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import children, strip
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, input_sites
from gpudoctor.scene.operands import Kind, Operand, Operation, failing_operation
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MAKE_WEIGHTS = ("add_weight", "zeros", "ones", "normal", "uniform", "truncated_normal", "random_normal")
_VERBS = {
    "concat": "joined to",
    "matmul": "matrix-multiplied by",
    "merge": "merged with",
    "elementwise": "broadcast against",
}


def examine_op(scene: Scene, match: Match) -> Finding | None:
    report = match.report
    if report.has("Negative dimension size", "Computed output size would be", "due to downsampling"):
        return _shrunk(scene)
    if report.ran_through("iou_metrics"):
        return None
    match = _with_the_wanted_size(match)
    if finding := uneven_stack(scene, match) or fixed_batch_size(scene, match) or wrong_reshape(scene, match):
        return finding
    a, b = (match.shape(field) if field in match else None for field in "ab")
    if a and b and report.op == "Mul" and (finding := other_matrix(scene.code, b, a)):
        return finding
    operation = _operation_in(scene.code, match, a, b)
    return _finding_for(scene.code, operation) if operation else other_state(scene.code)


def _operation_in(code: Code, match: Match, a: Shape | None, b: Shape | None) -> Operation | None:
    """The user's operation that a message is about, if it says enough to find one."""
    kinds = _kinds(match)
    if a is None and "m" not in match and kinds != ("matmul",):
        return None
    has_sizes = "m" in match and ("axis" in match or "joined" in match)
    return failing_operation(code, a, b, kinds, (match.number("m"), match.number("n")) if has_sizes else None)


def _finding_for(code: Code, operation: Operation) -> Finding:
    left, right = operation.left, operation.right
    fixes = _REPAIRS[operation.kind](code, operation)
    if not any(fixes):
        fixes = [shapes_upstream(code, "Show the shapes that go into the op", left.site, right.site)]
    return Finding(
        f"{left} cannot be {_VERBS[operation.kind]} {right}",
        [f"The op is `{name_at(operation.site, operation.site.location.source[:80])}`."],
        fixes,
        set_in=code.origin(right.site).location,
        layers=[LayerStep(name_at(operand.site, "operand"), str(operand.shape), True) for operand in (left, right)],
        probed=any(shape_of(code.value(operand.site)) is not None for operand in (left, right)),
    )


def _with_the_wanted_size(match: Match) -> Match:
    """JAX and PyTorch give only the shape that a reshape asks for."""
    if "n" not in match or "target" not in match or "wanted" in match:
        return match
    target = match.shape("target")
    size = str(math.prod(side for side in target if side is not None))
    return replace(match, fields={**match.fields, "row" if None in target else "wanted": size})


def _kinds(match: Match) -> tuple[Kind, ...]:
    where = f"{match.report.op} {match.text}".lower()
    if "concat" in where or "in both shapes" in where or "joined" in match:
        return ("concat",)
    is_a_product = any(word in where for word in ("matmul", "in[0]", "inner dim", "dot_general", "mat1"))
    return ("matmul",) if is_a_product else ("merge", "elementwise")


def _shrunk(scene: Scene) -> Finding | None:
    code = scene.code
    changes = pad_windows(code)
    site = next(iter(input_sites(code)), None)
    shape = site and declared_shape(code, site)
    if not changes:
        return None
    channels_first = shape and len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in (1, 3, 4)
    note = "It looks channels-first, but Keras takes (height, width, channels)." if channels_first else ""
    fix = code.fix("Pad the convolutions and the pooling", changes, consequences=["the feature maps become larger"])
    model = scene.model
    return Finding(
        f"Unpadded convolutions and pooling have shrunk the input{f' {shape}' if shape else ''} to less than a window",
        [note],
        [None if channels_first else fix],
        set_in=site.location if site else None,
        layers=strip(model, children(model)[-1]) if model is not None and children(model) else (),
    )


def _apply(code: Code, title: str, operand: Operand, layer: str, arguments: str = "") -> Fix | None:
    return code.fix(title, operand.site.wrap(f"{code.spell(f'keras.layers.{layer}')}({arguments})(", ")"))


def _concat(code: Code, operation: Operation) -> list[Fix | None]:
    left, right = operation.left, operation.right
    if len(left.shape) != len(right.shape):
        deep, flat = sorted((left, right), key=lambda operand: -len(operand.shape))
        if deep.is_symbolic and len(flat.shape) == 2:
            return [_apply(code, f"Flatten `{name_at(deep.site, 'it')}` first", deep, "Flatten")]
        column = len(deep.shape) == len(flat.shape) + 1 and deep.shape[:-1] == flat.shape
        return [
            code.fix("Give it a last axis", flat.site.replace(f"{flat.site.operand}[..., None]")) if column else None
        ]
    differing = [
        axis for axis, sizes in enumerate(zip(left.shape, right.shape, strict=True)) if len({*sizes} - {None}) > 1
    ]
    if len(left.shape) == 4 and {1, 2} & set(differing):
        # The skip connection has the size that the rest of the network was designed for.
        small, large = sorted((left, right), key=lambda operand: _is_upsampled(code, operand), reverse=True)
        # A block may be used at several sizes, so the size is read from the tensor.
        size = f"*{large.site.text}.shape[1:3]" if large.site.name else f"{large.shape[1]}, {large.shape[2]}"
        return [_apply(code, "Resize to the skip connection", small, "Resizing", size)]
    if len(differing) != 1 or differing == [0] or not isinstance(operation.site.node, ast.Call):
        return []
    function = operation.site.at(operation.site.node.func)
    call, position = (function, 0) if function.callee else (operation.site, 1)
    return [code.fix(f"Join along axis {differing[0]}", call.set_argument("axis", str(differing[0]), position))]


def _is_upsampled(code: Code, operand: Operand) -> bool:
    return bool(code.upstream(operand.site, "UpSampling2D", "Conv2DTranspose", "resize"))


def _merge(code: Code, operation: Operation) -> list[Fix | None]:
    """A residual connection needs a projection where the block changes the width or the size."""
    left, right = operation.left, operation.right
    if not left.is_symbolic or len(left.shape) != len(right.shape):
        return []
    shortcut, block = sorted((left, right), key=lambda operand: len(code.upstream(operand.site)))
    sides = list(zip(shortcut.shape[1:-1], block.shape[1:-1], strict=True))
    strides = {math.ceil(before / after) if before and after else 1 for before, after in sides}
    stride = max(strides, default=1)
    if stride > 1 and (padding := _pad_the_block(code, shortcut, block)):
        return [code.fix("Pad the convolutions to keep the size", padding)]
    if len(strides) > 1 or any(before and after and math.ceil(before / stride) != after for before, after in sides):
        return [code.fix("Pad the convolutions to keep the size", pad_windows(code))]
    return [_project(code, shortcut, block, stride)]


def _pad_the_block(code: Code, shortcut: Operand, block: Operand) -> list[Change]:
    """Pad the layers that the shortcut skips, unless one of them is meant to shrink its input."""
    shared = set(code.upstream(shortcut.site))
    inside = [part for part in code.upstream(block.site) if part.callee and part not in shared]
    return [] if any(map(_downsamples, inside)) else pad_windows(code, inside)


def _project(code: Code, shortcut: Operand, block: Operand, stride: int) -> Fix | None:
    # The block may be used with several sizes, so they are read from its output.
    width = f"{block.site.text}.shape[-1]" if block.site.name else str(block.shape[-1])
    axes = len(block.shape[1:-1])
    if axes == 0 or (axes == 1 and stride == 1):
        return _apply(code, "Project the shortcut to the same width", shortcut, "Dense", width)
    arguments = f"{width}, 1"
    if stride > 1 and block.site.name and block.site.function:
        arguments += f", strides=-(-{shortcut.site.text}.shape[1] // {block.site.text}.shape[1])"
    elif stride > 1:
        arguments += f", strides={stride}"
    return _apply(code, "Project the shortcut with a 1x1 convolution", shortcut, f"Conv{axes}D", arguments)


def _downsamples(call: Site) -> bool:
    strides = call.argument("strides", 2 if "Conv" in call.callee else None)
    return "Pool" in call.callee or (strides is not None and strides.text not in ("1", "(1, 1)", "(1,1)"))


def _matmul(code: Code, operation: Operation) -> list[Fix | None]:
    left, right = operation.left, operation.right
    if len(left.shape) == 1 or len(right.shape) == 1:
        return [_with_a_vector(code, operation)]
    if fixes := _transpose_one(code, left, right):
        return fixes
    if right.shape[-1] == left.shape[-2]:
        changes = [left.site.replace(right.site.operand), right.site.replace(left.site.operand)]
        return [code.fix("Swap the operands", changes)]
    return [_resize_weights(code, right, left.shape[-1])]


def _transpose_one(code: Code, left: Operand, right: Operand) -> list[Fix | None]:
    """A fix for each operand that fits when it is transposed. Both may, so each title says what it gives."""
    options = []
    if left.shape[-1] == right.shape[-1]:
        options.append((right.site, "the second", (left.shape[-2], right.shape[-2])))
    if left.shape[-2] == right.shape[-2]:
        options.append((left.site, "the first", (left.shape[-1], right.shape[-1])))
    is_open = len(options) > 1 and len(left.shape) == 2  # in a batch, it is nearly always the second
    return [
        code.fix(
            f"Transpose `{name_at(site, which)}`, for a product of {product}",
            site.wrap(*around_op(code, "linalg.matrix_transpose")),
            grade="guess" if is_open else "likely",
        )
        for site, which, product in options
    ]


def _resize_weights(code: Code, weights: Operand, inputs: int | None) -> Fix | None:
    makers = code.origin(weights.site).calls(*_MAKE_WEIGHTS)
    shapes = map(code.origin, filter(None, (maker.argument("shape", 0) for maker in makers)))
    rows = [code.origin(shape.items[0]) for shape in shapes if shape.items]
    changes = [row.replace(str(inputs)) for row in rows if code.value(row) == weights.shape[0]]
    return code.fix(f"Make the weights for {inputs} inputs", changes, consequences=["those weights restart"])


def _with_a_vector(code: Code, operation: Operation) -> Fix | None:
    left, right = operation.left, operation.right
    if not fits(left.shape[-1:], right.shape[-2:][:1]) or len(operation.site.arguments) > 2:
        return None
    if len(right.shape) > 1:
        return code.fix("Make the vector a batch of one", then(left.site, "[None]"))
    # As in NumPy, the result is flat: a column would broadcast against flat labels without an error.
    product = f"{spell_op(code, 'tensordot')}({left.site.text}, {right.site.text}, 1)"
    return code.fix("Multiply by the vector", operation.site.replace(product))


def _elementwise(code: Code, operation: Operation) -> list[Fix | None]:
    if fix := shared_size(code, operation):
        return [fix]
    if operation.left.is_symbolic:
        return _merge(code, operation)
    short, long = sorted((operation.left, operation.right), key=lambda operand: len(operand.shape))
    missing = len(long.shape) - len(short.shape)
    if not missing or long.shape[: len(short.shape)] != short.shape:
        return []
    index = ", ".join(["..."] + ["None"] * missing)
    return [code.fix("Line it up with the first axes", short.site.replace(f"{short.site.operand}[{index}]"))]


_REPAIRS = {"concat": _concat, "merge": _merge, "matmul": _matmul, "elementwise": _elementwise}
