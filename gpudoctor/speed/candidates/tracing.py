"""Put a step that runs op by op into a `tf.function`, and leave its Python side effects outside."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.repair.imports import unused_name
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.site import Site, site_of
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.candidates.traceable import is_traceable, own_code_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import EAGER, ONE_AT_A_TIME
from gpudoctor.speed.meter.sightings import Calls

_GONE = "\0"
_JUMPS = (ast.Return, ast.Break, ast.Continue)
_UPDATES = ("gradient", "apply_gradients", "apply", "minimize")


def propose(profile: Profile) -> Iterator[Candidate]:
    """A whole number that changes from step to step may be a count or a factor, so both dtypes are tried."""
    case = profile.case
    steps = [calls for calls in profile.reading.calls_of("gradient") if calls.count > 1]
    others = [calls for calls in profile.reading.calls_of("layer") if calls.count > 1] if steps else []
    models = [value for name in case.names if is_a(value := case.namespace.get(name), "Layer")]
    if not steps or not is_traceable(case, own_code_of(case, models), is_meant_to=True):
        return
    written = []
    for whole_numbers in ("int32", "float32"):
        taken = _Taken()
        parts = [_Step(case, calls, whole_numbers, taken).candidate() for calls in [*steps, *others]]
        for candidate in together(parts):
            if candidate not in written:
                written.append(candidate)
                yield candidate


def for_inference(case: Case, calls: Calls) -> Candidate | None:
    """For a model that is called outside any tape."""
    is_fit = is_traceable(case, own_code_of(case, [calls.subject]), is_meant_to=True)
    return _Step(case, calls, "int32", _Taken()).candidate() if is_fit else None


@dataclass
class _Taken:
    """What the other steps of one candidate have used."""

    statements: list[Site] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # of the functions that they add


@dataclass(frozen=True)
class _Run:
    """Neighbouring statements: those for the graph, and those with a Python effect that can wait for it."""

    whole: list[Site]
    deferred: list[Site]  # some of those, or of the statements in a `with` among them

    @property
    def flat(self) -> list[Site]:
        """A `with` from which a statement is taken out stands as the statements in it."""
        opened = {statement.parent for statement in self.deferred if statement not in self.whole}
        return [part for each in self.whole for part in (blocks.body_of(each) if each in opened else [each])]

    @property
    def traced(self) -> list[Site]:
        return [statement for statement in self.flat if statement not in self.deferred]

    @property
    def tapes(self) -> list[str]:
        return [name for statement in self.whole for name in _tapes_of(statement)]

    def text(self) -> str:
        """Of the graph's part, with the comments in it."""
        lines = blocks.text_of(self.whole, [(statement, _GONE) for statement in self.deferred]).split("\n")
        return "\n".join(line for line in lines if not line.lstrip().startswith(_GONE))


def _tapes_of(statement: Site) -> list[str]:
    items = (item for each in statement.walk(ast.With) for item in getattr(each.node, "items", ()))
    return [item.optional_vars.id for item in items if isinstance(item.optional_vars, ast.Name)]


