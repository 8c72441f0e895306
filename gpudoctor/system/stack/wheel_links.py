"""The links of JAX and PyTorch, which load NVIDIA's libraries from pip's wheels."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import listing
from gpudoctor.system.cuda_releases import TURING, cudnn_suits, dotted, first_cuda_for, version
from gpudoctor.system.stack import installs, remedies
from gpudoctor.system.stack.build import kernels_named
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.hardware_links import has_capability, has_kernels
from gpudoctor.system.stack.library_links import too_new_for_the_gpu
from gpudoctor.system.stack.packages import installed_version


def cudnn_wheel_link(stack: Stack) -> Link:
    build = stack.cuda_build
    wanted = build and build.cuda_wheel("cudnn")
    release = wanted and installed_version(wanted.name)
    if not (build and wanted and release):
        return Link("cuDNN", "unknown", "not checked: it does not come from pip")
    found, lowest = version(release)[:3], installs.lowest_allowed(wanted)[:2]
    link = Link("cuDNN", "ok", dotted(found), f"{dotted(lowest)} or a later {lowest[0]}.x" if lowest else "")
    verdict = too_new_for_the_gpu(stack, found)
    if lowest and not cudnn_suits(found, lowest):
        verdict = f"cuDNN {dotted(found)} is installed, but {build.name} needs cuDNN {link.needed}."
    if not verdict:
        return link
    suitable = installs.cudnn_wheel(stack, build)
    fix = remedies.install(f"Install a cuDNN that suits this GPU for {build.name}", suitable) if suitable else None
    steps = remedies.as_steps(fix, stack.platform) if fix else _another_build(stack)
    link = replace(link, status="broken" if stack.gpus else "warning", cause="cuda.cudnn-version")
    return replace(link, notes=(verdict,), remedies=steps, fix=fix)


def jax_plugin_link(stack: Stack) -> Link:
    build, jaxlib = stack.cuda_build, installed_version("jaxlib")
    if not (build and build.plugin and jaxlib):
        return Link("CUDA plug-in", "unknown", "none")
    name, release = build.plugin
    link = Link("CUDA plug-in", "ok", f"`{name}` {release}", jaxlib)
    if version(release) == version(jaxlib):
        return link
    fix = remedies.install("Install the plug-in of this `jaxlib`", f"{name}=={dotted(version(jaxlib))}")
    notes = (f"`{name}` is {release}, but `jaxlib` is {jaxlib}, and the two must be of one release.",)
    steps = remedies.as_steps(fix, stack.platform)
    return replace(link, status="broken", notes=notes, cause="install.conflict", remedies=steps, fix=fix)


def jax_capability_link(stack: Stack) -> Link:
    build, link = stack.cuda_build, _capability_link(stack)
    if not (build and stack.capabilities):
        return link
    oldest = TURING if build.cuda >= (13,) else installs.OLDEST_FOR_JAX
    link = replace(link, needed=f"{dotted(oldest)} or more")
    gpu = next((gpu for gpu in stack.gpus if gpu.compute_capability and gpu.compute_capability < oldest), None)
    if gpu is None:  # the plug-in does not state the newest GPU that it knows
        return link if first_cuda_for(max(stack.capabilities)) > (*build.cuda, 0) else replace(link, status="ok")
    note = f"{has_capability(gpu)}, but JAX for CUDA {dotted(build.cuda)} needs {link.needed}."
    return replace(
        link, status="broken", notes=(note,), cause="cuda.compute-capability", remedies=_another_build(stack)
    )


def torch_capability_link(stack: Stack, kernels: str) -> Link:
    """`kernels` is PyTorch's own list, which stands in none of its text files."""
    built, ptx = kernels_named(kernels)
    link = replace(_capability_link(stack), needed=listing(map(dotted, built), most=12, last_word="or"))
    if not (stack.build and built and stack.capabilities):
        return link
    for gpu in stack.gpus:
        if (capability := gpu.compute_capability) and not has_kernels(built, capability):
            note = (
                f"{has_capability(gpu)}, but {stack.build.name} has kernels only for {listing(map(dotted, built), 12)}."
            )
            link = replace(link, notes=(note,), cause="cuda.compute-capability", remedies=_another_build(stack))
            return replace(link, status="warning" if any(older <= capability for older in ptx) else "broken")
    return replace(link, status="ok")


def _capability_link(stack: Stack) -> Link:
    found = listing(dict.fromkeys(map(dotted, stack.capabilities)))
    return Link("Compute capability", "unknown", found or "no GPU to ask")


def _another_build(stack: Stack) -> tuple[str, ...]:
    wanted, instead = installs.gpu_build(stack)
    if not wanted:
        return (instead,)
    plugins = "jax-cuda13-plugin jax-cuda13-pjrt nvidia-cudnn-cu13"
    return (f"Run `pip uninstall {plugins}`, then `{remedies.pip_command(wanted)}`, and restart the kernel.",)
