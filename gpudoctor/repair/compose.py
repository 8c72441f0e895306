"""Write a fix's cell from the changes and the statements to replay."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Mapping, Sequence

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import names
from gpudoctor.repair.effects import is_random, writes_files
from gpudoctor.repair.imports import missing_imports, overwritten
from gpudoctor.repair.keras_state import KerasState
from gpudoctor.repair.model_makers import half_built, layers_of
from gpudoctor.repair.replay import Replay
from gpudoctor.source.cell import Cell
from gpudoctor.source.changes import Change, Insert, Replace, Rerun, apply_replacements
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement


def compose(
    title: str,
    changes: Sequence[Change],
    consequences: Sequence[str],
    history: History,
    namespace: Mapping[str, object],
    unfinished: list[Statement],
    failed_in_tracing: bool,
) -> Fix | None:
    """None when the change cannot take effect without repeating training, a download or a file write."""
    replacements = [it for it in changes if isinstance(it, Replace)]
    inserts = [it for it in dict.fromkeys(changes) if isinstance(it, Insert)]
    added = {
        statement: it for number, it in enumerate(inserts) for statement in _as_statements(it, number, unfinished[0])
    }
    as_it_ran, history = history, history.with_added(added)
    changed = [*added, *(it.statement for it in changes if isinstance(it, Replace | Rerun))]
    changed += half_built(history, namespace, unfinished[0]) if failed_in_tracing else []
    changed += [part for it in changes if isinstance(it, Rerun) for part in layers_of(it.statement, history, namespace)]
    replay = Replay(history, namespace, unfinished, changed, retrace=failed_in_tracing)
    at_the_use = [getattr(it, "at_the_use", None) or it for it in changes]
    if _redrawn(replay, history) and at_the_use != list(changes):  # the data is made from that constant too
        return compose(title, at_the_use, consequences, as_it_ran, namespace, unfinished, failed_in_tracing)
    if not replay.is_possible:
        return None
    keras = KerasState(replay, history, namespace, unfinished[0], failed_in_tracing)
    if keras.would_run_untrained:
        return None

    blocks: list[tuple[str, str]] = []  # each block's code, and what the user had written in its place
    for statement in keras.without_superseded(replay.statements):
        blocks += [(code, "") for code in keras.code_before(statement)]
        if statement not in added:
            blocks.append(
                (
                    apply_replacements(statement, [it for it in replacements if it.statement is statement]),
                    statement.text,
                )
            )
        elif statement.node is statement.cell.body[0]:
            blocks.append((added[statement].code, ""))
    if imports := missing_imports("\n".join(code for code, _ in blocks), namespace):
        blocks.insert(0, (imports, ""))
    code, changed_lines = _join([it for it in blocks if it[0]])
    if not Cell(0, code).body:
        raise SyntaxError(f"the fix is not valid Python:\n{code}")
    taken = overwritten("\n".join(it.code for it in inserts if not it.location), namespace)
    return Fix(
        title,
        code,
        (*consequences, *taken, *keras.consequences(), *_consequences(replay, history, unfinished)),
        changed_lines=changed_lines,
        correct_in=tuple(dict.fromkeys(it.location for it in changes if not isinstance(it, Rerun) and it.location)),
    )


def _as_statements(insert: Insert, number: int, failed: Statement) -> list[Statement]:
    cell = Cell(0, insert.code)
    if not cell.body:
        raise SyntaxError(f"the inserted code is not valid Python:\n{insert.code}")
    beside = (-1, 0) if insert.first else (insert.after or insert.before or failed).order[:2]
    side = 1 if insert.after else -1
    return [Statement(cell, node, (*beside, side, number, index), "pending") for index, node in enumerate(cell.body)]


def _join(blocks: list[tuple[str, str]]) -> tuple[str, tuple[int, ...]]:
    """The cell's text, with blank lines around definitions, and the numbers of its new lines."""
    lines: list[str] = []
    changed: list[int] = []
    for code, original in blocks:
        block = code.split("\n")
        stands_apart = any(line.startswith(("def ", "class ", "async def ")) for line in block)
        if stands_apart and lines and lines[-1]:
            lines.append("")
        for kind, _, _, first, last in difflib.SequenceMatcher(None, original.split("\n"), block).get_opcodes():
            if kind != "equal":
                changed += (len(lines) + index + 1 for index in range(first, last) if block[index].strip())
        lines += [*block, ""] if stands_apart else block
    return "\n".join(lines).rstrip(), tuple(changed)


def _consequences(replay: Replay, history: History, unfinished: list[Statement]) -> list[str]:
    said = [
        f"does not repeat cell [{it.cell.number}], line {it.first_line}, which {replay.effect(it)}"
        for it in replay.skipped
    ]
    if redrawn := _redrawn(replay, history):
        said.append(f"draws {names(redrawn)} at random again")
    if any(writes_files(it, history) for it in unfinished):
        said.append(f"finishes cell [{unfinished[0].cell.number}], which writes files")
    return said


def _redrawn(replay: Replay, history: History) -> list[str]:
    data = set(replay.rebuilt("ndarray", "DataFrame", "Series"))
    earlier = [it for it in replay.statements if it.status == "done" and isinstance(it.node, ast.Assign)]
    return list(
        dict.fromkeys(name for it in earlier if is_random(it, history) for name in sorted(it.usage.binds & data))
    )
