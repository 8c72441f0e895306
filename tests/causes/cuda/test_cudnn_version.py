import fake_nvml
import fake_stack
import pytest
from fake_nvml import GIB, gpu
from gpu_errors import NO_ALGORITHM, NO_DNN, assert_explained, cause_of, error, log

import gpudoctor

CAUSE = "cuda.cudnn-version"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            log(
                "Loaded runtime CuDNN library: 7.5.0 but source was compiled with: 7.6.4.  CuDNN library needs to match"
            )
            + error(NO_ALGORITHM, "UnknownError"),
            "cuDNN 7.5.0 is loaded, but this TensorFlow needs cuDNN 7.6",
        ),
        (
            log(
                "Loaded runtime CuDNN library: 7102 (compatibility version 7100) but source was compiled with 7005 (co"
            ),
            "7.1.2",
        ),
        (log("Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0."), "nvidia-cudnn-cu12>=9.3,<10"),
        (error("DNN library initialization failed. Look at the errors above.", "FailedPreconditionError"), "cuDNN"),
        (error("No DNN in stream executor. [Op:Conv2D]"), "cuDNN"),
        (
            "Could not load library libcudnn_cnn_train.so.8. Error: /a/libcudnn_cnn_train.so.8: undefined "
            "symbol: _ZN5cudnn",
            "different",
        ),
    ],
)
def test_it_is_recognised(text, words):
    assert_explained(text, CAUSE, words)


@pytest.mark.parametrize(
    "text",
    [
        log("Loaded cuDNN version 8907", "I"),
        log("Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN"),
        log("Could not create cudnn handle: CUDNN_STATUS_ALLOC_FAILED") + error(NO_DNN, "UnknownError"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_the_symptom_alone_lists_the_candidates():
    diagnosis = gpudoctor.explain(error(NO_DNN, "UnknownError"))
    assert diagnosis.confidence == "undecided"
    assert {CAUSE, "memory.gpu-unavailable"} <= {candidate.cause for candidate in diagnosis.candidates}


@pytest.mark.parametrize("cudnn", ["7.5.0", "7.6.5"])
def test_tensorflow_2_3_on_a_gpu_that_another_notebook_holds(start_kernel, tmp_path, cudnn):
    source = f"class UnknownError(Exception): pass\ndef fit(): raise UnknownError({NO_DNN!r})"
    env = fake_stack.tensorflow(tmp_path / "site-packages", "2.3.4", fake_stack.INFO_2_3, [], source=source)
    kernel = start_kernel(**env, **fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_10_1, cudnn))
    with fake_nvml.gpu_process(tmp_path, "other.ipynb") as other:
        driver = fake_nvml.cell(gpu(processes={other.pid: 14 * GIB, "self": GIB // 2}), driver="418.87", cuda=10010)
        diagnosis = kernel.diagnose("%load_ext gpudoctor", driver, "import tensorflow as tf\ntf.fit()")
    assert diagnosis.confidence == "confirmed"
    if cudnn == "7.5.0":
        assert diagnosis.cause == CAUSE and "cuDNN 7.5.0 is too old for TensorFlow 2.3.4" in diagnosis.headline
        assert "Install cuDNN 7.6" in diagnosis.remedies[0]
    else:
        assert diagnosis.cause == "memory.gpu-unavailable"
        assert diagnosis.headline == f"Notebook `other.ipynb` (process {other.pid}) holds 14.0 GiB of GPU 0's 15.0 GiB"


EXCERPTS = [
    "InternalError: RET_CHECK failure (xla/service/gpu/gpu_compiler.cc:1) dnn_support != nullptr",
    "E source.cc:1] Loaded cudnn library: 5110 but source was compiled against 4007.",
    "F source.cc:1] Check failed: s.ok() could not find cudnnSetRNNDescriptor_v6 in cudnn DSO; "
    "dlerror: cudnnSetRNNDescriptor_v6 not found",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


CONVOLUTION = '%cudnn-conv.1 = (f32[8,4,6,6]{3,2,1,0}, u8[0]{0}) custom-call(%a, %b), custom_call_target="__cudnn$conv"'
AUTOTUNER = [
    f"Autotuner could not find any supported configs for HLO: {CONVOLUTION}",
    f"Autotuning failed for HLO: {CONVOLUTION} with error: NOT_FOUND: No valid config found!",
    f"Failed to get configs for: 2 out of 9 instructions.\nNo supported config found for HLO: {CONVOLUTION}",
    f"Failed to determine best cudnn convolution algorithm for:\n{CONVOLUTION}",
    "Failed to get configs for: 2 out of 9 instructions.",
]
RNN = (
    "Failed to call DoRnnForward with model config: [rnn_mode, rnn_input_mode, rnn_direction_mode]: 2, 0, 0 , "
    "[num_layers, input_size, num_units, dir_count, max_seq_length, batch_size, cell_num_units]: "
    "[1, 8, 64, 1, 100, {}, 64] [Op:CudnnRNNV3]"
)


def device_line(capability):
    return log(f"StreamExecutor device (0): NVIDIA GPU, Compute Capability {capability}", "I")


@pytest.mark.parametrize("message", [*AUTOTUNER, RNN.format(32)])
def test_the_autotuner_and_the_recurrent_kernel(message):
    assert cause_of(error(message)) == CAUSE
    no_room = log("Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.00GiB (rounded to 2147483648)", "W")
    assert cause_of(no_room + error(message)).startswith("memory.")


@pytest.mark.parametrize("message", ["Autotuning failed for HLO: %gemm_fusion_dot.1 = f32[8,8]", RNN.format(65536)])
def test_a_matrix_product_or_a_huge_batch_is_not_put_down_to_cudnn(message):
    assert cause_of(error(message)) != CAUSE


@pytest.mark.parametrize(("capability", "wanted", "unwanted"), [("6.1", "<9.11", ">=9.24"), ("8.6", ">=9.24", "<9.11")])
def test_the_advice_suits_the_gpu_in_the_log(capability, wanted, unwanted):
    advice = " ".join(gpudoctor.explain(device_line(capability) + error(AUTOTUNER[0])).remedies)
    assert wanted in advice and unwanted not in advice


def test_a_log_that_shows_an_old_gpu_and_a_new_cudnn():
    text = device_line("6.0") + log("Loaded cuDNN version 92900", "I") + error("No algorithm worked!", "NotFoundError")
    assert_explained(text, CAUSE, '"nvidia-cudnn-cu12<9.11"')


def test_the_check_up_confirms_a_cudnn_that_is_too_new(start_kernel, tmp_path):
    source = "def fit(): raise RuntimeError('<unknown cudnn status: 5003> [Op:Conv2D]')"
    env = fake_stack.tensorflow(tmp_path / "site-packages", source=source)
    kernel = start_kernel(**env, **fake_stack.cuda(tmp_path / "cuda", cudnn="9.29.0"))
    old_gpu = fake_nvml.cell(gpu("Tesla V100", capability=(7, 0)))
    diagnosis = kernel.diagnose(old_gpu, "%load_ext gpudoctor", "import tensorflow as tf\ntf.fit()")
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "confirmed") and "Tesla V100" in diagnosis.headline
    assert "<9.11" in diagnosis.remedies[0]
