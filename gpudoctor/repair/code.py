"""The user's code as a cause sees it: find a place, trace a value, state a change, get a fix."""

from __future__ import annotations

import ast
import re
import sys
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from gpudoctor.core.diagnosis import Fix, Grade, Location
from gpudoctor.core.objects import is_a
from gpudoctor.repair.compose import compose, draft, finished
from gpudoctor.repair.imports import missing_imports, overwritten, spell, unused_name
from gpudoctor.repair.plan import Plan, plan
from gpudoctor.repair.recipe import Incident, Recipe
from gpudoctor.repair.replay import Unsound
from gpudoctor.repair.stack import running_frames, with_loops
from gpudoctor.source.cell import Cell
from gpudoctor.source.changes import Change, Insert, Replace, Rerun
from gpudoctor.source.evaluate import Unknowable, evaluate
from gpudoctor.source.history import History, location_of
from gpudoctor.source.site import Site, replaced_site, site_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.trace import Tracer
from gpudoctor.source.usage import Function, parameters_of, root_of, usage_of

TOP_LEVEL = ""  # in `locals_of`, the globals that had other values when the statement ran


class Code:
    def __init__(
        self,
        history: History,
        namespace: Mapping[str, Any],
        places: Sequence[tuple[Cell, int]] = (),
        locals_of: Mapping[str, Mapping[str, Any]] | None = None,
        error: BaseException | None = None,
        as_it_ran: History | None = None,
    ) -> None:
        """After a silent fault, `history` has the statement at fault as failed, and `as_it_ran` has the truth."""
        self.history = history
        self.unfinished = history.unfinished  # the statement that failed and the rest of its cell
        self.in_every_fix: list[Change] = []
        self._namespace, self._locals_of = namespace, locals_of or {}
        self._places = places  # the lines that were running, innermost first
        self._error, self._as_it_ran = error, as_it_ran or history
        self.planning: Literal["plans", "drafts", "off"] = "plans"  # how far `fix` goes
        self.changes_results = True  # see `Incident`

    # Finding places

    @cached_property
    def stack(self) -> list[Site]:
        """The user's statements that were running, innermost first. Graph errors add where the op was made."""
        sites = [site for place in self._places for site in self._statements_at(*place)]
        return list(dict.fromkeys(sites)) or [site_of(statement) for statement in self.unfinished[:1]]

    @property
    def failed_at(self) -> Location | None:
        """The innermost line of a cell that was running."""
        return next((location_of(*place) for place in self._places), None)

    @property
    def running_calls(self) -> list[Site]:
        """The calls in the statements that were running, innermost first."""
        return [call for site in self.stack for call in head_of(site, ast.Call)]

    def failing_call(self, *callees: str) -> Site | None:
        """The innermost running call to one of these."""
        return next((call for call in self.running_calls if call.callee in callees), None)

    def calls(self, *callees: str) -> list[Site]:
        """The calls to these in all the code that the failed statement depends on, in order."""
        return _calls_in(self._tracer.leading_up, callees)

    def calls_for_cell(self, *callees: str) -> list[Site]:
        """As `calls`, but for the rest of the failed cell too."""
        return _calls_in(self.history.leading_to(self.unfinished), callees)

    def calls_ahead(self, *callees: str) -> list[Site]:
        """Those written in the failed statement and the rest of its cell."""
        return _calls_in(self.unfinished, callees)

    def calls_anywhere(self, callee: str) -> list[Site]:
        """Those in any cell that has run, whether or not the failure depends on it."""
        return _calls_in(self.history.mentioning(callee), [callee])

    def upstream(self, site: Site, *callees: str) -> list[Site]:
        """The expressions, or the calls to these, that go into a site: nearest first, through helpers too."""
        return [part for part in self._tracer.upstream(site) if not callees or part.callee in callees]

    def origin(self, site: Site) -> Site:
        """Where a value was set: through variables, parameters, defaults, `CFG.x`, `cfg["x"]` and `self.x`."""
        origin = self._tracer.origin(site)
        return self._current_item(origin) or origin

    def _current_item(self, site: Site) -> Site | None:
        """For the variable of a loop over written-out constants, the one at which the loop stands."""
        loop = _loop_over(site)
        items = self._tracer.origin(site.at(loop.iter)).items if loop and isinstance(loop.target, ast.Name) else []
        now = self.value(site) if items else None
        if type(now) not in (str, int, float):
            return None
        current = [item for item in items if getattr(item.node, "value", None) == now]
        return current[0] if len(current) == 1 else None

    def trail(self, site: Site) -> list[Site]:
        """The site, and each expression on the way back to its origin."""
        return self._tracer.trail(site)

    def step(self, site: Site) -> Site | None:
        """The first step of `origin`."""
        return self._tracer.step(site)

    def sources(self, site: Site, name: str) -> list[Site]:
        """The statement or argument that bound a name, as seen from the site, then those that changed its value."""
        return self._tracer.sources(site, name)

    def definition(self, site: Site) -> Site | None:
        """The user's `def`, `class` or lambda that an expression stands for."""
        return self._tracer.definition(site)

    def binding(self, name: str) -> Site | None:
        """The statement that last bound a global name before the failure."""
        statement = self.history.binding(name, self.unfinished[0]) if self.unfinished else None
        return site_of(statement) if statement else None

    # Reading values

    def value(self, site: Site | None, default: Any = None) -> Any:
        """The value of a name, attribute, item or simple sum, as it is now. None of the user's code runs."""
        with suppress(Unknowable, RecursionError):
            return self._evaluate(site)
        return default

    def called(self, call: Site) -> Any:
        """The object that a call calls."""
        return self.value(call.func) if isinstance(call.node, ast.Call) else None

    def name_of(self, value: object) -> str | None:
        """The global variable that holds this very object, preferring one that the failed statement uses."""
        names = [name for name, held in self._namespace.items() if held is value and not name.startswith("_")]
        used = self.history.reach(self.unfinished[0]).names if self.unfinished else set()
        return min(names, key=lambda name: name not in used, default=None)

    # Writing fixes

    def spell(self, dotted: str) -> str:
        """ "tensorflow.cast" or "keras.layers.Dense" as the user would write it. A fix imports what is missing."""
        return spell(dotted, self._namespace)

    def new_name(self, wanted: str) -> str:
        """A name for a variable that a fix adds."""
        return unused_name(wanted, self._namespace)

    def usable(self, expression: str, at: Site, otherwise: object) -> str:
        """The expression if its variables already had today's values at that site, else the literal."""
        names = {root_of(key) for node in Cell(0, expression).body for key in usage_of(node).reads}
        writers = [statement for name in names for statement in self.history.writers(name)]
        known = all(name in self._namespace or name in ("int", "len", "max", "float") for name in names)
        return expression if known and all(statement < at.statement for statement in writers) else repr(otherwise)

    def rebuild(self, name: str | None) -> list[Change]:
        """Make a variable anew, such as a model that keeps a wrong input shape. Empty if no cell has made it."""
        binding = self.binding(name) if name else None
        return [Rerun(binding.statement)] if binding else []

    def fix(
        self,
        title: str,
        *changes: Change | Iterable[Change | None] | None,
        consequences: Sequence[str] = (),
        grade: Grade = "likely",
        kind: Literal["repair", "investigate"] = "repair",
        needs_restart: str = "",
    ) -> Fix | None:
        """Edits that make the changes, and the code that follows from them.

        None stands for a change that could not be written. Then there is no fix, as half of one is worse than none.
        """
        flat = [part for change in changes for part in (change if isinstance(change, Iterable) else [change])]
        if self.planning == "off" or not self.unfinished or (changes and not flat) or not all(flat):
            return None
        if flat and all(map(_changes_nothing, flat)):  # the place that was found is not the one at fault
            return None
        whole = [*filter(None, flat), *self.in_every_fix]
        if any(map(_pins_a_loop_variable, whole)):
            grade = "guess"
        added = "\n".join(change.code for change in whole if isinstance(change, Insert) and not change.location)
        offer = Fix(title, "", (*consequences, *overwritten(added, self._namespace)), kind, grade=grade)
        incident = replace(self.incident, changes_results=self.changes_results, needs_restart=needs_restart)
        if self.planning == "drafts":
            return draft(offer, whole, self.history, self._namespace, incident)
        return compose(offer, whole, self.history, self._as_it_ran, self._namespace, incident)

    def plan(self, recipe: Recipe) -> Plan:
        """Raises `Unsound` where only Restart and Run All will do."""
        return plan(recipe, self._as_it_ran, self._namespace)

    def finish(self, offer: Fix, recipe: Recipe) -> Fix | None:
        """The fix for a recipe that has grown since `fix` wrote it."""
        try:
            return finished(offer, recipe, self.plan(recipe), self.history, self._namespace)
        except Unsound as reason:
            return finished(offer, recipe, reason, self.history, self._namespace)

    def investigate(self, title: str, code: str, consequences: Sequence[str] = ()) -> Fix:
        """A cell that finds out more, for when the right repair cannot be known."""
        imports = missing_imports(code, self._namespace)
        return Fix(
            title, f"{imports}\n{code}".strip(), (*consequences, *overwritten(code, self._namespace)), "investigate"
        )

    @cached_property
    def incident(self) -> Incident:
        frames = running_frames(self._error, self.history)
        stopped_at = [statement.order for statement in self._as_it_ran.unfinished[:1]]
        incident = Incident(
            self.unfinished[0].order,
            tuple((self.history.position_of(cell), line) for _, cell, line in frames),
            in_tracing=self._error is not None and not is_a(self._error, "OpError"),
            is_silent=stopped_at != [self.unfinished[0].order],
            is_unfinished=bool(stopped_at),
        )
        return with_loops(
            incident, self.history.cells, [ChainMap(frame.f_locals, frame.f_globals) for frame, *_ in frames]
        )

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self.history, self.unfinished, self.stack)

    def _statements_at(self, cell: Cell, line: int) -> list[Site]:
        """The innermost statement at a line; several, the last first, if semicolons join them."""
        outer = (
            statement
            for statement in self.history.statements(cell)
            if statement.first_line <= line <= statement.last_line
        )
        inner = [part for statement in outer for part in site_of(statement).walk(ast.stmt)]
        covering = [site for site in inner if site.node.lineno <= line <= (site.node.end_lineno or 0)]
        return [site for site in reversed(covering) if not hasattr(site.node, "body")] or covering[:1]

    def _evaluate(self, site: Site | None) -> Any:
        if site is None:
            raise Unknowable
        return evaluate(site.node, lambda name: self._look_up(site.at(name)))

    def _look_up(self, site: Site) -> Any:
        name = site.name or ""
        for scope in site.ancestors():
            if isinstance(scope.node, Function) and _is_local(name, scope):
                running = self._locals_of.get(scope.defines or "<lambda>", {})
                if name in running:
                    return running[name]
                return self._evaluate(self._tracer.step(site))
        module = site.statement.cell.module
        if module:
            return vars(sys.modules[module])[name]
        noted = self._locals_of.get(TOP_LEVEL, {})
        return noted[name] if name in noted else self._namespace[name]


