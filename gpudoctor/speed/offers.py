"""From a candidate that has gained to a fix, with what running the cell once more does to this kernel."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import duration, names, size
from gpudoctor.probes.layers import has_trained
from gpudoctor.probes.pipeline import stages
from gpudoctor.source.changes import Change, Prepare
from gpudoctor.source.site import site_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.meter.run import Reading
from gpudoctor.speed.search import Tried

_HARMLESS = ("%", "!nvidia-smi", "!ls", "!pip", "!echo", "!date", "!free", "!df", "!du ", "!head", "!pwd")


def fix_of(case: Case, tried: Tried, original: Reading) -> Fix | None:
    candidate = tried.candidate
    kept = _models_to_keep(case)
    keeping: list[Change] = [Prepare(f"{spare} = {name}") for name, spare in kept.items()]
    recipe = case.recipe([*candidate.changes, *case.taken_back(), *keeping], candidate.keeps_numbers)
    if recipe is None:
        return None
    if reason := _why_not_in_this_kernel(tried, original):
        recipe = replace(recipe, incident=replace(recipe.incident, needs_restart=reason))
    said = list(candidate.consequences)
    if tried.memory >= 2**20:
        said.append(f"keeps about {size(tried.memory)} in RAM")
    offer = Fix(
        f"{candidate.title}: {times(tried.gain)} as fast",
        "",
        tuple(said),
        grade="likely" if candidate.keeps_numbers else "guess",
        checked="tried",
    )
    fix = case.code.finish(offer, recipe)
    if fix is None or not fix.code:
        return fix
    costs = [cost for cost in fix.consequences if not cost.startswith("does not repeat")]
    runs = fix.runs
    if not case.slow.interrupted:
        runs += f" That takes about {duration(case.slow.seconds / tried.gain)}."
    return replace(fix, runs=runs, consequences=(*costs, *_of_running_again(case, tried, original, kept)))


def _why_not_in_this_kernel(tried: Tried, original: Reading) -> str:
    if commands := [line for line in original.skipped if not line.startswith(_HARMLESS)]:
        return f"it would have to run `{commands[0]}` again"
    kinds = [[stage.kind for stage in stages(feed.data)] for feed in original.feeds]
    is_split = any("shuffle" in own and {"take", "skip"} & set(own[own.index("shuffle") :]) for own in kinds)
    is_fixed = any(
        not stage.parameters.get("reshuffle_each_iteration", True)
        for feed in original.feeds
        for stage in stages(feed.data)
    )
    again = (step.statement for step in tried.plan.replay.steps if step.status != "unfinished")
    shuffles = (call for statement in again for call in site_of(statement).calls("shuffle"))
    if is_split and is_fixed and any(call.argument("seed", 1) is None for call in shuffles):
        return "the pipeline would split its rows anew, and the model has trained on the old split"
    return ""


def times(gain: float) -> str:
    return f"{gain:.1f}x" if gain < 10 else f"{float(f'{gain:.2g}'):.0f}x"


def _models_to_keep(case: Case) -> dict[str, str]:
    """A spare name for each trained model, or collection of them, that the cell would make anew."""
    trained = (name for name in sorted(case.bound) if _holds_training(case.namespace.get(name)))
    return {name: case.code.new_name(f"{name}_before_fix") for name in trained}


def _holds_training(value: object) -> bool:
    """A model without an optimizer may have been trained by a loop."""
    if isinstance(value, list | tuple | dict):
        return any(is_a(part, "Model") for part in (value.values() if isinstance(value, dict) else value[:100]))
    return is_a(value, "Model") and (has_trained(value) or not vars(value).get("optimizer"))


def _of_running_again(case: Case, tried: Tried, original: Reading, kept: dict[str, str]) -> Iterator[str]:
    for name, spare in kept.items():
        yield f"makes `{name}` anew, as the cell does; today's is kept as `{spare}`"
    if further := _trained_further(case, tried, original):
        start = "from where it was interrupted" if case.slow.interrupted else "from today's weights"
        yield f"trains {names(further)} further, {start}, for the cell's full length; Undo gives those weights back"
    if replaced := sorted(os.path.relpath(path) for path in original.files if os.path.exists(path)):
        yield f"writes {names(replaced)} again, after copying what is there to a name with `-before-fix`"
    yield from _of_later_cells(case)


def _trained_further(case: Case, tried: Tried, original: Reading) -> list[str]:
    """The models that the cell trains, and does not make anew."""
    trainers = original.calls_of("fit", "train_on_batch")
    models = [case.name_of(calls.subject) for calls in trainers]
    if not trainers and any("trains" in step.footprint.effects for step in tried.plan.replay.needed):
        models = [name for name in case.names if is_a(case.namespace.get(name), "Model")]
    return [name for name in dict.fromkeys(models) if name and name not in case.bound]


def _of_later_cells(case: Case) -> Iterator[str]:
    later = case.later_statements
    rebound = {name for statement in later if not statement.is_import for name in statement.usage.binds}
    if changed := sorted(rebound & set(case.names) - case.bound):
        yield f"uses {names(changed)} as later cells have set {'it' if len(changed) == 1 else 'them'}"
    if any(case.bound & case.history.reach(statement).names for statement in later):
        yield "does not run the later cells again, which keep the results of the slow run"
