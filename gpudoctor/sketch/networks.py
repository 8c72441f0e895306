"""Build models from Keras' own layers, with no weights, and leave no trace in Keras or in the user's objects."""

from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.probes import backends
from gpudoctor.probes.layers import all_layers, children, input_shapes
from gpudoctor.probes.library import is_subclass, keras_name, lineage
from gpudoctor.probes.saved_models import saved_input
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.patches import wrapped
from gpudoctor.sketch.values import UNKNOWN, OpaqueModel, Refusal, is_a_path, is_plain, parts_of

_SETTINGS = ("Initializer", "Regularizer", "Constraint", "Loss", "LearningRateSchedule", "DTypePolicy")
_CALLBACKS = ("CSVLogger", "EarlyStopping", "ModelCheckpoint", "ReduceLROnPlateau", "TerminateOnNaN")
# These call code that is not Keras' own, read files, or hold tables.
_CLOSED = ("Lambda", "TFSMLayer", "TextVectorization", "IndexLookup", "TorchModuleWrapper", "JaxLayer", "FeatureSpace")
_MERGING = "keras.src.layers.merging."
_BUILDERS = (_MERGING, "keras.src.layers.core.input_layer")
_READABLE = ("input", "input_shape", "inputs", "layers", "name", "output", "output_shape", "outputs", "shape", "units")
_COMPILED = ("compiled", "_is_compiled")  # in Keras 3 and Keras 2
_LAYERS_A_SECOND = 300  # made and joined


class _OutOfTime(Exception):
    """A large model must not take longer than the probes may."""


def is_keras_object(value: Any) -> bool:
    return is_a(value, "Layer", "KerasTensor")


def is_symbolic(value: Any) -> bool:
    return any(is_a(part, "KerasTensor") for part in parts_of(value))


