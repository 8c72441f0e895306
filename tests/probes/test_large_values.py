"""A large tensor or weight is never copied whole into RAM."""

import tracemalloc

import numpy as np
import pytest
import tensorflow as tf

from gpudoctor.core.budget import Budget
from gpudoctor.probes.data import Chunks, columns
from gpudoctor.probes.non_finite import is_broken

SHAPE = (4096, 1024)


@pytest.mark.parametrize(("seconds", "slices"), [(60, 4), (0, 1)])
def test_a_tensor_on_a_gpu_is_read_in_slices_while_there_is_time(monkeypatch, seconds, slices):
    tensor = tf.ones(SHAPE)
    monkeypatch.setattr(type(tensor), "device", "/job:localhost/replica:0/task:0/device:GPU:0")
    (column,) = columns(tensor, "x")
    assert column.value is tensor
    chunks = Chunks(column, Budget(seconds))
    assert [chunk.shape for chunk in chunks] == [(1024, 1024)] * slices
    assert chunks.complete == (slices == 4)


@pytest.mark.parametrize("value", [1.0, np.nan, np.inf, -np.inf])
def test_a_large_weight_is_judged_where_it_lies(value):
    weight = tf.Variable(tf.ones(SHAPE))
    weight[7, 7].assign(value)
    tracemalloc.start()
    try:
        verdict, (_, peak) = is_broken(weight), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert verdict == (value != 1) and peak < 1 << 20
