"""After a fix, the kernel holds what Restart and Run All of the edited notebook would have made.

NOTEBOOKS=2000 runs more than the quick sample.
"""

import os
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scripted import Script

from gpudoctor.source.changes import Insert
from gpudoctor.source.site import site_of

SETUP = """
import numpy as np, pandas as pd, random
from types import SimpleNamespace

def need(n, *rest):
    assert n == 9

def scaled(data, by=2):
    return data * by

def scale_in_place(data, by):
    data *= by

def first_half(data):
    return data[: len(data) // 2]

def split(data, seed):
    order = np.random.default_rng(seed).permutation(len(data))
    return data[order[::2]], data[order[1::2]]

def log(data):
    with open("log.txt", "a") as file:
        file.write("line")

class Box:
    def __init__(self, data):
        self.data = data
    def shift(self, by):
        self.data += by
    def doubled(self):
        return self.data * 2
"""
SETTINGS = {
    "K": "K = 3",
    "CFG.k": "class CFG:\n    k = 3\n    other = 2",
    "cfg['k']": "cfg = {'k': 3, 'other': 2}",
    "opts.k": "opts = SimpleNamespace(k=3, other=2)",
    "PAIR_K": "PAIR_K, PAIR_OTHER = 3, 2",
}
# In a template, a, b and c are arrays, l a list, t a table, o a Box, f a function and n a number. A capital is bound.
TEMPLATES = """
{A} = np.arange(12.0) * {n}
{A} = {b} + {n}
{A} = {b}.copy()
{A} = {b}
{A} = {b}[::-1]
{A} = {b}[:8]
{A} = {b}.reshape(-1)
{A} = np.asarray({b})
{A} = {b}[{b} > -1e9]
{A} = np.concatenate([{b}, {c}])
{A}, {B} = {c}, {c} * {n}
{a} *= {n}
{a} += {b}.sum() % 7
{a}[0] = {n}
{a}[:2] += 1
{a}.sort()
np.add({a}, {n}, out={a})
np.random.seed(5); np.random.shuffle({a})
np.random.seed(4)|{A} = {b} + np.random.rand()
np.random.default_rng(1).shuffle({a})
{A}, {B} = split(np.tile({c}, 2), 0)
{A} = scaled({b}, by={n})
{A} = first_half(np.tile({b}, 2))
scale_in_place({a}, {n})
{L} = [{a}, {b}]
{L} = [each * {n} for each in {l}]
{L} = list({l})
{l}.append({a})
{l}.reverse()
{l}[0] += {n}
{A} = {l}[-1]
for each in {l}:|    each += {n}
for i in range(3):|    {a}[0] += i * {n}
if {n} > 4:|    {a} = {b} * 2
if {n} > 4:|    {A} = {b} * 2|else:|    {A} = {b}
{T} = pd.DataFrame({{'x': {a}.copy(), 'y': {a} * {n}}})
{T} = {t}
{T} = {t}.sample(frac=1, random_state=0)
{t}['z'] = {t}['x'] * {n}
{t}['x'] = {t}['x'] + {n}
{t}['y'] = {n}
{t}.sort_values('y', ascending=False, inplace=True)
{A} = {t}['x'].to_numpy(copy=True)
{O} = Box({a})
{o}.shift({n})
{o}.data = {a}
{A} = {o}.doubled()
{A} = {o}.data
def {F}(data):|    return data * {n}
def {F}(data, by={n}):|    return data + by
{F} = lambda data: data - {n}
def {F}(data):|    data[0] += {n}|    return data
{A} = {f}({b})
{N} = {n} + 1
{N} = 2
{N} = int({a}.sum() % 5) + 1
log({a})
print(end='' * len({a}))
""".strip().split("\n")
KINDS = {"a": "arr", "b": "arr", "c": "arr", "l": "lst", "t": "tab", "o": "box", "f": "fun", "n": "num"}


class Names(dict):
    """Fills a template. Each kind has few names, so they are often used again."""

    def __init__(self, rng, bound, setting):
        self.rng, self.bound, self.setting = rng, bound, setting

    def __missing__(self, slot):
        kind = KINDS[slot.lower()]
        if slot.isupper():
            name = self.rng.choice(
                [f"{kind}{n}" for n in range(4 if kind == "arr" else 2) if f"{kind}{n}" not in self.values()]
            )
        elif kind == "num":
            name = self.rng.choice(
                [self.setting, self.setting, "2", *sorted(n for n in self.bound if n.startswith(kind))]
            )
        else:
            name = self.rng.choice(sorted(name for name in self.bound if name.startswith(kind)))
        return self.setdefault(slot, name)


