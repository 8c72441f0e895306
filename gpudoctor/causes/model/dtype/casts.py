"""Work out which of the user's expressions to cast, so that their ops get one dtype."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Iterator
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
        """Find the clashes. `odd_position` is what the message says, for when the dtypes cannot be worked out."""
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
        """Start from the statements before this one: a product with a boolean may give a boolean, and no error."""
        for earlier in _preceding(self._scene.code, statement):
            self._visit_finished(earlier, _overwritten_factors(earlier))
        self._visit_finished(statement, set())

    def _visit_finished(self, statement: Site, overwritten: set[str]) -> None:
        lost = overwritten - self.dtypes.assumed.keys()
        self.dtypes.assumed.update(dict.fromkeys(lost, self.target))
        self._visit(statement)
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
        elsewhere = dict.fromkeys([*self._in_sibling_functions(), *self._in_later_helpers()])
        return [*changes, *(change for site in elsewhere for change in site.wrap(before, after))]

    def _in_later_helpers(self) -> Iterator[Site]:
        """The same clash in an op of a helper that the rest of the cell calls, such as one that scores the model."""
        code = self._scene.code
        running = {site.function for site in [*code.stack, *self.dtypes.cast]}
        for call in (call for statement in code.unfinished[1:] for call in site_of(statement).calls()):
            helper = code.definition(call.func)
            if helper is None or helper in running or not isinstance(helper.node, ast.FunctionDef):
                continue
            later = Casts(self._scene, self.odd, self.target)
            stored = (name.text for name in helper.walk(ast.Name) if name.is_stored)
            later.dtypes.passed = dict.fromkeys(stored) | {
                name: code.value(call.argument(name, position)) for position, name in enumerate(helper.parameters)
            }
            for statement in helper.at(helper.node.body[0]).block:
                later._visit(statement)
            yield from (clash.odd for clash in later.clashes if self._is_sure(later, clash))

    def _is_sure(self, later: Casts, clash: Clash) -> bool:
        """An op of TensorFlow's gets a tensor of each dtype. An array would be converted."""
        is_an_op = clash.operation.func.holder.text == self._scene.code.spell("tensorflow")
        is_a_tensor = clash.odd.func.holder.text == clash.operation.func.holder.text or is_a(
            later.dtypes.value(clash.odd), *TENSORS
        )
        return is_an_op and is_a_tensor and clash.other is not None and later.dtypes.of(clash.other) == self.target

    def _in_sibling_functions(self) -> Iterator[Site]:
        """The same operand in a metric with the same parameters as the loss, which would fail next."""
        code, odd = self._scene.code, self.clashes[0].odd
        failed = odd.function
        if failed is None or odd.name is None or len(failed.parameters) < 2:
            return
        pair = failed.parameters[:2]
        if odd.name not in pair:
            return
        partner = pair[1 - pair.index(odd.name)]
        for function in still_to_run(code, ast.FunctionDef):
            if function != failed and function.parameters[:2] == pair:
                yield from _uses_beside(code, function, odd.name, partner)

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
        meets = (self.target,) if self.odd.startswith(("float", "bfloat")) else (self.target, FRACTION)
        for operation in _operations(statement):
            dtypes = {operand: self._dtype(operand, operation) for operand in operands_of(operation)}
            other = next((operand for operand, dtype in dtypes.items() if dtype in meets), None)
            for operand, dtype in dtypes.items():
                if other and dtype == self.odd and (self._is_tensor(operand) or isinstance(operation.node, ast.Call)):
                    self.add(Clash(operation, operand, other))
                elif self._is_a_second_clash(operand, dtype, dtypes.values()):
                    self.dtypes.cast.update(dict.fromkeys(self._leaves(operand, dtype), self.target))
        self._assume(statement)

    def _is_a_second_clash(self, operand: Site, dtype: str | None, dtypes: Collection[str | None]) -> bool:
        """A tensor of NumPy's float64 meets what has now become float32."""
        is_mixed = dtype == "float64" != self.odd and self.target == "float32" and self.target in dtypes
        return bool(self.clashes) and is_mixed and self._is_tensor(operand)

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
        dtypes = [self.dtypes.of(operand) for operand in operands]
        if None not in dtypes or any(type(self.dtypes.value(operand)) is int for operand in operands):
            return None
        if self.odd in dtypes:
            return dtypes.index(self.odd)
        if self.target in dtypes or (FRACTION in dtypes and "float" not in self.odd):
            return dtypes.index(None)
        return None if any(dtypes) else position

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

    def _leaves(self, site: Site, dtype: str | None = None) -> list[Site]:
        """Cast before the arithmetic and not after it: in uint8, `image - 127` wraps around."""
        parts = [] if isinstance(site.node, ast.Subscript) else self.dtypes.carriers(site)
        odd = [part for part in parts if self.dtypes.of(part) == (dtype or self.odd)]
        is_known = all(self.dtypes.of(part) or type(self.dtypes.value(part)) is int for part in parts)
        return [leaf for site in odd for leaf in self._leaves(site, dtype)] if odd and is_known else [site]


def _uses_beside(code: Code, function: Site, parameter: str, partner: str) -> Iterator[Site]:
    """Where a parameter, as it was passed, is an operand beside its partner's own values."""
    if any(name.is_stored and name.name == parameter for name in function.walk(ast.Name)):
        return
    for operands in map(operands_of, function.walk()):
        others = (operand for operand in operands if operand.name != parameter)
        behind = [part for operand in others for part in code.upstream(operand) if part.function == function]
        is_converted = any(part.callee in ("argmax", "cast") for part in behind)
        if any(part.name == partner for part in behind) and not is_converted:
            yield from (operand for operand in operands if operand.name == parameter)


def _overwritten_factors(statement: Site) -> set[str]:
    """`loss` in `loss *= mask`, whose live value no longer shows that it was a number."""
    stored = {part.name for part in head_of(statement, ast.Name) if part.is_stored}
    products = (part for part in _operations(statement) if isinstance(getattr(part.node, "op", None), ast.Mult))
    return {factor.text for product in products for factor in operands_of(product) if factor.name in stored}


def _preceding(code: Code, statement: Site) -> list[Site]:
    """The statements before one, in its function or else in the cells that lead to it."""
    if statement.function:
        scopes = [statement.function]
    else:
        leading_up = code.history.leading_to([statement.statement])
        scopes = [site_of(earlier) for earlier in leading_up if not earlier.is_definition]
    return [part for scope in scopes for part in scope.walk(ast.stmt) if _ends_before(part, statement)]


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
