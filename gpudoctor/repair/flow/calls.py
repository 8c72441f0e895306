"""What a call into a library does to its arguments, and what it gives back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from gpudoctor.repair.flow import library, loops
from gpudoctor.repair.flow.call import Call
from gpudoctor.repair.flow.draws import note_draws, splits_alike
from gpudoctor.repair.flow.live import names_used_by
from gpudoctor.repair.flow.outside import OPENERS, READS, effects_among, note_effect
from gpudoctor.repair.flow.state import State
from gpudoctor.repair.flow.values import NOTHING, Kind, Store, Value, any_of, join, whole, words_of

_TRAINERS = re.compile(r"\.(?:optimizers|callbacks)\.|Optimizer$")
_KERAS_DATA = re.compile(r"\.(?:datasets|preprocessing\.sequence)\.|to_categorical|pad_sequences|img_to_array|load_img")
_KERAS_OBJECTS = re.compile(r"Tokenizer|ImageDataGenerator|GradientTape|Session|Writer|Checkpoint$|Table|Options")


class LibraryCalls:
    """`invoke` reads the user's functions in a value as if they were called with some arguments."""

    def __init__(self, state: State, invoke: Callable[[set[Store], Value | None], Value]) -> None:
        self._state, self._invoke = state, invoke

    def read(self, call: Call) -> Value:
        """Note what the call does, and give its result."""
        effect = note_effect(self._state, call)
        note_draws(self._state, call)
        self._note_outputs(call)
        package = call.package
        if effect and call.name not in OPENERS:
            self._use(call.operands)
            return join([Value(words=words_of(call.arguments)), whole(self._state.make("object", call.node))])
        if call.receiver is not None:
            return self._method(call, call.receiver)
        if package in library.NETWORKS:
            return self._network_function(call)
        if package in library.STATELESS:
            self._use(call.arguments, calls_functions=True)
            is_a_list = call.name in ("listdir", "findall", "split", "scandir", "walk")
            return self._holder("container", call, ()) if is_a_list else Value(words=words_of(call.arguments))
        if library.LOADERS.fullmatch(call.path):
            self._use(call.arguments)
            return self._holder("fixed", call, call.arguments)
        if package in library.COMPUTING or library.TENSOR_FUNCTIONS.fullmatch(call.path):
            return self._computing_function(call, package)
        if package in library.COLLECTING and call.name not in ("exec", "eval", "globals", "vars"):
            return self._collecting_function(call)
        if kind := loops.kind_made_by(call.path):
            self._use(call.arguments)
            return self._holder(kind, call, map(_without_data, call.arguments))
        if loops.only_computes(call.path):
            return self._data(call, self._use(call.arguments, calls_functions=True))
        return self._unknown(call)

    def use_up(self, value: Value) -> None:
        """Go through it, as a loop does."""
        self._use([value])

    # Functions

    def _computing_function(self, call: Call, package: str) -> Value:
        results = self._use(call.arguments, calls_functions=True)
        if call.name in library.CHANGES_FIRST_ARGUMENT and package != "sklearn" and call.positional:
            self._state.mutate(call.positional[0])
            self._state.footprint.shuffles_in_place |= call.name == "shuffle"
        if call.name in library.GENERATORS:
            generator = self._state.make("random", call.node)
            generator.is_seeded = bool(call.arguments) and call.literal("seed", 0) is not None
            return whole(generator)
        if call.name[:1].isupper() and package in ("sklearn", "scipy", "nltk"):
            estimator = self._holder("object", call, call.arguments)
            next(iter(estimator.stores)).is_seeded = splits_alike(call)
            return estimator
        return self._data(call, results, "object" if package in ("pickle", "joblib") else "data")

    def _collecting_function(self, call: Call) -> Value:
        state = self._state
        results = self._use(call.arguments, calls_functions=True)
        if call.path.startswith("builtins.") and call.name in library.SCALAR_BUILTINS:
            return Value(words=words_of(call.arguments) if call.name == "str" else frozenset())
        if call.name in ("setattr", "delattr") and call.positional:
            state.mutate(call.positional[0])
            state.put(call.positional[0], None, call.positional[-1])
            return NOTHING
        if call.name == "deepcopy":
            kinds = (store.kind for value in call.arguments for store in value.stores)
            return whole(state.make(next(kinds, "container"), call.node))
        parts = [results, *(state.part_of(value, None) for value in call.positional)]
        if call.name in ("next", "min", "max", "getattr", "reduce"):
            return join([*parts, *call.positional[1:]])
        return self._collection(call, parts)

    def _collection(self, call: Call, parts: list[Value]) -> Value:
        """The container, iterator or wrapper that a function such as `list`, `zip` or `partial` makes."""
        is_lazy = call.name in library.ITERATING_BUILTINS or call.name == "open"
        used_up: list[Value] = []
        if is_lazy or call.path.startswith(("itertools.", "csv.")):
            collection = self._holder("iterator", call, parts)
            used_up = [value for value in call.positional if value.has("iterator")]
        elif call.path.startswith(("functools.", "copy.")):
            collection = self._holder("object", call, [*parts, *call.positional])
        else:
            collection = self._holder("container", call, parts)
        (store,) = collection.stores
        store.hold("<source>", join(used_up))
        for keyword, value in call.keywords.items():
            store.hold(keyword, value)
        return collection

    def _network_function(self, call: Call) -> Value:
        self._use(call.arguments)
        if _KERAS_DATA.search(call.path):
            return self._new_data(call)
        if _TRAINERS.search(call.path):
            kind: Kind = "trainer"
        elif _KERAS_OBJECTS.search(call.name):
            kind = "object"
        elif call.name in ("load_model", "clone_model", "model_from_json", "Variable"):
            kind = "network"
        else:
            is_keras = "keras" in call.path and ".losses." not in call.path
            kind = "network" if is_keras and call.name[:1].isupper() else "fixed"
        return self._holder(kind, call, [] if call.name == "clone_model" else map(_without_data, call.arguments))

    def _unknown(self, call: Call) -> Value:
        state = self._state
        results = self._use(call.operands, calls_functions=True)
        names = names_used_by(call.path) if call.path else set()
        effects = effects_among(names)
        for effect in effects:
            state.cause(effect, accumulates=effect != "trains")
        reachable = {store for value in call.operands for store in value.reachable()}
        networks = any_of(reachable).only("network", "trainer")
        if (networks.stores and names & library.TRAINING_METHODS) or "trains" in effects:
            state.cause("trains")
            state.mutate(networks, "weights", "train")
        else:
            # Whether it has trained a model is seen on the model. Building that again would lose the training.
            state.mutate(networks, "weights", "build")
            state.mutate(any_of(reachable - networks.stores))
        state.footprint.is_opaque |= not state.is_deferred
        made = state.make("object", call.node, call.path)
        return join([whole(made), results, *(Value(value.stores) for value in call.operands if value.stores)])

    # Methods

    def _method(self, call: Call, receiver: Value) -> Value:
        state, name = self._state, call.name
        if role := loops.role_of(call, receiver):
            return self._loop_method(call, receiver, role)
        if self._trains(call, receiver):
            return self._training(call, receiver)
        if name in library.SETTERS and receiver.has("network", "object", "trainer"):
            return self._setter(call, receiver)
        if name in library.WEIGHT_READERS and receiver.has("network"):
            return self._weight_reader(call, receiver)
        if name == "build" and receiver.has("network", "trainer"):
            self._use(call.arguments)
            state.mutate(receiver, "built", "build")
            return NOTHING
        if call.literal("inplace") or self._changes(call, receiver):
            return self._changing(call, receiver)
        is_foreign = any(store.kind in ("object", "iterator") for store in receiver.stores)
        if is_foreign and not library.PURE_METHODS.fullmatch(name) and name not in library.COPYING:
            return self._unknown(call)
        return self._pure_method(call, receiver)

    def _setter(self, call: Call, receiver: Value) -> Value:
        self._use(call.arguments)
        self._state.mutate(receiver, library.SETTERS[call.name], "set")
        if call.name == "compile":
            self._state.put(receiver, "optimizer", join(map(_without_data, call.arguments)), replacing=True)
        return receiver if call.name == "fit" else self._new_data(call)

    def _weight_reader(self, call: Call, receiver: Value) -> Value:
        self._use(call.arguments)
        self._use_weights(receiver, "compile" if call.name.startswith(("evaluate", "test")) else "weights")
        return self._new_data(call)

    def _changes(self, call: Call, receiver: Value) -> bool:
        if receiver.has("network", "trainer"):
            return not library.PURE_METHODS.fullmatch(call.name)
        if re.fullmatch(r"[a-z]\w*[a-z\d]_", call.name):  # as PyTorch names those that work in place
            return True
        is_data = all(store.kind in ("data", "fixed", "random") for store in receiver.stores)
        may_return_a_copy = is_data and not call.is_statement and call.name not in library.TAKING_METHODS
        return call.name in library.CHANGING_METHODS and not may_return_a_copy

    def _loop_method(self, call: Call, receiver: Value, role: loops.Role) -> Value:
        state = self._state
        if role == "steps":
            state.footprint.fits |= not state.is_deferred  # starting over would repeat its finished epochs
            return self._training(call, receiver)
        self._use(call.arguments)
        if role == "reads":
            self._use_weights(receiver, "weights")
            return self._new_data(call)
        if role == "loads":
            state.mutate(receiver, "weights", "set")
        elif role == "arranges":
            state.mutate(receiver, "built", "build")
        return receiver if role == "arranges" else Value(receiver.stores)

    def _pure_method(self, call: Call, receiver: Value) -> Value:
        state, name = self._state, call.name
        results = self._use(call.operands, calls_functions=not receiver.has("fixed"))
        if receiver.has("random"):
            if name == "shuffle" and call.positional:
                state.mutate(call.positional[0])
                state.footprint.shuffles_in_place = True
            return self._new_data(call)
        if receiver.has("fixed") and not receiver.has("data", "container"):
            return self._pipeline_method(call)
        if name == "split" and receiver.has("object"):
            return self._holder("iterator", call, [whole(state.make("data", call.node, part="rows"))])
        if receiver.has("container") and name in ("copy", "items", "keys", "values", "get"):
            parts = state.part_of(receiver, None)
            return join([parts, *call.positional[1:]]) if name == "get" else self._holder("container", call, [parts])
        if receiver.has("network", "trainer"):
            return any_of(receiver.reachable()) if name == "get_layer" else self._holder("data", call, ())
        if name.startswith("flow"):
            return self._holder("fixed", call, call.operands)
        if not receiver.stores:  # a string, a path or a number
            return Value(self._new_data(call).stores, words=words_of(call.operands))
        return self._data(call, results)

    def _pipeline_method(self, call: Call) -> Value:
        """That of a pipeline or a tensor."""
        if call.name == "numpy":
            return self._holder("data", call, ())
        kind: Kind = "iterator" if call.name == "as_numpy_iterator" else "fixed"
        return self._holder(kind, call, map(_without_data, call.operands))

    def _changing(self, call: Call, receiver: Value) -> Value:
        state = self._state
        self._use(call.operands)
        state.mutate(receiver)
        added = call.arguments
        if call.name in ("extend", "update"):
            added = [*(state.part_of(value, None) for value in call.positional), *call.keywords.values()]
        state.put(receiver, None, _without_data(join(added)) if receiver.has("network") else join(added))
        return join([state.part_of(receiver, None), self._new_data(call)])

    def _trains(self, call: Call, receiver: Value) -> bool:
        if call.name == "apply":
            return receiver.has("trainer")
        is_measuring = any(library.MEASURING.search(store.path) for store in receiver.stores)
        return call.name in library.TRAINING_METHODS and not is_measuring

    def _training(self, call: Call, receiver: Value) -> Value:
        state = self._state
        was_training, state.is_training = state.is_training, True
        self._use(call.operands)
        state.is_training = was_training
        if state.is_deferred:
            return NOTHING
        state.cause("trains")
        state.footprint.files_written |= {call.keywords.get("callbacks", NOTHING).words} - {frozenset()}
        state.footprint.fits |= call.name.startswith("fit")
        reachable = {store for value in call.operands for store in value.reachable()}
        trained = {store for store in reachable if store.kind in ("network", "trainer")} | receiver.stores
        state.mutate(any_of(trained), "weights", "train")
        return NOTHING if receiver.has("network", "trainer") else receiver

    def call_object(self, call: Call, called: Value) -> Value:
        """`layer(x)`, `loss(y, p)` or a wrapped function."""
        state = self._state
        state.footprint.traces |= {store for store in called.stores if store.path == "tensorflow.function"}
        if loops.takes_gradients(called):
            state.cause("trains")
            state.footprint.fits |= not state.is_deferred
        if called.has("network"):
            self._use(call.arguments)
            self._use_weights(called, "weights", is_symbolic=_is_symbolic(call))
            state.mutate(called, "built", "build")
            return self._holder("fixed", call, [called, *map(_without_data, call.arguments)])
        if all(store.kind == "fixed" or store.path.startswith("functools.") for store in called.stores):
            self._use([called, *call.arguments])
            argument = join([*call.arguments, state.part_of(called, None)])
            results = self._invoke({store for store in called.reachable() if store.body}, argument)
            return join([results, self._holder("fixed", call, map(_without_data, call.arguments))])
        return self._unknown(Call(call.node, call.name, "", called, call.positional, call.keywords))

    # Arguments and results

    def _use(self, values: list[Value], calls_functions: bool = False) -> Value:
        """Read them, and the user's code in them. The result is that of the functions that the library calls now."""
        state = self._state
        reachable = {store for value in values for store in state.inspect(value)}
        iterators = frozenset(store for store in reachable if store.kind == "iterator")
        state.mutate(Value(iterators))
        direct = {store for value in values for store in value.stores if store.body and calls_functions}
        self._invoke({store for store in reachable if store.body} - direct, None)
        if not direct:
            return NOTHING
        return self._invoke(direct, join(state.part_of(value, None) for value in values if not value.has("fixed")))

    def _use_weights(self, network: Value, key: str, is_symbolic: bool = False) -> None:
        state, reachable = self._state, network.reachable()
        parts = {store for store in reachable if store.kind != "trainer"}
        state.footprint.inspects |= {(store, each) for store in parts for each in (key, "weights", "fitted")}
        self._invoke({store for store in reachable if store.body}, None)
        if not (is_symbolic or state.is_deferred):
            state.footprint.uses_weights |= {store for store in parts if store.kind == "network"}

    def _new_data(self, call: Call) -> Value:
        """A result that shares nothing with the call's operands."""
        return whole(self._state.make("data", call.node))

    def _holder(self, kind: Kind, call: Call, held: Iterable[Value]) -> Value:
        store = self._state.make(kind, call.node, call.path)
        store.hold(None, join(held))
        return whole(store, words_of(call.arguments))

    def _data(self, call: Call, results: Value, kind: Kind = "data") -> Value:
        """A result that may be a view of the call's operands, unless the call is known to copy."""
        made = whole(self._state.make(kind, call.node))
        is_a_reader = READS.fullmatch(call.name) or ".random." in call.path
        if (call.name in library.COPYING and call.literal("copy", default=True) is True) or is_a_reader:
            return Value(made.stores, words=words_of(call.arguments) if is_a_reader else frozenset(), is_whole=True)
        viewed = {store for value in [*call.operands, results] for store in value.reachable() if store.kind == "data"}
        return Value(made.stores | viewed) if viewed else made

    def _note_outputs(self, call: Call) -> None:
        if output := call.keywords.get("out") or call.keywords.get("dst"):
            self._state.mutate(output)
        if call.name == "nan_to_num" and call.literal("copy", 1, True) is not True and call.positional:
            self._state.mutate(call.positional[0])


def _without_data(value: Value) -> Value:
    """TensorFlow copies the arrays that it is given, and the plain lists that they stand in."""
    kept: set[Store] = set()
    for store in value.stores:
        inner = any_of([store]).reachable() if _is_plain(store) else {store}
        kept |= {each for each in inner if not _is_plain(each)}
    return any_of(kept)


def _is_symbolic(call: Call) -> bool:
    """Whether a layer is called on what comes from an `Input`."""
    return any(store.path.endswith(".Input") for store in join(call.arguments).reachable())


def _is_plain(store: Store) -> bool:
    return store.kind == "data" or (store.kind == "container" and not (store.made_from or store.bases))
