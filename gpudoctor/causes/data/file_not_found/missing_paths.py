"""Find the path that failed, and say what is there in its place."""

from __future__ import annotations

import glob
import os
import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.file_not_found.checkpoints import find_checkpoint, find_latest
from gpudoctor.causes.data.file_not_found.folders import describe_folder, find_packed, wrong_folder
from gpudoctor.causes.data.file_not_found.path_fixes import path_fix
from gpudoctor.causes.data.file_not_found.survey import Survey, survey_of
from gpudoctor.causes.data.shared.file_fixes import path_arguments
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.causes.shared.flows import examine_flows
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import deepest_folder, exists
from gpudoctor.scene.data_files import GLOBS, paths_at, patterns_at
from gpudoctor.scene.media_files import files_read
from gpudoctor.scene.python_reads import EMPTY_IMAGE, GIVES_NONE, opencv_files
from gpudoctor.scene.table_rows import row_of
from gpudoctor.source.changes import Insert
from gpudoctor.system.platform import read_platform

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.scene.scene import Scene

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
    return _examine_path(scene, path) if path and "://" not in path else None


def _examine_path(scene: Scene, path: str) -> Finding | None:
    if os.path.isdir(path):
        return wrong_folder(scene, path)
    if exists(path):
        return _unexpanded(scene, path) if glob.has_magic(path) else None
    folder = os.path.dirname(path)
    if folder and not os.path.isdir(folder) and _is_writing(scene):
        make = Insert(f"{scene.code.spell('os')}.makedirs({literal(folder)}, exist_ok=True)")
        fix = scene.code.fix("Make the folder and run again", make, grade="exact")
        return Finding(f"The folder `{folder}` does not exist, so `{path}` cannot be written", fixes=[fix], probed=True)
    if scene.involved("DataFrameIterator") and (flows := examine_flows(scene)):  # it has not validated its names
        return flows
    return find_checkpoint(scene.code, path) or _missing(scene, path)


def _is_writing(scene: Scene) -> bool:
    report = scene.report
    return bool(scene.code.failing_call(*_WRITERS)) or report.ran_through("callbacks") or report.has("create file")


def _reported_path(scene: Scene) -> str:
    if is_a(scene.error, "FileNotFoundError") and type(named := attribute(scene.error, "filename")) is str:
        return named  # the message doubles its backslashes
    lines = (line[:2000] for passage in scene.report.errors for line in passage.text.splitlines())
    reported = _REPORTED.search("\n".join(lines))
    if reported is None:
        return ""
    path = reported[reported.lastindex or 0]
    if reported[1]:  # list_files prints its patterns as the repr of bytes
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


def _missing(scene: Scene, path: str) -> Finding:
    survey = survey_of(scene, path)
    near, is_pattern = survey.near, glob.has_magic(path)
    is_nowhere_near = all(".zip" in other or other.count("../") > path.count("../") for other in near)
    if is_nowhere_near and (packed := find_packed(scene.code, path)):
        return packed
    shown = repr(path)[1:-1] if path.endswith(("\n", "\r")) else path
    headline = f"No file matches `{path}`" if is_pattern else f"`{shown}` does not exist"
    evidence = _evidence(scene, survey)
    if mount := _unmounted_drive(survey):
        headline += f": Google Drive is not mounted at `{mount}`"
        return Finding(headline, evidence, [_mount(scene, mount)], probed=True)
    fix, set_in = path_fix(scene, survey)
    if is_pattern and near:
        evidence.insert(0, f"`{near[0]}` matches {count(len(glob.glob(near[0])), 'file')}.")
    elif len(near) == 1:
        headline += f", but `{near[0]}` does"
    return Finding(headline, evidence, [fix or _search(scene, path)], set_in=set_in, probed=True)


def _evidence(scene: Scene, survey: Survey) -> list[str]:
    path, read, missing, near = survey.path, survey.read, survey.missing, survey.near
    evidence = []
    if 2 * len(missing) < len(read):
        evidence.append(row_of(scene, path, read))
    if len(read) > 1 and survey.is_complete:
        evidence.append(f"{len(missing)} of {count(len(read), 'file')} are missing.")
    if len(near) > 1:
        evidence.append(f"Nearest that exist: {names(near)}.")
    meant = near[0] if glob.has_magic(path) and len(near) == 1 else path
    return [*evidence, describe_folder(deepest_folder(meant))]


def _unmounted_drive(survey: Survey) -> str:
    """Where Google Drive would have to be mounted, if the path leads into it and it is not there."""
    mount = survey.path.partition("/My")[0]
    if not re.search(r"drive/My ?Drive", survey.path) or os.path.isdir(mount):
        return ""
    return mount if not survey.near or "google.colab" in sys.modules else ""


def _unexpanded(scene: Scene, pattern: str) -> Finding:
    code = scene.code
    arguments = path_arguments(code.calls("TFRecordDataset", "TextLineDataset", "CsvDataset"))
    sites = [site for site in arguments if site.function or pattern in paths_at(code, site)]
    changes = wrap_each(sites, f"sorted({code.spell('tensorflow')}.io.gfile.glob(", "))")
    return Finding(
        f"`{pattern}` is a pattern, but it is opened as the name of one file",
        [f"It matches {count(len(glob.glob(pattern)), 'file')}."],
        [code.fix("Expand the pattern and run again", changes, grade="exact")],
        probed=True,
    )


def _mount(scene: Scene, mount: str) -> Fix | None:
    if "google.colab" not in sys.modules or read_platform().service == "Kaggle":  # it has the module, but no Drive
        return None
    code = f"from google.colab import drive\n\ndrive.mount({literal(os.path.abspath(mount))})"
    return scene.code.fix(
        "Mount Drive and run again", Insert(code), consequences=["asks for access to your Drive"], grade="exact"
    )


def _search(scene: Scene, path: str) -> Fix:
    name, folder = os.path.basename(path.rstrip("/")), deepest_folder(path)
    where = f"pathlib.Path({literal('.' if folder == '/' else folder)})"
    code = f"sorted(str(path) for path in {where}.rglob({literal(name.replace('**', '*') or '*')}))[:20]"
    return scene.code.investigate(f"Search for `{name}`", code)
