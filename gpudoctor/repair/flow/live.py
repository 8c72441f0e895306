"""What the kernel's live objects add to the reading of the source."""

from __future__ import annotations

import sys
import types
from collections.abc import Iterator
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.parse.frames import Frame
from gpudoctor.probes import backends
from gpudoctor.repair.flow.library import names
from gpudoctor.repair.flow.loops import kind_of_live
from gpudoctor.repair.flow.values import Kind

_NEVER_CHANGE = names(
    "int float complex str bytes NoneType range generic dtype Index slice EagerTensor TensorShape DType History"
)
_KINDS: dict[Kind, tuple[str, ...]] = {
    "data": ("ndarray", "DataFrame", "Series"),
    "container": ("list", "dict", "set", "tuple"),
    "network": ("Layer", "Module", "Variable", "KerasVariable", "KerasTensor", "Metric"),
    "trainer": ("Optimizer", "BaseOptimizer", "OptimizerV2", "_BaseOptimizer", "Callback"),
    "fixed": ("DatasetV2", "function", "StrategyBase"),
    "random": ("Generator", "RandomState"),
}


def kind_of(live: object) -> Kind | None:
    """None for what can neither change nor hold anything that does."""
    is_plain_tuple = type(live) is tuple and len(live) < 100 and not any(map(kind_of, live))
    if is_plain_tuple or is_a(live, *_NEVER_CHANGE) or package_of(type(live)) in ("pathlib", "matplotlib", "datetime"):
        return None
    if backends.is_tensor(live):
        return "data"
    if package_of(type(live)) == "torch" and type(live).__name__ == "Generator":
        return "random"
    kinds: tuple[Kind, ...] = ("trainer", *_KINDS)  # an optimizer is a module too
    listed = next((kind for kind in kinds if is_a(live, *_KINDS[kind])), None)
    return listed or kind_of_live(live) or ("iterator" if _is_used_up_by_reading(live) else "object")


def _is_used_up_by_reading(live: object) -> bool:
    members = {name for base in type(live).__mro__ for name in vars(base)}
    return "__next__" in members and not members & {"__getitem__", "write"}


def path_of(live: Any) -> str:
    """The dotted name of a module, or of a function or class from one."""
    if issubclass(type(live), types.ModuleType):
        return str(vars(live).get("__name__", ""))
    is_callable = type(live) in (types.FunctionType, types.BuiltinFunctionType) or issubclass(type(live), type)
    module = live.__module__ if is_callable else None
    return f"{module}.{live.__name__}" if module and module != "__main__" else ""


def names_used_by(path: str) -> set[str]:
    """The names and strings in a function or class from one of the user's own files, and in those that it uses."""
    top, *parts = path.split(".")
    found: Any = sys.modules.get(top)
    for part in parts:
        found = attribute(found, part)
    all_used: set[str] = set()
    seen: set[int] = set()
    waiting = [found]
    while waiting:
        for function in _own_functions(waiting.pop()):
            if id(function) not in seen:
                seen.add(id(function))
                used = set(_names_in(function.__code__))
                all_used |= used
                waiting += [function.__globals__[name] for name in used if name in function.__globals__]
    return all_used


def _own_functions(live: Any) -> list[types.FunctionType]:
    members = [vars(live).get("__init__")] if issubclass(type(live), type) else [live]
    return [
        member
        for member in members
        if type(member) is types.FunctionType and Frame(member.__code__.co_filename).is_users
    ]


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from _names_in(constant)
        elif type(constant) is str:
            yield f"'{constant}'"
