"""PyTorch's build, the driver and NVIDIA's libraries do not suit each other or the GPU."""

from __future__ import annotations

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Match, Sign
from gpudoctor.causes.frameworks import common
from gpudoctor.system.cuda_releases import Version, dotted

_OTHER_BUILD = "with the command from pytorch.org/get-started"
_FOR_THE_NEWEST = (
    "For an RTX 50 or other Blackwell card, install PyTorch 2.7 or later built for CUDA 12.8 or later, "
    f"{_OTHER_BUILD}, and restart."
)
_FOR_AN_OLD_GPU = (
    "For a GTX 9xx or 10xx, a P100 or a V100, install a build for CUDA 12.6 (`cu126`), and restart. Those for later "
    "CUDA releases leave these GPUs out."
)
_FOR_AN_EXTENSION = (
    "If the failing op is from an extension, such as `flash-attn` or `xformers`, build that for this GPU, with "
    "`TORCH_CUDA_ARCH_LIST` set."
)
_FOR_ROCM = (
    "Install a ROCm build of PyTorch that lists the GPU's `gfx` name: compare `rocminfo` with "
    "`torch.cuda.get_arch_list()`.",
    "Hide an integrated GPU with `HIP_VISIBLE_DEVICES`. A card that is not listed may run as a relative, with "
    "`HSA_OVERRIDE_GFX_VERSION=10.3.0` for RX 6000 or `11.0.0` for RX 7000.",
)
_NO_KERNELS = "This build of PyTorch has no kernels for the GPU"
_REINSTALL = "Run `pip install --force-reinstall` on your release of `torch`, which brings the libraries that it needs."
_GPU_BUILD = f"Uninstall `torch`, install a CUDA build {_OTHER_BUILD}, and restart."
_WITHOUT_A_GPU = 'Without an NVIDIA GPU, use `"cpu"`, or `"mps"` on a Mac, in place of `"cuda"` and `.cuda()`.'
_RELOAD_THE_DRIVER = (
    "Reboot, or after a suspend run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`.",
    "Set `CUDA_VISIBLE_DEVICES` before PyTorch first uses the GPU, and not after.",
)


def _for_capability(capability: Version) -> list[str]:
    if not capability:
        return [_FOR_THE_NEWEST, _FOR_AN_OLD_GPU, _FOR_AN_EXTENSION]
    if capability >= (10,):
        return [_FOR_THE_NEWEST, _FOR_AN_EXTENSION]
    if capability >= (7, 5):
        return [f"Install a current PyTorch {_OTHER_BUILD}, and restart.", _FOR_AN_EXTENSION]
    if capability >= (5,):
        return [_FOR_AN_OLD_GPU, _FOR_AN_EXTENSION]
    return [f"No current PyTorch runs on compute capability {dotted(capability)}: use the CPU, or another GPU."]


def _stated_capability(match: Match) -> Version:
    if target := match.report.find("with CUDA capability sm_{number:int}"):
        return divmod(target.number("number"), 10)
    stated = match.report.find("which is of {cuda capability|compute capability (CC)} {major:int}.{minor:int}")
    return (stated.number("major"), stated.number("minor")) if stated else ()


def _says_no_kernels(match: Match) -> str:
    capability = _stated_capability(match)
    return f"{_NO_KERNELS}, which has compute capability {dotted(capability)}" if capability else _NO_KERNELS


def _advises_a_build(match: Match) -> list[str]:
    return [*_FOR_ROCM] if match.report.has("HIP error", "rocBLAS") else _for_capability(_stated_capability(match))


def _says_cudnn(match: Match) -> str:
    loaded, built = (".".join(map(str, match.shape(name))) for name in ("loaded", "built"))
    return f"cuDNN {loaded} is loaded, but this PyTorch was built with {built}"


def _says_old_driver(match: Match) -> str:
    major, rest = divmod(match.number("cuda"), 1000)
    return f"The NVIDIA driver supports CUDA up to {major}.{rest // 10}, and this PyTorch was built for a later one"


