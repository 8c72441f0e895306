"""A plan as a list of things to do, and that list as a cell to read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from gpudoctor.core.objects import is_a
from gpudoctor.repair.guard import Mode
from gpudoctor.repair.keras_state import resets
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.timeline import Step, loose_statements
from gpudoctor.repair.weights import Carry
from gpudoctor.source.statement import Statement, statements_of


@dataclass(frozen=True)
class Run:
    statement: Statement
    guard: Mode
    resumes: bool = False


@dataclass(frozen=True)
class Keep:
    """Give a name the value back that it had before the fix."""

    name: str


@dataclass(frozen=True)
class KeepChance:
    """Give the global random generators their state back."""


Action = Run | Keep | KeepChance | Carry


def actions_of(plan: Plan, namespace: Mapping[str, object]) -> list[Action]:
    return list(_Writer(plan, namespace).actions())


class _Writer:
    def __init__(self, plan: Plan, namespace: Mapping[str, object]) -> None:
        self._plan, self._replay, self._namespace = plan, plan.replay, namespace
        self._bound: dict[str, int] = {}  # the names that the fix has bound so far, each with the step that did

    def actions(self) -> Iterator[Action]:
        plan, steps = self._plan, self._replay.steps
        finished = [step for step in steps if step.status != "unfinished"]
        yield from _loose(preparation.code for preparation in plan.recipe.preparations)
        yield from self._classes_behind_settings()
        carries = sorted(plan.carries, key=lambda carry: carry.after)
        for step in finished:
            while carries and carries[0].after < step.position:
                yield carries.pop(0)
            yield from self._keep(step.footprint.reads)
            yield Run(step.statement, self._guard(step))
            self._bound |= dict.fromkeys(step.footprint.binds, step.position)
        yield from carries
        yield from self._keep(self._wanted_at_the_end())
        if any(step.status == "done" and step.footprint.seeds for step in finished):
            yield KeepChance()
        yield from _loose(resets(self._models_that_failed(finished), self._namespace, plan.recipe.incident.in_tracing))
        for step in steps[len(finished) :]:
            is_the_failed_one = any(statement.order == plan.recipe.incident.at for statement in step.ran)
            yield Run(step.statement, "retry" if is_the_failed_one else "free", is_the_failed_one and bool(plan.rest))

    def _guard(self, step: Step) -> Mode:
        if step.status == "added":
            return "free"
        if step.is_redone:
            return "redo"
        return "rebuild" if step in self._plan.rebuilt else "replay"

    def _keep(self, wanted: Mapping[str, int | None]) -> Iterator[Keep]:
        """An earlier statement has bound these names again, but their values of today are the ones that are wanted."""
        for name in sorted(name for name in self._bound if name in wanted and wanted[name] != self._bound[name]):
            del self._bound[name]
            yield Keep(name)

    def _wanted_at_the_end(self) -> dict[str, int | None]:
        """The step whose value each rebound name should have. None where today's value is to come back."""
        names, steps = self._replay.flow.at_the_failure, self._replay.flow.steps
        wanted: dict[str, int | None] = {name: names.binders.get(name) for name in self._bound}
        for name, binder in self._bound.items():
            value = names.values.get(name)
            is_generator = value and value.has("random") and steps[binder] not in self._replay.staleness.stale
            is_old_record = steps[binder] in self._plan.rebuilt and is_a(self._namespace.get(name), "History")
            if is_generator or is_old_record:
                wanted[name] = None
        return wanted

    def _classes_behind_settings(self) -> Iterator[Run]:
        """A setting that is changed on an instance has its default in a class, for the instances to come."""
        cells, revisions = self._plan.cells, self._plan.recipe.revisions
        elsewhere = (shortcut.edited for shortcut in self._plan.recipe.shortcuts if shortcut.edited != shortcut.after)
        for position, index in dict.fromkeys(elsewhere):
            sources = revisions[position].sources
            for statement in statements_of(cells[position], position):
                is_edited = index in sources[statement.order[1]].made_from
                if is_edited and statement.is_definition and self._is_current(statement, (position, index)):
                    yield Run(statement, "replay")

    def _is_current(self, definition: Statement, order: tuple[int, int]) -> bool:
        flow = self._replay.flow
        binders = (flow.todays_binders.get(name) for name in definition.usage.binds)
        return all(binder is not None and flow.steps[binder].statement.order == order for binder in binders)

    def _models_that_failed(self, finished: list[Step]) -> list[str]:
        failed = self._plan.failed
        if failed is None or failed.is_redone:
            return []
        usage = failed.ran[-1].usage
        recompiled = {name for step in finished for name in step.statement.usage.receivers("compile")}
        return sorted(usage.receivers("fit") - usage.binds - recompiled - self._bound.keys())


def _loose(codes: Iterable[str]) -> Iterator[Run]:
    return (Run(statement, "free") for code in codes for statement in loose_statements(code))


def listing(actions: list[Action], plan: Plan) -> str:
    """The statements under the numbers of their cells, with a comment for each thing done between them."""
    lines: list[str] = []
    number = 0
    for action in actions:
        if not isinstance(action, Run):
            lines.append(f"# gpudoctor: {_comment(action)}")
            continue
        statement = action.statement
        if statement.cell.number not in (number, 0):
            number = statement.cell.number
            if lines:
                lines.append("")
            lines.append(f"# cell [{number}]")
        if action.resumes and plan.rest:
            lines.append(f"# gpudoctor: goes on from cell [{plan.rest.levels[-1].cell.number}], line {plan.rest.line}")
        elif action.guard == "rebuild":
            lines.append("# gpudoctor: leaves out the training")
        lines.append(statement.text)
    return "\n".join(lines)


def _comment(action: Keep | KeepChance | Carry) -> str:
    if isinstance(action, Carry):
        return f"copies the trained weights into the new {action.name}"
    if isinstance(action, Keep):
        return f"gives {action.name} its value of today back"
    return "gives the random generators their state of today back"
