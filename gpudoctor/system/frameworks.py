"""Which of TensorFlow, JAX and PyTorch is in use. None of them is imported to find out."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType

from gpudoctor.core.objects import package_of
from gpudoctor.system.platform import read_text

TITLES = {"tensorflow": "TensorFlow", "torch": "PyTorch", "jax": "JAX"}
_BUILT_ON = {
    **{name: name for name in TITLES},
    "tf_keras": "tensorflow",
    **dict.fromkeys(("flax", "optax", "equinox"), "jax"),
    **dict.fromkeys(("torchvision", "lightning", "pytorch_lightning"), "torch"),
}


def framework_in_use(namespace: Mapping[str, object]) -> str:
    """The user's own imports count first, since TensorFlow and Keras import the other frameworks as well."""
    named = list(_packages_in(namespace))
    if "keras" in named and (backend := _keras_backend()):
        return backend
    candidates = [
        *(_BUILT_ON[package] for package in reversed(named) if package in _BUILT_ON),
        _keras_backend(),
        *(name for name in TITLES if name in sys.modules),
        *(name for name in (_configured_backend(), *TITLES) if name in TITLES and package_folder(name)),
    ]
    return next(filter(None, candidates), "tensorflow")


def package_folder(name: str) -> Path | None:
    try:
        spec = getattr(sys.modules.get(name), "__spec__", None) or importlib.util.find_spec(name)
    except ValueError:  # a stand-in module without a spec
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def _packages_in(namespace: Mapping[str, object]) -> Iterator[str]:
    """Of the modules, classes and functions that the user has imported, in that order."""
    for value in list(namespace.values()):
        kind = type(value)
        if issubclass(kind, ModuleType):
            fields = object.__getattribute__(value, "__dict__")
            name = str(fields.get("__name__"))
            # `from tensorflow import keras` gives a lazy module, which has no name of Keras' until it is used.
            yield "keras" if "keras" in name.split(".") else name.partition(".")[0]
        elif kind is FunctionType or issubclass(kind, type):
            with suppress(AttributeError):
                yield package_of(value)


def _keras_backend() -> str | None:
    """That of Keras 3, if it is loaded."""
    config = sys.modules.get("keras.src.backend.config")
    backend = vars(config).get("_BACKEND") if config else None
    return backend if backend in TITLES else None


def _configured_backend() -> str | None:
    """The one that Keras would take."""
    if setting := os.environ.get("KERAS_BACKEND"):
        return setting
    home = Path(os.environ.get("KERAS_HOME") or os.path.expanduser("~/.keras"))
    with suppress(ValueError, AttributeError):
        return str(json.loads(read_text(home / "keras.json")).get("backend"))
    return None
