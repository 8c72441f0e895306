"""`pytest -m gpu`. It fills the first visible GPU's memory, so run it where nobody else needs that GPU."""

import importlib.util
import json
import os
import subprocess
import sys
from contextlib import nullcontext
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from gpu import recording
from gpu.provocations import FRAMEWORKS, SEES_A_GPU, provocations

from gpudoctor.system import nvml
from gpudoctor.system.gpu_numbering import cuda_visible

pytestmark = pytest.mark.gpu
ALL = [provocation for framework in FRAMEWORKS for provocation in provocations(framework)]


@pytest.fixture(scope="module")
def device(request):
    if "gpu" not in request.config.getoption("markexpr").split():
        pytest.skip("it fills the GPU's memory, so it runs only under `pytest -m gpu`")
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("each test needs the whole GPU, so run them without `-n`")
    readings = nvml.read(patience=30)
    if not readings.gpus:
        pytest.skip(f"there is no NVIDIA GPU: {' '.join(readings.notes)}")
    first = next(iter(cuda_visible(readings.gpus) or ()), None)
    if first is None:
        pytest.skip("name one GPU by its UUID in CUDA_VISIBLE_DEVICES (`nvidia-smi -L` lists them)")
    if not first.memory_total:
        pytest.skip("this GPU shares the machine's RAM, which filling it would use up")
    return first


def settings(device, framework):
    return (("CUDA_VISIBLE_DEVICES", device.uuid), ("KERAS_BACKEND", framework), ("JAX_PLATFORMS", _jax_on(framework)))


def _jax_on(framework):
    return "cuda" if framework == "jax" else "cpu"


@cache
def why_it_cannot_run(framework, variables):
    if not importlib.util.find_spec(framework):
        return f"{framework} is not installed"
    command = [sys.executable, "-c", SEES_A_GPU[framework]]
    sees_it = subprocess.run(command, env={**os.environ, **dict(variables)}, capture_output=True).returncode == 0
    return "" if sees_it else f"{framework} sees no GPU; `gpudoctor check --framework {framework}` says why"


def has_keras_for(framework):
    return importlib.util.find_spec("keras") and (framework == "tensorflow" or metadata.version("keras")[0] >= "3")


@pytest.fixture
def folder(request):
    return Path(request.config.getoption("gpu_records")).absolute()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_check_up_agrees_with_the_framework(device, framework, folder):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is not installed")
    variables = settings(device, framework)
    command = [sys.executable, "-m", "gpudoctor", "check", "--json", "--framework", framework]
    done = subprocess.run(command, env={**os.environ, **dict(variables)}, capture_output=True, text=True)
    checkup = json.loads(done.stdout)
    machine = checkup.pop("machine")
    gpus = [{**gpu, "processes": None} for gpu in machine["gpus"]]  # other people's are named
    recording.save(
        {"case": f"{framework}-check-up", **checkup, "nvml": {**machine, "gpus": gpus}}, folder / "check-ups"
    )
    works = not why_it_cannot_run(framework, variables)
    assert (checkup["links"][-1]["status"] == "ok") == works, checkup["headline"]


@pytest.mark.parametrize("provocation", ALL, ids=lambda provocation: provocation.id)
def test_a_real_failure(device, provocation, folder, start_kernel):
    variables = settings(device, provocation.framework)
    if reason := why_it_cannot_run(provocation.framework, variables):
        pytest.skip(reason)
    if provocation.needs_keras and not has_keras_for(provocation.framework):
        pytest.skip(f"no Keras that runs on {provocation.framework} is installed")
    with recording.memory_holder(dict(variables)) if provocation.has_a_holder else nullcontext():
        record = recording.provoke(start_kernel(**dict(variables)), provocation, device.memory_total)
    path = recording.save(record, folder)
    recording.assert_right(record)
    recording.replay(path)
