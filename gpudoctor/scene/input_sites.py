"""Where the user's source declares a shape, and how to change it."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from gpudoctor.parse.phrase import Shape
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site


def input_sites(code: Code) -> list[Site]:
    """The arguments that declare the shape of one sample: `Input(shape)`, `input_shape=` and `input_dim=`."""
    sites = []
    for call in code.calls():
        if call.callee in ("Input", "InputLayer"):
            sites.append(call.argument("shape", 0) or call.argument("input_shape"))
        elif call.callee[:1].isupper() and call.callee != "Embedding" and not _is_users(code, call):
            sites.append(call.argument("input_shape") or call.argument("input_dim"))
    return [site for site in sites if site]


def declared_shape(code: Code, site: Site) -> Shape | None:
    value = code.value(site)
    sizes = (value,) if type(value) is int else value
    return tuple(sizes) if type(sizes) in (tuple, list) else None


def set_shape(code: Code, site: Site, shape: Shape, leave: Sequence[Site] = ()) -> list[tuple[Site, str]]:
    """The places to change, and their new text, so that a site gives this shape. None of `leave` is among them."""
    origin = code.origin(site)
    if type(code.value(site)) is int:
        return [(site if origin in leave else origin, str(shape[0]))] if len(shape) == 1 else []
    items = origin.items
    if origin in leave or len(items) != len(shape) or any(isinstance(item.node, ast.Starred) for item in items):
        return [(site, str(shape))]
    sources = [code.origin(item) for item in items]
    changes = []
    for item, source, size in zip(items, sources, shape, strict=True):
        # `SIZE` in `(SIZE, SIZE, 3)` can change only if both axes get one length.
        sizes_from_source = {wanted for other, wanted in zip(sources, shape, strict=True) if other == source}
        can_change_source = len(sizes_from_source) == 1 and source not in leave
        if code.value(item, ...) not in (size, None):
            changes.append((source if can_change_source else item, str(size)))
    return list(dict.fromkeys(changes))


def _is_users(code: Code, call: Site) -> bool:
    return isinstance(call.node, ast.Call) and code.definition(call.func) is not None
