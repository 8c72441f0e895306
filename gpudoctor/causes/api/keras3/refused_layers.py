"""A saved model holds one of Keras' own layers, with settings that this Keras no longer takes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.loads import Load
from gpudoctor.causes.api.shared.modernise import all_proposals, fix_all
from gpudoctor.causes.api.shared.old_settings import by_layer, old_settings, refused_settings
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.wording import listing, names
from gpudoctor.probes.library import keras_name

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


def is_built_in(match: Match) -> bool:
    return bool(_BUILT_IN.fullmatch(match["layer"]))


def says_refused(match: Match) -> str:
    settings = refused_settings(match.report)
    return f"The file's `{match['layer']}` was saved with {names(settings) or 'settings'} that this Keras does not take"


def find_refused_layer(scene: Scene) -> Finding | None:
    uses, rebuilding = Uses(scene), scene.report.find(REBUILDING)
    call = scene.code.failing_call("load_model")
    if not (rebuilding and call and keras_name(f"layers.{rebuilding['layer']}")):
        return None
    load, failed, refused = Load(uses, call), rebuilding["layer"], refused_settings(scene.report)
    settings = old_settings(load)
    culprits = [setting for setting in settings if setting.layer == failed and setting.name in refused]
    if not culprits:
        return None
    shown = names(dict.fromkeys(f"{setting.name}={setting.value!r:.40}" for setting in culprits))
    headline = f"`{load.paths[0]}` holds a `{failed}` with {shown}, which this Keras does not take"
    if in_effect := [setting.name for setting in settings if not setting.is_idle]:
        reason = f"{names(dict.fromkeys(in_effect))} may change what the model computes, and so cannot be left out."
        return Finding(headline, [reason], set_in=call.location, probed=True)
    fix = fix_all(uses, "Load a copy without the old settings", all_proposals(uses))
    left_out = listing(f"{names(dropped)} of `{kind}`" for kind, dropped in by_layer(settings).items())
    return Finding(headline, [f"The model computes the same without {left_out}."], [fix], call.location, probed=True)
