"""A generator or iterator that is read past its end."""

from __future__ import annotations

import ast
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.exhausted.chains import start_of
from gpudoctor.core.objects import is_a
from gpudoctor.probes.counts import count_of, counted
from gpudoctor.repair.flow.library import TRAINING_METHODS
from gpudoctor.source.changes import Insert
from gpudoctor.source.usage import callee_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


@dataclass(frozen=True)
class _Read:
    """A call that takes the next element of a pipeline."""

    call: Site  # `next(batches)`
    iterator: Site  # `batches`
    origin: Site  # `iter(ds)`
    source: Site  # `ds`


def used_up(scene: Scene, name: str, noun: Literal["generator", "iterator"]) -> Finding:
    code, probed = scene.code, noun == "generator"  # only a generator shows that it has ended
    binding = code.binding(name)
    readers = [
        statement
        for statement in code.history.mentioning(name)
        if binding and binding.statement < statement and name in statement.usage.reads and statement.status == "done"
    ]
    if binding is None or not readers:
        headline = f"The {noun} `{name}` has nothing more to give"
        return Finding(headline, set_in=binding.location if binding else None, probed=probed)
    is_plain = isinstance(binding.node, ast.Assign) and binding.statement.usage.binds == {name}
    anew = Insert(binding.statement.code, location=binding.location) if is_plain else None
    return Finding(
        f"The {noun} `{name}` can be read only once, and cell [{readers[-1].cell.number}] has used it up",
        fixes=[code.fix(f"Make `{name}` anew and run again", anew, grade="exact")],
        set_in=binding.location,
        probed=probed,
    )


def find_read_past_the_end(scene: Scene) -> Finding | None:
    read = _failed_read(scene.code)
    if read is None:
        return None
    around = (outer for site in [read.call, *scene.code.stack[1:]] for outer in site.ancestors())
    loops = list(dict.fromkeys(site for site in around if isinstance(site.node, ast.For | ast.While | ast.ListComp)))
    too_long = _loop_runs_too_long(scene, read, loops) if loops else None
    return too_long or used_up(scene, read.iterator.text, "iterator")


def _failed_read(code: Code) -> _Read | None:
    call = code.failing_call("next", "get_next")
    iterator = call and (call.receiver or call.argument("", 0))
    if call is None or iterator is None:
        return None
    origin = code.origin(iterator)
    source = origin.argument("", 0) if origin.callee == "iter" else origin.receiver
    if source is None or not is_a(code.value(start_of(source)), "DatasetV2"):
        return None
    return _Read(call, iterator, origin, source)


def _loop_runs_too_long(scene: Scene, read: _Read, loops: list[Site]) -> Finding | None:
    """Training may repeat its data, and so may an outer loop of epochs. Anything else must read each batch once."""
    code, dataset = scene.code, scene.code.value(read.source)
    total = count_of(dataset, scene.budget) if is_a(dataset, "DatasetV2") else None
    headline = f"The loop asks `{read.iterator.text}` for more than {_extent(read.source, dataset, total)}"
    steps, is_nested = _steps_of(loops[0]), len(loops) > 1
    wanted = value if type(value := code.value(steps)) is int else None
    evidence = [] if wanted is None else [f"It runs {wanted} times{' in each pass' if is_nested else ''}."]
    one_pass_suffices = wanted is not None and total and wanted <= total
    if _trains(code) or (is_nested and one_pass_suffices):
        fix = code.fix("Repeat the data and run again", read.source.wrap("", ".repeat()"))
        evidence.append("An iterator does not start again by itself.")
        return Finding(headline, evidence, [fix], read.origin.location, probed=total is not None)
    if steps and total and wanted is not None and wanted > total:
        origin = code.origin(steps)
        evidence.append("`repeat()` would count some examples twice.")
        return Finding(headline, evidence, [_read_once(code, read, origin, int(total))], origin.location, probed=True)
    return None


def _extent(source: Site, dataset: object, total: float | None) -> str:
    if total and math.isfinite(total):
        return f"the {counted(int(total), dataset)} of `{source.text}`"
    return f"`{source.text}`"


def _trains(code: Code) -> bool:
    called = {callee_of(call) for call in code.history.reach(code.unfinished[0]).calls}
    return bool(called & {"GradientTape", *TRAINING_METHODS})


def _read_once(code: Code, read: _Read, steps: Site, total: int) -> Fix | None:
    has_a_length = int(code.value(read.source).cardinality()) >= 0
    length = code.usable(f"len({read.source.text})", steps, total) if has_a_length else str(total)
    return code.fix("Read each batch once", steps.replace(length), code.rebuild(read.iterator.text))


def _steps_of(loop: Site) -> Site | None:
    """`n` in `for … in range(n)`."""
    node = loop.node.generators[-1] if isinstance(loop.node, ast.ListComp) else loop.node
    ranges = loop.at(node.iter).calls("range", "trange") if isinstance(node, ast.For | ast.comprehension) else []
    return ranges[0].argument("", 0) if ranges and not ranges[0].argument("", 1) else None
