"""A checkpoint that exists, but not under the name that is loaded."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.file_not_found.path_changes import respellings
from gpudoctor.causes.data.shared.file_fixes import first_argument
from gpudoctor.core.wording import names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.nearest_path import entries
from gpudoctor.scene.data_files import path_in, strings_in

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code

_FIELD = re.compile(r"\{[^{}]*\}")
_EXTENSION = re.compile(r"(?:\.weights)?\.(?:keras|h5|hdf5|ckpt)$")
_COUNTERS = r"(?:[-_. =\d]|epoch|ep|e|step|val|loss|accuracy|acc|auc)*\d"


def find_checkpoint(code: Code, path: str) -> Finding | None:
    loader = code.failing_call("load_model", "load_weights", "restore")
    given = loader and first_argument(loader)
    saved = _saved_as(path) if given else []
    if not given or not saved:
        return None
    headline = f"`{path}` does not exist: the checkpoints have the epoch or a score in their names"
    evidence = [f"Saved, newest first: {names(saved[::-1])}."]
    newest, is_template = saved[-1], bool(_FIELD.search(path))
    best_only = _keeps_best_only(code, saved)
    if len(saved) > 1 and not best_only and (best_only is None or "best" in path.lower()):
        return Finding(
            headline,
            [*evidence, "Nothing says which of them is meant."],
            set_in=given.location,
            probed=True,
            remedies=["Load one of the saved files by its full name."],
        )
    changes = [] if is_template else respellings(code, path, newest, [])[:1]  # a template must stay one, for saving
    which = (
        "the newest, and so the best under `save_best_only`" if best_only else "the newest, which may not be the best"
    )
    fix = code.fix(
        f"Load `{os.path.basename(newest)}` and run again",
        changes[0].change if changes else given.replace(literal(newest)),
        consequences=[f"takes {which}"] * (len(saved) > 1),
    )
    return Finding(headline, evidence, [fix], set_in=(changes[0].site if changes else given).location, probed=True)


def find_latest(code: Code) -> Finding | None:
    """`latest_checkpoint` knows only TensorFlow's own format, and gives None for Keras' files."""
    loader = code.failing_call("load_model", "load_weights", "restore")
    given = loader and first_argument(loader)
    latest = given and code.origin(given)
    if not latest or latest.callee != "latest_checkpoint" or code.value(given) is not None:
        return None
    folder = path_in(code.value(latest.argument("checkpoint_dir", 0)))
    if folder is None or os.path.exists(os.path.join(folder, "checkpoint")):
        return None
    saved = sorted(
        (os.path.join(folder, entry) for entry in entries(folder) if entry.endswith((".h5", ".keras"))),
        key=os.path.getmtime,
    )
    evidence = (
        f"It does not know Keras' own files, such as {names(saved[::-1], 3)}."
        if saved
        else "Nothing has been saved there."
    )
    said = ["takes the newest, which may not be the best"] * (len(saved) > 1)
    fix = (
        code.fix(
            f"Load `{os.path.basename(saved[-1])}` and run again", latest.replace(literal(saved[-1])), consequences=said
        )
        if saved
        else None
    )
    return Finding(
        f"`latest_checkpoint` finds no checkpoint in `{folder}`, so it gives `None`",
        [evidence],
        [fix],
        latest.location,
        probed=True,
    )


def _saved_as(path: str) -> list[str]:
    """The checkpoints that fill in this template, or add numbers to this name, oldest first."""
    folder, name = os.path.split(path)
    if _FIELD.search(name):
        pattern = _filled(name)
    else:
        stem = _EXTENSION.sub("", name)
        apart = r"(?!\.?\d)" if stem[-1:].isdigit() else ""  # `model_10` is not `model_1` with an epoch
        pattern = rf"{re.escape(stem)}{apart}{_COUNTERS}{re.escape(name[len(stem) :])}|{re.escape(name)}-\d+"
    found = {entry: entry.rstrip("/").removesuffix(".index") for entry in entries(folder)}
    fitting = [file for file, prefix in found.items() if re.fullmatch(pattern, prefix)]
    fitting.sort(key=lambda file: (os.path.getmtime(os.path.join(folder, file)), len(file), file))
    return [os.path.join(folder, found[file]) for file in fitting]


def _filled(template: str) -> str:
    return r" *[-+\d.e]+".join(map(re.escape, _FIELD.split(template)))


def _keeps_best_only(code: Code, saved: list[str]) -> bool | None:
    """Of the `ModelCheckpoint` that wrote all these files; None if no single one did."""
    for call in reversed(code.calls_anywhere("ModelCheckpoint")):
        for template in strings_in(code.value(first_argument(call))):
            if all(re.fullmatch(_filled(os.path.basename(template)), os.path.basename(path)) for path in saved):
                return code.value(call.argument("save_best_only", 3)) is True
    return None
