"""The source of the methods of the user's live objects."""

from __future__ import annotations

from typing import Any

from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site


def own_method(code: Code, value: Any, name: str) -> Site | None:
    """The `def` of this name in the value's own class, if a cell defines that class."""
    return _method_in(code, type(value), name)


def method_of(code: Code, value: Any, name: str) -> Site | None:
    """As `own_method`, or else the one that it inherits from another of the user's classes."""
    return next(filter(None, (_method_in(code, kind, name) for kind in type(value).__mro__)), None)


def _method_in(code: Code, kind: type, name: str) -> Site | None:
    definition = code.binding(kind.__name__)
    return definition and definition.method(name)
