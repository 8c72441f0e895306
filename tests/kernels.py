"""Drive a real kernel from a test."""

import ast
import json
import os
import re
import textwrap
from dataclasses import dataclass, field
from subprocess import DEVNULL
from types import SimpleNamespace

from jupyter_client.manager import start_new_kernel

# TensorFlow's GPU allocator, on the CPU and with a limit: real out-of-memory errors without a GPU.
LIMITED_MEMORY = {
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
    "TF_CPU_BFC_MEM_LIMIT_IN_MB": "200",
}
IMPORTS = """
import numpy as np
import tensorflow as tf
from tensorflow import keras
layers = keras.layers
rng = np.random.default_rng(0)
"""
KERAS_MODULES = ("backend", "callbacks", "layers", "losses", "metrics", "models", "optimizers", "utils")
IMPORT_ALL = """
import importlib, pkgutil, gpudoctor
for module in pkgutil.walk_packages(gpudoctor.__path__, "gpudoctor."):
    if module.name != "gpudoctor.__main__":
        importlib.import_module(module.name)
"""
# What Keras 3 decides by itself when it sees a GPU. `_xla.close()` ends it.
AS_ON_A_GPU = """
def _as_on_a_gpu(stack):
    from unittest import mock
    from keras.src.trainers import trainer
    kind = getattr(trainer, "Trainer", None) or trainer.BaseTrainer
    stack.enter_context(mock.patch.object(kind, "_resolve_auto_jit_compile", trainer.model_supports_jit))
    return stack
_xla = _as_on_a_gpu(__import__("contextlib").ExitStack())
"""
LAST = "(lambda d: d and {**d.to_dict(), 'text': str(d)})(__import__('gpudoctor').last())"


@dataclass
class Result:
    reply: dict
    messages: list = field(default_factory=list)

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    def outputs(self, *kinds):
        return [message["content"] for message in self.messages if message["msg_type"] in kinds]

    def stream(self, name="stdout"):
        return "".join(output["text"] for output in self.outputs("stream") if output["name"] == name)

    @property
    def traceback(self):
        lines = [line for output in self.outputs("error") for line in output["traceback"]]
        return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(lines))

    def shown(self, mime_type="text/plain"):
        """Each display output of this type, as it stands after its last update."""
        latest = {}
        for number, output in enumerate(self.outputs("display_data", "update_display_data")):
            latest[output.get("transient", {}).get("display_id", number)] = output["data"]
        return [data[mime_type] for data in latest.values() if mime_type in data]


class Kernel:
    def __init__(self, folder, env=None):
        self.folder = folder
        self.uses_xla = False
        self.cards = []  # the text of each one that a test has asked for
        self.manager, self.client = start_new_kernel(
            kernel_name="python3",
            cwd=str(folder),
            env={**os.environ, **(env or {})},
            stdout=DEVNULL,
            stderr=DEVNULL,
            startup_timeout=180,
        )

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def restart(self, now=True):
        self.manager.restart_kernel(now=now)
        self.client.stop_channels()
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def execute(self, code, cell_id=None, **options):
        """Run a cell that may fail."""
        messages = []
        self.client.session.metadata = {"cellId": cell_id} if cell_id else {}
        reply = self.client.execute_interactive(
            textwrap.dedent(code).strip("\n"),
            timeout=300,
            output_hook=messages.append,
            allow_stdin=False,
            stop_on_error=False,
            **options,
        )
        return Result(reply["content"], messages)

    def run(self, *cells):
        """Run cells that must succeed."""
        for cell in cells:
            result = self.execute(cell)
            assert result.ok and not result.traceback, f"{cell}\n{result.traceback or result.reply.get('evalue')}"
        return result

    def value(self, expression):
        """The value of an expression, through JSON, without adding to the history."""
        code = f"__import__('json').dumps({expression}, default=lambda v: __import__('numpy').asarray(v).tolist())"
        answer = self.execute("", silent=True, user_expressions={"it": code}).reply["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return json.loads(ast.literal_eval(answer["data"]["text/plain"]))

    def last(self):
        """`gpudoctor.last()`, with its plain-text card as `.text`."""
        found = json.loads(json.dumps(self.value(LAST)), object_hook=lambda fields: SimpleNamespace(**fields))
        self.cards += [found.text, *(fix.code for fix in found.fixes if fix.edits)] if found else []
        return found

    def diagnose(self, *cells):
        """Run cells of which the last one fails, and return its diagnosis."""
        if cells[:-1]:
            self.run(*cells[:-1])
        result = self.execute(cells[-1])
        assert result.traceback or self.uses_xla, "the last cell did not fail"  # XLA silences some faults
        return self.last()

    def apply(self, diagnosis, number=1):
        """Run a fix, which must succeed."""
        assert len(diagnosis.fixes) >= number, diagnosis.text
        assert diagnosis.fixes[number - 1].code, diagnosis.text
        return self.run(diagnosis.fixes[number - 1].code)


def kernel_to_share(folder, uses_xla=False):
    kernel = Kernel(folder, {"PYTHONHASHSEED": "0"})
    kernel.run(IMPORT_ALL)  # a module that was first imported while a test had mocked a name would keep the mock
    # Importing these replaces attributes of `tf`, and so would change how the fixes in later tests spell names.
    kernel.run(*(f"import tensorflow.keras.{name}" for name in KERAS_MODULES))
    kernel.run(IMPORTS, "tf.zeros(1)")  # until TensorFlow has started its devices, no fix is checked
    kernel.run("__import__('gc').freeze()")  # each reset collects garbage, and need not walk TensorFlow
    if uses_xla:
        kernel.run(AS_ON_A_GPU)
        kernel.uses_xla = True
    yield kernel
    kernel.close()
