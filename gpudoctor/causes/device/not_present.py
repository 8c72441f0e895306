"""The code names a device that does not exist."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.device.shared.placement import asked_device_exists, device_in, listed_devices, place_softly
from gpudoctor.core.diagnosis import Evidence
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, listing
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.system.machine import tensorflow_devices

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


_MEMORY_CALLS = ("get_memory_info", "get_memory_usage", "reset_memory_stats")
_TAKE_A_DEVICE = {
    "device": "device_name",
    "OneDeviceStrategy": "device",
    "MirroredStrategy": "devices",
    "prefetch_to_device": "device",
    "copy_to_device": "target_device",
    **dict.fromkeys(_MEMORY_CALLS, "device"),
}
_LIST_REAL_GPUS = 'List only GPUs that exist, counted from 0, as in `"0"`.'


def _headline(asked: str, devices: list[str]) -> str:
    kind, _, index = asked.partition(":")
    alike = [device for device in devices if device.startswith(f"{kind}:")]
    if not devices:
        return f"The code asks for {asked}, which does not exist here"
    if not alike:
        return f"The code asks for {asked}, but TensorFlow sees no {kind}: only {listing(devices)}"
    return (
        f"{asked} needs {count(int(index) + 1, kind)}, as they count from 0, but TensorFlow sees only {listing(alike)}"
    )


def _says(match: Match) -> str | Finding:
    asked, devices = device_in(match["device"]), listed_devices(match)
    if asked is None or "device spec:" in match.text:
        return f"`{match['device']}` is not a device name that TensorFlow knows, such as `/GPU:0`"
    unloaded = "XLA_GPU:0" in devices and "GPU:0" not in devices
    hint = "XLA_GPU without GPU means that a card is there, but a CUDA library failed to load." if unloaded else ""
    return Finding(_headline(asked, devices), [hint])


def _advises(match: Match) -> Sequence[str]:
    asked, devices = device_in(match.fields.get("device", "")) or "", listed_devices(match)
    if asked.startswith("GPU") and devices and "GPU:0" not in devices:
        return [
            "Run `%gpudoctor` to see why TensorFlow has no GPU, or remove the `tf.device` to use the CPU.",
            CAUSE.remedies[2],
        ]
    return [CAUSE.remedies[0], CAUSE.remedies[2]]


def _is_absent(match: Match) -> bool:
    return bool(device_in(match["device"])) and not asked_device_exists(match)


def _is_listed_as_absent(match: Match) -> bool:
    return _is_absent(match) and bool(listed_devices(match))


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.stack import why_no_gpu  # explaining text needs none of the probes

    devices = tensorflow_devices() or listed_devices(match)
    if match.text.startswith("IndexError"):
        return _index_past_the_list(scene.code)
    asked = device_in(match.fields.get("device", ""))
    if asked is None or not devices:
        return None
    misspelt = "device spec:" in match.text
    if asked in devices and not misspelt:
        return RULED_OUT
    code, has_gpu = scene.code, "GPU:0" in devices
    sites = _naming_absent_devices(code, devices, match["device"] if misspelt else None)
    origin = code.origin(sites[0]) if sites else None
    broken = why_no_gpu(scene.machine, scene.budget) if asked.startswith("GPU") and not has_gpu else None
    moved = (
        [] if asked in devices else [f"runs on {'GPU:0' if has_gpu and asked[0] != 'C' else 'the CPU'}, not {asked}"]
    )
    renamed = code.fix("Use a device that exists", [_rename(code, site, devices) for site in sites], consequences=moved)
    reads_memory = code.failing_call(*_MEMORY_CALLS)  # placement has no bearing on that
    soft = None if misspelt or reads_memory else place_softly(code, "Let TensorFlow choose a device that exists", moved)
    return Finding(
        "" if misspelt else _headline(asked, devices),
        [
            f"`{sites[0].text}` is `{origin.text}`." if origin and origin != sites[0] else "",
            f"TensorFlow's devices: {listing(devices)}.",
            Evidence(broken.notes[0], "No GPU") if broken else "",
        ],
        [
            soft if calls_to_come(code, "Session", "InteractiveSession") else renamed,
            soft,
            broken.fix if broken else None,
        ],
        set_in=origin.location if origin else None,
        remedies=[*broken.remedies, CAUSE.remedies[0]] if broken and not misspelt else (),
        probed=bool(tensorflow_devices()),
    )


def _naming_absent_devices(code: Code, devices: list[str], misspelt: str | None) -> list[Site]:
    """The arguments that name a device, or a list of them, which does not exist."""
    running = {site.statement for site in code.stack}
    sites = []
    for call in calls_to_come(code, *_TAKE_A_DEVICE):
        site = call.argument(_TAKE_A_DEVICE[call.callee], 0)
        value = code.value(site)
        named = [
            text
            for text in (value if type(value) in (list, tuple) else [value])
            if type(text) is str and device_in(text)
        ]
        is_absent = any(device_in(text) not in devices or text == misspelt for text in named)
        if site and is_absent and (call.callee not in _MEMORY_CALLS or call.statement in running):
            sites.append(site)
    return sites


def _rename(code: Code, site: Site, devices: list[str]) -> Change | None:
    value, origin = code.value(site), code.origin(site)
    if (call := site.parent) and call.callee in _MEMORY_CALLS:
        if "GPU:0" in devices:
            return origin.replace("'GPU:0'")
        guard = f"if {code.spell('tensorflow.config.list_logical_devices')}('GPU'):\n    {call.text}"
        return call.replace(guard) if call.is_a_statement else None
    if type(value) is not str:
        present = [text for text in value if device_in(text) in devices]
        return origin.replace(repr(present) if present else "None")  # a strategy then takes all that there are
    if device_in(value) in devices or "cpu" in value.lower():
        return origin.replace(repr(f"/{device_in(value)}" if device_in(value) in devices else "/CPU:0"))
    return origin.replace(f"'/GPU:0' if {code.spell('tensorflow.config.list_logical_devices')}('GPU') else '/CPU:0'")


def _index_past_the_list(code: Code) -> Finding | None:
    for site in head_of(code.stack[0], ast.Subscript) if code.stack else ():
        assert isinstance(site.node, ast.Subscript)
        held, index = site.holder, site.at(site.node.slice)
        devices, number = code.value(held), code.value(index)
        is_devices = type(devices) is list and devices and is_a(devices[0], "PhysicalDevice", "LogicalDevice")
        if is_devices and type(number) is int and number >= len(devices):
            origin = code.origin(index)
            return Finding(
                f"`{site.text}` asks for device {number}, but `{held.text}` holds {len(devices)}, counted from 0",
                fixes=[code.fix("Use the first device", origin.replace("0"), consequences=["uses device 0"])],
                set_in=origin.location,
                probed=True,
            )
    return None


CAUSE = Cause(
    id="device.not-present",
    summary="The code names a device that does not exist",
    explanation="Devices count from 0, so `/gpu:1` is the second GPU. Only those that TensorFlow can see are counted.",
    check="Compare the name in `tf.device(…)` or the strategy with `tf.config.list_logical_devices()`.",
    remedies=[
        "Name a device that `tf.config.list_logical_devices()` lists, or leave the choice to TensorFlow.",
        "If no GPU is listed, run `%gpudoctor` to see why. Soft placement would only hide that, and run on the CPU.",
        "For a graph saved on another machine, pass `allow_soft_placement=True` or import with `clear_devices=True`.",
    ],
    signs=[
        Sign("explicitly assigned to {device} but available devices", STRONG, _says, advice=_advises),
        Sign("device specification {device} because no devices matching", STRONG, _says, advice=_advises),
        Sign(
            "Could not satisfy {explicit |}device specification {device}",
            STRONG,
            _says,
            _is_listed_as_absent,
            advice=_advises,
        ),
        Sign("Could not satisfy device specification {device}", LIKELY, _says, _is_absent, advice=_advises),
        Sign("{device} unknown device", STRONG, _says, lambda match: match["device"].startswith("/"), advice=_advises),
        Sign("Unknown device: {device}", STRONG, _says, _is_absent, generic=True, advice=_advises),
        Sign("No matching devices found for {device}", LIKELY, _says, _is_absent, advice=_advises),
        Sign("while parsing the device spec: {device}", STRONG, _says, advice=_advises),
        Sign(
            "Malformed device specification{:|} {device}",
            STRONG,
            "`{device}` is not a valid device name",
            advice=_advises,
        ),
        Sign("Make sure the device specification refers to a valid device", STRONG, advice=_advises),
        Sign("no devices matching that specification are registered", STRONG, advice=_advises),
        Sign(
            "The requested device appears to be a GPU, but CUDA is not enabled",
            LIKELY,
            advice="Run `gpudoctor check`, which says why TensorFlow has no GPU.",
        ),
        Sign(
            "visible_device_list listed an invalid {GPU|Device} id {index:int} but visible device count is {total:int}",
            STRONG,
            "`visible_device_list` names GPU {index}, but there are {total}, counted from 0",
            advice=_LIST_REAL_GPUS,
        ),
        Sign("we expect the following devices to be available", STRONG, "The model is split over more GPUs than exist"),
        Sign("IndexError: list index out of range", HUNCH),
        Sign(
            "Could not parse entry in visible_device_list",
            STRONG,
            "`visible_device_list` must be numbers and commas",
            advice=_LIST_REAL_GPUS,
        ),
    ],
    examine=_examine,
)
