"""Look at the user's objects without running any of their code."""

from __future__ import annotations

import inspect
import sys
import types
from collections.abc import Iterable
from typing import Any, TypeVar

LIBRARIES = frozenset({"tensorflow", "tensorflow_core", "keras", "tf_keras", "numpy", "pandas", "builtins"})
_ABSENT = object()
_T = TypeVar("_T")


def loaded_tensorflow() -> Any:
    """The `tensorflow` module if the user has imported it to the end, else None. We never import it."""
    module = sys.modules.get("tensorflow")
    return module if module is not None and "__version__" in vars(module) else None


def is_top_level(frame: types.FrameType) -> bool:
    """Whether it runs a cell or a module, and not a function. Its name does not tell: IPython 7 renames it."""
    return not frame.f_code.co_flags & inspect.CO_OPTIMIZED


def package_of(kind: Any) -> str:
    """The top-level package that defines a class or a function."""
    module = kind.__module__ if type(kind) is types.FunctionType else type.__getattribute__(kind, "__module__")
    return str(module).partition(".")[0]


def is_a(value: object, *class_names: str) -> bool:
    """`isinstance` for library classes by name, so that it needs no import and consults no `__class__` hook."""
    return any(base.__name__ in class_names and package_of(base) in LIBRARIES for base in type(value).__mro__)


def attribute(value: object, name: str, default: Any = None) -> Any:
    """`getattr` that runs a property only when a library defines it, and never runs `__getattr__`."""
    member = inspect.getattr_static(value, name, _ABSENT)
    if member is _ABSENT:
        return _submodules(value).get(name, default)
    kind = type(member)
    if kind in (property, types.GetSetDescriptorType, types.MemberDescriptorType) and not issubclass(type(value), type):
        owner = next((base for base in type(value).__mro__ if name in vars(base)), None)
        if owner is None or (kind is property and package_of(owner) not in LIBRARIES):
            return default
        try:
            return member.__get__(value)
        except Exception:  # Keras' properties raise on an unbuilt model
            return default
    return member


def members_of(value: object) -> dict[str, Any]:
    """An object's own attributes."""
    own = attribute(value, "__dict__")
    return own | _submodules(value) if type(own) is dict else {}


def _submodules(value: object) -> dict[str, Any]:
    """On PyTorch, a layer keeps the layers that are assigned to it apart from its other attributes."""
    is_a_module = any(base.__name__ == "Module" and package_of(base) == "torch" for base in type(value).__mro__)
    return dict(vars(value).get("_modules", ())) if is_a_module else {}


def distinct(values: Iterable[_T]) -> list[_T]:
    """Each object once, by identity, which runs no `__eq__`."""
    return list({id(item): item for item in values}.values())
