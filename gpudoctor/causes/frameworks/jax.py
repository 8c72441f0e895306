"""JAX's failures on a GPU. It shares XLA's messages with TensorFlow, so most of its signs are borrowed."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.frameworks import common
from gpudoctor.system.cuda_releases import Version

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_INSTALL = 'Run `pip install --upgrade "jax[cuda12]"`, or `"jax[cuda13]"` with driver 580 or later, and restart.'
_AS_NEEDED = "Set `XLA_PYTHON_CLIENT_PREALLOCATE=false` before importing JAX, so that it takes only what it needs."
_OLD_GPUS = (
    'On a GPU below compute capability 7.5 (GTX 10xx, P100, V100), run `pip install "jax[cuda12]" '
    '"nvidia-cudnn-cu12<9.11"` and restart.'
)
_MORE_OF_THE_GPU = "JAX takes 75% of the GPU. Set `XLA_PYTHON_CLIENT_MEM_FRACTION=.95` before importing it for more."
_SMALLER_BATCH = "Halve the batch size until it fits, and pass a whole data set through the model a batch at a time."
_RECOMPUTE = "Compute in `bfloat16`, or wrap the large blocks in `jax.checkpoint`."
_OUT_OF_MEMORY = ("Out of memory while trying to allocate", "Failed to allocate request for")
# It follows from whatever the log says went wrong as CUDA started.
_NO_BACK_END = Sign("{No visible GPU devices|Unable to initialize backend|Unknown backend|failed to initialize}", HUNCH)
_NO_DNN = "DNN library initialization failed"


def _for_capability(capability: Version) -> list[str]:
    if not capability:
        return [_INSTALL, _OLD_GPUS]
    return [_INSTALL if capability >= (7, 5) else _OLD_GPUS]


def _advises_memory(match: Match) -> list[str]:
    usual = common.KERAS_MEMORY if match.report.through_keras else (_SMALLER_BATCH, _RECOMPUTE)
    return [*usual, _MORE_OF_THE_GPU]


def _examine_memory(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.memory.shared.loop_batch import examine_batch

    taken = common.taken_by_others(scene, match)
    if (taken and taken.settles) or not match.report.has(*_OUT_OF_MEMORY, "RESOURCE_EXHAUSTED"):
        return None  # memory.gpu-unavailable looks next
    finding = examine_batch(scene, None, None)
    return finding and replace(finding, remedies=finding.remedies or _advises_memory(match)[1:])


_CAPABILITY = Cause(
    id="cuda.compute-capability",
    summary="This build of JAX cannot run on the GPU",
    explanation="Each release of JAX, and of the CUDA that it uses, knows only some generations of GPU.",
    check="Run `nvidia-smi --query-gpu=compute_cap --format=csv`.",
    remedies=_for_capability(()),
    is_narrow=True,
    signs=[],
    examine=common.capability_examiner(_for_capability),
)

_CUDNN = Cause(
    id="cuda.cudnn-version",
    summary="The cuDNN that JAX loads is not a version that it can use",
    explanation=(
        "JAX needs the major version of cuDNN that it was built with, and a minor version that is no lower. PyTorch, "
        "in the same environment, often pins an older one."
    ),
    check="Look earlier in the log for `Loaded runtime CuDNN library`.",
    remedies=[_INSTALL, common.OWN_LIBRARIES, _OLD_GPUS],
    is_narrow=True,
    signs=[
        Sign(
            "Loaded runtime CuDNN library: {loaded} but source was compiled with: {built}",
            PROOF,
            "cuDNN {loaded} is loaded, but this JAX needs {built} or later",
        ),
        Sign("{Outdated cuDNN installation found|Found cuDNN version …but JAX was built against}", PROOF),
        Sign(_NO_DNN, LIKELY, "cuDNN does not start, most often because its version does not suit JAX"),
    ],
)

_DRIVER = Cause(
    id="cuda.driver",
    summary="The NVIDIA driver is missing, too old or not working",
    explanation="JAX brings CUDA with it, but not the driver, which must support that release of CUDA.",
    check="Run `nvidia-smi`: it must list the GPU, and a CUDA version of the major version in the plug-in's name.",
    remedies=[
        common.UPDATE_THE_DRIVER,
        'With a driver below 580, install `"jax[cuda12]"` in place of `"jax[cuda13]"`.',
    ],
    is_narrow=True,
    signs=[
        Sign("operation cuInit(0) failed: …{CUDA_ERROR_UNKNOWN|CUDA_ERROR_SYSTEM|CUDA_ERROR_COMPAT}", STRONG),
        _NO_BACK_END,
    ],
)

_LIBRARY = Cause(
    id="cuda.library-missing",
    summary="A CUDA library that JAX needs cannot be loaded, or is too old",
    explanation="JAX checks each of NVIDIA's libraries as it starts, and falls back to the CPU if one fails.",
    check="Look for another CUDA on `LD_LIBRARY_PATH`, which comes before the libraries that pip installed.",
    remedies=[common.OWN_LIBRARIES, _INSTALL],
    is_narrow=True,
    signs=[
        Sign("Unable to load {library}. Is it installed?", PROOF, "JAX cannot load {library}", gives_way=True),
        Sign("The {library} library was not found", STRONG, "JAX cannot load {library}"),
        Sign(
            "Outdated {library} installation found",
            PROOF,
            "The {library} that JAX loads is too old for it",
            gives_way=True,
        ),
        Sign("Found {library} version …but JAX was built against", PROOF, "JAX's {library} is too old", gives_way=True),
        Sign("cuSolver internal error", LIKELY, gives_way=True),
        _NO_BACK_END,
    ],
)

_NO_GPU = Cause(
    id="cuda.no-gpu",
    summary="JAX sees no GPU",
    explanation="The machine has no GPU, `CUDA_VISIBLE_DEVICES` hides it, or JAX lacks its CUDA plug-in.",
    check="Run `nvidia-smi`, and look for `jax-cuda12-plugin` or `jax-cuda13-plugin` in `pip list`.",
    remedies=[common.CHOOSE_A_GPU, f"{_INSTALL} On Windows, do that in WSL.", common.PASS_THE_GPU_ON],
    is_narrow=True,
    signs=[
        Sign(
            "a CUDA-enabled jaxlib is not installed",
            STRONG,
            "The machine has an NVIDIA GPU, but JAX has no working CUDA plug-in, and uses the CPU",
            at_startup=True,
            advice=_INSTALL,
            gives_way=True,
        ),
        Sign("Unknown backend{:|} {gpu|cuda|rocm}", STRONG, gives_way=True),
        Sign("Backend {cuda|rocm} is not in the list of known backends", STRONG, gives_way=True),
        Sign("No visible GPU devices", STRONG, gives_way=True),
        Sign("operation cuInit(0) failed: …{CUDA_ERROR_NO_DEVICE|error 303}", STRONG),
        Sign("No GPU/TPU found, falling back to CPU", LIKELY, at_startup=True),
        Sign("{Unable to initialize backend|RuntimeError: Backend} {cuda|gpu|rocm}", POSSIBLE, gives_way=True),
    ],
)

_TOOLCHAIN = Cause(
    id="cuda.toolchain-missing",
    summary="XLA finds no `ptxas` or `libdevice` that it can use",
    explanation="JAX compiles every function for the GPU, with tools from the package `nvidia-cuda-nvcc`.",
    check="Run `which ptxas`, and `ptxas --version`.",
    remedies=[_INSTALL, "For a CUDA toolkit of your own, set `XLA_FLAGS=--xla_gpu_cuda_data_dir=` to its folder."],
    is_narrow=True,
    signs=[Sign("No PTX compilation provider is available", STRONG)],
)

_FAULT = Cause(
    id="cuda.kernel-fault",
    summary="A GPU kernel crashed, and the GPU is unusable until a restart",
    explanation="The GPU runs behind Python, so the fault is reported by some later line.",
    check="After a restart, run the same step with `JAX_PLATFORMS=cpu`.",
    remedies=[
        common.RESTART,
        "Set `CUDA_LAUNCH_BLOCKING=1` before importing JAX, so that the error comes from the call at fault.",
        "Try a smaller batch and a current JAX. In a Pallas or Triton kernel of your own, check the indices.",
    ],
    is_narrow=True,
    signs=[],
)

_FORK = Cause(
    id="cuda.fork",
    summary="A forked worker process uses CUDA, which its parent had already started",
    explanation="Neither CUDA nor JAX survives `fork`, with which `multiprocessing` starts workers on Linux.",
    check="See whether it also happens without workers.",
    remedies=["In a data loader's workers, use NumPy and not `jax.numpy`.", common.SPAWN],
    is_narrow=True,
    signs=[],
)

_NCCL = Cause(
    id="cuda.nccl",
    summary="NCCL, which combines the GPUs' results, failed",
    explanation="NCCL says only which kind of call failed. It needs shared memory, and GPU memory outside JAX's share.",
    check=common.NCCL_LOG,
    remedies=[common.NCCL_LOG, common.MORE_SHARED_MEMORY, "Leave NCCL room with `XLA_PYTHON_CLIENT_MEM_FRACTION=.7`."],
    is_narrow=True,
    signs=[Sign("Unable to load NCCL library", STRONG, "NCCL is not installed", advice=_INSTALL)],
)

_OOM = Cause(
    id="memory.gpu-oom",
    summary="The program's own arrays do not fit on the GPU",
    explanation="XLA asks for all the temporary memory of a compiled function as one block.",
    check="See whether it fits with a batch of 1.",
    remedies=[_SMALLER_BATCH, _RECOMPUTE, _MORE_OF_THE_GPU],
    is_narrow=True,
    signs=[
        *(Sign(template, POSSIBLE, advice=_advises_memory) for template in _OUT_OF_MEMORY),
        Sign("RESOURCE_EXHAUSTED: …{CUDA_ERROR_OUT_OF_MEMORY|hipErrorOutOfMemory}", LIKELY, advice=_advises_memory),
    ],
    examine=_examine_memory,
)

_UNAVAILABLE = Cause(
    id="memory.gpu-unavailable",
    summary="Too little GPU memory is free for JAX to start its work",
    explanation="JAX reserves 75% of the GPU as it starts, which another process may already hold.",
    check="Run `nvidia-smi`, and see which processes hold the GPU's memory.",
    remedies=[common.CLOSE_OTHERS, _AS_NEEDED],
    is_narrow=True,
    signs=[
        *(Sign(template, HUNCH) for template in _OUT_OF_MEMORY),
        Sign(_NO_DNN, POSSIBLE),
        _NO_BACK_END,
        Sign("{cuSolver internal error|gpusolverDnCreate(&handle) failed}", LIKELY, "cuSOLVER cannot start"),
        Sign("gpublasCreate(&handle) failed", LIKELY, "cuBLAS cannot start"),
    ],
    examine=common.taken_by_others,
)

CAUSES = (_CAPABILITY, _CUDNN, _DRIVER, _LIBRARY, _NO_GPU, _TOOLCHAIN, _FAULT, _FORK, _NCCL, _OOM, _UNAVAILABLE)
