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


@dataclass(frozen=True)
class _Cut:
    head: list[Site]  # the statements before the first random one
    tail: list[Site]
    prepared: dict[Site, str]  # the parts of that statement that are not random, with a name for each


def split(chain: Chain, call: Site, parts: int) -> Halves | None:
    """The halves of the function that `call` maps. `parts` is the number of arguments that an element gives."""
    function, settings = _unwrapped(chain, call.arguments[0], parts)
    cut = _cut(chain, function) if function and _takes_plain_arguments(function) else None
    if function is None or cut is None:
        return None
    elements, constants = function.parameters[:parts], function.parameters[parts:]
    # A plain Python value would come out of the cache as a tensor, so the second half works it out again.
    plain = [statement for statement in cut.head if _is_plain(statement, cut.head, elements)]
    carried = _carried(cut, elements, plain)
    handed = [*carried, *cut.prepared.values()]
    if not handed:
        return None
    signature, stem = _signature(function), function.defines or "prepare"
    first, second = chain.code.new_name(f"{stem}_once"), chain.code.new_name(f"{stem}_each_epoch")
    result = f"return {', '.join([*carried, *(part.text for part in cut.prepared)])}"
    rest = blocks.text_of(cut.tail, list(cut.prepared.items()))
    definitions = [
        blocks.function_text(first, signature, blocks.text_of(cut.head) if cut.head else "", result),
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
        changes.append(blocks.replaced([*cut.head, *cut.tail], f"return {both}"))
    return Halves(changes, _bound(first, elements, settings), _bound(second, handed, settings))


def _takes_plain_arguments(function: Site) -> bool:
    if function.parent and isinstance(function.parent.node, ast.ClassDef):
        return False
    assert isinstance(function.node, ast.FunctionDef | ast.Lambda)
    arguments = function.node.args
    return not (arguments.vararg or arguments.kwarg or arguments.kwonlyargs)


def _cut(chain: Chain, function: Site) -> _Cut | None:
    """None if nothing is random, or nothing that comes first can be kept."""
    body = blocks.body_of(function) or function.results
    first_random = next((at for at, statement in enumerate(body) if not _is_fixed(chain, statement)), None)
    if first_random is None or (function.defines and not blocks.can_be_moved(body)):
        return None
    head, tail = body[:first_random], body[first_random:]
    prepared = {part: f"prepared_{number}" for number, part in enumerate(_fixed_parts(chain, tail[0]), 1)}
    if not (head or prepared) or chain.effects.reads_what_changes([*head, *prepared]):
        return None
    return _Cut(head, tail, prepared)


def _carried(cut: _Cut, elements: list[str], plain: list[Site]) -> list[str]:
    """The tensors that the second half needs of the first."""
    moved = {name for part in cut.prepared for name in part.walk(ast.Name)}
    used = {name.name for statement in cut.tail for name in statement.walk(ast.Name) if name not in moved}
    wanted = (used & set(blocks.handed_in(cut.tail))) - set(blocks.stored(plain))
    return [name for name in dict.fromkeys([*blocks.stored(cut.head), *elements]) if name in wanted]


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
