"""The links that the machine decides: the GPU, its driver and its compute capability."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.machine import Gpu
from gpudoctor.core.wording import listing
from gpudoctor.system.accelerators import has_nvidia_board, is_jetson
from gpudoctor.system.cuda_releases import (
    BLACKWELLS_CUDA,
    FOR_BLACKWELL,
    Version,
    dotted,
    first_cuda_for,
    last_support_for,
    oldest_driver,
    version,
)
from gpudoctor.system.gpu_numbering import selected_by
from gpudoctor.system.nvml import readings as nvml
from gpudoctor.system.stack import remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_SILENT = (nvml.NO_ANSWER, nvml.CRASHED, nvml.NOT_ASKED)  # these say nothing about the driver that CUDA uses
_DENIED = (nvml.NO_PERMISSION, nvml.BLOCKED, nvml.UNKNOWN_ERROR)
_DRIVER_FAULTS = {
    nvml.DRIVER_MISMATCH: "Reboot: the driver was updated on disk while its old kernel module stayed loaded.",
    nvml.DRIVER_NOT_LOADED: (
        "Run `sudo modprobe nvidia`. If that fails after a kernel update or under Secure Boot, reinstall the driver."
    ),
    **dict.fromkeys(
        (nvml.NO_PERMISSION, nvml.BLOCKED),
        "Get access to `/dev/nvidia*`: join its group, or on a cluster ask for a GPU.",
    ),
    nvml.GPU_LOST: "Reboot, and look for `Xid` lines in `sudo dmesg`: they point to power, heat or the board.",
}
_ON_WSL = (
    "In Windows, run `wsl --update` and `wsl --shutdown`.",
    "If it stays, update NVIDIA's driver in Windows, and remove any NVIDIA driver that was installed inside WSL.",
)
_LOST_BY_A_CONTAINER = (
    "Start the container again: a running one can lose its GPU, as after `systemctl daemon-reload` on the host.",
    "If it never had the GPU, set `no-cgroups = false` in the host's `/etc/nvidia-container-runtime/config.toml`.",
)


def gpu_link(stack: Stack) -> Link:
    if not stack.machine.gpus:
        return _absent_gpu(stack)
    counts = Counter(gpu.name or "an NVIDIA GPU" for gpu in stack.machine.gpus)
    link = Link("GPU", "ok", listing(name if number == 1 else f"{number} × {name}" for name, number in counts.items()))
    return link if stack.gpus else _hidden_gpus(stack, link)


def _hidden_gpus(stack: Stack, link: Link) -> Link:
    setting = os.environ.get(_VISIBLE, "")
    notes, title, value = [f"`{_VISIBLE}={setting!r}` hides every GPU."], f"Show {stack.title} the first GPU", "0"
    if selected_by(meant := setting.strip("'\"[] "), stack.machine.gpus):
        notes.append("Quotes and brackets are not allowed in the value, and `%env` keeps those that you type.")
        title, value = f"Set `{_VISIBLE}` to `{meant}`", meant
    return replace(
        link,
        status="broken",
        notes=tuple(notes),
        cause="cuda.no-gpu",
        remedies=("Remove that setting, or name a GPU that exists (they count from 0), and restart the kernel.",),
        fix=remedies.set_before_tensorflow(title, _VISIBLE, value, stack.framework),
    )


def _absent_gpu(stack: Stack) -> Link:
    platform, notes = stack.platform, stack.machine.notes
    if platform.kind == "linux" and nvml.NO_GPU not in notes and has_nvidia_board():
        return Link("GPU", "ok", "an NVIDIA board on the PCI bus")
    if is_jetson():
        return Link("GPU", "ok", "a Jetson's GPU")
    if any(note not in (nvml.NO_DRIVER, nvml.NO_GPU, nvml.DRIVER_NOT_LOADED) for note in notes):
        return Link("GPU", "unknown", "the driver cannot say")
    reason = {
        "Colab": "This Colab runtime has no GPU.",
        "Kaggle": "This Kaggle session has no GPU.",
        "container": "This container has no NVIDIA GPU.",
        "linux": "This machine has no NVIDIA GPU.",
    }.get(platform.kind, "No NVIDIA GPU with a working driver is visible.")
    step = remedies.GET_A_GPU.get(platform.kind, remedies.GET_A_GPU["linux"])
    return Link("GPU", "broken", "none", "an NVIDIA GPU", (reason,), "cuda.no-gpu", (step,))


def driver_link(stack: Stack) -> Link:
    machine, build = stack.machine, stack.cuda_build
    supports, branch = (build and oldest_driver(build.cuda)) or ((), None)
    found = (machine.driver or "none") + (f", for CUDA up to {machine.driver_cuda}" if machine.driver_cuda else "")
    link = Link("Driver", "ok", found, f"{branch} or later" if branch else "")
    if not machine.gpus:
        return _driver_without_gpus(stack, link, branch)
    if not machine.driver:
        return replace(link, status="unknown", found="not readable")
    if not (build and branch):
        return link
    # Old bindings cannot ask for the driver's CUDA.
    has, needs = (machine.driver_cuda, supports) if machine.driver_cuda else (machine.driver, (branch,))
    if version(has) >= needs:
        return link
    note = f"Driver {machine.driver} is too old for {build.name}, whose CUDA {dotted(build.cuda)} needs {branch}."
    step = remedies.new_driver(stack.platform, branch)
    broken = replace(link, status="broken", notes=(note,), cause="cuda.driver", remedies=(step,))
    return _within_support(broken, stack, branch)


def _driver_without_gpus(stack: Stack, link: Link, branch: int | None) -> Link:
    """The link where NVML lists no GPU, which is the driver's fault only if the machine may have one."""
    notes = stack.machine.notes
    if gpu_link(stack).status == "broken" or stack.kind != "nvidia" or is_jetson():
        return link if stack.machine.driver else replace(link, status="unknown")
    if any(note.startswith(_SILENT) for note in notes):
        return replace(link, status="unknown", found="no answer", notes=notes)
    found = "none" if nvml.NO_DRIVER in notes else "not working"
    steps = _revive(stack) or (remedies.new_driver(stack.platform, branch),)
    return replace(link, status="broken", found=found, notes=notes, cause="cuda.driver", remedies=steps)


