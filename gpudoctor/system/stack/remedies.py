"""The steps, for each kind of host, that repair a link."""

from __future__ import annotations

from packaging.requirements import Requirement

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import names
from gpudoctor.system.cuda_releases import dotted
from gpudoctor.system.platform import Platform
from gpudoctor.system.stack.build import Build

USE_WSL = (
    "TensorFlow 2.10 was the last release to use a GPU on native Windows. Run `wsl --install`, and there "
    '`pip install "tensorflow[and-cuda]"`.'
)
GET_A_GPU = {
    "Colab": "Choose Runtime → Change runtime type → a GPU, then run the notebook again.",
    "Kaggle": "Choose Settings → Accelerator → a GPU (it needs a verified phone number), then run the notebook again.",
    "container": (
        "Start the container with `--gpus all`, on a host that has the NVIDIA Container Toolkit. "
        "On Kubernetes, request `nvidia.com/gpu`."
    ),
    "wsl": "Install NVIDIA's driver in Windows, never inside WSL, then run `wsl --update` and `wsl --shutdown`.",
    "windows": "If this machine has an NVIDIA GPU, install its driver from nvidia.com/drivers, and reboot.",
    "macos": (
        "macOS has no CUDA. To use Apple's GPU, run `pip install tensorflow==2.18.1 tensorflow-metal`. "
        "Beside TensorFlow 2.20 or later, that plug-in breaks the import."
    ),
    "linux": "Move to a machine with an NVIDIA GPU, or, on a cluster, ask for one (`--gres=gpu:1` with Slurm).",
}
_NEW_DRIVER = {
    "container": "Install {driver} on the host, since a container uses the host's, and start it with `--gpus all`.",
    "wsl": "Install {driver} in Windows, never inside WSL, then run `wsl --shutdown`.",
    "windows": "Install {driver} from nvidia.com/drivers, and reboot.",
    "linux": "Install {driver} (on Ubuntu, `sudo ubuntu-drivers install`), and reboot.",
}
_RESTART = "the kernel must then be restarted"


def new_driver(platform: Platform, branch: int | None = None) -> str:
    if platform.service:
        return f"{platform.service} provides the driver. {fresh_runtime(platform)}"
    driver = f"NVIDIA driver {branch} or later" if branch else "NVIDIA's driver"
    return _NEW_DRIVER.get(platform.kind, _NEW_DRIVER["linux"]).format(driver=driver)


def fresh_runtime(platform: Platform) -> str:
    reset = "Runtime → Disconnect and delete runtime" if platform.service == "Colab" else "Run → Factory reset"
    return f"To get back {platform.service}'s own matching versions, choose {reset}, and do not reinstall TensorFlow."


def install(title: str, *requirements: object, tool: str = "pip") -> Fix:
    """A cell that installs packages. Parsing each requirement keeps anything else out of the command."""
    wanted = [str(Requirement(str(requirement))) for requirement in requirements]
    command = "pip install" if tool == "pip" else "conda install --yes -c conda-forge"
    quoted = " ".join(f'"{requirement}"' for requirement in wanted)
    return Fix(title, f"%{command} {quoted}", (f"installs {names(wanted)}", _RESTART))


def as_steps(fix: Fix | None, platform: Platform) -> tuple[str, ...]:
    """The same for someone at a terminal, who has no cell to run."""
    steps = [f"Run `{fix.code.removeprefix('%')}`, then restart the kernel."] if fix else []
    return (*steps, fresh_runtime(platform)) if platform.service else tuple(steps)


def install_cuda(build: Build, platform: Platform, only: str = "") -> tuple[Fix | None, tuple[str, ...]]:
    """The cell, if one can do it, and the steps that give this build its CUDA, or one library such as "cudnn"."""
    cuda, cudnn = dotted(build.cuda), dotted(build.cudnn)
    what = {"": f"CUDA {cuda} and cuDNN {cudnn}", "cudnn": f"cuDNN {cudnn}"}.get(only, f"CUDA {cuda}'s compiler")
    title, fix = f"Install {what} for {build.name}", None
    if (wheel := build.cuda_wheel(only or "cudnn")) and not build.by_conda:
        pieces = [it for name, it in build.requirements.items() if name.startswith("nvidia-")]
        whole = [f"{build.distribution}[and-cuda]=={build.version}"]
        # Before 2.16 the extra also asks for TensorRT releases that pip cannot get.
        fix = install(title, *([wheel] if only else pieces if "tensorrt" in build.requirements else whole))
    elif platform.in_conda and only != "cuda-nvcc":
        toolkit = f"{'cudatoolkit' if build.cuda < (12,) else 'cuda-libraries'}=={cuda}.*"
        library = f"cudnn>={cudnn},<{build.cudnn[0] + 1}" if build.cudnn else "cudnn"
        fix = install(title, *([] if only else [toolkit]), library, tool="conda")
    steps = list(as_steps(fix, platform))
    if fix is None:
        where = f", and put the library folder first on `{platform.library_variable}` before Jupyter starts"
        steps.insert(0, f"Install {what} from NVIDIA's archive{'' if only == 'cuda-nvcc' else where}.")
    if platform.kind == "container":
        steps.append(f"Or build on the image `tensorflow/tensorflow:{build.version or 'latest'}-gpu`.")
    return fix, tuple(steps)


def set_before_tensorflow(title: str, name: str, value: str) -> Fix:
    """A cell that sets a variable which TensorFlow or CUDA reads only as it starts."""
    code = (
        f"import os, sys\n\nos.environ[{name!r}] = {value!r}\n"
        'if "tensorflow" in sys.modules:\n'
        '    print("Now move this cell to the top of the notebook, restart the kernel and run all.")'
    )
    return Fix(title, code, ("works only as the first cell after a restart, which drops all variables",))