def head_of(site: Site, kind: type = ast.expr) -> list[Site]:
    """The expressions of a statement itself, without those in the body of a loop or `with`."""
    body = getattr(site.node, "body", None)
    return [part for part in site.walk(kind) if not isinstance(body, list) or part.node.lineno < body[0].lineno]


def _loop_over(site: Site) -> ast.For | None:
    """The loop around a name that gives it a value on each pass."""
    loops = (around.node for around in site.ancestors() if site.name and isinstance(around.node, ast.For))
    return next((loop for loop in loops if any(part.name == site.name for part in site.at(loop.target).walk())), None)


def _changes_nothing(change: Change | None) -> bool:
    return isinstance(change, Replace) and change.statement.cell.source[change.start : change.end] == change.text


def _pins_a_loop_variable(change: Change) -> bool:
    """Whether it replaces a loop's variable by something else, so that every pass of a sweep would do the same."""
    if not isinstance(change, Replace):
        return False
    site = replaced_site(change)
    return bool(site and site.is_loaded and _loop_over(site) and site.text not in re.findall(r"\w+", change.text))


def _calls_in(statements: Iterable[Statement], callees: Sequence[str]) -> list[Site]:
    relevant = (statement for statement in statements if not callees or any(name in statement.text for name in callees))
    return [call for statement in relevant for call in site_of(statement).calls(*callees)]


def _is_local(name: str, function: Site) -> bool:
    assert isinstance(function.node, Function)
    stored = (part.name for part in function.walk(ast.Name) if part.is_stored)
    return any(parameter.arg == name for parameter in parameters_of(function.node)) or name in stored
