"""Refuse a replay that would leave something wrong behind."""

from __future__ import annotations

import ast

from gpudoctor.repair.flow.values import Store
from gpudoctor.repair.frozen import FAILED, OLD_WEIGHTS, TRAINS
from gpudoctor.repair.replay import Replay, Unsound
from gpudoctor.repair.staleness import spread
from gpudoctor.repair.timeline import Step


def check(replay: Replay, changes_results: bool) -> None:
    """Raises `Unsound`."""
    _check_reach(replay)
    _check_left_behind(replay)
    if changes_results:
        _check_unwritten_files(replay)
        _check_spoilt_files(replay)
    _check_rewritten_files(replay)
    _check_draws(replay)


def skipped(replay: Replay) -> list[Step]:
    """Those that a change reaches, but that stay as they ran."""
    return [step for step in replay.staleness.skipped if step.status not in ("broken", "removed")]


def reaches_the_failure(replay: Replay) -> bool:
    return any(step.status == "unfinished" or step.is_redone for step in replay.staleness.stale)


def _check_reach(replay: Replay) -> None:
    """A change that gets to the failure only through a frozen step would repair nothing."""
    if (blocked := skipped(replay)) and not reaches_the_failure(replay):
        raise Unsound(f"it would have to repeat {blocked[0].place}, which {replay.frozen[blocked[0]]}")


def _check_left_behind(replay: Replay) -> None:
    """Training keeps its results. What any other skipped step has made is out of date."""
    for step in skipped(replay):
        reason = replay.frozen[step]
        if reason in (TRAINS, FAILED):
            continue
        values = [value for value in step.footprint.binds.values() if value]
        makes_data = isinstance(step.statement.node, ast.Assign) and any(
            value.has("data", "container", "fixed") for value in values
        )
        fills_data = any(
            change.store.kind in ("data", "container") and change.store.creator != step.position
            for change in step.footprint.mutations
        )
        is_used = any(step.position in other.footprint.reads.values() for other in replay.needed)
        if is_used or (reason != OLD_WEIGHTS and (makes_data or fills_data)):
            raise Unsound(f"it would have to repeat {step.place}, which {reason}")


def _check_unwritten_files(replay: Replay) -> None:
    """The new work must not read a file that a skipped step would now write differently."""
    steps = replay.flow.steps
    unwritten = [step for step in skipped(replay) if replay.frozen[step] != TRAINS and step.footprint.files_written]
    for writer in unwritten:
        readers = [step for step in steps[writer.position + 1 :] if reads_from(step, writer)]
        reached = spread(steps, readers, (), replay.frozen).stale if readers else set()
        if any(step.status == "unfinished" or step.is_redone for step in reached):
            raise Unsound(f"it would have to repeat {writer.place}, which writes a file that is read later")


def _check_spoilt_files(replay: Replay) -> None:
    """A model or a submission saved after a silent fault would stay wrong. One more line in a log does no harm."""
    redone = min((step.position for step in replay.flow.steps if step.is_redone), default=len(replay.flow.steps))
    for step in skipped(replay):
        if step.position > redone and replay.frozen[step] == "writes files" and not step.past.accumulates:
            raise Unsound(f"it would have to replace what {step.place} has saved from the run with the fault")


def _check_rewritten_files(replay: Replay) -> None:
    """A step that runs again must find its files as it first did."""
    writers = [step for step in replay.flow.steps if step in replay.frozen and step.past.files_written]
    for reader in (step for step in replay.needed if step.status == "done" and step.footprint.files_read):
        for writer in writers:
            if writer.position > reader.position and reads_from(reader, writer):
                raise Unsound(f"{reader.place} would read a file that {writer.place} has changed since")


def reads_from(reader: Step, writer: Step) -> bool:
    """Whether a path of the one lies in a path of the other, as far as the strings in them show."""
    written = writer.past.files_written | writer.footprint.files_written
    return any(read <= path or path <= read for read in reader.footprint.files_read for path in written if path)


def _check_draws(replay: Replay) -> None:
    """Refuse to draw again where rows could lose their labels, or where kept work rests on the old draw."""
    alive = replay.flow.at_the_failure.stores()
    for step in replay.stale_finished_steps:
        if step.makes_a_loader:
            continue
        footprint = step.footprint
        is_unrepeatable = any(source is None or not source.is_seeded for source in footprint.draws)
        if footprint.shuffles_in_place and is_unrepeatable:
            raise Unsound(f"{step.place} would shuffle in another order, and rows could lose their labels")
        if footprint.draws or footprint.reorders:
            _check_users_of_draw(replay, step, alive, is_unrepeatable)


def _check_users_of_draw(replay: Replay, draw: Step, alive: set[Store], is_unrepeatable: bool) -> None:
    for later in spread(replay.flow.steps, [draw], (), replay.frozen).skipped:
        if replay.frozen[later] == TRAINS and later.past.trained & alive and not later.is_spoilt:
            raise Unsound(f"{draw.place} would draw the rows again on which {later.place} has trained")
        if replay.frozen[later] != TRAINS and later.past.files_written and is_unrepeatable:
            raise Unsound(f"{draw.place} would draw other rows than those that {later.place} has written")
