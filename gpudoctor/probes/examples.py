"""What the `tf.train.Example` records in some files really hold."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.scan.checksums import HEADER, is_header, length_at
from gpudoctor.scan.compression import compression_of, open_records
from gpudoctor.scan.formats import format_of
from gpudoctor.scan.images import Decoder, check_image
from gpudoctor.scan.paths import first_bytes
from gpudoctor.scan.report import Undecodable

_LARGEST_RECORD = 1 << 28
_DTYPES = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}
_RECORDS_A_TURN = 200
_OPEN_FILES = 64


@dataclass
class Stored:
    """One key, over all the records that were read."""

    dtypes: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)  # how many records hold so many values
    all_whole: bool = True  # no float has a fraction
    sample: bytes = b""  # the first string

    @property
    def dtype(self) -> str:
        return self.dtypes.most_common(1)[0][0]

    @property
    def records(self) -> int:
        return self.lengths.total()

    def __str__(self) -> str:
        fewest, most = min(self.lengths), max(self.lengths)
        shape = "" if most == fewest == 1 else f"[{most}]" if most == fewest else f"[{fewest} to {most}]"
        return " or ".join(self.dtypes) + shape


@dataclass
class Contents:
    features: dict[str, Stored] = field(default_factory=dict)
    records: int = 0
    complete: bool = True


def contents_of(paths: list[str], budget: Budget) -> Contents:
    contents = Contents()
    for _, _, features in examples_in(paths):
        if contents.records and budget.spent:
            contents.complete = False
            break
        contents.records += 1
        for key, (dtype, values) in (features or {}).items():
            stored = contents.features.setdefault(key, Stored())
            stored.dtypes[dtype] += 1
            stored.lengths[len(values)] += 1
            stored.all_whole &= dtype != "float32" or all(value.is_integer() for value in values[:100])
            if dtype == "string" and values and not stored.sample:
                stored.sample = values[0]
    return contents


def bad_images_in(paths: list[str], decoder: Decoder, budget: Budget) -> tuple[list[str], bool]:
    """A sentence for each stored image that does not decode, and whether every record was read."""
    image_keys: set[str] = set()
    problems: list[tuple[str, str]] = []
    complete = True
    for path, number, features in examples_in(paths):
        if budget.spent:
            complete = False
            break
        for key, (dtype, values) in (features or {}).items():
            try:
                if dtype == "string" and len(values) == 1:
                    image_keys.update([key] if format_of(values[0]) in ("JPEG", "PNG") else [])
                    check_image(values[0], decoder)
            except Undecodable as error:
                problems.append((key, f"`{key}` in record {number} of `{path}` {error}"))
    return [problem for key, problem in problems if key in image_keys], complete


def examples_in(paths: list[str]) -> Iterator[tuple[str, int, dict[str, tuple[str, Any]] | None]]:
    """File, record number, and each key's dtype and values. The files take turns, so a short look sees them all."""
    for first in range(0, len(paths), _OPEN_FILES):
        readers = {path: enumerate(records_in(path)) for path in paths[first : first + _OPEN_FILES]}
        while readers:
            for path, reader in list(readers.items()):
                seen = 0
                for number, record in itertools.islice(reader, _RECORDS_A_TURN):
                    seen += 1
                    yield path, number, _features(record)
                if seen < _RECORDS_A_TURN:
                    del readers[path]


def tensor_in(data: bytes) -> tuple[str, list[int]] | None:
    """The dtype and shape of what `tf.io.serialize_tensor` wrote, if that is what these bytes are."""
    tf = loaded_tensorflow()
    try:
        proto = type(tf.make_tensor_proto(0)).FromString(data)
        dtype = tf.as_dtype(proto.dtype).name
    except Exception:  # protobuf's DecodeError, or no such dtype
        return None
    return (dtype, [size.size for size in proto.tensor_shape.dim]) if proto.HasField("tensor_shape") else None


def image_size(data: bytes) -> tuple[int, int] | None:
    """The height and width, if these bytes are an image."""
    tf = loaded_tensorflow()
    if format_of(data) not in ("JPEG", "PNG"):
        return None
    try:
        height, width, _ = tf.io.decode_image(data).shape
    except tf.errors.OpError:
        return None
    return height, width


def _features(record: bytes) -> dict[str, tuple[str, Any]] | None:
    try:
        example = loaded_tensorflow().train.Example.FromString(record)
    except Exception:  # protobuf's DecodeError
        return None
    kinds = {key: feature.WhichOneof("kind") for key, feature in example.features.feature.items()}
    stored = example.features.feature
    return {key: (_DTYPES[kind], getattr(stored[key], kind).value) for key, kind in kinds.items() if kind} or None


def records_in(path: str) -> Iterator[bytes]:
    """A file's records, up to the first damaged header."""
    with suppress(OSError), BufferedReader(open_records(path, compression_of(first_bytes(path)))) as stream:
        while is_header(header := stream.read(HEADER), 0) and (length := length_at(header)[0]) < _LARGEST_RECORD:
            record = stream.read(length)
            if len(stream.read(4)) == 4:
                yield record
