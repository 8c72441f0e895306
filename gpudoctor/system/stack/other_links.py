"""The links of a machine whose accelerator is not NVIDIA's: an AMD GPU, a Mac's GPU or a TPU."""

from __future__ import annotations

import os
from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import count
from gpudoctor.system import accelerators
from gpudoctor.system.cuda_releases import version
from gpudoctor.system.stack import installs, remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.package_links import build_link
from gpudoctor.system.stack.packages import installed_version

_BREAKS_METAL = (2, 20)
_NEEDS_NEW_METAL = (2, 18)
_NO_METAL = "To keep this TensorFlow, on the CPU, run `pip uninstall tensorflow-metal`."
_FOR_A_TPU = {
    "tensorflow": remedies.TENSORFLOW_FOR_A_TPU,
    "jax": "Install JAX with its `tpu` extra, which brings `libtpu`, and restart the kernel.",
    "torch": "Install the `torch_xla` of your PyTorch's release, with its `tpu` extra, and restart the kernel.",
}


def other_links(stack: Stack) -> list[Link]:
    """The device, and then the framework."""
    return {"amd": _amd_links, "apple": _apple_links, "tpu": _tpu_links}[stack.kind](stack)


def tpu_build_link(stack: Stack) -> Link:
    build = stack.build
    needs_support = Link(stack.title, "broken", "not installed", "a TPU build", cause="device.tpu")
    needs_support = replace(needs_support, remedies=(_FOR_A_TPU[stack.framework],))
    if build is None:
        return replace(needs_support, notes=(f"{stack.title} is not installed on this TPU's machine.",))
    supported = _supports_tpus(build) if stack.tpu and stack.tpu.is_attached else None
    if supported is False:
        note = f"This machine has a TPU, but the installed {build.name} cannot use one."
        return replace(needs_support, found=f"{build.version}, without TPU support", notes=(note,))
    return Link(stack.title, "ok" if supported else "unknown", build.version + (", for TPUs" if supported else ""))


def tpu_and_no_gpu(stack: Stack) -> Link:
    assert stack.tpu is not None
    has = f"has a {stack.tpu.name}" if stack.tpu.is_attached else "is set up for a TPU"
    use_it = "To use the TPU, build the model in the scope of a `tf.distribute.TPUStrategy`."
    steps = (use_it, remedies.GET_A_GPU[stack.platform.kind]) if stack.platform.service else (use_it,)
    return Link("GPU", "broken", "none", "", (f"This machine {has}, and has no GPU.",), "cuda.no-gpu", steps)


def _supports_tpus(build: Build) -> bool | None:
    """None for a build that may be one of Google's own, which are named as the plain ones are."""
    if build.framework == "torch":
        return bool(installed_version("torch_xla"))
    if build.framework == "jax":
        if installed_version("libtpu") or installed_version("libtpu-nightly"):
            return True
        return None if os.environ.get("TPU_LIBRARY_PATH") else False
    if build.distribution == "tensorflow-tpu":
        return True
    return False if build.has_cuda or build.distribution == "tensorflow-cpu" else None


def _tpu_links(stack: Stack) -> list[Link]:
    tpu = stack.tpu
    assert tpu is not None
    if tpu.is_attached:
        return [Link("TPU", "ok", f"a {tpu.name}", notes=(tpu.evidence,)), tpu_build_link(stack)]
    return [Link("TPU", "unknown", "named, but not looked up", notes=(tpu.evidence,)), tpu_build_link(stack)]


def _amd_links(stack: Stack) -> list[Link]:
    build = stack.build
    if build and build.has_rocm:
        return [_amd_gpu_link(stack), Link(stack.title, "ok", f"{build.version}, built for ROCm")]
    has = f"{build.name} was not built for ROCm" if build else f"{stack.title} is not installed"
    step = f"If AMD lists this GPU as supported, install its ROCm build of {stack.title}: see rocm.docs.amd.com."
    found = f"{build.version}, built without ROCm" if build else "not installed"
    notes = (f"This machine's GPU is AMD's, and {has}.",)
    return [_amd_gpu_link(stack), Link(stack.title, "broken", found, "a ROCm build", notes, "cuda.no-gpu", (step,))]


def _amd_gpu_link(stack: Stack) -> Link:
    number = accelerators.count_amd_gpus()
    if not number:  # as under WSL, where ROCm goes through Windows' driver
        return Link("GPU", "unknown", "ROCm's kernel driver lists none")
    link = Link("GPU", "ok", count(number, "AMD GPU"))
    if accelerators.may_use_rocm() or not (stack.build and stack.build.has_rocm):
        return link
    step = "Join the groups `render` and `video`, and log in again."
    if stack.platform.in_container:
        step = "Start the container with `--device /dev/kfd --device /dev/dri --group-add video`."
    notes = ("ROCm needs `/dev/kfd`, which this process cannot open.",)
    return replace(link, status="broken", notes=notes, cause="cuda.no-gpu", remedies=(step,))


def _apple_links(stack: Stack) -> list[Link]:
    gpu = Link("GPU", "ok", "Apple's GPU")
    if not stack.platform.is_arm:
        gpu = Link("GPU", "unknown", "an Intel Mac, or an Intel Python on Apple silicon")
    if stack.framework == "tensorflow":
        return [gpu, metal_link(stack), *([build_link(stack)] if stack.build else [])]
    if stack.framework == "torch" or not stack.build:
        return [gpu, build_link(stack)]
    if plugin := installed_version("jax-metal"):
        return [gpu, build_link(stack), Link("jax-metal", "unknown", f"{plugin}, which is experimental")]
    note = "JAX runs on a Mac's CPU. Apple's plug-in for the GPU is experimental, and suits few releases of JAX."
    return [gpu, build_link(stack), Link("jax-metal", "warning", "not installed", notes=(note,), cause="cuda.no-gpu")]


def metal_link(stack: Stack) -> Link:
    plugin, build = installed_version("tensorflow-metal"), stack.build
    fix, steps = installs.install_metal(stack)
    broken = Link(
        "tensorflow-metal", "broken", plugin or "not installed", cause="install.conflict", remedies=steps, fix=fix
    )
    if build is None:
        return replace(broken, notes=("TensorFlow is not installed.",))
    if plugin is None:
        note = "macOS has no CUDA, and TensorFlow needs the plug-in `tensorflow-metal` to use a Mac's GPU."
        return replace(broken, notes=(note,), cause="cuda.no-gpu")
    release = version(build.version)
    first_broken = _NEEDS_NEW_METAL if version(plugin) < (1, 2) else _BREAKS_METAL
    if version(plugin) < (1, 3) and release >= first_broken:
        note = f"`tensorflow-metal` {plugin} breaks the import of {build.name}."
        return replace(broken, notes=(note,), remedies=(*steps, _NO_METAL))
    return Link("tensorflow-metal", "ok", plugin)
