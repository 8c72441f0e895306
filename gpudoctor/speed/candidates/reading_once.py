"""Keep what a loader makes of each file, up to its first random step, with `functools.cache`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from gpudoctor.core.objects import is_a
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.causes import INPUT_PIPELINE

_READER = re.compile(r"open|imread|load|load_img|loadtxt|genfromtxt|read|read_\w+|dcmread|loadmat|fromfile")
_CHEAP = frozenset({"numpy", "decode", "str", "int", "join", "format", "replace", "Path", "fspath", "item", "tuple"})
_SCOPES = (ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)


def read_once(profile: Profile, loaders: Sequence[Site]) -> Candidate | None:
    """The cached code must give the same for the same arguments. Each use gets a copy, which it may change."""
    case, effects = profile.case, Effects(profile.case)
    if any(name in case.namespace and not is_a(case.namespace[name], "module") for name in ("copy", "functools")):
        return None
    changes: list[Change] = []
    taken: list[Site] = []
    calls = list(_reading_calls(effects, loaders, set()))
    for call in calls or _slow_calls(profile, effects):
        if not any(call.node in ast.walk(each.node) for each in taken):
            changes += _Memo(profile, effects, call, taken, by_name=not calls).changes()
    title = "Read and prepare each file once" if calls else "Prepare each example once"
    said = ("does not notice data that changes later, until its cell runs again",)
    return Candidate(INPUT_PIPELINE, title, changes, said) if changes else None


def whole_batches_once(profile: Profile, getter: Site) -> Candidate | None:
    """For a `__getitem__` that gives the same for the same index in each epoch."""
    effects = Effects(profile.case)
    if getattr(getter.node, "decorator_list", None) or getter.defines != "__getitem__":
        return None
    if not effects.is_repeatable([getter]) or effects.reads_what_changes([getter]):
        return None
    decorated = getter.replace_within(0, 0, "@functools.cache\n" + " " * getter.node.col_offset)
    return Candidate(
        INPUT_PIPELINE, "Make each batch once", [Insert("import functools", before=getter.statement), decorated]
    )


def _slow_calls(profile: Profile, effects: Effects) -> Iterator[Site]:
    """The outermost call that is not random, on the way to the line on which a loader spends most of its time."""
    for stack, _ in profile.reading.loader_lines.most_common(1):
        for depth in reversed(range(len(stack))):
            for call in reversed(profile.case.calls_at(stack[depth:])):
                is_on_the_way = depth == 0 or effects.definition(call.func) is not None
                if (
                    is_on_the_way
                    and call.callee != "append"
                    and not call.walk(_SCOPES)
                    and effects.is_repeatable([call])
                ):
                    yield call
                    return


def _reading_calls(effects: Effects, sites: Sequence[Site], seen: set[Site]) -> Iterator[Site]:
    """The outermost calls that read a file and are not random, looking into the helpers that are."""
    for site in (each for each in sites if each not in seen):
        seen.add(site)
        for call in reversed(site.calls()):
            own = effects.definition(call.func)
            reads = any(_READER.fullmatch(each.callee) for part in effects.reached([call]) for each in part.calls())
            is_of_one_file = not any(part.walk((*_SCOPES[1:], ast.For, ast.Yield)) for part in ([own] if own else []))
            is_a_wrapper = call.callee in ("py_function", "numpy_function", "append") or bool(call.walk(_SCOPES))
            if reads and is_of_one_file and not is_a_wrapper and effects.is_repeatable([call]):
                yield call
            elif reads:
                used = [effects.definition(part) for part in (call.func, *call.arguments) if part.name or part.attr]
                yield from _reading_calls(effects, list(filter(None, used)), seen)


class _Memo:
    def __init__(self, profile: Profile, effects: Effects, call: Site, taken: list[Site], by_name: bool) -> None:
        """With `by_name`, the key is the index of an example, and not the array that it picks."""
        self._by_name = by_name
        self._case, self._effects, self._call, self._taken = profile.case, effects, call, taken
        loops = blocks.loops_around(call)
        self._varying = blocks.locals_of(call) | set(blocks.stored(loops[-1:]))

    def changes(self) -> list[Change]:
        call, run = self._call, self._run()
        sites = run or [call]
        keys = [key for site in sites for key in self._keys(site, set(blocks.stored(run)))]
        parameters = {key.text: self._parameter(key, number) for number, key in enumerate(keys, 1)}
        if not self._tell_all(keys, sites) or len(set(parameters.values())) < len(parameters):
            return []
        text = blocks.text_of(sites, [(key, parameters[key.text]) for key in keys])
        result = blocks.stored(run)[-1] if run else ""
        body = [text, f"return {result}"] if run else [f"return {text}"]
        name = self._case.code.new_name("read_once" + f"_{len(self._taken) + 1}" * bool(self._taken))
        definition = blocks.function_text(name, parameters.values(), *body, decorator="functools.cache")
        use = f"copy.deepcopy({name}({', '.join(parameters)}))"
        self._taken += sites
        return [
            Insert("import copy\nimport functools", before=call.statement),
            Insert(definition, before=call.statement),
            blocks.replaced(run, f"{result} = {use}") if run else call.replace(use),
        ]

    def _tell_all(self, keys: list[Site], sites: list[Site]) -> bool:
        """Whether the keys are cheap, come again, and decide what the cached code gives."""
        if not keys or any(call.callee not in _CHEAP for key in keys for call in key.calls()):
            return False
        unkeyed = sites if self._by_name else self._effects.reached(sites)[len(sites) :]
        if self._effects.reads_what_changes(unkeyed, but=self._varying) or any(map(self._is_drawn, keys)):
            return False
        known = set(blocks.loaded(keys))
        if self._call.receiver and self._call.receiver.name == "self":
            known.add("self")
        return set(blocks.needed(sites)) & self._varying <= known

    def _is_drawn(self, key: Site) -> bool:
        """An offset or an angle that is drawn at random would never come again."""
        origin = self._case.code.origin(key) if key.name else key
        return bool(origin.callee) and not self._effects.is_repeatable([origin])

    def _run(self) -> list[Site]:
        """The statement that reads, and those after it that only work on what it has read."""
        first = blocks.statement_of(self._call)
        if not self._can_begin(first):
            return []
        run = [first]
        for statement in first.block[first.block.index(first) + 1 :]:
            if not self._goes_on(run, statement):
                break
            run.append(statement)
        scope = first.function or (blocks.loops_around(first) or [first])[-1]
        while run and not _has_one_result(run, scope):
            run.pop()
        return run

    def _can_begin(self, statement: Site) -> bool:
        if not isinstance(statement.node, ast.Assign | ast.With) or statement.parent is None:
            return False
        if statement.walk((*_SCOPES, ast.Return, ast.Yield)) or not self._effects.is_repeatable([statement]):
            return False
        return all(part.is_loaded for part in statement.walk((ast.Subscript, ast.Attribute)))

    def _goes_on(self, run: list[Site], statement: Site) -> bool:
        if not isinstance(statement.node, ast.Assign) or not statement.at(statement.node.targets[0]).name:
            return False
        own, needed = set(blocks.stored(run)), set(blocks.needed([statement]))
        others = needed & self._varying - own - {"self"}
        return bool(own & needed) and not others and self._effects.is_repeatable([statement])

    def _keys(self, site: Site, own: set[str]) -> Iterator[Site]:
        """The largest parts that come from outside and cost nothing, such as `self.paths[i]`."""
        names = set(blocks.loaded([site]))
        if not names & self._varying - own:
            return
        is_cheap = isinstance(site.node, ast.expr) and {call.callee for call in site.calls()} <= _CHEAP
        if self._by_name:
            is_cheap = bool(site.name)
        if is_cheap and not names & own and not isinstance(site.node, ast.Starred | ast.List | ast.Tuple):
            yield site
            return
        for child in (each for each in site.walk((ast.expr, ast.stmt)) if each.parent == site):
            is_a_method = child.called_in is not None and bool(child.attr)
            yield from self._keys(child.holder if is_a_method else child, own)

    @staticmethod
    def _parameter(key: Site, number: int) -> str:
        if key.name == "self":
            return "loader"
        return key.name or key.attr or ("source" if number == 1 else f"argument_{number}")


def _has_one_result(run: list[Site], scope: Site) -> bool:
    """Whether only the name that its last statement binds is used after it."""
    inside = {name for statement in run for name in statement.walk(ast.Name)}
    later = {name.name for name in scope.walk(ast.Name) if name not in inside}
    bound = blocks.stored(run)
    return later.isdisjoint(bound[:-1]) and blocks.can_be_moved(run) and blocks.stored(run[-1:])[-1:] == bound[-1:]
