"""Walk through statements and the helpers that they call, up to the first thing that would go wrong."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from types import FunctionType, SimpleNamespace
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes.layers import children, name_of
from gpudoctor.probes.library import look_up
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.flow import library
from gpudoctor.sketch import computing
from gpudoctor.sketch.expressions import Expressions, items_of
from gpudoctor.sketch.folders import CHANGE_FOLDERS, folder_pipeline, reads_a_folder
from gpudoctor.sketch.memory import Memory, holds_settings
from gpudoctor.sketch.networks import Networks, bound_arguments, is_built_in_loss
from gpudoctor.sketch.unread import bound_in, calls_in, changed_in, changes_no_argument
from gpudoctor.sketch.values import UNKNOWN, Helper, OpaqueModel, Refusal, Scope, Shaped, is_known, is_plain, parts_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import base_name, callee_of, defaults_of, has_star, root_of

_USES = ("fit", "evaluate", "predict")
_MAY_SAVE = ("fit", "save", "save_model")
_DEEPEST = 12


@dataclass(frozen=True)
class Moment:
    """A point in the code, with what is known there."""

    lines: list[tuple[Statement, int]]  # innermost first
    namespace: dict[str, Any]
    variables: dict[str, dict[str, Any]]  # those of the helpers, by their names


@dataclass(frozen=True)
class Use:
    """A `fit`, `evaluate` or `predict`, with the arguments that are known."""

    method: str
    model: Any  # None if all that is known of it is that it has one of Keras' own losses
    arguments: dict[str, Any]
    follows_training: bool
    may_be_compiled: bool  # by code that could not be read


class Halt(Exception):
    """The end of a sketch that did not reach the end of the code."""


class _Exit(Exception):
    """`return`, `break` or `continue`."""

    def __init__(self, node: ast.stmt, result: Any = None) -> None:
        self.node, self.result = node, result


class Reader(Expressions):
    """`on_use` and `on_error` may raise `Halt`. `source_of` gives the `def` that binds a name."""

    def __init__(
        self,
        namespace: Mapping[str, Any],
        networks: Networks,
        budget: Budget,
        source_of: Callable[[str], Statement | None],
        on_use: Callable[[Use, Moment], None],
        on_error: Callable[[Exception, Moment], None],
    ) -> None:
        super().__init__(Memory(namespace), networks)
        self._budget, self._source_of, self._on_use, self._on_error = budget, source_of, on_use, on_error
        self._running: list[tuple[Statement, int, Scope | None]] = []
        self._trained: dict[int, Any] = {}
        self._used_at: set[ast.Call] = set()
        self._may_have_saved = False  # then a file on the disk may not be what the code would load
        self._may_have_moved_files = False
        self._may_have_compiled = False
        self.has_seen_all = True  # whether each model that was used was known, and its inputs too

    def read(self, statement: Statement) -> None:
        if statement.runs_magic or statement.cell.written_file:
            self.skip(statement.node)
            self._may_have_moved_files = True
            self._may_have_compiled |= "compile" in statement.text
            self.memory.bind(statement.cell.module, UNKNOWN, None)
        else:
            self._block([statement.node], statement)

    # Statements

    def _block(self, nodes: list[ast.stmt], statement: Statement) -> None:
        for node in nodes:
            if self._budget.spent:
                raise Halt
            self._running.append((statement, node.lineno, self.scope))
            try:
                self._statement(node, statement)
            except Refusal as refusal:
                self._on_error(refusal.error, self._moment())
                raise Halt from None
            finally:
                self._running.pop()

    def _statement(self, node: ast.stmt, statement: Statement) -> None:
        match node:
            case ast.Expr():
                self.value(node.value)
            case ast.Assign():
                assigned = self.value(node.value)
                for target in node.targets:
                    self.assign(target, assigned)
            case ast.AugAssign():
                self._augment(node)
            case ast.FunctionDef(decorator_list=[]):
                self.memory.bind(node.name, self.helper(node), self.scope)
            case ast.ClassDef() if _only_lists_settings(node):
                with self._inside(Scope("", self.scope)) as settings:
                    self._block(node.body, statement)
                self.memory.bind(node.name, SimpleNamespace(**settings.variables), self.scope)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Global() if self.scope:
                self.scope.global_names.update(node.names)
            case _:
                self._control_flow(node, statement)

    def _control_flow(self, node: ast.stmt, statement: Statement) -> None:
        """Follow the way that the code would take. Where that is not known, skip the statement."""
        match node:
            case ast.Return():
                raise _Exit(node, node.value and self.value(node.value))
            case ast.Break() | ast.Continue():
                raise _Exit(node)
            case ast.Raise():
                raise Halt
            case ast.If() if (truth := self.truth(node.test)) is not None:
                self._block(node.body if truth else node.orelse, statement)
            case ast.For(orelse=[]):
                self._loop(node, statement)
            case ast.With() if not _catches_errors(node):
                self.skip(*node.items)
                self._block(node.body, statement)
            case ast.Try() if _lets_errors_through(node):
                self._block([*node.body, *node.orelse, *node.finalbody], statement)
            case _:
                self.skip(node)
                if _may_return(node):
                    raise _Exit(ast.Return(), UNKNOWN)

    def _augment(self, node: ast.AugAssign) -> None:
        if not isinstance(node.target, ast.Name):
            self.value(node.value)
            self.assign(node.target, UNKNOWN)
            return
        old = self.value(ast.Name(node.target.id, ast.Load()))
        new = self.operate(node.op, old, self.value(node.value))
        if is_a(old, "list", "ndarray", "DataFrame", "Series"):
            self.memory.become(old, new)
        self.assign(node.target, new)

    def _loop(self, node: ast.For, statement: Statement) -> None:
        """One pass stands for all where their number is unknown, or where each makes a model of its own."""
        items, uses = items_of(self.value(node.iter)), len(self._used_at)
        for item in [UNKNOWN] if items is None else items:
            self.assign(node.target, item)
            try:
                self._block(node.body, statement)
            except _Exit as stop:
                if isinstance(stop.node, ast.Return):
                    raise
                if isinstance(stop.node, ast.Break):
                    break
            if items is None or len(self._used_at) > uses:
                self._forget(node, keeps_models=items is not None)
                break

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            imported = _loaded_as(alias, getattr(node, "module", None))
            self.knows_every_name &= alias.name != "*"
            self.memory.bind(alias.asname or root_of(alias.name), UNKNOWN if imported is None else imported, self.scope)

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.memory.bind(target.id, value, self.scope)
        elif isinstance(target, ast.Tuple | ast.List):
            items = items_of(value) or []
            fits = len(items) == len(target.elts) and not has_star(target.elts)
            for position, part in enumerate(target.elts):
                self.assign(part, items[position] if fits else UNKNOWN)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, UNKNOWN)
        elif isinstance(target, ast.Attribute):
            holder = self.value(target.value)
            if holds_settings(holder):
                setattr(self.memory.changeable(holder), target.attr, value)
            elif target.attr != "trainable":
                self.memory.lose(holder)
        elif isinstance(target, ast.Subscript):
            self._set_item(target, value)

    def _set_item(self, target: ast.Subscript, value: Any) -> None:
        place, indexer = target.value, ""
        if isinstance(place, ast.Attribute) and place.attr in ("loc", "iloc"):
            indexer, place = place.attr, place.value
        twin, key = self.memory.changeable(self.value(place)), self.value(target.slice)
        is_set = computing.set_item(twin, indexer, key, value)
        if not is_set:
            self.memory.lose(twin)
        if not is_set or not isinstance(place, ast.Name):  # a part of an array may be a view of it
            self._lose(base_name(target))

    # What cannot be read

    def skip(self, *nodes: ast.AST) -> None:
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                self.memory.bind(node.name, UNKNOWN, self.scope)
            else:
                self.has_seen_all &= not any(callee_of(call) in _USES for call in calls_in(node))
                for callee in map(callee_of, calls_in(node)):
                    self._note_files(callee)
                    self._may_have_compiled |= callee == "compile" or bool(self._source_of(callee))
                self._forget(node, keeps_models=False)

    def _note_files(self, callee: str) -> None:
        self._may_have_saved |= callee in _MAY_SAVE
        self._may_have_moved_files |= callee in CHANGE_FOLDERS

    def _forget(self, node: ast.AST, keeps_models: bool) -> None:
        """Give up on all that the code may bind or change."""
        for name in changed_in(node, keeps_models, is_the_users=lambda name: bool(self._source_of(name))):
            self._lose(name)
        for name in bound_in(node):
            self.memory.bind(name, UNKNOWN, self.scope)
        self.knows_every_name &= not any(isinstance(part, ast.alias) and part.name == "*" for part in ast.walk(node))

    def _lose(self, name: str | None) -> None:
        with suppress(KeyError):
            self.memory.lose(self.memory.read(name or "", self.scope))

    # Calls

    def call(self, node: ast.Call) -> Any:
        is_a_method = isinstance(node.func, ast.Attribute)
        holder = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        name = callee_of(node)
        function = self.attribute_of(holder, name) if is_a_method else self.value(node.func)
        arguments, options = self.spread(node.args), self._options(node)
        if arguments is None or options is None:
            self.skip(node)
            return UNKNOWN
        self._note_files(name)
        if is_a_method and function is UNKNOWN:
            return self._method(node, holder, name, arguments, options)
        if helper := self._as_helper(function):
            return self._enter(helper, arguments, options)
        if computing.identity_of(function) == ("load_model", "keras"):
            return self._loaded(arguments, options)
        if reads_a_folder(function):
            return self._from_a_folder(function, arguments, options)
        result = self.networks.call(function, arguments, options)
        result = computing.call_function(function, arguments, options) if result is UNKNOWN else result
        if result is UNKNOWN and not changes_no_argument(function):
            self._may_have_compiled = True
            self._lose_all([*arguments, *options.values()])
        if is_a(function, "Model") and not attribute(function, "built"):
            self.memory.lose(function)
        return result

    def _from_a_folder(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        return UNKNOWN if self._may_have_moved_files else folder_pipeline(function, arguments, options, self._budget)

    def _loaded(self, arguments: list[Any], options: dict[str, Any]) -> Any:
        path = arguments[0] if arguments else options.get("filepath")
        return UNKNOWN if self._may_have_saved else self.networks.loaded(path, options.get("compile") is False)

    def _options(self, node: ast.Call) -> dict[str, Any] | None:
        groups = [
            {keyword.arg: self.value(keyword.value)} if keyword.arg else self.value(keyword.value)
            for keyword in node.keywords
        ]
        is_sure = all(type(group) is dict and all(type(name) is str for name in group) for group in groups)
        return {name: value for group in groups for name, value in group.items()} if is_sure else None

    def _method(self, node: ast.Call, holder: Any, name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
        if is_a(holder, "Model"):
            return self._on_a_model(node, holder, name, arguments, options)
        if type(holder) is OpaqueModel or holder is UNKNOWN:
            self._on_an_unknown(node, holder, name, arguments, options)
            return UNKNOWN
        if holds_settings(holder):
            self._may_have_compiled = True
            self._lose_all([holder, *arguments, *options.values()])
        if is_a(holder, "module"):
            return UNKNOWN
        changes = computing.changes_its_object(name, options)
        holder = self.memory.changeable(holder) if changes else holder
        result = computing.call_method(holder, name, arguments, options)
        if result is UNKNOWN and (changes or name in library.CHANGING_METHODS):
            self.memory.lose(holder)
        return self.memory.current(result)

    def _on_an_unknown(
        self, node: ast.Call, holder: Any, name: str, arguments: list[Any], options: dict[str, Any]
    ) -> None:
        """Its `compile` shows that it is a Keras model, and then its labels can be judged without its layers."""
        known = holder if type(holder) is OpaqueModel else OpaqueModel()
        if name == "compile":
            loss = arguments[1] if len(arguments) > 1 else options.get("loss")
            self._compile_unknown(
                node, holder, replace(known, lacks_compile=False, has_built_in_loss=is_built_in_loss(loss))
            )
        elif name not in _USES:
            self._may_have_compiled |= any(_is_a_model(part) for part in parts_of([arguments, options]))
        else:
            if known.model is not None and (name == "predict" or known.lacks_compile):
                self._on_a_model(node, known.model, name, arguments, options)
            elif known.has_built_in_loss and name != "predict":
                data = dict(zip(("x", "y"), arguments, strict=False)) | options
                self._on_use(Use(name, None, _as_far_as_known(data), False, True), self._moment())
            self.has_seen_all = False
            self._used_at.add(node)

    def _compile_unknown(self, node: ast.Call, holder: Any, compiled: OpaqueModel) -> None:
        receiver = getattr(node.func, "value", None)
        if holder is not UNKNOWN:
            self.memory.become(holder, compiled)
            return
        self._may_have_compiled = True  # it may be another name for a model that is known
        if isinstance(receiver, ast.Name):
            self.memory.bind(receiver.id, compiled, self.scope)

    def _on_a_model(self, node: ast.Call, model: Any, name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
        if name in _USES and package_of(attribute(type(model), name)) in library.NETWORKS:
            self._use(node, model, name, bound_arguments(model, name, arguments, options))
        elif name == "compile":
            self.memory.become(model, self.networks.compiled(model, arguments, options))
        elif name == "add" and is_a(model, "Sequential") and self.networks.owns(model):
            if self.networks.apply(model.add, arguments, options) is UNKNOWN:
                self.memory.lose(model)
        elif name == "get_layer":
            wanted = [*arguments, *options.values()]
            found = (layer for layer in children(model) if is_plain(wanted) and [name_of(layer)] == wanted)
            return next(found, UNKNOWN)
        elif (
            name in ("add", "pop", "build", "add_loss", "compile_from_config")
            or package_of(type(model)) not in library.NETWORKS
        ):
            self.memory.lose(model)
        return UNKNOWN

    def _use(self, node: ast.Call, model: Any, method: str, arguments: dict[str, Any]) -> None:
        self._used_at.add(node)
        known = _as_far_as_known(arguments)
        self.has_seen_all &= all(is_known(arguments.get(name)) for name in ("x", "y", "validation_data"))
        unbuilt, model = model, self.networks.built_for(model, shape_of(known.get("x")))
        self.memory.become(unbuilt, model)
        self.has_seen_all &= bool(attribute(model, "built"))
        self._on_use(Use(method, model, known, id(model) in self._trained, self._may_have_compiled), self._moment())
        if method == "fit":
            self._trained[id(model)] = model

    def _lose_all(self, values: Iterable[Any]) -> None:
        """Code that cannot be read has been given these."""
        for value in values:
            self.memory.lose(value)
            if type(value) is tuple:
                for part in parts_of(value):
                    self.memory.lose(part)

    # Helpers

    def helper(self, node: ast.FunctionDef | ast.Lambda) -> Helper:
        defaults = {name: self.value(default) for name, default in defaults_of(node).items()}
        return Helper(node, self._running[-1][0], defaults, self.scope)

    def _as_helper(self, function: Any) -> Helper | None:
        """The function as source, if it is the user's and can be read through."""
        helper = function if type(function) is Helper else self._helper_behind(function)
        if helper is None or len(self._running) > _DEEPEST:
            return None
        is_a_generator = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(helper.node))
        return None if is_a_generator else helper

    def _helper_behind(self, live: Any) -> Helper | None:
        """The source of a function that a cell has defined."""
        if type(live) is not FunctionType or live.__globals__ is not self.memory.live or live.__closure__:
            return None
        source = self._source_of(live.__name__)
        if not source or not isinstance(source.node, ast.FunctionDef) or source.node.decorator_list:
            return None
        parameters = inspect.signature(live).parameters.items()
        defaults = {
            name: parameter.default for name, parameter in parameters if parameter.default is not parameter.empty
        }
        return Helper(source.node, source, defaults)

    def _enter(self, helper: Helper, arguments: list[Any], options: dict[str, Any]) -> Any:
        name = getattr(helper.node, "name", "<lambda>")
        try:
            bound = helper.signature.bind(*arguments, **options)
        except TypeError as error:
            raise Refusal(TypeError(f"{name}() {error}")) from None
        bound.apply_defaults()
        with self._inside(Scope(name, helper.outer, dict(bound.arguments))):
            if isinstance(helper.node, ast.Lambda):
                return self.value(helper.node.body)
            try:
                self._block(helper.node.body, helper.statement)
            except _Exit as stop:
                return stop.result
        return None

    @contextmanager
    def _inside(self, scope: Scope) -> Iterator[Scope]:
        outer, self.scope = self.scope, scope
        try:
            yield scope
        finally:
            self.scope = outer

    def _moment(self) -> Moment:
        """Of the statements that nest within one call, the innermost gives the line."""
        innermost = {id(scope): (statement, line, scope) for statement, line, scope in self._running}
        levels = list(innermost.values())[::-1]
        variables = {scope.name: self.memory.known(scope.variables) for *_, scope in levels if scope and scope.name}
        namespace = self.memory.namespace()
        return Moment([(statement, line) for statement, line, _ in levels], namespace, variables)


