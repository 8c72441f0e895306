import json
import os
import platform
import signal
import stat
import time
from pathlib import Path

import fake_nvml
import pytest
from kernels import LIMITED_MEMORY

from gpudoctor.notebook.crash import diagnose_crash
from gpudoctor.notebook.recorder import records

STORED = Path(__file__).parent / "recorder" / "crash-v1.json"
LAST_WORDS = "F0101 10:00:00.000000  4242 syncedmem.cpp:56] Check failed: error == cudaSuccess (2 vs. 0)  out of memory"
ABORT = f"import os\nos.write(2, b'{LAST_WORDS}\\n'); os.abort()"
BUSY = "import time\nopen('busy', 'w').close()\ntime.sleep(100)"
GIB = 2**30


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state" / "gpudoctor" / "crashes"


@pytest.fixture
def start(start_kernel, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # else ipykernel leaves fd 2 alone, unlike in real use

    def start(**env):
        kernel = start_kernel(XDG_STATE_HOME=str(tmp_path / "state"), **env)
        kernel.run("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")
        kernel.loading = kernel.run("%load_ext gpudoctor")
        return kernel

    return start


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def die(kernel, cell):
    kernel.client.execute(cell)
    until(lambda: not kernel.manager.is_alive())
    time.sleep(0.3)  # Jupyter takes seconds to notice


def keep_busy(kernel):
    kernel.client.execute(BUSY)
    until((kernel.folder / "busy").exists)


def restart(kernel, now=True, load="%load_ext gpudoctor"):
    """The cards that the next kernel shows as it loads the extension."""
    kernel.restart(now)
    kernel.run("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")
    return kernel.run(load).shown()


def stored(**changes):
    return {**json.loads(STORED.read_text()), **changes}


def killed(used, **changes):
    ram = {"used": used * GIB, "total": 12 * GIB, "is_container_limit": True, "this_kernel": (used - 1) * GIB}
    return diagnose_crash(stored(**{"fault": "", "log": "", "ram": ram, **changes}), 1)


def test_five_aborts_of_five_are_explained_once_each(start, folder):
    kernel = start()
    for _ in range(5):
        die(kernel, ABORT)
        (record,) = folder.iterdir()
        assert stat.S_IMODE(record.stat().st_mode) == 0o600 and stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert json.loads(record.read_text()).keys() == stored().keys()
        assert len(restart(kernel)) == 1
        diagnosis = kernel.last()
        assert (diagnosis.cause, diagnosis.trigger, diagnosis.failed_at.line) == ("memory.gpu-oom", "crash", 2)
        assert diagnosis.failed_at.cell == 3 and LAST_WORDS in diagnosis.native_log and not any(folder.iterdir())
    assert not kernel.run("%reload_ext gpudoctor").shown()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is oneDNN's x86 convolution that crashes")
def test_tensorflows_real_segfault(start):
    kernel = start(**{**LIMITED_MEMORY, "TF_ENABLE_ONEDNN_OPTS": "1"})
    kernel.run("import tensorflow as tf\ndef grow(x):\n    return tf.nn.conv2d(x, tf.ones((3, 3, 1, 128)), 1, 'SAME')")
    die(kernel, "%%time\nx = tf.ones((64, 128, 128, 1))\ny = grow(x)")
    assert len(restart(kernel)) == 1
    diagnosis = kernel.last()
    assert diagnosis.cause.startswith("memory.") and "ran out of memory" in diagnosis.native_log
    assert "segmentation fault" in diagnosis.text and diagnosis.failed_at.source == "y = grow(x)"
    assert "`grow`, at line 3 of an earlier cell" in diagnosis.text and diagnosis.machine.ram.this_kernel


def test_a_crash_that_no_cause_explains_says_how_the_kernel_died(start):
    kernel = start()
    survived = "W0000 00:00:1.000000 1 op_kernel.cc:1] INVALID_ARGUMENT: indices[0] = 7 is not in [0, 3)"
    die(kernel, f"import ctypes, os\nos.write(2, b'{survived}\\n')\ndef f():\n    ctypes.string_at(0)\nf()")
    assert len(restart(kernel, load="%%capture\n%load_ext gpudoctor")) == 1
    diagnosis = kernel.last()
    assert (diagnosis.cause, diagnosis.headline) == ("unknown", "The kernel died of a segmentation fault")
    assert diagnosis.failed_at.source == "ctypes.string_at(0)"


def test_the_card_has_the_last_gpu_reading(start):
    kernel = start()
    kernel.run(fake_nvml.cell(fake_nvml.gpu(used=14 * GIB)), "import sys; sys.modules['torch'] = sys")
    sampled = "doctor.GPUDoctor.active._recorder.gpu_utilisation()"
    die(kernel, f"import time\nfrom gpudoctor.notebook import doctor\nwhile not {sampled}: time.sleep(0.1)\n{ABORT}")
    (card,) = restart(kernel)
    assert "Tesla T4" in card and kernel.last().machine.gpus[0].memory_used == 14 * GIB


def test_a_kill_is_not_put_down_to_memory_without_evidence(start):
    kernel = start()
    pid = kernel.value("__import__('os').getpid()")
    keep_busy(kernel)
    time.sleep(1.2)  # for a sample of the stack
    os.kill(pid, signal.SIGKILL)
    die(kernel, "")
    assert len(restart(kernel)) == 1
    diagnosis = kernel.last()
    assert diagnosis.cause == "unknown" and "killed" in diagnosis.headline
    assert diagnosis.failed_at.source == "time.sleep(100)" and diagnosis.machine.ram.used


def test_restarts_give_no_card_and_leave_no_record(start, folder):
    kernel = start()
    assert not restart(kernel, now=False)
    keep_busy(kernel)
    assert not restart(kernel, now=True)
    kernel.client.execute("import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); open('deaf', 'w'); 9 ** 9 ** 9")
    until((kernel.folder / "deaf").exists)
    kernel.manager.shutdown_wait_time = 1
    assert not restart(kernel, now=False) and not folder.exists()
    die(kernel, "import os\nos.kill(os.getpid(), 9)")
    assert not restart(kernel) and not any(folder.iterdir())


def test_killing_another_process_does_not_pass_for_a_restart(start):
    kernel = start()
    kernel.run("import os, subprocess\nboard = subprocess.Popen(['sleep', '100'])")
    die(kernel, "\n%%time\n!kill {board.pid}\nsubprocess.run(['kill', '-9', str(os.getpid())])")
    (card,) = restart(kernel)
    assert "killed" in kernel.last().headline and kernel.last().failed_at.cell_starts == "%%time !kill {board.pid}"
    assert "the cell that starts with" in card


@pytest.mark.parametrize(
    ("line", "is_a_restart"),
    [
        ("!kill -9 -1", True),
        ("!kill -9 $PPID", True),
        ("!kill {os.getpid()}", True),
        ("me = os.getpid()\n!kill -9 $me", True),
        ("!kill -9 4321  # restart", True),
        ("!pkill -9 -f ipykernel_launcher", True),
        ("!killall python3", True),
        ("os._exit(0)", True),
        ("!kill 99", False),
        ("!kill -1 99", False),
        ("!pkill -f tensorboard", False),
        ("!pkill -f 'python serve.py'", False),
        ("!kill $(lsof -t -i:6006)", False),
        ("# os.kill(os.getpid(), 9)", False),
    ],
)
def test_only_a_kill_of_the_kernel_is_a_restart(line, is_a_restart):
    assert (killed(3, pid=4321, cell={"number": 2, "source": f"{line}\nmodel.fit(x)"}) is None) == is_a_restart


def test_only_the_notebook_that_crashed_gets_the_card(start):
    first, second = start(JPY_SESSION_NAME="/a/first.ipynb"), start(JPY_SESSION_NAME="/a/second.ipynb")
    die(first, ABORT)
    assert not second.run("%reload_ext gpudoctor").shown()
    assert len(start(JPY_SESSION_NAME="/a/first.ipynb").loading.shown()) == 1


def test_a_forked_workers_crash_is_not_the_kernels(start, folder):
    kernel = start()
    kernel.run("import os\nif not (pid := os.fork()):\n    os.abort()\nos.waitpid(pid, 0);")
    die(kernel, "import ctypes; ctypes.string_at(0)")
    assert "Aborted" not in json.loads(next(folder.iterdir()).read_text())["fault"]


def test_the_record_can_be_turned_off(start, folder):
    kernel = start()
    kernel.run("%config GPUDoctor.crash_record = False")
    die(kernel, ABORT)
    assert not folder.exists()


def test_a_folder_that_cannot_be_made_breaks_nothing(start, tmp_path):
    (tmp_path / "state").write_text("a file")
    kernel = start()
    assert not kernel.loading.stream("stderr")
    die(kernel, ABORT)
    assert not restart(kernel)


def test_nearly_full_ram_is_written_ahead_but_a_living_kernel_gives_no_card(start, folder):
    kernel = start(JPY_SESSION_NAME="/a/first.ipynb")
    kernel.run("import gpudoctor.system.ram as r; r.read_ram = lambda: r.Ram(99, 100, True, 90)")
    keep_busy(kernel)
    until(lambda: any("time.sleep" in it.read_text() for it in folder.glob("*.json")))
    assert not start(JPY_SESSION_NAME="/a/first.ipynb").loading.shown()
    kernel.manager.signal_kernel(signal.SIGKILL)  # the helper too, as when a container is killed
    until(lambda: not kernel.manager.is_alive())
    assert len(restart(kernel)) == 1 and (kernel.last().cause, kernel.last().confidence) == (
        "memory.host-oom",
        "likely",
    )
    kernel.run("import gpudoctor.system.ram as r; r.read_ram = lambda: r.Ram(99, 100, True, 90)")
    until(lambda: any(folder.glob("*.json")))
    assert not restart(kernel, now=False) and not any(folder.iterdir())


def test_a_record_of_version_1_is_still_read(tmp_path):
    (tmp_path / "abc-1.json").write_text(STORED.read_text())
    (record,) = records.take(str(tmp_path), ["abc"])
    diagnosis = diagnose_crash(record, 1)
    assert diagnosis.headline == "The kernel aborted in native code: `Check failed: d < dims() (2 vs. 2)`"
    assert (diagnosis.failed_at.cell, diagnosis.failed_at.line) == (4, 2)


def test_an_out_of_memory_kill_is_claimed_only_on_evidence():
    assert (killed(3, oom_kills=[0, 1]).cause, killed(3, oom_kills=[0, 1]).confidence) == (
        "memory.host-oom",
        "confirmed",
    )
    assert (killed(11.8).cause, killed(11.8).confidence) == ("memory.host-oom", "likely")
    assert killed(3).cause == killed(3, oom_kills=[None, None]).cause == "unknown"
    assert killed(3, cell=None) is killed(3, witnessed=False) is None


def test_the_log_says_what_filled_the_ram():
    log = "I0000 00:00:1.000000 1 shuffle_dataset_op.cc:1] Filling up shuffle buffer (this may take a while): 9 of 5000"
    assert "shuffle buffer of 5000" in killed(3, oom_kills=[0, 1], log=log).headline
    assert killed(3, log=log).cause == "unknown"


def test_old_damaged_and_surplus_records_give_no_card(tmp_path):
    for name, text in {"old": STORED.read_text(), "cut": "{", "list": "[]", "newer": '{"version": 2}'}.items():
        (tmp_path / f"abc-{name}.json").write_text(text)
    os.utime(tmp_path / "abc-old.json", (0, time.time() - 8 * 24 * 3600))
    assert records.take(str(tmp_path), ["abc"]) == [] and not (tmp_path / "abc-old.json").exists()
    for number in range(30):
        records.save(str(tmp_path / f"other-{number}.json"), {})
    assert records.take(str(tmp_path), ["abc"]) == [] and len(list(tmp_path.iterdir())) == 20
