"""How the notebook pads its sequences already, how to pad them, and what that would do."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import all_layers, output_shape

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site


def as_padded_batch(batch: Site) -> list[Change]:
    """Turn a call to `batch` into one to `padded_batch`, which has other parameters after the size."""
    changes = [batch.rename_callee("padded_batch"), *batch.remove_arguments("num_parallel_calls", "deterministic")]
    if drop_remainder := batch.argument("", 1):
        changes += drop_remainder.wrap("drop_remainder=", "")
    return changes


def pads_at_the_start(code: Code) -> bool:
    calls = code.calls_anywhere("pad_sequences")
    return any(code.value(call.argument("padding", 3), "pre") == "pre" for call in calls)


def padding_would_change_results(scene: Scene) -> bool:
    """A model without a mask takes the zeros for data. In training it can learn to ignore them."""
    if scene.call is None or scene.call.trains or scene.model is None:
        return False
    layers = all_layers(scene.model)
    has_a_mask = any(is_a(layer, "Masking") or attribute(layer, "mask_zero") is True for layer in layers)
    has_one_result_each = None not in (output_shape(scene.model) or (None, None))[1:]
    return not has_a_mask and has_one_result_each and not scene.code.calls_anywhere("pad_sequences")
