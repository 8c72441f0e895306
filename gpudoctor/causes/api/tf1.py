"""TensorFlow 1 code under TensorFlow 2."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.complaint import Complaint, complaint_signs
from gpudoctor.causes.api.shared.modernise import all_proposals, changes_made, culprit, fix_all, modernise, uses_of
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.shared.outdated import TF1_KEYWORDS, tf1_names
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.source.changes import Enclose, Insert, Rerun
from gpudoctor.source.cuts import without_call

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_GRAPH_CALLS = ("placeholder", "placeholder_with_default", "Session", "InteractiveSession", "get_variable")
_PLAIN_SIZES = "In TensorFlow 2 the sizes in a shape are plain numbers, without `.value`"
_OTHER_GRAPH = "The tensor belongs to another TensorFlow 1 graph or session"
_UNSET = "A variable is read in a TensorFlow 1 session that has not initialized it"
_DIMENSIONS = "In TensorFlow 1 the sizes in a shape are `Dimension` objects: take `int(…)` of them"
_SCOPE = "TensorFlow 1 shares variables by name: reset the graph before building it again, or set `reuse`"
_NEEDS_A_GRAPH = "This is TensorFlow 1 graph code, but TensorFlow 2 runs ops at once and builds no graph"
_REMOVED = {
    "contrib": "Port the code to `keras.layers` and `tf.data`. For `slim`, run `%pip install tf_slim` and import that.",
    "examples": "Load the data with `keras.datasets`, as in `keras.datasets.mnist.load_data()`.",
    "estimator": 'Run `%pip install "tensorflow<2.16"`, the last with Estimators (Python 3.11 or older), or use Keras.',
    "layers": "Use the layers in `keras.layers`, as in `keras.layers.Dense(units)(x)`.",
}
_RUN_AS_TF1 = (
    "Restart, and begin with `import tensorflow.compat.v1 as tf` and `tf.disable_eager_execution()`. "
    "Keras 3 and `.numpy()` do not work in that mode."
)
_INITIALISE = (
    "Run `sess.run(tf.compat.v1.global_variables_initializer())` once all the variables and the optimizer are made."
)
_ONE_GRAPH = (
    "Build or load the model and use it in one graph and one thread, with no `clear_session` or graph reset in between."
)
_RESET = (
    "Call `tf.compat.v1.reset_default_graph()` before building again, or open the scope with "
    "`reuse=tf.compat.v1.AUTO_REUSE`."
)


def _old_name(complaint: Complaint) -> str:
    return complaint.dotted.removeprefix("tensorflow.").removeprefix("compat.v1.")


def _says(complaint: Complaint) -> str:
    if complaint.kind == "keyword":
        return f"`{complaint.name}=` is from TensorFlow 1: TensorFlow 2 has `{TF1_KEYWORDS[complaint.name]}=`"
    if complaint.kind == "member":
        return f"`{complaint.name}` is from TensorFlow 1: in TensorFlow 2, a dataset is iterated directly"
    old = _old_name(complaint)
    if old.startswith(("contrib", "examples", "estimator")):
        return f"`tf.{old}` is from TensorFlow 1, and not even `tf.compat.v1` has it"
    if old == "layers":
        return "`tf.layers` is from TensorFlow 1: its layers are now in `keras.layers`"
    return f"`tf.{old}` is from TensorFlow 1: it is now `tf.{tf1_names().get(old) or 'compat.v1.' + old}`"


def _advises(complaint: Complaint) -> str:
    if complaint.name == "keep_prob":
        return "Pass `rate=1 - keep_prob`."
    if complaint.kind == "keyword":
        return f"Write `{TF1_KEYWORDS[complaint.name]}=` in place of `{complaint.name}=`."
    if complaint.kind == "member":
        return "Loop with `for batch in dataset`, and read shapes and dtypes from `dataset.element_spec`."
    old = _old_name(complaint)
    if new := tf1_names().get(old):
        return f"Write `tf.{new}` in place of `tf.{old}`."
    if old in (*_GRAPH_CALLS, "global_variables_initializer", "variable_scope", "reset_default_graph"):
        return _RUN_AS_TF1
    return _REMOVED.get(old.partition(".")[0], f"Write `tf.compat.v1.{old}` in place of `tf.{old}`.")


def _reads_a_dimension(match: Match) -> bool:
    return bool(re.search(r"shape(?:\(\))?\[-?\w+\]\.value\b", match.report.text))


def _needs_a_graph(uses: Uses, match: Match) -> bool:
    if uses.calls("eval", "run") and "graph" in match.text.lower():
        return True
    callees = {call.callee for call in uses.calls(*_GRAPH_CALLS, "run", "eval")}
    only_configures = uses.calls("ConfigProto") and callees <= {"Session", "InteractiveSession"}  # the GPU, for Keras
    return bool(uses.calls(*_GRAPH_CALLS)) and not only_configures


def _examine(scene: Scene, match: Match) -> Finding | None:
    uses = uses_of(scene, match)
    if not _needs_a_graph(uses, match):
        return modernise(uses, "Use TensorFlow 2's names", "`{old}` is from TensorFlow 1: it is now `{new}`")
    proposals = all_proposals(uses)
    if uses.complaint and not culprit(uses, proposals):
        return None
    if not uses.complaint and "eager" not in match.text.lower() and "is empty" not in match.text:
        return None
    fixes = [_in_a_graph(uses, proposals), _for_the_kernel(uses, proposals)]
    return Finding(
        evidence=[_NEEDS_A_GRAPH + ".", changes_made(proposals) if proposals else ""],
        fixes=fixes if uses.calls("run", "eval") else fixes[1:],  # later cells will add to the graph and run it
    )


def _in_a_graph(uses: Uses, proposals: list[Proposal]) -> Fix | None:
    resets = uses.calls("reset_default_graph", "disable_eager_execution", "disable_v2_behavior")
    kept = [proposal for proposal in proposals if proposal.site.parent not in resets]
    code, remade = uses.code, [rerun.statement for rerun in _remade(uses)]
    graph = code.new_name("graph")
    enclosed = [
        Enclose(statement, f"with {graph}.as_default():")
        for statement in [*remade, *code.unfinished]
        if not statement.is_import
    ]
    new_graph = Insert(f"{graph} = {code.spell('tensorflow.Graph')}()", first=True)
    return fix_all(uses, "Run it in a graph of its own", kept, map(without_call, resets), [new_graph, *enclosed])


def _for_the_kernel(uses: Uses, proposals: list[Proposal]) -> Fix | None:
    switch = Insert(f"{uses.code.spell('tensorflow.compat.v1.disable_eager_execution')}()", first=True)
    lasting = "turns eager execution off until a restart, which `.numpy()` and Keras 3 need"
    return fix_all(
        uses, "Switch this kernel to TensorFlow 1's graphs", proposals, [switch], _remade(uses), also=[lasting]
    )


def _remade(uses: Uses) -> list[Rerun]:
    """The tensors that were computed at once have to be made again, as nodes of the graph."""
    earlier = (
        statement for statement in uses.code.history.leading_to(uses.code.unfinished) if statement.status == "done"
    )
    held = ((statement, uses.scene.namespace.get(name)) for statement in earlier for name in statement.usage.binds)
    return [
        Rerun(statement) for statement, value in held if is_a(value, "Tensor", "Variable", "DatasetV2", "BaseSession")
    ]


CAUSE = Cause(
    id="api.tf1",
    summary="This code was written for TensorFlow 1",
    explanation="TensorFlow 2 moved many names, and runs ops at once, without sessions or placeholders.",
    check="See whether the name exists under `tf.compat.v1`.",
    remedies=[
        "Use the new name where there is one. `tf_upgrade_v2` rewrites a whole file or notebook.",
        "For sessions and placeholders, `import tensorflow.compat.v1 as tf` and call `tf.disable_eager_execution()`.",
        "`tf.contrib` is gone: use `keras.layers`, `tf.data` or the `tf_slim` package.",
    ],
    signs=[
        *complaint_signs("tf1", STRONG, _says, _advises),
        Sign("{is|are} not compatible with eager execution", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign("not {yet |}{supported|available} when eager execution is", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign("is {undefined|meaningless} when eager execution is enabled", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign("should be a function when eager execution is enabled", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign("When eager execution is enabled, var_list must specify", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign(
            "{int|NoneType} object has no attribute value",
            LIKELY,
            _PLAIN_SIZES,
            _reads_a_dimension,
            advice="Remove `.value`: `x.shape[i]` is the number itself.",
        ),
        Sign("The Session graph is empty", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign(
            "Attempting to capture an EagerTensor without building a function",
            LIKELY,
            _NEEDS_A_GRAPH,
            advice=_RUN_AS_TF1,
        ),
        Sign(
            "You must feed a value for placeholder",
            LIKELY,
            "A TensorFlow 1 placeholder was given no value",
            advice=(
                "Give the placeholder that the message names a value in `feed_dict`, in every `run` that depends on it."
            ),
        ),
        Sign(
            "Attempting to use uninitialized value",
            LIKELY,
            "A TensorFlow 1 variable is read before its initializer ran",
            advice=_INITIALISE,
        ),
        Sign(
            "{is not an element of this graph|must be from the same graph as}", LIKELY, _OTHER_GRAPH, advice=_ONE_GRAPH
        ),
        Sign(
            "{Cannot interpret feed_dict key as Tensor|graph is different from the session}",
            LIKELY,
            _OTHER_GRAPH,
            advice=_ONE_GRAPH,
            gives_way=True,
        ),
        Sign(
            "{already exists, disallowed|was not created with tf.get_variable|Trying to share variable}",
            LIKELY,
            _SCOPE,
            advice=_RESET,
        ),
        Sign(
            "No default session is registered",
            LIKELY,
            "`eval` and `run` need a TensorFlow 1 session",
            advice="Pass `session=sess`, or make the call inside `with sess.as_default():`.",
        ),
        Sign(
            "Graph is finalized and cannot be modified",
            LIKELY,
            "An op is added to a finished TensorFlow 1 graph",
            advice="Make all the ops before the session or the training loop starts.",
        ),
        Sign("{get_session|set_session} is not available when", STRONG, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign(
            "{eval|tf.placeholder()|tf.gradients} is not {supported|compatible} {when|with} eager",
            STRONG,
            _NEEDS_A_GRAPH,
            advice=_RUN_AS_TF1,
        ),
        Sign(
            "{Exporting/importing meta graphs|Input pipelines based on Queues} {is|are} not",
            STRONG,
            _NEEDS_A_GRAPH,
            advice=_RUN_AS_TF1,
        ),
        Sign("is not supported {during|with} eager execution", LIKELY, _NEEDS_A_GRAPH, advice=_RUN_AS_TF1),
        Sign(
            "Calling Model.{method} in graph mode is not supported",
            STRONG,
            "The model is used in a TensorFlow 1 graph",
            advice="Remove `disable_eager_execution()` and any `Graph` or `Session` around the model, and restart.",
        ),
        Sign(
            "enable_eager_execution must be called at program",
            PROOF,
            "Only TensorFlow 1 needs `enable_eager_execution`",
            advice="Remove the call to `enable_eager_execution`.",
        ),
        Sign(
            "Could not find variable …This could mean that the variable has been deleted",
            LIKELY,
            _UNSET,
            advice=_INITIALISE,
        ),
        Sign("Error while reading resource variable", LIKELY, _UNSET, advice=_INITIALISE),
        Sign("_thread._local object has no attribute value", LIKELY, _OTHER_GRAPH, generic=True, advice=_ONE_GRAPH),
        Sign("{Attempt to reuse RNNCell|Attempt to have a second RNNCell}", LIKELY, _SCOPE, advice=_RESET),
        Sign(
            "{unhashable type: Dimension|Dimension and float|Dimension and int}",
            LIKELY,
            _DIMENSIONS,
            generic=True,
            advice="Write `int(x.shape[i])`.",
        ),
    ],
    examine=_examine,
)
