"""The numbers that count batches, which must grow as the batch shrinks if they are to mean what they did."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.objects import LIBRARIES, is_a, package_of
from gpudoctor.scene.training_loops import items_of, running_loops
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.usage import member_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

BATCHERS = ("batch", "padded_batch", "ragged_batch", "rebatch")
# The arguments that count optimizer steps, with their positions.
_SCHEDULES: dict[str, dict[str, int | None]] = {
    **{name: {"decay_steps": 1} for name in ("ExponentialDecay", "PolynomialDecay", "InverseTimeDecay")},
    "CosineDecay": {"decay_steps": 1, "warmup_steps": 5},
    "CosineDecayRestarts": {"first_decay_steps": 1},
    "PiecewiseConstantDecay": {"boundaries": 0},
    "create_optimizer": {"num_train_steps": 1, "num_warmup_steps": 2},
    "WarmUp": {"warmup_steps": 2},
    **{name: {"save_freq": None} for name in ("ModelCheckpoint", "BackupAndRestore")},
}
_A_STEP_NAME = re.compile(r"step|iter", re.I)
_COUNTING_CALLS = ("len", "cardinality", "__len__")
_ARITHMETIC_CALLS = ("int", "round", "ceil", "floor", "max", "min", "float", "numpy", "cast")
_DEEPEST = 12


@dataclass(frozen=True)
class Counts:
    """What else depends on one batch size."""

    scene: Scene
    batch: Site  # where it is set

    def goes_into(self, site: Site) -> bool:
        """Whether the batch size goes into this expression at all."""
        code = self.scene.code
        origin = code.origin(site)  # or else one entry of a dict of settings would lead to all the others
        upstream = code.upstream(origin)
        return self.batch in (*code.trail(site), *upstream) or any(code.origin(part) == self.batch for part in upstream)

    def follows(self, site: Site, depth: int = _DEEPEST) -> bool:
        """Whether this number changes with the batch size. `len(batches)` does; `batches.samples // 32` does not."""
        trail = self.scene.code.trail(site)
        origin = trail[-1]
        if self.batch in trail:
            return True
        if not depth:
            return False
        if origin.callee in _COUNTING_CALLS:
            counted = origin.positional[0] if origin.positional else origin.receiver
            return counted is not None and self._is_batched(counted)
        if origin.attr == "batch_size":
            return self.goes_into(origin.holder)
        operands = _arithmetic_operands(origin)
        if operands is None:  # a helper, or a name with no one origin
            return bool(origin.callee or origin.name) and self.goes_into(origin)
        return any(self.follows(operand, depth - 1) for operand in operands)

    def in_schedules(self) -> Iterator[Site]:
        """The arguments of schedules and checkpoints that count steps."""
        code = self.scene.code
        for call in (call for call in self._training_calls() if call.callee in _SCHEDULES):
            for argument in filter(None, (call.argument(*where) for where in _SCHEDULES[call.callee].items())):
                yield from code.origin(argument).items or [argument]
        for schedule, calls in self._own_schedules():
            if self._is_made_for_the_batch(schedule, calls):
                yield from (argument for call in calls for argument in _step_arguments(schedule, call))

    def in_pipelines(self) -> Iterator[Site]:
        """The arguments of `take` and `skip`, which count batches once they stand after `batch`."""
        for call in self.scene.code.calls_for_cell("take", "skip"):
            count, source = call.argument("count", 0), call.receiver
            if count and source and self._is_batched(source) and not self._is_only_a_preview(call):
                yield count

    def in_loops(self) -> Iterator[Site]:
        """The `n` of each loop over `range(n)` that cuts or draws one batch in each pass."""
        for loop in running_loops(self.scene):
            ranges = items_of(loop).calls("range", "trange")
            if ranges and len(ranges[0].positional) == 1 and self._takes_a_batch(loop):
                yield ranges[0].positional[0]

    def slowed_schedules(self, times: float) -> Iterator[Change | None]:
        """Tell each schedule of the user's own the step at which the old batch would have been."""
        for schedule, calls in self._own_schedules():
            method = schedule.method("__call__")
            if method and method.parameters and not self._is_made_for_the_batch(schedule, calls):
                step = method.parameters[0]
                yield method.first_statement.precede(f"{step} = {step} // {round(times)}  # as with the larger batch")

    def scaled(self, counts: list[Site], times: float) -> list[Change]:
        """Multiply the counts that do not follow the batch size by themselves.

        A setting is changed where it is set if all its uses are among these, and else at each use.
        """
        code, changes = self.scene.code, []
        fixed = [site for site in dict.fromkeys(counts) if not self.follows(site) and self._is_a_count(site)]
        for site in fixed:
            is_own = not site.function and len(code.trail(site)) == 2 and self._uses_of(site) <= set(fixed)
            place = code.origin(site) if is_own else site
            changes.append(place.replace(_times(place, times)))
        return changes

    def _is_a_count(self, site: Site) -> bool:
        value = self.scene.code.value(site, 1)  # `None`, "epoch" and -1 mean "all"
        return is_a(value, "int", "integer", "float") and value > 0

    def _uses_of(self, site: Site) -> set[Site]:
        """Where a setting is read, by the last part of its name, since `CFG.steps` may also be `cfg.steps`."""
        history, name = self.scene.code.history, site.name or member_of(site.node) or site.text
        latest = (
            statement for statement in history.mentioning(name) if history.latest_run(statement.cell) is statement.cell
        )
        sites = (use for statement in latest for use in site_of(statement).walk())
        return {use for use in sites if use.is_loaded and (use.name or member_of(use.node)) == name}

    def _is_batched(self, site: Site) -> bool:
        origin = self.scene.code.origin(site)
        is_a_list_of_examples = bool(origin.attr) or is_a(self.scene.code.value(site), "ndarray", "DataFrame", "Series")
        if is_a_list_of_examples or not self.goes_into(site):
            return False
        stages = self.scene.code.upstream(origin, *BATCHERS, "unbatch")
        return not stages or stages[0].callee != "unbatch"

    def _is_only_a_preview(self, call: Site) -> bool:
        """As in `for images, labels in batches.take(1): plot(images)`."""
        return call.statement.status == "done" and isinstance(call.statement.node, ast.For | ast.Expr)

    def _takes_a_batch(self, loop: Site) -> bool:
        """Whether each pass calls `next` on the batches, or multiplies the loop's index by the batch size."""
        assert isinstance(loop.node, ast.For)
        own = [site for site in loop.walk() if next(filter(_is_a_loop, site.ancestors()), None) == loop]
        iterators = [site.positional[0] for site in own if site.callee == "next" and site.positional]
        if any(map(self.goes_into, iterators)):
            return True
        index = loop.at(loop.node.target).name
        offsets = (site for site in filter(_is_product, own) if index in (name.name for name in site.walk(ast.Name)))
        return any(map(self.follows, offsets))

    def _training_calls(self) -> list[Site]:
        """The calls that set up this training. An earlier `compile` belongs to a phase that is over."""
        code, call = self.scene.code, self.scene.call
        compiles = code.calls("compile")
        if call is None or not compiles:
            return code.calls()
        ends = filter(None, [compiles[-1].argument("optimizer", 0), call.site_of("callbacks")])
        return [site for end in ends for site in code.upstream(end) if site.callee]

    def _own_schedules(self) -> Iterator[tuple[Site, list[Site]]]:
        """Each schedule class that the user has written, with the calls to it."""
        code = self.scene.code
        calls_by_class: dict[Site, list[Site]] = {}
        for call in self._training_calls():
            kind = code.called(call)
            is_own = issubclass(type(kind), type) and package_of(kind) not in LIBRARIES
            is_a_schedule = is_own and "LearningRateSchedule" in (base.__name__ for base in type.mro(kind))
            if is_a_schedule and (definition := code.definition(call.func)):
                calls_by_class.setdefault(definition, []).append(call)
        yield from calls_by_class.items()

    def _is_made_for_the_batch(self, schedule: Site, calls: list[Site]) -> bool:
        settings = [
            name for name in schedule.walk(ast.Name) if name.is_loaded and type(self.scene.code.value(name)) is int
        ]
        return any(map(self.follows, [*settings, *(argument for call in calls for argument in call.arguments)]))


