"""Read a `tf.data` pipeline from its structure. Nothing here runs the user's Python or moves their random state."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a, loaded_tensorflow

if TYPE_CHECKING:
    from gpudoctor.core.budget import Budget
    from gpudoctor.probes.pipeline_copy import Elements

FILE_READERS = frozenset({"ReadFile", "TFRecordDataset", "TFRecordDatasetV2", "TextLineDataset", "CSVDatasetV2"})

_KINDS = {
    "tensor_slice": "from_tensor_slices",
    "tensor": "from_tensors",
    "generator": "from_generator",
    "options": "with_options",
    "tfrecord": "TFRecordDataset",
    "text_line": "TextLineDataset",
    "fixed_length_record": "FixedLengthRecordDataset",
    "csv": "CsvDataset",
}
_PARAMETERS = (
    "batch_size drop_remainder count buffer_size reshuffle_each_iteration compression_type num_parallel_calls "
    "num_parallel_reads cycle_length block_length num_shards index size shift stride start stop step filename"
)


@dataclass(frozen=True, eq=False)
class Stage:
    """One source or transformation. It holds the user's objects, so it must not outlive the diagnosis."""

    kind: str  # as the user writes it: "from_tensor_slices", "TFRecordDataset", "map", "batch", "padded_batch" …
    dataset: Any = field(repr=False)  # the pipeline up to and including this stage
    parameters: dict[str, Any]  # plain values by TensorFlow's argument names: batch_size, count, buffer_size …
    function: Any = None  # the Python callable given to map, filter, flat_map, interleave, take_while or scan
    traced: Any = field(default=None, repr=False)  # the ConcreteFunction that TensorFlow made of it

    @property
    def nodes(self) -> list[Any]:
        """The NodeDefs of `traced` and of every function that it calls."""
        if self.traced is None:
            return []
        graph = self.traced.graph.as_graph_def()
        return [*graph.node, *(node for function in graph.library.function for node in function.node_def)]

    @property
    def ops(self) -> set[str]:
        """The op types in the stage's function, such as "DecodeJpeg" or "EagerPyFunc"."""
        return {node.op for node in self.nodes}


def is_dataset(value: object) -> bool:
    return is_a(value, "DatasetV2")


def stages(dataset: Any) -> list[Stage]:
    """Every stage once, each after its inputs, so that `dataset` itself is last. Empty if it is no dataset.

    `list_files` shows as from_tensor_slices and shuffle, and `from_generator` as from_tensors and flat_map. A reader
    such as TFRecordDataset follows the stages that give its file names. A reader made inside an interleave or flat_map
    function is no stage, but gives that stage its `compression_type` ("" for none) where that is a constant.
    `repeat()` and `take(-1)` have the count -1, as has AUTOTUNE.
    """
    by_id: dict[int, Stage] = {}
    pending = [dataset] if is_dataset(dataset) else []
    while pending:
        waiting = [source for source in inputs_of(pending[-1]) if id(source) not in by_id]
        if waiting:
            pending += reversed(waiting)
        else:
            current = pending.pop()
            by_id.setdefault(id(current), stage_of(current))
    return list(by_id.values())


def source_arrays(dataset: Any) -> Any:
    """What `from_tensor_slices` was given, in its structure, as read-only NumPy arrays; None for any other source.

    These are the arrays BEFORE any map, filter, take or skip: see `stages` for what follows. A zip gives its inputs'
    arrays in the zip's structure. Numbers on the CPU are not copied. Strings are object arrays of bytes, and a ragged
    or sparse component is None.
    """
    while is_dataset(dataset):
        kind, sources = _kind(dataset), inputs_of(dataset)
        if kind == "from_tensor_slices":
            return _slices(dataset)
        if kind == "zip":
            return _packed(vars(dataset)["_datasets"], [source_arrays(source) for source in sources])
        if len(sources) != 1 or kind.endswith("Dataset"):
            break
        dataset = sources[0]
    return None


def source_files(dataset: Any) -> list[str]:
    """The files that the pipeline reads, each once, in the order of its sources; they need not exist.

    It covers readers, `list_files`, paths in `from_tensor_slices`, and Keras' `*_dataset_from_directory`. Paths that a
    map function joins from a constant folder and a name come whole. Stages that select files (take, shard, filter) are
    not applied.
    """
    from gpudoctor.probes.pipeline_files import reads

    return list(dict.fromkeys(os.fsdecode(path) for _, paths in reads(dataset) for path in paths))


