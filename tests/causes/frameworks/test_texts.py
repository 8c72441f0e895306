"""Errors that only a GPU raises, composed from PyTorch's and JAX's message formats."""

import re

import fake_nvml
import pytest
from gpu_errors import cause_of
from wordings import KERAS_FRAME, PACKAGES, under

import gpudoctor
from gpudoctor.causes.frameworks import MODULES, causes_for
from gpudoctor.causes.weigh import rank
from gpudoctor.core.budget import Budget
from gpudoctor.core.card_rows import gauges
from gpudoctor.diagnose import from_scene
from gpudoctor.parse import parse
from gpudoctor.scene.scene import Scene
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

TENSORFLOWS = re.compile(r"tensorflow|\btf[._]", re.I)
ASYNC = "\nCUDA kernel errors might be asynchronously reported at some other API call."
ASSERTED = "RuntimeError: CUDA error: device-side assert triggered" + ASYNC
XLA = "jaxlib._jax.XlaRuntimeError: "
JAX_OUT_OF_MEMORY = XLA + "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 912345678 bytes."


def out_of_memory(asked="512.00 MiB", free="90.00 MiB", tensors="14.00 GiB", cached="400.00 MiB", kind="CUDA"):
    return (
        f"torch.OutOfMemoryError: {kind} out of memory. Tried to allocate {asked}. GPU 0 has a total capacity of "
        f"15.00 GiB of which {free} is free. Of the allocated memory {tensors} is allocated by PyTorch, and {cached} "
        "is reserved by PyTorch but unallocated."
    )


def in_torch(error, file="nn/modules/linear.py", function="forward"):
    return under(f"{PACKAGES}/torch/{file}", error, function=function)


def asserting(condition, error=ASSERTED):
    line = (
        f"/pytorch/aten/src/ATen/native/cuda/Loss.cu:94: run: block: [0,0,0], thread: [7,0,0] Assertion `{condition}`"
    )
    return f"{line} failed.\n{in_torch(error)}"


PYTORCH = [
    (out_of_memory(), "memory.gpu-oom", "fill 14.0 GiB of the GPU's 15.0 GiB, and 512 MiB more"),
    (out_of_memory(kind="HIP"), "memory.gpu-oom", "per_device_train_batch_size"),
    (out_of_memory(asked="40.00 GiB"), "memory.gpu-oom", "One tensor of 40.0 GiB"),
    (out_of_memory(tensors="9.00 GiB", cached="5.40 GiB"), "memory.gpu-oom", "expandable_segments"),
    (out_of_memory(tensors="1.00 GiB"), "memory.gpu-unavailable", "Other processes hold about 12.5 GiB"),
    (in_torch(out_of_memory(), "nn/modules/module.py", "_apply"), "memory.gpu-oom", "No batch size helps"),
    (in_torch(out_of_memory(), "optim/adam.py", "_init_group"), "memory.gpu-oom", "optimizer's state"),
    (
        "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB (GPU 0; 8.00 GiB total capacity; 7.00 GiB "
        "already allocated; 2.00 MiB free; 7.20 GiB reserved in total by PyTorch)",
        "memory.gpu-oom",
        "fill 7.0 GiB of the GPU's 8.0 GiB",
    ),
    (
        "RuntimeError: MPS backend out of memory (MPS allocated: 17.00 GB, other allocations: 1.00 GB, max allowed: "
        "18.10 GB). Tried to allocate 256.00 MB on private pool.",
        "memory.gpu-oom",
        "256 MiB more",
    ),
    ("RuntimeError: Invalid buffer size: 21.50 GiB", "memory.gpu-oom", "21.5 GiB"),
    (
        in_torch("RuntimeError: CUDA error: out of memory", function="_lazy_init"),
        "memory.gpu-unavailable",
        "nvidia-smi",
    ),
    (
        "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "memory.gpu-unavailable",
        "cuBLAS",
    ),
    (ASSERTED, "cuda.kernel-fault", "Restart the kernel"),
    (asserting("t >= 0 && t < n_classes"), "model.label-out-of-range", "Restart the kernel"),
    (asserting("cur_target >= 0 && cur_target < n_classes"), "model.label-out-of-range", "ignore_index"),
    (asserting("srcIndex < srcSelectDimSize"), "model.index-out-of-range", "embedding"),
    (
        asserting(
            "srcIndex < srcSelectDimSize", "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling"
        ),
        "model.index-out-of-range",
        "Restart the kernel",
    ),
    (asserting('index < sizes[i] && "index out of bounds"'), "model.index-out-of-range", "on the CPU"),
    (asserting("input_val >= zero && input_val <= one"), "cuda.kernel-fault", "BCEWithLogitsLoss"),
    (asserting("target_val >= zero && target_val <= one"), "cuda.kernel-fault", "label that is outside 0 to 1"),
    (asserting("cumdist[size - 1] > 0"), "cuda.kernel-fault", "cumdist[size - 1] > 0"),
    ("torch.AcceleratorError: CUDA error: an illegal memory access was encountered", "cuda.kernel-fault", "address"),
    (
        "RuntimeError: CUDA error: no kernel image is available for execution on the device",
        "cuda.compute-capability",
        "cu126",
    ),
    (
        "GeForce RTX 5080 with CUDA capability sm_120 is not compatible with the current PyTorch installation.",
        "cuda.compute-capability",
        "CUDA 12.8",
    ),
    ("RuntimeError: HIP error: invalid device function", "cuda.compute-capability", "rocminfo"),
    (
        "RuntimeError: cuDNN version incompatibility: PyTorch was compiled  against (9, 8, 0) but found runtime "
        "version (9, 1, 0). PyTorch already comes bundled with cuDNN.",
        "cuda.cudnn-version",
        "cuDNN 9.1.0 is loaded, but this PyTorch was built with 9.8.0",
    ),
    ("RuntimeError: The NVIDIA driver on your system is too old (found version 11040).", "cuda.driver", "up to 11.4"),
    ("RuntimeError: Found no NVIDIA driver on your system.", "cuda.driver", "Change runtime type"),
    (
        "RuntimeError: Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before calling "
        "NumCudaDevices() that might have already set an error? Error 804: forward compatibility was attempted on "
        "non supported HW",
        "cuda.driver",
        "Reboot",
    ),
    (in_torch("RuntimeError: CUDA driver version is insufficient for CUDA runtime version"), "cuda.driver", "PyTorch"),
    ("AssertionError: Torch not compiled with CUDA enabled", "cuda.no-gpu", "built without CUDA"),
    ("RuntimeError: No HIP GPUs are available", "cuda.no-gpu", "AMD"),
    (
        in_torch("ImportError: libcudnn.so.9: cannot open shared object file: No such file", "__init__.py"),
        "cuda.library-missing",
        "libcudnn",
    ),
    (
        in_torch("ImportError: /env/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1", "__init__.py"),
        "cuda.library-missing",
        "LD_LIBRARY_PATH",
    ),
    ("RuntimeError: Cannot re-initialize CUDA in forked subprocess.", "cuda.fork", "num_workers=0"),
    (
        "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77, unhandled system error",
        "cuda.nccl",
        "--shm-size",
    ),
    (
        "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9, OpType=ALLREDUCE)",
        "cuda.nccl",
        "rank",
    ),
    ("RuntimeError: CUDA error: invalid device ordinal", "device.not-present", "cuda:0"),
    (
        "NotImplementedError: The operator 'aten::histc' is not currently implemented for the MPS device.",
        "device.no-kernel",
        "PYTORCH_ENABLE_MPS_FALLBACK",
    ),
    (
        "RuntimeError: Expected all tensors to be on the same device, but got mat1 is on cpu, different from other "
        "tensors on cuda:0 (when checking argument in method wrapper_CUDA_addmm)",
        "device.mixed",
        "`cpu` meets one on `cuda:0`",
    ),
    (
        "RuntimeError: Input type (torch.cuda.FloatTensor) and weight type (torch.FloatTensor) should be the same",
        "device.mixed",
        "weights are on the CPU",
    ),
    ("TypeError: can't convert mps:0 device type tensor to numpy.", "device.mixed", ".cpu()"),
    ("RuntimeError: Placeholder storage has not been allocated on MPS device!", "device.mixed", "model.to(device)"),
    ("RuntimeError: Expected b and A to be on the same device, but found b on cpu", "device.mixed", "one device"),
    ("RuntimeError: Expected is_sm80 to be true, but got false.", "cuda.compute-capability", "sdpa"),
    ("RuntimeError: PyTorch is not linked with support for mps devices", "device.not-present", "macOS"),
    ("RuntimeError: CUDA error: invalid configuration argument", "unknown", "PyTorch failed"),
]
JAX = [
    (
        "E0302 10:00:00.000000 41 cuda_platform.cc:51] failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error\n"
        f"{XLA}FAILED_PRECONDITION: No visible GPU devices.",
        "cuda.driver",
        "Reboot",
    ),
    (JAX_OUT_OF_MEMORY, "memory.gpu-oom", "75%"),
    (XLA + "FAILED_PRECONDITION: DNN library initialization failed.", "cuda.cudnn-version", "jax[cuda12]"),
    (
        "E0302 10:00:00.000000 41 cuda_dnn.cc:522] Loaded runtime CuDNN library: 9.1.0 "
        "but source was compiled with: 9.8.0.",
        "cuda.cudnn-version",
        "cuDNN 9.1.0 is loaded, but this JAX needs 9.8.0",
    ),
    ("RuntimeError: Unable to load cuSPARSE. Is it installed?", "cuda.library-missing", "cuSPARSE"),
    (
        XLA + "INTERNAL: CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access was encountered",
        "cuda.kernel-fault",
        "Restart",
    ),
    (
        XLA + "INTERNAL: no kernel image is available for execution on the device",
        "cuda.compute-capability",
        "jax[cuda12]",
    ),
    (XLA + "INTERNAL: libdevice not found at ./libdevice.10.bc", "cuda.toolchain-missing", "jax[cuda12]"),
    (XLA + "INTERNAL: NCCL operation ncclGroupEnd() failed: unhandled cuda error", "cuda.nccl", "NCCL_DEBUG"),
    (XLA + "INTERNAL: CUDA driver version is insufficient for CUDA runtime version", "cuda.driver", "driver"),
    (
        "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.",
        "cuda.no-gpu",
        "plug-in",
    ),
]
CASES = [("PyTorch", *case) for case in PYTORCH] + [("JAX", *case) for case in JAX]


