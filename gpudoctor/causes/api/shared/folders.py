"""Propose changes to the datasets that Keras reads from a folder of images, texts or sounds."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import DATASET_STEPS, Proposal, Uses, as_passed
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

_READERS = tuple(f"{kind}_dataset_from_directory" for kind in ("image", "text", "audio"))
_CHANGE_THE_FILES = ("shuffle", "take", "skip", "filter", "repeat", "concatenate", "shard")
_ANY_SEED = "42"


def propose_for_split_seeds(uses: Uses) -> Iterator[Proposal]:
    """Each call shuffles the files before it takes its part, so the parts overlap unless all shuffle alike."""
    for call in uses.calls(*_READERS):
        if _splits(uses, call) and _shuffles(uses, call) and not _seed_of(uses, call):
            seed = _seed_for(uses, call)
            if seed and "seed" not in uses.options(call):
                headline = f"`{call.callee}` needs a `seed` with `validation_split`, the same for both subsets"
                change = call.set_argument("seed", seed)
                yield Proposal(call, "seed=None", f"seed={seed}", [change], headline=headline)


def _splits(uses: Uses, reader: Site) -> bool:
    share = uses.argument(reader, "validation_split")
    return share is not None and uses.code.value(share, ...) not in (None, 0)


def _shuffles(uses: Uses, reader: Site) -> bool:
    """Whether it is sure to, for every caller."""
    shuffle = uses.argument(reader, "shuffle")
    return shuffle is None or all(uses.value(each) is True for each in uses.in_each_call(shuffle))


def _seed_of(uses: Uses, reader: Site) -> Site | None:
    seed = uses.argument(reader, "seed")
    return seed if seed and uses.code.value(seed, ...) is not None else None


def _seed_for(uses: Uses, reader: Site) -> str | None:
    """That of the other subset, or else the notebook's own. None if no seed would keep the subsets apart."""
    readers = dict.fromkeys([*uses.code.calls_anywhere(reader.callee), *uses.calls(reader.callee)])
    others = [other for other in readers if other != reader and _splits(uses, other)]
    seeds = [seed for other in others if (seed := _seed_of(uses, other))]
    values = [uses.value(seed) for seed in seeds]
    is_one_number = all(type(value) is int for value in values) and len(set(values)) <= 1
    if not is_one_number or not all(_shuffles(uses, other) for other in others):
        return None
    seed = next(iter([*seeds, *_global_seeds(uses)]), None)
    return _written_at(uses, seed, reader) if seed else _ANY_SEED


def _global_seeds(uses: Uses) -> list[Site]:
    setters = [call for callee in ("set_random_seed", "set_seed") for call in uses.code.calls_anywhere(callee)]
    return [seed for call in setters for seed in call.positional[:1] if type(uses.value(seed)) is int]


def _written_at(uses: Uses, seed: Site, reader: Site) -> str:
    """The user's name for the seed if that holds at the reader, and else the number."""
    value = uses.value(seed)
    is_global = not seed.function and uses.code.value(seed) == value
    return uses.code.usable(seed.text, reader, value) if is_global else repr(value)


def propose_for_folder_attributes(uses: Uses) -> Iterator[Proposal]:
    """Only the dataset that Keras returns has `class_names` and `file_paths`, and not those made from it."""
    for site in uses.each(ast.Attribute):
        if site.attr not in ("class_names", "file_paths") or not site.is_loaded or not _is_lost(uses, site):
            continue
        reader = _reader_behind(uses, site)
        if reader is None:
            continue
        headline = f"`{site.holder.text}` has no `{site.attr}`: steps such as `map`, `cache` and `prefetch` lose it"
        dataset = reader.target.name if reader.target and reader.parent and not reader.parent.parent else None
        if dataset:
            kept = f"{dataset}_{site.attr}"
            keep = Insert(f"{kept} = {dataset}.{site.attr}  # later steps lose it", after=reader.statement)
            yield Proposal(site, site.text, kept, [keep, site.replace(kept)], headline=headline)
        elif site.attr == "class_names" and (listed := _classes_of(uses, reader, site)):
            yield Proposal(site, site.text, f"{listed.partition('(')[0]}(…)", [site.replace(listed)], headline=headline)


def _reader_behind(uses: Uses, site: Site) -> Site | None:
    """The call whose attribute still describes the dataset at this site."""
    steps = uses.code.upstream(uses.code.origin(site.holder))
    if site.attr == "file_paths" and any(step.callee in _CHANGE_THE_FILES for step in steps):
        return None
    return next((step for step in steps if step.callee in _READERS), None)


def _is_lost(uses: Uses, site: Site) -> bool:
    if uses.is_named(site.attr) and uses.is_failing(site):
        return True
    is_set_by_hand = any(uses.code.history.mentioning(f".{site.attr} ="))
    return uses.maker(site.holder).callee in DATASET_STEPS and not is_set_by_hand


def _classes_of(uses: Uses, reader: Site, use: Site) -> str | None:
    """Code for the reader's class names that works at the place of use."""
    given, labels = uses.argument(reader, "class_names"), uses.argument(reader, "labels", 1)
    source = given or uses.argument(reader, "directory", 0)
    is_spread = None in reader.keywords and not uses.options(reader)
    if source is None or is_spread or (labels and uses.value(labels) != "inferred"):
        return None
    source = as_passed(source)
    if any(uses.code.sources(part, part.text) != uses.code.sources(use, part.text) for part in source.walk(ast.Name)):
        return None
    if given:
        return None if uses.value(source) is None else f"list({source.text})"
    entries = f"{uses.code.spell('os.scandir')}({source.text})"
    return f"sorted(entry.name for entry in {entries} if entry.is_dir() and not entry.name.startswith('.'))"
