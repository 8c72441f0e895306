"""Paths that a table or list holds as another machine wrote them: change them in that variable."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.file_fixes import first_argument
from gpudoctor.core.objects import is_a
from gpudoctor.edits.literals import literal
from gpudoctor.scene.data_files import string_columns
from gpudoctor.source.changes import Insert
from gpudoctor.source.history import location_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene

_MOST_TRIED = 200
_DEEPEST_TAIL = 3
_MOST_DIGITS = 12
_NUMBER = r"0*(\d+)(?:\.0)?(?=\.[A-Za-z]\w*$)"


@dataclass(frozen=True)
class _PathChange:
    """Tidy a path's blanks and slashes. With `kept`, also move that many of its last parts under `folder`."""

    folder: str = ""
    kept: int = 0
    digits: int = 0  # write the number that ends each name with at least so many, and without a float's ".0"

    def applied_to(self, path: str) -> str:
        tidy = path.strip().replace("\\", "/")
        if self.digits:
            return re.sub(_NUMBER, lambda number: number[1].zfill(self.digits), tidy)
        return self.folder + "/".join(tidy.split("/")[-self.kept :])

    def source(self, paths: list[str]) -> str:
        text = "path" + ".strip()" * any(path != path.strip() for path in paths)
        text += r'.replace("\\", "/")' * any("\\" in path for path in paths)
        if self.digits:
            return f're.sub(r"{_NUMBER}", lambda number: number[1].zfill({self.digits}), {text})'
        if not self.kept:
            return text
        tail = f'{text}.split("/")[-1]' if self.kept == 1 else f'"/".join({text}.split("/")[-{self.kept}:])'
        return f"{literal(self.folder)} + {tail}" if self.folder else tail

    def finds_more(self, paths: list[str], before: str) -> bool:
        """`before` is what the code puts in front of each. Two paths must not become one."""
        tried = paths[:: len(paths) // _MOST_TRIED + 1]
        changed = [self.applied_to(path) for path in tried]
        if changed == tried or not all(os.path.isfile(before + path) for path in changed):
            return False
        return self == _PathChange() or len(set(map(self.applied_to, paths))) == len(set(paths))


def change_listed(scene: Scene, path: str, near: list[str]) -> Fix | None:
    code = scene.code
    leading_up = code.history.leading_to(code.unfinished)
    values = {name: scene.namespace.get(name) for statement in leading_up for name in sorted(statement.usage.binds)}
    holders = {
        name: string_columns(value)
        for name, value in values.items()
        if is_a(value, "DataFrame", "Series", "ndarray", "list")
    }
    columns = [column for held in holders.values() for column in held.values()]
    starts = {path.removesuffix(ending) for column in columns for ending in column if ending and path.endswith(ending)}
    for before in sorted(starts, key=len)[:2]:
        own = next(column for column in columns if path[len(before) :] in column)
        path_change = next(
            (
                path_change
                for path_change in _path_changes(scene, path, near, before)
                if path_change.finds_more(own, before)
            ),
            None,
        )
        if path_change and (changes := _changes(scene, holders, path_change, before)):
            example = f"rewrites the paths in the form `{before + path_change.applied_to(path[len(before) :])}`"
            return code.fix("Correct the listed paths and run again", changes, consequences=[example])
    return None


def change_on_reading(code: Code, read: list[str]) -> Fix | None:
    """For backslashes in paths that no global variable holds."""
    if not any("\\" in path for path in read) or not all(
        os.path.isfile(path.replace("\\", "/")) for path in read[:_MOST_TRIED]
    ):
        return None
    given = [argument for call in code.calls("read_file") if (argument := first_argument(call))]
    swap = f"{code.spell('tensorflow')}.strings.regex_replace("
    changes = [change for site in given for change in site.wrap(swap, r', r"\\", "/")')]
    return code.fix("Turn the backslashes into slashes, and run again", changes, grade="exact")


def _path_changes(scene: Scene, path: str, near: list[str], before: str) -> Iterator[_PathChange]:
    yield _PathChange()
    yield from (_PathChange(digits=index) for index in range(1, _MOST_DIGITS + 1))
    parts = _PathChange().applied_to(path).split("/")
    end = glob.escape("/".join(part.strip() for part in parts[-2:]))
    for depth in range(_DEEPEST_TAIL):
        near = near or ([] if scene.budget.spent else glob.glob(glob.escape(before) + "*/" * depth + end))
    if len(near) == 1 and near[0].startswith(before):
        found = near[0].removeprefix(before).split("/")
        for kept in range(1, min(_DEEPEST_TAIL, len(found)) + 1):
            if found[-kept] == parts[-min(kept, len(parts))]:
                yield _PathChange("".join(f"{entry}/" for entry in found[:-kept]), kept)


def _changes(
    scene: Scene, holders: dict[str, dict[Any, list[str]]], path_change: _PathChange, before: str
) -> list[Insert]:
    """Change each variable that does not come from another of them. The engine makes those again."""
    history, failed = scene.code.history, scene.code.unfinished[0]
    changes: list[Insert] = []
    for name, columns in holders.items():
        for label, paths in columns.items():
            writers = [statement for statement in history.providers(name, failed) if statement.status == "done"]
            writers = [
                statement
                for statement in writers
                if label is None or name in statement.usage.binds or str(label) in statement.text
            ]
            if not writers or not path_change.finds_more(paths, before):
                continue
            sources = history.leading_to(writers[-1:])
            if any(change.after in sources and change.after not in history.writers(name) for change in changes):
                continue
            line = "import re\n" * bool(path_change.digits) + _assignment(scene, name, label, path_change.source(paths))
            changes.append(
                Insert(line, after=writers[-1], location=location_of(writers[-1].cell, writers[-1].first_line))
            )
    return changes


def _assignment(scene: Scene, name: str, label: Any, changed: str) -> str:
    value, target = scene.namespace[name], name if label is None else f"{name}[{label!r}]"
    if is_a(value, "DataFrame", "Series"):
        return f"{target} = {target}.map(lambda path: {changed})"
    listed = f"[{changed} for path in {name}]"
    return f"{name} = {listed}" if is_a(value, "list") else f"{name} = {scene.code.spell('numpy')}.array({listed})"
