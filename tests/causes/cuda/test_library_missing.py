import fake_nvml
import fake_stack
import pytest
from fake_nvml import gpu
from gpu_errors import assert_explained, cause_of, error, log

CAUSE = "cuda.library-missing"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log("Could not load dynamic library 'cusolver64_10.dll'; dlerror: cusolver64_10.dll not found", "W")
            + log("Could not load dynamic library 'cudnn64_8.dll'; dlerror: cudnn64_8.dll not found", "W"),
            "`cusolver64_10.dll` and `cudnn64_8.dll`",
        ),
        (log("Cannot dlopen some GPU libraries. Please make sure the missing libraries", "W"), "cannot be loaded"),
        (
            "ImportError: libcudnn.so.7: cannot open shared object file: No such file or directory\nFailed "
            "to load the native TensorFlow runtime.",
            "`libcudnn.so.7`",
        ),
        ("Could not locate zlibwapi.dll. Please make sure it is in your library path!", "`zlibwapi.dll`"),
        (
            "ImportError: Could not find 'cudart64_100.dll'. TensorFlow requires that this DLL be installed",
            "cudart64_100.dll",
        ),
        (
            log("Could not load dynamic library 'libcupti.so.11.2'; dlerror: libcupti.so.11.2: cannot open", "W"),
            "The profiler",
        ),
        ("Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9}", "cannot be loaded"),
        (
            error(
                "Cannot assign a device for operation a: available devices are [ /job:localhost/device:CPU:0, "
                "/job:localhost/device:XLA_GPU:0 ]",
                "InvalidArgumentError",
            ),
            "XLA_GPU",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log(
            "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libcublas.so.11: cannot open shared "
            "object file",
            "W",
        ),
        log("Could not load dynamic library 'cudart64_110.dll'; dlerror: not found", "W")
        + log("Ignore above cudart dlerror if you do not have a GPU set up on your machine.", "I"),
        log("Cannot dlopen some GPU libraries.", "W") + "ValueError: Shapes (3,) and (4,) are incompatible",
        "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
        "ImportError: libcups.so.2: cannot open shared object file: No such file or directory",
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_the_check_up_confirms_it(start_kernel, tmp_path):
    source = "def fit(): raise RuntimeError('DNN library is not found. [Op:Conv2D]')"
    env = fake_stack.tensorflow(tmp_path / "site-packages", "2.3.4", fake_stack.INFO_2_3, [], source=source)
    kernel = start_kernel(**env, **fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_10_1, cudnn=None))
    diagnosis = kernel.diagnose("%load_ext gpudoctor", fake_nvml.cell(gpu()), "import tensorflow as tf\ntf.fit()")
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed") and "libcudnn.so.7" in diagnosis.headline


EXCERPTS = [
    "ImportError: /env/libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12",
    "W source.cc:1] Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: "
    "cannot open shared object file\n"
    "W source.cc:1] Cannot dlopen some GPU libraries.\n"
    "AssertionError: Not enough GPU hardware devices available",
    "W source.cc:1] Could not load dynamic library 'libcudnn.so.8'; dlerror: libcudnn.so.8: "
    "cannot open shared object file\n"
    "W source.cc:1] Cannot dlopen some GPU libraries.\n"
    "Traceback (most recent call last):\n"
    '  File "run.py", line 4, in <module>\n'
    "    tf.config.experimental.set_memory_growth(gpus[0], True)\n"
    "IndexError: list index out of range",
    "InternalError: cudaGetDevice() failed. Status: cudaGetErrorString symbol not found.",
    "F source.cc:1] Attempting to fetch value instead of handling error Failed precondition: "
    "could not dlopen DSO: libcupti.so.9.0; dlerror: libcupti.so.9.0: cannot open shared object "
    "file",
    "ImportError: /opt/cuda/lib64/libcublas.so.9.0: version `libcublas.so.9.0' not found "
    "(required by /env/tensorflow/python/_pywrap_tensorflow_internal.so)",
    "W source.cc:1] Could not load dynamic library 'cublas64_11.dll'; dlerror: cublas64_11.dll "
    "not found\n"
    "E source.cc:1] failed to create cublas handle: CUBLAS_STATUS_INTERNAL_ERROR\n"
    "InternalError: Blas GEMM launch failed",
    "[PhysicalDevice(name='/physical_device:CPU:0', device_type='CPU'), "
    "PhysicalDevice(name='/physical_device:XLA_GPU:0', device_type='XLA_GPU')]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE
