"""TensorFlow, as Keras' back end or only for `tf.data`."""

from __future__ import annotations

import random
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes.backends.backend import Backend, Restorer, Usage, are_gpus_hidden
from gpudoctor.system.machine import has_started, tensorflow_devices, tensorflow_memory, tensorflow_physical_gpus

_TRACED_STEPS = ("train_function", "test_function", "predict_function")
# Its objects with a state in Python. The rest are graphs, tensors and specs.
_STATEFUL = (
    *("Trackable", "Function", "FunctionCache", "TypeDispatchTable", "StructuredFunctionWrapper"),
    *("CheckpointManager", "TrackableSaver", "_GeneratorState", "ObjectIdentityDictionary", "TrackableReference"),
)


class TensorFlow(Backend):
    name, title = "tensorflow", "TensorFlow"
    runs_tensorflow_ops = True
    nan_check = "tensorflow.debugging", "enable_check_numerics()", "disable_check_numerics()"

    def is_tensor(self, value: object) -> bool:
        return is_a(value, "_EagerTensorBase", "EagerTensor")

    def device_of(self, tensor: Any) -> str:
        return str(tensor.device).rpartition("device:")[2]

    def as_numpy(self, tensor: Any) -> Any:
        return tensor._numpy() if self.is_tensor(tensor) else tensor.numpy()  # `numpy()` copies

    def extremes(self, held: Any) -> Any:
        tf = self.module
        return tf.stack([tf.reduce_min(held), tf.reduce_max(held), tf.reduce_mean(held)]).numpy()  # these may skip NaN

    def stored(self, variable: Any) -> Any:
        return attribute(variable, "_value", variable)

    def lacks_values(self, variables: Sequence[Any]) -> bool:
        """Those that were made in a trace that failed were never initialised."""
        lifted = [held for held in map(self.stored, variables) if is_a(held, "UnliftedInitializerVariable")]
        return any(not held.is_initialized() for held in lifted[:1])

    def unchecked_ids(self, model: Any) -> str:
        is_unchecked = attribute(model, "jit_compile") or "GPU:0" in (tensorflow_devices() or ())
        return "XLA and GPUs do not check ids" if is_unchecked else ""

    def has_found_no_gpu(self) -> bool:
        is_hidden = are_gpus_hidden() or tensorflow_physical_gpus()
        return not is_hidden and "GPU:0" not in (tensorflow_devices() or ["GPU:0"])

    def random_restorer(self) -> Restorer:
        """It draws the seed of each new op from a generator of its own."""
        op_seeds = attribute(_context(), "_rng")
        return partial(op_seeds.setstate, op_seeds.getstate()) if op_seeds else lambda: None

    def is_stateless(self, value: Any) -> bool:
        return is_a(value, "ConcreteFunction") or (package_of(type(value)) == self.name and not is_a(value, *_STATEFUL))

    def set_aside(self, stack: ExitStack, models: Sequence[Any]) -> None:
        """A seeded op counts its draws in a native kernel, which TensorFlow keeps by the seed and cannot set back.

        So a trial runs under seeds of its own, and never clears the kernels that are there.
        """
        if _context() is None:
            return
        own, offset = vars(_context()), random.SystemRandom().randrange(1, 2**30)

        def set_seed(seed: Any) -> None:
            own["_seed"] = offset + int(seed or 0) % 2**30
            own["_rng"] = random.Random(own["_seed"])

        for model in models if own["_seed"] is not None else ():
            vars(model).update({name: None for name in _TRACED_STEPS if name in vars(model)})
        stack.callback(own.update, _seed=own["_seed"], _rng=own.get("_rng"))
        for method, stand_in in {"_set_global_seed": set_seed, "clear_kernel_cache": lambda: None}.items():
            own[method] = stand_in
            stack.callback(own.pop, method)
        set_seed(own["_seed"])

    def has_started(self) -> bool:
        return has_started()

    def is_tracing(self) -> bool:
        return not self.module.executing_eagerly()

    def memory(self) -> dict[str, Usage]:
        readings = {device: tensorflow_memory(device) for device in tensorflow_devices() or ()}
        return {device: Usage(read.current, read.peak) for device, read in readings.items() if read}

    def reset_peak(self) -> None:
        for device in self.memory():
            with suppress(ValueError):
                self.module.config.experimental.reset_memory_stats(device)


def _context() -> Any:
    return attribute(sys.modules.get("tensorflow.python.eager.context"), "_context")
