"""Fixes for variables that are made after the first call of a `tf.function`."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.graph_mode.eager import run_eagerly
from gpudoctor.causes.api.shared.definitions import in_init
from gpudoctor.causes.api.shared.reused_optimizers import traced_anew
from gpudoctor.causes.api.shared.uses import OPTIMIZERS, Uses, outermost
from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_subclass
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def late_variables(scene: Scene) -> Finding | None:
    """Find the variable, layer or optimizer that a traced function makes, or else the trace that is used again."""
    uses, code = Uses(scene), scene.code
    functions = _running_functions(code)
    traced = next((function for function in functions if function.tracing_decorators), None)
    for function in functions:
        is_in_a_trace = scene.call or (traced and functions.index(function) <= functions.index(traced))
        if not is_in_a_trace:
            continue
        if variables := function.calls("Variable", "variable"):
            return _variable_inside(scene, function, variables)
        makers = [call for call in function.calls() if is_subclass(uses.target(call), "Layer", *OPTIMIZERS)]
        if makers and _name(function) not in ("__init__", "build"):
            fix = code.fix("Make it once, outside the function", _hoisted(function, makers), grade="exact")
            headline = f"`{_name(function)}` makes a new `{makers[0].callee}`, with new variables, on every trace"
            return Finding(headline, fixes=[fix], set_in=makers[0].location)
    return _reused(uses, traced) if traced else None


def _running_functions(code: Code) -> list[Site]:
    """Those on the stack, innermost first, and then those that the failed lines call."""
    on_the_stack = dict.fromkeys(line.function for line in code.stack if line.function)
    called = filter(None, (code.definition(call.func) for call in code.running_calls))
    return [*on_the_stack, *(function for function in called if isinstance(function.node, ast.FunctionDef))]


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
    if value is None:
        return []
    if dtype is None and call.callee == "Variable":
        return [call.replace(f"{scene.code.spell('tensorflow.convert_to_tensor')}({value.text})")]
    kind = dtype.text if dtype else "'float32'"  # the default of `K.variable`
    return [call.replace(f"{scene.code.spell('tensorflow.cast')}({value.text}, {kind})")]


def _hoisted(function: Site, makers: list[Site]) -> list[Change]:
    """Move these calls before the function, or to the `__init__` of its class. Empty unless all can move."""
    calls = outermost(makers)
    if not all(_can_leave(call, function) for call in calls):
        return []
    owner = function.parent if function.parent and isinstance(function.parent.node, ast.ClassDef) else None
    prefix = "self." if owner else f"{_name(function)}_"
    names = {call: f"{prefix}{call.callee.lower()}_{number}" for number, call in enumerate(calls, 1)}
    lines = "\n".join(f"{name} = {call.text}" for call, name in names.items())
    definitions = in_init(owner, lines) if owner else [Insert(lines, before=function.statement)]
    return [*definitions, *(call.replace(name) for call, name in names.items())]


def _can_leave(call: Site, function: Site) -> bool:
    """False if it needs the function's own values, or stands in a loop that wants several objects."""
    own_names = {*function.parameters, *(part.name for part in function.walk(ast.Name) if part.is_stored)}
    is_repeated = any(isinstance(around.node, ast.For | ast.While | ast.ListComp) for around in call.ancestors())
    return not is_repeated and not any(part.name in own_names for part in call.walk(ast.Name))


def _reused(uses: Uses, traced: Site) -> Finding:
    """A new model or optimizer needs a new trace, so the function is wrapped anew wherever one is made."""
    code, name = uses.code, _name(traced)
    renew = traced_anew(code, name)
    makers = [site for site in uses.each(ast.Call) if is_subclass(uses.target(site), *OPTIMIZERS)]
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
        arguments = [(argument.text, code.value(argument)) for argument in call.positional]
        models = [text for text, value in arguments if is_a(value, "Model") and attribute(value, "built")]
        optimizers = [text for text, value in arguments if is_a(value, *OPTIMIZERS)]
        if len(models) == len(optimizers) == 1:
            lines.append(f"{optimizers[0]}.build({models[0]}.trainable_variables)")
    failed = [code.name_of(optimizer) for _, optimizer in uses.scene.involved(*OPTIMIZERS)[:1]]
    return [*(change for name in failed for change in code.rebuild(name)), Insert("\n".join(dict.fromkeys(lines)))]


def _name(function: Site) -> str:
    return function.defines or "lambda"
