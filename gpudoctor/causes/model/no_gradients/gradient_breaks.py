"""The places in the user's code at which the gradient stops, each with a differentiable stand-in if one is clear."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import shorten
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
_SOFTENS = "uses the raw value in place of the hard one, so the loss's values change"
SMOOTH = (
    "Keep `argmax`, `round`, comparisons and casts to integers out of the model and the loss. They belong in metrics."
)
_SiteTest = Callable[[Site], bool]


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


def breaks_in(code: Code, results: list[Site], is_source: _SiteTest) -> list[Break]:
    """The breaks between the sources, such as the model's output, and these results."""

    def needs_gradient(site: Site) -> bool:
        return any(map(is_source, code.upstream(site)))

    sites = dict.fromkeys(site for result in results for site in code.upstream(result))
    breaks = (_break_at(code, site, needs_gradient) for site in sites if not _only_a_weight(site, needs_gradient))
    return sorted(filter(None, breaks), key=_position)


def _position(gradient_break: Break) -> tuple[int, int]:
    node = gradient_break.site.node
    return node.lineno, node.end_col_offset or 0


def finding_for_breaks(code: Code, breaks: list[Break], where: str) -> Finding | None:
    if not breaks:
        return None
    first, *others = breaks
    fix = None
    if all(stop.changes for stop in breaks):
        consequences = list(dict.fromkeys(stop.consequence for stop in breaks if stop.consequence))
        fix = code.fix("Keep the gradient and run again", *(stop.changes for stop in breaks), consequences=consequences)
    headline = f"{where} passes on no gradient: `{shorten(first.site.text, 70)}` {first.reason}"
    evidence = [f"`{shorten(other.site.text, 70)}` {other.reason}." for other in others[:3]]
    return Finding(headline, evidence, [fix], first.site.location, remedies=[] if fix else [SMOOTH])


def model_of(code: Code, site: Site) -> Any:
    """The model or layer that a call runs, if it does."""
    called = code.value(site.receiver) if site.callee.startswith("predict") else code.called(site)
    return called if is_a(called, "Layer") else None


def _break_at(code: Code, site: Site, needs_gradient: _SiteTest) -> Break | None:
    callee, receiver, operand = site.callee, site.receiver, site.argument("x", 0)
    if callee.startswith("predict") and receiver and operand and is_a(code.value(receiver), "Model"):
        if not needs_gradient(site):
            return None
        direct_call = site.replace(f"{receiver.text}({operand.text}, training=True)")
        return Break(site, "returns a NumPy array, which the tape cannot follow", [direct_call])
    if isinstance(site.node, ast.Compare) or callee in _COMPARISONS:
        return _threshold(code, site, needs_gradient)
    if callee in ("numpy", "mean", "sum") and receiver and needs_gradient(receiver):
        if callee == "numpy":
            return Break(site, f"leaves {backends.active().title}", keep_only(site, receiver))
        return Break(site, "is NumPy's", as_reduction(code, site))
    if operand and needs_gradient(operand) and not _is_about_shapes(operand):
        return _break_in_function(code, site, operand)
    return None


def _break_in_function(code: Code, call: Site, operand: Site) -> Break | None:
    """The break that a call makes in the gradient of its first argument."""
    callee = call.callee
    if callee in _STEPS:
        unrounded = keep_only(call, operand) if callee in ("round", "rint") else None
        return Break(call, "is flat almost everywhere, so its gradient is lost", unrounded, _SOFTENS)
    if callee in ("argmax", "argmin"):
        soft = _soft_argmax(code, call, operand) if callee == "argmax" else None
        return Break(call, "gives an index, which has no gradient", soft, _SOFTENS)
    if _casts_to_integers(call) and not operand.walk(ast.Compare):
        return Break(call, "makes integers, which have no gradient", keep_only(call, operand), _SOFTENS)
    if callee in _COPIES:
        return Break(call, "copies the value and leaves its history behind", keep_only(call, operand))
    if call.receiver and code.value(call.receiver) is sys.modules["numpy"]:
        counterpart = IN_TENSORFLOW.get(callee)
        changes = [call.func.replace(spell_op(code, counterpart))] if counterpart else None
        return Break(call, f"leaves {backends.active().title}", changes)
    if callee in ("numpy_function", "py_func"):
        return Break(call, "has no gradient")
    return None


def _casts_to_integers(call: Site) -> bool:
    dtype = call.argument("dtype", 1)
    return call.callee == "cast" and dtype is not None and "int" in dtype.text


def _soft_argmax(code: Code, site: Site, scores: Site) -> list[Change] | None:
    """Probabilities stand in for a one-hot row, and the expected index for an index that is used as a number."""
    outer = site.parent
    if outer and outer.callee == "one_hot":
        return keep_only(outer, scores)
    has_softmax = any("softmax" in statement.text.lower() for statement in code.history.leading_to(code.unfinished))
    is_last_axis = code.value(site.argument("axis", 1)) in (1, -1)
    if not outer or outer.callee != "cast" or "float" not in outer.text:
        return None
    if not (has_softmax and is_last_axis and scores.name):
        return None
    total, count, name = spell_op(code, "reduce_sum"), spell_op(code, "range"), scores.name
    return [outer.replace(f"{total}({name} * {count}({name}.shape[-1], dtype={name}.dtype), axis=-1)")]


def _threshold(code: Code, comparison: Site, needs_gradient: _SiteTest) -> Break | None:
    if not needs_gradient(comparison) or _is_about_shapes(comparison):
        return None
    reason, outer = "is a hard threshold, which has no gradient", comparison.parent
    makes_0_or_1 = outer is not None and outer.callee == "cast"
    if outer and outer.callee == "where":
        branches = [getattr(branch.node, "value", None) for branch in outer.positional[1:]]
        if not all(type(branch) in (int, float) for branch in branches):
            return None  # the gradient flows through the branches
        makes_0_or_1 = branches == [1, 0]
    if outer and makes_0_or_1:
        return Break(outer, reason, _soft_threshold(code, outer, comparison, needs_gradient), _SOFTENS)
    return Break(comparison, reason, None, _SOFTENS)


def _soft_threshold(code: Code, step: Site, comparison: Site, needs_gradient: _SiteTest) -> list[Change] | None:
    """The score itself stands in for the 0 or 1 that `step` makes of `score > level`."""
    node = comparison.node
    if isinstance(node, ast.Compare):
        operands = [comparison.at(node.left), comparison.at(node.comparators[-1])]
        is_above = isinstance(node.ops[0], ast.Gt | ast.GtE)
    else:
        operands, is_above = comparison.positional, comparison.callee.startswith("greater")
    if not operands or not is_above:
        return None
    score, level = operands[0], code.value(operands[-1])
    if not (needs_gradient(score) and type(level) in (int, float) and 0 <= level < 1):
        return None
    # A score that is cut at 0 is a logit, and what stands in for the 0 or 1 must stay between them.
    squash = score.wrap(f"{spell_op(code, 'sigmoid')}(", ")") if level == 0 else []
    return [*squash, *keep_only(step, score)]


def _is_about_shapes(site: Site) -> bool:
    return bool(site.calls("shape", "len", "size")) or ".shape" in site.text


def _only_a_weight(site: Site, needs_gradient: _SiteTest) -> bool:
    """A mask in `tf.where(mask, a, b)` stops nothing."""
    holder = next((around for around in site.ancestors() if around.callee == "where"), None)
    condition, branch = (holder.argument("condition", 0), holder.argument("x", 1)) if holder else (None, None)
    return bool(condition and branch and site in condition.walk() and needs_gradient(branch))
