"""A batch that is too large: where its size is set, and what size would fit."""

from __future__ import annotations

import ast
import math
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.data import inputs_and_labels
from gpudoctor.probes.holders import size_of
from gpudoctor.probes.layers import all_layers, children, output_shape
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, STEP_COUNTS, KerasCall, calls_to_make
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_HEADROOM = 0.85  # the allocator rounds sizes up, and convolutions need scratch space
_INFERENCE_FACTOR = 2  # without gradients, at least this many times as many examples fit
_BATCH_NAME = re.compile(r"(?:^|[\W_])(?:bs|(?:mini_?)?batch(?:_?size|_sz)?)(?:$|[\W_])", re.I)
_BATCHING_READERS = re.compile(r"\w+_dataset_from_directory|flow(?:_from_\w+)?")


@dataclass(frozen=True)
class Batch:
    size: int
    site: Site  # where the size is set, or else the call that leaves it at its default
    is_default: bool = False
    name: str = "batch_size"

    def change_to(self, size: int) -> Change:
        return self.site.set_argument("batch_size", str(size)) if self.is_default else self.site.replace(str(size))


def find_batch(scene: Scene, rows: int | None) -> Batch | None:
    """The batch size that best accounts for a tensor with this many rows. Validation may have its own."""
    code, call = scene.code, scene.call
    if call is None:
        found = _sizes_upstream(scene, site_of(code.unfinished[0]) if code.unfinished else None)
    elif call.site and call.position("batch_size") is not None and _is_in_memory(call.x):
        given, size = call.site_of("batch_size"), call.arguments.get("batch_size")
        found = [
            _set_at(scene, given, size) if given and size else Batch(DEFAULT_BATCH_SIZE, call.site, is_default=True)
        ]
    else:
        found = _sizes_upstream(scene, call.site_of("x"))
    if (
        call
        and (given := call.site_of("validation_batch_size"))
        and (size := call.arguments.get("validation_batch_size"))
    ):
        found.append(replace(_set_at(scene, given, size), name="validation_batch_size"))
    found += _sizes_upstream(scene, call.site_of("validation_data")) if call else []
    return min(found, key=lambda it: (it.size != rows, (rows or 0) % it.size != 0), default=None)


def _sizes_upstream(scene: Scene, start: Site | None) -> list[Batch]:
    found = []
    for site in scene.code.upstream(start) if start else ():
        given = site.argument("batch_size", 0 if site.callee in ("batch", "padded_batch", "ragged_batch") else None)
        if given is None and isinstance(site.node, ast.Name | ast.Attribute | ast.Subscript):
            given = site if _BATCH_NAME.search(site.text) else None
        if given and (size := _number(scene, given)):
            found.append(_set_at(scene, given, size))
        elif _BATCHING_READERS.fullmatch(site.callee) and not given:
            found.append(Batch(DEFAULT_BATCH_SIZE, site, is_default=True))
    return found


def bytes_per_example(scene: Scene, allocation: Allocation, batch: int) -> int:
    """From the layers' outputs where they are known, and at least what the allocator saw."""
    outputs = [output_bytes(layer) for layer in all_layers(*scene.models[:1]) if not children(layer)]
    failed = (allocation.size or 0) // batch
    largest = max([failed, *outputs])
    reached = max(0, (allocation.in_use or 0) - fixed_bytes(scene)) // batch + failed
    if not scene.is_training:
        return max(3 * largest, 2 * reached)
    # Each output is kept, before and after its activation, until two gradients of it have been made.
    return 2 * max(sum(outputs), reached) + 2 * largest


def size_that_fits(scene: Scene, allocation: Allocation, limit: int | None, batch: int) -> int | None:
    """A power of two below the batch. None if not even one example fits."""
    if batch <= 1 or (limit and (allocation.size or 0) // batch + fixed_bytes(scene) > limit):
        return None
    each = bytes_per_example(scene, allocation, batch)
    fitting = (limit * _HEADROOM - fixed_bytes(scene)) / each if limit and each else batch / 4
    return int(2 ** math.floor(math.log2(max(1, min(fitting, batch / 2)))))


def same_work(scene: Scene, batch: Batch, size: int) -> list[Change]:
    """The new size, with step counts that are written as plain numbers scaled to cover the same examples."""
    changes = [batch.change_to(size)]
    later = [it for it in calls_to_make(scene.code) if not scene.call or it.site != scene.call.site]
    for call in [*filter(None, [scene.call]), *later]:
        for name, data in STEP_COUNTS.items():
            steps, source = call.site_of(name), call.site_of(data)
            if not (steps and source and type(call.arguments.get(name)) is int) or _uses(scene, steps, batch):
                continue
            if _uses(scene, source, batch) or (
                data == "x" and _is_in_memory(call.x) and _batches_by(scene, call, batch)
            ):
                changes.append(
                    scene.code.origin(steps).replace(str(math.ceil(call.arguments[name] * batch.size / size)))
                )
    return [*changes, *(change for call in later for change in _for_inference(scene, call, batch, size))]


def _for_inference(scene: Scene, call: KerasCall, batch: Batch, size: int) -> list[Change]:
    """A later `predict` or `evaluate` with a batch size of its own would only fail next."""
    is_the_same_model = scene.call and call.receiver_text == scene.call.receiver_text
    if call.trains or not is_the_same_model or call.site is None or call.site_of("steps") or not _is_in_memory(call.x):
        return []
    has_room = (call.arguments.get("batch_size") or DEFAULT_BATCH_SIZE) <= _INFERENCE_FACTOR * size
    if has_room or _batches_by(scene, call, batch):
        return []
    return [call.site.set_argument("batch_size", str(size), call.position("batch_size"))]


def _batches_by(scene: Scene, call: KerasCall, batch: Batch) -> bool:
    given = call.site_of("batch_size")
    return _uses(scene, given, batch) if given else batch.is_default and batch.site == call.site


def output_bytes(layer: Any) -> int:
    shape = output_shape(layer)
    return 4 * math.prod(it or 1 for it in shape[1:]) if shape else 0


def fixed_bytes(scene: Scene) -> int:
    """The weights and, in training, their gradients and an optimizer's two slots."""
    return sum(map(size_of, scene.models[:1])) * (4 if scene.is_training else 1)


def _is_in_memory(x: Any) -> bool:
    return not is_a(x, "DatasetV2") and bool(inputs_and_labels(x, None)[0])


def _number(scene: Scene, site: Site) -> int | None:
    value = scene.code.value(site, None) or scene.code.value(scene.code.origin(site))
    return int(value) if type(value) is int or is_a(value, "integer") else None


def _set_at(scene: Scene, given: Site, size: int) -> Batch:
    origin = scene.code.origin(given)
    name = origin.setter[0] if origin.setter else origin.target.text if origin.target else "batch_size"
    return Batch(int(size), origin, name=name)


def _uses(scene: Scene, site: Site, batch: Batch) -> bool:
    site = scene.code.origin(site)  # or else one entry of a dict of settings would lead to all the others
    upstream = scene.code.upstream(site)
    return batch.site in upstream or any(scene.code.origin(it) == batch.site for it in upstream)
