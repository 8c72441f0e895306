"""CUDA is used in a forked child."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import PROOF, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.cuda import is_ours

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    import multiprocessing

    from gpudoctor.system.gpu_processes import uses_cuda

    if not hasattr(os, "fork"):
        return RULED_OUT
    # Without `allow_none`, asking would fix the start method for good.
    method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    in_a_worker = scene.report.ran_through("/multiprocessing/", "/concurrent/futures/process")
    if not (method == "fork" and in_a_worker and uses_cuda(os.getpid())):
        return None
    return Finding(
        "This kernel had already started CUDA when it forked a worker, so the worker cannot use the GPU",
        ["`multiprocessing` starts its workers with `fork` here."],
        probed=True,
    )


CAUSE = Cause(
    id="cuda.fork",
    summary="A forked worker process uses CUDA, which its parent had already started",
    explanation=(
        "CUDA does not survive `fork`, with which `multiprocessing` starts workers on Linux. Once the parent has "
        "touched the GPU, even by listing devices, TensorFlow fails in every child."
    ),
    check="See whether it also happens without `multiprocessing` or `use_multiprocessing=True`.",
    remedies=[
        'Start workers with `multiprocessing.get_context("spawn")`. Their function must then be in a `.py` file.',
        "In Keras, pass `use_multiprocessing=False`, or keep TensorFlow's ops out of the data loader.",
        "Or import TensorFlow only inside the workers, and never in the parent.",
    ],
    is_narrow=True,
    signs=[
        Sign("CUDA_ERROR_NOT_INITIALIZED", PROOF, when=is_ours, gives_way=True),
        Sign("Failed setting context: …{NOT_INITIALIZED|initialization error}", PROOF),
        Sign("{cudaGetDevice|cudaSetDevice}…failed. Status: initialization error", STRONG),
        Sign("implicit initialization on GPU:{index:int} failed. Status: initialization error", STRONG),
        Sign("cudaSuccess (3 vs. 0) initialization error", STRONG),
        Sign("cuCtxSetCurrent(…) (0 vs. 3)", STRONG),
    ],
    examine=_examine,
)
