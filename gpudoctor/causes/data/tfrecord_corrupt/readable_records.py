"""Fixes that go on with those records of damaged files that can be read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared.file_fixes import path_arguments, skip_errors, with_preamble
from gpudoctor.causes.data.shared.readers import listings, readers, spreading_call
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.wording import count, names
from gpudoctor.scan.salvage import losses, salvage

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scan import Report
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site


def skip_the_ends(scene: Scene, report: Report) -> Fix | None:
    """After an error TensorFlow goes on with the next file, which loses nothing if only the files' ends are damaged."""
    if report.unchecked or not all("cut short" in damage.problem for file in report.bad for damage in file.damage):
        return None
    steps = [spreading_call(scene.code, reader) or reader for reader in readers(scene.code)]
    cut = names(file.path for file in report.bad)
    return scene.code.fix(
        "Read each file up to where it is cut, and run again",
        skip_errors(steps),
        consequences=[f"drops {count(len(report.bad), 'unfinished record')}, at the end of {cut}"],
        grade="exact",
    )


def read_salvaged(scene: Scene, report: Report) -> Fix | None:
    code = scene.code
    name = "salvage" if scene.namespace.get("salvage") is salvage else code.new_name("salvage")
    preamble = (
        "# TensorFlow gives up on a file at its first fault. This copies every readable record out of a damaged one.\n"
        f"from gpudoctor.scan import salvage{'' if name == 'salvage' else f' as {name}'}"
    )
    files = dict.fromkeys(path_arguments(_calls_that_name_files(code)))
    return code.fix(
        "Keep every readable record and run again",
        with_preamble(preamble, wrap_each(files, f"{name}(", ")")),
        consequences=_consequences(report),
    )


def _calls_that_name_files(code: Code) -> list[Site]:
    calls = []
    for reader in readers(code):
        if listed := listings(code, reader):
            calls += listed
        elif not spreading_call(code, reader):
            calls.append(reader)
    return calls


def _consequences(report: Report) -> list[str]:
    damaged = [file for file in report.bad if file.records]
    useless = [file.path for file in report.bad if not file.records]
    consequences = [
        f"drops {losses(damaged)} that cannot be read" if damaged else "",
        f"leaves out {names(useless)}" if useless else "",
        "checks the remaining files, and prints each record that it drops" if report.unchecked else "",
        "writes copies to the temporary folder; the originals stay as they are" if damaged or report.unchecked else "",
    ]
    return list(filter(None, consequences))
