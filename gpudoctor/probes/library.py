"""What the installed TensorFlow and Keras really offer: their names, their parameters, and the nearest to a slip."""

from __future__ import annotations

import difflib
import inspect
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from gpudoctor.core.objects import is_a, members_of, package_of

_PACKAGES = ("tensorflow", "keras", "tf_keras")
_NEAR = 0.6  # the likeness of a name that is worth a mention
_PLAIN = 0.75  # of one that is plainly meant
_MARGIN = 0.1  # by which that must beat the next


def is_library_module(value: object) -> bool:
    return is_a(value, "module") and module_name(value).partition(".")[0] in _PACKAGES


def is_library_object(value: object) -> bool:
    """A module, class or instance of TensorFlow or Keras, or of the user's subclass of one."""
    kind = value if is_a(value, "type") else type(value)
    return is_library_module(value) or any(package_of(base) in _PACKAGES for base in lineage(kind))


def lineage(kind: Any) -> tuple[type, ...]:
    return tuple(type.__getattribute__(kind, "__mro__"))


def module_name(module: Any) -> str:
    return str(vars(module).get("__name__", ""))


def member(module: Any, *path: str) -> Any:
    """What a library module holds at this path, or None. Keras keeps stubs that only raise, which count as absent."""
    for name in path:
        if not is_library_module(module):
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = getattr(module, name, None)
    return None if is_a(module, "type") and module.__name__ == "LegacyOptimizerWarning" else module


def look_up(dotted: str) -> Any:
    """The object at a name such as "tensorflow.keras.layers", if its package is already imported."""
    package, *path = dotted.split(".")
    # `tf.keras` may be another Keras than `keras`, but it is an empty shell until the user first touches it.
    if path[:1] == ["keras"] and not is_library_module(member(sys.modules.get(package), "keras")):
        package, *path = ["keras", "_tf_keras", *path] if "keras._tf_keras" in sys.modules else path
    return member(sys.modules.get(package), *path) if package in _PACKAGES else None


def keras_name(path: str) -> Any:
    return look_up(f"tensorflow.keras.{path}")


def runs_keras3() -> bool:
    return keras_name("ops") is not None


def public_names(value: Any) -> list[str]:
    if is_library_module(value):
        names = set(dir(value))
    else:
        is_class = is_a(value, "type")
        names = {name for kind in lineage(value if is_class else type(value)) for name in vars(kind)}
        names.update(() if is_class else members_of(value))
    return sorted(name for name in names if type(name) is str and not name.startswith("_"))


def parameters(target: Any) -> tuple[list[str], bool]:
    """The names that a function or class takes, and whether a `**kwargs` may let others through."""
    names: list[str] = []
    for function in _constructors(target) if is_a(target, "type") else [target]:
        if not is_a(function, "function"):
            return names, True
        own = inspect.signature(function).parameters.values()
        names += [
            parameter.name
            for parameter in own
            if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL) and parameter.name != "self"
        ]
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in own):
            return names, False
    return names, True


def _constructors(kind: Any) -> list[Any]:
    """Each `__init__` through which its keywords may pass, its own first."""
    return [vars(base)["__init__"] for base in lineage(kind)[:-1] if "__init__" in vars(base)]


def nearest(name: str, known: Iterable[str]) -> list[str]:
    return [other for score, other in _ranked(name, known)[:3] if score >= _NEAR]


def plainly_meant(name: str, known: Iterable[str]) -> str | None:
    """The one name that this can only be a slip for. Another number makes another thing, as in ResNet34."""
    ranked = _ranked(name, known)
    if not ranked or ranked[0][0] < _PLAIN:
        return None
    score, best = ranked[0]
    rivals = [score for score, other in ranked[1:] if _bare(other) != _bare(best)]
    stands_out = score == 1 or not rivals or score - rivals[0] >= _MARGIN
    return best if stands_out and re.findall(r"\d+", best) == re.findall(r"\d+", name) else None


def _ranked(name: str, known: Iterable[str]) -> list[tuple[float, str]]:
    """The other names with their likeness, the best first. Between equals, one that is capitalised alike wins."""
    scores = {other: _likeness(_bare(name), _bare(other)) for other in set(known) - {name}}
    order = sorted(scores, key=lambda other: (-scores[other], other[:1].isupper() != name[:1].isupper(), other))
    return [(scores[other], other) for other in order]


def _likeness(name: str, other: str) -> float:
    if name != other and len(name) > 3 and sorted(name) == sorted(other):
        return 0.97  # swapped letters
    matcher = difflib.SequenceMatcher(None, name, other)
    return matcher.ratio() if matcher.quick_ratio() >= _NEAR else 0.0


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def is_subclass(kind: object, *class_names: str) -> bool:
    return is_a(kind, "type") and any(base.__name__ in class_names for base in lineage(kind))
