"""Compare a live model's inputs with its data, and decide which of the two must change."""

from __future__ import annotations

import ast
import itertools
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.input_shape.columns import other_columns
from gpudoctor.causes.model.input_shape.data import Misfit, batching, layout, other_images, other_length
from gpudoctor.causes.model.input_shape.giveaways import giveaways
from gpudoctor.causes.model.input_shape.layer_rank import examine_layer
from gpudoctor.causes.model.input_shape.missing_inputs import complete_inputs
from gpudoctor.causes.model.input_shape.regrouped import regrouped
from gpudoctor.causes.model.input_shape.unprepared import other_noise, unprepared
from gpudoctor.causes.model.input_shape.windows import other_windows, windows_of_a_library
from gpudoctor.causes.model.shared.shape_fixes import show_shapes
from gpudoctor.core.diagnosis import Fix, LayerStep
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import count, names
from gpudoctor.edits.data import stack_samples
from gpudoctor.edits.models import rebuild_before_the_failure
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.data import Column
from gpudoctor.probes.layers import children, input_shapes, name_of, rank_needed, strip
from gpudoctor.probes.library import plainly_meant
from gpudoctor.probes.shapes import accepts, fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, input_sites, set_shape
from gpudoctor.scene.splits import Split, parts_of, splits_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def examine_input(scene: Scene, match: Match) -> Finding | None:
    if finding := other_noise(scene, match):
        return finding
    wanted = input_shapes(scene.model) if scene.model is not None else []
    splits = [_completed(split, match) for split in splits_of(scene)]
    for split in splits:
        if wanted and split.inputs and (finding := _against_model(scene, split, wanted)):
            return finding if any(finding.fixes) else replace(finding, fixes=[show_shapes(scene)])
    windows = (windows_of_a_library(scene, split, wanted[0]) for split in splits if len(wanted) == 1)
    return next(filter(None, windows), None) or examine_layer(scene, match, splits)


def _completed(split: Split, match: Match) -> Split:
    """Take the inputs' shape from the message, which alone knows what the user's generator yields."""
    if split.inputs:
        return split
    names_both_shapes = "wanted" in match and match["wanted"].startswith("(")
    reported = match if names_both_shapes else match.report.find("inputs=tf.Tensor(shape={given:shape}")
    shape = reported.shape("given") if reported else None
    return replace(split, inputs=[Column(split.name, shape, "", None)]) if shape else split


def _against_model(scene: Scene, split: Split, wanted: list[Shape]) -> Finding | None:
    if type(split.x) is dict and (finding := _other_keys(scene, split)):
        return finding
    if len(split.inputs) != len(wanted):
        if finding := regrouped(scene, split, wanted):
            return finding
        return _other_number(scene, split, wanted) if attribute(scene.model, "inputs") else None
    for column, shape in zip(_in_order(scene.model, split), wanted, strict=True):
        if _is_text_for_tokens(column, shape):
            return None  # data.not-numeric looks next
        if column.shape is not None and not accepts(shape, column.shape):
            misfit = Misfit(scene, split, split.inputs.index(column), column.shape, shape)
            finding = _swapped(misfit, wanted) or regrouped(scene, split, wanted) or _explained(misfit)
            return replace(finding, layers=_strip(scene.model, column, shape))
    return None


def _is_text_for_tokens(column: Column, wanted: Shape) -> bool:
    """Whether the data is whole texts, where the model takes their tokens."""
    is_text = column.dtype.startswith(("str", "object")) and len(column.shape or ()) == 1
    return is_text and wanted[1:] not in ((), (1,))


def _other_keys(scene: Scene, split: Split) -> Finding | None:
    """A dict of inputs whose keys are not the names of the model's."""
    needed = {_input_name(tensor): shape_of(tensor) or () for tensor in attribute(scene.model, "inputs") or []}
    missing = {name: shape for name, shape in needed.items() if name not in split.x}
    spare = {key: shape_of(value) or () for key, value in split.x.items() if key not in needed}
    if not missing or not spare or next(iter(missing)) not in scene.report.text:
        return None
    origin = split.x_site and scene.code.origin(split.x_site)
    return Finding(
        f"`{split.name}` has no key {names(missing)}, which the model needs, but has {names(spare)}",
        [f"The model's inputs are {names(needed)}."],
        [_rename_keys(scene.code, origin, missing, spare) if origin else None],
        set_in=origin.location if origin else None,
        probed=True,
    )


def _rename_keys(code: Code, written: Site, missing: dict[str, Shape], spare: dict[Any, Shape]) -> Fix | None:
    """Give each missing name to the spare key that suits it, by its shape and then by its spelling."""
    renames = {}
    for name, wanted in missing.items():
        fitting = [key for key, shape in spare.items() if accepts(wanted, shape)]
        meant = fitting[0] if len(fitting) == 1 else plainly_meant(name, map(str, fitting))
        if meant is not None:
            renames[meant] = name
    keys = [written.at(key) for key in getattr(written.node, "keys", []) if key]
    changes = [key.replace(repr(renames[code.value(key)])) for key in keys if code.value(key) in renames]
    if len(changes) != len(missing):
        return None
    return code.fix("Use the names of the model's inputs", changes, grade="exact")


def _in_order(model: Any, split: Split) -> list[Column]:
    keys = [f"[{_input_name(tensor)!r}]" for tensor in attribute(model, "inputs") or []]
    named = [column for key in keys for column in split.inputs if column.name.endswith(key)]
    return named if len(named) == len(split.inputs) else split.inputs


def _input_name(tensor: Any) -> str:
    return name_of(tensor._keras_history[0])


