"""Go link by link from the GPU to the framework."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpudoctor.core.budget import Budget
from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.machine import Machine
from gpudoctor.system import nvml
from gpudoctor.system.machine import read_machine
from gpudoctor.system.nvml.readings import NO_ANSWER, NO_DRIVER
from gpudoctor.system.stack.devices_link import devices_link
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.hardware_links import capability_link, driver_link, gpu_link
from gpudoctor.system.stack.library_links import cuda_link, cudnn_link, cudnn_to_start_link
from gpudoctor.system.stack.other_links import other_links, tpu_and_no_gpu
from gpudoctor.system.stack.package_links import PACKAGES, build_link, package_link
from gpudoctor.system.stack.start import Answer, ask_framework
from gpudoctor.system.stack.toolchain_link import toolchain_link
from gpudoctor.system.stack.wheel_links import (
    cudnn_wheel_link,
    jax_capability_link,
    jax_plugin_link,
    torch_capability_link,
)

# Without any one of these, TensorFlow lists no GPU. A link that is not "ok" says why in its first note.
_TO_SEE_A_GPU = (gpu_link, driver_link, build_link, cuda_link, cudnn_to_start_link, capability_link)
_PACKAGES = {"tensorflow": tuple(PACKAGES), "jax": ("jaxlib", "NumPy"), "torch": ()}


def check_up(machine: Machine, budget: Budget, framework: str = "tensorflow") -> Checkup:
    """With ten seconds or more, this also starts the framework in another process, unless this one has the answer."""
    if NO_DRIVER in machine.notes:  # that answer is kept, and a driver may have been installed since
        nvml.forget()
        machine = read_machine()
    if any(note.startswith(NO_ANSWER) for note in machine.notes) and nvml.answers_within(min(budget.left / 3, 8)):
        machine = read_machine()
    stack = Stack(machine, budget, framework)
    if stack.kind != "nvidia":
        machine = replace(machine, notes=tuple(note for note in machine.notes if note != NO_DRIVER))
    links = tuple(_links(stack))
    return Checkup(_headline(stack, links), machine, links)


def why_no_gpu(machine: Machine, budget: Budget) -> Link | None:
    """The first broken link that keeps TensorFlow from listing a GPU, or None if there is no telling.

    `notes[0]` is the reason as a sentence, and `remedies` and `fix` suit this host.
    """
    stack = Stack(machine, Budget(min(budget.left, 5)))  # too short to start TensorFlow again
    if stack.kind == "tpu":
        return tpu_and_no_gpu(stack)
    links = (check(stack) for check in _TO_SEE_A_GPU) if stack.kind == "nvidia" else other_links(stack)
    last = devices_link(stack, ask_framework(stack))
    return next((link for link in links if link.status == "broken"), last if last.status == "broken" else None)


def _links(stack: Stack) -> Iterator[Link]:
    links = _from_files(stack)  # first, since starting the framework may use up the budget
    answer = ask_framework(stack)
    if (stack.framework, stack.kind) == ("torch", "nvidia"):
        links.append(torch_capability_link(stack, answer.kernels))
    last = devices_link(stack, answer)
    if last.status == "ok" and links[0].status != "ok" and not stack.machine.gpus:
        links[0] = Link(links[0].name, "ok", f"a {links[0].name}", notes=(f"Only {stack.title} itself lists it.",))
    links = [replace(link, status="warning") if _is_disproved(link, answer) else link for link in links]
    yield from links
    if last.cause in ("cuda.no-gpu", "device.tpu") and any(link.status == "broken" for link in links):
        last = replace(last, status="warning", remedies=())  # an effect of the broken link
    yield last


def _from_files(stack: Stack) -> list[Link]:
    packages = [package_link(stack, title) for title in _PACKAGES[stack.framework]]
    if stack.kind != "nvidia":
        return [*other_links(stack), *packages]
    if stack.framework == "torch":
        links = [build_link(stack), cudnn_wheel_link(stack)]
    elif stack.framework == "jax":
        links = [build_link(stack), jax_plugin_link(stack), jax_capability_link(stack), cudnn_wheel_link(stack)]
    else:
        links = [check(stack) for check in (cuda_link, cudnn_link, toolchain_link, build_link, capability_link)]
    return [gpu_link(stack), driver_link(stack), *links, *packages]


def _is_disproved(link: Link, answer: Answer) -> bool:
    """The framework's own answer outranks our model of where it looks, and of what it can live with."""
    if link.cause == "install.conflict":
        return answer.devices is not None
    return bool(answer.devices) and link.cause in ("cuda.library-missing", "cuda.no-gpu", "device.tpu")


def _headline(stack: Stack, links: tuple[Link, ...]) -> str:
    for status in ("broken", "warning"):
        if fault := next((link for link in links if link.status == status and link.cause), None):
            return fault.notes[0].removesuffix(".")
    if links[-1].status == "ok":
        return f"{stack.title} can use {links[0].found}"
    if stack.kind == "tpu" and links[0].status == "ok":
        return f"This machine has {links[0].found}, which {stack.title} has not started yet"
    return "No link is broken, but some could not be checked"
