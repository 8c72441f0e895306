"""A fake driver behind the real pynvml module, for machines that have no GPU.

In a test's own process:  with fake_nvml.installed(gpu(used=14 * GIB)): ...
In a kernel:              kernel.run(fake_nvml.cell(gpu(processes={"self": 13 * GIB})))
In the shared kernel:     with fake_nvml.installed_in(notebook, gpu()): ...

`fail={"nvmlInit": "NVML_ERROR_DRIVER_NOT_LOADED"}` makes a call raise, `crash=["nvmlInit"]` makes one segfault, and
`hang=["nvmlDeviceGetTemperature"]` makes one block until `release()`. `without` names what the binding lacks.

NVML is called in a process of its own, so the fake is a `pynvml.py` that stands first on the import path.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

GIB = 2**30
RESERVED = 300 * 2**20
_HERE = str(Path(__file__).parent)
_STAND_IN = """
import sys
sys.path[:] = [folder for folder in [*sys.path, {tests!r}] if folder != {folder!r}]
del sys.modules["pynvml"]
import fake_nvml, pynvml
fake_nvml.patch(pynvml, {folder!r}, {owner}, {gpus!r}, **{options!r})
"""
_folders = []


def gpu(
    name="Tesla T4",
    total=15 * GIB,
    used=None,
    capability=(7, 5),
    processes=None,
    uuid=None,
    mig=None,
    error=None,
    utilisation=37,
):
    """`processes` maps a process id, or "self", to its bytes. `mig` holds a gpu() for each instance.

    `used` leaves out RESERVED. `total` is None for unified memory. `error` is what asking for the GPU's handle raises.
    """
    used = sum(filter(None, (processes or {}).values())) if used is None else used
    return {**locals(), "processes": processes or {}}


def install(*gpus, **options):
    from gpudoctor.system import nvml

    uninstall()
    folder = tempfile.mkdtemp(prefix="nvml-", dir=os.environ.get("IPYTHONDIR"))  # pytest removes that folder
    source = _STAND_IN.format(tests=_HERE, folder=folder, owner=os.getpid(), gpus=gpus, options=options)
    Path(folder, "pynvml.py").write_text(source)
    _folders.append(folder)
    sys.path.insert(0, folder)
    nvml.forget()


def release():
    Path(_folders[-1], "released").touch()


def uninstall():
    from gpudoctor.system import nvml

    while _folders:
        sys.path.remove(_folders[-1])
        nvml.forget()
        shutil.rmtree(_folders.pop(), ignore_errors=True)


def patch(pynvml, folder, owner, gpus, driver="580.82.07", cuda=13000, fail=None, hang=(), crash=(), without=()):
    """This runs in NVML's process."""
    starts = []

    def faked(name, answer):
        def call(*arguments):
            while name in hang and not Path(folder, "released").exists():
                time.sleep(0.02)
            if name in crash:
                ctypes.string_at(0)
            if name in (fail or {}):
                raise pynvml.NVMLError(getattr(pynvml, fail[name]))
            if not starts and name != "nvmlInit":
                raise pynvml.NVMLError(pynvml.NVML_ERROR_UNINITIALIZED)
            return answer(*arguments)

        return call

    answers = {"nvmlInit": lambda: starts.append(1), **_answers(pynvml, owner, gpus, driver, cuda)}
    vars(pynvml).update({name: faked(name, answer) for name, answer in answers.items()})
    for name in without:
        delattr(pynvml, name)


@contextmanager
def installed(*gpus, **options):
    install(*gpus, **options)
    try:
        yield
    finally:
        uninstall()


def cell(*gpus, **options):
    """One line that installs the fake in a kernel, and binds no name there."""
    find = f"__import__('sys').path.append({_HERE!r})"
    return f"{find}; __import__('fake_nvml').install(*{gpus!r}, **{options!r})"


@contextmanager
def installed_in(kernel, *gpus, **options):
    assert kernel.execute(cell(*gpus, **options), silent=True).ok
    try:
        yield
    finally:
        kernel.execute("__import__('fake_nvml').uninstall()", silent=True)


@contextmanager
def gpu_process(folder, notebook=None):
    """A real process, `python train.py`, that looks like a user of CUDA since it maps a file named as the driver."""
    (folder / "libcuda.so.1").write_bytes(b"fake")
    (folder / "train.py").write_text(
        "import mmap\nheld = mmap.mmap((file := open('libcuda.so.1', 'r+b')).fileno(), 0)\nprint(flush=True)\ninput()"
    )
    env = {**os.environ, "JPY_SESSION_NAME": notebook or ""}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "train.py"], cwd=folder, env=env, **pipes) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.kill()


def _answers(pynvml, owner, gpus, driver, cuda):
    def refuse(code):
        raise pynvml.NVMLError(code)

    def handle(device, uuid):
        if device["error"]:
            refuse(getattr(pynvml, device["error"]))
        return SimpleNamespace(**{**device, "uuid": device["uuid"] or uuid})

    def refuse_a_mig_board(device):
        if device.mig is not None:
            refuse(pynvml.NVML_ERROR_NO_PERMISSION)

    def memory(device, version=None):
        refuse_a_mig_board(device)
        if device.total is None:
            unsupported()
        sizes = {"total": device.total, "free": max(0, device.total - device.used - RESERVED)}
        if version:
            return pynvml.c_nvmlMemory_v2_t(version, reserved=RESERVED, used=device.used, **sizes)
        return pynvml.c_nvmlMemory_t(used=device.used + RESERVED, **sizes)

    def processes(device):
        refuse_a_mig_board(device)
        held = device.processes.items()
        return [SimpleNamespace(pid=owner if pid == "self" else pid, usedGpuMemory=size) for pid, size in held]

    def instance(device, slot):
        if slot >= len(device.mig):
            refuse(pynvml.NVML_ERROR_NOT_FOUND)
        return handle(device.mig[slot], f"MIG-{slot}c0ffee")

    def utilisation(device):
        return unsupported() if device.mig else SimpleNamespace(gpu=device.utilisation)

    def unsupported():
        refuse(pynvml.NVML_ERROR_NOT_SUPPORTED)

    return {
        "nvmlSystemGetDriverVersion": lambda: driver,
        "nvmlSystemGetCudaDriverVersion": lambda: cuda,
        "nvmlDeviceGetCount": lambda: len(gpus),
        "nvmlDeviceGetHandleByIndex": lambda index: handle(gpus[index], f"GPU-{index}c0ffee"),
        "nvmlDeviceGetName": lambda device: device.name,
        "nvmlDeviceGetUUID": lambda device: device.uuid,
        "nvmlDeviceGetMemoryInfo": memory,
        "nvmlDeviceGetUtilizationRates": utilisation,
        "nvmlDeviceGetTemperature": lambda device, sensor: 54,
        "nvmlDeviceGetCudaComputeCapability": lambda device: tuple(device.capability),
        "nvmlDeviceGetComputeRunningProcesses": processes,
        "nvmlDeviceGetComputeRunningProcesses_v2": processes,
        "nvmlDeviceGetGraphicsRunningProcesses": lambda device: [],
        "nvmlDeviceGetMigMode": lambda device: unsupported() if device.mig is None else [1, 1],
        "nvmlDeviceGetMaxMigDeviceCount": lambda device: 7,
        "nvmlDeviceGetMigDeviceHandleByIndex": instance,
    }