def _explained(misfit: Misfit) -> Finding:
    """The first explanation that holds. Only a model that is not settled may change."""
    padded = other_length(misfit) if misfit.is_settled else None
    if finding := padded or batching(misfit) or other_columns(misfit) or layout(misfit):
        return finding
    if misfit.is_settled:
        return other_images(misfit) or unprepared(misfit) or other_windows(misfit) or misfit.finding()
    return unprepared(misfit) or giveaways(misfit) or _either_side(misfit)


def _either_side(misfit: Misfit) -> Finding:
    """Offer to change the model and to change the images, the likelier first."""
    code = misfit.scene.code
    is_pretrained = any(code.value(call.argument("weights")) == "imagenet" for call in code.calls())
    findings = [finding for finding in (_declare(misfit), other_images(misfit)) if finding]
    if not findings:
        return misfit.finding()
    if (is_pretrained and misfit.given[-1] != 3) or misfit.loader_lacks_a_size:
        findings.reverse()
    return replace(findings[0], fixes=[fix for finding in findings for fix in finding.fixes])


def _declare(misfit: Misfit) -> Finding | None:
    """Make the model's input what the data is."""
    code, shape = misfit.scene.code, _shape_to_declare(misfit)
    if not shape:
        return None
    sites = input_sites(code)
    stale = [site for site in sites if declared_shape(code, site) == misfit.wanted[1:]]
    if not stale and any(declared_shape(code, site) == shape for site in sites):
        note = "The data has changed since the model was built."
        return misfit.finding(rebuild_before_the_failure(misfit.scene), note=note, set_in=sites[0])
    leading_up = [code.origin(site) for site in code.upstream(misfit.split.x_site)] if misfit.split.x_site else []
    places = [place for site in stale for place in set_shape(code, site, shape, leading_up)]
    if not places:
        return None
    changes = [site.replace(_from_data(misfit, site, text)) for site, text in places]
    note = "An input shape describes one sample, without the number of samples." if _counts_samples(misfit) else ""
    return misfit.finding(code.fix("Take the input shape from the data", changes), note=note, set_in=places[0][0])


def _shape_to_declare(misfit: Misfit) -> Shape | None:
    """That of a sample, if the model's layers can take it."""
    sample, rank = misfit.given[1:], rank_needed(misfit.scene.model)
    shape = (*sample, 1) if rank == len(sample) + 1 else sample
    if rank not in (None, len(shape)):
        return None
    return shape if len(shape) == len(misfit.wanted[1:]) or _counts_samples(misfit) else None


def _counts_samples(misfit: Misfit) -> bool:
    """Whether the declared shape starts with the number of samples."""
    declared = misfit.wanted[1:]
    return fits(declared, misfit.given) or fits(declared[1:], misfit.given[1:])


def _from_data(misfit: Misfit, site: Site, literal: str) -> str:
    """`X.shape[1:]` or the like in place of a literal shape or size, where the site can read the data."""
    name, given = misfit.column.name, misfit.given
    if not (name.isidentifier() and misfit.split.kind == "arrays") or site.function:
        return literal
    sizes = site.parent.items if site.parent else []
    if len(sizes) == len(given) - 1 and any(size.text.startswith(f"{name}.shape[") for size in sizes):
        expression = f"{name}.shape[{sizes.index(site) + 1}]"  # as its neighbour is written
    elif literal == str(given[1:]):
        expression = f"{name}.shape[1:]"
    elif len(given) == 2 and literal == str(given[1]):
        expression = f"{name}.shape[1]"
    else:
        return literal
    return misfit.scene.code.usable(expression, site, ast.literal_eval(literal))


def _swapped(misfit: Misfit, wanted: list[Shape]) -> Finding | None:
    split, code = misfit.split, misfit.scene.code
    sites = [part for part in parts_of(code, split.x_site) if part]
    if split.kind != "arrays" or not 1 < len(sites) == len(wanted) <= 5:
        return None
    orders = [
        order
        for order in itertools.permutations(range(len(sites)))
        if all(
            accepts(shape, split.inputs[position].shape or ()) for position, shape in zip(order, wanted, strict=True)
        )
    ]
    if len(orders) != 1:
        return None
    lists = [[part for part in parts_of(code, other.x_site) if part] for other in misfit.alike]
    changes = [
        site.replace(items[position].text) for items in lists for site, position in zip(items, orders[0], strict=False)
    ]
    headline = f"The inputs in `{split.name}` are in the wrong order: the model expects {', '.join(map(str, wanted))}"
    return misfit.finding(code.fix("Pass the inputs in the model's order", changes, grade="exact"), headline=headline)


def _other_number(scene: Scene, split: Split, wanted: list[Shape]) -> Finding:
    code, first = scene.code, split.inputs[0].shape
    named = [(_input_name(tensor), shape) for tensor, shape in zip(scene.model.inputs, wanted, strict=False)]
    inputs = [f"{name} {shape}" for name, shape in named]
    fix = complete_inputs(scene, split, named) if len(split.inputs) < len(wanted) else None
    if len(wanted) == 1 and type(split.x) is list and split.x_site and first and accepts(wanted[0], (None, *first)):
        fix = stack_samples(code, [split.x_site])
    return Finding(
        f"The model has {count(len(wanted), 'input')}, but `{split.name}` holds {count(len(split.inputs), 'array')}",
        [
            f"The model takes {names(inputs)}.",
            f"It was given {', '.join(str(column.shape) for column in split.inputs[:6])}.",
        ],
        [fix],
        set_in=split.x_site.location if split.x_site else None,
        probed=True,
    )


def _strip(model: Any, column: Column, wanted: Shape) -> list[LayerStep]:
    layers = strip(model, None) if children(model) else []
    return [LayerStep(column.name, str(column.shape)), LayerStep("input", str(wanted), at_fault=True), *layers]
