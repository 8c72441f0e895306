"""Neither framework counts its memory on a CPU, so the GPU's counters are stood in for."""

import pytest

pytestmark = pytest.mark.backend

GAUGE = """
from unittest import mock
from gpudoctor.core.card_rows import machine_items
from gpudoctor.core.machine import Gpu, Machine
from gpudoctor.probes.backends.gauges import with_tensor_memory
def notes():
    with mock.patch.dict("os.environ", CUDA_VISIBLE_DEVICES="1"):
        machine = with_tensor_memory(Machine((Gpu(0, "T4"), Gpu(1, "T4"))))
    return [list(gauge.notes) for gauge in machine_items(machine)]
before = notes()
"""
STARTED = {
    "jax": """
        device = mock.Mock(platform="gpu", local_hardware_id=0)
        device.memory_stats.return_value = {"bytes_in_use": 1 << 30, "peak_bytes_in_use": 2 << 30}
        started = mock.patch.dict("jax._src.xla_bridge._backends", cuda=mock.Mock(local_devices=lambda: [device]))
    """,
    "torch": """
        import contextlib, torch
        counts = {"allocated_bytes": {"all": {"current": 1 << 30, "peak": 2 << 30}}}
        counts["reserved_bytes"] = counts["allocated_bytes"]
        started = contextlib.ExitStack()
        started.enter_context(mock.patch.multiple(torch.cuda, _initialized=True, device_count=lambda: 1))
        started.enter_context(mock.patch.object(torch._C, "_cuda_memoryStats", lambda index: counts, create=True))
    """,
}


def test_a_gpus_gauge_shows_the_frameworks_tensors_once_it_has_started(either_kernel):
    backend = either_kernel.value("keras.backend.backend()")
    either_kernel.run(GAUGE, STARTED[backend], "with started:\n    after = notes()")
    title = {"jax": "JAX", "torch": "PyTorch"}[backend]
    assert either_kernel.value("before") == [[], []]
    assert either_kernel.value("after") == [[], [f"{title} uses 1.0 GiB (peak 2.0 GiB)."]]


def test_tensors_count_among_the_largest_variables(either_kernel):
    either_kernel.run("from gpudoctor.probes.holders import largest_holders", "large = ops.ones((1 << 20,))")
    assert either_kernel.value("[vars(holder) for holder in largest_holders({'large': large})]") == [
        {"name": "large", "kind": "tensor on CPU:0", "size": 4 << 20}
    ]


def test_keras_out_of_memory_on_pytorch_gets_the_picture_and_a_smaller_batch(on_torch):
    """The limit is a stand-in: the error is PyTorch's own class, in the words of its allocator."""
    found = on_torch.diagnose(
        """
        import torch
        class Limit(layers.Identity):
            def call(self, inputs):
                if len(inputs) == 16:
                    raise torch.OutOfMemoryError(
                        "CUDA out of memory. Tried to allocate 2.00 MiB. GPU 0 has a total capacity of 8.00 MiB of "
                        "which 1.00 MiB is free."
                    )
                return inputs
        wide = [layers.UpSampling1D(20_000), layers.Dense(2, activation="relu"), layers.GlobalMaxPooling1D()]
        model = keras.Sequential([keras.Input((4, 1)), Limit(), *wide, layers.Dense(1)])
        model.compile("sgd", "mse")
        """,
        "history = model.fit(x[..., None], y, batch_size=16, verbose=0)",
    )
    assert found.cause == "memory.gpu-oom" and found.breakdown and "TensorFlow" not in found.text, found.text
    on_torch.apply(found)
    assert on_torch.value("len(history.history['loss'])") == 1
