"""Sort the files that TensorFlow refuses into those that only need converting and those that are lost."""

from __future__ import annotations

import struct

from gpudoctor.scan.check import kind_by_name, raise_if_out_of_reach
from gpudoctor.scan.images import PILLOW, Decoder, pillow_reads
from gpudoctor.scan.paths import files_in, is_remote, open_binary
from gpudoctor.scan.report import FileReport, Kind
from gpudoctor.scan.run import scan_files

_WAV_SAMPLES = {(1, 8), (1, 16), (1, 24), (1, 32), (3, 32), (3, 64)}  # (integer or float, bits)


def undecodable(folder: str, op: str = "DecodeImage", channels: int = 0) -> tuple[list[str], list[str]]:
    """The images in a folder that this op refuses (or the sounds, for "DecodeWav"): convertible, and unreadable."""
    kind: Kind = "audio" if op == "DecodeWav" else "image"
    files = [path for path in files_in(folder) if kind_by_name(path) == kind]
    decoder = Decoder(op, channels)
    report = scan_files(files, kind, decoder=decoder)
    if not report.complete:
        raise KeyboardInterrupt
    for file in report.bad:
        raise_if_out_of_reach(file)
    convertible = {file.path for file in report.bad if is_convertible(file, decoder)}
    unreadable = [file.path for file in report.bad if file.path not in convertible]
    print(f"{len(files)} files: {len(convertible)} to convert, {len(unreadable)} unreadable")
    return sorted(convertible), unreadable


def is_convertible(file: FileReport, decoder: Decoder) -> bool:
    if decoder == PILLOW or is_remote(file.path) or not file.format:
        return False
    with open_binary(file.path) as stream:
        data = stream.readall()
    return bool(pillow_reads(data)) if file.kind == "image" else file.format == "WAV" and _has_samples(data)


def _has_samples(data: bytes) -> bool:
    at, samples_at = data.find(b"fmt "), data.find(b"data")
    if not 0 <= at <= samples_at - 24:
        return False
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", data, at + 8)
    if encoding == 0xFFFE:
        encoding = int.from_bytes(data[at + 32 : at + 34], "little")
    size = int.from_bytes(data[samples_at + 4 : samples_at + 8], "little")
    return (encoding, bits) in _WAV_SAMPLES and channels * rate > 0 and 0 < size <= len(data) - samples_at - 8
