"""The check-up against real cuDNN wheels, and against TensorFlow's own loader."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from fake_nvml import gpu

from gpudoctor.system.cuda_releases import cudnn_runs_on, cudnn_version, dotted
from gpudoctor.system.stack.build import read_build

WHEELS = Path(os.environ.get("GPUDOCTOR_CUDNN_WHEELS", "")).absolute()
pytestmark = pytest.mark.skipif(
    not (WHEELS / "right/nvidia").is_dir(), reason="set GPUDOCTOR_CUDNN_WHEELS to a folder made by .ci/cudnn-wheels"
)
needs_cudnn_9 = pytest.mark.skipif(read_build().cudnn[0] != 9, reason="no cuDNN 9 is right for this TensorFlow")


def beside_tensorflow(site, wheel):
    """The real TensorFlow and a real wheel in one site-packages, without changing the environment."""
    real = read_build().folder
    (site / "tensorflow").mkdir()
    for entry in real.iterdir():
        (site / "tensorflow" / entry.name).symlink_to(entry)
    for entry in [*real.parent.glob("tensorflow-*.dist-info"), *(WHEELS / wheel).iterdir()]:
        (site / entry.name).symlink_to(entry)
    return {"PYTHONPATH": str(site), "LD_LIBRARY_PATH": ""}


def loaded_by_tensorflow(site, env):
    """TensorFlow's library exports a stub that finds cuDNN as TensorFlow does."""
    library = site / "tensorflow/libtensorflow_framework.so.2"
    code = "import ctypes, os, sys; print(ctypes.CDLL(sys.argv[1], os.RTLD_LAZY).cudnnGetVersion())"
    number = subprocess.check_output([sys.executable, "-c", code, library], env={**os.environ, **env})
    return dotted(cudnn_version(int(number)))


def test_the_wrong_wheel(check, tmp_path):
    link = check(gpu(), env=beside_tensorflow(tmp_path, "wrong"))[1]["cuDNN"]
    assert (link.status, link.cause, link.found) == ("broken", "cuda.cudnn-version", "9.2.0")
    assert link.fix.code == f'%pip install "{read_build().cuda_wheel("cudnn")}"'


@needs_cudnn_9
def test_the_right_wheel(check, tmp_path):
    env = beside_tensorflow(tmp_path, "right")
    link = check(gpu(), env=env)[1]["cuDNN"]
    assert (link.status, link.found) == ("ok", "9.13.1") and link.found == loaded_by_tensorflow(tmp_path, env)


@pytest.mark.parametrize(("wheel", "release"), [("wrong", (9, 2)), ("right", (9, 13))])
def test_the_gpus_that_a_wheel_has_kernels_for(wheel, release):
    library = (WHEELS / wheel / "nvidia/cudnn/lib/libcudnn_cnn.so.9").read_bytes()
    # Each bundle of GPU code lists its oldest target first, 36 bytes after this mark.
    bundles = re.findall(rb"(?s)\x50\xed\x55\xba\x01\x00\x10\x00.{36}(.)", library)
    oldest = divmod(ord(min(bundles)), 10)
    for capability in [(6, 0), (7, 0), (7, 5)]:
        assert cudnn_runs_on(release, capability) == (capability >= oldest)


@needs_cudnn_9
def test_the_right_wheel_is_wrong_for_an_old_gpu(check, tmp_path):
    link = check(gpu("Tesla P100", capability=(6, 0)), env=beside_tensorflow(tmp_path, "right"))[1]["cuDNN"]
    assert (link.status, link.cause) == ("broken", "cuda.cudnn-version") and "<9.11" in link.fix.code


@needs_cudnn_9
def test_the_wrong_wheel_shadows_the_right_one(check, tmp_path):
    folder = WHEELS / "wrong/nvidia/cudnn/lib"
    env = beside_tensorflow(tmp_path, "right") | {"LD_LIBRARY_PATH": str(folder)}
    link = check(gpu(), env=env)[1]["cuDNN"]
    assert (link.status, link.found) == ("broken", loaded_by_tensorflow(tmp_path, env))
    assert "shadows cuDNN 9.13.1" in link.notes[-1]
    assert link.remedies[0].startswith(f"Take `{folder.resolve()}` off `LD_LIBRARY_PATH`") and link.fix is None


@needs_cudnn_9
def test_a_copy_that_another_package_has_loaded_wins(check, tmp_path):
    load = f"import ctypes; ctypes.CDLL({str(WHEELS / 'wrong/nvidia/cudnn/lib/libcudnn.so.9')!r})"
    link = check(gpu(), env=beside_tensorflow(tmp_path, "right"), prelude=load)[1]["cuDNN"]
    assert link.found == "9.2.0" and "already loaded" in link.notes[1]
    assert "Import TensorFlow before" in link.remedies[0] and link.fix is None


@needs_cudnn_9
def test_a_bare_copy_is_asked_for_its_version(check, tmp_path):
    (tmp_path / "lib").mkdir()
    for library in (WHEELS / "wrong/nvidia/cudnn/lib").glob("libcudnn*"):
        (tmp_path / "lib" / library.name).symlink_to(library)
    main = tmp_path / "lib/libcudnn.so.9"
    content = main.read_bytes()
    main.unlink()
    main.write_bytes(content)
    assert check(gpu(), env={"LD_LIBRARY_PATH": str(tmp_path / "lib")})[1]["cuDNN"].found == "9.2.0"
