"""The user's own `PyDataset` and `Sequence` objects, with the tables that they hold."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import LIBRARIES, distinct, is_a, package_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def batch_sources(scene: Scene) -> list[Any]:
    """Those that the failed code reads, then those that the rest of its cell will."""
    passed = [scene.call.x, scene.call.arguments.get("validation_data")] if scene.call else []
    values = [*passed, *(value for _, value in scene.involved("PyDataset", "Sequence")), *used_later(scene)]
    sources = (value for value in values if is_a(value, "PyDataset", "Sequence"))
    return distinct(source for source in sources if package_of(type(source)) not in LIBRARIES)


def used_later(scene: Scene) -> list[Any]:
    """The values of the variables that the rest of the failed cell reads, and does not make itself."""
    history, later = scene.code.history, scene.code.unfinished[1:]
    read = {name for statement in later for name in history.reach(statement).names}
    bound = {name for statement in later for name in statement.usage.binds}
    return [scene.namespace.get(name) for name in sorted(read - bound)]


def class_around(site: Site) -> Site | None:
    """The class in whose method the site stands, or from whose method it is reached."""
    own = next((around for around in site.ancestors() if isinstance(around.node, ast.ClassDef)), None)
    return own or (class_around(site.caller) if site.caller else None)


def is_made_by(source: Any, kind: Site) -> bool:
    return any(base.__name__ == kind.defines for base in type(source).__mro__)
