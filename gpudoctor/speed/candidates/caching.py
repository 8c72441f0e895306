"""Put a `cache()` behind the slow stages of a pipeline, and ahead of all that must differ between epochs."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from gpudoctor.probes.pipeline import Stage, stages
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates.blocks import statement_of
from gpudoctor.speed.candidates.candidate import Candidate
from gpudoctor.speed.candidates.split_map import split
from gpudoctor.speed.candidates.stage_sites import Chain, is_from_a_generator
from gpudoctor.speed.causes import INPUT_PIPELINE
from gpudoctor.speed.chance import calls_python, draws
from gpudoctor.speed.meter.pipelines import WORKING, length_of

_WORTH_CACHING = 0.1  # of the stages' time
_REORDERING = ("shuffle", "repeat")
_PASS_ALL = ("map", "prefetch", "with_options", "ignore_errors", "filter", "assert_cardinality", *_REORDERING)


def loaders_of(chain: Chain, stage: Stage) -> list[Site]:
    """The user's function behind a stage."""
    if not is_from_a_generator(stage):
        return list(filter(None, [chain.case.definition_of(stage.function)]))
    site = chain.site_of(stage)
    given = site and site.argument("generator", 0)
    found = given and (chain.effects.definition(given) or chain.code.definition(given))
    return [found] if found else []


def is_repeatable(chain: Chain, stage: Stage) -> bool:
    """Whether it makes the same of its input in each epoch."""
    if draws(stage) or not calls_python(stage):
        return not draws(stage)
    loaders, effects = loaders_of(chain, stage), chain.effects
    return bool(loaders) and effects.is_repeatable(loaders) and not effects.reads_what_changes(loaders)


def cached(chains: Sequence[Chain], parallel: bool) -> list[Candidate | None]:
    """The pipeline whose stages were timed comes first. The others follow it where one helper makes them all."""
    found: list[Candidate | None] = []
    edited: list[Site] = []
    for chain in chains:
        if not any(chain.site_of(stage) in edited for stage in chain.stages):
            found.append(_Cache(chain, parallel, edited).candidate())
    return found


