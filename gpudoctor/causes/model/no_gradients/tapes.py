"""Why a `GradientTape` did not see the way from the variables to the loss."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.no_gradients.gradient_breaks import model_of
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import shorten
from gpudoctor.probes.layers import all_layers, trainable_weights_of, weights_of
from gpudoctor.repair.code import Code
from gpudoctor.repair.imports import unused_name
from gpudoctor.source.changes import Change, Insert, Replace, Rerun
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


@dataclass(frozen=True)
class Tape:
    block: Site  # the `with` statement
    gradient: Site  # the call
    target: Site
    sources: Site

    @property
    def body(self) -> list[Site]:
        return [self.block.at(node) for node in getattr(self.block.node, "body", [])]

    @property
    def name(self) -> str:
        return self.gradient.func.holder.text

    def is_source(self, code: Code, site: Site) -> bool:
        """Whether a gradient should flow back to this expression: a model's output, or a variable that is asked for."""
        if site.name and is_a(code.value(site), "Variable", "Tensor"):
            return (
                any(part.name == site.name for part in code.origin(self.sources).walk())
                or site.name == self.sources.name
            )
        return model_of(code, site) is not None and not self._is_beside_the_point(code, site)

    def _is_beside_the_point(self, code: Code, call: Site) -> bool:
        """Whether it calls a teacher or a target network: the loss also uses the model that is being trained."""
        trained = code.value(code.origin(self.sources).holder)
        if not is_a(trained, "Layer") or not any(
            model_of(code, site) is trained for site in code.upstream(self.target)
        ):
            return False
        own = {id(weight) for weight in weights_of(trained)}
        is_fed_by_it = any(model_of(code, site) is trained for site in code.upstream(call))
        return not is_fed_by_it and own.isdisjoint(map(id, weights_of(model_of(code, call))))

    def records(self, site: Site) -> bool:
        while site.caller and self.block not in site.ancestors():
            site = site.caller
        return self.block in site.ancestors()


def failing_tape(code: Code) -> Tape | None:
    calls = [call for site in code.stack for call in code.upstream(site, "gradient")] or code.calls("gradient")
    return next(iter(_tapes_of(code, calls)), None)


def tapes_behind_the_failure(code: Code) -> list[Tape]:
    """Every gradient of the blocks that go into the failed line, in order."""
    watch = code.failing_call("watch")  # which refuses an array before any gradient is asked for
    behind = [call for site in code.stack for call in code.upstream(site, "gradient")]
    reached = {tape.gradient: tape for tape in _tapes_of(code, behind)}  # these know their helper's caller
    blocks = {tape.block for tape in reached.values()}
    tapes = _tapes_of(code, code.calls_for_cell("gradient"))
    return [
        reached.get(tape.gradient, tape) for tape in tapes if tape.block in blocks or (watch and tape.records(watch))
    ]


def _tapes_of(code: Code, gradients: list[Site]) -> list[Tape]:
    tapes = []
    for call in dict.fromkeys(gradients):
        target, sources = call.argument("target", 0), call.argument("sources", 1)
        if target and sources and (block := _recording_block(code, call)):
            tapes.append(Tape(block, call, target, sources))
    return tapes


def _recording_block(code: Code, gradient: Site) -> Site | None:
    """The last `with` statement before a call to `gradient` that opens its tape."""
    if gradient.receiver is None:
        return None
    if gradient.function:
        scopes = [gradient.function]
    else:
        scopes = [site_of(statement) for statement in code.history.leading_to([gradient.statement])]
    blocks = [block for scope in scopes for block in scope.walk(ast.With) if _opens(block, gradient.receiver.text)]
    for block in reversed(blocks):
        if block.statement < gradient.statement or block.node.lineno <= gradient.node.lineno:
            return block
    return None


def _opens(block: Site, name: str) -> bool:
    items = getattr(block.node, "items", [])
    return any(
        getattr(item.optional_vars, "id", None) == name and "GradientTape" in ast.unparse(item.context_expr)
        for item in items
    )


def gave_none(scene: Scene, tape: Tape) -> bool:
    """Whether the failed line uses a gradient that is None, or an empty list of them."""
    code = scene.code
    target = tape.gradient.target
    if tape.gradient not in code.upstream(code.stack[0]):
        return False
    if target is None:
        return scene.report.has("not enough values to unpack", "Attempt to convert a value (None)")
    values = [code.value(part, ...) for part in target.walk(ast.Name)]
    return any(value is None or (type(value) is list and all(part is None for part in value)) for value in values)


