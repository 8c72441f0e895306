"""Go on inside a helper or a loop that failed, so that what it had trained or written is not done again."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.repair.flow.values import Footprint
from gpudoctor.repair.stack import Level
from gpudoctor.source.cell import MAGIC
from gpudoctor.source.usage import callee_of, root_of, usage_of

RESCUE = "__gpudoctor__"  # the name under which a `Rescue` stands in the namespace while the work goes on
_Loop = ast.For | ast.While
_NOT_RESUMABLE = (ast.Yield, ast.YieldFrom, ast.Await, ast.Nonlocal, ast.AsyncFor, ast.AsyncWith)


class CannotResume(Exception):
    pass


@dataclass
class Continuation:
    """What is left to run of each level, outermost first: the cell's statement, then each helper that it is in."""

    rests: list[list[ast.stmt]] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)
    relies_on: set[str] = field(default_factory=set)  # the global names that the finished part has read
    line: int = 0  # where it goes on, in the cell of the last level


def continuation(
    old: Sequence[Level], new: Sequence[Level], past: Footprint, whole_pass: ast.AST | None
) -> Continuation:
    """`old` are the levels as they ran, `new` as edited. With `whole_pass`, that pass of a loop starts over."""
    if whole_pass is not None:
        depth = next(at for at, level in enumerate(old) if whole_pass in level.path)
    else:
        depth = max(
            (at for at, level in enumerate(old) if any(node in past.effectful for node in _before(level))), default=-1
        )
    if depth < 0 or len(new) <= depth:
        raise CannotResume
    found = Continuation(levels=list(new[: depth + 1]))
    callee: _Rest | None = None
    for at in range(depth, -1, -1):
        callee = _Rest(old[at], new[at], past, at, whole_pass if at == depth else None, callee)
        found.rests.insert(0, callee.statements())
        found.relies_on |= callee.relies_on
        found.line = found.line or callee.line
    return found


def _before(level: Level) -> Iterator[ast.stmt]:
    """The statements that stand before the failing one in each block around it."""
    for node, block in zip(level.path, level.blocks, strict=True):
        yield from block[: block.index(node)]


class _Rest:
    """The code that finishes one level."""

    def __init__(
        self, old: Level, new: Level, past: Footprint, depth: int, whole_pass: ast.AST | None, callee: _Rest | None
    ) -> None:
        self.old, self.new, self.depth = old, new, depth
        self._past, self._whole_pass, self._callee = past, whole_pass, callee
        self.skipped: list[ast.AST] = []
        self.line = 0
        unsupported = any(
            isinstance(node, _NOT_RESUMABLE)
            or (getattr(node, "id", "") in (MAGIC, "super") and isinstance(getattr(node, "ctx", None), ast.Load))
            for node in ast.walk(new.root)
        )
        if unsupported or [type(node) for node in old.path[:-1]] != [
            type(node) for node in new.path[: len(old.path) - 1]
        ]:
            raise CannotResume

    @property
    def relies_on(self) -> set[str]:
        read = {key for node in self.skipped for key in usage_of(_as_statement(node)).reads}
        return {key for key in read if root_of(key) not in self.old.local_names}

    def statements(self) -> list[ast.stmt]:
        rest = self._from(0)
        declarations = [node for node in ast.walk(self.new.root) if isinstance(node, ast.Global)] if self.depth else []
        return [*declarations, *(node for node in rest if not isinstance(node, ast.Global))]

    def _from(self, at: int) -> list[ast.stmt]:
        """The rest of the block that holds the node at this depth of the path."""
        old, new = self.old.path[at], self.new.path[at]
        old_block, block = self.old.blocks[at], self.new.blocks[at]
        finished = old_block[: old_block.index(old)]
        same = next(
            (
                index
                for index, (was, now) in enumerate(zip(finished, block, strict=False))
                if ast.dump(was) != ast.dump(now)
            ),
            min(len(finished), block.index(new)),
        )
        self.skipped += finished[:same]
        is_last = at == len(self.old.path) - 1 and old is not self._whole_pass
        if is_last and self._callee is None:
            self._check_repeatable(finished[same:])
            self.line = block[same].lineno
            return block[same:]
        if same != len(finished) or block[same] is not new:
            raise CannotResume  # the edit is to something that has finished
        inner = [self._with_continued_call(old, new)] if is_last else self._inside(at)
        return [*inner, *block[same + 1 :]]

    def _inside(self, at: int) -> list[ast.stmt]:
        old, new = self.old.path[at], self.new.path[at]
        if old is self._whole_pass:
            inner_blocks = zip(self.old.path[at + 1 :], self.old.blocks[at + 1 :], strict=True)
            before = [node for last, block in inner_blocks for node in block[: block.index(last)]]
            inner_targets = [loop.target for loop in self.old.path[at + 1 :] if isinstance(loop, ast.For)]
            self._check_repeatable([*(ast.Assign([target], ast.Constant(None)) for target in inner_targets), *before])
            self.line = new.lineno
            return self._loop(old, new, None)
        rest = self._from(at + 1)
        if isinstance(new, _Loop) and self.new.blocks[at + 1] is new.body:
            return self._loop(old, new, rest)
        if isinstance(new, ast.If):
            return rest
        is_a_scope = isinstance(new, ast.With) and all(
            callee_of(item.context_expr) in ("scope", "device") if isinstance(item.context_expr, ast.Call) else False
            for item in new.items
        )
        if is_a_scope or (isinstance(new, ast.Try) and self.new.blocks[at + 1] is new.body and not new.finalbody):
            return [_with(new, body=rest)]
        raise CannotResume

    def _loop(self, old: ast.stmt, new: ast.stmt, rest: list[ast.stmt] | None) -> list[ast.stmt]:
        """The rest of this pass, if it has begun, then the passes that are left."""
        if rest is not None and any(_breaks_out(node) for node in rest):
            raise CannotResume
        this_pass = [_at(new, ast.For(_rescue("item", ast.Store()), _expression("[None]"), rest, []))] if rest else []
        if isinstance(new, ast.While):
            return [*this_pass, new]
        assert isinstance(old, ast.For) and isinstance(new, ast.For)
        targets = usage_of(ast.Assign([old.target], ast.Constant(None))).binds
        is_rebound = any(targets & usage_of(node).binds for node in old.body)
        if is_rebound or old in self.old.unrepeatable_loops:
            raise CannotResume
        key = ast.Constant(f"{self.depth}:{new.lineno}")
        items: ast.expr = new.iter
        left: ast.expr = ast.Call(_rescue("rest"), [key], [])
        if ast.dump(old.iter) == ast.dump(new.iter):
            self.skipped.append(old.iter)
        elif rest is None:
            items, left = _from_the_corrected_item(old.iter, new.iter)
        else:
            raise CannotResume
        current = _expression(ast.unparse(old.target))
        seek = ast.Call(_rescue("seek"), [key, items, current, ast.Constant(rest is None)], [])
        return [_at(new, ast.Expr(seek)), *this_pass, _with(new, iter=_at(new, left))]

    def _check_repeatable(self, nodes: Sequence[ast.stmt]) -> None:
        usages = [usage_of(node) for node in nodes]
        read: set[str] = set()
        bound: set[str] = set()
        for usage in usages:
            read |= set(map(root_of, usage.reads)) - bound
            bound |= usage.binds
        builds_on_itself = bool(read & bound) or any(usage.accumulates - bound for usage in usages)
        if builds_on_itself or any(node in self._past.effectful for node in nodes):
            raise CannotResume

    def _with_continued_call(self, old: ast.stmt, new: ast.stmt) -> ast.stmt:
        """The statement, with a call to the rest of the helper in place of the call to the helper."""
        assert self._callee is not None
        before, after = (_only_call(node, self._callee.new.name) for node in (old, new))
        mentioned = {node.id for part in self._callee.skipped for node in ast.walk(part) if isinstance(node, ast.Name)}
        afresh = []
        earlier = dict(_arguments(before, self._callee.old))
        for parameter, argument in _arguments(after, self._callee.new):
            is_same = parameter in earlier and ast.dump(earlier[parameter]) == ast.dump(argument)
            has_calls = any(isinstance(node, ast.Call) for node in ast.walk(argument))
            if parameter and parameter not in mentioned and not (is_same and has_calls):
                afresh.append(ast.keyword(parameter, argument))
            elif is_same:
                self.skipped.append(argument)
            else:
                raise CannotResume
        self.skipped += [after.func.value] if isinstance(after.func, ast.Attribute) else []
        continued = _at(after, ast.Call(_rescue("finish"), [ast.Constant(self._callee.depth)], afresh))
        return copy.deepcopy(new, {id(after): continued})


