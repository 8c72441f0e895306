"""One kernel for each back end. PyTorch's has no TensorFlow, and JAX's has it for `tf.data` and for old code."""

import importlib.util
from importlib.metadata import version

import pytest
from kernels import Kernel

WITHOUT_TENSORFLOW = """
from importlib.machinery import PathFinder
def hiding(find):
    return staticmethod(lambda name, *where: None if name == "tensorflow" else find(name, *where))
PathFinder.find_spec = hiding(PathFinder.find_spec)
"""
SETUP = """
import numpy as np, keras
from keras import layers, ops
keras.backend.clear_session(free_memory=False)
keras.utils.set_random_seed(0)
x, y = np.random.default_rng(0).normal(size=(16, 4)).astype("float32"), np.arange(16) % 3
"""


def _start(backend, folder, *first):
    if not importlib.util.find_spec(backend) or version("keras").startswith("2."):
        pytest.skip(f"needs Keras 3 and {backend}")
    kernel = Kernel(folder, {"KERAS_BACKEND": backend, "JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""})
    kernel.run(*first, SETUP, "__import__('gc').freeze()")
    yield kernel
    kernel.close()


def _emptied(kernel, folder):
    kernel.folder = folder
    kernel.execute(f"__import__('os').chdir({str(folder)!r}); get_ipython().reset()", silent=True)
    kernel.run("%reload_ext gpudoctor", SETUP)
    return kernel


@pytest.fixture(scope="session")
def jax_kernel(tmp_path_factory, private_folders):
    yield from _start("jax", tmp_path_factory.mktemp("jax"))


@pytest.fixture(scope="session")
def torch_kernel(tmp_path_factory, private_folders):
    yield from _start("torch", tmp_path_factory.mktemp("torch"), WITHOUT_TENSORFLOW)


@pytest.fixture
def on_jax(jax_kernel, tmp_path):
    return _emptied(jax_kernel, tmp_path)


@pytest.fixture
def on_torch(torch_kernel, tmp_path):
    return _emptied(torch_kernel, tmp_path)


@pytest.fixture(params=["on_jax", "on_torch"])
def either_kernel(request):
    return request.getfixturevalue(request.param)
