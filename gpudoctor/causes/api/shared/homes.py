"""Where a name that a module lacks can be found in the installed version."""

from __future__ import annotations

from gpudoctor.causes.shared.outdated import KERAS2_MODULES, KERAS2_NAMES, is_tf1, public_name, tf1_names
from gpudoctor.probes.library import is_library_module, look_up, plainly_meant, public_names

_KERAS_HOMES = (
    *("layers", "models", "utils", "optimizers", "optimizers.schedules", "callbacks", "losses", "metrics"),
    *("preprocessing.image", "preprocessing.text", "preprocessing.sequence", "initializers", "regularizers"),
    *("applications", "mixed_precision"),
)
_TENSORFLOW_HOMES = (
    "math",
    "random",
    "io",
    "data",
    "linalg",
    "nn",
    "image",
    "strings",
    "config",
    "config.experimental",
)
_FROM_NUMPY = {"concatenate": "concat", "arange": "range", "clip": "clip_by_value"}
# The functions of Keras 2's backend that `keras.ops` has with the same arguments.
_BACKEND_OPS = (
    "sum mean max min prod std var abs square sqrt exp log round sign clip maximum minimum cast equal greater"
)
_RENAMED_BACKEND_OPS = {"flatten": "ravel", "pow": "power"}


def new_home(dotted: str) -> str | None:
    """For a public name such as "keras.layers.core.Dense", a name that exists, starting with "tensorflow"."""
    package, _, path = dotted.partition(".")
    candidates = _in_keras(path) if package == "keras" else _in_tensorflow(path)
    home = next((candidate for candidate in candidates if look_up(candidate) is not None), None)
    parent, _, name = dotted.rpartition(".")
    parent = f"tensorflow.{parent}" if package == "keras" else parent
    if home or is_tf1(dotted) or not is_library_module(module := look_up(parent)):
        return home
    meant = plainly_meant(name, public_names(module))
    return meant and f"{parent}.{meant}"


def star_home(path: str) -> str | None:
    """The module that has what `from keras.layers.core import *` gave."""
    module = ".".join(public_name(path).split(".")[:2])
    return f"tensorflow.{module}" if module.startswith("keras.") and look_up(f"tensorflow.{module}") else None


def backend_op(name: str) -> str:
    """The function of `keras.ops` that takes the same arguments as this one of Keras 2's backend, if there is one."""
    return _RENAMED_BACKEND_OPS.get(name, name if name in _BACKEND_OPS.split() else "")


def _in_keras(path: str) -> list[str]:
    parent, _, name = path.rpartition(".")
    if parent == "backend":
        same = backend_op(name)
        return [*([f"tensorflow.keras.ops.{same}"] if same else []), f"tensorflow.keras.{path}"]
    family = parent.partition(".")[0]
    spellings = [name, *([KERAS2_NAMES[name]] if name in KERAS2_NAMES else [])]
    homes = [KERAS2_MODULES.get(parent, parent), *([family] if family in _KERAS_HOMES else [])]
    paths = [KERAS2_MODULES.get(path, path), *(f"{home}.{spelling}" for home in homes for spelling in spellings)]
    if family != "applications":  # each application has its own `preprocess_input`
        paths += [f"{home}.{name}" for home in _KERAS_HOMES]
    return [f"tensorflow.keras.{path.lstrip('.')}" for path in paths]


def _in_tensorflow(path: str) -> list[str]:
    if is_tf1(f"tensorflow.{path}"):
        return [f"tensorflow.{dotted}" for dotted in (tf1_names().get(path), f"compat.v1.{path}") if dotted]
    name = path.rpartition(".")[2]
    homes = [f"{home}.{name}" for home in _TENSORFLOW_HOMES]
    return [f"tensorflow.{dotted}" for dotted in (path, name, f"reduce_{name}", _FROM_NUMPY.get(name, name), *homes)]
