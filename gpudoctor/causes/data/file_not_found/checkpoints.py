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
    from gpudoctor.source.site import Site

_TAKES_THE_NEWEST = "takes the newest, which may not be the best"
_TAKES_THE_BEST = "takes the newest, and so the best under `save_best_only`"
_FIELD = re.compile(r"\{[^{}]*\}")
_EXTENSION = re.compile(r"(?:\.weights)?\.(?:keras|h5|hdf5|ckpt)$")
_COUNTERS = r"(?:[-_. =\d]|epoch|ep|e|step|val|loss|accuracy|acc|auc)*\d"


def find_checkpoint(code: Code, path: str) -> Finding | None:
    argument = _loaded_path(code)
    saved = _saved_as(path) if argument else []
    if not argument or not saved:
        return None
    headline = f"`{path}` does not exist: the checkpoints have the epoch or a score in their names"
    evidence = [f"Saved, newest first: {names(saved[::-1])}."]
    newest, best_only = saved[-1], _keeps_best_only(code, saved)
    is_newest_meant = best_only or (best_only is False and "best" not in path.lower())
    if len(saved) > 1 and not is_newest_meant:
        return Finding(
            headline,
            [*evidence, "Nothing says which of them is meant."],
            set_in=argument.location,
            probed=True,
            remedies=["Load one of the saved files by its full name."],
        )
    is_template = bool(_FIELD.search(path))  # which must stay one, for saving
    if not is_template and (wrong_strings := respellings(code, path, newest, [])):
        site, change = wrong_strings[0].site, wrong_strings[0].change
    else:
        site, change = argument, argument.replace(literal(newest))
    choice = _TAKES_THE_BEST if best_only else _TAKES_THE_NEWEST
    fix = code.fix(_title(newest), change, consequences=[choice] if len(saved) > 1 else [])
    return Finding(headline, evidence, [fix], set_in=site.location, probed=True)


def find_latest(code: Code) -> Finding | None:
    """`latest_checkpoint` knows only TensorFlow's own format, and gives None for Keras' files."""
    argument = _loaded_path(code)
    latest = argument and code.origin(argument)
    if not latest or latest.callee != "latest_checkpoint" or code.value(argument) is not None:
        return None
    folder = path_in(code.value(latest.argument("checkpoint_dir", 0)))
    if folder is None or os.path.exists(os.path.join(folder, "checkpoint")):
        return None
    headline = f"`latest_checkpoint` finds no checkpoint in `{folder}`, so it gives `None`"
    saved = [os.path.join(folder, entry) for entry in entries(folder) if entry.endswith((".h5", ".keras"))]
    if not saved:
        return Finding(headline, ["Nothing has been saved there."], set_in=latest.location, probed=True)
    saved.sort(key=os.path.getmtime)
    consequences = [_TAKES_THE_NEWEST] if len(saved) > 1 else []
    fix = code.fix(_title(saved[-1]), latest.replace(literal(saved[-1])), consequences=consequences)
    evidence = f"It does not know Keras' own files, such as {names(saved[::-1], 3)}."
    return Finding(headline, [evidence], [fix], latest.location, probed=True)


def _loaded_path(code: Code) -> Site | None:
    loader = code.failing_call("load_model", "load_weights", "restore")
    return first_argument(loader) if loader else None


def _title(checkpoint: str) -> str:
    return f"Load `{os.path.basename(checkpoint)}` and run again"


def _saved_as(path: str) -> list[str]:
    """The checkpoints that fill in this template, or add numbers to this name, oldest first."""
    folder, name = os.path.split(path)
    if _FIELD.search(name):
        pattern = _filled(name)
    else:
        stem = _EXTENSION.sub("", name)
        apart = r"(?!\.?\d)" if stem[-1:].isdigit() else ""  # `model_10` is not `model_1` with an epoch
        pattern = rf"{re.escape(stem)}{apart}{_COUNTERS}{re.escape(name[len(stem) :])}|{re.escape(name)}-\d+"
    prefixes = {entry: entry.rstrip("/").removesuffix(".index") for entry in entries(folder)}
    fitting = [file for file, prefix in prefixes.items() if re.fullmatch(pattern, prefix)]
    fitting.sort(key=lambda file: (os.path.getmtime(os.path.join(folder, file)), len(file), file))
    return [os.path.join(folder, prefixes[file]) for file in fitting]


def _filled(template: str) -> str:
    """A pattern for the template with a number in each field."""
    return r" *[-+\d.e]+".join(map(re.escape, _FIELD.split(template)))


def _keeps_best_only(code: Code, saved: list[str]) -> bool | None:
    """Of the `ModelCheckpoint` that wrote all these files; None if no single one did."""
    for call in reversed(code.calls_anywhere("ModelCheckpoint")):
        for template in strings_in(code.value(first_argument(call))):
            if all(re.fullmatch(_filled(os.path.basename(template)), os.path.basename(path)) for path in saved):
                return code.value(call.argument("save_best_only", 3)) is True
    return None