class Networks:
    """One serves all the sketches of a failure, so that a ready-made model is built once."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._made: dict[int, Any] = {}  # by id, all that the sketches own
        self._stand_ins: dict[int, tuple[Any, Any]] = {}  # by the id of a live object: it, and what stands for it
        self._ready_made: dict[str, Any] = {}
        self._layers_left = budget.left * _LAYERS_A_SECOND  # a larger model would use up the time, and show nothing
        # Keras 2 cannot build without weights, and Keras 3 would be the one to start the devices.
        self.can_build = keras_name("StatelessScope") is not None and backends.active().has_started()

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Keras numbers its names, and keeps its seeds and scopes, in one object, which gets copies meanwhile."""
        if not self.can_build:
            yield
            return
        state = vars(sys.modules["keras.src.backend.common.global_state"].GLOBAL_STATE_TRACKER)
        before = dict(state)
        state.update({name: copy.copy(held) for name, held in before.items() if isinstance(held, dict | list | int)})
        state.pop("global_seed_generator", None)
        try:
            with wrapped(keras_name("layers.Layer"), "symbolic_call", self._in_time):
                # Entered and never left: on leaving, a scope may give its variables their values.
                keras_name("StatelessScope")(initialize_variables=False).__enter__()
                yield
        finally:
            state.clear()
            state.update(before)

    def owns(self, value: Any) -> bool:
        return id(value) in self._made

    def call(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        """Make or apply a layer or the like. Raises `Refusal` where Keras would raise."""
        home = str(function.__module__) if is_a(function, "function", "type") else ""
        is_applied = is_a(function, "Layer") or home.startswith(("keras.src.ops.", _MERGING))
        if not self.can_build or (is_applied and not is_symbolic([arguments, options])):
            return UNKNOWN
        if home.startswith("keras.src.applications.") and function.__name__[0].isupper():
            return self._ready_made_model(function, arguments, options)
        if is_a(function, "Layer"):
            function = self._own(function)
        elif not (is_applied or home.startswith(_BUILDERS) or _is_made_freely(function)):
            return UNKNOWN
        self._layers_left -= is_subclass(function, "Layer")
        return self.apply(function, arguments, options) if self._layers_left >= 0 else UNKNOWN

    def apply(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        arguments, options = self._own(arguments), self._own(options)
        if any(part is UNKNOWN for part in parts_of([function, arguments, options])):
            return UNKNOWN
        try:
            return self._keep(function(*arguments, **options))
        except (TypeError, ValueError) as error:
            if "stateless scope" in str(error).lower():  # it needs a real variable, as an optimizer does
                return UNKNOWN
            raise Refusal(error) from None
        except Exception:  # the time has run out, or a stand-in lacks something
            return UNKNOWN

    def attribute_of(self, holder: Any, name: str) -> Any:
        if is_a(holder, "KerasTensor") and name not in dir(holder):
            message = f"'KerasTensor' object has no attribute {name!r}"
            raise Refusal(AttributeError(message, name=name, obj=holder))
        found: Any = attribute(holder, name, UNKNOWN) if name in _READABLE else UNKNOWN
        return list(found) if is_a(found, "list") else found

    def compiled(self, model: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        """The model, or a twin of a live one, with the loss. Keras' own `compile` would make variables."""
        if any(package_of(kind) != "keras" for kind in _definers(model, "compile")[:1]):
            return UNKNOWN
        loss = bound_arguments(model, "compile", arguments, options).get("loss")
        twin = model if self.owns(model) else object.__new__(type(model))
        vars(twin).update({**vars(model), "loss": loss, "optimizer": None, "jit_compile": False})
        vars(twin).update({flag: True for flag in _COMPILED if flag in vars(model)})
        return twin

    def built_for(self, model: Any, shape: tuple[int | None, ...] | None) -> Any:
        """A `Sequential` without an `Input` is built by its first batch. A live one stays as it is, and gets a twin."""
        is_waiting = self.can_build and type(model) is keras_name("Sequential") and not model.built
        if not is_waiting or not shape or len(shape) < 2:
            return model
        twin = model if self.owns(model) else self.apply(type(model), [children(model)], {})
        if twin is UNKNOWN:
            return model
        vars(twin).update(loss=attribute(model, "loss"), compiled=attribute(model, "compiled"))
        self.apply(twin.build, [(None, *shape[1:])], {})
        return twin

    def loaded(self, path: Any, lacks_compile: bool) -> Any:
        """What `load_model` would give. Nothing in the file is run."""
        declared = saved_input(Path(path)) if self.can_build and is_a_path(path) else None
        if declared is None or not declared[1].startswith(("float", "int", "uint")):
            return UNKNOWN
        inputs = keras_name("Input")(declared[0], dtype=declared[1])
        outputs = self._opaque(lambda _: (None, None), "saved_layers")(inputs)
        return OpaqueModel(self._keep(keras_name("Model")(inputs, outputs)), lacks_compile)

    def _ready_made_model(self, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
        """Without its weights, which would be a download."""
        if len(arguments) > 1:
            return UNKNOWN
        options = {**options, "weights": None}
        if not is_plain([arguments, options]):
            return self.apply(function, arguments, options)
        key = repr((function.__name__, arguments, options))
        if key not in self._ready_made:
            self._ready_made[key] = self.apply(function, arguments, options)
        return self._ready_made[key]

    def _own(self, value: Any) -> Any:
        """Keras records each use on the layers and tensors involved, so the user's get stand-ins."""
        if type(value) in (list, tuple):
            return type(value)(map(self._own, value))
        if type(value) is dict:
            return {key: self._own(held) for key, held in value.items()}
        if self.owns(value) or is_plain(value):
            return value
        if is_keras_object(value):
            if id(value) not in self._stand_ins:
                stand_in_for = self._stand_in_for_tensor if is_a(value, "KerasTensor") else self._stand_in_for_layer
                self._stand_ins[id(value)] = value, self._keep(stand_in_for(value))
            return self._stand_ins[id(value)][1]
        home = package_of(value if is_a(value, "function") else type(value))
        is_harmless = is_a(value, "function") or is_a(value, *_SETTINGS)
        return value if is_harmless and home in ("keras", "tensorflow") else UNKNOWN

    def _stand_in_for_tensor(self, live: Any) -> Any:
        """A new `Input`, or a tensor of the same shape that comes from the stand-ins for its inputs."""
        sources = _sources_of(live)
        if sources and sources[0] is live:
            return keras_name("Input")(batch_shape=live.shape, dtype=live.dtype, name=live._keras_history[0].name)
        maker, use = live._keras_history[:2]
        name = maker.name if len(maker._inbound_nodes) == 1 else f"{maker.name}_use_{use}"
        opaque = self._opaque(lambda _: live.shape, name) if sources else None
        return opaque(self._own(sources)) if opaque else UNKNOWN

    def _stand_in_for_layer(self, live: Any) -> Any:
        """A new layer with the same settings. A model becomes one layer with its output shape."""
        kinds = map(type, [live, *all_layers(live)])
        if any(package_of(kind) != "keras" or _is_closed(kind) for kind in kinds):
            return UNKNOWN
        if not is_a(live, "Model"):
            config = live.get_config()
            return type(live).from_config(config) if is_plain(config) and not _names_the_users_code(config) else UNKNOWN
        if len(attribute(live, "outputs") or [0]) > 1 or len(input_shapes(live)) > 1:
            return UNKNOWN
        opaque = self._opaque(live.compute_output_shape, live.name)
        opaque.input_spec = attribute(live, "input_spec")
        return opaque

    @cached_property
    def _opaque(self) -> Callable[[Callable[[Any], Any], str], Any]:
        class Opaque(keras_name("layers.Layer")):  # type: ignore[misc]
            """It has only an output shape."""

            def __init__(self, output_shape_for: Callable[[Any], Any], name: str) -> None:
                super().__init__(name=name)
                self.compute_output_shape = lambda inputs_shape: output_shape_for(inputs_shape)

            def call(self, inputs: Any, training: Any = None) -> Any:
                return inputs

        return Opaque

    def _keep(self, made: Any) -> Any:
        parts = list(parts_of(made))
        parts += [layer for part in parts if is_a(part, "Model") for layer in part.layers]
        for part in parts:
            self._made[id(part)] = part
            nodes = vars(part).get("_inbound_nodes", ()) if is_a(part, "Layer") else ()
            self._made.update((id(tensor), tensor) for node in nodes for tensor in node.output_tensors)
        return made

    def _in_time(self, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self._budget.spent:
            raise _OutOfTime
        return original(*arguments, **options)


def is_built_in_loss(loss: Any) -> bool:
    home = package_of(loss if is_a(loss, "function") else type(loss))
    return type(loss) is str or (home == "keras" and is_a(loss, "function", "Loss"))


def bound_arguments(model: Any, method: str, arguments: list[Any], options: dict[str, Any]) -> dict[str, Any]:
    """By their names. Raises `Refusal` if they do not fit the method."""
    try:
        bound = inspect.signature(attribute(type(model), method)).bind(model, *arguments, **options).arguments
    except TypeError as error:
        raise Refusal(TypeError(f"{type(model).__name__}.{method}() {error}")) from None
    return {name: value for name, value in bound.items() if name not in ("self", "kwargs")}


def _definers(value: Any, method: str) -> list[type]:
    return [kind for kind in type(value).__mro__ if method in vars(kind)]


def _is_made_freely(kind: Any) -> bool:
    is_wanted = is_subclass(kind, "Layer", "BaseOptimizer", *_SETTINGS, *_CALLBACKS) and not _is_closed(kind)
    return is_wanted and package_of(kind) == "keras"


def _is_closed(kind: type) -> bool:
    """On JAX, every layer has a base that is called `JaxLayer` too."""
    return any(base.__name__ in _CLOSED and ".backend." not in base.__module__ for base in lineage(kind))


def _names_the_users_code(config: Any) -> bool:
    """An activation or initializer of the user's is saved under its module's name."""
    return "__main__" in repr(config) or "'class_name': 'function'" in repr(config)


def _sources_of(tensor: Any) -> list[Any]:
    """The inputs that a tensor comes from. Keras' own search takes exponential time on skip connections."""
    sources, seen, waiting = [], set(), [tensor]
    while waiting:
        current = waiting.pop()
        history = attribute(current, "_keras_history")
        if id(current) in seen or not history:
            continue
        seen.add(id(current))
        if is_a(history[0], "InputLayer"):
            sources.append(current)
        else:
            waiting += history[0]._inbound_nodes[history[1]].input_tensors
    return [source for source in sources if shape_of(source)]
