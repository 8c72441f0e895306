"""Write NumPy and plain Python with ops that work on symbolic tensors."""

from __future__ import annotations

import ast

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.edits.numpy_names import IN_TENSORFLOW, as_reduction
from gpudoctor.probes import backends
from gpudoctor.probes.library import is_library_object
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.invocations import callers_of
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import removed, without_step
from gpudoctor.source.site import Site

_SUMS = ("sum", "mean", "max", "min", "any", "all")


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
            if call.callee not in IN_TENSORFLOW or not set(call.keywords) <= {"axis", "keepdims"}:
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
    casts = ", ".join(f'{spell_op(code, "cast")}({name}, "float32")' for name in function.parameters)
    as_number = (f"{code.spell('keras.ops.convert_to_numpy')}(", ")")
    as_number = ("", ".numpy()") if backends.active().runs_tensorflow_ops else as_number
    return [
        function.first_statement.precede(f"{', '.join(function.parameters)} = {casts}"),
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


def choosing_elementwise(code: Code, line: Site, is_a_batch: bool) -> list[Change]:
    """`tf.where` for an `if` on a whole batch, which fails on real values too. Each branch must be one expression.

    `is_a_batch` means that the error itself calls the condition a batch.
    """
    where, changes = spell_op(code, "where"), []
    for choice in [line] if isinstance(line.node, ast.If) else head_of(line, ast.IfExp):
        node = choice.node
        assert isinstance(node, ast.If | ast.IfExp)
        test = choice.at(node.test)
        is_one_comparison = isinstance(node.test, ast.Compare) and len(node.test.ops) == 1
        if not is_one_comparison or not (is_a_batch or _is_a_batch(code, test)):
            return []
        if isinstance(node, ast.If):
            return _where_for_a_statement(choice, where)
        chosen, otherwise = choice.at(node.body), choice.at(node.orelse)
        changes.append(choice.replace(f"{where}({test.text}, {chosen.text}, {otherwise.text})"))
    return changes


def _where_for_a_statement(choice: Site, where: str) -> list[Change]:
    """Both branches must return, or assign to one name. Without an `else`, the next `return` is the second branch."""
    node = choice.node
    assert isinstance(node, ast.If)
    following = choice.block[choice.block.index(choice) + 1 :] if choice.parent else []
    otherwise = [*map(choice.at, node.orelse)] or following[:1]
    branches = [_lead_and_value(statement) for statement in (*map(choice.at, node.body), *otherwise)]
    if len(branches) != 2:
        return []
    (lead, first), (other_lead, second) = branches
    if not lead or lead != other_lead or not (node.orelse or lead == "return "):
        return []
    change = choice.replace(f"{lead}{where}({choice.at(node.test).text}, {first}, {second})")
    return [change] if node.orelse else [change, removed(otherwise[0])]


def _is_a_batch(code: Code, test: Site) -> bool:
    if any(part.callee.startswith(("reduce_", *_SUMS)) or part.attr == "shape" for part in test.walk()):
        return False
    values = map(code.value, test.walk(ast.Name))
    return any(shape_of(value) and not is_a(value, "ndarray", "Series") for value in values)


def _lead_and_value(statement: Site) -> tuple[str, str]:
    """The start of a statement, "return " or "x = ", and the expression after it."""
    node = statement.node
    if not isinstance(node, ast.Return | ast.Assign) or node.value is None:
        return "", ""
    value = statement.at(node.value)
    return f"{value.target.text} = " if value.target else "return ", value.text
