"""A gradient for an input, as in an attack, a saliency map or a PINN, that the tape cannot give."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.no_gradients.gradient_breaks import model_of
from gpudoctor.causes.model.no_gradients.tapes import Tape
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import all_layers
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import is_local
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

_MAKE_TENSORS = ("convert_to_tensor", "constant", "cast", "identity", "expand_dims", "reshape")
_TAKE_A_DTYPE = ("convert_to_tensor", "constant", "cast")
_FOR_IDS = "Ids have no gradient. Watch the output of the `Embedding`, and take the gradient for that."


@dataclass(frozen=True)
class _Input:
    tape: Tape = field(compare=False)
    site: Site = field(compare=False)
    key: tuple[Site, str, str]  # the block, the tape's name and the input's, which several gradients may share
    kind: str  # "array", "tensor" or "variable"
    dtype: str
    is_watched: bool

    @property
    def is_whole(self) -> bool:
        return self.dtype.startswith(("int", "uint", "bool"))

    @property
    def faults(self) -> list[str]:
        checks = {
            "is a NumPy array, which a tape cannot follow": self.kind == "array",
            f"is {self.dtype}, and only floats have a gradient": self.is_whole,
            "is a tensor and not a variable, so the tape does not watch it": (
                self.kind == "tensor" and not self.is_watched
            ),
        }
        return [f"`{self.site.text}` {fault}" for fault, holds in checks.items() if holds]


def unwatched_inputs(code: Code, tapes: list[Tape]) -> Finding | None:
    found = (_input(code, tape, source) for tape in tapes for source in _sources(code, tape))
    inputs = [each for each in dict.fromkeys(found) if each and each.faults]
    if not inputs:
        return None
    headline, *others = dict.fromkeys(fault for each in inputs for fault in each.faults)
    are_ids = any(each.is_whole and _looks_ids_up(code, each.tape) for each in inputs)
    return Finding(
        headline,
        [f"{fault}." for fault in others],
        [] if are_ids else [_fix(code, inputs)],
        set_in=inputs[0].tape.block.location,
        remedies=[_FOR_IDS] if are_ids else [],
        probed=code.value(inputs[0].site) is not None,
    )


def _fix(code: Code, inputs: list[_Input]) -> Fix | None:
    converted = dict.fromkeys(each.site.text for each in inputs if _conversion(code, each))
    return code.fix(
        "Watch it as a tensor of floats and run again" if converted else "Watch it and run again",
        [change for each in inputs for change in [*_mended(code, each, inputs), *_direct_calls(code, each.tape)]],
        consequences=[f"makes `{name}` a tensor of floats from there on" for name in converted],
        grade="likely" if converted else "exact",
    )


def _sources(code: Code, tape: Tape) -> Iterator[Site]:
    """Those that the loss uses on the tape, and that the tape does not follow by itself."""
    recorded = {part.text for part in code.upstream(tape.target) if tape.records(part)}
    for source in code.origin(tape.sources).items or [tape.sources]:
        maker = _made_on_the_tape(tape, source)
        if source.text in recorded and not (maker and _is_followed(code, tape, maker)):
            yield source


def _made_on_the_tape(tape: Tape, source: Site) -> Site | None:
    """The statement in the block that last binds it."""
    assignments = reversed(tape.block.walk(ast.Assign))
    return next((each for each in assignments if any(n.is_stored and n.name == source.text for n in each.walk())), None)


def _is_followed(code: Code, tape: Tape, statement: Site) -> bool:
    """Whether the tape may record it already, for a model, a variable or a watched tensor that goes into it."""
    watched = {part.text for call in _watches(tape) for argument in call.arguments for part in argument.walk()}
    return any(
        part.text in watched or is_a(code.value(part), "Variable") or (tape.records(part) and model_of(code, part))
        for part in code.upstream(statement)
        if part.is_loaded or part.callee
    )


def _watches(tape: Tape) -> list[Site]:
    return [call for call in tape.block.calls("watch") if call.func.holder.text == tape.name]


def _input(code: Code, tape: Tape, source: Site) -> _Input | None:
    kind, dtype = _kind_and_dtype(code, source)
    if not kind:
        return None
    maker = _made_on_the_tape(tape, source)
    uses = [part for part in code.upstream(tape.target) if part.text == source.text and tape.block in part.ancestors()]
    first_use = min((use.node.lineno for use in uses if not maker or use.node.lineno > maker.node.lineno), default=0)
    in_time = [call for call in _watches(tape) if not first_use or call.node.lineno <= first_use]
    watched = (part for call in in_time for argument in call.arguments for part in code.upstream(argument))
    is_watched = any(part.text == source.text for part in watched)
    return _Input(tape, source, (tape.block, tape.name, source.text), kind, dtype, is_watched)


def _kind_and_dtype(code: Code, site: Site) -> tuple[str, str]:
    """From its value, or from the call that made it, as the variables of a helper that has returned are gone."""
    value = code.value(site)
    for kind, name in (("variable", "Variable"), ("tensor", "Tensor"), ("array", "ndarray")):
        if is_a(value, name):
            dtype = attribute(value, "dtype")
            return kind, dtype if type(dtype) is str else str(attribute(dtype, "name") or "")
    call = code.origin(site)
    if call.callee not in _MAKE_TENSORS or not call.positional or call.func.holder.text != code.spell("tensorflow"):
        return "", ""
    given = call.argument("dtype", 1) if call.callee in _TAKE_A_DTYPE else None
    return "tensor", (given.attr or str(code.value(given))) if given else _kind_and_dtype(code, call.positional[0])[1]


def _models(code: Code, tape: Tape) -> list[object]:
    models = (model_of(code, site) for site in code.upstream(tape.target) if tape.records(site))
    return [model for model in models if model is not None]


def _looks_ids_up(code: Code, tape: Tape) -> bool:
    models = _models(code, tape)
    return any(is_a(layer, "Embedding") for layer in [*models, *all_layers(*models)])


def _conversion(code: Code, given: _Input) -> str:
    """The statement that makes it a tensor of floats, if it is none."""
    tf, name = code.spell("tensorflow"), given.site.text
    is_narrowed = given.dtype == "float64" and any(
        attribute(model, "compute_dtype") == "float32" for model in _models(code, given.tape)
    )
    if given.is_whole or (given.kind == "array" and is_narrowed):
        return f"{name} = {tf}.cast({name}, {tf}.float32)"
    return f"{name} = {tf}.convert_to_tensor({name})" if given.kind == "array" else ""


def _mended(code: Code, given: _Input, inputs: list[_Input]) -> list[Change | None]:
    tape, conversion = given.tape, _conversion(code, given)
    if given.kind == "variable":
        return _made_of_floats(code, code.origin(given.site))
    can_be_bound = given.site.name and (tape.block.function is None or is_local(given.site.text, given.site))
    if conversion and not can_be_bound:
        return [None]
    watch = "" if given.is_watched else f"{tape.name}.watch({given.site.text})"
    if maker := _made_on_the_tape(tape, given.site):
        return [maker.follow(line) for line in (conversion, watch) if line]
    changes: list[Change | None] = [tape.body[0].precede(watch)] if watch else []
    return [tape.block.precede(conversion), *changes] if conversion and _is_outermost(given, inputs) else changes


def _is_outermost(given: _Input, inputs: list[_Input]) -> bool:
    """Nested tapes must watch one and the same tensor, so it is made before them all."""
    blocks = {other.tape.block for other in inputs if other.site.text == given.site.text}
    return blocks.isdisjoint(given.tape.block.ancestors())


def _made_of_floats(code: Code, variable: Site) -> list[Change | None]:
    tf, start = code.spell("tensorflow"), variable.argument("initial_value", 0)
    if variable.callee != "Variable" or start is None:
        return [None]
    return [*start.wrap(f"{tf}.cast(", f", {tf}.float32)"), *variable.remove_arguments("dtype")]


def _direct_calls(code: Code, tape: Tape) -> list[Change]:
    """`predict` gives a NumPy array, so watching its input would not be enough."""
    calls = [call for call in code.upstream(tape.target, "predict") if tape.records(call) and call.positional]
    return [
        call.replace(f"{call.func.holder.text}({call.positional[0].text})") for call in calls if model_of(code, call)
    ]
