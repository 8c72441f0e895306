import functools
import subprocess
import sys
import textwrap
import threading

import pytest

# Composed from TensorFlow's formats, as a script that really imports it takes seconds.
OOM = (
    "tensorflow.errors.ResourceExhaustedError: OOM when allocating tensor with shape[64,512,512,64] "
    "and type float on /job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc [Op:Conv2D]"
)
START_UP = (
    "2024-01-01 10:00:00.000000: W tensorflow/stream_executor/dso_loader.cc:64] Could not load dynamic "
    "library 'libcudart.so.11.0'; dlerror: libcudart.so.11.0: cannot open shared object file: No such file or directory"
)
LARGE = (
    "2024-01-01 10:00:00.000000: W tensorflow/core/framework/cpu_allocator_impl.cc:82] "
    "Allocation of 4000000000 exceeds 10% of free system memory."
)
CAFFE = "F0101 10:00:00.000000  4242 syncedmem.cpp:56] Check failed: error == cudaSuccess (2 vs. 0)  out of memory"
# Colab's shell expands variables from two frames up, and runs the command on a pty itself.
COLAB_SHELL = """
%unload_ext gpudoctor
import subprocess
def compat(shell, command):
    done = subprocess.run(shell.var_expand(command, depth=2), shell=True, capture_output=True, text=True)
    print(done.stdout + done.stderr, end='')
    shell.user_ns['_exit_code'] = done.returncode
get_ipython().system = lambda *arguments: compat(get_ipython(), *arguments)
%load_ext gpudoctor
"""


def script(kernel, text, exit_code=1, name="train.sh"):
    (kernel.folder / "printed").write_text(text + "\n")
    (kernel.folder / name).write_text(f"#!/bin/sh\ncat printed >&2\nexit {exit_code}\n")
    (kernel.folder / name).chmod(0o755)


def test_a_real_script(notebook):
    (notebook.folder / "train.py").write_text("import tensorflow as tf\nids = [7]\ntf.gather(tf.zeros(3), ids)\n")
    result = notebook.run(f"x = 1\n!{sys.executable} train.py\n!echo done")
    diagnosis = notebook.last()
    assert (diagnosis.cause, diagnosis.trigger) == ("model.index-out-of-range", "command")
    assert diagnosis.failed_at.file.endswith("train.py") and diagnosis.failed_at.line == 3
    assert "train.py` ended with exit code 1" in diagnosis.text
    assert "is not in [0, 3)" in result.stream() and notebook.value("_exit_code") == 0


@pytest.mark.parametrize(
    "cell",
    [
        "!./train.sh",
        "%%bash\n./train.sh",
        "%%sh\n./train.sh 2>&1",
        "%%capture\n!./train.sh",
        "def train():\n    !./train.sh\ntrain()",
        "!(echo 'Traceback (most recent call last):'; ./train.sh) 2>&1 | tee log",
        "import subprocess\nsubprocess.run(['./train.sh'], check=True)",
        "import subprocess\nsubprocess.run(['./train.sh'], check=True, capture_output=True)",
    ],
)
def test_each_way_to_run_a_command(notebook, cell):
    script(notebook, OOM)
    result = notebook.execute(cell)
    assert (notebook.last().cause, notebook.last().trigger) == ("memory.gpu-oom", "command")
    assert len(result.shown()) == 1 and not notebook.run("x = 1").shown()


@pytest.fixture(scope="module")
def printed_by(tmp_path_factory):
    """What real scripts print, as each takes seconds to import TensorFlow."""
    folder = tmp_path_factory.mktemp("scripts")

    @functools.cache
    def run(code):
        (folder / "train.py").write_text(f"import tensorflow as tf\n{code}\n")
        return subprocess.run([sys.executable, "train.py"], cwd=folder, capture_output=True, text=True).stderr

    return run


def test_an_unrecognised_error_gets_an_unknown_card(notebook, printed_by):
    script(notebook, printed_by("tf.linalg.inv(tf.zeros((2, 2)))"))
    notebook.run("!./train.sh")
    found = notebook.last()
    assert (found.cause, found.trigger, found.op, found.failed_at.line) == ("unknown", "command", "MatrixInverse", 2)
    assert "not invertible" in found.root_message


@pytest.mark.parametrize(
    "cell",
    [
        "!./train.sh 2>&1 | tail",
        "!./train.sh 2>&1 | tail -n 5",
        "!cd . && ./train.sh 2>&1 | grep -v WARNING | cat",
        "!./train.sh > log 2>&1; tail log",
        "!./train.sh || true",
        "%%bash\n./train.sh\necho done",
    ],
)
def test_a_later_command_does_not_hide_the_failure(notebook, printed_by, cell):
    script(notebook, printed_by("tf.function(lambda ids: tf.gather(tf.zeros(3), ids))(tf.constant([7]))").strip())
    assert len(notebook.run(cell).shown()) == 1
    assert notebook.last().cause == "model.index-out-of-range" and "exit code" not in notebook.last().text


def test_the_end_of_a_keras_error_is_enough(notebook):
    notebook.execute("import sys\nkeras.Sequential([keras.Input((4,)), layers.Dense(2)])(np.ones((2, 3)))")
    script(notebook, f"ValueError: {notebook.value('str(sys.last_value)')}")
    notebook.run("!./train.sh 2>&1 | tail")
    assert (notebook.last().cause, notebook.last().trigger) == ("model.input-shape", "command")


@pytest.mark.parametrize(
    "cell", ["!cat printed | tail", "!cd . && grep -h . printed | tail; ls", "%%bash\ncat printed\nls"]
)
def test_looking_at_an_old_log_gives_no_card(notebook, cell):
    script(notebook, OOM)
    assert not notebook.run(cell).shown()


