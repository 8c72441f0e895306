"""A call as it is made by each caller of the helper around it, with its arguments wherever they are written."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.source.site import Site
from gpudoctor.source.usage import Function

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code

_DEEPEST = 4


def every_call(code: Code, callee: str) -> list[Site]:
    """The calls in any cell's latest run, in the rest of the failed cell, and in the `%%writefile` modules in use."""
    history = code.history
    calls = [*code.calls_for_cell(callee), *code.calls_anywhere(callee)]
    latest = (call for call in calls if history.latest_run(call.statement.cell) is call.statement.cell)
    return list(dict.fromkeys(latest))


def _called_as(function: Site) -> str:
    """The name by which a `def` is called."""
    return function.parent.defines if function.defines == "__init__" and function.parent else function.defines


def helper_around(site: Site) -> Site | None:
    """The innermost `def` around it. A lambda counts as part of that, as does an inner `def` that is only handed on."""
    functions = (around for around in site.ancestors() if isinstance(around.node, ast.FunctionDef))
    return next((own for own in functions if own.function is None or own.function.calls(own.defines)), None)


def is_local(name: str, site: Site) -> bool:
    """Whether the name, if it stood at the site, would be a function's own variable."""
    functions = (around for around in site.ancestors() if isinstance(around.node, Function))
    return any(
        name in function.parameters or any(part.name == name and part.is_stored for part in function.walk(ast.Name))
        for function in functions
    )


def callers_of(code: Code, helper: Site) -> list[Site]:
    return [call for call in every_call(code, _called_as(helper)) if helper_around(call) != helper]


def invocations(code: Code, site: Site, depth: int = _DEEPEST) -> list[Site]:
    """The site once for each chain of calls that reaches it, and not at all in a helper that nothing calls."""
    helper = helper_around(site)
    if helper is None or not depth:
        return [site]
    callers = (caller for call in callers_of(code, helper) for caller in invocations(code, call, depth - 1))
    return [replace(site, caller=caller) for caller in callers]


def outermost(site: Site) -> Site:
    """The first call of the chain that reaches it."""
    return outermost(site.caller) if site.caller else site


def argument_of(code: Code, call: Site, keyword: str, position: int | None = None) -> Site | None:
    """A call's argument, also from `**common` if that dict is written out."""
    if argument := call.argument(keyword, position):
        return argument
    spread = call.keywords.get(None)
    if spread is None:
        return None
    if spread.name and call.caller and spread.name == _spread_parameter(call):
        return argument_of(code, call.caller, keyword)
    written = code.origin(spread)
    return argument_of(code, written, keyword) if written.callee == "dict" else written.entries.get(keyword)


def arguments_text(call: Site, texts: dict[Site, str]) -> str:
    """A call's arguments, each written as in `texts`. The call must have no `**options`."""
    named = (f"{keyword}={texts[argument]}" for keyword, argument in call.keywords.items())
    return ", ".join([*(texts[argument] for argument in call.positional), *named])


def default_of(helper: Site, parameter: str) -> Site | None:
    if not isinstance(helper.node, ast.FunctionDef):
        return None
    own = helper.node.args
    defaults = zip(reversed(own.args), reversed(own.defaults), strict=False)
    return next((helper.at(default) for name, default in defaults if name.arg == parameter), None)


def parameter_position(site: Site) -> int | None:
    """Which parameter of the helper that `site.caller` calls this is. None once the helper has bound it anew."""
    helper = helper_around(site)
    if not (helper and site.caller and site.name and site.name in helper.parameters):
        return None
    stores = (name for name in helper.walk(ast.Name) if name.is_stored and name.name == site.name)
    return None if any(store.node.lineno < site.node.lineno for store in stores) else helper.parameters.index(site.name)


def passed_for(code: Code, site: Site) -> Site:
    """For a helper's parameter, what its caller passes. Anything else stands for itself, as does a default."""
    position = parameter_position(site)
    if position is None or site.caller is None:
        return site
    argument = argument_of(code, site.caller, site.text, position)
    return passed_for(code, argument) if argument else site


def value_for_caller(code: Code, site: Site | None, default: Any = None) -> Any:
    """As `code.value`, which would take the variables of the call that is running for those of every call."""
    if site is None:
        return default
    passed = passed_for(code, site)
    if parameter_position(passed) is not None:
        passed = code.origin(passed)
    if isinstance(node := passed.node, ast.IfExp):
        test = value_for_caller(code, passed.at(node.test), default)
        if type(test) not in (bool, int):
            return default
        return value_for_caller(code, passed.at(node.body if test else node.orelse), default)
    return code.value(passed, default)


def _spread_parameter(site: Site) -> str:
    """`options` in `def make(**options)`."""
    node = site.function.node if site.function else None
    return node.args.kwarg.arg if isinstance(node, ast.FunctionDef) and node.args.kwarg else ""
