"""The file names that the user's variables and expressions stand for."""

from __future__ import annotations

import glob
import os
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, distinct, is_a, package_of
from gpudoctor.probes.pipeline import is_dataset, leaves, source_arrays, stages
from gpudoctor.scan.paths import ScanError, files_in, is_remote

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

GLOBS = ("glob", "iglob", "list_files", "matching_files")
TABLES = ("DataFrame", "Series", "ExtensionArray", "ndarray", "list")  # `values` of a text column is no ndarray
_LONGEST_PATH = 4096  # longer bytes are a file's contents
_PASS_ON = ("sorted", "list", "tuple", "str", "array", "constant", "from_tensor_slices", "Path")


def strings_in(value: Any) -> list[str]:
    """The items of a string, path, list, array, tensor or Series, if they are all strings or paths."""
    items = _items_of(value)
    if not all(type(item) in (str, bytes) or is_a(item, "str_") or _is_a_path(item) for item in items):
        return []
    return [str(os.fsdecode(item)) for item in items if type(item) is not bytes or len(item) < _LONGEST_PATH]


def _items_of(value: Any) -> Any:
    """A list or tuple of the items of anything that may hold strings. Any other value is its only item."""
    if is_a(value, "_EagerTensorBase") and value.dtype.name == "string":
        value = value.numpy()
    if package_of(type(value)) == "pandas" and is_a(value, "Series", "Index", "ExtensionArray"):
        value = value.to_numpy()
    if is_a(value, "ndarray") and value.dtype.kind in "OUS" and value.ndim == 1:
        value = value.tolist()
    return value if type(value) in (list, tuple) else [value]


def string_columns(value: Any) -> dict[Any, list[str]]:
    """A DataFrame's string columns by name, or any other value's strings under None."""
    if is_a(value, "DataFrame") and package_of(type(value)) == "pandas":
        columns = {name: strings_in(column) for name, column in value.items() if column.dtype.kind in "OUT"}
    else:
        columns = {None: strings_in(value)}
    return {name: column for name, column in columns.items() if column}


def source_strings(dataset: Any) -> list[list[str]]:
    """Each string component of the pipeline's `from_tensor_slices` sources."""
    sources = [stage.dataset for stage in stages(dataset) if stage.kind == "from_tensor_slices"]
    return [column for source in sources for array in leaves(source_arrays(source)) if (column := strings_in(array))]


def pipelines(scene: Scene) -> list[Any]:
    """The pipelines that the failed code reads, also those that only a library's frame or an iterator holds."""
    in_adapters = (attribute(adapter, "_dataset") for adapter in scene.locals_named("self"))
    read = scene.datasets or list(filter(is_dataset, [*scene.locals_named("dataset"), *in_adapters]))
    siblings = [sibling for dataset in read for sibling in _bound_with(scene, dataset)]
    return distinct(filter(is_dataset, [*read, *siblings]))


def _bound_with(scene: Scene, dataset: Any) -> list[Any]:
    """All that its statement binds. A fix to `train, test = load(a), load(b)` must know the files of both."""
    name = scene.code.name_of(dataset)
    binding = scene.code.binding(name) if name else None
    return [scene.namespace.get(bound) for bound in sorted(binding.statement.usage.binds)] if binding else []


def paths_at(code: Code, site: Site | None) -> list[str]:
    """The paths that an expression gives, through variables and globs. Empty if that cannot be known."""
    if site is None:
        return []
    value = code.value(site)
    if paths := [path for column in source_strings(value) for path in column] or strings_in(value):
        return paths
    if site.callee in GLOBS:
        return [path for pattern in patterns_at(code, site) for path in matching(pattern)]
    if site.callee in _PASS_ON:
        return paths_at(code, site.argument("", 0))
    origin = code.origin(site)
    return paths_at(code, origin) if origin != site else []


def patterns_at(code: Code, call: Site) -> list[str]:
    """The patterns of a call to one of GLOBS, with the folder of `Path.glob` in front."""
    argument = call.argument("file_pattern", 0) or call.argument("pattern") or call.argument("pathname")
    folder = code.value(call.receiver)
    prefix = os.fspath(folder) if _is_a_path(folder) else ""
    return [os.path.join(prefix, pattern) for pattern in paths_at(code, argument)]


def matching(pattern: str) -> list[str]:
    if not is_remote(pattern):
        return sorted(glob.glob(pattern, recursive=True))
    try:
        return files_in(pattern)
    except ScanError:
        return []


def path_in(value: object) -> str | None:
    """The text of a string or a `Path`."""
    return str(value) if type(value) is str or _is_a_path(value) else None


def _is_a_path(value: object) -> bool:
    return package_of(type(value)) == "pathlib"
