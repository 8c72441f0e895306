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
from gpudoctor.source.usage import (
    Function,
    base_name,
    defaults_of,
    has_star,
    member_of,
    parameters_of,
    positional_names,
)

_LONGEST_TRAIL = 40
_MOST_UPSTREAM = 5000
_RECORD_MAKERS = ("dict", "namespace", "config", "bunch", "box")  # how their names end


class Tracer:
    def __init__(self, history: History, unfinished: list[Statement], stack: list[Site]) -> None:
        self._history, self._unfinished, self._stack = history, unfinished, stack
        self._writers: dict[str, list[Site]] = {}
        self._scopes: dict[Site, list[Site]] = {}
        self._local_writers: dict[tuple[Site, str], list[Site]] = {}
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
            return self._member(site)
        return None

    def definition(self, site: Site) -> Site | None:
        """The user's `def`, `class` or lambda that an expression stands for."""
        origin = self.origin(site)
        found = origin if isinstance(origin.node, ast.Lambda) else self.step(origin)
        return found if found and isinstance(found.node, Definition | ast.Lambda) else None

    def upstream(self, site: Site) -> list[Site]:
        """Every expression that goes into this one, nearest first.

        The probes' time does not cut it short, as a cause takes what is not among these to be absent.
        """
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
        if loop := _comprehension_over(name, site):
            return [loop]
        changes: list[Site] = []
        functions = [around for around in site.ancestors() if isinstance(around.node, Function)]
        for scope in [*functions, site_of(site.statement)]:
            for statement in reversed(self._writers_in(scope, name)):
                if not _comes_before(statement, site):
                    continue
                if _binds(statement.node, name):
                    return [replace(statement, caller=site.caller), *changes]
                changes.insert(0, replace(statement, caller=site.caller))
            if _has_parameter(scope, name):
                passed = self._passed(scope, name)
                return [passed, *changes] if passed else []
        moment = site.statement if site.statement.cell.written_file else self._moment(site)
        return self._providers(name, moment) + changes

    def _writers_in(self, scope: Site, name: str) -> list[Site]:
        """The statements of one scope that bind or change the name. A long helper is walked only once."""
        if scope not in self._scopes:
            self._scopes[scope] = _statements_of(scope)
        if (scope, name) not in self._local_writers:
            self._local_writers[scope, name] = [
                site for site in self._scopes[scope] if _binds(site.node, name) or _changes(site.node, name)
            ]
        return self._local_writers[scope, name]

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
        """The argument or the default that gives a parameter its value."""
        assert isinstance(function.node, Function)
        call = self._call_of(function)
        if call is None or parameter in ("self", "cls"):
            return None
        positional = positional_names(function.node, with_self=False)
        if argument := call.argument(parameter, positional.index(parameter) if parameter in positional else None):
            return argument
        # It may be among what is spread into the call, so the default counts only where it is seen not to be.
        if options := call.keywords.get(None):
            written = self.origin(options)
            entries: dict[object, Site] = dict([*written.entries.items(), *written.keywords.items()])
            if parameter in entries:
                return self._set_since(options, parameter) or entries[parameter]
            if not _shows_all_entries(written) or self._is_changed_in_place(options):
                return None
        if has_star(argument.node for argument in call.positional):
            return None
        default = defaults_of(function.node).get(parameter)
        return Site(default, function.statement) if default else None

    def _is_changed_in_place(self, site: Site) -> bool:
        return site.name is not None and len(self.sources(site, site.name)) > 1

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

    def _member(self, access: Site) -> Site | None:
        """Where `holder.member` or `holder["member"]` was set."""
        holder, member = access.holder, member_of(access.node)
        if holder.name and (own := self._history.member_binding(f"{holder.name}.{member}", self._moment(access))):
            return assigned_to(site_of(own), member or "")
        if holder.name == "self":
            return _set_on_self(access, member)
        holder = self._first_name_of(holder)
        if updated := self._set_since(holder, member):
            return updated
        container = self.step(holder) or holder
        value = self._inside(container, access)
        if value and holder.name and member and _can_be_set_alone(container, value, member):
            target = holder.name + access.text[len(access.holder.text) :]
            return replace(value, setter=(target, container.statement))
        return value

    def _set_since(self, holder: Site, member: str | None) -> Site | None:
        """The value in the last `holder.member = value` since the holder was bound."""
        if not holder.name:
            return None
        setters = _possible_setters(self.sources(holder, holder.name), holder.name, member)
        return _last_assigned(setters, holder.name, member)

    def _first_name_of(self, holder: Site) -> Site:
        """Go back through `cfg = CFG` and parameters, to the name that owns the setting."""
        for _ in range(_LONGEST_TRAIL):
            earlier = self.step(holder)
            if earlier is None or not earlier.name:
                break
            holder = earlier
        return holder

    def _inside(self, container: Site, access: Site) -> Site | None:
        """The part of a class, dict, list or call, as it is written out, that an attribute or a subscript reads."""
        member = member_of(access.node)
        subscript = access.node.slice if isinstance(access.node, ast.Subscript) else None
        index = getattr(subscript, "value", None)
        match container.node:
            case ast.ClassDef(body=body) if member:
                settings = [node for node in body if not isinstance(node, Definition)]
                return _assigned_among(settings, container, member)
            case ast.Dict(keys=keys, values=values):
                entries = zip(keys, values, strict=True)
                matching = [value for key, value in entries if getattr(key, "value", ...) == index]
                return container.at(matching[-1]) if matching else None
            case ast.List(elts=items) | ast.Tuple(elts=items) if isinstance(index, int):
                return container.at(items[index]) if index < len(items) and not has_star(items) else None
            case ast.BinOp(op=ast.Mult(), left=left) if subscript and not isinstance(subscript, ast.Slice):
                repeated = container.at(left).items  # as in `[64] * folds`
                return repeated[0] if len(repeated) == 1 else None
            case ast.Call() if member:
                return self._inside_instance(container, access, member)
        return None

    def _inside_instance(self, call: Site, access: Site, member: str) -> Site | None:
        maker = self.definition(call.func)
        if maker and isinstance(maker.node, ast.ClassDef):
            in_init = _last_assigned(replace(maker, caller=call).walk(ast.Assign), "self", member)
            return in_init or call.argument(member) or self._inside(maker, access)
        return call.argument(member) if call.callee.lower().endswith(_RECORD_MAKERS) else None


def _comprehension_over(name: str, site: Site) -> Site | None:
    """The clause of a comprehension around the site that binds the name, in the form of a `for` statement."""
    for around in site.ancestors():
        for generator in getattr(around.node, "generators", ()):
            is_in_its_items = site.node in ast.walk(generator.iter)
            if not is_in_its_items and any(part.name == name for part in site.at(generator.target).walk(ast.Name)):
                return site.at(ast.copy_location(ast.For(generator.target, generator.iter, [], []), around.node))
    return None


def _has_parameter(scope: Site, name: str) -> bool:
    return isinstance(scope.node, Function) and any(parameter.arg == name for parameter in parameters_of(scope.node))


def _shows_all_entries(options: Site) -> bool:
    if isinstance(options.node, ast.Dict):
        return all(isinstance(key, ast.Constant) for key in options.node.keys)
    return options.callee == "dict" and not options.positional and None not in options.keywords


def _set_on_self(access: Site, member: str | None) -> Site | None:
    owner = next((around for around in access.ancestors() if isinstance(around.node, ast.ClassDef)), None)
    return _last_assigned(owner.walk(ast.Assign), "self", member) if owner else None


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


def _statements_of(scope: Site) -> list[Site]:
    """Those of a function or a top-level statement, in order, without those of the functions inside it."""
    if isinstance(scope.node, ast.ClassDef):
        return []
    function = scope if isinstance(scope.node, Function) else None
    own = (statement for statement in scope.walk(ast.stmt) if statement.function == function)
    return sorted(own, key=lambda statement: (statement.node.lineno, statement.node.col_offset))


def _comes_before(statement: Site, site: Site) -> bool:
    """Whether it has finished, or is a loop that has begun, when the site runs."""
    head = statement.node.iter if isinstance(statement.node, ast.For) else statement.node
    return (head.end_lineno or 0, head.end_col_offset or 0) <= (site.node.lineno, site.node.col_offset)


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
    targets = [node.target] if isinstance(node, ast.AugAssign) else _targets(node)
    return any(base_name(target) == name for target in targets)


def assigned_to(source: Site, name: str) -> Site | None:
    """What a statement assigns to the name. An argument or a definition stands for itself."""
    node = source.node
    if isinstance(node, ast.expr | Definition):
        return source
    if isinstance(node, ast.With):  # such as a strategy's scope
        return _assigned_among(node.body, source, name)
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


def _assigned_among(body: list[ast.stmt], around: Site, name: str) -> Site | None:
    binders = [node for node in body if _binds(node, name)]
    return assigned_to(around.at(binders[-1]), name) if binders else None


def _possible_setters(sources: list[Site], holder: str, member: str | None) -> list[Site]:
    """A quick sieve for those that may set `holder.member`."""
    key = f"{holder}.{member}"
    return [site for site in sources if site.node is not site.statement.node or key in site.statement.usage.updates]


def _last_assigned(statements: list[Site], holder: str, member: str | None) -> Site | None:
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
