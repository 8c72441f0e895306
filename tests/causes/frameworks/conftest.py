import importlib.util

import pytest
from kernels import Kernel

# A GPU's limit, which cannot be had here: the error is PyTorch's own class, in the words of its allocator.
TORCH = """
import torch, torch._lazy.ts_backend
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split
def fits(x, most=16):
    if len(x) > most:
        raise torch.OutOfMemoryError(
            "CUDA out of memory. Tried to allocate 512.00 MiB. GPU 0 has a total capacity of 14.74 GiB of which "
            "90.00 MiB is free. Of the allocated memory 14.00 GiB is allocated by PyTorch, and 400.00 MiB is reserved "
            "by PyTorch but unallocated."
        )
    return x
"""


@pytest.fixture(scope="package")
def plain_kernel(tmp_path_factory, private_folders):
    """It never imports TensorFlow or Keras."""
    if not all(map(importlib.util.find_spec, ("torch", "jax"))):
        pytest.skip("needs PyTorch and JAX")
    kernel = Kernel(tmp_path_factory.mktemp("plain"), {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"})
    kernel.run(TORCH, "import jax, torch._dynamo; torch._lazy.ts_backend.init(); __import__('gc').freeze()")
    yield kernel
    assert not kernel.value("[name for name in ('tensorflow', 'keras') if name in __import__('sys').modules]")
    kernel.close()


@pytest.fixture
def plain(plain_kernel):
    plain_kernel.execute("get_ipython().reset()", silent=True)
    plain_kernel.run("%reload_ext gpudoctor", TORCH)
    return plain_kernel
