"""What a statement does beyond the kernel's variables, and so must not do again unasked."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Literal

from gpudoctor.core.objects import is_a
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import base_name, callee_of

Effect = Literal["trains", "writes files", "downloads", "runs a command"]

_TRAINS = re.compile(r"train|fit_generator|train_on_batch|apply_gradients|minimize")
_WRITES = re.compile(
    r"save\w*|to_(?:csv|parquet|pickle|json|excel|feather|hdf|sql)|TFRecordWriter|write\w*|imwrite|imsave|dump|export|tofile"
    r"|extractall|unpack_archive|rmtree|rmdir|unlink|truncate|copy(?:2|file|tree)"
)
_FILE_MODULES = frozenset({"os", "shutil"})
_DOWNLOADS = re.compile(r"get_file|urlretrieve|urlopen|\w*download\w*")
_COMMANDS = frozenset({"system", "check_call", "check_output", "Popen"})
_RANDOM = re.compile(r"rand|rng|shuffle|_split|sample|permutation|choice")


def effect_of(statement: Statement, history: History, namespace: Mapping[str, object]) -> Effect | None:
    if statement.is_definition:
        return None
    calls = _calls_made(statement, history)
    if any(_trains(call, namespace) for call in calls):
        return "trains"
    if any(_writes(call) for call in calls):
        return "writes files"
    if any(_downloads(call) for call in calls):
        return "downloads"
    commands = any(callee_of(call) in _COMMANDS or base_name(call.func) == "subprocess" for call in calls)
    magics = any(it.runs_magic for it in [statement, *history.reach(statement).definitions])
    return "runs a command" if commands or magics else None


def writes_files(statement: Statement, history: History) -> bool:
    return any(_writes(call) for call in _calls_made(statement, history))


def is_random(statement: Statement, history: History) -> bool:
    return any(_RANDOM.search(ast.unparse(call.func)) for call in _calls_made(statement, history))


def _calls_made(statement: Statement, history: History) -> list[ast.Call]:
    """Of a class's methods, only those that are called count: making a model does not run its `train_step`."""
    calls = [*statement.usage.calls, *statement.usage.deferred_calls]
    methods: list[ast.FunctionDef] = []
    for definition in history.reach(statement).definitions:
        if isinstance(definition.node, ast.ClassDef):
            methods += [it for it in definition.node.body if isinstance(it, ast.FunctionDef)]
        else:
            calls += definition.usage.deferred_calls
    while called := [it for it in methods if it.name == "__init__" or it.name in map(callee_of, calls)]:
        methods = [it for it in methods if it not in called]
        calls += [node for method in called for node in ast.walk(method) if isinstance(node, ast.Call)]
    return calls


def _trains(call: ast.Call, namespace: Mapping[str, object]) -> bool:
    callee, receiver = callee_of(call), base_name(call.func) or ""
    if callee not in ("fit", "apply"):
        return bool(_TRAINS.fullmatch(callee))
    if receiver in namespace:  # scalers fit too, and DataFrames apply
        return is_a(namespace[receiver], "Model", "Optimizer")
    return any(it.arg == "epochs" for it in call.keywords) or bool(re.search("model|net|opt", receiver.lower()))


def _writes(call: ast.Call) -> bool:
    callee = callee_of(call)
    if callee in ("open", "File", "GFile"):
        modes = [*call.args[1:2], *(it.value for it in call.keywords if it.arg == "mode")]
        return any(set(str(getattr(mode, "value", "w"))) & set("wax+") for mode in modes)
    moves = callee in ("remove", "rename", "replace", "move", "copy") and base_name(call.func) in _FILE_MODULES
    return moves or bool(_WRITES.fullmatch(callee))


def _downloads(call: ast.Call) -> bool:
    addresses = (it.value for it in call.args if isinstance(it, ast.Constant) and isinstance(it.value, str))
    fetches = any(it.startswith(("http://", "https://")) for it in addresses) and callee_of(call).startswith("read_")
    return fetches or base_name(call.func) == "requests" or bool(_DOWNLOADS.fullmatch(callee_of(call)))
