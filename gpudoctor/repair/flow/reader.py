"""Walk through statements as Python would, with stand-ins for the values."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from gpudoctor.repair.flow import library, loops
from gpudoctor.repair.flow.call import Call
from gpudoctor.repair.flow.calls import LibraryCalls
from gpudoctor.repair.flow.state import State
from gpudoctor.repair.flow.values import NOTHING, Body, Kind, Scope, Store, Value, join, key_of, whole, words_of
from gpudoctor.repair.modules import module_name
from gpudoctor.source.cell import MAGIC
from gpudoctor.source.usage import Function, callee_of

_DEEPEST_CALL = 12
_MOST_CALLS = 400  # into the user's functions, for one statement
_PATH_PARTS = re.compile(r"[/\\\s]+")


class _Failed(Exception):
    """The walk has come to the statement that raised."""


class Reader:
    def __init__(self, namespace: Mapping[str, object]) -> None:
        self.state = State(namespace)
        self._library = LibraryCalls(self.state, self._invoke)
        self.prefers_former = False  # read an edited function as it was
        self._scope: Scope | None = None
        self._running: list[Body] = []
        self._deferred: set[tuple[Store, bool]] = set()
        self._calls = 0
        self._failing: ast.AST | None = None
        self._first_passes: Collection[ast.AST] = ()
        self._later_passes = 0

    def read(self, node: ast.stmt, failing: ast.AST | None = None, first_passes: Collection[ast.AST] = ()) -> None:
        """Up to the end of `failing`, if given. A loop around that has run whole, unless it is in `first_passes`."""
        self._scope, self._running, self._deferred, self._calls = None, [], set(), 0
        self._failing, self._first_passes, self._later_passes = failing, first_passes, 0
        self.state.running.clear()
        with suppress(_Failed):
            self._block([node])

    # Statements

    def _block(self, statements: Iterable[ast.stmt]) -> None:
        for node in statements:
            is_failing = node is self._failing and not self._later_passes and not self.state.is_deferred
            footprint = self.state.footprint
            before = (set(footprint.effects), set(footprint.effectful), footprint.accumulates) if is_failing else None
            self.state.running.append(node)
            self._statement(node)
            self.state.running.pop()
            if before:
                has_looped = isinstance(node, ast.For | ast.While) and node not in self._first_passes
                if not has_looped:  # what it would have done is what failed
                    footprint.effects, footprint.effectful, footprint.accumulates = before
                raise _Failed

    def _statement(self, node: ast.stmt) -> None:
        state = self.state
        match node:
            case ast.Expr(value=ast.Name(id=name)) | ast.Assign(value=ast.Name(id=name)) if name == MAGIC:
                state.cause("runs a command", accumulates=True)
                for target in getattr(node, "targets", ()):
                    self._assign(target, whole(state.make("container", node)))
            case ast.Expr(value=ast.Call() as call):
                self._call(call, is_statement=True)
            case ast.Assign():
                value = self._value(node.value)
                for target in node.targets:
                    self._assign(target, value)
            case ast.AnnAssign(value=ast.expr() as given):
                self._assign(node.target, self._value(given))
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete():
                for target in node.targets:
                    self._delete(target)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._bind(node.name, self._function(node))
            case ast.ClassDef():
                self._bind(node.name, self._class(node))
            case ast.Return(value=ast.expr() as given) if self._scope:
                self._scope.results.append(self._value(given))
            case ast.Global() if self._scope:
                self._scope.globals.update(node.names)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.If():
                self._branches(node)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Try():
                self._block([*node.body, *node.orelse])
                with state.conditionally():
                    self._block(inner for handler in node.handlers for inner in handler.body)
                self._block(node.finalbody)
            case _:
                with state.conditionally():
                    self._anything(node)

    def _anything(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self._block([child])
            elif isinstance(child, ast.expr):
                self.state.inspect(self._value(child))
            else:
                self._anything(child)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        items = NOTHING if isinstance(node, ast.While) else self._items(self._value(node.iter))
        # The second pass sees the aliases that the first has made.
        for is_last in (False, True):
            is_later_pass = not is_last and node not in self._first_passes
            self._later_passes += is_later_pass
            if isinstance(node, ast.While):
                self.state.inspect(self._value(node.test))
            else:
                self._assign(node.target, items)
            self._block(node.body)
            self._later_passes -= is_later_pass
        self._block(node.orelse)

    def _branches(self, node: ast.If) -> None:
        self.state.inspect(self._value(node.test))
        if self._scope is None and not self.state.conditions:
            for name in _always_bound(node.body) & _always_bound(node.orelse) - _loaded(node):
                self._bind(name, NOTHING)  # so that it does not count as keeping its earlier value
        has_failed_in_else = any(inner is self._failing for each in node.orelse for inner in ast.walk(each))
        with self.state.conditionally():
            self._block([*([] if has_failed_in_else and not self._later_passes else node.body), *node.orelse])

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        footprint = self.state.footprint
        effects = set(footprint.effects)
        for item in node.items:
            value = self._value(item.context_expr)
            if item.optional_vars:
                self._assign(item.optional_vars, value)
        opens_a_file = "writes files" in footprint.effects - effects and not footprint.accumulates
        try:
            self._block(node.body)
        except _Failed:
            if opens_a_file:  # a file that was never finished may be written again
                footprint.effects.discard("writes files")
            raise

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            is_renamed = alias.asname or isinstance(node, ast.ImportFrom)
            module = module_name(node.module or "" if isinstance(node, ast.ImportFrom) else alias.name)
            if module in self.state.globals:
                self.state.load(module)
            if alias.name != "*":
                self._bind(alias.asname or top, Value(path=path if is_renamed else top))

    def _augment(self, node: ast.AugAssign) -> None:
        state, value = self.state, self._value(node.value)
        target = self._value(node.target)
        state.inspect(value)
        state.inspect(target)
        state.mutate(target)
        if target.has("container"):
            state.put(target, None, state.part_of(value, None))
        made = whole(state.make("data", node)) if value.stores and not target.stores else NOTHING
        self._assign(node.target, join([target, made]), reads_first=True)

    def _assign(self, target: ast.expr, value: Value, reads_first: bool = False) -> None:
        state = self.state
        if isinstance(target, ast.Name):
            self._bind(target.id, value)
        elif isinstance(target, ast.Starred):
            self._assign(target.value, self._container(target, [value]))
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in zip(target.elts, self._unpacked(target, value), strict=True):
                self._assign(part, item)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            holder, key = self._value(target.value), key_of(target)
            if isinstance(target, ast.Subscript):
                state.inspect(self._value(target.slice))
            if holder.has("data"):
                state.inspect(value)
            state.mutate(holder, key, "step" if reads_first else "set")
            state.put(holder, key, value, replacing=key is not None)

    def _unpacked(self, target: ast.Tuple | ast.List, value: Value) -> Sequence[Value]:
        has_star = any(isinstance(part, ast.Starred) for part in target.elts)
        if value.items is not None and len(value.items) == len(target.elts) and not has_star:
            return value.items
        store = next(iter(value.stores), None)
        if value.is_whole and store and store.kind == "data" and store.creator == self.state.position:
            return [whole(self.state.make("data", part)) for part in target.elts]  # as the parts of a split
        return [self._items(value)] * len(target.elts)

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name) and self._scope is None:
            self.state.delete(target.id)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            self.state.mutate(self._value(target.value))
        for part in getattr(target, "elts", ()):
            self._delete(part)

    # Names

    def _load(self, name: str) -> Value:
        scope = self._scope
        while scope and name not in scope.globals:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return self.state.load(name)

    def _bind(self, name: str, value: Value) -> None:
        scope = self._scope
        if scope is None or name in scope.globals:
            self.state.bind(name, value)
        else:
            scope.names[name] = join([scope.names.get(name, NOTHING), value]) if self.state.conditions else value

    # Expressions

    def _value(self, node: ast.expr) -> Value:
        state = self.state
        match node:
            case ast.Constant():
                return Value(words=words_in(node.value)) if isinstance(node.value, str) else NOTHING
            case ast.Name():
                return self._load(node.id)
            case ast.Attribute():
                return self._attribute(self._value(node.value), node.attr)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call():
                return self._call(node)
            case ast.Tuple():
                items = tuple(self._value(item) for item in node.elts)
                is_spread = any(isinstance(item, ast.Starred) for item in node.elts)
                if not any(item.stores for item in items):
                    return Value(words=words_of(items))
                return replace(self._container(node, items), items=None if is_spread else items)
            case ast.List() | ast.Set():
                return self._container(node, [self._value(item) for item in node.elts])
            case ast.Dict():
                return self._dict(node)
            case ast.Starred():
                return self._items(self._value(node.value))
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                return self._comprehension(node)
            case ast.Lambda():
                return self._function(node)
            case ast.NamedExpr():
                value = self._value(node.value)
                self._bind(node.target.id, value)
                return value
            case ast.IfExp() | ast.BoolOp() | ast.Await():
                options = [self._value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
                state.inspect(options[0])
                return join(options[isinstance(node, ast.IfExp) :])
            case ast.Yield() | ast.YieldFrom() if self._scope:
                self._scope.yields = True
                given = self._value(node.value) if node.value else NOTHING
                self._scope.results.append(self._items(given) if isinstance(node, ast.YieldFrom) else given)
                return NOTHING
        return self._operation(node)

    def _operation(self, node: ast.expr) -> Value:
        """Arithmetic, a comparison or a formatted string. Only lists and tensors keep hold of their operands."""
        state = self.state
        operands = [self._value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        for operand in operands:
            state.inspect(operand)
        either = join(operands)
        if not either.stores or not isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
            return Value(words=either.words) if either.words else NOTHING
        if either.has("fixed", "network"):
            made = state.make("fixed", node)
            made.hold(None, Value(frozenset(store for store in either.stores if store.kind != "data")))
            return whole(made)
        if either.has("container") and isinstance(node, ast.BinOp):
            lists = Value(frozenset(store for store in either.stores if store.kind == "container"))
            return self._container(node, [state.part_of(lists, None)])
        return whole(state.make("data", node), either.words)

    def _attribute(self, holder: Value, name: str) -> Value:
        if holder.path and not holder.stores:
            return Value(path=f"{holder.path}.{name}")
        part = self.state.part_of(holder, name)
        if name in library.SCALAR_ATTRIBUTES and not holder.has("container"):
            return NOTHING
        properties = [store.body for store in part.stores if store.body and "property" in store.body.decorators]
        return join(self._enter(body, [holder], {}) for body in properties) if properties else part

    def _subscript(self, node: ast.Subscript) -> Value:
        holder, index = self._value(node.value), self._value(node.slice)
        self.state.inspect(index)
        if holder.items is not None and isinstance(node.slice, ast.Constant) and type(node.slice.value) is int:
            return holder.items[min(node.slice.value, len(holder.items) - 1)]
        part = self.state.part_of(holder, key_of(node))
        selects_rows = isinstance(node.slice, ast.Compare | ast.List) or isinstance(
            getattr(node.slice, "op", None), ast.Invert
        )
        if selects_rows and all(store.kind == "data" for store in holder.stores):
            return whole(self.state.make("data", node))
        if holder.has("container") and isinstance(node.slice, ast.Slice):
            views = Value(frozenset(store for store in holder.stores if store.kind == "data"))
            return join([self._container(node, [part]), views])
        return part

    def _container(self, node: ast.AST, items: Iterable[Value], kind: Kind = "container") -> Value:
        store, held = self.state.make(kind, node), join(items)
        store.hold(None, held)
        return whole(store, held.words)

    def _dict(self, node: ast.Dict) -> Value:
        store = self.state.make("container", node)
        for key, given in zip(node.keys, node.values, strict=True):
            name = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
            value = self._value(given)
            store.hold(name, value if key else self.state.part_of(value, None))
            if key:
                self.state.inspect(self._value(key))
        return whole(store)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Value:
        outer, self._scope = self._scope, Scope(self._scope)
        sources = []
        for generator in node.generators:
            sources.append(self._value(generator.iter))
            self._assign(generator.target, self._items(sources[-1]))
            for condition in generator.ifs:
                self.state.inspect(self._value(condition))
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        items = [self._value(result) for result in results]
        self._scope = outer
        if not isinstance(node, ast.GeneratorExp):
            return self._container(node, items, "container")
        # Reading it uses up the iterators that it reads.
        return self._container(node, [*items, *(value for value in sources if value.has("iterator"))], "iterator")

    def _items(self, value: Value) -> Value:
        self._library.use_up(value)
        return self.state.part_of(value, None)

    # The user's functions and classes

    def _function(self, node: Function) -> Value:
        arguments = node.args
        positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
        given = dict(zip(positional[::-1], arguments.defaults[::-1], strict=False))
        given |= {
            p.arg: default for p, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if default
        }
        decorators = getattr(node, "decorator_list", [])
        for decorator in decorators:
            self._value(decorator.func if isinstance(decorator, ast.Call) else decorator)
        names = tuple(ast.unparse(getattr(each, "func", each)).rpartition(".")[2] for each in decorators)
        store = self.state.make("fixed", node)
        store.body = Body(node, self._scope, {name: self._value(value) for name, value in given.items()}, names)
        return whole(store)

    def _class(self, node: ast.ClassDef) -> Value:
        store = self.state.make("container", node)
        bases = [self._value(base) for base in node.bases]
        store.bases = Value(join(bases).stores)
        store.path = " ".join([*(base.path for base in bases), *(parent.path for parent in store.bases.stores)])
        outer = self._scope
        self._scope = scope = Scope(outer)
        self._block(node.body)
        self._scope = outer
        store.fields.update([*scope.names.items(), ("<bases>", store.bases)])
        for body in (inner.body for value in scope.names.values() for inner in value.stores):
            if body and body.scope is scope:  # a method does not see the names of its class
                body.scope = outer
        return whole(store)

    def _call(self, node: ast.Call, is_statement: bool = False) -> Value:
        receiver = self._value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        name = callee_of(node)
        called = self._value(node.func) if receiver is None else self._member(receiver, name)
        positional = [self._value(argument) for argument in node.args]
        keywords = {keyword.arg: self._value(keyword.value) for keyword in node.keywords}
        call = Call(node, name, "", None, positional, keywords, is_statement)
        if called.path and not called.stores:
            return self._library.make(replace(call, name=called.path.rpartition(".")[2], path=called.path))
        if receiver is not None and not called.stores:
            return self._library.make(replace(call, receiver=receiver))
        if not called.stores:
            return self._library.make(call)
        own = [store for store in called.stores if store.body or store.bases]
        former = [store for store in own if store.is_former and self.prefers_former]
        results = [self._call_store(store, call, receiver) for store in former or own]
        if others := frozenset(store for store in called.stores if not (store.body or store.bases)):
            results.append(self._library.call_object(call, Value(others)))
        return join(results)

    def _member(self, receiver: Value, name: str) -> Value:
        """What a method call calls, if the user has defined or assigned it."""
        if receiver.path and not receiver.stores:
            return Value(path=f"{receiver.path}.{name}")
        own = [store for store in receiver.stores if store.made_from or store.bases or name in store.fields]
        return join(self.state.field_of(store, name, only_named=True) for store in own)

    def _call_store(self, store: Store, call: Call, receiver: Value | None) -> Value:
        if store.body is None:
            return self._instance(store, call)
        if store.body.is_traced:
            self.state.footprint.traces.add(store)
        is_method = receiver is not None and any(each.made_from for each in receiver.stores)
        is_bound = "classmethod" in store.body.decorators or (is_method and "staticmethod" not in store.body.decorators)
        return self._enter(store.body, [receiver or NOTHING] * is_bound + call.positional, call.keywords, call.node)

    def _instance(self, kind_of: Store, call: Call) -> Value:
        is_keras = "keras" in kind_of.path or "tensorflow" in kind_of.path
        is_trainer = is_keras and bool(re.search("Callback|callbacks|ptimizer", kind_of.path))
        is_network = is_keras and not re.search("Sequence|PyDataset|Loss|Schedule", kind_of.path)
        is_network |= loops.is_a_module(kind_of.path)
        kind: Kind = "trainer" if is_trainer else "network" if is_network else "container"
        store = self.state.make(kind, call.node, kind_of.path, part=kind_of)
        store.made_from = kind_of
        store.hold("<class>", whole(kind_of))
        initialisers = [
            each.body for each in self.state.field_of(store, "__init__", only_named=True).stores if each.body
        ]
        for body in initialisers:
            self._enter(body, [whole(store), *call.positional], call.keywords, call.node)
        if not initialisers:
            for key, value in [*((None, value) for value in call.positional), *call.keywords.items()]:
                store.hold(key, value)
        return whole(store)

    def _enter(
        self, body: Body, positional: list[Value], keywords: dict[str | None, Value], call: ast.Call | None = None
    ) -> Value:
        state, node = self.state, body.node
        self._calls += 1
        if body in self._running:
            return join([*positional, *keywords.values()])
        if len(self._running) > _DEEPEST_CALL or self._calls > _MOST_CALLS:
            return self._library.make(Call(call or ast.Call(ast.Name(""), [], []), "", "", None, positional, keywords))
        scope = Scope(body.scope, self._parameters(body, positional, keywords, call))
        outer, self._scope = self._scope, scope
        self._running.append(body)
        if isinstance(node, ast.Lambda):
            scope.results.append(self._value(node.body))
        else:
            self._block(node.body)
        self._running.pop()
        self._scope = outer
        if not scope.yields:
            return join(scope.results)
        generator = state.make("iterator", call or node, part=body)
        generator.hold(None, join(scope.results))
        generator.body = replace(body, scope=scope)  # it reads its names only as it is used up
        return whole(generator)

    def _parameters(
        self, body: Body, positional: list[Value], keywords: dict[str | None, Value], call: ast.Call | None
    ) -> dict[str, Value]:
        arguments = body.node.args
        ordered = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
        names = {name: body.defaults.get(name, NOTHING) for name in [*ordered, *(p.arg for p in arguments.kwonlyargs)]}
        is_spread = call is not None and any(isinstance(argument, ast.Starred) for argument in call.args)
        loose = join([*(positional if is_spread else ()), self.state.part_of(keywords.get(None, NOTHING), None)])
        names |= zip(ordered, positional, strict=False)
        names |= {name: value for name, value in keywords.items() if name in names}
        names = {name: join([value, loose]) for name, value in names.items()}
        for rest in filter(None, [arguments.vararg, arguments.kwarg]):
            names[rest.arg] = self._container(rest, [*positional[len(ordered) :], *keywords.values()])
        return names

    def _invoke(self, functions: set[Store], argument: Value | None) -> Value:
        """Read functions that a library calls: now with `argument`, or else at some later time."""
        state, results = self.state, []
        was_deferred, state.is_deferred = state.is_deferred, state.is_deferred or argument is None
        for store in functions:
            is_initialiser = getattr(store.body and store.body.node, "name", "") == "__init__"
            if store.body and not is_initialiser and (store, state.is_training) not in self._deferred:
                self._deferred |= {(store, state.is_training)} if state.is_deferred else set()
                state.footprint.traces |= {store} if store.body.is_traced else set()
                results.append(self._enter(store.body, [argument or NOTHING] * len(store.body.node.args.args), {}))
        state.is_deferred = was_deferred
        return join(results)


def words_in(text: str) -> frozenset[str]:
    """The parts of a path or a command, without wildcards."""
    parts = _PATH_PARTS.split(text[:300])
    return frozenset(part for part in parts if part.strip(".") and not set(part) & set("*?"))


def _always_bound(statements: Sequence[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for node in statements:
        if isinstance(node, ast.Assign):
            names |= {
                part.id
                for target in node.targets
                for part in getattr(target, "elts", [target])
                if isinstance(part, ast.Name)
            }
        elif isinstance(node, ast.If):
            names |= _always_bound(node.body) & _always_bound(node.orelse)
    return names


def _loaded(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load)}
