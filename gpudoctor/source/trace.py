"""Follow a value back through names, parameters and settings to where the user wrote it."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Definition, Statement
from gpudoctor.source.usage import Function, base_name, member_of, parameters_of

_LONGEST_TRAIL = 40
_MOST_UPSTREAM = 5000


class Tracer:
    def __init__(self, history: History, unfinished: list[Statement], stack: list[Site]) -> None:
        self._history, self._unfinished, self._stack = history, unfinished, stack
        self._writers: dict[str, list[Site]] = {}
        self._upstream: dict[tuple[Site, Site | None], list[Site]] = {}

    @cached_property
    def leading_up(self) -> list[Statement]:
        return self._history.leading_to(
            statement for statement in self._unfinished if statement.first_line <= self._unfinished[0].last_line
        )

    def origin(self, site: Site) -> Site:
        last = self.trail(site)[-1]
        return site if last is site else replace(last, used_at=site)

    def trail(self, site: Site) -> list[Site]:
        """The site, and each expression on the way back to where its value was set."""
        sites = [site]
        for _ in range(_LONGEST_TRAIL):
            earlier = self.step(sites[-1])
            if earlier is None or isinstance(earlier.node, ast.stmt):
                break
            sites.append(earlier)
        return sites

    def step(self, site: Site) -> Site | None:
        """The expression, `def` or `class` that gave a name or setting its value."""
        if site.name:
            sources = self.sources(site, site.name)
            changed_since = any(isinstance(source.node, ast.AugAssign) for source in sources)
            return None if changed_since or not sources else assigned_to(sources[0], site.name)
        if isinstance(site.node, ast.Attribute | ast.Subscript):
            return self._member(site, site.holder)
        return None

    def definition(self, site: Site) -> Site | None:
        """The user's `def`, `class` or lambda that an expression stands for."""
        origin = self.origin(site)
        found = origin if isinstance(origin.node, ast.Lambda) else self.step(origin)
        return found if found and isinstance(found.node, Definition | ast.Lambda) else None

    def upstream(self, site: Site) -> list[Site]:
        """Every expression that goes into this one, nearest first."""
        if (site, site.caller) not in self._upstream:
            self._upstream[site, site.caller] = list(dict.fromkeys(self._walk_upstream(site)))
        return self._upstream[site, site.caller]

    def _walk_upstream(self, site: Site) -> Iterator[Site]:
        seen: set[tuple[Site, Site | None]] = set()
        queued: set[tuple[str, Site, Site | None]] = set()
        waiting = deque([site])
        while waiting and len(seen) < _MOST_UPSTREAM:
            for part in reversed(waiting.popleft().walk()):
                if (part, part.caller) in seen:
                    continue
                seen.add((part, part.caller))
                yield part
                if part.name and part.is_loaded:
                    waiting += _not_yet_queued(part, self.sources(part, part.name), queued)
                elif part.attr and (own := self._history.member_binding(part.text, self._moment(part))):
                    waiting.append(_entered(site_of(own), part))

    def sources(self, site: Site, name: str) -> list[Site]:
        """The statement or argument that bound the name, as seen from the site, then those that changed it."""
        for around in site.ancestors():
            for generator in getattr(around.node, "generators", ()):
                is_its_own = site.node in ast.walk(generator.iter)
                if not is_its_own and any(part.name == name for part in site.at(generator.target).walk(ast.Name)):
                    return [site.at(ast.copy_location(ast.For(generator.target, generator.iter, [], []), around.node))]
        later: list[Site] = []
        for scope in [
            *(around for around in site.ancestors() if isinstance(around.node, Function)),
            site_of(site.statement),
        ]:
            for statement in reversed(_statements_before(scope, site)):
                if _binds(statement.node, name):
                    return [replace(statement, caller=site.caller), *later]
                if _changes(statement.node, name):
                    later.insert(0, replace(statement, caller=site.caller))
            if isinstance(scope.node, Function) and any(
                parameter.arg == name for parameter in parameters_of(scope.node)
            ):
                passed = self._passed(scope, name)
                return [passed, *later] if passed else []
        moment = site.statement if site.statement.cell.written_file else self._moment(site)
        return self._providers(name, moment) + later

    def _providers(self, name: str, moment: Statement) -> list[Site]:
        """A table may have hundreds, and be asked about as often, so their sites are made once."""
        providers, writers = self._history.providers(name, moment), self._history.writers(name)
        if len(providers) < 2:
            return list(map(site_of, providers))
        if name not in self._writers:
            self._writers[name] = list(map(site_of, writers))
        first = bisect_left(writers, providers[0])
        return self._writers[name][first : first + len(providers)]

    def _moment(self, site: Site) -> Statement:
        """The statement during which the site ran."""
        while site.caller:
            site = site.caller
        if not (site.function and site.statement.is_definition):
            return site.statement
        users = [
            statement for statement in self.leading_up if site.statement in self._history.reach(statement).definitions
        ]
        return (users or self._unfinished or [site.statement])[-1]

    def _passed(self, function: Site, parameter: str) -> Site | None:
        assert isinstance(function.node, Function)
        arguments = function.node.args
        call = self._call_of(function)
        positional = [
            parameter.arg
            for parameter in (*arguments.posonlyargs, *arguments.args)
            if parameter.arg not in ("self", "cls")
        ]
        if call is None or parameter in ("self", "cls"):
            return None
        if given := call.argument(parameter, positional.index(parameter) if parameter in positional else None):
            return given
        if (options := call.keywords.get(None)) or any(
            isinstance(argument.node, ast.Starred) for argument in call.positional
        ):
            # It may be among what is spread into the call, so the default counts only where it is seen not to be.
            written = self.origin(options) if options else None
            entries: dict[object, Site] = dict([*written.entries.items(), *written.keywords.items()]) if written else {}
            if parameter in entries:
                return entries[parameter]
            is_plain = (
                written and (isinstance(written.node, ast.Dict) or written.callee == "dict") and None not in entries
            )
            if not is_plain or (options and options.name and len(self.sources(options, options.name)) > 1):
                return None
        defaults: dict[str, ast.expr | None] = dict(zip(positional[::-1], arguments.defaults[::-1], strict=False))
        defaults |= zip((parameter.arg for parameter in arguments.kwonlyargs), arguments.kw_defaults, strict=True)
        default = defaults.get(parameter)
        return Site(default, function.statement) if default else None

    def _call_of(self, function: Site) -> Site | None:
        name = function.defines
        if name == "__init__" and function.parent:
            name = function.parent.defines
        if not name:
            return None
        if function.caller and function.caller.callee == name:
            return function.caller
        statements = [*reversed(self.leading_up), *self._unfinished]
        places = [*self._stack, *(site_of(statement) for statement in statements if name in statement.text)]
        return next((call for place in places for call in place.calls(name)), None)

    def _member(self, site: Site, holder: Site) -> Site | None:
        member = member_of(site.node)
        if holder.name and (own := self._history.member_binding(f"{holder.name}.{member}", self._moment(site))):
            return assigned_to(site_of(own), member or "")
        if holder.name == "self":
            owner = next((around for around in site.ancestors() if isinstance(around.node, ast.ClassDef)), None)
            return _lastassigned_to(owner.walk(ast.Assign), "self", member) if owner else None
        for _ in range(_LONGEST_TRAIL):  # through `cfg = CFG` and parameters, to the name that owns the setting
            earlier = self.step(holder)
            if earlier is None or not earlier.name:
                break
            holder = earlier
        writers = self.sources(holder, holder.name) if holder.name else []
        if holder.name and (updated := _lastassigned_to(_setting(writers, holder.name, member), holder.name, member)):
            return updated
        container = self.step(holder) or holder
        found = self._inside(container, site)
        if found and holder.name and member and _can_be_set_alone(container, found, member):
            target = holder.name + site.text[len(site.holder.text) :]
            return replace(found, setter=(target, container.statement))
        return found

    def _inside(self, container: Site, access: Site) -> Site | None:
        node, member = container.node, member_of(access.node)
        index = getattr(getattr(access.node, "slice", None), "value", None)
        if isinstance(node, ast.ClassDef) and member:
            bindings = [
                container.at(other_node)
                for other_node in node.body
                if _binds(other_node, member) and not isinstance(other_node, Definition)
            ]
            return assigned_to(bindings[-1], member) if bindings else None
        if isinstance(node, ast.Dict):
            values = [
                value for key, value in zip(node.keys, node.values, strict=True) if getattr(key, "value", ...) == index
            ]
            return container.at(values[-1]) if values else None
        if isinstance(node, ast.List | ast.Tuple) and isinstance(index, int) and index < len(node.elts):
            return (
                None
                if any(isinstance(element, ast.Starred) for element in node.elts)
                else container.at(node.elts[index])
            )
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) and isinstance(access.node, ast.Subscript):
            repeated = container.at(node.left).items  # as in `[64] * folds`
            return repeated[0] if len(repeated) == 1 and not isinstance(access.node.slice, ast.Slice) else None
        if isinstance(node, ast.Call) and member:
            kind = self.definition(container.at(node.func))
            if kind and isinstance(kind.node, ast.ClassDef):
                in_init = _lastassigned_to(replace(kind, caller=container).walk(ast.Assign), "self", member)
                return in_init or container.argument(member) or self._inside(kind, access)
            if container.callee.lower().endswith(("dict", "namespace", "config", "bunch", "box")):
                return container.argument(member)
        return None


