import pytest
from gpu_errors import cause_of

import gpudoctor

CANCELLED = (
    "CancelledError:  [_Derived_]RecvAsync is cancelled.\n\t [[{{node div/_9}}]] [Op:__inference_train_function_3]"
)


def test_a_cancellation_alone():
    assert gpudoctor.explain(CANCELLED).cause == "runtime.cancelled"


def test_the_real_error_in_the_log_wins():
    log = "W tensorflow/core/framework/op_kernel.cc:1] OP_REQUIRES failed: indices[0] = 9 is not in [0, 5)\n"
    assert gpudoctor.explain(log + CANCELLED).cause == "model.index-out-of-range"


def test_other_cancellations_are_not_ours():
    assert gpudoctor.explain("asyncio.exceptions.CancelledError") is None
    finalizing = "W tensorflow/core/kernels/data/generator_dataset_op.cc:1] Error occurred when finalizing "
    assert gpudoctor.explain(finalizing + "GeneratorDataset iterator: Cancelled: Operation was cancelled") is None


EXCERPTS = [
    "tensorflow.python.framework.errors_impl.UnknownError: Horovod has been shut down. This was "
    "caused by an exception on one of the ranks.",
    "tensorflow.python.framework.errors_impl.UnavailableError: Socket closed",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == "runtime.cancelled"
