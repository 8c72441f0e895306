"""A batch that is too large: where its size is set."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.memory.shared.step_counts import BATCHERS, Counts
from gpudoctor.core.objects import is_a
from gpudoctor.probes.counts import batch_size_of
from gpudoctor.probes.data import inputs_and_labels
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, KerasCall, call_at
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_BATCH_NAME = re.compile(r"(?:^|[\W_])(?:bs|(?:mini_?)?batch(?:_?size|_sz)?)(?:$|[\W_])", re.I)
_BATCH_POSITIONS = {**dict.fromkeys(BATCHERS, 0), "flow": 2, "make_csv_dataset": 1}
_BATCHING_READERS = re.compile(r"\w+_dataset_from_directory|flow(?:_from_\w+)?")
_SERIES_READERS = {"timeseries_dataset_from_array": 128, "TimeseriesGenerator": 128}


@dataclass(frozen=True)
class Batch:
    size: int
    site: Site  # where the size is set, or else the call that leaves it at its default
    is_default: bool = False
    name: str = "batch_size"
    is_pipeline: bool = False  # the site is a pipeline, whose batches are to be cut smaller
    is_for_validation: bool = False
    factor: int = 1  # the site is multiplied by this, as by the number of replicas

    def change_to(self, size: int) -> Change:
        if self.is_pipeline:
            return self.site.replace(f"{self.site.operand}.rebatch({size})")
        if self.is_default:
            return self.site.set_argument("batch_size", str(size))
        return self.site.replace(str(max(1, size // self.factor)))


def find_batch(scene: Scene, rows: int | None) -> Batch | None:
    """The batch size that best accounts for a tensor with this many rows. Validation may have its own."""
    return min(
        batches_in_use(scene), key=lambda batch: (batch.size != rows, (rows or 0) % batch.size != 0), default=None
    )


def batches_in_use(scene: Scene) -> list[Batch]:
    """Each size that goes into the failed code, the likeliest first."""
    code, call = scene.code, scene.call
    if call is None:
        return _sizes_upstream(scene, site_of(code.unfinished[0]) if code.unfinished else None)
    batches = [_apart_from_finished_training(scene, call, batch) for batch in sizes_for(scene, call)]
    sites = {batch.site for batch in batches}
    return batches + [batch for batch in validation_sizes(scene, call) if batch.site not in sites]


def keras_calls(scene: Scene) -> Iterator[KerasCall]:
    """Each `fit`, `evaluate` and `predict`: after Restart and Run All, the finished ones get the new size too."""
    code, failed = scene.code, scene.call
    if failed:
        yield failed
    for method in ("fit", "evaluate", "predict"):
        for site in code.calls_anywhere(method):
            cell = site.statement.cell
            if not (failed and site == failed.site) and code.history.latest_run(cell) is cell:
                yield call_at(code, site, code.value(site.receiver))


def _apart_from_finished_training(scene: Scene, call: KerasCall, batch: Batch) -> Batch:
    """The size at this call alone, if its setting has served an earlier `fit`, as of a frozen backbone."""
    if batch.is_pipeline or not _has_served_earlier_training(scene, call, batch):
        return batch
    if argument := call.site_of("batch_size"):
        return Batch(batch.size, argument, name=batch.name)
    pipelines = _pipelines_own_size(call, "x")
    return replace(pipelines[0], name=batch.name) if pipelines else batch


def _has_served_earlier_training(scene: Scene, call: KerasCall, batch: Batch) -> bool:
    counts = Counts(scene, batch.site)
    for earlier in keras_calls(scene):
        if earlier.trains and earlier is not call and _has_finished(earlier.site) and is_a(earlier.model, "Model"):
            arguments = (earlier.site_of("batch_size"), earlier.site_of("x"))
            if any(site and counts.goes_into(site) for site in arguments):
                return True
    return False


def _has_finished(site: Site | None) -> bool:
    return site is not None and site.statement.status == "done" and not site.statement.is_definition


def sizes_for(scene: Scene, call: KerasCall) -> list[Batch]:
    """The sizes that may cut the call's `x`: its `batch_size` for arrays, and else those that went into the data."""
    argument, size = call.site_of("batch_size"), call.arguments.get("batch_size")
    if call.site is None or call.position("batch_size") is None:
        return _sizes_of_data(scene, call, "x")
    is_cut_by_keras = is_in_memory(call.x) or (call.x is None and size)
    if not is_cut_by_keras:
        return _sizes_of_data(scene, call, "x")
    if not size:
        return [Batch(DEFAULT_BATCH_SIZE, call.site, is_default=True)]
    if argument is None:  # it came in `**options`
        return _sizes_upstream(scene, call.site.keywords.get(None))
    return [_set_at(scene, argument, size)]


