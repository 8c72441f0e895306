"""The link that XLA's compiler needs: ptxas and libdevice."""

from __future__ import annotations

import os
import re
import shutil
import sys
from dataclasses import replace
from glob import glob
from pathlib import Path

from gpudoctor.core.checkup import Link
from gpudoctor.core.wording import listing
from gpudoctor.system.cuda_releases import BAD_PTXAS, Version, dotted, first_cuda_for, version
from gpudoctor.system.stack import apart, installs, remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.library_links import not_checked

NAME = "ptxas and libdevice"
_FLAG = "--xla_gpu_cuda_data_dir"
_LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"
_SOUND_PTXAS = (12, 6, 85)  # XLA warns that earlier ones of CUDA 12 miscompile
_ALWAYS_COMPILES = (2, 11)  # from here on, Keras' optimizers use XLA without being asked


def toolchain_link(stack: Stack) -> Link:
    build = stack.cuda_build
    if build is None:
        return not_checked(NAME)
    roots = _roots(build)
    libdevice = next(filter(os.path.exists, [*(root / _LIBDEVICE for root in roots), Path("libdevice.10.bc")]), None)
    ptxas, release = _newest_ptxas(stack, roots)
    oldest = max([min(build.cuda, (11, 1)), *(first_cuda_for(gpu.compute_capability or ()) for gpu in stack.gpus)])
    found = [f"ptxas {dotted(release)}".strip() if ptxas else "no ptxas", "libdevice" if libdevice else "no libdevice"]
    places = tuple(f"`{path}`" for path in (ptxas, libdevice) if path)
    link = Link(NAME, "ok", ", ".join(found), f"ptxas {dotted(oldest)} or later", places)
    if not (verdict := _verdict(bool(ptxas), bool(libdevice), release, oldest)):
        return link
    link = replace(link, status="warning", notes=(verdict, *places))
    if not stack.machine.gpus:
        return link
    is_fatal = version(build.version) >= _ALWAYS_COMPILES
    link = replace(link, status="broken" if is_fatal else "warning", cause="cuda.toolchain-missing")
    return _with_remedy(stack, build, link, roots, oldest)


def _verdict(has_ptxas: bool, has_libdevice: bool, release: Version, oldest: Version) -> str:
    """What is wrong, if anything. `release` is that of `ptxas`, and `oldest` the first that would do."""
    parts = {"`ptxas`": has_ptxas, "`libdevice.10.bc`": has_libdevice}
    if missing := [name for name, exists in parts.items() if not exists]:
        return f"XLA cannot find CUDA's {listing(missing)}."
    if release and release < oldest:
        return f"`ptxas` {dotted(release)} is too old for this GPU and build, which need {dotted(oldest)}."
    if release == BAD_PTXAS:
        return f"XLA refuses `ptxas` {dotted(release)}, which has a known bug."
    return ""


def _with_remedy(stack: Stack, build: Build, link: Link, roots: list[Path], oldest: Version) -> Link:
    fix, steps = installs.install_cuda(stack, build, only="cuda-nvcc")
    # The build's own requirement may be what brought a `ptxas` that is too old or has the bug.
    if fix and build.cuda[0] == 12 and (oldest > build.cuda or dotted(BAD_PTXAS) in link.found):
        wanted = f"nvidia-cuda-nvcc-cu12>={dotted(max(oldest, _SOUND_PTXAS))}"
        fix = remedies.install("Install a `ptxas` that XLA can use on this GPU", wanted)
        steps = remedies.as_steps(fix, stack.platform)
    toolkits = [sys.prefix, os.environ.get("CUDA_PATH", ""), *glob("/usr/local/cuda-*"), "/usr/lib/cuda", "/opt/cuda"]
    unseen = [
        toolkit
        for toolkit in toolkits
        if toolkit and Path(toolkit) not in roots and os.path.exists(Path(toolkit, _LIBDEVICE))
    ]
    if unseen and "no libdevice" in link.found:
        # XLA splits its flags at spaces unless the value is quoted.
        flags = f'{os.environ.get("XLA_FLAGS", "")} {_FLAG}="{Path(unseen[0]).as_posix()}"'.strip()
        fix = remedies.set_before_tensorflow(f"Point XLA at `{unseen[0]}`", "XLA_FLAGS", flags)
        steps = (f"Set `XLA_FLAGS={flags}` before TensorFlow is imported.", *steps)
    return replace(link, remedies=(*steps, "Until then, compile the model with `jit_compile=False`."), fix=fix)


def _roots(build: Build) -> list[Path]:
    """The folders that XLA takes for a CUDA toolkit."""
    flags = re.findall(rf"""{_FLAG}=(?:"([^"]*)"|'([^']*)'|(\S+))""", os.environ.get("XLA_FLAGS", ""))
    roots: list[str | Path] = [*map("".join, flags[-1:]), build.toolkit, "/usr/local/cuda"]
    if build.cuda_wheel("cuda-nvcc"):
        roots.append(build.folder.parent / "nvidia" / ("cu13" if build.cuda[0] == 13 else "cuda_nvcc"))
    if build.by_conda:
        roots.append(sys.prefix)
    if version(build.version) >= (2, 20):  # the second is the environment, where conda puts CUDA's compiler
        roots += ["/opt/cuda", os.path.normpath(build.folder / "../../../..")]
    if version(build.version) >= (2, 21):
        roots.append(os.environ.get("CUDA_HOME", ""))
    return [Path(root) for root in roots if root]


def _newest_ptxas(stack: Stack, roots: list[Path]) -> tuple[str | None, Version]:
    """The best copy and its release. XLA's releases prefer different ones, so only a fault that all share counts."""
    found = [shutil.which("ptxas"), *(shutil.which("ptxas", path=root / "bin") for root in roots)]
    releases = {}
    for path in dict.fromkeys(os.path.realpath(path) for path in found if path):
        outcome = apart.run([path, "--version"], stack.budget, most_seconds=2)
        said = outcome.output.partition("release ")[2] if outcome else ""  # such as "12.8, V12.8.93"
        releases[path] = version(said.partition(", V")[2] or said)
    return max(releases.items(), key=lambda item: (item[1] != BAD_PTXAS, item[1]), default=(None, ()))