def _arithmetic_operands(site: Site) -> list[Site] | None:
    """The numbers from which a sum, a product or a rounding is worked out. None for any other expression."""
    if isinstance(site.node, ast.BinOp):
        return [site.at(site.node.left), site.at(site.node.right)]
    if isinstance(site.node, ast.UnaryOp):
        return [site.at(site.node.operand)]
    if site.callee in _ARITHMETIC_CALLS:
        return site.positional or list(filter(None, [site.receiver]))
    return None


def _is_product(site: Site) -> bool:
    return isinstance(site.node, ast.BinOp) and isinstance(site.node.op, ast.Mult)


def _step_arguments(schedule: Site, call: Site) -> list[Site]:
    constructor = schedule.method("__init__")
    names = enumerate(constructor.parameters if constructor else ())
    return list(filter(None, (call.argument(name, position) for position, name in names if _A_STEP_NAME.search(name))))


def _is_a_loop(site: Site) -> bool:
    return isinstance(site.node, ast.For | ast.While)


def _times(site: Site, times: float) -> str:
    if isinstance(site.node, ast.Constant) and isinstance(site.node.value, int | float):
        return str(math.ceil(site.node.value * times))
    return f"{site.operand} * {int(times)}" if times == int(times) else f"int({site.operand} * {times:.6g})"
