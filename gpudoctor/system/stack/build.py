"""What the installed TensorFlow was built for, read from its files. It is never imported."""

from __future__ import annotations

import importlib.util
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpudoctor.system.cuda_releases import Version, dotted, library_numbers, tested_with, version
from gpudoctor.system.platform import read_text

# Where several are installed, the first describes the files best: on Windows and macOS, `tensorflow` was a stub.
DISTRIBUTIONS = ("tensorflow-intel", "tensorflow-macos", "tensorflow", "tensorflow-gpu", "tensorflow-cpu", "tf-nightly")
_CUDA_10_KERNELS = "sm_35 sm_37 sm_52 sm_60 sm_61 compute_70"  # those wheels do not state theirs


@dataclass(frozen=True)
class Build:
    distribution: str
    version: str
    folder: Path
    has_cuda: bool
    cuda: Version
    cudnn: Version
    capabilities: tuple[Version, ...]  # the GPUs that it has compiled kernels for
    ptx: tuple[Version, ...]  # those whose kernels the driver can also compile for a newer GPU
    library_numbers: dict[str, str]
    toolkit: str  # where CUDA was as it was built, which XLA also tries; "" for nowhere
    requirements: dict[str, Requirement]  # with those of the `and-cuda` extra
    by_conda: bool

    @property
    def name(self) -> str:
        return f"TensorFlow {self.version}".strip()

    def cuda_wheel(self, library: str) -> Requirement | None:
        """What `tensorflow[and-cuda]` asks for, for a library such as "cudnn"."""
        return next(
            (wanted for name, wanted in self.requirements.items() if name.startswith(f"nvidia-{library}")), None
        )


def read_build() -> Build | None:
    """None if TensorFlow is not installed."""
    folder = tensorflow_folder()
    if folder is None:
        return None
    found = (dist for name in DISTRIBUTIONS for dist in metadata.distributions(name=name, path=[str(folder.parent)]))
    distribution = next(found, None)
    name, release = (distribution.name, distribution.version) if distribution else ("tensorflow", "")
    info = read_text(folder / "python/platform/build_info.py")
    config = read_text(folder / "include/third_party/gpus/cuda/cuda_config.h")
    tested_cuda, tested_cudnn = tested_with(version(release))
    cuda = _stated(config, "TF_CUDA_VERSION") or _stated(info, "cuda_version") or tested_cuda
    cuda = cuda if cuda < (64,) else tested_cuda  # on Windows it is a part of a file name, such as "64_112"
    capabilities, ptx = _kernels(info + (_CUDA_10_KERNELS if cuda[:1] == (10,) else ""), config)
    toolkit = re.search(r'TF_CUDA_TOOLKIT_PATH "(.*)"', config)
    return Build(
        canonicalize_name(name),
        release,
        folder,
        has_cuda=bool(re.search(r"is_cuda_build\W+True", info)),
        cuda=cuda[:2],
        cudnn=_cudnn(folder, info, tested_cudnn),
        capabilities=capabilities,
        ptx=ptx,
        library_numbers=library_numbers(cuda, version(release)),
        toolkit=toolkit[1] if toolkit else f"/usr/local/cuda-{dotted(cuda[:2])}",
        requirements=requirements_of(distribution) if distribution else {},
        by_conda=bool(distribution and "conda" in (distribution.read_text("INSTALLER") or "")),
    )


def tensorflow_folder() -> Path | None:
    try:
        spec = getattr(sys.modules.get("tensorflow"), "__spec__", None) or importlib.util.find_spec("tensorflow")
    except ValueError:  # a stand-in module without a spec
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def requirements_of(distribution: metadata.Distribution) -> dict[str, Requirement]:
    requirements = {}
    for line in distribution.requires or ():
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            continue
        if wanted.marker is None or wanted.marker.evaluate({"extra": "and-cuda"}):
            wanted.marker = None
            requirements[str(canonicalize_name(wanted.name))] = wanted
    return requirements


def cudnn_header_version(header: Path) -> Version:
    text = read_text(header)
    return sum((_stated(text, f"#define CUDNN_{part}") for part in ("MAJOR", "MINOR", "PATCHLEVEL")), ())


def _stated(text: str, name: str) -> Version:
    found = re.search(rf"{name}['\", :=]+(\d[\d.]*)", text)
    return version(found and found[1])


def _cudnn(folder: Path, info: str, tested: Version) -> Version:
    if shipped := cudnn_header_version(folder / "include/third_party/gpus/cudnn/include/cudnn_version.h"):
        return shipped[:2]
    stated = _stated(info, "cudnn_version")  # usually only the major version
    return tested if stated in ((), (64,), tested[:1]) else stated[:2]


def _kernels(info: str, config: str) -> tuple[tuple[Version, ...], tuple[Version, ...]]:
    named = re.findall(r"\b(sm|compute)_(\d{2,3})", info)
    if not named and (listed := re.search(r"TF_CUDA_COMPUTE_CAPABILITIES ([\d, ]+)", config)):
        *older, newest = re.findall(r"\d+", listed[1])
        named = [*(("sm", number) for number in older), ("compute", newest)]  # as in every release that says
    kernels = sorted({(divmod(int(number), 10), kind) for kind, number in named})
    return tuple(dict.fromkeys(it for it, _ in kernels)), tuple(it for it, kind in kernels if kind == "compute")
