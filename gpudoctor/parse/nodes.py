"""The graph node, op and device that an error names."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

_NAME = r"([^\s'\"{}\[\]()]{1,600}?)"
_NODE = re.compile(
    rf"Detected at node '?{_NAME}'?(?:\s|$)|Node: '{_NAME}'|\{{\{{node {_NAME}(?:\}}\}}|$)"
    rf"|\[\[(?:node|Node:) {_NAME}(?:[\s\]]|$)"
    rf"|Cannot assign a device (?:for operation|to node) '?{_NAME}'?:?(?:\s|$)|for '{_NAME}' \(op: "
    rf"|Caused by op u?'{_NAME}'|Op '\w+' used by node {_NAME}(?:\s|$)"
)
_PASSED_ON = re.compile(r"/_\d+$|^(?:RemoteCall|MultiDeviceIteratorGetNextFromShard)$")
_BARE_NODE = re.compile(r"\[\[([A-Za-z_][\w./-]{0,600})\]\]")
_EAGER_OP = re.compile(r"\[Op: ?(?!__inference|__forward|__backward)(\w+)\]|function_node __wrapped__([A-Za-z0-9]+)_")
_NAMED_OP = re.compile(
    r"No registered '(\w+)' OpKernel|to support Op '(\w+)'|of '(\w+)' Op\b|\(op: '(\w+)'\)"
    r"|cannot compute (\w+) as input"
)
_DEVICE = re.compile(
    r'(?:\bon |_device="|_device_)/job:\w+/replica:\d+/task:\d+/(?:device:)?([A-Za-z_]+:\d+)|Allocator \((GPU_\d+)_bfc'
)


def find_node(text: str) -> str | None:
    """The first node that failed, rather than one that only passed the failure on."""
    text = " ".join(text.split())  # a line may have been wrapped at any space
    named = [_only_group(match) for match in _NODE.finditer(text)] or _BARE_NODE.findall(text)
    return next((node for node in named if not _PASSED_ON.search(node)), named[0] if named else None)


def find_op(text: str, node: str | None) -> str | None:
    text = " ".join(text.split())
    if node:
        stated = re.search(re.escape(node) + r"(?:\}\}|\s[^=\[\]]{0,600}?)?\s*= (\w+)\[", text)
        if stated:
            return stated[1]
    if named := _NAMED_OP.search(text):
        return _only_group(named)
    last_part = re.sub(r"(?:_\d+)+$", "", (node or "").rpartition("/")[2])
    if last_part in op_types():
        return last_part
    eager = _EAGER_OP.search(text)
    op = _only_group(eager) if eager else None
    return None if node and op and op.startswith("Iterator") else op  # the iterator only ran the node


def find_device(text: str) -> str | None:
    match = _DEVICE.search(text)
    return _only_group(match).upper().replace("GPU_", "GPU:") if match else None


@cache
def op_types() -> frozenset[str]:
    """The names in `tf.raw_ops`. A node is named after its op unless the code gave it another name."""
    return frozenset(Path(__file__).with_name("op_types.txt").read_text(encoding="ascii").split())


def _only_group(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]
