"""Write causes.md from the cause files. With --check, only say whether it is current."""

import re
import sys
from itertools import groupby
from pathlib import Path

from gpudoctor.causes import all_causes
from gpudoctor.causes.cause import LIKELY

PAGE = Path(__file__).with_name("causes.md")
MOST_MESSAGES = 4
HEAD = """# Causes

`Diagnosis.cause` is one of these ids, or `unknown` for a failure that none of them explains.
`python docs/make_causes.py` writes this page from the cause files. The steps under each cause cover all of its forms;
a card gives only the advice that fits the message or the finding at hand. For [PyTorch and JAX](frameworks.md), the
GPU's causes have those frameworks' own messages and advice.
"""


def as_message(template):
    first_wording = re.sub(r"\{(?:\w+=)?([^{}|]*)\|[^{}]*\}", r"\1", template)
    return re.sub(r"\{[^{}]*\}", "…", first_wording).replace("`", "").strip()


def section(cause):
    messages = dict.fromkeys(as_message(sign.template) for sign in cause.signs if sign.weight >= LIKELY)
    seen_as = [
        f"- `{it}`" for it in list(messages or map(as_message, (s.template for s in cause.signs)))[:MOST_MESSAGES]
    ]
    remedies = [f"{number}. {it}" for number, it in enumerate(cause.remedies, 1)]
    parts = [f"### `{cause.id}`", f"{cause.summary}. {cause.explanation}", "Among its messages:", "\n".join(seen_as)]
    return "\n\n".join([*parts, f"To check: {cause.check}", "\n".join(remedies)])


def page():
    families = groupby(all_causes(), key=lambda cause: cause.id.partition(".")[0])
    return HEAD + "".join(f"\n## {name}\n\n" + "\n\n".join(map(section, causes)) + "\n" for name, causes in families)


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/causes.md is out of date. Run: python docs/make_causes.py")
