"""Say what a plan runs, and what it drops or resets."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import duration, listing, names
from gpudoctor.repair import soundness
from gpudoctor.repair.frozen import OLD_WEIGHTS, TRAINS
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.timeline import Step
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

_WORTH_SAYING = 5  # seconds
_WORTH_SAYING_IF_UNFINISHED = 30  # where no training is seen to have finished


def what_runs(plan: Plan) -> str:
    steps = plan.replay.steps
    failed = plan.cells[plan.recipe.incident.at[0]]
    again = _cells(step for step in steps if step.had_finished and not step.is_redone)
    took = sum(cell.seconds for cell in again if cell.number != failed.number)
    parts = [f"runs again what this affects in {_numbers(again)}"] if again else []
    if took >= _WORTH_SAYING:
        parts[0] += f" (at most {duration(took)})"
    if plan.rest:
        parts.append(
            f"goes on from line {plan.rest.line} of cell [{plan.rest.levels[-1].cell.number}], with what had finished"
        )
    elif plan.recipe.incident.repeats or (plan.failed and plan.failed.is_redone):
        parts.append(f"does the work of cell [{failed.number}] again")
    else:
        parts.append(f"finishes cell [{failed.number}]")
    return f"Then it {', and '.join(parts)}."


def why_restart(reason: str, history: History) -> str:
    latest = {cell.id or cell.raw: cell.seconds for cell in history.cells}
    seconds = sum(latest.values())
    cost = f" The cells so far took {duration(seconds)}." if seconds >= _WORTH_SAYING else ""
    return f"Then use Restart and Run All: in this kernel, {reason}.{cost}"


def consequences(plan: Plan, namespace: Mapping[str, object]) -> Iterator[str]:
    """What the plan drops, resets, draws again or writes."""
    yield from _of_rebuilt_models(plan, namespace)
    yield from _of_recompiled_models(plan)
    yield from _of_lost_training(plan)
    yield from _of_skipped_steps(plan)
    yield from _of_draws(plan)
    for cell in dict.fromkeys(plan.cells[position].number for position in sorted(plan.approach.dropped_runs)):
        yield f"takes back cell [{cell}], which was run again straight away"
    yield from _of_files(plan)


def _of_rebuilt_models(plan: Plan, namespace: Mapping[str, object]) -> Iterator[str]:
    replay, carried = plan.replay, {carry.name for carry in plan.carries}
    at_the_failure = replay.flow.at_the_failure
    reloaded = {name for step in replay.needed for name in step.statement.usage.receivers("load_weights")}
    for name, binder in at_the_failure.binders.items():
        if binder is None or name not in at_the_failure.values:
            continue
        step = replay.flow.steps[binder]
        if step not in replay.needed or not is_a(namespace.get(name), "Model"):
            continue
        if name in carried:
            yield f"rebuilds `{name}`: trained weights are kept where they fit, and the optimizer restarts"
        elif name not in reloaded and not step.is_redone and not step.footprint.files_read:
            yield f"rebuilds `{name}`: its weights restart"


def _of_recompiled_models(plan: Plan) -> Iterator[str]:
    replay = plan.replay
    finished = (step for step in replay.needed if step.status != "unfinished")
    mutations = (mutation for step in finished for mutation in step.footprint.mutations)
    recompiled = (mutation.store for mutation in mutations if mutation.key == "compile")
    if any(replay.finished_training(store) and not replay.is_remade(store) for store in recompiled):
        yield "compiles the trained model again: its weights stay, and the optimizer may restart"


def _of_skipped_steps(plan: Plan) -> Iterator[str]:
    replay = plan.replay
    for step in replay.steps:
        if step.is_redone and step.ran[0].order in plan.recipe.redone:
            yield f"does the training in {step.place} again, as it had the same fault"
    for step in soundness.skipped(replay):
        is_current = any(replay.flow.at_the_end.binders.get(name) == step.position for name in step.footprint.binds)
        if _is_latest_run(step, plan) and (replay.frozen[step] != OLD_WEIGHTS or is_current):
            yield f"does not repeat {step.place}, which {replay.frozen[step]}"


def _of_draws(plan: Plan) -> Iterator[str]:
    redraws, binders = plan.redraws, plan.replay.flow.at_the_failure.binders
    drawn = [name for step in redraws for name in step.footprint.binds if binders.get(name) == step.position]
    if redraws:
        yield f"draws {names(drawn) or f'the numbers in {redraws[0].place}'} at random again"


def _of_files(plan: Plan) -> Iterator[str]:
    steps = plan.replay.steps
    for step in steps:
        if file := step.statement.cell.written_file:
            yield f"writes `{file}` again, as its edited cell would"
    new_work = [step for step in steps if step.status == "unfinished"]
    if not plan.recipe.incident.repeats and any("writes files" in step.footprint.effects for step in new_work):
        yield f"finishes cell [{new_work[0].statement.cell.number}], which writes files"


def _of_lost_training(plan: Plan) -> Iterator[str]:
    failed = plan.failed
    if failed is None or plan.rest:
        return
    cell = failed.ran[-1].cell
    trains = any(TRAINS in step.footprint.effects for step in plan.replay.needed)
    has_finished_some = TRAINS in failed.past.effects and not failed.is_redone
    if trains and cell.seconds >= (_WORTH_SAYING if has_finished_some else _WORTH_SAYING_IF_UNFINISHED):
        yield f"starts the training in cell [{cell.number}] over, which loses up to {duration(cell.seconds)}"
    elif has_finished_some and failed.past.fits:
        yield f"starts the training in cell [{cell.number}] over, which loses a few seconds"


def _is_latest_run(step: Step, plan: Plan) -> bool:
    position = step.original.order[0]
    return not any(cell.is_same_cell(plan.cells[position]) for cell in plan.cells[position + 1 :])


def _cells(steps: Iterable[Step]) -> list[Cell]:
    return list({step.statement.cell.number: step.statement.cell for step in steps}.values())


def _numbers(cells: list[Cell]) -> str:
    return f"{'cell' if len(cells) == 1 else 'cells'} {listing(f'[{cell.number}]' for cell in cells)}"