def test_a_piped_script_that_logs_an_error_and_carries_on_gets_no_card(notebook):
    script(notebook, f"{OOM}\ntrying a smaller batch\naccuracy 0.9", 0)
    assert not notebook.run("!./train.sh 2>&1 | tail").shown()


CHAINS = {
    "from": "try:\n    {0}\nexcept Exception as error:\n    raise RuntimeError('step 3 failed') from error",
    "handled": "try:\n    {0}\nexcept Exception:\n    raise RuntimeError('step 3 failed')",
    "fallback": "try:\n    {{}}['cached']\nexcept KeyError:\n    {0}",
}


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("failing", ["tf.gather(tf.zeros(3), [7])", "tf.linalg.inv(tf.zeros((2, 2)))"])
@pytest.mark.parametrize("in_a_function", [False, True])
def test_a_chain_of_errors_gives_the_line_that_failed_in_tensorflow(notebook, chain, failing, in_a_function):
    code = CHAINS[chain].format(failing)
    live = notebook.diagnose(f"def train():\n{textwrap.indent(code, '    ')}\ntrain()" if in_a_function else code)
    script(notebook, notebook.value("''.join(__import__('traceback').format_exception(__import__('sys').last_value))"))
    notebook.run("!./train.sh")
    for found in (live, notebook.last()):
        assert (found.failed_at.source, found.error_type) == (failing, "InvalidArgumentError")
    assert notebook.last().trigger == "command"


def test_a_callbacks_line_is_still_the_innermost(notebook):
    rows = "def rows():\n    yield 1 // 0\ndata = tf.data.Dataset.from_generator(rows, 'int32')"
    assert notebook.diagnose(rows, CHAINS["from"].format("list(data)")).failed_at.source == "yield 1 // 0"


def test_caffe(notebook):
    script(notebook, CAFFE, 134, "caffe")
    notebook.run("!./caffe train")
    assert notebook.last().cause == "memory.gpu-oom" and notebook.last().failed_at.source == "!./caffe train"


def test_nvprof_gets_its_own_command_back(notebook):
    script(notebook, "======== Error: unified memory profiling failed.", name="nvprof")
    notebook.run("!./nvprof ./app 3")
    assert notebook.last().fixes[0].code == "!./nvprof --unified-memory-profiling off ./app 3"


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        (OOM, 0),
        (OOM + "\nKeyboardInterrupt", 130),
        ("train.py: error: unrecognized arguments: --epoch", 2),
        (START_UP + "\ntrain.py: error: unrecognized arguments: --epoch", 2),
        (START_UP + '\nTraceback (most recent call last):\n  File "train.py", line 2, in <module>\nKeyError: 3', 1),
        (
            '  File "/x/torch/a.py", line 2, in f\nRuntimeError: mat1 and mat2 shapes cannot be multiplied',
            1,
        ),
    ],
)
def test_no_card_without_a_failure_and_a_known_cause(notebook, text, exit_code):
    script(notebook, text, exit_code)
    assert not notebook.run("!./train.sh").shown() and notebook.last() is None


@pytest.mark.parametrize(("signal", "is_explained"), [("KILL", True), ("TERM", False)])
def test_colab_prints_the_same_for_a_kill_and_a_second_interrupt(notebook, signal, is_explained):
    script(notebook, LARGE)
    try:
        notebook.run(COLAB_SHELL)
        assert bool(notebook.run(f"!cat printed; echo ^C; kill -{signal} $$").shown()) == is_explained
    finally:
        notebook.run("%unload_ext gpudoctor", "vars(get_ipython()).pop('system', None);")


def test_the_error_after_a_flood(notebook):
    script(notebook, "".join(f"step {step}: loss 0.5\n" for step in range(30_000)) + OOM)
    assert notebook.run("!./train.sh").stream().count("loss") == 30_000
    assert notebook.last().cause == "memory.gpu-oom" and len(notebook.last().full_error) < 100_000


def test_the_setting_turns_it_off(notebook):
    script(notebook, OOM)
    notebook.run("import gpudoctor.notebook.doctor as d; d.GPUDoctor.active.shell_commands = False")
    assert not notebook.run("!./train.sh").shown()


@pytest.mark.parametrize("set_up", ["pass", COLAB_SHELL], ids=["jupyter", "colab"])
def test_output_exit_codes_and_variables_are_as_before(notebook, set_up):
    script(notebook, OOM, 3)
    try:
        notebook.run(set_up)
        result = notebook.run("outer = 'a'\ndef f(inner):\n    !echo {outer} $inner; exit 5\nf('b')")
        assert result.stream().split() == ["a", "b"] and notebook.value("_exit_code") == 5
        assert not notebook.run("lines = %sx ./train.sh").shown() and notebook.value("lines") == [OOM]
        assert notebook.run("!./train.sh").shown() and notebook.value("_exit_code") == 3
        assert (
            notebook.value("getattr(__import__('sys').stdout.write, '__module__', '')") != "gpudoctor.notebook.commands"
        )
    finally:
        notebook.run("%unload_ext gpudoctor", "vars(get_ipython()).pop('system', None);")


def test_an_interrupt_stops_the_command(notebook):
    def interrupt():
        while not (notebook.folder / "started").exists():
            threading.Event().wait(0.05)
        threading.Event().wait(0.3)
        notebook.manager.interrupt_kernel()

    threading.Thread(target=interrupt, daemon=True).start()
    result = notebook.execute("!touch started; sleep 100; echo finished")
    assert "finished" not in result.stream() and not result.shown()
