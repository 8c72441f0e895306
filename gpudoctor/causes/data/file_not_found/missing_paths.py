"""Look for what a missing path was meant to be, and correct it."""

from __future__ import annotations

import ast
import glob
import os
import re
import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.file_not_found.checkpoints import find_checkpoint, find_latest
from gpudoctor.causes.data.file_not_found.folders import (
    find_packed,
    read_its_records,
    read_other_split,
    read_without_labels,
)
from gpudoctor.causes.data.file_not_found.listed_paths import change_listed, change_on_reading
from gpudoctor.causes.data.file_not_found.path_changes import respellings
from gpudoctor.causes.data.shared.convert import read_instead
from gpudoctor.causes.data.shared.file_fixes import first_argument, with_preamble
from gpudoctor.causes.data.shared.leave_out import Unwanted, leave_out
from gpudoctor.causes.shared.flows import examine_flows
from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, listing, names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import deepest_folder, entries, exists, in_other_splits, names_another_file, nearest
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scan.convertible import is_convertible
from gpudoctor.scan.run import scan_files
from gpudoctor.scene.data_files import GLOBS, paths_at, patterns_at
from gpudoctor.scene.media_files import decoder_of, files_read, media_files
from gpudoctor.scene.python_reads import EMPTY_IMAGE, GIVES_NONE, opencv_files, python_reads
from gpudoctor.scene.record_files import record_files
from gpudoctor.scene.table_rows import row_of
from gpudoctor.source.changes import Insert
from gpudoctor.system.platform import read_platform

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_MOST_LISTED = 200
_WRITERS = ("TFRecordWriter", "save", "save_weights", "save_model", "CSVLogger", "save_img", "plot_model")
_REPORTED = re.compile(
    r"No files matched pattern: (.+?)'?$|Could not find directory (.+)$|found in directory (.+?)\. Allowed"
    r"|name = '(.+?)', errno|No such file or directory: b?'(.+)'|filepath=(.+?)\. Please|directory found at (.+)$"
    r"|matching files for (.+?)(?: \[Op:.*)?$|does not exist at: (.+?)[/\\]\{|Create/Open: (.+?) : "
    r"|^(?:.*(?:\}\} |: ))?(.+?); (?:No such file or|Is a) directory",
    re.MULTILINE,
)


def find_missing(scene: Scene) -> Finding | None:
    if latest := find_latest(scene.code):
        return latest
    if unread := next((path for path in opencv_files(scene) if not os.path.exists(path)), None):
        finding = _missing(scene, unread)
        return replace(finding, evidence=[GIVES_NONE, *finding.evidence])
    if scene.report.has("NoneType", EMPTY_IMAGE):  # so no path was tried
        return None
    path = _with_line_end(scene) or _reported_path(scene) or _empty_pattern(scene)
    if not path or "://" in path:
        return None
    if os.path.isdir(path):
        return _wrong_folder(scene, path)
    if exists(path):
        return _unexpanded(scene, path) if glob.has_magic(path) else None
    folder = os.path.dirname(path)
    if folder and not os.path.isdir(folder) and (scene.code.failing_call(*_WRITERS) or _keras_writes(scene)):
        make = Insert(f"{scene.code.spell('os')}.makedirs({literal(folder)}, exist_ok=True)")
        fix = scene.code.fix("Make the folder and run again", make, grade="exact")
        return Finding(f"The folder `{folder}` does not exist, so `{path}` cannot be written", fixes=[fix], probed=True)
    if scene.involved("DataFrameIterator") and (flows := examine_flows(scene)):  # it has not validated its names
        return flows
    return find_checkpoint(scene.code, path) or _missing(scene, path)


def _reported_path(scene: Scene) -> str:
    if is_a(scene.error, "FileNotFoundError") and type(named := attribute(scene.error, "filename")) is str:
        return named  # the message doubles its backslashes
    found = _REPORTED.search(
        "\n".join(line[:2000] for passage in scene.report.errors for line in passage.text.splitlines())
    )
    if found is None:
        return ""
    path = found[found.lastindex or 0]
    if found[1]:  # list_files prints its patterns as the repr of bytes
        path = os.fsdecode(path.encode().decode("unicode_escape").encode("latin-1")).split(", ")[0]
    return path


def _with_line_end(scene: Scene) -> str:
    """A path that kept the line end from a list file, which breaks the message in two."""
    is_broken = re.search(r"^\s*; No such file or directory", scene.report.text, re.MULTILINE)
    return next((path for path in files_read(scene) if path.endswith(("\n", "\r"))), "") if is_broken else ""


def _empty_pattern(scene: Scene) -> str:
    patterns = (pattern for call in scene.code.calls(*GLOBS) for pattern in patterns_at(scene.code, call))
    return next(
        (pattern for pattern in patterns if "://" not in pattern and not glob.glob(pattern, recursive=True)), ""
    )


def _keras_writes(scene: Scene) -> bool:
    return scene.report.ran_through("callbacks") or scene.report.has("create file")


