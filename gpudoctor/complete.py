"""Check each repair before it is shown, and add the repairs for what would go wrong next, until nothing would."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from gpudoctor.causes.api.misuse.never_compiled import lacks_compile
from gpudoctor.causes.api.shared.modernise import CHANGES, all_proposals, changes_made, fix_all
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.causes.weigh import rank
from gpudoctor.contract.ports import runs_the_users_code
from gpudoctor.contract.violations import violations
from gpudoctor.core.containment import contained
from gpudoctor.core.diagnosis import Diagnosis, Evidence, Fix, Location
from gpudoctor.core.wording import shorten
from gpudoctor.diagnose import best_first, from_scene
from gpudoctor.probes import backends
from gpudoctor.probes.layers import weights_of
from gpudoctor.repair.actions import Keep, Run, actions_of
from gpudoctor.repair.merge import merged
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.replay import Unsound
from gpudoctor.repair.transaction import chance_kept
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.staged import StagedScene
from gpudoctor.sketch.networks import Networks
from gpudoctor.sketch.reader import Halt, Moment, Reader, Use
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement

_MOST_CANDIDATES = 3
_MOST_FURTHER_FAULTS = 5
_ENDINGS = (" and run again", " and train again", ", and run again")


@dataclass(frozen=True)
class _Obstacle:
    """What would go wrong after a repair."""

    cause: str
    headline: str
    at: Location | None
    fix: Fix | None  # a draft, for the cells as that repair leaves them


def completed(diagnosis: Diagnosis, scene: Scene) -> Diagnosis:
    """The diagnosis with its best repairs checked and extended. One that would meet the same fault is dropped."""
    diagnosis = replace(diagnosis, evidence=(*diagnosis.evidence, *_emptied_model(scene)))
    candidates = [fix for fix in diagnosis.fixes if _is_a_runnable_repair(fix)]
    if not candidates or not diagnosis.cause.startswith(("api.", "data.", "memory.", "model.")):
        return diagnosis
    outcomes: dict[Fix, tuple[Fix | None, list[_Obstacle]]] = {}
    networks = Networks(scene.budget)
    with _without_a_trace(networks):
        for fix in candidates[:_MOST_CANDIDATES]:
            with contained():
                outcomes[fix] = _Completion(diagnosis, scene, networks).of(fix)
    mended = dict(outcomes.values())
    fixes = best_first(outcomes[fix][0] if fix in outcomes else fix for fix in diagnosis.fixes)
    also = [Evidence(f"{obstacle.headline}.", "Also") for obstacle in (mended.get(fixes[0], []) if fixes else [])]
    return replace(diagnosis, fixes=fixes, evidence=(*diagnosis.evidence, *also))


def _emptied_model(scene: Scene) -> list[Evidence]:
    """Say so if the failed call has left its model without weights: Keras would draw new ones, and say nothing."""
    backend, call = backends.active(), scene.call
    state = backend.state_of(weights_of(call.model)) if call and backend.consumes_weights else "in place"
    if call is None or state == "in place":
        return []
    taken = f"On {backend.title}, Keras took the weights out of `{call.receiver_text or 'the model'}` for this call"
    if state == "lost":
        return [Evidence(f"{taken}, and they are lost. Load or train it again before you use it.", "Weights")]
    by_hand = "If you mend the cell yourself, first run `import gpudoctor; gpudoctor.restore_weights()`."
    return [Evidence(f"{taken}, and has left it empty. A fix puts them back. {by_hand}", "Weights")]


@contextmanager
def _without_a_trace(networks: Networks) -> Iterator[None]:
    with chance_kept(), warnings.catch_warnings(), networks.apart():
        warnings.simplefilter("ignore")
        yield


class _Completion:
    def __init__(self, diagnosis: Diagnosis, scene: Scene, networks: Networks) -> None:
        self._diagnosis, self._scene, self._networks = diagnosis, scene, networks
        self._obstacle: _Obstacle | None = None
        self._uses = 0
        self._has_unread_code = False

    def of(self, fix: Fix) -> tuple[Fix | None, list[_Obstacle]]:
        """The fix as it is to be offered, and the further faults that it mends."""
        code, recipe = self._scene.code, fix.recipe
        planned = code.plan(recipe)
        offer = replace(fix, consequences=tuple(said for said in fix.consequences if said not in recipe.costs))
        mended: list[_Obstacle] = []
        is_ported = any(evidence.label == CHANGES for evidence in self._diagnosis.evidence)
        while True:
            obstacle, is_checked = self._next_obstacle(planned, looks_for_outdated_uses=not (mended or is_ported))
            if obstacle is None:
                whole = code.finish(offer, recipe) if mended else fix
                return whole and replace(whole, checked="static" if is_checked else "no"), mended
            if obstacle.headline == self._diagnosis.headline:
                return None, []
            has_come_back = any(earlier.headline == obstacle.headline for earlier in mended)
            if obstacle.fix is None or has_come_back or len(mended) == _MOST_FURTHER_FAULTS:
                return code.finish(_as_a_guess(offer, obstacle), recipe), mended
            offer, recipe = joined(offer, obstacle.fix), merged(recipe, obstacle.fix.recipe, code.history)
            mended.append(obstacle)
            try:
                planned = code.plan(recipe)
            except Unsound:
                return code.finish(offer, recipe), mended

    def _next_obstacle(self, planned: Plan, looks_for_outdated_uses: bool) -> tuple[_Obstacle | None, bool]:
        """What would go wrong first in the plan, and whether all its models and their data could be worked out."""
        if self._scene.budget.spent:
            return None, False
        if looks_for_outdated_uses and (outdated := self._outdated_uses(planned)):
            return outdated, False
        edited = History(planned.cells)
        end = edited.statements(planned.cells[-1])[-1]
        reader = Reader(
            self._scene.namespace,
            self._networks,
            self._scene.budget,
            lambda name: _definition(edited, name, end),
            lambda use, moment: self._judge_use(planned, use, moment),
            lambda error, moment: self._judge_error(planned, error, moment),
        )
        reader.knows_every_name = not any("global " in cell.raw or "exec(" in cell.raw for cell in planned.cells)
        self._obstacle, self._uses, self._has_unread_code = None, 0, False
        with suppress(Halt, RecursionError):
            for action in actions_of(planned, self._scene.namespace):
                if isinstance(action, Run):
                    reader.read(action.statement)
                elif isinstance(action, Keep):
                    reader.memory.restore(action.name)
            return None, reader.has_seen_all and self._uses > 0 and not self._has_unread_code
        return self._obstacle, False

    def _outdated_uses(self, planned: Plan) -> _Obstacle | None:
        """The table of what Keras has changed reaches code that no sketch can, such as losses and callbacks."""
        cells = planned.cells
        line = cells[-1].failed_line or self._scene.code.unfinished[0].first_line
        staged = StagedScene(History(cells), self._scene.namespace, [(cells[-1], line)], self._scene.budget)
        staged.code.planning = "drafts"
        uses = Uses(staged)
        proposals = all_proposals(uses)
        fix = fix_all(uses, "Bring the other calls up to date", proposals) if proposals else None
        is_usable = fix and fix.recipe and fix.recipe.revisions
        return _Obstacle("api.keras3", changes_made(proposals).text.rstrip("."), None, fix) if is_usable else None

    def _judge_use(self, planned: Plan, use: Use, moment: Moment) -> None:
        self._uses += 1
        call = KerasCall(use.method, use.model, use.arguments, None, use.follows_training)
        staged = self._staged(planned, moment, call=call)
        if staged is None or (use.may_be_compiled and lacks_compile(call)):
            self._has_unread_code = True
            return
        self._has_unread_code |= use.model is None or runs_the_users_code(staged)
        for violation in violations(staged):
            fix = _usable(best_first(violation.finding.fixes))
            if fix or violation.raises:
                self._obstacle = _Obstacle(violation.cause.id, violation.finding.headline, staged.code.failed_at, fix)
                raise Halt

    def _judge_error(self, planned: Plan, error: Exception, moment: Moment) -> None:
        staged = self._staged(planned, moment, error=error)
        if staged is None:
            return
        diagnosis = from_scene(staged, rank(staged.report))
        if diagnosis is None or diagnosis.cause == "unknown":
            said = shorten(" ".join(str(error).split()), 200)
            self._obstacle = _Obstacle("unknown", f"`{type(error).__name__}`: {said}", staged.code.failed_at, None)
        else:
            # The layers had fitted each other, so it is the fix that has broken them, and more edits would hide that.
            is_self_made = self._scene.call is not None and diagnosis.cause == "model.op-shape" and not self._uses
            fix = None if is_self_made else _usable(diagnosis.fixes)
            self._obstacle = _Obstacle(diagnosis.cause, diagnosis.headline, staged.code.failed_at, fix)

    def _staged(
        self, planned: Plan, moment: Moment, call: KerasCall | None = None, error: Exception | None = None
    ) -> StagedScene | None:
        """As if the edited notebook had failed at that moment. None in code that stands in no cell."""
        if any(statement.order[0] < 0 for statement, _ in moment.lines):
            return None
        lines = [_line_now(planned.cells, statement, line) for statement, line in moment.lines]
        history = History(planned.cells[: moment.lines[-1][0].order[0] + 1])
        if any(cell not in history.cells for cell, _ in lines):
            return None
        staged = StagedScene(
            history, moment.namespace, lines, self._scene.budget, moment.variables, call=call, error=error
        )
        staged.code.planning = "drafts"
        return staged


def _line_now(cells: list[Cell], statement: Statement, line: int) -> tuple[Cell, int]:
    cell = cells[statement.order[0]]
    return cell, line if cell.raw == statement.cell.raw else cell.line_now(statement.cell, line)


def _definition(history: History, name: str, before: Statement) -> Statement | None:
    binding = history.binding(name, before)
    return binding if binding and binding.is_definition and not binding.cell.written_file else None


def _is_a_runnable_repair(fix: Fix) -> bool:
    return bool(fix.kind == "repair" and fix.recipe and fix.can_run)


def _usable(fixes: tuple[Fix, ...]) -> Fix | None:
    """The best fix, if it can be joined to another."""
    return fixes[0] if fixes and _is_a_runnable_repair(fixes[0]) else None


def _as_a_guess(offer: Fix, obstacle: _Obstacle) -> Fix:
    stop = f"the cell would then stop at {obstacle.at or 'another fault'}: {obstacle.headline}"
    return replace(offer, grade="guess", consequences=(stop, *offer.consequences))


def joined(first: Fix, second: Fix) -> Fix:
    """The first fix, with the title, consequences and grade of both."""
    titles = [first.title, second.title]
    for ending in _ENDINGS:
        titles = [title.removesuffix(ending).rstrip(",") for title in titles]
    return replace(
        first,
        title=f"{titles[0]}; {titles[1][0].lower()}{titles[1][1:]}",
        consequences=tuple(dict.fromkeys([*first.consequences, *second.consequences])),
        grade=first.grade if second.grade == "exact" else second.grade,
    )