_CAPABILITY = Cause(
    id="cuda.compute-capability",
    summary=_NO_KERNELS,
    explanation="Each build of PyTorch holds code for some generations of GPU, and cannot run on the others.",
    check="Compare `torch.cuda.get_device_capability()` with `torch.cuda.get_arch_list()`.",
    remedies=_for_capability(()),
    is_narrow=True,
    signs=[
        *(
            Sign(template, PROOF, _says_no_kernels, advice=_advises_a_build)
            for template in (
                "no kernel image is available for execution",
                "{CUDA|HIP} error: invalid device function",
                "hipErrorNoBinaryForGpu",
                "rocBLAS error: Cannot read …TensileLibrary",
            )
        ),
        *(
            Sign(template, STRONG, _says_no_kernels, at_startup=True, advice=_advises_a_build)
            for template in (
                "is not compatible with the current PyTorch installation",
                "PyTorch no longer supports this GPU",
                "Minimum and Maximum cuda capability supported by this version of PyTorch",
                "which is of compute capability (CC)",
            )
        ),
        *(
            Sign(
                template,
                STRONG,
                "This GPU has no `bfloat16` arithmetic, which needs compute capability 8.0",
                advice="Use `torch.float16` in place of `torch.bfloat16`.",
            )
            for template in (
                "Current CUDA Device does not support bfloat16",
                "CUBLAS_STATUS_NOT_SUPPORTED when calling …CUDA_R_16BF",
                "Feature .bf16 requires .target sm_80",
            )
        ),
        Sign(
            "{FlashAttention only supports Ampere|Expected is_sm80|this function is for sm80, but was built for}",
            STRONG,
            "This attention kernel needs another GPU, of compute capability 8.0 or more",
            advice=(
                'Use the attention of a current PyTorch: in `transformers`, pass `attn_implementation="sdpa"`.',
                "Use `torch.float16` in place of `torch.bfloat16`.",
            ),
        ),
        Sign(
            "{the GPU program failed to execute|CUBLAS_STATUS_EXECUTION_FAILED|CUDNN_STATUS_EXECUTION_FAILED}", POSSIBLE
        ),
        Sign(
            "too old to be supported by the triton GPU compiler",
            STRONG,
            "`torch.compile` needs a GPU of compute capability 7.0 or more",
            advice="Run the model without `torch.compile`.",
        ),
        Sign("nvrtc: error: invalid value for --gpu-architecture", STRONG, advice=_advises_a_build),
    ],
    examine=common.capability_examiner(_for_capability),
)

_CUDNN = Cause(
    id="cuda.cudnn-version",
    summary="The cuDNN that PyTorch loads does not work with this build or this GPU",
    explanation="PyTorch brings its own cuDNN. Another copy on the search path, or an old build, makes it fail.",
    check="See whether it also fails with one small example, while `nvidia-smi` shows the GPU empty.",
    remedies=[
        common.OWN_LIBRARIES,
        f"Install a current PyTorch {_OTHER_BUILD}, and restart.",
        "To go on without cuDNN, more slowly, set `torch.backends.cudnn.enabled = False`.",
    ],
    is_narrow=True,
    signs=[
        Sign("PyTorch was compiled against {built:shape} but found runtime version {loaded:shape}", PROOF, _says_cudnn),
        Sign("cuDNN version incompatibility", PROOF, gives_way=True),
        Sign("CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", STRONG),
        Sign("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED", LIKELY, "cuDNN does not start"),
        Sign("was unable to find an engine to execute this computation", LIKELY, "cuDNN has no kernel that works here"),
        Sign("cuDNN Frontend error: …No {valid |}execution plans", LIKELY, "cuDNN has no kernel that works here"),
        Sign("cuDNN error: CUDNN_STATUS_{EXECUTION_FAILED|INTERNAL_ERROR|MAPPING_ERROR}", POSSIBLE),
        Sign("Unable to find a valid cuDNN algorithm", POSSIBLE),
    ],
)

_DRIVER = Cause(
    id="cuda.driver",
    summary="The NVIDIA driver is missing, too old or not working",
    explanation="PyTorch brings CUDA with it, but not the driver, which must support that release of CUDA.",
    check="Run `nvidia-smi`: its CUDA version must be of the major version of `torch.version.cuda`, or later.",
    remedies=[common.UPDATE_THE_DRIVER, f"Or install a PyTorch that was built for an older CUDA, {_OTHER_BUILD}."],
    is_narrow=True,
    signs=[
        Sign("NVIDIA driver on your system is too old (found version {cuda:int})", PROOF, _says_old_driver),
        Sign(
            "NVIDIA driver on your system is too old",
            PROOF,
            "The NVIDIA driver is too old for this PyTorch",
            gives_way=True,
        ),
        Sign(
            "Found no NVIDIA driver on your system",
            STRONG,
            "PyTorch finds no NVIDIA driver: the machine has no GPU, or no driver for it",
            advice=(
                common.CHOOSE_A_GPU,
                "Elsewhere, install the NVIDIA driver and reboot. Start a container with `--gpus all`.",
                _WITHOUT_A_GPU,
            ),
        ),
        Sign(
            "{CUDA unknown error - this may be due to|CUDA driver initialization failed}",
            STRONG,
            "The NVIDIA driver does not start, as happens after an update or a suspend",
            advice=_RELOAD_THE_DRIVER,
        ),
        Sign(
            "Error 802: system not yet initialized",
            PROOF,
            "The driver is waiting for `nvidia-fabricmanager`, which is not running",
            advice="Run `sudo systemctl start nvidia-fabricmanager`. Its version must be the driver's.",
        ),
        Sign(
            "Error 500: named symbol not found",
            PROOF,
            "The driver's library lacks a symbol that CUDA needs, as when a container toolkit is older than the driver",
            advice="Update the NVIDIA Container Toolkit, or Docker Desktop, and start the container again.",
        ),
        Sign(
            "Unexpected error from cudaGetDeviceCount()",
            STRONG,
            "CUDA does not start",
            advice=_RELOAD_THE_DRIVER,
            gives_way=True,
        ),
        Sign(
            "{CUDA error|cuda runtime error (30)|error=30}: unknown error",
            LIKELY,
            "The NVIDIA driver failed",
            advice=_RELOAD_THE_DRIVER[0],
        ),
    ],
)

