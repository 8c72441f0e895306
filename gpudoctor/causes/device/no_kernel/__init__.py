"""The op has no kernel for that device, dtype or layout."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.device.no_kernel.dtype import WIDER, wrong_dtype
from gpudoctor.causes.device.no_kernel.layout import channels_first_calls, transposed
from gpudoctor.causes.device.shared.placement import asked_device_exists, device_in, place_softly
from gpudoctor.core.diagnosis import Evidence
from gpudoctor.parse import Report
from gpudoctor.scene.dtypes import dtype_name
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.site import Site
from gpudoctor.system.machine import tensorflow_devices

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_CHANNELS_FIRST = "On the CPU this op takes only channels-last data (NHWC), but it was given channels-first (NCHW)"
_CHANNELS_LAST = 'Use `data_format="channels_last"` with the data transposed to match, or run on a GPU.'
_UNPIN = (
    "Take the op out of its `tf.device` block, or call `tf.config.set_soft_device_placement(True)`. A "
    "session takes `allow_soft_placement=True`."
)


def _dtype(report: Report) -> str:
    found = report.find("T=DT_{dtype}")
    name = re.split(r"\W", found["dtype"])[0].lower() if found else ""
    return dtype_name(name)


def _says(match: Match) -> str:
    report = match.report
    op = f"`{report.op}`" if report.op else "The op"
    if report.has("data_format={NCHW|NCDHW}"):
        return f"{op} has no kernel here for channels-first data (NCHW)"
    if report.has("Op CudnnRNN"):
        return f"{op} runs only on a GPU, and TensorFlow placed it on none"
    named = _dtype(report)
    device = device_in(match.fields.get("device", "")) or "this device"
    return f"{op} has no kernel for {named + ' on ' if named else ''}{device}"


def _advises(match: Match) -> str:
    report = match.report
    if report.has("data_format={NCHW|NCDHW}"):
        return _CHANNELS_LAST
    if report.has("Op CudnnRNN"):
        return "Run `gpudoctor check` to see why no GPU is used, or use the plain `LSTM` and `GRU` layers."
    if "device" in match and not report.has("No registered"):
        return _UNPIN
    wider = WIDER.get(_dtype(report))
    return f'Cast the input of the op with `tf.cast(x, "{wider}")`.' if wider else ""


def _is_not_compiled(match: Match) -> bool:
    return "JIT" not in match["device"]


def _examine(scene: Scene, match: Match) -> Finding | None:
    report, code = scene.report, scene.code
    if report.has("NCHW", "NCDHW") or re.search("NHWC|NDHWC", match.text):
        if calls := channels_first_calls(code):
            return _wrong_layout(scene, calls)
    elif report.has("Op CudnnRNN"):
        return Finding(evidence=[_why_the_cpu(scene)], settles=False)
    if "device" in match and (pinned := calls_to_come(code, "device")):
        fix = place_softly(code, "Let this op run where it has a kernel", ["the op runs on the CPU"])
        return Finding(evidence=[f"`{pinned[-1].text}` pins it there."], fixes=[fix], set_in=pinned[-1].location)
    return wrong_dtype(code, (report.op or "").lower(), _dtype(report))


def _wrong_layout(scene: Scene, calls: list[tuple[Site, Site]]) -> Finding:
    code, (call, layout) = scene.code, calls[0]
    changes = [transposed(code, *call) for call in calls]
    inside = f" in `{call.function_name}`" if call.function_name else ""
    return Finding(
        f"`{call.callee}`{inside} is given `{code.value(layout)}` data, but the CPU takes only channels-last",
        [_why_the_cpu(scene)],
        [code.fix("Transpose to channels-last and back", *changes, grade="exact") if all(changes) else None],
        set_in=code.origin(layout).location,
    )


def _why_the_cpu(scene: Scene) -> str | Evidence:
    from gpudoctor.system.stack import why_no_gpu  # explaining text needs none of the probes

    broken = None if "GPU:0" in (tensorflow_devices() or ()) else why_no_gpu(scene.machine, scene.budget)
    return Evidence(broken.notes[0], "No GPU") if broken else ""


CAUSE = Cause(
    id="device.no-kernel",
    summary="The op has no kernel for that device, dtype or layout",
    explanation="Each op is written for some devices, dtypes and layouts only. The device exists, but not this mix.",
    check="Compare the op's `T` and `data_format` with the registered kernels that the error lists.",
    remedies=[
        "If the op is pinned with `tf.device`, take it out of that block, or turn on soft placement.",
        "On a CPU, use channels-last data: transpose NCHW to NHWC before the op, and back after it.",
        "Cast the op's input to `float32`. Replace `CuDNNLSTM` and `CuDNNGRU` with `LSTM` and `GRU`.",
    ],
    signs=[
        Sign("no supported kernel for {device} devices is available", STRONG, _says, advice=_advises),
        Sign("No OpKernel was registered to support Op", STRONG, _says, advice=_advises),
        Sign("No registered {op} OpKernel for {device} devices", STRONG, _says, _is_not_compiled, advice=_advises),
        Sign("Could not find {valid |}device for node", STRONG, _says, advice=_advises),
        Sign(
            "Could not satisfy device specification {device} enable_soft_placement",
            STRONG,
            _says,
            asked_device_exists,
            advice=_advises,
        ),
        Sign(
            "colocated with a group of nodes that required incompatible device",
            STRONG,
            "An op must share a device with a variable, and has no kernel for that device",
            advice=_UNPIN,
        ),
        Sign("Cannot assign a device {for operation|to node}", POSSIBLE, advice=_UNPIN),
        Sign("only support{s|} {the |}{NHWC|NDHWC}", STRONG, _CHANNELS_FIRST, advice=_CHANNELS_LAST),
        Sign("is only supported for NHWC", STRONG, _CHANNELS_FIRST, advice=_CHANNELS_LAST),
        Sign("Only NHWC data_format supported", STRONG, _CHANNELS_FIRST, advice=_CHANNELS_LAST),
        Sign("does not support NCHW", STRONG, _CHANNELS_FIRST, advice=_CHANNELS_LAST),
        Sign("conv implementation does not support grouped convolutions", POSSIBLE),
        Sign("Gradients for grouped convolutions are not supported on CPU", STRONG),
        Sign("{CPU|libxsmm and customized CPU} implementations do not yet support dilation rates", STRONG),
        Sign(
            "currently only supports dilated rates of 1", STRONG, "The CPU has no kernel for this dilated convolution"
        ),
        Sign(
            "Op type not registered {op} in binary",
            LIKELY,
            "This build has no `{op}`: import the package that adds it",
            advice="Import the package that adds it, such as `tensorflow_text`, or use the TensorFlow that saved it.",
        ),
        Sign(
            "{Cannot colocate nodes|Cannot merge devices with incompatible}",
            POSSIBLE,
            "Ops that must share a device cannot",
            advice=_UNPIN,
        ),
        Sign(
            "Cannot use GPU {for|when} …2^31",
            STRONG,
            "The GPU's kernel for this op cannot take a tensor this large",
            advice="Use a smaller batch, so that no tensor has 2^31 values.",
        ),
        Sign(
            "{non-DMA-copy attempted of tensor type|No unary variant device copy function found}",
            LIKELY,
            "Strings or a dataset are placed on the GPU, which cannot hold them",
            advice=_UNPIN,
        ),
        Sign("Fusion is not implemented: [{ops:text}]", LIKELY, "This device has no fused kernel for `{ops}`"),
    ],
    examine=_examine,
)
