"""A kernel of PyTorch's failed on the GPU, which leaves CUDA dead in that process; or its workers failed."""

from __future__ import annotations

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Match, Sign
from gpudoctor.causes.frameworks import common

_DEAD = "the GPU is unusable until a restart"
_ON_THE_CPU = (
    "Then run one step with the model and the batch on the CPU, where a bad index or label gives a clear error."
)
_BLOCKING = "Set `CUDA_LAUNCH_BLOCKING=1` before importing PyTorch, so that the error comes from the line at fault."
_ASSERTED = "An assertion failed inside a GPU kernel"
# Any later call may be the one to report a failed assertion.
_AFTERMATH = Sign("{CUDA error|cuDNN error|HIP error|cuda runtime error|cublas runtime error}", HUNCH)

_LABEL = Cause(
    id="model.label-out-of-range",
    summary=f"A label is outside the model's classes, and {_DEAD}",
    explanation="With N outputs, a loss takes the labels 0 to N - 1. On a GPU, any other fails an assertion.",
    check="Compare the smallest and largest label with the width of the last layer.",
    remedies=[
        "Number the labels from 0, and give the last layer one output for each. Pass a label that marks unlabelled "
        "data as the loss's `ignore_index`.",
        common.RESTART,
    ],
    is_narrow=True,
    signs=[
        Sign("Assertion {t >= 0 && t < n_classes|cur_target >= 0 && cur_target < n_classes}", PROOF),
        Sign("Assertion {target_k|target_idx|cur_target} >= 0 &&", PROOF),
        _AFTERMATH,
    ],
)

_TABLE = f"An index is outside its table, as with a token id or a position that an embedding lacks, and {_DEAD}"
_INDEX = Cause(
    id="model.index-out-of-range",
    summary=f"An index is outside the tensor that it selects from, and {_DEAD}",
    explanation="A dimension of size N takes the indices 0 to N - 1. On a GPU, any other fails an assertion.",
    check="Run one step on the CPU, where the error names the line.",
    remedies=[
        common.RESTART,
        _ON_THE_CPU,
        "For an embedding, make `num_embeddings` larger than the largest id, call `resize_token_embeddings` after "
        "adding tokens, and cut sequences to the model's length.",
    ],
    is_narrow=True,
    signs=[
        Sign("Assertion srcIndex < srcSelectDimSize", PROOF, _TABLE),
        Sign("vectorized gather kernel index out of bounds", PROOF),
        Sign("Assertion …index out of bounds", PROOF),
        Sign("Assertion {dstIndex < dstAddDimSize|indexValue >= 0|idx_dim >= 0|input_index < num_rows}", PROOF),
        _AFTERMATH,
    ],
)

_BAD_VALUES = [
    Sign(
        "Assertion {input_val >= zero && input_val <= one|*input >= 0. && *input <= 1.|input >= 0. && input <= 1.}",
        PROOF,
        f"Binary cross-entropy got a prediction that is outside 0 to 1, or NaN, and {_DEAD}",
        advice=(
            "If the model ends without a sigmoid, use `BCEWithLogitsLoss`. If it has one, its output was NaN: "
            "check the inputs, and lower the learning rate.",
            common.RESTART,
        ),
    ),
    Sign(
        "Assertion target_val >= zero && target_val <= one",
        PROOF,
        f"Binary cross-entropy got a label that is outside 0 to 1, and {_DEAD}",
        advice=("Turn the labels into 0 and 1. Divide a mask of 0 and 255 by 255.", common.RESTART),
    ),
    Sign(
        "Assertion {probability tensor contains either|invalid multinomial distribution}",
        PROOF,
        f"The probabilities to sample from hold NaN, infinity or a negative value, and {_DEAD}",
        advice=(
            common.RESTART,
            "If the model runs in `float16`, its logits overflow: use `bfloat16` or `float32`.",
        ),
    ),
]


def _is_unfamiliar(match: Match) -> bool:
    known = (sign for sign in (*_LABEL.signs, *_INDEX.signs, *_BAD_VALUES) if sign.weight == PROOF)
    return not any(match.report.has(sign.template) for sign in known)


