"""The parts that the fixes for files are written from."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.source.changes import Change, Insert, Replace

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.source.site import Site

_PATH_KEYWORDS = ("filenames", "file_pattern", "tensors", "directory", "filename", "filepath", "path", "file")


def first_argument(call: Site) -> Site | None:
    """The argument that gives a call its files."""
    named = (call.argument(keyword) for keyword in _PATH_KEYWORDS)
    return call.argument("", 0) or next(filter(None, named), None)


def path_arguments(calls: Iterable[Site]) -> list[Site]:
    """The `first_argument` of each call that has one."""
    return [argument for call in calls if (argument := first_argument(call))]


def with_preamble(preamble: str, changes: Sequence[Change]) -> list[Change]:
    """The changes, after the statements, if any, that define what they use."""
    if not preamble or not changes:
        return list(changes)
    places = [
        change.statement if isinstance(change, Replace) else getattr(change, "before", None) for change in changes
    ]
    return [Insert(_imports_first(preamble), before=min(filter(None, places), default=None)), *changes]


def _imports_first(code: str) -> str:
    lines = code.split("\n")
    imports = sorted({line for line in lines if line.startswith("import ")})
    rest = "\n".join(line for line in lines if line not in imports)
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*imports, "", rest])).strip()


def skip_errors(steps: Iterable[Site | None]) -> list[Change]:
    return wrap_each(steps, "", ".ignore_errors(log_warning=True)")


def scan_cell(code: Code, paths: Sequence[str]) -> Fix:
    folders = list(dict.fromkeys(os.path.dirname(path) or "." for path in paths))
    words = " ".join(map(_as_a_word, paths if len(paths) <= 8 else folders))
    return code.investigate("Check every file, without a time limit", f"%gpudoctor scan {words}")


def _as_a_word(path: str) -> str:
    """IPython evaluates `{…}` and `$name` in a magic's line, so a wildcard stands for such characters."""
    unsafe = {character for character in path if character in "{}$" or not character.isprintable()}
    return shlex.quote(glob.escape(path).translate(dict.fromkeys(map(ord, unsafe), "?")) if unsafe else path)
