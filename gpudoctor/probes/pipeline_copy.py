"""Iterate over a copy of a pipeline that shares no state with the user's. See `pipeline.elements`."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.probes.pipeline import FILE_READERS, Stage, inputs_of, is_dataset, leaves, stage_of, stages
from gpudoctor.probes.pipeline_files import may_read_remote_files

_PASSED_ROUND = frozenset({"cache", "prefetch", "repeat", "shuffle", "with_options", "snapshot", "assert_cardinality"})
_SELECT_BY_POSITION = frozenset({"take", "skip", "shard", "take_while"})
_MAY_READ_LONG = frozenset({"filter", "shuffle", "skip", "ignore_errors", "batch", "padded_batch", "flat_map"})
_SOURCES = frozenset({"from_tensor_slices", "from_tensors", "range", "sparse_tensor_slice"})
_READERS = frozenset({"TFRecordDataset", "TextLineDataset", "FixedLengthRecordDataset", "CsvDataset"})

# TensorFlow marks these ops as stateful, but they only read.
_ONLY_READ = FILE_READERS | {
    *("Assert", "CheckNumerics", "If", "While", "Case", "StatefulPartitionedCall", "MatchingFiles"),
    *("ReadVariableOp", "ResourceGather", "LookupTableFindV2", "LookupTableSizeV2"),
    *("TensorDataset", "TensorSliceDataset", "RangeDataset", "FixedLengthRecordDatasetV2"),
}


class Blocked(Exception):
    """A stage cannot be copied, or cannot run without a side effect."""


class Elements:
    """Iterate once, then read how it went."""

    def __init__(self, dataset: Any, budget: Budget) -> None:
        self._dataset, self._budget = dataset, budget
        self.count = 0  # elements yielded so far
        self.complete = False  # whether the end of the data was reached

    def __iter__(self) -> Iterator[Any]:
        with suppress(Exception):  # `Blocked`, or TensorFlow's error at a bad element
            yield from self._read()

    def _read(self) -> Iterator[Any]:
        tf = loaded_tensorflow()
        if not is_dataset(self._dataset) or not tf.executing_eagerly():
            return
        if may_read_remote_files(self._dataset):
            return
        with tf.device("CPU:0"):
            iterator = iter(_without_threads(_copy(self._dataset, self._budget, order_matters=False)))
        for element in iterator:
            if self._budget.spent:  # the deadline may have cut this batch short
                break
            self.count += 1
            yield tf.nest.map_structure(_as_numpy, element)
        self.complete = not self._budget.spent


def _as_numpy(value: Any) -> Any:
    return value.numpy() if is_a(value, "_EagerTensorBase", "RaggedTensor") else value


def _without_threads(dataset: Any) -> Any:
    options = loaded_tensorflow().data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)


def _copy(dataset: Any, budget: Budget, order_matters: bool) -> Any:
    """The pipeline on new ops. `order_matters` says that a later stage selects elements by their position."""
    stage, own = stage_of(dataset), vars(dataset)
    if stage.kind in _READERS and "_impl" in own:
        return _copy(own["_impl"], budget, order_matters)
    if stage.kind in _SOURCES | _READERS or _is_counter(dataset):
        return dataset
    if stage.kind == "zip" and _repeats_only_some_inputs(dataset):
        raise Blocked
    _refuse_side_effects(stage)
    input_order_matters = order_matters or stage.kind in _SELECT_BY_POSITION
    sources = [_copy(source, budget, input_order_matters) for source in inputs_of(dataset)]
    if stage.kind in _PASSED_ROUND and not (stage.kind == "shuffle" and order_matters):
        return sources[0]
    if stage.kind in _MAY_READ_LONG:
        sources = [_until_spent(source, budget) for source in sources]
    return rebuilt(stage, sources)


def _is_counter(dataset: Any) -> bool:
    """`enumerate` hides its range in a variant."""
    if not is_a(dataset, "_VariantDataset"):
        return False
    return bool(dataset.element_spec == loaded_tensorflow().TensorSpec([], "int64"))


def _repeats_only_some_inputs(zipped: Any) -> bool:
    """The copy has no `repeat`, so such a zip would end too early."""
    return len({_repeats(source) for source in inputs_of(zipped) if not _is_counter(source)}) > 1


def _repeats(dataset: Any) -> bool:
    return any(stage.kind == "repeat" for stage in stages(dataset))


def _refuse_side_effects(stage: Stage) -> None:
    from tensorflow.python.framework import op_def_registry  # type: ignore[import-untyped,import-not-found,unused-ignore]

    ops = stage.ops
    if any("PyFunc" in op for op in ops):
        raise Blocked
    for op in sorted(ops - _ONLY_READ):
        definition = op_def_registry.get(op)
        if op.startswith("CacheDataset") or (definition is not None and definition.is_stateful):
            raise Blocked
    if stage.traced is not None and any(value.dtype.name == "variant" for value in stage.traced.captured_inputs):
        raise Blocked


def _until_spent(dataset: Any, budget: Budget) -> Any:
    """Python cannot interrupt a step that takes many inputs for one output, so its input ends at the deadline."""
    if math.isinf(budget.left):
        return dataset
    tf = loaded_tensorflow()
    deadline = time.time() + budget.left + 0.01
    return dataset.take_while(tf.autograph.experimental.do_not_convert(lambda *_: tf.timestamp() < deadline))


def rebuilt(stage: Stage, sources: list[Any]) -> Any:
    """The same step on other inputs. Raw ops take the traced function, where the public methods would trace again."""
    tf, own, spec = loaded_tensorflow(), vars(stage.dataset), stage.dataset.element_spec
    if stage.kind == "zip":
        return tf.data.Dataset.zip(tf.nest.pack_sequence_as(own["_datasets"], sources))
    if stage.kind == "concatenate":
        return sources[0].concatenate(sources[1])
    if stage.kind == "restructured":
        return tf.data.experimental.from_variant(sources[0]._variant_tensor, spec)
    op, arguments = _raw_call(stage)
    flat = [part for leaf in leaves(spec) for part in leaf._flat_tensor_specs]
    arguments["output_shapes"] = [part.shape for part in flat]
    if stage.kind != "padded_batch":
        arguments["output_types"] = [part.dtype for part in flat]
    variant = getattr(tf.raw_ops, op)(input_dataset=sources[0]._variant_tensor, **arguments)
    return tf.data.experimental.from_variant(variant, spec)


def _raw_call(stage: Stage) -> tuple[str, dict[str, Any]]:
    own = vars(stage.dataset)

    def settings(*names: str) -> dict[str, Any]:
        return {name: own[f"_{name}"] for name in names}

    op = stage.kind.title().replace("_", "") + "Dataset"
    captured = {"other_arguments": stage.traced.captured_inputs} if stage.traced is not None else {}
    match stage.kind:
        case "map":
            return op, {"f": stage.traced, "preserve_cardinality": True, **captured}
        case "flat_map":
            return op, {"f": stage.traced, **captured}
        case "interleave":
            return op, {"f": stage.traced, **captured, **settings("cycle_length", "block_length")}
        case "filter" | "take_while":
            return op, {"predicate": stage.traced, **captured}
        case "batch":
            return op + "V2", settings("batch_size", "drop_remainder")
        case "padded_batch":
            padding = {
                "padded_shapes": list(leaves(own["_padded_shapes"])),
                "padding_values": list(leaves(own["_padding_values"])),
            }
            return op + "V2", {**settings("batch_size", "drop_remainder"), **padding}
        case "take" | "skip":
            return op, settings("count")
        case "shard":
            return op, settings("num_shards", "index")
        case "window":
            return op, settings("size", "shift", "stride", "drop_remainder")
        case "shuffle":  # a new op has its own generator, and gives the order of the user's first pass
            return op, settings("buffer_size", "seed", "seed2", "reshuffle_each_iteration")
        case "unbatch" | "ignore_errors":
            return op, {}
    raise Blocked
