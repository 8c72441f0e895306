"""Time a few passes of each slow loop, comprehension and `apply`, and book the rest."""

from __future__ import annotations

import ast
import builtins
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.repair.patches import wrapped
from gpudoctor.source.usage import callee_of
from gpudoctor.speed.meter.feeds import Feeds, is_a_feed, is_a_sequence
from gpudoctor.speed.meter.ledger import DATA, PYTHON, Ledger, Pace
from gpudoctor.speed.meter.memos import Memos
from gpudoctor.speed.meter.sightings import Sightings, stack_of, users_caller
from gpudoctor.trial.loop_source import PASSES, copied

Counts = dict[tuple[str, int], int]  # the passes after which a loop was cut, by its text and the run of it
_SOURCE, _PAD = "<source>", "<pad>"
_WALK_THEIR_ARGUMENTS = frozenset({"enumerate", "zip", "tqdm", "iter", "reversed"})
_WALK_THEIR_OBJECT = frozenset({"iterrows", "itertuples", "as_numpy_iterator"})
_FEWEST_ITEMS = 6  # of a loop that runs no model


def with_timed_loops(nodes: list[ast.stmt]) -> list[ast.stmt]:
    return [ast.fix_missing_locations(_Rewriter().visit(copied(node))) for node in nodes]


class _Rewriter(ast.NodeTransformer):
    def visit_For(self, loop: ast.For) -> ast.AST:
        key = ast.unparse(loop.iter)
        self.generic_visit(loop)
        if not _yields(loop):
            loop.iter = _through_the_meter(_with_sources(loop.iter), key)
        return loop

    def visit_While(self, loop: ast.While) -> ast.AST:
        key = ast.unparse(loop.test)
        self.generic_visit(loop)
        if loop.orelse or _yields(loop):
            return loop
        check = ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), loop.test), [ast.Break()], []), loop.test)
        passes = _through_the_meter(ast.copy_location(ast.Constant(None), loop.test), key)
        return ast.copy_location(ast.For(ast.Tuple([], ast.Store()), passes, [check, *loop.body], []), loop)

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        self.visit_DictComp(node)
        is_one_for_one = len(node.generators) == 1 and not node.generators[0].ifs
        return _through_the_meter(node, _PAD) if is_one_for_one else node

    def visit_DictComp(self, node: ast.DictComp | ast.ListComp | ast.GeneratorExp) -> ast.AST:
        keys = [ast.unparse(generator.iter) for generator in node.generators]
        self.generic_visit(node)
        for generator, key in zip(node.generators, keys, strict=True):
            generator.iter = _through_the_meter(_with_sources(generator.iter), key)
        return node

    def visit_Call(self, call: ast.Call) -> ast.AST:
        # A generator that is kept may feed the training, and must last as long as that does.
        if callee_of(call) in ("list", "sum", "tuple") and call.args and isinstance(call.args[0], ast.GeneratorExp):
            self.visit_DictComp(call.args[0])
            return call
        key = ast.unparse(call)
        self.generic_visit(call)
        match call:
            case ast.Call(func=ast.Name(id="list"), args=[ast.Call(func=ast.Name(id="map"), args=[_, items]) as inner]):
                if not isinstance(items, ast.Starred):
                    inner.args[1] = _through_the_meter(_with_sources(items), key)
                    return _through_the_meter(call, _PAD)
            case ast.Call(func=ast.Name(id="iter"), args=[ast.Name() | ast.Call() | ast.Attribute() as items]):
                call.args = [_through_the_meter(items, _SOURCE)]
        return call


def _with_sources(items: ast.expr) -> ast.expr:
    """`enumerate(rows)` has no length, and hides that it reads a pipeline. So the meter also sees `rows`."""
    if isinstance(items, ast.Call) and callee_of(items) in _WALK_THEIR_ARGUMENTS and items.args:
        walked = len(items.args) if callee_of(items) == "zip" else 1
        items.args[:walked] = map(_with_sources, items.args[:walked])
        return items
    if isinstance(items, ast.Call) and isinstance(items.func, ast.Attribute) and items.func.attr in _WALK_THEIR_OBJECT:
        items.func.value = _with_sources(items.func.value)
        return items
    return items if isinstance(items, ast.Starred) else _through_the_meter(items, _SOURCE)


def _through_the_meter(value: ast.expr, key: str) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(PASSES, ast.Load()), [value, ast.Constant(key)], []), value)