_FAULT = Cause(
    id="cuda.kernel-fault",
    summary=f"A GPU kernel crashed, and {_DEAD}",
    explanation=(
        "The GPU runs behind Python, so the fault is reported by some later line. An index or a label out of range "
        "is the usual source."
    ),
    check="After a restart, run the same step on the CPU, which checks indices.",
    remedies=[common.RESTART, _ON_THE_CPU, _BLOCKING],
    is_narrow=True,
    signs=[
        *_BAD_VALUES,
        Sign(
            "thread: [{thread:text}] Assertion {condition:text} failed",
            PROOF,
            f"{_ASSERTED}: `{{condition}}`",
            _is_unfamiliar,
        ),
        Sign(
            "device-side assert triggered",
            PROOF,
            f"{_ASSERTED}, most often on a label or an index out of range",
            gives_way=True,
        ),
        Sign("CUDA error: {misaligned address|invalid program counter|hardware stack error}", PROOF),
        Sign(
            "{Memory access fault by GPU node|HSA_STATUS_ERROR_EXCEPTION|HSA_STATUS_ERROR_MEMORY}",
            PROOF,
            advice=(
                common.RESTART,
                _ON_THE_CPU,
                "Set `AMD_SERIALIZE_KERNEL=3`, so that the error comes from its line.",
            ),
        ),
        Sign(
            "{CUBLAS|CUDNN}_STATUS_{EXECUTION_FAILED|MAPPING_ERROR}",
            LIKELY,
            "A cuBLAS or cuDNN call failed, most often because an earlier kernel had crashed",
            gives_way=True,
        ),
        Sign("cublas runtime error: the GPU program failed to execute", LIKELY, gives_way=True),
        Sign("CUBLAS_STATUS_INTERNAL_ERROR", POSSIBLE),
        Sign(
            "command buffer exited with error status",
            LIKELY,
            "A kernel failed on Apple's GPU, so the results since may be wrong",
            advice=("Restart the kernel.", "Run that part on the CPU, or try a smaller batch and a current PyTorch."),
        ),
        Sign("CUBLAS_STATUS_{NOT_INITIALIZED|ALLOC_FAILED} when calling", POSSIBLE),
    ],
)

_FORK = Cause(
    id="cuda.fork",
    summary="A forked worker process uses CUDA, which its parent had already started",
    explanation="CUDA does not survive `fork`, with which a `DataLoader` and `multiprocessing` start workers on Linux.",
    check="See whether it also happens with `num_workers=0`.",
    remedies=[
        "Keep a `Dataset` and its `collate_fn` on the CPU, and move each batch in the loop. Or pass `num_workers=0`.",
        common.SPAWN,
        "Before `notebook_launcher`, use the GPU nowhere: make the model inside the function that it starts.",
    ],
    is_narrow=True,
    signs=[
        Sign("Cannot re-initialize CUDA in forked subprocess", PROOF),
        Sign("{CUDA error|cuda runtime error (3)}: initialization error", STRONG),
    ],
)

_NCCL = Cause(
    id="cuda.nccl",
    summary="NCCL, which combines the GPUs' results, failed",
    explanation="NCCL says only which kind of call failed, and fails on every rank when one of them stops.",
    check=common.NCCL_LOG,
    remedies=[common.NCCL_LOG, common.MORE_SHARED_MEMORY, "Across machines, set `NCCL_SOCKET_IFNAME`."],
    is_narrow=True,
    signs=[
        Sign(
            "Duplicate GPU detected",
            PROOF,
            "Two ranks use the same GPU",
            advice="Call `torch.cuda.set_device(local_rank)` first, and start no more processes than there are GPUs.",
        ),
        Sign(
            "Watchdog caught collective operation timeout",
            PROOF,
            "A rank waited in vain for the others, one of which has stopped or is at another step",
            advice=(
                "Look in the other ranks' logs for an earlier error.",
                "Give every rank the same number of batches, and make no collective call on one rank only.",
                "If one rank is only slow, raise `timeout` in `init_process_group`.",
            ),
            gives_way=True,
        ),
        Sign(
            "Distributed package doesn't have NCCL built in",
            PROOF,
            "This PyTorch has no NCCL, as none has on Windows or macOS",
            advice='Pass `backend="gloo"` to `init_process_group`.',
        ),
        Sign("NCCL {error in:|Error 1:|Error 2:|Error 3:|Error 5:}", PROOF, gives_way=True),
        Sign("nccl{SystemError|UnhandledCudaError|InternalError|InvalidUsage|RemoteError|InvalidArgument}", STRONG),
        Sign("is setting up NCCL communicator and retrieving", LIKELY),
    ],
)

CAUSES = (_LABEL, _INDEX, _FAULT, _FORK, _NCCL)
