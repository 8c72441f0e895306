"""A trial leaves the variables, the random state and the files as they were."""

import threading
import time

import pytest

SEEDED = """
keras.utils.set_random_seed(7)
noisy = lambda rows, labels: (rows + tf.random.normal(tf.shape(rows)), labels)
data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(320).map(noisy, num_parallel_calls=1).batch(16).prefetch(1)
model = build()
model.compile(keras.optimizers.SGD(0.1, momentum=0.9), "sparse_categorical_crossentropy")
slower = keras.callbacks.ReduceLROnPlateau("loss", patience=0, min_delta=9)
"""
TRAIN = """
losses = model.fit(data, epochs=3, callbacks=[slower], verbose=0).history["loss"]
losses += [float(tf.random.uniform(())), np.random.rand(), __import__("random").random()]
losses += [float(np.sum(layers.Dense(2)(x)))]
"""


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if "__pycache__" not in path.parts}


def test_a_seeded_run_gives_bit_for_bit_the_same_losses(notebook, trial):
    notebook.run(SEEDED, TRAIN)
    without = notebook.value("losses")
    notebook.run(SEEDED)
    found = trial(TRAIN)
    assert found.cause == "trial.passed", found.text
    notebook.run(TRAIN)
    assert notebook.value("losses") == without
    notebook.run("tf.random.set_seed(None)")


def test_what_the_cell_changes_in_place_is_put_back(notebook, trial):
    notebook.run("""
        import collections, os, pandas as pd
        class CFG: rate = 1
        def counter():
            count = 0
            def step():
                nonlocal count
                count += 1
                return count
            return step
        def numbers(start):
            yield from range(start, 99)
        table, order, step, stream = pd.DataFrame({"a": [1, 2]}), collections.OrderedDict(a=1), counter(), numbers(5)
        nested, legacy, weight = {"rows": [[1]]}, np.random.RandomState(0), tf.Variable(1.0)
        tokens = pd.Series([["a"]])
        words = layers.StringLookup()
        words.adapt(["old"])
        lazy, total, expected = layers.Dense(2), x.sum(), np.random.RandomState(0).rand()
    """)
    found = trial("""
        x[:5] *= 9
        table["b"], order["b"], CFG.rate, os.environ["TRIED"] = 0, 2, 5, "yes"
        nested["rows"][0].append(step() + next(stream) + legacy.rand())
        weight.assign_add(1), lazy(x), words.adapt(["new"])
        keras.mixed_precision.set_global_policy("mixed_float16")
        tokens[0].append("b")
        added = 1
        del y
    """)
    assert found.cause == "trial.passed", found.text
    notebook.run("""
        assert x.sum() == total and list(table) == ["a"] and list(order) == ["a"] and CFG.rate == 1
        assert nested == {"rows": [[1]]} and step() == 1 and next(stream) == 5 and legacy.rand() == expected
        assert tokens[0] == ["a"]
        assert words.get_vocabulary() == ["[UNK]", "old"] and words(["old"]).numpy() == [1]
        assert weight.numpy() == 1 and not lazy.built and not lazy.weights and "TRIED" not in os.environ
        assert keras.mixed_precision.global_policy().name == "float32" and "added" not in dir() and len(y)
    """)


