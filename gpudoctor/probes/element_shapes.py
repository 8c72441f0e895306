"""The shapes of the elements that a pipeline tries to batch, and of the image files behind them."""

from __future__ import annotations

import wave
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.pipeline import Stage
from gpudoctor.probes.shapes import fits, shape_of


@dataclass(frozen=True, eq=False)
class Batching:
    """A batch stage whose input may vary in shape."""

    dataset: Any  # the whole pipeline
    stage: Stage
    leaf: int  # the component that varies

    @property
    def source(self) -> Any:
        return pipeline.inputs_of(self.stage.dataset)[0]

    @property
    def specs(self) -> list[Any]:
        return list(pipeline.leaves(self.source.element_spec))

    @property
    def key(self) -> str | None:
        """The name of the component that varies, if it stands in a dict."""
        spec = self.source.element_spec
        dicts = [part for part in (spec if type(spec) is tuple else [spec]) if isinstance(part, dict)]
        return next((key for mapping in dicts for key, part in mapping.items() if part is self.specs[self.leaf]), None)

    @property
    def earlier(self) -> list[Stage]:
        return pipeline.stages(self.source)

    @property
    def later(self) -> list[Stage]:
        done = {id(stage.dataset) for stage in pipeline.stages(self.stage.dataset)}
        return [stage for stage in pipeline.stages(self.dataset) if id(stage.dataset) not in done]


@dataclass
class Census:
    shapes: Counter[Shape] = field(default_factory=Counter)
    files: dict[str, Shape] = field(default_factory=dict)
    complete: bool = False


def batchings(datasets: list[Any], kind: str, reported: list[Shape]) -> list[Batching]:
    """The stages of this kind that could have met the reported shapes, outermost first."""
    found = []
    for dataset in datasets:
        for stage in (stage for stage in reversed(pipeline.stages(dataset)) if stage.kind == kind):
            specs = pipeline.leaves(pipeline.inputs_of(stage.dataset)[0].element_spec)
            varying = [index for index, spec in enumerate(specs) if _allows(shape_of(spec), reported)]
            found += [Batching(dataset, stage, index) for index in varying[:1]]
    return found


def census_of_elements(batching: Batching, budget: Budget) -> Census:
    census, elements = Census(), pipeline.elements(batching.source, budget)
    for element in elements:
        census.shapes[shape_of(list(pipeline.leaves(element))[batching.leaf]) or ()] += 1
    census.complete = elements.complete
    return census


def census_of_images(paths: list[str], budget: Budget) -> Census:
    """Height, width and channels as TensorFlow decodes them by default, from the headers. Empty without Pillow."""
    census = Census()
    try:
        from PIL import Image
    except ImportError:
        return census
    for path in paths:
        if budget.spent:
            return census
        try:
            with Image.open(path) as image:
                channels = 3 if image.mode in ("P", "CMYK") else len(image.getbands())
                census.files[path] = (image.height, image.width, channels + ("transparency" in image.info))
        except (OSError, ValueError, Image.DecompressionBombError):
            continue
        census.shapes[census.files[path]] += 1
    census.complete = True
    return census


def clip_lengths(paths: list[str], budget: Budget) -> dict[str, int]:
    """The number of samples in each WAV file, from its header."""
    lengths = {}
    for path in (path for path in paths if path.lower().endswith(".wav") and not budget.spent):
        with suppress(OSError, EOFError, wave.Error), wave.open(path) as clip:
            lengths[path] = clip.getnframes()
    return lengths


def _allows(declared: Shape | None, reported: list[Shape]) -> bool:
    return declared is None or (None in declared and all(fits(shape, declared) for shape in reported))
