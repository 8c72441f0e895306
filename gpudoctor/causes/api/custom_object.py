"""A saved model needs a custom layer, loss or Lambda."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.complaint import Complaint
from gpudoctor.causes.api.shared.loads import LOADERS, SHARES_MODULES, Load, shared_with_lambdas
from gpudoctor.causes.api.shared.modernise import all_proposals, fix_all
from gpudoctor.causes.api.shared.uses import LAMBDA_SHAPE, Uses
from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.outdated import USE_KERAS2
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import keras_name, public_names
from gpudoctor.probes.saved_models import named_objects

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_KINDS = "{layer|loss function|metric function|activation function|optimizer|initializer|regularizer|object}"
_LOST_IMPORTS = "Keras cannot run a Lambda to find its shape: a loaded one has lost its imports, such as `tf`"
_USUAL_MODULES = ("tf", "K", "np", "keras")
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
    if "module" in match:
        return _lost_import(scene, match["module"])
    name = _name(match) if "name" in match else ""
    uses = Uses(scene, Complaint("member", "", name) if name else None)
    loads = (Load(uses, call) for call in reversed(uses.calls_so_far(*LOADERS)))
    load = next((load for load in loads if load.has_failed or load.missing), None)
    if load is None:
        return RULED_OUT if name else None
    if name and name not in load.objects:
        if name in public_names(keras_name("layers")) and name != "Lambda":
            return RULED_OUT
        if not load.layers or name in named_objects(load.layers):  # a loss or a metric could be left out
            headline = f"{_file_of(load)} uses `{name}`, which this notebook does not define"
            return Finding(headline, set_in=load.call.location, probed=bool(load.layers))
    return _loaded_with_its_needs(uses, load, name)


def _file_of(load: Load) -> str:
    return f"`{load.paths[0]}`" if load.paths else "The saved model"


def _loaded_with_its_needs(uses: Uses, load: Load, name: str) -> Finding:
    """`name` is the object that the error asks for, if it names one."""
    proposals = all_proposals(uses)
    is_repaired = any(proposal.site == load.call for proposal in proposals)
    variable = load.objects.get(name)
    definition = uses.code.binding(variable) if variable else None
    return Finding(
        f"{_file_of(load)} uses `{name}`, but `{load.call.callee}` was not given it" if name else "",
        [f"`{variable}` is defined in {definition.location}." if definition else ""],
        [fix_all(uses, "Load it with what it needs", proposals) if is_repaired else None],
        set_in=load.call.location,
        settles=is_repaired,
        probed=bool(load.objects or load.layers),
    )


def _lost_import(scene: Scene, module: str) -> Finding | None:
    if not is_a(scene.namespace.get(module), "module"):
        return None
    modules = [alias for alias in _USUAL_MODULES if is_a(scene.namespace.get(alias), "module")]
    fix = scene.code.fix(
        f"Let the loaded Lambda see `{module}`", shared_with_lambdas(modules), consequences=[SHARES_MODULES]
    )
    return Finding(fixes=[fix])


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
        Sign("Could not interpret {loss|metric} identifier: {name}", HUNCH),  # an H5 file's, at the first `evaluate`
        Sign("string indices must be integers", HUNCH),  # an H5 file's own loss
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
            LAMBDA_SHAPE,
            LIKELY,
            _LOST_IMPORTS,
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
            STRONG,
            _NO_CONFIG,
            advice=_ADD_CONFIG,
            gives_way=True,
        ),
        Sign(
            "Cannot serialize …{implement the get_config|implement get_config}", STRONG, _NO_CONFIG, advice=_ADD_CONFIG
        ),
        Sign("Learning rate schedule …must override get_config", STRONG, _NO_CONFIG, advice=_ADD_CONFIG),
        Sign("because the class is missing a from_config", STRONG, _NO_CONFIG, advice=_ADD_CONFIG),
        Sign(
            "pass safe_mode=False to {the loading function|from_config}",
            STRONG,
            _LAMBDA,
            advice=_UNSAFE,
            gives_way=True,
        ),
        Sign(
            "__init__() {missing|got an unexpected keyword}",
            STRONG,
            _NO_CONFIG,
            _rebuilds_a_custom_class,
            advice=_ADD_CONFIG,
            gives_way=True,
        ),
    ],
    examine=_examine,
)
