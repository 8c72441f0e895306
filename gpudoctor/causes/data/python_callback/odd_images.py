"""A batch of images that cannot be stacked, as Pillow keeps the channels that each file has."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.wording import count
from gpudoctor.edits.literals import literal
from gpudoctor.scene.python_reads import python_reads
from gpudoctor.scene.table_rows import row_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_UNEVEN = ("must have the same shape", "inhomogeneous shape", "could not broadcast input array")


def find_odd_image(scene: Scene) -> Finding | None:
    code = scene.code
    if not scene.report.has(*_UNEVEN) or code.calls("convert"):
        return None
    for read in (read for read in python_reads(scene) if read.call.callee == "open"):
        modes = {path: mode for path in read.files if not scene.budget.spent and (mode := _mode_of(path))}
        usual = next((mode for mode, _ in Counter(modes.values()).most_common(1)), "")
        odd = [path for path, mode in modes.items() if mode != usual]
        if not odd or usual not in ("RGB", "L"):
            continue
        fix = code.fix(
            f"Read every image as {usual}, and run again",
            read.call.wrap("", f".convert({literal(usual)})"),
            consequences=["drops any transparency" if usual == "RGB" else "drops any colour and transparency"],
        )
        return Finding(
            f"`{odd[0]}` has the mode {modes[odd[0]]}, so it does not stack with the {usual} images",
            [row_of(scene, odd[0], read.files), f"Not {usual}: {len(odd)} of the {count(len(modes), 'file')} checked."],
            [fix],
            read.call.location,
            probed=True,
        )
    return None


def _mode_of(path: str) -> str:
    with suppress(OSError), sys.modules["PIL.Image"].open(path) as image:  # it reads only the header
        return str(image.mode)
    return ""
