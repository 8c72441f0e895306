"""The cuDNN RNN refuses the mask or the lengths."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count, listing
from gpudoctor.probes.data import inputs_and_labels
from gpudoctor.probes.layers import all_layers, name_of
from gpudoctor.probes.masks import Padding, padding_of
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NOT_RIGHT_PADDED = "cuDNN's RNN takes only sequences that are padded on the right and are not all padding"
_EMPTY_ROW = "cuDNN refuses the sequence lengths, most often because a row is all padding"
_DROP_EMPTY = (
    'Remove rows that are all padding, and pad the others on the right with `padding="post"`.',
    "In Keras 3, `use_cudnn=False` on the LSTM or GRU takes any mask, and is slower on a GPU.",
)


def _examine(scene: Scene, match: Match) -> Finding | None:
    layers, call = all_layers(*scene.models), scene.call
    masker = next((layer for layer in layers if attribute(layer, "mask_zero") is True or is_a(layer, "Masking")), None)
    recurrent = [layer for layer in layers if is_a(layer, "LSTM", "GRU")]
    if not recurrent:
        return None
    inputs = inputs_and_labels(call.x, None, call.text_of("x"))[0] if call and masker else []
    paddings = [
        (column.name, padding_of(column, attribute(masker, "mask_value", 0), scene.budget))
        for column in inputs
        if len(column.shape or ()) == 2 + is_a(masker, "Masking")
    ]
    name, padding = next((padding for padding in paddings if padding[1].faults), ("", None))
    generic = _without_cudnn(scene, recurrent)
    if padding is None:
        return Finding(fixes=[generic], settles=False)
    faults = [
        f"{count(number, 'row')} {wording}"
        for number, wording in (
            (padding.left, "padded on the left"),
            (padding.gaps, "with padding in the middle"),
            (padding.empty, "of nothing but padding"),
        )
        if number
    ]
    pads = [
        call for call in scene.code.calls("pad_sequences") if scene.code.value(call.argument("padding", 3)) != "post"
    ]
    return Finding(
        f'`{name}` has {listing(faults)}, which cuDNN refuses in "{name_of(recurrent[0])}"',
        [f'The mask comes from "{name_of(masker)}". {count(padding.rows, "row")} were read.'],
        [_pad_on_the_right(scene, pads, padding), generic],
        pads[0].location if pads and padding.left else None,
        probed=True,
    )


def _pad_on_the_right(scene: Scene, pads: list[Site], padding: Padding) -> Fix | None:
    """Also in the other splits, which the model must see padded in the same way."""
    if padding.gaps or padding.empty or not pads:
        return None
    others = scene.code.calls_anywhere("pad_sequences")
    calls = [
        site for site in dict.fromkeys([*pads, *others]) if scene.code.value(site.argument("padding", 3)) != "post"
    ]
    return scene.code.fix(
        "Pad on the right and run again", [call.set_argument("padding", '"post"', 3) for call in calls]
    )


def _without_cudnn(scene: Scene, recurrent: list[Any]) -> Fix | None:
    if attribute(recurrent[0], "use_cudnn") is None:  # Keras 2 has no such argument
        return None
    changes = [call.set_argument("use_cudnn", "False") for call in scene.code.calls("LSTM", "GRU")]
    return scene.code.fix("Use the RNN kernel that takes any mask", changes, consequences=["is slower on a GPU"])


CAUSE = Cause(
    id="model.rnn-mask",
    summary="The cuDNN RNN refuses the mask or the sequence lengths",
    explanation="On a GPU, LSTM and GRU use cuDNN, which needs each row to be real steps followed by padding. "
    "`pad_sequences` pads on the left unless told otherwise.",
    check="Look for rows that start with padding, have padding in the middle, or are all padding.",
    remedies=[
        'Pad on the right: `pad_sequences(…, padding="post")`.',
        "Remove rows that are all padding, such as empty texts, and do not use the id 0 for a real token.",
        "In Keras 3, pass `use_cudnn=False` to the LSTM or GRU. It takes any mask, and is slower on a GPU.",
    ],
    is_narrow=True,
    signs=[
        Sign("RNN mask that does not correspond to right-padded sequences", PROOF, _NOT_RIGHT_PADDED),
        Sign("RNN masks can only be used for right-padding", PROOF, _NOT_RIGHT_PADDED),
        Sign("use_cudnn=False to your RNN layer to stop using cuDNN", PROOF, _NOT_RIGHT_PADDED),
        Sign("CUDNN_STATUS_BAD_PARAM…cudnnSetRNNDataDescriptor", PROOF, _EMPTY_ROW, advice=_DROP_EMPTY),
        Sign("Masking is not supported for CuDNN RNNs", STRONG, "This cuDNN layer takes no mask"),
        Sign("cudnnSetRNNDataDescriptor", STRONG, _EMPTY_ROW, advice=_DROP_EMPTY),
        Sign(
            "CUDNN_STATUS_BAD_PARAM",
            LIKELY,
            _EMPTY_ROW,
            when=lambda found: found.report.has("CudnnRNN{Backprop|}V3", "cudnn_rnn_ops"),
            advice=_DROP_EMPTY,
        ),
        Sign(
            "assertion failed", LIKELY, _NOT_RIGHT_PADDED, when=lambda found: "_assert_valid_mask" in found.report.text
        ),
    ],
    examine=_examine,
)
