"""Ways in which data misses a model's input shape, each with the change that brings it into shape."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.input_shape.unscaled import unscaled
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.edits.data import Transform, then, transform_inputs, transposition
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.data import Column
from gpudoctor.probes.layers import has_trained
from gpudoctor.probes.shapes import fits
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE
from gpudoctor.scene.splits import Split, later_splits, splits_of
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LOADERS = {  # the argument that sets the size of the images
    "image_dataset_from_directory": "image_size",
    "flow_from_directory": "target_size",
    "flow_from_dataframe": "target_size",
    "load_img": "target_size",
}
_COLOR_MODES = {1: "grayscale", 3: "rgb", 4: "rgba"}


@dataclass(frozen=True, eq=False)
class Misfit:
    """One input of one split. Both shapes include the batch."""

    scene: Scene
    split: Split
    index: int
    given: Shape
    wanted: Shape

    @property
    def column(self) -> Column:
        return self.split.inputs[self.index]

    @property
    def is_settled(self) -> bool:
        """Whether the model is as its author wants it, so that it is the data that must change."""
        return (
            self.split.held_out
            or not self.scene.is_training
            or has_trained(self.scene.model)
            or bool(self.scene.call and self.scene.call.follows_training)
        )

    @property
    def alike(self) -> list[Split]:
        """This split, and the others of the failed cell that have the same fault."""
        scene = self.scene
        others = splits_of(scene) + later_splits(scene)
        same = (
            split for split in others if split.kind == self.split.kind and len(split.inputs) == len(self.split.inputs)
        )
        faulty = (split for split in same if (split.inputs[self.index].shape or ())[1:] == self.given[1:])
        return [self.split, *(split for split in faulty if split.x_site != self.split.x_site)]

    @property
    def loaders(self) -> list[Site]:
        if self.split.kind == "batches" and self.split.x_site is None:
            return []
        sites = (split.x_site for split in self.alike if split.x_site)
        return list(dict.fromkeys(call for site in sites for call in self.scene.code.upstream(site, *_LOADERS)))

    @property
    def loader_lacks_a_size(self) -> bool:
        return any(not loader.argument(_LOADERS[loader.callee]) for loader in self.loaders)

    def transformed(self, title: str, transform: Transform, *consequences: str) -> Fix | None:
        changes = [transform_inputs(self.scene.code, split, transform, self.index) for split in self.alike]
        return self.fix(title, [change for part in changes for change in part], consequences) if changes[0] else None

    def fix(
        self, title: str, changes: list[Change], consequences: Sequence[str] = (), grade: Grade = "likely"
    ) -> Fix | None:
        """Bring the data into shape. With that the error is gone, so a scaling that it lacks would never show."""
        notes = []
        splits = self.alike if changes and self.is_settled else []
        for lack in filter(None, (unscaled(self.scene, split, self.index) for split in splits)):
            if completed := lack.added_to(changes):
                changes = completed
                notes.append(f"scales `{lack.split.name}` as {lack.named} did the training data")
            else:
                grade = "guess"
                notes.append(f"the training data went through {lack.named}, which `{lack.split.name}` seems to lack")
        return self.scene.code.fix(title, changes, consequences=[*consequences, *notes], grade=grade)

    def finding(self, *fixes: Fix | None, headline: str = "", note: str = "", set_in: Site | None = None) -> Finding:
        shapes = f"The model expects {self.wanted}, but `{self.column.name}` is {self.given}"
        site = set_in or (self.split.x_site and self.scene.code.origin(self.split.x_site))
        evidence = [f"{shapes}." if headline else "", note]
        return Finding(headline or shapes, evidence, fixes, set_in=site.location if site else None, probed=True)


def batching(misfit: Misfit) -> Finding | None:
    split, code, given, wanted = misfit.split, misfit.scene.code, misfit.given, misfit.wanted
    if split.kind != "pipeline":
        return _one_sample(misfit)
    batches = [stage for stage in pipeline.stages(split.x) if "batch" in stage.kind and stage.kind != "unbatch"]
    if not batches and _same_values(given, wanted[1:]):
        headline = f"`{split.name}` is never batched, so the model gets single samples of {given}"
        unbatched = [*misfit.alike, *_from_the_same_helper(misfit)]
        return misfit.finding(
            misfit.fix("Batch the data set", batch_changes(misfit.scene, unbatched)), headline=headline
        )
    if not batches or len(given) != len(wanted) + 1 or not fits(given[1:], wanted):
        return None
    last = [calls[0] for split in misfit.alike if split.x_site and (calls := code.upstream(split.x_site, "batch"))]
    changes = [change for call in last for change in without_step(call)]
    headline = f"`{split.name}` is batched twice, which gives {given}"
    return misfit.finding(
        misfit.fix("Batch it only once", changes, grade="exact"), headline=headline, set_in=next(iter(last), None)
    )


def _from_the_same_helper(misfit: Misfit) -> list[Split]:
    """The pipelines that the cell has yet to get from a helper that never batches."""
    code, site = misfit.scene.code, misfit.split.x_site
    helper = code.definition(site.func) if site and site.callee else None
    if helper is None or any("batch" in call.callee for call in helper.calls()):
        return []
    later = later_splits(misfit.scene)
    return [split for split in later if split.x_site and code.definition(split.x_site.func) == helper]


def batch_changes(scene: Scene, splits: list[Split]) -> list[Change]:
    """Batch these pipelines by the size that the user gave `fit`, another pipeline or a setting."""
    call = scene.call
    passed_size = call and call.site_of("batch_size")
    used = [call.argument("batch_size", 0) for call in scene.code.calls("batch") if not call.function]
    settings = [
        name for name, value in scene.namespace.items() if type(value) is int and re.fullmatch("(?i)batch_?size", name)
    ]
    size = [*(site.text for site in (passed_size, *used) if site), *settings, str(DEFAULT_BATCH_SIZE)][0]
    changes = [change for split in splits for change in then(split.x_site, f".batch({size})")]
    return changes + (
        call.site.remove_arguments("batch_size") if call and call.site and passed_size and changes else []
    )


def _one_sample(misfit: Misfit) -> Finding | None:
    sample = misfit.wanted[1:]
    if misfit.scene.is_training or misfit.split.labels or not _same_values(misfit.given, sample):
        return None
    if fits(misfit.given, sample):
        on_tensors = f"{misfit.scene.code.spell('tensorflow.expand_dims')}({{}}, 0)"
        transform = Transform("{}[None]", on_tensors, takes_tables=False)
    else:
        transform = _reshape(misfit, (1, *sample))
    headline = f"`{misfit.column.name}` is one sample of {misfit.given}, without a batch axis"
    return misfit.finding(misfit.transformed("Make it a batch of one", transform), headline=headline)


def layout(misfit: Misfit) -> Finding | None:
    """The right values in another arrangement."""
    code, given, wanted = misfit.scene.code, misfit.given[1:], misfit.wanted[1:]
    if len(given) == len(wanted) == 3 and wanted[-1] in _COLOR_MODES and fits((*given[1:], given[0]), wanted):
        fix = misfit.transformed("Move the channels last", transposition(code, (0, 2, 3, 1)))
        return misfit.finding(fix, note="The channels come first.")
    steps, features = (size or 0 for size in wanted) if len(wanted) == 2 else (0, 0)
    if given == (features, steps) and 1 < features < steps:  # the other way round, it is the model that is wrong
        consequence = f"takes the axis of {steps} for the steps"
        fix = misfit.transformed("Swap the two axes", transposition(code, (0, 2, 1)), consequence)
        return misfit.finding(fix, note="The features come before the steps.")
    if None in wanted or not _same_values(given, wanted) or (len(given) == len(wanted) and not misfit.is_settled):
        return None
    fix = misfit.transformed(f"Reshape each sample to {wanted}", _reshape(misfit, (-1, *wanted)))
    return misfit.finding(fix, note=f"Either way, a sample has {_size(wanted)} values.")


def other_images(misfit: Misfit) -> Finding | None:
    """Images of another size or with other channels, perhaps without their batch or channel axis."""
    images = _as_images(misfit)
    if images is None:
        return None
    consequences = []
    if images.new_size:
        consequences.append(f"resizes the images to {images.new_size}")
    if images.new_channels:
        consequences.append(f"converts the images to {_COLOR_MODES[images.new_channels]}")
    code, loaders = misfit.scene.code, misfit.loaders
    if loaders and not images.missing_axes:
        fix = misfit.fix("Load the images as the model expects them", images.load(loaders), consequences=consequences)
        return misfit.finding(fix, set_in=loaders[0])
    return misfit.finding(misfit.transformed("Convert the images for the model", images.convert(code), *consequences))


@dataclass(frozen=True)
class _Images:
    """How images differ from those that a model takes."""

    missing_axes: str  # the indexing that adds them
    channels: int
    new_size: Shape | None
    new_channels: int | None

    def load(self, loaders: list[Site]) -> list[Change]:
        changes = []
        if self.new_size:
            changes += [loader.set_argument(_LOADERS[loader.callee], str(self.new_size)) for loader in loaders]
        if self.new_channels:
            changes += [loader.set_argument("color_mode", f'"{_COLOR_MODES[self.new_channels]}"') for loader in loaders]
        return changes

    def convert(self, code: Code) -> Transform:
        image, text = code.spell("tensorflow.image"), "{}" + self.missing_axes
        if self.channels == 4:
            text += "[..., :3]"
        if self.new_channels == 1:
            text = f"{image}.rgb_to_grayscale({text})"
        elif self.new_channels and self.channels == 1:
            text = f"{code.spell('tensorflow.repeat')}({text}, 3, axis=-1)"
        if self.new_size:
            text = f"{image}.resize({text}, {self.new_size})"
        return Transform(text, text, takes_tables=False)


def _as_images(misfit: Misfit) -> _Images | None:
    shape, wanted, missing_axes = misfit.given, misfit.wanted, ""
    if len(wanted) != 4 or wanted[3] not in (1, 3) or len(shape) not in (2, 3, 4):
        return None
    if len(shape) < 4 and shape[-1] not in _COLOR_MODES:
        shape, missing_axes = (*shape, 1), "[..., None]"
    if len(shape) == 3 and misfit.split.kind == "arrays" and not misfit.split.labels:  # one image
        shape, missing_axes = (1, *shape), "[None]" + missing_axes
    channels = shape[-1]
    if len(shape) != 4 or channels is None or channels not in _COLOR_MODES:
        return None
    new_size = None if fits(shape[1:3], wanted[1:3]) else wanted[1:3]
    return _Images(missing_axes, channels, new_size, None if channels == wanted[3] else wanted[3])


def other_length(misfit: Misfit) -> Finding | None:
    """Sequences that were padded to another length than those for training."""
    code, site = misfit.scene.code, misfit.split.x_site
    padding = code.upstream(site, "pad_sequences")[:1] if site and len(misfit.given) == len(misfit.wanted) > 1 else []
    if not padding or misfit.given[1] == (length := misfit.wanted[1]):
        return None
    cuts = [f"cuts sequences longer than {length}"] if (misfit.given[1] or 0) > (length or 0) else []
    fix = misfit.fix("Pad to the model's length", [padding[0].set_argument("maxlen", str(length), 1)], cuts)
    return misfit.finding(fix, set_in=padding[0])


def _reshape(misfit: Misfit, shape: Shape) -> Transform:
    on_tensors = f"{misfit.scene.code.spell('tensorflow.reshape')}({{}}, {shape})"
    return Transform(f"{{}}.reshape{shape}", on_tensors, takes_tables=False)


def _same_values(a: Shape, b: Shape) -> bool:
    """Whether a reshape keeps the meaning: one of them is flat, or they differ only in axes of size 1."""
    if fits(a, b):
        return True
    long_a, long_b = (tuple(size for size in shape if size != 1) for shape in (a, b))
    return None not in (*a, *b) and _size(a) == _size(b) and (long_a == long_b or 1 in (len(a), len(b)))


def _size(shape: Shape) -> int:
    return math.prod(size or 0 for size in shape)
