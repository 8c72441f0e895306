import json
import random
import sys
from importlib import metadata

import fake_stack
import pytest
from fake_nvml import gpu

from gpudoctor.system.cuda_releases import tested_with as table_row
from gpudoctor.system.cuda_releases import version
from gpudoctor.system.platform import Platform, read_platform
from gpudoctor.system.stack import elf, installed_versions
from gpudoctor.system.stack.build import read_build

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in libraries are laid out as on Linux")
NO_DRIVER = {"nvmlInit": "NVML_ERROR_LIBRARY_NOT_FOUND"}
TOOLCHAIN = "ptxas and libdevice"


def test_the_real_wheel_says_what_it_needs():
    build = read_build()
    assert build.version == metadata.version("tensorflow") and build.has_cuda
    assert build.cuda[0] >= 12 and len(build.cudnn) == 2 and (8, 0) in build.capabilities and build.ptx
    assert build.cuda_wheel("cudnn").name.startswith("nvidia-cudnn")
    assert table_row(version(build.version)) in ((build.cuda, build.cudnn), ((), ()))
    assert installed_versions()["tensorflow"] == build.version


def test_the_table_covers_every_release():
    assert all(all(table_row((2, minor, 0))) for minor in range(22))
    assert table_row((2, 3, 4)) == ((10, 1), (7, 6)) and table_row((3, 0)) == ((), ())


def test_a_sound_stack(check, sound):
    checkup, links = check(gpu(), gpu(), env=sound, seconds=60)
    assert {link.status for link in links.values()} == {"ok"}
    assert checkup.headline == "TensorFlow can use 2 × Tesla T4" and check.why_no_gpu is None
    assert json.loads(json.dumps(checkup.to_dict()))["links"][3]["found"] == "9.3.0"


@pytest.mark.parametrize(
    ("platform", "step"),
    [
        (Platform("linux", "Colab", in_container=True), "Change runtime type"),
        (Platform("linux", "Kaggle", in_container=True), "Accelerator"),
        (Platform("linux", in_container=True), "--gpus all"),
        (Platform("wsl"), "never inside WSL"),
    ],
)
def test_no_gpu_on_each_host(check, platform, step):
    checkup, _ = check(platform=platform, fail=NO_DRIVER)
    assert [link.name for link in checkup.links if link.status == "broken"] == ["GPU"]
    assert step in checkup.first_broken.remedies[0] and check.why_no_gpu == checkup.first_broken


def test_kaggle_is_told_from_colab(monkeypatch):
    monkeypatch.setenv("COLAB_RELEASE_TAG", "release")
    assert read_platform().service == "Colab"
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Interactive")
    assert read_platform().service == "Kaggle"


def test_a_board_without_a_driver(check, tmp_path):
    fake_stack.files(tmp_path / "root/sys/bus/pci/devices/0000:01:00.0", {"vendor": "0x10de", "class": "0x030200"})
    checkup, _ = check(fail=NO_DRIVER)
    assert checkup.first_broken.cause == "cuda.driver" and "525 or later" in checkup.first_broken.remedies[0]


@pytest.mark.parametrize(
    ("driver", "words"),
    [
        ({"driver": "470.82.01", "cuda": 11040}, "470.82.01 is too old"),
        ({"fail": {"nvmlInit": "NVML_ERROR_LIB_RM_VERSION_MISMATCH"}}, "different versions"),
    ],
)
def test_a_faulty_driver(check, sound, driver, words):
    checkup, _ = check(gpu(), env=sound, **driver)
    assert checkup.first_broken.name == "Driver" and words in checkup.headline


def test_a_faulty_driver_on_colab_is_not_an_absent_gpu(check, sound):
    mismatch = {"nvmlInit": "NVML_ERROR_LIB_RM_VERSION_MISMATCH"}
    checkup, _ = check(gpu(), env=sound, platform=Platform("linux", "Colab"), fail=mismatch)
    assert "different versions" in checkup.headline and "delete runtime" in checkup.first_broken.remedies[0]


@pytest.mark.parametrize(("driver", "status"), [("470.82.01", "broken"), ("535.104.05", "ok")])
def test_a_binding_too_old_to_ask_for_the_drivers_cuda(check, sound, driver, status):
    old = {"nvmlSystemGetCudaDriverVersion": "NVML_ERROR_FUNCTION_NOT_FOUND"}
    assert check(gpu(), env=sound, driver=driver, fail=old)[1]["Driver"].status == status


