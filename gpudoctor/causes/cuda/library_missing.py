"""A CUDA, cuDNN, CUPTI or zlib library cannot be loaded."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import (
    HUNCH,
    LIKELY,
    POSSIBLE,
    PROOF,
    RULED_OUT,
    STRONG,
    Cause,
    Finding,
    Match,
    RuledOut,
    Sign,
    advising,
)
from gpudoctor.causes.shared.cuda import (
    NO_CONVOLUTION,
    NO_CUDNN,
    finding_of,
    is_caffe,
    is_ours,
    is_symptom,
    signs,
    stack_of,
    takes_the_first_gpu,
)
from gpudoctor.core.wording import names

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

# Not libcuda.so.1, which is the driver, and not TensorRT, which TensorFlow does without.
_LIBRARY = re.compile(
    r"(?:lib)?(?:cu(?:dart|dnn|blas|fft|rand|solver|sparse|pti)|nvrtc|nvJitLink|zlibwapi)[\w.-]{0,40}|libcuda\.so$",
    re.I,
)
_NOT_LOADED = re.compile(r"Could not (?:load dynamic|dlopen) library (\S{1,80}?);")
_NUMBERED = re.compile(r"(?P<name>cu[a-z]+)(?:\.so\.|64_)(?P<number>\d+(?:\.\d+)?)", re.I)
_INSTALL = (
    'Run `pip install "tensorflow[and-cuda]"` (Linux or WSL, TensorFlow 2.15 or later), and restart. On a '
    'GTX 10xx, P100 or V100, add `"nvidia-cudnn-cu12<9.11"`.'
)
_PRELOAD = (
    "If pip has installed it, as with TensorFlow 2.21.0 and cuSOLVER, call `ctypes.CDLL` on "
    "`site-packages/nvidia/cusolver/lib/libcusolver.so.11` before importing TensorFlow."
)
_SEARCH_PATH = "If the file exists, put its folder on `LD_LIBRARY_PATH` (`PATH` on Windows) before Jupyter starts."
_THAT_RELEASE = (
    "Install the CUDA release that this TensorFlow was built with: `tf.sysconfig.get_build_info()` gives it."
)
_CUPTI = "Put CUDA's `extras/CUPTI/lib64` on `LD_LIBRARY_PATH` (`PATH` on Windows), or pass `profile_batch=0`."


def _library(match: Match) -> str:
    named = _LIBRARY.match(re.split(r"[/\\]", match["library"])[-1].rstrip(".;:"))
    return named[0] if named and is_ours(match) else ""


def _is_needed(match: Match) -> bool:
    """As it is imported, TensorFlow looks for cudart on any machine, and CUPTI matters only to the profiler."""
    library, report = _library(match).lower(), match.report
    if "cudart" in library and report.has("Ignore above cudart dlerror"):
        return False
    return bool(library) and not ("cupti" in library and report.errors)


def _is_fatal(match: Match) -> bool:
    return bool(_library(match)) and "dlerror" not in match.passage.text


def _says(match: Match) -> str | Finding:
    logged = [name for name in _NOT_LOADED.findall(match.report.messages) if _LIBRARY.match(name)]
    missing = list(dict.fromkeys(logged or ([_library(match)] if "library" in match else [])))
    if "zlibwapi" in match.report.lowered:
        step = "Put the folder of the 64-bit `zlibwapi.dll` (see cuDNN's installation guide) on `PATH`."
        return Finding("cuDNN needs `zlibwapi.dll`, which is not on `PATH`", remedies=[step])
    if missing == ["libcuda.so"]:
        step = "Put the driver's folder (`/usr/lib/wsl/lib` on WSL) on `LD_LIBRARY_PATH`, or link that name to it."
        return Finding("cuDNN looks for `libcuda.so`, but the driver provides only `libcuda.so.1`", remedies=[step])
    if missing and all("cupti" in name.lower() for name in missing):
        return Finding(f"The profiler cannot load {names(missing)}", remedies=[_CUPTI])
    return f"{names(missing)} cannot be loaded, so the GPU cannot be used" if missing else ""


def _advises(match: Match) -> list[str]:
    logged = [*_NOT_LOADED.findall(match.report.messages), match.fields.get("library", "")]
    numbered = next(filter(None, map(_NUMBERED.search, logged)), None)
    if numbered is None:
        return [_INSTALL, _PRELOAD, _SEARCH_PATH]
    name, number = numbered["name"].lower(), numbered["number"]
    if name == "cudnn":
        wheel = f' (`pip install "nvidia-cudnn-cu12=={number}.*"` for CUDA 12)' if number in ("8", "9") else ""
        limit = " On a GTX 10xx, P100 or V100, stay below 9.11." if number == "9" else ""
        needed = f"Install cuDNN {number}{wheel}: the number in the file's name is the release needed."
        return [needed + limit, _SEARCH_PATH]
    if name in ("cudart", "cublas") and number == "12":
        return [_INSTALL, _SEARCH_PATH]
    if name == "cusolver" and number == "11":
        return [_PRELOAD, _INSTALL]
    return [_matching_cuda(number) if name in ("cudart", "cublas") else _THAT_RELEASE, _SEARCH_PATH]


def _matching_cuda(number: str) -> str:
    release = number if "." in number or len(number) < 3 else f"{number[:-1]}.{number[-1]}"  # Windows writes 101
    release = "11.2 (or 11.8 for TensorFlow 2.12 to 2.14)" if release in ("11", "11.0") else release
    return f"Install CUDA {release}, which this TensorFlow loads, or a TensorFlow that was built for the CUDA you have."


def _lists_only_xla_gpus(match: Match) -> bool:
    devices = match.report.messages[match.start :].partition("]")[0]
    return "XLA_GPU" in devices and "device:GPU:" not in devices


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.machine import tensorflow_physical_gpus
    from gpudoctor.system.stack.library_links import cuda_link, cudnn_link

    if is_caffe(match) or isinstance(_says(match), Finding):  # these are not among the check-up's libraries
        return None
    stack = stack_of(scene)
    # An op that failed on the GPU shows that CUDA itself had loaded.
    links = [cudnn_link(stack)] if is_symptom(match) else [cuda_link(stack), cudnn_link(stack)]
    broken = next((link for link in links if link.cause == CAUSE.id), None)
    is_named = "library" in match
    if tensorflow_physical_gpus() and not is_named:  # TensorFlow lists no GPU unless they all load
        return RULED_OUT
    if broken:
        return finding_of(broken)
    return RULED_OUT if not is_named and all(link.status == "ok" for link in links) else None


def _skipped_the_gpu(match: Match) -> bool:
    """Whether TensorFlow went without the GPU for want of libraries, though the driver works."""
    no_driver = match.report.has("Could not find cuda drivers", "failed call to cuInit")
    return match.report.has("Cannot dlopen some GPU libraries") and not no_driver


CAUSE = Cause(
    id="cuda.library-missing",
    summary="A CUDA or cuDNN library that TensorFlow needs cannot be loaded",
    explanation=(
        "Each TensorFlow release loads the libraries of one CUDA release by file name. If one is absent, or is not on "
        "the search path when Python starts, TensorFlow skips the GPU or fails when it first needs that library."
    ),
    check="Look for `Could not load dynamic library` in the log, or run `gpudoctor check`.",
    remedies=[
        'Install the matching CUDA and cuDNN: from TensorFlow 2.15 on, `pip install "tensorflow[and-cuda]"` does.',
        _SEARCH_PATH,
        "Do not rename or link another version's file: the number in the name is the version that is needed.",
    ],
    signs=advising(
        _advises,
        [
            Sign("Could not {load dynamic|dlopen} library {library}", STRONG, _says, _is_needed, at_startup=True),
            Sign("Couldnt open CUDA library {library}", STRONG, _says, _library, at_startup=True),
            Sign("Cannot dlopen some GPU libraries", STRONG, _says, at_startup=True),
            Sign("Unable to load {cuDNN|cuBLAS|cuFFT|cuRAND} DSO", STRONG, _says, at_startup=True),
            Sign("{library}: cannot open shared object file", PROOF, _says, _is_fatal),
            Sign("Could not {load library|locate} {library}", PROOF, _says, _library, gives_way=True),
            Sign("make sure {library} is in your library path", PROOF, _says, _library, gives_way=True),
            Sign("Could not find {library}. TensorFlow requires that this DLL", PROOF, _says, _library),
            Sign("Library not loaded: {library}", PROOF, _says, _library),
            Sign("Unable to load any of {library}", PROOF, when=lambda match: "cudnn" in match["library"]),
            Sign(
                "undefined symbol: __nvJitLink",
                PROOF,
                "The `libnvJitLink` that loads is older than the CUDA library that needs it",
                is_ours,
                advice=(
                    "Take any CUDA toolkit off `LD_LIBRARY_PATH`, so that pip's copy loads, and start Python again.",
                    "If it stays, upgrade the `nvidia-nvjitlink` package that is installed.",
                ),
            ),
            Sign("CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", STRONG, "One of cuDNN's own libraries cannot be loaded"),
            Sign("Failed to load libcupti", LIKELY, "The profiler cannot load CUPTI", advice=_CUPTI),
            Sign("CUPTI could not be loaded", LIKELY, "The profiler cannot load CUPTI", at_startup=True, advice=_CUPTI),
            Sign(
                "available devices {are |}[",
                PROOF,
                "TensorFlow lists `XLA_GPU` but no `GPU`: it sees the card, but cannot load its CUDA libraries",
                _lists_only_xla_gpus,
            ),
            *signs(NO_CUDNN, POSSIBLE),
            *signs(NO_CONVOLUTION, HUNCH),
            Sign("Cannot dlopen all CUDA libraries", STRONG, at_startup=True),
            Sign(
                "{Not enough GPU hardware devices available|GPU device not found}",
                PROOF,
                _says,
                _skipped_the_gpu,
                gives_way=True,
            ),
            Sign(
                "IndexError: list index out of range",
                PROOF,
                _says,
                lambda match: takes_the_first_gpu(match) and _skipped_the_gpu(match),
                gives_way=True,
            ),
            Sign(
                "cudaGetErrorString symbol not found",
                STRONG,
                "TensorFlow cannot load the CUDA runtime (`cudart`) of the version that it was built for",
            ),
            Sign("could not dlopen DSO: {library}; dlerror", STRONG, _says, _library),
            Sign("version {library} not found (required by", PROOF, _says, _library),
            Sign(
                "{Blas GEMM launch failed|Blas xGEMM launch failed|without BLAS support}",
                HUNCH,
                when=lambda match: match.report.has("Could not load dynamic library {libcublas|cublas64}"),
            ),
            Sign(
                "{physical_device|name: /device}:XLA_GPU:0",
                LIKELY,
                "TensorFlow lists `XLA_GPU` but no `GPU`: it sees the card, but cannot load its CUDA libraries",
                lambda match: not match.report.has("device:GPU:"),
                at_startup=True,
            ),
        ],
    ),
    examine=_examine,
)
