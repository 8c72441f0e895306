"""Faster `tf.data` pipelines: each element prepared once, in parallel, by the batch, or ahead of its step."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.probes.pipeline import Stage, is_dataset, leaves
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import slices
from gpudoctor.speed.candidates.blocks import statement_of
from gpudoctor.speed.candidates.caching import cached, is_repeatable, loaders_of
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.stage_sites import Chain
from gpudoctor.speed.causes import INPUT_PIPELINE
from gpudoctor.speed.chance import calls_python, draws
from gpudoctor.speed.meter.pipelines import takes

_CHEAP = 1e-3  # seconds for one element; below this, calling the function costs about as much as its work
_THREADS = 16
_KEEP_ELEMENTS = ("shuffle", "cache", "repeat", "prefetch", "take", "skip", "with_options")


def propose(profile: Profile) -> Iterator[Candidate]:
    feeds = sorted((feed for feed in profile.reading.feeds if is_dataset(feed.data)), key=lambda feed: not feed.stages)
    chains = [chain for chain in (Chain(profile.case, feed) for feed in feeds) if chain.use]
    if not chains:
        return
    is_waiting = any(feed.is_waiting for feed in feeds)
    parallel = together([_in_parallel(chain, is_waiting) for chain in chains])
    caches = together(cached(chains, parallel=bool(parallel) and not is_waiting)) if profile.reads_again else []
    yield from together([slices.sliced(chain) for chain in chains])
    if _is_cheap(chains[0]):
        yield from together([_by_the_batch(chain) for chain in chains])
    if caches and is_waiting:
        yield from together([*parallel, *caches])
    yield from caches
    yield from together([*parallel, *(_prefetched(chain) for chain in chains)])
    if not is_waiting and not _is_cheap(chains[0]):  # a busy machine hides that it waits
        yield from together([_in_parallel(chain, is_waiting=True) for chain in chains])


def _is_cheap(chain: Chain) -> bool:
    elements = max(map(takes, chain.stages))
    return chain.feed.seconds / elements < _CHEAP


def _by_the_batch(chain: Chain) -> Candidate | None:
    """`map(f).batch(n)` becomes `batch(n)` and a `vectorized_map` of `f`, which still sees one element at a time."""
    end = next((position for position, stage in enumerate(chain.stages) if stage.kind == "batch"), None)
    batch = chain.site_of(chain.stages[end]) if end is not None else None
    if end is None or batch is None:
        return None
    maps = _maps_before(chain, end, batch)
    vectorized_map = chain.code.spell("tensorflow.vectorized_map")
    steps = ""
    for site, is_spread in maps:
        function = site.arguments[0]
        one = f"lambda row: {function.operand}(*row)" if is_spread else function.text
        steps += f".map(lambda {'*' * is_spread}rows: {vectorized_map}({one}, rows))"
    changes = [change for site, _ in maps for change in without_step(site)]
    return Candidate(INPUT_PIPELINE, "Map whole batches", [*changes, *batch.wrap("", steps)]) if maps else None


def _maps_before(chain: Chain, end: int, batch: Site) -> list[tuple[Site, bool]]:
    """Those that can move behind the batch, each with whether its function takes several arguments."""
    maps: list[tuple[Site, bool]] = []
    for position in range(end - 1, 0, -1):
        stage, spec = chain.stages[position], chain.stages[position - 1].dataset.element_spec
        if stage.kind in _KEEP_ELEMENTS and stage.kind != "cache":
            continue
        site = chain.site_of(stage) if _is_a_pure_map(stage) and _is_dense(spec) else None
        if site is None or not chain.leads_only_to(site, batch, [*_KEEP_ELEMENTS, *(later for later, _ in maps)]):
            break
        maps.insert(0, (site, type(spec) is tuple))
    return maps


def _is_a_pure_map(stage: Stage) -> bool:
    return stage.kind == "map" and not (draws(stage) or calls_python(stage) or "ReadFile" in stage.ops)


def _is_dense(spec: object) -> bool:
    return all(type(leaf).__name__ == "TensorSpec" and leaf.shape.is_fully_defined() for leaf in leaves(spec))


def _in_parallel(chain: Chain, is_waiting: bool) -> Candidate | None:
    """The order of the elements stays. Python that keeps a state or draws from a seeded generator is left alone."""
    changes: list[Change] = []
    autotune = chain.code.spell("tensorflow.data.AUTOTUNE")
    for stage in chain.stages:
        site = chain.site_of(stage) if stage.kind in ("map", "interleave") else None
        if site is None or not _may_overlap(chain, stage):
            continue
        if is_waiting and stage.kind == "map" and (calls_python(stage) or "ReadFile" in stage.ops):
            changes += _with_own_threads(chain, site)
        elif not is_waiting and "num_parallel_calls" not in stage.parameters:
            changes.append(site.set_argument("num_parallel_calls", autotune, 1 if stage.kind == "map" else 3))
    title = f"Read {_THREADS} files at a time" if is_waiting else "Prepare elements in parallel"
    return Candidate(INPUT_PIPELINE, title, changes) if changes else None


def _may_overlap(chain: Chain, stage: Stage) -> bool:
    if not calls_python(stage):
        return not any("Assign" in op for op in stage.ops)
    loaders = loaders_of(chain, stage)
    return is_repeatable(chain, stage) or (
        bool(loaders) and not any(chain.effects.outer_changes(chain.effects.reached(loaders)))
    )


def _with_own_threads(chain: Chain, call: Site) -> list[Change]:
    """TensorFlow's own pool has a thread for each core, however many calls are asked for."""
    name = chain.code.new_name("reading_threads")
    options = f"{name} = {chain.code.spell('tensorflow.data.Options')}()\n"
    options += f"{name}.threading.private_threadpool_size = {_THREADS}"
    if call.function and isinstance(call.function.node, ast.Lambda):
        return []
    return [
        statement_of(call).precede(options),
        call.set_argument("num_parallel_calls", str(_THREADS), 1),
        call.replace_within(len(call.text) - 1, len(call.text), f").with_options({name})"),
    ]


def _prefetched(chain: Chain) -> Candidate | None:
    kinds = [stage.kind for stage in chain.stages]
    site = chain.after(len(kinds) - 1)
    if "prefetch" in kinds or site is None:
        return None
    before, after = ("", "") if site.operand == site.text else ("(", ")")
    step = f"{after}.prefetch({chain.code.spell('tensorflow.data.AUTOTUNE')})"
    return Candidate(INPUT_PIPELINE, "Prefetch", site.wrap(before, step))
