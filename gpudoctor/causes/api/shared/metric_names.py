"""Propose changes to `model.metrics_names`, in which Keras 3 has one entry for all the metrics given to `compile`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import attribute
from gpudoctor.probes.library import keras_name, runs_keras3
from gpudoctor.repair.code import head_of
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

_MISSING_NAME = ("KeyError: {key}", "ValueError: {key} is not in list")
TOO_FEW_NAMES = (
    *_MISSING_NAME,
    "IndexError: list index out of range",
    "columns passed, passed data had",
    "{Length of values|Shape of passed values is}",
)
_SCORERS = ("evaluate", "train_on_batch", "test_on_batch")
_HEADLINE = "In Keras 3, `metrics_names` has `compile_metrics` in place of the names of the metrics"
_SCORE_NAMES = '''\
def score_names(model):
    """The names of the numbers that `evaluate` returns, in their order."""
    logged = model.get_metrics_result()
    listed = [part.name for metric in model.metrics for part in getattr(metric, "metrics", [metric])]
    return [name for name in listed if name in logged] + sorted(set(logged) - set(listed))'''


def propose_for_metric_names(uses: Uses) -> Iterator[Proposal]:
    blamed = blamed_metric_names(uses)
    for site in dict.fromkeys([*blamed, *uses.each(ast.Attribute)]):
        if not _lists_metrics(uses, site):
            continue
        pairs, scoring = _zipped_with_scores(site)
        if pairs and scoring:
            whole = pairs.parent if pairs.parent and pairs.parent.callee == "dict" else None
            around = whole.replace_around(scoring, "", "") if whole else pairs.replace_around(scoring, "", ".items()")
            new, changes = "return_dict=True", [*around, scoring.set_argument("return_dict", "True")]
        elif _scores_follow_compile():
            new = f"score_names({site.holder.text})"
            changes = [Insert(_SCORE_NAMES, first=True), site.replace(new)]
        else:
            continue
        is_blamed = site in blamed
        yield Proposal(site, site.text, new, changes, ran_earlier=is_blamed, headline=_HEADLINE if is_blamed else "")


def blamed_metric_names(uses: Uses) -> list[Site]:
    """The `metrics_names` behind a look-up that failed, or behind a table that has too few labels."""
    code = uses.code
    if not (code.stack and any(code.history.mentioning("metrics_names")) and uses.error_says(*TOO_FEW_NAMES)):
        return []
    return [site for source in _looked_into(uses) for site in code.upstream(source) if _lists_metrics(uses, site)]


def _looked_into(uses: Uses) -> Iterator[Site]:
    """The dicts, lists and tables of the failed line that may have raised the error."""
    code = uses.code
    missing = next(filter(None, map(uses.scene.report.find, _MISSING_NAME)), None)
    for part in head_of(code.stack[0]):
        if code.value(part) is not None:
            continue  # this one has not failed
        if isinstance(part.node, ast.Subscript) or part.callee == "index":
            key = part.at(part.node.slice) if isinstance(part.node, ast.Subscript) else part.argument("", 0)
            if missing is None or code.value(key, missing["key"]) == missing["key"]:
                yield code.origin(part.func.holder)
        elif part.callee in ("DataFrame", "Series") and missing is None:
            yield part


def _lists_metrics(uses: Uses, site: Site) -> bool:
    if site.attr != "metrics_names" or not site.is_loaded or not runs_keras3():
        return False
    return uses.class_of(site.holder) is None or uses.is_of(site.holder, "Model")


def _zipped_with_scores(names: Site) -> tuple[Site | None, Site | None]:
    """The `zip` and the `evaluate` of `zip(model.metrics_names, model.evaluate(…))`."""
    pairs = names.parent
    if pairs is None or pairs.callee != "zip" or len(pairs.positional) != 2:
        return None, None
    scoring = pairs.positional[1]
    is_own = scoring.callee in _SCORERS and scoring.func.holder.text == names.holder.text
    has_more = pairs.parent is not None and pairs.parent.callee == "dict" and len(pairs.parent.arguments) > 1
    return (pairs, scoring) if is_own and not has_more else (None, None)


def _scores_follow_compile() -> bool:
    """Whether this release orders the scores as the helper does, by looking inside the compiled metrics."""
    ordering = attribute(keras_name("Model"), "_flatten_metrics_in_order")
    return ordering is not None and "CompileMetrics" in ordering.__code__.co_names
