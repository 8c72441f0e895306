"""Propose changes where making a layer and calling it on tensors are mixed up."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import is_library_object, is_subclass, keras_name
from gpudoctor.source.site import Site, site_of

MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot")
_GIVEN_A_LAYER = (
    "Only input tensors may be passed as positional",
    "Inputs to a layer should be tensors",
    "All outputs values must be KerasTensors",
    "When providing outputs as a",
    "Output tensors {to|of} a {kind:text} must be the output of",
    "as_list() is not defined on an unknown TensorShape",
)


def propose_for_layer_calls(uses: Uses) -> Iterator[Proposal]:
    suspects = _behind_the_failure(uses)
    # Making a layer succeeds, so the statement at fault may have finished.
    cells = dict.fromkeys(site.statement.cell for site in suspects)
    statements = [site_of(statement) for cell in cells for statement in uses.code.history.statements(cell)]
    finished = [call for site in statements if not site.defines for call in site.calls()]
    calls = list(dict.fromkeys([*finished, *uses.each(ast.Call)]))
    for call in calls:
        if _is_a_merging_function(uses, call):
            yield from _propose_for_function(uses, call)
        elif not call.called_in and _makes_a_layer(uses, call):
            yield from _propose_for_constructor(uses, call, call in suspects)
            yield from _propose_for_uncalled(uses, call, calls, call in suspects)


def _behind_the_failure(uses: Uses) -> list[Site]:
    """The layers that go into the call which was given a layer in place of a tensor."""
    calls = uses.code.calls() if uses.error_says(*_GIVEN_A_LAYER) else []
    return [call for call in calls if _makes_a_layer(uses, call)]


def _makes_a_layer(uses: Uses, call: Site) -> bool:
    kind = uses.class_named(call.func) if call.callee else None
    return is_subclass(kind, "Layer") and not is_subclass(kind, "Model", "InputLayer")


def _is_a_merging_function(uses: Uses, call: Site) -> bool:
    function = keras_name(f"layers.{call.callee}") if call.callee.capitalize() in MERGES else None
    return is_a(function, "function") and uses.resolve(call.func) is function


def _is_a_tensor(uses: Uses, site: Site) -> bool:
    """Whether it is a symbolic tensor, or is written as one, or as a list of them."""
    origin = uses.code.origin(site)
    if origin.items:
        return any(_is_a_tensor(uses, item) for item in origin.items)
    if origin.callee == "Input" or is_a(uses.value(site), "KerasTensor"):
        return True
    if _is_a_merging_function(uses, origin) or _is_a_merging_function(uses, origin.func):
        return True
    if _makes_a_layer(uses, origin) and origin.callee in MERGES and _given_tensors(uses, origin):
        return True  # it will be, after the fix
    return _is_applied(uses, origin) and _makes_a_layer(uses, origin.func)


def _is_applied(uses: Uses, call: Site) -> bool:
    """Whether it calls a layer or a model."""
    return isinstance(call.node, ast.Call) and uses.is_of(call.func, "Layer")


def _propose_for_function(uses: Uses, call: Site) -> Iterator[Proposal]:
    """`concatenate()([a, b])` and `concatenate(a, b)`."""
    name, tensors = call.func.text, call.positional
    if call.called_in and not tensors and not call.argument("inputs"):
        layer = uses.code.spell(f"keras.layers.{call.callee.capitalize()}")
        headline = f"`{name}` is a function that takes the tensors itself: the layer is `{layer}`"
        yield Proposal(call, name, layer, [call.func.replace(layer)], headline=headline)
    elif len(tensors) > 1 and all(_is_a_tensor(uses, each) and not uses.code.origin(each).items for each in tensors):
        changes = [*tensors[0].wrap("[", ""), *tensors[-1].wrap("", "]")]
        yield Proposal(call, f"{name}(a, b)", f"{name}([a, b])", changes)


def _given_tensors(uses: Uses, call: Site) -> list[Site]:
    """The tensors among the arguments of one of Keras' own constructors."""
    if not is_library_object(uses.resolve(call.func)) or uses.code.definition(call.func):
        return []
    first = uses.code.origin(call.positional[0]) if call.positional else None
    if first and call.callee in MERGES and isinstance(first.node, ast.List | ast.ListComp):
        are_axes = first.items and all(type(uses.value(item)) is int for item in first.items)
        return [] if are_axes else call.positional[:1]
    return [argument for argument in call.positional if _is_a_tensor(uses, argument)]


