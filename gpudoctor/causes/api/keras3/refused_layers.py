"""A saved model holds one of Keras' own layers, with settings that this Keras no longer takes."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.wording import listing, names
from gpudoctor.parse import Report
from gpudoctor.probes.library import keras_name, parameters
from gpudoctor.probes.saved_models import saved_config
from gpudoctor.scan.old_models import layers_in
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.changes import Insert

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

REBUILDING = "Error when deserializing class {layer} using config"
_BUILT_IN = re.compile(
    r"(?:Depthwise|Separable)?Conv(?:LSTM)?[123]D(?:Transpose)?|(?:Global)?(?:Max|Average)Pooling[123]D|Dense|Embedding"
    r"|(?:Batch|Layer|Group|Unit)?Normalization|(?:LSTM|GRU|SimpleRNN)(?:Cell)?|(?:MultiHead|Additive)?Attention"
    r"|(?:Spatial)?Dropout(?:[123]D)?|(?:UpSampling|ZeroPadding|Cropping)[123]D|(?:Leaky|P)?ReLU|Softmax|InputLayer"
    r"|Random(?:Flip|Rotation|Zoom|Crop|Contrast|Translation|Brightness)|Rescaling|Resizing|TextVectorization"
    r"|(?:String|Integer)Lookup|Flatten|Reshape|Concatenate|EinsumDense"
)
_REFUSAL = re.compile(r"(?:keyword arguments?(?: passed to \w+| not understood)?)[:,' ]*([\[{'].*|\w+)", re.I)
# Settings that change nothing while they have this value.
_IDLE = {
    **dict.fromkeys(("time_major", "renorm", "ragged", "optional", "synchronized"), False),
    **dict.fromkeys(("kernel_regularizer", "kernel_constraint", "quantization_config", "renorm_clipping"), None),
    "groups": 1,
}
# Settings that change nothing in a model whose weights are loaded.
_SPENT = ("kernel_initializer", "query_shape", "key_shape", "value_shape", "input_length", "renorm_momentum")


def is_built_in(match: Match) -> bool:
    return bool(_BUILT_IN.fullmatch(match["layer"]))


def refused_settings(report: Report) -> list[str]:
    refusal = _REFUSAL.search(report.text)
    if refusal is None:
        return []
    as_keys = re.findall(r"(?:^\{|, )'(\w+)':", re.sub(r"(?<=.)\{[^{}]*\}", "", refusal[1]))
    return as_keys or re.findall(r"\w+", refusal[1])[:1]


def says_refused(match: Match) -> str:
    settings = refused_settings(match.report)
    return f"The file's `{match['layer']}` was saved with {names(settings) or 'settings'} that this Keras does not take"


def find_refused_layer(scene: Scene) -> Finding | None:
    code, rebuilding = scene.code, scene.report.find(REBUILDING)
    load = code.failing_call("load_model")
    given = load and load.argument("filepath", 0)
    path = path_in(code.value(given))
    if not (rebuilding and load and given and path and keras_name(f"layers.{rebuilding['layer']}")):
        return None
    failed, refused = rebuilding["layer"], refused_settings(scene.report)
    layers = list(layers_in(saved_config(Path(path))[0]))
    stale = [(kind, name, value) for kind, config in layers for name, value in _stale(kind, config, refused).items()]
    culprits = dict.fromkeys(
        f"{name}={value!r:.40}" for kind, name, value in stale if kind == failed and name in refused
    )
    if not culprits:
        return None
    headline = f"`{path}` holds a `{failed}` with {names(culprits)}, which this Keras does not take"
    if in_effect := [name for _, name, value in stale if not _is_idle(name, value)]:
        reason = f"{names(dict.fromkeys(in_effect))} may change what the model computes, and so cannot be left out."
        return Finding(headline, [reason], set_in=load.location, probed=True)
    dropped = {kind: sorted({name for other, name, _ in stale if other == kind}) for kind, _, _ in stale}
    fix = code.fix(
        "Load a copy without the old settings",
        Insert("from gpudoctor.scan.old_models import without_settings", first=True),
        given.wrap("without_settings(", f", {dropped!r})"),
        consequences=["writes a copy to the temporary folder; the original stays as it is"],
        grade="exact",
    )
    left_out = listing(f"{names(settings)} of `{kind}`" for kind, settings in dropped.items())
    return Finding(headline, [f"The model computes the same without {left_out}."], [fix], load.location, probed=True)


def _stale(kind: str, config: dict[str, Any], refused: list[str]) -> dict[str, Any]:
    """The settings that the layer's class does not take. The file's other layers would only fail next."""
    built_in = keras_name(f"layers.{kind}")
    suspects = {*refused, *_IDLE, *_SPENT} - set(parameters(built_in)[0]) if built_in else set()
    return {name: value for name, value in config.items() if name in suspects}


def _is_idle(name: str, value: Any) -> bool:
    return name in _SPENT or value is None or (name in _IDLE and value == _IDLE[name])
