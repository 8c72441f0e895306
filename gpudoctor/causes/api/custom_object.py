"""A saved model needs a custom layer, loss or Lambda."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.outdated import USE_KERAS2
from gpudoctor.core.objects import LIBRARIES, is_a, package_of
from gpudoctor.core.wording import names
from gpudoctor.probes.library import is_library_object, keras_name, public_names
from gpudoctor.probes.saved_models import functions_in, lambda_may_use, named_objects, saved_config
from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_KINDS = "{layer|loss function|metric function|activation function|optimizer|initializer|regularizer|object}"
_LAMBDA_SHAPE = "Keras cannot run a Lambda to find its shape: a loaded one has lost its imports, such as `tf`"
_LOADERS = ("load_model", "model_from_json")
_UNLISTED = ("mean_squared_error", "mean_absolute_error", "mean_absolute_percentage_error", "kl_divergence")
_USUAL_MODULES = ("tf", "K", "np", "keras")
_BUILT_IN = "makes the lambda's modules visible to all code in this kernel"
_NO_CONFIG = "A custom object cannot be saved and loaded without a `get_config` that matches its `__init__`"
_LAMBDA = "The saved model holds a Python lambda, which Keras loads only with `safe_mode=False`"
_PASS_KWARGS = "Add `**kwargs` to the `__init__` of `{layer}`, and pass them on with `super().__init__(**kwargs)`."
_ADD_CONFIG = (
    "Give the class a `get_config` that returns `super().get_config()` with each argument of its `__init__` added."
)
_UNSAFE = "If you trust the file, pass `safe_mode=False` to `load_model`. That runs the Python code stored in it."
_PASS_IT = (
    "Define or import the class or function that the message names, and pass it to `load_model` in `custom_objects`."
)


def _name(match: Match) -> str:
    return match["name"].strip(".:)").rpartition(">")[2]


def _says(match: Match) -> str:
    return f"The saved model uses `{_name(match)}`, whose code is not in the file"


def _advises(match: Match) -> list[str]:
    name = _name(match)
    passed = f"Define or import `{name}`, and pass `custom_objects={{{name!r}: {name}}}` to `load_model`."
    if name == "KerasLayer":
        return [f'{USE_KERAS2} Then load with `custom_objects={{"KerasLayer": hub.KerasLayer}}`.']
    may_be_for_training = not re.search("layer|activation|initializer|cell", match.text, re.I)
    return [passed, "If it is a loss or a metric and you only predict, pass `compile=False`." * may_be_for_training]


def _shows_a_load(match: Match) -> bool:
    return bool(re.search(r"load_?model|from_json|\.load\(|clone_model|deserializing class", match.report.text))


def _is_loading(match: Match) -> bool:
    """Keras 2 says the same of a misspelt name in `compile`, which a traceback would show."""
    return _shows_a_load(match) or not re.search(r"\.(?:compile|fit)\(|activation ?=", match.report.text)


def _is_named_by_keras(match: Match) -> bool:
    is_distinctive = bool(re.match(r"Unknown (?:layer|\w+ function|\w+: \w+>)", match.text))
    return _is_loading(match) and (
        is_distinctive or match.report.from_tensorflow or "custom_object" in match.report.text
    )


def _rebuilds_a_custom_class(match: Match) -> bool:
    """Keras' own layers lack no argument in a saved config, and all take `name` and `trainable`."""
    is_custom = match.report.has("__init__() missing", "keyword argument {name|trainable|dtype|reduction}")
    return is_custom and match.report.from_tensorflow and match.report.ran_through("from_config")


def _is_in_a_lambda(match: Match) -> bool:
    report = match.report
    is_loading = report.from_tensorflow and report.ran_through("deserialize", "from_config")
    return is_loading or (report.layer or "").lower().startswith("lambda")


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    code, load = scene.code, scene.code.failing_call(*_LOADERS)
    if "module" in match:
        return _lost_import(scene, match["module"])
    if load is None:
        return RULED_OUT if "name" in match else None
    opened = (str(it) for it in scene.locals_named("filepath") if type(it) is str)
    path = path_in(code.value(load.argument("filepath", 0))) or next(opened, None)
    layers, training = saved_config(Path(path)) if path and load.callee == "load_model" else (None, None)
    name, saved = _name(match) if "name" in match else "", f"`{path}`" if path else "The saved model"
    wanted = dict.fromkeys(filter(str.isidentifier, [name, *named_objects([layers, training])]))
    own = {it: found for it in wanted if (found := _variable_for(scene, it) or _factory_call(code, it))}
    if name not in own and name in public_names(keras_name("layers")) and name != "Lambda":
        return RULED_OUT
    if name and name not in own and (layers is None or name in named_objects(layers)):
        return Finding(
            f"{saved} uses `{name}`, which this notebook does not define",
            set_in=load.location,
            probed=layers is not None,
        )
    changes = [*_passed(load, own), *(it for variable in own.values() for it in _taking_kwargs(scene, variable))]
    consequences = []
    if "__lambda__" in wanted or "Requested the" in match.text:
        modules = [it for it, value in scene.namespace.items() if is_a(value, "module") and lambda_may_use(layers, it)]
        changes += [load.set_argument("safe_mode", "False"), *_shared_with_lambdas(modules)]
        consequences.append("runs the Python code stored in the file, so use it only on a file that you trust")
        consequences += [_BUILT_IN] if modules else []
    built_in = {*public_names(keras_name("losses")), *public_names(keras_name("metrics")), *_UNLISTED}
    if lost := sorted({name, *functions_in(training)} - {"", *own, *built_in}):
        changes.append(load.set_argument("compile", "False", 2))
        consequences.append(f"leaves out {names(lost)}, so `fit` and `evaluate` need a new `compile`")
    definition = code.binding(own[name]) if name in own else None
    return Finding(
        f"{saved} uses `{name}`, but `{load.callee}` was not given it" if name else "",
        [f"`{own[name]}` is defined in {definition.location}." if definition else ""],
        [code.fix("Load it with what it needs", changes, consequences=consequences)],
        set_in=load.location,
        settles=bool(changes),
        probed=bool(own) or layers is not None,
    )


