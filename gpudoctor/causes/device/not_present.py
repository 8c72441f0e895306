"""The code names a device that does not exist."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import HUNCH, LIKELY, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.device.shared.placement import (
    asked_device_exists,
    device_in,
    listed_devices,
    place_softly,
    sessions_in,
)
from gpudoctor.core.diagnosis import Evidence, Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, listing
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.remaining import calls_to_come
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.system.machine import tensorflow_devices

if TYPE_CHECKING:
    from gpudoctor.core.checkup import Link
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
    if match.text.startswith("IndexError"):
        return _index_past_the_list(scene.code)
    asked = device_in(match.fields.get("device", ""))
    devices = tensorflow_devices() or listed_devices(match)
    if asked is None or not devices:
        return None
    misspelt = match["device"] if "device spec:" in match.text else None
    if asked in devices and not misspelt:
        return RULED_OUT
    return _absent_device(scene, asked, devices, misspelt)


def _absent_device(scene: Scene, asked: str, devices: list[str], misspelt: str | None) -> Finding:
    sites = _naming_absent_devices(scene.code, devices, misspelt)
    origin = scene.code.origin(sites[0]) if sites else None
    evidence: list[str | Evidence] = [
        f"`{sites[0].text}` is `{origin.text}`." if origin and origin != sites[0] else "",
        f"TensorFlow's devices: {listing(devices)}.",
    ]
    broken = _why_not_listed(scene, asked, devices)
    fixes = _elsewhere(scene.code, sites, asked, devices, is_misspelt=bool(misspelt))
    if broken:
        evidence.append(Evidence(broken.notes[0], "No GPU"))
        fixes.append(broken.fix)
    return Finding(
        "" if misspelt else _headline(asked, devices),
        evidence,
        fixes,
        set_in=origin.location if origin else None,
        remedies=[*broken.remedies, CAUSE.remedies[0]] if broken and not misspelt else (),
        probed=bool(tensorflow_devices()),
    )


def _why_not_listed(scene: Scene, asked: str, devices: list[str]) -> Link | None:
    """The check-up's broken link, if a GPU is asked for and TensorFlow has none."""
    from gpudoctor.system.stack import why_no_gpu  # explaining text needs none of the probes

    return why_no_gpu(scene.machine, scene.budget) if asked.startswith("GPU") and "GPU:0" not in devices else None


def _elsewhere(code: Code, sites: list[Site], asked: str, devices: list[str], is_misspelt: bool) -> list[Fix | None]:
    """The fixes that run the code on a device that exists: by naming one, or by soft placement."""
    instead = "GPU:0" if "GPU:0" in devices and not asked.startswith("CPU") else "the CPU"
    moved = [] if asked in devices else [f"runs on {instead}, not {asked}"]
    renamed = code.fix("Use a device that exists", [_rename(code, site, devices) for site in sites], consequences=moved)
    placement_cannot_help = is_misspelt or code.failing_call(*_MEMORY_CALLS)
    soft = None if placement_cannot_help else place_softly(code, "Let TensorFlow choose a device that exists", moved)
    return [soft] if sessions_in(code) else [renamed, soft]


def _naming_absent_devices(code: Code, devices: list[str], misspelt: str | None) -> list[Site]:
    """The arguments that name a device, or a list of them, which does not exist."""
    running = {site.statement for site in code.stack}
    sites = []
    for call in calls_to_come(code, *_TAKE_A_DEVICE):
        site = call.argument(_TAKE_A_DEVICE[call.callee], 0)
        is_absent = any(device_in(name) not in devices or name == misspelt for name in _device_names(code.value(site)))
        if site and is_absent and (call.callee not in _MEMORY_CALLS or call.statement in running):
            sites.append(site)
    return sites


def _device_names(value: Any) -> list[str]:
    items = value if type(value) in (list, tuple) else [value]
    return [item for item in items if type(item) is str and device_in(item)]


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
    if device_in(value) in devices:
        return origin.replace(repr(f"/{device_in(value)}"))
    if "cpu" in value.lower():
        return origin.replace("'/CPU:0'")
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
