"""Each feature through each of its interfaces, at its usual size and at ten times that.

python benchmarks/features.py [PART…]
"""

import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import nbformat
from table import finish, ms, row
from timing import IMPORTS, Kernel, chosen, noting_the_raise, timed, to_outputs, usual_time

BUDGET = 2  # the probes' seconds
LINEAR = 12  # the most that ten times the input may cost
TABLE = """
import pandas as pd
table = pd.DataFrame(rng.random((2000, 6)), columns=list('abcdef'))
table['grade'] = np.arange(2000) % 5"""
STEPS = (
    "table['{new}'] = table['{old}'] * {number} + table['a']",
    "table['{new}'] = np.log1p(table['{old}'].abs())",
    "table['{old}'] = table['{old}'].fillna(0).clip(0, {number})",
    "mean_{new} = table['{old}'].mean()",
    "# Tidy up {old}",
    "print('{old}', table['{old}'].max())",
)
SMALL_MODEL = """
X, y = table.drop(columns='grade').to_numpy('float32'), table['grade'].to_numpy()
model = keras.Sequential([keras.Input((X.shape[1],)), layers.Dense(8), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
"""
RESNET = """
X, y = rng.random((8, 64, 64, 3), 'float32'), np.arange(8) % 5
base = keras.applications.{name}(weights=None, include_top=False, input_shape=(64, 64, 3), pooling='avg')
base.trainable = False
model = keras.Sequential([keras.Input((64, 64, 3)), base, layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
"""
FIT = "model.fit(X, y, verbose=0)"
ERROR = "InvalidArgumentError: indices[0] = 9 is not in [0, 5)\n"


def tidying(count):
    """Lines such as people write between reading a table and training on it."""
    chance, columns = random.Random(count), list("abcdef")
    for number in range(1, count + 1):
        step, new = chance.choice(STEPS), f"feature_{number % 50}"
        yield step.format(old=chance.choice(columns), new=new, number=number)
        columns += [new] if step.startswith("table['{new}']") else []


def ready(folder):
    kernel = Kernel(folder)
    kernel.run("%load_ext gpudoctor", IMPORTS)
    time.sleep(2)  # as a person would, which lets it warm up
    return closing(kernel)


def growth(work, usual, large):
    row(f"{work}: ten times the size / usual", large / usual, f"{ms(large)} / {ms(usual)}", at_most=LINEAR)


def command(*arguments, folder, may_fail=False):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gpudoctor", *arguments], cwd=folder, check=not may_fail, capture_output=True)
    return time.perf_counter() - began


def repair(kernel, name, cell, must_be_checked):
    probed = to_outputs(kernel, cell + noting_the_raise(FIT))[1]
    fix = kernel.last().fixes[0]
    assert fix.code and (fix.checked == "static" or not must_be_checked), (name, ms(probed), fix.title)
    detail = f"{ms(probed)}, checked: {fix.checked}; apply {ms(timed(kernel, fix.code))}"
    detail += f", undo {ms(timed(kernel, '%gpudoctor undo'))}"
    row(f"a fix for {name} / the probes' budget", probed / BUDGET, detail, at_most=1 if must_be_checked else None)


def long_cells(folder):
    for lines in (30, 300, 3000):
        with ready(folder) as kernel:
            kernel.run(TABLE)
            repair(kernel, f"a {lines}-line cell", "\n".join(tidying(lines)) + SMALL_MODEL, lines <= 300)


def large_models(folder):
    for name in ("ResNet50", "ResNet152"):
        with ready(folder) as kernel:
            kernel.run(RESNET.format(name=name))
            repair(kernel, name, "", name == "ResNet50")


def trials(folder):
    """The cell has a fault behind its training, and the size is that of its data."""
    times = []
    for rows in (200_000, 2_000_000):
        with ready(folder) as kernel:
            kernel.run(f"X, y = rng.random(({rows}, 20), 'float32'), np.arange({rows}) % 3")
            kernel.run(SMALL_MODEL.split("\n", 2)[2])
            times.append(timed(kernel, "%%gpudoctor trial\nmodel.fit(X, y, epochs=50, verbose=0)\nmodel.predict(X[0])"))
            assert kernel.last().fixes[0].checked == "tried"
    growth("%%gpudoctor trial", *times)


def whole_notebooks(folder):
    times = []
    for cells in (20, 200):
        sources = [IMPORTS, TABLE, *tidying(cells), SMALL_MODEL, FIT]
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source.strip()) for source in sources])
        nbformat.write(notebook, Path(folder, f"{cells}.ipynb"))
        times.append(command("fix", f"{cells}.ipynb", "--output", f"{cells}-fixed.ipynb", folder=folder))
    growth("gpudoctor fix, on 20 cells", *times)


def logs(folder):
    texts = [f"Epoch 1/9\n{ERROR}" * copies for copies in (100, 1000)]
    names = [f"{len(text)}.log" for text in texts]
    with ready(folder) as kernel:
        for name, text in zip(names, texts, strict=True):
            Path(folder, name).write_text(text)
        kernel.run("import gpudoctor")
        growth("%%gpudoctor, on 200 lines", *(usual_time(kernel, f"%%gpudoctor\n{text}", 5) for text in texts))
        calls = (f"gpudoctor.explain(open({name!r}).read());" for name in names)
        growth("gpudoctor.explain, on 200 lines", *(usual_time(kernel, call, 5) for call in calls))
    growth("gpudoctor explain, on 200 lines", *(command("explain", name, folder=folder) for name in names))


def scans(folder):
    files = {"50MB.tfrec": 500, "500MB.tfrec": 5000}
    with ready(folder) as kernel:
        for name, records in files.items():
            writing = f"with tf.io.TFRecordWriter('{name}') as file:\n    for _ in range({records}):"
            kernel.run(f"{writing} file.write(bytes(100_000))")
        growth("%gpudoctor scan, on 50 MB", *(usual_time(kernel, f"%gpudoctor scan {name}", 5) for name in files))
    growth("gpudoctor scan, on 50 MB", *(command("scan", name, folder=folder) for name in files))


def magics(folder):
    """The size is the number of variables."""
    lines = [f"%gpudoctor {name}".strip() for name in ("last", "fix", "report", "free", "", "watch")]
    with ready(folder) as kernel:
        kernel.diagnose(TABLE, SMALL_MODEL, FIT)
        times = []
        for variables in (200, 2000):
            kernel.run(f"globals().update({{f'v{{n}}': np.ones(999) for n in range({variables})}})", "%gpudoctor last")
            times.append([usual_time(kernel, line, 5) for line in lines])
        for line, usual, large in zip(lines, *times, strict=True):
            growth(f"{line}, with 200 variables", usual, large)
    importing = timed_import(folder)
    checking = command("check", folder=folder, may_fail=True)
    row("gpudoctor check / importing TensorFlow", checking / importing, f"{ms(checking)} / {ms(importing)}")


def timed_import(folder):
    with closing(Kernel(folder)) as kernel:
        return timed(kernel, "import tensorflow")


for part, folder in chosen(long_cells, large_models, trials, whole_notebooks, logs, scans, magics):
    part(folder)
finish()