def _lost_import(scene: Scene, module: str) -> Finding | None:
    if not is_a(scene.namespace.get(module), "module"):
        return None
    modules = [it for it in _USUAL_MODULES if is_a(scene.namespace.get(it), "module")]
    fix = scene.code.fix(
        f"Let the loaded Lambda see `{module}`", _shared_with_lambdas(modules), consequences=[_BUILT_IN]
    )
    return Finding(fixes=[fix])


def _shared_with_lambdas(modules: list[str]) -> list[Change]:
    lines = "".join(f"\nbuiltins.{it} = {it}" for it in modules)
    return [Insert(f"import builtins  # a loaded lambda sees no other names{lines}", first=True)] if modules else []


def _factory_call(code: Code, name: str) -> str | None:
    """`focal(2.0)` for the function that `focal` defines and returns, if the notebook calls it in one way only."""
    history = code.history
    outer = (it.node for it in history.mentioning(f"def {name}(") if f" def {name}(" in it.text)
    factory = next((it.name for it in outer if isinstance(it, ast.FunctionDef)), None)
    calls = code.calls_anywhere(factory) if factory else []
    written = {it.text for it in calls if not it.function or not it.walk(ast.Name)[1:]}
    return written.pop() if len(written) == 1 else None


def _variable_for(scene: Scene, name: str) -> str | None:
    """The variable that holds the user's class or function of this name."""
    for variable, value in sorted(scene.namespace.items(), key=lambda item: item[0] != name):
        if is_a(value, "type", "function") and not variable.startswith("_"):
            is_class = is_a(value, "type")
            own_name = type.__getattribute__(value, "__name__") if is_class else value.__name__
            if (
                name in (variable, own_name)
                and package_of(value) not in LIBRARIES
                and (not is_class or is_library_object(value))
            ):
                return variable
    return None


def _passed(load: Site, objects: dict[str, str]) -> list[Change]:
    given = load.argument("custom_objects", 1)
    entries = [f"{name!r}: {variable}" for name, variable in objects.items()]
    if given and isinstance(given.node, ast.Dict):
        keys = [getattr(key, "value", None) for key in given.node.keys]
        entries = [entry for entry, name in zip(entries, objects, strict=True) if name not in keys]
        text = f"{{{', '.join([*entries, given.text[1:]])}"
    else:
        text = f"{{{', '.join([*entries, *([f'**{given.operand}'] if given else [])])}}}"
    return [load.set_argument("custom_objects", text, 1)] if entries else []


def _taking_kwargs(scene: Scene, name: str) -> list[Change]:
    """Keras passes `name`, `dtype` and the like to a class that it loads."""
    owner = scene.code.binding(name)
    for init in owner.walk(ast.FunctionDef) if owner and isinstance(owner.node, ast.ClassDef) else ():
        assert isinstance(init.node, ast.FunctionDef)
        arguments, parents = init.node.args, init.calls("__init__")
        if init.node.name == "__init__" and not arguments.kwarg and len(parents) == 1:
            last = arguments.defaults[-1] if arguments.defaults else arguments.args[-1]
            end = init.statement.cell.span(last)[1]  # type: ignore[arg-type]
            if not parents[0].text.endswith("()") or arguments.kwonlyargs or arguments.vararg:
                return []
            passed_on = parents[0].replace(parents[0].text[:-1] + "**kwargs)")
            return [Replace(init.statement, end, end, ", **kwargs", init.location), passed_on]
    return []


