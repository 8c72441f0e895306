"""The statements that were running when a cell failed, at each level of its calls."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

from gpudoctor.core.objects import is_a, is_top_level
from gpudoctor.parse.frames import Frame
from gpudoctor.probes.torch_objects import is_torch
from gpudoctor.repair.flow.live import kind_of
from gpudoctor.repair.recipe import Incident
from gpudoctor.source.cell import Cell
from gpudoctor.source.evaluate import Unknowable, evaluate
from gpudoctor.source.history import History
from gpudoctor.source.usage import callee_of, parameters_of, usage_of

_Trail = list[tuple[ast.stmt, list[ast.stmt]]]  # statements that nest, each with the block that it stands in


@dataclass
class Level:
    cell: Cell
    root: ast.stmt  # a statement of the cell, or the `def` of a helper
    path: list[ast.stmt]  # from the outermost statement that was running to the innermost
    blocks: list[list[ast.stmt]]  # the one that each of those stands in
    unrepeatable_loops: list[ast.stmt] = field(default_factory=list)

    @property
    def name(self) -> str:
        return getattr(self.root, "name", "")

    @property
    def local_names(self) -> set[str]:
        if not isinstance(self.root, ast.FunctionDef) or self.root is self.path[0]:
            return set()
        bound = {name for node in self.root.body for name in usage_of(node).binds}
        return bound | {parameter.arg for parameter in parameters_of(self.root)}


def levels_of(incident: Incident, cells: Sequence[Cell], edited: Collection[int] = ()) -> list[Level]:
    """One for each frame that ran, outermost first. `edited` are the positions of the cells edited since."""
    levels: list[Level] = []
    for position, line in incident.lines:
        cell = cells[position]
        line = cell.line_now(cell.previous, line) if cell.previous and position in edited else line
        trail = list(_trail(cell.body, line))
        level = _helper_level(cell, trail) if levels else _top_level(cell, trail)
        if level is None:
            break
        level.unrepeatable_loops = [
            node for node in level.path if (position, node.lineno) in incident.unrepeatable_loops
        ]
        levels.append(level)
    return levels


def _top_level(cell: Cell, trail: _Trail) -> Level | None:
    if not trail:
        return None
    path = [node for node, _ in trail]
    return Level(cell, path[0], path, [path[:1], *(block for _, block in trail[1:])])


def _helper_level(cell: Cell, trail: _Trail) -> Level | None:
    """The part of the trail that lies in its innermost `def`."""
    functions = [at for at, (node, _) in enumerate(trail) if isinstance(node, ast.FunctionDef)]
    inside = trail[functions[-1] + 1 :] if functions else []
    if not inside:
        return None
    return Level(cell, trail[functions[-1]][0], [node for node, _ in inside], [block for _, block in inside])


def with_loops(incident: Incident, cells: Sequence[Cell], variables: Sequence[Mapping[str, Any]]) -> Incident:
    """Add what the variables of each level show about the loops that were running."""
    loops = [
        ((position, node.lineno), node, own)
        for level, (position, _), own in zip(levels_of(incident, cells), incident.lines, variables, strict=False)
        for node in level.path
        if isinstance(node, ast.For)
    ]
    return replace(
        incident,
        first_passes=frozenset(place for place, loop, own in loops if _is_in_first_pass(loop, own)),
        unrepeatable_loops=frozenset(place for place, loop, own in loops if not _is_repeatable(loop, own)),
    )


def running_frames(error: BaseException | None, history: History) -> list[tuple[FrameType, Cell, int]]:
    """The cell's own frame and those of the helpers that it was in, up to the first frame of a library."""
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    found: list[tuple[FrameType, Cell, int]] = []
    for frame, line in frames:
        code = frame.f_code
        place = history.locate(code.co_filename, line, code.co_name) if Frame(code.co_filename).in_a_cell else None
        if place and code.co_name in ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"):
            continue
        if place and place[0].number and (found or is_top_level(frame)):
            found = [*([] if is_top_level(frame) else found), (frame, *place)]
        elif found and not Frame(code.co_filename).is_ours:
            break
    return found


def _trail(block: list[ast.stmt], line: int) -> Iterator[tuple[ast.stmt, list[ast.stmt]]]:
    """The statements that hold a line, outermost first. Of those that share it, the last is taken."""
    holders = [node for node in block if node.lineno <= line <= (node.end_lineno or 0)]
    for node in holders[-1:]:
        yield node, block
        handlers = [handler.body for handler in getattr(node, "handlers", ())]
        for inner in [*(getattr(node, name, []) for name in ("body", "orelse", "finalbody")), *handlers]:
            yield from _trail(inner, line)


def _is_in_first_pass(loop: ast.For, variables: Mapping[str, Any]) -> bool:
    """Whether the loop's variable shows that it had only just begun."""
    if any(node.id not in variables for node in ast.walk(loop.target) if isinstance(node, ast.Name)):
        return True
    with suppress(Unknowable, LookupError, TypeError):
        now, first = (evaluate(node, lambda name: variables[name.id]) for node in _counter_and_start(loop))
        return now is first or (type(now) in (int, str, float) and type(first) is type(now) and now == first)
    return False


def _counter_and_start(loop: ast.For) -> tuple[ast.expr, ast.expr]:
    """The part of the loop's target that shows its progress, and an expression for the first value of that."""
    target, items = loop.target, loop.iter
    while isinstance(items, ast.Call) and callee_of(items) in ("tqdm", "zip") and items.args:
        if callee_of(items) == "zip" and isinstance(target, ast.Tuple):
            target = target.elts[0]
        items = items.args[0]
    if isinstance(items, ast.Call) and callee_of(items) in ("range", "trange"):
        return target, items.args[0] if len(items.args) > 1 else ast.Constant(0)
    if isinstance(items, ast.Call) and callee_of(items) == "enumerate" and isinstance(target, ast.Tuple):
        starts = [*items.args[1:], *(keyword.value for keyword in items.keywords), ast.Constant(0)]
        return target.elts[0], starts[0]
    return target, ast.Subscript(items, ast.Constant(0), ast.Load())


def _is_repeatable(loop: ast.For, variables: Mapping[str, Any]) -> bool:
    """Whether going through its items again would give the same, as far as the live objects show."""
    used = [variables.get(node.id) for node in ast.walk(loop.iter) if isinstance(node, ast.Name)]
    calls = (node for node in ast.walk(loop.iter) if isinstance(node, ast.Call))
    return not any(map(_may_give_other_items, used)) and not any(map(_shuffles_unseeded, calls))


def _may_give_other_items(value: Any) -> bool:
    if type(value).__module__.startswith("sklearn.model_selection"):
        settings = vars(value)
        if settings.get("shuffle", True) and type(settings.get("random_state")) is not int:
            return True
    return is_torch(value, "DataLoader") or is_a(value, "DatasetV2") or kind_of(value) == "iterator"


def _shuffles_unseeded(call: ast.Call) -> bool:
    keywords = {keyword.arg for keyword in call.keywords}
    return ("shuffle" in keywords or "Shuffle" in callee_of(call)) and "random_state" not in keywords
