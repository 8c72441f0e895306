"""Propose changes to methods, attributes and layer names that an object does not have."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from typing import Any

from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.uses import Proposal, Uses, by_keyword
from gpudoctor.causes.shared.outdated import KERAS2_MEMBERS
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import children, name_of
from gpudoctor.probes.library import is_library_module, is_library_object, plainly_meant, public_names, runs_keras3
from gpudoctor.repair.imports import unused_name
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site, site_of

# The old methods' parameters after the generator, which the new ones have in other positions.
_GENERATOR_PARAMETERS = {
    "fit_generator": ("steps_per_epoch", "epochs", "verbose", "callbacks", "validation_data", "validation_steps"),
    "evaluate_generator": ("steps",),
    "predict_generator": ("steps",),
}
_TENSOR_FUNCTIONS = {
    "astype": "cast",
    "flatten": "reshape",
    "ravel": "reshape",
    **{name: name for name in ("reshape", "squeeze", "transpose")},
    **{name: f"reduce_{name}" for name in ("mean", "sum", "max", "min", "prod", "all", "any")},
}


def propose_for_members(uses: Uses) -> Iterator[Proposal]:
    for site in uses.each(ast.Attribute):
        holder, name = site.holder, site.attr
        value = holder_of(uses, site)
        if value is None or is_library_module(value) or name.startswith("__") or name in public_names(value):
            continue
        if holder.name == "self" and not (uses.is_named(name) and uses.is_failing(site)):
            continue  # the `self` that was running may be of another class
        if name == "numpy" and is_a(value, "ndarray", "generic") and site.called_in and uses.is_named(name):
            yield Proposal(site, site.called_in.text, holder.text, without_step(site.called_in))
        elif is_library_object(value) and (proposal := _propose_for_member(uses, site, value)):
            yield proposal


def holder_of(uses: Uses, site: Site) -> Any:
    """The object whose attribute this is, or else its class."""
    lacking = attribute(uses.scene.error, "obj")  # that of an AttributeError
    if uses.is_named(site.attr) and uses.is_failing(site) and lacking is not None:
        return lacking
    value = uses.value(site.holder)
    if value is None:
        value = uses.class_of(site.holder)
    is_the_same_slip = value is None and uses.is_named(site.attr) and site.attr in KERAS2_MEMBERS
    return lacking if is_the_same_slip and site.holder.name != "self" else value


def _propose_for_member(uses: Uses, site: Site, value: Any) -> Proposal | None:
    """`value` lacks the attribute at this site. It is the object, or its class."""
    name, call, known = site.attr, site.called_in, public_names(value)
    if call and (proposal := _propose_for_removed_method(uses, call, value, known)):
        return proposal
    successor = KERAS2_MEMBERS.get(name, "")
    if successor.partition(".")[0] in known:
        return Proposal(site, name, successor, [site.rename(successor), *(_old_positions_named(call) if call else ())])
    if is_a(value, "Tensor"):
        return _on_a_tensor(uses, site, value)
    return _propose_for_slip(uses, site, value, known)


def _propose_for_removed_method(uses: Uses, call: Site, value: Any, known: list[str]) -> Proposal | None:
    """For the methods whose successor is more than another name."""
    method = call.func
    name, holder = method.attr, method.holder
    if name == "predict_classes" and "predict" in known:
        return _best_classes(uses, call, holder)
    if name == "reset_states" and "layers" in known:
        return _without_states(uses, call, holder)
    if name in ("get_input_at", "get_output_at") and uses.value(call.argument("node_index", 0)) == 0:
        end = name.split("_")[1]
        return Proposal(method, name, end, call.replace_around(holder, "", f".{end}"))
    if name == "get_shape":
        as_list = call.parent.called_in if call.parent and call.parent.attr == "as_list" else None
        shape = f"{holder.operand}.shape"
        change = as_list.replace(f"list({shape})") if as_list else call.replace(shape)
        return Proposal(method, "get_shape()", "shape", [change])
    if name == "next" and attribute(value, "__next__") is not None:
        changes = call.replace_around(holder, "next(", ")")
        return Proposal(method, f"{holder.text}.next()", f"next({holder.text})", changes)
    if name == "make_one_shot_iterator":
        return Proposal(method, name, "iter", [call.replace(f"iter({holder.text})")])
    return None


def _propose_for_slip(uses: Uses, site: Site, value: Any, known: list[str]) -> Proposal | None:
    name = site.attr
    if is_a(value, "type") and any(uses.code.history.mentioning(f"def {name}(")):
        return None  # it may be a subclass that has this method
    if not uses.is_named(name):  # an attribute may yet be set, so only a call shows a slip for certain
        known = [member for member in known if is_a(attribute(value, member), "function")] if site.called_in else []
    meant = None if name.startswith("_") else plainly_meant(name, known)
    return Proposal(site, name, meant, [site.rename(meant)]) if meant else None


def _old_positions_named(call: Site) -> Iterator[Change]:
    yield from by_keyword(_GENERATOR_PARAMETERS.get(call.callee, ()), call.positional[1:])
    if "generator" in call.keywords:
        yield call.rename_keyword("generator", "x")


def _without_states(uses: Uses, call: Site, model: Site) -> Proposal:
    """Only the layers can reset their states now."""
    taken = {site.name: None for site in call.at(call.statement.node).walk(ast.Name) if site.name}
    layer = unused_name("layer", {**uses.scene.namespace, **taken})
    loop, condition = f"for {layer} in {model.text}.layers", f"if getattr({layer}, 'stateful', False)"
    if call.is_a_statement and call.starts_its_line and ";" not in call.location.source:
        new = f"{loop}:\n    {condition}:\n        {layer}.reset_state()"
    else:
        new = f"[{layer}.reset_state() {loop} {condition}]"
    return Proposal(call, "reset_states", "layer.reset_state", [call.replace(new)])


def _best_classes(uses: Uses, call: Site, model: Site) -> Proposal:
    width = Network(uses, model).width
    if width is None:
        choice = "scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype('int32')"
        changes = [call.rename_callee("predict"), *call.wrap(f"(lambda scores: {choice})(", ")")]
        return Proposal(call, "predict_classes", "the best class of predict(…)", changes)
    around = call.wrap("(", " > 0.5).astype('int32')") if width == 1 else call.wrap("", ".argmax(axis=-1)")
    new = "predict(…) > 0.5" if width == 1 else "predict(…).argmax(axis=-1)"
    return Proposal(call, "predict_classes", new, [call.rename_callee("predict"), *around])


def _on_a_tensor(uses: Uses, site: Site, tensor: Any) -> Proposal | None:
    """For a member of NumPy's arrays that is used on a tensor.

    TensorFlow's own function keeps the gradient. Only what ends in plain numbers goes through `.numpy()`.
    """
    name, call = site.attr, site.called_in
    if name == "T":
        transposed = f"{uses.code.spell('tensorflow.transpose')}({site.holder.text})"
        return Proposal(site, ".T", "tf.transpose", [site.replace(transposed)])
    if call is None:
        return None
    is_chained = call.parent and call.parent.attr not in ("", "numpy")
    has_values = is_a(tensor, "_EagerTensorBase") and not uses.is_taped(site)
    needs_numpy = is_chained or name not in _TENSOR_FUNCTIONS
    if has_values and needs_numpy and name in public_names(sys.modules["numpy"].ndarray):
        return Proposal(site, f".{name}", f".numpy().{name}", [site.rename(f"numpy().{name}")])
    if name not in _TENSOR_FUNCTIONS:
        return None
    function = uses.code.spell(f"tensorflow.{_TENSOR_FUNCTIONS[name]}")
    arguments = ", ".join([site.holder.text, *_tensorflow_arguments(uses, call)])
    return Proposal(site, f".{name}", function, [call.replace(f"{function}({arguments})")])


def _tensorflow_arguments(uses: Uses, call: Site) -> list[str]:
    """The arguments of an array's method as TensorFlow's function takes them, with sizes and axes in a list."""
    arguments = [argument.text for argument in call.positional]
    if call.callee in ("flatten", "ravel"):
        arguments = ["[-1]"]
    elif call.callee in ("reshape", "transpose"):
        are_loose = len(arguments) > 1 or type(uses.code.value(call.argument("", 0))) is int
        arguments = [f"[{', '.join(arguments)}]"] if are_loose else arguments
    return [*arguments, *(f"{keyword}={value.text}" for keyword, value in call.keywords.items())]


def propose_for_layer_names(uses: Uses) -> Iterator[Proposal]:
    """A name in `get_layer` that is in a nested model, has another number, or is misspelt."""
    for call in uses.calls("get_layer"):
        argument, model = call.argument("name", 0), uses.value(call.receiver)
        name = uses.code.value(argument)
        if not (argument and type(name) is str and is_a(model, "Model")):
            continue
        known = [name_of(layer) for layer in children(model)]
        if name in known:
            continue
        if proposal := _through_a_nested_model(call, name, model):
            yield proposal
        elif meant := _layer_meant(name, known):
            yield Proposal(call, repr(name), repr(meant), [uses.code.origin(argument).replace(repr(meant))])


def _through_a_nested_model(call: Site, name: str, model: Any) -> Proposal | None:
    holders = [layer for layer in children(model) if name in map(name_of, children(layer))]
    is_wired = call.parent and call.parent.attr in ("input", "output")  # those are the inner model's own
    if len(holders) != 1 or call.receiver is None or is_wired:
        return None
    step = f".get_layer({name_of(holders[0])!r})"
    old, new = f"{call.func.text}({name!r})", f"{call.receiver.text}{step}.get_layer({name!r})"
    return Proposal(call, old, new, call.receiver.wrap("", step))


def _layer_meant(name: str, known: list[str]) -> str | None:
    renumbered = [other for other in known if re.sub(r"_\d+$", "", other) == re.sub(r"_\d+$", "", name)]
    return renumbered[0] if len(renumbered) == 1 else plainly_meant(name, known)


def propose_for_private_names(uses: Uses) -> Iterator[Proposal]:
    """Keras 2's layers were renamed through `_name`, which Keras 3 never reads."""
    is_named = runs_keras3() and uses.error_says("names should be unique")
    for statement in uses.code.history.mentioning("._name") if is_named else ():
        for site in site_of(statement).walk(ast.Attribute):
            if site.attr == "_name" and site.holder.name != "self":
                yield Proposal(site, "_name", "name", [site.rename("name")], ran_earlier=True)
