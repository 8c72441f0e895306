"""Stand-ins for what can be read only once, or gives another order each time: generators and pipelines."""

from __future__ import annotations

import inspect
import types
from typing import Any

from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.probes.pipeline import Stage, inputs_of, is_dataset, leaves, stage_of
from gpudoctor.probes.pipeline_copy import rebuilt
from gpudoctor.trial.snapshot import IMAGE_ORDER, Snapshot

_STATEFUL = frozenset({"shuffle", "cache", "snapshot", "random", "shuffle_and_repeat"})


def twin_generators(namespace: dict[str, Any], snapshot: Snapshot) -> None:
    """Give Keras' image iterators a new order, and make each generator that has not begun again."""
    for value in snapshot.instances("Iterator"):
        if "index_generator" in vars(value):
            value.index_generator = getattr(value, IMAGE_ORDER)()
    twins: dict[int, Any] = {}
    for name, value in list(namespace.items()):
        if type(value) is types.GeneratorType and inspect.getgeneratorstate(value) == inspect.GEN_CREATED:
            twins[id(value)] = twins.get(id(value)) or _twin_generator(value, snapshot)
            namespace[name] = twins[id(value)]


def generator_parts(value: Any) -> list[Any]:
    """What the twin of a generator would share with it."""
    frame = value.gi_frame if type(value) is types.GeneratorType else None
    return list(frame.f_locals.values()) if frame else []


def _twin_generator(generator: Any, snapshot: Snapshot) -> Any:
    code, frame = generator.gi_code, generator.gi_frame
    shared = [*generator_parts(generator), *(frame.f_globals.get(name) for name in code.co_names)]
    has_plain_parameters = not (
        code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or code.co_posonlyargcount
    )
    if code.co_freevars or not has_plain_parameters or any(map(snapshot.fragile_part, shared)):
        return generator
    return types.FunctionType(code, frame.f_globals)(**frame.f_locals)


def twin_pipelines(snapshot: Snapshot) -> None:
    """Each pass through a `shuffle` changes the next, and a `cache` keeps what it has seen.

    So those stages, and all that follow them, get new insides until the snapshot is rolled back.
    """
    is_twinned: dict[int, bool] = {}

    def twin(dataset: Any) -> bool:
        if id(dataset) not in is_twinned:
            own = vars(dataset)
            sources = [own["_impl"]] if is_dataset(own.get("_impl")) else inputs_of(dataset)
            stage = stage_of(dataset)
            twinned = [twin(source) for source in sources]
            is_twinned[id(dataset)] = any(twinned) or stage.kind in _STATEFUL
            try:
                if is_twinned[id(dataset)]:
                    own["_variant_tensor_attr"] = made_again(stage, sources)._variant_tensor
            except Exception:  # a stage that cannot be copied
                snapshot.mark_fragile(dataset, f"a pipeline with a `{stage.kind}` stage")
        return is_twinned[id(dataset)]

    for value in snapshot.instances("DatasetV2"):
        if "_variant_tensor_attr" in vars(value):
            twin(value)


def made_again(stage: Stage, sources: list[Any]) -> Any:
    """A new dataset that does to the sources what the stage does to its own."""
    own = vars(stage.dataset)
    if "_impl" in own or stage.kind == "snapshot":
        return sources[0]
    match stage.kind:
        case "cache":
            return sources[0].cache()
        case "repeat":
            return sources[0].repeat(stage.parameters["count"])
        case "prefetch":
            return sources[0].prefetch(stage.parameters["buffer_size"])
        case "with_options":
            return sources[0].with_options(stage.dataset.options())
        case "assert_cardinality":
            assertion = loaded_tensorflow().data.experimental.assert_cardinality(own["_expected_cardinality"])
            return sources[0].apply(assertion)
        case "map" if "_num_parallel_calls" in own:
            return _parallel_map(stage, sources[0])
    return rebuilt(stage, sources)


def _parallel_map(stage: Stage, source: Any) -> Any:
    """A copy of a `map` that stays parallel, for the sake of the forecast."""
    tf, spec = loaded_tensorflow(), stage.dataset.element_spec
    flat = [part for leaf in leaves(spec) for part in leaf._flat_tensor_specs]
    variant = tf.raw_ops.ParallelMapDatasetV2(
        input_dataset=source._variant_tensor,
        other_arguments=stage.traced.captured_inputs,
        num_parallel_calls=vars(stage.dataset)["_num_parallel_calls"],
        f=stage.traced,
        output_types=[part.dtype for part in flat],
        output_shapes=[part.shape for part in flat],
        preserve_cardinality=True,
    )
    return tf.data.experimental.from_variant(variant, spec)
