"""The labels' shape or encoding does not suit the loss or the output layer."""

from __future__ import annotations

from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, STRONG, Cause, Match, Sign
from gpudoctor.causes.model.loss_mismatch import advice
from gpudoctor.causes.model.loss_mismatch.examine import examine_loss
from gpudoctor.causes.model.shared.shape_signs import (
    JAX_SHAPES,
    NO_SHAPES,
    TORCH_SIZES,
    TWO_SHAPES,
    about_weights,
    in_scoring,
)


def _says(match: Match) -> str:
    labels, output = match.shape("labels"), match.shape("output")
    if advice.is_one_number_for_many(labels, output):
        return f"The labels {labels} are one number each, but this loss wants one for each of the {output[1]} outputs"
    if advice.differ_only_in_width(labels, output):
        return f"The labels {labels} are {labels[-1]} wide, but the model's output {output} is {output[-1]} wide"
    if advice.has_extra_axes(labels, output):
        return f"The model gives {output}, a result for each step or pixel, but the labels are {labels}"
    return f"The labels are {labels}, but the model's output is {output}"


def _says_sparse(match: Match) -> str:
    labels, output = match.shape("labels"), match.shape("output")
    if advice.are_one_hot(labels, output):
        shape = output if advice.is_flattened(labels, output) else labels
        return f"The labels are one-hot {shape}, but a sparse loss wants class ids"
    return f"A sparse loss wants one class id for each row of the output {output}, but the labels are {labels}"


def _says_two(match: Match) -> str:
    return f"The loss or a metric compares {match['a']} with {match['b']}: the labels do not match the model's output"


def _look_like_batches(match: Match) -> bool:
    a, b = match.shape("a"), match.shape("b")
    ids_and_classes = not match.report.frames and len(a) == len(b) == 2 and a == (b[0], 1)
    return (a[:1] == b[:1] == (None,) or ids_and_classes) and not about_weights(match)


