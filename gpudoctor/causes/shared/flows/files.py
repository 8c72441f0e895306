"""A generator that finds none of its images: where they are, and how the call must name them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gpudoctor.causes.shared.flows.arguments import change_argument, change_table, in_order, sharing_the_call
from gpudoctor.causes.shared.flows.proposals import Proposal
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.library import plainly_meant
from gpudoctor.probes.nearest_path import entries, in_other_splits, names_another_file, nearest
from gpudoctor.scene.data_files import path_in
from gpudoctor.scene.invocations import outermost, passed_for

if TYPE_CHECKING:
    from gpudoctor.edits.callers import Changes
    from gpudoctor.scene.image_flows import Flow
    from gpudoctor.scene.scene import Scene

_EXTENSIONS = ("", ".jpg", ".png", ".jpeg", ".tif", ".tiff", ".bmp", ".JPG", ".PNG", ".JPEG")
_SAMPLED = 20
_MOST_FOLDERS = 30


@dataclass(frozen=True)
class _Layout:
    """How a row of the table leads to its file."""

    folder: str
    extension: str = ""
    by_class: bool = False  # each file is in the folder of its label

    def path(self, name: str, label: str) -> str:
        return os.path.join(self.folder, label if self.by_class else "", name + self.extension)

    def finds_most(self, rows: list[tuple[str, str]]) -> bool:
        """Whether most of these rows have their file. Keras passes over a few that are missing."""
        return 2 * sum(os.path.isfile(self.path(*row)) for row in rows) > len(rows)


def file_faults(scene: Scene, flow: Flow, flows: list[Flow]) -> list[Proposal]:
    if flow.folder is None:
        return []
    if flow.call.callee == "flow_from_directory":
        return _folder_faults(scene, flow, flow.folder)
    if flow.table is None or flow.may_change_its_table:
        return []
    column = flow.column("x_col")
    if column is None:
        return _no_names(flow)
    if not len(column) or not (is_a(column.iloc[0], "int", "integer") or path_in(column.iloc[0])):
        return []
    return _name_faults(scene, flow, flows, flow.folder, column.iloc[0])


def _name_faults(scene: Scene, flow: Flow, flows: list[Flow], folder: str, first_name: object) -> list[Proposal]:
    """The faults in a table's column of file names."""
    layouts, column = _layouts(scene, flow), f"`{flow['x_col']}` of `{flow.table_name}`"
    are_strings = type(first_name) is str
    if layouts == [_Layout(folder)]:
        if are_strings:
            return []
        as_text = change_table(flow, _completion(flow, layouts[0]), suits_every_caller=True)
        fault = f"{column} names the files, but not as strings"
        return [Proposal(fault, flow.call, "pass the names as strings", as_text)]
    fault = f"{column} holds `{first_name!s}`, but there is no `{os.path.join(folder, str(first_name))}`"
    if len(layouts) != 1:
        return [Proposal(fault, flow.call)]
    fault += f": the file is `{layouts[0].path(*_sample(flow)[0])}`"
    changes = _point_at(scene, flow, flows, layouts[0], are_strings)
    ordering = in_order(flow) if _is_only_predicted(scene, flow) else []
    costs = [f"stops shuffling `{flow.table_name}`, so that predictions line up with its rows"] if ordering else []
    return [Proposal(fault, flow.call, "point the generators at the files", [*changes, *ordering], costs)]


def _point_at(scene: Scene, flow: Flow, flows: list[Flow], layout: _Layout, are_strings: bool) -> Changes:
    """Change the folder and the names. Where a helper's generators all agree, that is done in the helper."""
    others = [next(iter(_layouts(scene, other)), None) for other in sharing_the_call(flow, flows)]
    changes: Changes = []
    if layout.folder != flow.folder:
        changes += _set_folder(flow, layout.folder, all(other and other.folder == layout.folder for other in others))
    if layout.extension or layout.by_class or not are_strings:
        are_named_alike = all(other and replace(other, folder=layout.folder) == layout for other in others)
        changes += change_table(flow, _completion(flow, layout), are_named_alike)
    return changes


def _no_names(flow: Flow) -> list[Proposal]:
    label = flow["x_col"]
    if type(label) is not str:
        return []
    held = [name for name in flow.table.columns if type(name) is str]
    meant = plainly_meant(label, held)
    changes = change_argument(flow, "x_col", literal(meant), suits_every_caller=False) if meant else []
    fault = f"`{flow.table_name}` has no column `{label}`, only {names(held)}"
    return [Proposal(fault, flow.call, f"take the names from `{meant}`", changes)]


def _is_only_predicted(scene: Scene, flow: Flow) -> bool:
    predicted = scene.call.site_of("x") if scene.call and scene.call.method == "predict" else None
    return flow["class_mode"] is None or bool(predicted and outermost(flow.call) in scene.code.origin(predicted).walk())


