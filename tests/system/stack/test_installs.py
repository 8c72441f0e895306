"""What the check-up tells people to install suits their GPU and their TensorFlow."""

import os
import shutil
import subprocess
import sys

import fake_stack
import pytest
from fake_nvml import gpu

from gpudoctor.system.platform import Platform

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in libraries are laid out as on Linux")
P100, RTX_5090 = gpu("Tesla P100", capability=(6, 0)), gpu("RTX 5090", capability=(12, 0))
NOT_INSTALLED = "import importlib.util; importlib.util.find_spec = lambda name: None"


def with_cudnn(folder, release, cudnn):
    return fake_stack.tensorflow(folder / "site", release) | fake_stack.cuda(folder / "site/cuda", cudnn=cudnn)


@pytest.mark.parametrize(
    ("release", "cudnn", "device", "words", "wanted"),
    [
        ("2.20.0", "9.29.0", P100, "too new for this GPU", "nvidia-cudnn-cu12<9.11,>=9.3.0.75"),
        ("2.20.0", "9.1.0", P100, "too old", "nvidia-cudnn-cu12<9.11,>=9.3.0.75"),
        ("2.21.0", "9.5.1", gpu(), "fails on `Conv2D`", "nvidia-cudnn-cu12<10,>=9.24"),
        ("2.21.0", "9.3.0", P100, "fails on `Conv2D`", "nvidia-cudnn-cu12<9.11,>=9.10.2.21"),
    ],
)
def test_a_cudnn_that_does_not_suit(check, tmp_path, release, cudnn, device, words, wanted):
    checkup, links = check(device, env=with_cudnn(tmp_path, release, cudnn))
    assert words in checkup.headline and f'pip install "{wanted}"' in links["cuDNN"].remedies[0]
    assert check.why_no_gpu is None  # TensorFlow lists the GPU all the same


@pytest.mark.parametrize(("cudnn", "device"), [("9.10.2", P100), ("9.29.0", gpu())])
def test_a_cudnn_that_suits(check, tmp_path, cudnn, device):
    assert check(device, env=with_cudnn(tmp_path, "2.21.0", cudnn))[1]["cuDNN"].status == "ok"


def test_an_old_gpu_that_is_hidden_does_not_count(check, tmp_path):
    env = with_cudnn(tmp_path, "2.20.0", "9.29.0") | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": "1"}
    assert check(P100, gpu(), env=env)[1]["cuDNN"].status == "ok"


def test_every_install_for_an_old_gpu_holds_cudnn_back(check, tmp_path):
    assert check(P100, prelude=NOT_INSTALLED)[0].first_broken.fix.code == (
        '%pip install "tensorflow[and-cuda]" "nvidia-cudnn-cu12<9.11"'
    )
    assert check(P100, env=fake_stack.tensorflow(tmp_path / "site"))[0].first_broken.fix.code == (
        '%pip install "tensorflow[and-cuda]==2.20.0" "nvidia-cudnn-cu12<9.11,>=9.3.0.75"'
    )


@pytest.mark.parametrize(("device", "words"), [(RTX_5090, "nvcr.io"), (gpu(capability=(5, 2)), "older TensorFlow")])
def test_nothing_is_installed_for_a_gpu_that_the_build_cannot_use(check, tmp_path, device, words):
    for options in ({"prelude": NOT_INSTALLED}, {"env": fake_stack.tensorflow(tmp_path / "site")}):
        checkup, _ = check(device, **options)
        assert words in checkup.first_broken.remedies[0] and not any(link.fix for link in checkup.links)


def test_arm_linux_is_not_sent_to_the_same_wheel(check, tmp_path):
    env = fake_stack.tensorflow(tmp_path / "site", info={"is_cuda_build": False})
    link = check(gpu(), env=env, platform=Platform("linux", is_arm=True))[0].first_broken
    assert "NVIDIA's TensorFlow container" in link.remedies[0] and "pip" not in " ".join(link.remedies)


def test_the_ptxas_with_a_bug_is_not_installed_again(check, sound, tmp_path):
    (tmp_path / "site/nvidia/cuda_nvcc/bin/ptxas").write_text("#!/bin/sh\necho tools, release 12.3, V12.3.103")
    only_the_wheel = """
from gpudoctor.system.stack import toolchain_link
toolchain_link._roots = lambda build: [build.folder.parent / "nvidia/cuda_nvcc"]
"""
    link = check(gpu(), env=sound | {"PATH": str(tmp_path)}, prelude=only_the_wheel)[0].first_broken
    assert "12.3.103" in link.notes[0] and link.fix.code == '%pip install "nvidia-cuda-nvcc-cu12>=12.6.85"'


def test_a_wheel_that_tensorflow_does_not_find_is_loaded_first(check, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    library = tmp_path / "site/nvidia/cusolver/lib/libcusolver.so.11"
    library.parent.mkdir(parents=True)
    subprocess.run(["cc", "-shared", f"-Wl,-soname,{library.name}", "-xc", os.devnull, "-o", library], check=True)
    opens_it = f"import ctypes; ctypes.CDLL({library.name!r})\n{fake_stack.LISTS_A_GPU}"
    env = fake_stack.tensorflow(tmp_path / "site", "2.21.0", source=opens_it)
    env |= fake_stack.cuda(tmp_path / "cuda", [name for name in fake_stack.CUDA_12 if name != library.name], "9.24.0")
    link = check(gpu(), env=env)[0].first_broken
    assert link.cause == "cuda.library-missing" and link.fix == check.why_no_gpu.fix
    _, after = check(gpu(), env=env, prelude=link.fix.code, seconds=60)
    assert after["CUDA libraries"].status == after["TensorFlow's GPUs"].status == "ok"
