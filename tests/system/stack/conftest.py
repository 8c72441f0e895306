import os
import pickle
import subprocess
import sys

import fake_nvml
import pytest

from gpudoctor.system.platform import Platform

LINUX = Platform("linux")
SCRIPT = """
import pickle, sys
from gpudoctor.core.budget import Budget
from gpudoctor.system.machine import read_machine
from gpudoctor.system.platform import Platform
from gpudoctor.system.stack import check_up
from gpudoctor.system.stack import facts
from gpudoctor.system.stack import why_no_gpu
facts.read_platform = lambda: {platform!r}
{driver}
{prelude}
checkup = check_up(read_machine(), Budget({seconds}))
sys.stdout.buffer.write(pickle.dumps((checkup, why_no_gpu(read_machine(), Budget()), "tensorflow" in sys.modules)))
"""


@pytest.fixture
def check():
    """Run a check-up in a new process, since the loader reads its settings only as a process starts."""

    def run(*gpus, env=None, platform=LINUX, prelude="", seconds=5, **driver):
        script = SCRIPT.format(
            platform=platform, driver=fake_nvml.cell(*gpus, **driver), prelude=prelude, seconds=seconds
        )
        outside = {key: value for key, value in os.environ.items() if not key.startswith(("CUDA_", "XLA_", "LD_"))}
        done = subprocess.run([sys.executable, "-c", script], env={**outside, **(env or {})}, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        checkup, run.why_no_gpu, imported_tensorflow = pickle.loads(done.stdout)
        assert not imported_tensorflow
        return checkup, {link.name: link for link in checkup.links}

    return run
