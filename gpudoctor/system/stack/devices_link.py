"""The last link: whether the framework starts, and lists a GPU or a TPU."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import count
from gpudoctor.system.machine import tensorflow_devices
from gpudoctor.system.stack import remedies
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.start import Answer, jax_platforms

_SHOW_LOADING = "Set `TF_CPP_VMODULE=dso_loader=1` before importing it, and it logs each library that fails to load."


def devices_link(stack: Stack, answer: Answer) -> Link:
    device = "TPU" if stack.kind == "tpu" else "GPU"
    link = Link(f"{stack.title}'s {device}s", "unknown", "not tried", "1 or more")
    broken = replace(link, status="broken", cause="device.tpu" if stack.kind == "tpu" else "cuda.no-gpu")
    if answer.failure:
        return _failed_import(stack, broken, answer.failure)
    if stack.framework == "jax" and jax_platforms() == "cpu" and not answer.devices:
        step = "Remove that setting, and restart the kernel."
        return replace(broken, found=f"0 {device}s", notes=("`JAX_PLATFORMS` keeps JAX on the CPU.",), remedies=(step,))
    if answer.devices is None:
        found = "not tried, as that would take the TPU" if stack.tpu else link.found
        return replace(link, found="no answer in time" if answer.is_late else found)
    found = count(answer.devices, device)
    if answer.devices and device == "GPU" and stack.framework == "tensorflow" and _tensorflow_hides_them():
        note = "TensorFlow found a GPU but does not use it, as after `tf.config.set_visible_devices([], 'GPU')`."
        return replace(broken, found=found, notes=(note,), remedies=("Remove that call, and restart the kernel.",))
    if answer.devices:
        return replace(link, status="ok", found=found)
    steps = [f"Restart the kernel: {stack.title} looks for {device}s only once."] if answer.is_from_here else []
    if stack.framework == "tensorflow" and stack.gpus:
        steps.append(_SHOW_LOADING)
    notes = (f"{stack.title} lists no {device}.", *answer.reasons)
    return replace(broken, found=found, notes=notes, remedies=tuple(steps) if stack.gpus or stack.tpu else ())


def _tensorflow_hides_them() -> bool:
    devices = tensorflow_devices()
    return devices is not None and "GPU:0" not in devices


def _failed_import(stack: Stack, link: Link, complaint: str) -> Link:
    notes = (f"`import {stack.framework}` fails: {complaint}",)
    step = f"Run `pip check`, and install the versions that it asks for, or install {stack.title} in a new environment."
    steps = (step, *remedies.as_steps(None, stack.platform))
    return replace(link, found="it does not import", notes=notes, cause="install.conflict", remedies=steps)
