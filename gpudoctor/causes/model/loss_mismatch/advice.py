"""What to change, given the shapes of the labels and of the output."""

from __future__ import annotations

from gpudoctor.causes.cause import Match
from gpudoctor.parse.phrase import Shape

SPARSE_LOSS = (
    'For class ids, compile with `loss="sparse_categorical_crossentropy"`, or one-hot them with `to_categorical`.'
)
_DENSE_LOSS = 'Compile with `loss="categorical_crossentropy"`, or turn the labels into ids with `argmax(axis=-1)`.'
_ADD_AN_AXIS = (
    "Give the labels a last axis: `y[..., None]`. With one output unit, the loss must be `binary_crossentropy` or one "
    "for regression."
)
_ONE_RESULT = (
    "Put `Flatten` or a global pooling layer before the last `Dense`, or set `return_sequences=False` on the last "
    "recurrent layer."
)


def for_dense_loss(match: Match) -> list[str]:
    return _for_shapes(match.shape("labels"), match.shape("output"))


def for_two_shapes(match: Match) -> list[str]:
    """A loss puts the labels first, but an op's operands come in either order."""
    first, second = match.shape("a"), match.shape("b")
    if match.text.lower().startswith("shapes") or len(first) < len(second):
        return _for_shapes(first, second)
    return [f"Make the model's output and the labels one shape: {first} and {second} differ. Check the last layer."]


def for_sparse_loss(match: Match) -> list[str]:
    labels, output = match.shape("labels"), match.shape("output")
    if are_one_hot(labels, output):
        return [_DENSE_LOSS]
    if len(output) > len(labels) + 1 or (len(labels) == 1 and output and (output[0] or 0) > (labels[0] or 0)):
        return [_ONE_RESULT]
    return ['Give one class id for each row of the output. For one-hot labels, use `"categorical_crossentropy"`.']


def has_extra_axes(labels: Shape, output: Shape) -> bool:
    """Whether the output has a result for each step or pixel, and more axes than the labels."""
    return len(output) > max(len(labels), 2)


def is_one_number_for_many(labels: Shape, output: Shape) -> bool:
    return len(output) == 2 and output[1] != 1 and labels[1:] in ((), (1,))


def differ_only_in_width(labels: Shape, output: Shape) -> bool:
    return len(labels) == len(output) > 1 and labels[1:-1] == output[1:-1] and labels[-1] != output[-1]


def are_one_hot(labels: Shape, output: Shape) -> bool:
    return is_flattened(labels, output) or (len(labels) == len(output) and labels[-1:] != (1,))


def is_flattened(labels: Shape, output: Shape) -> bool:
    return len(labels) == 1 and len(output) == 2 and (labels[0] or 0) == (output[0] or -1) * (output[1] or 1)


def _for_shapes(labels: Shape, output: Shape) -> list[str]:
    if not labels or not output:
        return []
    if output[-1] == 1 and len(labels) == len(output) - 1:
        return [_ADD_AN_AXIS]
    if has_extra_axes(labels, output):
        has_an_id_each = len(labels) > 1 and labels[1:] == output[1:-1]
        return [SPARSE_LOSS if has_an_id_each else _ONE_RESULT]
    if is_one_number_for_many(labels, output):
        return [SPARSE_LOSS, "For 0/1 labels with a binary loss, or for a quantity, end the model with one unit."]
    if differ_only_in_width(labels, output):
        if labels[-1] == 1:
            return [SPARSE_LOSS]
        return [f"Give the last layer {labels[-1]} units. If there are really {output[-1]} classes, mend the labels."]
    if len(labels) == len(output) + 1 and labels[-1] == output[-1]:
        return ["Remove the labels' extra axis: `to_categorical` may have run twice."]
    if len(labels) == len(output) > 2 and labels[-1] == output[-1]:
        return [f'Resize the labels to {output[1:-1]}, or keep the size in the model with `padding="same"`.']
    return []
