"""The batching step at which two shapes met, and what any card says of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.objects import distinct
from gpudoctor.core.wording import count, listing
from gpudoctor.probes.element_shapes import Batching, Census, batchings
from gpudoctor.scene.splits import later_splits
from gpudoctor.scene.stage_sites import site_of_stage

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix, Location
    from gpudoctor.parse.phrase import Shape
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


@dataclass(frozen=True)
class Clash:
    batching: Batching
    sites: list[Site]  # its call to `batch`, and those of the other splits that would fail alike
    name: str  # of the data, for a sentence
    shapes: list[Shape]  # the two that the error names


def clash_of(scene: Scene, shapes: list[Shape]) -> Clash | None:
    later = (split.x for split in later_splits(scene) if split.kind == "pipeline")
    suspects = batchings(distinct([*scene.datasets, *later]), "batch", shapes)
    if not suspects:
        return None
    sites = (site_of_stage(scene.code, suspect.stage, suspect.dataset) for suspect in suspects)
    batching = suspects[0]
    variable = scene.code.name_of(batching.dataset)
    name = f"`{variable}`" if variable else "the pipeline"
    if batching.key:
        name = f"`{batching.key}` of {name}"
    return Clash(batching, list(dict.fromkeys(filter(None, sites))), name, shapes)


def extent_of(census: Census) -> str:
    """A sentence that says how much of the data was read."""
    read = sum(census.shapes.values())
    if census.complete:
        return f"Its {count(read, 'element')} have {count(len(census.shapes), 'shape')}."
    return f"Only the first {read} could be read, so there may be other shapes." if read else ""


def odd_files(measure: str, usual: object, odd: list[str]) -> str:
    """A sentence on the files, if any, that differ from the usual."""
    return f"{measure} other than {usual}, in {count(len(odd), 'file')}: {listing(odd, 4)}." if odd else ""


def first_place(sites: list[Site]) -> Location | None:
    return sites[0].location if sites else None


def list_shapes(scene: Scene, batching: Batching) -> Fix | None:
    source = scene.code.name_of(batching.source) or _unbatched_code(scene, batching)
    if not source:
        return None
    part = f"{scene.code.spell('tensorflow.nest.flatten')}(element)[{batching.leaf}]"
    code = (
        "first_with = {}\n"
        f"for number, element in enumerate({source}.take(100_000)):\n"
        f"    first_with.setdefault(tuple({part}.shape), number)\n"
        "print('each shape, and the first element that has it:', first_with)"
    )
    return scene.code.investigate("List the shapes before `batch`", code, ["reads the data once"])


def _unbatched_code(scene: Scene, batching: Batching) -> str:
    """What `batch` is called on, if that would mean the same in a new cell."""
    site = site_of_stage(scene.code, batching.stage, batching.dataset)
    if site is None or site.receiver is None or site.function:
        return ""
    usage = site.statement.usage
    return "" if usage.binds & usage.reads else site.receiver.operand
