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
from gpudoctor.scene.methods import method_of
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
    """Those that are handed to TensorFlow, then the generators and `PyDataset`s that are read directly."""
    code, call = scene.code, scene.call
    callbacks = []
    for wrapper in code.calls(*_WRAPPERS):
        function = wrapper.argument(_WRAPPERS[wrapper.callee], 0)
        if function and (definition := _definition(code, function)):
            callbacks.append(Callback(definition.title, definition, wrapper))
    if call:
        sources = [(call.arguments.get(name), call.site_of(name)) for name in ("x", "validation_data")]
    else:  # as in `images, labels = batches[0]`
        sources = [(source, None) for source in batch_sources(scene)]
    for source, passed in sources:
        if definition := _definition_of_live(code, source):
            callbacks.append(Callback(definition.title, definition, passed=passed))
    return callbacks


def argument_specs(scene: Scene, callback: Callback) -> list[tuple[str, int | None]]:
    """The dtype and rank of each tensor that TensorFlow passes to it. Empty unless one op clearly calls it."""
    wrapper = callback.wrapper
    if wrapper is None:
        return []
    if callback.is_generator:
        arguments = scene.code.value(wrapper.argument("args", 3), ())
        return list(map(_spec_of_value, arguments)) if type(arguments) in (tuple, list) else []
    ops = _mapped_ops(scene, "EagerPyFunc" if wrapper.callee == "py_function" else "PyFunc")
    specs = {tuple((tensor.dtype.name, tensor.shape.rank) for tensor in op.inputs) for op in ops}
    return list(specs.pop()) if len(specs) == 1 else []


def _mapped_ops(scene: Scene, op_type: str) -> list[Any]:
    """The ops of this type in the `map` functions of the failed code's pipelines."""
    stages = (stage for dataset in scene.datasets for stage in pipeline.stages(dataset))
    graphs = (stage.traced.graph for stage in stages if stage.traced and stage.kind == "map")
    return [op for graph in graphs for op in graph.get_operations() if op.type == op_type]


def _spec_of_value(value: Any) -> tuple[str, int | None]:
    if type(value) in (list, tuple) and value and type(value[0]) is str:
        return "string", 1
    return ("string", 0) if type(value) is str else ("other", None)


def _definition(code: Code, function: Site) -> Site | None:
    """The `def` that runs when TensorFlow calls this: through `partial`, a lambda, a factory or an object."""
    origin = code.origin(function)
    if origin.callee == "partial" and origin.positional:
        function = origin.positional[0]
    if maker := origin.callee and code.definition(origin.func):
        if isinstance(maker.node, ast.ClassDef):
            return maker.method("__call__")
        if len(maker.results) == 1 and (returned := code.definition(maker.results[0])):
            return returned
    if definition := code.definition(function):
        return _behind_lambda(code, definition)
    if isinstance(function.node, ast.Attribute):
        return method_of(code, code.value(function.holder), function.attr)
    return method_of(code, code.value(function), "__call__")


def _behind_lambda(code: Code, definition: Site) -> Site:
    """The `def` of `batches` for `lambda: batches(x)`. Anything else stands for itself."""
    if not isinstance(definition.node, ast.Lambda):
        return definition
    called = definition.results[0].func
    return code.definition(called) or _definition_of_live(code, code.value(called)) or definition


def _definition_of_live(code: Code, value: Any) -> Site | None:
    if type(value) is GeneratorType:
        binding = code.binding(value.gi_code.co_name)
        return binding if binding and isinstance(binding.node, ast.FunctionDef) else None
    return method_of(code, value, "__getitem__") if is_a(value, "PyDataset", "Sequence") else None
