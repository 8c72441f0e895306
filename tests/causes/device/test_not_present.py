import pytest
from binary_task import broken
from scenarios import REGRESSOR, Scenario, each

import gpudoctor

CAUSE = "device.not-present"
SCENARIOS = {
    "a setting in a class": broken(
        """
        class CFG:
            device = '/GPU:7'
        def gram(a):
            with tf.device(CFG.device):
                return tf.matmul(a, a, transpose_b=True)
        --
        result = gram(X)
        """,
        "GPU:7|CFG.device",
        "np.allclose(result, X @ X.T, atol=1e-3) and not tf.config.get_soft_device_placement()",
    ),
    "a strategy's devices": broken(
        """
        strategy = tf.distribute.MirroredStrategy(['GPU:6', 'GPU:7'])
        with strategy.scope():
            total = tf.Variable(3.0)
        """,
        "GPU:6",
        "float(total.numpy()) == 3",
    ),
    "PyTorch's name": broken(
        """
        with tf.device('cuda:0'):
            total = tf.reduce_sum(X)
        """,
        "cuda:0",
        "np.isclose(total, X.sum())",
    ),
    "a graph and its session": broken(
        """
        v1, graph = tf.compat.v1, tf.Graph()
        with graph.as_default(), tf.device('/gpu:7'):
            total = tf.reduce_sum(X)
        --
        with v1.Session(graph=graph) as session:
            result = session.run(total)
        """,
        "GPU:7",
        "np.isclose(result, X.sum())",
    ),
    "an index past the list": broken(
        """
        cpus = tf.config.list_logical_devices('CPU')
        --
        name = cpus[9].name
        """,
        "cpus[9]",
        "name == '/device:CPU:0'",
    ),
    "a session with its own config": Scenario(
        """
        v1 = tf.compat.v1
        config = v1.ConfigProto(log_device_placement=False)
        with tf.Graph().as_default(), tf.device("/GPU:3"):
            total = tf.constant(1) + 1
        --
        out = v1.Session(graph=total.graph, config=config).run(total)
        """,
        "GPU:3",
        "out == 2",
    ),
    "a config written in the call": Scenario(
        """
        v1 = tf.compat.v1
        with tf.Graph().as_default(), tf.device("/GPU:3"):
            total = tf.constant(1) + 1
        --
        out = v1.Session(graph=total.graph, config=v1.ConfigProto()).run(total)
        """,
        "GPU:3",
        "out == 2",
    ),
    "memory statistics of a missing GPU": Scenario(
        'tf.config.experimental.reset_memory_stats("GPU:0")\nout = model.predict(X)',
        "GPU:0",
        "len(out) == 20",
        REGRESSOR,
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            (
                "InvalidArgumentError: Cannot assign a device for operation w: was explicitly assigned to "
                "/device:GPU:2 but available devices are [ /job:localhost/replica:0/task:0/device:CPU:0, "
                "/job:localhost/replica:0/task:0/device:GPU:0 ]."
            ),
            "GPU:2 needs 3 GPUs",
        ),
        ("RuntimeError: /job:localhost/replica:0/task:0/device:GPU:1 unknown device.", "GPU:1"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


def test_near_miss():
    text = (
        "InvalidArgumentError: Could not satisfy device specification "
        "'/job:localhost/replica:0/task:0/device:GPU:0'. enable_soft_placement=0. Supported device types "
        "[CPU]. All available devices [/job:localhost/replica:0/task:0/device:GPU:0, "
        "/job:localhost/replica:0/task:0/device:CPU:0]."
    )
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.fixture
def notebook(notebook):
    notebook.run("tf.config.set_soft_device_placement(False)")
    yield notebook
    notebook.run("tf.config.set_soft_device_placement(True)")


def test_says_why_no_gpu_is_visible(notebook):
    if notebook.value("len(tf.config.list_physical_devices('GPU'))"):
        pytest.skip("this machine has a GPU")
    diagnosis = notebook.diagnose("with tf.device('/gpu:0'):\n    tf.add(tf.ones(2), 1)")
    assert "sees no GPU" in diagnosis.headline
    assert "No GPU" in [it.label for it in diagnosis.evidence]
    assert "runs on the CPU, not GPU:0" in diagnosis.fixes[0].consequences
