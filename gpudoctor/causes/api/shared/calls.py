"""Propose changes to calls that are put together wrongly, or in a way that only an older version took."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_subclass, runs_keras3
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Insert, Replace
from gpudoctor.source.site import Site

_MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot")
_NEED_NO_ARGUMENTS = r"Flatten|BatchNormalization|LayerNormalization|Global\w+|(?:Leaky|P)?ReLU|Softmax|MaxPool\w+"
_BEST = {"min": r"loss|err|mae|mse|mape|msle|entropy", "max": r"acc|auc|f1|fbeta|dice|iou|precision|recall|r2|kappa"}


def propose_for_values(uses: Uses) -> Iterator[Proposal]:
    """Values that Keras 2 took in a looser form, and class weights that are not a dict."""
    for call in uses.calls("fit", "fit_generator"):
        weights = call.argument("class_weight")
        if weights and is_a(uses.code.value(weights), "ndarray", "list"):
            new = f"dict(enumerate({weights.text}))"
            yield Proposal(
                call, weights.text, new, [weights.replace(new)], "takes the weights as those of classes 0, 1, …"
            )
    for call in uses.each(ast.Call) if runs_keras3() else ():
        metrics, shape = call.argument("metrics"), call.argument("shape", 0) if call.callee == "Input" else None
        if metrics and call.callee == "compile" and _is_one_metric(uses, metrics):
            yield Proposal(call, metrics.text, f"[{metrics.text}]", metrics.wrap("[", "]"))
        if shape and type(uses.code.value(shape)) is int:
            yield Proposal(call, shape.text, f"({shape.text},)", shape.wrap("(", ",)"))
        if (reduction := call.argument("reduction")) and re.fullmatch(r"(?i)['\"]auto['\"]|.*\.AUTO", reduction.text):
            yield Proposal(call, reduction.text, "'sum_over_batch_size'", [reduction.replace("'sum_over_batch_size'")])
        if call.callee == "add_weight" and type(uses.code.value(call.argument("", 0))) is str:
            named = zip(("name", "shape", "dtype", "initializer"), call.positional, strict=False)
            changes = [change for name, it in named for change in it.wrap(f"{name}=", "")]
            yield Proposal(call, "add_weight(name, …)", "add_weight(name=name, …)", changes)
        if (
            call.callee == "set_value"
            and re.search(r"\.(?:lr|learning_rate),", call.text)
            and len(call.positional) == 2
        ):
            yield Proposal(call, "set_value", "assign", _as_assign(call, *call.positional))


def _is_one_metric(uses: Uses, site: Site) -> bool:
    return is_a(uses.code.value(site), "str", "function") or uses.is_of(site, "Metric")


def _as_assign(call: Site, variable: Site, value: Site) -> list[Replace]:
    whole, first, second = (call.statement.cell.span(it.node) for it in (call, variable, value))
    return [
        Replace(call.statement, whole[0], first[0], "", call.location),
        Replace(call.statement, first[1], second[0], ".assign(", call.location),
    ]


def propose_for_brackets(uses: Uses) -> Iterator[Proposal]:
    """A class where an instance is wanted, and several layers or tensors where one list is."""
    for call in uses.each(ast.Call):
        given, made_by = call.positional, call.func
        is_merge = made_by.callee in _MERGES and is_subclass(uses.target(made_by), "Layer")
        is_stack = call.callee == "Sequential" and all(is_subclass(uses.class_of(it), "Layer") for it in given)
        if (is_merge and len(given) > 1) or (is_stack and given):
            changes = [*given[0].wrap("[", ""), *given[-1].wrap("", "]")]
            yield Proposal(call, f"{made_by.text}(a, b)", f"{made_by.text}([a, b])", changes)
        if call.callee in ("Sequential", "add"):
            items = [it for site in given[:1] for it in site.items or [site]]
            for item in items:
                kind = uses.resolve(item)
                if is_subclass(kind, "Layer") and re.fullmatch(_NEED_NO_ARGUMENTS, kind.__name__):
                    yield Proposal(item, item.text, f"{item.text}()", item.wrap("", "()"))


def propose_for_modes(uses: Uses) -> Iterator[Proposal]:
    """A callback's direction, where the name of what it monitors leaves no doubt."""
    if uses.scene.report.has("maximized or minimized"):
        for call in calls_to_come(uses.code, "EarlyStopping", "ModelCheckpoint", "ReduceLROnPlateau"):
            monitor = uses.code.value(call.argument("monitor", int(call.callee == "ModelCheckpoint")))
            modes = [
                mode for mode, words in _BEST.items() if type(monitor) is str and re.search(words, monitor.lower())
            ]
            if modes and uses.code.value(call.argument("mode"), "auto") == "auto":
                mode = repr(modes[0])
                yield Proposal(call, "mode='auto'", f"mode={mode}", [call.set_argument("mode", mode)], ran_earlier=True)


def propose_for_item_assignment(uses: Uses) -> Iterator[Proposal]:
    for site in uses.each(ast.Assign):
        assert isinstance(site.node, ast.Assign)
        target = site.node.targets[0]
        holder = site.at(target.value) if isinstance(target, ast.Subscript) else None
        value = uses.code.value(holder)
        if holder and holder.name and is_a(value, "_EagerTensorBase", "ResourceVariable") and not uses.is_taped(site):
            changes = [site.replace(f"{site.at(target).text}.assign({site.at(site.node.value).text})")]
            if not is_a(value, "ResourceVariable"):
                variable = f"{holder.name} = {uses.code.spell('tensorflow.Variable')}({holder.name})"
                changes.insert(0, site.precede(variable))
            yield Proposal(site, f"{holder.name}[…] = …", f"{holder.name}[…].assign(…)", changes)


def propose_for_class_names(uses: Uses) -> Iterator[Proposal]:
    """Only the dataset that Keras reads from a folder has `class_names`, and not those made from it."""
    for site in uses.each(ast.Attribute) if uses.is_named("class_names") else ():
        holder = site.holder
        readers = [it for it in uses.code.upstream(holder) if it.callee.endswith("_dataset_from_directory")]
        made = readers[0].statement if readers and site.attr == "class_names" else None
        if made and isinstance(made.node, ast.Assign) and isinstance(first := made.node.targets[0], ast.Name):
            kept = f"{first.id}_class_names"
            keep = Insert(f"{kept} = {first.id}.class_names  # later steps lose it", after=made)
            yield Proposal(site, site.text, kept, [keep, site.replace(kept)])


def propose_for_shapes(uses: Uses) -> Iterator[Proposal]:
    """A shape holds plain numbers since TensorFlow 2, and is a tuple since Keras 3."""
    for site in uses.each(ast.Attribute):
        holder = site.holder
        if site.attr == "value" and re.search(r"shape(?:\(\))?\[-?\w+\]$", holder.text):
            yield Proposal(site, ".value", "", [site.replace(holder.text)])
        elif site.attr == "as_list" and site.parent and uses.scene.report.has("no attribute as_list"):
            yield Proposal(site, ".as_list()", "list(…)", [site.parent.replace(f"list({holder.text})")])


def propose_for_model_ends(uses: Uses) -> Iterator[Proposal]:
    """Keras 3's `Sequential` has `inputs` and `outputs` once it is built, but `input` and `output` only if nested."""
    for site in uses.each(ast.Attribute) if uses.scene.report.has("has never been called") else ():
        model, end = uses.code.value(site.holder), site.attr
        if end in ("input", "output") and is_a(model, "Sequential") and attribute(model, f"{end}s"):
            yield Proposal(site, site.text, f"{site.text}s[0]", site.wrap("", "s[0]"))
