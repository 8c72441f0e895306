"""Which releases of TensorFlow, CUDA, cuDNN, the driver and the GPU go together. Sources: docs/checkup.md."""

from __future__ import annotations

import re
from typing import TypeVar

Version = tuple[int, ...]
_Value = TypeVar("_Value")

# Each table's row holds from its key up to the next key.
_CUDA_AND_CUDNN: dict[Version, tuple[Version, Version]] = {
    (1, 15): ((10, 0), (7, 6)),  # the published table says 7.4, but the wheels refuse anything below 7.6
    (2, 1): ((10, 1), (7, 6)),
    (2, 4): ((11, 0), (8, 0)),
    (2, 5): ((11, 2), (8, 1)),
    (2, 12): ((11, 8), (8, 6)),
    (2, 14): ((11, 8), (8, 7)),
    (2, 15): ((12, 2), (8, 9)),
    (2, 16): ((12, 3), (8, 9)),
    (2, 18): ((12, 5), (9, 3)),
}
_NEWEST_IN_TABLE = (2, 21)
# Without any one, TensorFlow skips the GPU.
_LIBRARIES = ("cudart", "cublas", "cufft", "cusolver", "cusparse", "curand")
_LAST_WITH_CURAND = (2, 10)
_LIBRARY_NUMBERS: dict[Version, tuple[str, ...]] = {
    (10, 0): ("10.0", "10.0", "10.0", "10.0", "10.0", "10.0"),
    (10, 1): ("10.1", "10", "10", "10", "10", "10"),
    (10, 2): ("10.2", "10", "10", "10", "10", "10"),
    (11, 0): ("11.0", "11", "10", "10", "11", "10"),
    (11, 1): ("11.0", "11", "10", "11", "11", "10"),
    (12, 0): ("12", "12", "11", "11", "12", "10"),
    (13, 0): ("13", "13", "12", "12", "12", "10"),
}
# From CUDA 11 on, a driver runs every release of its major version.
_DRIVERS: dict[Version, tuple[Version, int]] = {
    (10, 0): ((10, 0), 410),
    (10, 1): ((10, 1), 418),
    (10, 2): ((10, 2), 440),
    (11, 0): ((11, 0), 450),
    (12, 0): ((12, 0), 525),
    (13, 0): ((13, 0), 580),
}
_FIRST_CUDA: dict[Version, Version] = {(7, 0): (9, 0), (8, 0): (11, 0), (9, 0): (11, 8), (10, 0): (12, 8)}
_LAST_CUDA_AND_DRIVER: dict[Version, tuple[int, int] | None] = {
    (2, 0): (8, 390),
    (3, 0): (10, 470),
    (3, 5): (11, 470),
    (5, 0): (12, 580),
    (7, 5): None,
}
OLDEST_FOR_CUDNN = (3, 0)
CUDNN_DROPS_OLD_GPUS = (9, 11)  # from here on it has no kernels below TURING
TURING = (7, 5)
BLACKWELLS_CUDA = (12, 8)
BAD_PTXAS = (12, 3, 103)  # XLA refuses it
FOR_BLACKWELL = (
    "An RTX 50 or other Blackwell card needs a build with CUDA 12.8 or later: use NVIDIA's container "
    "`nvcr.io/nvidia/tensorflow:25.02-tf2-py3`, or build from source. `tf-nightly` fails in the same way."
)


def version(text: str | None) -> Version:
    """The first dotted number in the text; empty if there is none."""
    found = re.search(r"\d{1,9}(?:\.\d{1,9})*", text or "")
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(number: Version) -> str:
    return ".".join(map(str, number))


def cudnn_version(number: int) -> Version:
    """What `cudnnGetVersion` returns: 8906 is 8.9.6, and 91301 is 9.13.1."""
    major, rest = divmod(number, 10000 if number >= 10000 else 1000)
    return major, *divmod(rest, 100)


def tested_with(tensorflow: Version) -> tuple[Version, Version]:
    """The CUDA and cuDNN of a TensorFlow release; empty for a release that the table does not cover."""
    return (tensorflow[:2] <= _NEWEST_IN_TABLE and _row(_CUDA_AND_CUDNN, tensorflow)) or ((), ())


def library_numbers(cuda: Version, tensorflow: Version) -> dict[str, str]:
    """The number in each library's file name, such as "12" in libcublas.so.12."""
    needed = _LIBRARIES if () < tensorflow[:2] <= _LAST_WITH_CURAND else _LIBRARIES[:-1]
    return dict(zip(needed, _row(_LIBRARY_NUMBERS, cuda) or (), strict=False))


def oldest_driver(cuda: Version) -> tuple[Version, int] | None:
    """The CUDA version that a driver must support to run this one, and the first driver branch that does."""
    return _row(_DRIVERS, cuda and (*cuda, 0))


def first_cuda_for(capability: Version) -> Version:
    """The first CUDA release that knows this generation of GPU."""
    return _row(_FIRST_CUDA, capability) or ()


def last_support_for(capability: Version) -> tuple[int, int] | None:
    """The last major CUDA release and the last driver branch for a GPU that NVIDIA has retired."""
    return _row(_LAST_CUDA_AND_DRIVER, capability)


def cudnn_suits(loaded: Version, built_with: Version) -> bool:
    """TensorFlow's own rule: the same major version, and a minor version that is no lower."""
    return loaded[:1] == built_with[:1] and loaded[:2] >= built_with[:2]


def cudnn_runs_on(cudnn: Version, capability: Version) -> bool:
    return cudnn < CUDNN_DROPS_OLD_GPUS or capability >= TURING


def cudnn_fails_to_convolve(cudnn: Version, tensorflow: Version) -> bool:
    """TensorFlow 2.21 accepts these, but XLA then finds no way to run a `Conv2D`."""
    return tensorflow[:2] == (2, 21) and (9, 3) <= cudnn[:2] <= (9, 5)


def _row(table: dict[Version, _Value], key: Version) -> _Value | None:
    return next((table[start] for start in reversed(table) if key >= start), None)
