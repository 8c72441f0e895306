"""The extension in real kernels, against a plain kernel and against friendly.

pip install friendly && python benchmarks/kernel.py
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from table import finish, ms, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernels import IMPORTS, Kernel

LOADS = {"plain": "pass", "gpudoctor": "%load_ext gpudoctor", "friendly": "import friendly.jupyter"}
MODEL = """
X, y = rng.integers(0, 60, (2048, 8)), rng.random(2048)
def build(rows, depth=1):
    head = [layers.Dense(2) for _ in range(depth)]
    model = keras.Sequential([keras.Input((8,)), layers.Embedding(rows, 4), layers.Flatten(), *head, layers.Dense(1)])
    model.compile('sgd', 'mse')
    return model
healthy, model = build(60), build(50)
"""
# It notes when the error leaves the call, so that TensorFlow's own time is not counted.
FAILING = """
import time
try:
    model.fit(X, y, verbose=0)
finally:
    raised = time.time()
"""
LARGE = {
    "2,000 cells": [f"step_{n} = X[{n}] + 1" for n in range(2000)],
    "10,000 variables": ["globals().update({f'v{n}': np.ones(3) for n in range(10_000)})"],
    "a 1,000-layer model": ["__import__('sys').setrecursionlimit(20_000)", "model = build(50, 1000)"],
    "a 4 GB array": ["model = build(50)", "whole = np.full(500_000_000, 55)\nX = whole.reshape(-1, 8)"],
}


def number(kernel, name):
    return float(kernel.run(f"print({name})").stream())  # friendly restyles values, but not what is printed


def timed(kernel, code):
    started = time.perf_counter()
    kernel.execute(code)
    return time.perf_counter() - started


def usual_time(kernel, code, rounds):
    return median(timed(kernel, code) for _ in range(rounds))


def to_outputs(kernel, cell=FAILING):
    """Seconds from the raise to the first card, or else the first traceback, and to the last output."""
    messages = kernel.execute(cell).messages
    raised = number(kernel, "raised")
    outputs = [it for it in messages if it["msg_type"] in ("error", "display_data", "update_display_data", "stream")]
    delays = [(it["header"]["date"].timestamp() - raised, "✖" in str(it["content"])) for it in outputs]
    after = [delay for delay, _ in delays if delay > 0]
    return next((delay for delay, is_card in delays if is_card), after[-1]), after[-1]


def loading(folder):
    times = {name: [] for name in LOADS}
    for _ in range(5):
        for name, load in LOADS.items():
            with closing(Kernel(folder)) as kernel:
                kernel.run("import time")
                kernel.run(f"started = time.perf_counter()\n{load}\ntaken = time.perf_counter() - started")
                times[name].append(number(kernel, "taken"))
    ours, theirs = median(times["gpudoctor"]), median(times["friendly"])
    row("import friendly.jupyter / %load_ext gpudoctor", theirs / ours, f"{ms(theirs)} / {ms(ours)}", at_least=5)


def slowdown(folder, load, code, rounds):
    """Processes differ and the machine drifts by more than we cost, so pairs are fresh and take turns evenly."""
    ratios = []
    for _ in range(15):
        with closing(Kernel(folder)) as plain, closing(Kernel(folder)) as other:
            other.run(load)
            for kernel in (plain, other):
                kernel.run(IMPORTS, MODEL, *["1"] * 300, code)
            times = [[timed(kernel, code) for kernel in (plain, other, other, plain)] for _ in range(rounds)]
        ratios.append(median((b + c) / (a + d) for a, b, c, d in times))
    return median(ratios), f"pairs from {min(ratios):.3f} to {max(ratios):.3f} times as long"


def succeeding(folder):
    row("a trivial cell, without / without", *slowdown(folder, LOADS["plain"], "1", 300))
    row("a trivial cell, with / without", *slowdown(folder, LOADS["gpudoctor"], "1", 300), at_most=1.05)
    ratio, spread = slowdown(folder, LOADS["gpudoctor"], "healthy.fit(X, y, epochs=10, verbose=0)", 10)
    row("fit's throughput, with / without", 1 / ratio, spread, at_least=0.99)


def first_card(folder, pause):
    with closing(Kernel(folder)) as kernel:
        kernel.run(LOADS["gpudoctor"], IMPORTS, MODEL)
        time.sleep(pause)
        return to_outputs(kernel)[0]


def first_cards(folder):
    paused, at_once = (median(first_card(folder, pause) for _ in range(3)) for pause in (2, 0))
    detail = f"{ms(paused)}; {ms(at_once)} with no pause"
    row("a kernel's first card, after a pause of 2 s / 50 ms", paused / 0.05, detail, at_most=1)


def failing(plain, ours, friendly):
    rounds = [[to_outputs(kernel) for kernel in (plain, ours, friendly)] for _ in range(12)][2:]
    ipython, card, theirs = (median(it[0] for it in column) for column in zip(*rounds, strict=True))
    row("raise to output, friendly / the first card", theirs / card, f"{ms(theirs)} / {ms(card)}", at_least=2)
    row("raise to output, IPython / the first card", ipython / card, ms(ipython), at_least=1)
    probed = median(it[1][1] for it in rounds)
    row("raise to output, IPython / the probed card", ipython / probed, ms(probed))


def magics(kernel):
    error = "InvalidArgumentError: indices[0] = 9 is not in [0, 5)\n"
    for name, records in (("50MB", 500), ("500MB", 5000)):
        writing = f"with tf.io.TFRecordWriter('{name}.tfrec') as file:\n    for _ in range({records}):"
        kernel.run(f"{writing} file.write(bytes(100_000))")
    commands = ("", "last", "fix", "report", "scan 50MB.tfrec", "scan 500MB.tfrec", "free", "watch")
    lines = [f"%gpudoctor {it}".strip() for it in commands]
    lines += [f"!{sys.executable} -m gpudoctor {it}" for it in ("check", "scan 50MB.tfrec", "scan 500MB.tfrec")]
    trivial = usual_time(kernel, "1", 50)
    for line in [*lines, f"%%gpudoctor\n{error}", "%%gpudoctor\n" + f"Epoch 1/9\n{error}" * 1000]:
        taken = usual_time(kernel, line, 5)
        name = (
            line.replace(f"{sys.executable} -m ", "")
            if "\n" not in line
            else f"%%gpudoctor, {line.count(chr(10))} lines"
        )
        row(f"{name} / a trivial cell", taken / trivial, ms(taken))
    kernel.run("%reload_ext gpudoctor")


def large(kernel):
    peak = "__import__('resource').getrusage(0).ru_maxrss >> 10"
    for name, cells in LARGE.items():
        kernel.run(*cells)
        # A direct call, since `fit` itself would copy the array.
        cell = FAILING.replace(".fit(X, y, verbose=0)", "(X[:8])") if "GB" in name else FAILING
        before = kernel.value(peak)
        first, last = to_outputs(kernel, cell)
        assert kernel.last().confidence == "confirmed"
        detail = f"first card {ms(first)}, probed {ms(last)}" + (
            f", {kernel.value(peak) - before} MiB more" * ("GB" in name)
        )
        row(f"the probed card / its budget, after {name}", last / 2, detail, at_most=1.1)


with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
    os.environ.update(IPYTHONDIR=folder, XDG_STATE_HOME=folder)
    loading(folder)
    succeeding(folder)
    first_cards(folder)
    plain, ours, friendly = kernels = [stack.enter_context(closing(Kernel(folder))) for _ in LOADS]
    for kernel, load in zip(kernels, LOADS.values(), strict=True):
        kernel.execute(load)
        kernel.run(IMPORTS, MODEL)
    failing(plain, ours, friendly)
    magics(ours)
    large(ours)
finish()
