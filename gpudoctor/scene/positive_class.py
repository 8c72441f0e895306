"""Which of two classes the notebook takes a single output unit to stand for."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpudoctor.repair.code import Code
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_POSITIVE = {"pos", "positive"}
_SCORES = {"p", "prob", "probs", "proba", "probability", "score", "scores", "risk", "chance", "likelihood", "is"}


def positive_classes(scene: Scene, classes: list[str]) -> list[str]:
    """Those that the notebook treats as 1, the surest first. With more than one, it is unclear."""
    code = scene.code
    ahead = still_to_run(code)
    decoded = [label for site in ahead for label in _above_the_threshold(code, site, classes)]
    declared = [value for name, value in list(scene.namespace.items()) if _POSITIVE.intersection(_words(name))]
    declared += [code.value(site.argument("pos_label")) for site in ahead if site.callee]
    scored = [label for site in ahead for label in _scored_by(site, classes)]
    named = [label for label in [*decoded, *declared, *scored] if type(label) is str and label in classes]
    return list(dict.fromkeys(named))


def _above_the_threshold(code: Code, site: Site, classes: list[str]) -> Iterator[str]:
    """`"spam"` in `"spam" if p > 0.5 else "ham"`, and in the same written with `where`."""
    node = site.node
    parts = [site.at(part) for part in (node.test, node.body, node.orelse)] if isinstance(node, ast.IfExp) else []
    parts = site.positional if site.callee == "where" else parts
    if len(parts) != 3 or not isinstance(test := parts[0].node, ast.Compare):
        return
    outcomes, threshold = [code.value(part) for part in parts[1:]], code.value(site.at(test.comparators[0]))
    names_both = all(type(outcome) is str for outcome in outcomes) and set(outcomes) == set(classes)
    if names_both and type(threshold) is float and 0 < threshold < 1:
        yield outcomes[isinstance(test.ops[0], ast.Lt | ast.LtE)]


def _scored_by(site: Site, classes: list[str]) -> list[str]:
    """`"spam"` for a variable or column such as `p_spam`. `p_not_spam` stands for `"not spam"` alone."""
    text = site.name or (site.node.value if isinstance(site.node, ast.Constant) else None)
    words = set(_words(text)) if type(text) is str else set()
    named = [label for label in classes if (own := set(_words(label))) and own < words and (words - own) <= _SCORES]
    return named[:1]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower()) if type(text) is str else []
