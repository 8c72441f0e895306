"""Which framework an error comes from."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpudoctor.core.machine import Framework
from gpudoctor.parse.frames import Frame

# What only that framework prints.
_PYTORCHS = (
    # Its names
    r"\btorch\.(?:\w*Tensor|Size|cuda|OutOfMemoryError|AcceleratorError)\b|aten/src/|\baten::|\bc10::|THCudaCheck",
    r"TORCH_USE_(?:CUDA|HIP)_DSA|Torch not compiled with|current PyTorch install|PyTorch no longer supports",
    # Memory
    r"\b(?:CUDA|HIP|XPU|MPS backend) out of memory|Allocation on device|Invalid buffer size: \d",
    r"(?:reserved|allocated)(?: in total)? by PyTorch|memory outside PyTorch",
    # Kernels
    r"(?:Runtime|Accelerator)Error: (?:CUDA|HIP|cuDNN|CuDNN|cuda runtime|cublas runtime|cusolver|cuFFT) error",
    r"kernel errors might be asynchronously|thread: \[[\d,]+\] Assertion|Metal Performance Shaders op",
    r"cuDNN (?:error: CUDNN_STATUS|version incompatibility|Frontend error)|CUDA error: CUBLAS_STATUS|miopenStatus",
    r"valid cuDNN algorithm to run|unable to find an engine to execute",
    r"is_sm\d\d|function is for sm\d|FlashAttention only|with arguments from the \S*CUDA\S* backend",
    # Devices
    r"Expected all tensors to be on the same device|device type tensor to numpy|convert CUDA tensor to numpy",
    r"RuntimeError: .{0,120}(?:be on (?:the )?|have the )same device|on the same device as the indexed tensor",
    r"is not on the expected device|not at the same device|must have its parameters and buffers on device",
    r"Expected (?:object of (?:backend|device type)|a \S+ device type for generator|tensor for argument #)",
    r"Input type \([\w.:]+\) and (?:weight|bias) type|on MPS device|for the MPS device|a MPS Tensor",
    r"Cannot copy out of meta tensor|1D CPU int64 tensor|only dense CPU tensors can be pinned",
    # Starting CUDA
    r"Found no NVIDIA driver|NVIDIA driver on your system is too old|CUDA (?:unknown error|driver initialization)",
    r"No (?:CUDA|HIP) GPUs are available|re-initialize CUDA in forked|Unexpected error from cudaGetDeviceCount",
    r"deserialize object on (?:a )?CUDA device|CUDA S(?:ETUP|etup)",
    # Several GPUs
    r"DistBackendError|NCCL error in|ProcessGroupNCCL|WorkNCCL|doesn.t have NCCL built in",
)
_JAXS = (
    r"\b(?:Xla|Jax)RuntimeError|\bjaxlib\b|\bjax(?:\._src|\.errors|_plugins)\b|\bjnp\.ndarray\(|Traced<|JitTracer",
    r"JAX (?:was built|has removed)|Unable to initialize backend|[Bb]ackend \S+ failed to initialize",
    r"Unknown backend:? \S?(?:gpu|cuda|rocm)|Received incompatible devices for|XLA_PYTHON_CLIENT",
    r"Unable to load cu[A-Z]\w+\. Is it installed|Unable to use CUDA because of the following",
)
_WORDINGS: dict[Framework, re.Pattern[str]] = {
    "PyTorch": re.compile("|".join(_PYTORCHS)),
    "JAX": re.compile("|".join(_JAXS)),
}
# Its name in the code or the prose, or its way of logging. TensorFlow's copy of XLA logs no date in this form.
_HINTS: dict[Framework, re.Pattern[str]] = {
    "PyTorch": re.compile(r"\b(?:[Pp]y)?[Tt]orch\b|\blibtorch|\.cuda\(\)|(?m:^CUDA error: )"),
    "JAX": re.compile(
        r"\b(?:jax|JAX|jnp|flax|optax)\b"
        r"|(?m:(?<!^)external/xla/xla/)"  # TensorFlow's traces of a status have it at the start of a line
        r"|\b[IWEF](?!0000)\d{4} [\d:.]+ +\d+ (?:cuda_[a-z]+|pjrt_\w+|bfc_allocator)\.cc:"
    ),
}
_PACKAGES: dict[str, Framework] = {
    **dict.fromkeys(("torch", "torchvision", "torchaudio"), "PyTorch"),
    **dict.fromkeys(("jax", "jaxlib", "jax_plugins", "flax", "optax"), "JAX"),
    **dict.fromkeys(("tensorflow", "tensorflow_core", "tf_keras"), "TensorFlow"),
}
_PACKAGE = re.compile(rf"(?:-packages|^|/\.\.\.)/({'|'.join(_PACKAGES)})/")
_KERAS_BACK_END = re.compile(r"/keras(?:_core)?/src/backend/(tensorflow|jax|torch)/")
_KERAS_FILE = re.compile(r"-packages/(?:tf_)?keras\w*/|/keras/(?:src|engine)/")
_KERAS_WORDS = re.compile(r"Exception encountered when calling|Arguments received by|\bKeras(?:Tensor|Variable)?\b")
_ON_THE_GPU = re.compile(
    r"\b(?:CUDA|HIP|cuDNN|cuda|cublas|cusolver|cuFFT|NCCL)(?: driver| Frontend| runtime)? [Ee]rror\b"
    r"|\b(?:CUDA_ERROR|CU[A-Z]+_STATUS)_[A-Z]|miopenStatus|\bhipError[A-Z]|jaxlib/(?:gpu|cuda)/"
)
_TENSORFLOW_NAMES = re.compile(r"tensorflow|\btf\.|local_xla|caffe|ggml", re.I)


def framework_named(name: str | None) -> Framework | None:
    """The framework of a package or of a Keras back end."""
    return _PACKAGES.get(name or "")


def by_wording(messages: str) -> Framework | None:
    return next((framework for framework, wording in _WORDINGS.items() if wording.search(messages)), None)


def by_frames(frames: Sequence[Frame]) -> Framework | None:
    """The framework that the frames run through.

    Keras' own code for a back end decides, as any back end may read from another framework's data loader.
    """
    paths = [_path(frame) for frame in reversed(frames)]
    back_ends = [match[1] for match in map(_KERAS_BACK_END.search, paths) if match]
    packages = [match[1] for match in map(_PACKAGE.search, paths) if match]
    frameworks = [_PACKAGES[name] for name in back_ends or packages]
    return "TensorFlow" if "TensorFlow" in frameworks else next(iter(frameworks), None)  # it imports JAX


def by_hints(text: str) -> Framework | None:
    """The framework that the text mentions, if it mentions no other."""
    hinted = [framework for framework, hint in _HINTS.items() if hint.search(text)]
    return hinted[0] if len(hinted) == 1 and not _TENSORFLOW_NAMES.search(text) else None


def shows_keras(frames: Sequence[Frame], messages: str) -> bool:
    return any(_KERAS_FILE.search(_path(frame)) for frame in frames) or bool(_KERAS_WORDS.search(messages))


def shows_the_gpu(message: str) -> bool:
    """Whether CUDA, ROCm or one of their libraries reports the error."""
    return bool(_ON_THE_GPU.search(message))


def _path(frame: Frame) -> str:
    return "/" + frame.posix_file