@pytest.mark.parametrize(("framework", "text", "cause", "words"), CASES, ids=[case[3] for case in CASES])
def test_the_card_is_in_that_frameworks_terms(framework, text, cause, words):
    found = gpudoctor.explain(text)
    assert found and (found.cause, found.framework) == (cause, framework), found
    said = " ".join([found.headline, found.explanation, *found.remedies, *map(str, found.candidates)])
    assert words in said and not TENSORFLOWS.search(said) and "keras" not in said.lower(), said
    quoted = "```\r\n" + "".join(f"[rank0]: {line}\r\n" for line in text.splitlines()) + "```"
    assert gpudoctor.explain(quoted).headline == found.headline
    assert cause_of("step 1 done\n" * 40_000 + text) == cause


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: Input type (torch.cuda.HalfTensor) and weight type (torch.cuda.FloatTensor) should be the same",
        in_torch("RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
        in_torch("IndexError: Target 5 is out of bounds."),
        in_torch("OSError: [Errno 28] No space left on device"),
        "GeForce with CUDA capability sm_120 is not compatible with the current PyTorch installation.\n"
        + in_torch("KeyError: 'label'"),
        XLA + "INVALID_ARGUMENT: Incompatible shapes: [3] vs. [4]",
        "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.\n"
        + under(f"{PACKAGES}/jax/_src/lax/lax.py", "TypeError: mul got incompatible shapes for broadcasting"),
    ],
)
def test_their_other_errors_get_no_card(text):
    assert gpudoctor.explain(text) is None


def test_the_bar_adds_up_to_the_gpu():
    parts = gpudoctor.explain(out_of_memory()).breakdown.parts
    assert [part.reading for part in parts] == ["14.0 GiB", "400 MiB", "534 MiB", "90.0 MiB"]


