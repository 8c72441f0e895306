"""The image or sound files that the failed code reads, and what decodes them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.pipeline import stages
from gpudoctor.probes.pipeline_files import reads
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scan.images import OPENCV, PILLOW, Decoder
from gpudoctor.scan.paths import files_in
from gpudoctor.scene.batch_sources import used_later
from gpudoctor.scene.data_files import path_in, paths_at, pipelines, source_strings, string_columns, strings_in
from gpudoctor.scene.python_reads import opencv_files, python_reads

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

MIRROR_PREFIX = "readable-copy-"  # of the temporary folder of links that a fix reads in place of the user's
_IMAGE_ITERATORS = ("DirectoryIterator", "DataFrameIterator")
FOLDER_READERS = ("image_dataset_from_directory", "audio_dataset_from_directory", "flow_from_directory")
DECODERS = {
    "decode_image": "DecodeImage",
    "decode_jpeg": "DecodeJpeg",
    "decode_png": "DecodePng",
    "decode_bmp": "DecodeBmp",
    "decode_gif": "DecodeGif",
    "decode_and_crop_jpeg": "DecodeAndCropJpeg",
}


def decoder_of(scene: Scene) -> Decoder:
    """What decodes the failed code's images: OpenCV, Pillow, or one of TensorFlow's ops."""
    if opencv_files(scene):
        return OPENCV
    if scene.report.ran_through("/pil/") or scene.report.has("cannot identify image file", "image file is truncated"):
        return PILLOW
    if used := [*_traced_decoders(scene), *_written_decoders(scene)]:
        return next((decoder for decoder in used if decoder.op == scene.report.op), used[0])
    return PILLOW if _opened_in_python(scene) else Decoder()


def _traced_decoders(scene: Scene) -> list[Decoder]:
    nodes = (node for dataset in pipelines(scene) for stage in stages(dataset) for node in stage.nodes)
    return [Decoder(node.op, node.attr["channels"].i) for node in nodes if node.op in DECODERS.values()]


def _written_decoders(scene: Scene) -> Iterator[Decoder]:
    for call in scene.code.calls(*DECODERS):
        channels = scene.code.value(call.argument("channels", None if "crop" in call.callee else 1))
        yield Decoder(DECODERS[call.callee], channels if type(channels) is int else 0)


def files_read(scene: Scene, decoder: str = "") -> list[str]:
    """The files that a pipeline or a Keras iterator names. They need not exist."""
    files = [
        os.fsdecode(path)
        for dataset in pipelines(scene)
        for stage, paths in reads(dataset, decoder)
        if "ReadFile" in stage.ops
        for path in paths
    ]
    iterators = [value for _, value in scene.involved(*_IMAGE_ITERATORS)]
    iterators += [value for value in used_later(scene) if is_a(value, *_IMAGE_ITERATORS)]
    files += [path for iterator in iterators for path in strings_in(attribute(iterator, "_filepaths"))]
    return list(dict.fromkeys(map(_original, files)))


def _original(path: str) -> str:
    """The user's own file, for a link to it that an earlier fix has made."""
    while MIRROR_PREFIX in path and os.path.islink(path):
        path = os.readlink(path).removeprefix(os.getcwd() + os.sep)
    return path


def media_files(scene: Scene, decoder: str = "") -> list[str]:
    """`files_read`, or else the files that the user's Python opens, or else those that its variables name."""
    if files := opencv_files(scene) or files_read(scene, decoder) or _opened_in_python(scene):
        return list(dict.fromkeys([*files, *_in_later_folders(scene)]))
    columns = list(filter(_names_media, _string_columns_in_use(scene)))
    files = [path for column in columns if len(column) > 1 for path in column]
    for lone in {column[0] for column in columns} - set(files):
        files += [lone, *_beside(lone, scene)]
    return list(dict.fromkeys(files))


def _string_columns_in_use(scene: Scene) -> list[list[str]]:
    """Each list of strings that may be paths: in pipelines, variables, globs and the error's text."""
    columns = [column for dataset in pipelines(scene) for column in source_strings(dataset)]
    columns += [column for value in _variables(scene) for column in string_columns(value).values()]
    columns += [paths_at(scene.code, call) for call in scene.code.calls("glob", "list_files")]
    return columns + [[path] for path in re.findall(r"image file '(.{1,1000}?)'", scene.report.text)]


def _names_media(column: list[str]) -> bool:
    return bool(column) and (_is_media(column[0]) or _is_media(column[-1]))


def _in_later_folders(scene: Scene) -> list[str]:
    """The images that the rest of the failed cell will read from a folder of classes, as a test set."""
    code = scene.code
    failed = code.calls(*FOLDER_READERS)
    later = [call for call in code.calls_for_cell(*FOLDER_READERS) if call not in failed] if failed else []
    folders = (path_in(code.value(call.argument("directory", 0))) for call in later)
    files = (file for folder in folders if folder and os.path.isdir(folder) for file in files_in(folder))
    return [file for file in files if kind_by_name(file) == "image"]


def _opened_in_python(scene: Scene) -> list[str]:
    return list(dict.fromkeys(file for read in python_reads(scene) if len(read.files) > 1 for file in read.files))


def _variables(scene: Scene) -> list[Any]:
    held = [value for _, value in scene.involved("object")]
    return [*held, *(value for name in ("path", "filename", "fp") for value in scene.locals_named(name))]


def _is_media(path: str) -> bool:
    return kind_by_name(path) in ("image", "audio") and os.path.isfile(path)


def _beside(path: str, scene: Scene) -> list[str]:
    """In a loop, the files still to come are probably in the same folder, or in the class folders beside it."""
    if not scene.code.calls("listdir", "glob", "iterdir", "walk"):
        return []
    folder = os.path.dirname(path)
    folders = [folder]
    if len(scene.code.calls("listdir", "glob", "iterdir")) > 1 and (parent := os.path.dirname(folder)):
        folders = [entry.path for entry in os.scandir(parent) if entry.is_dir()]
    paths = (os.path.join(folder, name) for folder in folders for name in sorted(os.listdir(folder or ".")))
    return list(filter(_is_media, paths))
