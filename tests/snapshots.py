"""What users see, kept as snapshots: each card of the shared kernel, with all its fixes."""

import re
from importlib.metadata import version

# Cards quote the libraries, so they are compared only on the releases that they were recorded with.
RECORDED_WITH = {"tensorflow": "2.22.1", "keras": "3.16.0", "numpy": "2.4.6", "pandas": "3.1.2"}
_MASKS = [
    (r"(?m)^  (?:Machine|Variables) .*(?:\n {15}.*)*\n?", ""),
    (r"/[^\s`'\"]*/pytest-\d+/(?:popen-gw\d+/)?[^/\s`'\"]+", "<folder>"),
    (r"/[^\s`'\"]*/site-packages", "<packages>"),
    (r"(?<=Root cause   ).*", "<node>"),  # ops run side by side, and any bad one may fail first
    (r"(?m)^.* was already in use\.\n?", ""),  # from the native log, which varies from run to run
    (r"(__inference_\w+?_)\d+", r"\1<n>"),
    (r"The disk of .*(?:\n {15}.*)*", "<disks>"),
    (r"`\.\.` holds .*", "<the other tests' folders>"),
    (r"`/` holds .*(?:\n {15}.*)*", "<the machine's folders>"),
    (r"went from \S+ to \S+", "went from <loss> to <loss>"),
    (r"(?<=%%gpudoctor apply )\w+", "<id>"),
    (r" \(at most \d+ \w+\)| The cells so far took \d+ \w+\.|(?m:^.*starts the training in .*\n)", ""),
    (r"0x[0-9a-f]{6,}", "<address>"),
    (r"\b\d+(?:\.\d+)? (?:ms|s)\b", "<time>"),
]


def can_compare():
    return all(version(package) == release for package, release in RECORDED_WITH.items())


def masked(card):
    for pattern, mask in _MASKS:
        card = re.sub(pattern, mask, card)
    return card
