"""Fixes for Python that needs values while TensorFlow traces it."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.edits.numpy_names import IN_TENSORFLOW, as_reduction
from gpudoctor.probes import backends
from gpudoctor.probes.library import is_library_object
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.invocations import callers_of
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.cuts import removed, without_step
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
                shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(it.shape for it in column))]
                part.set_shape([None, *shape[1:]] if is_batched and shape else shape)
            return tuple(parts) if isinstance(samples[0], tuple) else parts[0]

        return dataset.map(mapped, **options)

    return transform'''
_SUMS = ("sum", "mean", "max", "min", "any", "all")
_PLAIN_LEAVES = "[it.decode() if isinstance(it, bytes) else it for it in (leaf.numpy() for leaf in leaves)]"


def _is_numpy(code: Code, call: Site) -> bool:
    return bool(attribute(code.value(call.receiver), "__name__") == "numpy")


def leaves_tensorflow(code: Code, function: Site) -> bool:
    """Whether it gives its arguments to NumPy."""
    calls = (call for call in function.calls() if call.callee == "numpy" or _is_numpy(code, call))
    parts = (part for call in calls for part in code.upstream(call) if part.function == function)
    return any(part.name in function.parameters for part in parts)


def translated(code: Code, function: Site) -> list[Change]:
    """The function with TensorFlow's ops for NumPy's, and without `.numpy()`. Empty unless all of it translates."""
    changes: list[Change] = []
    for call in function.calls():
        if call.callee == "numpy" and call.receiver:
            changes += without_step(call)
        elif call.receiver and call.receiver.callee == "numpy":  # a method of the array
            if not (reduction := as_reduction(code, call)):
                return []
            changes += reduction
        elif _is_numpy(code, call):
            if call.callee not in IN_TENSORFLOW or any(
                keyword not in ("axis", "keepdims") for keyword in call.keywords
            ):
                return []
            changes.append(call.func.replace(spell_op(code, IN_TENSORFLOW[call.callee])))
        elif not _is_traceable(code, call):
            return []
    if function.walk((ast.If, ast.IfExp, ast.While, ast.JoinedStr)):
        return []
    return [*changes, *_still_for_arrays(code, function)] if changes else []


def _still_for_arrays(code: Code, function: Site) -> list[Change]:
    """A score that the notebook also works out by itself must go on taking two dtypes, and giving a NumPy number."""
    callers = [call for call in callers_of(code, function) if call.function is None] if function.defines else []
    if not callers or len(function.parameters) != 2 or not isinstance(function.node, ast.FunctionDef):
        return []
    first = function.at(function.node.body[bool(ast.get_docstring(function.node))])
    casts = ", ".join(f'{spell_op(code, "cast")}({name}, "float32")' for name in function.parameters)
    as_number = (f"{code.spell('keras.ops.convert_to_numpy')}(", ")")
    as_number = ("", ".numpy()") if backends.active().runs_tensorflow_ops else as_number
    return [
        first.precede(f"{', '.join(function.parameters)} = {casts}"),
        *(change for call in callers for change in call.wrap(*as_number)),
    ]


def _is_traceable(code: Code, call: Site) -> bool:
    """Whether it is a call to TensorFlow, to Keras, or to a layer, model, loss, tape or optimizer."""
    root = call.walk(ast.Name)[0]
    return is_library_object(code.value(root)) or root.name in ("zip", "super") or call.callee == "gradient"


def run_time_sizes(code: Code, function: Site) -> list[Change]:
    """`tf.shape(x)[0]` for each `x.shape[0]` that is None, and for each `len(x)` of a symbolic tensor."""
    shape, changes = spell_op(code, "shape"), []
    for site in function.walk((ast.Subscript, ast.Call)):
        node = site.node
        if site.callee == "len":
            tensor, axis = site.argument("", 0), 0
        elif isinstance(node, ast.Subscript) and site.holder.attr == "shape":
            tensor, axis = site.holder.holder, code.value(site.at(node.slice))
        else:
            continue
        value = code.value(tensor)
        sizes = dict(enumerate(shape_of(value) or ())) if is_a(value, "Tensor") else {}
        is_unknown = type(axis) is int and axis in sizes and (sizes[axis] is None or site.callee == "len")
        if tensor and (is_unknown or (value is None and axis == 0 and site.callee != "len")):
            changes.append(site.replace(f"{shape}({tensor.text})[{axis}]"))
    return changes


def mapping_eagerly(code: Code, mapped: Site) -> Fix | None:
    """A function that calls `.numpy()` is given tensors, and any other is given arrays and strings."""
    given = mapped.argument("map_func", 0)
    if given is None:
        return None
    parts = [given, *code.upstream(given)]
    if any(
        isinstance(part.node, ast.Dict) and part.parent and isinstance(part.parent.node, ast.Return) for part in parts
    ):
        return None
    leaves = "leaves" if any(part.callee == "numpy" for part in parts) else _PLAIN_LEAVES
    helper = Insert(_EAGERLY.format(tf=code.spell("tensorflow"), leaves=leaves), first=True)
    function = code.definition(given)
    later = (call for call in calls_to_come(code, "map") if function and _mapped_function(code, call) == function)
    changes = [helper, *(change for call in dict.fromkeys([mapped, *later]) for change in _through_the_helper(call))]
    slower = "the function runs in Python, which is slower, and first on 16 elements to learn its dtypes and shapes"
    return code.fix("Give the function real values, through `tf.py_function`", changes, consequences=[slower])


def _mapped_function(code: Code, call: Site) -> Site | None:
    given = call.argument("map_func", 0) if call.receiver else None
    return code.definition(given) if given else None


def _through_the_helper(call: Site) -> list[Change | None]:
    """`.apply(eagerly(function))` for `.map(function)`."""
    named_workers = [change for workers in call.positional[1:2] for change in workers.wrap("num_parallel_calls=", "")]
    return [call.rename_callee("apply(eagerly"), *named_workers, *call.wrap("", ")")]


def run_eagerly(scene: Scene) -> Fix | None:
    """Stop tracing: take `@tf.function` off what was running, and compile the model to run eagerly."""
    if not backends.active().runs_tensorflow_ops:  # Keras builds on traced tensors there in any case
        return None
    code = scene.code
    changes: list[Change] = []
    for decorator in (
        decorator for site in code.stack for around in site.ancestors() for decorator in around.tracing_decorators
    ):
        start, end = decorator.statement.cell.line_span(decorator.node.lineno, decorator.node.end_lineno or 0)
        changes.append(Replace(decorator.statement, start, end + 1, "", decorator.location))
    if scene.call:
        compiles = code.calls("compile")
        if not compiles:
            return None
        changes.append(compiles[-1].set_argument("run_eagerly", "True"))
        if compiled := compiles[-1].argument("jit_compile"):
            changes.append(compiled.replace("False"))
    return code.fix("Run it eagerly, on real values", changes, consequences=["runs without a graph, which is slower"])


def choosing_elementwise(code: Code, line: Site, said_so: bool) -> list[Change]:
    """`tf.where` for an `if` on a whole batch, which fails on real values too. Each branch must be one expression.

    `said_so` means that the error itself calls the condition a batch.
    """
    where, changes = spell_op(code, "where"), []
    for choice in [line] if isinstance(line.node, ast.If) else head_of(line, ast.IfExp):
        assert isinstance(choice.node, ast.If | ast.IfExp)
        test = choice.at(choice.node.test)
        if not isinstance(test.node, ast.Compare) or len(test.node.ops) > 1 or not (said_so or _is_a_batch(code, test)):
            return []
        if isinstance(choice.node, ast.IfExp):
            changes.append(
                choice.replace(
                    f"{where}({test.text}, {choice.at(choice.node.body).text}, {choice.at(choice.node.orelse).text})"
                )
            )
            continue
        following = choice.block[choice.block.index(choice) + 1 :] if choice.parent else []
        otherwise = [choice.at(node) for node in choice.node.orelse] or following[:1]
        branches = [_lead_and_value(site) for site in (*map(choice.at, choice.node.body), *otherwise)]
        leads = {lead for lead, _ in branches}
        if len(branches) != 2 or len(leads) != 1 or "" in leads or not (choice.node.orelse or leads == {"return "}):
            return []
        changes.append(choice.replace(f"{leads.pop()}{where}({test.text}, {branches[0][1]}, {branches[1][1]})"))
        changes += [] if choice.node.orelse else [removed(otherwise[0])]
    return changes


def _is_a_batch(code: Code, test: Site) -> bool:
    sums_up = any(part.callee.startswith(("reduce_", *_SUMS)) or part.attr == "shape" for part in test.walk())
    return not sums_up and any(
        shape_of(value := code.value(part)) and not is_a(value, "ndarray", "Series") for part in test.walk(ast.Name)
    )


def _lead_and_value(statement: Site) -> tuple[str, str]:
    """ "return " or "x = ", and the expression after it."""
    node = statement.node
    if not isinstance(node, ast.Return | ast.Assign) or node.value is None:
        return "", ""
    value = statement.at(node.value)
    return f"{value.target.text} = " if value.target else "return ", value.text
