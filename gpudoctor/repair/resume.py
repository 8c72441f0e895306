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
from gpudoctor.source.usage import callee_of, has_star, positional_names, root_of, usage_of

RESCUE = "__gpudoctor__"  # the name under which a `Rescue` stands in the namespace while the work goes on
_Loop = ast.For | ast.While
_REPEATING = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)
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
        depths = (at for at, level in enumerate(old) if not past.effectful.isdisjoint(_before(level)))
        depth = max(depths, default=-1)
    if depth < 0 or len(new) <= depth:
        raise CannotResume
    left = Continuation(levels=list(new[: depth + 1]))
    callee: _Rest | None = None
    for at in range(depth, -1, -1):
        callee = _Rest(old[at], new[at], past, at, whole_pass if at == depth else None, callee)
        left.rests.insert(0, callee.statements())
        left.relies_on |= callee.relies_on
        left.line = left.line or callee.line
    return left


def _before(level: Level, start: int = 0) -> Iterator[ast.stmt]:
    """The statements that stand before the failing one in each block around it, from this depth of the path on."""
    for node, block in zip(level.path[start:], level.blocks[start:], strict=True):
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
        around = len(old.path) - 1
        is_nested_alike = list(map(type, old.path[:around])) == list(map(type, new.path[:around]))
        if not is_nested_alike or any(map(_prevents_resuming, ast.walk(new.root))):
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
        edited = _edited_positions(finished, block)
        same = edited[0] if edited else min(len(finished), block.index(new))  # how many stay as they ran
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
        """The rest of the loop, branch or other block at this depth of the path."""
        old, new = self.old.path[at], self.new.path[at]
        if old is self._whole_pass:
            inner_loops = (loop for loop in self.old.path[at + 1 :] if isinstance(loop, ast.For))
            self._check_repeatable([*map(_binding_of_target, inner_loops), *_before(self.old, at + 1)])
            self.line = new.lineno
            return self._loop(old, new, None)
        rest = self._from(at + 1)
        is_in_its_body = self.new.blocks[at + 1] is getattr(new, "body", None)
        if isinstance(new, _Loop) and is_in_its_body:
            return self._loop(old, new, rest)
        if isinstance(new, ast.If):
            return rest
        if _is_a_scope(new) or (isinstance(new, ast.Try) and is_in_its_body and not new.finalbody):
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
        targets = usage_of(_binding_of_target(old)).binds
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
        """Statements that have run may run again only if they had no effect, and do not build on their own results."""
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


def _prevents_resuming(node: ast.AST) -> bool:
    """Whether it would not work in a plain function that is compiled apart from its cell and class."""
    if isinstance(node, ast.Name):
        return node.id in (MAGIC, "super") and isinstance(node.ctx, ast.Load)
    return isinstance(node, _NOT_RESUMABLE)


def _is_a_scope(node: ast.stmt) -> bool:
    """Whether it is a `with` for a strategy or a device, which may be entered again."""
    if not isinstance(node, ast.With):
        return False
    managers = (item.context_expr for item in node.items)
    return all(isinstance(manager, ast.Call) and callee_of(manager) in ("scope", "device") for manager in managers)


def _binding_of_target(loop: ast.For) -> ast.stmt:
    """An assignment that binds what the loop's header does."""
    return ast.Assign([loop.target], ast.Constant(None))


def _edited_positions(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> list[int]:
    return [at for at, (was, now) in enumerate(zip(old, new, strict=False)) if ast.dump(was) != ast.dump(now)]


def _from_the_corrected_item(old: ast.expr, new: ast.expr) -> tuple[ast.expr, ast.expr]:
    """For a list with one item edited: the item at which the loop must have failed, and the items that are left."""
    before, after = getattr(old, "elts", []), getattr(new, "elts", [])
    edited = _edited_positions(before, after)
    if len(before) != len(after) or len(edited) != 1 or not isinstance(before[edited[0]], ast.Constant):
        raise CannotResume
    return ast.List([before[edited[0]]], ast.Load()), ast.List(after[edited[0] :], ast.Load())


def _only_call(statement: ast.stmt, name: str) -> ast.Call:
    """The one call to a helper in a simple statement. Nothing else in it may have been called before."""
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    own = [call for call in calls if callee_of(call) == name]
    if len(own) != 1 or hasattr(statement, "body"):
        raise CannotResume
    start = (own[0].lineno, own[0].col_offset)
    may_repeat = any(isinstance(node, _REPEATING) and own[0] in ast.walk(node) for node in ast.walk(statement))
    if may_repeat or any((call.end_lineno or 0, call.end_col_offset or 0) <= start for call in calls):
        raise CannotResume
    return own[0]


def _arguments(call: ast.Call, level: Level) -> Iterator[tuple[str | None, ast.expr]]:
    """Each argument, after the name of its parameter if that is known."""
    assert isinstance(level.root, ast.FunctionDef)
    ordered = [] if has_star(call.args) else positional_names(level.root, with_self=False)
    for position, argument in enumerate(call.args):
        yield ordered[position] if position < len(ordered) else None, argument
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