CAUSE = Cause(
    id="model.loss-mismatch",
    summary="The labels' shape or encoding does not suit the loss or the output layer",
    explanation=(
        "A sparse loss wants one class id for each sample. The other losses want labels shaped like the model's output."
    ),
    check="Compare the shape of one batch of labels with `model.output_shape`.",
    remedies=[
        "Use `sparse_categorical_crossentropy` for class ids, and `categorical_crossentropy` for one-hot labels.",
        "Give the last layer one unit for each class, or one sigmoid unit with `binary_crossentropy` for 0/1 labels.",
        "If the output has extra axes, add `Flatten` or a pooling layer, or turn off the last `return_sequences`.",
    ],
    signs=[
        Sign(
            "same first dimension, got logits shape {output:shape} and labels shape {labels:shape}",
            PROOF,
            _says_sparse,
            advice=advice.for_sparse_loss,
        ),
        Sign(
            "up until the last dimension: target.shape={labels:shape}, output.shape={output:shape}",
            PROOF,
            _says_sparse,
            advice=advice.for_sparse_loss,
        ),
        Sign(
            "Argument output must have rank (ndim) …target.shape={labels:shape}, output.shape={output:shape}",
            PROOF,
            _says_sparse,
            advice=advice.for_sparse_loss,
        ),
        Sign(
            "labels.shape must equal logits.shape …labels.shape={labels:shape} and logits.shape={output:shape}",
            PROOF,
            _says_sparse,
            advice=advice.for_sparse_loss,
        ),
        Sign(
            "The shape of labels (received {labels:shape}) should equal …(received {output:shape})",
            PROOF,
            _says_sparse,
            advice=advice.for_sparse_loss,
        ),
        Sign("target.shape={labels:shape}, output.shape={output:shape}", STRONG, _says, advice=advice.for_dense_loss),
        Sign("y_true.shape={labels:shape}, y_pred.shape={output:shape}", STRONG, _says, advice=advice.for_dense_loss),
        Sign(
            "Received target shape {labels:shape} and prediction shape {output:shape}",
            STRONG,
            _says,
            advice=advice.for_dense_loss,
        ),
        Sign("logits_size={output:shape} labels_size={labels:shape}", PROOF, _says, advice=advice.for_dense_loss),
        Sign(
            "logits and labels must have the same shape…({output:shape} vs {labels:shape}",
            PROOF,
            _says,
            advice=advice.for_dense_loss,
        ),
        Sign(
            "A target array with shape {labels:shape} was passed for an output of shape {output:shape}",
            PROOF,
            _says,
            advice=advice.for_dense_loss,
        ),
        Sign("logits and labels must {have the same|be broadcastable|be same size}"),
        Sign("Arguments target and output must have the same"),
        Sign("Argument output must have rank (ndim)"),
        Sign("labels.shape must equal logits.shape"),
        Sign("Rank mismatch: {Rank of labels|Labels rank|labels.rank}"),
        Sign("{logits must be 2-D|labels must be 1-D}, but got shape"),
        Sign(
            "You are passing a target array of shape {labels:shape} while using as loss",
            PROOF,
            "The labels {labels} are class ids, but `categorical_crossentropy` wants them one-hot",
            advice=advice.SPARSE_LOSS,
        ),
        Sign(
            "Error when checking {model |}target: expected {layer} to have {wanted:text}{,|} "
            "but got array with shape {labels:shape}",
            PROOF,
            'The labels have shape {labels}, but the output layer "{layer}" needs them to have {wanted}',
            advice=(
                "Make the last layer's units match the labels. Class ids need `sparse_categorical_crossentropy`, and "
                "one-hot labels `categorical_crossentropy`."
            ),
        ),
        Sign("Error when checking {model |}target"),
        Sign(
            "Received a label value of 1 which is outside the valid range of [0, 1)",
            PROOF,
            "The model has one output unit, but a sparse loss needs one for each class: 0/1 labels want a binary loss",
            advice=(
                'For 0/1 labels, compile with `loss="binary_crossentropy"` and a sigmoid. For more classes, use one '
                "unit for each."
            ),
        ),
        Sign(
            "y_true and y_pred have different structures",
            STRONG,
            "The labels are not arranged like the model's outputs",
            advice="Give one array of labels for each output: a list in their order, or a dict if the outputs are one.",
        ),
        Sign(
            "{FBetaScore|F1Score|R2Score} expects 2D inputs with shape (batch_size, output_dim)",
            STRONG,
            "The metric wants labels with one column for each output",
            advice='One-hot the labels, or for one output unit pass `y.reshape(-1, 1).astype("float32")`.',
        ),
        Sign("Expected all entries in the {loss|metrics} {list|dict} …outputs", LIKELY),
        Sign("labels and predictions must have the same shape", LIKELY, generic=True),
        *(
            Sign(template, STRONG, _says_two, in_scoring, generic=True, advice=advice.for_two_shapes)
            for template in (*TWO_SHAPES, *JAX_SHAPES)
        ),
        *(Sign(template, STRONG, when=in_scoring, generic=True) for template in (*NO_SHAPES, TORCH_SIZES)),
        Sign(
            "Shapes {a:shape} and {b:shape} are incompatible",
            STRONG,
            _says_two,
            _look_like_batches,
            advice=advice.for_two_shapes,
            gives_way=True,
        ),
        Sign("Input to reshape is a tensor with", STRONG, when=in_scoring),
        Sign(
            NO_SHAPES[2],
            STRONG,
            "The labels are {n} wide, but the loss or a metric wants one class id each",
            advice="Use the loss and the metrics for one-hot labels, without `sparse_` in their names.",
            gives_way=True,
        ),
        *(Sign(template, HUNCH) for template in (*TWO_SHAPES, *NO_SHAPES)),
        *(Sign(template, HUNCH, generic=True) for template in (*JAX_SHAPES, TORCH_SIZES, "Target 1 is out of bounds")),
        Sign(
            "{You are passing a target array of shape|A target array with shape|expects targets to be binary matrices}",
            advice=advice.SPARSE_LOSS,
        ),
        Sign(
            "{Shape mismatch: The shape of labels|target and output must have the same|Error when computing loss for}",
            STRONG,
            gives_way=True,
        ),
        Sign("Mismatched label shape"),
        Sign(
            "{First dimension of predictions|targets must be 1-dimensional}",
            STRONG,
            "A top-k metric wants one class id for each row",
            gives_way=True,
        ),
        Sign(
            "{y_pred must have rank 2 when|When class_id is provided, y_pred must be}",
            STRONG,
            "The metric wants one column for each class",
        ),
        Sign("{Targets y_true|Logits y_pred} are expected to be a tensor of shape"),
        Sign(
            "Not enough time for target transition sequence",
            STRONG,
            "A CTC label is longer than the model's output has steps",
            advice="Give the model more time steps than the longest label has, with wider inputs or less pooling.",
        ),
        Sign(
            "{Found a sample_weight array|weights can not be broadcast to values}",
            LIKELY,
            "The sample weights do not suit the labels' shape",
        ),
        Sign(
            "expected {name} to have … but got array with shape",
            LIKELY,
            when=lambda match: "input" not in match["name"],
        ),
        Sign(
            "Condition x == y did not hold…SparseSoftmaxCrossEntropyWithLogits/Shape",
            STRONG,
            "A sparse loss wants one class id for each row of the output",
        ),
        Sign(
            "InvalidArgumentError: Graph execution error: Detected at node {scope}/softmax_cross_entropy_with_logits",
            LIKELY,
            when=lambda match: match.report.is_cut_off,
            gives_way=True,
        ),
    ],
    examine=examine_loss,
)
