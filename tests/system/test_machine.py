import json
import os
import subprocess
import sys

import fake_nvml
import pytest
from fake_nvml import GIB, gpu

from gpudoctor.system import gpu_processes, machine
from gpudoctor.system.machine import read_machine
from gpudoctor.system.nvml import readings
from gpudoctor.system.other_frameworks import as_seen_by
from gpudoctor.system.ram import read_ram


@pytest.fixture(autouse=True)
def no_tensorflow_and_no_settings(monkeypatch):
    monkeypatch.delitem(sys.modules, "tensorflow.python.eager.context", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)


def read(*gpus, **options):
    with fake_nvml.installed(*gpus, **options):
        return read_machine()


def test_a_gpu_with_this_kernel_and_another_notebook(tmp_path):
    with fake_nvml.gpu_process(tmp_path, "/home/a/other.ipynb") as other:
        state = read(gpu(processes={"self": GIB, other.pid: 12 * GIB}))
    (card,) = state.gpus
    assert (state.driver, state.driver_cuda, state.notes) == ("580.82.07", "13.0", ())
    assert (card.name, card.memory_used, card.temperature, card.tensorflow_index) == ("Tesla T4", 13 * GIB, 54, 0)
    assert card.reserved_by_this_kernel == GIB
    holder = card.processes[0]
    assert holder.name.endswith(" train.py") and holder.notebook == "other.ipynb" and holder.is_own


def test_a_host_process_id_is_not_pinned_on_a_stranger_in_the_container(monkeypatch):
    monkeypatch.setattr(gpu_processes, "_has_own_process_ids", lambda: True)
    state = read(gpu(processes={os.getppid(): GIB}))
    (process,) = state.gpus[0].processes
    assert process.name is None and not process.is_own and machine.HIDDEN_PROCESSES in state.notes


@pytest.mark.parametrize(
    ("error", "note"),
    [
        ("NVML_ERROR_LIBRARY_NOT_FOUND", readings.NO_DRIVER),
        ("NVML_ERROR_DRIVER_NOT_LOADED", readings.DRIVER_NOT_LOADED),
        ("NVML_ERROR_LIB_RM_VERSION_MISMATCH", readings.DRIVER_MISMATCH),
        ("NVML_ERROR_NO_PERMISSION", readings.NO_PERMISSION),
        ("NVML_ERROR_OPERATING_SYSTEM", readings.BLOCKED),
        ("NVML_ERROR_GPU_NOT_FOUND", readings.NO_GPU),
    ],
)
def test_a_driver_that_does_not_start(error, note):
    state = read(gpu(), fail={"nvmlInit": error})
    assert state.notes == (note,) and not state.gpus and state.ram.total


def test_each_reading_fails_alone():
    unsupported = ["nvmlDeviceGetTemperature", "nvmlDeviceGetName", "nvmlDeviceGetComputeRunningProcesses"]
    state = read(gpu(used=GIB, processes={"self": None}), fail=dict.fromkeys(unsupported, "NVML_ERROR_NOT_SUPPORTED"))
    (card,) = state.gpus
    assert (card.name, card.temperature, card.memory_used, card.utilisation) == (None, None, GIB, 37)
    assert card.processes[0].is_this_kernel and state.notes == (machine.NO_PROCESS_MEMORY,)


def test_what_the_driver_reserves_is_neither_used_nor_free():
    used = 15 * GIB - fake_nvml.RESERVED - 1000
    (card,) = read(gpu(used=used)).gpus
    assert (card.memory_used, card.memory_total, card.memory_free) == (used, 15 * GIB, 1000)
    (card,) = read(gpu(used=used), without=["nvmlMemory_v2"]).gpus
    assert (card.memory_used, card.memory_free) == (15 * GIB - 1000, 1000)


def test_unified_memory():
    state = read(gpu("NVIDIA GB10", total=None, processes={"self": GIB}))
    (card,) = state.gpus
    assert (card.memory_total, card.reserved_by_this_kernel, state.notes) == (None, GIB, (readings.SHARED_MEMORY,))


def test_a_gpu_that_is_denied_is_not_lost():
    denied, lost = gpu(error="NVML_ERROR_NO_PERMISSION"), gpu(error="NVML_ERROR_GPU_IS_LOST")
    state = read(denied, gpu())
    assert [(card.index, card.tensorflow_index) for card in state.gpus] == [(1, 0)] and not state.notes
    assert read(denied, denied).notes == (readings.NO_PERMISSION,)
    assert read(lost, gpu()).notes == (readings.GPU_LOST,)


def test_a_failed_count_is_not_an_absent_gpu():
    assert read(gpu(), fail={"nvmlDeviceGetCount": "NVML_ERROR_TIMEOUT"}).notes[0].startswith("NVML failed")


def test_a_scrambled_process_list_is_left_out():
    assert read(gpu(processes={"self": GIB, 0: 4242, 2**32 - 1: None})).gpus[0].processes is None


