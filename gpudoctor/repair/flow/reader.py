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
from gpudoctor.repair.flow.values import NOTHING, Body, Kind, Scope, Store, Value, any_of, join, key_of, whole, words_of
from gpudoctor.repair.modules import module_name
from gpudoctor.source.cell import MAGIC
from gpudoctor.source.usage import Function, callee_of, defaults_of, has_star, positional_names, root_of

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
        match node:
            case ast.Expr(value=ast.Name(id=name)) | ast.Assign(value=ast.Name(id=name)) if name == MAGIC:
                self._magic(node)
            case ast.Expr(value=ast.Call() as call):
                self._call(call, is_statement=True)
            case ast.Assign():
                value = self._value(node.value)
                for target in node.targets:
                    self._assign(target, value)
            case ast.AnnAssign(value=ast.expr() as expression):
                self._assign(node.target, self._value(expression))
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
            case ast.Return(value=ast.expr() as expression) if self._scope:
                self._scope.results.append(self._value(expression))
            case ast.Global() if self._scope:
                self._scope.globals.update(node.names)
            case _:
                self._control_flow(node)

    def _control_flow(self, node: ast.stmt) -> None:
        """Loops, branches and other blocks. A statement of any other kind is read as if it might not run."""
        state = self.state
        match node:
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

    def _magic(self, node: ast.stmt) -> None:
        self.state.cause("runs a command", accumulates=True)
        for target in getattr(node, "targets", ()):
            self._assign(target, whole(self.state.make("container", node)))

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
            for name in _always_bound([node]) - _loaded(node):
                self._bind(name, NOTHING)  # so that it does not count as keeping its earlier value
        has_failed_in_else = any(inner is self._failing for branch in node.orelse for inner in ast.walk(branch))
        body = [] if has_failed_in_else and not self._later_passes else node.body
        with self.state.conditionally():
            self._block([*body, *node.orelse])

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
            if isinstance(node, ast.ImportFrom):
                module, path = module_name(node.module or ""), f"{node.module}.{alias.name}"
            else:
                module, path = module_name(alias.name), alias.name if alias.asname else root_of(alias.name)
            if module in self.state.globals:
                self.state.load(module)
            if alias.name != "*":
                self._bind(alias.asname or root_of(alias.name), Value(path=path))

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
        if value.items is not None and len(value.items) == len(target.elts) and not has_star(target.elts):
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
                return self._tuple(node)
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
                return self._choice(node)
            case ast.Yield() | ast.YieldFrom() if self._scope:
                self._yield(node, self._scope)
                return NOTHING
        return self._operation(node)

    def _operands(self, node: ast.expr) -> list[Value]:
        return [self._value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]

    def _tuple(self, node: ast.Tuple) -> Value:
        items = tuple(self._value(item) for item in node.elts)
        if not any(item.stores for item in items):
            return Value(words=words_of(items))
        return replace(self._container(node, items), items=None if has_star(node.elts) else items)

    def _choice(self, node: ast.IfExp | ast.BoolOp | ast.Await) -> Value:
        """An expression that gives one of its operands, as the first decides."""
        operands = self._operands(node)
        self.state.inspect(operands[0])
        return join(operands[1:] if isinstance(node, ast.IfExp) else operands)

    def _yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
        scope.yields = True
        yielded = self._value(node.value) if node.value else NOTHING
        scope.results.append(self._items(yielded) if isinstance(node, ast.YieldFrom) else yielded)

    def _operation(self, node: ast.expr) -> Value:
        """Arithmetic, a comparison or a formatted string. Only lists and tensors keep hold of their operands."""
        state = self.state
        operands = self._operands(node)
        for operand in operands:
            state.inspect(operand)
        either = join(operands)
        if not either.stores or not isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
            return Value(words=either.words) if either.words else NOTHING
        if either.has("fixed", "network"):
            tensor = state.make("fixed", node)
            tensor.hold(None, any_of(store for store in either.stores if store.kind != "data"))
            return whole(tensor)
        if either.has("container") and isinstance(node, ast.BinOp):
            return self._container(node, [state.part_of(either.only("container"), None)])
        return whole(state.make("data", node), either.words)

    def _attribute(self, holder: Value, name: str) -> Value:
        if holder.is_imported:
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
        if _selects_rows(node.slice) and all(store.kind == "data" for store in holder.stores):
            return whole(self.state.make("data", node))
        if holder.has("container") and isinstance(node.slice, ast.Slice):
            return join([self._container(node, [part]), holder.only("data")])
        return part

    def _container(self, node: ast.AST, items: Iterable[Value], kind: Kind = "container") -> Value:
        store, held = self.state.make(kind, node), join(items)
        store.hold(None, held)
        return whole(store, held.words)

    def _dict(self, node: ast.Dict) -> Value:
        store = self.state.make("container", node)
        for key, expression in zip(node.keys, node.values, strict=True):
            name = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
            value = self._value(expression)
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
            return self._container(node, items)
        # Reading it uses up the iterators that it reads.
        return self._container(node, [*items, *(value for value in sources if value.has("iterator"))], "iterator")

    def _items(self, value: Value) -> Value:
        self._library.use_up(value)
        return self.state.part_of(value, None)

    # The user's functions and classes

    def _function(self, node: Function) -> Value:
        decorators = getattr(node, "decorator_list", [])
        for decorator in decorators:
            self._value(decorator.func if isinstance(decorator, ast.Call) else decorator)
        names = tuple(ast.unparse(getattr(each, "func", each)).rpartition(".")[2] for each in decorators)
        store = self.state.make("fixed", node)
        defaults = {name: self._value(default) for name, default in defaults_of(node).items()}
        store.body = Body(node, self._scope, defaults, names)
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
        if called.stores:
            return self._call_objects(called, call, receiver)
        if called.path:
            return self._library.read(replace(call, name=called.path.rpartition(".")[2], path=called.path))
        return self._library.read(replace(call, receiver=receiver))

    def _call_objects(self, called: Value, call: Call, receiver: Value | None) -> Value:
        """Call each function, class or other object that a value may be."""
        own = [store for store in called.stores if store.is_users_code]
        former = [store for store in own if store.is_former and self.prefers_former]
        results = [self._call_store(store, call, receiver) for store in former or own]
        if others := called.stores.difference(own):
            results.append(self._library.call_object(call, any_of(others)))
        return join(results)

    def _member(self, receiver: Value, name: str) -> Value:
        """What a method call calls, if the user has defined or assigned it."""
        if receiver.is_imported:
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
        positional = [receiver or NOTHING, *call.positional] if is_bound else call.positional
        return self._enter(store.body, positional, call.keywords, call.node)

    def _instance(self, own_class: Store, call: Call) -> Value:
        store = self.state.make(_instance_kind(own_class.path), call.node, own_class.path, part=own_class)
        store.made_from = own_class
        store.hold("<class>", whole(own_class))
        methods = self.state.field_of(store, "__init__", only_named=True).stores
        initialisers = [method.body for method in methods if method.body]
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
            return self._library.read(Call(call or ast.Call(ast.Name(""), [], []), "", "", None, positional, keywords))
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
        ordered = positional_names(body.node)
        keyword_only = [parameter.arg for parameter in arguments.kwonlyargs]
        names = {name: body.defaults.get(name, NOTHING) for name in [*ordered, *keyword_only]}
        is_spread = call is not None and has_star(call.args)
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
            if not store.body or is_initialiser or (store, state.is_training) in self._deferred:
                continue
            if state.is_deferred:
                self._deferred.add((store, state.is_training))
            if store.body.is_traced:
                state.footprint.traces.add(store)
            results.append(self._enter(store.body, [argument or NOTHING] * len(store.body.node.args.args), {}))
        state.is_deferred = was_deferred
        return join(results)


