"""The check-up for JAX and PyTorch, and its choice of framework."""

import importlib.util
import sys
from importlib import metadata
from types import ModuleType

import fake_stack
import pytest
from fake_nvml import gpu

from gpudoctor.core.card_text import checkup_text
from gpudoctor.system import frameworks
from gpudoctor.system.platform import Platform
from gpudoctor.system.stack.build import read_build

P100 = gpu("Tesla P100", capability=(6, 0))
NO_DRIVER = {"nvmlInit": "NVML_ERROR_LIBRARY_NOT_FOUND"}
TORCH = """
from types import SimpleNamespace as space
cuda = space(is_available=lambda: {gpus} > 0, device_count=lambda: {gpus}, get_arch_list=lambda: {kernels!r}.split())
backends = space(mps=space(is_available=lambda: {mps}))
"""
JAX = """
import os, types
assert os.environ["JAX_PLATFORMS"] in ("cpu", "cuda") and os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
def devices():
    return [types.SimpleNamespace(platform=os.environ["JAX_PLATFORMS"].replace("cuda", "gpu"))]
"""


def torch(folder, cuda="12.8", hip=None, cudnn="9.10.2.21", gpus=1, kernels="sm_75 sm_80 sm_90 sm_120", mps=False):
    stated = f"__version__ = '2.9.0'\ncuda: Optional[str] = {cuda!r}\nhip: Optional[str] = {hip!r}"
    source = TORCH.format(gpus=gpus, kernels=kernels, mps=mps)
    fake_stack.files(folder / "site/torch", {"version.py": stated, "__init__.py": source})
    fake_stack.package(folder / "site", "nvidia-cudnn-cu12", cudnn)
    env = fake_stack.package(folder / "site", "torch", "2.9.0", ["nvidia-cudnn-cu12==9.10.2.21"])
    return {"env": env, "framework": "torch", "seconds": 60}


def jax(folder, cuda=12, plugin="0.8.0", cudnn="9.29.0.40", **variables):
    site = folder / "site"
    fake_stack.files(site / "jax", {"__init__.py": JAX})
    fake_stack.package(site, "jaxlib", "0.8.0")
    if plugin:
        wanted = f'nvidia-cudnn-cu{cuda}<10.0,>=9.8; extra == "with-cuda"'
        fake_stack.package(site, f"jax-cuda{cuda}-plugin", plugin, [wanted])
        fake_stack.package(site, f"nvidia-cudnn-cu{cuda}", cudnn)
    env = fake_stack.package(site, "jax", "0.8.0", ["jaxlib==0.8.0"], ["cuda12"])
    return {"env": env | variables, "framework": "jax", "seconds": 60}


@pytest.mark.parametrize(("install", "title"), [(torch, "PyTorch"), (jax, "JAX")])
def test_a_sound_stack(check, tmp_path, install, title):
    checkup, links = check(gpu(), **install(tmp_path))
    assert checkup.headline == f"{title} can use Tesla T4" and {link.status for link in links.values()} == {"ok"}
    assert "TensorFlow" not in checkup_text(checkup)


@pytest.mark.parametrize(
    ("install", "options", "device", "cause", "step"),
    [
        (torch, {}, P100, "cuda.compute-capability", "built for CUDA 12.6"),
        (torch, {"kernels": "sm_80 sm_90"}, gpu(capability=(12, 0)), "cuda.compute-capability", "12.8 or later"),
        (torch, {"cuda": None, "gpus": 0, "kernels": ""}, gpu(), "cuda.no-gpu", "built for CUDA 13"),
        (torch, {"cudnn": "9.3.0.75"}, gpu(), "cuda.cudnn-version", '"nvidia-cudnn-cu12==9.10.2.21"'),
        (jax, {}, P100, "cuda.cudnn-version", '"nvidia-cudnn-cu12<9.11,>=9.8"'),
        (jax, {"cuda": 13}, P100, "cuda.compute-capability", '"jax[cuda12]==0.8.0" "nvidia-cudnn-cu12<9.11"'),
        (jax, {"plugin": None, "JAX_PLATFORMS": "cpu"}, gpu(), "cuda.no-gpu", '"jax[cuda12]==0.8.0"'),
        (jax, {"JAX_PLATFORMS": "cpu"}, gpu(), "cuda.no-gpu", "Remove that setting"),
    ],
)
def test_a_fault(check, tmp_path, install, options, device, cause, step):
    checkup, _ = check(device, **install(tmp_path, **options))
    assert checkup.first_broken.cause == cause and step in checkup.first_broken.remedies[0]
    assert "TensorFlow" not in checkup_text(checkup)


def test_a_plugin_of_another_release(check, tmp_path):
    link = check(gpu(), **jax(tmp_path, plugin="0.7.2") | {"seconds": 5})[0].first_broken
    assert link.fix.code == '%pip install "jax-cuda12-plugin==0.8.0"'


def test_the_driver_is_held_to_this_frameworks_cuda(check, tmp_path):
    checkup, _ = check(gpu(), driver="535.104.05", cuda=12020, **jax(tmp_path, cuda=13))
    assert checkup.headline == "Driver 535.104.05 is too old for JAX 0.8.0, whose CUDA 13 needs 580"


def test_pytorch_on_a_mac_and_on_rocm(check, tmp_path):
    on_a_mac = torch(tmp_path, cuda=None, gpus=0, mps=True)
    checkup, _ = check(platform=Platform("macos", is_arm=True), fail=NO_DRIVER, **on_a_mac)
    assert checkup.headline == "PyTorch can use Apple's GPU"
    checkup, links = check(platform=Platform("wsl"), fail=NO_DRIVER, **torch(tmp_path, cuda=None, hip="6.4"))
    assert checkup.headline == "PyTorch can use a GPU" and "ROCm" in links["PyTorch"].found


@pytest.mark.parametrize("framework", ["jax", "torch"])
def test_the_real_package(check, framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is not installed")
    build = read_build(framework)
    assert build.version.partition("+")[0] == metadata.version(framework).partition("+")[0]
    _, links = check(env={"JAX_PLATFORMS": "cpu"}, framework=framework, seconds=120, fail=NO_DRIVER)
    assert list(links.values())[-1].found.endswith(("GPU", "GPUs"))


@pytest.mark.parametrize(
    ("imported", "loaded", "backend", "installed", "setting", "expected"),
    [
        (["keras", "tensorflow"], ["tensorflow", "jax"], "jax", [], "", "jax"),
        (["tensorflow"], ["tensorflow", "jax"], "tensorflow", [], "", "tensorflow"),
        (["torch.nn"], ["tensorflow", "torch"], "tensorflow", [], "", "torch"),
        (["flax.linen"], ["tensorflow", "jax"], None, [], "", "jax"),
        (["numpy"], ["torch"], None, ["tensorflow"], "", "torch"),
        ([], [], None, ["tensorflow", "jax"], "jax", "jax"),
        ([], [], None, ["jax", "torch"], "tensorflow", "torch"),
        ([], [], None, [], "", "tensorflow"),
    ],
)
def test_the_framework_in_use(monkeypatch, tmp_path, imported, loaded, backend, installed, setting, expected):
    config = ModuleType("config")
    config._BACKEND = backend
    modules = {**dict.fromkeys(loaded), "keras.src.backend.config": config}
    monkeypatch.setattr(frameworks, "sys", type(sys)("sys"))
    frameworks.sys.modules = modules
    monkeypatch.setattr(frameworks, "package_folder", lambda name: name in installed)
    monkeypatch.setenv("KERAS_BACKEND", setting)
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    assert frameworks.framework_in_use({name: ModuleType(name) for name in imported}) == expected
