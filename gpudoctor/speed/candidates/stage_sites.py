"""A live pipeline beside the calls in the source that made its stages."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import Any

from gpudoctor.core.objects import attribute
from gpudoctor.probes.pipeline import Stage, stages
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.source.site import Site, name_at, site_of
from gpudoctor.speed.candidates.blocks import statement_of
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.case import Case, code_of
from gpudoctor.speed.meter.feeds import Feed
from gpudoctor.speed.meter.pipelines import main_line

_AROUND_A_SOURCE = ("enumerate", "tqdm", "iter")


def use_of(case: Case, feed: Feed) -> Site | None:
    """The expression with which the user hands the data to Keras or to a loop."""
    if feed.method:
        calls = case.calls_at(feed.stack, feed.method)
        return KerasCall(feed.method, None, {}, calls[0]).site_of(feed.argument) if len(calls) == 1 else None
    statement = case.statement_at(feed.stack)
    if statement is None:
        return None
    loops = [node for node in ast.walk(statement.node) if isinstance(node, ast.For | ast.comprehension)]
    use = statement.at(loops[0].iter) if loops else next(iter(statement.calls("iter")), None)
    while use and (use.callee == "as_numpy_iterator" or (use.callee in _AROUND_A_SOURCE and use.positional)):
        use = use.receiver if use.callee == "as_numpy_iterator" else use.positional[0]
    return use if use and use.callee != "zip" else None


def is_from_a_generator(stage: Stage) -> bool:
    return stage.kind == "flat_map" and "from_generator" in str(attribute(stage.function, "__qualname__"))


class Chain:
    def __init__(self, case: Case, feed: Feed) -> None:
        self.case, self.feed = case, feed
        self.code, self.effects = case.code_at(feed.stack), Effects(case)
        self.use = use_of(case, feed)
        self.stages = main_line(feed.data)

    def site_of(self, stage: Stage) -> Site | None:
        """None for a stage that a library has added, or if no call clearly made it."""
        if self.use is None:
            return None
        kind = _kind_of(stage)
        calls = [call for call in self.code.upstream(self.use, kind) if not self._is_of_another_library(call)]
        twins = [each for each in stages(self.feed.data) if _kind_of(each) == kind]
        if stage.function is not None and kind != "from_generator":
            calls = [call for call in calls if self._passes(call, stage.function)]
            twins = [each for each in twins if _is_the_same(each.function, stage.function)]
        if len(calls) > len(twins):
            calls = [call for call in calls if self._may_have_made(call, stage)]
        if len(calls) != len(twins):
            return None
        calls.sort(key=lambda call: (call.statement.order, call.node.end_lineno, call.node.end_col_offset))
        return next(call for call, twin in zip(calls, twins, strict=True) if twin.dataset is stage.dataset)

    def _is_of_another_library(self, call: Site) -> bool:
        path = self.effects.path_of(call.func)
        return call.receiver is None or (bool(path) and "Dataset" not in path)

    def _passes(self, call: Site, function: Any) -> bool:
        if not call.arguments:
            return False
        given, own = self.code.origin(call.arguments[0]), self.case.definition_of(function)
        given = given.positional[0] if given.callee == "partial" and given.positional else given
        if own is None:
            return self.code.value(given) is function
        return own in (given, self.effects.definition(given), self.code.definition(given))

    def _may_have_made(self, call: Site, stage: Stage) -> bool:
        """Of a helper's branches, only one has run for this pipeline."""
        for branch in (each for each in call.ancestors() if isinstance(each.node, ast.If)):
            assert isinstance(branch.node, ast.If)
            test = self.code.value(branch.at(branch.node.test))
            is_in_the_body = any(call.node in ast.walk(node) for node in branch.node.body)
            if type(test) is bool and test != is_in_the_body:
                return False
        return True

    def after(self, position: int) -> Site | None:
        """An expression whose value is the pipeline up to and including this stage."""
        if own := self.site_of(self.stages[position]):
            return own
        if position + 1 == len(self.stages):
            return self.use
        following = self.site_of(self.stages[position + 1])
        return following and following.receiver

    def title(self, stage: Stage) -> str:
        site, kind = self.site_of(stage), _kind_of(stage)
        given = name_at(site.arguments[0] if site and site.arguments else None, "…")
        if site is None and stage.function is not None and self.case.definition_of(stage.function) is None:
            return "reading the files" if "ReadFile" in stage.ops else f"a `{kind}` that a library has added"
        name = attribute(stage.function, "__name__", "") if site is None and kind == stage.kind else ""
        return f"`{kind}({name if name and name != '<lambda>' else given})`"

    def leads_only_to(self, first: Site, last: Site, between: Collection[Site | str]) -> bool:
        """Whether all that uses the result of one call is a later one, so that a stage can move from here to there.

        `between` are the calls, and the kinds of stage, that may lie on the way.
        """
        start, end = statement_of(first), statement_of(last)
        if start == end:
            return first in last.walk()
        name, scope = _assigned_by(start), self._statements_beside(start)
        if not name or end not in scope[scope.index(start) :]:
            return False
        is_rebound = isinstance(end.node, ast.Return) or name in {part.name for part in end.walk() if part.is_stored}
        later = scope[scope.index(start) + 1 : scope.index(end) if is_rebound else None]
        uses = (use for statement in later if statement != end for use in statement.walk(ast.Name) if use.name == name)
        return all(_only_adds(use, between) for use in uses)

    def _statements_beside(self, statement: Site) -> list[Site]:
        if statement.parent:
            return statement.block
        history = self.case.history
        cells = [cell for cell in history.cells if history.latest_run(cell) is cell]
        own = [site_of(each) for cell in cells for each in history.statements(cell)]
        return own if statement in own else [statement]


def _assigned_by(statement: Site) -> str | None:
    return statement.at(statement.node.targets[0]).name if isinstance(statement.node, ast.Assign) else None


def _only_adds(use: Site, allowed: Collection[Site | str]) -> bool:
    """Whether the name stands in a statement such as `ds = ds.shuffle(9)`, with steps that are allowed."""
    holder = statement_of(use)
    steps = [call for call in holder.calls() if call.receiver and use in call.receiver.walk()]
    return _assigned_by(holder) == use.name and all(step in allowed or step.callee in allowed for step in steps)


def _kind_of(stage: Stage) -> str:
    return "from_generator" if is_from_a_generator(stage) else stage.kind


def _is_the_same(function: Any, other: Any) -> bool:
    own, others = code_of(function), code_of(other)
    if own is None or others is None:
        return function is other
    return (own.co_filename, own.co_firstlineno, own.co_names) == (
        others.co_filename,
        others.co_firstlineno,
        others.co_names,
    )
