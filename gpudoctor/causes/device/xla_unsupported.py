"""An op or resource cannot be used under XLA."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.device.shared.xla import model_uses_xla, switches, without_xla
from gpudoctor.scene.remaining import calls_to_come

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DYNAMIC = "XLA needs every shape when it compiles, but one here depends on the data"
_SAME_DEVICE = "Build or load the model under the same `tf.device` that runs it, or compile with `jit_compile=False`."


def _says(match: Match) -> str:
    if match["op"].startswith("_") and match.report.has("DT_STRING"):
        return "XLA (`jit_compile`) cannot take or return strings"
    return f"XLA (`jit_compile`) cannot compile `{match['op']}`"


def _examine(scene: Scene, match: Match) -> Finding | None:
    sites = switches(scene)
    if not sites and not model_uses_xla(scene):
        return None
    op = match["op"] if "op" in match and not match["op"].startswith("_") else ""
    return Finding(
        _who_uses(scene, op) if op else "",
        [
            f"`jit_compile={sites[0].text}` turns XLA on." if sites else "Keras turned `jit_compile` on by itself.",
            f"XLA has no kernel for the op `{op}`." if op else "",
        ],
        [without_xla(scene)],
        set_in=scene.code.origin(sites[0]).location if sites else None,
        settles=not re.match("tf2xla|Compilation", match.text),  # these wrap any fault that XLA meets
    )


def _who_uses(scene: Scene, op: str) -> str:
    """A headline that names the user's function, if the op was made in one."""
    callbacks = calls_to_come(scene.code, "py_function", "numpy_function", "py_func") if "PyFunc" in op else []
    maker = next(iter(callbacks or scene.code.stack), None)
    if maker is None or not maker.function_name:
        return ""
    what = f"`{maker.callee}`, which calls Python" if callbacks else f"`{op}`"
    return f"`{maker.function_name}` uses {what}, and XLA (`jit_compile`) cannot compile that"


CAUSE = Cause(
    id="device.xla-unsupported",
    summary="XLA cannot compile part of this function",
    explanation=(
        "XLA (`jit_compile`) takes no Python callbacks, strings or data-dependent shapes, and only one device. "
        "Keras 3 turns it on by itself when there is a GPU."
    ),
    check="Run once with `jit_compile=False`.",
    remedies=[
        "Pass `jit_compile=False` to `model.compile` or `tf.function`.",
        "To keep XLA, move the op out of the model, such as into the `tf.data` pipeline.",
    ],
    is_narrow=True,
    signs=[
        Sign("No registered {op} OpKernel for XLA_{kind}_JIT", PROOF, _says),
        Sign("Detected unsupported operations when trying to compile", PROOF),
        Sign("Function invoked by the following node is not compilable", STRONG),
        Sign(
            "access resource {variable:text}{(defined|located in}…{held=CPU|GPU}:… from device …{used=CPU|GPU}:",
            STRONG,
            "`{variable}` is on a {held}, but XLA runs the function on another device, a {used}",
            advice=_SAME_DEVICE,
        ),
        Sign(
            "tfvariable_on_a_different_device",
            STRONG,
            "XLA cannot use a variable that is on another device",
            advice=_SAME_DEVICE,
        ),
        Sign("Cannot dynamically create a variable inside a function compiled", STRONG),
        Sign("must be a compile-time constant", STRONG, _DYNAMIC),
        Sign("XLA compilation requires", STRONG, _DYNAMIC),
        Sign("Asked to propagate a dynamic dimension", STRONG, _DYNAMIC),
        Sign("Reading input as constant from a dynamic tensor", STRONG, _DYNAMIC),
        Sign(
            "TensorList crossing the XLA/TF boundary", STRONG, "A `TensorArray` cannot enter or leave an XLA function"
        ),
        Sign("not supported by XLA", STRONG, when=lambda match: not match.report.has("not supported by XLA service")),
        Sign("XLA does not support", STRONG),
        Sign("Unsupported type in DataTypeToPrimitiveType", STRONG, "XLA cannot hold strings, variants or resources"),
        Sign("unsupported op: No registered", STRONG),
        Sign("cannot enable run_eagerly and jit_compile", STRONG, "`run_eagerly` and `jit_compile` exclude each other"),
        Sign("tf2xla conversion failed", POSSIBLE),
        Sign("Compilation failure:", POSSIBLE, generic=True),
        Sign(
            "could not find registered platform with id",
            STRONG,
            "XLA has no compiler for this device, as on Apple's Metal GPU, and Keras' optimizers from 2.11 on use XLA",
            advice=(
                "Compile with `jit_compile=False`. In Keras 2.11 to 2.15, take the optimizer from "
                "`keras.optimizers.legacy`."
            ),
        ),
        Sign(
            "shapes of {then and else branches|loop body} do not match",
            STRONG,
            "XLA needs one fixed shape on both branches of an `if`, and on every turn of a loop",
        ),
        Sign("is not supported to have a dynamic dimension", STRONG),
        Sign(
            "could not find registered compiler for platform {platform}",
            LIKELY,
            "This TensorFlow was built without XLA for `{platform}`",
        ),
    ],
    examine=_examine,
)
