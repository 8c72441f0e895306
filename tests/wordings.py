"""Error texts composed from the formats of TensorFlow and Keras, and the ways in which people quote them."""

import re

from gpu_errors import cause_of

PACKAGES = "/usr/lib/python3.11/site-packages"
KERAS_FRAME = """Traceback (most recent call last):
  File "/env/site-packages/keras/src/utils/traceback_utils.py", line 122, in error_handler
    raise e.with_traceback(filtered_tb) from None
"""
SIGNATURE = (
    "ValueError: Python inputs incompatible with input_signature:\n"
    '  inputs: (\n    Tensor("x:0", shape={}, dtype={}))\n'
    "  input_signature: (\n    TensorSpec(shape=(None, 6), dtype=tf.float32, name=None))"
)
SAVED = (
    "ValueError: Could not find matching concrete function to call loaded from the SavedModel. Got:\n"
    "  Positional arguments (1 total):\n    * <tf.Tensor 'x:0' shape={} dtype={}>\n  Keyword arguments: {{}}\n\n"
    " Expected these arguments to match one of the following 1 option(s):\n\nOption 1:\n"
    "  Positional arguments (1 total):\n    * TensorSpec(shape=(None, 6), dtype=tf.float32, name='x')"
)
# Here a number decides.
NEEDS_NUMBERS = ("Shapes (", "errno", "Found 0", "must have 3", "3 or 4", "SavedModel")


def under(file, error, source="run()", function="run"):
    return f'Traceback (most recent call last):\n  File "{file}", line 7, in {function}\n    {source}\n{error}'


def in_keras(error, function="run"):
    return under(f"{PACKAGES}/keras/src/layers/layer.py", error, function=function)


def importing(package, error, source="import something"):
    return under(f"{PACKAGES}/{package}/blocks.py", error, source, "<module>")


def in_script(error, source):
    return under("train.py", error, source, "<module>")


def assert_named_however_quoted(text, cause):
    """Alone, under a frame of Keras, and with its numbers blanked out."""
    assert cause_of(text) == cause
    if "Error: " in text and "Shapes (16" not in text and "None values" not in text:  # these go by their frames
        assert cause_of(KERAS_FRAME + text) == cause
    if not any(word in text for word in NEEDS_NUMBERS):
        assert cause_of(re.sub(r"\b\d+\b", "XXX", text)) == cause