def _not_yet_queued(use: Site, sources: list[Site], queued: set[tuple[str, Site, Site | None]]) -> Iterator[Site]:
    """The latest first. The statements before a top-level one that is queued were queued with it."""
    for source in reversed(sources):
        entered = _entered(source, use)
        if (key := (use.text, entered, entered.caller)) not in queued:
            queued.add(key)
            yield entered
        elif source.node is source.statement.node:
            return


def _entered(source: Site, use: Site) -> Site:
    """A function's body, remembering the call that enters it."""
    if source.defines and (call := use.called_in):
        return replace(source, caller=call)
    if isinstance(source.node, ast.For):
        return source.at(source.node.iter)
    return source


def _statements_before(scope: Site, site: Site) -> list[Site]:
    """The statements of one scope that have finished, or loops that have begun, when the site runs."""
    start = (site.node.lineno, site.node.col_offset)
    function = scope.node if isinstance(scope.node, Function) else None
    if isinstance(scope.node, ast.ClassDef):
        return []
    found = []
    for statement in scope.walk(ast.stmt):
        head = statement.node.iter if isinstance(statement.node, ast.For) else statement.node
        if (head.end_lineno or 0, head.end_col_offset or 0) <= start and getattr(
            statement.function, "node", None
        ) is function:
            found.append(statement)
    return sorted(found, key=lambda site: (site.node.lineno, site.node.col_offset))


def _targets(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Assign):
        return node.targets
    return [node.target] if isinstance(node, ast.AnnAssign | ast.For) else []


def _binds(node: ast.AST, name: str) -> bool:
    stored = (part for target in _targets(node) for part in ast.walk(target) if isinstance(part, ast.Name))
    return (isinstance(node, Definition) and node.name == name) or any(
        node.id == name and isinstance(node.ctx, ast.Store) for node in stored
    )


def _changes(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        return base_name(node.value.func) == name
    return any(
        base_name(other_node) == name
        for other_node in ([node.target] if isinstance(node, ast.AugAssign) else _targets(node))
    )


def assigned_to(source: Site, name: str) -> Site | None:
    """What a statement assigns to the name. An argument or a definition stands for itself."""
    node = source.node
    if isinstance(node, ast.expr | Definition):
        return source
    if isinstance(node, ast.With):  # such as a strategy's scope
        inner = [source.at(other_node) for other_node in node.body if _binds(other_node, name)]
        return assigned_to(inner[-1], name) if inner else None
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return None
    for target in _targets(node):
        if getattr(target, "id", None) == name:
            return source.at(node.value)
        if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            for part, value in zip(target.elts, node.value.elts, strict=False):
                if getattr(part, "id", None) == name:
                    on_top = node is source.statement.node and not source.statement.cell.written_file
                    return replace(source.at(value), setter=(name, source.statement) if on_top else None)
    return None


def _setting(sources: list[Site], holder: str, member: str | None) -> list[Site]:
    """A quick sieve for those that may set `holder.member`."""
    key = f"{holder}.{member}"
    return [each for each in sources if each.node is not each.statement.node or key in each.statement.usage.updates]


def _lastassigned_to(statements: list[Site], holder: str, member: str | None) -> Site | None:
    """The value in the last `holder.member = value`, also as part of a tuple."""
    for statement in reversed(statements):
        node = statement.node
        if isinstance(node, ast.Assign) and member:
            target = node.targets[0]
            pairs = [(target, node.value)]
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                pairs = list(zip(target.elts, node.value.elts, strict=False))
            for part, value in pairs:
                if member_of(part) == member and getattr(getattr(part, "value", None), "id", None) == holder:
                    return statement.at(value)
    return None


def _can_be_set_alone(container: Site, value: Site, member: str) -> bool:
    """Whether `holder.member = …` does all that editing the value in place would."""
    if container.function or value.function or value.statement.cell.written_file:
        return False
    around = site_of(value.statement)
    derived = isinstance(around.node, ast.ClassDef) and sum(part.name == member for part in around.walk(ast.Name)) > 1
    return not derived and not any(word in around.text + value.statement.text for word in ("frozen", "NamedTuple"))
