"""One call to something that is not the user's own function, with its arguments."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from gpudoctor.repair.flow.values import Value


@dataclass(frozen=True)
class Call:
    node: ast.Call
    name: str
    path: str  # of a function
    receiver: Value | None  # of a method
    positional: list[Value]
    keywords: dict[str | None, Value]
    is_statement: bool = False  # its result is not used

    @property
    def package(self) -> str:
        return self.path.partition(".")[0]

    @property
    def arguments(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]

    @property
    def operands(self) -> list[Value]:
        return [self.receiver, *self.arguments] if self.receiver else self.arguments

    def literal(self, keyword: str, position: int | None = None, default: object = None) -> object:
        """An argument that is written as a constant. `...` for one that is not."""
        nodes = [given.value for given in self.node.keywords if given.arg == keyword]
        nodes += self.node.args[position : position + 1] if position is not None else []
        if not nodes:
            return default
        return nodes[0].value if isinstance(nodes[0], ast.Constant) else ...
