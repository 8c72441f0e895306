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
        return [self.block.at(it) for it in getattr(self.block.node, "body", [])]

    def is_source(self, code: Code, site: Site) -> bool:
        """Whether a gradient should flow back to this expression: a model's output, or a variable that is asked for."""
        if site.name and is_a(code.value(site), "Variable", "Tensor"):
            return (
                any(it.name == site.name for it in code.origin(self.sources).walk()) or site.name == self.sources.name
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
    calls = [it for site in code.stack for it in code.upstream(site, "gradient")] or code.calls("gradient")
    for call in calls:
        target, sources = call.argument("target", 0), call.argument("sources", 1)
        scopes = [call.function] if call.function else [site_of(it) for it in code.history.leading_to([call.statement])]
        blocks = [
            it for scope in scopes for it in scope.walk(ast.With) if call.receiver and _opens(it, call.receiver.text)
        ]
        earlier = [it for it in blocks if it.statement < call.statement or it.node.lineno <= call.node.lineno]
        if target and sources and earlier:
            return Tape(earlier[-1], call, target, sources)
    return None


def _opens(block: Site, name: str) -> bool:
    items = getattr(block.node, "items", [])
    return any(
        getattr(it.optional_vars, "id", None) == name and "GradientTape" in ast.unparse(it.context_expr) for it in items
    )


def outside_the_tape(code: Code, tape: Tape) -> Finding | None:
    """The model is called before the block, or the loss is finished after it."""
    steps = list(dict.fromkeys(filter(None, (_statement_beside(it, tape) for it in code.upstream(tape.target)))))
    values = {it: code.upstream(it.at(getattr(it.node, "value", it.node))) for it in steps}
    strays = sorted((it for it in steps if any(tape.is_source(code, part) for part in values[it])), key=_moment)
    is_inline = (
        tape.target.name is None
        and not tape.records(tape.target)
        and not isinstance(tape.target.node, ast.List | ast.Tuple)
    )
    if not strays and not is_inline:
        return None
    before = [it.text for it in strays if _moment(it) < _moment(tape.block)]
    after = [it.text for it in strays if _moment(it) > _moment(tape.block)] + [
        f"target = {tape.target.text}"
    ] * is_inline
    changes: list[Change] = [tape.target.replace("target")] if is_inline else []
    stays = any(_is_used_before(it, tape.block) for it in strays)
    changes += [removed(it) for it in strays if it.parent == tape.block.parent and not (stays and it.text in before)]
    if tape.body[0].node.lineno == tape.block.node.lineno:
        changes = []  # the block is on one line
    else:
        indent = " " * tape.body[0].node.col_offset
        changes += [tape.body[0].precede("\n".join(before))] if before else []
        end = tape.block.statement.cell.line_span(tape.block.node.lineno, tape.block.node.end_lineno or 0)[1]
        changes += (
            [Replace(tape.block.statement, end, end, "".join(f"\n{indent}{it}" for it in after), tape.block.location)]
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
    watched = {it.text for call in tape.block.calls("watch") for it in call.walk()}
    tensors = [it for it in parts if is_a(value := code.value(it), "Tensor") and not is_a(value, "Variable")]
    plain = [it for it in tensors if it.text not in watched]
    if not plain or tape.gradient.receiver is None:
        return None
    scope = next((it for it in tape.block.ancestors() if isinstance(it.node, ast.For | ast.While)), None)
    updates = [
        (it, name, step)
        for it in (scope.walk(ast.Assign) if scope else [])
        for name in plain
        if (step := _subtracted_from(it, name.text))
    ]
    if updates and all(_made_as_variable(code, name.text) for _, name, _ in updates):
        changes = [it.replace(f"{name.text}.assign_sub({step.text})") for it, name, step in updates]
        fix = code.fix(
            "Update the variables in place and run again",
            changes,
            *(code.rebuild(name.text) for _, name, _ in updates),
            consequences=["the variables start again"],
        )
        headline = f"`{updates[0][0].text}` replaces the variable with a plain tensor, which the tape does not watch"
        return Finding(headline, fixes=[fix], set_in=updates[0][0].location, probed=True)
    if not all(any(part.text == it.text and tape.records(part) for part in code.upstream(tape.target)) for it in plain):
        return None
    watch = tape.body[0].precede("\n".join(f"{tape.gradient.receiver.text}.watch({it.text})" for it in plain))
    headline = f"`{plain[0].text}` is a tensor and not a variable, so the tape does not watch it"
    return Finding(
        headline,
        fixes=[code.fix("Watch it and run again", watch, grade="exact")],
        set_in=tape.block.location,
        probed=True,
    )


def _other_model(code: Code, tape: Tape, owner: Site, model: object) -> Finding | None:
    used = {
        it.func.text: code.called(it)
        for it in code.upstream(tape.target)
        if isinstance(it.node, ast.Call) and is_a(code.called(it), "Model")
    }
    weights = {id(it) for layer in used.values() for it in weights_of(layer)}
    if (
        not used
        or any(code.value(part) is model for part in code.upstream(tape.target))  # as in `model.predict(x)`
        or any(id(it) in weights for it in weights_of(model))
        or any(it is model for it in all_layers(*used.values()))
    ):
        return None
    scope = tape.gradient.function or tape.gradient.parent or tape.gradient
    uses = [
        it.holder
        for site in [*code.stack[:1], scope]
        for it in site.walk(ast.Attribute)
        if it.attr.startswith("trainable_")
    ]
    name = next(iter(used))
    changes = (
        [it.replace(name) for it in dict.fromkeys([owner, *uses]) if it.text == owner.text] if len(used) == 1 else []
    )
    # The failed step has built its optimizer for the other model's weights.
    optimizers = (it.receiver for it in code.running_calls if it.callee in ("apply_gradients", "apply"))
    renewed = [change for it in optimizers if it for change in code.rebuild(it.name)]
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
    holder = next((it for it in site.ancestors() if isinstance(it.node, ast.stmt)), None)
    if holder is None or not isinstance(holder.node, ast.Assign | ast.AugAssign) or tape.records(site):
        return None
    makes = holder.calls("Variable", "Model", "Sequential", "Input") or tape.gradient in holder.walk()
    is_near = holder.function == tape.block.function and (
        holder.function or holder.statement.cell is tape.block.statement.cell
    )
    return holder if is_near and not makes else None


def _is_used_before(statement: Site, block: Site) -> bool:
    """Whether other code between the statement and the block needs its result, so that it must also stay."""
    bound = {it.name for it in statement.walk(ast.Name) if it.is_stored}
    scopes = [statement.parent] if statement.parent else [Site(it, block.statement) for it in block.statement.cell.body]
    between = range((statement.node.end_lineno or 0) + 1, block.node.lineno)
    return any(it.name in bound and it.node.lineno in between for scope in scopes for it in scope.walk(ast.Name))


def _moment(site: Site) -> tuple[tuple[int, ...], int]:
    return site.statement.order, site.node.lineno
