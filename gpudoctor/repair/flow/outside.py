"""What a call does beyond the kernel's variables: files, commands and downloads."""

from __future__ import annotations

import re

from gpudoctor.repair.flow.call import Call
from gpudoctor.repair.flow.library import TRAINING_METHODS, names
from gpudoctor.repair.flow.state import State
from gpudoctor.repair.flow.values import Effect, words_of

READS = re.compile(
    r"read_\w+|load\w*|open|imread|\w*glob|listdir|iterdir|walk|list_files|\w+_from_directory|\w+Dataset"
)
_WRITES = re.compile(
    r"save\w*|to_(?:csv|parquet|pickle|json|excel|feather|hdf|sql)|TFRecordWriter|write\w*|im(?:write|save)|dump|export"
    r"|tofile|extractall|unpack_archive|make_archive|copy(?:2|file|tree)|touch|create_dataset"
)
_REMOVES = names("commit executemany executescript rmdir rmtree truncate unlink")
_MOVES = names("chdir copy move remove removedirs rename renames replace")
_DOWNLOADS = re.compile(r"get_file|urlretrieve|urlopen|\w*download\w*")
_COMMANDS = names("Popen check_call check_output getoutput popen run_cell_magic run_line_magic system")
OPENERS = names("open File GFile ZipFile")
_ONLY_READS = re.compile(r"\s*(?:select|pragma|with)\b", re.I)


def note_effect(state: State, call: Call) -> Effect | None:
    effect, accumulates = _effect_of(call)
    paths = {value.words for value in call.operands if value.words}
    if effect and not state.is_deferred:
        state.cause(effect, accumulates)
        state.footprint.files_written |= paths
    elif not effect and READS.fullmatch(call.name):
        state.footprint.files_read |= paths
    return effect


def effects_among(used: set[str]) -> set[Effect]:
    """Those of code of which only the names and the quoted strings are known."""
    modules: list[str] = [module for module in ("os", "shutil", "subprocess", "requests") if module in used] or [""]
    found = {_by_name(name, f"{module}.{name}")[0] for name in used for module in modules}
    if used & TRAINING_METHODS and used & {"'epochs'", "compile", "GradientTape"}:
        found.add("trains")
    if "open" in used and used & {"'w'", "'a'", "'wb'", "'ab'"}:
        found.add("writes files")
    return set(filter(None, found))


def _effect_of(call: Call) -> tuple[Effect | None, bool]:
    """The effect, and whether having it twice differs from having it once."""
    name, is_method = call.name, call.receiver is not None
    if name in OPENERS and call.package != "PIL":
        return _effect_of_opening(call)
    if name in ("rename", "replace") and is_method:
        return ("writes files", True) if _moves_a_file(call) else (None, False)
    if name == "execute" and is_method:
        return (None, False) if _ONLY_READS.match(str(call.literal("sql", 0))) else ("writes files", True)
    if name.startswith("read_") and {"http:", "https:"} & words_of(call.arguments):
        return "downloads", False
    only_prints = call.package in ("sys", "tqdm") or (name.startswith("to_") and not call.arguments)
    effect, accumulates = (None, False) if only_prints else _by_name(name, call.path)
    appends = call.literal("mode") == "a" or bool(call.literal("if_exists"))
    return effect, accumulates or appends


def _effect_of_opening(call: Call) -> tuple[Effect | None, bool]:
    mode = call.literal("mode", 1 if call.receiver is None else 0, "r")
    writes = mode is ... or bool(set(str(mode)) & set("wax+"))
    return ("writes files", "a" in str(mode)) if writes else (None, False)


def _moves_a_file(call: Call) -> bool:
    """Whether a `rename` or `replace` is a path's. A string's takes two arguments, and a table's a mapping."""
    takes_a_path = len(call.positional) == 1 and not call.keywords and not call.positional[0].has("container", "fixed")
    return takes_a_path and (call.is_statement or not call.operands[0].stores)


def _by_name(name: str, path: str) -> tuple[Effect | None, bool]:
    package = path.partition(".")[0]
    if (name in _COMMANDS and package != "platform") or package == "subprocess":
        return "runs a command", True
    if package in ("requests", "wget", "gdown") or _DOWNLOADS.fullmatch(name):
        return "downloads", False
    if name in _REMOVES or (name in _MOVES and path.startswith(("os.", "shutil.", "tensorflow.io.gfile."))):
        return "writes files", True
    if _WRITES.fullmatch(name):
        return "writes files", False
    return "asks for input" if path in ("builtins.input", "getpass.getpass") else None, False
