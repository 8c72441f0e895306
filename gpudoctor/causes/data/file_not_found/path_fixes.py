"""Choose the fix for a missing path: correct it where it is written, listed or read, or leave its file out."""

from __future__ import annotations

import ast
import os
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.data.file_not_found.folders import read_other_split
from gpudoctor.causes.data.file_not_found.listed_paths import change_listed, change_on_reading
from gpudoctor.causes.data.file_not_found.path_changes import Respelling, respell, respellings
from gpudoctor.causes.data.shared.convert import read_instead
from gpudoctor.causes.data.shared.file_fixes import path_arguments, with_preamble
from gpudoctor.causes.data.shared.leave_out import Unwanted, leave_out
from gpudoctor.core.budget import Budget
from gpudoctor.core.wording import count, names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import exists, names_another_file, nearest
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scan.convertible import is_convertible
from gpudoctor.scan.run import scan_files
from gpudoctor.scene.media_files import decoder_of
from gpudoctor.scene.python_reads import python_reads

if TYPE_CHECKING:
    from gpudoctor.causes.data.file_not_found.survey import Survey
    from gpudoctor.core.diagnosis import Fix, Location
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_MOST_LISTED = 200


def path_fix(scene: Scene, survey: Survey) -> tuple[Fix | None, Location | None]:
    """The fix, and the place of the wrong string if one is at fault."""
    if wrong_strings := _respellings_for_all(scene, survey):
        return _graded(respell(scene.code, wrong_strings), survey), wrong_strings[0].site.location
    fix = _complete_each(scene, survey) or change_listed(scene, survey.path, survey.near)
    if not fix and not survey.slips and len(survey.elsewhere) == 1:
        fix = read_other_split(scene, survey.path, survey.elsewhere[0])
    return _graded(fix, survey) or change_on_reading(scene.code, survey.read) or _change_each(scene, survey), None


def _graded(fix: Fix | None, survey: Survey) -> Fix | None:
    """A fix that leads to the nearest path is a guess if that may be another file, and no other spelling."""
    if fix and survey.slips and names_another_file(survey.path, survey.slips[0]):
        return replace(fix, grade="guess")
    return fix


def _respellings_for_all(scene: Scene, survey: Survey) -> list[Respelling]:
    """Empty unless they lead to every missing file, and leave the paths of the others as they are."""
    if len(survey.slips) != 1:
        return []
    proposed = respellings(scene.code, survey.path, survey.slips[0], survey.missing[:20])

    def is_found(path: str) -> bool:
        return exists(path) or any(exists(respelling.applied_to(path)) for respelling in proposed)

    finds_all = all(map(is_found, survey.missing[:_MOST_LISTED]))
    present = set(survey.read) - set(survey.missing)
    breaks_others = any(respelling.old in path for respelling in proposed for path in present)
    return proposed if finds_all and not breaks_others else []


def _complete_each(scene: Scene, survey: Survey) -> Fix | None:
    """The names come from data, such as a table, and all lack the same folder or extension."""
    code, path = scene.code, survey.path
    if len(survey.near) != 1 or path not in survey.near[0]:
        return None
    before, _, after = survey.near[0].partition(path)
    in_python = [read for read in python_reads(scene) if path in read.files]
    incomplete = [file for read in in_python for file in read.files] or survey.read
    if not all(exists(before + file + after) for file in incomplete[:: len(incomplete) // _MOST_LISTED + 1]):
        return None
    if in_python:
        strings = [(read.path, _as_a_string(scene, read.path)) for read in in_python]
    else:
        strings = [(site, site.operand) for site in path_arguments(code.calls("read_file", "load_img"))]
    changes = [site.replace(_joined(before, string, after)) for site, string in strings]
    return code.fix("Complete each path and run again", changes)


def _as_a_string(scene: Scene, path: Site) -> str:
    """In Python code a path may be a `pathlib.Path`, to which no text can be added."""
    origin = scene.code.origin(path)
    is_a_string = isinstance(origin.node, ast.JoinedStr) or origin.callee in ("join", "str", "format")
    return path.operand if is_a_string else f"str({path.text})"


def _joined(before: str, expression: str, after: str) -> str:
    return " + ".join(filter(None, [before and literal(before), expression, after and literal(after)]))


def _change_each(scene: Scene, survey: Survey) -> Fix | None:
    """A few of many files are missing: read those that are there under another spelling, and leave out the rest."""
    code, read = scene.code, survey.read
    if not survey.is_complete or len(survey.missing) > _MOST_LISTED or len(read) == 1:
        return None
    moved = _other_spellings(scene, survey)
    lost = [path for path in survey.missing if path not in moved]
    if scene.budget.spent or 2 * len(lost) > len(read):  # then the folder is wrong, or the download unfinished
        return None
    drops, consequences = _drop(scene, lost, read) if lost else ([], [])
    name = code.new_name("FOUND_AS")
    definitions, swaps = read_instead(scene, name) if moved else ("", [])
    if (lost and not drops) or (moved and not swaps):
        return None
    swaps = with_preamble(f"{name} = {literal(moved)}\n{definitions}".strip(), swaps)
    return code.fix("Read the files that exist, and run again", drops, swaps, consequences=consequences)


def _other_spellings(scene: Scene, survey: Survey) -> dict[str, str]:
    """The path under which a missing file does exist, for each that has one."""
    near = {path: nearest(path, scene.budget) for path in survey.missing}
    only = {path: others[0] for path, others in near.items() if len(others) == 1}
    return {path: other for path, other in only.items() if other not in survey.read and _stem(path) == _stem(other)}


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0].strip().lower()


def _drop(scene: Scene, lost: list[str], read: list[str]) -> tuple[list[Change], list[str]]:
    """The changes that leave out the lost files and any damaged ones, and their consequences."""
    damaged = _damaged(scene, read)
    unwanted = Unwanted(scene.code.new_name("UNREADABLE" if damaged else "MISSING"), [*lost, *damaged], read)
    changes, further = leave_out(scene, unwanted)
    consequences = [f"drops {count(len(lost), 'missing file')}, with any label: {names(lost, 3)}"]
    if damaged:
        consequences.append(f"drops {count(len(damaged), 'damaged file')} too: {names(damaged, 3)}")
    return changes, [*consequences, *further]


def _damaged(scene: Scene, read: list[str]) -> list[str]:
    """The images that would fail next. A part of the time is kept for writing the fix."""
    images = [path for path in read if kind_by_name(path) == "image" and os.path.isfile(path)]
    decoder = decoder_of(scene)
    report = scan_files(images, "image", decoder=decoder, budget=Budget(scene.budget.left / 2))
    return [file.path for file in report.bad[:_MOST_LISTED] if not is_convertible(file, decoder)]
