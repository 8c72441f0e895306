"""Fit generated code to the user's names: spell modules as they do, import the rest, and take no name of theirs."""

from __future__ import annotations

import ast
import copy
import sys
from collections.abc import Iterable, Mapping
from itertools import chain, count

from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.probes import backends
from gpudoctor.source.cell import Cell
from gpudoctor.source.changes import Unwritable
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import root_of, usage_of

_USUAL_NAMES = {"tensorflow": "tf", "numpy": "np", "pandas": "pd"}
_IMPORTS = {
    **{name: f"import {module} as {name}" for module, name in _USUAL_NAMES.items()},
    **{
        name: f"import {name}"
        for name in ("gc", "glob", "jax", "keras", "math", "os", "pathlib", "shutil", "struct", "torch", "wave")
    },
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


def names_needed(pieces: Iterable[str]) -> tuple[set[str], set[str]]:
    """The names that some code takes from outside, and those that it binds."""
    needed: set[str] = set()
    deferred: set[str] = set()
    bound: set[str] = set()
    for usage in (usage_of(node) for piece in pieces for node in Cell(0, piece).body):
        needed |= set(map(root_of, usage.reads)) - bound
        deferred |= set(map(root_of, usage.deferred_reads))
        bound |= usage.binds
    return needed | (deferred - bound), bound


def missing_imports(code: str, namespace: Mapping[str, object]) -> str:
    needed = names_needed([code])[0]
    return "\n".join(_import_line(name) for name in _IMPORTS if name in needed and name not in namespace)


def import_of(name: str, statement: Statement, history: History, namespace: Mapping[str, object]) -> str:
    """The import that a name needs if it is to be used at this statement. Empty if it needs none."""
    binders = [other for other in history.writers(name) if name in other.usage.binds]
    if history.binding(name, statement):
        return ""
    for binder in binders:
        if isinstance(binder.node, ast.Import | ast.ImportFrom):
            return _import_of_only(name, binder.node)
    if binders and (statement.cell.written_file or not statement.is_definition):
        raise Unwritable(f"`{name}` is made only further down the notebook")
    is_free = name not in namespace or is_a(namespace[name], "module") or statement.cell.written_file
    return _import_line(name) if is_free else ""


def _import_of_only(name: str, node: ast.Import | ast.ImportFrom) -> str:
    """The user's own import from further down, without its other names."""
    narrowed = copy.copy(node)
    narrowed.names = [alias for alias in node.names if root_of(alias.asname or alias.name) == name]
    return ast.unparse(narrowed)


def _import_line(name: str) -> str:
    """TensorFlow's `keras` is the one that it runs, which may be Keras 2. With another back end it may be absent."""
    is_tensorflows = name == "keras" and backends.active().runs_tensorflow_ops
    return "from tensorflow import keras" if is_tensorflows else _IMPORTS.get(name, "")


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
