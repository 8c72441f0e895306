import contextlib
import random

from gpudoctor.core.diagnosis import Fix
from gpudoctor.repair.enclose import enclose

HEADER = "with scope():"
STATEMENTS = [
    "seen.append(1)",
    'seen.append("""a\n  b\n""")',
    "for n in range(2):\n    seen.append(n)",
    "seen.append([\n1,\n])",
    "# é\n",
    f"{HEADER}\n    seen.append('inner')",
]


def run(code):
    namespace = {"seen": [], "scope": contextlib.nullcontext}
    exec(code, namespace)
    return namespace["seen"]


def test_enclosed_code_does_the_same_and_keeps_its_marks():
    rng = random.Random(0)
    for _ in range(200):
        code = "\n".join(
            [*["import os"] * rng.randrange(2), "seen.append(0)", *rng.choices(STATEMENTS, k=4), "last = 1"]
        )
        fix = enclose(Fix("title", code, changed_lines=(code.count("\n") + 1,)), HEADER)
        assert run(fix.code) == run(code)
        assert [fix.code.split("\n")[number - 1].strip() for number in fix.changed_lines] == [HEADER, "last = 1"]
