"""The memory estimate against real peaks, under the GPU's allocator with a limit, on the CPU.

python benchmarks/memory.py [NAME ...]
"""

import gc
import os
import sys

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPU_ALLOCATOR_USE_BFC="true", TF_CPP_MIN_LOG_LEVEL="3")
os.environ.setdefault("TF_CPU_BFC_MEM_LIMIT_IN_MB", "1500")

import tensorflow as tf
from architectures import ARCHITECTURES, batch_for
from table import finish, row

from gpudoctor.probes.activations import activations_of
from gpudoctor.probes.forward_pass import forward_pass
from gpudoctor.probes.weight_memory import weight_memory

MEASURED_AT = 100e6  # bytes of activations


def activations(model, trains):
    shapes = [(None, *model.example_shape)] if hasattr(model, "example_shape") else []
    return activations_of(model, forward_pass(model, shapes), trains)


def peak(model, rows, trains):
    """Above what stays in use afterwards, which is the weights and the optimizer."""
    batch = batch_for(model, rows)
    gc.collect()
    tf.config.experimental.reset_memory_stats("CPU:0")
    if trains:
        model.fit(batch, shuffle=False, verbose=0)
    else:
        model.predict(batch, verbose=0)
    memory = tf.config.experimental.get_memory_info("CPU:0")
    return memory["peak"] - memory["current"]


def compare_peaks(name, model, xla):
    """On a card, the block in XLA's error takes the place of the estimate, so that has no target."""
    for trains in (True,) if xla else (True, False):
        found = activations(model, trains)
        rows = max(4, int(MEASURED_AT / found.total))
        weights = weight_memory(model, model.optimizer, trains, xla)
        estimate, real = (
            rows * found.total + found.workspace + weights.gradients + weights.update,
            peak(model, rows, trains),
        )
        work = f"{name}, {'fit' if trains else 'predict'}{', XLA' * xla}: estimate / peak"
        row(work, estimate / real, f"{real / rows / 1024:.0f} KiB an example", at_least=None if xla else 0.75)


def fits(model, rows):
    try:
        return peak(model, rows, trains=True) > 0
    except tf.errors.ResourceExhaustedError:
        return False


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    for name in sys.argv[1:] or ARCHITECTURES:
        model = ARCHITECTURES[name]()
        batch_for(model, 1)  # which builds a subclass
        for xla in (False, True):
            model.compile("adam", "sparse_categorical_crossentropy", jit_compile=xla)
            compare_peaks(name, model, xla)
    finish()