def _missing(scene: Scene, path: str) -> Finding:
    read = files_read(scene) or list(record_files(scene)) or media_files(scene)
    read = read if path in read else [path]
    missing = [path for path in read if not scene.budget.spent and not exists(path)] or [path]
    is_complete = not scene.budget.spent
    elsewhere = in_other_splits(path) if len(missing) == len(read) > 1 else []
    slips = nearest(path, scene.budget)
    slips = [slip for slip in slips if not (elsewhere and names_another_file(path, slip))]
    near = slips or elsewhere
    is_nowhere_near = all(".zip" in other or other.count("../") > path.count("../") for other in near)
    if is_nowhere_near and (packed := find_packed(scene.code, path)):
        return packed
    shown = repr(path)[1:-1] if path.endswith(("\n", "\r")) else path
    headline = f"No file matches `{path}`" if glob.has_magic(path) else f"`{shown}` does not exist"
    evidence = [
        row_of(scene, path, read) if 2 * len(missing) < len(read) else "",
        f"{len(missing)} of {count(len(read), 'file')} are missing." if len(read) > 1 and is_complete else "",
        f"Nearest that exist: {names(near)}." if len(near) > 1 else "",
        _contents(deepest_folder(near[0] if glob.has_magic(path) and len(near) == 1 else path)),
    ]
    mount = path.partition("/My")[0]
    if re.search(r"drive/My ?Drive", path) and not os.path.isdir(mount) and (not near or "google.colab" in sys.modules):
        return Finding(
            f"{headline}: Google Drive is not mounted at `{mount}`", evidence, [_mount(scene, mount)], probed=True
        )
    changes = respellings(scene.code, path, near[0], missing[:20]) if len(slips) == 1 else []
    finds_all = all(
        exists(path) or any(exists(change.applied_to(path)) for change in changes) for path in missing[:_MOST_LISTED]
    )
    breaks_others = any(change.old in path for change in changes for path in set(read) - set(missing))
    if changes and finds_all and not breaks_others:
        fix = scene.code.fix("Correct the path and run again", [change.change for change in changes])
    else:
        changes = []
        fix = _complete_each(scene, path, near, read) or change_listed(scene, path, near)
        if not fix and not slips and len(near) == 1:
            fix = read_other_split(scene, path, near[0])
    if fix and slips and names_another_file(path, slips[0]):
        fix = replace(fix, grade="guess")
    if not changes:
        fix = (
            fix or change_on_reading(scene.code, read) or (_change_each(scene, missing, read) if is_complete else None)
        )
    return Finding(
        headline + (f", but `{near[0]}` does" if len(near) == 1 and not glob.has_magic(path) else ""),
        [f"`{near[0]}` matches {count(len(glob.glob(near[0])), 'file')}." for _ in near[:1] if glob.has_magic(path)]
        + evidence,
        [fix or _search(scene, path)],
        set_in=changes[0].site.location if changes else None,
        probed=True,
    )


def _unexpanded(scene: Scene, pattern: str) -> Finding:
    code = scene.code
    given = (first_argument(call) for call in code.calls("TFRecordDataset", "TextLineDataset", "CsvDataset"))
    sites = [site for site in given if site and (site.function or pattern in paths_at(code, site))]
    expand = f"sorted({code.spell('tensorflow')}.io.gfile.glob("
    return Finding(
        f"`{pattern}` is a pattern, but it is opened as the name of one file",
        [f"It matches {count(len(glob.glob(pattern)), 'file')}."],
        [
            code.fix(
                "Expand the pattern and run again",
                [change for site in sites for change in site.wrap(expand, "))")],
                grade="exact",
            )
        ],
        probed=True,
    )


def _wrong_folder(scene: Scene, path: str) -> Finding:
    evidence = [_contents(path)]
    if scene.report.has("Is a directory"):
        fix = read_its_records(scene.code, path) or _only_files(scene, path)
        return Finding(f"`{path}` is a folder, but is read as a file", evidence, [fix], probed=True)
    inner = [os.path.join(path, name[:-1]) for name in entries(path) if name.endswith("/")]
    if scene.report.has("SavedModel file does not exist"):
        models = [folder for folder in inner if os.path.exists(os.path.join(folder, "saved_model.pb"))]
        changes = respellings(scene.code, path, models[0], []) if len(models) == 1 else []
        fix = scene.code.fix("Correct the path and run again", [change.change for change in changes])
        return Finding(f"`{path}` holds no `saved_model.pb`", evidence, [fix], probed=True)
    if not inner and entries(path):
        advice = "Give the folder above it, or pass `labels=None` for unlabelled files."
        headline = f"`{path}` has no folder for each class, which Keras needs to infer labels"
        return Finding(headline, [*evidence, advice], [read_without_labels(scene.code)], probed=True)
    return Finding(f"`{path}` holds no file that Keras can use", evidence, probed=True)


def _only_files(scene: Scene, folder: str) -> Fix | None:
    """A pattern that matches folders too."""
    read = files_read(scene) or list(record_files(scene))
    folders = [path for path in read if os.path.isdir(path)]
    if len(folders) == len(read) or any(
        entries(folder) for folder in folders
    ):  # their files may be data that was meant
        return None
    changes, more = leave_out(scene, Unwanted(scene.code.new_name("FOLDERS"), folders, read))
    return scene.code.fix(f"Leave out {names(folders)} and run again", changes, consequences=more)


