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
    for slips in (_sure_slips, _from_here, _all_slips):
        level = [path]
        for _ in range(2):
            starts = (start for start in level[:_MOST_BRANCHES] if not budget.spent)
            level = [slip for start in starts for slip in slips(start) if slip != path]
            if existing := list(filter(exists, dict.fromkeys(level))):
                return _without_special_cases(existing)
    return []


def names_another_file(path: str, near: str) -> bool:
    """Whether a word differs by more than a slip of the keys, as `decoder` does from `encoder`."""
    stem, near_stem = os.path.splitext(path)[0], os.path.splitext(near)[0]
    if _folded(stem).replace("/", "") == _folded(near_stem).replace("/", ""):
        return False
    lost, gained = _words(stem) - _words(near_stem), _words(near_stem) - _words(stem)
    return bool(gained) and not all(any(_is_a_typo(word, other) for other in gained) for word in lost)


def _words(stem: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", stem.casefold()))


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
    return list(filter(os.path.isfile, (os.path.join(parent, other, name) for other in others)))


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
            with os.scandir(match) as listed:
                names.update(entry.name + "/" * entry.is_dir() for entry in itertools.islice(listed, _MOST_ENTRIES))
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
    if glob.has_magic(part):
        yield from (head + pattern + rest for pattern in _with_other_extensions(part, names))
    for name in (name.rstrip("/") for name in names):
        if _is_another_spelling(name, part):
            yield head + name + rest
        elif part.startswith(name) and f"{name}/" in names:  # a missing slash
            yield f"{head}{name}/{part[len(name) :]}{rest}"


def _with_other_extensions(pattern: str, names: list[str]) -> list[str]:
    """`*.png` for `*.jpg`, if files of that kind are among the names."""
    stem, extension = os.path.splitext(pattern)
    present = {os.path.splitext(name)[1] for name in names if not name.endswith("/")}
    return [stem + other for other in sorted(present) if _is_same_kind(extension, other)]


def _is_another_spelling(name: str, written: str) -> bool:
    """Whether they differ only in case and separators, or in an extension that is missing, alike or doubled."""
    stem, extension = os.path.splitext(name)
    written_stem, written_extension = os.path.splitext(written)
    same_stem = stem == written or (stem == written_stem and _is_same_kind(written_extension, extension))
    is_doubled = name == written_stem and written_stem.endswith(written_extension)
    return _folded(name) == _folded(written) or (same_stem and bool(extension)) or is_doubled


def _all_slips(path: str) -> Iterator[str]:
    """The sure slips, a folder level too few or too many, and a typo."""
    head, part, rest = _split(path)
    yield from _sure_slips(path)
    if not head:
        yield f"../{path}"
    names = entries(head)
    yield from _one_level_deeper(head, part, rest, names)
    yield from _one_level_up(head, part, rest)
    for name in difflib.get_close_matches(part, [name.rstrip("/") for name in names[:2000]], cutoff=0.75):
        if _meaning(name) == _meaning(part):
            yield head + name + rest


def _one_level_deeper(head: str, part: str, rest: str, names: list[str]) -> Iterator[str]:
    folders = [name for name in names if name.endswith("/")][:_MOST_BRANCHES]
    yield from (head + folder + part + rest for folder in folders)
    if glob.has_magic(part) and len(folders) > 1 and not any(map(_SPLIT_NAME.search, folders)):
        yield f"{head}*/{part}{rest}"  # one folder for each class


def _one_level_up(head: str, part: str, rest: str) -> Iterator[str]:
    """The path without the missing part, or without a pattern before it. A split's name stays, unless it is doubled."""
    is_doubled = head.endswith(f"{part}/")
    if rest.strip("/") and (is_doubled or not _SPLIT_NAME.search(part)):
        yield head + rest[1:]
    elif is_doubled:
        yield head[:-1] + rest
    folders = head.split("/")
    if len(folders) > 2 and glob.has_magic(folders[-2]):
        yield "/".join([*folders[:-2], part + rest])


def _from_here(path: str) -> Iterator[str]:
    """A path from another machine or working folder: its longest end that exists here."""
    if (path.startswith(("/", "../")) or ":" in path) and _split(path)[0].count("/") <= 2:
        tails = (path[slash.end() :] for slash in re.finditer("/", path))
        yield from itertools.islice((tail for tail in tails if not glob.has_magic(tail[:1]) and exists(tail)), 1)


def _without_special_cases(paths: list[str]) -> list[str]:
    """`data/*/*.jpg` covers `data/cats/*.jpg`."""
    most = max(path.count("*") for path in paths)
    return [path for path in paths if path.count("*") == most]


def _is_same_kind(extension: str, other: str) -> bool:
    pair = {extension.lower(), other.lower()}
    return extension != other and (len(pair) == 1 or any(pair <= kind for kind in _SAME_KIND))


def _folded(name: str) -> str:
    return re.sub(r"[ _-]", "", name).casefold()


def _meaning(name: str) -> tuple[list[str], list[str]]:
    """What must not change: `fold_3` is no typo of `fold_2`, nor `images_test` of `images_train`."""
    return re.findall(r"\d+", name), _SPLIT_NAME.findall(name.lower())
