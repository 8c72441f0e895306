"""Nothing here looks for a TPU: the resolver is a stand-in, and the signs of one are variables."""

import pytest
from gpu_errors import cause_of, error, log

import gpudoctor

CAUSE = "device.tpu"
RESOLVER = """
def TPUClusterResolver(tpu=None):  # the real one may look for a cloud host
    if not tpu:
        raise ValueError('Please provide a TPU Name to connect to.')
    return tpu
"""
SET_UP = """
tpu = TPUClusterResolver()
tf.config.experimental_connect_to_cluster(tpu)
tf.tpu.experimental.initialize_tpu_system(tpu)
strategy = tf.distribute.TPUStrategy(tpu)
"""
ON_A_TPU = """
from unittest import mock
from gpudoctor.system import accelerators
from gpudoctor.system.stack import other_links
tpu_here = accelerators.Tpu("TPU v5e-1", True, "`TPU_ACCELERATOR_TYPE` is set.")
_ = mock.patch.object(accelerators, "find_tpu", lambda: tpu_here).start()
"""


@pytest.fixture
def on_a_tpu(notebook):
    notebook.run(ON_A_TPU, RESOLVER)
    yield notebook
    notebook.run("mock.patch.stopall()")


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("ValueError: Please provide a TPU Name to connect to.", 'tpu="local"'),
        (log("TpuCompile_Run not available in this library.", "F"), "`libtpu`"),
        ("KeyError: 'COLAB_TPU_ADDR'", 'tpu="local"'),
        (error("No OpKernel was registered to support Op 'TPUReplicatedInput' used by {{node a}}"), "tensorflow-tpu"),
        (error("TPUs not found in the cluster. Failed in initialization: ", "NotFoundError"), "tensorflow-tpu"),
        ("ValueError: Could not lookup TPU metadata from name 'b'. Please doublecheck the tpu argument", "zone"),
        (
            "RuntimeError: Unable to initialize backend 'tpu': UNKNOWN: TPU initialization failed: "
            "open(/dev/vfio/0): Device or resource busy",
            "Stop the other process",
        ),
        ("RuntimeError: Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so", "`tpu` extra"),
    ],
)
def test_from_text_it_never_says_that_there_is_none(text, step):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE and step in diagnosis.remedies[0] and "no TPU " not in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "INFO:jax._src.xla_bridge:Unable to initialize backend 'tpu': INTERNAL: Failed to open libtpu.so",
        "I0101 10:00:00.000000 1 xla_bridge.py:9] Unable to initialize backend 'tpu': no libtpu\nKeyError: 'image'",
        error("No OpKernel was registered to support Op 'CudnnRNN' used by {{node a}}. Registered devices: [TPU]"),
    ],
)
def test_near_misses(text):
    assert cause_of(text) != CAUSE


def test_without_a_tpu_the_default_strategy_is_offered(notebook):
    diagnosis = notebook.diagnose(RESOLVER, SET_UP)
    assert diagnosis.cause == CAUSE and "shows no sign of one" in diagnosis.headline
    notebook.apply(diagnosis)
    assert notebook.value("strategy.num_replicas_in_sync") == 1


def test_on_a_tpu_the_plain_build_is_at_fault(on_a_tpu):
    diagnosis = on_a_tpu.diagnose(SET_UP)
    assert "has a TPU, but" in diagnosis.headline and "tensorflow-tpu" in diagnosis.remedies[0] and not diagnosis.fixes


def test_on_a_tpu_the_resolver_is_made_local(on_a_tpu):
    on_a_tpu.run("_ = mock.patch.object(other_links, '_supports_tpus', lambda build: True).start()")
    on_a_tpu.apply(on_a_tpu.diagnose("tpu = TPUClusterResolver()"))
    assert on_a_tpu.value("tpu") == "local"
