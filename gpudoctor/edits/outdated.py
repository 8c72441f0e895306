"""Things that were made from a setting or a helper which the user has changed since."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Diagnosis, Evidence, Fix
from gpudoctor.core.wording import names
from gpudoctor.repair.code import Code
from gpudoctor.repair.flow.library import TRAINING_METHODS
from gpudoctor.repair.flow.outside import effects_among
from gpudoctor.source.changes import Insert, Rerun
from gpudoctor.source.site import site_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import callee_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def with_outdated(diagnosis: Diagnosis, scene: Scene) -> Diagnosis:
    """Name them on the card. Where the cause has no repair, offer to make them again: the change may be the repair."""
    code = scene.code
    outdated = list(_outdated(code)) if code.unfinished else []
    if not outdated:
        return diagnosis
    users = sorted({user for user, _, _ in outdated})
    products = names(dict.fromkeys(name for user in users for name in sorted(user.usage.binds))) or "What failed"
    _, name, newer = outdated[0]
    note = Evidence(
        f"{products} was made before `{name}` was changed in cell [{newer.cell.number}], and not again since."
    )
    if diagnosis.has_a_cure:
        fix = None
    elif all(_is_an_edit(user, name, newer, code) for user, name, newer in outdated):
        fix = code.fix(f"Make {products} again", map(Rerun, users))
    else:
        fix = None if scene.has_trained else made_again(code, f"Make {products} again", users)
    return replace(diagnosis, evidence=(*diagnosis.evidence, note), fixes=(*filter(None, [fix]), *diagnosis.fixes))


def made_again(code: Code, title: str, first: Sequence[Statement]) -> Fix | None:
    """Write statements out anew before the one that failed, with those that built on them, to run on today's values."""
    history = code.history
    earlier = [statement for statement in history.leading_to(code.unfinished[:1]) if statement.status == "done"]
    again = [statement for statement in earlier if not set(first).isdisjoint(history.leading_to([statement]))]
    called = {callee_of(call) for statement in again for call in history.reach(statement).calls}
    if not again or effects_among(called) or called & TRAINING_METHODS or any(step.runs_magic for step in again):
        return None
    return code.fix(title, Insert("\n".join(step.text for step in again), location=site_of(again[0]).location))


def _outdated(code: Code) -> Iterator[tuple[Statement, str, Statement]]:
    """A statement that the failure depends on, a name that it has read, and what has set that name since."""
    history, failed = code.history, code.unfinished[0]
    for user in history.leading_to([failed]):
        if user.status != "done" or user.is_definition or not user.usage.binds:
            continue
        for name in sorted(history.reach(user).names - user.usage.binds):
            older, newer = history.binding(name, user), history.binding(name, failed)
            if not (older and newer and _is_a_changed_setting(older, newer)):
                continue
            if _is_an_edit(user, name, newer, code) or not _is_read_after(code, name, newer):
                yield user, name, newer


def _is_a_changed_setting(older: Statement, newer: Statement) -> bool:
    return older.gist != newer.gist and _is_a_setting(older) and _is_a_setting(newer)


def _is_read_after(code: Code, name: str, statement: Statement) -> bool:
    history = code.history
    return any(statement < later and name in history.reach(later).names for later in history.mentioning(name))


def _is_an_edit(user: Statement, name: str, newer: Statement, code: Code) -> bool:
    """Whether the newer value stands in the very cell that had given the older one."""
    older = code.history.binding(name, user)
    return older is not None and older.cell is not newer.cell and bool(older.cell.id) and older.cell.id == newer.cell.id


def _is_a_setting(statement: Statement) -> bool:
    return statement.is_definition or (isinstance(statement.node, ast.Assign) and not statement.usage.reads)
