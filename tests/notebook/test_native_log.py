import os
import signal
import time

import psutil
import pytest

STAMP = "2024-01-01 10:00:00.000000: E tensorflow/core/some_file.cc:12] "
OLD_CUDNN = STAMP + "Loaded runtime CuDNN library: 7.5.0 but source was compiled with: 7.6.4."
BAD_INDEX = STAMP + "OP_REQUIRES failed at gather_op.cc:1 : INVALID_ARGUMENT: indices[0] = 7 is not in [0, 3)"
NO_ROOM = STAMP + "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.00GiB (rounded to 2147483648)"
NO_DNN = "raise tf.errors.UnknownError(None, None, 'Fail to find the dnn implementation. [Op:CudnnRNN]')"
VAGUE = "raise tf.errors.InternalError(None, None, 'something went wrong')"


def log(*lines):
    return f"__import__('os').write(2, {''.join(f'{line}{chr(10)}' for line in lines).encode()!r})\n"


def helpers_of(pid):
    processes = psutil.process_iter(["cmdline"])
    return [it for it in processes if "recorder.helper" in str(it.info["cmdline"]) and str(pid) in it.info["cmdline"]]


def until(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture
def plain(start_kernel, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # else ipykernel does not show fd 2 in the cell
    kernel = start_kernel()
    kernel.run("%load_ext gpudoctor", "import os, time")
    return kernel


def test_tensorflows_own_lines_are_kept_though_it_was_imported_first(notebook):
    notebook.run("%reload_ext gpudoctor")
    assert "OP_REQUIRES failed" in notebook.diagnose("tf.io.read_file('no-such-file')").native_log


def test_this_cells_line_explains_a_vague_error(notebook):
    diagnosis = notebook.diagnose(log(OLD_CUDNN) + VAGUE)
    assert diagnosis.cause == "cuda.cudnn-version" and diagnosis.native_log == OLD_CUDNN


def test_a_decisive_line_outlasts_cells_and_a_flood(notebook):
    flood = "for i in range(20_000): __import__('os').write(2, b'step %d\\n' % i)"
    diagnosis = notebook.diagnose(log(OLD_CUDNN, BAD_INDEX), flood, NO_DNN)
    assert diagnosis.cause == "cuda.cudnn-version" and "7.5" in diagnosis.text and diagnosis.native_log == OLD_CUDNN


@pytest.mark.parametrize("cell", [VAGUE, "tf.matmul(tf.ones((2, 3)), tf.ones((2, 3)))"])
def test_a_stale_line_explains_no_unrelated_error(notebook, cell):
    diagnosis = notebook.diagnose(log(OLD_CUDNN, BAD_INDEX, NO_ROOM), cell)
    assert diagnosis.cause in ("unknown", "model.op-shape") and STAMP not in diagnosis.native_log


def test_a_line_does_not_make_someone_elses_error_ours(notebook):
    assert notebook.diagnose(log(OLD_CUDNN) + "raise RuntimeError('my own check')") is None


def test_a_childs_traceback_is_not_taken_for_the_error(notebook):
    child = log("Traceback (most recent call last):", '  File "other.py", line 1, in <module>', "KeyError: 3")
    assert notebook.diagnose(child + VAGUE).error_type == "InternalError"


def test_output_arrives_whole_and_in_order(plain):
    result = plain.run("for i in range(50_000): os.write(2, b'%d\\n' % i)\nos.system('echo child >&2'); time.sleep(1)")
    assert result.stream("stderr").split() == [*map(str, range(50_000)), "child"]


def test_the_kernel_carries_on_if_the_helper_is_killed(plain):
    (helper,) = helpers_of(plain.value("os.getpid()"))
    helper.send_signal(signal.SIGKILL)
    assert until(lambda: not helpers_of(plain.value("os.getpid()")))
    assert plain.run("os.write(2, b'still here'); time.sleep(0.5)").stream("stderr") == "still here"


def test_a_stopped_helper_does_not_block_a_large_write(plain):
    (helper,) = helpers_of(plain.value("os.getpid()"))
    cell = f"""
        import signal, threading
        os.kill({helper.pid}, signal.SIGSTOP)
        writer = threading.Thread(target=os.write, args=(2, b'line\\n' * 200_000), daemon=True)
        writer.start()
        writer.join(60)
        assert not writer.is_alive()
    """
    assert "line\n" in plain.run(cell).stream("stderr")


def test_a_child_that_outlives_the_extension_is_still_heard(plain):
    plain.run("import subprocess; child = subprocess.Popen('read _; echo late >&2', shell=True, stdin=subprocess.PIPE)")
    plain.run("%unload_ext gpudoctor")
    assert plain.run("child.communicate(b'\\n'); time.sleep(0.5)").stream("stderr") == "late\n"
    assert until(lambda: not helpers_of(plain.value("os.getpid()")))


def test_the_settings_turn_it_off(plain):
    pid, captured = plain.value("[os.getpid(), os.fstat(2).st_ino]")
    plain.run("%config GPUDoctor.native_log = False")
    assert plain.value("os.fstat(2).st_ino") != captured
    plain.run("%config GPUDoctor.crash_record = False")
    assert until(lambda: not helpers_of(pid))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV])
def test_no_helper_outlives_the_kernel(plain, ending):
    pid = plain.value("os.getpid()")
    assert helpers_of(pid)
    os.kill(pid, ending)
    assert until(lambda: not helpers_of(pid))