_LIBRARY = Cause(
    id="cuda.library-missing",
    summary="A CUDA library that PyTorch needs cannot be loaded",
    explanation="PyTorch and each of its extensions need NVIDIA's libraries of the release that they were built with.",
    check="Run `pip check`, and look for another CUDA on `LD_LIBRARY_PATH`.",
    remedies=[common.OWN_LIBRARIES, _REINSTALL, "Install each extension in its build for `torch.version.cuda`."],
    is_narrow=True,
    signs=[
        Sign(
            "lib{name=cudnn|cudart|cublas|cusparse|cusolver|cufft|curand|cupti|nvrtc|nvJitLink|nvshmem|cufile"
            "|torch_cuda|c10_cuda}…: cannot open shared object file",
            STRONG,
            "`lib{name}`, which PyTorch or an extension needs, cannot be found",
        ),
        Sign(
            "CUDA {SETUP: |}Setup failed",
            STRONG,
            "`bitsandbytes` finds no CUDA library that suits it",
            advice="Run `pip install --upgrade bitsandbytes`, and restart. `python -m bitsandbytes` says more.",
        ),
        Sign("{libcublas|libcudnn|libnvrtc}…not found in the system path", STRONG),
        Sign(
            "{libcusparse|libcublas|libcusolver|libtorch_cuda|libc10_cuda|libtorch_cpu}.so…symbol"
            "{: | }{__nvJitLink|cublas|cuda|cupti|nccl}",
            STRONG,
            "NVIDIA's libraries are loaded from different releases",
        ),
        Sign(
            "Error loading …{cudnn|cublas|cufft|cusparse|cusolver|nvrtc|_cuda}….dll or one of its dependencies", LIKELY
        ),
    ],
)

_NO_GPU = Cause(
    id="cuda.no-gpu",
    summary="PyTorch sees no GPU",
    explanation="The machine has no GPU, `CUDA_VISIBLE_DEVICES` hides it, or this PyTorch was built for the CPU only.",
    check="Run `nvidia-smi`, and print `torch.version.cuda`, which is `None` in a CPU build.",
    remedies=[common.CHOOSE_A_GPU, common.PASS_THE_GPU_ON, _WITHOUT_A_GPU],
    is_narrow=True,
    signs=[
        Sign(
            "{Torch not compiled with CUDA enabled|PyTorch is not linked with support for cuda devices}",
            PROOF,
            "This PyTorch was built without CUDA",
            advice=(_GPU_BUILD, f"{common.CHOOSE_A_GPU} That brings a CUDA build with it.", _WITHOUT_A_GPU),
        ),
        Sign("No CUDA GPUs are available", PROOF),
        Sign(
            "No HIP GPUs are available",
            PROOF,
            "PyTorch sees no AMD GPU",
            advice=(
                "Add your user to the groups `render` and `video`, log in again, and see that `rocminfo` lists it.",
                "Start a container with `--device=/dev/kfd --device=/dev/dri`, and check `HIP_VISIBLE_DEVICES`.",
            ),
        ),
        Sign(
            "deserialize object on a CUDA device but torch.cuda.is_available() is False",
            PROOF,
            "The file was saved from a GPU, and PyTorch sees none here",
            advice=('Pass `map_location="cpu"` to `torch.load`.', common.CHOOSE_A_GPU),
        ),
    ],
)

_TOOLCHAIN = Cause(
    id="cuda.toolchain-missing",
    summary="PyTorch needs CUDA's compiler here, and finds none that suits it",
    explanation="Building an extension needs a CUDA toolkit of the major version that PyTorch was built with.",
    check="Compare `nvcc --version` with `torch.version.cuda`.",
    remedies=["Install the CUDA toolkit of `torch.version.cuda`, and set `CUDA_HOME` to its folder."],
    is_narrow=True,
    signs=[
        Sign("CUDA_HOME environment variable is not set", STRONG),
        Sign("The detected CUDA version ({found:text}) mismatches the version that was used to compile", STRONG),
    ],
)

CAUSES = (_CAPABILITY, _CUDNN, _DRIVER, _LIBRARY, _NO_GPU, _TOOLCHAIN)
