"""What to do when Python meets a symbolic tensor."""

KERAS_OPS = (
    "Apply layers or `keras.ops` functions to a Keras input. Put other code in the `call` of a `keras.layers.Layer`."
)
NO_NUMPY = (
    "Use TensorFlow's ops there, without `.numpy()` or NumPy. If it needs Python, wrap it in "
    "`tf.py_function`, or compile with `run_eagerly=True`."
)
CONDITION = (
    "Use `tf.where` or `tf.cond` in place of `if`, and `tf.logical_and` in place of `and`. Pass flags as "
    "Python booleans."
)
LOOP = "Loop over a Python `range`, or use `tf.unstack` or `tf.map_fn`. A comprehension cannot loop over a tensor."
RUN_TIME_SIZE = "Write `tf.shape(x)[0]` in place of `x.shape[0]` or `len(x)`, and likewise for other axes."
MAKE_ONCE = (
    "Make layers, variables and optimizers once, in `__init__` or outside the function. For each new "
    "model or optimizer, make a new `tf.function`."
)
RETURN_IT = (
    "Return the tensor from the function, or assign it to a `tf.Variable`. Do not keep it in a list or an attribute."
)
HASH = "Use `tensor.ref()` as the key."
SET_FIRST = "Give that name a tensor of the right shape and dtype before the `if` or loop."
PY_FUNCTION = (
    "Use TensorFlow's ops there, such as `tf.strings` and `tf.io.read_file`, or wrap the Python in `tf.py_function`."
)
