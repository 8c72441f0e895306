"""The command that brings each pair of packages back in step."""

from __future__ import annotations

import re

from packaging.requirements import InvalidRequirement, Requirement

from gpudoctor.causes.cause import Match
from gpudoctor.causes.shared.outdated import USE_KERAS2
from gpudoctor.system.cuda_releases import dotted, version

INSTALLED_PACKAGE = re.compile(r"-packages[/\\](\w+)")
_OURS = ("tensorflow", "tensorflow_core", "keras", "google", "numpy", "ml_dtypes")
_ADD_ONS = {
    "tensorflow_text": (
        "Install the `tensorflow-text` with your TensorFlow's number, as in `pip install tensorflow~=2.19.0 "
        "tensorflow-text~=2.19.0`, and restart. For native Windows there is none after 2.10, so use WSL."
    ),
    "tf_keras": "Install the `tf_keras` with your TensorFlow's number (`tf_keras~=2.20.0` for 2.20), and restart.",
    "tensorflow_addons": (
        'Remove `tensorflow_addons`, which ended with TensorFlow 2.15, or run `pip install "tensorflow<2.16"`. '
        "Keras now has `AdamW`, `F1Score` and `GroupNormalization`."
    ),
    "tensorflow_probability": 'Run `pip install --upgrade "tensorflow-probability[tf]"`, and restart.',
    "tensorflow_io": "Install the TensorFlow that your `tensorflow-io` names (2.16 for 0.37), or do without it.",
    "tensorflow_hub": "Run `pip install --upgrade tensorflow-hub tf_keras`, and restart.",
}

REINSTALL = (
    "Uninstall every `tensorflow*`, `tf-nightly` and `keras` package, run `pip install tensorflow`, and restart."
)
MATCHING_KERAS = (
    "Run `pip uninstall keras keras-nightly`, then install your TensorFlow release again, which brings its own Keras."
)
TOGETHER = (
    "Run `pip install --upgrade tensorflow protobuf` as one command, so that pip picks a matching pair, and restart."
)
MATCHING_NUMPY = (
    'Restart the kernel. If it stays, run `pip install "numpy<2"` up to TensorFlow 2.17, and otherwise upgrade NumPy.'
)
ML_DTYPES = (
    "Run `pip install --upgrade tensorflow jax ml_dtypes` as one command, or `pip uninstall jax` if you do not use it."
)


def for_protobuf(match: Match) -> str:
    needed = dotted(version(match["generated"]))
    return f'Run `pip install "protobuf>={needed},<{version(needed)[0] + 1}"`, and restart.' if needed else ""


def for_requirement(match: Match) -> str:
    try:
        wanted = Requirement(match["wanted"].partition(";")[0])  # parsing keeps anything else out of the command
    except InvalidRequirement:
        return ""
    return "" if wanted.url else f'Run `pip install "{wanted}"`, and restart.'


def for_absent_module(match: Match) -> str:
    if match["module"] == "tf_keras":
        return USE_KERAS2
    return "Run `%pip install keras`, and restart." if match["module"] == "keras" else REINSTALL


def for_package(match: Match) -> str:
    """For the add-on or plug-in that fails, or else for TensorFlow itself."""
    report = match.report
    if report.has("libmetal_plugin"):
        return _for_metal(match)
    packages = _packages_named(match)
    if addon := next((name for name in packages if name in _ADD_ONS), None):
        return _ADD_ONS[addon]
    if report.has("keras.src.{engine|saving.legacy}", "keras{.|} has no attribute __internal__", "keras.__internal__"):
        return USE_KERAS2
    if report.has("DistributedDatasetInterface") or report.ran_through("tensorflow/python/keras/"):
        return "Import from `tensorflow.keras`, never from `tensorflow.python.keras`, which is an old private copy."
    others = [name for name in packages if name not in _OURS and not name.startswith(("_", "IPython", "ipykernel"))]
    if not others:
        return REINSTALL
    if report.has("{from|module|named} {keras|tensorflow.keras|tensorflow.python.keras}"):
        return f"Upgrade `{others[0]}` to a release that knows your Keras, or pin the TensorFlow that it was made for."
    return f"Upgrade `{others[0]}` and TensorFlow in one `pip install --upgrade` command, and restart."


def _packages_named(match: Match) -> list[str]:
    """The installed packages whose files stand in the message, and then those in the traceback."""
    texts = [match.passage.text, *(frame.file for frame in match.report.frames)]
    return [name for text in texts for name in INSTALLED_PACKAGE.findall(text)]


def _for_metal(match: Match) -> str:
    if match.report.has("built for {Mac OS X|macOS}", "_OBJC_CLASS_"):
        return "Update macOS to the release that the plug-in was built for, or run `pip uninstall tensorflow-metal`."
    return (
        'Run `pip install "tensorflow==2.18.1" "tensorflow-metal>=1.2"` (Apple silicon, Python 3.12 or older), and '
        "restart: the plug-in breaks the import of 2.20 and later. "
        "To keep your TensorFlow, on the CPU, run `pip uninstall tensorflow-metal`."
    )
