"""The last link: whether the framework starts, and lists a GPU or a TPU."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import count
from gpudoctor.system.machine import tensorflow_devices
from gpudoctor.system.stack import remedies
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.start import Answer, jax_platforms

_HIDDEN = "TensorFlow found a GPU but does not use it, as after `tf.config.set_visible_devices([], 'GPU')`."
_SHOW_LOADING = "Set `TF_CPP_VMODULE=dso_loader=1` before importing it, and it logs each library that fails to load."


def devices_link(stack: Stack, answer: Answer) -> Link:
    device, cause = ("TPU", "device.tpu") if stack.kind == "tpu" else ("GPU", "cuda.no-gpu")
    link = Link(f"{stack.title}'s {device}s", "unknown", "not tried", "1 or more")
    broken = replace(link, status="broken", found=count(answer.devices or 0, device), cause=cause)
    if answer.failure:
        return _failed_import(stack, broken, answer.failure)
    if answer.devices:
        if device == "GPU" and stack.framework == "tensorflow" and _tensorflow_hides_them():
            return replace(broken, notes=(_HIDDEN,), remedies=("Remove that call, and restart the kernel.",))
        return replace(link, status="ok", found=broken.found)
    if stack.framework == "jax" and jax_platforms() == "cpu":
        step = "Remove that setting, and restart the kernel."
        return replace(broken, notes=("`JAX_PLATFORMS` keeps JAX on the CPU.",), remedies=(step,))
    if answer.devices is None:
        found = "not tried, as that would take the TPU" if stack.tpu else link.found
        return replace(link, found="no answer in time" if answer.is_late else found)
    notes = (f"{stack.title} lists no {device}.", *answer.reasons)
    return replace(broken, notes=notes, remedies=_to_list_one(stack, answer, device))


def _to_list_one(stack: Stack, answer: Answer, device: str) -> tuple[str, ...]:
    """The steps for a framework that lists no device, though the machine has one."""
    if not (stack.gpus or stack.tpu):
        return ()
    steps = [f"Restart the kernel: {stack.title} looks for {device}s only once."] if answer.is_from_here else []
    if stack.framework == "tensorflow" and stack.gpus:
        steps.append(_SHOW_LOADING)
    return tuple(steps)


def _tensorflow_hides_them() -> bool:
    devices = tensorflow_devices()
    return devices is not None and "GPU:0" not in devices


def _failed_import(stack: Stack, link: Link, complaint: str) -> Link:
    notes = (f"`import {stack.framework}` fails: {complaint}",)
    step = f"Run `pip check`, and install the versions that it asks for, or install {stack.title} in a new environment."
    steps = (step, *remedies.as_steps(None, stack.platform))
    return replace(link, found="it does not import", notes=notes, cause="install.conflict", remedies=steps)
