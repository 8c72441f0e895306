"""Give real values to Python that TensorFlow would trace."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.definitions import without_decorator
from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes import backends
from gpudoctor.repair.code import Code
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_EAGERLY = '''\
def eagerly(map_func, **options):
    """`map` for a function that needs real values. The first elements show what it returns."""

    def transform(dataset):
        def run(*leaves):
            element = {tf}.nest.pack_sequence_as(dataset.element_spec, {leaves})
            return map_func(*element) if isinstance(element, tuple) else map_func(element)

        def tensors(result):
            return [{tf}.convert_to_tensor(part) for part in (result if isinstance(result, tuple) else [result])]

        samples = [run(*{tf}.nest.flatten(element)) for element in dataset.take(16)]
        columns = list(zip(*map(tensors, samples)))
        is_batched = any(spec.shape[:1].as_list() == [None] for spec in {tf}.nest.flatten(dataset.element_spec))

        def mapped(*element):
            dtypes = [column[0].dtype for column in columns]
            parts = {tf}.py_function(lambda *leaves: tensors(run(*leaves)), {tf}.nest.flatten(element), dtypes)
            for part, column in zip(parts, columns):
                shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(seen.shape for seen in column))]
                part.set_shape([None, *shape[1:]] if is_batched and shape else shape)
            return tuple(parts) if isinstance(samples[0], tuple) else parts[0]

        return dataset.map(mapped, **options)

    return transform'''
_PLAIN_LEAVES = "[raw.decode() if isinstance(raw, bytes) else raw for raw in (leaf.numpy() for leaf in leaves)]"


def mapping_eagerly(code: Code, mapped: Site) -> Fix | None:
    """A function that calls `.numpy()` is given tensors, and any other is given arrays and strings."""
    map_func = mapped.argument("map_func", 0)
    if map_func is None:
        return None
    parts = [map_func, *code.upstream(map_func)]
    returned = [part for part in parts if part.parent and isinstance(part.parent.node, ast.Return)]
    if any(isinstance(result.node, ast.Dict) for result in returned):  # a `py_function` gives only a flat list
        return None
    leaves = "leaves" if any(part.callee == "numpy" for part in parts) else _PLAIN_LEAVES
    helper = Insert(_EAGERLY.format(tf=code.spell("tensorflow"), leaves=leaves), first=True)
    function = code.definition(map_func)
    later = (call for call in calls_to_come(code, "map") if function and _mapped_function(code, call) == function)
    changes = [helper, *(change for call in dict.fromkeys([mapped, *later]) for change in _through_the_helper(call))]
    slower = "the function runs in Python, which is slower, and first on 16 elements to learn its dtypes and shapes"
    return code.fix("Give the function real values, through `tf.py_function`", changes, consequences=[slower])


def _mapped_function(code: Code, call: Site) -> Site | None:
    map_func = call.argument("map_func", 0) if call.receiver else None
    return code.definition(map_func) if map_func else None


def _through_the_helper(call: Site) -> list[Change | None]:
    """`.apply(eagerly(function))` for `.map(function)`."""
    named_workers = [change for workers in call.positional[1:2] for change in workers.wrap("num_parallel_calls=", "")]
    return [call.rename_callee("apply(eagerly"), *named_workers, *call.wrap("", ")")]


def run_eagerly(scene: Scene) -> Fix | None:
    """Stop tracing: take `@tf.function` off what was running, and compile the model to run eagerly."""
    if not backends.active().runs_tensorflow_ops:  # Keras builds on traced tensors there in any case
        return None
    code = scene.code
    changes = [without_decorator(decorator) for decorator in running_decorators(code)]
    if scene.call:
        compiles = code.calls("compile")
        if not compiles:
            return None
        changes.append(compiles[-1].set_argument("run_eagerly", "True"))
        if compiled := compiles[-1].argument("jit_compile"):
            changes.append(compiled.replace("False"))
    return code.fix("Run it eagerly, on real values", changes, consequences=["runs without a graph, which is slower"])


def running_decorators(code: Code) -> list[Site]:
    """Each `@tf.function` around the lines that were running."""
    return [decorator for line in code.stack for around in line.ancestors() for decorator in around.tracing_decorators]
