"""Files laid out as TensorFlow and CUDA releases that cannot be installed beside this Python."""

import os

CUDA_10_1 = ["libcudart.so.10.1", "libcublas.so.10", "libcufft.so.10", "libcusolver.so.10", "libcusparse.so.10"]
CUDA_10_1 += ["libcurand.so.10"]
CUDA_12 = ["libcudart.so.12", "libcublas.so.12", "libcufft.so.11", "libcusolver.so.11", "libcusparse.so.12"]
INFO_2_3 = {"cuda_version": "10.1", "cudnn_version": "7", "is_cuda_build": True}
INFO_2_20 = {
    "cuda_compute_capabilities": ["sm_60", "sm_70", "sm_80", "sm_89", "compute_90"],
    "cuda_version": "12.5.1",
    "cudnn_version": "9",
    "is_cuda_build": True,
}
REQUIRES_2_20 = [
    "numpy>=1.26.0",
    'nvidia-cudnn-cu12<10.0,>=9.3.0.75; extra == "and-cuda"',
    'nvidia-cuda-nvcc-cu12<13.0,>=12.5.82; extra == "and-cuda"',
]
LISTS_A_GPU = """
from types import SimpleNamespace as space
config = space(experimental=space(list_physical_devices=lambda kind: ["GPU:0"]))
"""


def tensorflow(site, version="2.20.0", info=INFO_2_20, requires=REQUIRES_2_20, name="tensorflow", source=""):
    """Returns the environment in which Python finds it."""
    (site / "tensorflow/python/platform").mkdir(parents=True)
    (site / "tensorflow/__init__.py").write_text(f"__version__ = {version!r}\n{source}")
    (site / "tensorflow/python/platform/build_info.py").write_text(f"build_info = {info!r}")
    return package(site, name, version, requires)


def package(site, name, version, requires=(), extras=()):
    """The metadata alone. Returns the environment in which Python finds it."""
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    lines += [f"Provides-Extra: {extra}" for extra in extras]
    files(site / f"{name.replace('-', '_')}-{version}.dist-info", {"METADATA": "\n".join(lines)})
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


def files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def cuda(folder, libraries=CUDA_12, cudnn="9.3.0"):
    """A toolkit's library folder, as NVIDIA's archives unpack. Returns the environment in which it is found."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in libraries:
        (folder / name).touch()
    if cudnn:
        (folder / f"libcudnn.so.{cudnn}").touch()
        os.symlink(f"libcudnn.so.{cudnn}", folder / f"libcudnn.so.{cudnn.partition('.')[0]}")
    return {"LD_LIBRARY_PATH": str(folder)}
