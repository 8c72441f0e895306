"""One fix for every outdated or misspelt use in the code that the failed cell still has to run."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.arguments import accepted, propose_for_identifiers, propose_for_keywords
from gpudoctor.causes.api.shared.calls import (
    propose_for_brackets,
    propose_for_class_names,
    propose_for_item_assignment,
    propose_for_model_ends,
    propose_for_modes,
    propose_for_shapes,
    propose_for_values,
)
from gpudoctor.causes.api.shared.complaint import complaint_of, is_complaint
from gpudoctor.causes.api.shared.files import propose_for_loads, propose_for_saves
from gpudoctor.causes.api.shared.history import propose_for_history
from gpudoctor.causes.api.shared.members import holder_of, propose_for_layer_names, propose_for_members
from gpudoctor.causes.api.shared.modules import propose_for_attributes, propose_for_imports
from gpudoctor.causes.api.shared.symbolic import propose_for_symbolic
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Evidence, Fix
from gpudoctor.core.wording import listing, names
from gpudoctor.probes.library import is_library_object, nearest, public_names
from gpudoctor.source.changes import Change

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_RULES = (
    *(
        propose_for_imports,
        propose_for_attributes,
        propose_for_members,
        propose_for_keywords,
        propose_for_identifiers,
        propose_for_values,
    ),
    *(propose_for_history, propose_for_layer_names, propose_for_saves, propose_for_loads, propose_for_symbolic),
    *(
        propose_for_brackets,
        propose_for_modes,
        propose_for_item_assignment,
        propose_for_class_names,
        propose_for_shapes,
        propose_for_model_ends,
    ),
)


def uses_of(scene: Scene, match: Match) -> Uses:
    return Uses(scene, complaint_of(match) if is_complaint(match) else None)


def all_proposals(uses: Uses) -> list[Proposal]:
    proposals: list[Proposal] = []
    for rule in _RULES:
        with contained():
            proposals += rule(uses)
    return proposals


def culprit(uses: Uses, proposals: list[Proposal]) -> Proposal | None:
    """The proposal for what failed."""
    failing = (it for it in proposals if it.ran_earlier or uses.is_failing(it.site))
    return next((it for it in failing if not uses.complaint or uses.complaint.name in it.old), None)


def fix_all(
    uses: Uses, title: str, proposals: list[Proposal], *more: Iterable[Change], also: Iterable[str] = ()
) -> Fix | None:
    consequences = dict.fromkeys(filter(None, [*also, *(it.consequence for it in proposals)]))
    return uses.code.fix(
        title,
        *(it.changes for it in proposals),
        *more,
        consequences=list(consequences),
        grade="likely" if consequences else "exact",
    )


def modernise(uses: Uses, title: str, headline: str = "") -> Finding | None:
    """None unless the failure is plainly about one of TensorFlow's or Keras' objects."""
    proposals = all_proposals(uses)
    first = culprit(uses, proposals)
    if first is None:
        return _nearest_names(uses)
    return Finding(
        headline.format(old=first.old, new=first.new) if first.new else "",
        [changes_made(proposals)],
        [fix_all(uses, title, proposals)],
        set_in=next((it.location for it in first.changes if hasattr(it, "location") and it.location), None),
    )


def changes_made(proposals: list[Proposal]) -> Evidence:
    return Evidence(f"{listing(dict.fromkeys(map(str, proposals)), most=8)}.", "Changes")


def _nearest_names(uses: Uses) -> Finding | None:
    complaint = uses.complaint
    if complaint is None:
        return None
    for site in filter(uses.is_failing, uses.each(ast.Call, ast.Attribute)):
        if isinstance(site.node, ast.Call) and site.argument(complaint.name) and (known := accepted(uses, site)[0]):
            subject, show = site.func.text, "help({})"
        elif site.attr == complaint.name:
            holder = holder_of(uses, site)
            if holder is None or not is_library_object(holder):
                continue
            known, subject = public_names(holder), site.holder.text
            show = "print([name for name in dir({}) if not name.startswith('_')])"
        else:
            continue
        near = nearest(complaint.name, known)
        said = (
            f"The nearest that exist: {names(near)}." if near else f"`{subject}` has nothing like `{complaint.name}`."
        )
        listed = not site.function and "(" not in subject
        return Finding(
            evidence=[said],
            fixes=[uses.code.investigate(f"List what `{subject}` offers", show.format(subject)) if listed else None],
            set_in=site.location,
            probed=True,
        )
    return None