@pytest.mark.parametrize("error", [out_of_memory(), JAX_OUT_OF_MEMORY])
def test_through_keras_the_advice_is_for_keras(error):
    found = gpudoctor.explain(KERAS_FRAME + error)
    advice = " ".join(found.remedies)
    assert found.cause == "memory.gpu-oom" and "`batch_size`" in advice and "DataLoader" not in advice
    assert not TENSORFLOWS.search(str(found))


@pytest.mark.parametrize(
    ("text", "framework", "through_keras", "who"),
    [
        (under(f"{PACKAGES}/keras/src/backend/jax/trainer.py", "OddError: ?"), "JAX", True, "Keras on JAX"),
        (KERAS_FRAME + in_torch("OddError: ?").partition("\n")[2], "PyTorch", True, "Keras on PyTorch"),
        (KERAS_FRAME + "OddError: ?", None, True, "Keras"),
        (KERAS_FRAME + "OddError: Graph execution error: ?", "TensorFlow", True, "TensorFlow"),
        (under(f"{PACKAGES}/tensorflow/python/ops/math_ops.py", "OddError: ?"), "TensorFlow", False, "TensorFlow"),
    ],
)
def test_an_unknown_error_names_who_failed(text, framework, through_keras, who):
    report = parse(text)
    assert (report.framework, report.through_keras) == (framework, through_keras)
    assert gpudoctor.explain(text).headline.startswith(f"{who} failed for a reason")


def test_a_live_kernel_knows_the_back_end_whose_frames_keras_has_dropped():
    assert parse(KERAS_FRAME + "OddError: ?", "JAX").framework == "JAX"


@pytest.mark.parametrize("framework", MODULES)
def test_no_cause_of_theirs_speaks_of_tensorflow(framework):
    for cause in causes_for(framework, is_plain=True):
        said = [cause.summary, cause.explanation, cause.check, *cause.remedies]
        assert cause.id == "device.tpu" or not TENSORFLOWS.search(" ".join(said)), cause.id


def on_this_machine(text, *gpus):
    with fake_nvml.installed(*gpus):
        scene = Scene(parse(text), History([Cell(1, "")]), {}, Budget())
        return from_scene(scene, rank(scene.report)), scene.machine


@pytest.mark.parametrize(("capability", "wanted", "unwanted"), [((12, 0), "12.8", "cu126"), ((6, 0), "cu126", "12.8")])
def test_the_build_that_is_advised_suits_the_gpu(capability, wanted, unwanted):
    text = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    advice = " ".join(on_this_machine(text, fake_nvml.gpu(capability=capability))[0].remedies)
    assert wanted in advice and unwanted not in advice


@pytest.mark.parametrize("text", [out_of_memory(), JAX_OUT_OF_MEMORY])
def test_a_process_that_holds_the_gpu_is_named(text):
    found, _ = on_this_machine(text, fake_nvml.gpu(processes={1: 13 * fake_nvml.GIB}))
    assert found.cause == "memory.gpu-unavailable" and "process 1" in found.headline.lower()
    assert not TENSORFLOWS.search(str(found))


def test_the_machine_rows_number_the_gpus_as_that_framework_does(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    _, machine = on_this_machine(ASSERTED, fake_nvml.gpu(), fake_nvml.gpu())
    first, second, _ = (gauge.reading for gauge in gauges(machine))
    assert first.endswith("hidden from PyTorch") and second.endswith("PyTorch's `cuda:0`")


TWO_TENSORS = (
    'ValueError: Layer "head" expects 1 input(s), but it received 2 input tensors. Inputs received: '
    "[<KerasTensor shape=(None, 7, 64), dtype=float32>, <KerasTensor shape=(None, 7, {}), dtype=float32>]"
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TWO_TENSORS.format(64), "api.keras3"),
        (TWO_TENSORS.format(32), "model.input-shape"),
        (under("train.py", TWO_TENSORS.format(64), "out = head([a, b])"), "model.input-shape"),
        ("ValueError: as_list() is not defined on an unknown TensorShape.", "data.python-callback"),
        ("RuntimeError: Unable to automatically build the model. Mark it as static for jax.jit.", "api.misuse"),
    ],
)
def test_an_excerpt_of_a_keras_error(text, cause):
    assert cause_of(text) == cause