def words_in(text: str) -> frozenset[str]:
    """The parts of a path or a command, without wildcards."""
    parts = _PATH_PARTS.split(text[:300])
    return frozenset(part for part in parts if part.strip(".") and not set(part) & set("*?"))


def _selects_rows(index: ast.expr) -> bool:
    """Whether it is a mask or a list, for which an array gives a copy."""
    return isinstance(index, ast.Compare | ast.List) or isinstance(getattr(index, "op", None), ast.Invert)


def _instance_kind(bases: str) -> Kind:
    """What an instance of one of the user's classes is, from the dotted names of its bases."""
    is_keras = "keras" in bases or "tensorflow" in bases
    if is_keras and re.search("Callback|callbacks|ptimizer", bases):
        return "trainer"
    is_network = is_keras and not re.search("Sequence|PyDataset|Loss|Schedule", bases)
    return "network" if is_network or loops.is_a_module(bases) else "container"


def _always_bound(statements: Sequence[ast.stmt]) -> set[str]:
    names: set[str] = set()
    for node in statements:
        if isinstance(node, ast.Assign):
            parts = (part for target in node.targets for part in getattr(target, "elts", [target]))
            names |= {part.id for part in parts if isinstance(part, ast.Name)}
        elif isinstance(node, ast.If):
            names |= _always_bound(node.body) & _always_bound(node.orelse)
    return names


def _loaded(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Load)}
