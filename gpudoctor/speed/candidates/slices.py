"""A generator that only walks through the rows of tables or arrays becomes `from_tensor_slices`."""

from __future__ import annotations

import ast
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import Stage, leaves
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.caching import loaders_of
from gpudoctor.speed.candidates.candidate import Candidate
from gpudoctor.speed.candidates.stage_sites import Chain, is_from_a_generator
from gpudoctor.speed.causes import INPUT_PIPELINE
from gpudoctor.trial.loop_source import copied

_CONVERSIONS = frozenset({"astype", "to_numpy", "tolist", "copy"})
_CONVERTERS = frozenset({"array", "asarray", "float32", "float64", "int32", "int64", "float", "int", "constant"})
_ELEMENTWISE = frozenset({"log", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tanh"})
_LARGEST = 2**31  # the bytes that a tensor may have


class _NotByColumn(Exception):
    """The generator does more than pick, convert and scale the values of one row."""


def sliced(chain: Chain) -> Candidate | None:
    stage = next(filter(is_from_a_generator, chain.stages), None)
    site = stage and chain.site_of(stage)
    if not stage or not site or "args" in site.keywords:
        return None
    called = _generator_behind(chain, stage)
    if called is None:
        return None
    generator, arguments = called
    columns = _Columns(chain, generator, arguments)
    try:
        text = columns.of_what_is_yielded(stage.dataset.element_spec)
    except _NotByColumn:
        return None
    # The generator reads its tables in each epoch, and the slices read them now.
    is_changed = _are_written_later(chain, site, columns.tables) or chain.effects.reads_what_changes([generator])
    if is_changed or columns.bytes > _LARGEST:
        return None
    change = site.replace(f"{site.func.holder.text}.from_tensor_slices({text}){columns.shuffle}")
    title = f"Slice the arrays in place of `{generator.title}`"
    return Candidate(INPUT_PIPELINE, title, [change], memory=columns.bytes)


def _generator_behind(chain: Chain, stage: Stage) -> tuple[Site, dict[str, Site]] | None:
    """Its definition, and the argument for each of its parameters."""
    loaders = loaders_of(chain, stage)
    if not loaders:
        return None
    if not isinstance(loaders[0].node, ast.Lambda):
        return None if loaders[0].parameters else (loaders[0], {})
    call = loaders[0].results[0]  # `lambda: rows(table)`
    generator = chain.effects.definition(call.func)
    if generator is None or not call.callee:
        return None
    passed = ((name, call.argument(name, position)) for position, name in enumerate(generator.parameters))
    arguments = {name: value for name, value in passed if value}
    return (generator, arguments) if len(arguments) == len(generator.parameters) else None


def _are_written_later(chain: Chain, site: Site, tables: set[str]) -> bool:
    writers = (writer for name in tables for writer in chain.case.history.writers(name))
    return site.function is None and any(writer.status == "done" and site.statement < writer for writer in writers)


class _Columns:
    """Rewrites an expression of one row as one of all the rows."""

    def __init__(self, chain: Chain, generator: Site, arguments: dict[str, Site]) -> None:
        self._chain, self._generator, self._arguments = chain, generator, arguments
        self._asarray = chain.code.spell("numpy.asarray")
        self._rows: dict[str, str] = {}  # for each of the loop's variables, the table or array that it walks
        self._index = ""
        self._length: int | None = None
        self._temporaries: dict[str, ast.expr] = {}
        self.tables: set[str] = set()
        self.bytes = 0
        self.shuffle = ""  # the step for a generator that draws the order of its rows

    def of_what_is_yielded(self, spec: Any) -> str:
        match blocks.body_of(self._generator):
            case [Site(node=ast.For(body=[*steps, ast.Expr(value=ast.Yield(value=ast.expr() as value))]) as loop)]:
                self._read_head(loop)
            case _:
                raise _NotByColumn
        for step in steps:
            if not (isinstance(step, ast.Assign) and isinstance(step.targets[0], ast.Name)):
                raise _NotByColumn
            self._temporaries[step.targets[0].id] = self._inlined(step.value)
        return self._packed(self._inlined(value), spec)

    def _read_head(self, loop: ast.For) -> None:
        match loop.target, loop.iter:
            case ast.Tuple(elts=[_, ast.Name(id=row)]), ast.Call(func=ast.Attribute(value=table, attr="iterrows")):
                self._rows[row] = self._table(table)
            case ast.Name(id=row), ast.Call(func=ast.Attribute(value=table, attr="itertuples")):
                self._rows[row] = self._table(table)
            case ast.Name(id=index), ast.Call(
                func=ast.Name(id="range") | ast.Attribute(attr="permutation"), args=[length]
            ):
                self._index = index
                if "permutation(" in ast.unparse(loop.iter):
                    self.shuffle = f".shuffle({self._constant(length, allows_calls=True)})"
                match length:
                    case ast.Call(func=ast.Name(id="len"), args=[table]):
                        self._table(table)
                    case ast.Subscript(value=ast.Attribute(value=table, attr="shape"), slice=ast.Constant(value=0)):
                        self._table(table)
                    case _:
                        raise _NotByColumn
            case ast.Tuple(elts=names), ast.Call(func=ast.Name(id="zip"), args=tables) if len(names) == len(tables):
                self._rows = {ast.unparse(name): self._table(table) for name, table in zip(names, tables, strict=True)}
            case ast.Name(id=row), ast.Name() as table:
                self._rows[row] = self._table(table)
            case _:
                raise _NotByColumn

    def _table(self, node: ast.expr) -> str:
        """Its text at the `from_generator`. All must have the same number of rows."""
        given = self._arguments.get(getattr(node, "id", ""))
        value = self._chain.code.value(given or self._generator.at(node))
        if not is_a(value, "ndarray", "DataFrame", "Series") or self._length not in (None, len(value)):
            raise _NotByColumn
        self._length = len(value)
        text = self._constant(node)
        self.tables.add(text.partition(".")[0].partition("[")[0])
        return text

    def _inlined(self, node: ast.expr) -> ast.expr:
        known = self._temporaries

        class Inliner(ast.NodeTransformer):
            def visit_Name(self, name: ast.Name) -> ast.expr:
                return known.get(name.id, name)

        inlined: ast.expr = Inliner().visit(copied(node))
        return inlined

    def _packed(self, node: ast.expr, spec: Any) -> str:
        if isinstance(node, ast.Tuple) and type(spec) is tuple and len(spec) == len(node.elts):
            return f"({', '.join(map(self._packed, node.elts, spec))}{',' * (len(spec) == 1)})"
        if isinstance(node, ast.Dict) and type(spec) is dict:
            keys = [getattr(key, "value", None) for key in node.keys]
            if set(keys) == spec.keys():
                pairs = zip(keys, node.values, strict=True)
                return f"{{{', '.join(f'{key!r}: {self._packed(value, spec[key])}' for key, value in pairs)}}}"
        if list(leaves(spec)) != [spec] or not self._varies(node) or not spec.dtype.is_numeric:
            raise _NotByColumn
        self.bytes += (self._length or 0) * (spec.shape.num_elements() or 1) * spec.dtype.size
        return f"{self._asarray}({self._column(node)}, {spec.dtype.name!r})"

    def _varies(self, node: ast.AST) -> bool:
        return any(getattr(part, "id", None) in {*self._rows, self._index} for part in ast.walk(node))

    def _constant(self, node: ast.expr, allows_calls: bool = False) -> str:
        has_calls = any(isinstance(part, ast.Call) for part in ast.walk(node))
        if self._varies(node) or (has_calls and not allows_calls):
            raise _NotByColumn
        own = copied(node)
        for name in (part for part in ast.walk(own) if isinstance(part, ast.Name) and part.id in self._arguments):
            name.id = self._arguments[name.id].operand
        return ast.unparse(own)

    def _column(self, node: ast.expr) -> str:
        numpy = self._asarray.rpartition(".")[0]
        match node:
            case ast.Name(id=row) if row in self._rows:
                return self._rows[row]
            case ast.Attribute(value=inner, attr="values") if self._varies(inner):
                return self._column(inner)
            case ast.Attribute(value=ast.Name(id=row), attr=name) if row in self._rows:
                return f"{self._rows[row]}[{name!r}]"
            case ast.Subscript(value=ast.Attribute(value=table, attr="iloc"), slice=ast.Name(id=self._index)):
                return self._table(table)
            case ast.Subscript(value=table, slice=ast.Name(id=self._index)):
                if not is_a(self._chain.code.value(self._given(table)), "ndarray"):
                    raise _NotByColumn
                return self._table(table)
            case ast.Subscript(value=row, slice=key) if self._is_a_tables_row(row) and self._is_a_label(key):
                return f"{self._column(row)}[{self._constant(key)}]"
            case ast.Call(func=ast.Attribute(value=inner, attr=method)) if method in _CONVERSIONS and self._varies(
                inner
            ):
                return self._converted(inner, node)
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[inner, *_]) if name in _CONVERTERS:
                return self._converted(inner, node)
            case ast.Call(func=ast.Attribute(attr=name), args=[inner], keywords=[]) if name in _ELEMENTWISE:
                return f"{numpy}.{name}({self._column(inner)})"
            case ast.List(elts=values) if all(map(self._varies, values)):
                return f"{numpy}.stack([{', '.join(map(self._column, values))}], axis=1)"
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as op, right=right):
                sides = [self._column(side) if self._varies(side) else self._constant(side) for side in (left, right)]
                return f"({ast.unparse(ast.BinOp(ast.Name(sides[0]), op, ast.Name(sides[1])))})"
        raise _NotByColumn

    def _converted(self, inner: ast.expr, call: ast.Call) -> str:
        """The result gets the signature's dtype in the end, so only rounding on the way would matter."""
        rounds = "int" in ast.unparse(call).replace(ast.unparse(inner), "")
        return f"{self._asarray}({self._column(inner)}, 'int64')" if rounds else self._column(inner)

    def _given(self, node: ast.expr) -> Site:
        return self._arguments.get(getattr(node, "id", "")) or self._generator.at(node)

    def _is_a_tables_row(self, node: ast.expr) -> bool:
        return getattr(node, "id", None) in self._rows or ".iloc[" in ast.unparse(node)

    def _is_a_label(self, key: ast.expr) -> bool:
        """A number would pick a row of the table, where it picked a value of the row."""
        try:
            value = ast.literal_eval(key)
        except ValueError:
            value = self._chain.code.value(self._given(key))
        labels = value if type(value) is list or is_a(value, "Index") else [value]
        return all(isinstance(label, str) for label in labels)
