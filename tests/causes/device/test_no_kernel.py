import pytest
from binary_task import broken
from gpu_errors import cause_of
from scenarios import each
from wordings import in_keras

import gpudoctor

CAUSE = "device.no-kernel"
SCENARIOS = {
    "an op with channels first": broken(
        """
        images = rng.random((2, 3, 4, 4)).astype('float32')
        --
        packed = tf.nn.space_to_depth(images, 2, 'NCHW')
        """,
        "space_to_depth|NCHW",
        "packed.shape == (2, 12, 2, 2) and np.array_equal(packed[:, :3], images[:, :, ::2, ::2])",
        confidence="likely",
    ),
    "half precision": broken(
        """
        matrix = tf.constant([[9, 0], [0, 4]], tf.float16)
        --
        root = tf.linalg.cholesky(matrix)
        """,
        "float16|matrix",
        "root.dtype == tf.float16 and np.allclose(root, [[3, 0], [0, 2]])",
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("InvalidArgumentError: Default AvgPoolingOp only supports NHWC on device type CPU", "channels-first"),
        (
            "NotFoundError: Could not find device for node: {{node Svd}} = Svd[T=DT_HALF, compute_uv=true]",
            "`Svd` has no kernel for float16",
        ),
        (
            (
                "InvalidArgumentError: No OpKernel was registered to support Op 'CudnnRNNV2' used by node "
                "lstm/CudnnRNNV2"
            ),
            "only on a GPU",
        ),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        ("InvalidArgumentError: No registered 'AsString' OpKernel for XLA_CPU_JIT devices compatible with node a"),
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_layers_and_strides_are_transposed(start_kernel):
    kernel = start_kernel(TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="-1")  # oneDNN has these kernels
    kernel.run("%load_ext gpudoctor", "import numpy as np, tensorflow as tf\nfrom tensorflow import keras")
    kernel.run("layers, rng = keras.layers, np.random.default_rng(0)")
    script = """
        images = rng.random((2, 3, 4, 4)).astype('float32')
        blocks = images.reshape(2, 3, 2, 2, 2, 2)
        pooled = tf.nn.avg_pool2d(images, [1, 1, 2, 2], [1, 1, 2, 2], 'VALID', data_format='NCHW')
        model = keras.Sequential([layers.MaxPooling2D(input_shape=(3, 4, 4), data_format='channels_first')])
        largest = model(images)
    """
    check = "np.allclose(pooled, blocks.mean((3, 5))) and np.allclose(largest, blocks.max((3, 5)))"
    broken(script, "avg_pool2d", check, confidence="likely").play(kernel, CAUSE)


EXCERPTS = [
    "InvalidArgumentError: During Variant Host->Device Copy: non-DMA-copy attempted of tensor type: string",
    "UnimplementedError: Fusion is not implemented: [BiasAdd,Add]",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "InvalidArgumentError: Cannot use GPU when output.shape[1] * nnz(a) > 2^31",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE
