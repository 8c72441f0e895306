"""The NVIDIA driver is absent, too old or half updated."""

from __future__ import annotations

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
)
from gpudoctor.causes.shared.cuda import (
    CUDNN_NOT_STARTED,
    NO_CONVOLUTION,
    NO_CUDNN,
    finding_of,
    is_caffe,
    is_ours,
    is_symptom,
    signs,
    stack_of,
)

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TOO_OLD = "The NVIDIA driver is too old for the CUDA that this program uses"
_NO_DRIVER = "The NVIDIA driver's library is not installed, or not passed into this container"
_UPDATE = (
    (
        "Install a newer NVIDIA driver, and reboot: 525 or later for CUDA 12, and 580 for CUDA 13. For a "
        "container that is on the host, and for WSL in Windows."
    ),
    "If the driver cannot change, install a TensorFlow release that was built for an older CUDA.",
)
_INSTALL = (
    "Install the NVIDIA driver (on Ubuntu, `sudo ubuntu-drivers install`), and reboot. Start a container "
    "with `--gpus all`."
)
_REBOOT = "Reboot, or restart the container. If `nvidia-smi` still fails, install the driver again."


def _half_updated(match: Match) -> Finding:
    versions = f"is {match['module']}, but its library is {match['library']}" if "module" in match else ""
    return Finding(
        f"The NVIDIA driver's kernel module {versions or 'and its library are of different versions'}",
        remedies=[
            "Reboot: the driver was updated on disk while its old kernel module stayed loaded.",
            "If it stays, remove every NVIDIA driver package and install one version.",
            "In a container, remove any driver or `cuda-compat` package from the image: the host supplies the driver.",
        ],
    )


def _has_a_gpu(match: Match) -> bool:
    """A machine without a GPU, and one whose GPUs are hidden, log a failed cuInit too."""
    return not match.report.has(
        "no NVIDIA GPU device is present", "kernel driver does not appear to be running", "UNKNOWN ERROR (303)"
    )


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.stack.hardware_links import driver_link

    stack = stack_of(scene)
    if is_caffe(match) and stack.gpus:  # TensorFlow's needs are not Caffe's
        return None
    link = driver_link(stack)
    if link.status == "broken":
        return finding_of(link)
    is_only_a_symptom = is_symptom(match) or "driver" in match  # any failed start of cuDNN logs "Possibly insufficient"
    return RULED_OUT if link.status == "ok" and stack.cuda_build and is_only_a_symptom else None


CAUSE = Cause(
    id="cuda.driver",
    summary="The NVIDIA driver is missing, too old or not working",
    explanation=(
        "The driver belongs to the operating system, so pip and conda cannot mend it. Its kernel module and its "
        "library must be of one version, and that version must support the CUDA release that TensorFlow was built with."
    ),
    check="Run `nvidia-smi`: it must list the GPU, and a CUDA version of the build's major version or later.",
    remedies=[
        "Reboot, which is enough after a driver update or a suspend.",
        "Install a newer NVIDIA driver: on the host for a container, and in Windows for WSL.",
        "If the driver cannot change, install a TensorFlow release that was built for an older CUDA.",
    ],
    signs=[
        Sign("kernel version {module} does not match DSO version {library}", PROOF, _half_updated, at_startup=True),
        Sign("Driver/library version mismatch", PROOF, _half_updated),
        Sign(
            "CUDA_ERROR_{SYSTEM_DRIVER_MISMATCH|COMPAT_NOT_SUPPORTED_ON_DEVICE}", PROOF, _half_updated, gives_way=True
        ),
        Sign("unsupported display driver / cuda driver combination", PROOF, _half_updated, gives_way=True),
        Sign("forward compatibility was attempted on non supported HW", PROOF, _half_updated, gives_way=True),
        Sign("CUDA driver version is insufficient", PROOF, _TOO_OLD, is_ours, advice=_UPDATE),
        Sign("cudaErrorInsufficientDriver", PROOF, _TOO_OLD, advice=_UPDATE),
        Sign("CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", PROOF, _TOO_OLD, advice=_UPDATE),
        Sign("provided PTX was compiled with an unsupported toolchain", PROOF, _TOO_OLD, advice=_UPDATE),
        Sign("CUDA_ERROR_UNSUPPORTED_PTX_VERSION", PROOF, _TOO_OLD, advice=_UPDATE),
        Sign(
            "requirement error: unsatisfied condition: cuda>={cuda}",
            PROOF,
            "The image needs a driver for CUDA {cuda}",
            advice=(
                "Update the host's NVIDIA driver until `nvidia-smi` shows CUDA {cuda} or later, or use an image for "
                "an older CUDA."
            ),
        ),
        Sign(
            "Possibly insufficient driver version: {driver}",
            STRONG,
            "Driver {driver} may be too old for this cuDNN",
            advice=_UPDATE,
            gives_way=True,
        ),
        Sign(
            "communicate with the NVIDIA driver",
            STRONG,
            "The NVIDIA driver's kernel module is not loaded",
            advice=_REBOOT,
        ),
        Sign(
            "Failed to initialize NVML: Unknown Error",
            PROOF,
            "The NVIDIA driver is out of reach, as when a running container loses its GPU",
            advice="Start the container again: `systemctl daemon-reload` on the host can cut it off. Or reboot.",
            gives_way=True,
        ),
        Sign(
            "GPU access blocked by the operating system",
            PROOF,
            "The operating system blocks access to the GPU",
            advice=(
                "On WSL, run `wsl --update` and `wsl --shutdown` in Windows.",
                "For a container, set `no-cgroups = false` in the host's `/etc/nvidia-container-runtime/config.toml`.",
            ),
            gives_way=True,
        ),
        Sign("Failed to initialize NVML", STRONG, "The NVIDIA driver does not answer", advice=_REBOOT),
        Sign(
            "CUDA_ERROR_STUB_LIBRARY",
            PROOF,
            "CUDA's stub `libcuda.so` is on the search path, before the driver's",
            advice="Take the `stubs` folder off `LD_LIBRARY_PATH`, and start Python again.",
        ),
        Sign(
            "CUDA_ERROR_SYSTEM_NOT_READY",
            STRONG,
            "The driver is waiting for `nvidia-fabricmanager`, which is not running",
            advice="Run `sudo systemctl start nvidia-fabricmanager`. Its version must be the driver's.",
        ),
        Sign(
            "{ImportError|OSError|NotFoundError|libraries}: libcuda.so.1: cannot open shared object file",
            STRONG,
            _NO_DRIVER,
            advice=_INSTALL,
        ),
        Sign("Could not find nvcuda.dll. TensorFlow requires", STRONG, _NO_DRIVER, advice=_INSTALL),
        Sign(
            "Could not {load dynamic|dlopen} library {libcuda.so.1|nvcuda.dll}",
            LIKELY,
            _NO_DRIVER,
            _has_a_gpu,
            at_startup=True,
            advice=_INSTALL,
        ),
        Sign(
            "failed call to cuInit: …{status=CUDA_ERROR_UNKNOWN|CUDA_ERROR_INVALID_VALUE|CUDA_ERROR_INVALID_DEVICE}",
            STRONG,
            "The NVIDIA driver does not start (`{status}`), as happens after an update or a suspend",
            _has_a_gpu,
            at_startup=True,
            advice=_REBOOT,
        ),
        *signs(CUDNN_NOT_STARTED, POSSIBLE, advice=_UPDATE),
        *signs((*NO_CUDNN, *NO_CONVOLUTION), HUNCH),
        Sign(
            "cuInit: …CUDA_ERROR_NOT_FOUND",
            STRONG,
            "The driver's library lacks a symbol that CUDA needs, as when a container toolkit is older than the driver",
            at_startup=True,
            advice="Update the NVIDIA Container Toolkit, or Docker Desktop, and start the container again.",
        ),
        Sign(
            "was unable to find libcuda.so DSO",
            STRONG,
            _NO_DRIVER,
            lambda match: match.report.has("kernel reported version is: {major:int}."),
            at_startup=True,
            advice=_INSTALL,
            gives_way=True,
        ),
        Sign(
            "nvidia-container-cli: initialization error: …{driver not loaded|libnvidia-ml.so.1|driver error}",
            STRONG,
            "Docker finds no working NVIDIA driver on the host",
            advice=_INSTALL,
        ),
    ],
    examine=_examine,
)
