"""The TPU is absent, or is not set up as this runtime needs."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.shared.cuda import finding_of
from gpudoctor.core.diagnosis import Fix
from gpudoctor.repair.code import Code
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.cuts import without_call
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.system.stack.facts import Stack

# Text alone never shows whether there is a TPU, so its advice covers both cases.
_LOCAL = 'On a TPU runtime of Colab or Kaggle, or a TPU VM, use `TPUClusterResolver(tpu="local")`.'
_TPU_BUILD = (
    "On a TPU runtime, the plain `tensorflow` cannot use the TPU: replace it with `tensorflow-tpu` and its `libtpu`, "
    "or run Keras 3 on JAX."
)
_NO_TPU = "On a runtime without a TPU, choose one that has it, or use `tf.distribute.get_strategy()`."
_RELEASE_IT = (
    "Stop the other process or notebook that uses the TPU (`lsof /dev/accel* /dev/vfio/*` names it), and restart.",
    "Use one framework in each process: importing TensorFlow's TPU build can take the TPU from JAX or PyTorch.",
)
_START_AFRESH = (
    "Restart the runtime, with no other process on the TPU.",
    "If it stays, install the `libtpu` that your framework's release asks for, or start a new TPU runtime.",
)
_CHECK_THE_NODE = ("For a separate TPU, check its name, zone and project, and that it is running.", _LOCAL)
_SET_UP_OPS = (
    "{ConfigureDistributedTPU|ShutdownDistributedTPU|TPUReplicate|TPUPartitioned|TPUOrdinal|TPUCompil|TPUExecute}"
)
_UNREACHABLE = (
    "No TPUs with the specified names exist",
    "Could not lookup TPU metadata from name",
    "Cannot find any TPU cores in the system",
    "Fail to initialize TPU system with master",
    "Failed to connect to the Tensorflow master. The TPU worker may not be ready",
    "TPU {name} is not yet ready; state",
    "Timed out waiting for TPU",
    "Run pip install cloud-tpu-client to fix",
)
_OTHER_RELEASE = "__inference__tpu_init_fn…is neither a type of a primitive operation"
_BUSY = ("already in use", "resource busy")
_UNCONNECTED = "TensorFlow runs TPU code, but is not connected to a TPU"
_IN_USE = "Another process holds the TPU, which serves one at a time"


def _is_raised(match: Match) -> bool:
    """JAX logs that it finds no TPU on every machine without one."""
    text = match.passage.text
    return match.passage.kind == "error" and "xla_bridge.py:" not in text and "INFO:" not in text


def _framework(match: Match) -> str:
    report = match.report
    if report.ran_through("torch_xla"):
        return "torch"
    return "jax" if report.ran_through("/jax/") or report.has("backend tpu", "jax.tools") else "tensorflow"


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.system.stack.facts import Stack
    from gpudoctor.system.stack.other_links import tpu_build_link

    stack = Stack(scene.machine, scene.budget, _framework(match))
    if stack.tpu is None:
        return _without_a_tpu(scene, stack, match)
    seen = f"This machine has a {stack.tpu.name}. {stack.tpu.evidence}"
    if not stack.tpu.is_attached:
        return Finding(evidence=[f"{stack.tpu.evidence} The TPU itself was not looked up."], settles=False)
    resolvers = _resolvers(scene.code)
    if (link := tpu_build_link(stack)).status == "broken":
        finding = finding_of(link)
        also = [_LOCAL] if resolvers else []
        return replace(finding, evidence=[seen], remedies=[*finding.remedies, *also])
    if resolvers and scene.code.failing_call("TPUClusterResolver", "connect"):
        changes = [call.set_argument("tpu", '"local"', 0) for call in resolvers]
        return Finding(
            'The TPU is attached to this machine, so `TPUClusterResolver` needs `tpu="local"`',
            [seen],
            [scene.code.fix("Use this machine's TPU", changes)],
            set_in=resolvers[0].location,
            remedies=[_LOCAL],
            probed=True,
        )
    advice = _RELEASE_IT if match.report.has(*_BUSY) else _START_AFRESH
    is_unconnected = match.report.has("TPU Name", "COLAB_TPU_ADDR", "No OpKernel")
    return Finding(evidence=[seen], remedies=[_LOCAL, _START_AFRESH[1]] if is_unconnected else advice)


def _without_a_tpu(scene: Scene, stack: Stack, match: Match) -> Finding | None:
    if match.report.has(*_BUSY, *_UNREACHABLE, _OTHER_RELEASE):
        return None  # the error itself speaks of a TPU, which may be elsewhere
    service = stack.platform.service
    menu = "Runtime → Change runtime type" if service == "Colab" else "Settings → Accelerator"
    return Finding(
        f"The code asks for a TPU, but this {f'{service} runtime' if service else 'machine'} shows no sign of one",
        ["No device file or variable points to a TPU."],
        [_use_default_strategy(scene.code) if stack.framework == "tensorflow" else None],
        remedies=[f"To get one, choose {menu}." if service else "Run this on a TPU VM, or take the TPU's set-up out."],
    )


def _is_resolver(call: Site) -> bool:
    return "TPUClusterResolver" in call.text.partition("(")[0]


def _resolvers(code: Code) -> list[Site]:
    """Those still to run that do not ask for the local TPU."""
    calls = filter(_is_resolver, still_to_run(code, ast.Call))
    return [call for call in calls if code.value(call.argument("tpu", 0)) != "local"]


def _use_default_strategy(code: Code) -> Fix | None:
    changes = []
    for call in still_to_run(code, ast.Call):
        if call.callee == "TPUStrategy":
            changes.append(call.replace(f"{code.spell('tensorflow.distribute.get_strategy')}()"))
        elif _is_resolver(call) or (call.receiver and call.callee == "master"):
            changes.append(call.replace("None"))
        elif call.callee in ("experimental_connect_to_cluster", "initialize_tpu_system"):
            changes.append(without_call(call))
    return code.fix("Use the default strategy", changes, consequences=["runs on one GPU or the CPU, not on a TPU"])


CAUSE = Cause(
    id="device.tpu",
    summary="The TPU is absent, or is not set up as this runtime needs",
    explanation=(
        "Older tutorials connect to a TPU on another machine. Today's TPU runtimes have it attached, need a build of "
        "the framework with `libtpu`, and serve one process at a time."
    ),
    check="Run `gpudoctor check`, which says whether there is a TPU, and whether the installed build can use it.",
    remedies=[_LOCAL, _TPU_BUILD, _NO_TPU],
    signs=[
        Sign(
            "Please provide a TPU Name to connect to",
            PROOF,
            "`TPUClusterResolver` is given no TPU's name, and finds none",
            advice=(_LOCAL, _TPU_BUILD, _NO_TPU),
        ),
        Sign(
            "KeyError: {variable=COLAB_TPU_ADDR|TPU_NAME}",
            STRONG,
            "`{variable}` is not set, as on today's TPU runtimes and on those without a TPU",
            advice=(_LOCAL, _NO_TPU),
        ),
        Sign("Not connected to a TPU runtime", STRONG, _UNCONNECTED, advice=(_LOCAL, _TPU_BUILD, _NO_TPU)),
        *(
            Sign(template, PROOF, _UNCONNECTED, advice=(_TPU_BUILD, _NO_TPU))
            for template in (
                f"No OpKernel was registered to support Op {_SET_UP_OPS}",
                f"Op type not registered {_SET_UP_OPS}",
                "TPUs not found in the cluster",
                "No matching devices found for …TPU_SYSTEM",
            )
        ),
        Sign(
            _OTHER_RELEASE,
            PROOF,
            "The TPU's machine runs another release of TensorFlow than this one",
            advice="Use the TensorFlow release that the TPU was made with. On Colab and Kaggle, keep theirs.",
        ),
        *(
            Sign(template, STRONG, "TensorFlow cannot reach the TPU that it was told to use", advice=_CHECK_THE_NODE)
            for template in _UNREACHABLE
        ),
        Sign(
            "{The TPU is|libtpu.so is|libtpu.so} already in use", STRONG, _IN_USE, at_startup=True, advice=_RELEASE_IT
        ),
        Sign("open(/dev/{vfio|accel}…Device or resource busy", PROOF, _IN_USE, advice=_RELEASE_IT),
        Sign(
            "{TPU initialization failed|Failed to initialize TPU system|Failed to get global TPU topology}",
            STRONG,
            "The TPU does not start",
            _is_raised,
            advice=(*_START_AFRESH, "On a runtime without a TPU, do not ask for one."),
            gives_way=True,
        ),
        Sign("No TPU platform {registered|found}", LIKELY, _UNCONNECTED, advice=(_TPU_BUILD, _NO_TPU)),
        Sign(
            "Tpu{function} not available in this library",
            STRONG,
            "The installed `libtpu` is from another release than the framework",
            advice="Install the `libtpu` that your framework's release asks for, and restart.",
        ),
        Sign("TPU platform {has not been|is not} initialized", STRONG, "The TPU has not started", advice=_START_AFRESH),
        Sign(
            "{Unable to initialize|Unknown|Requested} backend tpu",
            STRONG,
            "JAX is told to use a TPU, and cannot start one",
            _is_raised,
            advice=(
                "On a TPU runtime, install JAX with its `tpu` extra, which brings `libtpu`, and restart.",
                "On a runtime without a TPU, take `tpu` out of `JAX_PLATFORMS` and of calls such as `jax.devices`.",
            ),
            gives_way=True,
        ),
        Sign(
            "jax.tools.colab_tpu.setup_tpu() was required for older JAX versions",
            STRONG,
            "`setup_tpu()` is for TPU runtimes that no longer exist",
            advice="Remove the call: on today's TPU runtimes JAX finds the TPU by itself.",
        ),
        Sign(
            "A Google TPU may be present on this machine, but",
            STRONG,
            "This machine has a TPU, but the installed JAX cannot use it",
            at_startup=True,
            advice="Install JAX with its `tpu` extra, which brings `libtpu`, and restart.",
        ),
    ],
    examine=_examine,
)
