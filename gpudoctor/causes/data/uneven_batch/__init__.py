"""Elements of different shapes are batched."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.uneven_batch.even_shapes import pad, resize, set_channels, size_wanted
from gpudoctor.causes.data.uneven_batch.rerun import find_rerun
from gpudoctor.core.diagnosis import Fix, Location
from gpudoctor.core.objects import distinct
from gpudoctor.core.wording import count, listing
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.element_shapes import (
    Batching,
    Census,
    batchings,
    census_of_elements,
    census_of_images,
    clip_lengths,
)
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.scene.media_files import DECODERS
from gpudoctor.scene.splits import later_splits
from gpudoctor.scene.stage_sites import site_of_stage
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_CHANNELS = {1, 2, 3, 4}
_PAD = "Use `padded_batch` in place of `batch`, or cut the sequences to one length."
_ONE_SHAPE = "Bring the elements to one shape before `batch`: resize images, and use `padded_batch` for sequences."


def _says(match: Match) -> str:
    first, other = match.shape("first"), match.shape("other")
    both = f"One batch holds elements of shape {first} and {other}"
    if len(first) != len(other):
        return f"{both}, which differ in rank"
    if len(first) == 3 and {first[2], other[2]} <= _CHANNELS:
        return f"{both}: the images differ in {'channels' if first[:2] == other[:2] else 'size'}"
    if len(first) == 4 and first[1:] == other[1:]:
        return f"{both}: if these are batches already, the data was batched twice"
    return f"{both}: the sequences differ in length" if first[1:] == other[1:] else both


def _advises(match: Match) -> str:
    first, other = match.shape("first"), match.shape("other")
    if len(first) != len(other):
        return "Give every element the same number of axes before `batch`. For images, decode with `channels=3`."
    if len(first) == 3 and {first[2], other[2]} <= _CHANNELS and first[:2] == other[:2]:
        return "Decode every image with `channels=3`."
    if len(first) == 4 and first[1:] == other[1:]:
        return "Remove the second `batch`: loaders such as `image_dataset_from_directory` have batched already."
    if len(first) >= 3:
        return "Bring every element to one size before `batch`, as with `tf.image.resize(image, (height, width))`."
    return _PAD if first[1:] == other[1:] else _ONE_SHAPE


def _examine(scene: Scene, match: Match) -> Finding | None:
    if scene.report.has("pad to a smaller size"):
        return _padded_too_short(scene)
    reported = [match.shape(field) for field in ("first", "other") if field in match]
    later = (split.x for split in later_splits(scene) if split.kind == "pipeline")
    found = batchings(distinct([*scene.datasets, *later]), "batch", reported)
    if not found or not reported:
        return None
    batching = found[0]
    sites = list(
        dict.fromkeys(filter(None, (site_of_stage(scene.code, batching.stage, batching.dataset) for batching in found)))
    )
    name = f"`{variable}`" if (variable := scene.code.name_of(batching.dataset)) else "the pipeline"
    name = f"`{batching.key}` of {name}" if batching.key else name
    first, other = reported
    if first[1:] == other[1:] and (finding := _short_groups(scene, batching, sites, name, reported)):
        return finding
    decodes = any(op.startswith("Decode") and op != "DecodeWav" for stage in batching.earlier for op in stage.ops)
    is_image = len(first) == len(other) == 3 and {first[2], other[2]} <= _CHANNELS
    if is_image and (decodes or first[1] != other[1] or size_wanted(scene, batching)):
        return _images(scene, batching, sites, name, reported)
    census = census_of_elements(batching, scene.budget)
    shapes = sorted({*census.shapes, *reported})
    if len({len(shape) for shape in shapes}) > 1 or len({shape[1:] for shape in shapes}) > 1:
        headline = f"The elements that {name} batches differ in shape: {listing(shapes, 4)}"
        return Finding(
            headline, [_extent(census)], [_list_shapes(scene, batching)], _place(sites), probed=bool(census.shapes)
        )
    headline = f"The sequences in {name} have {shapes[0][0]} to {shapes[-1][0]} steps, and `batch` does not pad"
    fix = pad(scene, batching, sites, shapes[-1][0] or 0, len(first)) if sites else None
    return Finding(
        headline,
        [_extent(census), _odd_clips(scene, batching)],
        [fix or _list_shapes(scene, batching)],
        _place(sites),
        probed=bool(census.shapes),
    )


def _odd_clips(scene: Scene, batching: Batching) -> str:
    lengths = clip_lengths(pipeline.source_files(batching.dataset), scene.budget)
    usual = max(Counter(lengths.values()).items(), key=lambda tally: tally[1], default=(0, 0))[0]
    odd = [f"`{path}` has {length}" for path, length in lengths.items() if length != usual]
    return f"Lengths other than {usual}, in {count(len(odd), 'file')}: {listing(odd, 4)}." if odd else ""


def _short_groups(
    scene: Scene, batching: Batching, sites: list[Site], name: str, shapes: list[Shape]
) -> Finding | None:
    """The elements are themselves batches or windows, of which the last are short."""
    code = scene.code
    groupers = [stage for stage in batching.earlier if stage.kind in ("batch", "padded_batch", "window", "unbatch")]
    inner = groupers[-1] if groupers else None
    if inner is None or inner.kind == "unbatch" or inner.parameters.get("drop_remainder"):
        return None
    sizes = sorted(shape[0] or 0 for shape in shapes)
    site = site_of_stage(code, inner, batching.dataset)
    wanted = input_shape(scene.model)
    outer = sites[0] if sites else None
    by_loader = site is None or site == outer
    if rerun := find_rerun(scene):
        return rerun
    is_alike = inner.parameters.get("batch_size") == batching.stage.parameters.get("batch_size")
    is_twice = len(wanted) < len(shapes[0]) if wanted else by_loader or is_alike or len(shapes[0]) > 2
    if inner.kind != "window" and is_twice:
        removals = [change for site in sites for change in without_step(site)]
        return Finding(
            f"The data in {name} is batched twice",
            [f"Its second `batch` tries to stack batches of {sizes[1]} and {sizes[0]} examples."],
            [code.fix("Batch only once and run again", removals, grade="exact")],
            _place(sites),
            probed=True,
        )
    change = site.set_argument("drop_remainder", "True", 3 if inner.kind == "window" else 1) if site else None
    return Finding(
        f"`{inner.kind}` leaves short sequences at the end of {name}: lengths {sizes[0]} and {sizes[1]} meet",
        ["It has no `drop_remainder=True`."],
        [code.fix("Keep only whole sequences", change, consequences=["drops the incomplete sequences at the end"])],
        site.location if site else None,
        probed=True,
    )


def _images(scene: Scene, batching: Batching, sites: list[Site], name: str, reported: list[Shape]) -> Finding:
    code = scene.code
    census = census_of_images(pipeline.source_files(batching.dataset), scene.budget)
    census = census if census.shapes else census_of_elements(batching, scene.budget)
    declared = shape_of(batching.specs[batching.leaf]) or (None, None, None)
    seen = Counter([*census.shapes.elements(), *reported])
    sizes, depths = (
        Counter(shape[:2] for shape in seen.elements()),
        Counter(shape[-1] or 0 for shape in seen.elements()),
    )
    decoders = [call for call in code.calls(*DECODERS) if not code.value(call.argument("channels", 1))]
    uneven_depth = reported[0][2] != reported[1][2] or (len(depths) > 1 and declared[-1] is None and bool(decoders))
    uneven_size = reported[0][:2] != reported[1][:2] or (
        len(sizes) > 1 and not all(declared[:2]) and not code.calls("resize")
    )
    wanted = (input_shape(scene.model) or (None,))[-1]
    channels = (wanted or (3 if depths[3] else depths.most_common(1)[0][0])) if uneven_depth else reported[0][2] or 3
    size = size_wanted(scene, batching) or sizes.most_common(1)[0][0]
    changes, evidence, said = [], [], []
    if uneven_depth:
        changes += set_channels(
            scene, decoders[:1] if len(decoders) > 1 and _has_masks(batching) else decoders, channels
        )
        odd = [f"`{path}` has {shape[2]}" for path, shape in census.files.items() if shape[2] != channels]
        evidence += [f"Channels other than {channels}, in {count(len(odd), 'file')}: {listing(odd, 4)}."] if odd else []
        said.append(f"decodes every image to {count(channels, 'channel')}")
    if uneven_size:
        changes += resize(scene, batching, sites, size, channels)
        usual = sizes.most_common(1)[0][0]
        odd = [f"`{path}` is {shape[:2]}" for path, shape in census.files.items() if shape[:2] != usual]
        evidence += [f"Sizes other than {usual}, in {count(len(odd), 'file')}: {listing(odd, 4)}."] if odd else []
        said.append(f"resizes every image to {size}")
    differ = listing(["channels"] * uneven_depth + ["size"] * uneven_size)
    can_fix = (decoders or not uneven_depth) and (sites or not uneven_size)
    fix = code.fix(f"Give every image the same {differ} and run again", changes, consequences=said) if can_fix else None
    return Finding(
        f"The images in {name} differ in {differ}: one batch holds {reported[0]} and {reported[1]}",
        [*evidence, "" if census.complete else _extent(census)],
        [fix or _list_shapes(scene, batching)],
        _place(decoders if uneven_depth else sites),
        probed=bool(census.shapes),
    )


def _has_masks(batching: Batching) -> bool:
    return sum(len(shape_of(spec) or ()) == 3 for spec in batching.specs) > 1


def _padded_too_short(scene: Scene) -> Finding | None:
    code = scene.code
    for batching in batchings(scene.datasets, "padded_batch", []):
        site = site_of_stage(code, batching.stage, batching.dataset)
        shapes = site and site.argument("padded_shapes", 1)
        limit = (shape_of(list(pipeline.leaves(batching.stage.dataset.element_spec))[batching.leaf]) or (0, 0))[1]
        if not shapes or not limit:
            continue
        census = census_of_elements(batching, scene.budget)
        longest = max((shape[0] or 0 for shape in census.shapes if shape), default=0)
        lengths = [
            part for part in code.origin(shapes).walk() if type(value := code.value(part)) is int and value == limit
        ]
        origins = list(dict.fromkeys(map(code.origin, lengths)))
        if census.complete and longest > limit:
            fix = code.fix(
                f"Pad to {longest} steps and run again", [origin.replace(str(longest)) for origin in origins]
            )
        elif (input_shape(scene.model) or (None,))[0] is None:
            fix = code.fix("Pad each batch to its longest sequence", [length.replace("None") for length in lengths])
        else:
            fix = _list_shapes(scene, batching)
        steps = f"up to {longest}" if longest > limit else "more"
        headline = f"`padded_batch` pads to {limit} steps and never cuts, but some sequences have {steps}"
        return Finding(headline, [_extent(census)], [fix], _place(origins), probed=longest > limit)
    return None


def _extent(census: Census) -> str:
    read = sum(census.shapes.values())
    if census.complete:
        return f"Its {count(read, 'element')} have {count(len(census.shapes), 'shape')}."
    return f"Only the first {read} could be read, so there may be other shapes." if read else ""


def _place(sites: list[Site]) -> Location | None:
    return sites[0].location if sites else None


def _list_shapes(scene: Scene, batching: Batching) -> Fix | None:
    site = site_of_stage(scene.code, batching.stage, batching.dataset)
    source = scene.code.name_of(batching.source)
    if (
        source is None
        and site
        and site.receiver
        and not site.function
        and not site.statement.usage.binds & site.statement.usage.reads
    ):
        source = site.receiver.operand
    part = f"{scene.code.spell('tensorflow.nest.flatten')}(element)[{batching.leaf}]"
    code = (
        "first_with = {}\n"
        f"for number, element in enumerate({source}.take(100_000)):\n"
        f"    first_with.setdefault(tuple({part}.shape), number)\n"
        "print('each shape, and the first element that has it:', first_with)"
    )
    return scene.code.investigate("List the shapes before `batch`", code, ["reads the data once"]) if source else None


CAUSE = Cause(
    id="data.uneven-batch",
    summary="Elements of different shapes are put into one batch",
    explanation="`batch` stacks elements into one tensor, so they must all have the same shape.",
    check="Print the shapes of the elements just before `batch`.",
    remedies=[
        "For images, decode with `channels=3` and resize with `tf.image.resize` before `batch`.",
        "For sequences, use `padded_batch` in place of `batch`, and mask the padding. `ragged_batch` pads nothing.",
        "If the data set is batched already, as those from `image_dataset_from_directory` are, do not batch it again.",
    ],
    signs=[
        Sign(
            "First element had shape {first:shape} and element {at:int} had shape {other:shape}",
            STRONG,
            _says,
            advice=_advises,
        ),
        Sign(
            "Cannot batch tensors with different shapes",
            STRONG,
            advice=_ONE_SHAPE,
        ),
        Sign("Shapes are: [tensor]: {other:shape}, [batch]: {first:shape}", STRONG, _says, advice=_advises),
        Sign(
            "Cannot add tensor to the batch",
            STRONG,
            advice=_ONE_SHAPE,
        ),
        Sign("All elements in a batch must have the same rank", STRONG, "The elements of one batch differ in rank"),
        Sign(
            "Attempted to pad to a smaller size than the input",
            PROOF,
            "An element is longer than `padded_shapes`",
            advice="Use `None` for that size in `padded_shapes`, or cut the sequences first.",
        ),
        Sign(
            "Shape mismatch in tuple component {at:int}. Expected {first:shape}, got {other:shape}",
            LIKELY,
            _says,
            advice=_advises,
        ),
        Sign("Your generator provides tensors with variable input dimensions", POSSIBLE),
        Sign(
            "{First element had shape|number of elements does not match. Shapes are}",
            LIKELY,
            advice=_ONE_SHAPE,
        ),
        Sign(
            "DecodeRaw requires input strings to all be the same size",
            STRONG,
            "Records of different sizes are decoded as one batch",
        ),
        Sign(
            "The padded shape … is not compatible with the",
            STRONG,
            "`padded_shapes` does not fit the shape of the elements",
        ),
    ],
    examine=_examine,
)