def test_writes_are_read_back_and_leave_no_trace(notebook, trial, tmp_path):
    for name in ("log.txt", "old/a.txt", "gone.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)
    found = trial("""
        import glob, os, pathlib, shutil, pandas as pd
        os.makedirs("out/models")
        model = build()
        model.save("out/models/a.keras"), model.save_weights("a.weights.h5")
        keras.models.load_model(glob.glob("out/*/*.keras")[0]).load_weights("a.weights.h5")
        checkpoint = tf.train.Checkpoint(weight=tf.Variable(1.0))
        tf.train.CheckpointManager(checkpoint, "steps", 1).save()
        checkpoint.restore(tf.train.latest_checkpoint("steps")).assert_consumed()
        tf.saved_model.save(checkpoint, "exported")
        assert tf.saved_model.load("exported").weight.numpy() == 1
        with tf.io.TFRecordWriter("a.tfrecord") as writer:
            writer.write(b"row")
        assert len(list(tf.data.TFRecordDataset("a.tfrecord").cache("cached"))) == 1
        with open("log.txt", "a") as log:
            log.write(" and more")
        assert pathlib.Path("log.txt").read_text() == "mine and more"
        pd.DataFrame(x).to_csv("out/x.csv"), np.save("x.npy", x)
        assert len(pd.read_csv("out/x.csv")) == len(np.load("x.npy"))
        shutil.copytree("out", "copy")
        shutil.rmtree("old"), pathlib.Path("gone.txt").rename("moved.txt")
        assert not {"old", "gone.txt"} & set(os.listdir()) and open("moved.txt").read() == "mine"
    """)
    assert found.cause == "trial.passed", found.text + found.full_error
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("setup", "cell", "reason"),
    [
        ("import subprocess", "subprocess.run(['touch', 'made'])", "run a command"),
        ("", "names = !touch made", "run a command or a magic"),
        (
            "import socket",
            "socket.create_connection(socket.create_server(('127.0.0.1', 0)).getsockname())",
            "use the network",
        ),
        ("import io", "io.FileIO('made', 'w')", "change `made`"),
        ("", "tf.raw_ops.WriteFile(filename='made', contents='')", "cannot be redirected"),
        ("", "tf.function(lambda name: tf.io.write_file(name, ''))(tf.constant('made'))", "from inside a graph"),
        ("import threading", "threading.Timer(0.1, open, ['made', 'w']).start()", "start a thread"),
        (
            "rows = (row for row in x); next(rows)\ndef take(): return next(rows)",
            "take()",
            "`take` is or uses a generator",
        ),
        ("log = open('log.txt', 'w')", "print('tried', file=log, flush=True)", "`log` is or uses an open file"),
        ("np.save('x.npy', x); mapped = np.load('x.npy', 'r+')", "mapped[0] = 0", "lies in a file"),
        (
            "import sqlite3\nheld = [sqlite3.connect('a.db')]; held[0].execute('create table runs (loss)')",
            "held[0].execute('insert into runs values (1)'); held[0].commit()",
            "write to a database",
        ),
    ],
)
def test_it_stops_at_what_it_could_not_take_back(notebook, trial, tmp_path, setup, cell, reason):
    notebook.run(setup or "pass")
    before = files_in(tmp_path)
    found = trial(cell)
    assert found.cause == "trial.unfinished" and reason in found.text, found.text
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("tf.io.gfile.remove('ram://tried/a.txt')", "delete `ram://tried/a.txt`"),
        ("tf.io.gfile.rmtree('ram://tried')", "delete `ram://tried`"),
        ("tf.io.gfile.rename('ram://tried/a.txt', 'ram://tried/b.txt')", "move `ram://tried/a.txt`"),
        ("tf.io.gfile.copy('ram://tried/a.txt', 'remote://bucket/a.txt')", "write to `remote://bucket/a.txt`"),
        ("tf.io.gfile.makedirs('remote://bucket/runs')", "write to `remote://bucket/runs`"),
        ("tf.io.TFRecordWriter('remote://bucket/a.tfrec')", "write to `remote://bucket/a.tfrec`"),
    ],
)
def test_it_reads_remote_files_and_stops_before_it_changes_one(notebook, trial, cell, reason):
    """`ram://` is in TensorFlow's memory, and no file system answers to `remote://`."""
    # Only once for the kernel, as TensorFlow 2.15 appends to a file there.
    notebook.run("if not tf.io.gfile.exists('ram://tried/a.txt'): tf.io.write_file('ram://tried/a.txt', 'mine')")
    found = trial(f"assert tf.io.gfile.GFile('ram://tried/a.txt').read() == 'mine'\n{cell}")
    assert found.cause == "trial.unfinished" and reason in found.text, found.text
    assert notebook.value("tf.io.gfile.listdir('ram://tried')") == ["a.txt"]


def test_a_command_is_left_out_and_named(trial, tmp_path):
    found = trial("!touch made\nlast = 1")
    assert found.cause == "trial.passed" and "left out `!touch made`" in found.text
    assert not files_in(tmp_path)


def test_an_interrupt_puts_everything_back(notebook, trial, tmp_path):
    notebook.run(f"""
        import time
        total, model = x.sum(), build()
        weights = model.get_weights()[0]
        ready = __import__("os").open({str(tmp_path / "ready")!r}, 0o101)
    """)

    def interrupt():
        while not (tmp_path / "ready").read_text():
            time.sleep(0.02)
        notebook.manager.interrupt_kernel()

    threading.Thread(target=interrupt, daemon=True).start()
    result = notebook.execute("""
        %%gpudoctor trial
        x += 1
        model.train_on_batch(x, y), model.save("model.keras")
        __import__("os").write(ready, b"now"), time.sleep(60)
    """)
    assert result.reply["ename"] == "KeyboardInterrupt" and "as they were" in result.stream("stderr")
    notebook.run("assert x.sum() == total and (model.get_weights()[0] == weights).all()")
    assert notebook.value("int(model.optimizer.iterations.numpy())") == 0
    assert [path.name for path in files_in(tmp_path)] == ["ready"]


def test_the_interpreters_own_tables_are_not_put_back_with_a_module_of_the_users(trial, notebook):
    notebook.run("%%writefile tallies.py\nfrom sys import modules\nseen = []", "import sys; sys.path.insert(0, '')")
    notebook.run("import tallies; sys.path.pop(0)")
    found = trial("tallies.seen.append(1); import builtins, wave; builtins.left_by_a_trial = 1")
    assert found.cause == "trial.passed"
    assert notebook.value("[tallies.seen, vars(__import__('builtins')).pop('left_by_a_trial')]") == [[], 1]
    assert notebook.value("sys.modules.pop('tallies') is tallies and 'wave' in sys.modules")
