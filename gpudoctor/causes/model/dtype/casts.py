"""Work out which of the user's expressions to cast, so that their ops get one dtype."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.objects import is_a
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.dtypes import FRACTION, TENSORS, Dtypes, operands_of
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

# A cast goes towards the end of this list. Keras computes in float32, so float64 comes before it.
_PREFERENCE = (
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "bfloat16",
    "float16",
    "float64",
    "float32",
)


@dataclass(frozen=True)
class Clash:
    operation: Site
    odd: Site  # the operand to cast
    other: Site | None  # the operand that it meets


def odd_and_target(one: str, other: str) -> tuple[str, str] | None:
    if one == other or not {one, other} <= set(_PREFERENCE):
        return None
    odd, target = sorted((one, other), key=_PREFERENCE.index)
    return odd, target


class Casts:
    """Follows the failed block from the failed statement on, since its later lines would fail the same way."""

    def __init__(self, scene: Scene, odd: str, target: str) -> None:
        self._scene, self.odd, self.target = scene, odd, target
        self.dtypes = Dtypes(scene)
        self.clashes: list[Clash] = []
        self._visited: Site | None = None

    def find(self, statement: Site, odd_position: int | None) -> None:
        """`odd_position` is what the message says of the operands, for when their dtypes cannot be worked out."""
        self._visit(statement)
        if not self.clashes:
            self._guess(statement, odd_position)
        self.follow(statement)

    def follow(self, statement: Site) -> None:
        if statement is not self._visited:
            self._assume(statement)
        for later in _following(statement) if self.clashes else []:
            self._visit(later)

    def rewind(self, statement: Site) -> None:
        """TensorFlow may multiply by a boolean without an error and give a boolean, so the fault starts earlier."""
        leading_up = self._scene.code.history.leading_to([statement.statement])
        scopes = (
            [statement.function]
            if statement.function
            else [site_of(statement) for statement in leading_up if not statement.is_definition]
        )
        earlier = [part for scope in scopes for part in scope.walk(ast.stmt) if _ends_before(part, statement)]
        for earlier_or_this in [*earlier, statement]:
            # `loss *= mask` has overwritten its own operand, whose value no longer shows that it was a number.
            stored = {
                part.name
                for part in head_of(earlier_or_this, ast.Name)
                if part.is_stored and earlier_or_this != statement
            }
            products = [
                part for part in _operations(earlier_or_this) if isinstance(getattr(part.node, "op", None), ast.Mult)
            ]
            lost = {name for part in products for own in operands_of(part) if (name := own.name) and name in stored}
            lost -= self.dtypes.assumed.keys()
            self.dtypes.assumed.update(dict.fromkeys(lost, self.target))
            self._visit(earlier_or_this)
            # It has run, so the live value says more than a dtype that could not be worked out.
            self.dtypes.assumed = {name: own for name, own in self.dtypes.assumed.items() if own and name not in lost}

    def add(self, clash: Clash, descend: bool = True) -> None:
        self.clashes.append(clash)
        self.dtypes.cast.update(dict.fromkeys(self._leaves(clash.odd) if descend else [clash.odd], self.target))

    def changes(self) -> list[Change]:
        tf, sites = self._scene.code.spell("tensorflow"), list(self.dtypes.cast)
        before, after = f"{tf}.cast(", f", {tf}.{self.target})"
        changes = []
        for name, uses in Counter(site.name for site in sites).items():
            named = [site for site in sites if site.name == name]
            if name and (self._is_only_cast(named) if uses > 1 else named[0].is_stored):
                changes.append(named[0].precede(f"{name} = {before}{name}{after}"))
            else:
                changes += [change for site in named for change in site.wrap(before, after)]
        return [*changes, *(change for site in self._in_sibling_functions() for change in site.wrap(before, after))]

    def _in_sibling_functions(self) -> Iterator[Site]:
        """A metric with the same parameters as the loss gets the same labels, and would fail next."""
        code, first = self._scene.code, self.clashes[0].odd
        failed = first.function
        if failed is None or first.name not in failed.parameters[:2] or len(failed.parameters) < 2:
            return
        for function in still_to_run(code, ast.FunctionDef):
            if function == failed or function.parameters[:2] != failed.parameters[:2]:
                continue
            if any(name.is_stored and name.name == first.name for name in function.walk(ast.Name)):
                continue
            for operands in map(operands_of, function.walk()):
                own = [operand for operand in operands if operand.name == first.name]
                others = [
                    part for operand in operands if operand not in own for part in _within(code, operand, function)
                ]
                uses_predictions = any(
                    part.name in failed.parameters[:2] and part.name != first.name for part in others
                )
                if uses_predictions and not any(part.callee in ("argmax", "cast") for part in others):
                    yield from own

    def _is_only_cast(self, sites: list[Site]) -> bool:
        """Whether a parameter can be cast once, as nothing from here on wants it as it was."""
        function, first = sites[0].function, sites[0]
        if not (function and isinstance(function.node, ast.FunctionDef)):
            return False
        uses = [
            part
            for part in function.walk(ast.Name)
            if part.name == first.name and part.node.lineno >= first.node.lineno
        ]
        return first.name in function.parameters and set(uses) <= set(sites)

    def _visit(self, statement: Site) -> None:
        for operation in _operations(statement):
            operands = operands_of(operation)
            found = [self._dtype(operand, operation) for operand in operands]
            wanted = (self.target, FRACTION) if not self.odd.startswith(("float", "bfloat")) else (self.target,)
            other = next((site for site, dtype in zip(operands, found, strict=True) if dtype in wanted), None)
            for operand in (site for site, dtype in zip(operands, found, strict=True) if other and dtype == self.odd):
                if self._is_tensor(operand) or isinstance(operation.node, ast.Call):
                    self.add(Clash(operation, operand, other))
        self._assume(statement)

    def _guess(self, statement: Site, position: int | None) -> None:
        """The first operation in which one operand agrees with the message and the other is unknown."""
        self.dtypes.assumed.clear()
        pairs = [
            (operation, operands)
            for operation in _operations(statement)
            if len(operands := operands_of(operation)) == 2
        ]
        for operation, operands in pairs:
            index = self._odd_one(operands, position)
            if index is not None and position in (None, index):
                self.add(Clash(operation, operands[index], operands[1 - index]))
                break
        self._assume(statement)

    def _odd_one(self, operands: list[Site], position: int | None) -> int | None:
        found = [self.dtypes.of(operand) for operand in operands]
        if None not in found or any(type(self.dtypes.value(operand)) is int for operand in operands):
            return None
        if self.odd in found:
            return found.index(self.odd)
        if self.target in found or (FRACTION in found and "float" not in self.odd):
            return found.index(None)
        return None if any(found) else position

    def _assume(self, statement: Site) -> None:
        self._visited = statement
        if isinstance(node := statement.node, ast.Assign):
            dtype = self.dtypes.of(statement.at(node.value))
            for target in node.targets:
                names = [part.name for part in statement.at(target).walk(ast.Name) if part.name]
                if isinstance(target, ast.Name | ast.Tuple):
                    self.dtypes.assumed.update(dict.fromkeys(names, dtype if isinstance(target, ast.Name) else None))

    def _dtype(self, operand: Site, operation: Site) -> str | None:
        """Beside an operator, a NumPy array takes on the tensor's dtype."""
        dtype = self.dtypes.of(operand)
        is_weak = not isinstance(operation.node, ast.Call) and not self._is_tensor(operand)
        return FRACTION if is_weak and dtype and dtype.startswith("float") else dtype

    def _is_tensor(self, operand: Site) -> bool:
        values = [self.dtypes.value(leaf) for leaf in self._leaves(operand)]
        return any(value is None or is_a(value, *TENSORS) for value in values)

    def _leaves(self, site: Site) -> list[Site]:
        """Cast before the arithmetic and not after it: in uint8, `image - 127` wraps around."""
        parts = [] if isinstance(site.node, ast.Subscript) else self.dtypes.carriers(site)
        odd = [part for part in parts if self.dtypes.of(part) == self.odd]
        is_known = all(self.dtypes.of(part) or type(self.dtypes.value(part)) is int for part in parts)
        return [leaf for site in odd for leaf in self._leaves(site)] if odd and is_known else [site]


def _within(code: Code, site: Site, function: Site) -> list[Site]:
    return [part for part in code.upstream(site) if part.function == function]


def _operations(statement: Site) -> list[Site]:
    own = [statement] if isinstance(statement.node, ast.AugAssign) else []
    return [site for site in [*head_of(statement), *own] if operands_of(site)]


def _ends_before(one: Site, other: Site) -> bool:
    return (one.statement.order, one.node.end_lineno or 0) < (other.statement.order, other.node.lineno)


def _following(statement: Site) -> list[Site]:
    scope = statement.function or next(
        (around for around in statement.ancestors() if isinstance(around.node, ast.For | ast.While)), None
    )
    later = [part for part in scope.walk(ast.stmt) if part.function == statement.function] if scope else []
    return sorted(
        (site for site in later if site.node.lineno > (statement.node.end_lineno or 0)),
        key=lambda site: site.node.lineno,
    )
