"""What to do about each thing that Keras 3 dropped."""

from __future__ import annotations

import re

from gpudoctor.causes.api.shared.complaint import Complaint
from gpudoctor.causes.api.shared.old_settings import refused_settings
from gpudoctor.causes.cause import Match
from gpudoctor.causes.shared.outdated import KERAS2_KEYWORDS, KERAS2_MEMBERS, KERAS2_MODULES, KERAS2_NAMES, USE_KERAS2

DECAY = "Remove `decay`, and pass `learning_rate=keras.optimizers.schedules.InverseTimeDecay(rate, 1, decay)`."
FORMAT_BY_NAME = (
    "Remove `save_format`, and end the name in `.keras` or `.h5`. For a SavedModel, use `model.export(path)`."
)
SAME_LAYERS = "Or build the same model in code, and call `load_weights` on the file."

IN_A_LAYER = (
    "Use the function of that name in `keras.ops`, or put the `tf.*` call in the `call` of a `keras.layers.Layer`.",
    USE_KERAS2,
)
SAVED_MODEL = (
    (
        'For a SavedModel folder, use `keras.layers.TFSMLayer(path, call_endpoint="serving_default")`, which '
        "can only predict. To train it, or to read a checkpoint, use Keras 2."
    ),
    USE_KERAS2,
)
WITHOUT_COMPILING = "Load it with `load_model(path, compile=False)`, and call `compile` again to train or evaluate."
NEWER_KERAS = (
    (
        "Load it with the Keras that saved it: `%pip install --upgrade keras tensorflow`, and restart. Files "
        "from Keras 3 need TensorFlow 2.16 or later."
    ),
    SAME_LAYERS,
)
BY_KEYWORD = "Pass both by keyword: `self.add_weight(name=…, shape=…)`."

_GONE = {
    **dict.fromkeys(
        ("workers", "use_multiprocessing", "max_queue_size"),
        "Remove `workers`, `use_multiprocessing` and `max_queue_size` from the call. A `keras.utils.PyDataset` takes "
        "them in its constructor.",
    ),
    **dict.fromkeys(
        ("get_scaled_loss", "get_unscaled_gradients"),
        "Call `optimizer.scale_loss(loss)` in place of `get_scaled_loss`, and remove `get_unscaled_gradients`: the "
        "optimizer now unscales by itself.",
    ),
    "period": "Remove `period`. To save every N epochs, pass `save_freq=N * steps_per_epoch`.",
    "decay": DECAY,
    "input_length": "Remove `input_length`, and start the model with `keras.Input((length,))`.",
    "batch_input_shape": "Remove `batch_input_shape`, and start the model with `keras.Input(batch_shape=…)`.",
    "groups": f"If a saved file holds it, Keras 2 wrote that file. {USE_KERAS2}",
    "time_major": "Remove `time_major`, and give the layer (batch, steps, features).",
    "save_format": FORMAT_BY_NAME,
    "predict_classes": "Use `np.argmax(model.predict(x), axis=-1)`, or `model.predict(x) > 0.5` for one sigmoid unit.",
    "minimize": "Take gradients with `tf.GradientTape`, then call `optimizer.apply_gradients(zip(grads, variables))`.",
    "reset_states": "On a metric or an RNN layer, call `reset_state()`. For a model, call it on each stateful layer.",
}
_NO_SUCCESSOR = {
    "wrappers": "Run `%pip install scikeras`, and import the wrapper from `scikeras.wrappers`.",
    "multi_gpu_model": "Build and compile the model inside `with tf.distribute.MirroredStrategy().scope():`.",
    "preprocessing": "Import it from `tensorflow.keras.preprocessing`, which keeps the old text and image tools.",
    "__version__": "Use `keras.__version__`, after `import keras`.",
}
_OLD_LAYER_MODULE = re.compile(r"keras\.layers\.[a-z_]+(?:\.|$)")
_SESSION_FUNCTIONS = ("function", "learning_phase", "set_learning_phase", "get_session", "set_session")


def for_complaint(complaint: Complaint) -> str:
    if complaint.kind == "module":
        return _for_module(complaint)
    table, mark = (KERAS2_KEYWORDS, "=") if complaint.kind == "keyword" else (KERAS2_MEMBERS, "")
    if complaint.name in _GONE:
        return _GONE[complaint.name]
    if new := table[complaint.name]:
        return f"Write `{new}{mark}` in place of `{complaint.name}{mark}`."
    # A private name is asked for by a library, which the user cannot edit.
    return f"Remove `{complaint.name}=` from the call." if mark else USE_KERAS2


def _for_module(complaint: Complaint) -> str:
    name, dotted = complaint.name, complaint.dotted
    if name in KERAS2_NAMES:
        return f"Write `{KERAS2_NAMES[name]}` in place of `{name}`."
    for old, new in KERAS2_MODULES.items():
        if dotted.startswith(f"keras.{old}") or f"keras.{old}".startswith(f"{dotted}."):
            return f"Take it from `keras.{new}`, in place of `keras.{old}`."
    if complaint.owner == "keras.backend" and name not in _SESSION_FUNCTIONS:
        return f"Write `tf.keras.backend.{name}`, which keeps most of the old functions, or port it to `keras.ops`."
    if _OLD_LAYER_MODULE.match(dotted):
        return "Import the layer straight from `keras.layers`."
    return next((step for part, step in _NO_SUCCESSOR.items() if part in dotted.split(".")), USE_KERAS2)


def for_old_file(match: Match) -> list[str]:
    settings = dict.fromkeys([match["layer"]], refused_settings(match.report))
    copy = f"load_model(without_settings(path, {settings}))"
    trimmed = (
        f"Or, if the model does not use them, import `gpudoctor.scan.old_models.without_settings` and call `{copy}`."
    )
    return [USE_KERAS2, trimmed if any(settings.values()) else SAME_LAYERS]


def for_refusal(match: Match) -> str:
    if match.report.has("decay is deprecated"):
        return DECAY
    if match.report.has("lr is deprecated"):
        return "Write `learning_rate=` in place of `lr=`."
    if match.report.has("optimizers.legacy"):
        return "Take the optimizer from `keras.optimizers`, without `.legacy`. If a library asks for it, use Keras 2."
    return FORMAT_BY_NAME if match.report.has("save_format") else USE_KERAS2
