"""Fixes for training without Keras, which neither reset a half-trained model nor train it twice."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.wording import names
from gpudoctor.probes.torch_objects import devices_of, has_stepped, is_torch
from gpudoctor.repair.frozen import TRAINS
from gpudoctor.repair.plan import Plan
from gpudoctor.scene.training_loops import batch_loop, has_yet_to_step, is_training, running_loops, steppers
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_OPTIMIZER = re.compile(r"optim\.[A-Z]|\b(?:Adam\w*|SGD|RMSprop|Trainer)$|(?:get|make|build|create)_optim\w*$")
_TWICE = "it would train the model again on what it has already learnt"


def loop_fix(
    scene: Scene,
    title: str,
    changes: Iterable[Change | None],
    consequences: Sequence[str] = (),
    grade: Grade = "likely",
) -> Fix | None:
    """A fix as `code.fix` makes it, but with edits alone if running it here would spoil the training so far."""
    code, changes = scene.code, list(changes)
    if has_yet_to_step(scene):  # which shows that the loops that train had only just begun
        loops = takewhile(lambda loop: not _makes_an_optimizer(loop), _loops_around_the_steps(scene))
        code.incident = replace(code.incident, first_passes=code.incident.first_passes | {*map(_place, loops)})
    fix = code.fix(title, changes, consequences=consequences, grade=grade)
    if fix is None or fix.recipe is None:
        return fix
    plan = code.plan(fix.recipe)
    if harm := _harm_of(plan, scene):
        return code.fix(title, changes, consequences=consequences, grade=grade, needs_restart=harm)
    return replace(fix, consequences=(*fix.consequences, *_costs_of(plan, scene)))


def _loops_around_the_steps(scene: Scene) -> list[Site]:
    """The loops that train. An optimizer that is a helper's own says nothing of the loops around that helper."""
    loops = running_loops(scene) if is_training(scene) else []
    if all(map(scene.code.name_of, steppers(scene))):
        return loops
    helpers = [site.function for site in scene.code.stack if site.function]
    owner = next((depth for depth, helper in enumerate(helpers) if _makes_an_optimizer(helper)), 0)
    return [loop for loop in loops if loop.function in helpers[: owner + 1]]


def _makes_an_optimizer(site: Site) -> bool:
    """Whether it does, as a loop over folds, which may well be in a later pass when its optimizer is new."""
    return any(_OPTIMIZER.search(call.func.text) for call in site.calls())


def _place(loop: Site) -> tuple[int, int]:
    return loop.statement.order[0], loop.node.lineno


def _remade(plan: Plan) -> list[str]:
    finished = (step for step in plan.replay.steps if step.status in ("done", "changed"))
    return list(dict.fromkeys(name for step in finished for name in step.footprint.binds))


def _harm_of(plan: Plan, scene: Scene) -> str:
    """What the plan would spoil, if anything. It completes "Use Restart and Run All: in this kernel, …"."""
    if has_yet_to_step(scene):
        return ""
    for name in _remade(plan) if steppers(scene) else ():
        value = scene.namespace.get(name)
        if is_torch(value, "Optimizer", "LRScheduler") or _has_weights(value):
            return f"it would make `{name}` anew, in the middle of its training"
    return _TWICE if _trains_twice(plan, scene) else ""


def _trains_twice(plan: Plan, scene: Scene) -> bool:
    if is_training(scene) and any(map(has_stepped, steppers(scene, in_libraries=True))):
        return True
    if plan.rest or not _had_trained(plan):
        return False
    later_passes = [loop for loop in running_loops(scene) if _place(loop) not in plan.recipe.incident.first_passes]
    is_in_the_first_epoch = is_training(scene) and later_passes == [batch_loop(scene)]
    return not is_in_the_first_epoch


def _has_weights(value: object) -> bool:
    return is_torch(value, "Module") and bool(devices_of(value))


def _had_trained(plan: Plan) -> bool:
    return plan.failed is not None and TRAINS in plan.failed.past.effects


def _costs_of(plan: Plan, scene: Scene) -> Iterator[str]:
    remade = _remade(plan)
    if models := [name for name in remade if _has_weights(scene.namespace.get(name))]:
        yield f"makes {names(models)} anew, which resets the weights"
    failed = plan.failed
    if failed is None or not _had_begun_an_epoch(plan, scene):
        return
    if restarted := [name for name in remade if name in failed.past.binds and not steppers(scene)]:
        yield f"starts the training over, from the first values of {names(restarted)}"
    elif _starts_with_a_new_optimizer(plan, scene):
        yield "starts the training that failed over, with the model and optimizer that its code makes"
    else:
        yield "starts the epoch that failed again: the model keeps any steps that it took in it"


def _had_begun_an_epoch(plan: Plan, scene: Scene) -> bool:
    return _had_trained(plan) and is_training(scene) and batch_loop(scene) is not None and not has_yet_to_step(scene)


def _starts_with_a_new_optimizer(plan: Plan, scene: Scene) -> bool:
    if plan.rest:
        return any(loop.node.lineno == plan.rest.line and _makes_an_optimizer(loop) for loop in running_loops(scene))
    failed = plan.failed
    return failed is not None and any(store.creator == failed.position for store in failed.past.trained)
