"""The check-up beside an AMD GPU, a Mac's GPU or a TPU, and where a driver is out of reach."""

import sys

import fake_stack
import pytest
from fake_nvml import gpu

from gpudoctor.core.card_text import checkup_text
from gpudoctor.system import accelerators
from gpudoctor.system.platform import Platform

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in files are laid out as on Linux")
NO_DRIVER = {"nvmlInit": "NVML_ERROR_LIBRARY_NOT_FOUND"}
NODES = "sys/class/kfd/kfd/topology/nodes"
AMD = {f"{NODES}/0/properties": "simd_count 0", f"{NODES}/1/properties": "cpu_cores_count 0\nsimd_count 192"}
TPU = {"sys/bus/pci/devices/0000:00:04.0/vendor": "0x1ae0", "sys/bus/pci/devices/0000:00:04.0/device": "0x0063"}
MAC = Platform("macos", is_arm=True)
NO_CUDA = {"is_cuda_build": False}


def rocm_build(folder):
    info = {"is_cuda_build": False, "is_rocm_build": True}
    return fake_stack.tensorflow(folder / "site", info=info, name="tensorflow-rocm", source=fake_stack.LISTS_A_GPU)


def test_rocm_that_works(check, tmp_path):
    fake_stack.files(tmp_path / "root", {**AMD, "dev/kfd": ""})
    checkup, _ = check(env=rocm_build(tmp_path), fail=NO_DRIVER, seconds=60)
    assert checkup.headline == "TensorFlow can use 1 AMD GPU" and check.why_no_gpu is None
    assert "NVIDIA" not in checkup_text(checkup) and "CUDA" not in checkup_text(checkup)


def test_rocm_in_a_container_without_its_devices(check, tmp_path):
    fake_stack.files(tmp_path / "root", AMD)
    checkup, _ = check(env=rocm_build(tmp_path), fail=NO_DRIVER, platform=Platform("linux", in_container=True))
    assert "--device /dev/kfd" in checkup.first_broken.remedies[0]


def test_an_amd_gpu_and_a_cuda_build(check, sound, tmp_path):
    fake_stack.files(tmp_path / "root", AMD)
    assert "not built for ROCm" in check(env=sound, fail=NO_DRIVER)[0].headline
    assert check(gpu(), env=sound)[0].first_broken is None  # as with a processor's own graphics


@pytest.mark.parametrize(
    ("release", "plugin", "status"),
    [("2.18.1", "1.2.0", "ok"), ("2.20.0", "1.2.0", "broken"), ("2.18.1", "1.1.0", "broken"), ("2.20.0", "", "broken")],
)
def test_apples_plugin(check, tmp_path, release, plugin, status):
    env = fake_stack.tensorflow(tmp_path / "site", release, NO_CUDA)
    if plugin:
        fake_stack.package(tmp_path / "site", "tensorflow-metal", plugin)
    checkup, links = check(env=env, platform=MAC, fail=NO_DRIVER)
    link = links["tensorflow-metal"]
    assert link.status == status and "NVIDIA" not in checkup_text(checkup)
    if status == "broken" and sys.version_info < (3, 13):
        assert link.fix.code == '%pip install "tensorflow==2.18.1" "tensorflow-metal>=1.2"'


def test_no_plugin_is_installed_where_it_has_no_wheel(check, tmp_path):
    env = fake_stack.tensorflow(tmp_path / "site", info=NO_CUDA)
    link = check(env=env, platform=Platform("macos"), fail=NO_DRIVER)[0].first_broken
    assert link.fix is None and "needs Apple silicon" in link.remedies[0]


@pytest.mark.parametrize(
    ("build", "words"),
    [({}, "cannot use one"), ({"name": "tensorflow-tpu", "info": NO_CUDA}, "This machine has a TPU v5e, which")],
)
def test_a_tpu_is_named_and_never_started(check, tmp_path, build, words):
    fake_stack.files(tmp_path / "root", TPU)
    env = fake_stack.tensorflow(tmp_path / "site", source=f"open({str(tmp_path / 'started')!r}, 'w')", **build)
    checkup, _ = check(env=env, platform=Platform("linux", "Colab"), fail=NO_DRIVER, seconds=60)
    assert words in checkup.headline and "NVIDIA" not in checkup_text(checkup) and not (tmp_path / "started").exists()
    assert "has a TPU v5e" in check.why_no_gpu.notes[0]


@pytest.mark.parametrize(
    ("files", "variables", "is_attached"),
    [
        ({"dev/accel0": ""}, {}, True),
        ({}, {"COLAB_TPU_1VM": "1"}, True),
        ({}, {"TPU_NAME": "local"}, True),
        ({}, {"TPU_NAME": "node-1"}, False),
        ({"dev/accel/accel0": ""}, {"COLAB_TPU_1VM": ""}, None),
        ({**TPU, "sys/bus/pci/devices/0000:00:04.0/device": "0x0042"}, {}, None),  # Google's network card
    ],
)
def test_signs_of_a_tpu(monkeypatch, tmp_path, files, variables, is_attached):
    fake_stack.files(tmp_path, files)
    monkeypatch.setattr(accelerators, "ROOT", tmp_path)
    monkeypatch.setattr(accelerators.os, "environ", variables)
    tpu = accelerators.find_tpu()
    assert (tpu and tpu.is_attached) is is_attached


def test_a_jetson_without_nvml(check, tmp_path):
    fake_stack.files(tmp_path / "root", {"etc/nv_tegra_release": "# R35"})
    env = fake_stack.tensorflow(tmp_path / "site", info=NO_CUDA)
    link = check(env=env, platform=Platform("linux", is_arm=True), fail=NO_DRIVER)[0].first_broken
    assert link.name == "TensorFlow" and "JetPack" in link.remedies[0]


@pytest.mark.parametrize(
    ("platform", "error", "step"),
    [
        (Platform("wsl"), "OPERATING_SYSTEM", "wsl --update"),
        (Platform("wsl"), "LIB_RM_VERSION_MISMATCH", "wsl --update"),
        (Platform("linux", in_container=True), "UNKNOWN", "Start the container again"),
        (Platform("linux"), "NO_PERMISSION", "/dev/nvidia*"),
    ],
)
def test_a_driver_that_is_out_of_reach(check, sound, platform, error, step):
    link = check(gpu(), env=sound, platform=platform, fail={"nvmlInit": f"NVML_ERROR_{error}"})[0].first_broken
    advice = " ".join(link.remedies)
    assert step in link.remedies[0] and "Install" not in advice
    assert ("/dev/nvidia" in advice) == (platform.kind == "linux")


def test_a_crash_of_nvml_is_not_a_broken_driver(check, sound):
    checkup, links = check(gpu(), env=sound, platform=Platform("wsl"), crash=["nvmlInit"], seconds=60)
    assert checkup.headline == "TensorFlow can use a GPU" and links["Driver"].status == "unknown"
