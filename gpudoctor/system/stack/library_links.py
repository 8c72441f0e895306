"""The links that NVIDIA's libraries make: CUDA's, and cuDNN."""

from __future__ import annotations

import sys
from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import listing, names
from gpudoctor.system.cuda_releases import (
    CUDNN_DROPS_OLD_GPUS,
    TURING,
    Version,
    cudnn_fails_to_convolve,
    cudnn_runs_on,
    cudnn_suits,
    dotted,
    version,
)
from gpudoctor.system.stack import installs, remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.hardware_links import has_capability
from gpudoctor.system.stack.loader import LOADED, Copy

_MOST_COPIES = 4


def cuda_link(stack: Stack) -> Link:
    build, name = stack.cuda_build, "CUDA libraries"
    if build is None or not build.library_numbers:
        return not_checked(name)
    loader = stack.loader
    copies = {loader.file_name(*wanted): loader.copies(*wanted) for wanted in build.library_numbers.items()}
    missing = {file: found for file, found in copies.items() if not (found and found[0].is_reachable)}
    link = Link(name, "ok", f"{len(copies) - len(missing)} of {len(copies)}", f"CUDA {dotted(build.cuda)}")
    if missing:
        return _no_cuda(stack, build, link, missing)
    return replace(link, notes=tuple(map(_which_loads, copies.values())))


def _which_loads(copies: list[Copy]) -> str:
    shadowed = f", shadows `{copies[1].path}`" if copies[1:] else ""
    return f"`{copies[0].path}`, {copies[0].route}{shadowed}."


def _no_cuda(stack: Stack, build: Build, link: Link, missing: dict[str, list[Copy]]) -> Link:
    """`missing` has each file that would not load, with any copies of it that are out of reach."""
    strays = [copies[0] for copies in missing.values() if copies]
    notes = [f"{build.name} needs CUDA {dotted(build.cuda)}, but cannot find {names(missing)}."]
    if len(missing) == len(build.library_numbers):
        others = [copy for copy in stack.loader.copies("cudart", "*") if copy not in strays]
        notes += [f"`{copy.path}` is of another CUDA release." for copy in others[:_MOST_COPIES]]
    return _missing(stack, build, replace(link, notes=tuple(notes)), strays, all_are_stray=len(strays) == len(missing))


def cudnn_link(stack: Stack) -> Link:
    build = stack.cuda_build
    if build is None or not build.cudnn:
        return not_checked("cuDNN")
    loader, major = stack.loader, str(build.cudnn[0])
    link = Link("cuDNN", "ok", "none", _cudnn_needed(stack, build))
    chosen = loader.chosen("cudnn", major)
    others = _other_cudnns(stack, chosen)
    suitable = [copy for copy, release in others.items() if not _misfit(stack, build, release)]
    if chosen is None:
        return _no_cudnn(stack, build, link, others, suitable)
    found, complaint = loader.cudnn_version(chosen)
    notes = [_which_loads([chosen])]
    notes += [
        f"It shadows cuDNN {dotted(release)} in `{copy.path.parent}`."
        for copy, release in others.items()
        if release[:1] == found[:1]
    ]
    link = replace(link, found=dotted(found), notes=tuple(notes))
    if complaint:
        link = replace(link, notes=(f"cuDNN is installed, but does not load: {complaint}", *notes))
        return _needs_install(stack, build, link, "cuda.library-missing")
    if len(found) < 2:
        return replace(link, status="unknown", found=f"{major}.x")
    if not (verdict := _misfit(stack, build, found)):
        return link
    link = _needs_install(stack, build, replace(link, notes=(verdict, *notes)), "cuda.cudnn-version")
    return _shadowed(stack, link, chosen, suitable)


def _cudnn_needed(stack: Stack, build: Build) -> str:
    if build.cudnn[0] == CUDNN_DROPS_OLD_GPUS[0] and installs.has_old_gpu(stack):
        return f"{dotted(build.cudnn)} or later, below {dotted(CUDNN_DROPS_OLD_GPUS)}"
    return f"{dotted(build.cudnn)} or a later {build.cudnn[0]}.x"


def _other_cudnns(stack: Stack, chosen: Copy | None) -> dict[Copy, Version]:
    """The first few copies besides the one that would load, each with its version."""
    others = [copy for copy in stack.loader.copies("cudnn", "*") if not (chosen and copy.path.samefile(chosen.path))]
    return {copy: stack.loader.cudnn_version(copy)[0] for copy in others[:_MOST_COPIES]}


def cudnn_to_start_link(stack: Stack) -> Link:
    """As far as listing a GPU goes: for that, any cuDNN of the right major version will do."""
    link, build = cudnn_link(stack), stack.cuda_build
    is_found = build and link.cause == "cuda.cudnn-version" and stack.loader.chosen("cudnn", str(build.cudnn[0]))
    return replace(link, status="warning") if is_found else link


