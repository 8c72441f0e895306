"""What a saved model's files say, read without loading the model."""

from __future__ import annotations

import base64
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpudoctor.parse.phrase import Shape

_LARGEST_GRAPH = 200 << 20


@dataclass(frozen=True)
class Endpoint:
    name: str
    inputs: dict[str, tuple[Shape, str]]  # the shape and dtype of each
    outputs: list[str]


def endpoints(folder: Path) -> list[Endpoint]:
    """The signatures of a SavedModel. Empty if the folder holds none that can be read."""
    graph = folder / "saved_model.pb"
    schema = sys.modules.get("tensorflow.core.protobuf.saved_model_pb2")
    if schema is None or not graph.is_file() or graph.stat().st_size > _LARGEST_GRAPH:
        return []
    try:
        signatures = schema.SavedModel.FromString(graph.read_bytes()).meta_graphs[0].signature_def
    except Exception:  # a damaged file
        return []
    return [
        Endpoint(
            name,
            {key: _spec(tensor) for key, tensor in signatures[name].inputs.items()},
            sorted(signatures[name].outputs),
        )
        for name in sorted(signatures)
        if not name.startswith("__")
    ]


def saved_config(path: Path) -> tuple[Any, Any]:
    """The layers, and the arguments of `compile`, in a `.keras` or H5 file. None for what cannot be read."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                model = json.loads(archive.read("config.json"))
            return model, model.pop("compile_config", None)
        if "h5py" in sys.modules:
            with sys.modules["h5py"].File(path, "r") as file:
                return json.loads(file.attrs["model_config"]), json.loads(file.attrs.get("training_config", "null"))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile):
        pass
    return None, None


def saved_input(path: Path) -> tuple[Shape, str] | None:
    """The shape of a sample, and its dtype, for a saved model with one input."""
    model, _ = saved_config(path)
    layers = model.get("config", {}).get("layers", []) if type(model) is dict else []
    inputs = [layer["config"] for layer in layers if layer.get("class_name") == "InputLayer"]
    shape = inputs[0].get("batch_shape") or inputs[0].get("batch_input_shape") if len(inputs) == 1 else None
    return (tuple(shape[1:]), str(inputs[0].get("dtype"))) if type(shape) is list else None


def named_objects(config: Any) -> Iterator[str]:
    """Every string in a config that may name a class or a function."""
    if isinstance(config, str):
        yield config.rpartition(">")[2]
    elif isinstance(config, list):
        for item in config:
            yield from named_objects(item)
    elif isinstance(config, dict):
        for key, item in config.items():
            if key not in ("name", "inbound_nodes", "input_layers", "output_layers", "module", "dtype"):
                yield from named_objects(item)


def functions_in(config: Any) -> Iterator[str]:
    """The names of the functions in a `.keras` file's config."""
    if isinstance(config, dict) and config.get("class_name") == "function" and isinstance(config.get("config"), str):
        yield config["config"].rpartition(">")[2]
    elif isinstance(config, dict | list):
        for item in config.values() if isinstance(config, dict) else config:
            yield from functions_in(item)


def lambda_may_use(config: Any, name: str) -> bool:
    """Whether a stored lambda's bytecode holds this name. It is searched as bytes, and never unmarshalled."""
    marshalled = bytes([len(name) % 256]) + name.encode()
    stored = (
        value
        for value in named_objects(config)
        if re.fullmatch(r"(?:[A-Za-z0-9+/]{76}\n)+(?:[A-Za-z0-9+/=]{4})*\n?", value)
    )
    return any(marshalled in base64.b64decode(text) for text in stored)


def _spec(tensor: Any) -> tuple[Shape, str]:
    shape = tuple(dimension.size if dimension.size >= 0 else None for dimension in tensor.tensor_shape.dim)
    return shape, sys.modules["tensorflow"].as_dtype(tensor.dtype).name
