"""Which names a statement reads, binds and changes in place."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# Methods that change their object: doing the first kind twice differs from doing it once.
_ACCUMULATING = frozenset(
    {"add", "append", "extend", "insert", "pop", "remove", "update", "sort", "reverse", "clear", "gradient"}
)
_OVERWRITING = frozenset(
    {"compile", "build", "adapt", "load_weights", "set_weights", "assign", "fit", "fit_transform", "fit_on_texts"}
    | {"fit_generator", "train_on_batch"}
)


@dataclass
class Usage:
    """A key is a name, or a name with one attribute or constant subscript, as in "CFG.batch"."""

    reads: set[str] = field(default_factory=set)  # keys, when the statement runs
    deferred_reads: set[str] = field(default_factory=set)  # keys, when a function that it defines is called
    binds: set[str] = field(default_factory=set)
    updates: set[str] = field(default_factory=set)  # keys changed in place
    accumulates: set[str] = field(default_factory=set)  # names among those
    changes_arguments: bool = False  # a function that it defines changes what is passed to it
    calls: list[ast.Call] = field(default_factory=list)
    deferred_calls: list[ast.Call] = field(default_factory=list)

    def receivers(self, method: str) -> set[str]:
        """The names on which it calls this method."""
        return {base_name(call.func) or "" for call in self.calls if callee_of(call) == method}


def root_of(key: str) -> str:
    return key.partition(".")[0]


def base_name(node: ast.AST) -> str | None:
    """`model` in `model.layers[0].trainable`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def member_of(node: ast.AST) -> str | None:
    """`batch` in `CFG.batch` and in `cfg["batch"]`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
        return node.slice.value
    return None


def callee_of(call: ast.Call) -> str:
    """`Dense` in `keras.layers.Dense(3)`."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def parameters_of(function: Function) -> list[ast.arg]:
    arguments = function.args
    collectors = filter(None, [arguments.vararg, arguments.kwarg])
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *collectors]


def positional_names(function: Function, with_self: bool = True) -> list[str]:
    """The parameters that a call can fill by position, in order."""
    names = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
    return names if with_self else [name for name in names if name not in ("self", "cls")]


def defaults_of(function: Function) -> dict[str, ast.expr]:
    """The default of each parameter that has one."""
    arguments = function.args
    positional = zip(reversed(positional_names(function)), reversed(arguments.defaults), strict=False)
    keyword_only = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return dict(positional) | {parameter.arg: default for parameter, default in keyword_only if default}


def has_star(nodes: Iterable[ast.AST]) -> bool:
    """Whether one of these arguments, items or targets is a `*rest`, so that positions cannot be counted."""
    return any(isinstance(node, ast.Starred) for node in nodes)


def usage_of(statement: ast.stmt) -> Usage:
    scope = _Scope()
    scope.visit(statement)
    return scope.usage


class _Scope(ast.NodeVisitor):
    """Visits in the order of evaluation, so that a name bound first is not counted as read."""

    def __init__(self, bound: Iterable[str] = ()) -> None:
        self.usage = Usage(binds=set(bound))
        self._loop_items: dict[str, str] = {}

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._read(node.id)
        else:
            self.usage.binds.add(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        member = member_of(node)
        key = f"{node.value.id}.{member}" if member and isinstance(node.value, ast.Name) else None
        if not isinstance(node.ctx, ast.Load):
            self._update(key or base_name(node))
        if key:
            self._read(key)
        else:
            self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        read_first = set(self.usage.reads)
        for target in node.targets:
            name = base_name(target)
            if name and not isinstance(target, ast.Name) and f"{name}.{member_of(target)}" in read_first:
                self._update(name, accumulating=True)
            self.visit(target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if name := base_name(node.target):
            self._read(name)
            self._update(name, accumulating=True)

    def visit_For(self, node: ast.For | ast.comprehension) -> None:
        self.visit(node.iter)
        self.visit(node.target)
        if isinstance(node.target, ast.Name) and (container := base_name(node.iter)):
            self._loop_items[node.target.id] = container
        for child in [*node.body, *node.orelse] if isinstance(node, ast.For) else node.ifs:
            self.visit(child)

    visit_comprehension = visit_For

    def visit_Call(self, node: ast.Call) -> None:
        self.usage.calls.append(node)
        if isinstance(node.func, ast.Attribute) and (name := base_name(node.func)):
            self._read(name)  # a method may use any part of its object
            in_place = any(keyword.arg == "inplace" for keyword in node.keywords)
            if in_place or node.func.attr in _ACCUMULATING | _OVERWRITING:
                self._update(name, accumulating=node.func.attr not in _OVERWRITING)
        self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.usage.binds.update(root_of(alias.asname or alias.name) for alias in node.names)

    visit_ImportFrom = visit_Import

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._visit_inner([*node.generators, *results])

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_inner([*node.decorator_list, *node.bases, *node.body])
        self.usage.binds.add(node.name)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._visit_inner([*node.args.defaults, node.body], [parameter.arg for parameter in parameters_of(node)])

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        for expression in [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]:
            self.visit(expression)
        parameters = {parameter.arg for parameter in parameters_of(node)}
        inner = _Scope()
        for statement in node.body:
            inner.visit(statement)
        used, usage = inner.usage, self.usage
        usage.deferred_reads |= {key for key in used.reads if root_of(key) not in parameters}
        usage.deferred_reads |= {key for key in used.deferred_reads if root_of(key) not in parameters | used.binds}
        usage.deferred_calls += used.calls + used.deferred_calls
        usage.changes_arguments |= any(root_of(key) in parameters for key in used.updates)
        usage.binds.add(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def _visit_inner(self, nodes: Iterable[ast.AST], bound: Iterable[str] = ()) -> None:
        """A scope that runs at once, and whose own names do not leak."""
        outer = set(self.usage.binds)
        self.usage.binds.update(bound)
        for node in nodes:
            self.visit(node)
        self.usage.binds = outer

    def _read(self, key: str) -> None:
        if root_of(key) not in self.usage.binds:
            self.usage.reads.add(key)

    def _update(self, key: str | None, accumulating: bool = False) -> None:
        key = self._loop_items.get(root_of(key or ""), key)
        if key and root_of(key) not in self.usage.binds:
            self.usage.updates.add(key)
            if accumulating:
                self.usage.accumulates.add(root_of(key))
