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
from gpudoctor.probes.layers import children, strip
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, input_sites
from gpudoctor.scene.operands import Kind, Operand, Operation, failing_operation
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
    a, b = (match.shape(field) if field in match else None for field in "ab")
    if finding := uneven_stack(scene, match) or fixed_batch_size(scene, match) or wrong_reshape(scene, match):
        return finding
    if a and b and report.op == "Mul" and (finding := other_matrix(scene.code, b, a)):
        return finding
    kinds = _kinds(match)
    has_operands = a is not None or "m" in match or kinds == ("matmul",)
    sizes = (
        (match.number("m"), match.number("n")) if "m" in match and {"axis", "joined"} & match.fields.keys() else None
    )
    operation = failing_operation(scene.code, a, b, kinds, sizes) if has_operands else None
    if operation is None:
        return other_state(scene.code)
    fixes = _REPAIRS[operation.kind](scene.code, operation)
    operands = operation.left.site, operation.right.site
    return Finding(
        f"{operation.left} cannot be {_VERBS[operation.kind]} {operation.right}",
        [f"The op is `{name_at(operation.site, operation.site.location.source[:80])}`."],
        fixes if any(fixes) else [shapes_upstream(scene.code, "Show the shapes that go into the op", *operands)],
        set_in=scene.code.origin(operation.right.site).location,
        layers=[
            LayerStep(name_at(operand.site, "operand"), str(operand.shape), True)
            for operand in (operation.left, operation.right)
        ],
        probed=any(shape_of(scene.code.value(site)) is not None for site in operands),
    )


def _with_the_wanted_size(match: Match) -> Match:
    """JAX and PyTorch give only the shape that a reshape asks for."""
    if "n" not in match or "target" not in match or "wanted" in match:
        return match
    target = match.shape("target")
    size = str(math.prod(each for each in target if each is not None))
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
    said = "It looks channels-first, but Keras takes (height, width, channels)." if channels_first else ""
    fix = code.fix("Pad the convolutions and the pooling", changes, consequences=["the feature maps become larger"])
    model = scene.model
    return Finding(
        f"Unpadded convolutions and pooling have shrunk the input{f' {shape}' if shape else ''} to less than a window",
        [said],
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
    pairs = list(zip(shortcut.shape[1:-1], block.shape[1:-1], strict=True))
    strides = {-(-a // b) if a and b else 1 for a, b in pairs} or {1}
    stride = max(strides)
    shared = set(code.upstream(shortcut.site))
    inside = [part for part in code.upstream(block.site) if part.callee and part not in shared]
    if stride > 1 and not any(map(_downsamples, inside)) and (padding := pad_windows(code, inside)):
        return [code.fix("Pad the convolutions to keep the size", padding)]
    if len(strides) > 1 or any(a and b and -(-a // stride) != b for a, b in pairs):
        return [code.fix("Pad the convolutions to keep the size", pad_windows(code))]
    # The block may be used with several widths, so the size is read from its output.
    width = f"{block.site.text}.shape[-1]" if block.site.name else str(block.shape[-1])
    if not pairs or (len(pairs) == 1 and stride == 1):
        return [_apply(code, "Project the shortcut to the same width", shortcut, "Dense", width)]
    step = (
        f"-(-{shortcut.site.text}.shape[1] // {block.site.text}.shape[1])"
        if block.site.name and block.site.function
        else stride
    )
    arguments = f"{width}, 1" + (f", strides={step}" if stride > 1 else "")
    return [_apply(code, "Project the shortcut with a 1x1 convolution", shortcut, f"Conv{len(pairs)}D", arguments)]


def _downsamples(call: Site) -> bool:
    strides = call.argument("strides", 2 if "Conv" in call.callee else None)
    return "Pool" in call.callee or (strides is not None and strides.text not in ("1", "(1, 1)", "(1,1)"))


def _matmul(code: Code, operation: Operation) -> list[Fix | None]:
    left, right = operation.left, operation.right
    if len(left.shape) == 1 or len(right.shape) == 1:
        return [_with_a_vector(code, operation)]
    transpose = around_op(code, "linalg.matrix_transpose")
    # Both may fit, with different results, so each title says which it gives.
    turns = [(right, "the second", -1, -2), (left, "the first", -2, -1)]
    if fitting := [turn for turn in turns if left.shape[turn[2]] == right.shape[turn[2]]]:
        is_open = len(fitting) > 1 and len(left.shape) == 2  # in a batch, it is nearly always the second
        return [
            code.fix(
                f"Transpose `{name_at(turned.site, which)}`, for a product of {(left.shape[kept], right.shape[kept])}",
                turned.site.wrap(*transpose),
                grade="guess" if is_open else "likely",
            )
            for turned, which, _, kept in fitting
        ]
    if right.shape[-1] == left.shape[-2]:
        return [
            code.fix("Swap the operands", left.site.replace(right.site.operand), right.site.replace(left.site.operand))
        ]
    made = code.origin(right.site)
    shapes = [
        code.origin(shape_site) for call in made.calls(*_MAKE_WEIGHTS) if (shape_site := call.argument("shape", 0))
    ]
    rows = [code.origin(shape.items[0]) for shape in shapes if shape.items]
    changes = [row.replace(str(left.shape[-1])) for row in rows if code.value(row) == right.shape[0]]
    return [code.fix(f"Make the weights for {left.shape[-1]} inputs", changes, consequences=["those weights restart"])]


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