def elements(dataset: Any, budget: Budget) -> Elements:
    """One pass over a private copy of the pipeline, as NumPy values in the elements' structure.

        seen = elements(dataset, budget)
        for images, labels in seen: ...
        seen.complete, seen.count

    The copy goes round cache, prefetch and repeat, and round shuffle unless a later take, skip or shard depends on it.
    So it holds the same examples, once each, but maybe in other batches. It yields nothing if a stage calls Python,
    draws random numbers, writes state or may read a remote file. It stops when the budget is spent, or at TensorFlow's
    first error. It never raises.
    """
    from gpudoctor.probes.pipeline_copy import Elements

    return Elements(dataset, budget)


def inputs_of(dataset: Any) -> list[Any]:
    """The datasets that feed this one directly."""
    own = vars(dataset)
    # `apply` notes its own input there, past the stages that its function has added.
    if len(own.get("_input_datasets", ())) == 1 and is_dataset(own.get("_input_dataset")):
        return [own["_input_dataset"]]
    for name in ("_input_datasets", "_datasets", "_data_inputs", "_input_dataset", "_filenames", "_dataset", "_impl"):
        if name == "_filenames" and "_impl" in own and not is_dataset(own.get(name)):
            return inputs_of(own["_impl"])
        if sources := [leaf for leaf in leaves(own.get(name)) if is_dataset(leaf)]:
            return sources
    return []


def stage_of(dataset: Any) -> Stage:
    """The last stage of a pipeline."""
    own = vars(dataset)
    values = {name: _plain(own[f"_{name}"]) for name in _PARAMETERS.split() if f"_{name}" in own}
    wrapper = own.get("_map_func") or own.get("_predicate") or own.get("_scan_func")
    parameters = {name: value for name, value in values.items() if value is not None}
    stage = Stage(_kind(dataset), dataset, parameters, attribute(wrapper, "_func"), attribute(wrapper, "_function"))
    if "_compression_type" in own and own["_compression_type"] is None:
        parameters["compression_type"] = ""
    elif stage.kind in ("interleave", "flat_map"):
        parameters.update(_inner_compression(stage))
    return stage


def leaves(structure: Any) -> Iterator[Any]:
    """The leaves of nested tuples, lists and dicts, in the order in which TensorFlow flattens them."""
    if issubclass(type(structure), dict):
        structure = [dict.__getitem__(structure, key) for key in sorted(dict.keys(structure))]
    if issubclass(type(structure), (tuple, list)):
        for part in structure:
            yield from leaves(part)
    else:
        yield structure


def _packed(structure: Any, values: list[Any]) -> Any:
    return loaded_tensorflow().nest.pack_sequence_as(structure, values)


def _kind(dataset: Any) -> str:
    name = re.sub(r"^_?(Parallel)?|Dataset(V\d)?$", "", type(dataset).__name__).replace("TFRecord", "Tfrecord")
    words = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
    return _KINDS.get(words, words)


def _plain(value: Any) -> Any:
    if is_a(value, "EagerTensor", "_EagerTensorBase") and value.shape.rank == 0:
        value = value.numpy()
    if is_a(value, "generic"):
        value = value.item()
    if type(value) is bytes:
        return os.fsdecode(value)
    return value if type(value) in (int, bool, str) else None


def _inner_compression(stage: Stage) -> dict[str, str]:
    nodes = stage.nodes
    for reader in (node for node in nodes if node.op.startswith("TFRecordDataset")):
        constants = [node for node in nodes if node.op == "Const" and node.name == reader.input[1].partition(":")[0]]
        if constants:
            return {"compression_type": b"".join(constants[0].attr["value"].tensor.string_val).decode()}
    return {}


def _slices(dataset: Any) -> Any:
    tensors = iter(vars(dataset)["_tensors"])
    arrays = []
    for spec in leaves(dataset.element_spec):
        parts = [next(tensors) for _ in spec._flat_tensor_specs]
        is_dense = is_a(spec, "TensorSpec") and is_a(parts[0], "_EagerTensorBase")
        arrays.append(_read_only(parts[0]) if is_dense else None)
    return _packed(dataset.element_spec, arrays)


def _read_only(tensor: Any) -> Any:
    view = tensor._numpy().view()  # `numpy()` would copy
    view.flags.writeable = False
    return view


def leaves_with_code(structure: Any, code: str) -> list[tuple[str, Any]]:
    """Each leaf in order, with the expression that picks it out of `code`."""
    if not isinstance(structure, dict | tuple):
        return [(code, structure)]
    keys = sorted(structure) if isinstance(structure, dict) else range(len(structure))
    return [leaf for key in keys for leaf in leaves_with_code(structure[key], f"{code}[{key!r}]")]
