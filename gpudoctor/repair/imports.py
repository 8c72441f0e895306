"""Fit generated code to the user's names: spell modules as they do, import the rest, and take no name of theirs."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from itertools import chain, count

from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.source.cell import Cell
from gpudoctor.source.usage import root_of, usage_of

_USUAL_NAMES = {"tensorflow": "tf", "numpy": "np", "pandas": "pd"}
_IMPORTS = {
    **{name: f"import {module} as {name}" for module, name in _USUAL_NAMES.items()},
    **{name: f"import {name}" for name in ("gc", "glob", "math", "os", "pathlib", "shutil", "struct", "wave")},
    "keras": "from tensorflow import keras",
}


def spell(dotted: str, namespace: Mapping[str, object]) -> str:
    """ "keras.layers.Dense" → "Dense", "layers.Dense" or "tf.keras.layers.Dense", whichever the user can say."""
    parts = dotted.split(".")
    roots = [parts[:1], ["tensorflow", "keras"]] if parts[0] == "keras" else [parts[:1]]
    spellings: list[list[str]] = []
    for root in roots:
        path = [*root, *parts[1:]]
        target: object = sys.modules.get(path[0])
        for depth in range(1, len(path) + 1):
            if target is None:
                break
            public = (name for name, value in namespace.items() if value is target and not name.startswith("_"))
            spellings += [[name, *path[depth:]] for name in public]
            target = getattr(target, path[depth], None) if depth < len(path) else None
    usual = [_USUAL_NAMES.get(parts[0], parts[0]), *parts[1:]]
    shortest: list[str] = min(spellings or [usual], key=len)
    return ".".join(shortest)


def missing_imports(code: str, namespace: Mapping[str, object]) -> str:
    bound: set[str] = set()
    read: set[str] = set()
    for usage in map(usage_of, Cell(0, code).body):
        bound |= usage.binds
        read |= {root_of(key) for key in usage.reads | usage.deferred_reads}
    return "\n".join(line for name, line in _IMPORTS.items() if name in read - bound and name not in namespace)


def unused_name(wanted: str, namespace: Mapping[str, object]) -> str:
    return next(name for name in chain([wanted], (f"{wanted}_{n}" for n in count(2))) if name not in namespace)


def overwritten(code: str, namespace: Mapping[str, object]) -> list[str]:
    """The consequence, if new code gives a value of its own to a variable that the user has."""
    read: set[str] = set()
    taken: dict[str, None] = {}
    for usage in map(usage_of, Cell(0, code).body):
        read |= set(map(root_of, usage.reads))
        taken |= dict.fromkeys(sorted(usage.binds - read))
    clashes = [name for name in taken if name in namespace and name != "_" and not is_a(namespace[name], "module")]
    return [f"gives {names(clashes)} a new value"] if clashes else []
