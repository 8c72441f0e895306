"""The framework's own word on its devices: from this process if it has already looked, else from a new one."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass

from gpudoctor.system.machine import tensorflow_devices, tensorflow_physical_gpus
from gpudoctor.system.nvml.readings import NO_DRIVER
from gpudoctor.system.stack import apart
from gpudoctor.system.stack.facts import Stack

_SHORTEST = 10  # seconds; with less, the import would only use up the budget
_MARK = "gpudoctor found:"
_SCRIPT = """
import ctypes, json, os, sys
sys.path[:], libraries, settings = json.loads(sys.argv[1])
os.environ.update(settings)
for library in libraries:
    try:
        ctypes.CDLL(library)
    except OSError:
        pass
kernels = ""
{ask}
print("\\n{mark}", count, kernels)
"""
_ASK = {
    "tensorflow": """
import tensorflow as tf
count = len(tf.config.experimental.list_physical_devices("GPU"))
""",
    "jax": """
import jax
try:
    count = sum(device.platform != "cpu" for device in jax.devices())
except (RuntimeError, AssertionError) as error:
    count = 0
    print(error, file=sys.stderr)
""",
    "torch": """
import torch
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
kernels = " ".join(torch.cuda.get_arch_list())
others = (getattr(torch.backends, "mps", None), getattr(torch, "xpu", None))
count = count or sum(bool(other and other.is_available()) for other in others)
""",
}
_REASON = re.compile(r"cuInit|dlopen|Unable to (?:initialize backend|load)|CUDA initialization|Outdated cu", re.I)


@dataclass(frozen=True)
class Answer:
    devices: int | None = None  # None if it could not say
    kernels: str = ""  # those that PyTorch was built with, such as "sm_80 sm_90"
    reasons: tuple[str, ...] = ()  # what it logged about devices that it could not use
    failure: str = ""  # why the import fails
    is_late: bool = False
    is_from_here: bool = False


def ask_framework(stack: Stack) -> Answer:
    if answer := _from_this_process(stack):
        return answer
    if not _is_worth_starting(stack):
        return Answer()
    script = _SCRIPT.format(ask=_ASK[stack.framework], mark=_MARK)
    # A library that a cell has loaded by hand is found here, so the new process must have it too.
    libraries = stack.loader.loaded_paths if stack.framework == "tensorflow" else []
    arguments = json.dumps([sys.path, libraries, _settings(stack)], default=str)
    outcome = apart.run_python(script, [arguments], stack.budget, most_seconds=60)
    if outcome is None:
        return Answer(is_late=True)
    said = re.search(rf"^{_MARK} (\d+) (.*)", outcome.output, re.MULTILINE)
    if said is None:
        return Answer(failure=outcome.complaint)
    reasons = [line.split("] ", 1)[-1].strip()[:300] for line in outcome.log.splitlines() if _REASON.search(line)]
    return Answer(int(said[1]), said[2], tuple(reasons[:2]))


def jax_platforms() -> str:
    """Those to which the user has limited JAX; "" for no limit."""
    config = sys.modules.get("jax._src.config")
    setting = getattr(vars(config).get("jax_platforms"), "value", None) if config else os.environ.get("JAX_PLATFORMS")
    return setting if isinstance(setting, str) else ""


def _from_this_process(stack: Stack) -> Answer | None:
    """What the framework has already worked out, since asking it would start CUDA or take the TPU."""
    count, kernels = None, ""
    if stack.framework == "tensorflow":
        count = _tensorflows_tpus() if stack.kind == "tpu" else tensorflow_physical_gpus()
    elif stack.framework == "jax":
        count = _jaxs_devices()
    elif getattr(sys.modules.get("torch.cuda"), "_initialized", False):
        native = sys.modules["torch"]._C  # `torch.cuda`'s own functions may call NVML
        count, kernels = native._cuda_getDeviceCount(), native._cuda_getArchFlags() or ""
    return None if count is None else Answer(count, kernels, is_from_here=True)


def _tensorflows_tpus() -> int | None:
    """How many it lists, which it does only once it is connected."""
    return sum(name.startswith("TPU:") for name in tensorflow_devices() or ()) or None


def _jaxs_devices() -> int | None:
    backends = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None) or {}
    counts = [backend.device_count() for name, backend in backends.items() if name not in ("cpu", "interpreter")]
    return sum(counts) if backends else None


def _is_worth_starting(stack: Stack) -> bool:
    """Whether to ask in a new process. Never beside a TPU: a start would look it up, and take it from its user."""
    if not stack.build or stack.tpu or stack.budget.left < _SHORTEST:
        return False
    if stack.framework == "jax" and stack.kind == "apple":
        return False
    return not (stack.is_imported and _has_no_gpu(stack))


def _has_no_gpu(stack: Stack) -> bool:
    return stack.kind == "nvidia" and not stack.has_nvidia_gpu and NO_DRIVER in stack.machine.notes


def _settings(stack: Stack) -> dict[str, str]:
    if stack.framework != "jax":
        return {}
    # Left to itself, JAX also looks for a TPU, and reserves most of the GPU.
    platform = "rocm" if stack.kind == "amd" else "cuda"
    is_cpu = _has_no_gpu(stack) or jax_platforms() == "cpu"
    return {"JAX_PLATFORMS": "cpu" if is_cpu else platform, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
