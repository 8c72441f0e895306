"""The extension in real kernels, against a plain kernel and against friendly.

pip install friendly && python benchmarks/kernel.py [PART…]
"""

import time
from contextlib import ExitStack, closing
from statistics import median

from table import finish, ms, row
from timing import IMPORTS, Kernel, chosen, noting_the_raise, timed, to_outputs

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
FAILING = noting_the_raise("model.fit(X, y, verbose=0)")
LARGE = {
    "2,000 cells": [f"step_{n} = X[{n}] + 1" for n in range(2000)],
    "10,000 variables": ["globals().update({f'v{n}': np.ones(3) for n in range(10_000)})"],
    "a 1,000-layer model": ["__import__('sys').setrecursionlimit(20_000)", "model = build(50, 1000)"],
    "a 4 GB array": ["model = build(50)", "whole = np.full(500_000_000, 55)\nX = whole.reshape(-1, 8)"],
}


def loading(folder):
    """Each is the cell's whole round trip, in a kernel that has settled."""
    times = {"gpudoctor": [], "friendly": []}
    for _ in range(9):
        for name, taken in times.items():
            with closing(Kernel(folder)) as kernel:
                kernel.run("1", "1")
                taken.append(timed(kernel, LOADS[name]))
    ours, theirs = median(times["gpudoctor"]), median(times["friendly"])
    row("import friendly.jupyter / %load_ext gpudoctor", theirs / ours, f"{ms(theirs)} / {ms(ours)}", at_least=10)


def slowdown(folder, code, rounds):
    """Processes differ and the machine drifts by more than we cost, so pairs are fresh and take turns evenly."""
    ratios = []
    for _ in range(9):
        with closing(Kernel(folder)) as plain, closing(Kernel(folder)) as other:
            other.run(LOADS["gpudoctor"])
            for kernel in (plain, other):
                kernel.run(IMPORTS, MODEL, *["1"] * 100, code)
            times = [[timed(kernel, code) for kernel in (plain, other, other, plain)] for _ in range(rounds)]
        ratios.append(median((b + c) / (a + d) for a, b, c, d in times))
    return median(ratios), f"pairs from {min(ratios):.3f} to {max(ratios):.3f} times as long"


def trivial_cells(folder):
    row("a trivial cell, with / without", *slowdown(folder, "1", 200), at_most=1.03)


def training(folder):
    ratio, spread = slowdown(folder, "healthy.fit(X, y, epochs=10, verbose=0)", 6)
    row("fit's throughput, with / without", 1 / ratio, spread, at_least=0.99)


def first_card(folder, pause):
    with ready(folder, LOADS["gpudoctor"]) as kernel:
        time.sleep(pause)
        return to_outputs(kernel, FAILING)[0]


def first_cards(folder):
    paused, at_once = (median(first_card(folder, pause) for _ in range(3)) for pause in (2, 0))
    detail = f"{ms(paused)}; {ms(at_once)} with no pause"
    row("a kernel's first card, after a pause of 2 s / 50 ms", paused / 0.05, detail, at_most=1)


def ready(folder, load):
    kernel = Kernel(folder)
    kernel.execute(load)
    kernel.run(IMPORTS, MODEL)
    return closing(kernel)


def failing(folder):
    with ExitStack() as stack:
        kernels = [stack.enter_context(ready(folder, load)) for load in LOADS.values()]
        rounds = [[to_outputs(kernel, FAILING) for kernel in kernels] for _ in range(12)][2:]
    ipython, card, theirs = (median(first for first, _ in column) for column in zip(*rounds, strict=True))
    row("raise to output, friendly / the first card", theirs / card, f"{ms(theirs)} / {ms(card)}", at_least=2)
    row("raise to output, IPython / the first card", ipython / card, ms(ipython), at_least=1)
    probed = median(ours[1] for _, ours, _ in rounds)
    row("raise to output, IPython / the probed card", ipython / probed, ms(probed))


def large(folder):
    peak = "__import__('resource').getrusage(0).ru_maxrss >> 10"
    with ready(folder, LOADS["gpudoctor"]) as kernel:
        to_outputs(kernel, FAILING)
        for name, cells in LARGE.items():
            kernel.run(*cells)
            # A direct call, since `fit` itself would copy the array.
            cell = noting_the_raise("model(X[:8])") if "GB" in name else FAILING
            before = kernel.value(peak)
            first, last = to_outputs(kernel, cell)
            assert kernel.last().confidence == "confirmed"
            detail = f"first card {ms(first)}, probed {ms(last)}, {kernel.value(peak) - before} MiB more"
            row(f"the probed card / its budget, after {name}", last / 2, detail, at_most=1.1)


for part, folder in chosen(loading, trivial_cells, training, first_cards, failing, large):
    part(folder)
finish()
