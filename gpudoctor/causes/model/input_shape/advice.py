"""What to change, given the shape that the model expects and the one that it gets."""

from __future__ import annotations

import re

from gpudoctor.causes.cause import Match

BATCH_AXIS = "Add a batch axis: `x[None]` for one sample, or `.batch(32)` for a `tf.data` pipeline."

AS_IN_TRAINING = (
    "Prepare the data as for training, with the same image size, columns and padding. If the data is "
    "right, build the model again with `keras.Input(x.shape[1:])`."
)
CHANNELS = (
    "Load the images with {wanted} in the last axis (`color_mode` or `channels`), or build the model for {given}."
)
SAME_CHANNELS = (
    "Give the images the channels that the model was built for, as with `tf.image.grayscale_to_rgb` or `color_mode`."
)
SET_SHAPES = (
    "After `tf.py_function` or `tf.numpy_function`, set each result's shape with `tf.ensure_shape(x, "
    "shape)`. Give `from_generator` an `output_signature`, and `decode_image` `expand_animations=False`."
)
FIXED_BATCH = (
    "Start the model with `keras.Input(batch_shape=…)`, and give it only batches of that size, with "
    "`drop_remainder=True`."
)
FIT_THE_SIGNATURE = "Pass tensors with the shapes and dtypes of the signature in the message, with a batch axis."
SIZE_THE_AXIS = "Give that axis a size in `keras.Input`, or use global pooling in place of `Flatten`."
RIGHT_AXES = (
    "Give images as (batch, height, width, channels): add a missing axis with `x[None]` or `x[..., "
    "None]`, batch only once, and leave the batch out of `keras.Input`."
)


def for_shapes(match: Match) -> str:
    wanted, given = match.shape("wanted"), match.shape("given")
    sample = wanted[1:]
    if len(given) < len(wanted):
        if sample[-1:] == (1,) and given[1:] == sample[:-1]:
            return "Add a last axis of size 1: `x[..., None]`."
        # `predict` cuts one sample into batches of 32, so its first size may be lost.
        return BATCH_AXIS if given[1:] == sample[1:] else f"Reshape the data so that each sample is {sample}."
    if len(given) > len(wanted):
        if given[2:] == sample:
            return "Remove the extra axis: batch the data only once, and do not wrap a batch in a list."
        return f"Reshape the data so that each sample is {sample}, or start the model with `keras.Input({given[1:]})`."
    if len(wanted) == 4 and wanted[-1] in (1, 3, 4):
        if given[-1] == wanted[-1]:
            return f"Resize the images to {sample[:2]}, with `tf.image.resize` or the loader's `image_size`."
        if given[1:3] == sample[:2]:
            return f"Load the images with {wanted[-1]} in the last axis: set `color_mode`, or `channels={wanted[-1]}`."
    return (
        f"Prepare the data as for training, so that each sample is {sample}. "
        f"If the data is right, start the model with `keras.Input({given[1:]})`."
    )


def for_rank(match: Match) -> str:
    wanted, given, layer = match.number("wanted"), match.number("given"), match.fields.get("layer", "")
    if (wanted, given) == (3, 2):
        return (
            "Set `return_sequences=True` on the recurrent layer before this one. If this is the first layer, give it "
            "(batch, steps, features), as with `x[..., None]`."
        )
    if given == wanted - 1:
        is_dense = layer.startswith("dense") or wanted == 2
        return "Add the missing axis: `x[None]` for one sample, or `x[..., None]` for one " + (
            "feature." if is_dense else "channel. Batch a `tf.data` pipeline."
        )
    if given == wanted + 1:
        return "Leave the number of samples out of the input shape: `keras.Input(x.shape[1:])`. Batch only once."
    return f"Give the layer {wanted} axes, counting the batch: remove any `Flatten` or pooling before it, or reshape."


def for_number_of_inputs(match: Match) -> list[str]:
    if not match.report.has("Inputs received: [<KerasTensor"):
        return [f"Pass exactly {match['wanted']} as `x`, in the order of `model.inputs`, and the labels apart as `y`."]
    # Symbolic tensors: the model is being built or loaded, so the data is not at fault.
    loading = (
        "If `load_model` raised this, build the model in code and call `load_weights` on the file, or upgrade Keras: "
        "early Keras 3 cannot reload a `Sequential` that holds another model."
    )
    building = "In your own model, pass the layer one tensor: pick an output, or join them with `Concatenate`."
    shapes = set(re.findall(r"<KerasTensor shape=(\([^)]*\))", match.report.text))
    is_doubled = match.number("given") == 2 and len(shapes) == 1
    return [loading, building] if is_doubled or match.report.ran_through("saving", "from_config") else [building]
