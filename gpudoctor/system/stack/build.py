"""What the installed framework was built for, read from its files. It is never imported."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpudoctor.system.cuda_releases import Version, dotted, library_numbers, tested_with, version
from gpudoctor.system.frameworks import TITLES, package_folder
from gpudoctor.system.platform import read_text

# Where several are installed, the first describes the files best: on Windows and macOS, `tensorflow` was a stub.
DISTRIBUTIONS = (
    *("tensorflow-tpu", "tensorflow-rocm", "tensorflow-intel", "tensorflow-macos", "tensorflow-cpu-aws"),
    *("tensorflow", "tensorflow-gpu", "tensorflow-cpu", "tf-nightly"),
)
_CUDA_EXTRAS = ("and-cuda", "with-cuda")
_CUDA_10_KERNELS = "sm_35 sm_37 sm_52 sm_60 sm_61 compute_70"  # those wheels do not state theirs


@dataclass(frozen=True)
class Build:
    distribution: str
    version: str
    folder: Path
    has_cuda: bool
    cuda: Version
    cudnn: Version = ()
    capabilities: tuple[Version, ...] = ()  # the GPUs that it has compiled kernels for
    ptx: tuple[Version, ...] = ()  # those whose kernels the driver can also compile for a newer GPU
    library_numbers: dict[str, str] = field(default_factory=dict)
    toolkit: str = ""  # where CUDA was as it was built, which XLA also tries; "" for nowhere
    requirements: dict[str, Requirement] = field(default_factory=dict)  # with those of its extra for CUDA
    by_conda: bool = False
    has_rocm: bool = False
    framework: str = "tensorflow"
    plugin: tuple[str, str] | None = None  # the name and version of the package that gives JAX its GPU
    extras: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{TITLES[self.framework]} {self.version}".strip()

    def cuda_wheel(self, library: str) -> Requirement | None:
        """What `tensorflow[and-cuda]` asks for, for a library such as "cudnn"."""
        return next(
            (wanted for name, wanted in self.requirements.items() if name.startswith(f"nvidia-{library}")), None
        )


def read_build(framework: str = "tensorflow") -> Build | None:
    """None if it is not installed."""
    folder = package_folder(framework)
    return {"tensorflow": _tensorflow, "jax": _jax, "torch": _torch}[framework](folder) if folder else None


def _tensorflow(folder: Path) -> Build:
    distribution = _beside(folder, *DISTRIBUTIONS)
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
        by_conda=_is_condas(distribution),
        has_rocm=bool(re.search(r"is_rocm_build\W+True", info)),
    )


def _jax(folder: Path) -> Build:
    distribution = _beside(folder, "jax")
    plugin = _beside(folder, "jax-cuda13-plugin", "jax-cuda12-plugin")
    jaxlib = _beside(folder, "jaxlib")
    cuda = re.search(r"cuda(\d\d)", plugin.name if plugin else jaxlib.version if jaxlib else "")  # once "0.4.1+cuda11"
    return Build(
        "jax",
        distribution.version if distribution else "",
        folder,
        has_cuda=bool(cuda),
        cuda=version(cuda and cuda[1]),
        requirements={
            name: wanted
            for package in (plugin, distribution)
            if package
            for name, wanted in requirements_of(package).items()
        },
        by_conda=_is_condas(distribution),
        has_rocm=any(folder.parent.glob("jax_rocm*_plugin*")) or bool(jaxlib and "rocm" in jaxlib.version),
        framework="jax",
        plugin=(canonicalize_name(plugin.name), plugin.version) if plugin else None,
        extras=tuple(distribution.metadata.get_all("Provides-Extra") or ()) if distribution else (),
    )


def _torch(folder: Path) -> Build:
    distribution = _beside(folder, "torch")
    stated = dict(re.findall(r"""^(\w+)\b[^=\n]*= ['"](.+)['"]""", read_text(folder / "version.py"), re.MULTILINE))
    return Build(
        "torch",
        stated.get("__version__", ""),
        folder,
        has_cuda="cuda" in stated,
        cuda=version(stated.get("cuda"))[:2],
        requirements=requirements_of(distribution) if distribution else {},
        by_conda=_is_condas(distribution),
        has_rocm="hip" in stated,
        framework="torch",
    )


def _beside(folder: Path, *names: str) -> metadata.Distribution | None:
    return next(
        (found for name in names for found in metadata.distributions(name=name, path=[str(folder.parent)])), None
    )


def _is_condas(distribution: metadata.Distribution | None) -> bool:
    return bool(distribution and "conda" in (distribution.read_text("INSTALLER") or ""))


def requirements_of(distribution: metadata.Distribution) -> dict[str, Requirement]:
    requirements = {}
    for line in distribution.requires or ():
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            continue
        if wanted.marker is None or any(wanted.marker.evaluate({"extra": extra}) for extra in _CUDA_EXTRAS):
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


def kernels_named(text: str) -> tuple[tuple[Version, ...], tuple[Version, ...]]:
    """The capabilities in a list such as "sm_80 compute_90", and those of them that come as PTX."""
    named = re.findall(r"\b(sm|compute)_(\d{2,3})", text)
    kernels = sorted({(divmod(int(number), 10), kind) for kind, number in named})
    capabilities = tuple(dict.fromkeys(capability for capability, _ in kernels))
    return capabilities, tuple(capability for capability, kind in kernels if kind == "compute")


def _kernels(info: str, config: str) -> tuple[tuple[Version, ...], tuple[Version, ...]]:
    listed = re.search(r"TF_CUDA_COMPUTE_CAPABILITIES ([\d, ]+)", config)
    if kernels_named(info)[0] or not listed:
        return kernels_named(info)
    *older, newest = re.findall(r"\d+", listed[1])
    return kernels_named(f"sm_{' sm_'.join(older)} compute_{newest}")  # as in every release that says
