"""A folder that is read the wrong way, or that is still packed."""

from __future__ import annotations

import ast
import os
import zipfile
from contextlib import suppress
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.file_fixes import first_argument
from gpudoctor.edits.callers import replace_for_caller
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import deepest_folder, entries
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scene.data_files import path_in, paths_at
from gpudoctor.scene.invocations import default_of
from gpudoctor.source.changes import Insert

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene


def read_its_records(code: Code, folder: str) -> Fix | None:
    """`TFRecordDataset` is given the folder that holds the shards of one split."""
    shards = [name for name in entries(folder) if kind_by_name(name) == "tfrecord"]
    kinds = {os.path.splitext(name)[1] for name in shards}
    splits = {split for name in shards for split in ("train", "test", "val") if split in name.lower()}
    if len(kinds) != 1 or len(splits) > 1:
        return None
    given = [argument for call in code.calls("TFRecordDataset") if (argument := first_argument(call))]
    before = f"sorted({code.spell('tensorflow')}.io.gfile.glob({code.spell('os')}.path.join("
    after = f", {literal('*' + kinds.pop())})))"
    sites = [site for site in given if paths_at(code, site) == [folder] and type(code.value(site)) is not list]
    return code.fix(
        "Read the files in the folder, and run again", [change for site in sites for change in site.wrap(before, after)]
    )


def read_without_labels(code: Code) -> Fix | None:
    """Only if the rest of the cell neither trains nor scores, and the folder is named or used as test data."""
    call = code.failing_call("image_dataset_from_directory", "audio_dataset_from_directory")
    rest = "\n".join(statement.text for statement in code.unfinished)
    if call is None or call.function or call.argument("subset") or ".fit(" in rest or ".evaluate(" in rest:
        return None
    if ".predict(" not in rest and "test" not in call.statement.text.lower():
        return None
    return code.fix(
        "Read the files without labels, and run again",
        call.set_argument("labels", "None", 1),
        [] if call.argument("shuffle") else call.set_argument("shuffle", "False"),
        consequences=["yields no labels" + ("" if call.argument("shuffle") else ", and keeps the files in order")],
    )


def read_other_split(scene: Scene, missing: str, found: str) -> Fix | None:
    """The call that makes the failed data is given the folder of another split, or has that as its default."""
    code = scene.code
    wrong, right = os.path.dirname(missing), os.path.dirname(found)
    given = scene.call.site_of("x") if scene.call and not scene.call.trains else None
    for call in code.origin(given).calls() if given else code.stack[-1].calls():
        helper = code.definition(call.func)
        function = helper and (helper.method("__init__") if isinstance(helper.node, ast.ClassDef) else helper)
        for position, name in enumerate(function.parameters if function else ()):
            assert function is not None
            folder = path_in(code.value(call.argument(name, position) or default_of(function, name)))
            if folder and folder.rstrip("/") == wrong:
                text = _folder_code(scene, right + folder[len(wrong) :])
                return code.fix(f"Read from `{right}` and run again", call.set_argument(name, text, position))
    for site in code.upstream(given) if given else ():
        folder = path_in(code.value(site)) if site.caller and site.function else None
        if folder and folder.rstrip("/") == wrong:  # the helper names it itself
            changes = replace_for_caller(code, site, _folder_code(scene, right + folder[len(wrong) :]), "folder")
            return code.fix(f"Read from `{right}` and run again", changes)
    return None


def _folder_code(scene: Scene, folder: str) -> str:
    """The notebook's own constant, if it has one."""
    own = (name for name, value in scene.namespace.items() if name.isupper() and path_in(value) == folder)
    return next(own, literal(folder))


def find_packed(code: Code, path: str) -> Finding | None:
    """The first missing folder of the path is still a ZIP archive, of the same name."""
    parent = deepest_folder(path)
    name = os.path.relpath(path, parent).split(os.sep)[0]
    folder = os.path.normpath(os.path.join(parent, name))
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(f"{folder}.zip") as archive:
        members = [path for path in archive.namelist() if not path.startswith("__MACOSX/")]
        target = parent if all(member.startswith(f"{name}/") for member in members) else folder
        wanted = os.path.normpath(os.path.relpath(path, target))
        if wanted != "." and not any(fnmatch(member, wanted) or member.startswith(f"{wanted}/") for member in members):
            return None
        unpack = (
            f"import zipfile\n\nwith zipfile.ZipFile({literal(folder + '.zip')}) as archive:\n"
            f"    archive.extractall({literal(target)}, [it for it in archive.namelist() if '__MACOSX/' not in it])"
        )
        listed = [
            code.rebuild(bind) for call in code.calls("glob", "list_files") for bind in call.statement.usage.binds
        ]
        said = [f"unpacks it into the new folder `{folder}`"]
        fix = code.fix("Unpack the archive and run again", Insert(unpack, first=True), *listed, consequences=said)
        headline = f"`{path}` does not exist, because `{folder}.zip` is not unpacked"
        return Finding(headline, fixes=[fix] if os.access(parent, os.W_OK) else [], probed=True)
    return None
