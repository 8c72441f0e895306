import cProfile
import pstats

import pytest
from scripted import Script, statements

NEED = "def need(n):\n    assert n == 9\n    return n"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["out = need(3)"], "out = need(9)"),
        (["N = 3  # größe 大小", "out = need(N)"], "N = 9  # größe 大小\nout = need(N)"),
        (["é = 'é'; N = 3; M = N", "out = need(n=M)"], "N = 9\nM = N\nout = need(n=M)"),
        (["N, K = 3, 4", "out = need(N)"], "N = 9\nout = need(N)"),
        (["N: int = 3", "out = need(N)"], "N: int = 9\nout = need(N)"),
        (["class CFG:\n    n = 3\n    k = 4", "out = need(CFG.n)"], "CFG.n = 9\nout = need(CFG.n)"),
        (["class CFG:\n    n = 1", "CFG.n = 3", "out = need(CFG.n)"], "CFG.n = 9\nout = need(CFG.n)"),
        (["cfg = {'n': 3}", "out = need(cfg['n'])"], "cfg['n'] = 9\nout = need(cfg['n'])"),
        (["cfg = dict(n=3)", 'out = need(cfg["n"])'], 'cfg["n"] = 9\nout = need(cfg["n"])'),
        (["SIZE = [3, 4]", "out = need(SIZE[0])"], "SIZE = [9, 4]\nout = need(SIZE[0])"),
        (["def f(k):\n    return need(k)", "out = f(3)"], "out = f(9)"),
        (["def f(a, k=3):\n    return need(k)", "out = f(1)"], "def f(a, k=9):\n    return need(k)\nout = f(1)"),
        (["def f():\n  k = 3\n  return need(k)", "out = f()"], "def f():\n  k = 9\n  return need(k)\nout = f()"),
        (["N = 3", "def f():\n    return need(N)", "out = f()"], "N = 9\nout = f()"),
        (["class C:\n    n = 3", "def f(cfg):\n    return need(cfg.n)", "out = f(C)"], "C.n = 9\nout = f(C)"),
        (["class C:\n    n = 3", "cfg = C()", "out = need(cfg.n)"],
         "class C:\n    n = 9\ncfg.n = 9\nout = need(cfg.n)"),
        (
            ["class M:\n    def __init__(self, k):\n        self.k = k\n    def go(self):\n        return need(self.k)",
             "m = M(3)", "out = m.go()"],
            "m = M(9)\nout = m.go()",
        ),
        (["def f(k=1):\n    return need(k)", "p = {'k': 3}", "out = f(**p)"], "p = {'k': 9}\nout = f(**p)"),
        (["def f(k=3, j=0):\n    return need(k)", "out = f(**{'j': 1})"],
         "def f(k=9, j=0):\n    return need(k)\nout = f(**{'j': 1})"),
        (["def f(k=1):\n    return need(k)", "p = {'k': 2}\np['k'] = 3", "out = f(**p)"], "p['k'] = 9\nout = f(**p)"),
        (["def f(k=1):\n    return need(k)", "p = {'k': 3}", "out = f(**{**p})"],
         "def f(k=1):\n    return need(9)\nout = f(**{**p})"),
        (["def f(k=1, j=0):\n    return need(k)", "out = f(*[3], **{'j': 1})"],
         "def f(k=1, j=0):\n    return need(9)\nout = f(*[3], **{'j': 1})"),
        (["N = 3", "plan = dict(epochs=N)", "out = need(N)"], "out = need(9)"),
        (["N = 1", "N = 3", "out = need(N)"], "N = 9\nout = need(N)"),
        (["N = 1\nN += 2", "out = need(N)"], "out = need(9)"),
        (["for N in [3]:\n    out = need(N)"], "for N in [9]:\n    out = need(N)"),
    ],
)  # fmt: skip
def test_a_value_is_changed_where_the_user_set_it(cells, expected):
    script = Script(NEED, *cells)
    fix = script.set("need", "9")
    assert statements(fix) == expected
    script.apply(fix)
    assert script.namespace["out"] == 9
    assert Script(*(cell.raw for cell in script.cells)).namespace["out"] == 9


@pytest.mark.parametrize(
    "setup",
    [
        "class CFG:\n    n = 3\n    twice = 2 * n\ncfg = CFG",
        "import dataclasses as d\n@d.dataclass(frozen=True)\nclass C:\n    n: int = 3\n    twice: int = 18\ncfg = C()",
    ],
)
def test_a_setting_that_cannot_be_changed_alone_is_edited_in_its_class(setup):
    script = Script(NEED, setup, "out = need(cfg.n), cfg.twice")
    script.apply(script.set("need", "9"))
    assert script.namespace["out"] == (9, 18)


def test_upstream_follows_the_call_that_made_the_value():
    script = Script(NEED, "def make(k):\n    return abs(k)", "a = make(3)\nb = make(4)", "need(a)")
    code = script.code
    (inner,) = code.upstream(code.failing_call("need"), "abs")
    assert code.origin(inner.argument("x", 0)).text == "3"


def test_values_are_read_without_running_the_users_code():
    script = Script(
        "ran = []\nclass Spy:\n    @property\n    def n(self): ran.append(1)\n"
        "    def __getattr__(self, name): ran.append(2)\n"
        "    def __len__(self): ran.append(3)\n    def __getitem__(self, key): ran.append(4)\n"
        "    def __add__(self, other): ran.append(5)\nspy, SIZE = Spy(), [2, 3]",
        "missing(spy.n, spy.m, len(spy), spy[0], spy + 1, (*SIZE, 2 * SIZE[1]), f'a{SIZE[0]:02d}')",
    )
    code = script.code
    call = code.failing_call("missing")
    assert [code.value(call.argument("", index)) for index in range(7)] == [None] * 5 + [(2, 3, 6), "a02"]
    assert script.namespace["ran"] == []


def test_tracing_a_cell_that_builds_a_table_takes_linear_work():
    def calls_to_trace(lines):
        columns = "\n".join(f"df[{at + 1}] = df[{at}] + df[0]" for at in range(lines))
        code = Script(f"df = {{0: 1}}\n{columns}", "missing(df)").code
        table = code.failing_call("missing").argument("x", 0)
        with cProfile.Profile() as profile:
            parts = code.upstream(table)
        assert len({part.statement for part in parts}) == lines + 2
        return pstats.Stats(profile).total_calls

    assert calls_to_trace(300) < 5 * calls_to_trace(75)
