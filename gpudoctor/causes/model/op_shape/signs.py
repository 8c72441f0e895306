"""How Keras and its back ends say that an op's operands disagree in shape."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.causes.cause import HUNCH, LIKELY, STRONG, Match, Sign
from gpudoctor.causes.model.shared.shape_signs import (
    JAX_SHAPES,
    NO_SHAPES,
    TORCH_SIZES,
    TWO_SHAPES,
    about_weights,
    outside_scoring,
)

_SHRUNK = "Convolutions and pooling have shrunk the input"
_JOIN = "Tensors that are joined or merged differ in shape"
_RANK = "An operand has another number of axes than the op needs"
_SAME_SIZE = (
    'Bring both branches to one size: use `padding="same"`, and inputs whose sides are a multiple of the '
    "total stride, such as 32."
)
_KEEP_LARGER = (
    'Use `padding="same"`, fewer pooling layers or larger inputs. Check too that the channels are the last axis.'
)
_KEEP_THE_VALUES = "Make the target shape hold as many values as the tensor, with -1 for the batch."
_RESHAPE = f"{_KEEP_THE_VALUES} To change an image's size, use `tf.image.resize`."
_INNER_SIZES = (
    "Make the last size of the left operand equal the first of the right: transpose one, or resize the weights."
)
_AS_A_MATRIX = "Add an axis to the vector with `v[:, None]`, or use `tf.linalg.matvec`."


def _says(match: Match) -> str:
    a, b = match.shape("a"), match.shape("b")
    op = f"`{match.report.op}`" if match.report.op else "An op"
    only_batches_differ = len(a) == len(b) > 1 and a[1:] == b[1:] and a[0] != b[0]
    return f"{op} cannot combine {a} with {b}" + (": the batch sizes differ" if only_batches_differ else "")


def _advises(match: Match) -> str:
    a, b = match.shape("a"), match.shape("b")
    if len(a) != len(b) or len(a) < 2:
        return ""
    if a[1:] == b[1:]:
        return "Take the batch size from the tensor, with `tf.shape(x)[0]`, or batch with `drop_remainder=True`."
    if len(a) == 4 and a[1:3] != b[1:3]:
        return _SAME_SIZE
    if len(a) >= 3 and a[:-1] == b[:-1]:
        return "Give both branches the same last axis, as with a 1x1 convolution or a `Dense` on one of them."
    return ""


def _advises_for_keras(match: Match) -> str:
    return _advises(match).replace("`tf.shape(", "`keras.ops.shape(")


def _in_an_op(match: Match) -> bool:
    return outside_scoring(match) and not about_weights(match)


_NO_MATRIX = "An operand of a matrix product has fewer than 2 axes"
# Wordings that need no field, by their headline.
_PLAIN = {
    "A reshape would change the number of values": [
        "{Cannot reshape a tensor with|Dimension size must be evenly divisible by}",
        "{Reshape operation has mismatched element counts|reshape cannot infer the missing input size}",
        "Eager execution of tf.constant with unsupported shape",
    ],
    "A matrix product needs equal inner sizes": ["{In[0] mismatch In[1] shape|Cannot infer shape for dot operation}"],
    _JOIN: [
        "{Dimensions of inputs should match|Ranks of all input tensors should match}",
        "{Cannot concatenate arrays that differ in dim|Shapes of all inputs must match}",
        "{Can not merge tensors with different batch|Inputs have incompatible shapes}",
    ],
    _RANK: [
        "ValueError: Shape … must have rank",
        "Tensor … must have rank … Received rank",
        "{Expected multiples argument to be a vector|Input tensor must be at least 2D}",
        "{Tried to expand dim index|Tried to squeeze dim index|Cant concatenate scalars}",
        "Expected {concatenating dimensions|dimension} in the range [",
        "first dimension of paddings must be the rank of inputs",
    ],
    "A slice reaches past the end of its tensor": ["Expected {size|begin}[…] in ["],
    "The sizes of a split do not add up to the axis": ["Determined shape must either match input"],
    "`top_k` asks for more values than the last axis holds": [
        "{input must have at least k columns|input must have last dimension >= k}"
    ],
    "An axis of size 0 is reduced": ["Reduction axis … is empty in shape"],
    "The crop is larger than the input": [
        "{cropping parameter of Cropping|Values in cropping argument should be smaller}"
    ],
    "The updates of a scatter do not fit its indices and its target": [
        "{Inner dimensions of output shape must match|Must have updates.shape = indices.shape}"
    ],
    "A tensor changes its shape from one step of a loop to the next": [
        "{TensorArray has inconsistent shapes|Tried to set a tensor with incompatible shape}"
    ],
    "An update does not have the shape of its variable": [
        "{var and grad do not have the same shape|Cannot update variable with shape}"
    ],
    "An op is given shapes that do not fit together": [
        "In[0] and In[1] {must have compatible batch dimensions|has different ndims|ndims must be}",
        "{Incompatible shapes during merge|Incompatible shapes between op input and calculated}",
        "{Cannot broadcast shape, the failure dim|Invalid broadcasting dimensions}",
    ],
    "The operands of `einsum` disagree on an axis": ["Expected dimension … at axis … of the input shaped"],
    "The `output_shape` of a transposed convolution has another batch size than its input": [
        "input and out_backprop must have the same batch size"
    ],
    "`unstack` needs the size of an axis that is unknown": ["Cannot infer {argument |}num from shape"],
}

_ON_OTHER_BACK_ENDS = [
    *(Sign(template, STRONG, _says, _in_an_op, advice=_advises_for_keras, gives_way=True) for template in JAX_SHAPES),
    Sign(TORCH_SIZES, STRONG, "An op cannot combine the sizes {m} and {n} on axis {axis}", _in_an_op, gives_way=True),
    *(Sign(template, HUNCH) for template in (*JAX_SHAPES, TORCH_SIZES)),
    Sign(
        "dot_general requires contracting dimensions to have the same shape, got ({m:int},) and ({n:int},)",
        STRONG,
        "A matrix product needs equal inner sizes, but gets {m} and {n}",
        advice=_INNER_SIZES,
        gives_way=True,
    ),
    Sign(
        "mat1 and mat2 shapes cannot be multiplied ({left} and {right})",
        STRONG,
        "A matrix product of {left} and {right} needs equal inner sizes",
        advice=_INNER_SIZES,
        gives_way=True,
    ),
    Sign("concatenating along dimension {joined:int} for shapes {a:shape}, {b:shape}", STRONG, _says, advice=_advises),
    Sign(
        "Sizes of tensors must match except in dimension {joined:int}. Expected size {m:int} but got size {n:int}",
        STRONG,
        "Tensors that are joined along axis {joined} have the sizes {m} and {n} on another",
    ),
    *(
        Sign(
            template,
            STRONG,
            "A tensor of {n} values cannot be reshaped to {target}",
            advice=_KEEP_THE_VALUES,
            gives_way=True,
        )
        for template in (
            "cannot reshape array of shape {source:shape} (size {n:int}) into shape {target:shape}",
            "shape {target:shape} is invalid for input of size {n:int}",
        )
    ),
]

SIGNS = [
    *(replace(sign, generic=True) for sign in _ON_OTHER_BACK_ENDS),
    *(Sign(template, STRONG, _says, _in_an_op, advice=_advises, gives_way=True) for template in TWO_SHAPES),
    *(Sign(template, LIKELY, when=_in_an_op) for template in NO_SHAPES),
    *(Sign(template, HUNCH) for template in (*TWO_SHAPES, *NO_SHAPES)),
    Sign(
        "Matrix size-incompatible: In[0]: {a:shape}, In[1]: {b:shape}",
        STRONG,
        "A matrix product of {a} and {b} needs equal inner sizes",
        advice=_INNER_SIZES,
        gives_way=True,
    ),
    Sign("Matrix size-incompatible", LIKELY, advice=_INNER_SIZES),
    Sign(
        "In[0] mismatch In[1] shape: …{a:shape} {b:shape}",
        STRONG,
        "A matrix product of {a} and {b} needs equal inner sizes",
        advice=_INNER_SIZES,
        gives_way=True,
    ),
    Sign(
        "In[0] and In[1] {must have compatible batch dimensions|has different ndims}: {a:shape} vs. {b:shape}",
        STRONG,
        _says,
        advice=_advises,
        gives_way=True,
    ),
    Sign(
        "In[{0|1}] {is not a matrix|ndims must be >= 2}",
        STRONG,
        _NO_MATRIX,
        advice=_AS_A_MATRIX,
        gives_way=True,
    ),
    Sign(
        "passed to tf.linalg.matmul must be at least rank 2",
        STRONG,
        _NO_MATRIX,
        advice=_AS_A_MATRIX,
        gives_way=True,
    ),
    Sign("Inner dimensions …must be equal, …x1.shape={a:shape} and x2.shape={b:shape}", STRONG, _says, advice=_advises),
    Sign("of inputs should match: shape[0] = {a:shape} vs. shape[{i:int}] = {b:shape}", STRONG, _says, advice=_advises),
    Sign(
        "Ranks of all input tensors should match: shape[0] = {a:shape} vs. shape[{i:int}] = {b:shape}",
        STRONG,
        _says,
        advice=_advises,
    ),
    Sign(
        "in both shapes must be equal: shape[0] = {a:shape} vs. shape[{i:int}] = {b:shape}",
        STRONG,
        _says,
        advice=_advises,
    ),
    Sign(
        "in both shapes must be equal, but are {m:int} and {n:int}",
        STRONG,
        "Two tensors that must agree have the sizes {m} and {n}",
        _in_an_op,
        gives_way=True,
    ),
    Sign(
        "Shapes of all inputs must match: values[0].shape = {a:shape} != values[{i:int}].shape = {b:shape}",
        STRONG,
        _says,
        advice=_advises,
        gives_way=True,
    ),
    Sign(
        "Concatenate layer requires inputs with matching shapes…[{a:shape}, {b:shape}",
        STRONG,
        "`Concatenate` cannot join {a} with {b}",
        advice=_SAME_SIZE,
    ),
    Sign("Concatenate layer requires inputs with", advice=_SAME_SIZE),
    Sign(
        "Inputs have incompatible shapes. Received shapes {a:shape} and {b:shape}",
        STRONG,
        "A merge layer cannot combine {a} with {b}",
        advice=_SAME_SIZE,
    ),
    Sign(
        "Operands could not be broadcast together with shapes {a:shape} {b:shape}",
        STRONG,
        _says,
        lambda match: match.report.ran_through("merg"),
        generic=True,
        advice=_advises,
        gives_way=True,
    ),
    Sign("Cannot broadcast shape, …Input shapes are: {a:shape} and {b:shape}", STRONG, _says, advice=_advises),
    Sign("Cannot merge tensors with different batch sizes"),
    Sign("Cannot do batch_dot on inputs with"),
    Sign(
        "Incompatible input shapes: axis values {m:int} …!= {n:int}",
        STRONG,
        "`Dot` needs equal sizes, but gets {m} and {n}",
    ),
    Sign(
        "Input to reshape is a tensor with {n:int} values, but the requested shape has {wanted:int}",
        STRONG,
        "A tensor of {n} values cannot be reshaped to {wanted} values",
        advice=_RESHAPE,
        gives_way=True,
    ),
    Sign(
        "is a tensor with {n:int} values, but the requested shape requires a multiple of {row:int}",
        STRONG,
        "A tensor of {n} values cannot be reshaped to rows of {row}",
        advice=_RESHAPE,
        gives_way=True,
    ),
    Sign("{Input to reshape is a tensor with|values, but the requested shape}", LIKELY, advice=_RESHAPE),
    Sign(
        "Cannot reshape a tensor with {n:int} elements to shape {target:shape} ({wanted:int} elements)",
        STRONG,
        "A tensor of {n} values cannot be reshaped to {target}, which holds {wanted}",
        advice=_RESHAPE,
        gives_way=True,
    ),
    Sign(
        "Dimension size must be evenly divisible by {row:int} but is {n:int}",
        STRONG,
        "{n} values cannot be divided evenly by {row}",
        gives_way=True,
    ),
    Sign(
        "total size of {the tensor|new array} must be unchanged…input_shape = {given:shape}, "
        "{target|output|new}{_|}shape = {target:shape}",
        STRONG,
        "`Reshape` cannot turn {given} into {target}: the number of values differs",
        advice=_RESHAPE,
    ),
    Sign("total size of {the tensor|new array} must be unchanged", LIKELY, generic=True, advice=_RESHAPE),
    Sign(
        "Negative dimension size caused by subtracting {window:int} from {size:int}",
        STRONG,
        _SHRUNK + " to {size}, less than the window of {window}",
        advice=_KEEP_LARGER,
    ),
    Sign(
        "Computed output size would be {zero or |}negative…inputs{.| }shape={given:shape}",
        STRONG,
        _SHRUNK + " to {given}, less than the next window",
        advice=_KEEP_LARGER,
    ),
    Sign(
        "Computed output size would be {zero or |}negative",
        STRONG,
        _SHRUNK + " to less than the next window",
        advice=_KEEP_LARGER,
    ),
    Sign(
        "One of the dimensions in the output is <= 0 due to downsampling",
        STRONG,
        _SHRUNK + " to less than the next window",
        advice=_KEEP_LARGER,
    ),
    Sign(
        "Shape must be {at least |at most |}rank {wanted_rank:int} but is rank {rank:int}",
        LIKELY,
        "An op needs {wanted_rank} axes, but its operand has {rank}",
    ),
    Sign(
        "Shapes must be equal rank, but are {m:int} and {n:int}",
        LIKELY,
        "Tensors with {m} and {n} axes cannot be combined",
    ),
    Sign(
        "transpose expects a vector of size {rank:int}. But input(1) is a vector of size {n:int}",
        LIKELY,
        "A tensor with {rank} axes is transposed as if it had {n}",
    ),
    Sign(
        "Invalid reduction dimension {(|}{axis:int} for input with {rank:int} dim",
        LIKELY,
        "Axis {axis} is reduced in a tensor with {rank} axes",
    ),
    Sign(
        "Index out of range using input dim {axis:int}; input has only {rank:int} dims",
        LIKELY,
        "A tensor with {rank} axes is indexed on axis {axis}",
    ),
    Sign("Must provide as many biases as the {last|channel} dimension", STRONG, gives_way=True),
    Sign("Number of ways to split should evenly divide the split dimension", STRONG, gives_way=True),
    Sign(
        "Unable to broadcast tensor of shape {a:shape} to tensor of shape {b:shape}",
        STRONG,
        _says,
        advice=_advises,
        gives_way=True,
    ),
    Sign(
        "Conv2D{Custom|Slow|}BackpropInput: Size of out_backprop doesnt match computed",
        STRONG,
        "The `output_shape` of a transposed convolution does not follow from its input and strides",
        gives_way=True,
    ),
    Sign(
        "Shape of tensor …{a:shape} is not compatible with expected shape {b:shape}",
        LIKELY,
        "A tensor has shape {a} where {b} is required",
    ),
    Sign("target.shape=", HUNCH),
    Sign("logits and labels must", HUNCH),
    Sign("Negative dimension size caused by", STRONG, _SHRUNK + " to less than the next window", advice=_KEEP_LARGER),
    Sign("concat mode can only merge layers with matching", STRONG, _JOIN, advice=_SAME_SIZE),
    Sign("Only layers of same output shape can be merged", STRONG, _JOIN, advice=_SAME_SIZE),
    Sign("in both shapes must be equal", LIKELY, when=_in_an_op),
    Sign("Inputs to operation … must have the same size and shape", LIKELY, when=_in_an_op),
    # NumPy says "operands" in lower case.
    Sign(
        "Operands could not be broadcast together with shapes",
        LIKELY,
        _JOIN,
        lambda match: match.text.startswith("O"),
        advice=_SAME_SIZE,
    ),
    Sign(
        "{Dimension incompatibility|Incompatible input shapes: axis values}",
        LIKELY,
        "`Dot` needs equal sizes",
        generic=True,
    ),
    Sign(
        "{All dimensions of value and key, except|The last dimension of query_shape and value_shape}",
        STRONG,
        "The query, key and value of an attention layer do not agree",
    ),
    Sign(
        "{Shape must be|Shapes must be equal} {at least |at most |}rank… but {is rank|are}",
        LIKELY,
        _RANK,
        gives_way=True,
    ),
    Sign("Dimension must be … but is … for", LIKELY, _RANK, generic=True),
    Sign(
        "{transpose expects a vector of size|Invalid reduction dimension|Index out of range using input dim}",
        LIKELY,
        _RANK,
        gives_way=True,
    ),
    Sign("Shape of tensor … is not compatible with expected shape", LIKELY, gives_way=True),
    *(Sign(template, LIKELY, says) for says, templates in _PLAIN.items() for template in templates),
    Sign(
        "condition {condition:shape}, then {then:shape}, and else {otherwise:shape} must be broadcastable",
        LIKELY,
        "`tf.where` cannot broadcast {condition}, {then} and {otherwise}",
    ),
    Sign(
        "Need value.shape >= size, got ] {given:shape} {wanted:shape}",
        LIKELY,
        "A crop of {wanted} is taken from a tensor of shape {given}",
    ),
    Sign(
        "Paddings must be non-negative: {before:int} {after:int}",
        LIKELY,
        "A tensor is larger than the size that it is padded to (padding {before} and {after})",
        gives_way=True,
    ),
    Sign(
        "]={size:int} is not divisible by block_shape[{axis:int}]={block:int}",
        LIKELY,
        "A size of {size} does not divide into blocks of {block}",
    ),
    Sign(
        "data.shape = {data:shape} does not start with segment_ids.shape = {ids:shape}",
        LIKELY,
        "The data has shape {data}, but its segment ids have {ids}",
    ),
    Sign(
        "because inner dimension does not match: {left:int} vs. {right:int}",
        LIKELY,
        "A sparse matrix product meets inner sizes {left} and {right}",
    ),
]