def _revive(stack: Stack) -> tuple[str, ...]:
    """The steps for a driver that is installed but does not work, where they are not to install it again."""
    platform, notes = stack.platform, stack.machine.notes
    if platform.service or platform.system == "windows":  # nobody can reboot a hosted machine
        return ()
    if platform.in_container and any(note in _DENIED for note in notes):
        return _LOST_BY_A_CONTAINER
    if platform.system == "wsl":
        return _ON_WSL
    steps = tuple(_DRIVER_FAULTS[note] for note in notes if note in _DRIVER_FAULTS)
    return tuple(f"On the host: {step}" for step in steps) if platform.in_container else steps


def _within_support(link: Link, stack: Stack, branch: int) -> Link:
    """Keep the advice to drivers that support the GPU: one too new for a retired GPU would leave it with none."""
    limits = [last for gpu in stack.gpus if (last := last_support_for(gpu.compute_capability or ()))]
    if not limits:
        return link
    cuda, driver = min(limits)
    notes = (*link.notes, f"No driver after the {driver} series supports this GPU.")
    older = f"Keep the driver, and use a {stack.title} that was built for CUDA {cuda}."
    return replace(link, notes=notes, remedies=link.remedies if branch <= driver else (older,))


def capability_link(stack: Stack) -> Link:
    build = stack.cuda_build
    known = [(gpu, gpu.compute_capability) for gpu in stack.gpus if gpu.compute_capability]
    found = listing(dict.fromkeys(dotted(capability) for _, capability in known)) or "no GPU to ask"
    needed = listing(map(dotted, build.capabilities), most=12, last_word="or") if build else ""
    link = Link("Compute capability", "ok", found, needed)
    if not (known and build and build.capabilities):
        return replace(link, status="unknown")
    faults = [
        _misfit(link, gpu, its_capability, build)
        for gpu, its_capability in known
        if not has_kernels(build.capabilities, its_capability)
    ]
    return min(faults, key=lambda fault: fault.status != "broken", default=link)


def has_kernels(compiled: tuple[Version, ...], capability: Version) -> bool:
    """Whether any was compiled for this GPU, or for an earlier one of the same generation."""
    return any(built[0] == capability[0] and built <= capability for built in compiled)


def has_capability(gpu: Gpu) -> str:
    return f"{gpu.name or f'GPU {gpu.index}'} has compute capability {dotted(gpu.compute_capability or ())}"


def _misfit(link: Link, gpu: Gpu, capability: Version, build: Build) -> Link:
    link = replace(link, status="broken", cause="cuda.compute-capability")
    has = has_capability(gpu)
    from_source = f"Or build TensorFlow from source for compute capability {dotted(capability)}."
    if capability < build.capabilities[0]:
        note = f"{has}, but {build.name} needs {dotted(build.capabilities[0])} or more."
        older = remedies.FOR_AN_OLD_GPU
        if (last := last_support_for(capability)) and last[0] < build.cuda[0]:
            return replace(link, notes=(note, f"CUDA {last[0]} is the last that supports it."), remedies=(older,))
        return replace(link, notes=(note,), remedies=(older, from_source))
    first_cuda = first_cuda_for(capability)
    can_compile = any(ptx <= capability for ptx in build.ptx)
    notes = [f"{has}, but {build.name} has kernels only for {link.needed.replace(' or ', ' and ')}."]
    if can_compile:
        notes.append("The driver must compile them from PTX, which can take half an hour, and may fail.")
    newer = f"Use a TensorFlow built with CUDA {dotted(max(first_cuda, build.cuda))} or later for this GPU"
    steps: tuple[str, ...] = (f"{newer}: a newer release, or NVIDIA's TensorFlow container.", from_source)
    if build.cuda < BLACKWELLS_CUDA <= first_cuda:
        steps = (FOR_BLACKWELL,)
    if can_compile and build.cuda >= first_cuda:
        cache = "Set `CUDA_CACHE_MAXSIZE=4294967296`, so that the driver compiles only once."
        return replace(link, status="warning", notes=tuple(notes), remedies=(cache, *steps))
    return replace(link, notes=tuple(notes), remedies=steps)