def _from_the_corrected_item(old: ast.expr, new: ast.expr) -> tuple[ast.expr, ast.expr]:
    """For a list with one item edited: the item at which the loop must have failed, and the items that are left."""
    before, after = getattr(old, "elts", []), getattr(new, "elts", [])
    edited = [at for at, (was, now) in enumerate(zip(before, after, strict=False)) if ast.dump(was) != ast.dump(now)]
    if len(before) != len(after) or len(edited) != 1 or not isinstance(before[edited[0]], ast.Constant):
        raise CannotResume
    return ast.List([before[edited[0]]], ast.Load()), ast.List(after[edited[0] :], ast.Load())


def _only_call(statement: ast.stmt, name: str) -> ast.Call:
    """Nothing else in the statement may have been called before it."""
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    own = [call for call in calls if callee_of(call) == name]
    loops = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)
    if (
        len(own) != 1
        or hasattr(statement, "body")
        or any(isinstance(node, loops) and own[0] in ast.walk(node) for node in ast.walk(statement))
    ):
        raise CannotResume
    if any((call.end_lineno or 0, call.end_col_offset or 0) <= (own[0].lineno, own[0].col_offset) for call in calls):
        raise CannotResume
    return own[0]


def _arguments(call: ast.Call, level: Level) -> Iterator[tuple[str | None, ast.expr]]:
    assert isinstance(level.root, ast.FunctionDef)
    arguments = level.root.args
    ordered = [each.arg for each in (*arguments.posonlyargs, *arguments.args) if each.arg not in ("self", "cls")]
    is_spread = any(isinstance(argument, ast.Starred) for argument in call.args)
    for position, argument in enumerate(call.args):
        yield ordered[position] if position < len(ordered) and not is_spread else None, argument
    yield from ((keyword.arg if keyword.arg in level.local_names else None, keyword.value) for keyword in call.keywords)


def _breaks_out(node: ast.AST) -> bool:
    return isinstance(node, ast.Break) or (
        not isinstance(node, _Loop) and any(map(_breaks_out, ast.iter_child_nodes(node)))
    )


def _as_statement(node: ast.AST) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else ast.Expr(node)  # type: ignore[arg-type]


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _rescue(member: str, context: ast.expr_context | None = None) -> ast.Attribute:
    return ast.Attribute(ast.Name(RESCUE, ast.Load()), member, context or ast.Load())


def _at(place: ast.AST, node: Any) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _with(node: Any, **fields: object) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