def validation_sizes(scene: Scene, call: KerasCall) -> list[Batch]:
    argument, size = call.site_of("validation_batch_size"), call.arguments.get("validation_batch_size")
    if argument and size:
        return [replace(_set_at(scene, argument, size), name="validation_batch_size", is_for_validation=True)]
    if type(call.arguments.get("validation_data")) in (tuple, list):
        return []
    return [replace(batch, is_for_validation=True) for batch in _sizes_of_data(scene, call, "validation_data")]


def _sizes_of_data(scene: Scene, call: KerasCall, name: str) -> list[Batch]:
    """The sizes that went into one argument. A pipeline's own tells the right `batch` from one that makes windows."""
    written, own = _sizes_upstream(scene, call.site_of(name)), _pipelines_own_size(call, name)
    if not own:
        return written
    return [batch for batch in written if batch.size == own[0].size] or own


def _pipelines_own_size(call: KerasCall, name: str) -> list[Batch]:
    site, data = call.site_of(name), call.arguments.get(name)
    size = batch_size_of(data) if is_a(data, "DatasetV2") else None
    return [Batch(int(size), site, is_pipeline=True)] if site and size else []


def _sizes_upstream(scene: Scene, start: Site | None) -> list[Batch]:
    """The batch sizes in the code that leads to a site, or failing those the strides by which it slices."""
    batches, strides = [], []
    for site in scene.code.upstream(start) if start else ():
        setting = _batch_size_in(site)
        if setting and (size := size_at(scene, setting)):
            batches.append(_set_at(scene, setting, size))
        elif not setting and (default := _default_size_of(site.callee)):
            batches.append(Batch(default, site, is_default=True))
        elif site.callee == "range" and len(site.positional) == 3:
            strides += _slice_length(scene, site.positional[2])
    return batches or strides


def _batch_size_in(site: Site) -> Site | None:
    """A call's argument or a dict's entry for the size, or the site itself if it is named like one."""
    if setting := site.argument("batch_size", _BATCH_POSITIONS.get(site.callee)) or site.entries.get("batch_size"):
        return setting
    is_a_variable = isinstance(site.node, ast.Name | ast.Attribute | ast.Subscript)
    return site if is_a_variable and _BATCH_NAME.search(site.text) else None


def _default_size_of(reader: str) -> int | None:
    return DEFAULT_BATCH_SIZE if _BATCHING_READERS.fullmatch(reader) else _SERIES_READERS.get(reader)


def _slice_length(scene: Scene, stride: Site) -> list[Batch]:
    """`n` in `for at in range(0, len(x), n): yield x[at : at + n]`, whatever its name."""
    slices = site_of(stride.statement).walk(ast.Slice)
    ends_slices = stride.name and any(name.name == stride.name for site in slices for name in site.walk(ast.Name))
    size = size_at(scene, stride) if ends_slices else None
    return [_set_at(scene, stride, size)] if size and size > 1 else []


def is_in_memory(x: Any) -> bool:
    return not is_a(x, "DatasetV2") and bool(inputs_and_labels(x, None)[0])


def size_at(scene: Scene, site: Site) -> int | None:
    """The positive whole number that an expression, or else its origin, stands for."""
    value = scene.code.value(site)
    if value is None:
        value = scene.code.value(scene.code.origin(site))
    return int(value) if (type(value) is int or is_a(value, "integer")) and value > 0 else None


def _set_at(scene: Scene, use: Site, size: int) -> Batch:
    """The batch at the origin of a size. For `per_replica * replicas`, that is the origin of `per_replica`."""
    origin = scene.code.origin(use)
    name = _name_of_setting(origin)
    for factor, replicas in _factors_either_way(origin):
        per_replica = size_at(scene, factor) if "replica" in replicas.text.lower() else None
        if per_replica and size % per_replica == 0:
            inner = _set_at(scene, factor, per_replica)
            return Batch(int(size), inner.site, name=name if origin.target else inner.name, factor=size // per_replica)
    return Batch(int(size), origin, name=name)


def _name_of_setting(origin: Site) -> str:
    if origin.setter:
        return origin.setter[0]
    return origin.target.text if origin.target else "batch_size"


def _factors_either_way(site: Site) -> list[tuple[Site, Site]]:
    if not (isinstance(site.node, ast.BinOp) and isinstance(site.node.op, ast.Mult)):
        return []
    left, right = site.at(site.node.left), site.at(site.node.right)
    return [(left, right), (right, left)]