class _Step:
    def __init__(self, case: Case, calls: Calls, whole_numbers: str, taken: _Taken) -> None:
        self._case, self._calls, self._whole_numbers, self._taken = case, calls, whole_numbers, taken
        self._effects, self._spell = Effects(case), case.code.spell

    def candidate(self) -> Candidate | None:
        anchor = self._anchor()
        if anchor is None or any(anchor.node in ast.walk(statement.node) for statement in self._taken.statements):
            return None
        run = self._run_around(anchor)
        if run is None or not blocks.can_be_moved(run.whole):
            return None
        inputs = self._inputs(run)
        may_change = [*inputs, *blocks.stored(run.traced), *run.tapes, *self._per_model(run)]
        if self._effects.reads_what_changes(run.traced, but=may_change) or self._helpers_read(run, inputs):
            return None
        self._taken.statements += run.whole
        earlier = len(self._taken.names)
        changes = self._decorated(run, inputs) or self._extracted(run, inputs)
        if not changes:
            return None
        function = anchor.function
        changes = self._keeping_the_instance(changes, function, self._taken.names[earlier:])
        is_by_row = self._calls.kind == "layer" and self._calls.has_single_rows
        title = f"Trace the step in `{function.title}`" if function else "Trace the step"
        return Candidate(ONE_AT_A_TIME if is_by_row else EAGER, title, changes, tuple(self._consequences(run, inputs)))

    def _consequences(self, run: _Run, inputs: list[str]) -> Iterator[str]:
        if settings := [name for name in self._settings(run) if name not in inputs]:
            yield f"{names(settings)} will be read only when the step is traced"
        hidden = [name for name in blocks.stored(run.traced) if name not in self._outputs(run)]
        if hidden and not run.whole[0].function:
            yield f"later cells can no longer read {names(hidden)}"

    def _keeping_the_instance(self, changes: list[Change], method: Site | None, added: list[str]) -> list[Change]:
        """An object that was made in an earlier cell holds the training so far. Its class gets the new methods."""
        case, owner = self._case, method.parent if method else None
        if not method or not owner or not isinstance(owner.node, ast.ClassDef) or owner.statement.status != "done":
            return changes
        kind = case.namespace.get(owner.defines)
        holders = [name for name in case.names if type(case.namespace.get(name)) is kind and name not in case.bound]
        if not holders:
            return changes
        lines = (f"type({holders[0]}).{name} = vars({owner.defines})[{name!r}]" for name in (method.defines, *added))
        shortcut = Insert("\n".join(lines), after=case.last_done)
        return [replace(change, shortcut=shortcut) if isinstance(change, Replace) else change for change in changes]

    def _anchor(self) -> Site | None:
        """The statement with the tape or the model's call. If it is in a helper of a step, that of the step."""
        stack, found = self._calls.stack, self._case.statement_at(self._calls.stack)
        if found is None or found.parent is None:
            return None
        for depth in range(1, len(stack)):
            caller = self._case.statement_at(stack[depth:])
            function = found.function
            updates = any(call.callee in _UPDATES[1:] for each in found.block for call in each.calls())
            if updates or not caller or not caller.parent or not function or self._calls.kind != "gradient":
                break
            if not any(each.calls(*_UPDATES[1:]) for each in caller.block) or not self._fits(caller):
                break
            found = caller
        return found

    def _fits(self, statement: Site) -> bool:
        """A loop over the data is no part of a step."""
        jumps = [each for each in statement.walk(_JUMPS) if each.function == statement.function]
        has_a_step = any(
            loop.calls("GradientTape") or self._effects.reached([loop])[1:] for loop in statement.walk(blocks.LOOPS)
        )
        return not jumps and not has_a_step and not statement.defines and is_traceable(self._case, [statement])

    def _run_around(self, anchor: Site) -> _Run | None:
        inner = blocks.body_of(anchor) if isinstance(anchor.node, ast.With) else []
        lifted = [statement for statement in inner if not self._fits(statement)]
        if not (self._returns_from_the_graph(anchor) or self._fits(anchor) or 0 < len(lifted) < len(inner)):
            return None
        whole = self._neighbours(anchor)
        others = whole[:-1] if self._returns_from_the_graph(whole[-1]) else whole
        apart = [statement for statement in others if statement != anchor and not self._fits(statement)]
        run = _Run(whole, [*lifted, *apart])
        return run if all(self._can_wait(statement, run) for statement in run.deferred) else None

    def _returns_from_the_graph(self, statement: Site) -> bool:
        return isinstance(statement.node, ast.Return) and is_traceable(self._case, [statement])

    def _neighbours(self, anchor: Site) -> list[Site]:
        """The anchor, with the statements before and after it that belong to its step."""
        block = anchor.block
        first, last = block.index(anchor), self._end_of_the_update(anchor)
        while first and self._joins(block[first - 1]):
            first -= 1
        while last + 1 < len(block) and self._joins(block[last + 1]):
            last += 1
        return block[first : last + 1]

    def _end_of_the_update(self, anchor: Site) -> int:
        """Its position in the block. The tape cannot leave the graph, so that is at least its last use."""
        block, tapes = anchor.block, set(_tapes_of(anchor))
        last = block.index(anchor)
        for position, statement in enumerate(block[last + 1 :], last + 1):
            if statement.calls("GradientTape"):
                break
            if tapes & set(blocks.loaded([statement])) or (statement.calls(*_UPDATES) and self._fits(statement)):
                last = position
        return last

    def _joins(self, statement: Site) -> bool:
        return self._fits(statement) and self._is_of_tensors(statement)

    def _is_of_tensors(self, statement: Site) -> bool:
        """A sum of plain numbers or a slice of an array stays in Python, where it is cheap and keeps its type."""
        if isinstance(statement.node, ast.AugAssign) or (any(statement.walk(ast.Subscript)) and not statement.calls()):
            return False
        is_conditional = isinstance(statement.node, ast.If | ast.While)
        paths = [self._effects.path_of(call.func) for call in statement.calls()]
        return not is_conditional and any(not path.startswith(("builtins", "numpy", "math")) for path in paths)

    def _can_wait(self, statement: Site, run: _Run) -> bool:
        """It must only take note of values that the rest of the step leaves as they are."""
        later = [each for each in run.flat[run.flat.index(statement) :] if each not in run.deferred]
        read, written = set(blocks.loaded([statement])), set(blocks.stored([statement]))
        objects = {name for name in read if is_a(self._case.namespace.get(name), "Layer", "Variable", "BaseOptimizer")}
        is_unaffected = not (read & set(blocks.stored(later)) or objects or written & set(blocks.loaded(later)))
        has_helpers = len(self._effects.reached([statement])) > 1
        is_unaffected &= (
            not read & set(run.tapes)
            and statement.starts_its_line
            and ";" not in statement.statement.cell.lines[statement.node.lineno - 1]
        )
        return is_unaffected and not has_helpers and not statement.walk(_JUMPS) and not statement.calls(*_UPDATES)

    def _place(self, run: _Run) -> Site:
        """The statement before which the function is defined: as far out as it is still about the same models."""
        place, objects = run.whole[0], self._objects(run)
        for loop in blocks.loops_around(run.whole[0]):
            if objects & set(blocks.stored([loop])):
                break
            place = loop
        function = place.function
        return function if function and place == run.whole[0] else place

    def _objects(self, run: _Run) -> set[str]:
        """The names that it calls, or whose methods it calls."""
        calls = (call for statement in run.traced for call in statement.calls())
        roots = {call.func.name or call.func.holder.name or "" for call in calls}
        return roots - {*blocks.stored(run.traced), *run.tapes}

    def _per_model(self, run: _Run) -> list[str]:
        """Those that an outer loop sets before each new definition."""
        place = self._place(run)
        outer = blocks.loops_around(place)
        return [name for name in blocks.stored(outer[-1:]) if name not in blocks.stored([place])]

    def _inputs(self, run: _Run) -> list[str]:
        place = self._place(run)
        varying = blocks.locals_of(run.whole[0]) if place.defines else set(blocks.stored([place]))
        varying -= (
            blocks.locals_of(place.parent) - set(blocks.stored([place])) if place.defines and place.parent else set()
        )
        loops = [loop for each in self._case.statements for loop in site_of(each).walk(blocks.LOOPS)]
        numbers = {name for name in blocks.stored(loops) if isinstance(self._case.namespace.get(name), int | float)}
        return [name for name in blocks.needed(run.traced) if name in (varying | numbers) - set(run.tapes)]

    def _helpers_read(self, run: _Run, inputs: list[str]) -> bool:
        """A helper would read the global of that name, and not the parameter."""
        helpers = self._effects.reached(run.traced)[len(run.traced) :]
        shadowed = {*inputs, *blocks.stored(run.traced)} - blocks.locals_of(run.whole[0])
        return any(shadowed & (set(blocks.loaded([helper])) - blocks.locals_of(helper)) for helper in helpers)

    def _settings(self, run: _Run) -> list[str]:
        read = (name for site in self._effects.reached(run.traced) for name in blocks.needed([site]))
        own = blocks.locals_of(run.whole[0])
        return [
            name for name in dict.fromkeys(read) if type(self._case.namespace.get(name)) is float and name not in own
        ]

    def _argument(self, name: str, run: _Run) -> str:
        """A Python number would be traced anew for each value, and a float64 array would stay float64."""
        sorts = self._calls.sorts_of(name)
        value = self._case.namespace.get(name)
        kinds: set[str] = {sort.kind for sort in sorts} or {type(value).__name__}
        constant = self._spell("tensorflow.constant")
        is_a_counter = name in self._case.bound or any(
            name in blocks.stored([loop]) for loop in blocks.loops_around(run.whole[0])
        )
        if "float" in kinds:
            return f"{constant}({name}, {self._spell('tensorflow.float32')})"
        if kinds == {"int"} and (len(sorts) > 1 or is_a_counter):
            return f"{constant}({name}, {self._spell(f'tensorflow.{self._whole_numbers}')})"
        if any(sort.kind == "array" and sort.dtype == "float64" for sort in sorts):
            return f"{name}.astype('float32')"
        return name

    def _decorator(self, inputs: list[str]) -> str:
        is_uneven = any(len({sort.shape for sort in self._calls.sorts_of(name)}) > 2 for name in inputs)
        return self._spell("tensorflow.function") + "(reduce_retracing=True)" * is_uneven

    def _decorated(self, run: _Run, inputs: list[str]) -> list[Change]:
        """A function that is all one step needs only the decorator."""
        function = run.whole[0].function
        if not function or not function.defines or getattr(function.node, "decorator_list", None) or run.deferred:
            return []
        rest = [statement for statement in blocks.body_of(function) if statement not in run.whole]
        only_returns = all(isinstance(each.node, ast.Return) and is_traceable(self._case, [each]) for each in rest)
        is_as_given = all(name in blocks.locals_of(function) and self._argument(name, run) == name for name in inputs)
        if run.whole[0].parent != function or not only_returns or not is_as_given or function.function:
            return []
        indent = " " * function.node.col_offset
        return [function.replace_within(0, 0, f"@{self._decorator(inputs)}\n{indent}")]

    def _extracted(self, run: _Run, inputs: list[str]) -> list[Change]:
        place, outputs = self._place(run), self._outputs(run)
        if (place.defines and (place.function or getattr(place.node, "decorator_list", None))) or place == run.whole[0]:
            return []
        stem = "train_step" if self._calls.kind == "gradient" else "forward"
        name = self._new_name(f"traced_{place.defines.strip('_')}" if place.defines else stem)
        is_a_method = bool(place.defines) and place.parent is not None
        inputs = ["self", *(each for each in inputs if each != "self")] if is_a_method else inputs
        returns = isinstance(run.traced[-1].node, ast.Return)
        result = f"return {', '.join(outputs)}" if outputs and not returns else ""
        definition = blocks.function_text(name, inputs, run.text(), result, decorator=self._decorator(inputs))
        arguments = ", ".join(self._argument(each, run) for each in inputs[is_a_method:])
        call = f"{'self.' * is_a_method}{name}({arguments})"
        if returns and run.deferred:
            return []
        line = f"return {call}" if returns else f"{', '.join(outputs)} = {call}" if outputs else call
        rest = [blocks.text_of([statement]) for statement in run.deferred]
        defined = place.precede(definition + "\n" * (place.parent is not None))
        return [defined, blocks.replaced(run.whole, "\n".join([line, *rest]))]

    def _new_name(self, wanted: str) -> str:
        """Two steps of one loop get a name each."""
        name = unused_name(wanted, {**self._case.namespace, **dict.fromkeys(self._taken.names)})
        self._taken.names.append(name)
        return name

    def _outputs(self, run: _Run) -> list[str]:
        """What the rest of the function or cell reads. At the top level that includes the loss, for later cells."""
        function = run.whole[0].function
        scope = [function] if function else [site_of(statement) for statement in self._case.statements]
        inside = {name for statement in run.traced for name in statement.walk(ast.Name)}
        read: set[str | None] = {
            name.name
            for site in scope
            for name in site.walk(ast.Name)
            if name not in inside and name.name in blocks.loaded([name])
        }
        read |= set(blocks.needed(run.traced))
        if function is None:
            case = self._case
            read |= {name for statement in case.later_statements for name in case.history.reach(statement).names}
            read |= {call.arguments[0].name for each in run.traced for call in each.calls("gradient") if call.arguments}
        return [name for name in blocks.stored(run.traced) if name in read and name not in run.tapes]
