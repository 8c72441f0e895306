"""The steps, for each kind of host, that repair a link."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import names
from gpudoctor.system.platform import Platform

USE_WSL = (
    "TensorFlow 2.10 was the last release to use a GPU on native Windows. Run `wsl --install`, and there "
    "`gpudoctor check`, which gives the command for your GPU."
)
FOR_AN_OLD_GPU = "Use an older TensorFlow that was built for this GPU, or the CPU (`CUDA_VISIBLE_DEVICES=-1`)."
TENSORFLOW_FOR_A_TPU = (
    "Replace `tensorflow` with `tensorflow-tpu` and its `libtpu`, as Cloud TPU's guide shows for your TPU. "
    "Or run Keras 3 on JAX: set `KERAS_BACKEND=jax` before the import."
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
    command = pip_command(wanted) if tool == "pip" else f"conda install --yes -c conda-forge {_quoted(wanted)}"
    return Fix(title, f"%{command}", (f"installs {names(wanted)}", _RESTART))


def pip_command(requirements: Sequence[str], options: str = "") -> str:
    return " ".join(filter(None, ["pip install", options, _quoted(requirements)]))


def _quoted(requirements: Sequence[str]) -> str:
    return " ".join(f'"{requirement}"' for requirement in requirements)


def as_steps(fix: Fix | None, platform: Platform) -> tuple[str, ...]:
    """The same for someone at a terminal, who has no cell to run."""
    steps = [f"Run `{fix.code.removeprefix('%')}`, then restart the kernel."] if fix else []
    return (*steps, fresh_runtime(platform)) if platform.service else tuple(steps)


def preload(libraries: Sequence[Path]) -> Fix:
    """A library that is already loaded is found by its name, wherever it lies."""
    calls = "".join(f"ctypes.CDLL({str(library)!r})\n" for library in libraries)
    title = f"Load {names(library.name for library in libraries)} before TensorFlow"
    return _first_cell(title, f"import ctypes, sys\n\n{calls}", "tensorflow")


def set_before_tensorflow(title: str, name: str, value: str, framework: str = "tensorflow") -> Fix:
    """A cell that sets a variable which the framework or CUDA reads only as it starts."""
    return _first_cell(title, f"import os, sys\n\nos.environ[{name!r}] = {value!r}\n", framework)


def _first_cell(title: str, code: str, framework: str) -> Fix:
    code += (
        f'if "{framework}" in sys.modules:\n'
        '    print("Now move this cell to the top of the notebook, restart the kernel and run all.")'
    )
    return Fix(title, code, ("works only as the first cell after a restart, which drops all variables",))