class _Cache:
    def __init__(self, chain: Chain, parallel: bool, edited: list[Site]) -> None:
        self._chain, self._stages, self._parallel, self._edited = chain, chain.stages, parallel, edited

    def candidate(self) -> Candidate | None:
        chain = self._chain
        if not all(stage.kind != "shuffle" and is_repeatable(chain, stage) for stage in self._before_the_line()):
            return None
        fixed = next(
            (at for at, stage in enumerate(self._stages) if not is_repeatable(chain, stage)), len(self._stages)
        )
        is_cached = max((at for at, stage in enumerate(self._stages) if stage.kind == "cache"), default=-1)
        slow = [at for at in range(is_cached + 1, len(self._stages)) if self._is_slow(self._stages[at])]
        if not slow and self._before_the_line() and is_cached < 0:
            slow = [0]
        if fixed in slow and self._stages[fixed].kind == "map" and (changes := self._with_a_split(fixed)):
            title = f"Cache what {chain.title(self._stages[fixed])} does before its first random step"
            return Candidate(INPUT_PIPELINE, title, changes)
        last = max((at for at in slow if at < fixed), default=None)
        changes = self._behind(last, fixed) if last is not None else []
        return Candidate(INPUT_PIPELINE, "Cache the prepared examples", changes) if changes else None

    def _before_the_line(self) -> list[Stage]:
        """The stages that a `zip` or `concatenate` joins."""
        return stages(self._stages[0].dataset)[:-1]

    def _is_slow(self, stage: Stage) -> bool:
        times = {id(each.stage.dataset): each.seconds for each in self._chain.feed.stages}
        is_timed_slow = times.get(id(stage.dataset), 0) >= _WORTH_CACHING * sum(times.values())
        return stage.kind in WORKING and (is_timed_slow or id(stage.dataset) not in times)

    def _behind(self, position: int, fixed: int) -> list[Change]:
        # What a library has built, such as `image_dataset_from_directory`, can be added to only at its end.
        while position < fixed and self._chain.after(position) is None:
            position += 1
        site = self._chain.after(position) if position < fixed else None
        if site is None or self._has_unseen_branches(site):
            return []
        self._edited.append(site)
        workers = [change for stage in self._stages[: position + 1] for change in self._workers(stage)]
        if self._stages[position].kind == "map" and (early := self._ahead_of_an_if(position, site, None)):
            return early
        reordered = self._reordered(position, site)
        if reordered is None:
            return []
        changes, steps = reordered
        before, after = ("", "") if site.operand == site.text else ("(", ")")
        return [*workers, *changes, *site.wrap(before, after + steps)]

    def _with_a_split(self, position: int) -> list[Change]:
        site = self._chain.site_of(self._stages[position])
        spec = self._stages[position - 1].dataset.element_spec
        halves = site and split(self._chain, site, len(spec) if type(spec) is tuple else 1)
        if not site or not halves or self._has_unseen_branches(site):
            return []
        self._edited.append(site)
        if early := self._ahead_of_an_if(position, site, halves.first):
            return [*halves.changes, *early, site.arguments[0].replace(halves.second)]
        reordered = self._reordered(position, site)
        if reordered is None:
            return []
        changes, steps = reordered
        workers = self._workers(self._stages[position])
        rest = f"{steps}.map({halves.second}{self._options_of(site)})"
        return [*halves.changes, site.arguments[0].replace(halves.first), *workers, *changes, *site.wrap("", rest)]

    def _workers(self, stage: Stage) -> list[Change]:
        is_serial = self._parallel and stage.kind == "map" and "num_parallel_calls" not in stage.parameters
        site = self._chain.site_of(stage) if is_serial else None
        autotune = self._chain.code.spell("tensorflow.data.AUTOTUNE")
        return [site.set_argument("num_parallel_calls", autotune, 1)] if site else []

    def _options_of(self, call: Site) -> str:
        workers = call.argument("num_parallel_calls", 1)
        if workers is None and not self._parallel:
            return ""
        return f", num_parallel_calls={workers.text if workers else self._chain.code.spell('tensorflow.data.AUTOTUNE')}"

    def _reordered(self, position: int, site: Site) -> tuple[list[Change], str] | None:
        """The changes that take a shuffle or a repeat away from before the cache, and the steps that follow `site`.

        A cache would freeze a shuffle before it, and never fill behind a repeat.
        """
        upstream = self._stages[: position + 1]
        movers = [stage for stage in upstream if stage.kind in _REORDERING]
        if not movers:
            return [], ".cache()"
        since = upstream[upstream.index(movers[0]) :]
        calls = self._sites_of(movers)
        if len(calls) == len(movers) and self._can_move(calls, since, site):
            steps = "".join(map(_step_of, calls))
            return [change for call in calls for change in without_step(call)], f".cache(){steps}"
        is_the_librarys = not calls and not self._chain.code.upstream(site, "shuffle")
        if any(stage.kind == "repeat" for stage in movers) or not is_the_librarys:
            return None
        steps = self._shuffled_again(since, site)
        return ([], steps) if steps else None

    def _sites_of(self, some: list[Stage]) -> list[Site]:
        return list(filter(None, map(self._chain.site_of, some)))

    def _can_move(self, calls: list[Site], past: list[Stage], site: Site) -> bool:
        if not all(stage.kind in _PASS_ALL for stage in past):
            return False
        return all(self._chain.leads_only_to(call, site, self._sites_of(past)) for call in calls)

    def _shuffled_again(self, since: list[Stage], site: Site) -> str:
        """For a shuffle inside `list_files` or `image_dataset_from_directory`, which cannot be taken out."""
        batches = [stage for stage in since if stage.kind == "batch"]
        examples = length_of(since[0].dataset)
        is_optional = site.function is not None and any(
            "shuffle" in call.keywords for call in self._chain.code.upstream(site) if call.callee
        )
        if not examples or is_optional or not all(stage.kind in (*_PASS_ALL, "batch") for stage in since):
            return ""
        if not batches:
            return f".cache().shuffle({examples})"
        if len(batches) > 1 or batches[0].parameters.get("drop_remainder") or not length_of(since[-1].dataset):
            return ""
        # Whole batches must not be cached, or the same examples would always meet.
        steps = f".unbatch().cache().shuffle({examples}).batch({batches[0].parameters['batch_size']})"
        with_length = self._chain.code.spell("tensorflow.data.experimental.assert_cardinality")
        if site.name:
            return f"{steps}.apply({with_length}(len({site.name})))"
        return f".apply(lambda batches: batches{steps}.apply({with_length}(len(batches))))"

    def _ahead_of_an_if(self, position: int, site: Site, first_half: str | None) -> list[Change]:
        """With `if training: ds = ds.shuffle(n)` just above it, the map moves above that."""
        holder = statement_of(site)
        source = site.receiver
        if not holder.function or not source or not source.name or holder.block.index(holder) == 0:
            return []
        above = holder.block[holder.block.index(holder) - 1]
        steps = [
            call
            for call in above.calls()
            if call.receiver and source.name in (each.name for each in call.receiver.walk())
        ]
        if not isinstance(above.node, ast.If) or not steps or any(call.callee not in _REORDERING for call in steps):
            return []
        earlier = [stage for stage in self._stages[:position] if stage.kind in _REORDERING]
        if len(earlier) > len(steps):
            return []
        function = first_half or site.arguments[0].text
        moved = above.precede(f"{source.name} = {source.name}.map({function}{self._options_of(site)}).cache()")
        return [moved] if first_half else [moved, *without_step(site)]

    def _has_unseen_branches(self, site: Site) -> bool:
        """A helper may put a random map ahead of this place for another of its callers."""
        if site.function is None:
            return False
        own = list(map(self._chain.site_of, self._stages))
        earlier = (call for call in site.function.calls("map") if call.node.lineno < site.node.lineno)
        return any(
            call not in own and any(isinstance(each.node, ast.If) for each in call.ancestors()) for call in earlier
        )


def _step_of(call: Site) -> str:
    """`.shuffle(100)` for `ds.shuffle(100)`."""
    arguments = [each.text for each in call.positional] + [f"{key}={each.text}" for key, each in call.keywords.items()]
    return f".{call.callee}({', '.join(arguments)})"
