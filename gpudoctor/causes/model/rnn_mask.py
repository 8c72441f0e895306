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
from gpudoctor.repair.code import Code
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
    layers = all_layers(*scene.models)
    recurrent = next((layer for layer in layers if is_a(layer, "LSTM", "GRU")), None)
    if recurrent is None:
        return None
    masker = next((layer for layer in layers if attribute(layer, "mask_zero") is True or is_a(layer, "Masking")), None)
    badly_padded = _badly_padded(scene, masker)
    without_cudnn = _without_cudnn(scene, recurrent)
    if badly_padded is None:
        return Finding(fixes=[without_cudnn], settles=False)
    name, padding = badly_padded
    pads = _on_the_left(scene.code, scene.code.calls("pad_sequences"))
    return Finding(
        f'`{name}` has {_describe(padding)}, which cuDNN refuses in "{name_of(recurrent)}"',
        [f'The mask comes from "{name_of(masker)}". {count(padding.rows, "row")} were read.'],
        [_pad_on_the_right(scene.code, pads, padding), without_cudnn],
        pads[0].location if pads and padding.left else None,
        probed=True,
    )


def _badly_padded(scene: Scene, masker: Any) -> tuple[str, Padding] | None:
    """The first input whose mask cuDNN refuses, by name."""
    if scene.call is None or masker is None:
        return None
    rank = 3 if is_a(masker, "Masking") else 2  # an embedding takes ids, without an axis for features
    for column in inputs_and_labels(scene.call.x, None, scene.call.text_of("x"))[0]:
        if len(column.shape or ()) == rank:
            padding = padding_of(column, attribute(masker, "mask_value", 0), scene.budget)
            if padding.faults:
                return column.name, padding
    return None


def _describe(padding: Padding) -> str:
    faults = {
        "padded on the left": padding.left,
        "with padding in the middle": padding.gaps,
        "of nothing but padding": padding.empty,
    }
    return listing(f"{count(rows, 'row')} {wording}" for wording, rows in faults.items() if rows)


def _on_the_left(code: Code, pads: list[Site]) -> list[Site]:
    return [call for call in pads if code.value(call.argument("padding", 3)) != "post"]


def _pad_on_the_right(code: Code, pads: list[Site], padding: Padding) -> Fix | None:
    """Change these calls and those of the other splits, which the model must see padded in the same way."""
    if padding.gaps or padding.empty or not pads:
        return None
    calls = dict.fromkeys([*pads, *_on_the_left(code, code.calls_anywhere("pad_sequences"))])
    return code.fix("Pad on the right and run again", [call.set_argument("padding", '"post"', 3) for call in calls])


def _without_cudnn(scene: Scene, recurrent: Any) -> Fix | None:
    if attribute(recurrent, "use_cudnn") is None:  # Keras 2 has no such argument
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
