"""What code that a sketch cannot follow may bind or change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import is_library_module
from gpudoctor.repair.flow import library
from gpudoctor.sketch import computing
from gpudoctor.source.usage import base_name, callee_of, usage_of

_HARMLESS = library.STATELESS | library.COMPUTING | library.COLLECTING | library.NETWORKS


def changes_no_argument(function: Any) -> bool:
    """A shuffle changes nothing that a model depends on."""
    name, package = computing.identity_of(function)
    is_a_layer = is_a(function, "Layer") or is_library_module(function)
    return is_a_layer or name == "shuffle" or (package in _HARMLESS and name not in library.CHANGES_FIRST_ARGUMENT)


def changed_in(node: ast.AST, keeps_models: bool, is_the_users: Callable[[str], bool]) -> Iterator[str | None]:
    """The variables whose values the code may change in place."""
    for part in ast.walk(node):
        is_stored = isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store)
        if is_stored and getattr(part, "attr", "") != "trainable":
            yield base_name(part)
    for call in calls_in(node):
        callee = callee_of(call)
        is_in_place = any(keyword.arg == "inplace" for keyword in call.keywords)
        is_a_setter = callee in library.SETTERS and not (keeps_models and callee in ("fit", "load_weights"))
        if is_in_place or is_a_setter or callee in library.CHANGING_METHODS:
            yield base_name(call.func)
        if isinstance(call.func, ast.Name) and is_the_users(callee):
            yield from map(base_name, call.args)


def bound_in(node: ast.AST) -> set[str]:
    if isinstance(node, ast.stmt):
        usage = usage_of(node)
        return usage.binds | usage.accumulates
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}


def calls_in(*nodes: ast.AST) -> list[ast.Call]:
    return [part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Call)]
