"""Errors that resemble ours, but are not."""

import pytest
from gpu_errors import cause_of
from wordings import PACKAGES, importing, in_script, under

NOT_OURS = [
    "AttributeError: 'Tensor' object has no attribute 'astype'",
    "AttributeError: 'list' object has no attribute 'shape'",
    "AttributeError: 'DataFrame' object has no attribute 'append'",
    "TypeError: fit() missing 1 required positional argument: 'y'",
    "TypeError: fit() got an unexpected keyword argument 'epochs'",
    "TypeError: Linear.__init__() missing 1 required positional argument: 'out_features'",
    "TypeError: Conv2d.__init__() takes 4 positional arguments but 5 were given",
    "TypeError: 'module' object is not callable",
    "TypeError: Object of type float32 is not JSON serializable",
    "ValueError: axis must be one of 0 or 1",
    "ValueError: Invalid value for argument order",
    "NotFittedError: This SVC instance is not fitted yet. Call 'fit' with appropriate arguments",
    "ModuleNotFoundError: No module named 'kerasplotlib'",
    "ImportError: /env/torch/lib/libtorch.so: undefined symbol: _ZN3c104cuda",
    "ImportError: cannot import name 'Self' from 'typing_extensions'",
    "OSError: [WinError 1455] The paging file is too small for this operation to complete.",
    "ERROR: Could not find a version that satisfies the requirement tensorflow (from versions: none)",
    "RecursionError: maximum recursion depth exceeded",
    importing("pandas", "ModuleNotFoundError: No module named 'numpy.core'"),
    under(f"{PACKAGES}/sklearn/base.py", "ValueError: `k` must be positive. Received: k=0"),
    in_script("TypeError: scale() missing 1 required positional argument: 'by'", "scale(tf.ones(2))"),
    "ValueError: operands could not be broadcast together with shapes (3,) (4,)",
    "ValueError: cannot reshape array of size 12 into shape (5,2)",
    "ValueError: Shape of passed values is (3, 2), indices imply (3, 4)",
    "ValueError: Incompatible shapes for broadcasting: shapes=[(3,), (4,)]",
    "TypeError: mul got incompatible shapes for broadcasting: (3,), (4,).",
    "RuntimeError: mat1 and mat2 shapes cannot be multiplied (4x3 and 5x2)",
    "RuntimeError: Sizes of tensors must match except in dimension 1. Expected size 4 but got size 6",
    "IndexError: Dimension out of range (expected to be in range of [-1, 0], but got 1)",
    "KeyError: 'encoder.weight not found in checkpoint'",
    "FileNotFoundError: [Errno 2] No such file or directory: 'train.csv'",
    "OSError: Unable to open file (unable to open file: name = 'cells.h5', errno = 2, error message = 'No such",
    "DecodeError: Error parsing message with type 'onnx.ModelProto'",
    "Epoch 3: 100%| 40/40 [00:01<00:00, 31.2it/s, loss: nan]",
    "40/40 [==============================] - 1s 9ms/step - loss: 0.4100 - accuracy: 0.8000",
]
NO_KNOWN_CAUSE = [
    "W source.cc:1] Could not load dynamic library 'libcudart.so.11.0'; dlerror: "
    "libcudart.so.11.0: cannot open shared object file\n"
    "Traceback (most recent call last):\n"
    '  File "run.py", line 8, in <module>\n'
    "    go()\n"
    "zipfile.BadZipFile: File is not a zip file",
    "I source.cc:1] This TensorFlow binary is optimized to use available CPU instructions\n"
    "Traceback (most recent call last):\n"
    '  File "run.py", line 8, in <module>\n'
    "    go()\n"
    "ImportError: DLL load failed while importing cv2: The specified module could not be found.",
    "F source.cc:1] Attempting to fetch value instead of handling error Invalid argument: device "
    "CUDA:0 not supported by XLA service",
    "I source.cc:1] Created TensorFlow device (/job:localhost/replica:0/task:0/device:GPU:0 with "
    "0 MB memory) -> physical PluggableDevice (device: 0, name: METAL, pci bus id: <undefined>)",
    "ValueError: y_true and y_pred have different number of output (3!=1)",
]


@pytest.mark.parametrize("text", NOT_OURS)
def test_they_get_no_diagnosis(text):
    assert cause_of(text) is None


@pytest.mark.parametrize("text", NO_KNOWN_CAUSE)
def test_no_cause_is_named(text):
    assert cause_of(text) in (None, "unknown")
