"""Propose changes to methods, attributes and history keys that an object does not have."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from typing import Any

from gpudoctor.causes.api.shared.networks import Network
from gpudoctor.causes.api.shared.uses import Proposal, Uses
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
        elif is_library_object(value) and (proposal := _propose_for_member(uses, site, holder, value)):
            yield proposal


def holder_of(uses: Uses, site: Site) -> Any:
    """The object whose attribute this is, or else its class."""
    holder, error = site.holder, uses.scene.error
    if uses.is_named(site.attr) and uses.is_failing(site) and attribute(error, "obj") is not None:
        return attribute(error, "obj")
    value = uses.value(holder)
    found = uses.class_of(holder) if value is None else value
    is_the_same_slip = found is None and uses.is_named(site.attr) and site.attr in KERAS2_MEMBERS
    return attribute(error, "obj") if is_the_same_slip and holder.name != "self" else found


def _propose_for_member(uses: Uses, site: Site, holder: Site, value: Any) -> Proposal | None:
    name, known = site.attr, public_names(value)
    call = site.called_in
    new = KERAS2_MEMBERS.get(name, "")
    if call and name == "predict_classes" and "predict" in known:
        return _classes(uses, call, holder)
    if call and name == "reset_states" and "layers" in known:
        return _without_states(uses, call, holder)
    if call and name in ("get_input_at", "get_output_at") and uses.value(call.argument("node_index", 0)) == 0:
        end = name.split("_")[1]
        return Proposal(site, name, end, call.replace_around(holder, "", f".{end}"))
    if call and name == "get_shape":
        listed = call.parent.called_in if call.parent and call.parent.attr == "as_list" else None
        shape = f"{holder.operand}.shape"
        return Proposal(
            site, "get_shape()", "shape", [listed.replace(f"list({shape})") if listed else call.replace(shape)]
        )
    if call and name == "next" and attribute(value, "__next__") is not None:
        return Proposal(
            site, f"{holder.text}.next()", f"next({holder.text})", call.replace_around(holder, "next(", ")")
        )
    if call and name == "make_one_shot_iterator":
        return Proposal(site, name, "iter", [call.replace(f"iter({holder.text})")])
    if new.partition(".")[0] in known:
        return Proposal(site, name, new, [site.rename(new), *(_by_keyword(call) if call else ())])
    if is_a(value, "Tensor"):
        return _on_a_tensor(uses, site, holder, call, value)
    if is_a(value, "type") and any(uses.code.history.mentioning(f"def {name}(")):
        return None  # it may be a subclass that has this method
    if not uses.is_named(name):  # an attribute may yet be set, so only a call shows a slip for certain
        known = [member for member in known if call and is_a(attribute(value, member), "function")]
    meant = None if name.startswith("_") else plainly_meant(name, known)
    return Proposal(site, name, meant, [site.rename(meant)]) if meant else None


def _by_keyword(call: Site) -> Iterator[Change]:
    for name, argument in zip(_GENERATOR_PARAMETERS.get(call.callee, ()), call.positional[1:], strict=False):
        yield from argument.wrap(f"{name}=", "")
    if "generator" in call.keywords:
        yield call.rename_keyword("generator", "x")


def _without_states(uses: Uses, call: Site, model: Site) -> Proposal:
    """Only the layers can reset their states now."""
    taken = {site.name: None for site in call.at(call.statement.node).walk(ast.Name) if site.name}
    layer = unused_name("layer", {**uses.scene.namespace, **taken})
    each, is_stateful = f"for {layer} in {model.text}.layers", f"if getattr({layer}, 'stateful', False)"
    if call.is_a_statement and call.starts_its_line and ";" not in call.location.source:
        new = f"{each}:\n    {is_stateful}:\n        {layer}.reset_state()"
    else:
        new = f"[{layer}.reset_state() {each} {is_stateful}]"
    return Proposal(call, "reset_states", "layer.reset_state", [call.replace(new)])


def _classes(uses: Uses, call: Site, model: Site) -> Proposal | None:
    width = Network(uses, model).width
    if width is None:
        choice = "scores.argmax(axis=-1) if scores.shape[-1] > 1 else (scores > 0.5).astype('int32')"
        changes = [call.rename_callee("predict"), *call.wrap(f"(lambda scores: {choice})(", ")")]
        return Proposal(call, "predict_classes", "the best class of predict(…)", changes)
    around = call.wrap("(", " > 0.5).astype('int32')") if width == 1 else call.wrap("", ".argmax(axis=-1)")
    new = "predict(…) > 0.5" if width == 1 else "predict(…).argmax(axis=-1)"
    return Proposal(call, "predict_classes", new, [call.rename_callee("predict"), *around])


def _on_a_tensor(uses: Uses, site: Site, holder: Site, call: Site | None, tensor: Any) -> Proposal | None:
    """TensorFlow's own function keeps the gradient. Only what ends in plain numbers goes through `.numpy()`."""
    name = site.attr
    if name == "T":
        return Proposal(
            site, ".T", "tf.transpose", [site.replace(f"{uses.code.spell('tensorflow.transpose')}({holder.text})")]
        )
    if call is None:
        return None
    chained = call.parent and call.parent.attr not in ("", "numpy")
    has_values = is_a(tensor, "_EagerTensorBase") and not uses.is_taped(site)
    needs_numpy = chained or name not in (*_TENSOR_FUNCTIONS, "flatten", "ravel")
    if has_values and needs_numpy and name in public_names(sys.modules["numpy"].ndarray):
        return Proposal(site, f".{name}", f".numpy().{name}", [site.rename(f"numpy().{name}")])
    arguments = [argument.text for argument in call.positional]
    if name in ("flatten", "ravel"):
        name, arguments = "reshape", ["[-1]"]
    elif name in ("reshape", "transpose") and (
        len(arguments) > 1 or type(uses.code.value(call.argument("", 0))) is int
    ):
        arguments = [f"[{', '.join(arguments)}]"]
    if name not in _TENSOR_FUNCTIONS:
        return None
    function = uses.code.spell(f"tensorflow.{_TENSOR_FUNCTIONS[name]}")
    arguments += [f"{key}={site.text}" for key, site in call.keywords.items()]
    return Proposal(
        site, f".{site.attr}", function, [call.replace(f"{function}({', '.join([holder.text, *arguments])})")]
    )


