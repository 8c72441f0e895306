"""The images of one batch differ in size or in channels."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.uneven_batch.clash import Clash, extent_of, first_place, list_shapes, odd_files
from gpudoctor.causes.data.uneven_batch.even_shapes import resize, size_wanted
from gpudoctor.core.wording import count, listing
from gpudoctor.probes import pipeline
from gpudoctor.probes.element_shapes import Census, census_of_elements, census_of_images
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import shape_of
from gpudoctor.scene.media_files import DECODERS

if TYPE_CHECKING:
    from gpudoctor.parse.phrase import Shape
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

CHANNELS = {1, 2, 3, 4}


@dataclass(frozen=True)
class _Difference:
    """One way in which the images differ, and how to even it out."""

    noun: str
    evidence: str
    sites: list[Site]  # where it can be evened out
    changes: list[Change]
    consequence: str


def are_images(scene: Scene, clash: Clash) -> bool:
    first, other = clash.shapes
    if not (len(first) == len(other) == 3 and {first[2], other[2]} <= CHANNELS):
        return False
    ops = (op for stage in clash.batching.earlier for op in stage.ops)
    decodes = any(op.startswith("Decode") and op != "DecodeWav" for op in ops)
    return decodes or first[1] != other[1] or bool(size_wanted(scene, clash.batching))


def examine_images(scene: Scene, clash: Clash) -> Finding:
    batching, (first, other) = clash.batching, clash.shapes
    census = census_of_images(pipeline.source_files(batching.dataset), scene.budget)
    if not census.shapes:
        census = census_of_elements(batching, scene.budget)
    differences = _differences(scene, clash, census)
    nouns = listing(difference.noun for difference in differences)
    fix = None
    if differences and all(difference.sites for difference in differences):
        fix = scene.code.fix(
            f"Give every image the same {nouns} and run again",
            *(difference.changes for difference in differences),
            consequences=[difference.consequence for difference in differences],
        )
    return Finding(
        f"The images in {clash.name} differ in {nouns}: one batch holds {first} and {other}",
        [*(difference.evidence for difference in differences), "" if census.complete else extent_of(census)],
        [fix or list_shapes(scene, batching)],
        first_place(differences[0].sites if differences else clash.sites),
        probed=bool(census.shapes),
    )


def _differences(scene: Scene, clash: Clash, census: Census) -> list[_Difference]:
    """Those between the two shapes in the error, and those among the files that no step evens out."""
    code, (first, other) = scene.code, clash.shapes
    seen = [*(census.shapes + Counter(clash.shapes)).elements()]
    sizes, depths = Counter(shape[:2] for shape in seen), Counter(shape[-1] or 0 for shape in seen)
    declared = shape_of(clash.batching.specs[clash.batching.leaf]) or (None, None, None)
    open_decoders = [call for call in code.calls(*DECODERS) if not code.value(call.argument("channels", 1))]
    differences, channels = [], first[2] or 3
    if first[2] != other[2] or (len(depths) > 1 and declared[-1] is None and open_decoders):
        channels = _channels_wanted(scene, depths)
        differences.append(_in_channels(clash, census, open_decoders, channels))
    if first[:2] != other[:2] or (len(sizes) > 1 and not all(declared[:2]) and not code.calls("resize")):
        differences.append(_in_size(scene, clash, census, sizes.most_common(1)[0][0], channels))
    return differences


def _channels_wanted(scene: Scene, depths: Counter[int]) -> int:
    by_the_model = (input_shape(scene.model) or (None,))[-1]
    return by_the_model or (3 if depths[3] else depths.most_common(1)[0][0])


def _in_channels(clash: Clash, census: Census, decoders: list[Site], channels: int) -> _Difference:
    has_masks = sum(len(shape_of(spec) or ()) == 3 for spec in clash.batching.specs) > 1
    of_images = decoders[:1] if has_masks else decoders
    changes = [decoder.set_argument("channels", str(channels), 1) for decoder in of_images]
    odd = [f"`{path}` has {shape[2]}" for path, shape in census.files.items() if shape[2] != channels]
    evidence = odd_files("Channels", channels, odd)
    return _Difference("channels", evidence, decoders, changes, f"decodes every image to {count(channels, 'channel')}")


def _in_size(scene: Scene, clash: Clash, census: Census, usual: Shape, channels: int) -> _Difference:
    size = size_wanted(scene, clash.batching) or usual
    changes = resize(scene, clash.batching, clash.sites, size, channels)
    odd = [f"`{path}` is {shape[:2]}" for path, shape in census.files.items() if shape[:2] != usual]
    return _Difference("size", odd_files("Sizes", usual, odd), clash.sites, changes, f"resizes every image to {size}")
