"""The user's generators and `py_function`s that feed the failed code, read from their source."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes import pipeline
from gpudoctor.repair.code import Code
from gpudoctor.scene.batch_sources import batch_sources
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WRAPPERS = {"from_generator": "generator", "py_function": "func", "numpy_function": "func", "py_func": "func"}


@dataclass(frozen=True)
class Callback:
    name: str
    definition: Site  # the `def` or lambda
    wrapper: Site | None = None  # the call that hands it to TensorFlow; None if Keras reads it directly
    passed: Site | None = None  # the generator or PyDataset, as it was given to Keras

    @property
    def is_generator(self) -> bool:
        return self.wrapper is None or self.wrapper.callee == "from_generator"

    def results(self, code: Code) -> list[Site]:
        """What it yields or returns."""
        return [code.origin(result) for result in self.definition.results]

    def holds(self, site: Site) -> bool:
        return self.definition in site.ancestors()

    @property
    def scope(self) -> Site:
        """Its class or the function around it, whose other parts it may use."""
        return self.definition.parent or self.definition

    def failed_lines(self, scene: Scene) -> list[Site]:
        """The statements of its scope that were running, innermost first. A graph error only quotes them."""
        quoted = scene.code.history.places_of(scene.report.frames)
        own = [line for line in self.scope.walk(ast.stmt) if not hasattr(line.node, "body")]
        lines = (
            line
            for cell, number in quoted
            for line in own
            if line.statement.cell is cell and line.node.lineno <= number <= (line.node.end_lineno or 0)
        )
        return list(dict.fromkeys(lines))


def callbacks_of(scene: Scene) -> list[Callback]:
    code, call = scene.code, scene.call
    found = []
    for wrapper in code.calls(*_WRAPPERS):
        given = wrapper.argument(_WRAPPERS[wrapper.callee], 0)
        if given and (definition := _definition(code, given)):
            found.append(Callback(definition.title, definition, wrapper))
    for argument in ("x", "validation_data") if call else ():
        assert call is not None
        if definition := _definition_of_live(code, call.arguments.get(argument)):
            found.append(Callback(definition.title, definition, passed=call.site_of(argument)))
    for source in [] if call else batch_sources(scene):  # as in `images, labels = batches[0]`
        if definition := _definition_of_live(code, source):
            found.append(Callback(definition.title, definition))
    return found


def argument_specs(scene: Scene, callback: Callback) -> list[tuple[str, int | None]]:
    """The dtype and rank of each tensor that TensorFlow passes to it. Empty unless one op clearly calls it."""
    wrapper = callback.wrapper
    if wrapper is None:
        return []
    if callback.is_generator:
        given = scene.code.value(wrapper.argument("args", 3), ())
        return [_spec_of_value(value) for value in given] if type(given) in (tuple, list) else []
    kind = "EagerPyFunc" if wrapper.callee == "py_function" else "PyFunc"
    stages = (
        stage
        for dataset in scene.datasets
        for stage in pipeline.stages(dataset)
        if stage.traced and stage.kind == "map"
    )
    ops = [op for stage in stages for op in stage.traced.graph.get_operations() if op.type == kind]
    specs = {tuple((tensor.dtype.name, tensor.shape.rank) for tensor in op.inputs) for op in ops}
    return list(specs.pop()) if len(specs) == 1 else []


def _spec_of_value(value: Any) -> tuple[str, int | None]:
    if type(value) in (list, tuple) and value and type(value[0]) is str:
        return "string", 1
    return ("string", 0) if type(value) is str else ("other", None)


def _definition(code: Code, given: Site) -> Site | None:
    """Through `lambda: batches(x)`, `partial` and a function that returns one, and from an object to its method."""
    if (made := code.origin(given)).callee == "partial" and made.positional:
        given = made.positional[0]
    kind = code.definition(made.func) if made.callee else None
    if kind and isinstance(kind.node, ast.ClassDef):
        return kind.method("__call__")
    if kind and len(kind.results) == 1 and (inner := code.definition(kind.results[0])):
        return inner
    definition = code.definition(given)
    if definition and isinstance(definition.node, ast.Lambda):
        called = definition.results[0].func
        return code.definition(called) or _definition_of_live(code, code.value(called)) or definition
    if definition or not isinstance(given.node, ast.Attribute):
        return definition or method_of(code, code.value(given), "__call__")
    return method_of(code, code.value(given.holder), given.attr)


def _definition_of_live(code: Code, value: Any) -> Site | None:
    if type(value) is GeneratorType:
        binding = code.binding(value.gi_code.co_name)
        return binding if binding and isinstance(binding.node, ast.FunctionDef) else None
    return method_of(code, value, "__getitem__") if is_a(value, "PyDataset", "Sequence") else None


def method_of(code: Code, value: Any, name: str) -> Site | None:
    classes = filter(None, (code.binding(kind.__name__) for kind in type(value).__mro__))
    return next(filter(None, (kind.method(name) for kind in classes)), None)
