"""The variables as the code would leave them. A live object is never changed: it gets a twin, or becomes unknown."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from gpudoctor.core.objects import LIBRARIES, attribute, is_a, package_of
from gpudoctor.sketch.computing import copy_of, is_a_tool
from gpudoctor.sketch.values import UNKNOWN, Helper, OpaqueModel, Scope, Shaped, Unknown

_CHANGEABLE = ("list", "dict", "set", "ndarray", "DataFrame", "Series", "Model")


class Memory:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.live = namespace
        self._globals: dict[str, Any] = {}
        self._twins: dict[int, tuple[Any, Any]] = {}  # by the id of an object: it, and what it has become
        self._copies: set[int] = set()

    def read(self, name: str, scope: Scope | None) -> Any:
        """Raises `KeyError` if nothing binds the name."""
        while scope and name not in scope.global_names:
            if name in scope.variables:
                return self.current(scope.variables[name])
            scope = scope.outer
        holder = next((held for held in (self._globals, self.live) if name in held), vars(builtins))
        return self.current(holder[name])

    def bind(self, name: str, value: Any, scope: Scope | None) -> None:
        (scope.variables if scope and name not in scope.global_names else self._globals)[name] = value

    def restore(self, name: str) -> None:
        """Give a name its live value back."""
        self._globals.pop(name, None)

    def current(self, value: Any) -> Any:
        while id(value) in self._twins:
            value = self._twins[id(value)][1]
        return value

    def become(self, value: Any, twin: Any) -> None:
        if twin is not value and value is not UNKNOWN:
            self._twins[id(value)] = value, twin

    def changeable(self, value: Any) -> Any:
        """A copy that every alias sees from now on."""
        if id(value) in self._copies or value is UNKNOWN:
            return value
        twin = _plain_twin(value) if holds_settings(value) else copy_of(value)
        self.become(value, twin)
        self._copies.add(id(twin))
        return twin

    def lose(self, value: Any) -> None:
        """Code that cannot be read may have changed it."""
        if is_a(value, *_CHANGEABLE) or is_a_tool(value) or holds_settings(value):
            self.become(value, UNKNOWN)

    def known(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        values = ((name, self.current(value)) for name, value in variables.items())
        return {name: value for name, value in values if type(value) not in (Unknown, OpaqueModel, Shaped)}

    def namespace(self) -> dict[str, Any]:
        """The globals that are known. A helper's name keeps its live function."""
        bound = {name: value for name, value in self._globals.items() if type(value) is not Helper}
        return self.known({**self.live, **bound})


def holds_settings(value: Any) -> bool:
    """Such as `class CFG`, or an instance of a class of the user's that builds on no library's."""
    kind = value if type(value) is type else type(value)
    is_the_users = package_of(kind) == "__main__" and all(
        base is object or package_of(base) not in LIBRARIES for base in kind.__mro__
    )
    return is_the_users or type(value) is SimpleNamespace or kind.__name__ == "Namespace"


def _plain_twin(settings: Any) -> SimpleNamespace:
    is_a_class = type(settings) is type
    holders = [vars(kind) for kind in reversed((settings if is_a_class else type(settings)).__mro__)]
    holders += [] if is_a_class else [attribute(settings, "__dict__", {})]
    fields = {name: value for holder in holders for name, value in holder.items() if not name.startswith("__")}
    methods = ("function", "property", "classmethod", "staticmethod")
    return SimpleNamespace(**{name: value for name, value in fields.items() if not is_a(value, *methods)})
