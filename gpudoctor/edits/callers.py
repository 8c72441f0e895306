"""Change what a helper does for one of its callers, and leave it as it is for the others."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.repair.imports import names_needed
from gpudoctor.scene.invocations import argument_of, callers_of, helper_around, parameter_position
from gpudoctor.source.changes import Change, Replace

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.source.site import Site

Changes = list[Change | None]  # None stands for one that cannot be written


def set_argument(code: Code, call: Site, keyword: str, text: str, position: int | None = None) -> Changes:
    """Give one call another argument, and leave the dict that it shares with other calls as it is."""
    spread = call.keywords.get(None)
    if spread is None or call.argument(keyword, position) or not argument_of(code, call, keyword):
        return [call.set_argument(keyword, text, position)]
    return [*spread.wrap("", f' | {{"{keyword}": {text}}}')]


def replace_for_caller(code: Code, site: Site, text: str, parameter: str) -> Changes:
    """Give an expression another value in its chain of calls. A helper that others call gets this new parameter."""
    position = parameter_position(site)
    if site.caller and position is not None:
        return set_for_caller(code, site.caller, site.text, text, position, _default_of(code, site))
    if not site.caller or not _serves_others(code, site):
        return [site.replace(text)]
    passed = set_for_caller(code, site.caller, parameter, text, None, site.text)
    return [_add_parameter(code, site, parameter, site.text), site.replace(parameter), *passed]


def set_for_caller(code: Code, call: Site, keyword: str, text: str, position: int | None, default: str) -> Changes:
    """As `replace_for_caller`, for an argument that the call may leave at its default."""
    if argument := call.argument(keyword, position):
        return replace_for_caller(code, argument, text, keyword)
    if not call.caller or not _serves_others(code, call):
        return set_argument(code, call, keyword, text, position)
    if argument := argument_of(code, call, keyword):
        default = argument.text
    passed = set_for_caller(code, call.caller, keyword, text, None, default)
    return [_add_parameter(code, call, keyword, default), *set_argument(code, call, keyword, keyword), *passed]


def _default_of(code: Code, parameter: Site) -> str:
    default = code.step(parameter)
    return default.text if default else ""


def _serves_others(code: Code, site: Site) -> bool:
    """Whether the helper around the site is also called with other arguments, or through one that is."""
    helper = helper_around(site)
    if helper is None or site.caller is None or not helper.parameters:
        return False
    return len({call.text for call in callers_of(code, helper)}) > 1 or _serves_others(code, site.caller)


def _add_parameter(code: Code, inside: Site, name: str, default: str) -> Change | None:
    helper = helper_around(inside)
    if helper is None or not isinstance(helper.node, ast.FunctionDef) or not default:
        return None
    own = helper.node.args
    taken = {*helper.parameters, *(use.name for use in helper.walk(ast.Name))}
    needed = set(names_needed([default])[0])
    are_bound = all(code.history.binding(used, helper.statement) for used in needed)  # a default is worked out at once
    local = {*helper.parameters, *(use.name for use in helper.walk(ast.Name) if use.is_stored)}
    if own.vararg or own.kwonlyargs or not own.args or name in taken or not are_bound or needed & local:
        return None
    end = helper.statement.cell.span((own.defaults or own.args)[-1])[1]  # type: ignore[arg-type]
    return Replace(helper.statement, end, end, f", {name}={default}", helper.location)
