"""One fix for every outdated or misspelt use in the code that the failed cell still has to run."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared import (
    added_losses,
    arguments,
    backend_functions,
    callbacks,
    calls,
    counts,
    files,
    folders,
    foreign_ops,
    history,
    identifiers,
    inner_outputs,
    layer_calls,
    loads,
    members,
    metric_names,
    metrics,
    modules,
    old_settings,
    optimizers,
    reused_optimizers,
    shared_names,
    subclasses,
    symbolic,
)
from gpudoctor.causes.api.shared.arguments import accepted
from gpudoctor.causes.api.shared.complaint import complaint_of, is_complaint
from gpudoctor.causes.api.shared.members import holder_of
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Evidence, Fix, Grade
from gpudoctor.core.wording import listing, names
from gpudoctor.probes import backends
from gpudoctor.probes.library import is_library_object, nearest, public_names
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site
from gpudoctor.source.statement import Statement

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

CHANGES = "Changes"  # the row of a card that lists them
# Where two would change the same text, the earlier one counts. So those that rewrite a whole call come first.
_RULES = (
    modules.propose_for_imports,
    foreign_ops.propose_for_foreign_ops,
    inner_outputs.propose_for_inner_outputs,
    backend_functions.propose_for_backend_functions,
    layer_calls.propose_for_layer_calls,
    metric_names.propose_for_metric_names,
    symbolic.propose_for_symbolic,
    added_losses.propose_for_added_losses,
    added_losses.propose_for_closing_losses,
    callbacks.propose_for_rate_setters,
    optimizers.propose_for_optimizer_methods,
    optimizers.propose_for_loss_scales,
    calls.propose_for_values,
    counts.propose_for_counts,
    folders.propose_for_split_seeds,
    folders.propose_for_folder_attributes,
    modules.propose_for_attributes,
    members.propose_for_members,
    members.propose_for_layer_names,
    inner_outputs.propose_for_model_ends,
    arguments.propose_for_input_lengths,
    arguments.propose_for_keywords,
    arguments.propose_for_options,
    identifiers.propose_for_identifiers,
    optimizers.propose_for_decay,
    reused_optimizers.propose_for_compiled_optimizers,
    reused_optimizers.propose_for_applied_optimizers,
    optimizers.propose_for_frozen_discriminators,
    optimizers.propose_for_watched_variables,
    metrics.propose_for_metric_lists,
    metrics.propose_for_output_keys,
    metrics.propose_for_labels_in_metrics,
    metrics.propose_for_metric_classes,
    history.propose_for_history,
    history.propose_for_history_columns,
    files.propose_for_saves,
    loads.propose_for_saved_models,
    old_settings.propose_for_old_settings,
    loads.propose_for_custom_objects,
    loads.propose_for_loaded_optimizers,
    callbacks.propose_for_monitors,
    subclasses.propose_for_call_defaults,
    subclasses.propose_for_positional_flags,
    subclasses.propose_for_weight_names,
    subclasses.propose_for_layer_metrics,
    subclasses.propose_for_own_steps,
    subclasses.propose_for_schedules,
    callbacks.propose_for_scheduled_rates,
    callbacks.propose_for_own_models,
    callbacks.propose_for_callback_classes,
    calls.propose_for_slashes,
    calls.propose_for_batch_lists,
    members.propose_for_private_names,
    shared_names.propose_for_shared_names,
    calls.propose_for_brackets,
    calls.propose_for_item_assignment,
    calls.propose_for_shapes,
)


def uses_of(scene: Scene, match: Match) -> Uses:
    return Uses(scene, complaint_of(match) if is_complaint(match) else None)


def all_proposals(uses: Uses) -> list[Proposal]:
    """What each rule proposes, without those that overlap an earlier one. Precautions alone count for nothing."""
    proposals: list[Proposal] = []
    taken: dict[Statement, list[Replace]] = defaultdict(list)
    for rule in _RULES:
        with contained():
            for proposal in rule(uses):
                own = [change for change in proposal.changes if isinstance(change, Replace)]
                if not any(_overlap(change, other) for change in own for other in taken[change.statement]):
                    proposals.append(proposal)
                    for change in own:
                        taken[change.statement].append(change)
    return [] if all(proposal.is_precaution for proposal in proposals) else proposals


def _overlap(one: Replace, other: Replace) -> bool:
    is_same = (one.start, one.end, one.text) == (other.start, other.end, other.text)
    return not is_same and one.start < other.end and other.start < one.end


def culprit(uses: Uses, proposals: list[Proposal]) -> Proposal | None:
    """The proposal for what failed."""
    failing = [proposal for proposal in proposals if proposal.ran_earlier]
    failing += [proposal for proposal in proposals if uses.is_failing(proposal.site) and not proposal.is_precaution]
    return next((proposal for proposal in failing if not uses.complaint or uses.complaint.name in proposal.old), None)


def fix_all(
    uses: Uses, title: str, proposals: list[Proposal], *more: Iterable[Change], also: Iterable[str] = ()
) -> Fix | None:
    """One fix from the proposals and `more` changes, which `also` has these consequences."""
    consequences = dict.fromkeys(filter(None, [*also, *(proposal.consequence for proposal in proposals)]))
    grade: Grade = "likely" if consequences else "exact"
    if any(proposal.is_guess for proposal in proposals):
        grade = "guess"
    changes = [proposal.changes for proposal in proposals]
    return uses.code.fix(title, *changes, *more, consequences=list(consequences), grade=grade)


def modernise(uses: Uses, title: str, headline: str = "") -> Finding | None:
    """The finding that makes all the proposals. `headline` may hold the culprit's `{old}` and `{new}`.

    None unless the failure is plainly about one of TensorFlow's or Keras' objects.
    """
    proposals = all_proposals(uses)
    failed = culprit(uses, proposals)
    if failed is None:
        return _nearest_names(uses)
    locations = (getattr(change, "location", None) for change in failed.changes)
    return Finding(
        failed.headline or (headline.format(old=failed.old, new=failed.new) if failed.new else ""),
        [changes_made(proposals)],
        [fix_all(uses, title, proposals)],
        set_in=next(filter(None, locations), None),
    )


def with_keras_ops(scene: Scene, lost_a_gradient: bool = False) -> Finding | None:
    """A port to `keras.ops`, if one of TensorFlow's ops has failed, or cut a gradient, on another back end."""
    backend = backends.active()
    if backend.runs_tensorflow_ops or not (scene.error or lost_a_gradient):
        return None
    uses = Uses(scene)
    ops = foreign_ops.ForeignOps(uses)
    op = ops.first_in_a_layer if lost_a_gradient else ops.failing
    if op is None:
        return None
    function = op.function
    place = f" in `{function.title}`" if function else ""
    headline = f"`{op.func.text}`{place} is TensorFlow's, but Keras runs on {backend.title}"
    if ops.obstacles:
        lacking = names(dict.fromkeys(site.defines or site.func.text for site in ops.obstacles))
        evidence = f"gpudoctor knows no way to write {lacking} with `keras.ops` that keeps the meaning here."
        return Finding(headline, [evidence], set_in=op.location, remedies=foreign_ops.ADVICE, probed=True)
    proposals = all_proposals(uses)
    fix = fix_all(uses, "Use `keras.ops`, which runs on every back end", proposals)
    return Finding(headline, [changes_made(proposals)], [fix], set_in=op.location, probed=True)