def frozen_model(scene: Scene, tape: Tape) -> Finding | None:
    name = scene.code.name_of(scene.model) if len(scene.models) == 1 else None
    if name is None or not weights_of(scene.model) or trainable_weights_of(scene.model):
        return None
    fix = scene.code.fix(
        "Unfreeze the model and run again",
        Insert(f"{name}.trainable = True", before=tape.block.statement),
        Rerun(tape.block.statement),
        consequences=[f"trains every layer of `{name}`"],
    )
    return Finding(f"`{name}` is frozen: none of its weights is trainable", fixes=[fix], probed=True)


def outside_the_tape(code: Code, tape: Tape) -> Finding | None:
    """The model is called before the block, or the loss is finished after it."""
    strays = _unrecorded_statements(code, tape)
    if not strays and not _is_target_unrecorded(tape):
        return None
    first = strays[0] if strays else tape.target
    fix = code.fix("Move it inside the tape and run again", _moved_inside(code, tape, strays), grade="exact")
    headline = f"`{shorten(first.text, 80)}` runs outside the `GradientTape` block, so the tape does not record it"
    return Finding(headline, fixes=[fix], set_in=first.location)


def _unrecorded_statements(code: Code, tape: Tape) -> list[Site]:
    """The assignments outside the block on the way from the sources to the loss, in order."""
    beside = dict.fromkeys(_statement_beside(site, tape) for site in code.upstream(tape.target))
    strays = []
    for statement in filter(None, beside):
        value = statement.at(getattr(statement.node, "value", statement.node))
        makes_the_source = value.target is not None and value.target.text == tape.sources.text
        if not makes_the_source and any(tape.is_source(code, part) for part in code.upstream(value)):
            strays.append(statement)
    return sorted(strays, key=_moment)


def _is_target_unrecorded(tape: Tape) -> bool:
    """Whether the loss is worked out in the call to `gradient` itself, after the block."""
    return not isinstance(tape.target.node, ast.Name | ast.List | ast.Tuple) and not tape.records(tape.target)


def _moved_inside(code: Code, tape: Tape, strays: list[Site]) -> list[Change]:
    block = tape.block
    if tape.body[0].node.lineno == block.node.lineno:
        return []  # the block is on one line
    before = [stray.text for stray in strays if _moment(stray) < _moment(block)]
    after = [stray.text for stray in strays if _moment(stray) > _moment(block)]
    changes: list[Change] = []
    if _is_target_unrecorded(tape):
        name = _name_for_the_target(code, tape)
        after.append(f"{name} = {tape.target.text}")
        changes.append(tape.target.replace(name))
    also_stay = before if any(_is_used_before(stray, block) for stray in strays) else []
    changes += [removed(stray) for stray in strays if stray.parent == block.parent and stray.text not in also_stay]
    if before:
        changes.append(tape.body[0].precede("\n".join(before)))
    if after:
        changes.append(_appended(tape, after))
    return changes


def _name_for_the_target(code: Code, tape: Tape) -> str:
    """One that is neither a global nor a variable of the code around the tape."""
    scope = tape.block.function or site_of(tape.block.statement)
    taken = [*scope.parameters, *(name.text for name in scope.walk(ast.Name))]
    return code.new_name(unused_name("target", dict.fromkeys(taken)))


def _appended(tape: Tape, lines: list[str]) -> Change:
    """Add lines at the end of the block."""
    block, indent = tape.block, " " * tape.body[0].node.col_offset
    end = block.statement.cell.line_span(block.node.lineno, block.node.end_lineno or 0)[1]
    return Replace(block.statement, end, end, "".join(f"\n{indent}{line}" for line in lines), block.location)


def wrong_sources(code: Code, tape: Tape) -> Finding | None:
    """The gradient is asked for the weights of a model that the loss does not use."""
    origin = code.origin(tape.sources)
    if origin.attr and is_a(model := code.value(origin.holder), "Layer"):
        return _other_model(code, tape, origin.holder, model)
    return None


def _unwatched_tensors(code: Code, tape: Tape) -> list[Site]:
    watched = {part.text for call in tape.block.calls("watch") for part in call.walk()}
    sources = code.origin(tape.sources).items or [tape.sources]
    return [source for source in sources if _is_a_plain_tensor(code.value(source)) and source.text not in watched]


def _is_a_plain_tensor(value: object) -> bool:
    return is_a(value, "Tensor") and not is_a(value, "Variable")


