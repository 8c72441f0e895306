"""The data's shape is not what the model or a layer expects."""

from gpudoctor.causes.cause import Cause
from gpudoctor.causes.model.input_shape.examine import examine_input
from gpudoctor.causes.model.input_shape.signs import SIGNS

CAUSE = Cause(
    id="model.input-shape",
    summary="The data's shape is not what the model or a layer expects",
    explanation="A model's input shape describes one sample. The data has one more axis in front, for the batch, "
    "and its other sizes must match.",
    check="Compare the shape of one batch with `model.input_shape`.",
    remedies=[
        "Take the input shape from the data, as in `Input(X.shape[1:])`, and build the model again.",
        "Give one sample a batch axis with `x[None]`, and batch a `tf.data` pipeline exactly once.",
        "Prepare test data just like the training data: the same columns, image size, channels and padding.",
        "A recurrent layer that feeds another needs `return_sequences=True`.",
    ],
    signs=SIGNS,
    examine=examine_input,
)
