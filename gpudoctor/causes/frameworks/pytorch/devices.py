"""PyTorch is asked for a device that does not exist, or for an op that a device lacks."""

from __future__ import annotations

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Sign

_NOT_PRESENT = Cause(
    id="device.not-present",
    summary="The code names a GPU that PyTorch does not have",
    explanation="PyTorch numbers the GPUs that `CUDA_VISIBLE_DEVICES` leaves from 0, whatever their numbers there.",
    check="Print `torch.cuda.device_count()`.",
    remedies=[
        "Use an index below `torch.cuda.device_count()`: the first visible GPU is always `cuda:0`.",
        "Start no more processes than there are GPUs.",
    ],
    is_narrow=True,
    signs=[
        Sign("{invalid device ordinal|AssertionError: Invalid device id}", STRONG),
        Sign(
            "{PyTorch is not linked with support for|Torch not compiled with} {kind=mps|xpu}",
            STRONG,
            "This PyTorch was built without the device `{kind}`",
            advice='Use `"cuda"` or `"cpu"` in its place. `mps` exists only on macOS, and not in a container there.',
        ),
        Sign("device >= 0 && device < num_gpus INTERNAL ASSERT FAILED", STRONG),
        Sign(
            "deserialize object on CUDA device {index:int} but torch.cuda.device_count() is {count:int}",
            PROOF,
            "The file was saved from `cuda:{index}`, which does not exist here",
            advice='Pass `map_location="cpu"` to `torch.load`, and move the model afterwards.',
        ),
    ],
)

_NO_KERNEL = Cause(
    id="device.no-kernel",
    summary="PyTorch has no kernel for this op on this device",
    explanation="Not every op exists for every device and dtype. Apple's GPU (`mps`) lacks many.",
    check="Run the same line with its tensors on the CPU.",
    remedies=["Move the op's tensors to the CPU, and its result back."],
    is_narrow=True,
    signs=[
        Sign(
            "The operator {op} is not current{ly|} implemented for the MPS device",
            PROOF,
            "PyTorch has no `{op}` for Apple's GPU",
            advice="Set `PYTORCH_ENABLE_MPS_FALLBACK=1` before importing PyTorch, which runs such ops on the CPU.",
        ),
        Sign(
            "Cannot convert a MPS Tensor to float64",
            PROOF,
            "Apple's GPU has no `float64`",
            advice="Call `.float()` on the tensor before moving it to `mps`.",
        ),
        Sign("{is not supported on MPS|MPS does not support}", STRONG, "This op is not supported on Apple's GPU"),
        Sign(
            "Could not run {package=torchvision|torchaudio}::{op} with arguments from the CUDA backend",
            PROOF,
            "`{package}` has no `{op}` for the GPU, so it is a CPU build",
            advice="Uninstall `{package}`, and install it for the same CUDA release as `torch`.",
        ),
        Sign("Could not run {op} with arguments from the CUDA backend", STRONG, "PyTorch has no `{op}` for the GPU"),
    ],
)

_DETERMINISM = Cause(
    id="device.determinism",
    summary="Deterministic algorithms are on, and this op has none on the GPU",
    explanation="After `torch.use_deterministic_algorithms(True)`, an op whose result can vary raises an error.",
    check="Look for `use_deterministic_algorithms`, or `deterministic=True` in a trainer.",
    remedies=["Call `torch.use_deterministic_algorithms(True, warn_only=True)`. This op's result may then vary."],
    is_narrow=True,
    signs=[
        Sign("RuntimeError: …cuda…does not have a deterministic implementation", STRONG),
        Sign(
            "RuntimeError: Deterministic behavior was enabled with …because it uses CuBLAS",
            PROOF,
            "Deterministic algorithms are on, and cuBLAS needs a setting for that",
            advice="Set `CUBLAS_WORKSPACE_CONFIG=:4096:8` before importing PyTorch, and restart.",
        ),
    ],
)

CAUSES = (_NOT_PRESENT, _NO_KERNEL, _DETERMINISM)
