"""Why a `GradientTape` did not see the way from the variables to the loss."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.no_gradients.gradient_breaks import model_of
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import shorten
from gpudoctor.probes.layers import all_layers, weights_of
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Replace, Rerun
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site, site_of


@dataclass(frozen=True)
class Tape:
    block: Site  # the `with` statement
    gradient: Site  # the call
    target: Site
    sources: Site

    @property
    def body(self) -> list[Site]:
        return [self.block.at(node) for node in getattr(self.block.node, "body", [])]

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
            model_of(code, each) is trained for each in code.upstream(self.target)
        ):
            return False
        own = {id(weight) for weight in weights_of(trained)}
        is_fed_by_it = any(model_of(code, each) is trained for each in code.upstream(call))
        return not is_fed_by_it and own.isdisjoint(map(id, weights_of(model_of(code, call))))

    def records(self, site: Site) -> bool:
        while site.caller and self.block not in site.ancestors():
            site = site.caller
        return self.block in site.ancestors()


def failing_tape(code: Code) -> Tape | None:
    calls = [call for site in code.stack for call in code.upstream(site, "gradient")] or code.calls("gradient")
    for call in calls:
        target, sources = call.argument("target", 0), call.argument("sources", 1)
        scopes = (
            [call.function]
            if call.function
            else [site_of(statement) for statement in code.history.leading_to([call.statement])]
        )
        blocks = [
            part
            for scope in scopes
            for part in scope.walk(ast.With)
            if call.receiver and _opens(part, call.receiver.text)
        ]
        earlier = [
            block for block in blocks if block.statement < call.statement or block.node.lineno <= call.node.lineno
        ]
        if target and sources and earlier:
            return Tape(earlier[-1], call, target, sources)
    return None


def _opens(block: Site, name: str) -> bool:
    items = getattr(block.node, "items", [])
    return any(
        getattr(item.optional_vars, "id", None) == name and "GradientTape" in ast.unparse(item.context_expr)
        for item in items
    )


def outside_the_tape(code: Code, tape: Tape) -> Finding | None:
    """The model is called before the block, or the loss is finished after it."""
    steps = list(dict.fromkeys(filter(None, (_statement_beside(site, tape) for site in code.upstream(tape.target)))))
    values = {step: code.upstream(step.at(getattr(step.node, "value", step.node))) for step in steps}
    strays = sorted((step for step in steps if any(tape.is_source(code, part) for part in values[step])), key=_moment)
    is_inline = (
        tape.target.name is None
        and not tape.records(tape.target)
        and not isinstance(tape.target.node, ast.List | ast.Tuple)
    )
    if not strays and not is_inline:
        return None
    before = [stray.text for stray in strays if _moment(stray) < _moment(tape.block)]
    after = [stray.text for stray in strays if _moment(stray) > _moment(tape.block)] + [
        f"target = {tape.target.text}"
    ] * is_inline
    changes: list[Change] = [tape.target.replace("target")] if is_inline else []
    stays = any(_is_used_before(stray, tape.block) for stray in strays)
    changes += [
        removed(stray) for stray in strays if stray.parent == tape.block.parent and not (stays and stray.text in before)
    ]
    if tape.body[0].node.lineno == tape.block.node.lineno:
        changes = []  # the block is on one line
    else:
        indent = " " * tape.body[0].node.col_offset
        changes += [tape.body[0].precede("\n".join(before))] if before else []
        end = tape.block.statement.cell.line_span(tape.block.node.lineno, tape.block.node.end_lineno or 0)[1]
        changes += (
            [
                Replace(
                    tape.block.statement, end, end, "".join(f"\n{indent}{line}" for line in after), tape.block.location
                )
            ]
            if after
            else []
        )
    first = strays[0] if strays else tape.target
    headline = f"`{shorten(first.text, 80)}` runs outside the `GradientTape` block, so the tape does not record it"
    return Finding(
        headline,
        fixes=[code.fix("Move it inside the tape and run again", changes, grade="exact")],
        set_in=first.location,
    )


def wrong_sources(code: Code, tape: Tape) -> Finding | None:
    """The gradient is asked for something that the tape does not watch, or that the loss does not use."""
    origin = code.origin(tape.sources)
    owner = origin.holder if isinstance(origin.node, ast.Attribute) else None
    if owner and is_a(model := code.value(owner), "Layer"):
        return _other_model(code, tape, owner, model)
    parts = origin.items or [tape.sources]
    watched = {part.text for call in tape.block.calls("watch") for part in call.walk()}
    tensors = [part for part in parts if is_a(value := code.value(part), "Tensor") and not is_a(value, "Variable")]
    plain = [tensor for tensor in tensors if tensor.text not in watched]
    if not plain or tape.gradient.receiver is None:
        return None
    scope = next((around for around in tape.block.ancestors() if isinstance(around.node, ast.For | ast.While)), None)
    updates = [
        (part, name, step)
        for part in (scope.walk(ast.Assign) if scope else [])
        for name in plain
        if (step := _subtracted_from(part, name.text))
    ]
    if updates and all(_made_as_variable(code, name.text) for _, name, _ in updates):
        changes = [site.replace(f"{name.text}.assign_sub({step.text})") for site, name, step in updates]
        fix = code.fix(
            "Update the variables in place and run again",
            changes,
            *(code.rebuild(name.text) for _, name, _ in updates),
            consequences=["the variables start again"],
        )
        headline = f"`{updates[0][0].text}` replaces the variable with a plain tensor, which the tape does not watch"
        return Finding(headline, fixes=[fix], set_in=updates[0][0].location, probed=True)
    if not all(
        any(part.text == site.text and tape.records(part) for part in code.upstream(tape.target)) for site in plain
    ):
        return None
    watch = tape.body[0].precede("\n".join(f"{tape.gradient.receiver.text}.watch({site.text})" for site in plain))
    headline = f"`{plain[0].text}` is a tensor and not a variable, so the tape does not watch it"
    return Finding(
        headline,
        fixes=[code.fix("Watch it and run again", watch, grade="exact")],
        set_in=tape.block.location,
        probed=True,
    )


def _other_model(code: Code, tape: Tape, owner: Site, model: object) -> Finding | None:
    used = {
        site.func.text: code.called(site)
        for site in code.upstream(tape.target)
        if isinstance(site.node, ast.Call) and is_a(code.called(site), "Model")
    }
    weights = {id(weight) for layer in used.values() for weight in weights_of(layer)}
    if (
        not used
        or any(code.value(part) is model for part in code.upstream(tape.target))  # as in `model.predict(x)`
        or any(id(weight) in weights for weight in weights_of(model))
        or any(layer is model for layer in all_layers(*used.values()))
    ):
        return None
    scope = tape.gradient.function or tape.gradient.parent or tape.gradient
    uses = [
        part.holder
        for site in [*code.stack[:1], scope]
        for part in site.walk(ast.Attribute)
        if part.attr.startswith("trainable_")
    ]
    name = next(iter(used))
    changes = (
        [site.replace(name) for site in dict.fromkeys([owner, *uses]) if site.text == owner.text]
        if len(used) == 1
        else []
    )
    # The failed step has built its optimizer for the other model's weights.
    optimizers = (call.receiver for call in code.running_calls if call.callee in ("apply_gradients", "apply"))
    renewed = [change for optimizer in optimizers if optimizer for change in code.rebuild(optimizer.name)]
    headline = f"The gradient is taken for the weights of `{owner.text}`, but the loss comes from `{name}`"
    return Finding(
        headline,
        fixes=[
            code.fix(
                f"Train `{name}`",
                changes and [*changes, *renewed, Rerun(tape.block.statement)],
                consequences=[f"updates `{name}`, not `{owner.text}`"],
            )
        ],
        set_in=owner.location,
        probed=True,
    )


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
