"""The shapes in a Keras weights file, beside those of a live model. No weight is read."""

from __future__ import annotations

import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import is_a, members_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import children, weights_of
from gpudoctor.probes.shapes import shape_of

_NOT_WEIGHTS = ("optimizer", "metrics", "_metrics", "seed_generator")


@dataclass(frozen=True)
class SavedWeights:
    groups: dict[str, list[Shape]]  # by path, or in the legacy format by layer name and in the model's order
    is_legacy: bool
    has_model: bool  # the file also describes the layers


@dataclass(frozen=True, eq=False)
class Pair:
    """A layer of the model and what the file holds for it. Either may be missing."""

    name: str  # in the file
    layer: Any
    own: list[Shape]
    saved: list[Shape]

    @property
    def differs(self) -> bool:
        return sorted(self.own) != sorted(self.saved)


def read_weights(path: str) -> SavedWeights | None:
    """None unless it is a sound `.keras` or H5 file."""
    h5py = sys.modules.get("h5py")
    if h5py is None:
        return None
    try:
        with ExitStack() as stack:
            is_archive = zipfile.is_zipfile(path)
            source: Any = path
            if is_archive:
                archive = stack.enter_context(zipfile.ZipFile(path))
                source = stack.enter_context(archive.open("model.weights.h5"))
            file = stack.enter_context(h5py.File(source, "r"))
            root = file.get("model_weights", file)
            if "layer_names" in root.attrs:
                return SavedWeights(_legacy_groups(root), is_legacy=True, has_model="model_config" in file.attrs)
            return SavedWeights(dict(_groups(file, "")), is_legacy=False, has_model=is_archive)
    except (OSError, KeyError, zipfile.BadZipFile):
        return None


def pair_up(model: Any, saved: SavedWeights) -> list[Pair]:
    """Match the model's layers with the file's groups, as Keras does."""
    return _by_position(model, saved) if saved.is_legacy else _by_path(model, saved)


def _by_position(model: Any, saved: SavedWeights) -> list[Pair]:
    layers = [layer for layer in children(model) if shapes_of(layer)]
    groups = list(saved.groups.items())
    pairs = [Pair(name, layer, shapes_of(layer), shapes) for layer, (name, shapes) in zip(layers, groups, strict=False)]
    only_in_the_model = [Pair("", layer, shapes_of(layer), []) for layer in layers[len(groups) :]]
    only_in_the_file = [Pair(name, None, [], shapes) for name, shapes in groups[len(layers) :]]
    return pairs + only_in_the_model + only_in_the_file


def _by_path(model: Any, saved: SavedWeights) -> list[Pair]:
    """A layer's path is made of its class and position, or of the attribute that holds it."""
    unclaimed, pairs = dict(saved.groups), []
    for path, layer in _paths(model, "", set()):
        keys = [key for key in unclaimed if f"{key}/".startswith(f"{path}/")]
        shapes = [shape for key in keys for shape in unclaimed.pop(key)]
        if shapes or shapes_of(layer):
            pairs.append(Pair(path.rpartition("/")[2], layer, shapes_of(layer), shapes))
    return pairs + [Pair(key.removeprefix("layers/"), None, [], shapes) for key, shapes in unclaimed.items()]


def shapes_of(layer: Any) -> list[Shape]:
    return [shape_of(weight) or () for weight in weights_of(layer)]


def _legacy_groups(root: Any) -> dict[str, list[Shape]]:
    groups = {_text(name): root[name] for name in root.attrs["layer_names"]}
    shapes = {
        name: [tuple(group[member].shape) for member in group.attrs["weight_names"]] for name, group in groups.items()
    }
    return {name: layer_shapes for name, layer_shapes in shapes.items() if layer_shapes}


def _text(name: Any) -> str:
    return name.decode() if isinstance(name, bytes) else str(name)


def _groups(group: Any, path: str) -> Iterator[tuple[str, list[Shape]]]:
    for name, child in group.items():
        if name == "vars" and len(child):
            yield path, [tuple(child[key].shape) for key in sorted(child, key=lambda key: (len(key), key))]
        elif name != "vars" and name not in _NOT_WEIGHTS and hasattr(child, "items"):
            yield from _groups(child, f"{path}/{name}".lstrip("/").replace("_layer_checkpoint_dependencies", "layers"))


def _paths(model: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Keras goes through the attributes by name, `layers` among them, and saves a layer where it first meets it."""
    own = {} if is_a(model, "Sequential", "Functional") else members_of(model)
    members = {name: member for name, member in own.items() if not name.startswith("_")}
    for name, member in sorted({**members, "layers": children(model)}.items()):
        for key, layer in _numbered(name, member) if is_a(member, "list", "tuple") else [(name, member)]:
            if is_a(layer, "Layer") and not is_a(layer, "Metric") and id(layer) not in seen:
                seen.add(id(layer))
                inner = f"{path}/{key}".lstrip("/")
                yield from _paths(layer, inner, seen) if is_a(layer, "Model") else [(inner, layer)]


def _numbered(container: str, members: Any) -> Iterator[tuple[str, Any]]:
    used: Counter[str] = Counter()
    for member in members:
        name = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", type(member).__name__).lower()
        yield f"{container}/{name}" + (f"_{used[name]}" if used[name] else ""), member
        used[name] += 1
