"""A folder that is read the wrong way, or that is still packed."""

from __future__ import annotations

import ast
import os
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.file_not_found.path_changes import respell, respellings
from gpudoctor.causes.data.shared.file_fixes import path_arguments
from gpudoctor.causes.data.shared.leave_out import Unwanted, leave_out
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.wording import count, listing, names
from gpudoctor.edits.callers import replace_for_caller
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import deepest_folder, entries
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scene.data_files import path_in, paths_at
from gpudoctor.scene.invocations import default_of
from gpudoctor.scene.media_files import files_read
from gpudoctor.scene.record_files import record_files
from gpudoctor.source.changes import Insert

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_MOST_NAMED = 5  # in a folder with more entries, the files are only counted


def wrong_folder(scene: Scene, path: str) -> Finding:
    """The path is a folder that exists, but does not hold what its reader needs."""
    code, evidence = scene.code, [describe_folder(path)]
    if scene.report.has("Is a directory"):
        fix = _read_its_records(code, path) or _leave_out_folders(scene)
        return Finding(f"`{path}` is a folder, but is read as a file", evidence, [fix], probed=True)
    inner = [os.path.join(path, name[:-1]) for name in entries(path) if name.endswith("/")]
    if scene.report.has("SavedModel file does not exist"):
        models = [folder for folder in inner if os.path.exists(os.path.join(folder, "saved_model.pb"))]
        fix = respell(code, respellings(code, path, models[0], [])) if len(models) == 1 else None
        return Finding(f"`{path}` holds no `saved_model.pb`", evidence, [fix], probed=True)
    if not inner and entries(path):
        advice = "Give the folder above it, or pass `labels=None` for unlabelled files."
        headline = f"`{path}` has no folder for each class, which Keras needs to infer labels"
        return Finding(headline, [*evidence, advice], [_read_without_labels(code)], probed=True)
    return Finding(f"`{path}` holds no file that Keras can use", evidence, probed=True)


def describe_folder(folder: str) -> str:
    """A sentence that says what it holds."""
    held = entries(folder)
    if len(held) <= _MOST_NAMED:
        items = [f"`{name}`" for name in held]
    else:
        kinds = Counter(os.path.splitext(name)[1] or "other" for name in held if not name.endswith("/"))
        items = [f"`{name}`" for name in held if name.endswith("/")]
        items += [count(number, f"`{kind}` file") for kind, number in kinds.most_common(4)]
    where = f"The working folder, `{os.getcwd()}`," if folder == "." else f"`{folder}`"
    return f"{where} holds {listing(items, 8)}." if items else f"{where} is empty."


def _read_its_records(code: Code, folder: str) -> Fix | None:
    """`TFRecordDataset` is given the folder that holds the shards of one split."""
    shards = [name for name in entries(folder) if kind_by_name(name) == "tfrecord"]
    extensions = {os.path.splitext(name)[1] for name in shards}
    splits = {split for name in shards for split in ("train", "test", "val") if split in name.lower()}
    if len(extensions) != 1 or len(splits) > 1:
        return None
    arguments = path_arguments(code.calls("TFRecordDataset"))
    sites = [site for site in arguments if paths_at(code, site) == [folder] and type(code.value(site)) is not list]
    before = f"sorted({code.spell('tensorflow')}.io.gfile.glob({code.spell('os')}.path.join("
    after = f", {literal('*' + extensions.pop())})))"
    return code.fix("Read the files in the folder, and run again", wrap_each(sites, before, after))


def _leave_out_folders(scene: Scene) -> Fix | None:
    """A pattern matches empty folders too. The files in any other may be data that was meant."""
    read = files_read(scene) or list(record_files(scene))
    folders = [path for path in read if os.path.isdir(path)]
    if len(folders) == len(read) or any(map(entries, folders)):
        return None
    changes, consequences = leave_out(scene, Unwanted(scene.code.new_name("FOLDERS"), folders, read))
    return scene.code.fix(f"Leave out {names(folders)} and run again", changes, consequences=consequences)


def _read_without_labels(code: Code) -> Fix | None:
    """Pass `labels=None`, if the rest of the cell neither trains nor scores, and the folder is used as test data."""
    call = code.failing_call("image_dataset_from_directory", "audio_dataset_from_directory")
    rest = "\n".join(statement.text for statement in code.unfinished)
    if call is None or call.function or call.argument("subset") or ".fit(" in rest or ".evaluate(" in rest:
        return None
    if ".predict(" not in rest and "test" not in call.statement.text.lower():
        return None
    changes, consequence = [call.set_argument("labels", "None", 1)], "yields no labels"
    if not call.argument("shuffle"):
        changes.append(call.set_argument("shuffle", "False"))
        consequence += ", and keeps the files in order"
    return code.fix("Read the files without labels, and run again", changes, consequences=[consequence])


def read_other_split(scene: Scene, missing: str, existing: str) -> Fix | None:
    """The call that makes the failed data is given the folder of another split, or has that as its default."""
    code = scene.code
    wrong, right = os.path.dirname(missing), os.path.dirname(existing)
    title = f"Read from `{right}` and run again"

    def corrected(site: Site | None) -> str:
        """Code for the right folder, if the site gives the wrong one."""
        folder = path_in(code.value(site))
        return _folder_code(scene, right + folder[len(wrong) :]) if folder and folder.rstrip("/") == wrong else ""

    data = scene.call.site_of("x") if scene.call and not scene.call.trains else None
    maker = code.origin(data) if data else code.stack[-1]
    for call in maker.calls():
        for name, position, argument in _arguments_for_a_helper(code, call):
            if text := corrected(argument):
                return code.fix(title, call.set_argument(name, text, position))
    for site in code.upstream(data) if data else ():
        if site.caller and site.function and (text := corrected(site)):  # the helper names it itself
            return code.fix(title, replace_for_caller(code, site, text, "folder"))
    return None


def _arguments_for_a_helper(code: Code, call: Site) -> Iterator[tuple[str, int, Site | None]]:
    """Each parameter of the user's function or class that is called, with its position and its argument or default."""
    helper = code.definition(call.func)
    if helper and isinstance(helper.node, ast.ClassDef):
        helper = helper.method("__init__")
    if helper is None:
        return
    for position, name in enumerate(helper.parameters):
        yield name, position, call.argument(name, position) or default_of(helper, name)


def _folder_code(scene: Scene, folder: str) -> str:
    """The notebook's own constant, if it has one."""
    constants = (name for name, value in scene.namespace.items() if name.isupper() and path_in(value) == folder)
    return next(constants, literal(folder))


def find_packed(code: Code, path: str) -> Finding | None:
    """The first missing folder of the path is still a ZIP archive, of the same name."""
    parent = deepest_folder(path)
    name = os.path.relpath(path, parent).split(os.sep)[0]
    folder = os.path.normpath(os.path.join(parent, name))
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(f"{folder}.zip") as archive:
        members = [member for member in archive.namelist() if not member.startswith("__MACOSX/")]
        target = parent if all(member.startswith(f"{name}/") for member in members) else folder
        wanted = os.path.normpath(os.path.relpath(path, target))
        if wanted != "." and not any(fnmatch(member, wanted) or member.startswith(f"{wanted}/") for member in members):
            return None
        files = "[name for name in archive.namelist() if '__MACOSX/' not in name]"
        unpack = (
            f"import zipfile\n\nwith zipfile.ZipFile({literal(folder + '.zip')}) as archive:\n"
            f"    archive.extractall({literal(target)}, {files})"
        )
        listed_again = [
            code.rebuild(variable)
            for call in code.calls("glob", "list_files")
            for variable in call.statement.usage.binds
        ]
        consequences = [f"unpacks it into the new folder `{folder}`"]
        fix = code.fix(
            "Unpack the archive and run again", Insert(unpack, first=True), *listed_again, consequences=consequences
        )
        headline = f"`{path}` does not exist, because `{folder}.zip` is not unpacked"
        return Finding(headline, fixes=[fix] if os.access(parent, os.W_OK) else [], probed=True)
    return None
