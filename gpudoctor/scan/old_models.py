"""Copy a saved model without the layer settings that today's Keras refuses."""

from __future__ import annotations

import importlib
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Mapping
from typing import Any

Settings = Mapping[str, Collection[str]]  # the names of settings, by the class of their layer


def layers_in(config: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The class and the settings of each object in a saved config, also inside wrappers and nested models."""
    if isinstance(config, dict) and isinstance(config.get("class_name"), str) and type(config.get("config")) is dict:
        yield config["class_name"], config["config"]
    if isinstance(config, dict | list):
        for part in list(config.values() if isinstance(config, dict) else config):
            yield from layers_in(part)


def without_settings(path: str | os.PathLike[str], settings: Settings) -> str:
    """The path of a temporary copy of a `.keras` or H5 file, whose layers lack these settings."""
    copy = os.path.join(tempfile.mkdtemp(prefix="gpudoctor-"), os.path.basename(path))
    if zipfile.is_zipfile(path):
        _copy_archive(path, copy, settings)
    else:
        shutil.copyfile(path, copy)
        with importlib.import_module("h5py").File(copy, "r+") as file:
            file.attrs["model_config"] = _cleaned(file.attrs["model_config"], settings)
    return copy


def _copy_archive(path: str | os.PathLike[str], copy: str, settings: Settings) -> None:
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(copy, "w") as archive:
        for name in original.namelist():
            with original.open(name) as source, archive.open(name, "w", force_zip64=True) as target:
                if name == "config.json":
                    target.write(_cleaned(source.read(), settings).encode())
                else:
                    shutil.copyfileobj(source, target)


def _cleaned(text: str | bytes, settings: Settings) -> str:
    model = json.loads(text)
    for kind, config in layers_in(model):
        for name in settings.get(kind, ()):
            config.pop(name, None)
    return json.dumps(model)