def _is_a_model(value: Any) -> bool:
    return is_a(value, "Model") or type(value) is OpaqueModel


def _as_far_as_known(arguments: dict[str, Any]) -> dict[str, Any]:
    """Validation labels are kept without their inputs."""
    known = {name: value for name, value in arguments.items() if _can_be_judged(value)}
    held_out = arguments.get("validation_data")
    if type(held_out) is tuple and len(held_out) == 2 and is_known(held_out[1]):
        known["validation_data"] = (held_out[0] if _can_be_judged(held_out[0]) else None, held_out[1])
    return known


def _can_be_judged(value: Any) -> bool:
    return type(value) is Shaped or is_known(value)


def _only_lists_settings(node: ast.ClassDef) -> bool:
    return not node.bases and not node.decorator_list and all(isinstance(part, ast.Assign) for part in node.body)


def _catches_errors(node: ast.With) -> bool:
    return any(callee_of(call) in ("suppress", "raises") for call in calls_in(*node.items))


def _lets_errors_through(node: ast.Try) -> bool:
    """Whether it runs from top to bottom, as one that only tidies up or allows for an interrupt does."""
    leaves_early = any(isinstance(part, ast.Return | ast.Break | ast.Continue) for part in ast.walk(node))
    caught = {handler.type and ast.unparse(handler.type) for handler in node.handlers}
    return caught <= {"KeyboardInterrupt"} and not leaves_early


def _may_return(node: ast.stmt) -> bool:
    is_a_block = isinstance(node, ast.If | ast.Try | ast.While | ast.For | ast.With | ast.Match)
    return is_a_block and any(isinstance(part, ast.Return) for part in ast.walk(node))


def _loaded_as(alias: ast.alias, from_module: str | None) -> Any:
    """What an import would bind, if that is loaded already."""
    module = alias.name if alias.asname else root_of(alias.name)
    path = f"{from_module}.{alias.name}" if from_module else module
    return look_up(path) or sys.modules.get(path) or attribute(sys.modules.get(from_module or ""), alias.name)
