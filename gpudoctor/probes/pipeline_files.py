"""Work out which files a pipeline reads, by following its string tensors through the traced functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import FILE_READERS, Stage, inputs_of, leaves, source_arrays, stage_of, stages

_Strings = list[bytes] | None  # every value that one string component of the elements takes, if known
_OTHER_READERS = ("MatchingFiles", "FixedLengthRecordDatasetV2")
_STRING = 7  # `DT_STRING`, to which a dtype compares equal


def reads(dataset: Any, decoder: str = "") -> list[tuple[Stage, list[bytes]]]:
    """Each stage that opens files, with their paths. With a `decoder` op, not those that go to another one."""
    readers = (stage for stage in stages(dataset) if stage.kind.endswith("Dataset") or stage.ops & FILE_READERS)
    return [(stage, _opened_by(stage, decoder)) for stage in readers]


def may_read_remote_files(dataset: Any) -> bool:
    """Whether a path could have a scheme such as `gs://`. Paths that come out of a file or a table could be any."""
    for stage in filter(_opens_files, stages(dataset)):
        earlier = [upstream for source in inputs_of(stage.dataset) for upstream in stages(source)]
        if any(map(_opens_files, earlier)) or any(map(_holds_a_url, [*earlier, stage])):
            return True
    return False


def _opens_files(stage: Stage) -> bool:
    return stage.kind.endswith("Dataset") or bool(stage.ops & {*FILE_READERS, *_OTHER_READERS})


def _holds_a_url(stage: Stage) -> bool:
    own, nodes = vars(stage.dataset), stage.nodes
    if any(node.op.startswith("LookupTableFind") and node.attr["Tout"].type == _STRING for node in nodes):
        return True
    captured = stage.traced.captured_inputs if stage.traced is not None else []
    tensors = [*leaves(own.get("_tensors")), *leaves(own.get("_filenames")), *captured]
    arrays = [tensor.numpy() for tensor in tensors if is_a(tensor, "_EagerTensorBase") and tensor.dtype == _STRING]
    texts = [text for array in arrays for text in ([array] if type(array) is bytes else array.flat)]
    texts += [text for node in nodes if node.op == "Const" for text in node.attr["value"].tensor.string_val]
    return any(b"://" in text for text in texts)


def _opened_by(stage: Stage, decoder: str) -> list[bytes]:
    arguments = [strings for source in inputs_of(stage.dataset) for strings in _strings_of(source)]
    if stage.traced is None:
        return _joined(arguments)
    readers = [op for op in stage.traced.graph.get_operations() if op.type in FILE_READERS]
    opened = [_follow(reader.inputs[0], stage, arguments) for reader in readers]
    if not any(opened):  # the reader sits in a nested function
        return _likely_paths(stage.dataset)
    if decoder:
        opened = [paths for reader, paths in zip(readers, opened, strict=True) if _may_reach(reader, decoder)]
    return _joined(opened)


def _likely_paths(dataset: Any) -> list[bytes]:
    """The strings at the pipeline's sources that look like file names, or that are all that the sources hold."""
    sources = (stage.dataset for stage in stages(dataset) if stage.kind == "from_tensor_slices")
    components = [strings for source in sources for strings in _strings_of(source)]
    return _joined(strings for strings in components if strings and (len(components) == 1 or b"." in strings[0]))


def _joined(components: Iterable[_Strings]) -> list[bytes]:
    return [text for strings in components for text in strings or ()]


def _may_reach(reader: Any, decoder: str) -> bool:
    decoders = {consumer.type for consumer in reader.outputs[0].consumers() if consumer.type.startswith("Decode")}
    return not decoders or decoder in decoders


def _strings_of(dataset: Any) -> list[_Strings]:
    """The values of each component of the pipeline's elements."""
    stage = stage_of(dataset)
    if stage.kind == "from_tensor_slices":
        return [_strings_in(array) for array in leaves(source_arrays(dataset))]
    by_source = [_strings_of(source) for source in inputs_of(dataset)]
    if stage.kind.endswith("Dataset") or stage.kind in ("flat_map", "interleave") or not by_source:
        return [None for _ in leaves(dataset.element_spec)]
    if stage.kind == "zip":
        return [strings for components in by_source for strings in components]
    if stage.kind == "map":
        return [_follow(output, stage, by_source[0]) for output in stage.traced.graph.outputs]
    return [_joined(same_component) or None for same_component in zip(*by_source, strict=False)]


def _strings_in(array: Any) -> _Strings:
    return array.ravel().tolist() if array is not None and array.dtype == object else None


def _follow(tensor: Any, stage: Stage, arguments: list[_Strings]) -> _Strings:
    """The values of a string tensor that is made of the function's arguments and constants."""
    op = tensor.op
    if tensor.dtype.name != "string":
        return None
    if op.type == "Placeholder":
        position = [placeholder.name for placeholder in stage.traced.graph.inputs].index(tensor.name)
        return arguments[position] if position < len(arguments) else None
    if op.type == "Const":
        return list(op.get_attr("value").string_val) or None
    if op.type in ("Identity", "Reshape", "Squeeze"):
        return _follow(op.inputs[0], stage, arguments)
    if op.type not in ("Add", "AddV2", "StringJoin"):
        return None
    parts = [_follow(part, stage, arguments) or [] for part in op.inputs]
    return _row_by_row(parts, op.get_attr("separator") if op.type == "StringJoin" else b"")


def _row_by_row(parts: list[list[bytes]], separator: bytes) -> _Strings:
    """Join the parts' strings in each row. A part with one string stands in every row."""
    rows = max(map(len, parts))
    whole = [part * rows if len(part) == 1 else part for part in parts]
    return [separator.join(row) for row in zip(*whole, strict=False)] or None