def _yields(loop: ast.stmt) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(loop))


class LoopMeter:
    def __init__(
        self, ledger: Ledger, sightings: Sightings, feeds: Feeds, memos: Memos, earlier: Mapping[tuple[str, int], int]
    ) -> None:
        """Each loop that `earlier` has cut is cut after as many passes, so that the results can be compared."""
        self._ledger, self._sightings, self._feeds, self._memos = ledger, sightings, feeds, memos
        self._earlier = earlier
        self._runs: Counter[str] = Counter()
        self._sources: list[Any] = []  # those of the loop that is about to begin
        self._missing = 0  # the items that the last loop has left out
        self.counts: Counts = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        with ExitStack() as stack:
            setattr(builtins, PASSES, self._see)
            # A function that the trial has defined may live on, as in a library's registry.
            stack.callback(setattr, builtins, PASSES, lambda items=None, key=None: _items_or_endless(items))
            for owner, name in (("DataFrame", "apply"), ("Series", "apply"), ("Series", "map")):
                stack.enter_context(wrapped(f"pandas.{owner}", name, self._apply))
            yield

    def _see(self, items: Any = None, key: Any = None) -> Any:
        tf = loaded_tensorflow()
        if not self._ledger.is_counting or self._ledger.part != PYTHON or not tf.executing_eagerly():
            return _items_or_endless(items)
        if key == _PAD:
            missing, self._missing = self._missing, 0
            return [*items, *itertools.islice(itertools.cycle(items), missing)] if missing else items
        if key == _SOURCE:
            if is_dataset(items) or is_a_sequence(items):
                items = self._feeds.steadied(items, stack_of(sys._getframe(1)))
            self._sources.append(items)
            return items
        sources, self._sources = self._sources, []
        if _length(items) is not None:
            sources = [items]
        lengths = [] if items is None else [length for length in map(_length, sources) if length is not None]
        waits = items is not None and any(map(is_a_feed, sources))
        return self._passes(iter(_items_or_endless(items)), str(key), min(lengths, default=None), waits)

    def _passes(self, items: Iterator[Any], key: str, total: int | None, waits: bool = False) -> Iterator[Any]:
        __tracebackhide__ = True
        self._runs[key] += 1
        run = (key, self._runs[key])
        pace, sightings, wanted = Pace(self._ledger, total), self._sightings.count, self._earlier.get(run)
        if (key, run[1] - 1) in self.counts:
            self._memos.are_full = True
        for done, item in enumerate(self._waited_for(items) if waits else items, 1):
            yield item
            runs_a_model = self._sightings.count > sightings
            is_enough = pace.has_seen_enough(done, patience=1 if runs_a_model else 2)
            if done == wanted or (is_enough and not wanted and (runs_a_model or done >= _FEWEST_ITEMS)):
                pace.cut(done)
                self.counts[run], self._missing = done, (total or done) - done
                return
        self._missing = 0

    def _waited_for(self, items: Iterator[Any]) -> Iterator[Any]:
        __tracebackhide__ = True
        while True:
            self._ledger.switch(DATA)
            try:
                item = next(items)
            except StopIteration:
                return
            finally:
                self._ledger.switch(PYTHON)
            yield item

    def _apply(self, original: Callable[..., Any], table: Any, *given: Any, **options: Any) -> Any:
        """The rows that are left out get the results of those that ran."""
        __tracebackhide__ = True
        by_row = is_a(table, "Series") or options.get("axis", given[1] if given[1:] else 0) in (1, "columns")
        if not (given and callable(given[0]) and by_row and self._ledger.is_counting and users_caller()):
            return original(table, *given, **options)
        passes = self._passes(iter(range(len(table))), "apply", len(table))
        results: list[Any] = []
        turns, function = itertools.count(), given[0]

        def timed(*row: Any, **more: Any) -> Any:
            __tracebackhide__ = True
            if self._ledger.part is not None and (next(passes, None) is not None or not results):
                results.append(function(*row, **more))
                return results[-1]
            self._ledger.switch(None)
            return results[next(turns) % len(results)]

        try:
            return original(table, timed, *given[1:], **options)
        finally:
            self._ledger.switch(PYTHON)


def _items_or_endless(items: Any) -> Any:
    return itertools.repeat(()) if items is None else items


def _length(items: Any) -> int | None:
    with suppress(Exception):
        return len(items)
    return None
