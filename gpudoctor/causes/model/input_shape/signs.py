"""How TensorFlow and Keras say that an input has the wrong shape."""

from __future__ import annotations

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Match, Sign
from gpudoctor.causes.model.input_shape import advice
from gpudoctor.causes.model.shared.shape_signs import TWO_SHAPES, outside_scoring

_LAYER = "layer {layer} is incompatible with the layer: "
_AXES = "The input has the wrong number of axes for this layer or function"
_CHANNELS = "The input has another number of channels than the layer was built for"
_OPEN_AXIS = "A layer needs the size of one of its input's axes, which is unknown"
_SIGNATURE = "The arguments do not fit the signature that the function was traced or saved with"
_STATEFUL = "A stateful RNN needs every batch to have one fixed size"
_UNKNOWN = "The data reaches the model without a known shape"


def _says(match: Match) -> str:
    wanted, given = match.shape("wanted"), match.shape("given")
    if wanted[1:] and wanted[1:] in (given, given[1:] + given[:1]) and len(given) < len(wanted):
        return f"The data {given} has no batch axis: the model expects {wanted}"
    if len(given) == len(wanted) + 1 and given[2:] == wanted[1:]:
        return f"The data {given} has one axis too many, as if batched twice: the model expects {wanted}"
    return f"The model expects {wanted}, but the data has shape {given}"


def _says_rank(match: Match) -> str:
    layer = f'Layer "{match["layer"]}"' if "layer" in match else "A layer"
    full = match.report.find("Full shape received: {shape:shape}")
    shape = f", {full['shape']}" if full else ""
    return f"{layer} needs {match['wanted']} axes, counting the batch, but gets {match['given']}{shape}"


def _at_keras_layer(match: Match) -> bool:
    """A built layer's own op can only fail on data that differs from what it was built for."""
    return any(word in (match.report.node or "").lower() for word in ("dense", "flatten", "sequential"))


def _misfits(match: Match) -> bool:
    given, wanted = match.shape("given"), match.shape("wanted")
    return len(given) != len(wanted) or any(
        size not in (None, given_size) for given_size, size in zip(given, wanted, strict=True)
    )


