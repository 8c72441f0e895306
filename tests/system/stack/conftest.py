import os
import pickle
import subprocess
import sys

import fake_nvml
import fake_stack
import pytest

from gpudoctor.system.platform import Platform

LINUX = Platform("linux")
SCRIPT = """
import pickle, sys
from gpudoctor.core.budget import Budget
from gpudoctor.system.machine import read_machine
from gpudoctor.system.platform import Platform
from gpudoctor.system.stack import check_up
from gpudoctor.system import accelerators
from gpudoctor.system.stack import facts
from gpudoctor.system.stack import why_no_gpu
facts.read_platform = lambda: {platform!r}
accelerators.ROOT = accelerators.Path({root!r})
{driver}
{prelude}
checkup = check_up(read_machine(), Budget({seconds}), {framework!r})
sys.stdout.buffer.write(pickle.dumps((checkup, why_no_gpu(read_machine(), Budget()), {framework!r} in sys.modules)))
"""


@pytest.fixture
def check(tmp_path):
    """Run a check-up in a new process, since the loader reads its settings only as a process starts.

    The device files are those under `root` in the test's folder.
    """

    def run(*gpus, env=None, platform=LINUX, prelude="", seconds=5, framework="tensorflow", **driver):
        script = SCRIPT.format(
            platform=platform,
            driver=fake_nvml.cell(*gpus, **driver),
            prelude=prelude,
            seconds=seconds,
            framework=framework,
            root=str(tmp_path / "root"),
        )
        outside = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("CUDA_", "XLA_", "LD_", "JAX_", "TPU_"))
        }
        done = subprocess.run([sys.executable, "-c", script], env={**outside, **(env or {})}, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        checkup, run.why_no_gpu, was_imported = pickle.loads(done.stdout)
        assert not was_imported
        return checkup, {link.name: link for link in checkup.links}

    return run


@pytest.fixture
def sound(tmp_path):
    """The environment of a TensorFlow 2.20 with all that it needs."""
    compiler = tmp_path / "site/nvidia/cuda_nvcc"
    for name in ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc"):
        (compiler / name).parent.mkdir(parents=True)
        (compiler / name).write_text("#!/bin/sh\necho Cuda compilation tools, release 12.8, V12.8.93")
        (compiler / name).chmod(0o755)
    return fake_stack.tensorflow(tmp_path / "site", source=fake_stack.LISTS_A_GPU) | fake_stack.cuda(tmp_path / "cuda")
