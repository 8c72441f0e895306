"""The TFRecord files that the failed code reads, and how it asks for them to be read."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gpudoctor.probes.pipeline_files import reads
from gpudoctor.scan.compression import WINDOW_BITS, compression_of, starts_with_a_record
from gpudoctor.scan.paths import first_bytes
from gpudoctor.scene.data_files import paths_at, pipelines

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def record_files(scene: Scene, datasets: Sequence[Any] = ()) -> dict[str, str | None]:
    """Each file with the `compression_type` that it is read with; None where that is not a constant."""
    asked: dict[str, str | None] = {}
    for dataset in datasets or pipelines(scene):
        for stage, paths in reads(dataset):
            if stage.kind == "TFRecordDataset" or any(op.startswith("TFRecordDataset") for op in stage.ops):
                asked |= dict.fromkeys(map(os.fsdecode, paths), stage.parameters.get("compression_type"))
    code = scene.code
    for call in [] if asked else code.calls("TFRecordDataset", "tf_record_iterator"):
        given = call.argument("compression_type", 1) or call.argument("options")
        compression = code.value(given, default=...) if given else ""
        files = paths_at(code, call.argument("filenames", 0) or call.argument("path"))
        asked |= dict.fromkeys(files, (compression or "") if type(compression) in (str, type(None)) else None)
    return asked


def stored_compressions(scene: Scene, paths: list[str]) -> dict[str, str]:
    """How each file is really compressed, as far as time allows. Files that start with no record are left out."""
    stored: dict[str, str] = {}
    for path in paths:
        if stored and scene.budget.spent:
            break
        with suppress(OSError):
            head = first_bytes(path)
            compression = compression_of(head)
            if compression or starts_with_a_record(head):
                stored[path] = compression
    return stored


def misread(asked: dict[str, str | None], stored: dict[str, str]) -> list[str]:
    """The files that are read with the wrong compression. TensorFlow takes a name it does not know for none."""
    effective = {path: name if name in WINDOW_BITS else "" for path, name in asked.items() if name is not None}
    return [path for path, compression in stored.items() if effective.get(path, compression) != compression]