def notebook_from(seed):
    """The runs of its cells, each with its id, and the setting that the last one fails on."""
    rng = random.Random(seed)
    setting = rng.choice(list(SETTINGS))
    bound = {"arr0"}

    def statement():
        while True:
            names = Names(rng, bound, setting)
            try:
                text = rng.choice(TEMPLATES).format_map(names).replace("|", "\n")
            except IndexError:  # nothing of that kind exists yet
                continue
            bound.update(name for slot, name in names.items() if slot.isupper())
            return text

    cells = [SETUP, SETTINGS[setting], "arr0 = np.arange(12.0)"]
    cells += ["\n".join(statement() for _ in range(rng.randint(1, 4))) for _ in range(rng.randint(2, 7))]
    before = [statement() for _ in range(rng.randint(0, 2))]
    failing = f"need({setting}, {rng.choice(sorted(bound))})"
    if rng.random() < 0.3:  # it fails half way through a loop that has changed things
        array = rng.choice(sorted(n for n in bound if n[:3] == "arr"))
        failing = f"for i in range(3):\n    {array}[0] += 1\n    i and {failing}"
    cells.append("\n".join([*before, failing, *(statement() for _ in range(rng.randint(0, 2)))]))
    runs = [(f"{text}\n# {number}", f"id{number}") for number, text in enumerate(cells)]
    if rng.random() < 0.4:
        twice = rng.randrange(3, len(runs))
        runs.insert(twice, runs[twice])
    return runs, rng


def fix_for(script, rng):
    """The setting is corrected, and at times some other statement is edited with it."""
    code = script.code
    changes = [code.origin(code.calls_ahead("need")[0].argument("n", 0)).replace("9")]
    own = {
        each.code: each
        for cell in code.history.cells[2:]
        for each in code.history.statements(cell)
        if each.status == "done"
    }
    arrays = [each for each in own.values() if each.code.startswith("arr") and each.code[4:7] == " = "]
    if arrays and rng.random() < 0.5:
        statement = rng.choice(arrays)
        value = site_of(statement).at(statement.node.value)
        name = statement.code[:4]
        changes += rng.choice(
            [
                value.wrap("(", ") + 1"),
                value.wrap("np.copy(", ")"),
                *([Insert(f"{name} {step} 1", after=statement)] for step in ("+=", f"= {name} +")),
            ]
        )
    return code.fix("title", changes)


def plain(value):
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, pd.DataFrame):
        return value.to_csv()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if type(value).__name__ in ("Box", "SimpleNamespace"):
        return {name: plain(item) for name, item in vars(value).items()}
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, type):
        return [value.k, value.other]
    return plain(value(np.ones(2))) if callable(value) else value


def state_of(script):
    """The values, and which of them are one object or views of one."""
    own = (*KINDS.values(), "K", "CFG", "cfg", "opts", "PAIR")
    values = {name: value for name, value in sorted(script.namespace.items()) if name.startswith(own)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    arrays |= {
        f"{name}[{at}]": item for name, value in values.items() if name[:3] == "lst" for at, item in enumerate(value)
    }
    arrays |= {f"{name}.data": value.data for name, value in values.items() if name[:3] == "box"}
    holders = {name: value for name, value in values.items() if name[:3] in ("lst", "tab", "box")}
    shared = {(a, b) for a in arrays for b in arrays if a < b and np.shares_memory(arrays[a], arrays[b])}
    shared |= {(a, b) for a in holders for b in holders if a < b and holders[a] is holders[b]}
    return {name: plain(value) for name, value in values.items()}, shared


def run(runs, with_ids=True):
    script = Script()
    for text, cell_id in runs:
        script.run(text, cell_id if with_ids else None)
    return script


def outcome_of(seed):
    runs, rng = notebook_from(seed)
    with_ids = rng.random() < 0.5
    Path("log.txt").write_text("")
    script = run(runs, with_ids)
    failed = [cell.raw for cell in script.cells if cell.failed_line]
    if set(failed) != {script.cells[-1].raw} or not isinstance(script.error, AssertionError):
        return "not a fair notebook"
    before, logged = state_of(script), Path("log.txt").read_text()
    fix = fix_for(script, rng)
    story = "\n# %%\n".join(text for text, _ in runs[1:]) + f"\n\nseed {seed}, ids {with_ids}\n{fix.code}\n{fix.runs}"
    if not fix.code:
        assert fix.edits and "log(" in story, story
        return "needs a restart"

    unfinished = "\n".join(each.code for each in script.history.unfinished)
    script.apply(fix)
    assert Path("log.txt").read_text() == logged + "line" * unfinished.count("log("), story
    after = state_of(script)
    script.undo()
    assert state_of(script) == before, story

    edits = {edit.old: edit.new for edit in fix.edits}
    edited = [(edits.get(text.strip("\n"), text), cell_id) for text, cell_id in runs]
    if runs[-1] == runs[-2]:  # the first run stopped at the fault
        edited[-2] = (re.split(r"for i .*\n.*\n    i and need|need\(", edited[-2][0])[0], "first")
    if any(said.startswith("takes back") for said in fix.consequences):
        twice = next(at for at in range(len(runs)) if runs[at] == runs[at + 1])
        del edited[twice]
    fresh = run(edited)
    assert fresh.error is None, story
    assert after == state_of(fresh), story
    return "same"


def test_a_fix_leaves_what_run_all_would_and_undo_what_was_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcomes = [outcome_of(seed) for seed in range(int(os.environ.get("NOTEBOOKS", "200")))]
    print({outcome: outcomes.count(outcome) for outcome in set(outcomes)})
    assert outcomes.count("same") > 0.9 * len(outcomes)