def test_a_retired_gpu_is_not_sent_to_a_driver_that_drops_it(check, sound):
    _, kepler = check(gpu(capability=(3, 7)), env=sound, driver="470.82.01", cuda=11040)
    assert kepler["Driver"].remedies == ("Keep the driver, and use a TensorFlow that was built for CUDA 11.",)
    assert "from source" not in " ".join(kepler["Compute capability"].remedies)
    _, maxwell = check(gpu(capability=(5, 2)), env=sound, driver="470.82.01", cuda=11040)
    assert "525 or later" in maxwell["Driver"].remedies[0] and "after the 580" in maxwell["Driver"].notes[1]
    assert "from source" in maxwell["Compute capability"].remedies[1]


def test_a_driver_of_the_same_major_version_is_enough(check, sound):
    assert check(gpu(), env=sound, driver="525.105.17", cuda=12000)[0].first_broken is None


def test_a_driver_that_is_slow_to_start_is_waited_for(check, sound):
    slow = "import fake_nvml, threading; read_machine(patience=0.01); threading.Timer(0.5, fake_nvml.release).start()"
    checkup, _ = check(gpu(), env=sound, hang=["nvmlInit"], prelude=slow, seconds=60)
    assert checkup.headline == "TensorFlow can use Tesla T4" and not checkup.machine.notes


def test_hidden_gpus(check, sound):
    checkup, _ = check(gpu(), env={**sound, "CUDA_VISIBLE_DEVICES": "1"})
    assert checkup.headline == "`CUDA_VISIBLE_DEVICES='1'` hides every GPU"


def test_quotes_in_the_setting_are_taken_off_and_its_gpu_kept(check, sound):
    link = check(gpu(), gpu(), env={**sound, "CUDA_VISIBLE_DEVICES": '"1"'})[0].first_broken
    assert "Quotes" in link.notes[1] and "os.environ['CUDA_VISIBLE_DEVICES'] = '1'" in link.fix.code


def test_naming_a_mig_board_does_not_hide_it(check, sound):
    assert check(gpu(mig=[gpu()]), env={**sound, "CUDA_VISIBLE_DEVICES": "GPU-0c0ffee"})[0].first_broken is None


@pytest.mark.parametrize(
    ("capability", "status"), [((3, 7), "broken"), ((8, 6), "ok"), ((9, 0), "ok"), ((12, 0), "broken")]
)
def test_compute_capability(check, sound, capability, status):
    assert check(gpu(capability=capability), env=sound)[1]["Compute capability"].status == status


@pytest.mark.parametrize(
    ("platform", "code"),
    [(Platform("linux"), None), (Platform("linux", in_conda=True), 'conda-forge "cudnn<8,>=7.6"')],
)
def test_an_old_cudnn_beside_an_old_tensorflow(check, tmp_path, platform, code):
    env = fake_stack.tensorflow(tmp_path / "site", "2.3.4", fake_stack.INFO_2_3, [])
    env |= fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_10_1, "7.5.0")
    link = check(gpu(), env=env, platform=platform)[0].first_broken
    assert (link.cause, link.found, link.needed) == ("cuda.cudnn-version", "7.5.0", "7.6 or a later 7.x")
    assert (code or "Install cuDNN 7.6") in link.remedies[0]


def test_missing_libraries(check, tmp_path):
    env = fake_stack.tensorflow(tmp_path / "site") | fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_12[1:])
    link = check(gpu(), env=env)[0].first_broken
    assert "`libcudart.so.12`" in link.notes[0] and link.fix.code == '%pip install "tensorflow[and-cuda]==2.20.0"'


def test_an_old_tensorflow_also_needs_curand(check, tmp_path):
    env = fake_stack.tensorflow(tmp_path / "site", "2.3.4", fake_stack.INFO_2_3, [])
    env |= fake_stack.cuda(tmp_path / "cuda", fake_stack.CUDA_10_1[:-1], "7.6.5")
    assert "cannot find `libcurand.so.10`" in check(gpu(), env=env)[0].headline


def test_the_library_numbers_are_those_in_the_real_wheel():
    build = read_build()
    header = (build.folder / "include/third_party/gpus/cuda/cuda_config.h").read_text()
    assert len(build.library_numbers) == 5 and f'TF_CUDA_TOOLKIT_PATH "{build.toolkit}"' in header
    assert all(f'TF_{name.upper()}_VERSION "{number}"' in header for name, number in build.library_numbers.items())


