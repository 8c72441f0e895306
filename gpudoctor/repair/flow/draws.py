"""Which calls draw at random, and from which generator."""

from __future__ import annotations

from gpudoctor.repair.flow import library
from gpudoctor.repair.flow.call import Call
from gpudoctor.repair.flow.state import State

_REORDERING = library.names("choice permutation resample sample shuffle train_test_split")
_CLOCKS = library.names("mkdtemp mkstemp monotonic now perf_counter time today urandom utcnow uuid1 uuid4")


def note_draws(state: State, call: Call) -> None:
    if state.is_deferred or call.name in library.GENERATORS:
        return
    if call.name == "set_random_seed":
        _seed(state, call, ["numpy", "random"])
    elif _uses_a_global_generator(call) and call.name in ("seed", "set_state", "setstate"):
        _seed(state, call, [call.package])
    elif call.package == "torch":
        _note_torch_draws(state, call)
    else:
        _note_generators(state, call)


def _uses_a_global_generator(call: Call) -> bool:
    return call.path.startswith(("numpy.random.", "random."))


def _note_generators(state: State, call: Call) -> None:
    footprint, reorders = state.footprint, _reorders(call)
    footprint.reorders |= reorders
    if generators := {store for value in call.operands for store in value.stores if store.kind == "random"}:
        footprint.draws |= generators
    elif _uses_a_global_generator(call):
        footprint.draws.add(state.generators.get(call.package))
    elif reorders and not _is_seeded(call):
        is_tensorflows = call.package in library.NETWORKS or call.operands[0].has("fixed")
        footprint.draws.add(None if is_tensorflows else state.generators.get("numpy"))
    elif _is_unrepeatable(call):
        footprint.draws.add(None)


def splits_alike(maker: Call) -> bool:
    """Whether the splitter that this call makes gives the same rows each time."""
    always_shuffles = "Shuffle" in maker.name or maker.name.startswith("Repeated")
    shuffles = always_shuffles or maker.literal("shuffle")
    return not shuffles or maker.literal("random_state") is not None


def _note_torch_draws(state: State, call: Call) -> None:
    """Training draws from PyTorch's generator too, so no draw from it is taken to come out the same again."""
    state.footprint.seeds |= call.name == "manual_seed"
    state.footprint.reorders |= call.name in ("random_split", "randperm")
    if call.name.startswith(("rand", "normal", "bernoulli", "multinomial")):
        state.footprint.draws.add(None)


def _reorders(call: Call) -> bool:
    """Whether it shuffles, samples or splits rows once and for all."""
    if call.receiver and call.receiver.has("fixed"):  # a pipeline's own shuffle is drawn anew in each epoch
        return call.name == "shuffle" and call.literal("reshuffle_each_iteration") is False
    if call.receiver and call.name == "split":
        return any(store.path.startswith("sklearn.") for store in call.receiver.stores)
    is_about_time = call.receiver is not None and call.name == "resample"
    keeps_order = call.literal("shuffle") is False
    return call.name in _REORDERING and bool(call.operands) and not (is_about_time or keeps_order)


def _is_seeded(call: Call) -> bool:
    if call.receiver and call.name == "split":
        return all(store.is_seeded for store in call.receiver.stores)
    return call.literal("random_state") is not None or call.literal("seed") is not None


def _is_unrepeatable(call: Call) -> bool:
    if call.path.startswith(("tensorflow.random.", "keras.random.")):
        return not call.name.startswith(("stateless", "set_"))
    return call.name in _CLOCKS and call.package in library.STATELESS


def _seed(state: State, call: Call, packages: list[str]) -> None:
    state.footprint.seeds = True
    has_a_seed = bool(call.arguments) and call.literal("seed", 0, default=...) is not None
    for package in packages:
        state.generators[package] = state.make("random", call.node, part=package)
        state.generators[package].is_seeded = has_a_seed and "state" not in call.name