CAUSE = Cause(
    id="api.custom-object",
    summary="The saved model needs a custom layer, loss or function",
    explanation="A model's file holds the names of custom objects, not their code, so `load_model` must be given them.",
    check="Find the `class` or `def` of that name in the notebook that saved the model.",
    remedies=[
        "Define or import it, and pass `custom_objects={'Name': Name}` to `load_model`.",
        "If it is a loss or a metric and you only predict, pass `compile=False`.",
        "Give a custom layer `**kwargs` and `get_config`. Pass `safe_mode=False` only for a file that you trust.",
    ],
    signs=[
        Sign(f"Unknown {_KINDS}{{:|,}}{{:|}} {{name}}", STRONG, _says, _is_named_by_keras, advice=_advises),
        Sign("Unknown activation function {name} cannot be deserialized", STRONG, _says, _is_loading, advice=_advises),
        Sign("Could not locate {class|function|method} {name} Make sure custom", STRONG, _says, advice=_advises),
        Sign("Unknown activation function …class_name: function, config: {name},", STRONG, _says, advice=_advises),
        Sign("Could not locate {class|function} {name}", STRONG, _says, generic=True, advice=_advises),
        Sign(
            "Could not interpret {activation function|loss|metric} identifier: {name}",
            STRONG,
            _says,
            _shows_a_load,
            advice=_advises,
        ),
        Sign("Could not deserialize {class|function} {name} because", LIKELY, _says, advice=_advises),
        Sign("Unable to restore {custom object|a layer of class}", STRONG, advice=_PASS_IT),
        Sign("{passed to the custom_objects|using a keras.utils.custom_object_scope}", STRONG, advice=_PASS_IT),
        Sign("register_keras_serializable", LIKELY, advice=_PASS_IT),
        Sign("Requested the deserialization of a", STRONG, _LAMBDA, advice=_UNSAFE),
        Sign(
            "must override get_config",
            STRONG,
            "A custom layer cannot be saved without a `get_config`",
            advice=_ADD_CONFIG,
        ),
        Sign(
            "must override the get_config() method",
            STRONG,
            "A custom layer cannot be saved without a `get_config`",
            advice=_ADD_CONFIG,
        ),
        Sign(
            "{layer}.__init__() got an unexpected keyword argument {trainable|name|dtype|reduction}",
            STRONG,
            "Keras passes `name`, `dtype` and the like when it loads `{layer}`, whose `__init__` takes no `**kwargs`",
            _shows_a_load,
            advice=_PASS_KWARGS,
        ),
        Sign("Error when deserializing class {name} using config", POSSIBLE),
        Sign("could not be deserialized properly", POSSIBLE),
        Sign(
            "could not automatically infer the shape of the Lambda",
            LIKELY,
            _LAMBDA_SHAPE,
            advice=(
                f"If Keras 2 saved the file, load it there. {USE_KERAS2}",
                (
                    "In your own code, pass `output_shape=` to the `Lambda`, or use a `Layer` subclass. Then build the "
                    "model in code, and call `load_weights` on the file."
                ),
            ),
        ),
        Sign(
            "name {module=tf|K|np|keras} is not defined",
            STRONG,
            "A loaded Lambda has lost `{module}`",
            _is_in_a_lambda,
            advice=(
                "Before loading, run `import builtins` and `builtins.{module} = {module}`. Or build the model in code "
                "and call `load_weights`."
            ),
        ),
        Sign(
            "bad marshal data",
            STRONG,
            "The model's Lambda was saved by another version of Python",
            generic=True,
            advice=(
                "Build the model in code and call `load_weights` on the file, or load it in the Python release that "
                "saved it."
            ),
        ),
        Sign(
            "Exception: Invalid {objective|metric|layer|activation function}: {name}",
            STRONG,
            _says,
            _is_loading,
            advice=_advises,
        ),
        Sign(
            "Unknown {constraint|decay|learning rate schedule|RNN cell}: {name}",
            STRONG,
            _says,
            _is_named_by_keras,
            advice=_advises,
        ),
        Sign(
            "{Unable to revive model from config|was created by passing non-serializable argument}",
            STRONG,
            _NO_CONFIG,
            advice=_ADD_CONFIG,
        ),
        Sign(
            "{Layers with arguments in __init__ must|in __init__ and therefore must}",
            STRONG - 1,
            _NO_CONFIG,
            advice=_ADD_CONFIG,
        ),
        Sign(
            "Cannot serialize …{implement the get_config|implement get_config}", STRONG, _NO_CONFIG, advice=_ADD_CONFIG
        ),
        Sign("Learning rate schedule …must override get_config", STRONG, _NO_CONFIG, advice=_ADD_CONFIG),
        Sign("because the class is missing a from_config", STRONG, _NO_CONFIG, advice=_ADD_CONFIG),
        Sign("pass safe_mode=False to {the loading function|from_config}", STRONG - 1, _LAMBDA, advice=_UNSAFE),
        Sign(
            "__init__() {missing|got an unexpected keyword}",
            LIKELY + 5,
            _NO_CONFIG,
            _rebuilds_a_custom_class,
            advice=_ADD_CONFIG,
        ),
    ],
    examine=_examine,
)