def _contents(folder: str) -> str:
    found = entries(folder)
    kinds = Counter(os.path.splitext(name)[1] or "other" for name in found if not name.endswith("/"))
    files = [count(number, f"`{kind}` file") for kind, number in kinds.most_common(4)]
    shown = [f"`{name}`" for name in found if name.endswith("/") or len(found) <= 5]
    held = listing(shown + (files if len(found) > 5 else []), 8)
    where = f"The working folder, `{os.getcwd()}`," if folder == "." else f"`{folder}`"
    return f"{where} holds {held}." if held else f"{where} is empty."


def _complete_each(scene: Scene, path: str, near: list[str], read: list[str]) -> Fix | None:
    """The names come from data, such as a table, and all lack the same folder or extension."""
    if len(near) != 1 or path not in near[0]:
        return None
    before, _, after = near[0].partition(path)
    opened = [own for own in python_reads(scene) if path in own.files]
    given = [own.path for own in opened] or list(
        filter(None, map(first_argument, scene.code.calls("read_file", "load_img")))
    )
    incomplete = [file for own in opened for file in own.files] or read
    if not all(exists(before + file + after) for file in incomplete[:: len(incomplete) // _MOST_LISTED + 1]):
        return None
    changes = []
    for site in given:
        text = f"str({site.text})" if opened and _may_be_a_path_object(scene, site) else site.operand
        changes.append(
            site.replace(" + ".join(filter(None, [before and literal(before), text, after and literal(after)])))
        )
    return scene.code.fix("Complete each path and run again", changes)


def _may_be_a_path_object(scene: Scene, site: Site) -> bool:
    made = scene.code.origin(site)
    return not (isinstance(made.node, ast.JoinedStr) or made.callee in ("join", "str", "format"))


def _change_each(scene: Scene, missing: list[str], read: list[str]) -> Fix | None:
    """A few of many files are missing: read those that are there under another spelling, and leave out the rest."""
    if len(missing) > _MOST_LISTED or len(read) == 1:
        return None
    near = {path: nearest(path, scene.budget) for path in missing}
    moved = {path: found[0] for path, found in near.items() if len(found) == 1 and _is_same_file(path, found[0], read)}
    lost = [path for path in missing if path not in moved]
    if scene.budget.spent or 2 * len(lost) > len(read):  # then the folder is wrong, or the download unfinished
        return None
    damaged = _damaged(scene, read) if lost else []
    unwanted = Unwanted(scene.code.new_name("UNREADABLE" if damaged else "MISSING"), [*lost, *damaged], read)
    changes, consequences = leave_out(scene, unwanted) if lost else ([], [])
    name = scene.code.new_name("FOUND_AS")
    definitions, swaps = read_instead(scene, name) if moved else ("", [])
    if (lost and not changes) or (moved and not swaps):
        return None
    if lost:
        consequences.insert(0, f"drops {count(len(lost), 'missing file')}, with any label: {names(lost, 3)}")
    if damaged:
        consequences.insert(1, f"drops {count(len(damaged), 'damaged file')} too: {names(damaged, 3)}")
    swaps = with_preamble(f"{name} = {literal(moved)}\n{definitions}".strip(), swaps)
    return scene.code.fix("Read the files that exist, and run again", changes, swaps, consequences=consequences)


def _damaged(scene: Scene, read: list[str]) -> list[str]:
    """Those that would fail next. A part of the time is kept for writing the fix."""
    images = [path for path in read if kind_by_name(path) == "image" and os.path.isfile(path)]
    decoder = decoder_of(scene)
    report = scan_files(images, "image", decoder=decoder, budget=Budget(scene.budget.left / 2))
    return [file.path for file in report.bad[:_MOST_LISTED] if not is_convertible(file, decoder)]


def _is_same_file(path: str, found: str, read: list[str]) -> bool:
    stems = {os.path.splitext(os.path.basename(spelling))[0].strip().lower() for spelling in (path, found)}
    return found not in read and len(stems) == 1


def _mount(scene: Scene, mount: str) -> Fix | None:
    if "google.colab" not in sys.modules or read_platform().service == "Kaggle":  # it has the module, but no Drive
        return None
    code = f"from google.colab import drive\n\ndrive.mount({literal(os.path.abspath(mount))})"
    return scene.code.fix(
        "Mount Drive and run again", Insert(code), consequences=["asks for access to your Drive"], grade="exact"
    )


def _search(scene: Scene, path: str) -> Fix:
    name = os.path.basename(path.rstrip("/"))
    where = f"pathlib.Path({literal(deepest_folder(path) if deepest_folder(path) != '/' else '.')})"
    code = f"sorted(str(path) for path in {where}.rglob({literal(name.replace('**', '*') or '*')}))[:20]"
    return scene.code.investigate(f"Search for `{name}`", code)
