"""One folder for each family, and in it one file or package for each cause, which defines CAUSE."""

from __future__ import annotations

import importlib
from functools import cache

from gpudoctor.causes.cause import Cause
from gpudoctor.core.containment import contained

# Where two causes have the same score for the same words, the one that stands earlier here wins.
FAMILIES = {
    "api": (
        "custom_object",
        "graph_mode",
        "keras3",
        "misuse",
        "tf1",
    ),
    "cuda": (
        "compute_capability",
        "cudnn_version",
        "driver",
        "fork",
        "kernel_fault",
        "library_missing",
        "nccl",
        "no_gpu",
        "profiler",
        "toolchain_missing",
    ),
    "data": (
        "bad_image",
        "disk_full",
        "download",
        "exhausted",
        "feature_spec",
        "file_not_found",
        "length_mismatch",
        "not_numeric",
        "python_callback",
        "tfrecord_compression",
        "tfrecord_corrupt",
        "uneven_batch",
    ),
    "device": (
        "determinism",
        "late_config",
        "mixed",
        "no_kernel",
        "not_present",
        "strategy_scope",
        "tpu",
        "xla_unsupported",
    ),
    "export": ("tflite",),
    "install": ("conflict",),
    "memory": (
        "dataset_copy",
        "gpu_oom",
        "gpu_unavailable",
        "host_oom",
    ),
    "model": (
        "dtype",
        "index_out_of_range",
        "input_shape",
        "label_out_of_range",
        "loss_mismatch",
        "metric_range",
        "nan",
        "no_gradients",
        "op_shape",
        "rnn_mask",
        "weights_mismatch",
    ),
    "runtime": ("cancelled",),
}


@cache
def all_causes() -> tuple[Cause, ...]:
    causes = []
    for family, names in FAMILIES.items():
        for name in names:
            with contained():  # one broken file must not cost the user every other cause
                causes.append(importlib.import_module(f"{__name__}.{family}.{name}").CAUSE)
    return tuple(causes)
