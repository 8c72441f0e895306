"""An NVML that crashes or hangs costs readings, and never the process that asks."""

import os
import shutil
import signal
import subprocess
import sys
import time

import fake_nvml
import psutil
import pytest
from fake_nvml import gpu

from gpudoctor.system import nvml
from gpudoctor.system.nvml import client, readings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it builds and looks for Linux's libraries")
LIBRARY = """
static void fault(void) { *(volatile int *)0 = 1; }
#ifdef ON_LOAD
__attribute__((constructor)) static void loading(void) { fault(); }
#endif
int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle) { *handle = (void *)8; return 0; }
int nvmlDeviceGetUtilizationRates(void *handle, unsigned *rates) { rates[0] = 61; return 0; }
int nvmlDeviceGetName(void *handle, char *name, unsigned length) { fault(); return 0; }
"""
A_FRAMEWORK = "import sys, time, types; sys.modules[{!r}] = types.ModuleType('stand-in')"
RECORDER = "__import__('gpudoctor').notebook.doctor.GPUDoctor.active._recorder"
UNTIL_SAMPLED = f"while {RECORDER}.gpu_utilisation() is None: time.sleep(0.05)"
FAILS = "raise ValueError('indices[0] = 9 is not in [0, 5) [Op:GatherV2]')"


def native_library(folder, *flags):
    """A real `libnvidia-ml.so.1`, and the environment in which it is found."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    command = ["cc", "-shared", "-fPIC", *flags, "-xc", "-", "-o", str(folder / "libnvidia-ml.so.1")]
    subprocess.run(command, input=LIBRARY, text=True, check=True)
    return {"LD_LIBRARY_PATH": str(folder)}


def servers(mark):
    """The live NVML processes that have this folder on their import path."""
    commands = ((process, " ".join(process.info["cmdline"] or ())) for process in psutil.process_iter(["cmdline"]))
    return [process for process, command in commands if "nvml.server" in command and mark in command]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_kernel_outlives_a_library_that_segfaults(start_kernel, tmp_path):
    environment = native_library(tmp_path)
    direct = "import pynvml; pynvml.nvmlInit(); pynvml.nvmlDeviceGetName(None)"
    assert subprocess.run([sys.executable, "-c", direct], env=os.environ | environment).returncode == -signal.SIGSEGV
    kernel = start_kernel(**environment)
    kernel.run("%load_ext gpudoctor", A_FRAMEWORK.format("torch"), UNTIL_SAMPLED)
    assert kernel.value(f"{RECORDER}.gpu_utilisation()") == 61
    machine = kernel.diagnose(FAILS).machine
    assert (machine.gpus[0].utilisation, machine.gpus[0].name) == (61, None)
    assert f"{readings.CRASHED} (`nvmlDeviceGetName`)." in machine.notes
    kernel.run("del sys.modules['torch']; import importlib.util; importlib.util.find_spec = lambda name: None")
    for magic in ("%gpudoctor", "%gpudoctor watch"):
        assert "61% busy" in "".join(kernel.run(magic).shown())
    assert not kernel.value("'libnvidia-ml' in open('/proc/self/maps').read() or 'pynvml' in sys.modules")


def test_a_library_that_segfaults_as_it_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", native_library(tmp_path, "-DON_LOAD")["LD_LIBRARY_PATH"])
    asker = client.Client()
    assert asker.read(5).notes == [f"{readings.CRASHED} (`nvmlInit`)."] and asker.has_given_up


def test_a_library_that_keeps_crashing_is_left_alone():
    with fake_nvml.installed(gpu(), crash=["nvmlDeviceGetName", "nvmlDeviceGetUUID", "nvmlDeviceGetTemperature"]):
        assert nvml.read(5).notes[0].startswith(readings.CRASHED) and nvml.has_given_up()
        until(lambda: not servers(sys.path[0]))


@pytest.mark.parametrize(
    ("hang", "gpus"),
    [(["nvmlDeviceGetTemperature"], 1), (["nvmlInit"], 0), (["nvmlDeviceGetName", "nvmlDeviceGetUUID"], 0)],
)
def test_a_hang_is_waited_for_once_and_leaks_no_threads(hang, gpus):
    with fake_nvml.installed(gpu(), hang=hang):
        assert len(nvml.read(patience=0.3).gpus) == gpus
        assert all(hang[0] in nvml.read(patience=600).notes[0] for _ in range(50))
        (server,) = servers(sys.path[0])
        until(lambda: server.num_threads() == 1 + len(hang))
        fake_nvml.release()
        assert nvml.answers_within(60) and nvml.read(5).gpus[0].temperature == 54


def test_a_process_that_is_stopped_or_killed(monkeypatch):
    with fake_nvml.installed(gpu()):
        assert nvml.read(5).gpus
        (server,) = servers(sys.path[0])
        server.suspend()
        with monkeypatch.context() as patch:
            patch.setattr(client, "_GRACE", 0.1)
            assert nvml.read(0).notes == nvml.read(600).notes == [f"{readings.NO_ANSWER}."]
        server.kill()
        assert nvml.answers_within(60) and nvml.read(5).gpus and not nvml.read(5).notes


def test_without_a_python_to_start(monkeypatch):
    monkeypatch.setattr(sys, "executable", "")
    assert client.Client().read(1).notes == [readings.NOT_ASKED]


def test_the_process_is_ready_before_a_card_and_ends_with_the_kernel(start_kernel, tmp_path):
    kernel = start_kernel()
    kernel.run(fake_nvml.cell(gpu(), gpu(utilisation=90), hang=["nvmlDeviceGetTemperature"]), "%load_ext gpudoctor")
    mark = kernel.value("__import__('sys').path[0]")
    until(lambda: servers(mark) and not psutil.Process(kernel.value("__import__('os').getpid()")).children())
    (ready,) = servers(mark)
    kernel.manager.interrupt_kernel()
    assert kernel.diagnose(FAILS).machine.gpus and servers(mark) == [ready]
    assert kernel.value(f"{RECORDER}.gpu_utilisation()") is None  # no framework is loaded
    kernel.run(A_FRAMEWORK.format("jax"), UNTIL_SAMPLED)
    assert kernel.value(f"{RECORDER}.gpu_utilisation()") == 90
    assert len(servers(mark)) == 2  # the helper has its own
    os.kill(kernel.value("__import__('os').getpid()"), signal.SIGKILL)
    until(lambda: not servers(mark))


def test_the_mean_is_of_the_busiest_gpu_that_the_kernel_uses():
    from gpudoctor.core.machine import Gpu, GpuProcess
    from gpudoctor.notebook.recorder.gpu_sampler import GpuSampler

    sampler = GpuSampler(kernel=7)
    sampler.load.add([Gpu(0, utilisation=100), Gpu(1, utilisation=60), Gpu(2)], 7)
    sampler.load.add([Gpu(0, utilisation=0), Gpu(1, utilisation=80), Gpu(2)], 7)
    assert sampler.load.of_the_busiest == 70
    sampler.load.add([Gpu(0, utilisation=20, processes=(GpuProcess(7),)), Gpu(1, utilisation=100)], 7)
    assert sampler.load.of_the_busiest == 40
    sampler.start_cell()
    assert sampler.load.of_the_busiest is None
