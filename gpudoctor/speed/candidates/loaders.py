"""Faster loaders that are written in Python: image iterators, `PyDataset`s, generators and `py_function`s."""

from __future__ import annotations

import ast
import math
import types
from collections.abc import Iterator

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of
from gpudoctor.speed.candidates import blocks
from gpudoctor.speed.candidates.caching import loaders_of
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.effects import Effects
from gpudoctor.speed.candidates.reading_once import read_once, whole_batches_once
from gpudoctor.speed.candidates.stage_sites import Chain, use_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import INPUT_PIPELINE
from gpudoctor.speed.chance import calls_python
from gpudoctor.speed.meter.feeds import Feed, is_a_sequence

_IN_MEMORY = '''\
def {name}(flow):
    """The batches of an image iterator, with each file read once. The augmentation is still drawn anew."""
    options = dict(color_mode=flow.color_mode, target_size=flow.target_size, interpolation=flow.interpolation)
    images = {numpy}.stack([
        {utils}.img_to_array({utils}.load_img(path, keep_aspect_ratio=flow.keep_aspect_ratio, **options))
        for path in flow.filepaths
    ])
    labels = {labels}
    return flow.image_data_generator.flow(images, labels, flow.batch_size, flow.shuffle, seed=flow.seed)'''
_LABELS = {
    "categorical": "{utils}.to_categorical(flow.classes, len(flow.class_indices)).astype(flow.dtype)",
    "binary": "{numpy}.asarray(flow.classes, flow.dtype)",
    "sparse": "{numpy}.asarray(flow.classes, flow.dtype)",
    "raw": "flow.labels",
}
_WORKERS, _WAITING_WORKERS = 4, 16


def propose(profile: Profile) -> Iterator[Candidate]:
    case, feeds = profile.case, profile.reading.feeds
    workers = together([_with_workers(case, feed, any(each.is_waiting for each in feeds)) for feed in feeds])
    once = together([read_once(profile, [site for feed in feeds for site in _code_of(case, feed)])])
    if not profile.reads_again:
        yield from workers
        return
    yield from _flows_in_memory(case, feeds)
    if once and workers and any(feed.is_waiting for feed in feeds):
        yield from together([*once, *workers])
    yield from together([whole_batches_once(profile, site) for feed in feeds for site in _code_of(case, feed)])
    yield from once
    yield from workers


def propose_for_loops(profile: Profile) -> Iterator[Candidate]:
    """For a loop over the epochs that reads its files itself."""
    effects = Effects(profile.case)
    cell = effects.reached(site_of(statement) for statement in profile.case.statements if not statement.is_definition)
    loops = [loop for site in cell for loop in site.walk(blocks.LOOPS)]
    nested = [loop for loop in loops if loop.function or len(loop.walk((*blocks.LOOPS, ast.ListComp))) > 1]
    yield from together([read_once(profile, nested) if nested else None])


def _code_of(case: Case, feed: Feed) -> list[Site]:
    if is_dataset(feed.data):
        chain = Chain(case, feed)
        return [site for stage in chain.stages if calls_python(stage) for site in loaders_of(chain, stage)]
    if type(feed.data) is types.GeneratorType:
        return list(filter(None, [case.definition_of(feed.data.gi_code)]))
    return list(filter(None, [case.definition_of(attribute(type(feed.data), "__getitem__"))]))


def _flows_in_memory(case: Case, feeds: list[Feed]) -> Iterator[Candidate]:
    """The iterators stay as they are, for the cells that read their `classes` or `filenames`."""
    flows = [(feed.data, use) for feed in feeds if _is_a_plain_flow(feed) and (use := use_of(case, feed))]
    if not flows or len({flow.class_mode for flow, _ in flows}) > 1:
        return
    spelt = {"numpy": case.code.spell("numpy"), "utils": case.code.spell("keras.utils")}
    name = case.code.new_name("in_memory")
    helper = _IN_MEMORY.format(name=name, labels=_LABELS[flows[0][0].class_mode].format(**spelt), **spelt)
    changes: list[Change] = [Insert(helper, before=min(use.statement for _, use in flows))]
    changes += [change for _, use in flows for change in use.wrap(f"{name}(", ")")]
    size = sum(2 * 4 * flow.n * math.prod(flow.image_shape) for flow, _ in flows)  # twice, while they are stacked
    yield Candidate(INPUT_PIPELINE, "Read and resize each image once", changes, memory=size)


def _is_a_plain_flow(feed: Feed) -> bool:
    flow = feed.data
    if not is_a(flow, "DirectoryIterator", "DataFrameIterator") or feed.method != "fit":
        return False
    is_as_usual = flow.data_format == "channels_last" and not flow.save_to_dir and flow.sample_weight is None
    return is_as_usual and flow.class_mode in _LABELS and type(flow).__module__ != "__main__"


def _with_workers(case: Case, feed: Feed, is_waiting: bool) -> Candidate | None:
    """Threads share the object, so its `__getitem__` may change nothing in it."""
    use = use_of(case, feed) if is_a_sequence(feed.data) and feed.method else None
    if use is None or vars(feed.data).get("_workers", 1) > 1:
        return None
    effects, own = Effects(case), _code_of(case, feed)
    if any(effects.outer_changes(effects.reached(own))) or not (own or is_a(feed.data, "Iterator")):
        return None
    workers = _WAITING_WORKERS if is_waiting else _WORKERS
    [call] = case.calls_at(feed.stack, feed.method)
    if not is_a(feed.data, "PyDataset"):  # Keras 2
        changes = [call.set_argument("workers", str(workers))]
    elif not use.calls():
        changes = [call.precede(f"{use.text}.workers = {workers}")]
    else:
        name = case.code.new_name("validation_batches" if feed.argument != "x" else "batches")
        changes = [call.precede(f"{name} = {use.text}\n{name}.workers = {workers}"), use.replace(name)]
    said = ("a seed no longer fixes which batch gets which random draws",) if feed.varies else ()
    return Candidate(INPUT_PIPELINE, f"Load batches in {workers} threads", changes, said)
