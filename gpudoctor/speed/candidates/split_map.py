"""Split a map's function at its first random step, so that a cache can stand between the halves."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.stage_sites import Chain

_ALWAYS_EVALUATED = (ast.Call, ast.Tuple, ast.BinOp, ast.Dict, ast.Subscript, ast.Return, ast.Assign)


@dataclass(frozen=True)
class Halves:
    changes: list[Change]  # they define both
    first: str  # what to map before the cache
    second: str


def split(chain: Chain, call: Site, parts: int) -> Halves | None:
    """`parts` is the number of arguments that an element gives."""
    function, settings = _unwrapped(chain, call.arguments[0], parts)
    if function is None or (function.parent and isinstance(function.parent.node, ast.ClassDef)):
        return None
    assert isinstance(function.node, ast.FunctionDef | ast.Lambda)
    if function.node.args.vararg or function.node.args.kwarg or function.node.args.kwonlyargs:
        return None
    body = blocks.body_of(function) or function.results
    effects = chain.effects
    cut = next((at for at, statement in enumerate(body) if not _is_fixed(chain, statement)), None)
    if cut is None or (function.defines and not blocks.can_be_moved(body)):
        return None
    head, tail = body[:cut], body[cut:]
    elements, constants = function.parameters[:parts], function.parameters[parts:]
    stem = function.defines or "prepare"
    inner = {part: f"prepared_{number}" for number, part in enumerate(_fixed_parts(chain, tail[0]), 1)}
    if not (head or inner) or effects.reads_what_changes([*head, *inner]):
        return None
    # A plain Python value would come out of the cache as a tensor, so the second half works it out again.
    plain = [statement for statement in head if _is_plain(statement, head, elements)]
    hidden = {name for part in inner for name in part.walk(ast.Name)}
    used = {name.name for statement in tail for name in statement.walk(ast.Name) if name not in hidden}
    own = [name for name in dict.fromkeys([*blocks.stored(head), *elements]) if name not in blocks.stored(plain)]
    carried = [name for name in own if name in used and name in blocks.handed_in(tail)]
    handed = [*carried, *inner.values()]
    if not handed:
        return None
    signature = _signature(function)
    first, second = (chain.code.new_name(f"{stem}_{when}") for when in ("once", "each_epoch"))
    rest = blocks.text_of(tail, list(inner.items()))
    result = f"return {', '.join([*carried, *(part.text for part in inner)])}"
    definitions = [
        blocks.function_text(first, signature, blocks.text_of(head) if head else "", result),
        blocks.function_text(
            second,
            [*handed, *signature[parts:]],
            *(blocks.text_of([statement]) for statement in plain),
            rest if function.defines else f"return {rest}",
        ),
    ]
    changes = _defined(function, "\n\n".join(definitions))
    if function.defines:  # other code may call it too
        spread = "*" * (len(handed) > 1)
        inner_call = f"{spread}{first}({', '.join(function.parameters)})"
        both = f"{second}({', '.join([inner_call, *constants])})"
        changes.append(blocks.replaced(body, f"return {both}"))
    return Halves(changes, _bound(first, elements, settings), _bound(second, handed, settings))


def _unwrapped(chain: Chain, given: Site, parts: int) -> tuple[Site | None, list[str]]:
    """The function that does the work, and the further arguments that a lambda or a `partial` gives it."""
    inner = given.results[0] if isinstance(given.node, ast.Lambda) else given
    keywords = [f"{name}={value.text}" for name, value in inner.keywords.items()]
    if given.callee == "partial" and len(given.positional) == 1:
        return chain.effects.definition(given.positional[0]), keywords
    if not isinstance(given.node, ast.Lambda):
        return chain.effects.definition(given), []
    passes_on = inner.callee and [each.name for each in inner.positional[:parts]] == given.parameters
    extras = inner.arguments[parts:]
    function = chain.effects.definition(inner.func)
    if function and passes_on and not set(blocks.loaded(extras)) & set(given.parameters):
        return function, [*(each.text for each in inner.positional[parts:]), *keywords]
    return given, []


def _is_fixed(chain: Chain, statement: Site) -> bool:
    leaves_early = any(each.function == statement.function for each in statement.walk(ast.Return))
    return not leaves_early and chain.effects.is_repeatable([statement])


def _fixed_parts(chain: Chain, site: Site) -> list[Site]:
    """The largest calls of the user's elements in a random statement that are not random themselves."""
    if not isinstance(site.node, _ALWAYS_EVALUATED):
        return []
    if isinstance(site.node, ast.Call | ast.BinOp) and chain.effects.is_repeatable([site]):
        is_of_an_element = set(blocks.loaded([site])) & blocks.locals_of(site)
        return [site] if is_of_an_element and site.calls() else []
    children = site.arguments if site.callee else [each for each in site.walk() if each.parent == site]
    return [part for child in children for part in _fixed_parts(chain, child)]


def _is_plain(statement: Site, head: list[Site], elements: list[str]) -> bool:
    if statement.calls() and not statement.defines:
        return False
    earlier = head[: head.index(statement)]
    tensors = {*elements, *blocks.stored(each for each in earlier if not _is_plain(each, head, elements))}
    return not tensors & set(blocks.needed([statement]))


def _signature(function: Site) -> list[str]:
    assert isinstance(function.node, ast.FunctionDef | ast.Lambda)
    defaults = [function.at(default).text for default in function.node.args.defaults]
    padded = [""] * (len(function.parameters) - len(defaults)) + defaults
    return [f"{name}={text}" if text else name for name, text in zip(function.parameters, padded, strict=True)]


def _defined(function: Site, definitions: str) -> list[Change]:
    holder = blocks.statement_of(function)
    if holder.parent is None:
        return [holder.precede(definitions)]
    if getattr(holder.node, "decorator_list", None):
        holder = holder.block[0]
    return [holder.precede(definitions + "\n")]


def _bound(function: str, elements: list[str], settings: list[str]) -> str:
    listed = ", ".join(elements)
    return f"lambda {listed}: {function}({', '.join([listed, *settings])})" if settings else function