def test_a_search_path_set_inside_the_process_does_not_count(check, tmp_path):
    late = f"import os; os.environ.update({fake_stack.cuda(tmp_path / 'cuda')!r})"
    link = check(gpu(), env=fake_stack.tensorflow(tmp_path / "site"), prelude=late)[0].first_broken
    assert "no effect" in link.notes[-1] and str(tmp_path / "cuda") in link.remedies[0] and link.fix is None


def test_a_cudnn_that_does_not_load(check, tmp_path):
    libraries = [*fake_stack.CUDA_12, "libcudnn.so.9"]
    env = fake_stack.tensorflow(tmp_path / "site") | fake_stack.cuda(tmp_path / "cuda", libraries, cudnn=None)
    assert "does not load: OSError" in check(gpu(), env=env)[0].headline


@pytest.mark.parametrize(("release", "is_found"), [("2.15.1", False), ("2.20.0", True)])
def test_a_compiler_in_the_environment_itself(check, tmp_path, release, is_found):
    (tmp_path / "nvvm/libdevice").mkdir(parents=True)
    (tmp_path / "nvvm/libdevice/libdevice.10.bc").touch()
    env = fake_stack.tensorflow(tmp_path / "lib/python3.12/site-packages", release)
    only_ours = f"""
from gpudoctor.system.stack import toolchain_link
roots = toolchain_link._roots
toolchain_link._roots = lambda build: [it for it in roots(build) if it.is_relative_to({str(tmp_path)!r})]
"""
    assert ("no libdevice" not in check(gpu(), env=env, prelude=only_ours)[1][TOOLCHAIN].found) == is_found


def test_libdevice_where_xla_does_not_look(check, tmp_path):
    (tmp_path / "a toolkit/nvvm/libdevice").mkdir(parents=True)
    (tmp_path / "a toolkit/nvvm/libdevice/libdevice.10.bc").touch()
    env = fake_stack.tensorflow(tmp_path / "site") | {"CUDA_PATH": str(tmp_path / "a toolkit")}
    no_roots = "from gpudoctor.system.stack import toolchain_link; toolchain_link._roots = lambda build: []"
    link = check(gpu(), env=env, prelude=no_roots)[1][TOOLCHAIN]
    assert link.cause == "cuda.toolchain-missing" and f'="{tmp_path}/a toolkit"' in link.fix.code


@pytest.mark.parametrize(("system", "step"), [("windows", "wsl --install"), ("linux", "pip uninstall tensorflow-cpu")])
def test_a_build_without_cuda(check, tmp_path, system, step):
    env = fake_stack.tensorflow(tmp_path / "site", info={"is_cuda_build": False}, name="tensorflow-cpu")
    link = check(gpu(), env=env, platform=Platform(system))[0].first_broken
    assert link.name == "TensorFlow" and step in link.remedies[0]


def test_tensorflow_not_installed(check):
    hide = "import importlib.util; importlib.util.find_spec = lambda name: None"
    link = check(gpu(), prelude=hide, seconds=60)[0].first_broken
    assert link.found == "not installed" and link.fix.code == '%pip install "tensorflow[and-cuda]"'


@pytest.mark.parametrize(
    ("source", "words"),
    [("raise ImportError('no luck')", "ImportError: no luck"), ("import os; os.abort()", "signal 6")],
)
def test_tensorflow_not_importable(check, tmp_path, source, words):
    env = fake_stack.tensorflow(tmp_path / "site", source=source, requires=["numpy<1.19"])
    _, links = check(gpu(), env=env, seconds=60)
    assert words in links["TensorFlow's GPUs"].notes[0]
    assert links["NumPy"].status == "broken" and links["NumPy"].fix.code == '%pip install "numpy<1.19"'


def test_damaged_libraries_have_no_search_path(tmp_path):
    with open(next(read_build().folder.glob("libtensorflow_framework.so*")), "rb") as real:
        start = real.read(4096)
    for seed in range(200):
        chance = random.Random(seed)
        damaged = bytearray(start[: chance.randrange(7, 4096)])
        for _ in range(5):
            damaged[chance.randrange(min(len(damaged), 400))] = chance.randrange(256)
        (tmp_path / "library").write_bytes(damaged)
        assert elf.search_paths(tmp_path / "library") == ([], [])