def replaced_variables(code: Code, tape: Tape) -> Finding | None:
    """`w = w - step` in the loop has turned a variable into a tensor."""
    loop = next((around for around in tape.block.ancestors() if isinstance(around.node, ast.For | ast.While)), None)
    if loop is None:
        return None
    tensors = _unwatched_tensors(code, tape)
    updates = [
        (assignment, tensor.text, step)
        for assignment in loop.walk(ast.Assign)
        for tensor in tensors
        if (step := _subtracted_from(assignment, tensor.text))
    ]
    if not updates or not all(_made_as_variable(code, name) for _, name, _ in updates):
        return None
    fix = code.fix(
        "Update the variables in place and run again",
        [assignment.replace(f"{name}.assign_sub({step.text})") for assignment, name, step in updates],
        *(code.rebuild(name) for _, name, _ in updates),
        consequences=["the variables start again"],
    )
    first = updates[0][0]
    headline = f"`{first.text}` replaces the variable with a plain tensor, which the tape does not watch"
    return Finding(headline, fixes=[fix], set_in=first.location, probed=True)


def _other_model(code: Code, tape: Tape, owner: Site, model: object) -> Finding | None:
    """The gradient is asked for the weights of `model`, written as `owner`, which has no part in the loss."""
    behind_the_loss = code.upstream(tape.target)
    called = {site.func.text: code.called(site) for site in behind_the_loss if is_a(code.called(site), "Model")}
    if not called or _is_part_of(model, list(called.values())):
        return None
    if any(code.value(site) is model for site in behind_the_loss):  # as in `model.predict(x)`
        return None
    name = next(iter(called))
    fix = _train_instead(code, tape, owner, name) if len(called) == 1 else None
    headline = f"The gradient is taken for the weights of `{owner.text}`, but the loss comes from `{name}`"
    return Finding(headline, fixes=[fix], set_in=owner.location, probed=True)


def _is_part_of(model: object, others: list[object]) -> bool:
    """Whether it is one of their layers, or shares a weight with them."""
    their_weights = {id(weight) for other in others for weight in weights_of(other)}
    shares_a_weight = any(id(weight) in their_weights for weight in weights_of(model))
    return shares_a_weight or any(layer is model for layer in all_layers(*others))


def _train_instead(code: Code, tape: Tape, owner: Site, name: str) -> Fix | None:
    scope = tape.gradient.function or tape.gradient.parent or tape.gradient
    attributes = (part for site in [*code.stack[:1], scope] for part in site.walk(ast.Attribute))
    uses = [part.holder for part in attributes if part.attr.startswith("trainable_")]
    changes = [site.replace(name) for site in dict.fromkeys([owner, *uses]) if site.text == owner.text]
    # The failed step has built its optimizer for the other model's weights.
    for call in code.running_calls:
        if call.callee in ("apply_gradients", "apply") and call.receiver:
            changes += code.rebuild(call.receiver.name)
    consequences = [f"updates `{name}`, not `{owner.text}`"]
    return code.fix(f"Train `{name}`", changes, Rerun(tape.block.statement), consequences=consequences)


def _subtracted_from(statement: Site, name: str) -> Site | None:
    """`step` in `name = name - step`."""
    node = statement.node
    if not (isinstance(node, ast.Assign) and isinstance(node.value, ast.BinOp) and isinstance(node.value.op, ast.Sub)):
        return None
    is_an_update = statement.at(node.targets[0]).text == statement.at(node.value.left).text == name
    return statement.at(node.value.right) if is_an_update else None


def _made_as_variable(code: Code, name: str) -> bool:
    binding = code.binding(name)
    return bool(binding and binding.calls("Variable"))


def _statement_beside(site: Site, tape: Tape) -> Site | None:
    """The assignment that holds a site, if it stands outside the tape but in the same function."""
    holder = next((around for around in site.ancestors() if isinstance(around.node, ast.stmt)), None)
    if holder is None or not isinstance(holder.node, ast.Assign | ast.AugAssign) or tape.records(site):
        return None
    makes = holder.calls("Variable", "Model", "Sequential", "Input") or tape.gradient in holder.walk()
    is_near = holder.function == tape.block.function and (
        holder.function or holder.statement.cell is tape.block.statement.cell
    )
    return holder if is_near and not makes else None


def _is_used_before(statement: Site, block: Site) -> bool:
    """Whether other code between the statement and the block needs its result, so that it must also stay."""
    bound = {part.name for part in statement.walk(ast.Name) if part.is_stored}
    scopes = (
        [statement.parent] if statement.parent else [Site(node, block.statement) for node in block.statement.cell.body]
    )
    between = range((statement.node.end_lineno or 0) + 1, block.node.lineno)
    return any(part.name in bound and part.node.lineno in between for scope in scopes for part in scope.walk(ast.Name))


def _moment(site: Site) -> tuple[tuple[int, ...], int]:
    return site.statement.order, site.node.lineno
