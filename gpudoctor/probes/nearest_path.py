"""Find the paths that exist and are one or two slips away from one that does not."""

from __future__ import annotations

import difflib
import glob
import itertools
import os
import re
from collections.abc import Iterator

from gpudoctor.core.budget import Budget

_MOST_ENTRIES = 20_000  # of one folder
_MOST_BRANCHES = 200
_SPLIT_NAME = re.compile(r"train|test|val|dev\b", re.IGNORECASE)
_SAME_KIND = (
    {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp"},
    {".tfrec", ".tfrecs", ".tfrecord", ".tfrecords", ".record", ".records", ".tfr"},
    {".h5", ".hdf5", ".keras"},
)


def exists(path: str) -> bool:
    """For a glob, whether it matches anything; a checkpoint goes by its prefix."""
    if os.path.exists(path) or os.path.exists(f"{path}.index"):
        return True
    return glob.has_magic(path) and next(glob.iglob(path), None) is not None


def nearest(path: str, budget: Budget) -> list[str]:
    """The closest paths or patterns that exist, all equally close. A number is never taken for a slip."""
    tried = {path}
    for slips in (_sure_slips, _from_here, _all_slips):
        level = [path]
        for _ in range(2):
            level = [
                slip for at in level[:_MOST_BRANCHES] if not budget.spent for slip in slips(at) if slip not in tried
            ]
            if found := [path for path in dict.fromkeys(level) if exists(path)]:
                return _without_special_cases(found)
    return []


def names_another_file(path: str, near: str) -> bool:
    """Whether a word differs by more than a slip of the keys, as `decoder` does from `encoder`."""
    wanted, found = (set(re.findall(r"[^\W_]+", os.path.splitext(each)[0].casefold())) for each in (path, near))
    if len({_folded(os.path.splitext(each)[0]).replace("/", "") for each in (path, near)}) == 1:
        return False
    for word in wanted - found:
        others = found - wanted
        if others and not any(_is_a_typo(word, other) for other in others):
            return True
    return False


def _is_a_typo(word: str, other: str) -> bool:
    """One letter more or less, or two in each other's place. Another letter gives another word too easily."""
    short, long = sorted((word, other), key=len)
    if len(short) < 3:
        return False
    swaps = (long[:at] + long[at + 1] + long[at] + long[at + 2 :] for at in range(len(long) - 1))
    return short in (*swaps, *(long[:at] + long[at + 1 :] for at in range(len(long))))


def in_other_splits(path: str) -> list[str]:
    """The files of this name in `test_images/` for `train_images/`, but never in `train_masks/`."""
    folder, name = os.path.split(path)
    parent, own = os.path.split(folder)
    others = [entry for entry in entries(parent) if _SPLIT_NAME.sub("*", entry) == _SPLIT_NAME.sub("*", f"{own}/")]
    return [found for other in others if os.path.isfile(found := os.path.join(parent, other, name))]


def deepest_folder(path: str) -> str:
    """The longest start of the path that is a folder."""
    while path and not os.path.isdir(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path or "."


def entries(folder: str) -> list[str]:
    """The names in a folder, or in the folders that a pattern matches. A folder's name ends in a slash."""
    names: set[str] = set()
    for match in itertools.islice(glob.iglob(folder), 20) if glob.has_magic(folder) else [folder or "."]:
        try:
            with os.scandir(match) as found:
                names.update(entry.name + "/" * entry.is_dir() for entry in itertools.islice(found, _MOST_ENTRIES))
        except OSError:
            continue
    return sorted(name for name in names if not name.startswith("."))


def _split(path: str) -> tuple[str, str, str]:
    """The start that exists, with its slash; the first part that does not; and the rest."""
    for part in re.finditer(r"[^/]+", path):
        if not exists(path[: part.end()]):
            return path[: part.start()], part[0], path[part.end() :]
    return path, "", ""


def _sure_slips(path: str) -> Iterator[str]:
    """Other spellings of the same place."""
    head, part, rest = _split(path)
    yield from {path.strip(), path.replace("\\", "/"), os.path.expanduser(path), path.removeprefix("/")} - {path}
    names = entries(head)
    stem, extension = os.path.splitext(part)
    if glob.has_magic(part):
        extensions = {os.path.splitext(name)[1] for name in names if not name.endswith("/")}
        yield from (
            head + stem + other_extension + rest
            for other_extension in sorted(extensions)
            if _is_same_kind(extension, other_extension)
        )
    for name in (name.rstrip("/") for name in names):
        other_stem, other = os.path.splitext(name)
        same_stem = other_stem == part or (other_stem == stem and _is_same_kind(extension, other))
        if _folded(name) == _folded(part) or (same_stem and other) or (name == stem and stem.endswith(extension)):
            yield head + name + rest
        elif part.startswith(name) and f"{name}/" in names:  # a missing slash
            yield f"{head}{name}/{part[len(name) :]}{rest}"


def _all_slips(path: str) -> Iterator[str]:
    """Also a folder level too many or too few, and a typo."""
    head, part, rest = _split(path)
    yield from _sure_slips(path)
    if not head:
        yield f"../{path}"
    names = entries(head)
    folders = [name for name in names if name.endswith("/")][:_MOST_BRANCHES]
    yield from (head + folder + part + rest for folder in folders)
    if glob.has_magic(part) and len(folders) > 1 and not any(map(_SPLIT_NAME.search, folders)):
        yield f"{head}*/{part}{rest}"  # one folder for each class
    if rest.strip("/") and (not _SPLIT_NAME.search(part) or head.endswith(f"{part}/")):
        yield head + rest[1:]
    elif head.endswith(f"{part}/"):
        yield head[:-1] + rest
    if len(parts := head.split("/")) > 2 and glob.has_magic(parts[-2]):
        yield "/".join([*parts[:-2], part + rest])
    for name in difflib.get_close_matches(part, [name.rstrip("/") for name in names[:2000]], cutoff=0.75):
        if _meaning(name) == _meaning(part):
            yield head + name + rest


def _from_here(path: str) -> Iterator[str]:
    """A path from another machine or working folder: its longest end that exists here."""
    if (path.startswith(("/", "../")) or ":" in path) and _split(path)[0].count("/") <= 2:
        tails = (path[slash.end() :] for slash in re.finditer("/", path))
        yield from itertools.islice((tail for tail in tails if not glob.has_magic(tail[:1]) and exists(tail)), 1)


def _without_special_cases(found: list[str]) -> list[str]:
    """`data/*/*.jpg` covers `data/cats/*.jpg`."""
    most = max(path.count("*") for path in found)
    return [path for path in found if path.count("*") == most]


def _is_same_kind(extension: str, other: str) -> bool:
    pair = {extension.lower(), other.lower()}
    return extension != other and (len(pair) == 1 or any(pair <= kind for kind in _SAME_KIND))


def _folded(name: str) -> str:
    return re.sub(r"[ _-]", "", name).casefold()


def _meaning(name: str) -> tuple[list[str], list[str]]:
    """What must not change: `fold_3` is no typo of `fold_2`, nor `images_test` of `images_train`."""
    return re.findall(r"\d+", name), _SPLIT_NAME.findall(name.lower())
