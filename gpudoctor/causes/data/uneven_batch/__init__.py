"""Elements of different shapes are batched."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.uneven_batch.clash import clash_of
from gpudoctor.causes.data.uneven_batch.images import CHANNELS, are_images, examine_images
from gpudoctor.causes.data.uneven_batch.sequences import examine_sequences, find_padded_too_short, find_short_groups

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_PAD = "Use `padded_batch` in place of `batch`, or cut the sequences to one length."
_ONE_SHAPE = "Bring the elements to one shape before `batch`: resize images, and use `padded_batch` for sequences."


def _says(match: Match) -> str:
    first, other = match.shape("first"), match.shape("other")
    both = f"One batch holds elements of shape {first} and {other}"
    if len(first) != len(other):
        return f"{both}, which differ in rank"
    if len(first) == 3 and {first[2], other[2]} <= CHANNELS:
        return f"{both}: the images differ in {'channels' if first[:2] == other[:2] else 'size'}"
    if len(first) == 4 and first[1:] == other[1:]:
        return f"{both}: if these are batches already, the data was batched twice"
    return f"{both}: the sequences differ in length" if first[1:] == other[1:] else both


def _advises(match: Match) -> str:
    first, other = match.shape("first"), match.shape("other")
    if len(first) != len(other):
        return "Give every element the same number of axes before `batch`. For images, decode with `channels=3`."
    if len(first) == 3 and {first[2], other[2]} <= CHANNELS and first[:2] == other[:2]:
        return "Decode every image with `channels=3`."
    if len(first) == 4 and first[1:] == other[1:]:
        return "Remove the second `batch`: loaders such as `image_dataset_from_directory` have batched already."
    if len(first) >= 3:
        return "Bring every element to one size before `batch`, as with `tf.image.resize(image, (height, width))`."
    return _PAD if first[1:] == other[1:] else _ONE_SHAPE


def _examine(scene: Scene, match: Match) -> Finding | None:
    if scene.report.has("pad to a smaller size"):
        return find_padded_too_short(scene)
    if "first" not in match:
        return None
    first, other = match.shape("first"), match.shape("other")
    clash = clash_of(scene, [first, other])
    if clash is None:
        return None
    if first[1:] == other[1:] and (finding := find_short_groups(scene, clash)):
        return finding
    return examine_images(scene, clash) if are_images(scene, clash) else examine_sequences(scene, clash)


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