def _propose_for_constructor(uses: Uses, call: Site, is_blamed: bool) -> Iterator[Proposal]:
    """`Concatenate([a, b])` and `Flatten(x)`."""
    tensors = _given_tensors(uses, call)
    if not tensors or None in call.keywords or (len(tensors) > 1 and call.callee not in MERGES):
        return
    settings = [argument.text for argument in call.positional if argument not in tensors]
    settings += [f"{keyword}={value.text}" for keyword, value in call.keywords.items()]
    layer = f"{call.func.text}({', '.join(settings)})"
    if len(tensors) == 1:
        inputs, changes = tensors[0].text, call.replace_around(tensors[0], f"{layer}(", ")")
    else:
        inputs = f"[{', '.join(tensor.text for tensor in tensors)}]"
        changes = [call.replace(f"{layer}({inputs})")]
    headline = f"`{call.func.text}` is given tensors as its settings: make the layer first, then call it on them"
    yield Proposal(call, call.text, f"{layer}({inputs})", changes, ran_earlier=is_blamed, headline=headline)


def _propose_for_uncalled(uses: Uses, layer: Site, calls: list[Site], is_blamed: bool) -> Iterator[Proposal]:
    """`x = Dropout(0.2)`, where `x` is then used as a tensor."""
    name = layer.target.name if layer.target else None
    if not name or layer.callee in MERGES or _given_tensors(uses, layer):
        return
    beside = [call for call in calls if call.function == layer.function]
    is_called = any(call.func.name == name for call in calls)
    if is_called or name not in _passed_as_tensors(uses, layer, beside):
        return
    tensor, is_sure = _input_meant(uses, layer, name, beside)
    if tensor is None:
        return
    yield Proposal(
        layer,
        layer.text,
        f"{layer.text}({tensor})",
        layer.wrap("", f"({tensor})"),
        f"calls `{layer.callee}` on `{tensor}`",
        ran_earlier=is_blamed,
        is_guess=not is_sure,
        headline=f"`{layer.func.text}` is made but never called, so `{name}` is a layer and not a tensor",
    )


def _input_meant(uses: Uses, layer: Site, name: str, calls: list[Site]) -> tuple[str | None, bool]:
    """The tensor that the name held, or else the one made just before, and whether no other could be meant."""
    before = _assigned_before(uses, layer)
    is_unused = before is not None and not any(before in _names_in(call) for call in _after(layer, calls))
    earlier = uses.code.sources(layer, name)
    if earlier and (not isinstance(earlier[0].node, ast.Assign) or _is_a_step(uses, earlier[0])):
        return name, before == name or not is_unused
    return before, is_unused


def _passed_as_tensors(uses: Uses, layer: Site, calls: list[Site]) -> set[str | None]:
    """The names that are given to layers, or to a model as its outputs, or that a block's helper returns."""
    takers = [call for call in calls if _is_applied(uses, call) or _is_a_merging_function(uses, call)]
    passed = [call.argument("inputs", 0) for call in takers]
    passed += [call.argument("outputs", 1) for call in calls if call.callee == "Model"]
    passed += [tensor for call in calls if call.callee in MERGES for tensor in call.positional]
    passed += layer.function.results if layer.function and takers else []
    return {item.name for site in filter(None, passed) for item in site.items or [site]}


def _is_a_step(uses: Uses, assignment: Site) -> bool:
    """Whether it assigns a tensor, or a layer that is to become one."""
    assert isinstance(assignment.node, ast.Assign)
    value = assignment.at(assignment.node.value)
    return _is_a_tensor(uses, value) or _is_applied(uses, value) or _makes_a_layer(uses, value)


def _assigned_before(uses: Uses, layer: Site) -> str | None:
    """The name of the tensor that the statement before the layer's own has made."""
    assignment = layer.parent
    assert assignment is not None
    if assignment.parent:
        block = assignment.block
    else:
        block = list(map(site_of, uses.code.history.statements(layer.statement.cell)))
    previous = block[block.index(assignment) - 1] if assignment in block[1:] else None
    if previous is None or not isinstance(previous.node, ast.Assign) or not _is_a_step(uses, previous):
        return None
    return previous.at(previous.node.targets[0]).name


def _after(layer: Site, calls: list[Site]) -> list[Site]:
    return [call for call in calls if (call.statement, call.node.lineno) > (layer.statement, layer.node.lineno)]


def _names_in(call: Site) -> set[str | None]:
    return {part.name for part in call.walk(ast.Name)}
