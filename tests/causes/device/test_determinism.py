import pytest
from binary_task import broken
from scenarios import each

import gpudoctor

CAUSE = "device.determinism"
SCENARIOS = {
    "a shuffle without a seed": broken(
        """
        from tensorflow.python.eager import context
        np.random.seed(11)
        tf.config.experimental.enable_op_determinism()
        --
        order = [int(it) for it in tf.data.Dataset.range(6).shuffle(6)]
        """,
        "enable_op_determinism",
        "sorted(order) == list(range(6)) and context.global_seed() == 11",
        confidence="likely",
    ),
    "an op that always varies": broken(
        """
        tf.config.experimental.enable_op_determinism()
        --
        now = tf.timestamp()
        """,
        "differ slightly",
        "now > 0",
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            ("UnimplementedError: Determinism is not yet supported in GPU implementation of Bincount. [Op:Bincount]"),
            "`Bincount`",
        ),
        ("InvalidArgumentError: When determinism is enabled, random ops must have a seed specified.", "seed"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: cumsum_cuda_kernel does not have a deterministic implementation, but you set a flag",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.fixture
def notebook(notebook):
    notebook.run("tf.random.set_seed(None)")
    yield notebook
    notebook.run("from tensorflow.python.framework import config\nconfig.disable_op_determinism()")
