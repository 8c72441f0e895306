"""The links that Python packages make: TensorFlow's build, and the Keras, NumPy and protobuf beside it."""

from __future__ import annotations

import json
import sys
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion

from gpudoctor.core.checkup import Link
from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.core.wording import count
from gpudoctor.system.cuda_releases import dotted, version
from gpudoctor.system.machine import tensorflow_devices, tensorflow_physical_gpus
from gpudoctor.system.stack import apart, remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.packages import installed_version

PACKAGES = {"Keras": "keras", "NumPy": "numpy", "protobuf": "protobuf"}
MODULES = {"keras": "keras", "numpy": "numpy", "protobuf": "google.protobuf"}
# Limits that these releases have, but could not state since the newer package did not exist yet.
_UNSTATED = {"numpy": ((2, 18), "<2"), "protobuf": ((2, 7, 3), "<3.21"), "keras": ((2, 16), "<3")}
_TRIAL = """
import json, sys
sys.path[:] = json.loads(sys.argv[1])
import tensorflow as tf
print(len(tf.config.experimental.list_physical_devices("GPU")))
"""
_SHORTEST_TRIAL = 10  # seconds; with less, importing TensorFlow would only use up the budget


def build_link(stack: Stack) -> Link:
    build, platform = stack.build, stack.platform
    wanted = "tensorflow[and-cuda]" if stack.machine.gpus and platform.system in ("linux", "wsl") else "tensorflow"
    if build is None:
        fix = remedies.install("Install TensorFlow", wanted)
        notes = (f"TensorFlow is not installed for `{sys.executable}`.",)
        steps = remedies.as_steps(fix, platform)
        return Link("TensorFlow", "broken", "not installed", "", notes, "install.conflict", steps, fix)
    if build.has_cuda:
        return Link("TensorFlow", "ok", f"{build.version}, built for CUDA {dotted(build.cuda)}".strip())
    link = Link("TensorFlow", "ok", f"{build.version}, built without CUDA")
    if not stack.machine.gpus:
        return link
    notes = (f"This build of {build.name} (`{build.distribution}`) has no GPU support.",)
    link = replace(link, status="broken", needed="a CUDA build", notes=notes, cause="cuda.no-gpu")
    if platform.system == "windows":
        older = 'Or, on Python 3.10, `pip install "tensorflow<2.11" "numpy<2"` with CUDA 11.2 and cuDNN 8.1.'
        return replace(link, remedies=(remedies.USE_WSL, older))
    if build.by_conda:
        fix = remedies.install("Install TensorFlow's GPU build", "tensorflow-gpu", tool="conda")
        return replace(link, remedies=remedies.as_steps(fix, platform), fix=fix)
    step = f'Run `pip uninstall {build.distribution}`, then `pip install --force-reinstall "{wanted}"`, and restart.'
    return replace(link, remedies=(step,))


def package_link(stack: Stack, title: str) -> Link:
    name = PACKAGES.get(title, title)
    found, build = installed_version(name), stack.build
    wanted = build and wanted_by(build, name)
    if not (build and wanted):
        return Link(title, "ok" if found and build else "unknown", found or "not installed")
    link = Link(title, "ok", found or "not installed", str(wanted.specifier))
    if not (found and suits(found, wanted)):
        have = f"{title} {found} is installed" if found else f"{title} is not installed"
        fix = remedies.install(f"Install the {title} that {build.name} needs", wanted)
        notes, steps = (f"{have}, but {build.name} needs `{wanted}`.",), remedies.as_steps(fix, stack.platform)
        # A package outside the stated range often works all the same.
        link = replace(link, status="warning" if loaded_tensorflow() else "broken")
        return replace(link, notes=notes, cause="install.conflict", remedies=steps, fix=fix)
    running = getattr(sys.modules.get(MODULES.get(name, name)), "__version__", found)
    if version(running) != version(found):
        note = f"{title} {found} was installed after this kernel had imported {running}."
        return replace(
            link, status="warning", notes=(note,), cause="install.conflict", remedies=("Restart the kernel.",)
        )
    return link


def wanted_by(build: Build, name: str) -> Requirement | None:
    wanted = build.requirements.get(name)
    if wanted and name in _UNSTATED:
        before, limit = _UNSTATED[name]
        if version(build.version) < before and not any(it.operator[0] in "<~=" for it in wanted.specifier):
            return Requirement(f"{name}{wanted.specifier & limit}")
    return wanted


def suits(found: str, wanted: Requirement) -> bool:
    try:
        return wanted.specifier.contains(found, prereleases=True)
    except InvalidVersion:
        return True


def trial_link(stack: Stack) -> Link:
    """The last word: whether TensorFlow starts, and lists a GPU."""
    link = Link("TensorFlow's GPUs", "unknown", "not tried", "1 or more")
    found, log = tensorflow_physical_gpus(), ""
    is_worth_a_trial = stack.build and (stack.machine.gpus or not loaded_tensorflow())
    if found is None and is_worth_a_trial and stack.budget.left >= _SHORTEST_TRIAL:
        outcome = apart.run_python(_TRIAL, [json.dumps(sys.path, default=str)], stack.budget, most_seconds=60)
        if outcome is None:
            return replace(link, found="no answer in time")
        if outcome.status:
            return _failed_import(stack, link, outcome)
        found, log = int(outcome.output.split()[-1]), outcome.log
    if found is None:
        return link
    link = replace(link, found=count(found, "GPU"))
    devices = tensorflow_devices()
    if found and (devices is None or "GPU:0" in devices):
        return replace(link, status="ok")
    if found:
        note = "TensorFlow found a GPU but does not use it, as after `tf.config.set_visible_devices([], 'GPU')`."
        step = "Remove that call, and restart the kernel."
        return replace(link, status="broken", notes=(note,), cause="cuda.no-gpu", remedies=(step,))
    reasons = [line.partition("] ")[2][:300] for line in log.splitlines() if "cuInit" in line or "dlopen" in line]
    steps = (
        "Restart the kernel: TensorFlow looks for GPUs only once.",
        "Set `TF_CPP_VMODULE=dso_loader=1` before importing it, and it logs each library that fails to load.",
    )
    notes = ("TensorFlow lists no GPU.", *reasons[:2])
    return replace(link, status="broken", notes=notes, cause="cuda.no-gpu", remedies=steps if stack.gpus else ())


def _failed_import(stack: Stack, link: Link, outcome: apart.Outcome) -> Link:
    notes = (f"`import tensorflow` fails: {outcome.complaint}",)
    step = "Run `pip check`, and install the versions that it asks for, or install TensorFlow in a new environment."
    steps = (step, *remedies.as_steps(None, stack.platform))
    return replace(
        link, status="broken", found="it does not import", notes=notes, cause="install.conflict", remedies=steps
    )
