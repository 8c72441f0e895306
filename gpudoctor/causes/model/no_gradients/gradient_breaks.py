"""The places in the user's code at which the gradient stops, each with a differentiable stand-in if one is clear."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.edits.numpy_names import IN_TENSORFLOW, as_reduction
from gpudoctor.probes import backends
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only
from gpudoctor.source.site import Site

_STEPS = ("round", "floor", "ceil", "sign", "rint")
_COMPARISONS = ("greater", "greater_equal", "less", "less_equal", "equal", "not_equal")
_COPIES = ("Variable", "constant", "stop_gradient", "eval", "get_value", "float", "array", "asarray")
SOFTENS = "uses the raw value in place of the hard one, so the loss's values change"


@dataclass(frozen=True)
class Break:
    site: Site
    reason: str  # follows the site's text in a sentence
    changes: list[Change] | None = None  # None if no stand-in is clear
    consequence: str = ""

    @property
    def is_sure(self) -> bool:
        """Whether no gradient passes on any back end, whatever else the expression holds."""
        return self.reason.startswith(("is a hard threshold", "is flat", "gives an index"))


def breaks_in(code: Code, results: list[Site], is_source: Callable[[Site], bool]) -> list[Break]:
    """The breaks between the sources, such as the model's output, and these results."""

    def carries(site: Site) -> bool:
        return any(map(is_source, code.upstream(site)))

    sites = dict.fromkeys(site for result in results for site in code.upstream(result))
    found = [
        gradient_break
        for site in sites
        if not _only_a_weight(site, carries)
        for gradient_break in _breaks_at(code, site, carries)
    ]
    return sorted(
        found,
        key=lambda gradient_break: (gradient_break.site.node.lineno, gradient_break.site.node.end_col_offset or 0),
    )


def model_of(code: Code, site: Site) -> Any:
    """The model or layer that a call runs, if it does."""
    called = code.value(site.receiver) if site.callee.startswith("predict") else code.called(site)
    return called if is_a(called, "Layer") else None


def _breaks_at(code: Code, site: Site, carries: Callable[[Site], bool]) -> Iterator[Break]:
    callee, first = site.callee, site.argument("x", 0)
    if callee.startswith("predict") and is_a(code.value(site.receiver), "Model") and site.receiver and first:
        if not carries(site):
            return
        call = site.replace(f"{site.receiver.text}({first.text}, training=True)")
        yield Break(site, "returns a NumPy array, which the tape cannot follow", [call])
    elif callee == "numpy" and site.receiver and carries(site.receiver):
        yield Break(site, f"leaves {backends.active().title}", keep_only(site, site.receiver))
    elif isinstance(site.node, ast.Compare) or callee in _COMPARISONS:
        yield from _threshold(code, site, carries) if carries(site) and not _is_about_shapes(site) else ()
    elif callee in ("mean", "sum") and site.receiver and carries(site.receiver):
        yield Break(site, "is NumPy's", as_reduction(code, site))
    elif first is None or not carries(first) or _is_about_shapes(first):
        return
    elif callee in _STEPS:
        yield Break(
            site,
            "is flat almost everywhere, so its gradient is lost",
            keep_only(site, first) if callee in ("round", "rint") else None,
            SOFTENS,
        )
    elif callee in ("argmax", "argmin"):
        soft = _soft_argmax(code, site, first) if callee == "argmax" else None
        yield Break(site, "gives an index, which has no gradient", soft, SOFTENS)
    elif (
        callee == "cast"
        and (dtype := site.argument("dtype", 1))
        and "int" in dtype.text
        and not first.walk(ast.Compare)
    ):
        yield Break(site, "makes integers, which have no gradient", keep_only(site, first), SOFTENS)
    elif callee in _COPIES:
        yield Break(site, "copies the value and leaves its history behind", keep_only(site, first))
    elif site.receiver and code.value(site.receiver) is sys.modules["numpy"] and isinstance(site.node, ast.Call):
        same = IN_TENSORFLOW.get(callee)
        yield Break(
            site,
            f"leaves {backends.active().title}",
            [site.func.replace(spell_op(code, same))] if same else None,
        )
    elif callee in ("numpy_function", "py_func"):
        yield Break(site, "has no gradient")


def _soft_argmax(code: Code, site: Site, scores: Site) -> list[Change] | None:
    """Probabilities stand in for a one-hot row, and the expected index for an index that is used as a number."""
    outer = site.parent
    if outer and outer.callee == "one_hot":
        return keep_only(outer, scores)
    has_softmax = any("softmax" in statement.text.lower() for statement in code.history.leading_to(code.unfinished))
    is_last_axis = code.value(site.argument("axis", 1)) in (1, -1)
    if not (
        outer and outer.callee == "cast" and "float" in outer.text and has_softmax and is_last_axis and scores.name
    ):
        return None
    total, count, name = spell_op(code, "reduce_sum"), spell_op(code, "range"), scores.name
    return [outer.replace(f"{total}({name} * {count}({name}.shape[-1], dtype={name}.dtype), axis=-1)")]


def _threshold(code: Code, site: Site, carries: Callable[[Site], bool]) -> Iterator[Break]:
    node, outer = site.node, site.parent
    operands = [node.left, *node.comparators] if isinstance(node, ast.Compare) else getattr(node, "args", [])
    is_above = site.callee.startswith("greater") or isinstance(getattr(node, "ops", [None])[0], ast.Gt | ast.GtE)
    value = site.at(operands[0])
    branches = [getattr(argument, "value", None) for argument in getattr(outer and outer.node, "args", [])[1:]]
    if outer and outer.callee == "where" and not all(type(branch) in (int, float) for branch in branches):
        return  # the gradient flows through the branches
    is_step = outer and (outer.callee == "cast" or (outer.callee == "where" and branches == [1, 0]))
    level = code.value(site.at(operands[-1]))
    changes = None
    if outer and is_step and is_above and carries(value) and type(level) in (int, float) and 0 <= level < 1:
        # A score that is cut at 0 is a logit, and what stands in for the 0 or 1 must stay between them.
        squash = value.wrap(f"{spell_op(code, 'sigmoid')}(", ")") if level == 0 else []
        changes = [*squash, *keep_only(outer, value)]
    yield Break(outer if outer and is_step else site, "is a hard threshold, which has no gradient", changes, SOFTENS)


def _is_about_shapes(site: Site) -> bool:
    return bool(site.calls("shape", "len", "size")) or ".shape" in site.text


def _only_a_weight(site: Site, carries: Callable[[Site], bool]) -> bool:
    """A mask in `tf.where(mask, a, b)` stops nothing."""
    holder = next((around for around in site.ancestors() if around.callee == "where"), None)
    condition, branch = (holder.argument("condition", 0), holder.argument("x", 1)) if holder else (None, None)
    return bool(condition and branch and site in condition.walk() and carries(branch))
