"""Run a provocation, keep what really happened as a record, and replay a record without a GPU."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import fake_nvml

import gpudoctor
from gpudoctor.causes.weigh import rank
from gpudoctor.core.budget import Budget
from gpudoctor.diagnose import from_scene
from gpudoctor.parse import parse
from gpudoctor.scene.scene import Scene
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.system import machine, nvml
from gpudoctor.system.cuda_releases import version
from gpudoctor.system.stack import installed_versions

_NATIVE_LOG = "__import__('gpudoctor').notebook.doctor.GPUDoctor.active.read_log()[0]"
_NO_SUCH_PROCESS = 2**22 + 1  # above Linux's highest id
_REPLAYED = ("name", "memory_total", "memory_used", "compute_capability")


@contextmanager
def memory_holder(env):
    """Gives the process's id, and the bytes that it holds."""
    command = [sys.executable, str(Path(__file__).with_name("hold_memory.py"))]
    with subprocess.Popen(command, env={**os.environ, **env}, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            held = holder.stdout.readline()
            assert held, "the second process could not take the GPU's memory"
            yield holder.pid, int(held)
        finally:
            holder.kill()


def provoke(kernel, provocation, size, jit="auto"):
    """The record of one provocation, in a kernel that has run none of it."""
    kernel.run("%reload_ext gpudoctor", "%config GPUDoctor.short_traceback = False", f"BYTES, JIT = {size}, {jit!r}")
    for cell in provocation.cells:  # an early failure is worth a record too
        if not (result := kernel.execute(cell)).ok:
            break
    diagnosis = kernel.last()
    return {
        "version": 1,
        "case": provocation.id,
        "packages": installed_versions(),
        "cells": provocation.cells,
        "causes": provocation.causes,
        "from_text": provocation.from_text,
        "has_a_holder": provocation.has_a_holder,
        "error": result.traceback,
        "native_log": kernel.value(_NATIVE_LOG),
        "nvml": asdict(nvml.read(patience=10)),
        "kernel_pid": kernel.value("__import__('os').getpid()"),
        "cause": diagnosis and diagnosis.cause,
        "card": diagnosis and diagnosis.text,
    }


def save(record, folder):
    """Without the home folder's path or the GPUs' serial ids."""
    text = json.dumps(record, indent=1, ensure_ascii=False)
    for gpu in record["nvml"]["gpus"]:
        text = text.replace(gpu["uuid"], f"{gpu['uuid'][:4]}{gpu['index']}") if gpu["uuid"] else text
    if len(home := str(Path.home())) > 1:
        text = text.replace(json.dumps(home)[1:-1], "~")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{record['case']}.json"
    path.write_text(text + "\n", encoding="utf-8")
    return path


def assert_right(record):
    assert bool(record["error"]) == bool(record["from_text"]), record["error"] or "nothing was raised"
    assert record["cause"] in record["causes"], record["card"] or record["error"]


def replay(path):
    """Today's code must read the record's error, and its machine, rightly."""
    record = json.loads(path.read_text(encoding="utf-8"))
    text, recorded = f"{record['native_log']}\n{record['error']}", record["nvml"]
    major, minor = version(recorded["driver_cuda"]) or (0, 0)
    gpus = [_as_fake(gpu, record["kernel_pid"]) for gpu in recorded["gpus"]]
    with fake_nvml.installed(*gpus, driver=recorded["driver"], cuda=major * 1000 + minor * 10):
        again = json.loads(json.dumps(asdict(nvml.read(patience=10))))
        assert _figures(again) == _figures(recorded)
        if record["has_a_holder"]:
            diagnosis = _beside_the_machine(text, recorded["gpus"])
            assert diagnosis and diagnosis.cause in record["causes"], diagnosis
    if record["from_text"]:
        diagnosis = gpudoctor.explain(text)
        assert diagnosis and diagnosis.cause in record["from_text"], diagnosis


def _beside_the_machine(text, gpus):
    """The diagnosis in a kernel that uses the fullest GPU, whatever TensorFlow has found in this process."""
    fullest = max(range(len(gpus)), key=lambda index: gpus[index]["memory_used"] / gpus[index]["memory_total"])
    report = parse(text)
    with (
        mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=f"GPU-{fullest}c"),
        mock.patch.object(machine, "eager_context", dict),
    ):
        return from_scene(Scene(report, History([Cell(0, "")]), {}, Budget(10)), rank(report))


def _as_fake(gpu, kernel_pid):
    processes = {
        "self" if process["pid"] == kernel_pid else _NO_SUCH_PROCESS + number: process["memory"]
        for number, process in enumerate(gpu["processes"] or ())
    }
    return fake_nvml.gpu(gpu["name"], gpu["memory_total"], gpu["memory_used"], gpu["compute_capability"], processes)


def _figures(readings):
    return [[gpu[name] for name in _REPLAYED] for gpu in readings["gpus"]]