def too_new_for_the_gpu(stack: Stack, cudnn: Version) -> str:
    """The verdict, if this cuDNN has no kernels for one of the GPUs."""
    dropped = [gpu for gpu in stack.gpus if not cudnn_runs_on(cudnn, gpu.compute_capability or TURING)]
    if not dropped:
        return ""
    needs = f"from {dotted(CUDNN_DROPS_OLD_GPUS)} on it needs {dotted(TURING)}"
    return f"cuDNN {dotted(cudnn)} is too new for this GPU: {has_capability(dropped[0])}, and {needs}."


def _misfit(stack: Stack, build: Build, cudnn: Version) -> str:
    if not cudnn_suits(cudnn, build.cudnn):
        return f"cuDNN {dotted(cudnn)} is too old for {build.name}, which needs cuDNN {dotted(build.cudnn)}."
    if cudnn_fails_to_convolve(cudnn, version(build.version)):
        return (
            f"cuDNN {dotted(cudnn)} is too old for {build.name}, which loads it but then fails on `Conv2D` under XLA."
        )
    return too_new_for_the_gpu(stack, cudnn)


def not_checked(name: str) -> Link:
    return Link(name, "unknown", "not checked: no TensorFlow build says what it needs")


def _no_cudnn(stack: Stack, build: Build, link: Link, versions: dict[Copy, Version], suitable: list[Copy]) -> Link:
    reachable = {copy: found for copy, found in versions.items() if copy.is_reachable}
    if reachable and not suitable:
        found = listing(dict.fromkeys(map(dotted, reachable.values())))
        verdict = f"cuDNN {found} is installed, but {build.name} needs cuDNN {link.needed}."
        notes = (verdict, *(f"`{copy.path}`, {copy.route}." for copy in reachable))
        return _needs_install(stack, build, replace(link, found=found, notes=notes), "cuda.cudnn-version")
    file = stack.loader.file_name("cudnn", str(build.cudnn[0]))
    link = replace(link, notes=(f"{build.name} needs cuDNN {dotted(build.cudnn)}, but cannot find `{file}`.",))
    return _missing(stack, build, link, suitable[:1], all_are_stray=bool(suitable))


def _needs_install(stack: Stack, build: Build, link: Link, cause: str) -> Link:
    fix, steps = installs.install_cuda(stack, build, only="cudnn")
    return replace(link, status="broken", cause=cause, remedies=steps, fix=fix)


def _shadowed(stack: Stack, link: Link, chosen: Copy, suitable: list[Copy]) -> Link:
    """Add the step that moves the chosen copy out of the way: installing changes nothing while that comes first."""
    variable, folder = stack.loader.variable, chosen.path.parent
    if stack.loader.is_on_setting(folder):
        if not (suitable or link.fix):
            return link
        step = f"Take `{folder}` off `{variable}` before Jupyter starts: its cuDNN comes before any other."
    elif chosen.route == LOADED and any(copy.is_reachable for copy in suitable):
        step = "Import TensorFlow before any package that brings its own cuDNN, such as PyTorch, after a restart."
    elif suitable:
        step = _add_to_path(stack, suitable[:1])
    else:
        return link
    if any(copy.is_reachable for copy in suitable):
        return replace(link, remedies=(step,), fix=None)
    if folder.is_relative_to(sys.prefix):  # the installer replaces this very copy
        return link
    return replace(link, remedies=(*link.remedies, step), fix=None)


def _missing(stack: Stack, build: Build, link: Link, strays: list[Copy], all_are_stray: bool) -> Link:
    """The link for libraries that are not found. Without a GPU, that breaks nothing."""
    notes = [*link.notes, *(f"`{copy.path}` exists, but is {copy.route}." for copy in strays)]
    if strays and stack.loader.setting_came_late:
        notes.append("`LD_LIBRARY_PATH` was changed after this process started, which has no effect on it.")
    if not stack.machine.gpus:
        return replace(link, status="warning", notes=tuple(notes))
    fix, steps = installs.install_cuda(stack, build)
    if all_are_stray:
        fix, steps = None, (_add_to_path(stack, strays),)
    if all_are_stray and all(copy.is_in_a_wheel for copy in strays):  # TensorFlow's RUNPATH leaves its folder out
        fix = remedies.preload([copy.path for copy in strays])
        calls = "; ".join(f"ctypes.CDLL({str(copy.path)!r})" for copy in strays)
        steps = (f"Run `import ctypes; {calls}` before TensorFlow is imported.", *steps)
    return replace(link, status="broken", notes=tuple(notes), cause="cuda.library-missing", remedies=steps, fix=fix)


def _add_to_path(stack: Stack, copies: list[Copy]) -> str:
    folders = dict.fromkeys(copy.path.parent for copy in copies)
    return f"Put {names(folders)} first on `{stack.loader.variable}`, then start Jupyter again from that shell."
