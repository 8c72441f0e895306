"""The device that an error says was asked for, and those that it says exist, and soft placement."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpudoctor.causes.cause import Match
from gpudoctor.core.diagnosis import Fix
from gpudoctor.repair.code import Code
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site

_DEVICE = re.compile(r"(?<![a-z_])((?:XLA_)?(?:CPU|GPU|TPU)|cuda)(?:[:_]?(\d{1,6}))?", re.IGNORECASE)


def device_in(text: str) -> str | None:
    """ "/job:localhost/replica:0/task:0/gpu:4" → "GPU:4"."""
    found = _DEVICE.search(text)
    return _spelt(*found.groups("")) if found else None


def listed_devices(match: Match) -> list[str]:
    """Empty if the message lists none, or is cut off before the end of the list."""
    listed = re.search(r"available devices(?: are|:)? ?(\[[^\]]{1,9000}\]|(?:/\S+ ?)+)", match.report.messages, re.I)
    return [_spelt(*found) for found in _DEVICE.findall(listed[1])] if listed else []


def asked_device_exists(match: Match) -> bool:
    return device_in(match["device"]) in listed_devices(match)


def sessions_in(code: Code) -> list[Site]:
    return calls_to_come(code, "Session", "InteractiveSession")


def _spelt(kind: str, index: str) -> str:
    return f"{kind.upper().replace('CUDA', 'GPU')}:{index or 0}"


def place_softly(code: Code, title: str, consequences: Sequence[str]) -> Fix | None:
    """Let TensorFlow move the op. In a TensorFlow 1 graph the op stays pinned, so its session must allow that."""
    sessions = sessions_in(code)
    if not sessions:
        setting = Insert(f"{code.spell('tensorflow.config.set_soft_device_placement')}(True)")
        return code.fix(title, setting, consequences=consequences)
    return code.fix(title, [_allow_soft_placement(code, session) for session in sessions], consequences=consequences)


def _allow_soft_placement(code: Code, session: Site) -> Change:
    config = session.argument("config", 2)
    if config is None:
        module = session.receiver.text if session.receiver else code.spell("tensorflow.compat.v1")
        return session.set_argument("config", f"{module}.ConfigProto(allow_soft_placement=True)")
    if config.callee == "ConfigProto":
        return config.set_argument("allow_soft_placement", "True")
    return session.precede(f"{config.operand}.allow_soft_placement = True")
