"""Check one file of any kind."""

from __future__ import annotations

import re

from gpudoctor.scan.compression import compression_of, inflated_head, starts_with_a_record
from gpudoctor.scan.formats import format_of
from gpudoctor.scan.images import Decoder, check_image
from gpudoctor.scan.paths import first_bytes, is_remote, open_binary
from gpudoctor.scan.report import NOT_READ, Damage, FileReport, Kind, Undecodable
from gpudoctor.scan.tfrecord import Tick, check_tfrecord
from gpudoctor.scan.wav import check_wav

_COMPRESSED = r"(\.(gz|gzip|zlib|zz?))?"
_NAMES: dict[Kind, re.Pattern[str]] = {
    "image": re.compile(r"\.(jpe?g|jfif|png|gif|bmp|webp|jxl|tiff?|hei[cf]|avif)$", re.IGNORECASE),
    "audio": re.compile(r"\.wave?$", re.IGNORECASE),
    "tfrecord": re.compile(rf"\.(tfrec(ords?)?|tfr|records?)(-\d+-of-\d+)?{_COMPRESSED}$", re.IGNORECASE),
}
# Beam, TFDS and checkpoints number the shards of every format in the same way.
_SHARD = re.compile(rf"-(?P<number>\d+)-of-\d+{_COMPRESSED}$", re.IGNORECASE)
_OTHER_SHARD_NAMES = (".data", ".ckpt", ".array_record", ".riegeli", ".avro", ".arrow")
_OTHER_SHARD_FORMATS = ("text", "Parquet", "NumPy", "HDF5", "tar", "ZIP")
_FORMATS: dict[str, Kind] = {"JPEG": "image", "PNG": "image", "GIF": "image", "WebP": "image", "WAV": "audio"}
_LARGEST_DECODED = (1 << 31) - 1  # TensorFlow's own limit


def kind_by_name(path: str) -> Kind | None:
    named = next((kind for kind, pattern in _NAMES.items() if pattern.search(path)), None)
    return named or ("tfrecord" if _bare_shard(path) else None)


def kind_of(path: str) -> Kind | None:
    """A file's kind by its name, or else by its first bytes."""
    if shard := _bare_shard(path):
        return "tfrecord" if _is_meant_for_records(shard) else None
    if kind := kind_by_name(path):
        return kind
    head = _head(path)
    return "tfrecord" if starts_with_a_record(head) else _FORMATS.get(format_of(head))


def _bare_shard(path: str) -> re.Match[str] | None:
    """A name such as `train-00001-of-00008`, which does not say what the shard holds."""
    shard = _SHARD.search(path)
    is_named = shard and (path[: shard.start()].endswith(_OTHER_SHARD_NAMES) or _NAMES["tfrecord"].search(path))
    return None if is_named else shard


def _is_meant_for_records(shard: re.Match[str]) -> bool:
    """Whether a bare shard should hold records.

    It may be damaged from its first byte, or be the text of a failed download among sound ones.
    """
    path, (start, end) = shard.string, shard.span("number")
    head = _head(path)
    if starts_with_a_record(head) or format_of(inflated_head(head, compression_of(head))) not in _OTHER_SHARD_FORMATS:
        return True
    first_shards = (f"{path[:start]}{number:0{end - start}}{path[end:]}" for number in range(3))
    return any(starts_with_a_record(_head(sibling)) for sibling in first_shards)


def _head(path: str) -> bytes:
    try:
        return first_bytes(path)
    except OSError:
        return b""


def check_file(path: str, size: int, kind: Kind, decoder: Decoder, tick: Tick) -> FileReport:
    try:
        return check_tfrecord(path, tick) if kind == "tfrecord" else _check_media(path, size, kind, decoder)
    except OSError as error:
        damage = Damage(f"{NOT_READ}: {error.strerror or error}")
        return FileReport(path, kind, size, damage=(damage,), damage_count=1)


def raise_if_out_of_reach(file: FileReport) -> None:
    """A remote read may fail for a moment. That is no reason to leave a sound file out."""
    problem = file.damage[0].problem
    if is_remote(file.path) and problem.startswith(NOT_READ):
        raise OSError(f"{file.path} {problem}")


def _check_media(path: str, size: int, kind: Kind, decoder: Decoder) -> FileReport:
    data = b""
    try:
        if size > _LARGEST_DECODED:
            raise Undecodable("is larger than the 2 GiB that TensorFlow can decode")
        with open_binary(path) as file:
            data = file.readall()
        if kind == "audio":
            check_wav(data)
        else:
            check_image(data, decoder)
    except Undecodable as error:
        return FileReport(path, kind, size, format_of(data), damage=(Damage(str(error), error.offset),), damage_count=1)
    return FileReport(path, kind, size, format_of(data))