def changes_made(proposals: list[Proposal]) -> Evidence:
    return Evidence(f"{listing(dict.fromkeys(map(str, proposals)), most=8)}.", CHANGES)


def _nearest_names(uses: Uses) -> Finding | None:
    """For a keyword or attribute that nothing plainly replaces, the names that are most like it."""
    if uses.complaint is None:
        return None
    name = uses.complaint.name
    for site in filter(uses.is_failing, uses.each(ast.Call, ast.Attribute)):
        keywords = accepted(uses, site)[0] if site.argument(name) else []
        if keywords:
            subject = site.func.text
            return _offer_names(uses, site, subject, name, keywords, f"help({subject})")
        holder = holder_of(uses, site) if site.attr == name else None
        if holder is not None and is_library_object(holder):
            subject = site.holder.text
            lister = f"print([name for name in dir({subject}) if not name.startswith('_')])"
            return _offer_names(uses, site, subject, name, public_names(holder), lister)
    return None


def _offer_names(uses: Uses, site: Site, subject: str, missing: str, known: list[str], lister: str) -> Finding:
    """`lister` is code that prints all that the subject has."""
    near = nearest(missing, known)
    evidence = f"The nearest that exist: {names(near)}." if near else f"`{subject}` has nothing like `{missing}`."
    can_list = not site.function and "(" not in subject
    fix = uses.code.investigate(f"List what `{subject}` offers", lister) if can_list else None
    return Finding(evidence=[evidence], fixes=[fix], set_in=site.location, probed=True)
