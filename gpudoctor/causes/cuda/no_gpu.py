"""No GPU is visible."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.cuda import finding_of, is_ours, takes_the_first_gpu
from gpudoctor.core.diagnosis import Fix

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_LISTINGS = ("list_physical_devices", "list_logical_devices", "get_visible_devices")
_PER_GPU_SETTINGS = ("set_memory_growth", "set_virtual_device_configuration", "set_logical_device_configuration")
_GET_A_GPU = (
    (
        "Turn a GPU on: Runtime → Change runtime type on Colab, Settings → Accelerator on Kaggle, `--gpus "
        "all` for a container."
    ),
    "If `nvidia-smi` lists one, run `gpudoctor check`, which says why TensorFlow does not see it.",
)


def _is_raised(match: Match) -> bool:
    return match.passage.kind == "error" and is_ours(match)


def _may_matter(match: Match) -> bool:
    """Every machine without a GPU logs these lines, so they must not lend weight to just any IndexError."""
    return not match.report.has("IndexError", "device:GPU:{index:int} with")


def _for_a_log_line(match: Match) -> Sequence[str]:
    if match.report.has("not available on native Windows"):
        return [
            'Run `wsl --install`, and there `pip install "tensorflow[and-cuda]"`. On a GTX 10xx, add '
            '`"nvidia-cudnn-cu12<9.11"`.'
        ]
    if match.report.has("CUDA_VISIBLE_DEVICES is set to"):
        return ["Remove the `CUDA_VISIBLE_DEVICES` setting, or set it to `0`, and restart the kernel."]
    return _GET_A_GPU


def _empty_listing(scene: Scene) -> Site | None:
    """`gpus[0]` in the failed statement, where `gpus` is TensorFlow's list of GPUs and is empty."""
    code = scene.code
    for item in code.stack[0].walk(ast.Subscript) if code.stack else ():
        listed = item.holder
        origin = code.origin(listed)
        if origin.callee in _LISTINGS and "GPU" in origin.text and code.value(listed, []) == []:
            return item
    return None


def _for_each_gpu(scene: Scene, item: Site) -> Fix | None:
    call = item.parent
    if not (call and call.callee in _PER_GPU_SETTINGS and call.is_a_statement and item.text.endswith("[0]")):
        return None
    name = "first_gpu" if "gpu" in scene.namespace else "gpu"
    loop = f"for {name} in {item.holder.operand}[:1]:\n    {call.text.replace(item.text, name, 1)}"
    title = "Apply the setting only if there is a GPU"
    return scene.code.fix(title, call.replace(loop), consequences=["carries on without a GPU, on the CPU"])


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.machine import tensorflow_devices

    is_index_error = scene.report.has("IndexError")  # also one that an op passes on
    item = _empty_listing(scene) if is_index_error else None
    if (is_index_error and not item and not takes_the_first_gpu(match)) or "GPU:0" in (tensorflow_devices() or ()):
        return RULED_OUT
    from gpudoctor.system.stack.chain import why_no_gpu

    link = why_no_gpu(scene.machine, scene.budget)
    if link is None:
        return None
    finding = finding_of(link)
    if item is None:
        return finding
    return replace(
        finding,
        headline=f"`{item.text}` does not exist, since TensorFlow sees no GPU",
        evidence=link.notes,
        fixes=[link.fix, _for_each_gpu(scene, item)],
    )


CAUSE = Cause(
    id="cuda.no-gpu",
    summary="TensorFlow sees no GPU",
    explanation=(
        "The machine or container has no GPU, `CUDA_VISIBLE_DEVICES` hides it, or this TensorFlow was built without "
        "GPU support, as is every release for native Windows after 2.10."
    ),
    check="Run `nvidia-smi`, then `gpudoctor check`.",
    remedies=[
        "On Colab, choose Runtime → Change runtime type. On Kaggle, choose Settings → Accelerator.",
        "Start a container with `--gpus all`, and check that `CUDA_VISIBLE_DEVICES` names a GPU that exists.",
        'On Linux, `pip install "tensorflow[and-cuda]"`. On Windows, do that in WSL.',
    ],
    signs=[
        Sign(
            "IndexError: list index out of range",
            STRONG,
            "The list of GPUs is empty",
            takes_the_first_gpu,
            advice=_GET_A_GPU,
        ),
        Sign("IndexError: list index out of range", HUNCH),
        *(
            Sign(template, STRONG, says, _may_matter, at_startup=True, advice=_for_a_log_line, gives_way=True)
            for template, says in (
                ("kernel driver does not appear to be running", "No NVIDIA GPU with a driver is present"),
                ("cuInit: …CUDA_ERROR_NO_DEVICE", "The driver shows no GPU to this process"),
            )
        ),
        *(
            Sign(template, weight, says, _may_matter, at_startup=True, advice=_for_a_log_line)
            for template, weight, says in (
                ("no NVIDIA GPU device is present", STRONG, "This machine or container has no NVIDIA GPU"),
                (
                    "CUDA_VISIBLE_DEVICES is set to {-1|an empty string}",
                    STRONG,
                    "`CUDA_VISIBLE_DEVICES` hides every GPU",
                ),
                ("cuInit: …UNKNOWN ERROR ({303|-1|34})", LIKELY, ""),
                ("Could not find cuda drivers on your machine", LIKELY, ""),
                ("No GPU devices available on machine", LIKELY, ""),
                (
                    "GPU support is not available on native Windows",
                    STRONG,
                    "On native Windows, TensorFlow uses no GPU after release 2.10",
                ),
            )
        ),
        Sign(
            "no CUDA-capable device is detected",
            STRONG,
            when=lambda found: is_ours(found) and "cuInit" not in found.passage.text,
            advice=_GET_A_GPU,
            gives_way=True,
        ),
        Sign("GPU device not found", STRONG, when=_is_raised, advice=_GET_A_GPU),
        Sign("Not enough GPU hardware devices available", STRONG, advice=_GET_A_GPU),
        Sign("Num GPUs{ Available|}: 0", LIKELY, at_startup=True, advice=_GET_A_GPU),
        Sign("No GPU{s|} {device |devices |}{found|available|detected}", LIKELY, when=_is_raised, advice=_GET_A_GPU),
        Sign(
            "could not select device driver …with capabilities: [[gpu]]",
            STRONG,
            "Docker lacks the NVIDIA Container Toolkit",
            advice=(
                "Install the NVIDIA Container Toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker`, and "
                "restart Docker."
            ),
        ),
    ],
    examine=_examine,
)
