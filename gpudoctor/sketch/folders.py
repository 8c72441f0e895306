"""The pipelines that Keras would make from a local folder. It lists the files for that, and opens none."""

from __future__ import annotations

import io
import os
from contextlib import redirect_stdout
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.probes import backends
from gpudoctor.repair.flow.library import names
from gpudoctor.sketch.computing import identity_of
from gpudoctor.sketch.values import UNKNOWN, is_a_path, is_plain

_READERS = (("image_dataset_from_directory", "keras"), ("text_dataset_from_directory", "keras"))
_FILES_A_SECOND = 20_000  # Keras lists several times as many, and the rest of the time is for the check
_MOST_FILES = 100_000
# After a call to one of these, a folder may no longer hold what it does now.
CHANGE_FOLDERS = names(
    "chdir copy2 copyfile copytree extract extractall get_file makedirs mkdir move ratio remove removedirs rename "
    "renames rmdir rmtree symlink system unlink unpack_archive"
)


def reads_a_folder(function: Any) -> bool:
    return identity_of(function) in _READERS


def folder_pipeline(function: Any, arguments: list[Any], options: dict[str, Any], budget: Budget) -> Any:
    """What the call gives: a pipeline, or two for `subset="both"`."""
    others = {name: value for name, value in options.items() if name != "directory"}
    directory = arguments[0] if arguments else options.get("directory")
    folder = str(directory) if is_a_path(directory) else ""
    tensorflow = backends.named("tensorflow")
    is_running = tensorflow.module is not None and tensorflow.has_started()
    is_usual = is_plain([arguments[1:], others]) and len(arguments) < 8 and others.get("format", "tf") == "tf"
    if not (folder and is_running and is_usual) or others.get("follow_links") or not _is_quick_to_list(folder, budget):
        return UNKNOWN
    try:
        with redirect_stdout(io.StringIO()):
            return function(folder, *arguments[1:], **others)
    except Exception:  # the fix may be the one to put the files in their places
        return UNKNOWN


def _is_quick_to_list(folder: str, budget: Budget) -> bool:
    """Keras' own listing cannot be stopped. It goes into a class's folder even if that is a link."""
    if "://" in folder or not os.path.isdir(folder):
        return False
    entries = 0
    for _, folders, files in os.walk(folder, followlinks=True):
        entries += len(folders) + len(files)
        if entries >= min(_MOST_FILES, budget.left * _FILES_A_SECOND):
            return False
    return True
