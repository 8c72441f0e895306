"""Remember all that the kernel's variables hold, and find out which of them could not be put back."""

from __future__ import annotations

import builtins
import dis
import gc
import inspect
import io
import random
import sys
import types
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.parse.frames import Frame
from gpudoctor.probes import backends
from gpudoctor.probes.variables import is_variable
from gpudoctor.repair.guard import is_users_module
from gpudoctor.repair.transaction import CONTAINERS, Transaction

IMAGE_ORDER = "_flow_index"  # the generator inside Keras' image iterators, which gets a twin
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_HOLDERS = (tuple, frozenset, types.MethodType, partial, staticmethod, classmethod, property, types.MappingProxyType)
# Their objects hold none of the user's state, or are values that never change.
_PASSED_OVER = frozenset(
    {"gpudoctor", "IPython", "ipykernel", "traitlets", "zmq", "logging", "threading", "_thread", "queue", "_queue"}
    | {"pathlib", "re", "datetime", "decimal", "enum", "typing", "abc", "_abc", "weakref", "_weakrefset", "inspect"}
    | {"sqlite3", "tqdm", "google", "ml_dtypes", "numpy", "pandas", "pyarrow", "optree", "builtins", "_io", "functools"}
)
_ON_SHOW = frozenset({"matplotlib", "ipywidgets"})  # what is done to these reaches the screen
# The files and iterators that these hold are made anew by each `fit`.
_LEFT_BY_A_FIT = ("EpochIterator", "DataHandler", "CSVLogger", "TensorBoard")
_NATIVE_STATE = ("DenseHashTable", "SummaryWriter", "TFRecordWriter")


