"""A batch size that the user wrote as a constant, and that the last batch does not have."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.probes.shapes import rows_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, name_at
from gpudoctor.source.usage import Function

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MAKERS = ("normal", "uniform", "random_normal", "random_uniform", "truncated_normal", "ones", "zeros", "fill")
_TAKE_A_SHAPE = (*_MAKERS, "randn", "rand", "randint", "full", "reshape", "broadcast_to")
_SHAPE_PAIRS = ("target.shape={a:shape}, output.shape={b:shape}", "logits and labels must …{a:shape}…{b:shape}")


def fixed_batch_size(scene: Scene, match: Match) -> Finding | None:
    """A tensor made for a full batch meets the short last one."""
    code, (fewer, more) = scene.code, _disagreeing_sizes(match)
    leading = [(call, first) for call in code.calls(*_TAKE_A_SHAPE) if (first := _first_size(code, call))]
    batch_sizes = _batch_sizes(scene, [site for _, site in leading])
    full = next((size for size in batch_sizes if _is_short_batch(fewer, more, size)), None)
    if full is None:
        return None
    guilty = [(call, site) for call, site in leading if type(code.value(site)) is int and code.value(site) == full]
    if not guilty:
        return None
    changes = [change for call, site in guilty if (change := _own_batch_size(code, call, site, full))]
    drops = [call.set_argument("drop_remainder", "True", 1) for call in code.calls("batch")]
    call, site = guilty[0]
    return Finding(
        f"`{name_at(call, call.callee)}` is sized by `{site.text}` for {full} samples, but the last batch is shorter",
        [f"The op got {more} against {fewer}."],
        [
            code.fix("Take the size from the batch itself", changes, grade="exact"),
            code.fix("Drop the short batch", drops, consequences=[f"drops fewer than {full} samples in each epoch"]),
        ],
        set_in=site.location,
    )


def _batch_sizes(scene: Scene, first_sizes: list[Site]) -> list[int]:
    """Those above 1 that the user passes or names, or else Keras' default."""
    code = scene.code
    passed = (code.value(call.argument("batch_size", 0 if call.callee == "batch" else None)) for call in code.calls())
    sizes: set[object] = {size for size in passed if type(size) is int}
    sizes = sizes | {code.value(site) for site in first_sizes if _names_a_batch(site)}
    if scene.call and not sizes:
        return [DEFAULT_BATCH_SIZE]
    return [size for size in sizes if type(size) is int and size > 1]


def _disagreeing_sizes(match: Match) -> list[int]:
    """The two numbers that disagree, if they can be numbers of samples."""
    if "n" in match and "wanted" in match:
        return sorted((match.number("n"), match.number("wanted")))
    if "m" in match and match.fields.get("axis") == "0":
        return sorted((match.number("m"), match.number("n")))
    shapes = match if "a" in match else next(filter(None, map(match.report.find, _SHAPE_PAIRS)), None)
    return sorted((shapes.shape(field) or (0,))[0] or 0 for field in "ab") if shapes else [0, 0]


def _is_short_batch(fewer: int, more: int, full: int) -> bool:
    """Whether a batch of less than `full` samples explains why two sizes differ."""
    if not 0 < fewer < more:
        return False
    whole_batches = more % full == 0  # as with real and fake samples, or with the values of a reshape
    # `more` holds full batches and the short one, and `fewer` has a second short one in place of a full one.
    shortfall = full - more % full
    return whole_batches or more - fewer == shortfall


def _names_a_batch(site: Site) -> bool:
    return "batch" in site.text.lower() and "shape" not in site.text


def _first_size(code: Code, call: Site) -> Site | None:
    arguments = call.positional
    candidates = [site for site in (call.argument("shape"), call.argument("size"), *arguments) if site]
    for site in map(code.origin, candidates):
        if site.items:
            return site.items[0]
    return arguments[0] if arguments and call.callee in ("randn", "rand", "ones", "zeros") else None


def _own_batch_size(code: Code, call: Site, size: Site, full: int) -> Change | None:
    if call.callee == "reshape" and "-1" not in call.text:
        return size.replace("-1")
    batch = _batch_near(code, size, full)
    if batch is None:
        return None
    is_numpy = call.text.startswith(("np.", "numpy."))
    return size.replace(f"len({batch})" if is_numpy else f"{spell_op(code, 'shape')}({batch})[0]")


def _batch_near(code: Code, site: Site, full: int) -> str | None:
    """The variable that holds the current batch: a loop's, or the function's first parameter."""
    for scope in site.ancestors():
        if isinstance(scope.node, Function):
            return _batch_parameter(scope, site)
        if isinstance(scope.node, ast.For):
            for variable in scope.at(scope.node.target).walk(ast.Name) + scope.walk(ast.Name):
                is_set_earlier = variable.is_stored and variable.node.lineno < site.node.lineno
                if is_set_earlier and 0 < (rows_of(code.value(variable)) or 0) < full:
                    return variable.name
    return None


def _batch_parameter(function: Site, size: Site) -> str | None:
    """The first parameter, or the first name that it is unpacked into, as in `x, y = data`."""
    if not function.parameters or function.defines in ("__init__", "build"):
        return None
    batch = function.parameters[0]
    if batch in size.text:
        return None
    unpackings = (assignment for assignment in function.walk(ast.Assign) if assignment.text.endswith(f"= {batch}"))
    return next((part.name for unpacking in unpackings for part in unpacking.walk(ast.Name) if part.is_stored), batch)
