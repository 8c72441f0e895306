"""Seeded property test: whatever a cell's layout, the edited cell does the edited work and keeps its comments."""

import random

from gpudoctor.source.cell import Cell
from gpudoctor.source.cuts import removed
from gpudoctor.source.history import History
from gpudoctor.source.revision import Draft, revise
from gpudoctor.source.site import site_of

GAPS = ["\n", "\n\n", "; ", ";", "  # note\n", "\n# apart\n\n"]


def test_any_mix_of_replacing_adding_removing_and_enclosing():
    for seed in range(1500):
        rng = random.Random(seed)
        gaps = rng.choices(GAPS, k=rng.randrange(5))
        text = rng.choice(["", "\n\n", "%%time\n"]) + "".join(f"out({n}){gap}" for n, gap in enumerate([*gaps, ""]))
        cell = Cell(1, text)
        statements = History([cell]).statements(cell)
        drafts, expected = {}, []
        for number, statement in enumerate(statements):
            draft = drafts[statement] = Draft(header=rng.choice(["", "", "if True:"]))
            site, what = site_of(statement), rng.choice(["keep", "keep", "replace", "block", "remove"])
            draft.replacements += {
                "keep": [],
                "replace": [site.replace(f"out('é{number}')")],
                "block": [site.replace(f"for _ in 'a':\n    out('é{number}')")],
                "remove": [removed(site)],
            }[what]
            draft.before += ["out('before')"] * rng.randrange(2)
            draft.after += ["def f():\n    out('after')\nf()"] * rng.randrange(2)
            own = [] if what == "remove" else [number if what == "keep" else f"é{number}"]
            expected += ["before"] * len(draft.before) + own + ["after"] * len(draft.after)

        revision = revise(statements, drafts)

        got = []
        exec(revision.text.removeprefix("%%time"), {"out": got.append})
        assert got == expected, (seed, revision.text)
        assert revision.text.count("# apart") == text.count("# apart"), (seed, revision.text)
        kept = [index for source in revision.sources for index in source.made_from]
        assert kept == [
            statement.order[1]
            for statement in statements
            if drafts[statement].replacements != [removed(site_of(statement))]
        ]
