"""From a cause's changes to a recipe: the new text of each cell, and what else the kernel must do."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpudoctor.core.diagnosis import Edit, Fix
from gpudoctor.repair.imports import import_of, missing_imports, names_needed
from gpudoctor.source.changes import (
    Change,
    Enclose,
    Insert,
    Prepare,
    Replace,
    Rerun,
    Skip,
    Unwritable,
    apply_replacements,
)
from gpudoctor.source.history import History
from gpudoctor.source.revision import Draft, Revision, revise
from gpudoctor.source.statement import Statement

Order = tuple[int, int]  # see `Statement.order`
Stamp = tuple[int, int] | None  # a file's size and time, if it exists
_FILE_NAME = re.compile(r"""(["'])([^"'\\\n]+\.\w{2,8})\1""")


@dataclass(frozen=True)
class Incident:
    """Where and how the cell went wrong."""

    at: Order  # the statement that failed
    lines: tuple[tuple[int, int], ...] = ()  # those that were running, outermost first: a cell's position and a line
    first_passes: frozenset[tuple[int, int]] = frozenset()  # the loops around those that had only just begun
    unrepeatable_loops: frozenset[tuple[int, int]] = frozenset()  # and those whose items cannot be had again
    in_tracing: bool = False
    is_silent: bool = False  # it ran to its end
    is_unfinished: bool = True  # its cell did not, as it or a later statement failed
    needs_restart: str = ""  # why, if the cause knows that nothing can repair this kernel
    changes_results: bool = True  # the fault is in the model or its data, so finished folds and saved files have it too
    repeats: bool = False  # nothing failed: the cell has run before, and is to run once more


@dataclass(frozen=True)
class Shortcut:
    """Code that does to the kernel what running an edited statement again would."""

    edited: Order
    code: str
    after: Order


@dataclass(frozen=True)
class BatchChoices:
    """One repair at several batch sizes, between which a trial chooses by measuring."""

    estimated: int
    drafts: Mapping[int, Fix]
    limit: int | None  # the bytes that the allocator may use


@dataclass(frozen=True)
class Recipe:
    """Plain data. What runs is worked out from it for the card, and once more at the click."""

    incident: Incident
    digests: tuple[str, ...]  # of the cells that it edits or finishes, in order
    known_cells: int  # how many had run
    revisions: Mapping[int, Revision]  # by the position of the cell
    shortcuts: tuple[Shortcut, ...] = ()
    reruns: frozenset[Order] = frozenset()
    reruns_today: tuple[Order, ...] = ()
    skips: frozenset[Order] = frozenset()
    preparations: tuple[Prepare, ...] = ()
    files: Mapping[str, Stamp] = field(default_factory=dict)  # those that its new lines name, as the probes saw them
    resumes: bool = False  # it needs the frames of the error
    costs: tuple[str, ...] = ()  # those of the fix's consequences that come from its plan
    batches: BatchChoices | None = None
    settled: frozenset[Order] = frozenset()  # their results hold whatever has changed, as the edits keep the meaning
    loaders: frozenset[Order] = frozenset()  # they draw only the order and the augmentation of an epoch, and no split
    redone: frozenset[Order] = frozenset()  # the reruns whose training had the fault

    def fits(self, history: History) -> bool:
        """Whether its positions still mean the same cells."""
        is_long_enough = len(history.cells) >= self.known_cells
        return is_long_enough and self.digests == digests_of(history, self.revisions, self.incident)

    def edits(self, history: History) -> tuple[Edit, ...]:
        """Earlier runs of a cell are revised too, but the notebook holds only the last."""
        cells = ((history.cells[position], revision.text) for position, revision in sorted(self.revisions.items()))
        return tuple(
            Edit(cell.raw, text, cell.number, cell.id)
            for cell, text in cells
            if text != cell.raw and history.latest_run(cell) is cell
        )


def write_recipe(
    changes: Sequence[Change], history: History, namespace: Mapping[str, object], incident: Incident
) -> Recipe:
    drafts = _drafts(changes, history.unfinished[0])
    _add_imports(drafts, history, namespace)
    drafts = _in_every_run(drafts, history)
    cells = {statement.order[0]: statement.cell for statement in drafts}
    reruns = [change for change in changes if isinstance(change, Rerun)]
    return Recipe(
        incident,
        digests=digests_of(history, cells, incident),
        known_cells=len(history.cells),
        revisions={position: revise(history.statements(cell), drafts) for position, cell in cells.items()},
        shortcuts=_shortcuts(drafts),
        reruns=frozenset(rerun.statement.order for rerun in reruns if not rerun.on_todays_values),
        reruns_today=tuple(sorted({rerun.statement.order for rerun in reruns if rerun.on_todays_values})),
        skips=frozenset(change.statement.order for change in changes if isinstance(change, Skip)),
        preparations=_preparations(changes, namespace),
        files=_named_files(changes),
        redone=frozenset(rerun.statement.order for rerun in reruns if rerun.had_the_fault),
    )


def digests_of(history: History, edited: Iterable[int], incident: Incident) -> tuple[str, ...]:
    """Those of the cells at these positions, and of the one that failed."""
    return tuple(history.cells[position].digest for position in sorted({*edited, incident.at[0]}))


def _preparations(changes: Sequence[Change], namespace: Mapping[str, object]) -> tuple[Prepare, ...]:
    distinct = (change for change in dict.fromkeys(changes) if isinstance(change, Prepare))
    return tuple(
        replace(change, code=f"{missing_imports(change.code, namespace)}\n{change.code}".strip()) for change in distinct
    )


def _named_files(changes: Sequence[Change]) -> dict[str, Stamp]:
    codes = (change.code for change in changes if isinstance(change, Insert))
    return {path: stamp_of(path) for code in codes for _, path in _FILE_NAME.findall(code)}


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _drafts(changes: Sequence[Change], failed: Statement) -> dict[Statement, Draft]:
    drafts: dict[Statement, Draft] = defaultdict(Draft)
    inserts = [change for change in dict.fromkeys(changes) if isinstance(change, Insert)]
    earliest = _earliest_touched(changes, failed)
    for insert in sorted(inserts, key=lambda insert: not insert.first):
        if insert.after:
            drafts[insert.after].after.append(insert.code)
        else:
            drafts[earliest if insert.first else insert.before or failed].before.append(insert.code)
    for change in changes:
        if isinstance(change, Replace):
            drafts[change.statement].replacements.append(change)
        elif isinstance(change, Enclose):
            drafts[change.statement].header = change.header
    return drafts


def _earliest_touched(changes: Sequence[Change], failed: Statement) -> Statement:
    """The first statement that the changes concern, apart from imports and those in `%%writefile` cells."""
    touched = [change.statement for change in changes if isinstance(change, Replace | Enclose | Rerun)]
    touched += filter(None, (change.after or change.before for change in changes if isinstance(change, Insert)))
    return min([*(other for other in touched if not (other.is_import or other.cell.written_file)), failed])


def _add_imports(drafts: dict[Statement, Draft], history: History, namespace: Mapping[str, object]) -> None:
    """Import what the new code needs. A name that the kernel has today may not exist yet where the edit stands."""
    bound: set[str] = set()
    for statement, draft in sorted(drafts.items()):
        edited = apply_replacements(statement, draft.replacements) if draft.replacements else ""
        header = f"{draft.header} pass" if draft.header else ""
        needed, binds = names_needed([header, *draft.before, edited, *draft.after])
        needed -= bound | names_needed([statement.text])[0] | statement.usage.binds
        lines = [line for name in sorted(needed) if (line := import_of(name, statement, history, namespace))]
        bound |= binds | needed
        if not lines:
            continue
        own_cell = history.statements(statement.cell)
        imports = [other for other in own_cell if other.is_import and other < statement]
        if imports:
            drafts[imports[-1]].after[:0] = lines
        else:
            drafts[own_cell[0]].before[:0] = lines


def _in_every_run(drafts: dict[Statement, Draft], history: History) -> dict[Statement, Draft]:
    """A cell that ran several times is one cell in the notebook, so each run of it gets the same edit."""
    everywhere = dict(drafts)
    for statement, draft in drafts.items():
        for cell in history.cells:
            if cell is statement.cell or not cell.is_same_cell(statement.cell):
                continue
            twin = _twin_of(statement, history.statements(statement.cell), history.statements(cell))
            if twin is None and cell is history.latest_run(cell):
                raise Unwritable(f"cell [{cell.number}] no longer holds that statement")
            if twin and twin not in drafts:
                everywhere[twin] = _moved(draft, statement, twin)
    return everywhere


def _twin_of(statement: Statement, own: Sequence[Statement], others: Sequence[Statement]) -> Statement | None:
    """The same statement in another run of its cell."""
    rank = [other for other in own if other.code == statement.code].index(statement)
    return next(iter([other for other in others if other.code == statement.code][rank:]), None)


def _moved(draft: Draft, statement: Statement, twin: Statement) -> Draft:
    shift = twin.cell.span(twin.node)[0] - statement.cell.span(statement.node)[0]
    first, last = twin.span
    moved = (
        replace(change, statement=twin, start=max(first, change.start + shift), end=min(last, change.end + shift))
        for change in draft.replacements
    )
    return replace(draft, replacements=[replace(change, shortcut=None) for change in moved])


def _shortcuts(drafts: dict[Statement, Draft]) -> tuple[Shortcut, ...]:
    return tuple(
        Shortcut(statement.order, insert.code, (insert.after or statement).order)
        for statement, draft in drafts.items()
        if statement.status == "done" and not draft.header and all(change.shortcut for change in draft.replacements)
        for insert in dict.fromkeys(change.shortcut for change in draft.replacements)
        if insert
    )
