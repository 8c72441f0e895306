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
    code, (fewer, more) = scene.code, _batch_sizes(match)
    leading = [(call, first) for call in code.calls(*_TAKE_A_SHAPE) if (first := _first_size(code, call))]
    given = (code.value(call.argument("batch_size", 0 if call.callee == "batch" else None)) for call in code.calls())
    batch_sizes = {first for first in given if type(first) is int} | {
        code.value(site) for _, site in leading if _names_a_batch(site)
    }
    batch_sizes |= {DEFAULT_BATCH_SIZE} if scene.call and not batch_sizes else set()
    full = next(
        (
            other_size
            for other_size in batch_sizes
            if type(other_size) is int and other_size > 1 and _is_short_batch(fewer, more, other_size)
        ),
        None,
    )
    guilty = [(call, site) for call, site in leading if full and type(size := code.value(site)) is int and size == full]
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


def _batch_sizes(match: Match) -> list[int]:
    """The two numbers that disagree, if they can be numbers of samples."""
    if "n" in match and "wanted" in match:
        return sorted((match.number("n"), match.number("wanted")))
    if "m" in match and match.fields.get("axis") == "0":
        return sorted((match.number("m"), match.number("n")))
    found = match if "a" in match else next(filter(None, map(match.report.find, _SHAPE_PAIRS)), None)
    return sorted((found.shape(field) or (0,))[0] or 0 for field in "ab") if found else [0, 0]


def _is_short_batch(fewer: int, more: int, full: int) -> bool:
    """Both may be multiples, as with real and fake samples, or with the values of a reshape."""
    return 0 < fewer < more and (more % full == 0 or more - fewer == full - more % full)


def _names_a_batch(site: Site) -> bool:
    return "batch" in site.text.lower() and "shape" not in site.text


def _first_size(code: Code, call: Site) -> Site | None:
    arguments = call.positional
    given = [site for site in (call.argument("shape"), call.argument("size"), *arguments) if site]
    for site in map(code.origin, given):
        if site.items:
            return site.items[0]
    return arguments[0] if arguments and call.callee in ("randn", "rand", "ones", "zeros") else None


def _own_batch_size(code: Code, call: Site, size: Site, full: int | None) -> Change | None:
    if call.callee == "reshape" and "-1" not in call.text:
        return size.replace("-1")
    batch = _batch_near(code, size, full)
    if batch is None:
        return None
    return size.replace(
        f"len({batch})" if call.text.startswith(("np.", "numpy.")) else f"{spell_op(code, 'shape')}({batch})[0]"
    )


def _batch_near(code: Code, site: Site, full: int | None) -> str | None:
    """The variable that holds the current batch: a loop's, or the function's first parameter."""
    for scope in site.ancestors():
        if isinstance(scope.node, ast.For):
            variables = scope.at(scope.node.target).walk(ast.Name) + scope.walk(ast.Name)
            earlier = (
                variable for variable in variables if variable.node.lineno < site.node.lineno and variable.is_stored
            )
            if name := next(
                (site.name for site in earlier if 0 < (rows_of(code.value(site)) or 0) < (full or 0)), None
            ):
                return name
        if isinstance(scope.node, Function):
            parameters = scope.parameters
            if not parameters or scope.defines in ("__init__", "build") or parameters[0] in site.text:
                return None
            unpacked = (part for part in scope.walk(ast.Assign) if part.text.endswith(f"= {parameters[0]}"))
            return next(
                (part.name for site in unpacked for part in site.walk(ast.Name) if part.is_stored), parameters[0]
            )
    return None