class Snapshot(Transaction):
    """A transaction over every object that can be reached, as a trial runs code that no plan has vouched for."""

    def __init__(self, namespace: dict[str, Any], roots: Iterable[Any]) -> None:
        super().__init__(namespace, ())
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        self._holders: dict[int, list[int]] = defaultdict(list)
        self._fragile: dict[int, str] = {}  # what each object is or holds that cannot be put back
        self._locked: list[Any] = []
        roots = list(roots)
        self._roots = set(map(id, roots))
        self._walk(roots)

    def instances(self, *class_names: str) -> list[Any]:
        """The objects of these library classes."""
        return [value for values in self._by_type.values() if is_a(values[0], *class_names) for value in values]

    def of_type(self, kind: type | None) -> list[Any]:
        return self._by_type.get(kind, []) if kind else []

    def fragile_part(self, value: Any) -> str | None:
        """Words for what the value is or holds that cannot be put back, if anything."""
        return self._fragile.get(id(value))

    def mark_fragile(self, value: Any, what: str) -> None:
        """Mark the value, and all that hold it, as not to be put back. `what` names it in a sentence."""
        waiting = [id(value)]
        while waiting:
            if (key := waiting.pop()) not in self._fragile:
                self._fragile[key] = what
                waiting += self._holders[key]

    def lock_arrays(self, stack: ExitStack) -> None:
        """Make the arrays that have no copy read-only until the stack closes. A base is unlocked before its views."""
        for array in sorted(self._locked, key=lambda array: not is_a(array.base, "ndarray")):
            stack.callback(array.setflags, write=True)
            array.setflags(write=False)

    def spare_shared_weights(self) -> None:
        """Where a step uses up a variable's tensor, the others that hold that tensor must keep it."""
        backend = backends.active()
        for variable in self.instances("Variable", "KerasVariable") if backend.consumes_weights else ():
            held = backend.stored(variable)
            if backend.is_tensor(held) and (id(held) in self._roots or len(self._holders[id(held)]) > 1):
                backend.unshare(variable)

    def roll_back(self) -> None:
        for name in self._namespace.keys() - self.before.keys():
            del self._namespace[name]
        self._namespace.update(self.before)
        self.keep_chance()
        failures = []
        for restore in reversed(self._restorers):
            try:
                restore()
            except Exception as failure:  # it must keep no other from running
                failures.append(failure)
        if failures:
            raise failures[0]

    def _walk(self, waiting: list[Any]) -> None:
        # Each module leads to these, and the interpreter cannot do without them while they are being refilled.
        fragile, reached = [], {id(vars(builtins)), id(sys.modules)}
        while waiting:
            value = waiting.pop()
            if id(value) in reached or value is self._namespace:
                continue
            reached.add(id(value))
            self._by_type[type(value)].append(value)
            try:
                inside = self._remember(value)
            except MemoryError:
                inside = "a value too large to copy"
            if isinstance(inside, str):
                fragile.append((value, inside))
                continue
            for part in inside:
                if type(part) not in _ATOMS:
                    self._holders[id(part)].append(id(value))
                    waiting.append(part)
        for value, what in fragile:
            self.mark_fragile(value, what)

    def _remember(self, value: Any) -> list[Any] | str:
        """Remember one object. The result is what it holds, or words for an object that cannot be put back."""
        for remember in (self._remember_builtin, self._remember_data, self._remember_random_state):
            if (inside := remember(value)) is not None:
                return inside
        if self._copy_native(value):
            return []
        return _fragile_kind(value) or self._remember_instance(value)

    def _remember_builtin(self, value: Any) -> list[Any] | None:
        """Remember one of Python's own objects. None for any other value."""
        kind = type(value)
        if kind in CONTAINERS:
            return self._copy_container(value)
        if issubclass(kind, type):
            return self._copy(value)
        if kind is types.FunctionType:
            return self._remember_function(value)
        if kind is types.CellType:
            return self._remember_slot(value, vars(kind)["cell_contents"])
        if kind is types.ModuleType:
            return [vars(value)] if is_users_module(value) else []
        if issubclass(kind, _HOLDERS):
            return gc.get_referents(value)
        if kind is types.GeneratorType and value.gi_code.co_name == IMAGE_ORDER:
            return []
        if kind is types.BuiltinMethodType:
            return [value.__self__]
        if kind is bytearray:
            self.also_undo(partial(value.__setitem__, slice(None), bytes(value)))
            return []
        return None

    def _remember_data(self, value: Any) -> list[Any] | None:
        """Remember an array or a table. None for any other value."""
        if is_a(value, "ndarray"):
            return self._remember_array(value)
        if is_a(value, "DataFrame", "Series"):
            self._copy(value)
            return [item for block in value._mgr.blocks if block.dtype == object for item in block.values.flat]
        return None

    def _remember_random_state(self, value: Any) -> list[Any] | None:
        """Remember one of NumPy's or Python's random generators. None for any other value."""
        if is_a(value, "Generator") and package_of(type(value)) == "numpy":
            return self._copy(value)
        if is_a(value, "RandomState"):
            self.also_undo(partial(value.set_state, value.get_state(legacy=False)))
            return []
        if type(value) is random.Random:
            self.also_undo(partial(value.setstate, value.getstate()))
            return []
        return None

    def _remember_array(self, array: Any) -> list[Any]:
        lies_in_a_file = is_a(array, "memmap") or is_a(array.base, "memmap")
        if array.flags.writeable and (lies_in_a_file or array.nbytes > self._room):
            self._locked.append(array)
        else:
            self._copy(array)
        return list(array.flat) if array.dtype.kind == "O" else []

    def _remember_function(self, function: types.FunctionType) -> list[Any]:
        cells = list(function.__closure__ or ())
        if not Frame(function.__code__.co_filename).is_users:
            # A library's decorator may hold a function of the user's.
            return [held for held in gc.get_referents(*cells) if callable(held) or is_a(held, "_GeneratorState")]
        self.also_undo(partial(setattr, function, "__code__", function.__code__))
        used = [function.__globals__.get(name) for name in _global_names(function.__code__)]
        return [*cells, *used, vars(function), function.__defaults__, function.__kwdefaults__]

    def _remember_instance(self, value: Any) -> list[Any] | str:
        """Remember an instance of the user's class or of a library's, some of which need a way of their own."""
        if is_a(value, "_DictWrapper", "_TupleWrapper"):  # proxies
            return gc.get_referents(value)
        if is_a(value, "Variable") and package_of(type(value)) == "tensorflow":
            self._copy_variable(value)
            return []
        if is_variable(value) and backends.active().consumes_weights:
            self._copy_variable(value)
        if is_a(value, "MutableHashTable"):  # a lookup layer counts its words in one
            self.also_undo(partial(_refill_table, value, *value.export()))
        if is_a(value, "_GeneratorState"):
            # Each pass makes a new generator, and an interrupted one is never read again.
            return [vars(value)["_generator"]]
        if is_a(value, *_LEFT_BY_A_FIT):
            self._copy_container(vars(value))
            return []
        return self._remember_attributes(value)

    def _remember_attributes(self, value: Any) -> list[Any] | str:
        """Remember an object's items, slots and `__dict__`. One that has none of these keeps its state natively."""
        kind = type(value)
        package = package_of(kind)
        is_container = issubclass(kind, CONTAINERS)
        is_stateless = package in _PASSED_OVER or any(backend.is_stateless(value) for backend in self._backends)
        if is_stateless and not is_container:
            return []
        inside = [kind, *(self._copy_container(value) if is_container else ())]
        slots = [slot for base in kind.__mro__ if "__slots__" in vars(base) for slot in vars(base).values()]
        for slot in slots:
            if type(slot) is types.MemberDescriptorType:
                inside += self._remember_slot(value, slot)
        with suppress(AttributeError, TypeError):
            return [*inside, object.__getattribute__(value, "__dict__")]
        return inside if is_container or slots else f"a `{package}.{kind.__name__}`"

    def _remember_slot(self, owner: Any, slot: Any) -> list[Any]:
        def empty() -> None:
            with suppress(AttributeError, ValueError):
                slot.__delete__(owner)

        try:
            held = slot.__get__(owner)
        except (AttributeError, ValueError):
            self.also_undo(empty)
            return []
        self.also_undo(partial(slot.__set__, owner, held))
        return [held]


def _refill_table(table: Any, keys: Any, values: Any) -> None:
    table.remove(table.export()[0])
    table.insert(keys, values)


def _fragile_kind(value: Any) -> str | None:
    """Words for a value that cannot be put back once it has been used, such as "an open file"."""
    kind = type(value)
    if kind is types.GeneratorType:
        return "a generator" if inspect.getgeneratorstate(value) != inspect.GEN_CLOSED else None
    if issubclass(kind, io.IOBase):
        is_output = value is sys.stdout or value is sys.stderr or package_of(kind) in ("ipykernel", "IPython")
        return None if is_output or attribute(value, "closed") is True else "an open file"
    is_native_iterator = type(inspect.getattr_static(kind, "__next__", None)) is types.WrapperDescriptorType
    is_reading = is_a(value, "IteratorBase", "NumpyIterator") or kind.__name__.endswith("DataLoaderIter")
    if is_reading or (is_native_iterator and package_of(kind) != "sqlite3"):
        return "an iterator"
    if package_of(kind) in {*_ON_SHOW, "socket", "ssl", "h5py"} or is_a(value, *_NATIVE_STATE):
        return f"a `{package_of(kind)}.{kind.__name__}`"
    return None


def _global_names(code: types.CodeType) -> Iterator[str]:
    """The global names that a function, or one inside it, reads."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if type(constant) is types.CodeType:
            yield from _global_names(constant)
