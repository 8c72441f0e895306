"""The elements of one batch differ in length."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.uneven_batch.clash import Clash, extent_of, first_place, list_shapes, odd_files
from gpudoctor.causes.data.uneven_batch.even_shapes import pad
from gpudoctor.causes.data.uneven_batch.rerun import find_rerun
from gpudoctor.core.wording import listing
from gpudoctor.probes import pipeline
from gpudoctor.probes.element_shapes import Batching, batchings, census_of_elements, clip_lengths
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.scene.stage_sites import site_of_stage
from gpudoctor.source.cuts import without_step

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


def examine_sequences(scene: Scene, clash: Clash) -> Finding:
    """They can be padded if only their first axis differs."""
    batching = clash.batching
    census = census_of_elements(batching, scene.budget)
    shapes = sorted({*census.shapes, *clash.shapes})
    evidence, fix = [extent_of(census)], None
    if len({len(shape) for shape in shapes}) > 1 or len({shape[1:] for shape in shapes}) > 1:
        headline = f"The elements that {clash.name} batches differ in shape: {listing(shapes, 4)}"
    else:
        shortest, longest = shapes[0][0], shapes[-1][0]
        headline = f"The sequences in {clash.name} have {shortest} to {longest} steps, and `batch` does not pad"
        fix = pad(scene, batching, clash.sites, longest or 0, len(shapes[0])) if clash.sites else None
        evidence.append(_odd_clips(scene, batching))
    fixes = [fix or list_shapes(scene, batching)]
    return Finding(headline, evidence, fixes, first_place(clash.sites), probed=bool(census.shapes))


def _odd_clips(scene: Scene, batching: Batching) -> str:
    lengths = clip_lengths(pipeline.source_files(batching.dataset), scene.budget)
    usual = next((length for length, _ in Counter(lengths.values()).most_common(1)), 0)
    return odd_files(
        "Lengths", usual, [f"`{path}` has {length}" for path, length in lengths.items() if length != usual]
    )


def find_short_groups(scene: Scene, clash: Clash) -> Finding | None:
    """The elements are themselves batches or windows, of which the last are short."""
    code, batching = scene.code, clash.batching
    groupers = [stage for stage in batching.earlier if stage.kind in ("batch", "padded_batch", "window", "unbatch")]
    inner = groupers[-1] if groupers else None
    if inner is None or inner.kind == "unbatch" or inner.parameters.get("drop_remainder"):
        return None
    if rerun := find_rerun(scene):
        return rerun
    site = site_of_stage(code, inner, batching.dataset)
    short, full = sorted(shape[0] or 0 for shape in clash.shapes)
    if inner.kind != "window" and _is_batched_twice(scene, clash, inner, site):
        return _batched_twice(scene, clash, full, short)
    change = site.set_argument("drop_remainder", "True", 3 if inner.kind == "window" else 1) if site else None
    return Finding(
        f"`{inner.kind}` leaves short sequences at the end of {clash.name}: lengths {short} and {full} meet",
        ["It has no `drop_remainder=True`."],
        [code.fix("Keep only whole sequences", change, consequences=["drops the incomplete sequences at the end"])],
        site.location if site else None,
        probed=True,
    )


def _is_batched_twice(scene: Scene, clash: Clash, inner: pipeline.Stage, inner_site: Site | None) -> bool:
    """Otherwise the inner `batch` is meant to cut a series into sequences."""
    rank = len(clash.shapes[0])
    if wanted := input_shape(scene.model):
        return len(wanted) < rank
    is_by_a_loader = inner_site is None or inner_site in clash.sites[:1]
    has_the_same_size = inner.parameters.get("batch_size") == clash.batching.stage.parameters.get("batch_size")
    return is_by_a_loader or has_the_same_size or rank > 2


def _batched_twice(scene: Scene, clash: Clash, full: int, short: int) -> Finding:
    removals = [change for site in clash.sites for change in without_step(site)]
    return Finding(
        f"The data in {clash.name} is batched twice",
        [f"Its second `batch` tries to stack batches of {full} and {short} examples."],
        [scene.code.fix("Batch only once and run again", removals, grade="exact")],
        first_place(clash.sites),
        probed=True,
    )


def find_padded_too_short(scene: Scene) -> Finding | None:
    for batching in batchings(scene.datasets, "padded_batch", []):
        site = site_of_stage(scene.code, batching.stage, batching.dataset)
        padded_shapes = site and site.argument("padded_shapes", 1)
        spec = list(pipeline.leaves(batching.stage.dataset.element_spec))[batching.leaf]
        limit = (shape_of(spec) or (0, 0))[1]
        if padded_shapes and limit:
            return _padded_too_short(scene, batching, padded_shapes, limit)
    return None


def _padded_too_short(scene: Scene, batching: Batching, padded_shapes: Site, limit: int) -> Finding:
    code = scene.code
    census = census_of_elements(batching, scene.budget)
    longest = max((shape[0] or 0 for shape in census.shapes if shape), default=0)
    parts = code.origin(padded_shapes).walk()
    lengths = [part for part in parts if type(value := code.value(part)) is int and value == limit]
    origins = list(dict.fromkeys(map(code.origin, lengths)))
    if census.complete and longest > limit:
        fix = code.fix(f"Pad to {longest} steps and run again", [origin.replace(str(longest)) for origin in origins])
    elif (input_shape(scene.model) or (None,))[0] is None:
        fix = code.fix("Pad each batch to its longest sequence", [length.replace("None") for length in lengths])
    else:
        fix = list_shapes(scene, batching)
    steps = f"up to {longest}" if longest > limit else "more"
    headline = f"`padded_batch` pads to {limit} steps and never cuts, but some sequences have {steps}"
    return Finding(headline, [extent_of(census)], [fix], first_place(origins), probed=longest > limit)
