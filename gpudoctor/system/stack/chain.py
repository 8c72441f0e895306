"""Go link by link from the GPU to TensorFlow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpudoctor.core.budget import Budget
from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.machine import Machine
from gpudoctor.system import nvml
from gpudoctor.system.machine import read_machine
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.hardware_links import capability_link, driver_link, gpu_link
from gpudoctor.system.stack.library_links import cuda_link, cudnn_link
from gpudoctor.system.stack.package_links import PACKAGES, build_link, package_link, trial_link
from gpudoctor.system.stack.toolchain_link import toolchain_link

# Without any one of these, TensorFlow lists no GPU. A link that is not "ok" says why in its first note.
_TO_SEE_A_GPU = (gpu_link, driver_link, build_link, cuda_link, cudnn_link, capability_link)


def check_up(machine: Machine, budget: Budget) -> Checkup:
    """With ten seconds or more, this also starts TensorFlow in another process, unless this one has the answer."""
    if any(note.startswith(nvml.NO_ANSWER) for note in machine.notes) and nvml.answers_within(min(budget.left / 3, 8)):
        machine = read_machine()
    links = tuple(_links(Stack(machine, budget)))
    return Checkup(_headline(links), machine, links)


def why_no_gpu(machine: Machine, budget: Budget) -> Link | None:
    """The first broken link that keeps TensorFlow from listing a GPU, or None if there is no telling.

    `notes[0]` is the reason as a sentence, and `remedies` and `fix` suit this host.
    """
    stack = Stack(machine, Budget(min(budget.left, 5)))  # too short to start TensorFlow again
    return next((link for check in (*_TO_SEE_A_GPU, trial_link) if (link := check(stack)).status == "broken"), None)


def _links(stack: Stack) -> Iterator[Link]:
    checks = (gpu_link, driver_link, cuda_link, cudnn_link, toolchain_link, build_link, capability_link)
    links = [*(check(stack) for check in checks), *(package_link(stack, title) for title in PACKAGES)]
    trial = trial_link(stack)
    for link in links:
        # TensorFlow's own answer outranks our model of where it looks, and of what it can live with.
        is_disproved = (trial.status == "ok" and link.cause in ("cuda.library-missing", "cuda.no-gpu")) or (
            trial.found[0].isdigit() and link.cause == "install.conflict"
        )
        yield replace(link, status="warning") if is_disproved else link
    if trial.cause == "cuda.no-gpu" and any(link.status == "broken" for link in links):
        trial = replace(trial, status="warning", remedies=())  # an effect of the broken link
    yield trial


def _headline(links: tuple[Link, ...]) -> str:
    for status in ("broken", "warning"):
        if fault := next((link for link in links if link.status == status and link.cause), None):
            return fault.notes[0].removesuffix(".")
    if links[-1].status == "ok":
        return f"TensorFlow can use {links[0].found}"
    return "No link is broken, but some could not be checked"