SIGNS = [
    Sign("expected shape={wanted:shape}, found shape={given:shape}", PROOF, _says, advice=advice.for_shapes),
    Sign(
        "Expected shape {wanted:shape}, but input has incompatible shape {given:shape}",
        PROOF,
        _says,
        advice=advice.for_shapes,
    ),
    Sign(
        "Model was constructed with shape {wanted:shape} for input …incompatible shape {given:shape}",
        STRONG,
        _says,
        advice=advice.for_shapes,
    ),
    Sign(
        _LAYER + "expected axis {axis:int} of input shape to have value {size:int}…input with shape {given:shape}",
        PROOF,
        'Layer "{layer}" was built for {size} values on axis {axis}, but gets {given}',
        advice=advice.AS_IN_TRAINING,
    ),
    Sign(
        "expected axis {axis:int} of input shape to have value {size:int}",
        STRONG,
        "A layer was built for {size} values on axis {axis}, but gets another number",
        advice=advice.AS_IN_TRAINING,
    ),
    Sign(
        _LAYER + "{: |}expected {min_|max_|}ndim={wanted:int}, found ndim={given:int}",
        PROOF,
        _says_rank,
        advice=advice.for_rank,
    ),
    Sign("expected {min_|max_|}ndim={wanted:int}, found ndim={given:int}", STRONG, _says_rank, advice=advice.for_rank),
    Sign("Invalid input shape for input"),
    Sign(
        "Error when checking{ model|}{ input|}{ |}: expected {layer} to have {wanted:text}{,|} "
        "but got array with shape {given:shape}",
        PROOF,
        'The data has shape {given}, but the input "{layer}" needs it to have {wanted}',
        advice=advice.AS_IN_TRAINING,
    ),
    Sign("Error when checking {model |}input"),
    Sign(
        "expects {wanted:int} {named |}input{(s)|s|}…but it received {given:int} input tensors",
        PROOF,
        "The model's inputs number {wanted}, but the arrays that it was given number {given}",
        advice=advice.for_number_of_inputs,
    ),
    Sign("The truth value of an array with more than one element", HUNCH, generic=True),  # `predict(a, b)`
    Sign(
        "TimeDistributed Layer should be passed an input_shape with at least 3 dimensions",
        STRONG,
        "`TimeDistributed` needs a sequence, but gets one vector for each sample",
        advice="Set `return_sequences=True` on the recurrent layer before it.",
    ),
    Sign(
        "Missing data for input {name}",
        STRONG,
        'The data has no key for the input "{name}"',
        advice="Name the data's keys like the model's inputs: one must be `\"{name}\"`.",
    ),
    Sign("No data provided for {name} Need data for each key", STRONG),
    Sign("The structure of inputs doesnt match the expected structure", LIKELY),
    Sign(
        "Cannot feed value of shape {given:shape} for Tensor {name:text}, which has shape {wanted:shape}",
        STRONG,
        "The placeholder `{name}` has shape {wanted}, but is fed {given}",
        advice=advice.for_shapes,
    ),
    Sign(
        "Cannot set tensor: Dimension mismatch. Got {given:int} but expected {wanted:int}",
        STRONG,
        "The TensorFlow Lite model expects {wanted} where the input has {given}",
        advice=advice.AS_IN_TRAINING,
    ),
    Sign("Cannot set tensor: Dimension mismatch"),
    Sign(
        "input depth must be evenly divisible by filter depth: {given:int} vs {wanted:int}",
        STRONG,
        "The images have {given} channels, but the convolution was built for {wanted}",
        advice=advice.CHANNELS,
    ),
    Sign(
        "input and filter must have the same depth: {given:int} vs {wanted:int}",
        STRONG,
        "The images have {given} channels, but the convolution was built for {wanted}",
        advice=advice.CHANNELS,
    ),
    Sign(
        "Depth of input ({given:int}) is not a multiple of input depth of filter ({wanted:int})",
        STRONG,
        "The images have {given} channels, but the convolution was built for {wanted}",
        advice=advice.CHANNELS,
    ),
    Sign("Depth of input must be a multiple of depth of filter"),
    Sign(
        "{convolution |}input must be {rank=4|5}-dimensional",
        STRONG,
        "A convolution needs {rank} axes, counting the batch and the channels",
        advice=advice.RIGHT_AXES,
        gives_way=True,
    ),
    Sign(
        "Kernel shape must have the same length as input, but received …input of shape {given:shape}",
        STRONG,
        "The input {given} has the wrong number of axes for this convolution",
        advice=advice.RIGHT_AXES,
    ),
    Sign(
        "Input size must be at least {least}; {got|Received:} input_shape={given:shape}",
        STRONG,
        "This pretrained model needs images of at least {least}, but its input is {given}",
        advice="Resize the images to at least {least}, and pass that size as `input_shape`.",
    ),
    Sign(
        "The input must have 3 channels",
        STRONG,
        "The pretrained weights need images with 3 channels",
        generic=True,
        advice=advice.SAME_CHANNELS,
    ),
    Sign(
        "When setting include_top=True and loading imagenet weights, input_shape should be",
        advice="Pass `include_top=False`, or use the input shape that the message names.",
    ),
    Sign("input_shape must be a tuple of three integers"),
    Sign(
        "When passing a dataset to a Keras model, the arrays must be at least rank 1",
        STRONG,
        "The data has no batch axis",
        advice=advice.BATCH_AXIS,
    ),
    Sign(
        "If {a|an} RNN is stateful, {it needs to know its|the} batch size", STRONG, _STATEFUL, advice=advice.FIXED_BATCH
    ),
    Sign("Cannot take the length of shape with unknown rank", LIKELY, _UNKNOWN, advice=advice.SET_SHAPES),
    Sign("as_list() is not defined on an unknown TensorShape", LIKELY, _UNKNOWN, advice=advice.SET_SHAPES),
    Sign(
        "Matrix size-incompatible: In[0]: {a:shape}, In[1]: {b:shape}",
        STRONG,
        "A dense layer with weights {b} gets {a}: the data differs from what the model was built for",
        _at_keras_layer,
        advice=advice.AS_IN_TRAINING,
        gives_way=True,
    ),
    Sign(
        "is a tensor with {n:int} values, but the requested shape requires a multiple of {size:int}",
        STRONG,
        "`Flatten` was built for {size} values a sample, which the batch of {n} values does not fit",
        lambda match: "flatten" in (match.report.node or "").lower(),
        advice=advice.AS_IN_TRAINING,
    ),
    Sign("Only one input size may be -1, not both", POSSIBLE),
    # The labels went in with the inputs, so the loss got None.
    Sign("{NoneType object has no attribute shape|None values not supported}", HUNCH, generic=True),
    Sign("Matrix size-incompatible", HUNCH),
    Sign("Input to reshape is a tensor with", HUNCH),
    Sign("Negative dimension size caused by", HUNCH),
    Sign("Computed output size would be", HUNCH),
    *(Sign(template, HUNCH, when=outside_scoring) for template in TWO_SHAPES),
    Sign("{is incompatible with the layer|expected shape=(None|, found ndim=|, found shape=}", LIKELY),
    Sign("Error when checking{ model|}{ |}: {expected|the list of Numpy arrays}"),
    Sign("Cannot feed value of shape"),
    Sign("{Model was constructed with shape|called on an input with incompatible shape}", LIKELY),
    Sign("{expects|the model expects} … input{(s)|s|}, but it received"),
    Sign("{dictionary does not match the structure expected by the model|called with an invalid input structure}"),
    Sign("was passed incompatible inputs. For input"),
    Sign("input_length is …, but received input has shape"),
    Sign(
        "{incompatible with|does not match} input_signature",
        STRONG,
        _SIGNATURE,
        advice=advice.FIT_THE_SIGNATURE,
        gives_way=True,
    ),
    Sign(
        "Can not cast TensorSpec(",
        LIKELY,
        _SIGNATURE,
        advice=advice.FIT_THE_SIGNATURE,
    ),
    Sign(
        "is not compatible with the shape this function was traced with",
        STRONG,
        _SIGNATURE,
        advice=advice.FIT_THE_SIGNATURE,
    ),
    Sign(
        "{input depth must be evenly divisible by filter depth|input and filter must have the same depth"
        "|is not a multiple of input depth of filter|Input depth must be equal to filter depth"
        "|input channels does not match corresponding dimension of filter|channel count must be compatible with filters"
        "|feature_group_count = kernel input feature dimension}",
        STRONG,
        _CHANNELS,
        advice=advice.SAME_CHANNELS,
    ),
    Sign(
        "{Input images must have 3 channels, but received|Invalid channel size: expected}",
        STRONG,
        _CHANNELS,
        advice=advice.SAME_CHANNELS,
    ),
    Sign(
        "The input must have 3 channels; {got|Received}{:|} input_shape", STRONG, _CHANNELS, advice=advice.SAME_CHANNELS
    ),
    Sign("Last dimension of a grayscale image should be size 1", LIKELY, _CHANNELS, advice=advice.SAME_CHANNELS),
    Sign(
        "{Kernel shape must have the same length as input|Convolution arguments must have same number of dim}",
        STRONG,
        _AXES,
        advice=advice.RIGHT_AXES,
    ),
    Sign(
        "{Invalid images rank: expected|Expected image array to have rank 3|Input to .fit() should have rank 4}",
        STRONG,
        _AXES,
        advice=advice.RIGHT_AXES,
    ),
    Sign("Input data in NumpyArrayIterator should have rank 4", STRONG, _AXES, advice=advice.RIGHT_AXES),
    Sign(
        "Inputs {to DepthwiseConv2D |to DepthwiseConv |}should have rank … Received input",
        STRONG,
        _AXES,
        advice=advice.RIGHT_AXES,
    ),
    Sign(
        "image{s|} …must {have either 3 or 4 dimensions|be at least three-dimensional|be three-dimensional}",
        LIKELY,
        _AXES,
    ),
    Sign("{tensor_in must be 4-dimensional|Input tensor must be of rank 3, 4 or 5}", LIKELY, _AXES),
    Sign("When using TextVectorization to tokenize strings, the {input rank|innermost}", STRONG, _AXES),
    Sign("Input size must be at least …input_shape"),
    Sign(
        "{images contains no shape|Cannot iterate over a shape with unknown rank}",
        LIKELY,
        _UNKNOWN,
        advice=advice.SET_SHAPES,
    ),
    Sign(
        "{its rank is undefined, but the layer|Input has undefined rank|Rank of convolution must be known}",
        STRONG,
        _UNKNOWN,
        advice=advice.SET_SHAPES,
    ),
    Sign(
        "dimension of {the input|input_shape|input shape}… {should|must} be defined",
        STRONG,
        _OPEN_AXIS,
        advice=advice.SIZE_THE_AXIS,
    ),
    Sign(
        "The shape of the input to Flatten is not fully defined",
        STRONG,
        _OPEN_AXIS,
        advice=advice.SIZE_THE_AXIS,
    ),
    Sign(
        "{input tensor should have a defined dimension|Input has undefined axis dimension}",
        STRONG,
        _OPEN_AXIS,
        advice=advice.SIZE_THE_AXIS,
    ),
    Sign(
        "Shapes used to initialize variables must be fully-defined",
        LIKELY,
        _OPEN_AXIS,
        advice=advice.SIZE_THE_AXIS,
    ),
    Sign(
        "Cannot unroll a RNN if the time dimension is undefined",
        STRONG,
        _OPEN_AXIS,
        advice=advice.SIZE_THE_AXIS,
    ),
    Sign(
        "{In a stateful network, you should only pass|When using stateful=True in a RNN, the batch size}",
        STRONG,
        _STATEFUL,
        advice=advice.FIXED_BATCH,
    ),
    Sign("{Invalid input_h shape|Specified a list with shape}", LIKELY, _STATEFUL, advice=advice.FIXED_BATCH),
    Sign(
        "initial_state was passed that is not compatible with cell.state_size",
        LIKELY,
        "The initial state does not have the size of the RNN's state",
    ),
    Sign("Input …is incompatible with {the |}layer"),
    Sign("Input … of layer … is incompatible", LIKELY),
    Sign(
        "{incompatible with input_signature|function to call loaded from the SavedModel}"
        "…shape={given:shape}…TensorSpec(shape={wanted:shape}",
        STRONG,
        _says,
        _misfits,
        advice=advice.for_shapes,
    ),
    Sign(
        "expected {name} to have … but got array with shape",
        STRONG,
        when=lambda match: "input" in match["name"],
        gives_way=True,
    ),
    Sign(
        "{conv implementation|op currently} does not support grouped convolutions",
        LIKELY,
        _CHANNELS,
        advice=advice.SAME_CHANNELS,
    ),
    Sign("Could not compute output {Keras|}Tensor", LIKELY, "The model is given fewer inputs than it has"),
    Sign(
        "Unbatching a {tensor|dataset} is only supported for rank >= 1",
        LIKELY,
        "An array of the data has no batch axis",
        advice=advice.BATCH_AXIS,
    ),
    Sign(
        "input channels={given:int}, kernel input channels={wanted:int}",
        STRONG,
        "A convolution takes {wanted} channels, but is given {given}",
        advice=advice.CHANNELS,
    ),
]
