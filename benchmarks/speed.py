"""The speed-up on the card of `%gpudoctor speed` against the real one, on the notebooks in benchmarks/slow.

python benchmarks/speed.py [FILE…]
"""

import re
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from table import finish, row
from timing import Kernel, timed

# isort: split
from test_notebooks import read

gains = []
for path in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(Path(__file__).with_name("slow").glob("*.py")):
    parts = read(path)[1]
    cells = parts[""]
    name = path.stem.partition("--")[2] or path.stem
    with tempfile.TemporaryDirectory() as folder, closing(Kernel(folder)) as kernel:
        kernel.run("%load_ext gpudoctor", *cells[:-1])
        slow, measuring = timed(kernel, cells[-1]), timed(kernel, "%gpudoctor speed")
        card = kernel.last()
        fixes = [fix for fix in card.fixes[:1] if fix.code and fix.grade != "guess"]
        if not fixes:
            print(f"{name}: {card.cause}, no fix; measured in {measuring:.0f} s")
            gains += [1.0] * ("check" in parts)
            continue
        gains.append(slow / timed(kernel, fixes[0].code))
        kernel.run(*parts.get("check", ["pass"]))
    claimed = float(re.search(r"([\d.]+)x as fast", fixes[0].title)[1])
    detail = f"{claimed:g}x against {gains[-1]:.1f}x; measured in {measuring:.0f} s"
    row(f"{name}: card / real", claimed / gains[-1], detail, at_least=0.5, at_most=2)
row("median real speed-up", statistics.median(gains or [1]), f"{len(gains)} notebooks", at_least=8)
finish()
