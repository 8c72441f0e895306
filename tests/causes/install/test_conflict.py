from importlib.metadata import version

import fake_stack
import pytest
from gpu_errors import assert_explained, cause_of, error
from wordings import importing, in_keras

import gpudoctor

CAUSE = "install.conflict"


def while_importing(package, last_line):
    return f'  File "/a/site-packages/{package}/__init__.py", line 9, in <module>\n    import _core\n{last_line}'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            while_importing("tensorflow", "AttributeError: `np.complex_` was removed in the NumPy 2.0 release."),
            "too new",
        ),
        (
            while_importing("tensorflow", "ImportError: DLL load failed while importing _pywrap_tensorflow_internal"),
            "Visual C++",
        ),
        (
            while_importing("tensorflow", "ImportError: libstdc++.so.6: version `GLIBCXX_3.4.29' not found"),
            "`GLIBCXX_3.4.29`",
        ),
        (
            while_importing("tensorflow", "ImportError: cannot import name 'builder' from 'google.protobuf.internal'"),
            "older than",
        ),
        (
            while_importing("tensorflow_addons", "ModuleNotFoundError: No module named 'keras.src.engine'"),
            "`tensorflow_addons`",
        ),
        (while_importing("tensorflow", "TypeError: something new"), "Importing `tensorflow` fails"),
        (
            error("/a/site-packages/tensorflow_text/_ops.so: undefined symbol: _ZN4absl", "NotFoundError"),
            "`tensorflow_text`",
        ),
        ("ModuleNotFoundError: No module named 'tensorflow'", "not installed"),
        ("NotImplementedError: Cannot convert a symbolic Tensor (lstm_1/strided_slice:0) to a numpy array.", "too new"),
        (
            "The TensorFlow library was compiled to use AVX2 instructions, but these aren't available on your machine.",
            "CPU",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        while_importing("cv2", "ImportError: DLL load failed: The specified module could not be found."),
        while_importing("pandas", "ImportError: numpy.core.multiarray failed to import"),
        while_importing("streamlit", "TypeError: Descriptors cannot be created directly."),
        "ModuleNotFoundError: No module named 'tensorflow.contrib'",
        error("Bad shape [[node a (defined at /a/site-packages/keras/layers/conv.py:23) ]]"),
        "The TensorFlow library wasn't compiled to use SSE instructions, but these are available on your machine",
        'File "a.py", line 1, in <module>\n    x = np.float(1)\nAttributeError: module numpy has no attribute float',
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_generated_code_from_an_old_protoc(notebook, start_kernel, tmp_path):
    (tmp_path / "items_pb2.py").write_text(
        "from google.protobuf import descriptor\n"
        "descriptor.EnumValueDescriptor(name='A', index=0, number=0, type=None)\n"
    )
    diagnosis = notebook.diagnose("import items_pb2")
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "likely") and "`items_pb2.py`" in diagnosis.headline
    start_kernel().run(diagnosis.fixes[0].code, "import items_pb2")


def test_a_numpy_that_tensorflow_does_not_accept(start_kernel, tmp_path):
    source = "raise ImportError('numpy.core._multiarray_umath failed to import')"
    env = fake_stack.tensorflow(tmp_path / "site-packages", requires=["numpy<1.20"], source=source)
    diagnosis = start_kernel(**env).diagnose("%load_ext gpudoctor", "import tensorflow")
    assert (diagnosis.cause, diagnosis.confidence) == (
        CAUSE,
        "confirmed",
    ) and "needs `numpy<1.20`" in diagnosis.headline
    assert diagnosis.fixes[0].code == '%pip install "numpy<1.20"'


@pytest.mark.skipif(version("keras").startswith("2."), reason="here Keras 2 is `keras` itself")
def test_legacy_keras_is_asked_for_but_not_installed(start_kernel):
    kernel = start_kernel(TF_USE_LEGACY_KERAS="1")
    diagnosis = kernel.diagnose("%load_ext gpudoctor", "import tensorflow as tf\ntf.keras.Sequential()")
    assert diagnosis.cause == CAUSE and diagnosis.fixes[0].code.startswith('%pip install "tf_keras==2.')


EXCERPTS = [
    "libc++abi: terminating due to uncaught exception of type std::__1::system_error: mutex lock "
    "failed: Invalid argument\n"
    "zsh: abort  python -c 'import tensorflow'",
    'zsh: illegal hardware instruction  python -c "import tensorflow"',
    "tensorflow 2.15.0 requires numpy<2.0.0,>=1.23.5, but you have numpy 2.1.0 which is incompatible.",
    importing("addon", "ModuleNotFoundError: No module named 'keras.src.engine'"),
    importing("addon", "ModuleNotFoundError: No module named 'keras.src.legacy'"),
    importing("addon", "ImportError: cannot import name 'ops' from 'keras' (/env/keras.py)"),
    importing("addon", "ImportError: cannot import name 'nest'", "from tensorflow import nest"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "ModuleNotFoundError: No module named 'keras.src.engine'",
    "ModuleNotFoundError: No module named 'tf_keras'",
    "ModuleNotFoundError: No module named 'tensorflow.compat'",
    "AttributeError: module 'tensorflow' has no attribute '__version__'",
    "AttributeError: module 'tensorflow.python.framework.ops' has no attribute '_TensorLike'",
    "NotFoundError: dlopen(/env/tensorflow_text/_ops.so, 6): Library not loaded: @rpath/libtensorflow_framework",
    "NotFoundError: dlopen(/env/libmetal_plugin.dylib, 0x0006): symbol not found in flat namespace '_TF_Op'",
    "NotFoundError: C:\\env\\tensorflow_io\\python\\ops\\libtensorflow_io.so not found",
    "ImportError: /env/tensorflow/_pywrap.so: invalid ELF header",
    "ImportError: Keras cannot be imported. Check that it is installed.",
    "InvalidArgumentError: NodeDef mentions attr 'extra' not in Op<name=Conv2D>",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE


def test_names_the_package_that_needs_the_missing_module():
    text = importing("addon", "ModuleNotFoundError: No module named 'keras.src.engine'")
    assert gpudoctor.explain(text).headline.startswith("`addon` needs `keras.src.engine`")


@pytest.mark.parametrize(
    "text",
    [
        "AttributeError: module 'ml_dtypes' has no attribute 'float8_e3m4'",
        "ImportError: cannot import name 'runtime_version' from 'google.protobuf'",
    ],
)
def test_a_message_by_itself(text):
    assert cause_of(text) == CAUSE
