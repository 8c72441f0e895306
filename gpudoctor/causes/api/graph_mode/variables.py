"""Fixes for variables that are made after the first call of a `tf.function`."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.graph_mode.eager import run_eagerly
from gpudoctor.causes.api.shared.reused_optimizers import traced_anew
from gpudoctor.causes.api.shared.subclasses import in_init
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_subclass
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def late_variables(scene: Scene) -> Finding | None:
    uses, code = Uses(scene), scene.code
    functions = list(dict.fromkeys(site.function for site in code.stack if site.function))
    functions += [found for call in code.running_calls if (found := _called(uses, call))]
    traced = next((function for function in functions if function.tracing_decorators), None)
    inside = [
        function
        for function in functions
        if scene.call or (traced and functions.index(function) <= functions.index(traced))
    ]
    for function in inside:
        if variables := function.calls("Variable", "variable"):
            return _variable_inside(scene, function, variables)
        makers = [
            call for call in function.calls() if is_subclass(uses.target(call), "Layer", "Optimizer", "BaseOptimizer")
        ]
        if makers and _name(function) not in ("__init__", "build"):
            fix = code.fix("Make it once, outside the function", _hoisted(uses, function, makers), grade="exact")
            headline = f"`{_name(function)}` makes a new `{makers[0].callee}`, with new variables, on every trace"
            return Finding(headline, fixes=[fix], set_in=makers[0].location)
    return _reused(uses, traced) if traced else None


def _called(uses: Uses, call: Site) -> Site | None:
    found = uses.code.definition(call.func)
    return found if found and isinstance(found.node, ast.FunctionDef) else None


def _variable_inside(scene: Scene, function: Site, variables: list[Site]) -> Finding:
    code = scene.code
    if re.search(r"\.(?:assign\w*|scatter\w*|gradient|apply_gradients)\(", function.text):
        fix = run_eagerly(scene)
    else:
        plain = [change for variable in variables for change in _as_a_tensor(scene, variable)]
        fix = code.fix("Use a plain tensor, since nothing updates it", plain) if _name(function) != "call" else None
    headline = f"`{_name(function)}` makes a new variable each time it is traced, and may do so only once"
    return Finding(headline, [f"`{variables[0].text}` is inside it."], [fix], set_in=variables[0].location)


def _as_a_tensor(scene: Scene, call: Site) -> list[Change]:
    value, dtype = call.argument("initial_value", 0) or call.argument("value"), call.argument("dtype")
    kind = dtype.text if dtype else "'float32'" if call.callee == "variable" else None
    function = scene.code.spell("tensorflow.cast" if kind else "tensorflow.convert_to_tensor")
    return [call.replace(f"{function}({value.text}{f', {kind}' if kind else ''})")] if value else []


def _hoisted(uses: Uses, function: Site, makers: list[Site]) -> list[Change]:
    """Empty if one of them needs the function's own values, or stands in a loop that wants several."""
    own = {part.name for part in function.walk(ast.Name) if part.is_stored}
    own |= set(function.parameters)
    outermost = [maker for maker in makers if not any(up in makers for up in maker.ancestors())]
    repeated = any(
        isinstance(up.node, ast.For | ast.While | ast.ListComp) for site in outermost for up in site.ancestors()
    )
    if repeated or any(part.name in own for site in outermost for part in site.walk(ast.Name)):
        return []
    is_method = function.parent is not None and isinstance(function.parent.node, ast.ClassDef)
    prefix = "self." if is_method else f"{_name(function)}_"
    made = {site: f"{prefix}{site.callee.lower()}_{number}" for number, site in enumerate(outermost, 1)}
    lines = "\n".join(f"{name} = {site.text}" for site, name in made.items())
    changes = [site.replace(name) for site, name in made.items()]
    if not is_method or function.parent is None:
        return [Insert(lines, before=function.statement), *changes]
    return [*in_init(function.parent, lines), *changes]


def _reused(uses: Uses, traced: Site) -> Finding:
    """A new model or optimizer needs a new trace, so the function is wrapped anew wherever one is made."""
    code, name = uses.code, _name(traced)
    renew = traced_anew(code, name)
    makers = [site for site in uses.each(ast.Call) if is_subclass(uses.target(site), "Optimizer", "BaseOptimizer")]
    nested = [maker for maker in makers if maker.function or hasattr(maker.statement.node, "body")]
    changes: list[Change | None] = [
        site.precede(f"global {name}\n{renew}" if site.function else renew) for site in nested[:1]
    ]
    return Finding(
        f"`{name}` is already traced, so it cannot make the variables of a new model or optimizer",
        ["An optimizer makes its variables on its first step, and an unbuilt model on its first call."],
        [code.fix(f"Trace `{name}` anew for each model", changes or _afresh(uses, name, renew), grade="exact")],
        set_in=traced.location,
    )


def _afresh(uses: Uses, function: str, renew: str) -> list[Change | None]:
    """The failed trace left its optimizer half built. Optimizers that share the function are built before it runs."""
    code, lines = uses.code, [renew]
    for call in uses.calls(function):
        given = [(argument.text, code.value(argument)) for argument in call.positional]
        models = [text for text, value in given if is_a(value, "Model") and attribute(value, "built")]
        optimizers = [text for text, value in given if is_a(value, "Optimizer", "BaseOptimizer")]
        if len(models) == len(optimizers) == 1:
            lines.append(f"{optimizers[0]}.build({models[0]}.trainable_variables)")
    failed = [code.name_of(optimizer) for _, optimizer in uses.scene.involved("Optimizer", "BaseOptimizer")[:1]]
    return [*(change for name in failed for change in code.rebuild(name)), Insert("\n".join(dict.fromkeys(lines)))]


def _name(function: Site) -> str:
    return function.defines or "lambda"