def _sample(flow: Flow) -> list[tuple[str, str]]:
    """The name and label of some rows."""
    files, labels = flow.column("x_col"), flow.column("y_col")
    rows = range(0, len(files), len(files) // _SAMPLED + 1) if files is not None else ()
    return [(str(files.iloc[row]), "" if labels is None else str(labels.iloc[row])) for row in rows]


def _layouts(scene: Scene, flow: Flow) -> list[_Layout]:
    """The nearest layouts that find the files."""
    rows = _sample(flow)
    if not rows or flow.folder is None:
        return []
    first_name, first_label = rows[0]
    for folders in _folders_to_try(scene, flow.folder, first_name):
        for by_class in (False, True) if first_label else (False,):
            tried = (_Layout(folder, extension, by_class) for folder in folders for extension in _EXTENSIONS)
            working = [layout for layout in tried if not scene.budget.spent and layout.finds_most(rows)]
            if working:  # some file systems ignore case, and so find each file twice
                return list({layout.path(*rows[0]).lower(): layout for layout in reversed(working)}.values())
    return []


def _folders_to_try(scene: Scene, folder: str, name: str) -> Iterator[list[str]]:
    """Groups of folders, the nearest first: this one, none, those named like it, its subfolders, other splits'."""
    yield [folder]
    yield [""]
    if folder and not os.path.isdir(folder):
        near = [path for path in nearest(folder, scene.budget) if not names_another_file(folder, path)]
        yield near
        folder = near[0] if len(near) == 1 else folder
    level = [folder]
    for _ in range(2):
        level = [path for above in level[:_MOST_FOLDERS] for path in _subfolders(above) if not scene.budget.spent]
        yield [path for path in level[:_MOST_FOLDERS] if "mask" not in path.removeprefix(folder).lower()]
    others = (path for ending in _EXTENSIONS for path in in_other_splits(os.path.join(folder, name + ending)))
    yield list(dict.fromkeys(map(os.path.dirname, others)))


def _subfolders(folder: str) -> list[str]:
    return [os.path.join(folder, name[:-1]) for name in entries(folder) if name.endswith("/")]


def _completion(flow: Flow, layout: _Layout) -> str:
    """A call to `assign` that makes the table's names those of the files."""

    def as_text(keyword: str) -> str:
        column = flow.column(keyword)
        is_text = type(column.iloc[0]) is str and column.dtype.name != "category"
        return f"rows[{literal(flow[keyword])}]" + ("" if is_text else ".astype(str)")

    parts = [as_text("y_col"), '"/"'] if layout.by_class else []
    parts += [as_text("x_col"), *([literal(layout.extension)] if layout.extension else [])]
    function, label = f"lambda rows: {' + '.join(parts)}", str(flow["x_col"])
    return f".assign({label}={function})" if label.isidentifier() else f".assign(**{{{literal(label)}: {function}}})"


def _set_folder(flow: Flow, folder: str, suits_every_caller: bool) -> Changes:
    site, above = flow.site_of("directory"), os.path.join(flow.folder or "", "")
    text = literal(folder) if folder else "None"
    if site and above and folder.startswith(above):
        passed = passed_for(flow.code, site)
        if (passed.name or passed.attr) and not passed.function:  # other code may use the constant as it is
            text = f"{flow.code.spell('os')}.path.join({passed.text}, {literal(folder.removeprefix(above))})"
    return change_argument(flow, "directory", text, suits_every_caller)


def _folder_faults(scene: Scene, flow: Flow, folder: str) -> list[Proposal]:
    """The faults of a `flow_from_directory`."""
    held = entries(folder) if os.path.isdir(folder) else []
    subfolders = [name[:-1] for name in held if name.endswith("/")]
    if type(flow["classes"]) in (list, tuple):
        return _misnamed_classes(flow, folder, subfolders)
    if not held or subfolders or flow["classes"] is not None:
        return []
    fault = f"`flow_from_directory` reads a subfolder for each class, but `{folder}` holds only files"
    if not _is_only_predicted(scene, flow):
        return [Proposal(fault, flow.call)]
    changes = [*change_argument(flow, "classes", '["."]', suits_every_caller=False), *in_order(flow)]
    return [Proposal(fault, flow.call, "read the folder itself, in order", changes, grade="exact")]


def _misnamed_classes(flow: Flow, folder: str, subfolders: list[str]) -> list[Proposal]:
    classes = flow["classes"]
    are_all_missing = all(type(name) is str and not os.path.isdir(os.path.join(folder, name)) for name in classes)
    if not (classes and subfolders and are_all_missing):  # for an empty list, Keras takes every subfolder
        return []
    meant = [plainly_meant(name, subfolders) or "" for name in classes]
    is_clear = all(meant) and len(set(meant)) == len(meant)
    changes = change_argument(flow, "classes", literal(meant)) if is_clear else []
    fault = f"`classes` names {names(classes)}, but the folders in `{folder}` are {names(subfolders)}"
    return [Proposal(fault, flow.call, "name the classes as their folders are named", changes)]
