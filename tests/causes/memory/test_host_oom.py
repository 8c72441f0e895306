import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import importing

import gpudoctor

LOG = "2023-01-01 00:00:00.000000: W tensorflow/tsl/framework/cpu_allocator_impl.cc:1] "
LARGE = f"{LOG}Allocation of 8589934592 exceeds 10% of free system memory.\n"


def test_a_large_allocation_counts_only_when_the_process_then_dies():
    assert gpudoctor.explain(LARGE) is None
    found = gpudoctor.explain(LARGE + "Killed")
    assert found.cause == "memory.host-oom" and "8.0 GiB" in found.headline


def test_a_shuffle_buffer():
    found = gpudoctor.explain(f"{LOG}Filling up shuffle buffer (this may take a while): 7 of 90000\n^C")
    assert found.cause == "memory.host-oom" and "90000" in found.headline


def test_a_memory_error_elsewhere_is_not_ours():
    assert gpudoctor.explain('  File "app.py", line 1, in <module>\nMemoryError') is None


def test_an_accidental_broadcast(notebook):
    found = notebook.diagnose(
        "truth = np.arange(3_000_000, dtype='float32')\nguess = tf.constant(truth[:, None] + 1)",
        "error = float(tf.reduce_max(tf.abs(guess - truth)))",
    )
    assert (found.cause, found.confidence) == ("memory.host-oom", "confirmed")
    assert "`truth` is (3000000,) and `guess` is (3000000, 1)" in found.headline
    assert {it.name for it in found.holders} == {"truth", "guess"}
    notebook.apply(found)
    assert notebook.value("error") == 1


SCENARIOS = {
    "the diagonal of a product": Scenario(
        "a = tf.ones((2_000_000, 2))\n--\nout = tf.linalg.diag_part(tf.matmul(a, tf.transpose(a + 1)))",
        "only the diagonal",
        "out.shape == (2_000_000,) and out[0] == 4",
        "",
        confidence="likely",
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, "memory.host-oom")


EXCERPTS = [
    "ResourceExhaustedError: Failed to allocate memory for the batch of component 0\n\t [[{{node IteratorGetNext}}]]",
    importing("tensorflow", "ImportError: DLL load failed: The paging file is too small"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == "memory.host-oom"
