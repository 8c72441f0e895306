"""The links that Python packages make: the framework's build, and the packages beside it."""

from __future__ import annotations

import sys
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.version import InvalidVersion

from gpudoctor.core.checkup import Link
from gpudoctor.system.cuda_releases import dotted, first_cuda_for, version
from gpudoctor.system.stack import installs, remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.packages import installed_version

PACKAGES = {"Keras": "keras", "NumPy": "numpy", "protobuf": "protobuf"}
MODULES = {"keras": "keras", "numpy": "numpy", "protobuf": "google.protobuf"}
# Limits that these releases have, but could not state since the newer package did not exist yet.
_UNSTATED = {"numpy": ((2, 18), "<2"), "protobuf": ((2, 7, 3), "<3.21"), "keras": ((2, 16), "<3")}
_LAST_FOR_WINDOWS = 'Or, on Python 3.10, `pip install "tensorflow<2.11" "numpy<2"` with CUDA 11.2 and cuDNN 8.1.'


def build_link(stack: Stack) -> Link:
    build, title = stack.build, stack.title
    if build is None:
        return _not_installed(stack)
    if build.has_cuda:
        return Link(title, "ok", f"{build.version}, built for CUDA {dotted(build.cuda)}".strip())
    link = Link(title, "ok", f"{build.version}, built {'for ROCm' if build.has_rocm else 'without CUDA'}")
    if not stack.has_nvidia_gpu:
        return link
    notes = (f"This build of {build.name} (`{build.distribution}`) has no support for NVIDIA's GPUs.",)
    link = replace(link, status="broken", needed="a CUDA build", notes=notes, cause="cuda.no-gpu")
    wanted, instead = installs.gpu_build(stack)
    if not wanted:
        is_on_windows = (stack.framework, stack.platform.system) == ("tensorflow", "windows")
        has_old_cuda = all(first_cuda_for(capability) < (11, 2) for capability in stack.capabilities)
        return replace(link, remedies=(instead, _LAST_FOR_WINDOWS) if is_on_windows and has_old_cuda else (instead,))
    if stack.framework == "jax":
        fix = remedies.install("Install JAX's CUDA plug-in", *wanted)
    elif build.by_conda:
        limits = ["cudnn<9.11"] if installs.has_old_gpu(stack) else []
        fix = remedies.install("Install TensorFlow's GPU build", "tensorflow-gpu", *limits, tool="conda")
    else:
        again = remedies.pip_command(wanted, "--force-reinstall")
        return replace(link, remedies=(f"Run `pip uninstall {build.distribution}`, then `{again}`, and restart.",))
    return replace(link, remedies=remedies.as_steps(fix, stack.platform), fix=fix)


def _not_installed(stack: Stack) -> Link:
    wanted, instead = installs.gpu_build(stack) if stack.has_nvidia_gpu else ([stack.framework], "")
    fix = remedies.install(f"Install {stack.title}", *wanted) if wanted else None
    notes = (f"{stack.title} is not installed for `{sys.executable}`.",)
    steps = remedies.as_steps(fix, stack.platform) if fix else (instead,)
    return Link(stack.title, "broken", "not installed", "", notes, "install.conflict", steps, fix)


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
        link = replace(link, status="warning" if stack.is_imported else "broken")
        return replace(link, notes=notes, cause="install.conflict", remedies=steps, fix=fix)
    running = getattr(sys.modules.get(MODULES.get(name, name)), "__version__", found)
    if version(running) != version(found):
        note = f"{title} {found} was installed after this kernel had imported {running}."
        return replace(
            link, status="warning", notes=(note,), cause="install.conflict", remedies=("Restart the kernel.",)
        )
    return link


def wanted_by(build: Build, name: str) -> Requirement | None:
    """The build's requirement for a package, with any upper limit that it could not state."""
    wanted = build.requirements.get(name)
    if wanted and name in _UNSTATED and build.framework == "tensorflow":
        before, limit = _UNSTATED[name]
        has_a_limit = any(specifier.operator[0] in "<~=" for specifier in wanted.specifier)
        if version(build.version) < before and not has_a_limit:
            return Requirement(f"{name}{wanted.specifier & limit}")
    return wanted


def suits(found: str, wanted: Requirement) -> bool:
    try:
        return wanted.specifier.contains(found, prereleases=True)
    except InvalidVersion:
        return True
