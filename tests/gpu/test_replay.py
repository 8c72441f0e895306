"""Records from real GPUs, replayed on any machine, and a rehearsal of their making on the CPU."""

import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import fake_nvml
import pytest
from gpu import recording
from gpu.provocations import provocations
from gpu_errors import raising
from kernels import LIMITED_MEMORY

RECORDS = [
    path for path in sorted(Path(__file__).with_name("records").rglob("*.json")) if "check-ups" not in path.parts
]
SIZE = 400 * 2**20  # of the pretended GPU
ON_THE_GPU = "OOM when allocating tensor with shape[240,512,512] and type float by allocator GPU_0_bfc [Op:Fill]"
DRIVER = f"""
int cuInit(int flags) {{ return 0; }}
int cuDeviceGet(int *device, int index) {{ return 0; }}
int cuDevicePrimaryCtxRetain(void **context, int device) {{ return 0; }}
int cuCtxSetCurrent(void *context) {{ return 0; }}
int cuMemGetInfo_v2(unsigned long *free, unsigned long *total) {{ *free = *total = {SIZE}; return 0; }}
int cuMemAlloc_v2(unsigned long *block, unsigned long size) {{ return size > {SIZE}; }}
"""


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_record_from_a_gpu(path):
    recording.replay(path)


@pytest.mark.skipif(not shutil.which("cc"), reason="the stand-in for CUDA's driver needs a C compiler")
def test_a_rehearsal_under_the_limited_allocator(start_kernel, tmp_path):
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=DRIVER, text=True, check=True)
    kernel = start_kernel(**LIMITED_MEMORY)
    for provocation in provocations("tensorflow"):
        if provocation.has_a_holder:  # the CPU's allocator is rightly not put down to a process on the GPU
            provocation = replace(provocation, cells=(raising(ON_THE_GPU, "ResourceExhaustedError"),))
        with ExitStack() as stack:
            holder = recording.memory_holder({"LD_LIBRARY_PATH": str(tmp_path)})
            processes = dict([stack.enter_context(holder)] if provocation.has_a_holder else [])
            device = fake_nvml.gpu(total=SIZE, processes=processes)
            stack.enter_context(fake_nvml.installed(device))
            stack.enter_context(fake_nvml.installed_in(kernel, device))
            record = recording.provoke(kernel, provocation, SIZE, jit=True)
        recording.assert_right(record)
        path = recording.save(record, tmp_path / "records")
        assert "c0ffee" not in path.read_text()
        recording.replay(path)