def test_mig_instances_are_listed_in_place_of_their_board(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-1c0ffee")
    instance = gpu("A100 MIG 1g.5gb", total=5 * GIB)
    cards = read(gpu("A100", capability=(8, 0), mig=[instance, instance])).gpus
    assert [(card.index, card.memory_total, card.tensorflow_index) for card in cards] == [
        (0, 5 * GIB, None),
        (0, 5 * GIB, 0),
    ]
    assert cards[0].compute_capability == (8, 0) and cards[0].utilisation is None


@pytest.mark.parametrize("setting", [None, "1", "0,1", "GPU-0c0ffee", "MIG-GPU-0c0ffee/1/0", "MIG-0,MIG-1"])
def test_mig_instances_are_not_guessed_at(monkeypatch, setting):
    if setting:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
    monkeypatch.setattr(machine, "tensorflow_physical_gpus", lambda: 2)
    state = read(gpu("A100", mig=[gpu(), gpu()]))
    assert state.notes == (machine.UNKNOWN_INSTANCE,)
    assert [(card.tensorflow_index, card.is_hidden) for card in state.gpus] == [(None, False)] * 2


def test_pytorch_is_given_only_the_mig_instance_that_is_named(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-1c0ffee")
    cards = as_seen_by("PyTorch", read(gpu("A100", mig=[gpu(), gpu()]))).gpus
    assert [(card.tensorflow_index, card.is_hidden) for card in cards] == [(None, True), (0, False)]


def test_mig_mode_without_an_instance():
    assert read(gpu("A100", mig=[])).notes == (readings.NO_MIG_INSTANCE,)


@pytest.mark.parametrize(
    ("setting", "indices"),
    [
        ("2,0", [1, None, 0]),
        (" 1 , 2", [None, 0, 1]),
        ("0,2,-1,1", [0, None, 1]),
        ("1,7,0", [None, 0, None]),
        ("GPU-2c,GPU-0", [1, None, 0]),
        ("GPU-", [None] * 3),
        ("1,GPU-0", [None, 0, None]),
        ("GPU-2,0", [None, None, 0]),
        ("1gpu,2", [None, 0, 1]),
        ('"0"', [None] * 3),
        ("0,0", [None] * 3),
        ("", [None] * 3),
    ],
)
def test_cuda_visible_devices(monkeypatch, setting, indices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
    assert [card.tensorflow_index for card in read(gpu(), gpu(), gpu()).gpus] == indices


def test_unlike_gpus_are_numbered_only_in_bus_order(monkeypatch):
    state = read(gpu(), gpu("A100"))
    assert [card.tensorflow_index for card in state.gpus] == [None, None] and machine.UNKNOWN_ORDER in state.notes
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,0")
    assert all(card.is_hidden for card in read(gpu(), gpu("A100")).gpus)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert [card.tensorflow_index for card in read(gpu(), gpu("A100")).gpus] == [0, 1]


def test_tensorflow_is_read_without_being_initialised():
    script = f"""
import json, os, sys
from gpudoctor.system.machine import *
seen = [read_machine() and "tensorflow" in sys.modules]
import tensorflow as tf
from tensorflow.python.eager import context
{fake_nvml.cell(gpu(), gpu(), gpu())}
seen += [read_machine() and tensorflow_devices()]

cpu = tf.config.list_physical_devices("CPU")
del os.environ["CUDA_VISIBLE_DEVICES"]
real = context.context()
gpus = [context.PhysicalDevice(f"/physical_device:GPU:{{n}}", "GPU") for n in range(3)]
real._physical_devices = cpu + gpus
tf.config.set_visible_devices(cpu + [gpus[2], gpus[1]])
seen += [[card.tensorflow_index for card in read_machine().gpus], tensorflow_devices()]

real._physical_devices = cpu
tf.config.set_visible_devices(cpu)
tf.config.set_logical_device_configuration(cpu[0], [tf.config.LogicalDeviceConfiguration()] * 2)
held = tf.ones([1000, 1000])
print(json.dumps([*seen, tensorflow_devices(), tensorflow_memory("CPU:0").current >= 4e6]))
"""
    env = {**os.environ, "TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [False, None, [None, 0, 1], ["CPU:0", "GPU:0", "GPU:1"], ["CPU:0", "CPU:1"], True]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/app",
            {
                "pod/app/memory.max": "max",
                "pod/memory.max": 1000,
                "pod/memory.current": 700,
                "pod/memory.stat": "active_file 5\ninactive_file 100",
            },
        ),
        (
            "4:memory:/docker/not-mounted\n0::/",
            {
                "memory/memory.limit_in_bytes": 1000,
                "memory/memory.usage_in_bytes": 700,
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100",
            },
        ),
    ],
)
def test_ram_against_the_cgroup_limit(tmp_path, membership, files):
    assert not read_ram(tmp_path).is_container_limit
    for name, text in {"proc/self/cgroup": membership, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    ram = read_ram(tmp_path)
    assert (ram.used, ram.total, ram.is_container_limit) == (600, 1000, True)
