"""Paths that a table or list holds as another machine wrote them: change them in that variable."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.data.shared.file_fixes import path_arguments
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.objects import is_a
from gpudoctor.edits.literals import literal
from gpudoctor.scene.data_files import string_columns
from gpudoctor.source.changes import Insert
from gpudoctor.source.history import location_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.statement import Statement

_Columns = dict[Any, list[str]]  # a variable's strings by their column's label, which is None outside a DataFrame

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
        """The code that changes one `path`, with only the steps that these paths need."""
        text = "path.strip()" if any(path != path.strip() for path in paths) else "path"
        if any("\\" in path for path in paths):
            text += r'.replace("\\", "/")'
        if self.digits:
            return f're.sub(r"{_NUMBER}", lambda number: number[1].zfill({self.digits}), {text})'
        if not self.kept:
            return text
        tail = f'{text}.split("/")[-1]' if self.kept == 1 else f'"/".join({text}.split("/")[-{self.kept}:])'
        return f"{literal(self.folder)} + {tail}" if self.folder else tail

    def finds_more(self, paths: list[str], before: str) -> bool:
        """Whether the changed paths exist and stay distinct. `before` is what the code puts in front of each."""
        tried = paths[:: len(paths) // _MOST_TRIED + 1]
        changed = [self.applied_to(path) for path in tried]
        if changed == tried or not all(os.path.isfile(before + path) for path in changed):
            return False
        return self == _PathChange() or len(set(map(self.applied_to, paths))) == len(set(paths))


def change_listed(scene: Scene, path: str, near: list[str]) -> Fix | None:
    variables = _variables_with_strings(scene)
    columns = [column for held in variables.values() for column in held.values()]
    for before in _prefixes(path, columns)[:2]:
        listed = path.removeprefix(before)
        paths = next(column for column in columns if listed in column)
        candidates = _path_changes(scene, path, near, before)
        path_change = next((candidate for candidate in candidates if candidate.finds_more(paths, before)), None)
        if path_change and (changes := _changes(scene, variables, path_change, before)):
            example = f"rewrites the paths in the form `{before + path_change.applied_to(listed)}`"
            return scene.code.fix("Correct the listed paths and run again", changes, consequences=[example])
    return None


def _variables_with_strings(scene: Scene) -> dict[str, _Columns]:
    leading_up = scene.code.history.leading_to(scene.code.unfinished)
    values = {name: scene.namespace.get(name) for statement in leading_up for name in sorted(statement.usage.binds)}
    return {
        name: string_columns(value)
        for name, value in values.items()
        if is_a(value, "DataFrame", "Series", "ndarray", "list")
    }


def _prefixes(path: str, columns: list[list[str]]) -> list[str]:
    """What the code may have put in front of a listed string to make the path, the shortest first."""
    endings = {text for column in columns for text in column if text and path.endswith(text)}
    return sorted(map(path.removesuffix, endings), key=len)


def change_on_reading(code: Code, read: list[str]) -> Fix | None:
    """For backslashes in paths that no global variable holds."""
    if not any("\\" in path for path in read):
        return None
    if not all(os.path.isfile(path.replace("\\", "/")) for path in read[:_MOST_TRIED]):
        return None
    swap = f"{code.spell('tensorflow')}.strings.regex_replace("
    changes = wrap_each(path_arguments(code.calls("read_file")), swap, r', r"\\", "/")')
    return code.fix("Turn the backslashes into slashes, and run again", changes, grade="exact")


def _path_changes(scene: Scene, path: str, near: list[str], before: str) -> Iterator[_PathChange]:
    """The changes to try, the smallest first."""
    yield _PathChange()
    yield from (_PathChange(digits=digits) for digits in range(1, _MOST_DIGITS + 1))
    parts = _PathChange().applied_to(path).split("/")
    near = near or _search_below(scene, before, parts[-2:])
    if len(near) == 1 and near[0].startswith(before):
        right_parts = near[0].removeprefix(before).split("/")
        for kept in range(1, min(_DEEPEST_TAIL, len(right_parts)) + 1):
            if right_parts[-kept] == parts[-min(kept, len(parts))]:
                yield _PathChange("".join(f"{folder}/" for folder in right_parts[:-kept]), kept)


def _search_below(scene: Scene, before: str, last_parts: list[str]) -> list[str]:
    """The paths that end in these parts, at the least depth that has any."""
    end = glob.escape("/".join(part.strip() for part in last_parts))
    for depth in range(_DEEPEST_TAIL):
        if not scene.budget.spent and (paths := glob.glob(glob.escape(before) + "*/" * depth + end)):
            return paths
    return []


def _changes(scene: Scene, variables: dict[str, _Columns], path_change: _PathChange, before: str) -> list[Insert]:
    """Change each variable that does not come from another of them. The engine makes those again."""
    history = scene.code.history
    imports = "import re\n" if path_change.digits else ""
    changes: list[Insert] = []
    for name, columns in variables.items():
        for label, paths in columns.items():
            writer = _last_writer(scene, name, label)
            if writer is None or not path_change.finds_more(paths, before):
                continue
            sources = history.leading_to([writer])
            if any(change.after in sources and change.after not in history.writers(name) for change in changes):
                continue
            line = imports + _assignment(scene, name, label, path_change.source(paths))
            changes.append(Insert(line, after=writer, location=location_of(writer.cell, writer.first_line)))
    return changes


def _last_writer(scene: Scene, name: str, label: Any) -> Statement | None:
    """The finished statement that last wrote the variable, or that column of it."""
    for statement in reversed(scene.code.history.providers(name, scene.code.unfinished[0])):
        writes_the_column = label is None or name in statement.usage.binds or str(label) in statement.text
        if statement.status == "done" and writes_the_column:
            return statement
    return None


def _assignment(scene: Scene, name: str, label: Any, changed: str) -> str:
    value, target = scene.namespace[name], name if label is None else f"{name}[{label!r}]"
    if is_a(value, "DataFrame", "Series"):
        return f"{target} = {target}.map(lambda path: {changed})"
    listed = f"[{changed} for path in {name}]"
    return f"{name} = {listed}" if is_a(value, "list") else f"{name} = {scene.code.spell('numpy')}.array({listed})"