def propose_for_layer_names(uses: Uses) -> Iterator[Proposal]:
    for call in uses.calls("get_layer"):
        given, model = call.argument("name", 0), uses.value(call.receiver)
        name = uses.code.value(given)
        if given and type(name) is str and is_a(model, "Model"):
            known = [name_of(layer) for layer in children(model)]
            renumbered = [member for member in known if re.sub(r"_\d+$", "", member) == re.sub(r"_\d+$", "", name)]
            meant = renumbered[0] if len(renumbered) == 1 else plainly_meant(name, known)
            inner = [part for part in children(model) if name in map(name_of, children(part))]
            is_wired = call.parent and call.parent.attr in ("input", "output")  # those are the inner model's own
            if name not in known and len(inner) == 1 and call.receiver and not is_wired:
                path = f".get_layer({name_of(inner[0])!r})"
                old = f"{call.func.text}({name!r})"
                new = f"{call.receiver.text}{path}.get_layer({name!r})"
                yield Proposal(call, old, new, call.receiver.wrap("", path))
            elif meant and name not in known:
                yield Proposal(call, repr(name), repr(meant), [uses.code.origin(given).replace(repr(meant))])


def propose_for_private_names(uses: Uses) -> Iterator[Proposal]:
    """Keras 2's layers were renamed through `_name`, which Keras 3 never reads."""
    is_named = runs_keras3() and uses.error_says("names should be unique")
    for statement in uses.code.history.mentioning("._name") if is_named else ():
        for site in site_of(statement).walk(ast.Attribute):
            if site.attr == "_name" and site.holder.name != "self":
                yield Proposal(site, "_name", "name", [site.rename("name")], ran_earlier=True)
