"""RAM runs out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign, advising
from gpudoctor.causes.memory.shared import oversized
from gpudoctor.causes.memory.shared.room import RAM
from gpudoctor.core.wording import size
from gpudoctor.probes.holders import largest_holders

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

IN_BATCHES = "Load the data in batches, with `tf.data` or a generator, and keep images as `uint8` until they are used."
_DEATHS = (
    "Killed",
    "{exit code|exit status|exited with|return code|signal} {137|-9|9}",
    "SIGKILL",
    "bad_alloc",
    "kernel {died|restarted|restarting|appears to have died}",
    "session crashed",
)
_XLA_ON_THE_CPU = "Out of memory allocating {amount:int} bytes"
_FEWER_AT_ONCE = "Halve `batch_size`, and lower `prefetch` and `num_parallel_calls`."


def _says(match: Match) -> str:
    return oversized.says(match, RAM)


def _for_a_tensor(match: Match) -> list[str]:
    return oversized.advice(match) or ["Halve `batch_size` until it fits.", IN_BATCHES]


def _then_died(match: Match) -> bool:
    deaths = (match.report.find(death) for death in _DEATHS)
    return any(notice and notice.start > match.start for notice in deaths) or match.report.text.rstrip().endswith("^C")


def _says_killed(match: Match) -> str:
    return f"The process was killed after it asked for {size(match.number('amount'))} of RAM at once"


def _examine(scene: Scene, match: Match) -> Finding | None:
    if scene.report.error_type == "ResourceExhaustedError" or scene.report.has(_XLA_ON_THE_CPU):
        return oversized.examine(scene, RAM)
    return Finding(holders=largest_holders(scene.namespace), settles=False)


CAUSE = Cause(
    id="memory.host-oom",
    summary="The machine's RAM ran out, not the GPU's memory",
    explanation="Whole arrays, shuffle buffers and `cache()` live in RAM. When it is full, the system kills Python.",
    check="Watch RAM with `%gpudoctor watch` while the cell runs. The allocator's name says which memory failed.",
    remedies=[
        "If the tensor is far larger than the data, look for a broadcast such as (n,) against (n, 1).",
        "Shuffle file names before decoding, or use a smaller shuffle buffer.",
        'Drop `cache()`, or give it a file: `cache("cache_file")`.',
        "Load the data in batches with `tf.data`, and keep images as `uint8` until the model needs them.",
        "Use integer labels with a sparse loss in place of `to_categorical`.",
    ],
    signs=advising(
        IN_BATCHES,
        [
            Sign(
                "OOM when allocating tensor … by allocator {cpu|mklcpu|gpu_host_bfc|cuda_host_bfc}",
                PROOF,
                _says,
                advice=_for_a_tensor,
            ),
            Sign(
                "Allocator ({mklcpu|cpu|gpu_host_bfc|cuda_host_bfc}) ran out of memory",
                PROOF,
                _says,
                advice=_for_a_tensor,
            ),
            Sign(_XLA_ON_THE_CPU, STRONG, _says, generic=True, advice=_for_a_tensor),
            Sign(
                "Out of host memory while trying to allocate",
                PROOF,
                "RAM ran out while staging data for the GPU",
                generic=True,
                advice=_FEWER_AT_ONCE,
                gives_way=True,
            ),
            Sign("device:CPU:0…failed to allocate memory", STRONG),
            Sign(
                "could not allocate pinned host memory",
                STRONG,
                "RAM ran out while staging data for the GPU",
                advice=_FEWER_AT_ONCE,
            ),
            Sign(
                "failed to alloc {amount:int} bytes on host",
                STRONG,
                "RAM ran out while staging data for the GPU",
                advice=_FEWER_AT_ONCE,
            ),
            Sign(
                "Allocation of {amount:int} exceeds 10% of {free |}system memory", STRONG, _says_killed, when=_then_died
            ),
            Sign(
                "Filling up shuffle buffer (this may take a while): {filled:int} of {wanted:int}",
                STRONG,
                "The process was killed while a shuffle buffer of {wanted} elements filled the RAM",
                when=_then_died,
                advice="Use a shuffle buffer smaller than {wanted}, or shuffle the file names before decoding.",
            ),
            Sign(
                "Unable to allocate {amount:text} for an array with shape {shape:shape}",
                STRONG,
                "An array of shape {shape} needs {amount}, more than the RAM that is free",
                generic=True,
            ),
            Sign("MemoryError", STRONG, generic=True),
            Sign("std::bad_alloc", STRONG, when=lambda match: "tensorflow" in match.report.text.lower()),
            Sign("Cannot allocate memory", LIKELY, generic=True),
            Sign("crashed after using all available RAM", PROOF),
            Sign("notebook tried to allocate more memory than is available", PROOF),
            Sign("Out of memory: Kill{ed|} process {pid:int} (python", LIKELY),
            Sign("exceeds 10% of {free |}system memory", HUNCH),
            Sign("Failed to allocate {host memory|buffer for Literal}", LIKELY, generic=True),
            Sign(
                "of host memory pinned to NUMA node",
                STRONG,
                "RAM ran out while staging data for the GPU",
                advice=_FEWER_AT_ONCE,
            ),
            Sign(
                "The paging file is too small",
                PROOF,
                "Windows has run out of RAM and swap space",
                generic=True,
                advice="Enlarge the paging file in Windows' settings, or start fewer worker processes.",
                gives_way=True,
            ),
            Sign(
                "Failed to allocate memory for the batch of component",
                PROOF,
                "RAM ran out while `tf.data` put a batch together",
                advice=_FEWER_AT_ONCE,
                gives_way=True,
            ),
        ],
    ),
    examine=_examine,
)
