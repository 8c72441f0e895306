"""Shapes disagree inside an op."""

from gpudoctor.causes.cause import Cause
from gpudoctor.causes.model.op_shape.examine import examine_op
from gpudoctor.causes.model.op_shape.signs import SIGNS

CAUSE = Cause(
    id="model.op-shape",
    summary="The shapes of an op's operands disagree",
    explanation=(
        "Element-wise ops need sizes that are equal or 1, a matrix product needs equal inner sizes, "
        "and a reshape must keep the number of values."
    ),
    check="Print the shape of each operand just before the failing line.",
    remedies=[
        "Take sizes from the tensors, as in `tf.shape(x)[0]`, and not from constants: the last batch is often short.",
        "To change an image's size, use `tf.image.resize`: `reshape` only rearranges the values.",
        'If feature maps shrink to nothing, use `padding="same"`, fewer pooling layers or larger images.',
        "Before a skip connection, bring both branches to the same size and number of channels.",
    ],
    signs=SIGNS,
    examine=examine_op,
)
